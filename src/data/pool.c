#include "data/pool.h"

#include <math.h>
#include <string.h>

static bool is_dispensable(const km_settings *settings, const char *name)
{
    KM_SCRATCH(scratch);
    km_buffer lists = {.arena = &scratch}, item = {.arena = &scratch};
    km_append(&lists, ",%s,%s,", settings->target ? settings->target : "", settings->ignore ? settings->ignore : "");
    km_append(&item, ",%s,", name);
    return km_names_target(name) || (!scratch.failed && strcasestr(lists.text, item.text));
}

/* For each column of the first file, that of the second. */
static km_status match(km_context *ctx, const km_heading *first, const km_heading *second, const km_settings *settings,
                       uint32_t *sources)
{
    const bool by_name = first->named && second->named;
    if (first->sparse != second->sparse || (!by_name && first->columns != second->columns))
        return km_fail(ctx, KM_EDATA, "%s and %s must have one format, and the same columns", first->source,
                       second->source);
    for (int turn = 0; turn < 2 && by_name; turn++) {
        const km_heading *own = turn ? first : second, *other = turn ? second : first;
        for (size_t c = 0; c < own->columns; c++) {
            const uint32_t found = *own->names[c]                            ? km_heading_find(other, own->names[c])
                                   : c < other->columns && !*other->names[c] ? (uint32_t)c
                                                                             : KM_NONE;
            if (found == KM_NONE && !is_dispensable(settings, own->names[c]))
                return km_fail(ctx, KM_EDATA, "%s has no column \"%.60s\", which %s has", other->source, own->names[c],
                               own->source);
            if (turn)
                sources[c] = found;
        }
    }
    return KM_OK;
}

/* `sources` is NULL for the columns as they are. */
static km_status add_rows(km_context *ctx, const km_data *from, const uint32_t *sources, km_data *pooled)
{
    KM_SCRATCH(scratch);
    const size_t columns = pooled->heading.columns;
    uint32_t *starts = km_alloc(&scratch, columns, sizeof *starts);
    km_buffer text = {.arena = &scratch};
    for (size_t row = 0; row < from->rows && starts; row++, text.length = 0) {
        for (size_t c = 0; c < columns; c++) {
            char spare[KM_NUMBER_SIZE];
            const size_t source = sources ? sources[c] : c;
            const double number = source == KM_NONE ? (double)NAN : km_data_number(from, row, source);
            const char *cell =
                source == KM_NONE || pooled->heading.binary ? "" : km_data_cell(from, row, source, spare);
            pooled->numbers[pooled->rows * columns + c] = number;
            starts[c] = (uint32_t)text.length;
            km_append_bytes(&text, cell, strlen(cell) + 1);
        }
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(km_data_add_row(ctx, pooled, &(km_record){text.text, text.length, columns, starts}, from->lines[row]));
        const km_row features = from->heading.sparse ? km_matrix_row(&from->features, row) : (km_row){0};
        for (size_t k = 0; k < features.count; k++)
            km_matrix_push(&pooled->features, features.indices[k], features.values[k]);
        if (from->heading.sparse)
            km_matrix_end_row(&pooled->features);
    }
    return km_arena_check(ctx, &scratch);
}

km_status km_data_pool(km_context *ctx, const km_data *first, const km_data *second, const km_settings *settings,
                       km_data *pooled)
{
    KM_SCRATCH(scratch);
    const size_t rows = first->rows + second->rows;
    uint32_t *sources = km_iota(&scratch, first->heading.columns);
    km_buffer source = {.arena = &pooled->heading_arena};
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(match(ctx, &first->heading, &second->heading, settings, sources));
    km_append(&source, "%s or %s", first->heading.source, second->heading.source);
    KM_TRY(km_arena_check(ctx, source.arena));
    pooled->heading = first->heading;
    pooled->heading.source = source.text;
    pooled->heading.binary &= second->heading.binary;
    km_data_clear(pooled);
    pooled->numbers = km_alloc(&pooled->arena, rows, first->heading.columns * sizeof *pooled->numbers);
    if (first->heading.sparse)
        pooled->features =
            km_matrix_sparse(&pooled->arena, rows, km_max(first->features.columns, second->features.columns),
                             km_matrix_size(&first->features) + km_matrix_size(&second->features));
    KM_TRY(km_arena_check(ctx, &pooled->arena));
    KM_TRY(add_rows(ctx, first, NULL, pooled));
    return add_rows(ctx, second, sources, pooled);
}
