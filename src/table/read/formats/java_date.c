#include "table/read/formats/java_date.h"

#include "io/date.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* strptime's conversion for a run of one letter, or NULL. */
static const char *conversion_for(char letter, size_t count)
{
    static const char letters[] = "yYMLdDEaHhmszZXG";
    static const char *const conversions[] = {"%Y", "%Y", "%m", "%m", "%d", "%j", "%a", "%p",
                                              "%H", "%I", "%M", "%S", "%z", "%z", "%z", "AD"};
    const char *found = strchr(letters, letter);
    if (!found)
        return NULL;
    return strchr("ML", letter) && count >= 3 ? "%b" : conversions[found - letters];
}

/* km_read_instant takes a fraction of a second, and then a zone, only after the format's end. */
static bool ends_with_fraction(const char *pattern)
{
    const char *rest = pattern + 1 + strspn(pattern + 1, "S");
    return strchr(".,", *pattern) && pattern[1] == 'S' && !rest[strspn(rest, " zZX'")];
}

bool km_translate_java_pattern(km_arena *arena, const char *pattern, km_java_format *translated)
{
    km_buffer format = {.arena = arena};
    size_t short_year = 0; /* the place of its letter in the format */
    bool quoted = false;
    *translated = (km_java_format){0};
    for (size_t count = 1; *pattern; pattern += count, count = 1) {
        if (!quoted && ends_with_fraction(pattern)) {
            translated->has_zone |= strpbrk(pattern, "zZX") && !strchr(pattern, '\'');
            break;
        }
        if (*pattern == '\'' && pattern[1] != '\'') {
            quoted = !quoted;
        } else if (quoted || !isalpha((unsigned char)*pattern)) {
            km_append(&format, *pattern == '%' ? "%%%c" : "%c", *pattern);
            count += *pattern == '\'';
        } else {
            count = strspn(pattern, (char[]){*pattern, '\0'});
            if (!conversion_for(*pattern, count))
                return false;
            km_append(&format, "%s", conversion_for(*pattern, count));
            short_year = strchr("yY", *pattern) && count <= 2 ? format.length - 1 : short_year;
            translated->has_time |= strchr("Hhms", *pattern) != NULL;
            translated->has_zone |= strchr("zZX", *pattern) != NULL;
        }
    }
    char *short_format = short_year && !arena->failed ? km_clone_text(arena, format.text, format.length) : NULL;
    if (short_format)
        short_format[short_year] = 'y';
    translated->format = format.text;
    translated->short_year_format = short_format;
    return !quoted && format.text;
}

/* Java writes a zone by its abbreviation, and strptime reads only offsets. */
static const char *with_offset(const char *text, char *out, size_t size)
{
    static const char *const zones[][2] = {{"UTC", "+00"}, {"GMT", "+00"},  {"EDT", "-04"},  {"CST", "-06"},
                                           {"CDT", "-05"}, {"MST", "-07"},  {"MDT", "-06"},  {"PST", "-08"},
                                           {"PDT", "-07"}, {"BST", "+01"},  {"CET", "+01"},  {"EET", "+02"},
                                           {"JST", "+09"}, {"CEST", "+02"}, {"EEST", "+03"}, {"EST", "-05"}};
    for (size_t z = 0; z < KM_COUNT(zones) && strlen(text) < size; z++) {
        const char *name = strstr(text, zones[z][0]), *rest = name ? name + strlen(zones[z][0]) : NULL;
        if (name) {
            snprintf(out, size, "%.*s%s%s", (int)(name - text), text, *rest == '+' || *rest == '-' ? "" : zones[z][1],
                     rest);
            return out;
        }
    }
    return text;
}

bool km_java_date_to_iso(const km_java_format *format, const char *text, char iso[KM_ISO_DATE_SIZE])
{
    /* Java's century for a year of two digits moves with the clock, but a model must always read alike. */
    enum { LAST_SHORT_YEAR = 2049, DAY = 86400 };
    char spelt[2 * KM_ISO_DATE_SIZE];
    const char *cell = format->has_zone ? with_offset(text, spelt, sizeof spelt) : text;
    km_instant when = format->short_year_format ? km_read_instant(cell, format->short_year_format) : (km_instant){NAN};
    const bool short_year = !isnan(when.seconds);
    if (!short_year)
        when = km_read_instant(cell, format->format);
    const bool fits = !isnan(when.seconds);
    if (!fits && strlen(text) >= strlen("YYYY-MM-DD")) /* common under any pattern, and plain in meaning */
        when = km_read_instant(text, KM_ISO_DATES);
    if (isnan(when.seconds))
        return false;

    const double clock = when.seconds + when.offset;
    const int milliseconds = (int)fmin(round(1000 * (clock - floor(clock))), 999), minutes = (int)when.offset / 60;
    const bool has_zone = minutes || (fits && format->has_zone);
    const bool has_time = has_zone || fmod(clock, DAY) != 0 || (fits ? format->has_time : strchr(text, ':') != NULL);
    struct tm fields;
    gmtime_r(&(time_t){(time_t)floor(clock)}, &fields);
    if (short_year && 1900 + fields.tm_year > LAST_SHORT_YEAR)
        fields.tm_year -= 100;
    size_t length = strftime(iso, KM_ISO_DATE_SIZE, has_time ? "%FT%T" : "%F", &fields);
    if (milliseconds)
        length += (size_t)snprintf(iso + length, KM_ISO_DATE_SIZE - length, ".%03d", milliseconds);
    if (has_zone)
        snprintf(iso + length, KM_ISO_DATE_SIZE - length, "%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                 abs(minutes) % 60);
    return true;
}
