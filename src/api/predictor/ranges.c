/* The columns whose values lie far outside those of training, as when a unit has changed. */
#include "api/predictor/predictor.h"

#include "validate/latest.h"

#include <string.h>

static bool is_far(const km_extent *extent, size_t k, double value)
{
    const double far = 0.25; /* of the range */
    return km_distance_beyond(extent, k, KM_BELOW, value) + km_distance_beyond(extent, k, KM_ABOVE, value) >
           far * (extent->ends[k][KM_ABOVE] - extent->ends[k][KM_BELOW]);
}

km_status km_count_far_values(km_predictor *predictor, const km_points *points)
{
    KM_SCRATCH(scratch);
    const km_extent *extent = &predictor->model->uncertainty.extent;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &points->numbers);
    KM_TRY(km_arena_check(predictor->ctx, &scratch));
    for (size_t j = 0; j < points->count && extent->count; j++) {
        const km_row point = km_matrix_read(&points->numbers, j, buffer);
        for (size_t k = 0, at = 0; k < extent->count; k++)
            predictor->far_values[k] += is_far(extent, k, km_row_seek(point, extent->features[k], &at));
    }
    return KM_OK;
}

static void append_column(km_buffer *text, const km_predictor *self, const km_column *column, size_t k)
{
    const km_extent *extent = &self->model->uncertainty.extent;
    const size_t rows = self->far_values[k];
    const double *ends = extent->ends[k];
    if (column)
        km_append(text, "\"%.60s\"", column->name);
    else
        km_append(text, "index %u", extent->features[k]);
    km_append(text, " in %zu row%s", rows, rows == 1 ? "" : "s");
    if (column && self->model->schema.scale != KM_SCALE_RANK) {
        const km_scaling scaling = column->scaling;
        const double zero = 1e-9 * scaling.scale * (ends[KM_ABOVE] - ends[KM_BELOW]),
                     low = scaling.centre + scaling.scale * ends[KM_BELOW],
                     high = scaling.centre + scaling.scale * ends[KM_ABOVE];
        km_append(text, " (training had %.6g to %.6g)", fabs(low) < zero ? 0 : low, fabs(high) < zero ? 0 : high);
    }
}

/* A long tail puts a few values far out in any table, so a column must have a good share of them. Later dates are what
 * a forecast is for. */
void km_tell_of_far_values(const km_predictor *predictor)
{
    enum { ROWS_PER_FAR_VALUE = 20, MOST_NAMED = 5 };
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    const km_model *model = predictor->model;
    const km_extent *extent = &model->uncertainty.extent;
    const char *time = json_string_value(json_object_get(model->fit, "time"));
    km_buffer text = {.arena = &scratch};
    size_t count = 0;
    for (size_t k = 0; k < extent->count; k++) {
        if (!predictor->far_values[k] || predictor->far_values[k] * ROWS_PER_FAR_VALUE < predictor->total)
            continue;
        const km_column *column = km_column_of_feature(&model->schema, extent->features[k]);
        if ((column && (km_holds_dates(column) || (time && !strcmp(time, column->name)))) || count++ >= MOST_NAMED)
            continue;
        km_append(&text, "%s", count > 1 ? ", " : "");
        append_column(&text, predictor, column, k);
    }
    if (count > MOST_NAMED)
        km_append(&text, ", and %zu more columns", count - MOST_NAMED);
    if (text.text)
        km_warn(predictor->ctx,
                "values lie far outside the training range, where predictions are guesses; check the units of %s",
                text.text);
}
