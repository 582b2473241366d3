#include "model/evaluator.h"

#include "base/parallel.h"
#include "learn/decide.h"
#include "learn/method.h"
#include "model/remote.h"

km_status km_evaluator_start(km_context *ctx, km_arena *arena, const km_model *model, km_precision least,
                             km_evaluator *evaluator)
{
    *evaluator = (km_evaluator){ctx, .model = model};
    KM_TRY(km_model_kernel(ctx, arena, model, &evaluator->kernel));
    KM_TRY(km_compile(ctx, arena, &evaluator->kernel, &evaluator->program));
    evaluator->program.listed_features |= model->basis != NULL; /* a frequency has no part in other features */
    return km_gram_create_left(ctx, arena, &evaluator->program, &model->points,
                               model->expansion.neighbours ? KM_SINGLE : least, &evaluator->gram);
}

km_status km_evaluator_add_posterior(km_arena *arena, km_evaluator *evaluator, const char *option)
{
    const km_model *model = evaluator->model;
    const km_method *method = km_method_named(model->method);
    const km_gram *square = NULL;
    if (!method || !method->is_process)
        return km_fail(evaluator->ctx, KM_EOPTION, "%s needs a gp model, and this one is %.60s", option, model->method);
    if (model->schema.precomputed)
        return km_fail(evaluator->ctx, KM_EOPTION, "%s needs K(z,z), which precomputed rows do not hold", option);
    KM_TRY(km_gram_create(evaluator->ctx, arena, &evaluator->program, &model->points, KM_DOUBLE, &square));
    return km_posterior_start(arena, &model->expansion, square, &evaluator->posterior);
}

typedef struct {
    const km_evaluator *evaluator;
    km_predictions out;
} deciding;

static km_status decide_points(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const deciding *job = argument;
    const km_predictions *out = &job->out;
    const km_expansion *expansion = &job->evaluator->model->expansion;
    const size_t classes = km_predicted_classes(expansion);
    double *work = km_alloc(&scratch, out->probabilities ? km_probability_work(expansion) : 0, sizeof *work);
    (void)worker;
    KM_TRY(km_arena_check(job->evaluator->ctx, &scratch));
    for (size_t j = first; j < last; j++) {
        const double *outputs = out->outputs + j * expansion->outputs;
        const uint32_t chosen = out->probabilities
                                    ? km_probabilities(expansion, outputs, work, out->probabilities + j * classes)
                                    : km_decide(expansion, outputs);
        if (out->classes)
            out->classes[j] = chosen;
        if (out->class_scores)
            km_class_scores(expansion, outputs, out->class_scores + j * classes);
    }
    return KM_OK;
}

km_status km_evaluate(const km_evaluator *evaluator, const km_points *points, km_predictions wanted)
{
    enum { OUTPUTS_PER_JOB = 16384 };
    KM_SCRATCH(scratch);
    const km_expansion *expansion = &evaluator->model->expansion;
    const size_t count = points->count;
    const uint32_t *ids = km_iota(&scratch, count);
    const km_gram *gram = NULL;
    KM_TRY(km_gram_join(&scratch, evaluator->gram, points, &gram));
    if (wanted.standard_deviations)
        KM_TRY(km_posterior_deviations(&evaluator->posterior, gram, count, wanted.standard_deviations));
    km_remoteness remoteness = km_remoteness_start(evaluator->model, gram, wanted.remote);
    if (!wanted.outputs && !wanted.class_scores && !wanted.probabilities) {
        const km_onlooker onlooker = {km_suspect_remote, &remoteness};
        KM_TRY(wanted.classes ? km_expansion_classify(expansion, gram, ids, count, wanted.classes, &onlooker) : KM_OK);
        return km_confirm_remote(&remoteness);
    }
    wanted.outputs =
        wanted.outputs ? wanted.outputs : km_alloc_raw(&scratch, count, expansion->outputs * sizeof(double));
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    KM_TRY(km_expansion_evaluate(expansion, gram, ids, count, wanted.outputs));
    for (size_t j = 0; j < count; j++)
        km_suspect_remote(&remoteness, j, wanted.outputs + j * expansion->outputs);
    KM_TRY(km_confirm_remote(&remoteness));
    return km_gives_values(expansion) ? KM_OK
                                      : km_parallel(evaluator->ctx, count, OUTPUTS_PER_JOB / (expansion->outputs + 1),
                                                    decide_points, &(deciding){evaluator, wanted});
}
