/* Formulas in a normal form, so that equal spellings meet the same theorem. Sums and products are flat and sorted, a
 * power is a product, and every measure is spelt out over the features. Equal forms are one object.
 *
 * A form has its formula's value wherever that is defined. */
#ifndef KM_KERNEL_PROOF_FORM_H
#define KM_KERNEL_PROOF_FORM_H

#include "kernel/proof/exact.h"
#include "kernel/proof/prove.h"

typedef enum {
    KM_FORM_SUM,      /* `constant`, plus each part times its weight; with no parts, a number */
    KM_FORM_PRODUCT,  /* of each part to the power of its weight */
    KM_FORM_FUNCTION, /* `op` of the parts; KM_OP_COSINE is normalize() */
    KM_FORM_OVER,     /* the sum or the product, by `op`, of its part over the features of `scope` */
    KM_FORM_POINT,    /* a feature of x or z; KM_NONE for the one that such a sum has reached */
    KM_FORM_LIST,     /* the part, a number, that a list has for that feature */
    KM_FORM_OPAQUE,   /* the named kernel `node`, which has no formula */
} km_form_kind;

enum { KM_IN_X = 1, KM_IN_Z = 2, KM_IN_BOTH = 3 }; /* the points that a form depends on */

typedef struct {
    const km_exact *low, *high;
} km_interval;

typedef struct {
    const struct km_formula *form;
    const km_exact *weight;
} km_weighted_form;

typedef struct km_formula {
    km_form_kind kind;
    km_op op;
    uint32_t sides, feature;
    const km_exact *constant;
    const km_scope *scope;
    const km_node *node;
    /* All above, and the parts, tell forms apart. */
    size_t count;
    const km_weighted_form *parts;
    uint32_t number;   /* in the order of creation */
    km_interval range; /* holds every value */
} km_formula;

typedef struct {
    km_arena *arena;
    km_premises premises;
    uint32_t first_feature; /* the index of x[1] */
    km_arithmetic arithmetic;
    km_formula undefined; /* what cannot be made: the unknown number, of which nothing is proved */
    km_dictionary keys;
    const km_formula **forms;
    size_t effort; /* so far; past a limit every result is undefined */
    bool partial;  /* some formula may be undefined somewhere */
} km_algebra;

/* algebra.c. The algebra must not move once it has started. */
void km_algebra_start(km_algebra *algebra, km_arena *arena, km_premises premises, uint32_t first_feature);
bool km_is_exhausted(km_algebra *algebra);
/* Any kind but a sum, a product or a function, which the calls below simplify. */
const km_formula *km_form_intern(km_algebra *algebra, km_formula form);
const km_formula *km_form_number(km_algebra *algebra, const km_exact *value);
const km_formula *km_form_sum(km_algebra *algebra, const km_exact *constant, const km_weighted_form *terms,
                              size_t count);
const km_formula *km_form_product(km_algebra *algebra, const km_weighted_form *factors, size_t count);
/* `second` is NULL for a function of one number. */
const km_formula *km_form_function(km_algebra *algebra, km_op op, const km_formula *first, const km_formula *second);
const km_formula *km_form_over(km_algebra *algebra, km_op op, const km_scope *scope, const km_formula *body);

static inline const km_exact *km_literal(km_algebra *algebra, double value)
{
    return km_exact_of(&algebra->arithmetic, value);
}

/* a + factor b */
static inline const km_formula *km_form_add(km_algebra *algebra, const km_formula *a, const km_exact *factor,
                                            const km_formula *b)
{
    return km_form_sum(algebra, km_literal(algebra, 0), (km_weighted_form[]){{a, km_literal(algebra, 1)}, {b, factor}},
                       2);
}

static inline const km_formula *km_form_minus(km_algebra *algebra, const km_formula *a, const km_formula *b)
{
    return km_form_add(algebra, a, km_literal(algebra, -1), b);
}

static inline const km_formula *km_form_scale(km_algebra *algebra, const km_exact *factor, const km_formula *form)
{
    return km_form_sum(algebra, km_literal(algebra, 0), &(km_weighted_form){form, factor}, 1);
}

static inline const km_formula *km_form_power(km_algebra *algebra, const km_formula *base, const km_exact *power)
{
    return km_form_product(algebra, &(km_weighted_form){base, power}, 1);
}

static inline const km_formula *km_form_times(km_algebra *algebra, const km_formula *a, const km_formula *b)
{
    const km_exact *one = km_literal(algebra, 1);
    return km_form_product(algebra, (km_weighted_form[]){{a, one}, {b, one}}, 2);
}

static inline bool km_is_number(const km_formula *form)
{
    return form->kind == KM_FORM_SUM && !form->count;
}

/* Whether it is one form times a weight. */
static inline bool km_is_multiple(const km_formula *form)
{
    return form->kind == KM_FORM_SUM && form->count == 1 && form->constant->sign == 0;
}

static inline bool km_is_function(const km_formula *form, km_op op)
{
    return form->kind == KM_FORM_FUNCTION && form->op == op;
}

/* range.c. From the parts' ranges. */
km_interval km_form_range(km_algebra *algebra, const km_formula *form);

/* translate.c. The form of a bound node. */
const km_formula *km_form_of(km_algebra *algebra, const km_node *node);
/* With x and z replaced: each by KM_IN_X, KM_IN_Z, or 0 for the origin. */
const km_formula *km_form_substitute(km_algebra *algebra, const km_formula *form, uint32_t x, uint32_t z);

/* spell.c. As the language would have it. */
void km_form_spell(km_algebra *algebra, const km_formula *form, km_buffer *out);

#endif
