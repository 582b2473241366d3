/* ARFF spells its dates by a pattern of Java's SimpleDateFormat, which this translates for km_read_instant. */
#ifndef KM_TABLE_READ_FORMATS_JAVA_DATE_H
#define KM_TABLE_READ_FORMATS_JAVA_DATE_H

#include "base/text.h"

enum { KM_ISO_DATE_SIZE = 64 };

typedef struct {
    const char *format;
    const char *short_year_format; /* NULL, or the same with %y for %Y */
    bool has_time, has_zone;
} km_java_format;

/* False if a quote is open, or a field has no counterpart. Marks the arena if memory runs out. */
bool km_translate_java_pattern(km_arena *arena, const char *pattern, km_java_format *translated);
/* Writes YYYY-MM-DD, and then any time and zone. False if the text is no date in that format, nor in ISO 8601. Needs
 * KM_C_LOCALE. */
bool km_java_date_to_iso(const km_java_format *format, const char *text, char iso[KM_ISO_DATE_SIZE]);

#endif
