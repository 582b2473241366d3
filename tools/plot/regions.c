/* The classes of a plane's points as tinted regions, and the level lines of their decision value. */
#include "plot.h"

#include <math.h>

enum { DISTINCT_TINTS = 4 }; /* more than these are too alike to go without names */

static unsigned tinted(unsigned colour)
{
    unsigned tint = 0;
    for (unsigned shift = 0; shift < 24; shift += 8)
        tint |= (0xff - (0xff - (colour >> shift & 0xff)) / 5) << shift;
    return tint;
}

/* Turns a place in the raster, which is short and exact as text, into coordinates. */
static const char *placing(figure *fig, const raster *map)
{
    return worded(fig, "using (%.17e + $1 * %.17e):(%.17e + $2 * %.17e)", map->xs[0], map->xs[1] - map->xs[0],
                  map->ys[0], map->ys[1] - map->ys[0]);
}

static bool is_edge(const raster *map, size_t i, size_t j)
{
    const size_t *at = &map->classes[i * map->width + j];
    return (j && at[-1] != *at) || (i && *(at - map->width) != *at);
}

/* Without a decision value to trace, the edges between regions are darkened. */
static void tint_regions(figure *fig, const raster *map, const grouping *groups)
{
    instruct(fig, "unset colorbox\nset cbrange [0:%d]\nset palette defined (\\", COLOURS);
    for (size_t c = 0; c < COLOURS; c++)
        instruct(fig, "%zu '#%06x', \\", c, tinted(group_colour(groups, c)));
    instruct(fig, "%d '#a0a0a0')", COLOURS);
    begin_layer(fig);
    for (size_t i = 0; i < map->height; i++)
        for (size_t j = 0; j < map->width; j++)
            fprintf(km_output_stream(fig->script), "%zu%c",
                    !map->decisions && is_edge(map, i, j) ? COLOURS : map->classes[i * map->width + j] % COLOURS,
                    j + 1 < map->width ? ' ' : '\n');
    end_layer(fig, (pen){worded(fig, "matrix %s:3 with image", placing(fig, map))}, NULL);
}

static void fill_region(figure *fig, const raster *map, const grouping *groups, size_t group)
{
    static const char fills[COLOURS] = {'.', ' ', '~', '\'', '_', '^', ',', '"'};
    begin_layer(fig);
    for (size_t k = 0; k < map->width * map->height; k++)
        if (map->classes[k] == group)
            add_point(fig, map->xs[k % map->width], map->ys[k / map->width]);
    end_layer(fig, (pen){.glyph = fills[group % COLOURS]}, worded(fig, "region of %s", groups->names[group]));
}

/* The region's point that is nearest its centre; false if it has none. */
static bool find_heart(const raster *map, size_t group, size_t *heart)
{
    double across = 0, up = 0, count = 0, least = INFINITY;
    for (size_t i = 0, k = 0; i < map->height; i++)
        for (size_t j = 0; j < map->width; j++, k++)
            if (map->classes[k] == group) {
                across += (double)j;
                up += (double)i;
                count++;
            }
    for (size_t i = 0, k = 0; i < map->height && count > 0; i++)
        for (size_t j = 0; j < map->width; j++, k++) {
            const double distance = hypot((double)j - across / count, (double)i - up / count);
            if (map->classes[k] == group && distance < least) {
                least = distance;
                *heart = k;
            }
        }
    return count > 0;
}

void draw_regions(figure *fig, const raster *map, const grouping *groups)
{
    if (fig->medium != TERMINAL)
        tint_regions(fig, map, groups);
    for (size_t g = 0, heart = 0; g < groups->count; g++) {
        if (!find_heart(map, g, &heart))
            continue;
        if (fig->medium == TERMINAL)
            fill_region(fig, map, groups, g);
        const double x = map->xs[heart % map->width], y = map->ys[heart / map->width];
        if (fig->medium != TERMINAL && groups->count > DISTINCT_TINTS)
            add_text(fig, x, y, groups->names[g], "boxed");
        else if (groups->count > COLOURS)
            add_text(fig, x, y, worded(fig, "<%s>", groups->names[g]), "");
    }
    instruct(fig, "set style textbox opaque");
}

void draw_level(figure *fig, const raster *map, double level, pen with, const char *name)
{
    const span reached = span_of(map->decisions, map->width * map->height);
    if (!(reached.low < level && level < reached.high) && !(reached.low < -level && -level < reached.high))
        return;
    instruct(fig, "$decisions << END");
    for (size_t k = 0; k < map->width * map->height; k++)
        fprintf(km_output_stream(fig->script), "%.6g%c", map->decisions[k], (k + 1) % map->width ? ' ' : '\n');
    instruct(fig, "END\nset contour\nunset surface\nset cntrparam levels discrete %s",
             level > 0 ? worded(fig, "%g, %g", -level, level) : "0");
    instruct(fig, "set table $layer%zu\nsplot [*:*][*:*] $decisions matrix with lines\nunset table", fig->layers);
    add_clause(fig, worded(fig, "$layer%zu %s", fig->layers, placing(fig, map)), with, name);
}
