#include "model/evaluator.h"

#include "base/parallel.h"
#include "model/remote.h"

#include <math.h>

static km_status start_member(km_arena *arena, km_evaluator *evaluator, const km_member *member, km_precision least,
                              km_compiled_member *compiled)
{
    km_context *ctx = evaluator->ctx;
    km_schema *schema = &evaluator->schema;
    compiled->member = member;
    for (size_t e = 0;
         e < member->embedding_count && KM_RESERVE(arena, schema->embeddings, schema->embedding_count + 1); e++)
        schema->embeddings[schema->embedding_count++] = member->embeddings[e];
    KM_TRY(km_member_kernel(ctx, arena, evaluator->model, member, &compiled->kernel));
    KM_TRY(km_compile(ctx, arena, &compiled->kernel, &compiled->program));
    compiled->program.listed_features |= member->basis != NULL; /* a frequency has no part in other features */
    compiled->program.coarse = true;
    if (member->rough && km_can_be_rough(&compiled->program) && !ctx->uses_cuda)
        return km_gram_create_rough(ctx, arena, &compiled->program, &member->points, &compiled->gram);
    return km_gram_create_left(ctx, arena, &compiled->program, &member->points,
                               member->scorer.neighbours ? KM_SINGLE : least, &compiled->gram);
}

km_status km_evaluator_start(km_context *ctx, km_arena *arena, const km_model *model, km_precision least,
                             km_evaluator *evaluator)
{
    *evaluator =
        (km_evaluator){ctx, model, model->schema, km_alloc(arena, model->member_count, sizeof(km_compiled_member))};
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t m = 0; m < model->member_count; m++)
        KM_TRY(start_member(arena, evaluator, &model->members[m], least, &evaluator->members[m]));
    return KM_OK;
}

void km_isolate_member(const km_evaluator *whole, size_t m, km_model *model, km_evaluator *alone)
{
    km_member *member = &whole->model->members[m];
    *model = (km_model){.schema = whole->model->schema,
                        .member_count = 1,
                        .members = member,
                        .decoder = {.rule = KM_RULE_VALUES, .outputs = whole->model->decoder.outputs}};
    *alone = (km_evaluator){whole->ctx, model, km_member_schema(whole->model, member), &whole->members[m],
                            whole->posteriors ? &whole->posteriors[m] : NULL};
}

double km_evaluator_cost(const km_evaluator *evaluator)
{
    double cost = 0;
    for (size_t m = 0; m < evaluator->model->member_count; m++) {
        const km_scorer *scorer = &evaluator->model->members[m].scorer;
        const size_t terms = scorer->patches.count ? scorer->patches.size : scorer->count;
        cost += (double)(scorer->feature_count ? scorer->outputs : terms) *
                km_gram_cost(evaluator->members[m].gram, KM_DOUBLE);
    }
    return cost;
}

km_status km_evaluator_add_posterior(km_arena *arena, km_evaluator *evaluator, const char *option)
{
    const km_member *members = evaluator->model->members;
    if (!km_is_process(evaluator->model))
        return km_fail(evaluator->ctx, KM_EOPTION, "%s needs a gp model, and this one is %.60s", option,
                       members->method);
    if (evaluator->schema.precomputed)
        return km_fail(evaluator->ctx, KM_EOPTION, "%s needs K(z,z), which precomputed rows do not hold", option);
    km_posterior *posteriors = km_alloc(arena, evaluator->model->member_count, sizeof *posteriors);
    KM_TRY(km_arena_check(evaluator->ctx, arena));
    for (size_t m = 0; m < evaluator->model->member_count; m++) {
        const km_gram *square = NULL;
        KM_TRY(km_gram_create(evaluator->ctx, arena, &evaluator->members[m].program, &members[m].points, KM_DOUBLE,
                              &square));
        KM_TRY(km_posterior_start(arena, &members[m].scorer, square, &posteriors[m]));
    }
    evaluator->posteriors = posteriors;
    return KM_OK;
}

km_status km_join_for_covariance(km_arena *arena, const km_evaluator *evaluator, size_t m, const km_points *points,
                                 const km_gram **across, const km_gram **among)
{
    KM_TRY(km_gram_join(arena, evaluator->members[m].gram, points, across));
    return km_gram_create(evaluator->ctx, arena, &evaluator->members[m].program, points, KM_DOUBLE, among);
}

static km_status find_deviations(const km_evaluator *evaluator, const km_summand *summands, size_t count,
                                 km_predictions wanted)
{
    KM_SCRATCH(scratch);
    const km_model *model = evaluator->model;
    const size_t members = model->member_count, width = model->decoder.outputs;
    double *deviations = km_alloc_raw(&scratch, members, count * sizeof *deviations);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (size_t m = 0; m < members; m++)
        KM_TRY(km_posterior_deviations(&evaluator->posteriors[m], summands[m].gram, count, deviations + m * count));
    for (size_t j = 0; j < count; j++) {
        double norm = 0;
        for (size_t m = 0; m < members; m++)
            norm = hypot(norm, deviations[m * count + j]);
        wanted.standard_deviations[j] = norm / sqrt((double)members);
        if (wanted.output_deviations)
            for (size_t o = 0; o < width; o++)
                wanted.output_deviations[j * width + o] =
                    deviations[km_process_of(model, o) * count + j] * km_output_scale(evaluator, o);
    }
    return KM_OK;
}

typedef struct {
    const km_evaluator *evaluator;
    km_predictions out;
} decoding_job;

static km_status decide_points(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const decoding_job *job = argument;
    const km_predictions *out = &job->out;
    const km_decoder *decoder = &job->evaluator->model->decoder;
    const size_t classes = km_predicted_classes(decoder);
    double *work = km_alloc(&scratch, out->probabilities ? km_probability_work(decoder) : 0, sizeof *work);
    (void)worker;
    KM_TRY(km_arena_check(job->evaluator->ctx, &scratch));
    for (size_t j = first; j < last; j++) {
        const double *outputs = out->outputs + j * decoder->outputs;
        const uint32_t chosen = out->probabilities
                                    ? km_probabilities(decoder, outputs, work, out->probabilities + j * classes)
                                    : km_decide(decoder, outputs);
        if (out->classes)
            out->classes[j] = chosen;
        if (out->class_scores)
            km_class_scores(decoder, outputs, out->class_scores + j * classes);
    }
    return KM_OK;
}

km_status km_decide_points(const km_evaluator *evaluator, size_t count, km_predictions wanted)
{
    enum { OUTPUTS_PER_JOB = 16384 };
    const km_decoder *decoder = &evaluator->model->decoder;
    if (km_gives_values(decoder))
        return KM_OK;
    return km_parallel(evaluator->ctx, count, OUTPUTS_PER_JOB / (decoder->outputs + 1), decide_points,
                       &(decoding_job){evaluator, wanted});
}

km_status km_evaluate(const km_evaluator *evaluator, const km_points *points, km_predictions wanted)
{
    KM_SCRATCH(scratch);
    const km_model *model = evaluator->model;
    const size_t count = points->count, width = model->decoder.outputs;
    const uint32_t *ids = km_iota(&scratch, count);
    km_summand *summands = km_alloc(&scratch, model->member_count, sizeof *summands);
    const km_ensemble ensemble = {&model->decoder, model->member_count, summands};
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (size_t m = 0; m < model->member_count; m++) {
        summands[m] = (km_summand){&model->members[m].scorer, .weight = model->members[m].weight};
        KM_TRY(km_gram_join(&scratch, evaluator->members[m].gram, points, &summands[m].gram));
    }
    if (wanted.standard_deviations)
        KM_TRY(find_deviations(evaluator, summands, count, wanted));
    km_remoteness remoteness = km_remoteness_start(model, summands->gram, wanted.remote);
    if (!wanted.outputs && !wanted.class_scores && !wanted.probabilities) {
        if (wanted.classes)
            KM_TRY(km_ensemble_classes(ensemble, ids, count, wanted.classes,
                                       &(km_output_callback){km_suspect_remote, &remoteness}));
        return km_confirm_remote(&remoteness);
    }
    wanted.outputs = wanted.outputs ? wanted.outputs : km_alloc_raw(&scratch, count, width * sizeof(double));
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    KM_TRY(km_ensemble_outputs(ensemble, ids, count, wanted.outputs));
    for (size_t j = 0; j < count; j++)
        km_suspect_remote(&remoteness, j, wanted.outputs + j * width);
    KM_TRY(km_confirm_remote(&remoteness));
    return km_decide_points(evaluator, count, wanted);
}
