/* The arithmetic that a kernel is made of. */
#ifndef KM_KERNEL_OPERATIONS_H
#define KM_KERNEL_OPERATIONS_H

/* A measure of two points, and then the "norm" of one point that goes with it. */
typedef enum {
    KM_METRIC_DOT,      /* <x,z>; no norm */
    KM_METRIC_SQUARED,  /* |x-z|^2; |x|^2 */
    KM_METRIC_L1,       /* |x-z|_1; |x|_1 */
    KM_METRIC_GAUSSIAN, /* 2^(-|x-z|^2 / 2), in single precision only; -|x|^2 / 2 */
    KM_METRIC_MATCHES,  /* the sum of a weight for each feature in which x = z; the sum of all the weights */
} km_metric;

typedef enum {
    KM_OP_AFFINE, /* scale a + offset */
    KM_OP_EXP,
    KM_OP_LOG,
    KM_OP_SQRT,
    KM_OP_ABS,
    KM_OP_TANH,
    KM_OP_SIN,
    KM_OP_COS,
    KM_OP_ACOS,
    KM_OP_ASIN,
    KM_OP_ATAN,
    KM_OP_SINH,
    KM_OP_COSH,
    KM_OP_ADD, /* from here on, two operands */
    KM_OP_SUBTRACT,
    KM_OP_MULTIPLY,
    KM_OP_DIVIDE,
    KM_OP_POWER,
    KM_OP_MIN,
    KM_OP_MAX,
    KM_OP_EQUAL,
    KM_OP_COSINE,     /* a / b; 0 for 0 / 0, and exactly 1 or -1 within rounding of those */
    KM_OP_LOG_MATERN, /* of dist^2 = a and a constant order b. It runs from a table, and not in the vector loops. */
} km_op;

#endif
