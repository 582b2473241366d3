/* DATA's rows as points. Groups differ in shape too, so that colour is never the only sign. */
#include "plot.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 20000, MOST_IN_KEY = 56, LETTERS = 26 };

/* Each row is taken with the chance that leaves just enough to come. */
uint32_t *sample_rows(figure *fig, size_t *count, size_t most)
{
    const size_t total = *count;
    const uint64_t seed = ((uint64_t)km_options_number(fig->tool->options, "seed") + 1) * 0x9e3779b97f4a7c15U;
    unsigned short state[] = {(unsigned short)(seed >> 16), (unsigned short)(seed >> 32), (unsigned short)(seed >> 48)};
    *count = total < most ? total : most;
    uint32_t *rows = allocate(fig, *count, sizeof *rows);
    for (size_t row = 0, taken = 0; taken < *count; row++)
        if (erand48(state) * (double)(total - row) < (double)(*count - taken))
            rows[taken++] = (uint32_t)row;
    if (*count < total)
        add_note(fig, worded(fig, "a random %zu of the %zu rows are drawn", *count, total), "--seed draws others");
    return rows;
}

/* Okabe and Ito's colours, with their yellow darkened to show on white; and for ranges, ones that grow lighter. */
unsigned group_colour(const grouping *groups, size_t group)
{
    static const unsigned apart[COLOURS] = {0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7,
                                            0x56b4e9, 0xd55e00, 0x333333, 0xc9bb1e};
    static const unsigned rising[COLOURS] = {0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xe3cf1c, 0x999999};
    return (groups && groups->ordered ? rising : apart)[group % COLOURS];
}

static pen pen_for(figure *fig, const grouping *groups, size_t group, double size)
{
    static const int shapes[] = {7, 9, 5, 13, 11}; /* five, so that a pair with a colour recurs only after 40 */
    const char *style =
        worded(fig, "with points pt %d ps %g lc '#%06x'", shapes[group % 5], size, group_colour(groups, group));
    return (pen){style, (char)(groups && groups->count > 1 ? 'a' + group % LETTERS : 'o')};
}

typedef struct {
    const double *x, *y;
    const grouping *groups;
    const bool *ringed;
    const uint32_t *rows;
    size_t count;
} cloud;

/* Draws the rows of a group, or with NO_GROUP of all, and returns how many there are. */
static size_t draw_some(figure *fig, const cloud *points, size_t group, bool only_ringed, pen with, const char *name)
{
    size_t drawn = 0;
    for (size_t k = 0; k < points->count; k++) {
        const size_t row = points->rows[k];
        if ((group != NO_GROUP && points->groups && points->groups->of[row] != group) ||
            (only_ringed && !points->ringed[row]) || !isfinite(points->x[row]) || !isfinite(points->y[row]))
            continue;
        if (!drawn++)
            begin_layer(fig);
        add_point(fig, points->x[row], points->y[row]);
    }
    if (drawn)
        end_layer(fig, with, name);
    return drawn;
}

/* A terminal has no room for a ring, so it gets a capital. */
static size_t draw_rings(figure *fig, const cloud *points, double size)
{
    if (fig->medium != TERMINAL)
        return draw_some(fig, points, NO_GROUP, true,
                         (pen){worded(fig, "with points pt 6 ps %g lw 0.8 lc " INK, 2 * size)}, "support vector");
    size_t drawn = 0;
    for (size_t g = 0; g < (points->groups ? points->groups->count : 1); g++) {
        const pen capital = {.glyph = (char)(pen_for(fig, points->groups, g, size).glyph - 'a' + 'A')};
        drawn += draw_some(fig, points, g, true, capital, NULL);
    }
    say(km_output_stream(fig->legend), "  capitals are support vectors");
    return drawn;
}

km_status draw_rows(figure *fig, const double *x, const double *y, const grouping *groups, const bool *ringed)
{
    cloud points = {x, y, groups, ringed, .count = km_data_rows(fig->tool->data[0])};
    points.rows = sample_rows(fig, &points.count, MOST_POINTS);
    const double size = (points.count > 3000 ? 0.5 : points.count > 400 ? 0.75 : 1.1) * (fig->medium == SVG ? 0.7 : 1);
    const size_t count = groups ? groups->count : 1;
    size_t drawn = 0;
    if (groups && groups->title)
        add_caption(fig, worded(fig, "points are marked by %s", groups->title));
    if (count > MOST_IN_KEY)
        add_caption(fig, worded(fig, "the key has the first %d of %zu", MOST_IN_KEY, count));
    for (size_t g = 0; g < count; g++)
        drawn += draw_some(fig, &points, g, false, pen_for(fig, groups, g, size),
                           groups && g < MOST_IN_KEY ? groups->names[g] : NULL);
    if (!drawn && !fig->layers)
        return refuse(fig->tool, "no row of DATA has both of the values to draw");
    if (drawn < points.count)
        add_note(fig, worded(fig, "rows left out for lack of a value: %zu", points.count - drawn), NULL);
    TRY(report_number(fig, "ringed", ringed ? (double)draw_rings(fig, &points, size) : 0));
    return report_number(fig, "points", (double)drawn);
}
