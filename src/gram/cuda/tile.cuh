/* A block of threads computes 64 x 64 entries of K, and each thread keeps 4 x 4 of them in registers. Distances are
 * summed from differences, so nothing cancels. */
#pragma once

#include "gram/cuda/device.h"

#include <cfloat>

constexpr unsigned TILE = 64, OWN = 4, ACROSS = TILE / OWN, THREADS = ACROSS * ACROSS;
constexpr unsigned DEPTH = 16; /* features in shared memory at a time */

#define EACH_OWN(i) _Pragma("unroll") for (unsigned i = 0; i < OWN; i++)
#define EACH_ENTRY(r, c)                                                                                               \
    EACH_OWN (r)                                                                                                       \
        EACH_OWN (c)

template <typename real> struct entries {
    real at[OWN][OWN];
};

/* The tile's points. A short tile repeats its last. */
struct tile_points {
    uint32_t rows[TILE], ids[TILE];
};

/* Some features of those points, transposed. The padding spreads a point's features over the banks. */
template <typename real> struct alignas(16) tile_features {
    real left[DEPTH][TILE + OWN], right[DEPTH][TILE + OWN];
};

__device__ inline unsigned own_row(unsigned r)
{
    return threadIdx.x / ACROSS * OWN + r;
}

__device__ inline unsigned own_column(unsigned c)
{
    return threadIdx.x % ACROSS * OWN + c;
}

template <km_metric metric, typename real>
__device__ inline void add_terms(const km_device_step &step, const tile_points &points, tile_features<real> &features,
                                 entries<real> &sum)
{
    const real *left = static_cast<const real *>(step.left), *right = static_cast<const real *>(step.right);
    for (unsigned first = 0; first < step.features; first += DEPTH) {
        const unsigned depth = min(DEPTH, step.features - first), loaded = threadIdx.x % DEPTH;
        __syncthreads();
        EACH_OWN (i) {
            const unsigned point = threadIdx.x / DEPTH + i * (THREADS / DEPTH);
            if (loaded < depth) {
                features.left[loaded][point] = left[size_t{points.rows[point]} * step.features + first + loaded];
                features.right[loaded][point] = right[size_t{points.ids[point]} * step.features + first + loaded];
            }
        }
        __syncthreads();
#pragma unroll 4
        for (unsigned k = 0; k < depth; k++) {
            const real weight = metric == KM_METRIC_MATCHES ? static_cast<const double *>(step.weights)[first + k] : 0;
            EACH_ENTRY (r, c) {
                const real x = features.left[k][own_row(r)], z = features.right[k][own_column(c)];
                sum.at[r][c] += metric == KM_METRIC_DOT       ? x * z
                                : metric == KM_METRIC_L1      ? abs(x - z)
                                : metric == KM_METRIC_MATCHES ? (x == z ? weight : 0)
                                                              : (x - z) * (x - z);
            }
        }
    }
}

template <typename real>
__device__ inline entries<real> measure(const km_device_step &step, const tile_points &points,
                                        tile_features<real> &features)
{
    const bool has_outside = step.metric != KM_METRIC_MATCHES && step.outside;
    entries<real> sum;
    EACH_ENTRY (r, c)
        sum.at[r][c] = has_outside ? static_cast<const real *>(step.outside)[points.ids[own_column(c)]] : 0;
    if (step.metric == KM_METRIC_DOT)
        add_terms<KM_METRIC_DOT>(step, points, features, sum);
    else if (step.metric == KM_METRIC_L1)
        add_terms<KM_METRIC_L1>(step, points, features, sum);
    else if (step.metric == KM_METRIC_MATCHES)
        add_terms<KM_METRIC_MATCHES>(step, points, features, sum);
    else
        add_terms<KM_METRIC_SQUARED>(step, points, features, sum);
    if constexpr (sizeof(real) == sizeof(float)) {
        if (step.metric == KM_METRIC_GAUSSIAN)
            EACH_ENTRY (r, c)
                sum.at[r][c] = exp2f(-0.5F * sum.at[r][c]);
    } else if (step.scale != 0) {
        EACH_ENTRY (r, c)
            sum.at[r][c] = exp(step.scale * sum.at[r][c]);
    }
    return sum;
}

/* The cosine of a point with itself must not pass 1 by rounding. */
template <typename real> __device__ inline real snap_to_unit(real a)
{
    constexpr real epsilon = sizeof(real) == sizeof(float) ? FLT_EPSILON : DBL_EPSILON;
    return abs(abs(a) - 1) <= 4 * epsilon ? copysign(real{1}, a) : a;
}

/* As the CPU's loops do it: a NaN in either operand reaches the result. */
template <typename real> __device__ __noinline__ real operate(km_op op, real a, real b)
{
    switch (op) {
    case KM_OP_EXP: return exp(a);
    case KM_OP_LOG: return log(a);
    case KM_OP_SQRT: return sqrt(a);
    case KM_OP_ABS: return abs(a);
    case KM_OP_TANH: return tanh(a);
    case KM_OP_SIN: return sin(a);
    case KM_OP_COS: return cos(a);
    case KM_OP_ACOS: return acos(snap_to_unit(a));
    case KM_OP_ASIN: return asin(snap_to_unit(a));
    case KM_OP_ATAN: return atan(a);
    case KM_OP_SINH: return sinh(a);
    case KM_OP_COSH: return cosh(a);
    case KM_OP_SUBTRACT: return a - b;
    case KM_OP_DIVIDE: return a / b;
    case KM_OP_POWER: return pow(a, b);
    case KM_OP_MIN: return isnan(a) || isnan(b) ? a + b : fmin(a, b);
    case KM_OP_MAX: return isnan(a) || isnan(b) ? a + b : fmax(a, b);
    case KM_OP_EQUAL: return isnan(a) || isnan(b) ? a + b : a == b;
    case KM_OP_COSINE: return a == 0 && b == 0 ? 0 : snap_to_unit(a / b) + 0 * b;
    default: return a;
    }
}

/* The commonest operations are not worth a call. */
template <typename real>
__device__ inline entries<real> map(const km_device_step &step, const entries<real> &a, const entries<real> &b)
{
    const real scale = step.scale, offset = step.offset;
    entries<real> out;
    EACH_ENTRY (r, c)
        out.at[r][c] = step.op == KM_OP_AFFINE     ? scale * a.at[r][c] + offset
                       : step.op == KM_OP_ADD      ? a.at[r][c] + b.at[r][c]
                       : step.op == KM_OP_MULTIPLY ? a.at[r][c] * b.at[r][c]
                                                   : operate(step.op, a.at[r][c], b.at[r][c]);
    return out;
}

/* A constant, or a per-point term. Terms exist only in double precision. */
template <typename real>
__device__ inline entries<real> broadcast(const km_device_step &step, const tile_points &points)
{
    entries<real> out;
    EACH_ENTRY (r, c)
        out.at[r][c] = step.kind == KM_STEP_LEFT    ? static_cast<const double *>(step.left)[points.rows[own_row(r)]]
                       : step.kind == KM_STEP_RIGHT ? static_cast<const double *>(step.right)[points.ids[own_column(c)]]
                                                    : step.offset;
    return out;
}

/* A way to evaluate a tile has its type of entry, the shared memory that it needs, and `evaluate`, which sets *failed
 * if an entry is not finite. A `lone` program is one measure, such as the Gaussian, and needs no slots. */
template <typename entry, bool lone> struct interpreter {
    using real = entry;
    using memory = tile_features<real>;

    __device__ static entries<real> evaluate(const km_device_program &program, const tile_points &points,
                                             memory &features, bool *failed)
    {
        entries<real> result;
        if constexpr (lone) {
            result = measure(program.steps[0], points, features);
        } else {
            entries<real> slots[KM_DEVICE_SLOTS];
            for (unsigned s = 0; s < program.count; s++) {
                const km_device_step &step = program.steps[s];
                result = step.kind == KM_STEP_MEASURE ? measure(step, points, features)
                         : step.kind == KM_STEP_MAP   ? map(step, slots[step.a], slots[step.b])
                                                      : broadcast<real>(step, points);
                slots[step.slot] = result;
            }
        }
        if constexpr (sizeof(real) == sizeof(double)) { /* single precision is offered only for bounded entries */
            bool finite = true;
            EACH_ENTRY (r, c)
                finite &= isfinite(result.at[r][c]);
            if (!finite)
                *failed = true;
        }
        return result;
    }
};
