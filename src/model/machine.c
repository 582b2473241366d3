#include "model/machine.h"

#include "base/parallel.h"
#include "model/decide.h"
#include "model/local.h"

#include <math.h>
#include <string.h>

size_t km_calibration_size(const km_machine *machine)
{
    return machine->rule == KM_RULE_PAIRS    ? 2 * machine->outputs
           : machine->rule == KM_RULE_INLIER ? KM_DENSITY_MARKS
                                             : 1;
}

km_status km_machine_allocate(km_context *ctx, km_arena *arena, km_machine *machine, size_t terms)
{
    machine->support = km_iota(arena, machine->count);
    machine->weights = (km_weights){km_alloc(arena, machine->count + 1, sizeof(size_t)),
                                    km_alloc(arena, terms, sizeof(uint32_t)), km_alloc(arena, terms, sizeof(double))};
    machine->bias = km_alloc(arena, machine->outputs, sizeof *machine->bias);
    machine->places = km_iota(arena, machine->classes);
    return km_arena_check(ctx, arena);
}

static km_status evaluate(const km_machine *machine, const km_gram *gram, km_precision precision, const uint32_t *ids,
                          size_t count, double *outputs)
{
    KM_SCRATCH(scratch);
    km_columns columns;
    const size_t width = machine->outputs;
    if (!count || !width)
        return KM_OK;
    KM_TRY(km_gram_pack(&scratch, gram, precision, ids, count, &columns));
    if (width == 1) {
        double *sums = km_alloc(&scratch, columns.padded, sizeof *sums);
        KM_TRY(km_arena_check(gram->ctx, &scratch));
        KM_TRY(km_gram_apply(&columns, machine->support, machine->weights.values, machine->count, sums));
        memcpy(outputs, sums, count * sizeof *sums);
    } else {
        KM_TRY(km_gram_spread(&columns, machine->support, &machine->weights, machine->count, width, outputs));
    }
    for (size_t j = 0; j < count; j++)
        for (size_t o = 0; o < width; o++)
            outputs[j * width + o] += machine->bias[o];
    return KM_OK;
}

km_status km_machine_evaluate(const km_machine *machine, const km_gram *gram, const uint32_t *ids, size_t count,
                              double *outputs)
{
    const km_points *points = gram->sides[KM_RIGHT].points;
    KM_TRY(machine->form == KM_FORM_SUM ? evaluate(machine, gram, KM_DOUBLE, ids, count, outputs)
                                        : km_evaluate_locally(machine, gram, ids, count, outputs));
    for (size_t j = 0; j < count; j++)
        for (size_t o = 0; o < machine->outputs; o++, outputs++) {
            *outputs = machine->link == KM_LINK_LOG ? exp(*outputs) : *outputs;
            if (!isfinite(*outputs))
                return km_fail(gram->ctx, KM_ENUMERIC, "the prediction for row %u%s overflows",
                               points->origins[ids[j]] + 1, points->whence);
        }
    return KM_OK;
}

typedef struct {
    const km_machine *machine;
    const double *errors; /* NULL in double precision */
    const double *masses; /* each output's sum of |coef| */
    const uint32_t *ids;
    const double *outputs;
    uint32_t *classes;
} deciding;

static km_status decide_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const deciding *job = argument;
    (void)worker;
    for (size_t j = first; j < last; j++) {
        const double *outputs = job->outputs + j * job->machine->outputs;
        job->classes[j] = km_decide(job->machine, outputs);
        if (job->errors &&
            !km_decision_is_safe(job->machine, outputs, job->errors[job->ids[j]], job->masses, job->classes[j]))
            job->classes[j] = KM_NONE;
    }
    return KM_OK;
}

/* With `masses`, works in single precision and leaves KM_NONE where that is not enough. */
static km_status classify(const km_machine *machine, const km_gram *gram, const double *masses, const uint32_t *ids,
                          size_t count, uint32_t *classes)
{
    KM_SCRATCH(scratch);
    const size_t width = km_max(machine->outputs, 1), batch = km_min(count, km_round_up((1 << 20) / width + 1, 384));
    double *outputs = km_alloc_raw(&scratch, batch, width * sizeof *outputs);
    KM_TRY(km_arena_check(gram->ctx, &scratch));
    for (size_t first = 0; first < count; first += batch) {
        const size_t size = km_min(batch, count - first);
        deciding job = {machine, masses ? gram->errors : NULL, masses, ids + first, outputs, NULL};
        job.classes = classes + first;
        KM_TRY(masses ? evaluate(machine, gram, KM_SINGLE, job.ids, size, outputs)
                      : km_machine_evaluate(machine, gram, job.ids, size, outputs));
        KM_TRY(km_parallel(gram->ctx, size, 65536 / width, decide_rows, &job));
    }
    return KM_OK;
}

km_status km_machine_classify(const km_machine *machine, const km_gram *gram, const uint32_t *ids, size_t count,
                              uint32_t *classes)
{
    KM_SCRATCH(scratch);
    if (!gram->errors || machine->form != KM_FORM_SUM)
        return classify(machine, gram, NULL, ids, count, classes);
    double *masses = km_alloc(&scratch, machine->outputs, sizeof *masses);
    uint32_t *doubtful = km_alloc_raw(&scratch, count, sizeof *doubtful);
    uint32_t *settled = km_alloc(&scratch, count, sizeof *settled);
    KM_TRY(km_arena_check(gram->ctx, &scratch));
    for (size_t k = 0; k < machine->weights.starts[machine->count]; k++) /* single precision flushes the tiniest */
        masses[machine->weights.outputs[k]] += fmax(fabs(machine->weights.values[k]), 1e-12);
    KM_TRY(classify(machine, gram, masses, ids, count, classes));
    size_t doubts = 0;
    for (size_t j = 0; j < count; j++)
        if (classes[j] == KM_NONE)
            doubtful[doubts++] = ids[j];
    KM_TRY(classify(machine, gram, NULL, doubtful, doubts, settled));
    for (size_t j = 0; j < count; j++)
        if (classes[j] == KM_NONE)
            classes[j] = *settled++;
    return KM_OK;
}
