/* A date as features: its number, which is in years, and its phase in each cycle of the calendar that matters. */
#ifndef KM_COLUMNS_CALENDAR_H
#define KM_COLUMNS_CALENDAR_H

#include <stddef.h>

typedef enum { KM_YEAR_CYCLE, KM_WEEK_CYCLE, KM_DAY_CYCLE, KM_CYCLES } km_cycle;
/* A bit for each km_cycle. */
typedef unsigned km_cycle_set;

extern const char *const km_cycle_names[KM_CYCLES];
extern const double km_cycle_periods[KM_CYCLES]; /* in seconds */

/* From seconds since 1970 to a year and its fraction, where every year has the Gregorian mean length. */
double km_year_of(double seconds);
double km_seconds_of(double year);
/* The cycles that these dates pass through more than once, and within which they vary. NaN is skipped. */
km_cycle_set km_supported_cycles(const double *years, size_t count);
/* The sine and the cosine of each cycle's phase; zeros for NaN, which is the centre of each circle. */
void km_cycle_features(km_cycle_set cycles, double year, double *features);

static inline size_t km_cycle_width(km_cycle_set cycles)
{
    return 2 * (size_t)__builtin_popcount(cycles);
}

#endif
