#include "fit/cells.h"
#include "model/feature_weights.h"
#include "model/formats/onnx/kernels.h"

#include <string.h>

/* The coefficients of a plain sum, as a matrix with a row for each point. */
static km_tensor coefficients(km_onnx *g, const km_scorer *scorer)
{
    km_tensor tensor = NULL;
    double *matrix = km_onnx_new_matrix(g, scorer->count, scorer->outputs, &tensor);
    for (size_t i = 0; matrix && i < scorer->count; i++) {
        const km_row row = km_coefficients_of(scorer, i);
        for (size_t k = 0; k < row.count; k++)
            matrix[i * scorer->outputs + km_row_index(row, k)] = row.values[k];
    }
    return tensor;
}

/* A plain sum, whose points are the stored ones from `first`, at the points that `rows` lists. It goes through those
 * a few at a time, so that the memory for kernel values does not grow with the batch. */
static km_tensor kernel_sum(const km_onnx_kernel *kernel, const km_scorer *scorer, size_t first, km_tensor rows)
{
    enum { NUMBERS_AT_A_TIME = 1 << 18 };
    km_onnx *g = kernel->graph;
    const km_tensor bias = km_onnx_vector(g, scorer->bias, scorer->outputs);
    if (!scorer->count || !scorer->outputs)
        return expand(g, bias, rows, scorer->outputs);
    const size_t at_a_time = km_max(NUMBERS_AT_A_TIME / (scorer->count * kernel->entry_size), 1);
    const km_tensor step = KM_INDICES(g, (int64_t)at_a_time);
    const km_tensor trips = over(g, plus(g, count_rows(g, rows), km_onnx_integer(g, at_a_time - 1)), step);

    const km_onnx_loop loop = km_onnx_begin_loop(g, squeeze(g, trips, 0), km_onnx_matrix(g, NULL, 0, scorer->outputs));
    const km_tensor start = times(g, loop.trip, step), some = KM_APPLY(g, "Slice", rows, start, plus(g, start, step));
    const km_tensor entries = km_onnx_gram(kernel, some, first, scorer->count);
    const km_tensor parts[] = {loop.state, product_plus(g, entries, coefficients(g, scorer), bias)};
    return km_onnx_end_loop(g, loop, concat(g, parts, KM_COUNT(parts), DOWN), NULL);
}

/* The share of each point that an inner node with these outputs sends to its second child. */
static km_tensor second_share(km_onnx *g, km_tensor outputs, double border)
{
    if (border > 0)
        return clip(g, affine(g, 0.5 / border, outputs, 0.5), 0, 1);
    return indicator(g, outputs, "Greater", scalar(g, 0));
}

/* The outputs of the cells under node v. A child computes only the rows in which it has a share. */
static km_tensor descend(const km_onnx_kernel *kernel, const km_scorer *whole, size_t v, km_tensor rows)
{
    km_onnx *g = kernel->graph;
    const km_scorer node = km_cell_node(whole, v);
    const km_tensor outputs = kernel_sum(kernel, &node, whole->node_starts[v], rows);
    if (v >= whole->cells - 1)
        return outputs;
    const km_tensor second = second_share(g, outputs, whole->border), shares[] = {affine(g, -1, second, 1), second};
    const km_tensor zeros = expand(g, scalar(g, 0), rows, whole->outputs);
    km_tensor parts[KM_COUNT(shares)];
    for (size_t side = 0; side < KM_COUNT(shares); side++) {
        const km_tensor has_share = KM_APPLY(g, "Greater", squeeze(g, shares[side], ACROSS), scalar(g, 0));
        const km_tensor places = squeeze(g, KM_APPLY(g, "NonZero", has_share), 0);
        const km_tensor below = descend(kernel, whole, 2 * v + 1 + side, gather(g, rows, places, 0));
        parts[side] = times(g, shares[side], KM_APPLY(g, "ScatterND", zeros, unsqueeze(g, places, ACROSS), below));
    }
    return plus(g, parts[0], parts[1]);
}

static bool is_linear(const km_program *program)
{
    return program->pair.count == 1 && program->pair.instructions->action == KM_DO_MEASURE &&
           km_node_is(program->measures->node, "dot") && km_scope_is_whole(program->measures->node->scope);
}

/* sum_i coef_i <x_i, z> = <w, z>, for w = sum_i coef_i x_i. */
static km_tensor linear_sum(km_onnx *g, const km_member *member, const km_scope *scope, km_onnx_points points)
{
    const km_scorer *scorer = &member->scorer;
    km_tensor weights = NULL;
    double *w = km_onnx_new_matrix(g, scope->count, scorer->outputs, &weights);
    for (size_t i = 0; w && i < scorer->count; i++) {
        const km_row x = km_matrix_row(&member->points.numbers, i), coefs = km_coefficients_of(scorer, i);
        for (size_t k = 0; k < x.count; k++) {
            const size_t column = (size_t)km_row_index(x, k) - scope->first;
            if (column < scope->count)
                for (size_t o = 0; o < coefs.count; o++)
                    w[column * scorer->outputs + km_row_index(coefs, o)] += coefs.values[o] * x.values[k];
        }
    }
    return product_plus(g, points.features, weights, km_onnx_vector(g, scorer->bias, scorer->outputs));
}

km_status km_onnx_member(km_context *ctx, km_onnx *g, const km_model *model, const km_member *member,
                         km_onnx_points points, km_tensor *sums)
{
    KM_SCRATCH(scratch);
    const km_scorer *scorer = &member->scorer;
    const bool is_sphere = scorer->form && !strcmp(scorer->form->name, "sphere");
    km_expression expression;
    km_program program;
    km_onnx_kernel kernel;
    KM_TRY(km_member_kernel(ctx, &scratch, model, member, &expression));
    KM_TRY(km_compile(ctx, &scratch, &expression, &program));
    for (size_t m = 0; m < program.measure_count; m++)
        if (program.measures[m].node->definition->object)
            return km_fail(ctx, KM_EOPTION, "ONNX cannot hold the kernel %.60s, which is not a formula",
                           program.measures[m].node->definition->name);
    if (scorer->form == &km_feature_weights_form)
        return km_onnx_weigh_features(ctx, g, member, &program, points, sums);
    if (scorer->patches.count)
        return km_fail(ctx, KM_EOPTION, "ONNX cannot hold a gp that predicts from neighbours; fit it with --solver cg");
    if (scorer->form && scorer->form != &km_cells_form && !is_sphere)
        return km_fail(ctx, KM_EOPTION, "ONNX cannot hold the method %.60s, which is not a sum of kernel values",
                       member->method);
    if (!scorer->form && is_linear(&program)) {
        *sums = linear_sum(g, member, program.measures->node->scope, points);
        return KM_OK;
    }
    KM_TRY(km_onnx_kernel_start(ctx, &scratch, g, &program, &member->points, points, &kernel));
    const km_tensor count = squeeze(g, count_rows(g, points.features), 0);
    const km_tensor rows = KM_APPLY(g, "Range", km_onnx_integer(g, 0), count, km_onnx_integer(g, 1));
    if (scorer->form == &km_cells_form)
        *sums = plus(g, descend(&kernel, scorer, 0, rows), km_onnx_vector(g, scorer->bias, scorer->outputs));
    else
        *sums = kernel_sum(&kernel, scorer, 0, rows);
    if (is_sphere)
        *sums = minus(g, *sums, kernel.terms[0]);
    return KM_OK;
}
