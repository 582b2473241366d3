/* Builds an ONNX graph, a node at a time. A tensor is known by its name.
 * If memory runs out the arena is marked and the results mean nothing, so only km_onnx_write needs a check. */
#ifndef KM_MODEL_FORMATS_ONNX_GRAPH_H
#define KM_MODEL_FORMATS_ONNX_GRAPH_H

#include "base/dictionary.h"

#include <kernmach/output.h>

enum { KM_ONNX_MOST_BYTES = INT32_MAX }; /* that protobuf's parsers read */

typedef const char *km_tensor;

/* By ONNX's own numbers. */
typedef enum {
    KM_ONNX_FLOAT = 1,
    KM_ONNX_INT64 = 7,
    KM_ONNX_STRING = 8,
    KM_ONNX_BOOL = 9,
    KM_ONNX_DOUBLE = 11
} km_onnx_type;

typedef struct {
    km_arena *arena;
    struct KmOnnx__GraphProto *scope; /* the main graph, or the body of the innermost open loop */
    km_dictionary names;
    double constant_bytes;
} km_onnx;

km_onnx km_onnx_start(km_arena *arena);
/* Takes a name that no tensor has yet: this one, or else this one with underscores after it. */
km_tensor km_onnx_claim(km_onnx *graph, const char *name);
/* These take claimed names. The tensors have a row for each row to predict; with a `width` of 0 they are vectors. */
km_tensor km_onnx_input(km_onnx *graph, km_tensor name, km_onnx_type type, size_t width);
void km_onnx_output(km_onnx *graph, km_tensor name, km_onnx_type type, size_t width, km_tensor value);
/* Leaves out what no output needs. `metadata` is keys and values in turn. */
km_status km_onnx_write(km_context *ctx, km_onnx *graph, const char *const *metadata, size_t pairs, km_output *output);

/* Constants. These three return zeroed room for the caller to fill, or NULL. */
double *km_onnx_new_vector(km_onnx *graph, size_t count, km_tensor *tensor);
double *km_onnx_new_matrix(km_onnx *graph, size_t rows, size_t columns, km_tensor *tensor);
int64_t *km_onnx_new_indices(km_onnx *graph, size_t count, km_tensor *tensor);
/* These copy. */
km_tensor km_onnx_scalar(km_onnx *graph, double value);
km_tensor km_onnx_integer(km_onnx *graph, size_t value);
km_tensor km_onnx_vector(km_onnx *graph, const double *values, size_t count);
km_tensor km_onnx_matrix(km_onnx *graph, const double *values, size_t rows, size_t columns);
km_tensor km_onnx_indices(km_onnx *graph, const int64_t *values, size_t count);
#define KM_INDICES(graph, ...) km_onnx_indices(graph, (int64_t[]){__VA_ARGS__}, KM_COUNT(((int64_t[]){__VA_ARGS__})))

/* The one output of an operator of ai.onnx. */
km_tensor km_onnx_node(km_onnx *graph, const char *op, const km_tensor *inputs, size_t count);
#define KM_APPLY(graph, op, ...)                                                                                       \
    km_onnx_node(graph, op, (km_tensor[]){__VA_ARGS__}, KM_COUNT(((km_tensor[]){__VA_ARGS__})))
/* Gives an attribute to the last node, whose output is `result`, and returns that. */
km_tensor km_onnx_with(km_onnx *graph, km_tensor result, const char *attribute, int64_t value);

/* For each string its key's code, or `otherwise`. The keys are borrowed. */
km_tensor km_onnx_encode(km_onnx *graph, km_tensor strings, const char *const *keys, const int64_t *codes, size_t count,
                         int64_t otherwise);
/* The name at each position. The names are borrowed. */
km_tensor km_onnx_decode(km_onnx *graph, km_tensor positions, const char *const *names, size_t count);

/* A loop that carries one tensor of doubles. The nodes between its two calls are its body, and see all earlier ones. */
typedef struct {
    km_tensor trip, state; /* in the body: the integer 0, 1, ..., and what the last trip left */
    km_tensor trips, start;
    struct KmOnnx__GraphProto *outer;
} km_onnx_loop;

km_onnx_loop km_onnx_begin_loop(km_onnx *graph, km_tensor trips, km_tensor start);
/* The last state. `again` is NULL, or a truth value that can end the loop early. */
km_tensor km_onnx_end_loop(km_onnx *graph, km_onnx_loop loop, km_tensor next, km_tensor again);

#endif
