/* The loss of a learned kernel on a batch of rows, and its gradient. Only this folder and its tests include this. */
#ifndef KM_AUTO_LEARNED_OBJECTIVE_H
#define KM_AUTO_LEARNED_OBJECTIVE_H

#include "auto/learned/batch_loss.h"
#include "auto/learned/kernel.h"

/* Zeroed. Marks the arena if memory runs out. */
km_metric_vector km_metric_vector_for(km_arena *arena, const km_knots *knots);
/* A term's warps as they stand: the rise of each piece, and the height of each knot, from 0. */
void km_term_warps(const km_learned_kernel *kernel, km_term term, float *rises, float *heights);

/* The w of a coded category. */
float km_code_distance(const km_learned_kernel *kernel, km_term term, size_t c);

static inline km_status km_metric_locate(km_arena *arena, const km_learned_kernel *kernel, km_selection rows,
                                         km_located *located)
{
    return km_locate(kernel->ctx, arena, &kernel->knots, &kernel->examples->points->numbers, rows, false, located);
}

static inline bool km_is_mixed(const km_learned_kernel *kernel, km_term term)
{
    return term == KM_METRIC_TERM && kernel->theta.matrix;
}

/* `embedded` gets the rows under those heights, centred. If the term is mixed, `warped` gets those, and `embedded` gets
 * them times its matrix. */
km_status km_embed_located(const km_learned_kernel *kernel, km_term term, const float *heights, const km_located *rows,
                           float *warped, float *embedded);

typedef struct km_objective km_objective;

km_status km_objective_create(km_arena *arena, const km_learned_kernel *kernel, size_t batch, km_objective **objective);
/* At the kernel's present parameters, for that many rows, and with no prior. */
km_status km_objective_evaluate(km_objective *objective, const uint32_t *rows, km_batch_result *result,
                                km_metric_vector gradient);

static inline double km_target_value(const km_targets *targets, size_t point, size_t column)
{
    if (targets->class_count)
        return targets->classes[point] == column ? 1 : -1;
    return targets->values[point * targets->columns + column];
}

#endif
