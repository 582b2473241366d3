#include "data/scaling.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Gathered in two passes. Sums run over halves and shares of the range, so that no finite data overflows them. */
typedef struct {
    double low, high, half_mean, squares;
    size_t count;
} moments;

static void first_pass(moments *m, double value, double times)
{
    m->low = m->count && m->low < value ? m->low : value;
    m->high = m->count && m->high > value ? m->high : value;
    m->count += (size_t)times;
    m->half_mean += (value / 2 - m->half_mean) * (times / (double)m->count);
}

static double half_range(const moments *m)
{
    return m->high / 2 - m->low / 2;
}

static void second_pass(moments *m, double value, double times)
{
    const double share = half_range(m) > 0 ? (value / 2 - m->half_mean) / half_range(m) : 0;
    m->squares += times * share * share;
}

static double deviation(const moments *m, size_t rows)
{
    return half_range(m) * (2 * sqrt(m->squares / (double)rows));
}

/* The moments of each column, or with `used` of each used column. NaN is no value; an absent sparse entry is 0. */
static moments *measure(km_arena *arena, const km_matrix *matrix, const km_used_columns *used, km_selection selection,
                        bool with_squares)
{
    const size_t width = used ? used->count : matrix->columns;
    moments *all = km_alloc(arena, width, sizeof *all);
    for (int pass = 0; all && pass <= (int)with_squares; pass++) {
        for (size_t i = 0; i < selection.count; i++) {
            const km_row row = km_matrix_row(matrix, selection.rows ? selection.rows[i] : i);
            for (size_t k = 0; k < row.count; k++) {
                moments *m = &all[used && row.indices ? km_used_position(used, row.indices[k]) : k];
                if (!isnan(row.values[k]))
                    (pass ? second_pass : first_pass)(m, row.values[k], 1);
            }
        }
        for (size_t c = 0; used && c < width; c++)
            if (used->uses[c] < selection.count)
                (pass ? second_pass : first_pass)(&all[c], 0, (double)(selection.count - used->uses[c]));
    }
    return all;
}

static km_scaling choose_scaling(const char *scale, const moments *m, size_t rows)
{
    if (!strcmp(scale, "none"))
        return (km_scaling){0, 1};
    const km_scaling scaling = !strcmp(scale, "minmax") ? (km_scaling){m->low / 2 + m->high / 2, half_range(m)}
                                                        : (km_scaling){2 * m->half_mean, deviation(m, rows)};
    return scaling.scale > 0 ? scaling : (km_scaling){m->low, 1};
}

static km_status learn_sparse(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                              km_schema *schema)
{
    KM_SCRATCH(scratch);
    const km_matrix chosen = km_matrix_subset(&scratch, &data->features, selection.rows, selection.count);
    KM_TRY(km_arena_check(ctx, &scratch));
    const km_used_columns used = km_matrix_used_columns(&scratch, &chosen);
    KM_TRY(km_arena_check(ctx, &scratch));
    char size[KM_NUMBER_SIZE];
    const double bytes = 20.0 * (double)selection.count * (double)used.count;
    if (bytes > (double)km_max(ctx->memory, km_machine_memory() / 2))
        return km_fail(ctx, KM_EMEMORY, "%s: scaling would make this sparse data dense, and take %s; use --scale none",
                       data->heading.source, km_format_bytes(bytes, size));
    const moments *all = measure(&scratch, &chosen, &used, (km_selection){.count = chosen.rows}, true);
    schema->scaled_count = used.count;
    schema->scaled_indices = km_clone(arena, used.columns, used.count, sizeof *used.columns);
    schema->scalings = km_alloc(arena, used.count, sizeof *schema->scalings);
    if (!all || arena->failed)
        return km_out_of_memory(ctx);
    for (size_t c = 0; c < used.count; c++)
        schema->scalings[c] = choose_scaling(schema->scale, &all[c], selection.count);
    return KM_OK;
}

km_status km_learn_scaling(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                           km_schema *schema)
{
    KM_SCRATCH(scratch);
    if (schema->sparse)
        return strcmp(schema->scale, "none") != 0 ? learn_sparse(ctx, arena, data, selection, schema) : KM_OK;
    const km_matrix cells = {.rows = data->rows, .columns = data->heading.columns, .values = data->numbers};
    const moments *all = measure(&scratch, &cells, NULL, selection, !strcmp(schema->scale, "standard"));
    if (!all)
        return km_out_of_memory(ctx);
    /* A filled-in cell sits at the mean: it adds a row, and no square. */
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_NUMBER) {
            schema->columns[c].mean = 2 * all[c].half_mean;
            schema->columns[c].scaling = choose_scaling(schema->scale, &all[c], selection.count);
        }
    return KM_OK;
}

void km_warn_of_uneven_scales(km_context *ctx, const km_schema *schema, const km_matrix *features)
{
    KM_SCRATCH(scratch);
    const size_t sample = km_min(features->rows, 1000);
    uint32_t *rows = km_alloc(&scratch, sample, sizeof *rows);
    for (size_t i = 0; rows && i < sample; i++)
        rows[i] = (uint32_t)(i * features->rows / sample);
    const km_matrix some = rows ? km_matrix_subset(&scratch, features, rows, sample) : *features;
    const km_used_columns used =
        some.starts && !scratch.failed ? km_matrix_used_columns(&scratch, &some) : (km_used_columns){0};
    const moments *all = scratch.failed
                             ? NULL
                             : measure(&scratch, &some, some.starts ? &used : NULL, (km_selection){sample, NULL}, true);
    double widest = 0, rest = 0;
    size_t feature = 0;
    for (size_t c = 0; all && c < (some.starts ? used.count : some.columns); c++) {
        const double spread = deviation(&all[c], sample);
        rest = hypot(rest, fmin(spread, widest));
        if (spread > widest) {
            widest = spread;
            feature = used.columns ? used.columns[c] : c;
        }
    }
    if (!(rest > 0 && widest > 20 * rest))
        return;
    char name[80];
    snprintf(name, sizeof name, "%zu", feature);
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role <= KM_ROLE_CATEGORY && schema->columns[c].position <= feature)
            snprintf(name, sizeof name, "\"%.60s\"", schema->columns[c].name);
    km_warn(ctx,
            "feature %s varies %.3g times more than all others together, so the kernel sees little else; "
            "try --scale standard",
            name, widest / rest);
}
