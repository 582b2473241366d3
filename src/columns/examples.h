/* All that a fit learns from, wherever it came from. */
#ifndef KM_COLUMNS_EXAMPLES_H
#define KM_COLUMNS_EXAMPLES_H

#include "columns/schema.h"
#include "points/points.h"
#include "points/targets.h"

typedef struct km_examples {
    const char *source; /* for messages */
    const km_schema *schema;
    const km_points *points;
    km_targets targets;
    const uint32_t *groups; /* NULL, or for each point a group that must stay in one fold */
    size_t group_count;
    bool groups_are_copies;              /* and not the caller's */
    const uint32_t *times;               /* NULL, or for each point the rank of its time among the distinct ones */
    const km_column *time_column;        /* NULL, unless those times are a feature too */
    const km_column *series_column;      /* NULL, or the category that tells apart several series in those times */
    bool first_is_positive;              /* of two classes, and so a direction is that of its probability */
    bool hides_time, hides_directed;     /* learned maps leave out that column, or the numbers that have a direction */
    const struct km_examples *held_back; /* NULL, or the rows of --holdout, which the schema did not learn from */
    bool from_file;
    bool libsvm_defaults; /* it came in libsvm's format, whose users expect libsvm's defaults */
    /* If the points are only a sample: a hash of all the rows, their points, and their targets unless the method
     * streams those too. */
    uint64_t digest;
    const struct km_spool *spool;
    const km_targets *spooled_targets;
} km_examples;

/* A copy of the listed rows. Groups are numbered afresh. */
km_status km_examples_subset(km_context *ctx, km_arena *arena, const km_examples *all, km_selection rows,
                             km_examples *subset);

/* 0 for a target that is never negative, and comes within a deviation of 0; else minus infinity. */
double km_floor_of(const km_examples *examples, size_t target);

/* Their points with only the objects that `narrower` has: a copy of their schema that ignores some. NULL if there is no
 * memory. */
const km_points *km_keep_objects(km_arena *arena, const km_examples *examples, const km_schema *narrower);

#endif
