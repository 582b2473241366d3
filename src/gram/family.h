/* A kernel whose parameters are still open, on fixed points. */
#ifndef KM_GRAM_FAMILY_H
#define KM_GRAM_FAMILY_H

#include "gram/gram.h"

typedef struct {
    km_context *ctx;
    const char *source;
    km_overrides overrides; /* with the knobs, and their values */
    const km_schema *schema;
    const km_points *points;
} km_family;

typedef struct {
    km_expression kernel;
    km_program program;
    km_gram gram;
} km_member;

/* The operator at the family's present values. `member` must then not move. */
km_status km_family_member(km_arena *arena, const km_family *family, km_precision least, km_member *member);

#endif
