#include "table/stream/sample.h"

#include "base/random.h"
#include "points/objects.h"

#include <stdlib.h>
#include <string.h>

static km_status append(km_context *ctx, km_data *to, const km_data *from, size_t row)
{
    if (!KM_RESERVE(&to->arena, to->origins, to->rows + 1))
        return km_out_of_memory(ctx);
    to->origins[to->rows] = (uint32_t)km_data_origin(from, row);
    return km_data_copy_row(ctx, from, row, NULL, to);
}

/* Adds a row that stays in the sample whatever its priority. */
static km_status keep(km_context *ctx, km_sampler *sampler, const km_data *piece, size_t row)
{
    const size_t origin = km_data_origin(piece, row);
    km_dictionary_add(&sampler->arena, &sampler->kept, &origin, sizeof origin);
    KM_TRY(km_arena_check(ctx, &sampler->arena));
    return append(ctx, sampler->table, piece, row);
}

/* Whether a sparse row is the first to use index 0, or raises the largest index to that of its piece. */
static bool widens_indices(km_index_range *range, const km_data *piece, size_t row)
{
    const km_row features = piece->heading.sparse ? km_matrix_row(&piece->features, row) : (km_row){0};
    if (!features.count)
        return false;
    const size_t columns = (size_t)km_row_index(features, features.count - 1) + 1;
    const bool first_zero = km_row_index(features, 0) == 0 && !range->zero_based;
    const bool widest = columns > range->columns && columns == piece->features.columns;
    range->zero_based |= first_zero;
    range->columns = widest ? columns : range->columns;
    return first_zero || widest;
}

/* Whether a row must stay in the sample, after the rows that the sketches and the range have seen. Adds it to them. */
static bool must_stay(km_column_sketch *sketches, km_index_range *range, const km_data *piece, size_t row,
                      bool eligible, bool last)
{
    bool stays = widens_indices(range, piece, row) || (last && row + 1 == piece->rows) || !km_data_origin(piece, row);
    if (!range->weighted && km_data_weight(piece, row) != 1)
        stays = range->weighted = true;
    for (size_t c = 0; eligible && c < piece->heading.columns; c++)
        stays |= km_column_sketch_add(&sketches[c], piece, row, c);
    return stays;
}

static double threshold(const km_sampler *sampler)
{
    return (double)sampler->wanted / (double)km_max(sampler->eligible, 1);
}

static bool is_drawn(const km_sampler *sampler, size_t origin)
{
    return km_row_priority(sampler->seed, origin) < threshold(sampler);
}

km_status km_sampler_start(km_context *ctx, km_data *table, uint64_t seed, size_t wanted, km_sampler *sampler)
{
    *sampler = (km_sampler){.table = table, .seed = seed, .wanted = wanted};
    sampler->sketches = km_alloc(&sampler->arena, table->heading.columns, sizeof *sampler->sketches);
    sampler->offered = km_alloc(&sampler->arena, table->heading.columns, sizeof *sampler->offered);
    return km_arena_check(ctx, &sampler->arena);
}

/* A row that is the first of its kind in the file is also the first among this rank's rows. And the pieces that are yet
 * to be offered before this one can only lower the threshold. */
km_status km_sampler_screen(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *piece,
                            km_selection eligible, bool last, km_selection *candidates)
{
    const double bound = (double)sampler->wanted / (double)km_max(sampler->eligible + eligible.count, 1);
    km_index_range range = sampler->indices;
    *candidates = (km_selection){0, km_alloc_raw(arena, piece->rows, sizeof *candidates->rows)};
    KM_TRY(km_arena_check(ctx, arena));
    for (uint32_t row = 0, next = 0; row < piece->rows; row++) {
        const bool is_eligible = next < eligible.count && eligible.rows[next] == row;
        next += is_eligible;
        if (must_stay(sampler->sketches, &range, piece, row, is_eligible, last) ||
            (is_eligible && km_row_priority(sampler->seed, km_data_origin(piece, row)) < bound))
            candidates->rows[candidates->count++] = row;
    }
    return KM_OK;
}

km_status km_sampler_offer(km_context *ctx, km_sampler *sampler, const km_data *candidates, km_selection eligible,
                           km_piece_counts piece)
{
    sampler->seen += piece.rows;
    sampler->eligible += piece.eligible;
    for (size_t row = 0, next = 0; row < candidates->rows; row++) {
        const bool is_eligible = next < eligible.count && eligible.rows[next] == row;
        next += is_eligible;
        if (must_stay(sampler->offered, &sampler->indices, candidates, row, is_eligible, piece.last))
            KM_TRY(keep(ctx, sampler, candidates, row));
        else if (is_eligible && is_drawn(sampler, km_data_origin(candidates, row)))
            KM_TRY(append(ctx, sampler->table, candidates, row));
    }
    /* The threshold falls as rows arrive. Pruning only at 1.5 times the wanted size amortises the copying. */
    const bool oversized = 2 * sampler->table->rows > 3 * sampler->wanted + 2 * sampler->kept.count;
    return oversized ? km_sampler_settle(ctx, sampler) : KM_OK;
}

km_status km_sampler_merge_sketches(km_context *ctx, const km_ranks *ranks, km_sampler *sampler)
{
    KM_SCRATCH(scratch);
    const size_t columns = sampler->table->heading.columns;
    km_column_sketch *own = km_clone(&scratch, sampler->sketches, columns, sizeof *own);
    km_column_sketch *other = km_alloc(&scratch, columns, sizeof *other);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t rank = 0; rank < km_rank_count(ranks); rank++) {
        const bool mine = km_is_mine(ranks, rank);
        KM_TRY(km_broadcast(ranks, rank, mine ? own : other, columns * sizeof *own));
        for (size_t c = 0; c < columns && !mine; c++)
            km_column_sketch_merge(&sampler->sketches[c], &other[c]);
    }
    return KM_OK;
}

static bool lacks_level(const km_levels *levels, const km_data *piece, size_t row, size_t column)
{
    return !km_data_missing(piece, row, column) && km_levels_find_cell(levels, piece, row, column) == KM_NONE;
}

static bool adds_level(km_arena *arena, const km_data *piece, size_t row, size_t column, km_levels *levels)
{
    if (!lacks_level(levels, piece, row, column))
        return false;
    km_levels_add(arena, levels, KM_CELL(piece, row, column), km_data_number(piece, row, column));
    return true;
}

static bool adds_symbols(km_context *ctx, km_arena *arena, const km_data *piece, uint32_t row, size_t column,
                         bool residues, const char **alphabet)
{
    KM_SCRATCH(scratch);
    km_sequences string;
    bool added = false;
    arena->failed |=
        km_encode_strings(ctx, &scratch, piece, column, residues, (km_selection){1, &row}, &string) != KM_OK;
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

/* The categories or classes that new rows of a column may add to; else NULL. */
static km_levels *open_levels(km_schema *schema, size_t c)
{
    km_column *column = &schema->columns[c];
    if (column->role == KM_ROLE_TARGET && schema->classes.count && schema->classes.count <= KM_MAX_CLASSES)
        return &schema->classes;
    return column->role == KM_ROLE_CATEGORY ? &column->levels : NULL;
}

static bool enters_late(const km_sampler *sampler, size_t origin)
{
    const double priority = km_row_priority(sampler->seed, origin);
    return priority >= sampler->filled_to && priority < threshold(sampler);
}

km_status km_sampler_screen_again(km_context *ctx, km_arena *scratch, const km_sampler *sampler, const km_data *piece,
                                  km_schema *schema, km_selection *selection)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const uint32_t row = selection->rows[i];
        bool wanted = enters_late(sampler, km_data_origin(piece, row));
        for (size_t c = 0; c < schema->column_count && !wanted; c++) {
            const km_levels *levels = open_levels(schema, c);
            const char *alphabet = schema->columns[c].alphabet; /* a copy, so that the schema's stays as it is */
            wanted = levels ? lacks_level(levels, piece, row, c)
                            : schema->columns[c].role == KM_ROLE_STRING &&
                                  adds_symbols(ctx, scratch, piece, row, c, schema->columns[c].residues, &alphabet);
        }
        if (wanted)
            selection->rows[count++] = row;
    }
    selection->count = count;
    return km_arena_check(ctx, scratch);
}

km_status km_sampler_review(km_context *ctx, km_arena *arena, km_sampler *sampler, const km_data *candidates,
                            km_schema *schema)
{
    for (uint32_t row = 0; row < candidates->rows; row++) {
        bool extends_schema = false;
        for (size_t c = 0; c < schema->column_count && !arena->failed; c++) {
            km_levels *levels = open_levels(schema, c);
            if (levels)
                extends_schema |= adds_level(arena, candidates, row, c, levels);
            else if (schema->columns[c].role == KM_ROLE_STRING)
                extends_schema |= adds_symbols(ctx, arena, candidates, row, c, schema->columns[c].residues,
                                               &schema->columns[c].alphabet);
        }
        KM_TRY(km_arena_check(ctx, arena));
        if (extends_schema)
            KM_TRY(keep(ctx, sampler, candidates, row));
        else if (enters_late(sampler, km_data_origin(candidates, row)))
            KM_TRY(append(ctx, sampler->table, candidates, row));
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
