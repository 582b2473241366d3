/* Interval arithmetic on forms, with exact ends. An end that cannot be worked out is infinite. */
#include "kernel/named.h"
#include "kernel/proof/form.h"

static km_interval literal(km_arithmetic *arithmetic, double low, double high)
{
    return (km_interval){km_exact_of(arithmetic, low), km_exact_of(arithmetic, high)};
}

static km_interval anything(km_arithmetic *arithmetic)
{
    return literal(arithmetic, -INFINITY, INFINITY);
}

/* Replaces an unknown end by that of `widest`. */
static km_interval within(km_interval a, km_interval widest)
{
    return (km_interval){km_is_known(a.low) ? a.low : widest.low, km_is_known(a.high) ? a.high : widest.high};
}

static km_interval hull(km_interval a, km_interval b)
{
    return (km_interval){km_exact_operate(KM_OP_MIN, a.low, b.low), km_exact_operate(KM_OP_MAX, a.high, b.high)};
}

static km_interval between(const km_exact *a, const km_exact *b)
{
    return hull((km_interval){a, a}, (km_interval){b, b});
}

/* An infinite end is never reached, so 0 times it is 0. */
static const km_exact *times(const km_exact *a, const km_exact *b)
{
    return a->sign == 0 ? a : b->sign == 0 ? b : km_times(a, b);
}

static km_interval multiply(km_interval a, km_interval b)
{
    return hull(between(times(a.low, b.low), times(a.low, b.high)),
                between(times(a.high, b.low), times(a.high, b.high)));
}

static km_interval size_of(km_interval a)
{
    return (km_interval){km_exact_with(KM_OP_MAX, km_exact_operate(KM_OP_MAX, a.low, km_negative(a.high)), 0),
                         km_exact_operate(KM_OP_MAX, a.high, km_negative(a.low))};
}

static km_interval raise_to(km_interval a, const km_exact *power)
{
    if (!km_is_whole(power))
        a.low = km_exact_with(KM_OP_MAX, a.low, 0);
    else if (fmod(power->coarse, 2) == 0)
        a = size_of(a);
    if (power->sign < 0 && a.low->sign < 0 && a.high->sign >= 0)
        return anything(power->arithmetic);
    return between(km_power(a.low, power), km_power(a.high, power));
}

static km_interval at_ends(km_op op, km_interval a, km_interval b)
{
    const bool binary = op >= KM_OP_ADD;
    return (km_interval){km_exact_operate(op, a.low, binary ? b.low : NULL),
                         km_exact_operate(op, a.high, binary ? b.high : NULL)};
}

static km_interval of_function(km_arithmetic *arithmetic, const km_formula *form)
{
    km_interval a = form->parts[0].form->range;
    const km_interval b = form->parts[form->count - 1].form->range, whole_line = anything(arithmetic);
    switch (form->op) {
    case KM_OP_ABS: return size_of(a);
    case KM_OP_COSH: return at_ends(form->op, size_of(a), b);
    case KM_OP_LOG: return at_ends(form->op, (km_interval){km_exact_with(KM_OP_MAX, a.low, 0), a.high}, b);
    case KM_OP_SIN:
    case KM_OP_COS: return literal(arithmetic, -1, 1);
    case KM_OP_ASIN:
    case KM_OP_ACOS:
        a = at_ends(form->op, (km_interval){km_exact_with(KM_OP_MAX, a.low, -1), km_exact_with(KM_OP_MIN, a.high, 1)},
                    b);
        return between(a.low, a.high);
    case KM_OP_EQUAL: return literal(arithmetic, 0, 1);
    case KM_OP_COSINE: return form->sides == KM_IN_BOTH ? whole_line : literal(arithmetic, 0, 1);
    case KM_OP_POWER: return a.low->sign >= 0 ? literal(arithmetic, 0, INFINITY) : whole_line;
    default: /* the others rise on the whole line */
        return within(at_ends(form->op, a, b), at_ends(form->op, whole_line, whole_line));
    }
}

static km_interval over_features(km_arithmetic *arithmetic, const km_premises *premises, const km_formula *form)
{
    const km_interval each = form->parts[0].form->range;
    const double count = (double)form->scope->count;
    const km_interval terms = premises->dimension || form->scope->features ? literal(arithmetic, count, count)
                                                                           : literal(arithmetic, 1, INFINITY);
    if (form->op == KM_OP_ADD)
        return multiply(each, terms);
    const km_exact *size = size_of(each).high, *most = size->coarse <= 1 ? size : km_power(size, terms.high);
    if (each.low->sign < 0)
        return (km_interval){km_negative(most), most};
    return (km_interval){km_exact_of(arithmetic, each.low->coarse >= 1), most};
}

static km_interval of_parts(km_arithmetic *arithmetic, const km_formula *form)
{
    km_interval range = {form->constant, form->constant};
    if (form->kind != KM_FORM_SUM)
        range = form->kind == KM_FORM_PRODUCT ? literal(arithmetic, 1, 1) : form->parts[0].form->range;
    for (size_t k = 0; k < form->count; k++) {
        const km_weighted_form part = form->parts[k];
        if (form->kind == KM_FORM_SUM)
            range = at_ends(KM_OP_ADD, range, multiply(part.form->range, (km_interval){part.weight, part.weight}));
        else if (form->kind == KM_FORM_PRODUCT)
            range = multiply(range, within(raise_to(part.form->range, part.weight), anything(arithmetic)));
        else
            range = hull(range, part.form->range);
    }
    return range;
}

static km_interval range_of(km_arithmetic *arithmetic, const km_premises *premises, const km_formula *form)
{
    switch (form->kind) {
    case KM_FORM_FUNCTION: return of_function(arithmetic, form);
    case KM_FORM_OVER: return over_features(arithmetic, premises, form);
    case KM_FORM_POINT: /* a width or a learned map moves it out of the domain */
        return premises->domain && !form->scope ? literal(arithmetic, premises->low, premises->high)
                                                : anything(arithmetic);
    case KM_FORM_OPAQUE:
        return form->sides != KM_IN_BOTH && form->node->definition->axiom ? literal(arithmetic, 0, INFINITY)
                                                                          : anything(arithmetic);
    default: return of_parts(arithmetic, form);
    }
}

km_interval km_form_range(km_algebra *algebra, const km_formula *form)
{
    return within(range_of(&algebra->arithmetic, &algebra->premises, form), anything(&algebra->arithmetic));
}
