#include "validate/score.h"

#include "base/text.h"
#include "points/matrix.h"

#include <math.h>
#include <stdlib.h>

const km_criterion_traits km_criteria[] = {
    [KM_ACCURACY] = {"accuracy", "accuracy", .of_classes = true, .of_labels = true},
    [KM_BALANCED_ACCURACY] = {"balanced-accuracy", "balanced_accuracy", .of_classes = true},
    [KM_F1] = {"f1", "f1", .of_classes = true, .of_positive = true, .of_labels = true},
    [KM_MACRO_F1] = {"macro-f1", "macro_f1", .of_classes = true, .of_labels = true},
    [KM_MCC] = {"mcc", "mcc", .of_classes = true},
    [KM_AUC] = {"auc", "auc", .of_classes = true, .ranks = true},
    [KM_AVERAGE_PRECISION] = {"average-precision", "average_precision", .of_classes = true, .ranks = true,
                              .of_positive = true},
    [KM_LOG_LOSS] = {"log-loss", "log_loss", .of_classes = true, .is_loss = true, .of_labels = true},
    [KM_RMSE] = {"rmse", "rmse", .is_loss = true},
    [KM_MAE] = {"mae", "mae", .is_loss = true},
    [KM_R2] = {"r2", "r2"},
    [KM_HAMMING_LOSS] = {"hamming-loss", "hamming_loss", .is_loss = true, .of_labels = true},
    [KM_MSE] = {"mse", "mse", .is_loss = true},
    [KM_SQUARED_CORRELATION] = {"squared-correlation", "squared_correlation"},
};

double km_merit(km_criterion criterion, double value)
{
    return isnan(value) ? -(double)INFINITY : km_criteria[criterion].is_loss ? -value : value;
}

km_status km_check_criterion(km_context *ctx, km_criterion criterion, size_t classes)
{
    const km_criterion_traits *traits = &km_criteria[criterion];
    if (criterion == KM_HAMMING_LOSS)
        return km_fail(ctx, KM_EOPTION,
                       "--metric hamming-loss needs rows with several labels, and this target is one class or value");
    if (traits->of_classes != (classes > 0))
        return km_fail(ctx, KM_EOPTION, "--metric %s scores %s, but this method predicts %s", traits->name,
                       classes ? "values" : "classes", classes ? "classes" : "values");
    return traits->ranks && classes != 2
               ? km_fail(ctx, KM_EOPTION, "--metric %s needs two classes, and there are %zu", traits->name, classes)
               : KM_OK;
}

km_score km_score_start(km_arena *arena, size_t classes, size_t columns)
{
    return (km_score){.arena = arena,
                      .classes = classes,
                      .columns = columns,
                      .positive = classes == 2 ? 1 : KM_NONE,
                      .tallies = km_alloc(arena, classes, sizeof(km_class_tally)),
                      .confusion = km_alloc(arena, classes * classes, sizeof(size_t)),
                      .moments = km_alloc(arena, columns, sizeof(km_moments))};
}

void km_score_class(km_score *score, uint32_t actual, uint32_t predicted)
{
    score->scored++;
    score->correct += actual == predicted;
    if (actual >= score->classes)
        return;
    score->confusion[actual * score->classes + predicted]++;
    score->tallies[actual].actual++;
    score->tallies[predicted].predicted++;
    score->tallies[actual].correct += actual == predicted;
}

void km_score_values(km_score *score, const double *actual, const double *predicted)
{
    score->scored++;
    for (size_t c = 0; c < score->columns; c++) {
        km_moments *m = &score->moments[c];
        const double y = actual[c], f = predicted[c], y_step = y - m->target_mean, f_step = f - m->predicted_mean;
        if (isnan(y))
            continue;
        m->count++;
        m->absolute += fabs(f - y);
        m->squared += (f - y) * (f - y);
        m->target_mean += y_step / m->count;
        m->predicted_mean += f_step / m->count;
        m->target_squares += y_step * (y - m->target_mean);
        m->predicted_squares += f_step * (f - m->predicted_mean);
        m->products += y_step * (f - m->predicted_mean);
    }
}

void km_score_rank(km_score *score, bool second, double output)
{
    if (KM_RESERVE(score->arena, score->ranked, score->ranked_count + 1))
        score->ranked[score->ranked_count++] = (km_ranked){output, second};
}

void km_score_probability(km_score *score, double probability)
{
    score->log_loss_count++;
    score->log_loss_sum -= log(fmax(probability, KM_LEAST_PROBABILITY));
}

/* Walks from the most positive output to the least, a run of ties at a time. The AUC is the share of (positive,
 * negative) pairs that are in order, a tie counting half. Average precision is the mean, over the positive rows, of the
 * precision once each is called. */
static double rank_metric(const km_score *score, km_criterion criterion)
{
    const size_t n = score->ranked_count;
    const bool rising = criterion == KM_AVERAGE_PRECISION && score->positive == 0;
    double sum = 0, positives = 0, negatives = 0;
    if (!n)
        return NAN;
    qsort(score->ranked, n, sizeof *score->ranked, km_compare_doubles);
    const km_ranked *start = rising ? score->ranked : score->ranked + n - 1;
    const ptrdiff_t step = rising ? 1 : -1;
    for (ptrdiff_t first = 0, last = 0; first < (ptrdiff_t)n; first = last) {
        double tied[2] = {0};
        for (; last < (ptrdiff_t)n && start[step * last].output == start[step * first].output; last++)
            tied[(start[step * last].second) != rising]++;
        positives += tied[1];
        negatives += tied[0];
        sum +=
            criterion == KM_AUC ? tied[0] * (positives - tied[1] / 2) : tied[1] * positives / (positives + negatives);
    }
    return sum / (criterion == KM_AUC ? positives * negatives : positives);
}

km_class_score km_score_of_class(km_class_tally tally)
{
    return (km_class_score){tally.correct / fmax(tally.predicted, 1), tally.correct / fmax(tally.actual, 1),
                            2 * tally.correct / fmax(tally.actual + tally.predicted, 1)};
}

/* The mean recall, or the mean F1, of the classes from `first` up to `end` that occur. */
static double mean_over_classes(const km_score *score, size_t first, size_t end, bool f1)
{
    double sum = 0, counted = 0;
    for (const km_class_tally *own = score->tallies + first; own < score->tallies + end; own++) {
        sum += f1 ? km_score_of_class(*own).f1 : km_score_of_class(*own).recall;
        counted += own->actual > 0 || (f1 && own->predicted > 0);
    }
    return sum / counted;
}

/* Matthews's correlation, for any number of classes (Gorodkin 2004). It is 0 if either side has one class. */
static double matthews_correlation(const km_score *score)
{
    double n = 0, correct = 0, chance = 0, actual = 0, predicted = 0;
    for (const km_class_tally *own = score->tallies; own < score->tallies + score->classes; own++) {
        n += own->actual;
        correct += own->correct;
        chance += own->actual * own->predicted;
        actual += own->actual * own->actual;
        predicted += own->predicted * own->predicted;
    }
    const double spread = sqrt((n * n - actual) * (n * n - predicted));
    return spread > 0 ? (n * correct - chance) / spread : 0;
}

static double of_column(const km_moments *m, km_criterion criterion)
{
    switch (criterion) {
    case KM_MAE: return m->absolute / m->count;
    case KM_R2: return m->target_squares > 0 ? 1 - m->squared / m->target_squares : (double)NAN;
    case KM_SQUARED_CORRELATION: return m->products / m->target_squares * m->products / m->predicted_squares;
    default: return m->squared / m->count;
    }
}

double km_score_metric(const km_score *score, km_criterion criterion)
{
    if (score->multilabel)
        return km_label_metric(score, criterion);
    if (km_criteria[criterion].of_classes != (score->classes > 0) || criterion == KM_HAMMING_LOSS)
        return NAN;
    switch (criterion) {
    case KM_ACCURACY: return (double)score->correct / (double)score->scored;
    case KM_BALANCED_ACCURACY: return mean_over_classes(score, 0, score->classes, false);
    case KM_F1:
    case KM_MACRO_F1:
        return criterion == KM_F1 && score->positive != KM_NONE
                   ? mean_over_classes(score, score->positive, score->positive + 1, true)
                   : mean_over_classes(score, 0, score->classes, true);
    case KM_MCC: return matthews_correlation(score);
    case KM_AUC:
    case KM_AVERAGE_PRECISION: return rank_metric(score, criterion);
    case KM_LOG_LOSS: return score->log_loss_sum / (double)score->log_loss_count;
    default: break;
    }
    double mean = 0, present = 0; /* some rows may have only gaps in a target */
    for (size_t c = 0; c < score->columns; c++)
        present += score->moments[c].count > 0;
    for (size_t c = 0; c < score->columns; c++)
        if (score->moments[c].count > 0 || present == 0)
            mean += of_column(&score->moments[c], criterion) / fmax(present, 1);
    return criterion == KM_RMSE ? sqrt(mean) : mean;
}

km_status km_find_positive(km_context *ctx, const km_levels *classes, const char *label, uint32_t *positive)
{
    *positive = km_levels_find(classes, label, km_parse_number(label));
    if (*positive != KM_NONE)
        return KM_OK;
    km_guess guess = {.typed = label};
    for (size_t c = 0; c < classes->count; c++)
        km_guess_consider(&guess, classes->names[c]);
    return km_fail(ctx, KM_EOPTION, "--positive: there is no class \"%.60s\"%s", label,
                   classes->count ? guess.hint : ", as the target is not taken as classes (see --classify)");
}
