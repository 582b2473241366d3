#include "columns/calendar.h"

#include <math.h>
#include <stdbool.h>
#include <time.h>

enum { DAY = 86400, WEEK = 7 * DAY, YEAR = 31556952 };

const char *const km_cycle_names[] = {"year", "week", "day"};
const double km_cycle_periods[KM_CYCLES] = {YEAR, WEEK, DAY};

double km_year_of(double seconds)
{
    return 1970 + seconds / YEAR;
}

/* To the millisecond, which undoes the rounding of a year. */
double km_seconds_of(double year)
{
    return round((year - 1970) * YEAR * 1000) / 1000;
}

static struct tm fields_of(double seconds)
{
    struct tm fields = {0};
    gmtime_r(&(time_t){(time_t)floor(seconds)}, &fields);
    return fields;
}

/* How far apart two times are in a cycle. */
static double phase_gap(double a, double b, km_cycle cycle)
{
    return fabs(remainder(a - b, km_cycle_periods[cycle]));
}

/* Dates that stand for months have a weekday only by chance. An hour's change may be only summer time. */
km_cycle_set km_supported_cycles(const double *years, size_t count)
{
    const double least_turns = 1.5, least_gaps[KM_CYCLES] = {7 * DAY, DAY / 2.0, DAY / 24.0};
    double first = NAN, low = INFINITY, high = -INFINITY;
    bool varies[KM_CYCLES] = {false}, one_day_of_month = true, month_ends = true;
    for (size_t i = 0; i < count; i++) {
        const double seconds = km_seconds_of(years[i]);
        if (isnan(seconds))
            continue;
        first = isnan(first) ? seconds : first;
        low = fmin(low, seconds);
        high = fmax(high, seconds);
        for (km_cycle cycle = 0; cycle < KM_CYCLES; cycle++)
            varies[cycle] = varies[cycle] || phase_gap(seconds, first, cycle) > least_gaps[cycle];
        one_day_of_month = one_day_of_month && fields_of(seconds).tm_mday == fields_of(first).tm_mday;
        month_ends = month_ends && fields_of(seconds + DAY).tm_mday == 1;
    }
    varies[KM_WEEK_CYCLE] &= !one_day_of_month && !month_ends;
    km_cycle_set cycles = 0;
    for (km_cycle cycle = 0; cycle < KM_CYCLES; cycle++)
        cycles |= (unsigned)(varies[cycle] && high - low >= least_turns * km_cycle_periods[cycle]) << cycle;
    return cycles;
}

void km_cycle_features(km_cycle_set cycles, double year, double *features)
{
    for (km_cycle cycle = 0; cycle < KM_CYCLES; cycle++)
        if (cycles >> cycle & 1) {
            const double angle =
                2 * M_PI * remainder(km_seconds_of(year), km_cycle_periods[cycle]) / km_cycle_periods[cycle];
            *features++ = isnan(year) ? 0 : sin(angle);
            *features++ = isnan(year) ? 0 : cos(angle);
        }
}
