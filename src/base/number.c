/* Reads decimal numbers, to the same bits as strtod. Most are a whole number below 10^19 times a small power of ten,
 * which a few exact operations and one rounding convert. strtod takes the rest. */
#include "base/text.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 19,       /* 10^19 < 2^64 */
    MAX_DOUBLE_POWER = 22, /* 10^22 is the last power of ten that a double holds exactly */
    MAX_WORD_POWER = 27,   /* 5^27 < 2^64 */
    FAR = 10000,           /* counts from here up are not kept exactly, so that none overflows */
};

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    ptrdiff_t exponent;
} decimal;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Appends the digits at `text` to *digits, which may wrap around. Returns their end. */
static const char *take_digits(const char *text, uint64_t *digits)
{
    uint64_t sum = *digits;
    for (uint64_t digit = 0; (digit = (uint64_t)(unsigned char)*text - '0') < 10; text++)
        sum = 10 * sum + digit;
    *digits = sum;
    return text;
}

/* The number that eight bytes from 0 to 9 spell, from the lowest byte on. Neighbours join into twos, fours and eight.
 */
static uint64_t join_digits(uint64_t bytes)
{
    const uint64_t twos = (10 * bytes + (bytes >> 8)) & 0x00ff00ff00ff00ff;
    const uint64_t fours = (100 * twos + (twos >> 16)) & 0x0000ffff0000ffff;
    return (10000 * fours + (fours >> 32)) & 0xffffffff;
}

/* As take_digits, by eight bytes at a time while those lie before `limit`. The end of a run then costs no wrongly
 * guessed branch. */
static const char *take_many_digits(const char *text, const char *limit, uint64_t *digits)
{
    static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t bytes = 0; limit - text >= (ptrdiff_t)sizeof bytes; text += sizeof bytes) {
        memcpy(&bytes, text, sizeof bytes);
        bytes = le64toh(bytes) ^ '0' * ones;
        /* The top bit of the first byte past 9 is the lowest that is set: carries only spoil later bytes. */
        const uint64_t others = (bytes | (bytes + (0x80 - 10) * ones)) & 0x80 * ones;
        if (others) {
            const unsigned count = (unsigned)__builtin_ctzll(others) / 8;
            *digits = tens[count] * *digits + join_digits(bytes << 8 << (56 - 8 * count));
            return text + count;
        }
        *digits = 100000000 * *digits + join_digits(bytes);
    }
    return take_digits(text, digits);
}

/* Reads a part such as "e-5", if there is one, and returns its end. */
static const char *take_exponent(const char *text, ptrdiff_t *exponent)
{
    if (*text != 'e' && *text != 'E')
        return text;
    const char *at = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!is_digit(*at))
        return text;
    for (; is_digit(*at); at++)
        *exponent = *exponent < FAR ? 10 * *exponent + (*at - '0') : FAR;
    *exponent = text[1] == '-' ? -*exponent : *exponent;
    return at;
}

static size_t leading_zeros(const char *text, const char *end)
{
    size_t zeros = 0;
    for (; text < end && (*text == '0' || *text == '.'); text++)
        zeros += *text == '0';
    return zeros;
}

/* Reads a number that has no sign, and returns its end; or NULL if a `decimal` cannot hold it. */
static const char *take_decimal(const char *text, const char *limit, decimal *number)
{
    const char *point = take_digits(text, &number->digits);
    const char *end = *point == '.' ? take_many_digits(point + 1, limit, &number->digits) : point;
    const size_t places = (size_t)(end - point) - (*point == '.'), count = (size_t)(point - text) + places;
    if (count > MAX_DIGITS && (count >= FAR / 2 || count > MAX_DIGITS + leading_zeros(text, end)))
        return NULL;
    end = take_exponent(end, &number->exponent);
    number->exponent -= (ptrdiff_t)places;
    return end;
}

#if FLT_EVAL_METHOD == 0 && defined __SIZEOF_INT128__

static double from_bits(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Rounds (whole + a fraction, which is 0 unless `inexact`) * 2^exponent. `whole` has 62 or 63 bits and a double keeps
 * 53, so setting its last bit breaks a tie just as the fraction would, and changes nothing else. */
static double rounded(uint64_t whole, bool inexact, int exponent)
{
    return (double)(int64_t)(whole | inexact) * from_bits((uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1));
}

typedef struct {
    uint64_t full;       /* a power of five, shifted up until its top bit is set */
    uint64_t reciprocal; /* 2^126 / full, rounded down */
    int shift;
} power_of_five;

#define FULL(power) ((uint64_t)(power) << __builtin_clzll(power))
#define POWER(power)                                                                                                   \
    {                                                                                                                  \
        FULL(power), (uint64_t)(((__uint128_t)1 << 126) / FULL(power)), __builtin_clzll(power)                         \
    }

// clang-format off
static const power_of_five fives[MAX_WORD_POWER + 1] = {
    POWER(1), POWER(5), POWER(25), POWER(125), POWER(625), POWER(3125), POWER(15625), POWER(78125), POWER(390625),
    POWER(1953125), POWER(9765625), POWER(48828125), POWER(244140625), POWER(1220703125), POWER(6103515625),
    POWER(30517578125), POWER(152587890625), POWER(762939453125), POWER(3814697265625), POWER(19073486328125),
    POWER(95367431640625), POWER(476837158203125), POWER(2384185791015625), POWER(11920928955078125),
    POWER(59604644775390625), POWER(298023223876953125), POWER(1490116119384765625), POWER(7450580596923828125)};
// clang-format on

/* 10^k = 5^k 2^k, and only the first factor needs arithmetic. The digits must not be 0. With this, numbers of 17
 * digits, as programs write them, are read 6 times as fast as by strtod. */
static double by_integers(uint64_t digits, int exponent)
{
    const power_of_five power = fives[abs(exponent)];
    const int shift = __builtin_clzll(digits);
    const __uint128_t full = digits << shift;
    if (exponent >= 0) {
        const __uint128_t product = full * power.full;
        return rounded((uint64_t)(product >> 65), product << 63 != 0, exponent + 65 - shift - power.shift);
    }
    /* Dividing is slow. The reciprocal gives full 2^62 / power.full or one less, and the remainder tells which. */
    const uint64_t quotient = (uint64_t)(full * power.reciprocal >> 64);
    const __uint128_t remainder = (full << 62) - (__uint128_t)quotient * power.full;
    return rounded(quotient + (remainder >= power.full), remainder && remainder != power.full,
                   exponent - 62 - shift + power.shift);
}

/* The nearest double, or NaN if the exponent is too far from 0. */
static double nearest(decimal number)
{
    static const double tens[MAX_DOUBLE_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const ptrdiff_t power = number.exponent < 0 ? -number.exponent : number.exponent;
    /* Clinger's case: both operands are exact as doubles, so the operation's rounding is the only one. */
    if (number.digits <= (uint64_t)1 << DBL_MANT_DIG && power <= MAX_DOUBLE_POWER) {
        const double digits = (double)(int64_t)number.digits;
        return number.exponent < 0 ? digits / tens[power] : digits * tens[power];
    }
    return number.digits && power <= MAX_WORD_POWER ? by_integers(number.digits, (int)number.exponent) : (double)NAN;
}

#else

static double nearest(decimal number)
{
    (void)number;
    return NAN;
}

#endif

double km_scan_number_within(const char *text, const char *limit, const char **end)
{
    static const double signs[] = {1, -1}; /* a branch on the signs of data would be guessed wrongly half the time */
    const bool negative = *text == '-';
    const char *digits = text + (negative | (*text == '+'));
    *end = text;
    if (!is_digit(digits[*digits == '.']) || ((digits[1] == 'x' || digits[1] == 'X') && digits[0] == '0'))
        return NAN;
    decimal number = {0};
    *end = take_decimal(digits, limit, &number);
    const double size = *end ? nearest(number) : (double)NAN;
    if (!isnan(size))
        return signs[negative] * size;
    char *stop = NULL;
    const double value = strtod(text, &stop);
    *end = stop;
    return value;
}

double km_scan_number(const char *text, const char **end)
{
    return km_scan_number_within(text, text, end);
}
