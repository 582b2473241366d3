/* The scores of rows that have several labels. */
#include "validate/score.h"

#include "columns/schema.h"

km_score km_label_score_start(km_arena *arena, size_t labels)
{
    return (km_score){.arena = arena,
                      .columns = labels,
                      .multilabel = true,
                      .positive = KM_NONE,
                      .tallies = km_alloc(arena, labels, sizeof(km_class_tally))};
}

void km_score_labels(km_score *score, const km_targets *targets, size_t point, const double *present)
{
    const double *actual = targets->values + point * targets->columns;
    bool right = targets->classes[point] != KM_NONE;
    for (size_t label = 0; label < score->columns; label++) {
        const bool has = actual[label] > 0, given = present[label] > 0;
        score->tallies[label].actual += has;
        score->tallies[label].predicted += given;
        score->tallies[label].correct += has && given;
        right &= has == given;
    }
    score->scored++;
    score->correct += right;
}

double km_label_likelihood(const km_targets *targets, size_t point, const double *probabilities)
{
    const double *actual = targets->values + point * targets->columns;
    double sum = 0;
    for (size_t label = 0; label < targets->columns; label++)
        sum += log(fmax(actual[label] > 0 ? probabilities[label] : 1 - probabilities[label], KM_LEAST_PROBABILITY));
    return exp(sum / (double)targets->columns);
}

void km_score_label_outputs(km_score *score, const km_targets *targets, size_t point, const km_decoder *decoder,
                            const double *outputs)
{
    double present[KM_MAX_CLASSES], probabilities[KM_MAX_CLASSES];
    km_decide_labels(decoder, outputs, present, NULL);
    km_score_labels(score, targets, point, present);
    if (!km_has_probabilities(decoder))
        return;
    km_decide_labels(decoder, outputs, present, probabilities);
    km_score_probability(score, km_label_likelihood(targets, point, probabilities));
}

km_class_tally km_pooled_tally(const km_score *score)
{
    km_class_tally all = {0};
    for (const km_class_tally *own = score->tallies; own < score->tallies + score->columns; own++) {
        all.actual += own->actual;
        all.predicted += own->predicted;
        all.correct += own->correct;
    }
    return all;
}

double km_label_metric(const km_score *score, km_criterion criterion)
{
    const km_class_tally all = km_pooled_tally(score);
    const double rows = (double)score->scored, labels = (double)score->columns;
    double sum = 0;
    switch (criterion) {
    case KM_ACCURACY: return (double)score->correct / rows;
    case KM_F1: return km_score_of_class(all).f1;
    case KM_HAMMING_LOSS: return (all.actual + all.predicted - 2 * all.correct) / (rows * labels);
    case KM_LOG_LOSS: return score->log_loss_sum / (double)score->log_loss_count;
    case KM_MACRO_F1:
        for (size_t label = 0; label < score->columns; label++)
            sum += km_score_of_class(score->tallies[label]).f1;
        return sum / labels;
    default: return NAN;
    }
}

km_status km_check_label_criterion(km_context *ctx, km_criterion criterion)
{
    return km_criteria[criterion].of_labels
               ? KM_OK
               : km_fail(ctx, KM_EOPTION,
                         "--metric %s does not score rows with several labels; use f1, macro-f1, accuracy, "
                         "hamming-loss or log-loss",
                         km_criteria[criterion].name);
}
