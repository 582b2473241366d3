#include "kernel/proof/exact.h"

#include "kernel/precise.h"

#include <stdlib.h>
#include <string.h>

enum {
    BITS = 256,       /* of an enclosure's ends */
    AGREED_BITS = 80, /* in which those ends must agree */
    MOST_BITS = 8192, /* of q; a longer result becomes an atom */
    MOST_POWER = 4096 /* of an atom, likewise */
};

#define END(name) MPFR_DECL_INIT(name, BITS)
#define RATIONAL(name)                                                                                                 \
    mpq_t name __attribute__((cleanup(clear_rational)));                                                               \
    mpq_init(name)

/* GMP and MPFR only read these numbers, whose digits lie in the arena. */
typedef struct number {
    km_exact exact;
    size_t serial;
    mpq_t square; /* q, with the sign of the root */
    const struct number *atom;
    long power;
    const km_exact *logarithm_of; /* NULL unless this is the atom log(a) */
    mpfr_t low, high;
    mp_limb_t digits[2][BITS / GMP_NUMB_BITS];
} number;

static void clear_rational(mpq_t *q)
{
    mpq_clear(*q);
}

static const number *inside(const km_exact *a)
{
    return (const number *)a;
}

static void free_mpfr_cache(void *unused)
{
    (void)unused;
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
}

void km_arithmetic_start(km_arithmetic *arithmetic, km_arena *arena)
{
    *arithmetic = (km_arithmetic){arena, {arithmetic, NAN, NAN, NAN}};
    km_arena_adopt(arena, arithmetic, free_mpfr_cache);
}

static const km_exact *recall(const struct km_exact_table *table, const void *key, size_t length)
{
    const uint32_t k = km_dictionary_find(&table->keys, key, length);
    return k == KM_NONE ? NULL : table->numbers[k];
}

static const km_exact *remember(struct km_exact_table *table, const void *key, size_t length, const km_exact *a)
{
    km_arena *arena = a->arithmetic->arena;
    if (arena->failed || !km_reserve(arena, &table->numbers, table->keys.count + 1, sizeof(km_exact *)))
        return &a->arithmetic->unknown;
    const uint32_t k = km_dictionary_add(arena, &table->keys, key, length);
    if (k != KM_NONE)
        table->numbers[k] = a;
    return a;
}

/* Encloses op(a, b) by its values at the corners, for an operation that is monotonic in each operand. No enclosure
 * spans 0, so that is all but sin and cos. */
static void enclose(km_op op, mpfr_srcptr a[2], mpfr_srcptr b[2], mpfr_ptr low, mpfr_ptr high)
{
    END(below);
    END(above);
    for (int corner = 0; corner < (op < KM_OP_ADD ? 2 : 4); corner++) {
        km_operate_precisely(op, below, a[corner % 2], b[corner / 2], MPFR_RNDD);
        km_operate_precisely(op, above, a[corner % 2], b[corner / 2], MPFR_RNDU);
        if (!corner || mpfr_nan_p(below) || mpfr_less_p(below, low))
            mpfr_set(low, below, MPFR_RNDD);
        if (!corner || mpfr_greater_p(above, high))
            mpfr_set(high, above, MPFR_RNDU);
    }
    if (op == KM_OP_SIN || op == KM_OP_COS) { /* neither moves faster than its argument */
        mpfr_sub(above, a[1], a[0], MPFR_RNDU);
        mpfr_sub(low, low, above, MPFR_RNDD);
        mpfr_add(high, high, above, MPFR_RNDU);
    }
}

static bool is_tight(mpfr_srcptr low, mpfr_srcptr high)
{
    END(width);
    mpfr_sub(width, high, low, MPFR_RNDU);
    mpfr_mul_2si(width, width, AGREED_BITS, MPFR_RNDU);
    return mpfr_equal_p(low, high) || (mpfr_regular_p(width) && mpfr_cmpabs(width, low) < 0);
}

static double coarse_value(mpfr_srcptr low, mpfr_srcptr high)
{
    const double below = floor(mpfr_get_d(low, MPFR_RNDD));
    if (!(fabs(below) < 0x1p52))
        return NAN;
    if (mpfr_integer_p(low))
        return mpfr_equal_p(low, high) ? below : (double)NAN;
    return mpfr_cmp_d(high, below + 1) < 0 ? below + 0.5 : (double)NAN;
}

static void copy_integer(km_arena *arena, mpz_ptr copy, mpz_srcptr integer)
{
    const size_t size = mpz_size(integer);
    mp_limb_t *limbs = km_alloc(arena, size + 1, sizeof *limbs);
    if (limbs)
        mpz_roinit_n(copy, memcpy(limbs, mpz_limbs_read(integer), size * sizeof *limbs),
                     mpz_sgn(integer) * (mp_size_t)size);
}

/* NULL if there is no memory, or the enclosure is too wide. */
static number *create(km_arithmetic *arithmetic, mpq_srcptr square, mpfr_srcptr low, mpfr_srcptr high)
{
    number *made = is_tight(low, high) ? km_alloc(arithmetic->arena, 1, sizeof *made) : NULL;
    if (!made)
        return NULL;
    made->exact = (km_exact){arithmetic, mpfr_sgn(low), mpfr_get_d(low, MPFR_RNDN), coarse_value(low, high)};
    made->serial = arithmetic->forms.keys.count;
    copy_integer(arithmetic->arena, mpq_numref(made->square), mpq_numref(square));
    copy_integer(arithmetic->arena, mpq_denref(made->square), mpq_denref(square));
    mpfr_custom_init_set(made->low, MPFR_ZERO_KIND, 0, BITS, made->digits[0]);
    mpfr_custom_init_set(made->high, MPFR_ZERO_KIND, 0, BITS, made->digits[1]);
    mpfr_set(made->low, low, MPFR_RNDD);
    mpfr_set(made->high, high, MPFR_RNDU);
    return arithmetic->arena->failed ? NULL : made;
}

static size_t bits_of(mpq_srcptr q)
{
    return mpz_sizeinbase(mpq_numref(q), 2) + mpz_sizeinbase(mpq_denref(q), 2);
}

static void enclose_form(mpq_srcptr square, const number *atom, long power, mpfr_ptr low, mpfr_ptr high)
{
    END(root_low);
    END(root_high);
    END(exponent);
    END(unit_low);
    END(unit_high);
    RATIONAL(size);
    mpq_abs(size, square);
    mpfr_set_q(root_low, size, MPFR_RNDD);
    mpfr_set_q(root_high, size, MPFR_RNDU);
    mpfr_sqrt(root_low, root_low, MPFR_RNDD);
    mpfr_sqrt(root_high, root_high, MPFR_RNDU);
    mpfr_set_si(exponent, power, MPFR_RNDN);
    mpfr_set_si(unit_low, 1, MPFR_RNDN);
    mpfr_set_si(unit_high, 1, MPFR_RNDN);
    if (atom)
        enclose(KM_OP_POWER, (mpfr_srcptr[]){atom->low, atom->high}, (mpfr_srcptr[]){exponent, exponent}, unit_low,
                unit_high);
    if (mpq_sgn(square) < 0) {
        mpfr_neg(unit_low, unit_low, MPFR_RNDN);
        mpfr_neg(unit_high, unit_high, MPFR_RNDN);
    }
    enclose(KM_OP_MULTIPLY, (mpfr_srcptr[]){root_low, root_high}, (mpfr_srcptr[]){unit_low, unit_high}, low, high);
}

/* The one object for sign(square) sqrt|square| atom^power. NULL if that is too long. */
static const km_exact *intern(km_arithmetic *arithmetic, mpq_srcptr square, const number *atom, long power)
{
    char key[MOST_BITS / 4 + 4 * KM_NUMBER_SIZE];
    END(low);
    END(high);
    if (bits_of(square) > MOST_BITS || labs(power) > MOST_POWER)
        return NULL;
    if (!atom || !power || !mpq_sgn(square)) {
        atom = NULL;
        power = 0;
    }
    if (power == 1 && !mpq_cmp_si(square, 1, 1))
        return &atom->exact;
    const size_t length = (size_t)gmp_snprintf(key, sizeof key, "%Qx %zu %ld", square, atom ? atom->serial : 0, power);
    const km_exact *known = recall(&arithmetic->forms, key, length);
    if (known)
        return known;
    enclose_form(square, atom, power, low, high);
    number *made = create(arithmetic, square, low, high);
    if (!made)
        return &arithmetic->unknown;
    made->atom = atom;
    made->power = power;
    return remember(&arithmetic->forms, key, length, &made->exact);
}

/* q = q |q|, the signed square. */
static void square_with_sign(mpq_ptr q)
{
    const int sign = mpq_sgn(q);
    mpq_mul(q, q, q);
    if (sign < 0)
        mpq_neg(q, q);
}

/* The inverse of that. False if the root is irrational. */
static bool root_with_sign(mpq_ptr root, mpq_srcptr square)
{
    const int sign = mpq_sgn(square);
    mpq_abs(root, square);
    const bool rational =
        mpz_root(mpq_numref(root), mpq_numref(root), 2) && mpz_root(mpq_denref(root), mpq_denref(root), 2);
    if (sign < 0)
        mpq_neg(root, root);
    return rational;
}

/* A number that is known only by its enclosure. The caller sees to it that each is made once. */
static const km_exact *new_atom(km_arithmetic *arithmetic, mpfr_srcptr low, mpfr_srcptr high,
                                const km_exact *logarithm_of)
{
    RATIONAL(one);
    mpq_set_si(one, 1, 1);
    number *made = create(arithmetic, one, low, high);
    if (!made)
        return &arithmetic->unknown;
    made->atom = made;
    made->power = 1;
    made->logarithm_of = logarithm_of;
    return remember(&arithmetic->forms, &made->serial, sizeof made->serial, &made->exact);
}

static bool is_infinite(const km_exact *a)
{
    return mpfr_inf_p(inside(a)->low);
}

static const km_exact *from_decimal(km_arithmetic *arithmetic, double value)
{
    char text[KM_NUMBER_SIZE], digits[KM_NUMBER_SIZE] = "";
    RATIONAL(q);
    RATIONAL(scale);
    const char *at = km_format_number(value, text), *point = strchr(text, '.');
    for (size_t count = 0; *at && *at != 'e'; at++)
        if (*at != '.')
            digits[count++] = *at;
    const long exponent = (*at ? strtol(at + 1, NULL, 10) : 0) - (point ? at - point - 1 : 0);
    mpq_set_str(q, digits, 10);
    mpz_ui_pow_ui(mpq_numref(scale), 10, (unsigned long)labs(exponent));
    (exponent < 0 ? mpq_div : mpq_mul)(q, q, scale);
    square_with_sign(q);
    return intern(arithmetic, q, NULL, 0);
}

const km_exact *km_exact_of(km_arithmetic *arithmetic, double value)
{
    END(end);
    const km_exact *known = isnan(value) ? &arithmetic->unknown : recall(&arithmetic->literals, &value, sizeof value);
    if (known)
        return known;
    mpfr_set_d(end, value, MPFR_RNDN);
    return remember(&arithmetic->literals, &value, sizeof value,
                    isinf(value) ? new_atom(arithmetic, end, end, NULL) : from_decimal(arithmetic, value));
}

/* By interval arithmetic: an atom, unless the interval is a point. */
static const km_exact *by_enclosure(km_op op, const number *a, const number *b)
{
    km_arithmetic *arithmetic = a->exact.arithmetic;
    END(low);
    END(high);
    RATIONAL(q);
    if (op == KM_OP_POWER && a->exact.sign < 0 && !km_is_whole(&b->exact))
        return &arithmetic->unknown;
    enclose(op, (mpfr_srcptr[]){a->low, a->high}, (mpfr_srcptr[]){b->low, b->high}, low, high);
    if (mpfr_equal_p(low, high) && !mpfr_regular_p(low))
        return km_exact_of(arithmetic, mpfr_get_d(low, MPFR_RNDN) + 0.0);
    if (!mpfr_equal_p(low, high) || labs(mpfr_get_exp(low)) > MOST_BITS / 4)
        return new_atom(arithmetic, low, high, op == KM_OP_LOG ? &a->exact : NULL);
    mpfr_get_q(q, low);
    square_with_sign(q);
    return intern(arithmetic, q, NULL, 0);
}

/* Each of the following gives NULL where it has no rule. Their operands are finite. */

/* a + b = a (1 + b/a), where b/a is rational. Any other sum has one order and sign, so that equal ones meet. */
static const km_exact *add(const number *a, const number *b)
{
    RATIONAL(q);
    if (a->exact.sign == 0 || b->exact.sign == 0)
        return a->exact.sign == 0 ? &b->exact : &a->exact;
    mpq_div(q, b->square, a->square);
    if (a->atom == b->atom && a->power == b->power && root_with_sign(q, q)) {
        mpz_add(mpq_numref(q), mpq_numref(q), mpq_denref(q));
        square_with_sign(q);
        mpq_mul(q, q, a->square);
        return intern(a->exact.arithmetic, q, a->atom, a->power);
    }
    if (fabs(a->exact.value) < fabs(b->exact.value))
        return km_plus(&b->exact, &a->exact);
    if (a->exact.sign < 0 && bits_of(a->square) < MOST_BITS)
        return km_negative(km_plus(km_negative(&a->exact), km_negative(&b->exact)));
    return NULL;
}

static const km_exact *multiply(const number *a, const number *b)
{
    km_arithmetic *arithmetic = a->exact.arithmetic;
    RATIONAL(q);
    RATIONAL(one);
    mpq_mul(q, a->square, b->square);
    if (!a->atom || !b->atom || a->atom == b->atom)
        return intern(arithmetic, q, a->atom ? a->atom : b->atom, a->power + b->power);
    if (a->atom->serial > b->atom->serial)
        return km_times(&b->exact, &a->exact);
    if (!mpq_cmp_si(a->square, 1, 1) && !mpq_cmp_si(b->square, 1, 1))
        return NULL;
    mpq_set_si(one, 1, 1);
    const km_exact *atoms =
                       km_times(intern(arithmetic, one, a->atom, a->power), intern(arithmetic, one, b->atom, b->power)),
                   *root = intern(arithmetic, q, NULL, 0);
    return root ? km_times(root, atoms) : NULL;
}

/* A whole power, or half an odd power of a positive rational. */
static const km_exact *raise_to(const number *a, const km_exact *power)
{
    RATIONAL(q);
    const bool whole = km_is_whole(power);
    const double times = whole ? power->coarse : km_exact_with(KM_OP_MULTIPLY, power, 2)->coarse;
    if (a->exact.sign == 0 || times != floor(times) || fabs(times) * (double)bits_of(a->square) > MOST_BITS)
        return NULL;
    mpq_set(q, a->square);
    if (!whole && (a->atom || a->exact.sign < 0 || !root_with_sign(q, q)))
        return NULL;
    mpz_pow_ui(mpq_numref(q), mpq_numref(q), (unsigned long)fabs(times));
    mpz_pow_ui(mpq_denref(q), mpq_denref(q), (unsigned long)fabs(times));
    if (times < 0)
        mpq_inv(q, q);
    return intern(a->exact.arithmetic, q, a->atom, a->power * (long)times);
}

/* exp(c log a) = a^c */
static const km_exact *exponential(const number *a)
{
    if (!a->atom || !a->atom->logarithm_of || a->power != 1)
        return NULL;
    return km_power(a->atom->logarithm_of, km_quotient(&a->exact, &a->atom->exact));
}

static const km_exact *by_rule(km_op op, const km_exact *a, const km_exact *b)
{
    const bool finite = !is_infinite(a) && !is_infinite(b);
    switch (op) {
    case KM_OP_ADD: return finite ? add(inside(a), inside(b)) : NULL;
    case KM_OP_MULTIPLY: return finite ? multiply(inside(a), inside(b)) : NULL;
    case KM_OP_POWER: return finite ? raise_to(inside(a), b) : NULL;
    case KM_OP_EXP: return exponential(inside(a));
    case KM_OP_SUBTRACT: return km_plus(a, km_negative(b));
    case KM_OP_DIVIDE: return km_times(a, km_exact_with(KM_OP_POWER, b, -1));
    case KM_OP_SQRT: return km_exact_with(KM_OP_POWER, a, 0.5);
    case KM_OP_ABS: return km_size(a);
    case KM_OP_MIN:
    case KM_OP_MAX:
    case KM_OP_EQUAL: break;
    default: return NULL;
    }
    const double order = km_exact_compare(a, b);
    if (isnan(order))
        return &a->arithmetic->unknown;
    if (op == KM_OP_EQUAL)
        return km_exact_of(a->arithmetic, order == 0);
    return (order < 0) == (op == KM_OP_MIN) ? a : b;
}

const km_exact *km_exact_operate(km_op op, const km_exact *a, const km_exact *b)
{
    b = b ? b : a;
    if (!km_is_known(a) || !km_is_known(b))
        return &a->arithmetic->unknown;
    const size_t key[] = {op, inside(a)->serial, inside(b)->serial};
    const km_exact *result = recall(&a->arithmetic->results, key, sizeof key);
    if (result)
        return result;
    result = by_rule(op, a, b);
    return remember(&a->arithmetic->results, key, sizeof key, result ? result : by_enclosure(op, inside(a), inside(b)));
}

double km_exact_compare(const km_exact *a, const km_exact *b)
{
    if (!km_is_known(a) || !km_is_known(b))
        return NAN;
    if (mpfr_less_p(inside(a)->high, inside(b)->low))
        return -1;
    if (mpfr_less_p(inside(b)->high, inside(a)->low))
        return 1;
    return a == b ? 0 : km_minus(a, b)->sign;
}

const km_exact *km_exact_constant(km_arithmetic *arithmetic, const km_node *node)
{
    const double agreement = 1e-6; /* less than this, and cancellation has made the computed kernel another one */
    if (node->kind == KM_NODE_NUMBER && node->text) /* pi, as a multiple of the atom that acos(K) has at K = 0 */
        return km_exact_with(KM_OP_MULTIPLY, km_exact_operate(KM_OP_ACOS, km_exact_of(arithmetic, 0), NULL), 2);
    const km_exact *exact =
        node->count ? km_exact_constant(arithmetic, node->children[0]) : km_exact_of(arithmetic, node->value);
    if (node->count == 1)
        exact = node->kind == KM_NODE_NEGATE ? km_negative(exact) : km_exact_operate(node->op, exact, NULL);
    for (size_t k = 1; k < node->count; k++)
        exact = km_exact_operate(node->op, exact, km_exact_constant(arithmetic, node->children[k]));
    const bool close = fabs(exact->value - node->value) <= agreement * fabs(node->value) && isfinite(node->value) &&
                       (exact->sign == 0) == (node->value == 0);
    return close ? exact : &arithmetic->unknown;
}
