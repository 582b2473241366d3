/* Methods that only keep their rows, with the targets as coefficients. local.c does their work. */
#include "fit/response.h"
#include "methods/neighbours/local.h"

static km_status keep_rows(const km_task *task, km_arena *arena, km_scorer *scorer)
{
    KM_SCRATCH(scratch);
    km_response y;
    KM_TRY(km_response_create(&scratch, task, false, &y));
    y.coefs = y.values;

    scorer->point_weights = km_clone(arena, y.weights, task->count, sizeof *y.weights);
    scorer->diagonal = km_alloc(arena, task->count, sizeof *scorer->diagonal);
    for (size_t i = 0; scorer->diagonal && i < task->count; i++)
        scorer->diagonal[i] = km_gram_diagonal(task->gram, KM_LEFT)[task->rows[i]];
    return km_response_keep(task, &y, arena, scorer);
}

static km_status fit_knn(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    if (task->parameters->neighbors > task->count)
        return km_fail(task->ctx, KM_EOPTION, "--neighbors %zu is more than the %zu rows to learn from",
                       task->parameters->neighbors, task->count);
    fitted->scorer.neighbours = task->parameters->neighbors;
    km_record_fact(fitted, "neighbors", (double)task->parameters->neighbors);
    return keep_rows(task, arena, &fitted->scorer);
}

static km_status fit_lwr(const km_task *task, km_arena *arena, km_fitted *fitted)
{
    if (!km_can_fit_planes(task->schema))
        return km_fail(task->ctx, KM_EOPTION,
                       "lwr fits a plane to the features, so it needs from 1 to %d numeric ones, and "
                       "no precomputed kernel; knn and krr take any points",
                       KM_MAX_PLANE_FEATURES);
    return keep_rows(task, arena, &fitted->scorer);
}

const km_method km_knn = {
    .name = "knn",
    .target = KM_TARGET_BY_TYPE,
    .precision = KM_SINGLE,
    .options = "neighbors classify probability weight",
    .fit = fit_knn,
    .form = &km_neighbours_form,
    .vectors = 4,
    .axes = {km_neighbors_axis},
    .class_link = KM_LINK_SHARES,
    .kernel_use = KM_KERNEL_AS_ORDER,
    .profile = &km_dense_profile,
};

const km_method km_lwr = {
    .name = "lwr",
    .target = KM_TARGET_VALUES,
    .options = "weight",
    .fit = fit_lwr,
    .form = &km_planes_form,
    .fits_labels = true,
    .kernel_use = KM_KERNEL_AS_WEIGHT,
    .profile = &km_dense_profile,
};
