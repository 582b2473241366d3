/* A double is m 2^e, so its digits are the whole part of m 5^k 2^(e + k). For most numbers that product fits 128 bits,
 * and is rounded exactly. printf takes the rest. */
#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef __SIZEOF_INT128__

enum { MOST_FIVES = 27 }; /* 5^27 < 2^64 */

static uint64_t power_of(uint64_t base, int exponent)
{
    uint64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

/* Rounds a positive `size` to whole * 10^(exponent + 1 - digits), with a tie to even. False if it is out of reach. */
static bool round_to_digits(double size, int digits, uint64_t *whole, int *exponent)
{
    int twos = 0;
    const uint64_t mantissa = (uint64_t)(frexp(size, &twos) * 0x1p53), limit = power_of(10, digits);
    /* The first exponent is right, or too low by one. */
    for (*exponent = (int)floor((twos - 1) * log10(2));; ++*exponent) {
        const int fives = digits - 1 - *exponent, shift = DBL_MANT_DIG - twos - fives;
        if (fives < 0 || fives > MOST_FIVES || shift < 1)
            return false;
        const __uint128_t product = (__uint128_t)mantissa * power_of(5, fives), half = (__uint128_t)1 << (shift - 1);
        *whole = (uint64_t)((product + half - 1 + (product >> shift & 1)) >> shift);
        if (*whole < limit)
            return true;
    }
}

#else

static bool round_to_digits(double size, int digits, uint64_t *whole, int *exponent)
{
    (void)size, (void)digits, (void)whole, (void)exponent;
    return false;
}

#endif

size_t km_format_digits(double value, int digits, char out[KM_NUMBER_SIZE])
{
    enum { LEAST_PLAIN_EXPONENT = -4 };
    uint64_t whole = 0;
    int exponent = 0;
    if (value == 0 && !signbit(value)) {
        memcpy(out, "0", sizeof "0");
        return 1;
    }
    if (!isnormal(value) || !round_to_digits(fabs(value), digits, &whole, &exponent)) {
        KM_C_LOCALE;
        return (size_t)snprintf(out, KM_NUMBER_SIZE, "%.*g", digits, value);
    }
    /* The figures, after the zeros that a small number starts with. */
    const bool scientific = exponent < LEAST_PLAIN_EXPONENT;
    const int count = digits + (scientific || exponent > 0 ? 0 : -exponent);
    const int before_point = scientific || exponent < 0 ? 1 : exponent + 1;
    char *start = out + (value < 0), *end = start + count + 1;
    out[0] = '-';
    for (int k = count; k--; whole /= 10)
        start[k + (k >= before_point)] = (char)('0' + whole % 10);
    start[before_point] = '.';
    while (end[-1] == '0')
        end--;
    if (end[-1] == '.')
        end--;
    if (scientific) {
        const char suffix[] = {'e', '-', (char)('0' + -exponent / 10), (char)('0' + -exponent % 10)};
        end = (char *)memcpy(end, suffix, sizeof suffix) + sizeof suffix;
    }
    *end = '\0';
    return (size_t)(end - out);
}
