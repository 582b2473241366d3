#include "table/sample.h"

#include "base/random.h"
#include "points/objects.h"

#include <stdlib.h>
#include <string.h>

static km_status append_features(km_context *ctx, km_data *to, km_row features)
{
    km_matrix *matrix = &to->features;
    const size_t start = matrix->rows ? matrix->starts[matrix->rows] : 0;
    if (!KM_RESERVE(&to->arena, matrix->starts, to->rows + 1) ||
        !KM_RESERVE(&to->arena, matrix->indices, start + features.count) ||
        !KM_RESERVE(&to->arena, matrix->values, start + features.count))
        return km_out_of_memory(ctx);
    for (size_t k = 0; k < features.count; k++) {
        matrix->indices[start + k] = km_row_index(features, k);
        matrix->values[start + k] = features.values[k];
        matrix->columns = km_max(matrix->columns, (size_t)km_row_index(features, k) + 1);
    }
    matrix->starts[matrix->rows] = start;
    matrix->starts[++matrix->rows] = start + features.count;
    return KM_OK;
}

static km_status append(km_context *ctx, km_data *to, const km_data *from, size_t row)
{
    const size_t columns = from->heading.columns, at = to->rows;
    if (!KM_RESERVE(&to->arena, to->numbers, (at + 1) * columns) || !KM_RESERVE(&to->arena, to->origins, at + 1))
        return km_out_of_memory(ctx);
    KM_TRY(km_data_copy_cells(ctx, from, row, NULL, to));
    to->origins[at] = (uint32_t)km_data_origin(from, row);
    return from->heading.sparse ? append_features(ctx, to, km_matrix_row(&from->features, row)) : KM_OK;
}

/* Adds a row that stays in the sample whatever its priority. */
static km_status keep(km_context *ctx, km_sampler *sampler, const km_data *piece, size_t row)
{
    const size_t origin = km_data_origin(piece, row);
    km_dictionary_add(&sampler->arena, &sampler->kept, &origin, sizeof origin);
    KM_TRY(km_arena_check(ctx, &sampler->arena));
    return append(ctx, sampler->table, piece, row);
}

/* Whether a sparse row is the first to use index 0, or raises the largest index to that of its piece. Also adds the row
 * to the digest. */
static bool widens_indices(km_sampler *sampler, const km_data *piece, size_t row)
{
    const km_row features = piece->heading.sparse ? km_matrix_row(&piece->features, row) : (km_row){0};
    if (!features.count)
        return false;
    for (size_t k = 0; k < features.count; k++)
        sampler->digest = km_mix_real(sampler->digest + km_row_index(features, k), features.values[k]);
    const size_t columns = (size_t)km_row_index(features, features.count - 1) + 1;
    const bool first_zero = km_row_index(features, 0) == 0 && !sampler->zero_based;
    sampler->zero_based |= first_zero;
    return first_zero || (columns > sampler->table->features.columns && columns == piece->features.columns);
}

static double threshold(const km_sampler *sampler)
{
    return (double)sampler->wanted / (double)km_max(sampler->eligible, 1);
}

static bool is_drawn(const km_sampler *sampler, size_t origin)
{
    return km_row_priority(sampler->seed, origin) < threshold(sampler);
}

km_status km_sampler_offer(km_context *ctx, km_sampler *sampler, const km_data *piece, km_selection selection,
                           bool last)
{
    if (!sampler->sketches)
        sampler->sketches = km_alloc(&sampler->arena, piece->heading.columns, sizeof(km_column_sketch));
    KM_TRY(km_arena_check(ctx, &sampler->arena));
    sampler->seen += piece->rows;
    sampler->eligible += selection.count;
    for (size_t row = 0, next = 0; row < piece->rows; row++) {
        const bool eligible = next < selection.count && selection.rows[next] == row;
        bool stays = widens_indices(sampler, piece, row) || (last && row + 1 == piece->rows) || !sampler->table->rows;
        for (size_t c = 0; eligible && c < piece->heading.columns; c++)
            stays |= km_column_sketch_add(&sampler->sketches[c], piece, row, c);
        next += eligible;
        if (stays)
            KM_TRY(keep(ctx, sampler, piece, row));
        else if (eligible && is_drawn(sampler, km_data_origin(piece, row)))
            KM_TRY(append(ctx, sampler->table, piece, row));
    }
    /* The threshold falls as rows arrive. Pruning only at 1.5 times the wanted size amortises the copying. */
    const bool oversized = 2 * sampler->table->rows > 3 * sampler->wanted + 2 * sampler->kept.count;
    return oversized ? km_sampler_settle(ctx, sampler) : KM_OK;
}

static bool adds_level(km_arena *arena, const km_data *piece, size_t row, size_t column, km_levels *levels)
{
    char spare[KM_NUMBER_SIZE];
    if (km_data_missing(piece, row, column) || km_levels_find_cell(levels, piece, row, column) != KM_NONE)
        return false;
    km_levels_add(arena, levels, km_data_cell(piece, row, column, spare), km_data_number(piece, row, column));
    return true;
}

static bool adds_symbols(km_context *ctx, km_arena *arena, const km_data *piece, uint32_t row, size_t column,
                         const char **alphabet)
{
    KM_SCRATCH(scratch);
    km_sequences string;
    bool added = false;
    arena->failed |= km_encode_strings(ctx, &scratch, piece, column, (km_selection){1, &row}, &string) != KM_OK;
    km_buffer symbol = {.arena = &scratch};
    for (size_t k = 0; !arena->failed && k < string.starts[1]; k++, symbol.length = 0) {
        km_buffer longer = {.arena = arena};
        km_append_symbol(&symbol, string.items[k]);
        arena->failed |= scratch.failed;
        if (arena->failed || strstr(*alphabet, symbol.text))
            continue;
        km_append(&longer, "%s%s", *alphabet, symbol.text);
        *alphabet = longer.text;
        added = true;
    }
    return added;
}

km_status km_sampler_review(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *piece,
                            km_selection selection, km_schema *schema)
{
    for (const uint32_t *row = selection.rows; row < selection.rows + selection.count; row++) {
        bool extends_schema = false;
        for (size_t c = 0; c < schema->column_count && !arena->failed; c++) {
            km_column *column = &schema->columns[c];
            if (column->role == KM_ROLE_CATEGORY)
                extends_schema |= adds_level(arena, piece, *row, c, &column->levels);
            else if (column->role == KM_ROLE_STRING)
                extends_schema |= adds_symbols(ctx, arena, piece, *row, c, &column->alphabet);
            else if (column->role == KM_ROLE_TARGET && schema->classes.count && schema->classes.count <= KM_MAX_CLASSES)
                extends_schema |= adds_level(arena, piece, *row, c, &schema->classes);
        }
        KM_TRY(km_arena_check(ctx, arena));
        const double priority = km_row_priority(sampler->seed, km_data_origin(piece, *row));
        if (extends_schema)
            KM_TRY(keep(ctx, sampler, piece, *row));
        else if (priority >= sampler->filled_to && priority < threshold(sampler))
            KM_TRY(append(ctx, sampler->table, piece, *row));
    }
    return KM_OK;
}

static int by_origin(const void *a, const void *b, void *origins)
{
    return km_compare_indices((uint32_t *)origins + *(const uint32_t *)a, (uint32_t *)origins + *(const uint32_t *)b);
}

km_status km_sampler_settle(km_context *ctx, km_sampler *sampler)
{
    km_data *table = sampler->table;
    KM_DATA(old);
    old = *table;
    old.heading_arena = table->arena = (km_arena){0};
    km_data_clear(table);
    table->first_row = 0;
    table->statistics = old.statistics;
    sampler->filled_to = threshold(sampler);
    uint32_t *order = km_iota(&old.arena, old.rows);
    KM_TRY(km_arena_check(ctx, &old.arena));
    qsort_r(order, old.rows, sizeof *order, by_origin, old.origins);
    for (size_t i = 0; i < old.rows; i++) {
        const size_t origin = old.origins[order[i]];
        if (i && origin == old.origins[order[i - 1]])
            continue;
        if (is_drawn(sampler, origin) || km_dictionary_find(&sampler->kept, &origin, sizeof origin) != KM_NONE)
            KM_TRY(append(ctx, table, &old, order[i]));
    }
    return KM_OK;
}
