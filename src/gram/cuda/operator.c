/* Decides whether the GPU takes an operator, and copies its program and its points there. */
#include "gram/cuda/resident.h"

#include "base/parallel.h"
#include "gram/cpu/computed.h"
#include "gram/device.h"

#include <string.h>

static const double least_work = 1e8; /* in the whole matrix: a few milliseconds of one core */

km_status km_device_status(km_context *ctx, const char *cause)
{
    return cause ? km_fail(ctx, KM_ESYSTEM, "--device cuda: %s", cause) : KM_OK;
}

km_status km_alloc_on_device(km_context *ctx, km_arena *arena, size_t bytes, void **memory)
{
    KM_TRY(km_device_status(ctx, km_device_allocate(km_max(bytes, 1), memory)));
    km_arena_adopt(arena, *memory, km_device_free);
    return km_arena_check(ctx, arena);
}

km_status km_use_cuda(km_context *ctx)
{
    KM_TRY(km_device_status(ctx, km_device_open()));
    ctx->uses_cuda = true;
    return KM_OK;
}

/* NULL, or what keeps the operator on the CPU. */
static const char *obstacle(const km_computed *gram)
{
    for (const km_space *space = gram->spaces; space < gram->spaces + gram->program->measure_count; space++)
        if (space->pairwise)
            return "kernels that compare strings or graphs pair by pair, or that a program has defined";
        else if (space->has_rare || space->feature_count > KM_CHANNEL_BYTES / sizeof(double))
            return "rows that are very sparse or very wide";
    if (km_has_table(gram->program))
        return "matern with a nu other than 0.5, 1.5 and 2.5";
    const km_routine *routine = &gram->program->pair;
    return routine->count > KM_DEVICE_STEPS || routine->slots > KM_DEVICE_SLOTS ? "so long a formula" : NULL;
}

static km_device_step translate(const km_computed *gram, km_precision precision, const km_instruction *from)
{
    km_device_step step = {.op = from->op, .a = (uint8_t)from->a, .b = (uint8_t)from->b, .slot = (uint8_t)from->slot};
    if (from->action == KM_DO_MEASURE) {
        const km_space *space = &gram->spaces[from->source];
        step.kind = KM_STEP_MEASURE;
        step.metric = km_space_metric(space, precision);
        step.features = (uint32_t)space->feature_count;
        step.scale = -space->measure.gamma;
        return step;
    }
    step.kind = from->action == KM_DO_MAP     ? KM_STEP_MAP
                : from->action == KM_DO_LEFT  ? KM_STEP_LEFT
                : from->action == KM_DO_RIGHT ? KM_STEP_RIGHT
                                              : KM_STEP_CONSTANT;
    step.scale = from->scale;
    step.offset = from->offset;
    return step;
}

/* An array with `item_bytes` for each point: `values`, or without those a space's dense vectors. */
typedef struct {
    km_context *ctx;
    size_t count, item_bytes;
    const char *values;
    const km_space *space;
    const km_vectors *vectors;
    km_precision precision;
    void *copy;
} upload_job;

static km_status upload_points(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    KM_CHANNEL(channel);
    const upload_job *job = argument;
    const size_t count = last - first, start = first * job->item_bytes;
    (void)worker;
    KM_TRY(km_channel_begin(job->ctx, &channel));
    if (job->values) {
        memcpy(channel->sent, job->values + start, count * job->item_bytes);
    } else {
        uint32_t *ids = km_alloc_raw(&scratch, count, sizeof *ids);
        KM_TRY(km_arena_check(job->ctx, &scratch));
        for (size_t i = 0; i < count; i++)
            ids[i] = (uint32_t)(first + i);
        KM_TRY(km_space_convert(job->ctx, job->space, job->precision, job->vectors, ids, count, channel->sent));
    }
    return km_device_status(
        job->ctx, km_channel_upload(channel, (char *)job->copy + start, channel->sent, count * job->item_bytes));
}

static km_status upload(km_arena *arena, upload_job job, const void **copy)
{
    if (!job.count || !job.item_bytes)
        return KM_OK;
    KM_TRY(km_alloc_on_device(job.ctx, arena, job.count * job.item_bytes, &job.copy));
    *copy = job.copy;
    return km_parallel(job.ctx, job.count, KM_CHANNEL_BYTES / job.item_bytes, upload_points, &job);
}

/* Gives a step what it reads of one side's points. */
static km_status supply(km_arena *arena, const km_computed *gram, km_side_name name, km_precision precision,
                        uint32_t source, km_device_step *step)
{
    const km_side *side = &gram->sides[name];
    const void **copy = name == KM_LEFT ? &step->left : &step->right;
    upload_job job = {gram->ctx, side->points->count, km_real_size(precision), .precision = precision};
    if (step->kind == (name == KM_LEFT ? KM_STEP_LEFT : KM_STEP_RIGHT)) {
        job.values = (const char *)(side->point_terms + source * job.count);
        return upload(arena, job, copy);
    }
    if (step->kind != KM_STEP_MEASURE)
        return KM_OK;
    if (name == KM_RIGHT && side->vectors == gram->sides[KM_LEFT].vectors) {
        step->right = step->left;
        return KM_OK;
    }
    job.space = &gram->spaces[source];
    job.vectors = &side->vectors[source];
    if (name == KM_RIGHT && step->metric != KM_METRIC_DOT && step->metric != KM_METRIC_MATCHES &&
        job.vectors->outside[precision]) {
        job.values = job.vectors->outside[precision];
        KM_TRY(upload(arena, job, &step->outside));
        job.values = NULL;
    }
    job.item_bytes *= step->features;
    return upload(arena, job, copy);
}

/* Where the CPU too takes a Gaussian from dot products, its estimate of the error allows for their cancelling. */
static bool may_use_dot_products(const km_computed *gram, const km_device_program *program)
{
    const km_device_step *step = program->steps;
    return program->count == 1 && step->kind == KM_STEP_MEASURE && step->metric == KM_METRIC_GAUSSIAN &&
           !gram->spaces->by_differences;
}

/* `shared` is NULL, or the same program on the same left points. */
static km_status load_program(km_arena *arena, const km_computed *gram, km_precision precision,
                              const km_device_program *shared, km_device_program *program)
{
    const km_routine *routine = &gram->program->pair;
    *program = (km_device_program){precision, (uint32_t)routine->count};
    for (size_t s = 0; s < routine->count; s++) {
        const km_instruction *from = &routine->instructions[s];
        km_device_step *step = &program->steps[s];
        *step = translate(gram, precision, from);
        step->left = shared ? shared->steps[s].left : NULL;
        if (step->kind == KM_STEP_MEASURE && step->metric == KM_METRIC_MATCHES) {
            const char *weights = (const char *)gram->spaces[from->source].match_weights;
            KM_TRY(upload(arena, (upload_job){gram->ctx, step->features, sizeof(double), weights}, &step->weights));
        }
        for (km_side_name side = shared ? KM_RIGHT : KM_LEFT; side < KM_SIDES && gram->sides[side].points; side++)
            KM_TRY(supply(arena, gram, side, precision, from->source, step));
    }
    if (!may_use_dot_products(gram, program))
        return KM_OK;
    program->norms[KM_LEFT] = shared ? shared->norms[KM_LEFT] : NULL;
    for (km_side_name side = shared ? KM_RIGHT : KM_LEFT; side < KM_SIDES && gram->sides[side].points; side++) {
        const upload_job norms = {gram->ctx, gram->sides[side].points->count, sizeof(float),
                                  gram->sides[side].vectors->norms[KM_SINGLE]};
        KM_TRY(upload(arena, norms, &program->norms[side]));
    }
    return KM_OK;
}

km_status km_move_to_device(km_arena *arena, const km_gram *base, const km_gram **gram)
{
    const km_gram *inner = *gram;
    km_context *ctx = inner->ctx;
    const km_points *left = inner->points[KM_LEFT], *right = inner->points[KM_RIGHT];
    if (!ctx->uses_cuda || inner->backend != &km_computed_backend ||
        (right && km_work_of(inner, left->count, right->count) < least_work))
        return KM_OK;
    const km_computed *computed = inner->state;
    const char *refused = obstacle(computed);
    if (refused && !ctx->muted && !atomic_exchange(&ctx->told_of_cpu, true))
        km_note(ctx, "the GPU does not take %s, so the CPU computes this kernel", refused);
    if (refused)
        return KM_OK;
    const km_resident *shared = base && km_is_on_device(base) ? base->state : NULL;
    km_resident *resident = km_alloc(arena, 1, sizeof *resident);
    KM_TRY(km_arena_check(ctx, arena));
    for (km_precision precision = KM_DOUBLE; precision < KM_PRECISIONS; precision++) {
        const km_device_program *same =
            shared && shared->programs[precision].count ? &shared->programs[precision] : NULL;
        if (precision == KM_DOUBLE || (right ? inner->errors != NULL : km_computed_has_single(computed)))
            KM_TRY(load_program(arena, computed, precision, same, &resident->programs[precision]));
    }
    *gram = km_gram_wrap(arena, inner, &km_resident_backend, resident);
    return km_arena_check(ctx, arena);
}
