/* The numbers of a kernel that a search varies. The first binding finds them, and later ones take their values. */
#ifndef KM_KERNEL_HYPERPARAMETERS_H
#define KM_KERNEL_HYPERPARAMETERS_H

#include "base/dictionary.h"

/* Every free name is a hyperparameter, and starts at 1. Starts as {arena}, with perhaps the next two. */
typedef struct {
    km_arena *arena;
    const char *open; /* NULL, or the parameters of named kernels that are hyperparameters where they are not given */
    bool everything;  /* so is every positive real parameter, and every factor or term of the outermost sums */
    km_dictionary names; /* those of the last kind are named by their place, after an @ */
    double *values;
} km_hyperparameters;

static inline bool km_hyperparameter_is_named(const km_hyperparameters *hyperparameters, size_t hyperparameter)
{
    return km_dictionary_key(&hyperparameters->names, hyperparameter)[0] != '@';
}

struct km_node;

/* Makes a constant node the hyperparameter of this name. One that is new starts at the node's value. */
void km_turn_into_hyperparameter(km_hyperparameters *hyperparameters, const char *name, struct km_node *node);
/* The same under `everything`, if it is positive and has no hyperparameter in it yet. The three numbers tell its place.
 */
void km_offer_hyperparameter(km_hyperparameters *hyperparameters, size_t at, size_t argument, size_t element,
                             struct km_node *node);
bool km_has_hyperparameter(const struct km_node *node);

#endif
