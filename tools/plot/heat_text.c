/* A heat map in characters. gnuplot cannot shade them, nor keep a table's columns apart. */
#include "figure.h"

#include <math.h>
#include <string.h>

static const char shades[] = " .:-=+*#%@";
enum { SHADES = sizeof shades - 1, LONGEST_NAME = 28 };

/* Each printed cell stands for `merged` x `merged` of the map's, and is `cell` characters wide. */
typedef struct {
    size_t merged, columns, cell, margin;
    bool has_texts;
} layout;

static size_t longest(figure *fig, const char *const *texts, size_t count)
{
    size_t most = 0;
    for (size_t k = 0; k < count && texts; k++) {
        const size_t length = texts[k] ? characters(shortened(fig, texts[k], LONGEST_NAME)) : 0;
        most = length > most ? length : most;
    }
    return most;
}

/* A table of numbers may be wider than the terminal, since it is of no use without them. */
static layout lay_out(figure *fig, const heat_map *map)
{
    const size_t width = map->across.count, margin = longest(fig, map->down.names, map->down.count);
    const size_t room = fig->width - margin - 3, text = longest(fig, map->texts, width * map->down.count);
    const size_t merged = text ? 1 : (2 * width + room - 1) / room, columns = (width + merged - 1) / merged;
    const size_t least = text ? text + (map->marked ? 3 : 1) : 2, fair = room / columns < 12 ? room / columns : 12;
    return (layout){merged, columns, fair > least ? fair : least, margin, text > 0};
}

static const char *name_at(const heat_axis *axis, size_t first, size_t merged)
{
    for (size_t k = first; k < first + merged && k < axis->count; k++)
        if (axis->names[k])
            return axis->names[k];
    return NULL;
}

static void repeat(FILE *out, char glyph, size_t count)
{
    while (count--)
        fputc(glyph, out);
}

static void print_cell(figure *fig, const heat_map *map, const layout *plan, size_t top, size_t left)
{
    FILE *out = km_output_stream(fig->picture);
    const size_t width = map->across.count;
    double sum = 0, count = 0;
    bool marked = false;
    for (size_t i = top; i < top + plan->merged && i < map->down.count; i++)
        for (size_t j = left; j < left + plan->merged && j < width; j++) {
            sum += isnan(map->values[i * width + j]) ? 0 : map->values[i * width + j];
            count += !isnan(map->values[i * width + j]);
            marked |= map->marked && map->marked[i * width + j];
        }
    const char shade = shades[count > 0 ? (size_t)fmin(fmax(SHADES * darkness(map, sum / count), 0), SHADES - 1) : 0];
    const char *text = plan->has_texts && map->texts[top * width + left] ? map->texts[top * width + left] : "";
    text = marked ? worded(fig, "[%s]", text) : text;
    /* A shade that touched a number would pass for its sign or its point. */
    const size_t spare = plan->cell - strlen(text), gaps = !plan->has_texts ? 0 : spare < 2 ? spare : 2;
    repeat(out, ' ', gaps > 0);
    fputs(text, out);
    repeat(out, ' ', gaps > 1);
    repeat(out, shade, spare - gaps);
}

/* A name goes on the first line that has room for it. */
static void print_names_across(figure *fig, const heat_map *map, const layout *plan)
{
    FILE *out = km_output_stream(fig->picture);
    bool *placed = allocate(fig, plan->columns, sizeof *placed);
    for (bool more = true; more; fputc('\n', out)) {
        more = false;
        for (size_t c = 0, used = 0; c < plan->columns; c++) {
            const char *name = placed[c] ? NULL : name_at(&map->across, c * plan->merged, plan->merged);
            const size_t start = plan->margin + 2 + plan->has_texts + c * plan->cell;
            more |= name && start <= used;
            if (!name || start <= used)
                continue;
            name = shortened(fig, name, LONGEST_NAME);
            fprintf(out, "%*s%s", (int)(start - used), "", name);
            used = start + characters(name);
            placed[c] = true;
        }
    }
    say(out, "%*s%s", (int)(plan->margin + 2 + plan->columns * plan->cell / 2), "", map->across.title);
}

void print_heat_map(figure *fig, const heat_map *map)
{
    FILE *out = km_output_stream(fig->picture);
    const layout plan = lay_out(fig, map);
    fig->y_title = map->down.title;
    for (size_t top = 0; top < map->down.count; top += plan.merged) {
        const char *name = name_at(&map->down, top, plan.merged);
        name = shortened(fig, name ? name : "", LONGEST_NAME);
        fprintf(out, "%*s%s |", (int)(plan.margin - characters(name)), "", name);
        for (size_t c = 0; c < plan.columns; c++)
            print_cell(fig, map, &plan, top, c * plan.merged);
        fputs("|\n", out);
    }
    print_names_across(fig, map, &plan);
    say(km_output_stream(fig->legend), "%s: %.4g |%s| %.4g", map->quantity,
        map->reversed ? map->range.high : map->range.low, shades, map->reversed ? map->range.low : map->range.high);
    if (plan.merged > 1)
        say(km_output_stream(fig->legend), "each shade is the mean of %zu x %zu cells", plan.merged, plan.merged);
}
