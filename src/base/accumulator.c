/* The rounding errors of a product and of a sum are themselves doubles, and are found exactly and added up apart
 * (Ogita, Rump and Oishi 2005, algorithm Dot2). */
#include "base/accumulator.h"

#include <math.h>

/* Terms within 2^300 of 1 leave room for their errors and for a ratio, so ordinary sums are never rescaled. */
enum { SAFE_BITS = 300 };
static const double safe_range = 0x1p300;

static inline void add_product(km_accumulator *total, double a, double b)
{
    const double product = a * b, sum = total->sum + product, added = sum - total->sum;
    total->error += fma(a, b, -product) + ((total->sum - (sum - added)) + (product - added));
    total->sum = sum;
}

/* Adds a b 2^exponent. */
static void add_scaled(km_accumulator *total, double a, double b, int exponent)
{
    const double size = fabs(a * b);
    if (exponent == total->exponent && size < safe_range && size > 1 / safe_range) {
        add_product(total, a, b);
        return;
    }
    if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) {
        total->sum += a * b;
        return;
    }
    int a_exponent = 0, b_exponent = 0;
    a = frexp(a, &a_exponent);
    b = frexp(b, &b_exponent);
    exponent += a_exponent + b_exponent;
    if (exponent > total->exponent + SAFE_BITS || (total->sum == 0 && total->error == 0)) {
        const int shift = total->exponent - exponent;
        *total = (km_accumulator){ldexp(total->sum, shift), ldexp(total->error, shift), exponent};
    }
    add_product(total, ldexp(a, exponent - total->exponent), b);
}

void km_accumulate(km_accumulator *total, double a, double b)
{
    add_scaled(total, a, b, 0);
}

/* With `sum` the nearest double to the whole. */
static km_accumulator normalised(km_accumulator total)
{
    km_accumulator rounded = {total.sum, 0, total.exponent};
    if (isfinite(total.sum))
        add_product(&rounded, total.error, 1);
    return rounded;
}

void km_accumulate_multiple(km_accumulator *total, double factor, km_accumulator other)
{
    other = normalised(other);
    add_scaled(total, factor, other.sum, other.exponent);
    add_scaled(total, factor, other.error, other.exponent);
}

double km_accumulated(km_accumulator total)
{
    return ldexp(normalised(total).sum, total.exponent);
}

/* The quotient is corrected by its remainder, so that the mean of equal values is that value. */
double km_accumulated_ratio(km_accumulator above, km_accumulator below)
{
    above = normalised(above);
    below = normalised(below);
    const double quotient = above.sum / below.sum,
                 remainder = fma(-quotient, below.sum, above.sum) + (above.error - quotient * below.error);
    return ldexp(isfinite(remainder) ? quotient + remainder / below.sum : quotient, above.exponent - below.exponent);
}
