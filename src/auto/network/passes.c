/* A batch's way through the network, and its gradient's way back. */
#include "auto/network/network.h"

#include "gram/small_product.h"

#include <cblas.h>
#include <string.h>

/* An input's warps, side by side. Where it has fewer, the next input writes over the rest. */
typedef float channels
    __attribute__((vector_size(KM_MOST_CHANNELS * sizeof(float)), aligned(sizeof(float)), may_alias));

/* The bends add up outward from the middle knot, so that no input's mean moves far. */
void km_network_warps(const km_network *network, const km_network_vector *theta)
{
    const km_knots *knots = network->knots;
    const channels *bends = (const channels *)theta->bends, *shapes = (const channels *)network->shapes;
    channels *heights = (channels *)network->heights;
    for (size_t k = 0; k < knots->count; k++) {
        const size_t first = knots->starts[k], end = knots->starts[k + 1], middle = (first + end - 1) / 2;
        channels up = {0}, down = {0};
        heights[middle] = shapes[middle];
        for (size_t t = middle + 1; t < end; t++)
            heights[t] = shapes[t] + (up += bends[t]);
        for (size_t t = middle; t-- > first;)
            heights[t] = shapes[t] + (down += bends[t]);
    }
}

static void pull_back_warps(const km_network *network)
{
    const km_knots *knots = network->knots;
    const channels *heights = (const channels *)network->heights;
    channels *by_height = (channels *)network->by_height, *by_bend = (channels *)network->gradient.bends;
    for (size_t k = 0; k < knots->count; k++) {
        const size_t first = knots->starts[k], end = knots->starts[k + 1], middle = (first + end - 1) / 2;
        channels used = {0}, by_gain = {0}, up = {0}, down = {0};
        for (size_t c = 0; c < km_channels_of(network, k); c++)
            used[c] = 1;
        for (size_t t = first; t < end; t++)
            by_gain += heights[t] * (by_height[t] *= used);
        for (size_t t = end - 1; t > middle; t--)
            by_bend[t] = network->theta.gains[k] * (up += by_height[t]);
        for (size_t t = first; t < middle; t++)
            by_bend[t] = network->theta.gains[k] * (down += by_height[t]);
        network->gradient.gains[k] = by_gain[0] + by_gain[1] + by_gain[2] + by_gain[3];
    }
}

static void read_inputs(const km_network *network, const km_network_vector *theta, const uint32_t *rows, size_t count)
{
    const size_t d = network->knots->count, *starts = network->knots->starts, *slots = network->slots;
    for (size_t i = 0; i < count; i++) {
        const float *places = network->located.places + rows[i] * d;
        float *inputs = network->values[0] + i * network->widths[0];
        for (size_t k = 0; k < d; k++) {
            const channels *ends = (const channels *)network->heights + starts[k] + (int)places[k];
            const float share = places[k] - (float)(int)places[k];
            *(channels *)(inputs + slots[k]) = theta->gains[k] * (ends[0] + share * (ends[1] - ends[0]));
        }
        for (size_t k = 0; k < network->mean_count; k++)
            inputs[slots[d] + k] = theta->gains[d + k] * network->means[rows[i] * network->mean_count + k];
    }
}

static void pull_back_inputs(const km_network *network, const uint32_t *rows, const float *by_input)
{
    const size_t d = network->knots->count, *starts = network->knots->starts, *slots = network->slots;
    float *by_gain = memset(network->gradient.gains + d, 0, network->mean_count * sizeof(float));
    memset(network->by_height, 0, (starts[d] + 1) * sizeof(channels));
    for (size_t i = 0; i < network->batch; i++, by_input += network->widths[0]) {
        const float *places = network->located.places + rows[i] * d;
        for (size_t k = 0; k < d; k++) {
            channels *ends = (channels *)network->by_height + starts[k] + (int)places[k];
            const channels slope = *(const channels *)(by_input + slots[k]);
            const float share = places[k] - (float)(int)places[k];
            ends[0] += (1 - share) * slope;
            ends[1] += share * slope;
        }
        for (size_t k = 0; k < network->mean_count; k++)
            by_gain[k] += by_input[slots[d] + k] * network->means[rows[i] * network->mean_count + k];
    }
    pull_back_warps(network);
}

/* The units are multiplied by a stretch of `keeps`, from a random place, or without dropout by 1. */
static void rectify(km_network *network, const float *bias, size_t width, bool dropout, float *values)
{
    const float *keeps = network->keeps + (dropout ? km_random_bits(&network->random) % KM_DROPOUT_PLACES + width : 0);
#pragma omp simd
    for (size_t k = 0; k < width; k++) {
        const float value = (values[k] + bias[k]) * keeps[k];
        values[k] = value > 0 ? value : 0;
    }
}

static void go_forwards(km_network *network, const km_network_vector *theta, const uint32_t *rows, size_t count,
                        bool dropout)
{
    const size_t *widths = network->widths;
    read_inputs(network, theta, rows, count);
    for (size_t l = 0; l < KM_NETWORK_LAYERS; l++) {
        km_small_multiply(network->values[l], false, theta->matrices[l], count, widths[l], widths[l + 1],
                          network->values[l + 1]);
        for (size_t i = 0; i < count && l < KM_HIDDEN_LAYERS; i++)
            rectify(network, theta->biases[l], widths[l + 1], dropout, network->values[l + 1] + i * widths[l + 1]);
    }
}

static void read_outputs(const km_network *network, const km_network_vector *theta, size_t i, double *outputs)
{
    const size_t width = network->goal.width;
    for (size_t o = 0; o < width; o++)
        outputs[o] = network->values[KM_NETWORK_LAYERS][i * width + o] + theta->biases[KM_HIDDEN_LAYERS][o];
}

void km_network_gradient(km_network *network, const uint32_t *rows)
{
    const size_t n = network->batch, *widths = network->widths, width = network->goal.width;
    const km_network_vector *theta = &network->theta, *gradient = &network->gradient;
    const float growth = 1 / (1 - network->dropout);
    float *after = network->by_value[0], *before = network->by_value[1];
    double outputs[KM_MAX_CLASSES], errors[KM_MAX_CLASSES];
    km_network_warps(network, theta);
    go_forwards(network, theta, rows, n, true);
    for (size_t i = 0; i < n; i++) {
        read_outputs(network, theta, i, outputs);
        km_goal_loss(&network->goal, rows[i], outputs, errors);
        for (size_t o = 0; o < width; o++) /* a tiny slope would turn subnormal, and slow */
            after[i * width + o] =
                fabs(errors[o]) < 1e-9 ? 0 : (float)(errors[o] * km_goal_weight(&network->goal, rows[i]) / (double)n);
    }
    for (size_t l = KM_NETWORK_LAYERS; l--;) {
        float *by_bias = memset(gradient->biases[l], 0, widths[l + 1] * sizeof(float)), *spare = after;
        const float *values = network->values[l];
        for (size_t i = 0; i < n; i++)
#pragma omp simd
            for (size_t k = 0; k < widths[l + 1]; k++)
                by_bias[k] += after[i * widths[l + 1] + k];
        km_small_multiply(values, true, after, widths[l], n, widths[l + 1], gradient->matrices[l]);
        cblas_somatcopy(CblasRowMajor, CblasTrans, (int)widths[l], (int)widths[l + 1], 1, theta->matrices[l],
                        (int)widths[l + 1], network->transposed, (int)widths[l]);
        km_small_multiply(after, false, network->transposed, n, widths[l + 1], widths[l], before);
        if (l) {
#pragma omp simd
            for (size_t at = 0; at < n * widths[l]; at++)
                before[at] *= values[at] > 0 ? growth : 0;
        }
        after = before;
        before = spare;
    }
    pull_back_inputs(network, rows, after);
}

double km_network_predict(km_network *network, const km_network_vector *theta, km_selection rows, double *outputs)
{
    const km_goal *goal = &network->goal;
    double own[KM_MAX_CLASSES], errors[KM_MAX_CLASSES], loss = 0;
    km_network_warps(network, theta);
    for (size_t i = 0; i < rows.count; i++) {
        if (i % network->batch == 0)
            go_forwards(network, theta, rows.rows + i, km_min(network->batch, rows.count - i), false);
        read_outputs(network, theta, i % network->batch, own);
        loss += km_goal_weight(goal, rows.rows[i]) * km_goal_loss(goal, rows.rows[i], own, errors);
        for (size_t o = 0; outputs && o < goal->width; o++)
            outputs[i * goal->width + o] = km_to_model_units(goal, o, own[o]);
    }
    return loss;
}
