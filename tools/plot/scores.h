/* The table that kfit --scores writes. */
#ifndef PLOT_SCORES_H
#define PLOT_SCORES_H

#include "plot.h"

typedef struct {
    const km_data *table;
    size_t count, parameters; /* its rows, and its first columns */
    double *scores;           /* NaN for a candidate that failed */
    double *efforts;          /* rises with the rows and the folds behind a score */
    const char *metric;
    bool lower_wins;
    size_t best;
} score_table;

km_status read_scores(figure *fig, score_table *trials);
/* A score from more rows or folds beats any from fewer, since the two cannot be compared. */
bool beats(const score_table *trials, size_t a, size_t b);

static inline bool is_complete(const score_table *trials, size_t row)
{
    return trials->efforts[row] == trials->efforts[trials->best];
}

static inline bool ties_best(const score_table *trials, size_t row)
{
    return !beats(trials, trials->best, row);
}

#endif
