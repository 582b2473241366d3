/* Two claims prove each other here.
 *
 * - The floor of T is a number c such that T - c is a kernel, or the unknown number if none is found. So T is a kernel
 * if c >= 0.
 * - N is of negative type if it is symmetric and c'Nc <= 0 whenever c sums to 0, as is any constant less a kernel.
 *
 * Both a kernel K and such an N are bounded by their diagonals: K(x,z)^2 <= K(x,x) K(z,z), and
 * 2 N(x,z) >= N(x,x) + N(z,z). So a theorem's conditions need only hold where z = x. See Berg, Christensen and Ressel,
 * Harmonic Analysis on Semigroups, chapter 3. */
#include "kernel/proof/theorems.h"

#include "kernel/named.h"

typedef km_weighted_form part;

static const km_exact *floor_of(km_deduction *d, const km_formula *t);
static bool is_of_negative_type(km_deduction *d, const km_formula *n);

static const km_exact *literal(km_deduction *d, double value)
{
    return km_literal(&d->algebra, value);
}

static const km_exact *none(km_deduction *d)
{
    return literal(d, NAN);
}

static const km_formula *negated(km_deduction *d, const km_formula *t)
{
    return km_form_scale(&d->algebra, literal(d, -1), t);
}

static const km_formula *swapped(km_deduction *d, const km_formula *t)
{
    return km_form_substitute(&d->algebra, t, KM_IN_Z, KM_IN_X);
}

static km_interval on_diagonal(km_deduction *d, const km_formula *t)
{
    return km_form_substitute(&d->algebra, t, KM_IN_X, KM_IN_X)->range;
}

/* Whether b(z) is a(x) at the other point. */
static bool are_twins(km_deduction *d, const km_formula *a, const km_formula *b)
{
    return a->sides != KM_IN_BOTH && km_is_known(a->constant) && swapped(d, a) == b;
}

/* The terms or the factors that depend on just these points. */
static const km_formula *restrict_to(km_deduction *d, const km_formula *t, uint32_t sides)
{
    const bool sum = t->kind == KM_FORM_SUM;
    const km_formula *kept = km_form_number(&d->algebra, literal(d, !sum));
    for (size_t k = 0; k < t->count; k++)
        if (t->parts[k].form->sides == sides)
            kept = sum ? km_form_add(&d->algebra, kept, t->parts[k].weight, t->parts[k].form)
                       : km_form_product(&d->algebra, (part[]){{kept, literal(d, 1)}, t->parts[k]}, 2);
    return kept;
}

/* The one factor that depends on the points, where the others are only a list's numbers; else the form itself. */
static part without_lists(km_deduction *d, const km_formula *t)
{
    const part whole = {t, literal(d, 1)}, *found = NULL;
    if (t->kind != KM_FORM_PRODUCT)
        return whole;
    for (const part *factor = t->parts; factor < t->parts + t->count; factor++) {
        if (factor->form->sides && found)
            return whole;
        found = factor->form->sides ? factor : found;
    }
    return found ? *found : whole;
}

/* Whether it is g(x) - g(z). */
static bool is_difference(km_deduction *d, const km_formula *t)
{
    const part inner = without_lists(d, t);
    if (inner.form != t)
        return inner.weight->coarse == 1 && is_difference(d, inner.form);
    if (t->kind == KM_FORM_OVER)
        return t->op == KM_OP_ADD && is_difference(d, t->parts[0].form);
    if (t->kind != KM_FORM_SUM || t->constant->sign != 0 || restrict_to(d, t, 0)->count)
        return false;
    for (const part *term = t->parts; term < t->parts + t->count; term++)
        if (term->form->sides == KM_IN_BOTH && !is_difference(d, term->form))
            return false;
    return are_twins(d, restrict_to(d, t, KM_IN_X), negated(d, restrict_to(d, t, KM_IN_Z)));
}

/* The same, up to its sign, which an even function does not see. */
static bool is_gap(km_deduction *d, const km_formula *t)
{
    if (km_is_multiple(t))
        t = t->parts[0].form;
    const part inner = without_lists(d, t);
    return inner.weight->coarse == 1 &&
           is_difference(d, km_is_function(inner.form, KM_OP_ABS) ? inner.form->parts[0].form : t);
}

static bool are_twin_arguments(km_deduction *d, const km_formula *call)
{
    return are_twins(d, call->parts[0].form, call->parts[1].form);
}

/* Whether it is min(f(x), f(z)), perhaps under a cap. */
static bool is_least_of_twins(km_deduction *d, const km_formula *t)
{
    if (!km_is_function(t, KM_OP_MIN))
        return false;
    const km_formula *a = t->parts[0].form, *b = t->parts[1].form;
    return km_is_number(a) || km_is_number(b) ? is_least_of_twins(d, km_is_number(a) ? b : a) : are_twins(d, a, b);
}

static bool infer(km_deduction *d, const km_formula *t, bool of_negative_type, const char *reason)
{
    if (KM_RESERVE(d->algebra.arena, d->inferences, d->count + 1))
        d->inferences[d->count++] = (km_inference){t, of_negative_type, reason};
    return true;
}

/* Records that T is a kernel, once a floor below 0 is made up, and returns the floor. */
static const km_exact *conclude(km_deduction *d, const km_formula *t, const km_exact *floor, const char *reason)
{
    if (!isfinite(floor->value))
        return none(d);
    infer(d, km_form_sum(&d->algebra, km_negative(km_exact_with(KM_OP_MIN, floor, 0)), &(part){t, literal(d, 1)}, 1),
          false, reason);
    return floor;
}

/* If -T is of negative type, then T(x,z) - T(x,0) - T(0,z) + T(0,0) is a kernel. So T has the floor c if T(x,0) = c. */
static const km_exact *floor_by_anchor(km_deduction *d, const km_formula *t)
{
    const km_premises *premises = &d->algebra.premises;
    const km_formula *at_origin = km_form_substitute(&d->algebra, t, KM_IN_X, 0);
    if (!restrict_to(d, t, KM_IN_X)->sides || !km_is_number(at_origin) ||
        (premises->domain && (premises->low > 0 || premises->high < 0)) || !is_of_negative_type(d, negated(d, t)))
        return none(d);
    return conclude(d, t, at_origin->constant, "N(x,0) + N(0,z) - N(x,z) - N(0,0) for N of negative type (Schoenberg)");
}

/* Whether it is a constant plus a multiple of min(f(x), f(z)) - w f(x) f(z), where 0 <= w f <= 1. */
static bool is_bridge(km_deduction *d, const km_formula *t)
{
    const size_t at = !km_is_function(t->parts[0].form, KM_OP_MIN);
    if (t->count != 2 || !km_is_function(t->parts[at].form, KM_OP_MIN) || !are_twin_arguments(d, t->parts[at].form))
        return false;
    const part least = t->parts[at], product = t->parts[!at];
    return product.form == km_form_times(&d->algebra, least.form->parts[0].form, least.form->parts[1].form) &&
           least.form->range.low->sign >= 0 && product.weight->sign < 0 &&
           km_exact_compare(km_times(km_size(product.weight), least.form->range.high), least.weight) <= 0;
}

/* The terms that have no floor alone may have one together. */
static const km_exact *floor_of_sum(km_deduction *d, const km_formula *t)
{
    const km_formula *rest = km_form_number(&d->algebra, literal(d, 0));
    const km_exact *floor = t->constant;
    if (is_bridge(d, t))
        return conclude(d, t, t->constant, "min(f(x), f(z)) times min(1 - f(x), 1 - f(z)), for f from 0 to 1");
    for (const part *term = t->parts; term < t->parts + t->count; term++) {
        const km_exact *term_floor = floor_of(d, term->weight->sign < 0 ? negated(d, term->form) : term->form);
        if (km_is_known(term_floor))
            floor = km_plus(floor, km_times(km_size(term->weight), term_floor));
        else
            rest = km_form_add(&d->algebra, rest, term->weight, term->form);
    }
    floor = km_plus(floor, km_is_number(rest) ? rest->constant : floor_by_anchor(d, rest));
    return floor->sign < 0 || rest == t || km_is_multiple(t)
               ? floor
               : conclude(d, t, floor, "a sum of kernels, with weights of 0 or more");
}

/* B^p for B = b - K, or with p = 0 log B: the series in K converges where B > 0, and for p > 0 at B = 0 too. Only
 * a whole power is defined past that. Returns b, if there is one. */
static const km_exact *centre_of_series(km_deduction *d, const km_formula *base, const km_exact *p)
{
    const km_interval diagonal = on_diagonal(d, base);
    const bool inside = (p->sign >= 0 || !km_is_whole(p) || diagonal.low->sign >= 0) &&
                        (p->sign > 0 ? diagonal.high->sign >= 0 : diagonal.high->sign > 0);
    const km_exact *centre = inside ? km_negative(floor_of(d, negated(d, base))) : none(d);
    return centre->sign > 0 ? centre : none(d);
}

#define SERIES "a power series with no negative coefficient in a kernel"
#define OVERLAP "the min of values that are not negative, which is the overlap of two intervals"
#define TENT "convex and falling in a distance on the line (Polya)"
#define WITHIN_RADIUS SERIES ", inside its radius"

/* Of -t. */
static const km_exact *floor_of_negation(km_deduction *d, const km_formula *t, const km_formula *negation)
{
    const part inner = t->count == 1 ? t->parts[0] : (part){t, literal(d, 0)};
    const bool power = t->kind == KM_FORM_PRODUCT;
    if (!t->sides)
        return km_negative(t->range.high);
    if (km_is_function(t, KM_OP_LOG))
        return conclude(d, negation,
                        km_negative(km_exact_operate(KM_OP_LOG, centre_of_series(d, inner.form, literal(d, 0)), NULL)),
                        WITHIN_RADIUS);
    if (km_is_function(t, KM_OP_MAX) && are_twin_arguments(d, t))
        return conclude(d, negation, km_negative(t->range.high), OVERLAP);
    if (km_is_function(t, KM_OP_ABS) && is_gap(d, t))
        return conclude(d, negation, km_negative(t->range.high), TENT);
    if (power && inner.weight->sign > 0 && inner.weight->coarse < 1)
        return conclude(d, negation, km_negative(km_power(centre_of_series(d, inner.form, inner.weight), inner.weight)),
                        WITHIN_RADIUS);
    if (power && inner.weight->coarse == 2 && km_is_function(inner.form, KM_OP_SIN) &&
        is_gap(d, inner.form->parts[0].form))
        return conclude(d, negation, literal(d, -1), "the square of the cosine of a difference (Bochner)");
    if (!km_is_function(t, KM_OP_ACOS) || !(on_diagonal(d, inner.form).low->coarse <= 1))
        return none(d);
    const km_exact *centre = floor_of(d, inner.form);
    return centre->sign >= 0
               ? conclude(d, negation, km_negative(km_exact_operate(KM_OP_ACOS, centre, NULL)), WITHIN_RADIUS)
               : none(d);
}

static const km_exact *floor_of_function(km_deduction *d, const km_formula *t)
{
    const km_formula *a = t->parts[0].form, *b = t->parts[t->count - 1].form;
    const km_exact *centre = NULL;
    switch (t->op) {
    case KM_OP_EXP:
        centre = floor_of(d, a);
        if (km_is_known(centre))
            return conclude(d, t, km_exact_operate(KM_OP_EXP, centre, NULL),
                            "the exponential of a kernel, by its power series");
        return is_of_negative_type(d, negated(d, a))
                   ? conclude(d, t, literal(d, 0), "exp(-N) for N of negative type (Schoenberg)")
                   : none(d);
    case KM_OP_ASIN:
    case KM_OP_SINH:
    case KM_OP_COSH:
        centre = t->op != KM_OP_ASIN || on_diagonal(d, a).low->coarse <= 1 ? floor_of(d, a) : none(d);
        return centre->sign >= 0
                   ? conclude(d, t, km_exact_operate(t->op, centre, NULL), t->op == KM_OP_ASIN ? WITHIN_RADIUS : SERIES)
                   : none(d);
    case KM_OP_COS:
        return is_gap(d, a) ? conclude(d, t, literal(d, 0), "the cosine of a difference g(x) - g(z) (Bochner)")
                            : none(d);
    case KM_OP_COSINE:
        return floor_of(d, a)->sign >= 0
                   ? conclude(d, t, literal(d, 0), "f(x) K(x,z) f(z) for a kernel K, with f(x) = 1/sqrt(K(x,x))")
                   : none(d);
    case KM_OP_MIN: return is_least_of_twins(d, t) ? conclude(d, t, t->range.low, OVERLAP) : none(d);
    case KM_OP_EQUAL:
        return are_twin_arguments(d, t) ? conclude(d, t, literal(d, 0), "an inner product of indicators") : none(d);
    case KM_OP_MAX: { /* max(0, h - |gap|) */
        const km_formula *tent = km_is_number(a) ? b : a, *ground = km_is_number(a) ? a : b;
        const bool falls = tent->kind == KM_FORM_SUM && tent->count == 1 && tent->parts[0].weight->sign < 0 &&
                           km_is_function(tent->parts[0].form, KM_OP_ABS) && is_gap(d, tent->parts[0].form);
        return falls && km_is_number(ground) ? conclude(d, t, ground->constant, TENT) : none(d);
    }
    default: return none(d);
    }
}

#define MONOTONE "a completely monotone function of a non-negative N of negative type (Schoenberg)"

static const km_exact *floor_of_power(km_deduction *d, const km_formula *t, part power)
{
    const km_formula *base = power.form;
    const km_exact *p = power.weight;
    const bool whole = km_is_whole(p);
    if (p->sign > 0 && is_least_of_twins(d, base) && base->range.low->sign >= 0)
        return conclude(d, t, km_power(base->range.low, p), "the min of powers that are not negative");
    if (p->sign > 0) {
        const km_exact *floor = whole ? floor_of(d, base) : none(d);
        return floor->sign >= 0 ? conclude(d, t, km_power(floor, p), "a whole power of a kernel") : none(d);
    }
    const size_t steps = d->count;
    const km_exact *centre = centre_of_series(d, base, p);
    if (km_is_known(centre))
        return conclude(d, t, km_power(centre, p), WITHIN_RADIUS);
    d->count = steps;
    if (km_is_function(base, KM_OP_COSH)) { /* log cosh sqrt(N) is a Bernstein function of N */
        const km_formula *square = km_form_power(&d->algebra, base->parts[0].form, literal(d, 2));
        return is_of_negative_type(d, square) ? conclude(d, t, literal(d, 0), MONOTONE) : none(d);
    }
    const km_interval diagonal = on_diagonal(d, base);
    return (!whole || diagonal.low->sign >= 0) && diagonal.high->sign > 0 && is_of_negative_type(d, base)
               ? conclude(d, t, literal(d, 0), MONOTONE)
               : none(d);
}

/* Whether P(r) exp(-s r) is a sum of Matern's kernels of the orders 1/2, 3/2, ..., with weights of 0 or more. That of
 * order k + 1/2 has the polynomial sum_j m_j (s r)^j, where m_0 = 1 and m_j = m_(j-1) 2 (k - j + 1) / (j (2k - j + 1)).
 */
static bool is_matern_sum(km_deduction *d, const km_formula *polynomial, const km_formula *r, const km_exact *s)
{
    enum { MOST_ORDER = 6 };
    const km_exact *left[MOST_ORDER + 1] = {polynomial->constant}, *m[MOST_ORDER + 1] = {literal(d, 1)};
    size_t matched = 0;
    for (int j = 1; j <= MOST_ORDER; j++) {
        left[j] = literal(d, 0);
        for (const part *term = polynomial->parts; term < polynomial->parts + polynomial->count; term++)
            if (term->form == km_form_power(&d->algebra, r, literal(d, j))) {
                left[j] = km_quotient(term->weight, km_power(s, literal(d, j)));
                matched++;
            }
    }
    if (matched != polynomial->count)
        return false;
    for (int k = MOST_ORDER; k >= 0; k--) {
        for (int j = 1; j <= k; j++)
            m[j] = km_times(m[j - 1], km_quotient(literal(d, 2 * (k - j + 1)), literal(d, j * (2 * k - j + 1))));
        const km_exact *weight = km_quotient(left[k], m[k]);
        if (!(weight->sign >= 0))
            return false;
        for (int j = 0; j < k; j++)
            left[j] = km_minus(left[j], km_times(weight, m[j]));
    }
    return true;
}

/* Finds a polynomial factor whose partner is a term of the exponential factor, and returns the two together. */
static const km_formula *find_matern(km_deduction *d, const km_formula *t)
{
    km_algebra *algebra = &d->algebra;
    for (const part *decay = t->parts; decay < t->parts + t->count; decay++) {
        const km_formula *exponent = km_is_function(decay->form, KM_OP_EXP) ? decay->form->parts[0].form : NULL;
        if (!exponent || exponent->kind != KM_FORM_SUM)
            continue;
        for (size_t k = 0; k < exponent->count * t->count; k++) {
            const part r = exponent->parts[k / t->count], factor = t->parts[k % t->count];
            const km_exact *copies = literal(d, floor(factor.weight->coarse));
            if (factor.form->kind == KM_FORM_SUM && copies->sign > 0 && r.weight->sign < 0 &&
                r.form->range.low->sign >= 0 &&
                is_matern_sum(d, factor.form, r.form, km_quotient(km_size(r.weight), copies)) &&
                is_of_negative_type(d, km_form_power(algebra, r.form, literal(d, 2))))
                return km_form_times(
                    algebra, km_form_power(algebra, factor.form, copies),
                    km_form_function(algebra, KM_OP_EXP, km_form_scale(algebra, r.weight, r.form), NULL));
        }
    }
    return NULL;
}

#define SCHUR "a product of kernels (Schur)"

static const km_exact *floor_of_product(km_deduction *d, const km_formula *t)
{
    km_algebra *algebra = &d->algebra;
    const km_formula *of_x = restrict_to(d, t, KM_IN_X), *rest = restrict_to(d, t, KM_IN_BOTH);
    const km_exact *scale = restrict_to(d, t, 0)->range.low;
    if (rest != t) {
        const km_exact *floor =
            scale->sign >= 0 && are_twins(d, of_x, restrict_to(d, t, KM_IN_Z)) ? floor_of(d, rest) : none(d);
        const char *reason = !of_x->sides  ? "a non-negative multiple of a kernel"
                             : rest->sides ? "f(x) K(x,z) f(z) for a kernel K"
                                           : "f(x) f(z) for a function f";
        return floor->sign >= 0 ? conclude(d, t, literal(d, 0), reason) : none(d);
    }
    if (t->count == 1)
        return floor_of_power(d, t, t->parts[0]);
    const km_formula *matern = find_matern(d, t);
    if (matern) {
        const km_formula *others = km_form_times(algebra, t, km_form_power(algebra, matern, literal(d, -1)));
        conclude(d, matern, literal(d, 0), "Matern's kernel, " MONOTONE);
        if (!(floor_of(d, others)->sign >= 0))
            return none(d);
        return matern == t ? literal(d, 0) : conclude(d, t, literal(d, 0), SCHUR);
    }
    const km_exact *floor = literal(d, 1);
    for (size_t k = 0; k < t->count; k++) {
        const km_exact *factor_floor = floor_of(d, km_form_power(algebra, t->parts[k].form, t->parts[k].weight));
        if (!(factor_floor->sign >= 0))
            return none(d);
        floor = km_times(floor, factor_floor);
    }
    return conclude(d, t, floor, SCHUR);
}

static const km_exact *floor_over_features(km_deduction *d, const km_formula *t)
{
    const km_exact *floor = floor_of(d, t->parts[0].form);
    if (!(floor->sign >= 0))
        return none(d);
    return t->op == KM_OP_ADD
               ? conclude(d, t, literal(d, 0), "a sum of kernels over the coordinates")
               : conclude(d, t, literal(d, floor->coarse >= 1), "a product of kernels over the coordinates (Schur)");
}

static const km_exact *find_floor(km_deduction *d, const km_formula *t)
{
    switch (t->kind) {
    case KM_FORM_SUM:
        return km_is_multiple(t) && t->parts[0].weight->coarse == -1 ? floor_of_negation(d, t->parts[0].form, t)
                                                                     : floor_of_sum(d, t);
    case KM_FORM_PRODUCT: return floor_of_product(d, t);
    case KM_FORM_FUNCTION: return floor_of_function(d, t);
    case KM_FORM_OVER: return floor_over_features(d, t);
    case KM_FORM_OPAQUE:
        return t->node->definition->axiom ? conclude(d, t, literal(d, 0), t->node->definition->axiom) : none(d);
    default: return none(d);
    }
}

/* Starts on a claim, unless it has failed before. */
static bool may_try(km_deduction *d, const km_formula *t, bool of_negative_type)
{
    const uint32_t claim[] = {t->number, of_negative_type};
    return !km_is_exhausted(&d->algebra) && km_dictionary_find(&d->refuted, claim, sizeof claim) == KM_NONE;
}

static void retract(km_deduction *d, const km_formula *t, bool of_negative_type, size_t steps)
{
    const uint32_t claim[] = {t->number, of_negative_type};
    km_dictionary_add(d->algebra.arena, &d->refuted, claim, sizeof claim);
    d->count = steps;
}

static const km_exact *floor_of(km_deduction *d, const km_formula *t)
{
    const size_t steps = d->count;
    if (!t->sides)
        return isfinite(t->range.low->value) ? t->range.low : none(d);
    const km_exact *floor = t->sides == KM_IN_BOTH && may_try(d, t, false) ? find_floor(d, t) : none(d);
    if (!km_is_known(floor))
        retract(d, t, false, steps);
    return floor;
}

#define BERNSTEIN "a Bernstein function of a non-negative N of negative type (Schoenberg)"

/* (f(x) - f(z))^2 / (f(x) + f(z)), for f >= 0. It is f(x) + f(z) less the kernel 4 f(x) f(z) / (f(x) + f(z)). */
static bool is_chi_squared(km_deduction *d, const km_formula *n)
{
    const size_t top = n->parts[0].weight->coarse != 2;
    const part above = n->parts[top], below = n->parts[!top];
    if (above.weight->coarse != 2 || below.weight->coarse != -1 || above.form->kind != KM_FORM_SUM ||
        below.form->kind != KM_FORM_SUM)
        return false;
    const km_formula *f = restrict_to(d, below.form, KM_IN_X), *g = swapped(d, f);
    const km_formula *gap = km_form_minus(&d->algebra, f, g);
    return f->range.low->sign >= 0 && below.form == km_form_add(&d->algebra, f, literal(d, 1), g) &&
           (above.form == gap || above.form == negated(d, gap));
}

static const char *negative_type_of_product(km_deduction *d, const km_formula *n)
{
    const part inner = without_lists(d, n);
    if (inner.form == n)
        return n->count == 2 && is_chi_squared(d, n) ? "the chi-squared distance between values that are not negative"
                                                     : NULL;
    if (n->count > 1)
        return restrict_to(d, n, 0)->range.low->sign >= 0 &&
                       is_of_negative_type(d, km_form_power(&d->algebra, inner.form, inner.weight))
                   ? "a non-negative multiple of such a term"
                   : NULL;
    if (inner.weight->sign > 0 && inner.weight->coarse <= 2 &&
        (km_is_function(inner.form, KM_OP_ABS) || inner.weight->coarse == 2) && is_gap(d, inner.form))
        return "a power p of a distance on the line, with 0 < p <= 2";
    return inner.weight->sign > 0 && inner.weight->coarse < 1 && on_diagonal(d, inner.form).high->sign >= 0 &&
                   is_of_negative_type(d, inner.form)
               ? BERNSTEIN
               : NULL;
}

static const char *negative_type_of_sum(km_deduction *d, const km_formula *n)
{
    if (!are_twins(d, restrict_to(d, n, KM_IN_X), restrict_to(d, n, KM_IN_Z)))
        return NULL;
    if (km_is_multiple(n) && n->parts[0].weight->coarse == -1)
        return is_least_of_twins(d, n->parts[0].form) ? "half a distance on the line, less f(x) + f(z)" : NULL;
    for (const part *term = n->parts; term < n->parts + n->count; term++)
        if (term->form->sides == KM_IN_BOTH &&
            !is_of_negative_type(d, term->weight->sign < 0 ? negated(d, term->form) : term->form))
            return NULL;
    return "a sum of such terms, of constants, and of any f(x) + f(z)";
}

static const char *find_negative_type(km_deduction *d, const km_formula *n)
{
    if (n->kind == KM_FORM_SUM)
        return negative_type_of_sum(d, n);
    if (n->kind == KM_FORM_PRODUCT)
        return negative_type_of_product(d, n);
    const km_formula *a = n->count ? n->parts[0].form : NULL;
    if (a && n->kind == KM_FORM_OVER)
        return n->op == KM_OP_ADD && is_of_negative_type(d, a) ? "a sum of such terms over the coordinates" : NULL;
    if (a && km_is_function(n, KM_OP_ABS))
        return is_difference(d, a) ? "a distance on the line" : NULL;
    if (a && km_is_function(n, KM_OP_MAX))
        return are_twin_arguments(d, n) ? "half a distance on the line, plus f(x) + f(z)" : NULL;
    return a && km_is_function(n, KM_OP_LOG) && on_diagonal(d, a).high->sign > 0 && is_of_negative_type(d, a)
               ? BERNSTEIN
               : NULL;
}

static bool is_of_negative_type(km_deduction *d, const km_formula *n)
{
    const size_t steps = d->count;
    if (!n->sides)
        return km_is_known(n->constant);
    if (n->sides == KM_IN_BOTH && may_try(d, n, true)) {
        const char *reason = find_negative_type(d, n);
        if (reason)
            return infer(d, n, true, reason);
        d->count = steps;
        /* A sum has had its terms tried, and its own floor would ask this question again. */
        if ((n->kind != KM_FORM_SUM || n->count == 1) && km_is_known(floor_of(d, negated(d, n))))
            return infer(d, n, true, "a constant less a kernel");
    }
    retract(d, n, true, steps);
    return false;
}

bool km_deduce_kernel(km_deduction *deduction, const km_formula *t)
{
    const size_t steps = deduction->count;
    if (floor_of(deduction, t)->sign >= 0)
        return t->sides || infer(deduction, t, false, "a non-negative constant");
    deduction->count = steps;
    return false;
}
