#include "io/date.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

const char *km_usual_date_format(size_t index)
{
    static const char *const formats[] = {
        KM_ISO_DATES,   KM_CLOCK_TIMES,   "%Y/%m/%d",     "%Y.%m.%d",      "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y",
        "%m.%d.%Y",     "%d-%m-%Y",       "%m-%d-%Y",     "%d/%m/%y",      "%m/%d/%y", "%y/%m/%d", "%d-%b-%Y",
        "%d-%b-%y",     "%d %b %Y",       "%d %b %y",     "%b %d, %Y",     "%b %d %Y", "%Y-%b-%d", "%b %Y",
        "%b-%Y",        "%Y %b",          "%a, %d %b %Y", "%a, %b %d, %Y", "%m/%Y",    "%Y/%m",    "%YM%m",
        "%Y年%m月%d日", "%a %b %d %T %Y", "%b-%y",        "%d.%m.%y"};
    return index < KM_COUNT(formats) ? formats[index] : NULL;
}

static int leap_days_before(int year)
{
    return (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

/* Days from 1970 to the start of a month, which is from 1 to 13. With timegm, an ISO date takes 2.5 times as long to
 * read. */
static int days_before(int year, int month)
{
    static const int passed[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return 365 * (year - 1970) + leap_days_before(year + (month > 2)) - leap_days_before(1970) + passed[month - 1];
}

/* NaN if the calendar has no such day. A year under 1000 is taken for a field of another kind. */
static double start_of_day(int year, int month, int day)
{
    if (year < 1000 || month < 1 || month > 12 || day < 1 ||
        day > days_before(year, month + 1) - days_before(year, month))
        return NAN;
    return (double)DAY * (days_before(year, month) + day - 1);
}

static bool take(const char **text, char wanted)
{
    const bool found = **text == wanted;
    *text += found;
    return found;
}

/* Steps over from `least` to `most` digits; -1 if there are too few. */
static int take_digits(const char **text, int least, int most)
{
    int value = 0, count = 0;
    for (; count < most && isdigit((unsigned char)**text); count++)
        value = 10 * value + *(*text)++ - '0';
    return count >= least ? value : -1;
}

/* ISO's week 1 is the one with 4 January, and 1970 began on a Thursday. */
static double first_monday(int year)
{
    const double fourth = start_of_day(year, 1, 4) / DAY;
    return DAY * (7 * floor((fourth + 3) / 7) - 3);
}

static double take_iso_date(const char **text)
{
    if (strspn(*text, DIGITS) == 8 && toupper((unsigned char)(*text)[8]) == 'T') {
        const int packed = take_digits(text, 8, 8);
        return start_of_day(packed / 10000, packed / 100 % 100, packed % 100);
    }
    if (take(text, 'Q')) {
        const int quarter = take_digits(text, 1, 1);
        return take(text, ' ') || take(text, '-') ? start_of_day(take_digits(text, 4, 4), 3 * quarter - 2, 1)
                                                  : (double)NAN;
    }
    const int year = take_digits(text, 4, 4);
    const bool dashed = take(text, '-');
    if ((dashed || take(text, ' ') || **text == 'Q') && take(text, 'Q'))
        return start_of_day(year, 3 * take_digits(text, 1, 1) - 2, 1);
    if (!dashed)
        return NAN;
    if (take(text, 'W')) {
        const int week = take_digits(text, 2, 2), day = take(text, '-') ? take_digits(text, 1, 1) : 1;
        const double start = first_monday(year) + (double)DAY * (7 * (week - 1) + day - 1);
        return week >= 1 && day >= 1 && day <= 7 && start < first_monday(year + 1) ? start : (double)NAN;
    }
    const char *month_text = *text;
    const int month = take_digits(text, 1, 2);
    if (take(text, '-'))
        return start_of_day(year, month, take_digits(text, 1, 2));
    return *text - month_text == 2 ? start_of_day(year, month, 1) : (double)NAN;
}

static double take_formatted(const char **text, const char *format, double *offset)
{
    struct tm fields = {.tm_year = 70, .tm_mday = 1};
    const char *end = strptime(*text, format, &fields);
    if (!end || fields.tm_year > 9999 - 1900)
        return NAN;
    *text = end;
    *offset = (double)fields.tm_gmtoff;
    return start_of_day(fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday) + fields.tm_hour * HOUR +
           fields.tm_min * MINUTE + fields.tm_sec;
}

static double take_fraction(const char **text)
{
    double fraction = 0, place = 1;
    if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
        return 0;
    for (++*text; isdigit((unsigned char)**text); ++*text)
        fraction += (place /= 10) * (**text - '0');
    return fraction;
}

/* 14:30, 14:30:05.25 or 2:30 pm; where `packed`, 14, 1430 and 143005 too. */
static double take_time_of_day(const char **text, bool packed)
{
    int hour = take_digits(text, 1, 2);
    const bool colons = take(text, ':');
    const int minute = colons || (packed && isdigit((unsigned char)**text)) ? take_digits(text, 2, 2) : packed ? 0 : -1;
    const bool has_second = colons ? take(text, ':') : isdigit((unsigned char)**text);
    const double second = has_second ? take_digits(text, 2, 2) : 0, fraction = has_second ? take_fraction(text) : 0;
    const char *half = *text + (**text == ' ');
    if (!strncasecmp(half, "am", 2) || !strncasecmp(half, "pm", 2)) {
        hour = hour >= 1 && hour <= 12 ? hour % 12 + (tolower((unsigned char)*half) == 'p' ? 12 : 0) : -1;
        *text = half + 2;
    }
    const double total = hour * HOUR + minute * MINUTE + second + fraction;
    return hour >= 0 && minute >= 0 && minute < 60 && second >= 0 && second <= 60 && (hour < 24 || total == DAY)
               ? total
               : (double)NAN;
}

/* The seconds by which a zone is ahead of UTC. */
static double take_zone(const char **text)
{
    *text += strspn(*text, " ");
    if (take(text, 'Z') || take(text, 'z'))
        return 0;
    *text += !strncmp(*text, "UTC", 3) || !strncmp(*text, "GMT", 3) ? 3 : 0;
    const int sign = take(text, '+') ? 1 : take(text, '-') ? -1 : 0;
    if (!sign)
        return 0;
    const int hours = take_digits(text, 2, 2),
              minutes = take(text, ':') || isdigit((unsigned char)**text) ? take_digits(text, 2, 2) : 0;
    return hours >= 0 && hours <= 14 && minutes >= 0 && minutes < 60 ? sign * (hours * HOUR + minutes * MINUTE)
                                                                     : (double)NAN;
}

km_instant km_read_instant(const char *text, const char *format)
{
    const bool only_time = !strcmp(format, KM_CLOCK_TIMES);
    double offset = 0;
    text += strspn(text, " ");
    double clock = only_time                       ? take_time_of_day(&text, false)
                   : !strcmp(format, KM_ISO_DATES) ? take_iso_date(&text)
                                                   : take_formatted(&text, format, &offset);
    const bool joined = *text == 'T' || *text == 't';
    const size_t gap = joined ? 1 : strspn(text, ", ");
    if (strstr(format, "%S") || strstr(format, "%T")) {
        clock += take_fraction(&text);
        offset += take_zone(&text);
    } else if (!only_time && gap && isdigit((unsigned char)text[gap])) {
        text += gap;
        clock += take_time_of_day(&text, joined);
        offset += take_zone(&text);
    }
    return text[strspn(text, " ")] || isnan(clock - offset) ? (km_instant){NAN} : (km_instant){clock - offset, offset};
}

/* A week of the year counts only beside a day of the week, and ISO's weeks and the names of zones never do. */
const char *km_discarded_conversion(const char *format)
{
    const char *week = NULL;
    bool has_weekday = false;
    while ((format = strchr(format, '%'))) {
        format += 1 + strspn(format + 1, "_-^#EO" DIGITS);
        if (!*format)
            break;
        if (strchr("GgVZ", *format))
            return format;
        week = strchr("UW", *format) ? format : week;
        has_weekday |= strchr("aAuw", *format++) != NULL;
    }
    return has_weekday ? NULL : week;
}

char *km_write_date(double seconds, const char *format, char out[KM_NUMBER_SIZE])
{
    const time_t whole = (time_t)round(seconds);
    struct tm fields;
    strftime(out, KM_NUMBER_SIZE,
             !strcmp(format, KM_CLOCK_TIMES) ? "%T"
             : whole % DAY                   ? "%FT%T"
                                             : "%F",
             gmtime_r(&whole, &fields));
    return out;
}
