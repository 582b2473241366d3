/* Splits rows into those that train and those that score. Classes, groups and time are handled here alone. */
#ifndef KM_VALIDATE_FOLDS_H
#define KM_VALIDATE_FOLDS_H

#include "columns/examples.h"

enum { KM_DEFAULT_FOLDS = 5 };
#define KM_LEAVE_ONE_OUT (KM_UNSET - 1)

typedef struct {
    size_t count;
    const uint32_t *fold_of; /* by point; `count` or more for one that is never held out */
    bool forward;            /* the folds run back in time, and each trains only on those of a higher number */
    km_selection rows;       /* all that take part, rising */
    /* Those that are held out, fold by fold. Fold f has them from starts[f] up to starts[f + 1]. */
    km_selection scored;
    const size_t *starts;
    size_t dealt; /* the folds that `starts` has, of which only the first `count` may be in use */
} km_folds;

/* `wanted` is a count, KM_LEAVE_ONE_OUT, or KM_UNSET for five. It warns of what would spoil a score. */
km_status km_make_folds(km_context *ctx, km_arena *arena, const km_examples *examples, size_t wanted, uint64_t seed,
                        km_folds *folds);
/* For a search that stops at `enough` held-out rows. Many rows get more folds, so that each fit lacks fewer. */
size_t km_count_folds(size_t rows, size_t enough);
/* The same folds on a sample of the rows. Marks the arena if memory runs out. */
km_folds km_folds_on(km_arena *arena, const km_folds *folds, km_selection rows);
/* Only as many of the folds as hold out `enough` rows. */
km_folds km_first_folds(const km_folds *folds, size_t enough);

/* The rows that a fold trains on, which marks the arena if memory runs out; and those that it holds out. */
km_selection km_training_rows(km_arena *arena, const km_folds *folds, size_t fold);

static inline km_selection km_held_out_rows(const km_folds *folds, size_t fold)
{
    return (km_selection){folds->starts[fold + 1] - folds->starts[fold], folds->scored.rows + folds->starts[fold]};
}

/* --holdout: puts about that fraction of the rows in sides[1], and the rest in sides[0]. */
km_status km_split_holdout(km_context *ctx, km_arena *arena, const km_examples *examples, double fraction,
                           uint64_t seed, km_selection sides[2]);

/* How many rows have each label. */
void km_count_labels(const km_examples *examples, size_t counts[KM_MAX_CLASSES]);

#endif
