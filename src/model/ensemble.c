#include "model/ensemble.h"

#include "base/parallel.h"

#include <math.h>

static km_context *context_of(km_ensemble ensemble)
{
    return km_gram_context(ensemble.summands->gram);
}

static km_status add_up(km_ensemble ensemble, km_precision precision, const uint32_t *ids, size_t count,
                        double *outputs)
{
    KM_SCRATCH(scratch);
    const size_t size = count * ensemble.decoder->outputs;
    double *spare = ensemble.count > 1 ? km_alloc_raw(&scratch, size, sizeof *spare) : NULL;
    KM_TRY(km_arena_check(context_of(ensemble), &scratch));
    for (size_t m = 0; m < ensemble.count; m++) {
        const km_summand *summand = &ensemble.summands[m];
        double *sums = m ? spare : outputs;
        if (precision == KM_SINGLE)
            KM_TRY(km_scorer_sum(summand->scorer, summand->gram, KM_SINGLE, ids, count, sums));
        else
            KM_TRY(km_scorer_evaluate(summand->scorer, summand->gram, ids, count, sums));
        if (m || summand->weight != 1)
            for (size_t k = 0; k < size; k++)
                outputs[k] = (m ? outputs[k] : 0) + summand->weight * sums[k];
    }
    km_make_outputs(ensemble.decoder, count, outputs);
    return KM_OK;
}

km_status km_ensemble_outputs(km_ensemble ensemble, const uint32_t *ids, size_t count, double *outputs)
{
    const km_points *points = km_gram_points(ensemble.summands->gram, KM_RIGHT);
    const size_t width = ensemble.decoder->outputs;
    KM_TRY(add_up(ensemble, KM_DOUBLE, ids, count, outputs));
    for (size_t j = 0; j < count; j++)
        if (!km_all_finite(outputs + j * width, width))
            return km_fail(context_of(ensemble), KM_ENUMERIC, "the prediction for row %u%s overflows",
                           points->origins[ids[j]] + 1, points->whence);
    return KM_OK;
}

typedef struct {
    km_ensemble ensemble;
    const double *masses; /* NULL in double precision; else each output's sum of |coef| */
    const km_output_callback *callback;
    const uint32_t *ids;
    uint32_t *classes;
    size_t first;          /* of the batch, among the ids */
    const double *outputs; /* of the batch */
} deciding;

static double worst_error(km_ensemble ensemble, uint32_t point)
{
    double worst = 0;
    for (size_t m = 0; m < ensemble.count; m++)
        worst = fmax(worst, km_gram_errors(ensemble.summands[m].gram)[point]);
    return worst;
}

static km_status decide_rows(void *argument, size_t first, size_t last, size_t worker)
{
    const deciding *job = argument;
    const km_decoder *decoder = job->ensemble.decoder;
    (void)worker;
    for (size_t j = job->first + first; j < job->first + last; j++) {
        const double *outputs = job->outputs + (j - job->first) * decoder->outputs;
        job->classes[j] = km_decide(decoder, outputs);
        if (job->callback)
            job->callback->function(job->callback->user, j, outputs);
        if (job->masses && !km_decision_is_safe(decoder, outputs, worst_error(job->ensemble, job->ids[j]), job->masses,
                                                job->classes[j]))
            job->classes[j] = KM_NONE;
    }
    return KM_OK;
}

/* With masses, works in single precision and leaves KM_NONE where that is not enough. */
static km_status classify(deciding job, size_t count)
{
    enum { BATCH_OUTPUTS = 1 << 20, LEAST_POINTS = 384, OUTPUTS_PER_JOB = 65536 };
    KM_SCRATCH(scratch);
    km_context *ctx = context_of(job.ensemble);
    const size_t width = km_max(job.ensemble.decoder->outputs, 1),
                 batch = km_min(count, km_round_up(BATCH_OUTPUTS / width + 1, LEAST_POINTS));
    double *outputs = km_alloc_raw(&scratch, batch, width * sizeof *outputs);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (job.outputs = outputs; job.first < count; job.first += batch) {
        const size_t size = km_min(batch, count - job.first);
        if (job.masses)
            KM_TRY(add_up(job.ensemble, KM_SINGLE, job.ids + job.first, size, outputs));
        else
            KM_TRY(km_ensemble_outputs(job.ensemble, job.ids + job.first, size, outputs));
        KM_TRY(km_parallel(ctx, size, OUTPUTS_PER_JOB / width, decide_rows, &job));
    }
    return KM_OK;
}

/* NULL if single precision has no bound on its error. */
static const double *find_masses(km_arena *arena, km_ensemble ensemble)
{
    const double least = 1e-12; /* single precision flushes the tiniest coefficients */
    const km_decoder *decoder = ensemble.decoder;
    double *masses = decoder->offsets ? NULL : km_alloc(arena, decoder->outputs, sizeof *masses);
    for (size_t m = 0; masses && m < ensemble.count; m++) {
        const km_summand *summand = &ensemble.summands[m];
        const km_weights *weights = &summand->scorer->weights;
        if (!km_gram_errors(summand->gram) || summand->scorer->form)
            return NULL;
        for (size_t k = 0; k < weights->starts[summand->scorer->count]; k++) {
            const size_t o = weights->outputs[k];
            const double slope = summand->weight * (decoder->affine ? decoder->affine[2 * o] : 1);
            masses[o] += fabs(slope) * fmax(fabs(weights->values[k]), least);
        }
    }
    return masses;
}

km_status km_ensemble_classes(km_ensemble ensemble, const uint32_t *ids, size_t count, uint32_t *classes,
                              const km_output_callback *callback)
{
    KM_SCRATCH(scratch);
    const double *masses = find_masses(&scratch, ensemble);
    uint32_t *uncertain = km_alloc_raw(&scratch, count, sizeof *uncertain),
             *settled = km_alloc(&scratch, count, sizeof *settled);
    size_t uncertain_count = 0;
    KM_TRY(km_arena_check(context_of(ensemble), &scratch));
    KM_TRY(classify((deciding){ensemble, masses, callback, ids, classes}, count));
    for (size_t j = 0; j < count; j++)
        if (classes[j] == KM_NONE)
            uncertain[uncertain_count++] = ids[j];
    KM_TRY(classify((deciding){ensemble, .ids = uncertain, settled}, uncertain_count));
    for (size_t j = 0; j < count; j++)
        if (classes[j] == KM_NONE)
            classes[j] = *settled++;
    return KM_OK;
}
