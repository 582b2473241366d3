/* Recipes whose kernel has been learned, with a term for any free text. */
#ifndef KM_AUTO_RECIPES_H
#define KM_AUTO_RECIPES_H

#include "auto/learned/kernel.h"
#include "search/search.h"

/* What a column of free text adds to the learned kernel. */
typedef struct {
    const char *source; /* NULL if it adds nothing */
    double weight;      /* in multiples of the learned ridge */
} km_text_term;

typedef struct {
    size_t count;
    km_text_term *terms; /* for each of the schema's objects */
    double ridge_share;  /* of the learned ridge, which is left beside them */
} km_text_terms;

/* The method's regulariser, at a multiple of what suits the kernel. */
typedef struct {
    km_axis axis; /* its name is NULL if there is nothing to choose */
    double multiple;
} km_rung;

/* Whether what suits the kernel follows from the ridge that was learned with it. */
static inline bool km_takes_learned_ridge(const km_method *method)
{
    return method->ridge || method->class_link == KM_LINK_LOGIT;
}

/* One for each of `count` kernels, on the examples' points, with its operator made. */
km_status km_learned_recipes(km_arena *arena, const km_problem *problem, const km_examples *examples,
                             const km_learned_kernel *kernels, size_t count, const km_text_terms *text,
                             km_recipe **recipes);
/* The regulariser's value, and the recipe of that kernel with that value. */
double km_rung_value(const km_problem *problem, const km_learned_kernel *kernel, const km_text_terms *text,
                     km_rung rung);
km_recipe km_recipe_at(km_recipe recipe, km_rung rung, double value);
/* Proposes the rung, with each fold's kernel and its recipe. */
km_status km_propose_rung(km_search *search, const km_learned_kernel *kernels, const km_recipe *recipes,
                          const km_text_terms *text, km_rung rung);

/* text.c. The held-out rows choose the terms, at that rung. */
km_status km_choose_text_terms(const km_search *search, const km_learned_kernel *kernels, km_rung rung,
                               km_text_terms *text);

#endif
