/* Forms as text, for the steps of a proof. */
#include "kernel/proof/form.h"

#include <string.h>

enum { LOOSE, FACTOR, BASE }; /* where a form stands, and so whether it needs brackets */
enum { LONGEST = 300 };       /* past which a step is cut short anyway */

typedef struct {
    km_algebra *algebra;
    km_buffer *out;
} speller;

static void spell(const speller *s, const km_formula *form, int place);

static void spell_sum(const speller *s, const km_formula *sum)
{
    bool first = true;
    for (int negative = 0; negative < 2; negative++)
        for (size_t k = 0; k <= sum->count; k++) {
            const double weight = (k ? sum->parts[k - 1].weight : sum->constant)->value;
            if ((weight < 0) != negative || (weight == 0 && sum->count))
                continue;
            km_append(s->out, "%s", first ? (negative ? "-" : "") : negative ? " - " : " + ");
            if (!k || fabs(weight) != 1)
                km_append(s->out, k ? "%.6g*" : "%.6g", fabs(weight));
            if (k)
                spell(s, sum->parts[k - 1].form, FACTOR);
            first = false;
        }
}

/* The name of a sum over features that is a measure, or NULL. */
static const char *measure_name(const speller *s, const km_formula *form)
{
    if (form->kind != KM_FORM_OVER || form->op != KM_OP_ADD)
        return NULL;
    const km_scope *moved = form->scope->weights || form->scope->embedding ? form->scope : NULL;
    const km_formula *body = form->parts[0].form,
                     *x = km_form_intern(s->algebra,
                                         (km_formula){KM_FORM_POINT, .sides = KM_IN_X, KM_NONE, .scope = moved}),
                     *z = km_form_substitute(s->algebra, x, KM_IN_Z, KM_IN_Z), *gap = km_form_minus(s->algebra, x, z);
    if (body == km_form_times(s->algebra, x, z))
        return "dot";
    if (body == km_form_power(s->algebra, gap, km_literal(s->algebra, 2)))
        return "dist";
    return body == km_form_function(s->algebra, KM_OP_ABS, gap, NULL) ? "l1" : NULL;
}

static bool is_squared_distance(const speller *s, const km_formula *form)
{
    const char *name = measure_name(s, form);
    return name && !strcmp(name, "dist");
}

static void spell_power(const speller *s, const km_formula *base, double power)
{
    if (is_squared_distance(s, base)) {
        km_append(s->out, "dist");
        power *= 2;
    } else {
        spell(s, base, BASE);
    }
    if (power != 1)
        km_append(s->out, "^%.6g", power);
}

static void spell_product(const speller *s, const km_formula *product)
{
    size_t above = 0;
    for (size_t k = 0; k < product->count; k++)
        if (product->parts[k].weight->sign > 0) {
            km_append_bytes(s->out, "*", above++ > 0);
            spell_power(s, product->parts[k].form, product->parts[k].weight->value);
        }
    km_append_bytes(s->out, "1", !above);
    for (size_t k = 0; k < product->count; k++)
        if (product->parts[k].weight->sign < 0) {
            km_append(s->out, "/");
            spell_power(s, product->parts[k].form, -product->parts[k].weight->value);
        }
}

static void spell_call(const speller *s, const char *name, const km_formula *form, const char *separator, int place)
{
    km_append(s->out, "%s(", name);
    for (size_t k = 0; k < form->count; k++) {
        km_append(s->out, "%s", k ? separator : "");
        spell(s, form->parts[k].form, place);
    }
    km_append(s->out, ")");
}

static void spell_atom(const speller *s, const km_formula *form)
{
    KM_SCRATCH(scratch);
    const char *measure = measure_name(s, form);
    if (measure) {
        km_append(s->out, "%s", measure);
    } else if (form->kind == KM_FORM_OVER) {
        spell_call(s, form->op == KM_OP_ADD ? "sum" : "prod", form, "", LOOSE);
    } else if (km_is_function(form, KM_OP_POWER) || km_is_function(form, KM_OP_EQUAL)) {
        spell_call(s, "", form, form->op == KM_OP_POWER ? "^" : " == ", BASE);
    } else if (form->kind == KM_FORM_FUNCTION) {
        spell_call(s, form->op == KM_OP_COSINE ? "normalize" : km_function_name(form->op), form, ", ", LOOSE);
    } else if (form->kind == KM_FORM_LIST) {
        for (size_t k = 0; k < form->count; k++)
            km_append(s->out, "%s%.6g", k ? ", " : "[", form->parts[k].form->constant->value);
        km_append(s->out, "]");
    } else if (form->kind == KM_FORM_POINT) {
        km_append(s->out, form->sides == KM_IN_X ? "x" : "z");
        if (form->feature != KM_NONE)
            km_append(s->out, "[%u]", form->feature + 1 - s->algebra->first_feature);
    } else {
        const char *text = km_node_print(&scratch, form->node);
        km_append(s->out, "%s", text ? text : "");
    }
}

static void spell(const speller *s, const km_formula *form, int place)
{
    const bool sum = form->kind == KM_FORM_SUM, product = form->kind == KM_FORM_PRODUCT;
    const bool bracketed = (sum && place >= FACTOR && form->count) || (product && place == BASE);
    if (s->out->length > LONGEST)
        return;
    km_append_bytes(s->out, "(", bracketed);
    if (sum)
        spell_sum(s, form);
    else if (product)
        spell_product(s, form);
    else if (is_squared_distance(s, form))
        spell_power(s, form, 1);
    else
        spell_atom(s, form);
    km_append_bytes(s->out, ")", bracketed);
}

void km_form_spell(km_algebra *algebra, const km_formula *form, km_buffer *out)
{
    spell(&(speller){algebra, out}, form, LOOSE);
}
