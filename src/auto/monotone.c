/* --increasing and --decreasing. Only the additive member reads such a column, and its slopes there have one sign. The
 * other members are fitted to what that part of it leaves, so the part needs their weight too, as a member. */
#include "auto/committee.h"

#include "fit/response.h"
#include "model/feature_weights.h"

#include <string.h>

static km_member directed_part(km_arena *arena, const km_schema *schema, const km_member *additive)
{
    const km_embedding *all = additive->embeddings;
    const size_t width = additive->scorer.outputs;
    km_embedding own = {.name = "monotone"};
    for (size_t k = 0; k < all->count; k++) {
        if (!km_direction_of(schema, all->features[k]))
            continue;
        const size_t start = all->starts[k], count = all->starts[k + 1] - start;
        double *heights = km_add_warp(arena, &own, all->features[k], all->knots + start, count);
        if (heights)
            memcpy(heights, all->heights + start, count * sizeof *heights);
    }
    km_member part = *additive;
    part.kernel = "embed(linear, monotone)";
    part.name = "monotone";
    part.embeddings = km_clone(arena, &own, 1, sizeof own);
    part.scorer = km_feature_scorer(arena, own.count, width);
    if (!arena->failed)
        memcpy(part.scorer.feature_weights, additive->scorer.feature_weights, own.count * width * sizeof(double));
    return part;
}

km_status km_split_off_directed(km_committee *all, size_t fit, const km_member *additive, km_arena *arena)
{
    KM_SCRATCH(scratch);
    const km_examples *examples = all->problem->examples;
    const size_t n = examples->points->count, width = additive->scorer.outputs;
    km_context *ctx = all->problem->task.ctx;
    km_member part = directed_part(arena, examples->schema, additive);
    double *outputs = all->directed_outputs[fit];
    const size_t d = part.scorer.feature_count;
    double *warped = km_alloc_raw(&scratch, n, d * sizeof *warped);
    if (arena->failed || scratch.failed)
        return km_out_of_memory(ctx);
    KM_TRY(km_warp_rows(ctx, part.embeddings, &examples->points->numbers, 0, n, warped));
    for (size_t at = 0; at < n * d; at++) {
        const size_t k = at % d, o = k % width;
        const double term = warped[at] * part.scorer.feature_weights[k * width + o];
        outputs[at / d * width + o] += term;
        part.scorer.bias[o] -= term / (double)n;
    }
    for (size_t at = 0; at < n * width; at++)
        outputs[at] += part.scorer.bias[at % width];
    if (fit == all->search->folds.count)
        all->directed = part;
    return KM_OK;
}

const km_examples *km_free_examples(km_arena *arena, const km_examples *all, const double *directed_outputs)
{
    const size_t size = all->points->count * km_response_width(&all->targets);
    km_examples *rest = km_clone(arena, all, 1, sizeof *rest);
    double *values = km_are_discrete(&all->targets) ? NULL : km_clone(arena, all->targets.values, size, sizeof *values);
    if (arena->failed)
        return NULL;
    rest->hides_directed = true;
    if (all->time_column && all->time_column->direction)
        rest->time_column = NULL;
    for (size_t at = 0; values && at < size; at++)
        values[at] -= directed_outputs[at];
    if (values)
        rest->targets.values = values;
    else
        rest->targets.offsets = directed_outputs;
    return rest;
}

const km_problem *km_unconstrained(km_arena *arena, const km_problem *given)
{
    const km_schema *directed = given->examples->schema;
    km_problem *problem = km_clone(arena, given, 1, sizeof *problem);
    km_examples *examples = km_clone(arena, given->examples, 1, sizeof *examples);
    km_schema *schema = km_clone(arena, directed, 1, sizeof *schema);
    km_column *columns = km_clone(arena, directed->columns, directed->column_count, sizeof *columns);
    if (arena->failed)
        return NULL;
    for (size_t c = 0; c < schema->column_count; c++)
        columns[c].direction = 0;
    schema->columns = columns;
    problem->task.schema = examples->schema = schema;
    examples->time_column = examples->time_column ? columns + (examples->time_column - directed->columns) : NULL;
    problem->examples = examples;
    return problem;
}
