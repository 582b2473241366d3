#include "table/encode/columns.h"

#include "io/cell.h"
#include "io/formula.h"
#include "points/objects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* 1 for the word true, in any letter case, or for that number; 0 likewise for false; and else NaN. */
static double truth_of(const char *text, double number)
{
    if (isnan(number))
        return !strcasecmp(text, "true") ? 1 : !strcasecmp(text, "false") ? 0 : (double)NAN;
    return number == 0 || number == 1 ? number : (double)NAN;
}

/* Where the levels are truth values, a caller's cell may give one in another form than training did. */
static uint32_t find_truth(const km_levels *levels, const char *cell, double number)
{
    uint32_t found = KM_NONE;
    for (uint32_t k = 0; k < levels->count; k++) {
        const double truth = truth_of(levels->names[k], levels->numbers[k]);
        if (isnan(truth))
            return KM_NONE;
        found = truth == truth_of(cell, number) ? k : found;
    }
    return found;
}

uint32_t km_levels_find_cell(const km_levels *levels, const km_data *data, size_t row, size_t column)
{
    const double number = km_data_number(data, row, column);
    if (km_is_coded_gap(number))
        return KM_NONE;
    const char *cell = KM_CELL(data, row, column);
    uint32_t level = km_levels_find(levels, cell, number);
    if (level == KM_NONE && data->heading.in_memory) {
        const bool boolean = data->heading.declared[column] == KM_DECLARED_BOOLEAN;
        level = find_truth(levels, cell, number);
        if (level == KM_NONE && boolean) /* among other words */
            level = km_levels_find(levels, cell, NAN);
    }
    if (level != KM_NONE && levels->match == KM_MATCH_TWINS && km_is_gap_word(cell) &&
        strncmp(cell, levels->names[level], strlen(levels->names[level])) != 0)
        return KM_NONE; /* NA is a gap beside Na */
    return level == KM_NONE && km_is_escaped_formula(cell) ? km_levels_find(levels, cell + 1, NAN) : level;
}

bool km_levels_miss_cell(const km_levels *levels, const km_data *data, size_t row, size_t column)
{
    const double number = km_data_number(data, row, column);
    return isnan(number) &&
           (km_is_coded_gap(number) || km_infinity_in(number) != 0 || km_cell_missing(KM_CELL(data, row, column))) &&
           km_levels_find_cell(levels, data, row, column) == KM_NONE;
}

/* Whether the file declares values that would otherwise be one, such as 1.1 and 1.10. */
static bool declares_spellings(km_arena *scratch, const km_heading *heading, size_t column)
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

/* What a column has of one spelling. */
typedef struct {
    double number;
    size_t cells;
} spelling_use;

/* Makes one level of the spellings of each value; or if some must stay apart, a level of each spelling. */
static km_levels merge_spellings(km_arena *scratch, const km_levels *spellings, const spelling_use *uses,
                                 km_codes codes)
{
    km_levels merged = {.match = KM_MATCH_ANY_WIDTH};
    for (size_t i = 0; i < spellings->count; i++)
        km_levels_add(scratch, &merged, spellings->names[i], uses[i].number);
    for (size_t i = 0; i < spellings->count && merged.count < spellings->count && !scratch->failed; i++) {
        const char *name = spellings->names[i];
        const uint32_t at = km_levels_find(&merged, name, uses[i].number);
        if (at == KM_NONE || !strcmp(merged.names[at], name))
            continue;
        if (km_has_width_form(name) || km_has_width_form(merged.names[at]))
            merged.merged = merged.merged ? merged.merged : name;
        else if (codes && !isnan(uses[i].number) &&
                 are_distinct_codes(name, merged.names[at], codes == KM_DECLARED_CODES))
            return *spellings;
    }
    return merged;
}

/* Letter case means nothing in a word, but much in a symbol: a letter, a genotype such as AaBb, a rating such as Aaa,
 * or a code such as x7Qb. The label has been folded. */
static bool is_word(const char *label)
{
    enum { RUN_BESIDE_DIGITS = 4 };
    size_t run = 0, longest = 0;
    bool doubled = true;
    for (const unsigned char *at = (const unsigned char *)label; *at; at++) {
        const bool letter = *at >= 0x80 || (*at >= 'a' && *at <= 'z');
        run = letter ? run + (*at < 0x80 || *at >= 0xc0) : 0; /* later bytes of a character do not count */
        longest = km_max(longest, run);
        doubled &= !letter || *at == at[1] || (run > 1 && *at == at[-1]);
    }
    return !doubled && longest >= (strpbrk(label, "0123456789") ? RUN_BESIDE_DIGITS : 2);
}

/* Levels that have one bare label. */
typedef struct {
    uint32_t commonest;
    bool apart; /* they are symbols that differ by letter case */
} twin_set;

/* Keeps only the commonest of each set of twins, by which KM_MATCH_TWINS then finds the others. */
static km_levels merge_twins(km_arena *scratch, const km_levels *levels, const km_levels *spellings,
                             const spelling_use *uses)
{
    size_t *cells = km_alloc(scratch, levels->count, sizeof *cells);
    uint32_t *set_of = km_alloc(scratch, levels->count, sizeof *set_of);
    twin_set *sets = km_alloc(scratch, levels->count, sizeof *sets);
    km_dictionary labels = {0};
    for (size_t i = 0; i < spellings->count && !scratch->failed; i++) {
        const uint32_t level = km_levels_find(levels, spellings->names[i], uses[i].number);
        if (level != KM_NONE)
            cells[level] += uses[i].cells;
    }
    for (uint32_t i = 0; i < levels->count && !scratch->failed; i++) {
        const char *name = levels->names[i], *bare = km_twin_key(scratch, name, levels->numbers[i]);
        const size_t known = labels.count;
        set_of[i] = bare ? km_dictionary_add(scratch, &labels, bare, strlen(bare)) : KM_NONE;
        if (set_of[i] == KM_NONE)
            continue;
        twin_set *set = &sets[set_of[i]];
        if (set_of[i] < known && !is_word(bare)) {
            const char *own = km_bare_label(scratch, name, false),
                       *other = km_bare_label(scratch, levels->names[set->commonest], false);
            set->apart |= own && other && strcmp(own, other) != 0;
        }
        if (set_of[i] == known || cells[i] > cells[set->commonest])
            set->commonest = i;
    }
    km_levels kept = {.match = KM_MATCH_ANY_WIDTH, .merged = levels->merged};
    for (size_t i = 0; i < levels->count && !scratch->failed; i++)
        if (set_of[i] == KM_NONE || sets[set_of[i]].apart || sets[set_of[i]].commonest == i)
            km_levels_add(scratch, &kept, levels->names[i], levels->numbers[i]);
        else if (!kept.merged)
            kept.merged = levels->names[i];
    return kept;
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
    spelling_use *uses = NULL;
    for (size_t i = 0; i < count && !scratch.failed; i++) {
        if (km_data_missing(data, rows[i], column))
            continue;
        const size_t known = seen.count;
        const uint32_t at = km_levels_add(&scratch, &seen, KM_CELL(data, rows[i], column), NAN);
        if (at != KM_NONE && KM_RESERVE(&scratch, uses, (size_t)at + 1))
            uses[at] = (spelling_use){km_data_number(data, rows[i], column), at < known ? uses[at].cells + 1 : 1};
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    const km_levels spellings = seen;
    if (uses && codes != KM_TEXT_CODES && !declares_spellings(&scratch, &data->heading, column))
        seen = merge_spellings(&scratch, &spellings, uses, data->heading.sparse ? KM_NO_CODES : codes);
    if (uses && codes == KM_DIGIT_CODES && seen.match != KM_MATCH_SPELLING)
        seen = merge_twins(&scratch, &seen, &spellings, uses);
    sortable *order = km_alloc(&scratch, seen.count, sizeof *order);
    KM_TRY(km_arena_check(ctx, &scratch));
    const bool numeric = km_levels_numeric(&seen);
    for (size_t i = 0; i < seen.count; i++)
        order[i] = (sortable){numeric ? seen.numbers[i] : 0, seen.numbers[i], seen.names[i]};
    qsort(order, seen.count, sizeof *order, compare);

    *levels =
        (km_levels){.match = seen.match == KM_MATCH_SPELLING || codes == KM_NO_CODES ? seen.match : KM_MATCH_TWINS,
                    .merged = km_copy_text(arena, seen.merged)};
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
    *graphs = km_sequences_subset(arena, data->graphs, selection.rows, selection.count);
    KM_TRY(km_arena_check(ctx, arena));
    if (edge_labels)
        return require_edge_labels(ctx, &data->heading, graphs, selection.count);
    km_drop_edge_labels(graphs, selection.count);
    return KM_OK;
}

static void change_case(uint32_t *items, size_t length, bool to_upper)
{
    const uint32_t from = to_upper ? 'a' : 'A', to = to_upper ? 'A' : 'a';
    for (size_t k = 0; k < length; k++)
        items[k] = items[k] - from <= 'z' - 'a' ? items[k] - from + to : items[k];
}

/* Lower case marks a masked stretch, and a last * the stop. Returns the new length. */
static size_t tidy_residues(uint32_t *items, size_t length)
{
    change_case(items, length, true);
    return length - (length && items[length - 1] == '*');
}

static bool has_capitals(const char *text)
{
    return strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

bool km_has_one_case(const char *alphabet)
{
    return has_capitals(alphabet) != (strpbrk(alphabet, "abcdefghijklmnopqrstuvwxyz") != NULL);
}

void km_fold_to_alphabet(const char *alphabet, km_sequences *strings, size_t count)
{
    change_case(strings->items, strings->starts[count], has_capitals(alphabet));
}

km_status km_encode_strings(km_context *ctx, km_arena *arena, const km_data *data, size_t column, bool residues,
                            km_selection selection, km_sequences *strings)
{
    *strings = (km_sequences){.starts = km_alloc(arena, selection.count + 1, sizeof(size_t))};
    KM_RESERVE(arena, strings->items, 0);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < selection.count; i++) {
        KM_SCRATCH(scratch);
        const char *text = km_normalise(&scratch, KM_CELL(data, selection.rows[i], column), false);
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
        const uint32_t c = columns.columns[k];
        km_append_field(line, output, row == KM_HEADER ? km_data_name(data, c) : KM_CELL(data, row, c));
        km_append_bytes(line, ",", 1);
    }
}
