#include "fit/repair.h"

#include "base/dense.h"

#include <string.h>

typedef struct km_repaired {
    km_points points;
    km_program program;
    const km_gram *gram;
    km_matrix negative; /* V' */
} km_repaired;

/* The points keep their numbers in the operator, but only those of the task's rows have values. */
static km_status repair_rows(km_arena *arena, const km_task *task, const km_gram *gram, km_repaired *repaired)
{
    const km_points *given = km_gram_points(gram, KM_LEFT);
    const size_t n = task->count;
    km_points *points = &repaired->points;
    *points = (km_points){given->count, km_matrix_dense(arena, given->count, n), .whence = given->whence,
                          .origins = given->origins, .serials = km_alloc(arena, given->count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(task->ctx, arena));
    double *values = points->numbers.values;
    KM_TRY(km_gram_block(gram, task->rows, n, task->rows, n, values, n));
    km_symmetrise(values, n);
    KM_TRY(km_repair_matrix(task->ctx, arena, values, n, task->parameters->repair, &repaired->negative));
    for (size_t i = n; i--;) { /* the rows rise, so none is overwritten before it has moved */
        memmove(values + task->rows[i] * n, values + i * n, n * sizeof *values);
        points->serials[task->rows[i]] = (uint32_t)i;
    }
    return KM_OK;
}

static km_status operate_on(km_context *ctx, km_arena *arena, const km_points *points, km_program *program,
                            const km_gram **gram)
{
    const km_feature_layout layout = {.features = points->numbers.columns, .precomputed = true};
    KM_TRY(km_compile_text(ctx, arena, "precomputed", &layout, program));
    return km_gram_create(ctx, arena, program, points, KM_DOUBLE, gram);
}

km_status km_repair_points(km_arena *arena, const km_task *task, km_parametrised_kernel *kernel)
{
    km_repaired *repaired = km_alloc(arena, 1, sizeof *repaired);
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(operate_on(task->ctx, arena, kernel->points, &repaired->program, &repaired->gram));
    KM_TRY(repair_rows(arena, task, repaired->gram, repaired));
    kernel->overrides.points = kernel->points = &repaired->points;
    return KM_OK;
}

/* The fits of a search on the same rows share one. */
static km_status find_repair(km_arena *scratch, const km_task *task, const km_repaired **found)
{
    km_arena *arena = task->warm ? &task->warm->arena : scratch;
    *found = task->warm ? task->warm->repaired : NULL;
    if (*found)
        return KM_OK;
    km_repaired *repaired = km_alloc(arena, 1, sizeof *repaired);
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(repair_rows(arena, task, task->gram, repaired));
    KM_TRY(operate_on(task->ctx, arena, &repaired->points, &repaired->program, &repaired->gram));
    *found = repaired;
    if (task->warm)
        task->warm->repaired = repaired;
    return KM_OK;
}

/* Replaces the coefficients alpha by P alpha. */
static km_status fold_into_scorer(const km_task *task, const km_repaired *repaired, km_arena *arena, km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    const size_t n = task->count, width = scorer->outputs, count = repaired->negative.rows;
    double *coefs = km_alloc(&scratch, n, width * sizeof *coefs),
           *along = km_alloc(&scratch, count, width * sizeof *along);
    const double *bias = scorer->bias;
    KM_TRY(km_arena_check(task->ctx, &scratch));
    for (size_t i = 0; i < scorer->count; i++) {
        const km_row row = km_coefficients_of(scorer, i);
        for (size_t k = 0; k < row.count; k++)
            coefs[repaired->points.serials[scorer->support[i]] * width + row.indices[k]] = row.values[k];
    }
    const km_operand vectors = km_dense(repaired->negative.values, count, n);
    KM_TRY(km_gemm(task->ctx, 1, vectors, km_dense(coefs, n, width), 0, along, width));
    KM_TRY(km_gemm(task->ctx, task->parameters->repair == KM_FLIP ? -2 : -1, km_transposed(vectors),
                   km_dense(along, count, width), 1, coefs, width));
    KM_TRY(km_keep_support(task, arena, coefs, scorer));
    memcpy(scorer->bias, bias, width * sizeof *bias);
    return KM_OK;
}

km_status km_run_repaired(const km_method *method, const km_task *task, km_arena *arena, km_fitted *fitted)
{
    KM_SCRATCH(scratch);
    const km_repaired *repaired = NULL;
    km_task inner = *task;
    KM_TRY(find_repair(&scratch, task, &repaired));
    inner.gram = repaired->gram;
    KM_TRY(km_run_method(method, &inner, arena, fitted));
    return repaired->negative.rows ? fold_into_scorer(task, repaired, arena, &fitted->scorer) : KM_OK;
}
