/* The inputs of a learned map, and where their warps may bend. An input is a feature, or for a category's code the
 * logarithm of how many rows have it. */
#ifndef KM_AUTO_KNOTS_H
#define KM_AUTO_KNOTS_H

#include "columns/examples.h"

/* A category that is one code. */
typedef struct {
    uint32_t feature;
    size_t count; /* of its codes */
    double *log_counts;
} km_coded;

/* Input k has the knots from starts[k] up to starts[k + 1]. What belongs to a piece stands at its first knot. */
typedef struct {
    size_t count, column_count;
    uint32_t *features;     /* rising */
    uint32_t *columns;      /* the file's column behind each, numbered from 0 among the `column_count` that have one */
    const km_coded **codes; /* for each, NULL or one of `coded` */
    bool *constant;         /* in these rows, as is the mark of unseen levels */
    size_t *starts;
    double *knots;
    float *standard, *rank; /* each piece's rise, if the input is standardised, and if its ranks are */
    size_t coded_count;
    km_coded *coded;
    bool screened; /* the features were too many, and these are the ones that bear most on the targets */
} km_knots;

enum { KM_MOST_PIECES = 128 };

/* With at most so many pieces for each input. No target has a part in it, but those of `rows` if it is screened. */
km_status km_place_knots(km_context *ctx, km_arena *arena, const km_examples *examples, km_selection rows,
                         size_t pieces, km_knots *knots);

bool km_knots_vary(const km_knots *knots);

static inline size_t km_knot_count(const km_knots *knots, size_t k)
{
    return knots->starts[k + 1] - knots->starts[k];
}

/* Where points lie: each input's piece plus the share of it that is below, and each category's code. The last knot is
 * a piece of its own, so an array of heights needs one to spare. */
typedef struct {
    size_t count;
    float *places;
    uint32_t *codes;
} km_located;

/* By row and then input, or `by_input` the other way round. */
km_status km_locate(km_context *ctx, km_arena *arena, const km_knots *knots, const km_matrix *points, km_selection rows,
                    bool by_input, km_located *located);

/* Adds input k's warp to an embedding, from heights that are `stride` apart. A category's is the sum of that and
 * `by_code`, either of which may be NULL. Marks the arena if memory runs out. */
void km_export_warp(km_arena *arena, const km_knots *knots, size_t k, const float *heights, size_t stride,
                    const float *by_code, km_embedding *embedding);

#endif
