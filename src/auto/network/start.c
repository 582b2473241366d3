/* A network's shape, its inputs, and its first parameters. */
#include "auto/network/network.h"
#include "gram/small_product.h"

#include <string.h>

km_network_vector km_network_vector_for(km_arena *arena, const km_network *network)
{
    const size_t gains = network->knots->count + network->mean_count, *widths = network->widths;
    const size_t bends = network->knots->starts[network->knots->count] * KM_MOST_CHANNELS;
    km_network_vector vector = {.count = gains + bends};
    for (size_t l = 0; l < KM_NETWORK_LAYERS; l++)
        vector.count += (widths[l] + 1) * widths[l + 1];
    float *next = vector.all = km_alloc(arena, vector.count + KM_PRODUCT_SLACK, sizeof(float));
    for (size_t l = 0; l < KM_NETWORK_LAYERS && next; l++) {
        vector.matrices[l] = next;
        vector.biases[l] = next + widths[l] * widths[l + 1];
        next = vector.biases[l] + widths[l + 1];
    }
    vector.gains = next;
    vector.bends = next ? next + gains : NULL;
    return vector;
}

/* The first warp gives ranks, and the second keeps the input's own proportions but for its tails. The rest are level.
 */
static void shape_warps(const km_network *network, size_t k)
{
    const km_knots *knots = network->knots;
    const size_t start = knots->starts[k], m = km_knot_count(knots, k), middle = (m - 1) / 2;
    const double *at = knots->knots + start, spread = at[m - 1 - (m - 1) / 4] / 2 - at[(m - 1) / 4] / 2;
    float *shapes = network->shapes + start * KM_MOST_CHANNELS;
    double rank = 0, mean_rank = 0;
    for (size_t t = 0; t < m; rank += knots->rank[start + t++]) {
        const double robust = fmin(fmax((at[t] / 2 - at[middle] / 2) / spread, -1e6), 1e6) * 0.8;
        shapes[t * KM_MOST_CHANNELS] = (float)rank;
        shapes[t * KM_MOST_CHANNELS + 1] = (float)(robust / sqrt(1 + robust * robust / 9));
        mean_rank += rank / (double)m;
    }
    for (size_t t = 0; t < m && m > 2; t++)
        shapes[t * KM_MOST_CHANNELS] -= (float)mean_rank;
}

/* A level's mean of the centred targets, shrunk toward 0 as if it had a few rows more. */
static void find_level_means(const km_network *network, size_t c, km_selection rows, const uint8_t *parts,
                             size_t left_out, double *weights, float *means)
{
    const double prior_rows = 5;
    const km_goal *goal = &network->goal;
    const size_t count = network->knots->coded[c].count, width = goal->width;
    memset(weights, 0, count * sizeof *weights);
    memset(means, 0, count * width * sizeof *means);
    for (size_t o = 0; o < width; o++) {
        const double start = exp(goal->means[o]), share = goal->targets->class_count > 2 ? start : start / (1 + start);
        const bool discrete = km_are_discrete(goal->targets);
        const double centre = discrete ? share : 0, unit = (discrete ? sqrt(share * (1 - share)) : 1) / 2;
        for (size_t i = 0; i < rows.count; i++) {
            const uint32_t row = rows.rows[i], code = network->located.codes[row * network->knots->coded_count + c];
            const double weight = parts[i] == left_out ? 0 : km_goal_weight(goal, row);
            weights[code] += o ? 0 : weight;
            means[code * width + o] += (float)(weight * (km_goal_value(goal, row, o) - centre) / unit);
        }
    }
    for (size_t at = 0; at < count * width; at++)
        means[at] /= (float)(weights[at / width] + prior_rows);
}

static void give_means(const km_network *network, size_t c, size_t point, const float *means)
{
    const size_t width = network->goal.width, code = network->located.codes[point * network->knots->coded_count + c];
    memcpy(network->means + point * network->mean_count + c * width, means + code * width, width * sizeof *means);
}

/* A training row that saw its own target in its level's mean would make too much of that. So the rows are dealt into
 * parts, and each part's means come from the others. */
static km_status encode_category(km_context *ctx, km_arena *arena, const km_examples *examples, km_selection rows,
                                 size_t c, km_network *network)
{
    enum { PARTS = 10 };
    KM_SCRATCH(scratch);
    const size_t count = network->knots->coded[c].count;
    const uint64_t salt = km_random_bits(&network->random);
    float *means = network->level_means[c] = km_alloc(arena, count, network->goal.width * sizeof *means);
    double *weights = km_alloc_raw(&scratch, count, sizeof *weights);
    uint8_t *parts = km_alloc_raw(&scratch, rows.count, sizeof *parts);
    float *others = km_alloc_raw(&scratch, count, network->goal.width * sizeof *others);
    if (!means || scratch.failed)
        return km_out_of_memory(ctx);
    for (size_t i = 0; i < rows.count; i++)
        parts[i] = (uint8_t)(km_mix(salt + (examples->groups ? examples->groups[rows.rows[i]] : i)) % PARTS);
    find_level_means(network, c, rows, parts, PARTS, weights, means);
    for (size_t point = 0; point < network->located.count; point++)
        give_means(network, c, point, means);
    for (size_t part = 0; part < PARTS; part++) {
        find_level_means(network, c, rows, parts, part, weights, others);
        for (size_t i = 0; i < rows.count; i++)
            if (parts[i] == part)
                give_means(network, c, rows.rows[i], others);
    }
    return KM_OK;
}

/* Wide rows get fewer warps for each input, which bounds the first layer. */
static void lay_out(km_network *network, size_t width)
{
    enum { USUAL_INPUTS = 320 };
    const km_knots *knots = network->knots;
    size_t bending = 1;
    for (size_t k = 0; k < knots->count; k++)
        bending += km_knot_count(knots, k) > 2;
    network->channels = km_min(km_max(USUAL_INPUTS / bending, 1), KM_MOST_CHANNELS);
    for (size_t k = 0; k < knots->count; k++)
        network->slots[k + 1] = network->slots[k] + (knots->constant[k]            ? 0
                                                     : km_knot_count(knots, k) > 2 ? network->channels
                                                                                   : 1);
    network->mean_count = knots->coded_count * network->goal.width;
    network->widths[0] = network->slots[knots->count] + network->mean_count;
    for (size_t l = 1; l <= KM_HIDDEN_LAYERS; l++)
        network->widths[l] = width;
    network->widths[KM_NETWORK_LAYERS] = network->goal.width;
}

static void draw_parameters(km_network *network)
{
    const float first_gain = 0.6F;
    const km_network_vector *theta = &network->theta;
    for (size_t k = 0; k < network->knots->count + network->mean_count; k++)
        theta->gains[k] = first_gain;
    for (size_t l = 0; l < KM_NETWORK_LAYERS; l++) {
        const double reach = 2 / sqrt((double)network->widths[l]);
        for (size_t at = 0; at < (network->widths[l] + 1) * network->widths[l + 1]; at++)
            theta->matrices[l][at] = (float)(reach * (2 * km_random_unit(&network->random) - 1));
    }
    network->dropout = 0.125F;
    for (size_t k = 0, width = network->widths[1]; k < 2 * width + KM_DROPOUT_PLACES; k++)
        network->keeps[k] =
            k < width ? 1 : (float)(km_random_unit(&network->random) >= network->dropout) / (1 - network->dropout);
    for (size_t o = 0; o < network->goal.width; o++)
        theta->biases[KM_HIDDEN_LAYERS][o] = (float)km_goal_start(&network->goal, o);
}

km_status km_network_start(km_context *ctx, km_arena *arena, const km_examples *examples, const km_knots *knots,
                           km_selection rows, size_t width, size_t batch, km_random random, km_network *network)
{
    KM_SCRATCH(scratch);
    const size_t n = examples->points->count, padded_knots = knots->starts[knots->count] + 1;
    const km_selection all = {n, km_iota(&scratch, n)};
    *network = (km_network){knots,
                            km_goal_on(arena, &examples->targets, rows),
                            .slots = km_alloc(arena, knots->count + 1, sizeof(size_t)),
                            .batch = batch,
                            .level_means = km_alloc(arena, knots->coded_count, sizeof(float *)),
                            .random = random};
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    lay_out(network, width);
    float **const by_knot[] = {&network->shapes, &network->heights, &network->by_height};
    for (size_t v = 0; v < KM_COUNT(by_knot); v++)
        *by_knot[v] = km_alloc(arena, padded_knots, KM_MOST_CHANNELS * sizeof(float));
    const size_t widest = km_max(km_max(network->widths[0], width), network->goal.width);
    for (size_t l = 0; l <= KM_NETWORK_LAYERS; l++)
        network->values[l] = km_alloc(arena, batch + 1, (widest + KM_MOST_CHANNELS) * sizeof(float));
    for (size_t side = 0; side < 2; side++)
        network->by_value[side] = km_alloc(arena, batch + 1, (widest + KM_MOST_CHANNELS) * sizeof(float));
    network->transposed = km_alloc(arena, widest + 1, width * sizeof(float));
    network->keeps = km_alloc(arena, 2 * width + KM_DROPOUT_PLACES, sizeof(float));
    network->means = km_alloc_raw(arena, n, network->mean_count * sizeof(float));
    network->theta = km_network_vector_for(arena, network);
    network->gradient = km_network_vector_for(arena, network);
    KM_TRY(km_locate(ctx, arena, knots, &examples->points->numbers, all, false, &network->located));
    for (size_t k = 0; k < knots->count; k++)
        shape_warps(network, k);
    for (size_t c = 0; c < knots->coded_count; c++)
        KM_TRY(encode_category(ctx, arena, examples, rows, c, network));
    draw_parameters(network);
    return KM_OK;
}
