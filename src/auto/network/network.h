/* A small learned feature map, under a linear kernel.
 *
 * Each input is warped in a few ways, as piecewise linear embeddings do (Gorishniy, Rubachev and Babenko 2022). A
 * category adds its levels' mean targets. Two rectified layers mix all those into the features. */
#ifndef KM_AUTO_NETWORK_NETWORK_H
#define KM_AUTO_NETWORK_NETWORK_H

#include "auto/adam.h"
#include "auto/goal.h"
#include "auto/knots.h"
#include "base/random.h"

enum { KM_HIDDEN_LAYERS = 2, KM_NETWORK_LAYERS, KM_MOST_CHANNELS = 4 }; /* the last layer gives the outputs */

enum { KM_DROPOUT_PLACES = 4096 };

/* One vector, and its parts. */
typedef struct {
    size_t count;
    float *all;
    float *gains; /* of each input, and then of each mean */
    float *bends; /* by knot and channel: what a piece rises by, beyond its start */
    float *matrices[KM_NETWORK_LAYERS], *biases[KM_NETWORK_LAYERS];
} km_network_vector;

typedef struct {
    const km_knots *knots;
    km_goal goal;
    size_t channels;   /* the warps of an input with more than two knots */
    size_t *slots;     /* input k's warps are the first layer's inputs from slots[k] up to slots[k + 1] */
    size_t mean_count; /* the inputs after those */
    size_t widths[KM_NETWORK_LAYERS + 1];
    size_t batch;
    km_located located;  /* all the points */
    float *means;        /* by point; a training row's are of other rows' targets */
    float **level_means; /* for each category, by code and output, from all the training rows */
    float *shapes;       /* like the bends: the heights that the warps start with */
    km_network_vector theta, gradient;
    float dropout; /* the share of hidden units that are dropped in learning */
    float *keeps;  /* a layer's width of ones; then at random 0, or what makes up for those */
    /* The batch in hand. */
    float *heights, *by_height; /* like the bends, before the gains */
    float *values[KM_NETWORK_LAYERS + 1], *by_value[2], *transposed;
    km_random random;
} km_network;

/* For learning from `rows`, with hidden layers of that width. */
km_status km_network_start(km_context *ctx, km_arena *arena, const km_examples *examples, const km_knots *knots,
                           km_selection rows, size_t width, size_t batch, km_random random, km_network *network);
/* Zeroed. Marks the arena if memory runs out. */
km_network_vector km_network_vector_for(km_arena *arena, const km_network *network);

/* Sets `heights` for these parameters. */
void km_network_warps(const km_network *network, const km_network_vector *theta);
/* Sets the gradient of the mean loss of a batch of rows, under dropout. */
void km_network_gradient(km_network *network, const uint32_t *rows);
/* Returns the weighted loss of the rows. `outputs` is NULL, or gets theirs, in the model's units. */
double km_network_predict(km_network *network, const km_network_vector *theta, km_selection rows, double *outputs);

/* The map as an embedding, less its last bias. Marks the arena if memory runs out. */
km_embedding km_network_export(km_arena *arena, const km_network *network, const km_network_vector *theta);

static inline size_t km_channels_of(const km_network *network, size_t k)
{
    return network->slots[k + 1] - network->slots[k];
}

#endif
