/* Where the boundary between two classes is put. */
#include "select/validate.h"

#include "learn/decide.h"

#include <stdlib.h>

/* A row of just that probability is positive, as nearest neighbours often give one. */
double km_threshold_offset(const km_expansion *expansion, double probability, uint32_t positive)
{
    const double least = probability * (1 - 1e-12);
    return km_offset_at_probability(expansion, positive ? least : 1 - least);
}

/* Lowers the boundary past each output in turn. Of equally good places, the one nearest to 0 wins. */
static double best_boundary(const km_ranked *rising, size_t count, km_criterion metric, uint32_t positive)
{
    km_class_tally tallies[2] = {{0}};
    km_score score = {.classes = 2, .positive = positive, .scored = count, .tallies = tallies};
    double best = -INFINITY, boundary = 0;
    for (size_t i = 0; i < count; i++)
        tallies[rising[i].later != 0].actual++;
    tallies[0].predicted = (double)count;
    tallies[0].correct = tallies[0].actual;
    for (size_t below = count;; below--) {
        const double above = below < count ? rising[below].output : rising[count - 1].output + 1,
                     under = below ? rising[below - 1].output : above - 1, place = (above + under) / 2;
        score.correct = (size_t)(tallies[0].correct + tallies[1].correct);
        const double merit = km_merit(metric, km_score_metric(&score, metric));
        if (under < above && (merit > best || (merit == best && fabs(place) < fabs(boundary)))) {
            best = merit;
            boundary = place;
        }
        if (!below)
            return boundary;
        const bool later = rising[below - 1].later != 0;
        tallies[0].predicted--;
        tallies[1].predicted++;
        tallies[later].correct += later ? 1 : -1;
    }
}

km_status km_choose_boundary(const km_cv_run *cv, km_candidate *candidate, size_t last_fold)
{
    KM_SCRATCH(scratch);
    if (!cv->threshold.metric)
        return KM_OK;
    km_cv_run ranking = *cv;
    ranking.metric = KM_AUC;
    const km_score score = km_candidate_score(&scratch, &ranking, candidate, last_fold);
    if (scratch.failed || !score.ranked_count)
        return km_arena_check(cv->task.ctx, &scratch);
    qsort(score.ranked, score.ranked_count, sizeof *score.ranked, km_compare_doubles);
    candidate->boundary = best_boundary(score.ranked, score.ranked_count, cv->threshold.metric, cv->positive);
    for (const uint32_t *row = cv->task.rows; row < cv->task.rows + cv->task.count; row++)
        if (cv->fold_of[*row] < last_fold)
            candidate->classes[*row] =
                candidate->values[*row * km_value_width(cv) + KM_HELD_OUTPUT] > candidate->boundary;
    return KM_OK;
}
