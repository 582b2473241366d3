/* A kernel's arithmetic as a list of steps, each made once and simplified as it is made. A step is its number. */
#ifndef KM_KERNEL_STEPS_H
#define KM_KERNEL_STEPS_H

#include "kernel/program.h"

enum { KM_OF_LEFT = 1 << KM_LEFT, KM_OF_RIGHT = 1 << KM_RIGHT, KM_OF_BOTH = KM_OF_LEFT | KM_OF_RIGHT };

/* As km_instruction, but a and b are earlier steps. It has no padding, since its bytes are a key. */
typedef struct {
    uint32_t action, op, a, b, source;
    uint32_t depends; /* on which points: KM_OF_LEFT, KM_OF_RIGHT, both or neither */
    double scale, offset;
} km_step;

/* Starts as {arena}. If memory runs out, the arena is marked and the results mean nothing. */
typedef struct {
    km_arena *arena;
    km_dictionary keys;
    km_step *steps;
    size_t measure_count;
    km_measure *measures;
    bool as_written; /* constants are not regrouped, which would move the last bit */
} km_steps;

bool km_step_is_zero(const km_steps *list, uint32_t number);
uint32_t km_step_constant(km_steps *list, double value);
uint32_t km_step_feature(km_steps *list, km_side_name side, uint32_t feature);
/* The node's kernel or distance between the points x and z, which may be the same one. */
uint32_t km_step_measure(km_steps *list, const km_node *node, km_side_name x, km_side_name z);
/* One point's <x,x> where the node is dot, or |x|_1 where it is l1. */
uint32_t km_step_size(km_steps *list, const km_node *node, km_side_name side);
uint32_t km_step_affine(km_steps *list, double scale, uint32_t a, double offset);
uint32_t km_step_unary(km_steps *list, km_op op, uint32_t a);
uint32_t km_step_binary(km_steps *list, km_op op, uint32_t a, uint32_t b);

#endif
