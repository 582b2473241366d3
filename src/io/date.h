/* Dates and times as text. */
#ifndef KM_IO_DATE_H
#define KM_IO_DATE_H

#include <kernmach/data.h>

/* Formats besides strptime's. */
#define KM_ISO_DATES "iso"    /* 2024-03-09, 2024-03, 2024-W10-6, 2024-Q1, 20240309T1430 */
#define KM_CLOCK_TIMES "time" /* 14:30, with no date; it counts as on 1970-01-01 */

typedef struct {
    double seconds; /* since 1970 began, in UTC; NaN if the text is no date */
    double offset;  /* the seconds by which its clock is ahead of UTC */
} km_instant;

/* A time of day and a zone may follow whatever the format reads. Needs KM_C_LOCALE. */
km_instant km_read_instant(const char *text, const char *format);

static inline double km_read_date(const char *text, const char *format)
{
    return km_read_instant(text, format).seconds;
}

/* NULL, or the letter of a conversion in the format that strptime reads and then discards. */
const char *km_discarded_conversion(const char *format);
/* In ISO 8601, to the second, for a time that km_read_date gave in this format. Returns `out`. */
char *km_write_date(double seconds, const char *format, char out[KM_NUMBER_SIZE]);
/* The formats that are tried where none is given; NULL past the last. */
const char *km_usual_date_format(size_t index);

#endif
