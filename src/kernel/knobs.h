/* The numbers of a kernel that a search varies. The first binding finds them, and later ones take their values. */
#ifndef KM_KERNEL_KNOBS_H
#define KM_KERNEL_KNOBS_H

#include "base/dictionary.h"

/* Every free name is a knob, and starts at 1. Starts as {arena}, with perhaps the next two. */
typedef struct {
    km_arena *arena;
    const char *open;    /* NULL, or the parameters of named kernels that are knobs where they are not given */
    bool everything;     /* so is every positive real parameter, and every factor or term of the outermost sums */
    km_dictionary names; /* those of the last kind are named by their place, after an @ */
    double *values;
} km_knobs;

static inline bool km_knob_is_named(const km_knobs *knobs, size_t knob)
{
    return km_dictionary_key(&knobs->names, knob)[0] != '@';
}

struct km_node;

/* Makes a constant node the knob of this name. One that is new starts at the node's value. */
void km_turn_into_knob(km_knobs *knobs, const char *name, struct km_node *node);
/* The same under `everything`, if it is positive and has no knob in it yet. The three numbers tell its place. */
void km_offer_knob(km_knobs *knobs, size_t at, size_t argument, size_t element, struct km_node *node);
bool km_has_knob(const struct km_node *node);

#endif
