#include "gram/feature_map.h"

#include "gram/backend.h"

#include <math.h>
#include <string.h>

static bool is_dot(const km_node *node)
{
    return km_node_is(node, "dot");
}

const km_node *km_find_dot(const km_node *node)
{
    if (node->constant || is_dot(node))
        return node->constant ? NULL : node;
    const km_node *found = node->body ? km_find_dot(node->body) : NULL;
    for (size_t k = 0; k < node->count && !found; k++)
        found = km_find_dot(node->children[k]);
    return found;
}

typedef struct {
    km_arena *arena;
    const km_gram *gram;
    size_t most_monomials;
    km_feature_map *map;
    bool unknown; /* some part has no map */
} planner;

static km_status add_term(planner *p, km_feature_term term, double width)
{
    km_feature_map *map = p->map;
    if (!KM_RESERVE(p->arena, map->terms, map->term_count + 1))
        return km_out_of_memory(p->gram->ctx);
    term.first = map->features;
    map->terms[map->term_count++] = term;
    map->features += term.count;
    map->width += width;
    return KM_OK;
}

static km_status plan_vectors(planner *p, const km_node *node, double factor)
{
    km_feature_term term = {KM_TERM_VECTORS, node, factor};
    const km_matrix *vectors = km_computed_vectors(p->gram, KM_LEFT, node, &term.vocabulary);
    if (!vectors) {
        p->unknown = true;
        return KM_OK;
    }
    term.count = vectors->columns;
    p->map->sparse |= km_is_sparse(vectors);
    return add_term(p, term, (double)km_matrix_size(vectors) / (double)km_max(vectors->rows, 1));
}

static km_status plan_formulas(planner *p, const km_node *node, double factor)
{
    km_feature_term term = {KM_TERM_FORMULAS, node, factor, .count = node->count,
                            .point_terms = km_alloc(p->arena, node->count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(p->gram->ctx, p->arena));
    KM_TRY(km_compile_map(p->gram->ctx, p->arena, node, &term.formulas, term.point_terms));
    return add_term(p, term, (double)term.count);
}

static km_status plan_monomials(planner *p, const km_node *node, const km_polynomial *polynomial, double factor)
{
    km_feature_term term = {KM_TERM_MONOMIALS, node, factor};
    for (size_t k = 0; k <= polynomial->degree; k++)
        p->unknown |= !(polynomial->coefs[k] >= 0 && isfinite(polynomial->coefs[k]));
    if (polynomial->degree)
        p->unknown |= km_monomial_count(polynomial, node->scope->count) > (double)p->most_monomials ||
                      !km_computed_vectors(p->gram, KM_LEFT, km_find_dot(node), NULL);
    if (p->unknown)
        return KM_OK;
    KM_TRY(km_list_monomials(p->gram->ctx, p->arena, node, &term.monomials));
    term.count = term.monomials.kept;
    return add_term(p, term, (double)term.count);
}

static km_status plan(planner *p, const km_node *node, double factor);

/* A sum puts features side by side, and c K has sqrt(c) times K's. */
static km_status plan_operation(planner *p, const km_node *node, double factor)
{
    const km_node *a = node->children[0], *b = node->children[1];
    if (node->op == KM_OP_ADD) {
        KM_TRY(plan(p, a, factor));
        return plan(p, b, factor);
    }
    if (node->op == KM_OP_MULTIPLY && (a->constant || b->constant))
        return a->constant ? plan(p, b, factor * sqrt(a->value)) : plan(p, a, factor * sqrt(b->value));
    if (node->op == KM_OP_DIVIDE && b->constant)
        return plan(p, a, factor / sqrt(b->value));
    p->unknown |= node->op != KM_OP_POWER || !b->constant || b->value != 1;
    return plan(p, a, factor);
}

static km_status plan(planner *p, const km_node *node, double factor)
{
    const size_t place = p->map->term_count;
    p->unknown |= !isfinite(factor);
    if (p->unknown)
        return KM_OK;
    const km_polynomial polynomial = km_expand_polynomial(node);
    if (polynomial.degree != 1 && polynomial.degree <= KM_MOST_DEGREE)
        return plan_monomials(p, node, &polynomial, factor);
    if (node->kind == KM_NODE_OPERATION && node->count == 2)
        return plan_operation(p, node, factor);
    if (node->kind == KM_NODE_NAMED && (node->body || is_dot(node) || node->definition->object))
        return node->body ? plan(p, node->body, factor) : plan_vectors(p, node, factor);
    if (node->kind == KM_NODE_MAP)
        return plan_formulas(p, node, factor);
    if (km_changes_scope(node))
        return plan(p, node->children[0], factor);
    p->unknown = node->kind != KM_NODE_NORMALIZE;
    if (p->unknown)
        return KM_OK;
    KM_TRY(add_term(p, (km_feature_term){KM_TERM_NORMALIZED, node, factor}, 0));
    KM_TRY(plan(p, node->children[0], 1));
    p->map->terms[place].inner = p->map->term_count - place - 1;
    return KM_OK;
}

km_status km_feature_map_create(km_arena *arena, const km_gram *gram, size_t most_monomials, km_feature_map *map)
{
    planner p = {arena, gram, most_monomials, map, .unknown = gram->program->is_derivative};
    *map = (km_feature_map){0};
    KM_TRY(plan(&p, gram->program->root, 1));
    if (p.unknown || map->features >= KM_NONE)
        *map = (km_feature_map){0};
    return KM_OK;
}

bool km_feature_map_is_free(const km_feature_map *map)
{
    return map->term_count == 1 && map->terms->kind == KM_TERM_VECTORS && map->terms->factor == 1;
}

/* What a term's features are made from. */
typedef struct {
    km_matrix rows;
    km_row_buffer buffer;
    km_polynomial polynomial;
    double *work;
} term_input;

typedef struct {
    const km_feature_term *terms;
    term_input *inputs;
    size_t count; /* of the values of one point so far */
    double *values;
    uint32_t *indices;
} builder;

static km_status start_input(km_arena *arena, const km_feature_term *term, const km_gram *gram, km_side_name side,
                             term_input *input)
{
    const km_points *points = gram->points[side];
    if (term->kind == KM_TERM_FORMULAS) {
        input->rows = km_matrix_dense(arena, points->count, term->count);
        KM_TRY(km_arena_check(gram->ctx, arena));
        return km_point_terms(gram->ctx, &term->formulas, points, term->point_terms, term->count, input->rows.values);
    }
    if (term->kind == KM_TERM_MONOMIALS) {
        input->polynomial = km_expand_polynomial(term->node);
        input->work = km_alloc(arena, term->monomials.count, sizeof *input->work);
    }
    if (term->kind == KM_TERM_VECTORS || input->polynomial.degree)
        input->rows =
            *km_computed_vectors(gram, side, input->polynomial.degree ? km_find_dot(term->node) : term->node, NULL);
    input->buffer = km_row_buffer_for(arena, &input->rows);
    return km_arena_check(gram->ctx, arena);
}

/* Adds a term's features of point i, before its factor. Returns the term's K(x,x), in which features that no left
 * point has count too. */
static double add_features(builder *b, const km_feature_term *term, const term_input *input, size_t i)
{
    const km_row x = input->rows.rows ? km_matrix_read(&input->rows, i, input->buffer) : (km_row){0};
    double square = 0, value = 0;
    for (size_t k = 0; k < x.count; k++)
        square += x.values[k] * x.values[k];
    if (term->kind != KM_TERM_MONOMIALS) {
        for (size_t k = 0; k < x.count && km_row_index(x, k) < term->count; k++) {
            b->indices[b->count] = (uint32_t)term->first + km_row_index(x, k);
            b->values[b->count++] = x.values[k];
        }
        return square;
    }
    km_evaluate_monomials(&term->monomials, x, input->work, b->values + b->count);
    for (size_t k = 0; k < term->count; k++)
        b->indices[b->count++] = (uint32_t)(term->first + k);
    for (size_t k = input->polynomial.degree + 1; k--;)
        value = value * square + input->polynomial.coefs[k];
    return value;
}

/* The same for the terms from `first` up to `last`, with their factors. */
static double add_terms(builder *b, size_t first, size_t last, size_t i)
{
    double total = 0;
    for (size_t t = first; t < last; t += 1 + b->terms[t].inner) {
        const km_feature_term *term = &b->terms[t];
        const size_t start = b->count;
        const bool normalized = term->kind == KM_TERM_NORMALIZED;
        const double square =
            normalized ? add_terms(b, t + 1, t + 1 + term->inner, i) : add_features(b, term, &b->inputs[t], i);
        const double factor = normalized && square > 0 ? term->factor / sqrt(square) : term->factor;
        for (size_t k = start; k < b->count; k++)
            b->values[k] *= factor;
        total += factor * factor * square;
    }
    return total;
}

km_status km_feature_map_apply(km_arena *arena, const km_feature_map *map, const km_gram *gram, km_side_name side,
                               km_matrix *features)
{
    KM_SCRATCH(scratch);
    if (km_feature_map_is_free(map)) {
        *features = *km_computed_vectors(gram, side, map->terms->node, NULL);
        return KM_OK;
    }
    const size_t rows = gram->points[side]->count;
    builder b = {map->terms, km_alloc(&scratch, map->term_count, sizeof(term_input))};
    size_t size = 0, longest = 0;
    KM_TRY(km_arena_check(gram->ctx, &scratch));
    for (size_t t = 0; t < map->term_count; t++) {
        const km_feature_term *term = &map->terms[t];
        KM_TRY(start_input(&scratch, term, gram, side, &b.inputs[t]));
        const size_t non_zeros = term->kind == KM_TERM_VECTORS ? km_matrix_size(&b.inputs[t].rows) : rows * term->count;
        size += non_zeros;
        longest += km_min(non_zeros, term->count);
    }
    b.values = km_alloc_raw(&scratch, longest, sizeof *b.values);
    b.indices = km_alloc_raw(&scratch, longest, sizeof *b.indices);
    *features =
        map->sparse ? km_matrix_sparse(arena, rows, map->features, size) : km_matrix_dense(arena, rows, map->features);
    if (arena->failed || scratch.failed)
        return km_out_of_memory(gram->ctx);
    for (size_t i = 0; i < rows; i++) {
        b.count = 0;
        add_terms(&b, 0, map->term_count, i);
        for (size_t k = 0; k < b.count; k++)
            if (map->sparse)
                km_matrix_push(features, b.indices[k], b.values[k]);
            else
                features->values[i * map->features + b.indices[k]] = b.values[k];
        if (map->sparse)
            km_matrix_end_row(features);
    }
    return KM_OK;
}
