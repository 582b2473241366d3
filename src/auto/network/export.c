#include "auto/network/network.h"

/* The network's first layer has the means last, and an embedding has each beside its feature. `sources` gets the
 * network's input behind each warp. */
static void export_warps(km_arena *arena, const km_network *network, const km_network_vector *theta,
                         km_embedding *embedding, size_t *sources, float *gains)
{
    const km_knots *knots = network->knots;
    const size_t width = network->goal.width;
    for (size_t k = 0, next = 0; k < knots->count; k++) {
        for (size_t c = 0; c < km_channels_of(network, k); c++, next++) {
            km_export_warp(arena, knots, k, network->heights + knots->starts[k] * KM_MOST_CHANNELS + c,
                           KM_MOST_CHANNELS, NULL, embedding);
            sources[next] = network->slots[k] + c;
            gains[next] = theta->gains[k];
        }
        for (size_t o = 0; knots->codes[k] && o < width; o++, next++) {
            const size_t c = (size_t)(knots->codes[k] - knots->coded);
            km_export_warp(arena, knots, k, NULL, width, network->level_means[c] + o, embedding);
            sources[next] = network->slots[knots->count] + c * width + o;
            gains[next] = theta->gains[knots->count + c * width + o];
        }
    }
}

km_embedding km_network_export(km_arena *arena, const km_network *network, const km_network_vector *theta)
{
    const size_t *widths = network->widths;
    size_t *sources = km_alloc(arena, widths[0], sizeof *sources);
    float *gains = km_alloc(arena, widths[0], sizeof *gains);
    km_embedding embedding = {0};
    km_network_warps(network, theta);
    if (!arena->failed)
        export_warps(arena, network, theta, &embedding, sources, gains);
    for (size_t l = 0; l < KM_NETWORK_LAYERS; l++) {
        const km_layer *layer = km_add_layer(arena, &embedding, widths[l + 1], l < KM_HIDDEN_LAYERS);
        for (size_t k = 0; layer && k < layer->width; k++) {
            if (layer->bias)
                layer->bias[k] = theta->biases[l][k];
            for (size_t in = 0; in < widths[l]; in++)
                layer->matrix[in * layer->width + k] =
                    (l ? 1 : gains[in]) * theta->matrices[l][(l ? in : sources[in]) * layer->width + k];
        }
    }
    return embedding;
}
