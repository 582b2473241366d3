/* A compiled kernel as nodes of a graph. What it needs of the stored points is computed here, and becomes constants. */
#ifndef KM_MODEL_FORMATS_ONNX_KERNELS_H
#define KM_MODEL_FORMATS_ONNX_KERNELS_H

#include "model/formats/onnx/stages.h"

/* One of the program's measures, and the points as it sees them. */
typedef struct {
    km_measure measure;
    km_tensor vectors;  /* a row for each point to predict */
    km_matrix embedded; /* the stored points, if its scope has an embedding */
    bool by_norms;      /* it is a Gaussian whose distances may come from a matrix product */
} km_onnx_space;

typedef struct {
    km_onnx *graph;
    const km_program *program;
    const km_points *stored;
    km_onnx_points points;
    km_onnx_space *spaces;
    double *stored_terms; /* the program's per-point terms, a row for each stored point */
    km_tensor *terms;     /* those of the points to predict, each a column; the first is K(z,z) */
    size_t entry_size;    /* roughly how many numbers the graph holds to compute one entry */
} km_onnx_kernel;

/* The program's measures must all be of features. */
km_status km_onnx_kernel_start(km_context *ctx, km_arena *arena, km_onnx *g, const km_program *program,
                               const km_points *stored, km_onnx_points points, km_onnx_kernel *kernel);
/* K(x,z), with a row for each of the points z that `rows` lists, and a column for `count` stored points from `first`.
 */
km_tensor km_onnx_gram(const km_onnx_kernel *kernel, km_tensor rows, size_t first, size_t count);
/* The points as a dot, dist, l1 or matches sees them. */
km_tensor km_onnx_vectors(km_onnx *g, const km_node *measure, km_onnx_points points);

/* weights.c: the sums of a member in the form "weights", whose kernel is the program. */
km_status km_onnx_weigh_features(km_context *ctx, km_onnx *g, const km_member *member, const km_program *program,
                                 km_onnx_points points, km_tensor *sums);

/* functions.c: a KM_DO_MAP instruction, on each element. */
km_tensor km_onnx_operate(km_onnx *g, const km_instruction *step, km_tensor a, km_tensor b);

#endif
