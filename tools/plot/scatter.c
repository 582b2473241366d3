/* DATA's rows as points. Groups differ in shape too, so that colour is never the only sign. */
#include "plot.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 20000, MOST_IN_KEY = 56, LETTERS = 26, CROWD = 1000 };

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

typedef struct {
    const double *x, *y;
    const grouping *groups;
    const bool *ringed;
    double size;
    size_t count;
    uint32_t *rows;
} cloud;

/* Five, so that a shape and a colour meet again only after 40 groups. */
static int shape_of(size_t group)
{
    static const int shapes[] = {7, 9, 5, 13, 11};
    return shapes[group % (sizeof shapes / sizeof *shapes)];
}

static char letter_of(const grouping *groups, size_t group)
{
    return (char)(groups && groups->count > 1 ? 'a' + group % LETTERS : 'o');
}

/* In a scrambled order, so that no group buries the others. */
static void choose_rows(figure *fig, cloud *points)
{
    const size_t prime = 1000003;
    size_t count = km_data_rows(fig->tool->data[0]);
    const uint32_t *sample = sample_rows(fig, &count, MOST_POINTS);
    points->rows = allocate(fig, count, sizeof *points->rows);
    for (size_t k = 0; k < count; k++) {
        const uint32_t row = sample[k * prime % count];
        if (isfinite(points->x[row]) && isfinite(points->y[row]))
            points->rows[points->count++] = row;
    }
    if (points->count < count)
        add_note(fig, worded(fig, "rows left out for lack of a value: %zu", count - points->count), NULL);
    points->size = (count > 3000 ? 0.55 : count > 400 ? 0.8 : 1.15) * (fig->medium == SVG ? 0.7 : 1);
}

/* A terminal has no room for a ring, so it gets a capital. */
static void draw_marks(figure *fig, const cloud *points)
{
    const grouping *groups = points->groups;
    const unsigned transparency = points->count > CROWD ? 0x70 : 0; /* of 0xff, so that density shows */
    bool *present = allocate(fig, groups ? groups->count : 1, sizeof *present);
    begin_layer(fig);
    for (size_t k = 0; k < points->count; k++) {
        const size_t row = points->rows[k], group = groups ? groups->of[row] : 0;
        const char letter = letter_of(groups, group);
        instruct(fig, "%.15g %.15g %d %u %c", points->x[row], points->y[row], shape_of(group),
                 transparency << 24 | group_colour(groups, group),
                 points->ringed && points->ringed[row] ? toupper(letter) : letter);
        present[group] = true;
    }
    const char *marks = worded(fig, "using 1:2:3:4 with points pt variable ps %g lc rgb variable", points->size);
    end_layer(fig, (pen){fig->medium == TERMINAL ? "using 1:2:5 with labels" : marks}, NULL);
    for (size_t g = 0; groups && g < groups->count && g < MOST_IN_KEY; g++) {
        const char *style = worded(fig, "with points pt %d ps 1.1 lc '#%06x'", shape_of(g), group_colour(groups, g));
        if (present[g] && groups->names[g])
            add_key(fig, (pen){style, letter_of(groups, g)}, groups->names[g]);
    }
}

static void draw_rings(figure *fig, const cloud *points)
{
    begin_layer(fig);
    for (size_t k = 0; k < points->count; k++)
        if (points->ringed[points->rows[k]])
            add_point(fig, points->x[points->rows[k]], points->y[points->rows[k]]);
    end_layer(fig, (pen){worded(fig, "with points pt 6 ps %g lw 0.8 lc " INK, 2 * points->size)}, "support vector");
}

km_status draw_rows(figure *fig, const double *x, const double *y, const grouping *groups, const bool *ringed)
{
    cloud points = {x, y, groups, ringed};
    choose_rows(fig, &points);
    if (!points.count)
        return refuse(fig->tool, "no row of %s has both of the values to draw", fig->tool->files[1]);
    if (groups && groups->title)
        add_footnote(fig, worded(fig, "points are marked by %s", groups->title));
    if (groups && groups->count > MOST_IN_KEY)
        add_footnote(fig, worded(fig, "the key has the first %d of %zu", MOST_IN_KEY, groups->count));
    draw_marks(fig, &points);
    size_t rings = 0;
    for (size_t k = 0; k < points.count && ringed; k++)
        rings += ringed[points.rows[k]];
    if (rings && fig->medium == TERMINAL)
        add_caption(fig, "capitals are support vectors");
    else if (rings)
        draw_rings(fig, &points);
    TRY(report_number(fig, "ringed", (double)rings));
    return report_number(fig, "points", (double)points.count);
}
