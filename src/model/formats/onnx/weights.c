/* A member that holds weights of its kernel's features. */
#include "gram/feature_map.h"
#include "model/feature_weights.h"
#include "model/formats/onnx/kernels.h"

typedef struct {
    km_context *ctx;
    km_arena *arena;
    km_onnx *graph;
    const km_member *member;
    km_onnx_points points;
} translation;

/* Each monomial is a product of `degree` columns of [1, x]. */
static km_tensor monomials(const translation *job, const km_feature_term *term)
{
    km_onnx *g = job->graph;
    const km_monomials *all = &term->monomials;
    const size_t degree = km_expand_polynomial(term->node).degree;
    const km_tensor ones = expand(g, scalar(g, 1), job->points.features, 1);
    km_tensor factors = NULL;
    double *values = km_onnx_new_vector(g, term->count, &factors);
    for (size_t k = 0; values && k < term->count; k++)
        values[k] = all->factors[all->listed[k]];
    km_tensor result = times(g, ones, factors);
    if (!degree)
        return result;
    const km_node *dot = km_find_dot(term->node);
    const km_tensor padded = concat(g, (km_tensor[]){ones, km_onnx_vectors(g, dot, job->points)}, 2, ACROSS);
    for (size_t nth = 0; nth < degree; nth++) {
        km_tensor chosen = NULL;
        int64_t *columns = km_onnx_new_indices(g, term->count, &chosen);
        for (size_t k = 0; columns && k < term->count; k++) {
            size_t m = all->listed[k];
            for (size_t step = 0; step < nth && m; step++)
                m = all->parents[m];
            columns[k] = m ? 1 + (int64_t)all->features[m] - (int64_t)dot->scope->first : 0;
        }
        result = times(g, result, gather(g, padded, chosen, ACROSS));
    }
    return result;
}

static km_status formulas(const translation *job, const km_feature_term *term, km_tensor *features)
{
    km_onnx_kernel kernel;
    km_program *program = km_clone(job->arena, &term->formulas, 1, sizeof *program);
    km_tensor *columns = km_alloc(job->arena, term->count, sizeof *columns);
    KM_TRY(km_arena_check(job->ctx, job->arena));
    program->point[KM_RIGHT] = program->point[KM_LEFT];
    KM_TRY(km_onnx_kernel_start(job->ctx, job->arena, job->graph, program, &job->member->points, job->points, &kernel));
    for (size_t k = 0; k < term->count; k++)
        columns[k] = kernel.terms[term->point_terms[k]];
    *features = concat(job->graph, columns, term->count, ACROSS);
    return KM_OK;
}

/* The sums that some terms give, and their K(z,z). */
typedef struct {
    km_tensor sums, squares;
} weighted_terms;

static km_status weigh_term(const translation *job, const km_feature_term *term, weighted_terms *out)
{
    km_onnx *g = job->graph;
    const km_scorer *scorer = &job->member->scorer;
    size_t count = term->count;
    km_tensor features = NULL;
    if (term->kind == KM_TERM_FORMULAS) {
        KM_TRY(formulas(job, term, &features));
    } else if (term->kind == KM_TERM_MONOMIALS) {
        features = monomials(job, term);
    } else {
        features = km_onnx_vectors(g, term->node, job->points);
        count = term->node->scope->count; /* sparse features start at 1, and the graph has no column 0 */
    }
    const double *weights = scorer->feature_weights + (term->first + term->count - count) * scorer->outputs;
    *out = (weighted_terms){product(g, features, km_onnx_matrix(g, weights, count, scorer->outputs)),
                            row_sums(g, times(g, features, features))};
    return KM_OK;
}

static km_status weigh_terms(const translation *job, const km_feature_term *terms, size_t count, weighted_terms *out)
{
    km_onnx *g = job->graph;
    for (const km_feature_term *term = terms; term < terms + count; term += 1 + term->inner) {
        weighted_terms part = {0};
        if (term->kind == KM_TERM_NORMALIZED) {
            KM_TRY(weigh_terms(job, term + 1, term->inner, &part));
            const km_tensor positive = indicator(g, part.squares, "Greater", scalar(g, 0));
            const km_tensor length = KM_APPLY(g, "Sqrt", plus(g, part.squares, affine(g, -1, positive, 1)));
            part = (weighted_terms){over(g, part.sums, length), positive};
        } else {
            KM_TRY(weigh_term(job, term, &part));
        }
        part = (weighted_terms){affine(g, term->factor, part.sums, 0),
                                affine(g, term->factor * term->factor, part.squares, 0)};
        *out =
            term == terms ? part : (weighted_terms){plus(g, out->sums, part.sums), plus(g, out->squares, part.squares)};
    }
    return KM_OK;
}

km_status km_onnx_weigh_features(km_context *ctx, km_onnx *g, const km_member *member, const km_program *program,
                                 km_onnx_points points, km_tensor *sums)
{
    KM_SCRATCH(scratch);
    const km_scorer *scorer = &member->scorer;
    const km_gram *gram = NULL;
    km_feature_map map;
    weighted_terms all = {0};
    KM_TRY(km_gram_create_left(ctx, &scratch, program, &member->points, KM_DOUBLE, &gram));
    KM_TRY(km_feature_map_create(&scratch, gram, KM_SHORT_MONOMIALS, &map));
    KM_TRY(km_check_feature_count(ctx, scorer, map.features));
    KM_TRY(weigh_terms(&(translation){ctx, &scratch, g, member, points}, map.terms, map.term_count, &all));
    *sums = plus(g, all.sums, km_onnx_vector(g, scorer->bias, scorer->outputs));
    return KM_OK;
}
