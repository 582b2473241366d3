#include "auto/object_kernels.h"

#include "points/objects.h"
#include "points/words.h"

#include <string.h>

/* What is known of a column from an even sample of its rows. */
enum { SAMPLE = 500 };

static void add(km_kernel_list *list, bool suits, const char *source)
{
    if (suits)
        list->sources[list->count++] = source;
}

static double mean_words(km_arena *arena, const km_sequences *strings, size_t count)
{
    KM_SCRATCH(scratch);
    const size_t sample = km_min(count, SAMPLE);
    size_t words = 0;
    for (size_t i = 0; i < sample; i++)
        words += km_split_words(&scratch, km_string_at(strings, i * count / sample)).count;
    arena->failed |= scratch.failed;
    return (double)words / (double)sample;
}

/* Whether nine in ten have one length. */
static bool are_aligned(const km_sequences *strings, size_t count)
{
    size_t majority = 0, lead = 0, agreeing = 0;
    for (size_t i = 0; i < count; i++) { /* Boyer and Moore's vote */
        majority = lead ? majority : km_string_at(strings, i).length;
        lead = km_string_at(strings, i).length == majority ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < count; i++)
        agreeing += km_string_at(strings, i).length == majority;
    return 10 * agreeing >= 9 * count;
}

static void list_string_kernels(km_arena *arena, const km_sequences *strings, size_t count, km_kernel_list *list)
{
    const double most_neighbours = 2e7; /* that mismatch may have to count, in all the rows */
    const char *alphabet = list->column->alphabet;
    const bool aligned = are_aligned(strings, count), nucleic = km_is_nucleic(alphabet);
    const bool has_gaps = strpbrk(alphabet, "-.") && !strchr(alphabet, ' ') && aligned; /* which part no words */
    if (!nucleic && !has_gaps && mean_words(arena, strings, count) >= 2) {
        add(list, true, "normalize(words(1, tfidf=1))");
        add(list, true, "normalize(words(2, tfidf=1))");
        add(list, true, "normalize(spectrum(4))");
        add(list, true, "normalize(words(1))");
        add(list, aligned, "normalize(weighted_degree(3))");
        return;
    }
    const bool few_neighbours = 5 * (double)strlen(alphabet) * (double)strings->starts[count] <= most_neighbours;
    add(list, true, nucleic ? "normalize(spectrum(4))" : "normalize(spectrum(3))");
    add(list, aligned, "normalize(weighted_degree(6))");
    add(list, true, nucleic ? "normalize(spectrum(6))" : "normalize(spectrum(2))");
    add(list, nucleic, "normalize(spectrum(6, revcomp=1))");
    add(list, true, nucleic ? "normalize(spectrum(3))" : "normalize(spectrum(1))");
    add(list, true, nucleic ? "normalize(spectrum(8))" : "normalize(spectrum(5))");
    add(list, nucleic, "normalize(spectrum(4, revcomp=1))");
    add(list, aligned, "normalize(weighted_degree(2))");
    add(list, few_neighbours, nucleic ? "normalize(mismatch(6, 1))" : "normalize(mismatch(4, 1))");
}

/* A graph's size often tells of its target, and normalize() hides it, so some kernels go without. */
static void list_graph_kernels(const km_sequences *graphs, size_t count, km_kernel_list *list)
{
    const double most_pairs = 2e7; /* of nodes, that shortest_path may have to count in all the rows */
    double pairs = 0;
    for (size_t i = 0; i < count; i++)
        pairs += (double)km_graph_at(graphs, i).nodes * (double)km_graph_at(graphs, i).nodes;
    add(list, true, "normalize(wl(3))");
    add(list, true, "wl(1)");
    add(list, true, "wl(3)");
    add(list, true, "normalize(wl(1))");
    add(list, list->column->edge_labels, "normalize(wl(3, edges=1))");
    add(list, list->column->edge_labels, "wl(1, edges=1)");
    add(list, pairs <= most_pairs, "normalize(shortest_path)");
}

static const char *on_column(km_arena *arena, const char *source, const char *name)
{
    km_buffer text = {.arena = arena};
    km_append(&text, "on(%s, \"", source);
    for (; *name; name++)
        km_append(&text, *name == '"' ? "%c\"" : "%c", *name);
    km_append(&text, "\")");
    return text.text;
}

const km_kernel_list *km_list_object_kernels(km_arena *arena, const km_examples *examples)
{
    const km_schema *schema = examples->schema;
    const km_points *points = examples->points;
    km_kernel_list *lists = km_alloc(arena, schema->objects, sizeof *lists);
    for (const km_column *column = schema->columns; lists && column < schema->columns + schema->column_count;
         column++) {
        if (column->role != KM_ROLE_STRING && column->role != KM_ROLE_GRAPH)
            continue;
        km_kernel_list *list = &lists[column->position];
        list->column = column;
        if (column->role == KM_ROLE_STRING)
            list_string_kernels(arena, &points->objects[column->position], points->count, list);
        else
            list_graph_kernels(&points->objects[column->position], points->count, list);
        for (size_t k = 0; k < list->count && schema->features + schema->objects > 1; k++)
            list->sources[k] = on_column(arena, list->sources[k], column->name);
    }
    return arena->failed ? NULL : lists;
}
