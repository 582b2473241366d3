/* The numbers of a proof, which are never rounded. Each is +-sqrt(q) t^k, for a rational q, a whole k, and an atom t:
 * a result, such as exp(1) or 1 + pi, that has no simpler form. So 0.1 + 0.2 is 0.3, sqrt(3)^2 is 3, and pi/pi is 1.
 * Numbers of equal form are one object, and others are compared through intervals that enclose them.
 *
 * A result that is undefined, or too near 0 for its enclosure to tell its size, is the one unknown number. That acts as
 * NaN does: it spreads, and every comparison with it is false. */
#ifndef KM_KERNEL_PROOF_EXACT_H
#define KM_KERNEL_PROOF_EXACT_H

#include "kernel/expression.h"

#include <math.h>

typedef struct km_exact {
    struct km_arithmetic *arithmetic;
    double sign;  /* -1, 0 or 1 */
    double value; /* the nearest double */
    /* The number if it is whole, and else half way between the whole numbers around it; so this compares with a whole
     * number just as the number does. NaN if the enclosure cannot tell, or past 2^52. */
    double coarse;
} km_exact;

/* Holds every number made so far, and remembers each operation. */
typedef struct km_arithmetic {
    km_arena *arena;
    km_exact unknown;
    struct km_exact_table {
        km_dictionary keys;
        const km_exact **numbers;
    } forms, literals, results;
} km_arithmetic;

void km_arithmetic_start(km_arithmetic *arithmetic, km_arena *arena);

/* The decimal that the double is printed as, so 0.1 is a tenth. It may be infinite. */
const km_exact *km_exact_of(km_arithmetic *arithmetic, double value);
/* A constant node's number. Unknown if the library's double for it, or for a part of it, is not close to that. */
const km_exact *km_exact_constant(km_arithmetic *arithmetic, const km_node *node);
/* `b` is NULL for a function of one number. */
const km_exact *km_exact_operate(km_op op, const km_exact *a, const km_exact *b);
/* The sign of a - b, or NaN. */
double km_exact_compare(const km_exact *a, const km_exact *b);

static inline bool km_is_known(const km_exact *a)
{
    return !isnan(a->sign);
}

static inline bool km_is_whole(const km_exact *a)
{
    return a->coarse == floor(a->coarse);
}

/* With a literal as the second operand. */
static inline const km_exact *km_exact_with(km_op op, const km_exact *a, double b)
{
    return km_exact_operate(op, a, km_exact_of(a->arithmetic, b));
}

static inline const km_exact *km_negative(const km_exact *a)
{
    return km_exact_with(KM_OP_MULTIPLY, a, -1);
}

static inline const km_exact *km_size(const km_exact *a)
{
    return a->sign < 0 ? km_negative(a) : a;
}

static inline const km_exact *km_plus(const km_exact *a, const km_exact *b)
{
    return km_exact_operate(KM_OP_ADD, a, b);
}

static inline const km_exact *km_minus(const km_exact *a, const km_exact *b)
{
    return km_exact_operate(KM_OP_SUBTRACT, a, b);
}

static inline const km_exact *km_times(const km_exact *a, const km_exact *b)
{
    return km_exact_operate(KM_OP_MULTIPLY, a, b);
}

static inline const km_exact *km_quotient(const km_exact *a, const km_exact *b)
{
    return km_exact_operate(KM_OP_DIVIDE, a, b);
}

static inline const km_exact *km_power(const km_exact *a, const km_exact *b)
{
    return km_exact_operate(KM_OP_POWER, a, b);
}

#endif
