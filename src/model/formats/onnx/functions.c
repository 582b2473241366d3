/* A kernel's operations. onnxruntime has some only in single precision, and those are made from others. */
#include "model/formats/onnx/kernels.h"

#include "kernel/matern.h"

#include <float.h>
#include <math.h>

static km_tensor cosine(km_onnx *g, km_tensor a)
{
    return KM_APPLY(g, "Sin", affine(g, 1, a, M_PI_2));
}

/* (e^a + sign e^-a) / 2 */
static km_tensor hyperbolic(km_onnx *g, km_tensor a, double sign)
{
    const km_tensor rising = KM_APPLY(g, "Exp", a), falling = KM_APPLY(g, "Exp", KM_APPLY(g, "Neg", a));
    return affine(g, 0.5, plus(g, rising, affine(g, sign, falling, 0)), 0);
}

/* atan2(y, x) for x >= 0. The point is turned back by a guess in single precision, and the angle that remains is so
 * small that it equals its tangent. */
static km_tensor angle_of(km_onnx *g, km_tensor y, km_tensor x)
{
    const km_tensor guess = cast(g, KM_APPLY(g, "Atan", cast(g, over(g, y, x), KM_ONNX_FLOAT)), KM_ONNX_DOUBLE);
    const km_tensor s = KM_APPLY(g, "Sin", guess), c = cosine(g, guess);
    return plus(g, guess, over(g, minus(g, times(g, y, c), times(g, x, s)), plus(g, times(g, x, c), times(g, y, s))));
}

/* The cosine of a point with itself must not pass 1 by rounding. */
static km_tensor snap_to_unit(km_onnx *g, km_tensor a)
{
    const km_tensor distance = KM_APPLY(g, "Abs", affine(g, 1, KM_APPLY(g, "Abs", a), -1));
    const km_tensor is_near = KM_APPLY(g, "LessOrEqual", distance, scalar(g, 16 * DBL_EPSILON));
    return where(g, is_near, KM_APPLY(g, "Sign", a), a);
}

static km_tensor arcsine(km_onnx *g, km_tensor a)
{
    const km_tensor y = snap_to_unit(g, a);
    return angle_of(g, y, KM_APPLY(g, "Sqrt", times(g, affine(g, -1, y, 1), affine(g, 1, y, 1))));
}

static km_tensor safe_ratio(km_onnx *g, km_tensor a, km_tensor b)
{
    const km_tensor size = plus(g, KM_APPLY(g, "Abs", a), KM_APPLY(g, "Abs", b));
    return where(g, KM_APPLY(g, "Equal", size, scalar(g, 0)), size, snap_to_unit(g, over(g, a, b)));
}

/* As km_look_up_matern. Rounding may pick the next piece at a border, where it serves as well. */
static km_tensor log_matern(km_onnx *g, const km_matern_table *table, km_tensor q)
{
    const double lowest = ldexp(1, KM_MATERN_LOWEST), per_octave = 1 << KM_MATERN_PIECE_BITS;
    const km_tensor y = affine(g, table->unit, q, 0), inside = clip(g, y, lowest, table->centres[KM_MATERN_PIECES - 1]);
    const km_tensor octave = KM_APPLY(g, "Floor", affine(g, M_LOG2E, KM_APPLY(g, "Log", inside), 0));
    const km_tensor mantissa = times(g, inside, KM_APPLY(g, "Exp", affine(g, -M_LN2, octave, 0)));
    const km_tensor place = affine(g, per_octave, plus(g, octave, mantissa), -per_octave * (KM_MATERN_LOWEST + 1));
    const km_tensor piece = cast(g, clip(g, place, 0, KM_MATERN_PIECES - 1), KM_ONNX_INT64);
    const km_tensor d = minus(g, inside, gather(g, km_onnx_vector(g, table->centres, KM_MATERN_PIECES), piece, 0));
    km_tensor sum = scalar(g, 0), column = NULL;
    for (size_t k = KM_MATERN_TERMS; k--;) {
        double *terms = km_onnx_new_vector(g, KM_MATERN_PIECES, &column);
        for (size_t p = 0; terms && p < KM_MATERN_PIECES; p++)
            terms[p] = table->terms[p][k];
        sum = plus(g, times(g, sum, d), gather(g, column, piece, 0));
    }
    const km_tensor share = KM_APPLY(g, "Pow", over(g, y, inside), scalar(g, table->power));
    const km_tensor below = affine(g, 1, times(g, affine(g, 1, KM_APPLY(g, "Exp", sum), -1), share), 1);
    return where(g, KM_APPLY(g, "Less", y, inside), KM_APPLY(g, "Log", below), sum);
}

km_tensor km_onnx_operate(km_onnx *g, const km_instruction *step, km_tensor a, km_tensor b)
{
    switch (step->op) {
    case KM_OP_AFFINE: return affine(g, step->scale, a, step->offset);
    case KM_OP_EXP: return KM_APPLY(g, "Exp", a);
    case KM_OP_LOG: return KM_APPLY(g, "Log", a);
    case KM_OP_SQRT: return KM_APPLY(g, "Sqrt", a);
    case KM_OP_ABS: return KM_APPLY(g, "Abs", a);
    case KM_OP_TANH: return KM_APPLY(g, "Tanh", a);
    case KM_OP_SIN: return KM_APPLY(g, "Sin", a);
    case KM_OP_COS: return cosine(g, a);
    case KM_OP_ACOS: return affine(g, -1, arcsine(g, a), M_PI_2);
    case KM_OP_ASIN: return arcsine(g, a);
    case KM_OP_ATAN: return angle_of(g, a, scalar(g, 1));
    case KM_OP_SINH: return hyperbolic(g, a, -1);
    case KM_OP_COSH: return hyperbolic(g, a, 1);
    case KM_OP_ADD: return plus(g, a, b);
    case KM_OP_SUBTRACT: return minus(g, a, b);
    case KM_OP_MULTIPLY: return times(g, a, b);
    case KM_OP_DIVIDE: return over(g, a, b);
    case KM_OP_POWER: return KM_APPLY(g, "Pow", a, b);
    case KM_OP_MIN: return KM_APPLY(g, "Min", a, b);
    case KM_OP_MAX: return KM_APPLY(g, "Max", a, b);
    case KM_OP_EQUAL: return indicator(g, a, "Equal", b);
    case KM_OP_COSINE: return safe_ratio(g, a, b);
    case KM_OP_LOG_MATERN: return log_matern(g, step->table, a);
    }
    return a;
}
