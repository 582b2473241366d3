/* An embedding's layers in single precision, for a rough operator. A row's result does not depend on the other rows. */
#ifndef KM_GRAM_CPU_ROUGH_LAYERS_H
#define KM_GRAM_CPU_ROUGH_LAYERS_H

#include "points/embedding.h"

typedef struct {
    float *matrix, *bias;
} km_rough_layer;

/* One for each of the embedding's. Marks the arena if memory runs out. */
const km_rough_layer *km_round_layers(km_arena *arena, const km_embedding *embedding);
/* As km_embed. */
km_status km_embed_roughly(km_context *ctx, km_arena *arena, const km_embedding *embedding,
                           const km_rough_layer *layers, const km_matrix *points, km_matrix *embedded);

#endif
