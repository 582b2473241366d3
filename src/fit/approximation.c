#include "fit/approximation.h"

#include "base/parallel.h"

#include <string.h>

static bool suits_smo(const km_method *method, const km_task *task, size_t size)
{
    enum { ROWS_FOR_EACH_FEATURE = 10, BYTES = 24 }; /* BYTES: for a feature value, in both precisions and in panels */
    return method->profile->sparse && !task->spool && km_largest_pair(task) <= ROWS_FOR_EACH_FEATURE * size &&
           km_gram_points(task->gram, KM_LEFT)->count <= task->memory / 2 / (size * BYTES);
}

static km_status spell_out_features(km_arena *arena, const km_task *task, km_approximation *made)
{
    enum { BLOCK = 1024 };
    KM_SCRATCH(scratch);
    const km_points *points = km_gram_points(task->gram, KM_LEFT);
    const size_t m = made->basis.size;
    double *block = km_alloc_raw(&scratch, BLOCK, m * sizeof *block);
    made->features =
        (km_points){points->count, km_matrix_dense(arena, points->count, m), .whence = "", points->origins};
    if (!block || arena->failed)
        return km_out_of_memory(task->ctx);
    for (size_t first = 0; first < task->count; first += BLOCK) {
        const size_t count = km_min(BLOCK, task->count - first);
        KM_TRY(km_basis_features(&made->design.values, task->rows + first, count, block));
        for (size_t i = 0; i < count; i++)
            memcpy(made->features.numbers.values + task->rows[first + i] * m, block + i * m, m * sizeof *block);
    }
    KM_TRY(km_compile_text(task->ctx, arena, "dot", &(km_feature_layout){.features = m}, &made->dot));
    return km_gram_create(task->ctx, arena, &made->dot, &made->features, KM_SINGLE, &made->gram);
}

static km_status approximate(km_arena *arena, const km_method *method, const km_task *task, km_approximation *made)
{
    const km_task *source = task->sample ? task->sample : task;
    KM_TRY(task->stage ? km_progress(task->ctx, "features", 0) : KM_OK);
    const km_feature_layout layout = km_layout_of(arena, task->schema);
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(km_basis_create(arena, km_task_subset(source), task->spool ? task->spool->rows : task->count, &layout,
                           task->parameters->basis, task->parameters->seed, task->memory, &made->basis));
    const bool by_smo = suits_smo(method, task, made->basis.size);
    KM_TRY(km_design_create(task->ctx, arena, &made->basis, km_gram_points(source->gram, KM_LEFT), task->targets,
                            task->spool, by_smo ? 0 : task->memory / 2, &made->design));
    made->design.ranks = task->ranks;
    return by_smo ? spell_out_features(arena, task, made) : KM_OK;
}

static void report_error(const km_task *task, const km_basis *basis, km_fitted *fitted)
{
    if (basis->error > 0.5 && task->stage)
        km_warn(task->ctx,
                "the approximation is far from the kernel, by %.2g of its size; use more features, or a wider kernel",
                basis->error);
    km_record_fact(fitted, basis->upper ? "nystrom" : "fourier", (double)basis->size);
    km_record_fact(fitted, "approximation_error", basis->error);
}

km_status km_learn_approximately(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    km_approximation *made = task->warm ? task->warm->approximation : NULL;
    km_arena *home = task->warm ? &task->warm->arena : &scratch;
    km_task inner = *task;
    if (!made) {
        made = km_alloc(home, 1, sizeof *made);
        KM_TRY(made ? approximate(home, method, task, made) : km_out_of_memory(task->ctx));
    }
    if (task->warm)
        task->warm->approximation = made;
    const km_basis *basis = &made->basis;
    if (!task->parameters->basis.unjudged)
        report_error(task, basis, fitted);
    inner.approximation = made;
    inner.gram = made->features.count ? made->gram : task->gram;
    inner.memory /= 2;
    KM_TRY(km_run_method(method, &inner, arena, fitted));
    const uint32_t *all = km_iota(&scratch, basis->size);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    fitted->basis = basis->upper ? NULL : KM_FOURIER_BASIS;
    return km_points_subset(task->ctx, arena, &basis->points, all, basis->size, &fitted->points);
}

km_status km_fitted_summand(km_arena *arena, const km_fitted *fitted, const km_task *task, km_summand *summand)
{
    const km_gram *left = NULL;
    *summand = (km_summand){&fitted->scorer, task->gram, 1};
    if (!fitted->points.count)
        return KM_OK;
    km_program *program = km_clone(arena, km_gram_program(task->gram), 1, sizeof *program);
    KM_TRY(km_arena_check(task->ctx, arena));
    if (fitted->basis) {
        const km_feature_layout layout = km_layout_of(arena, task->schema);
        KM_TRY(km_compile_text(task->ctx, arena, fitted->basis, &layout, program));
    }
    KM_TRY(km_gram_create_left(task->ctx, arena, program, &fitted->points, KM_DOUBLE, &left));
    return km_gram_join(arena, left, km_gram_points(task->gram, KM_RIGHT), &summand->gram);
}
