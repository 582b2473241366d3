#include "table/encode/columns.h"

#include "io/cell.h"
#include "io/formula.h"
#include "points/objects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

uint32_t km_levels_find_cell(const km_levels *levels, const km_data *data, size_t row, size_t column)
{
    char spare[KM_NUMBER_SIZE];
    const double number = km_data_number(data, row, column);
    if (km_is_coded_gap(number))
        return KM_NONE;
    const char *cell = km_data_cell(data, row, column, spare);
    const uint32_t level = km_levels_find(levels, cell, number);
    return level == KM_NONE && km_is_escaped_formula(cell) ? km_levels_find(levels, cell + 1, NAN) : level;
}

bool km_levels_miss_cell(const km_levels *levels, const km_data *data, size_t row, size_t column)
{
    char spare[KM_NUMBER_SIZE];
    const double number = km_data_number(data, row, column);
    return isnan(number) &&
           (km_is_coded_gap(number) || km_infinity_in(number) != 0 ||
            km_cell_missing(km_data_cell(data, row, column, spare))) &&
           km_levels_find_cell(levels, data, row, column) == KM_NONE;
}

/* Whether the file declares values that would otherwise be one, such as 1.1 and 1.10. */
static bool declares_twins(km_arena *scratch, const km_heading *heading, size_t column)
{
    KM_C_LOCALE;
    const km_dictionary *values = heading->values ? &heading->values[column] : &(km_dictionary){0};
    km_levels merged = {.match = KM_MATCH_ANY_WIDTH};
    for (size_t k = 0; k < values->count; k++)
        km_levels_add(scratch, &merged, km_dictionary_key(values, k),
                      km_cell_number(km_dictionary_key(values, k), false));
    return merged.count < values->count;
}

/* Whether two spellings of one number are two codes. Those that were not declared must be digits alone, as 0117 and 117
 * are. */
static bool are_distinct_codes(const char *one, const char *other, bool declared)
{
    return declared || (!one[strspn(one, "0123456789")] && !other[strspn(other, "0123456789")]);
}

/* Makes one level of the spellings of each value; or if some must stay apart, a level of each spelling. */
static km_levels merge_spellings(km_arena *scratch, const km_levels *spellings, const double *numbers, km_codes codes)
{
    km_levels merged = {.match = KM_MATCH_ANY_WIDTH};
    for (size_t i = 0; i < spellings->count; i++)
        km_levels_add(scratch, &merged, spellings->names[i], numbers[i]);
    for (size_t i = 0; i < spellings->count && merged.count < spellings->count && !scratch->failed; i++) {
        const char *name = spellings->names[i];
        const uint32_t at = km_levels_find(&merged, name, numbers[i]);
        if (at == KM_NONE || !strcmp(merged.names[at], name))
            continue;
        if (km_has_width_form(name) || km_has_width_form(merged.names[at]))
            merged.merged = merged.merged ? merged.merged : name;
        else if (codes && !isnan(numbers[i]) && are_distinct_codes(name, merged.names[at], codes == KM_DECLARED_CODES))
            return *spellings;
    }
    return merged;
}

typedef struct {
    double rank, number;
    const char *name;
} sortable;

static int compare(const void *a, const void *b)
{
    const sortable *x = a, *y = b;
    return x->rank != y->rank ? km_compare_doubles(&x->rank, &y->rank) : strcmp(x->name, y->name);
}

km_status km_levels_collect(km_context *ctx, km_arena *arena, const km_data *data, size_t column, const uint32_t *rows,
                            size_t count, km_codes codes, km_levels *levels)
{
    KM_SCRATCH(scratch);
    km_levels seen = {.match = KM_MATCH_SPELLING};
    double *numbers = NULL; /* of each spelling */
    for (size_t i = 0; i < count && !scratch.failed; i++) {
        char spare[KM_NUMBER_SIZE];
        if (km_data_missing(data, rows[i], column))
            continue;
        const uint32_t at = km_levels_add(&scratch, &seen, km_data_cell(data, rows[i], column, spare), NAN);
        if (at != KM_NONE && KM_RESERVE(&scratch, numbers, (size_t)at + 1))
            numbers[at] = km_data_number(data, rows[i], column);
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    if (numbers && codes != KM_TEXT_CODES && !declares_twins(&scratch, &data->heading, column))
        seen = merge_spellings(&scratch, &seen, numbers, data->heading.sparse ? KM_NO_CODES : codes);
    sortable *order = km_alloc(&scratch, seen.count, sizeof *order);
    KM_TRY(km_arena_check(ctx, &scratch));
    const bool numeric = km_levels_numeric(&seen);
    for (size_t i = 0; i < seen.count; i++)
        order[i] = (sortable){numeric ? seen.numbers[i] : 0, seen.numbers[i], seen.names[i]};
    qsort(order, seen.count, sizeof *order, compare);

    *levels = (km_levels){.match = seen.match,
                          .merged = seen.merged ? km_clone_text(arena, seen.merged, strlen(seen.merged)) : NULL};
    for (size_t i = 0; i < seen.count; i++) {
        char printed[KM_NUMBER_SIZE]; /* svm-predict prints a label's value, not its spelling */
        const bool reprint = data->heading.sparse && fabs(order[i].number) < 0x1p53;
        km_levels_add(arena, levels, reprint ? km_format_number(order[i].number + 0.0, printed) : order[i].name,
                      order[i].number);
    }
    return km_arena_check(ctx, arena);
}

static km_status require_edge_labels(km_context *ctx, const km_heading *heading, const km_sequences *graphs,
                                     size_t count)
{
    if (heading->edge_fault)
        return km_fail(ctx, KM_EDATA, "%s", heading->edge_fault);
    for (size_t i = 0; i < count; i++)
        if (!km_graph_at(graphs, i).edge_labels)
            return km_fail(ctx, KM_EDATA, "%s: wl(edges=1) needs labels on all edges, from NAME_edge_labels.txt",
                           heading->source);
    return KM_OK;
}

km_status km_encode_graphs(km_context *ctx, km_arena *arena, const km_data *data, bool edge_labels,
                           km_selection selection, km_sequences *graphs)
{
    const km_sequences *all = &data->graphs;
    size_t *starts = km_alloc(arena, selection.count + 1, sizeof *starts);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < selection.count; i++)
        starts[i + 1] = starts[i] + all->starts[selection.rows[i] + 1] - all->starts[selection.rows[i]];
    uint32_t *items = km_alloc_raw(arena, starts[selection.count], sizeof *items);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < selection.count; i++)
        memcpy(items + starts[i], all->items + all->starts[selection.rows[i]],
               (starts[i + 1] - starts[i]) * sizeof *items);
    *graphs = (km_sequences){.starts = starts, .items = items};
    if (edge_labels)
        return require_edge_labels(ctx, &data->heading, graphs, selection.count);
    km_drop_edge_labels(graphs, selection.count);
    return KM_OK;
}

/* Lower case marks a masked stretch, and a last * the stop. Returns the new length. */
static size_t tidy_residues(uint32_t *items, size_t length)
{
    for (size_t k = 0; k < length; k++)
        items[k] -= items[k] >= 'a' && items[k] <= 'z' ? (uint32_t)('a' - 'A') : 0;
    return length - (length && items[length - 1] == '*');
}

km_status km_encode_strings(km_context *ctx, km_arena *arena, const km_data *data, size_t column, bool residues,
                            km_selection selection, km_sequences *strings)
{
    *strings = (km_sequences){.starts = km_alloc(arena, selection.count + 1, sizeof(size_t))};
    KM_RESERVE(arena, strings->items, 0);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < selection.count; i++) {
        KM_SCRATCH(scratch);
        char spare[KM_NUMBER_SIZE];
        const char *text = km_normalise(&scratch, km_data_cell(data, selection.rows[i], column, spare), false);
        const size_t start = strings->starts[i];
        if (!text || !KM_RESERVE(arena, strings->items, start + strlen(text)))
            return km_out_of_memory(ctx);
        const size_t length = km_decode_string(text, strings->items + start);
        strings->starts[i + 1] = start + (residues ? tidy_residues(strings->items + start, length) : length);
    }
    return KM_OK;
}

km_status km_learn_alphabet(km_context *ctx, km_arena *arena, const km_data *data, size_t column, bool residues,
                            km_selection selection, const char **alphabet)
{
    KM_SCRATCH(scratch);
    km_sequences strings;
    km_buffer symbols = {.arena = arena};
    size_t largest = 0;
    KM_TRY(km_encode_strings(ctx, &scratch, data, column, residues, selection, &strings));
    for (size_t k = 0; k < strings.starts[selection.count]; k++)
        largest = km_max(largest, strings.items[k]);
    bool *seen = km_alloc(&scratch, largest + 1, sizeof *seen);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t k = 0; k < strings.starts[selection.count]; k++)
        seen[strings.items[k]] = true;
    km_append_bytes(&symbols, "", 0);
    for (uint32_t code = 1; code <= largest; code++)
        if (seen[code])
            km_append_symbol(&symbols, code);
    *alphabet = symbols.text;
    return km_arena_check(ctx, arena);
}

void km_append_cells(km_buffer *line, const km_output *output, const km_data *data, size_t row, km_column_list columns)
{
    for (size_t k = 0; k < columns.count; k++) {
        char spare[KM_NUMBER_SIZE];
        const uint32_t c = columns.columns[k];
        km_append_field(line, output, row == KM_HEADER ? km_data_name(data, c) : km_data_cell(data, row, c, spare));
        km_append_bytes(line, ",", 1);
    }
}
