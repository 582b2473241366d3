/* From an output for each pair of classes to a number for each class: votes, and probabilities. */
#include "model/formats/onnx/stages.h"

#include <float.h>

/* For each row a matrix W, where W(a,b) is the chance that class a beats class b, and W(a,a) = 0. */
static km_tensor tabulate_wins(km_onnx *g, const km_decoder *decoder, km_tensor second_wins)
{
    const size_t k = decoder->classes, pairs = decoder->outputs;
    km_tensor flat = NULL;
    int64_t *sources = km_onnx_new_indices(g, k * k, &flat);
    if (!sources)
        return NULL;
    for (size_t i = 0, pair = 0; i < k; i++)
        for (size_t j = i + 1; j < k; j++, pair++) {
            sources[j * k + i] = (int64_t)(1 + pair);
            sources[i * k + j] = (int64_t)(1 + pairs + pair);
        }
    const km_tensor parts[] = {expand(g, scalar(g, 0), second_wins, 1), second_wins, affine(g, -1, second_wins, 1)};
    const km_tensor square = KM_APPLY(g, "Reshape", flat, KM_INDICES(g, (int64_t)k, (int64_t)k));
    return gather(g, concat(g, parts, KM_COUNT(parts), ACROSS), square, ACROSS);
}

km_tensor km_onnx_votes(km_onnx *g, const km_decoder *decoder, km_tensor outputs)
{
    km_tensor bar = NULL;
    double *bars = km_onnx_new_vector(g, decoder->outputs, &bar);
    for (size_t i = 0, pair = 0; bars && i < decoder->classes; i++)
        for (size_t j = i + 1; j < decoder->classes; j++)
            bars[pair++] = decoder->places[j] > decoder->places[i] ? -DBL_MIN : 0; /* 0 votes for the later place */
    return sum_out(g, tabulate_wins(g, decoder, indicator(g, outputs, "Greater", bar)), 2);
}

km_tensor km_onnx_tie_order(km_onnx *g, const km_decoder *decoder)
{
    km_tensor order = NULL;
    int64_t *classes = km_onnx_new_indices(g, decoder->classes, &order);
    for (uint32_t c = 0; classes && c < decoder->classes; c++)
        classes[decoder->places[c]] = c;
    return order;
}

/* M(a,a) = sum_b W(b,a)^2 and M(a,b) = -W(a,b) W(b,a). */
static km_tensor coupling_matrices(km_onnx *g, const km_decoder *decoder, km_tensor second_wins, km_tensor identity)
{
    const km_tensor wins = tabulate_wins(g, decoder, second_wins), losses = minus(g, affine(g, -1, identity, 1), wins);
    const km_tensor diagonal = unsqueeze(g, sum_out(g, times(g, losses, losses), 2), 2);
    return minus(g, times(g, diagonal, identity), times(g, losses, wins));
}

/* p'Mp - Mp, for a state whose rows are p and then Mp. */
static km_tensor residuals(km_onnx *g, km_tensor state, size_t k)
{
    const km_tensor mp = columns_of(g, state, k, 2 * k);
    return minus(g, row_sums(g, times(g, columns_of(g, state, 0, k), mp)), mp);
}

/* Minimises along each coordinate in turn, in the rows where `unsettled` is 1. Row t of `directions` is what a unit
 * step in p(t) adds to the state. */
static km_tensor sweep(km_onnx *g, const km_decoder *decoder, km_tensor state, km_tensor directions,
                       km_tensor unsettled)
{
    const size_t k = decoder->classes;
    const km_onnx_loop loop = km_onnx_begin_loop(g, km_onnx_integer(g, k), state);
    const km_tensor next = gather(g, km_onnx_tie_order(g, decoder), loop.trip, 0);
    const km_tensor t = unsqueeze(g, next, 0), direction = gather(g, directions, next, 1);
    const km_tensor curvature = gather(g, direction, plus(g, t, km_onnx_integer(g, k)), ACROSS);
    const km_tensor step = times(g, unsettled, over(g, gather(g, residuals(g, loop.state, k), t, ACROSS), curvature));
    const km_tensor moved = plus(g, loop.state, times(g, step, direction));
    return km_onnx_end_loop(g, loop, over(g, moved, affine(g, 1, step, 1)), NULL);
}

/* Minimises p'Mp over sum p = 1. The library stops as early as libsvm does, so to agree the graph takes the same steps.
 */
km_tensor km_onnx_couple(km_onnx *g, const km_decoder *decoder, km_tensor second_wins)
{
    const size_t k = decoder->classes;
    const double tolerance = 0.005 / (double)k;
    km_tensor identity = NULL;
    double *ones = km_onnx_new_matrix(g, k, k, &identity);
    for (size_t c = 0; ones && c < k; c++)
        ones[c * k + c] = 1;
    const km_tensor m = coupling_matrices(g, decoder, second_wins, identity);
    const km_tensor halves[] = {KM_APPLY(g, "Expand", identity, KM_APPLY(g, "Shape", m)), m};
    const km_tensor directions = concat(g, halves, KM_COUNT(halves), 2);
    const km_tensor even = affine(g, 1 / (double)k, sum_out(g, directions, 1), 0);

    const km_onnx_loop loop = km_onnx_begin_loop(g, km_onnx_integer(g, km_max(100, k)), even);
    const km_tensor errors = KM_APPLY(g, "Abs", residuals(g, loop.state, k));
    const km_tensor violations = row_sums(g, indicator(g, errors, "GreaterOrEqual", scalar(g, tolerance)));
    const km_tensor next = sweep(g, decoder, loop.state, directions, KM_APPLY(g, "Sign", violations));
    const km_tensor again = cast(g, sum_out(g, sum_out(g, violations, ACROSS), DOWN), KM_ONNX_BOOL);
    return columns_of(g, km_onnx_end_loop(g, loop, next, again), 0, k);
}
