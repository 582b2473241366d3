/* The numbers of a kernel that a search varies. The first binding finds them, and later ones take their values. */
#ifndef KM_KERNEL_HYPERPARAMETERS_H
#define KM_KERNEL_HYPERPARAMETERS_H

#include "base/dictionary.h"

/* What free(name, start, low, high) says of a free name; NaN for what it leaves out. */
typedef struct {
    double start, low, high;
} km_declaration;

/* Where a search starts a hyperparameter, and where it may take it. */
typedef struct {
    double start, low, high;        /* either bound may be infinite */
    double likely_low, likely_high; /* worth trying throughout: the bounds, or a location's data; or both NaN */
    bool linear;                    /* it moves by sums, and may have either sign; or else by factors */
} km_hyperparameter_range;

/* Every free name is a hyperparameter. Starts as {arena}, with perhaps the next two. */
typedef struct {
    km_arena *arena;
    const char *open; /* NULL, or the parameters of named kernels that are hyperparameters where they are not given */
    bool everything;  /* so is every positive real parameter, and every amplitude */
    km_dictionary names; /* those of the last kind are named by their place, after an @ */
    double *values;
    km_hyperparameter_range *ranges;
    bool surveyed;          /* see survey.c */
    km_dictionary formulas; /* the sums whose terms are not kernels by themselves, by the place of the second term */
    bool search_failed;     /* the values are no optimum */
} km_hyperparameters;

static inline bool km_hyperparameter_is_named(const km_hyperparameters *hyperparameters, size_t hyperparameter)
{
    return km_dictionary_key(&hyperparameters->names, hyperparameter)[0] != '@';
}

struct km_node;

/* `declared` may be NULL. `location` is NULL, or has the start and the likely values that the data suggest. */
km_hyperparameter_range km_free_name_range(const km_declaration *declared, const km_hyperparameter_range *location);
/* The number of the hyperparameter with this name, which is added if it is new. KM_NONE if there is no memory. */
uint32_t km_add_hyperparameter(km_hyperparameters *hyperparameters, const char *name, km_hyperparameter_range range);
/* Makes a free name, or a constant, the hyperparameter of this name. A new constant starts at its own value. */
void km_turn_into_hyperparameter(km_hyperparameters *hyperparameters, const char *name, struct km_node *node);
/* The same under `everything`, if it is positive and has no hyperparameter in it yet. The three numbers tell its place.
 */
void km_offer_hyperparameter(km_hyperparameters *hyperparameters, size_t at, size_t argument, size_t element,
                             struct km_node *node);
bool km_has_hyperparameter(const struct km_node *node);
/* Whether a node, bound or not, is a sum whose terms may each have an amplitude. `hyperparameters` may be NULL. */
bool km_is_sum_of_kernels(const km_hyperparameters *hyperparameters, const struct km_node *node);

#endif
