/* The rows on which a column's importance or effect is measured. */
#include "api/predictor/predictor.h"

#include "base/random.h"

#include <stdlib.h>

km_status km_predictor_sound_rows(km_predictor *predictor, km_arena *arena, const km_data **view, km_selection *rows)
{
    const km_data *data = *view;
    km_context *ctx = predictor->ctx;
    km_encoder counting = predictor->encoder; /* the predictor's own counts are of the rows that it has predicted */
    char message[KM_MESSAGE_SIZE];
    counting.surprises = (km_surprises){0};
    *rows = (km_selection){0, km_alloc_raw(arena, data->rows, sizeof(uint32_t))};
    if (!data->rows)
        return km_fail(ctx, KM_EDATA, "%s has no rows", data->heading.source);
    KM_TRY(km_predictor_check(predictor, data));
    KM_TRY(km_encoder_view(ctx, arena, &predictor->encoder, view));
    data = *view;
    KM_TRY(km_arena_check(ctx, arena));
    for (uint32_t row = 0; row < data->rows; row++) {
        const char *fault = km_encoder_inspect(&counting, data, row, message);
        if (!fault)
            rows->rows[rows->count++] = row;
        else if (predictor->options->output.on_error == KM_STOP_AT_ERROR)
            return km_fail(ctx, KM_EDATA, "%s", fault);
        else if (row == rows->count)
            km_warn(ctx, "%s; such rows are left out", fault);
    }
    km_encoder_warn(ctx, &counting);
    return rows->count ? KM_OK : km_fail(ctx, KM_EDATA, "%s has no row that can be used", data->heading.source);
}

void km_predictor_sample(const km_predictor *predictor, double each, size_t most, km_selection *rows)
{
    enum { FEWEST_ROWS = 100 }; /* below which a score is mostly noise */
    const double budget = 2e11; /* multiply-adds: some tens of seconds on one core */
    const size_t count = (size_t)fmin((double)most, fmax(budget / (each + 1), FEWEST_ROWS));
    if (rows->count <= count)
        return;
    km_note(predictor->ctx, "using a random %zu of the %zu rows (--seed chooses others)", count, rows->count);
    km_random random = km_random_start(predictor->options->fit.seed, UINT64_MAX);
    km_shuffle(&random, rows->rows, rows->count);
    rows->count = count;
    qsort(rows->rows, count, sizeof *rows->rows, km_compare_indices);
}
