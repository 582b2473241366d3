/* Short names for ONNX's common operators, so that a formula reads as one. They broadcast as NumPy's do. */
#ifndef KM_MODEL_FORMATS_ONNX_OPERATORS_H
#define KM_MODEL_FORMATS_ONNX_OPERATORS_H

#include "model/formats/onnx/graph.h"

enum { DOWN, ACROSS }; /* the axes of a matrix */

static inline km_tensor scalar(km_onnx *g, double value)
{
    return km_onnx_scalar(g, value);
}

static inline km_tensor plus(km_onnx *g, km_tensor a, km_tensor b)
{
    return KM_APPLY(g, "Add", a, b);
}

static inline km_tensor minus(km_onnx *g, km_tensor a, km_tensor b)
{
    return KM_APPLY(g, "Sub", a, b);
}

static inline km_tensor times(km_onnx *g, km_tensor a, km_tensor b)
{
    return KM_APPLY(g, "Mul", a, b);
}

static inline km_tensor over(km_onnx *g, km_tensor a, km_tensor b)
{
    return KM_APPLY(g, "Div", a, b);
}

/* scale a + offset */
static inline km_tensor affine(km_onnx *g, double scale, km_tensor a, double offset)
{
    const km_tensor scaled = scale == 1 ? a : times(g, a, scalar(g, scale));
    return offset == 0 ? scaled : plus(g, scaled, scalar(g, offset));
}

static inline km_tensor clip(km_onnx *g, km_tensor a, double low, double high)
{
    return KM_APPLY(g, "Clip", a, scalar(g, low), scalar(g, high));
}

static inline km_tensor where(km_onnx *g, km_tensor condition, km_tensor if_true, km_tensor if_false)
{
    return KM_APPLY(g, "Where", condition, if_true, if_false);
}

static inline km_tensor cast(km_onnx *g, km_tensor a, km_onnx_type type)
{
    return km_onnx_with(g, KM_APPLY(g, "Cast", a), "to", type);
}

/* 1 where a comparison such as "Less" holds, and else 0. */
static inline km_tensor indicator(km_onnx *g, km_tensor a, const char *comparison, km_tensor b)
{
    return cast(g, KM_APPLY(g, comparison, a, b), KM_ONNX_DOUBLE);
}

/* a b + c, for matrices a and b. Not by MatMul, into which onnxruntime would fold a factor in single precision. */
static inline km_tensor product_plus(km_onnx *g, km_tensor a, km_tensor b, km_tensor c)
{
    return KM_APPLY(g, "Gemm", a, b, c);
}

static inline km_tensor product(km_onnx *g, km_tensor a, km_tensor b)
{
    return KM_APPLY(g, "Gemm", a, b);
}

/* The sum of each row of a matrix, as a column. */
static inline km_tensor row_sums(km_onnx *g, km_tensor a)
{
    return KM_APPLY(g, "ReduceSum", a, KM_INDICES(g, ACROSS));
}

/* Sums along an axis, which goes. */
static inline km_tensor sum_out(km_onnx *g, km_tensor a, int axis)
{
    return km_onnx_with(g, KM_APPLY(g, "ReduceSum", a, KM_INDICES(g, axis)), "keepdims", 0);
}

static inline km_tensor gather(km_onnx *g, km_tensor a, km_tensor indices, int axis)
{
    return km_onnx_with(g, KM_APPLY(g, "Gather", a, indices), "axis", axis);
}

/* Those from `first` up to `last`. */
static inline km_tensor columns_of(km_onnx *g, km_tensor a, size_t first, size_t last)
{
    return KM_APPLY(g, "Slice", a, KM_INDICES(g, (int64_t)first), KM_INDICES(g, (int64_t)last), KM_INDICES(g, ACROSS));
}

static inline km_tensor concat(km_onnx *g, const km_tensor *parts, size_t count, int axis)
{
    return km_onnx_with(g, km_onnx_node(g, "Concat", parts, count), "axis", axis);
}

/* With a new axis, of size 1. */
static inline km_tensor unsqueeze(km_onnx *g, km_tensor a, int axis)
{
    return KM_APPLY(g, "Unsqueeze", a, KM_INDICES(g, axis));
}

static inline km_tensor squeeze(km_onnx *g, km_tensor a, int axis)
{
    return KM_APPLY(g, "Squeeze", a, KM_INDICES(g, axis));
}

/* The size of the first axis, as a vector of one integer. */
static inline km_tensor count_rows(km_onnx *g, km_tensor a)
{
    return km_onnx_with(g, KM_APPLY(g, "Shape", a), "end", 1);
}

/* Repeats `a` to make a matrix with as many rows as `like`. */
static inline km_tensor expand(km_onnx *g, km_tensor a, km_tensor like, size_t columns)
{
    const km_tensor sizes[] = {count_rows(g, like), KM_INDICES(g, (int64_t)columns)};
    return KM_APPLY(g, "Expand", a, concat(g, sizes, KM_COUNT(sizes), 0));
}

#endif
