/* A graph can only look a string up. So it lists the usual spellings of each level and of a gap, with the code that
 * the library would give each. */
#include "io/cell.h"
#include "model/formats/onnx/stages.h"

#include <string.h>

typedef struct {
    km_arena *arena;
    const km_levels *levels, *missing_codes;
    int padded_width;
    km_dictionary listed;
    const char **spellings;
    int64_t *codes;
} spelling_table;

/* The level, or the count of the levels for a gap, or KM_NONE. A word such as NA is a level only as training spelt it.
 */
static uint32_t code_of(const spelling_table *table, const char *text)
{
    const double number = km_cell_number(text, false);
    const uint32_t level = km_levels_find(table->levels, text, number), gap = (uint32_t)table->levels->count;
    const bool is_gap = km_cell_missing(text) || km_cell_is_infinite(text);
    if (table->missing_codes->count && km_levels_find(table->missing_codes, text, number) != KM_NONE)
        return gap;
    if (level == KM_NONE)
        return is_gap ? gap : KM_NONE;
    return km_is_gap_word(text) && strcmp(text, table->levels->names[level]) != 0 ? gap : level;
}

static void list(spelling_table *table, const char *text, uint32_t code)
{
    const size_t count = table->listed.count;
    if (code == KM_NONE || !KM_RESERVE(table->arena, table->spellings, count + 1) ||
        !KM_RESERVE(table->arena, table->codes, count + 1) ||
        km_dictionary_add(table->arena, &table->listed, text, strlen(text)) != count)
        return;
    table->spellings[count] = text;
    table->codes[count] = code;
}

/* A copy with its first `capitals` bytes in upper case and the rest in lower, where they are ASCII. */
static const char *recase(km_arena *arena, const char *text, size_t capitals)
{
    char *copy = km_clone_text(arena, text, strlen(text));
    for (size_t k = 0; copy && copy[k]; k++) {
        const int lower = copy[k] | ('a' - 'A');
        if (lower >= 'a' && lower <= 'z')
            copy[k] = (char)(k < capitals ? lower - ('a' - 'A') : lower);
    }
    return copy;
}

/* Other programs change a word's case, keep the spaces around it, and make 7 into 7.0 in a column with gaps. */
static void list_spellings(spelling_table *table, const char *text, double number)
{
    km_arena *arena = table->arena;
    char digits[KM_NUMBER_SIZE];
    const char *shortest = isnan(number) ? text : km_format_number(number, digits);
    const char *const spellings[] = {text,
                                     recase(arena, text, 0),
                                     recase(arena, text, 1),
                                     recase(arena, text, SIZE_MAX),
                                     km_print(arena, " %s", text),
                                     km_print(arena, "%s ", text),
                                     km_print(arena, "%-*s", table->padded_width, text),
                                     km_copy_text(arena, shortest),
                                     isnan(number) ? text : km_print(arena, "%s.0", shortest)};
    for (size_t k = 0; k < KM_COUNT(spellings); k++)
        if (spellings[k] && !arena->failed)
            list(table, spellings[k], code_of(table, spellings[k]));
}

km_tensor km_onnx_category(km_onnx *g, const km_schema *schema, const km_column *column, km_tensor cells)
{
    enum { WIDEST_PADDING = 32 };
    static const char *const gaps[] = {"", "NA", "N/A", "NaN", "NULL", "?", "inf", "-inf"};
    KM_C_LOCALE;
    const km_levels *levels = &column->levels, *missing = &schema->missing_codes;
    spelling_table table = {g->arena, levels, missing};
    for (uint32_t level = 0; level < levels->count; level++) {
        list(&table, levels->names[level], level);
        table.padded_width = (int)km_max((size_t)table.padded_width, strnlen(levels->names[level], WIDEST_PADDING));
    }
    for (size_t level = 0; level < levels->count; level++)
        list_spellings(&table, levels->names[level], levels->numbers[level]);
    for (size_t k = 0; k < missing->count; k++)
        list_spellings(&table, missing->names[k], missing->numbers[k]);
    for (size_t k = 0; k < KM_COUNT(gaps); k++)
        list_spellings(&table, gaps[k], NAN);

    const size_t unseen = column->coded ? km_unseen_code(column) : levels->count;
    const km_tensor found = km_onnx_encode(g, cells, table.spellings, table.codes, table.listed.count, (int64_t)unseen);
    const km_tensor codes = unsqueeze(g, found, ACROSS);
    if (column->coded)
        return cast(g, codes, KM_ONNX_DOUBLE);
    km_tensor each = NULL;
    int64_t *features = km_onnx_new_indices(g, km_column_width(column), &each);
    for (size_t k = 0; features && k < km_column_width(column); k++)
        features[k] = (int64_t)k;
    return indicator(g, codes, "Equal", each);
}
