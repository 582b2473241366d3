#include "validate/score.h"

#include <math.h>

uint32_t km_commonest_class(const km_score *score)
{
    uint32_t commonest = 0;
    for (uint32_t c = 1; c < score->classes; c++)
        commonest = score->tallies[c].actual > score->tallies[commonest].actual ? c : commonest;
    return commonest;
}

double km_plain_baseline(const km_score *score)
{
    double variance = 0, wrong = 0;
    for (size_t c = 0; c < score->columns && score->multilabel; c++)
        wrong += fmin(score->tallies[c].actual, (double)score->scored - score->tallies[c].actual);
    if (score->multilabel)
        return wrong / (double)(score->scored * score->columns);
    if (score->classes)
        return score->tallies[km_commonest_class(score)].actual / (double)score->scored;
    for (size_t c = 0; c < score->columns; c++)
        variance += score->moments[c].target_squares / score->moments[c].count / (double)score->columns;
    return sqrt(variance);
}

double km_skill(const km_score *score)
{
    if (score->multilabel)
        return 1 - km_score_metric(score, KM_HAMMING_LOSS) / km_plain_baseline(score);
    return score->classes ? 1 - (1 - km_score_metric(score, KM_ACCURACY)) / (1 - km_plain_baseline(score))
                          : km_score_metric(score, KM_R2);
}

/* Two standard errors, each widened by 1.3: rows of different folds train on each other, so their luck is shared. On
 * few rows nothing could be that clear, and a part of the way from chance to perfection is enough. */
static bool is_clearly_above(double found, double chance, double variance, double part)
{
    return found > chance + fmin(2.6 * sqrt(variance), part * (1 - chance));
}

/* Compares the recall with what the same predictions would get in a random order, when each label's hits are
 * hypergeometric. */
static bool labels_beat_chance(const km_score *score)
{
    const double n = (double)score->scored;
    double actual = 0, hits = 0, expected = 0, variance = 0;
    for (const km_class_tally *own = score->tallies; own < score->tallies + score->columns; own++) {
        const double mean = own->actual * own->predicted / n;
        actual += own->actual;
        hits += own->correct;
        expected += mean;
        variance += mean * (1 - own->actual / n) * (1 - own->predicted / n);
    }
    return is_clearly_above(hits / actual, expected / actual, variance / (actual * actual), 0.25);
}

bool km_shows_skill(const km_score *score)
{
    const double n = (double)score->scored, k = (double)score->classes, share = km_plain_baseline(score);
    if (score->multilabel)
        return labels_beat_chance(score);
    if (!score->classes)
        return km_skill(score) > 1 / n;
    if (is_clearly_above(km_score_metric(score, KM_ACCURACY), share, share * (1 - share) / n, 0.25))
        return true;
    return score->ranked_count
               ? is_clearly_above(km_score_metric(score, KM_AUC), 0.5, 1 / (12 * n * share * (1 - share)), 0.5)
               : is_clearly_above(km_score_metric(score, KM_BALANCED_ACCURACY), 1 / k, (1 - 1 / k) / k / n, 0.25);
}
