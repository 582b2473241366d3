/* Makes forms, and simplifies them as it does. */
#include "kernel/proof/form.h"

#include <stdlib.h>

typedef km_weighted_form part;

void km_algebra_start(km_algebra *algebra, km_arena *arena, km_premises premises, uint32_t first_feature)
{
    *algebra = (km_algebra){arena, premises, first_feature};
    km_arithmetic_start(&algebra->arithmetic, arena);
    algebra->undefined = (km_formula){KM_FORM_SUM, .constant = km_literal(algebra, NAN), .number = KM_NONE,
                                      .range = {km_literal(algebra, -INFINITY), km_literal(algebra, INFINITY)}};
}

bool km_is_exhausted(km_algebra *algebra)
{
    enum { MOST_EFFORT = 300000, MOST_NUMBERS = 20000 }; /* each takes a fraction of a second */
    return ++algebra->effort > MOST_EFFORT || algebra->arithmetic.forms.keys.count > MOST_NUMBERS ||
           algebra->arena->failed;
}

/* A negative base takes only a whole power. So a power must be plainly whole or not, in double as well. */
static bool is_plain_power(const km_exact *power)
{
    return km_is_whole(power) || (!isnan(power->coarse) && power->value != floor(power->value));
}

const km_formula *km_form_intern(km_algebra *algebra, km_formula form)
{
    KM_SCRATCH(scratch);
    const km_formula *undefined = &algebra->undefined;
    km_buffer key = {.arena = &scratch};
    form.constant = form.constant ? form.constant : km_literal(algebra, 0);
    bool defined = isfinite(form.constant->value);
    for (size_t k = 0; k < form.count; k++) {
        form.sides |= form.parts[k].form->sides;
        defined &= isfinite(form.parts[k].weight->value) && form.parts[k].form != undefined;
    }
    algebra->effort += form.count;
    if (!defined || km_is_exhausted(algebra))
        return undefined;
    km_append_bytes(&key, (const char *)&form, offsetof(km_formula, count));
    if (form.count)
        km_append_bytes(&key, (const char *)form.parts, form.count * sizeof *form.parts);
    algebra->arena->failed |= scratch.failed;
    const size_t known = algebra->keys.count;
    form.number = scratch.failed ? KM_NONE : km_dictionary_add(algebra->arena, &algebra->keys, key.text, key.length);
    if (form.number < known)
        return algebra->forms[form.number];
    if (form.number == KM_NONE || !km_reserve(algebra->arena, &algebra->forms, known + 1, sizeof(km_formula *)))
        return undefined;
    form.range = km_form_range(algebra, &form);
    form.parts = form.count ? km_clone(algebra->arena, form.parts, form.count, sizeof *form.parts) : NULL;
    algebra->forms[known] = km_clone(algebra->arena, &form, 1, sizeof form);
    return algebra->arena->failed ? undefined : algebra->forms[known];
}

const km_formula *km_form_number(km_algebra *algebra, const km_exact *value)
{
    return km_form_intern(algebra, (km_formula){KM_FORM_SUM, .constant = value});
}

typedef struct {
    km_arena arena;
    size_t count;
    part *parts;
} part_list;

static void end_list(part_list *list)
{
    km_arena_free(&list->arena);
}

#define PART_LIST(name) part_list name __attribute__((cleanup(end_list))) = {0}

static void push(km_algebra *algebra, part_list *list, const km_formula *form, const km_exact *weight)
{
    if (KM_RESERVE(&list->arena, list->parts, list->count + 1))
        list->parts[list->count++] = (part){form, weight};
    algebra->arena->failed |= list->arena.failed;
}

static int by_number(const void *a, const void *b)
{
    return km_compare_indices(&((const part *)a)->form->number, &((const part *)b)->form->number);
}

/* Sorts the parts, and adds the weights of equal ones. */
static void collect(part_list *list)
{
    size_t kept = 0;
    if (list->count)
        qsort(list->parts, list->count, sizeof *list->parts, by_number);
    for (size_t k = 0; k < list->count;) {
        part joined = list->parts[k++];
        for (; k < list->count && list->parts[k].form == joined.form; k++)
            joined.weight = km_plus(joined.weight, list->parts[k].weight);
        if (joined.weight->sign != 0)
            list->parts[kept++] = joined;
    }
    list->count = kept;
}

static const km_formula *join(km_algebra *algebra, km_form_kind kind, const km_exact *constant, const part_list *list)
{
    if (list->count == 1 && list->parts[0].weight->coarse == 1 && constant->sign == 0)
        return list->parts[0].form;
    return km_form_intern(algebra, (km_formula){kind, .constant = constant, .count = list->count, list->parts});
}

const km_formula *km_form_sum(km_algebra *algebra, const km_exact *constant, const part *terms, size_t count)
{
    PART_LIST(list);
    for (size_t t = 0; t < count; t++) {
        const part *term = &terms[t];
        const km_formula *form = term->form;
        if (form->kind != KM_FORM_SUM) {
            push(algebra, &list, form, term->weight);
            continue;
        }
        constant = km_plus(constant, km_times(term->weight, form->constant));
        for (size_t k = 0; k < form->count; k++)
            push(algebra, &list, form->parts[k].form, km_times(term->weight, form->parts[k].weight));
    }
    collect(&list);
    return join(algebra, KM_FORM_SUM, constant, &list);
}

/* Whether it is f(x) + g(z), and takes either sign. */
static bool is_signless_sum(const km_formula *form)
{
    bool separate = form->kind == KM_FORM_SUM && form->sides == KM_IN_BOTH && form->constant->sign == 0;
    for (size_t k = 0; k < form->count; k++)
        separate &= form->parts[k].form->sides != KM_IN_BOTH;
    return separate && form->range.low->sign < 0 && form->range.high->sign > 0;
}

/* A product as it is gathered: coefficient * exp(exponent) * factors. */
typedef struct {
    km_algebra *algebra;
    const km_exact *coefficient;
    part_list *factors, *exponent;
} gathering;

static void gather_number(gathering *all, const km_exact *base, const km_exact *power)
{
    all->coefficient = km_times(all->coefficient, km_power(base, power));
}

static void gather(gathering *all, const km_formula *base, const km_exact *power)
{
    const bool whole = km_is_whole(power);
    if (!is_plain_power(power)) {
        all->coefficient = km_literal(all->algebra, NAN);
    } else if (km_is_number(base)) {
        gather_number(all, base->constant, power);
    } else if (km_is_multiple(base) && (whole || base->parts[0].weight->sign > 0)) {
        gather_number(all, base->parts[0].weight, power);
        gather(all, base->parts[0].form, power);
    } else if (whole && power->sign > 0 && is_signless_sum(base) && base->parts[0].weight->sign < 0) {
        const km_exact *minus_one = km_literal(all->algebra, -1); /* z - x is -(x - z) */
        gather_number(all, minus_one, power);
        gather(all, km_form_scale(all->algebra, minus_one, base), power);
    } else if (km_is_function(base, KM_OP_EXP)) {
        push(all->algebra, all->exponent, base->parts[0].form, power);
    } else if (base->kind == KM_FORM_PRODUCT) {
        /* The root of a product is that of its factors' sizes. A lone odd power must itself be 0 or more. */
        for (const part *factor = base->parts; factor < base->parts + base->count; factor++) {
            const bool signless = !whole && (base->count > 1 || fmod(factor->weight->coarse, 2) == 0);
            gather(all, signless ? km_form_function(all->algebra, KM_OP_ABS, factor->form, NULL) : factor->form,
                   km_times(factor->weight, power));
        }
    } else {
        push(all->algebra, all->factors, base, power);
    }
}

/* (a + b A)/(c + v A) = b/v + (a - b c/v)/(c + v A), which leaves A in one place. NULL for any other product. */
static const km_formula *divide_out(km_algebra *algebra, const part_list *factors)
{
    if (factors->count != 2)
        return NULL;
    for (size_t k = 0; k < 2; k++) {
        const km_formula *below = factors->parts[k].form;
        if (factors->parts[k].weight->coarse != -1 || below->kind != KM_FORM_SUM || below->count != 1 ||
            below->sides != KM_IN_BOTH)
            continue;
        const km_formula *above = km_form_power(algebra, factors->parts[1 - k].form, factors->parts[1 - k].weight);
        const bool affine = above->kind == KM_FORM_SUM && above->count == 1;
        const part term = affine ? above->parts[0] : (part){above, km_literal(algebra, 1)};
        const km_exact *ratio = km_quotient(term.weight, below->parts[0].weight),
                       *left = km_minus(above->constant, km_times(ratio, below->constant));
        if (term.form == below->parts[0].form)
            return km_form_sum(algebra, ratio, &(part){km_form_power(algebra, below, factors->parts[k].weight), left},
                               1);
    }
    return NULL;
}

static const km_formula *sum_of(km_algebra *algebra, const part_list *terms)
{
    return km_form_sum(algebra, km_literal(algebra, 0), terms->parts, terms->count);
}

const km_formula *km_form_product(km_algebra *algebra, const part *factors, size_t count)
{
    PART_LIST(list);
    PART_LIST(exponent);
    const km_exact *one = km_literal(algebra, 1);
    gathering all = {algebra, one, &list, &exponent};
    for (size_t k = 0; k < count; k++)
        gather(&all, factors[k].form, factors[k].weight);
    const km_formula *growth = km_form_function(algebra, KM_OP_EXP, sum_of(algebra, &exponent), NULL);
    if (km_is_number(growth))
        gather_number(&all, growth->constant, one);
    else
        push(algebra, &list, growth, one);
    collect(&list);
    for (size_t k = 0; k < list.count; k++)
        if (km_is_function(list.parts[k].form, KM_OP_ABS) && fmod(list.parts[k].weight->coarse, 2) == 0)
            list.parts[k].form = list.parts[k].form->parts[0].form;
    collect(&list);
    for (size_t k = 0; k < list.count; k++)
        if (!is_plain_power(list.parts[k].weight))
            return &algebra->undefined;
    if (!list.count)
        return km_form_number(algebra, all.coefficient);
    const km_formula *quotient = divide_out(algebra, &list);
    return km_form_scale(algebra, all.coefficient,
                         quotient ? quotient : join(algebra, KM_FORM_PRODUCT, km_literal(algebra, 0), &list));
}

/* |a|, with the bars moved inward. NULL if they stay. */
static const km_formula *size_of(km_algebra *algebra, const km_formula *a)
{
    PART_LIST(sizes);
    if (a->range.low->sign >= 0 || a->range.high->sign <= 0)
        return km_form_scale(algebra, km_literal(algebra, a->range.low->sign >= 0 ? 1 : -1), a);
    if (km_is_multiple(a))
        return km_form_scale(algebra, km_size(a->parts[0].weight),
                             km_form_function(algebra, KM_OP_ABS, a->parts[0].form, NULL));
    if (a->kind != KM_FORM_PRODUCT)
        return NULL;
    for (size_t k = 0; k < a->count; k++)
        push(algebra, &sizes, km_form_function(algebra, KM_OP_ABS, a->parts[k].form, NULL), a->parts[k].weight);
    return km_form_product(algebra, sizes.parts, sizes.count);
}

/* log(a^p b^q) = p log|a| + q log|b| */
static const km_formula *log_of_product(km_algebra *algebra, const km_formula *product)
{
    PART_LIST(terms);
    for (const part *factor = product->parts; factor < product->parts + product->count; factor++)
        push(algebra, &terms,
             km_form_function(algebra, KM_OP_LOG, km_form_function(algebra, KM_OP_ABS, factor->form, NULL), NULL),
             factor->weight);
    return sum_of(algebra, &terms);
}

const km_formula *km_form_function(km_algebra *algebra, km_op op, const km_formula *first, const km_formula *second)
{
    const bool extreme = op == KM_OP_MIN || op == KM_OP_MAX;
    const km_exact *one = km_literal(algebra, 1);
    if (km_is_number(first) && op == KM_OP_COSINE)
        return first->constant->sign >= 0 ? km_form_number(algebra, km_literal(algebra, first->constant->sign))
                                          : &algebra->undefined;
    if (km_is_number(first) && (!second || km_is_number(second)))
        return km_form_number(algebra, km_exact_operate(op, first->constant, second ? second->constant : NULL));
    if (first == second && (extreme || op == KM_OP_EQUAL))
        return extreme ? first : km_form_number(algebra, one);
    if (op == KM_OP_LOG && first->kind == KM_FORM_PRODUCT)
        return log_of_product(algebra, first);
    const km_formula *size = op == KM_OP_ABS ? size_of(algebra, first) : NULL;
    if (size)
        return size;
    const bool in_order = !second || op == KM_OP_POWER || first->number < second->number;
    const part parts[] = {{in_order ? first : second, one}, {in_order ? second : first, one}};
    return km_form_intern(algebra, (km_formula){KM_FORM_FUNCTION, op, .count = second ? 2 : 1, parts});
}

static const km_formula *intern_over(km_algebra *algebra, km_op op, const km_scope *scope, const km_formula *body)
{
    return km_form_intern(
        algebra, (km_formula){KM_FORM_OVER, op, .scope = scope, .count = 1, &(part){body, km_literal(algebra, 1)}});
}

const km_formula *km_form_over(km_algebra *algebra, km_op op, const km_scope *scope, const km_formula *body)
{
    PART_LIST(terms);
    if (op != KM_OP_ADD || body->kind != KM_FORM_SUM)
        return intern_over(algebra, op, scope, body);
    push(algebra, &terms, intern_over(algebra, op, scope, km_form_number(algebra, km_literal(algebra, 1))),
         body->constant);
    for (size_t k = 0; k < body->count; k++)
        push(algebra, &terms, intern_over(algebra, op, scope, body->parts[k].form), body->parts[k].weight);
    return sum_of(algebra, &terms);
}
