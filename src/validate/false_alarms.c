#include "validate/false_alarms.h"

#include <stdlib.h>

size_t km_list_normal_outputs(const km_held_out *held_out, double *outputs)
{
    const km_targets *targets = held_out->scoring->targets;
    size_t count = 0;
    for (size_t j = 0; j < held_out->rows.count; j++) {
        const uint32_t row = held_out->rows.rows[j];
        if (km_actual_class(targets, row) != 0 && (!targets->weights || targets->weights[row] > 0))
            outputs[count++] = held_out->numbers[j * held_out->width + KM_HELD_OUTPUT];
    }
    return count;
}

km_status km_choose_alarm_boundary(km_held_out *held_out, double rate)
{
    KM_SCRATCH(scratch);
    km_context *ctx = held_out->scoring->ctx;
    const double slack = 1e-9;
    double *outputs = km_alloc_raw(&scratch, held_out->rows.count, sizeof *outputs);
    KM_TRY(km_arena_check(ctx, &scratch));
    const size_t count = km_list_normal_outputs(held_out, outputs);
    const size_t rank = km_min((size_t)(rate * (double)(count + 1) + slack), count);
    if (!rank)
        return km_fail(ctx, KM_EDATA, "--false-alarm %g needs %.0f held-out normal rows or more, and has %zu", rate,
                       fmax(ceil(1 / rate - slack) - 1, 1), count);
    qsort(outputs, count, sizeof *outputs, km_compare_doubles);
    held_out->boundary = outputs[rank - 1];
    for (size_t j = 0; j < held_out->rows.count; j++) {
        double *numbers = held_out->numbers + j * held_out->width;
        numbers[KM_HELD_CLASS] = numbers[KM_HELD_OUTPUT] >= held_out->boundary;
    }
    if (fabs(held_out->boundary + 1) < 1e-12)
        km_warn(ctx,
                "no row can be flagged: over %g of the normal ones are beyond the kernel's reach from all the rest; "
                "give a wider kernel, or a larger --false-alarm",
                rate);
    return KM_OK;
}
