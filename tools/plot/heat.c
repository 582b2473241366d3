/* A table of values as shaded cells. */
#include "figure.h"

#include <math.h>

enum { MOST_BOXES = 2500, MOST_NAMES = 30, CHARACTERS_ACROSS = 84, FEW_CELLS = 4 };

double darkness(const heat_map *map, double value)
{
    const double width = map->range.high - map->range.low, share = width > 0 ? (value - map->range.low) / width : 0.5;
    return map->reversed ? 1 - share : share;
}

/* Names that would overlap are left out. */
static void set_heat_axis(figure *fig, char letter, const heat_axis *axis)
{
    const char **names = allocate(fig, axis->count, sizeof *names);
    size_t shown = 0, longest = 0;
    for (size_t k = 0, free_from = 0; k < axis->count; k++) {
        if (!axis->names[k] || k < free_from)
            continue;
        names[k] = axis->names[k];
        free_from = k + axis->count / (MOST_NAMES + 15) + 1;
        longest = characters(names[k]) > longest ? characters(names[k]) : longest;
        shown++;
    }
    const double end = (double)axis->count - 0.5;
    set_axis(fig, letter, axis->title, letter == 'x' ? (span){-0.5, end} : (span){end, -0.5});
    name_ticks(fig, letter, names, NULL, axis->count);
    if (letter == 'x' && shown * (longest + 1) * (axis->breaks ? 2 : 1) > CHARACTERS_ACROSS)
        instruct(fig, "set xtics rotate by %d right", shown > MOST_NAMES ? 90 : 45);
    for (size_t k = 1; k < axis->count && axis->breaks; k++)
        if (axis->breaks[k])
            instruct(fig,
                     letter == 'x' ? "set arrow from first %g, graph 0 to first %g, graph 1 %s"
                                   : "set arrow from graph 0, first %g to graph 1, first %g %s",
                     (double)k - 0.5, (double)k - 0.5, "nohead front lw 1.3 lc " VERMILION);
}

static void shade_cells(figure *fig, const heat_map *map)
{
    const size_t width = map->across.count, height = map->down.count;
    const bool boxes = width * height <= MOST_BOXES || width == 1 || height == 1; /* a viewer blurs a small image */
    const span range = map->range.low < map->range.high ? map->range : padded(map->range);
    instruct(fig, "set palette %s defined (0 '#f8fbfe', 1 '#b9d7ec', 2 '#5ca3d2', 3 '#1668a9', 4 '#0a2f5c')",
             map->reversed ? "negative" : "positive");
    instruct(fig, "set cbrange [%.17e:%.17e]\nset cblabel %s offset 1, 0", range.low, range.high,
             quoted(fig, map->quantity));
    begin_layer(fig);
    for (size_t i = 0; i < height; i++)
        for (size_t j = 0; j < width; j++)
            if (!boxes || !isnan(map->values[i * width + j]))
                instruct(fig, "%zu %zu %.9g", j, i, map->values[i * width + j]);
    end_layer(fig,
              (pen){boxes ? "using 1:2:(0.5):(0.5):3 with boxxyerror fill solid noborder lc palette" : "with image"},
              NULL);
}

void draw_heat_map(figure *fig, const heat_map *map)
{
    if (fig->medium == TERMINAL) {
        print_heat_map(fig, map);
        return;
    }
    const size_t width = map->across.count;
    fig->height = map->down.count <= FEW_CELLS ? 640 : 860;
    instruct(fig, "unset key\nset rmargin at screen 0.83");
    set_heat_axis(fig, 'x', &map->across);
    set_heat_axis(fig, 'y', &map->down);
    shade_cells(fig, map);
    for (size_t i = 0; i < map->down.count; i++)
        for (size_t j = 0, at = i * width; j < width; j++, at++) {
            const double x = (double)j, y = (double)i;
            if (map->texts && map->texts[at])
                add_text(fig, x, y, map->texts[at],
                         worded(fig, "font ',%d' textcolor %s",
                                (width > 10                                  ? 8
                                 : width > FEW_CELLS || map->down.count > 10 ? 11
                                                                             : 16) +
                                    3 * (fig->medium == SVG),
                                darkness(map, map->values[at]) > 0.55 ? "'white'" : INK));
            if (map->marked && map->marked[at])
                instruct(fig,
                         "set object rectangle at %g, %g size 1, 1 front noclip fill empty border lc '#e69f00' lw 4", x,
                         y);
        }
}
