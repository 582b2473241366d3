#include "api/sift.h"

#include "auto/auto.h"
#include "auto/wild_targets.h"
#include "validate/copies.h"

/* Leave-one-out keeps its short cut where copies are too few to matter. */
static km_status find_copies(km_arena *arena, const km_plan *plan, km_examples *examples)
{
    enum { ROWS_PER_HARMLESS_COPY = 50 };
    const km_options *options = &plan->options;
    const size_t n = examples->points->count;
    km_examples grouped = *examples;
    if (plan->as_given || !(plan->enough_held_out || options->search.holdout > 0 || options->fit.probability))
        return KM_OK;
    KM_TRY(km_group_copies(plan->ctx, arena, &grouped));
    if (options->search.folds != KM_LEAVE_ONE_OUT || (n - grouped.group_count) * ROWS_PER_HARMLESS_COPY > n)
        *examples = grouped;
    return KM_OK;
}

km_status km_choose_holdout(km_arena *arena, const km_plan *plan, const km_examples *all, km_selection sides[2])
{
    km_examples grouped = *all;
    KM_TRY(find_copies(arena, plan, &grouped));
    return km_split_holdout(plan->ctx, arena, &grouped, plan->options.search.holdout, plan->options.fit.seed, sides);
}

km_status km_sift(km_arena *arena, const km_plan *plan, const km_examples *all, km_examples *training,
                  km_examples *held_back)
{
    km_context *ctx = plan->ctx;
    km_selection sides[2];
    *training = *all;
    *held_back = all->held_back ? *all->held_back : (km_examples){0};
    if (!all->held_back && plan->options.search.holdout > 0) {
        KM_TRY(km_choose_holdout(arena, plan, all, sides));
        KM_TRY(km_examples_subset(ctx, arena, all, sides[0], training));
        KM_TRY(km_examples_subset(ctx, arena, all, sides[1], held_back));
    }
    if (held_back->points)
        KM_TRY(find_copies(arena, plan, held_back));
    KM_TRY(find_copies(arena, plan, training));
    if (plan->strategy != km_fit_as_given && !plan->as_given)
        KM_TRY(km_drop_wild_targets(ctx, arena, training));
    return plan->strategy == km_learn_kernel ? km_discount_copies(ctx, arena, training) : KM_OK;
}
