/* The gradient of a kernel expansion by the point z, integrated along a path.
 *
 * Where the kernel meets z only through measures m (dot, dist^2 or l1, each on its own part of the point),
 *
 *     grad f(z) = sum_m sum_i coef_i (dK/dm)(x_i, z) grad m(x_i, z)
 *
 * Each dK/dm is a kernel in its turn, which the Gram operator computes. So a gradient costs a few predictions,
 * whatever the number of features. Embedded matches are a measure too, which goes straight from its value at one end of
 * the path to that at the other. */
#ifndef KM_EXPLAIN_GRADIENT_H
#define KM_EXPLAIN_GRADIENT_H

#include "explain/path.h"
#include "model/evaluator.h"

typedef struct {
    const km_evaluator *evaluator;
    size_t count;           /* of the partial derivatives dK/dm that are not 0 */
    km_variable *variables; /* each m, which is <z,z> where normalize() brings that in */
    uint32_t *slots;
    km_program *program;
    const km_gram *gram; /* its left side only */
    km_matrix *embedded; /* for each measure whose scope is an embedding, the stored points */
} km_gradient;

/* These take a model of one member. The first says whether its kernel is as above. */
bool km_has_analytic_gradient(const km_evaluator *evaluator);
km_status km_gradient_start(km_arena *arena, const km_evaluator *evaluator, km_gradient *gradient);
/* For g = sum_o direction[o] f_o, where f is the member's weighted sum, adds the integral of dg/dz_k dz_k to
 * integrals[k], for each feature k of the path, by the midpoint rule. */
km_status km_integrate_gradient(const km_gradient *gradient, const km_path *path, const double *direction,
                                double *integrals);

#endif
