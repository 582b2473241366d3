/* Lets one predictor, with its prepared points, serve requests that have nothing to do with each other. */
#include "api/predictor/predictor.h"

#include <stddef.h>
#include <string.h>

static void clear_score(km_score *score)
{
    memset(score->tallies, 0, km_tally_count(score) * sizeof *score->tallies);
    if (!score->multilabel) {
        memset(score->confusion, 0, score->classes * score->classes * sizeof *score->confusion);
        memset(score->moments, 0, score->columns * sizeof *score->moments);
    }
    score->scored = score->correct = score->ranked_count = score->log_loss_count = 0;
    score->log_loss_sum = 0;
}

void km_predictor_restart(km_predictor *predictor)
{
    const size_t counts = offsetof(km_predictor, total);
    km_arena_free(&predictor->piece);
    predictor->rows = 0;
    predictor->random = km_random_start(predictor->options->fit.seed, 0);
    predictor->encoder.surprises = (km_surprises){0};
    memset(predictor->far_values, 0, predictor->model->uncertainty.extent.count * sizeof *predictor->far_values);
    if (predictor->score.scored)
        clear_score(&predictor->score);
    memset((char *)predictor + counts, 0, sizeof *predictor - counts);
}
