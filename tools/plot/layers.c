/* Axes, and the points, lines and words that are drawn between them. */
#include "figure.h"

#include <math.h>
#include <string.h>

enum { LONGEST_KEY = 48, LONGEST_TICK = 40, LONGEST_TEXT = 24 };

span span_of(const double *values, size_t count)
{
    span all = {INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++)
        all = isfinite(values[i]) ? span_joined(all, (span){values[i], values[i]}) : all;
    return all;
}

span span_joined(span a, span b)
{
    return (span){fmin(a.low, b.low), fmax(a.high, b.high)};
}

span padded(span tight)
{
    if (tight.low > tight.high)
        return (span){-1, 1};
    const double size = fmax(fabs(tight.low), fabs(tight.high)), width = tight.high - tight.low;
    const double margin = 0.05 * (width > 1e-12 * size ? width : size > 0 ? size : 1);
    return (span){tight.low - margin, tight.high + margin};
}

/* gnuplot spaces its ticks without regard to the length of their numbers, such as times in seconds, and does not group
 * their digits. */
static void place_long_ticks(figure *fig, char axis, span range)
{
    enum { MOST_TICKS = 8 };
    const double size = fmax(fabs(range.low), fabs(range.high));
    const double rough = (range.high - range.low) / (axis == 'x' ? 4 : MOST_TICKS - 1),
                 power = pow(10, floor(log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
    if (!isnormal(power))
        return;
    if (fig->medium != TERMINAL && size >= 1e5 && size < 1e12 && step >= 1) {
        const char *names[MOST_TICKS];
        double places[MOST_TICKS];
        for (size_t k = 0; k < MOST_TICKS; k++) {
            places[k] = step * (ceil(range.low / step) + (double)k);
            names[k] = grouped(fig, worded(fig, "%.0f", places[k]));
        }
        name_ticks(fig, axis, names, places, MOST_TICKS);
    } else if (axis == 'x' && size > 1e5 * fmin(power, 10)) {
        instruct(fig, "set xtics %.1e", step);
    }
}

void set_axis(figure *fig, char axis, const char *title, span range)
{
    instruct(fig, "set %crange [%.17e:%.17e]", axis, range.low, range.high);
    if (axis == 'y')
        fig->y_title = title;
    else
        instruct(fig, "set xlabel %s", quoted(fig, shortened(fig, title, 60)));
    place_long_ticks(fig, axis, range);
}

/* gnuplot takes a tick's name for a format. */
static const char *with_percents_doubled(figure *fig, const char *name)
{
    char *format = allocate(fig, strlen(name) + 1, 2);
    for (char *end = format; *name; *end++ = *name++)
        if (*name == '%')
            *end++ = '%';
    return format;
}

void name_ticks(figure *fig, char axis, const char *const *names, const double *positions, size_t count)
{
    instruct(fig, "set %ctics ()", axis);
    for (size_t k = 0; k < count; k++)
        if (names[k])
            instruct(fig, "set %ctics add (%s %.17e)", axis,
                     quoted(fig, with_percents_doubled(fig, shortened(fig, names[k], LONGEST_TICK))),
                     positions ? positions[k] : (double)k);
}

void begin_layer(figure *fig)
{
    instruct(fig, "$layer%zu << END", fig->layers);
}

void add_point(figure *fig, double x, double y)
{
    if (isfinite(x) && isfinite(y))
        instruct(fig, "%.15g %.15g", x, y);
}

void end_layer(figure *fig, pen with, const char *name)
{
    instruct(fig, "END");
    add_clause(fig, worded(fig, "$layer%zu", fig->layers), with, name);
}

/* gnuplot drops a line whose ends both round to outside the axes, so there is always a point between them. */
void add_segment(figure *fig, span across, span up)
{
    const size_t steps = fig->medium == TERMINAL ? 2 * fig->width : 2;
    for (size_t k = 0; k <= steps; k++) {
        const double part = (double)k / (double)steps;
        add_point(fig, across.low + part * (across.high - across.low), up.low + part * (up.high - up.low));
    }
}

void draw_guide(figure *fig, span across, span up, char glyph, const char *name)
{
    begin_layer(fig);
    add_segment(fig, across, up);
    end_layer(fig, (pen){"with lines lw 1.5 lc " GREY, glyph}, name);
}

/* Entries follow one another along a line, while it has room. */
static void add_to_legend(figure *fig, char glyph, const char *name)
{
    const char *entry = worded(fig, "[%c] %s", glyph, shortened(fig, name, LONGEST_KEY));
    const bool fits = fig->legend_used && fig->legend_used + 3 + characters(entry) < fig->width;
    fprintf(km_output_stream(fig->legend), "%s%s", fits ? "   " : fig->legend_used ? "\n" : "", entry);
    fig->legend_used = (fits ? fig->legend_used + 3 : 0) + characters(entry);
}

void add_clause(figure *fig, const char *source, pen with, const char *name)
{
    const bool typed = fig->medium == TERMINAL && with.glyph;
    fprintf(km_output_stream(fig->clauses), "%s%s %s title %s", fig->layers++ ? ", " : "", source,
            typed ? worded(fig, "with points pt %s", quoted(fig, (char[]){with.glyph, '\0'})) : with.style,
            quoted(fig, shortened(fig, name ? name : "", LONGEST_KEY)));
    if (typed && name)
        add_to_legend(fig, with.glyph, name);
}

void add_key(figure *fig, pen with, const char *name)
{
    if (fig->medium == TERMINAL)
        add_to_legend(fig, with.glyph, name);
    else
        add_clause(fig, "keyentry", with, name);
}

void add_text(figure *fig, double x, double y, const char *text, const char *style)
{
    instruct(fig, "set label %s at %.17e, %.17e center front %s", quoted(fig, shortened(fig, text, LONGEST_TEXT)), x, y,
             style);
}
