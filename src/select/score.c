#include "select/score.h"

#include "points/matrix.h"

#include <math.h>
#include <stdlib.h>

const km_criterion_traits km_criteria[] = {
    [KM_ACCURACY] = {"accuracy", "accuracy", .of_classes = true},
    [KM_BALANCED_ACCURACY] = {"balanced-accuracy", "balanced_accuracy", .of_classes = true},
    [KM_F1] = {"f1", "f1", .of_classes = true},
    [KM_AUC] = {"auc", "auc", .of_classes = true, .ranks = true},
    [KM_RMSE] = {"rmse", "rmse", .is_loss = true},
    [KM_MAE] = {"mae", "mae", .is_loss = true},
    [KM_R2] = {"r2", "r2"},
    [KM_MSE] = {"mse", "mse", .is_loss = true},
    [KM_SQUARED_CORRELATION] = {"squared-correlation", "squared_correlation"},
};

km_score km_score_start(km_arena *arena, size_t classes, size_t columns)
{
    return (km_score){.arena = arena,
                      .classes = classes,
                      .columns = columns,
                      .confusion = km_alloc(arena, classes * classes, sizeof(size_t)),
                      .moments = km_alloc(arena, columns, sizeof(km_moments))};
}

void km_score_class(km_score *score, uint32_t actual, uint32_t predicted)
{
    score->scored++;
    score->correct += actual == predicted;
    if (actual < score->classes)
        score->confusion[actual * score->classes + predicted]++;
}

void km_score_values(km_score *score, const double *actual, const double *predicted)
{
    score->scored++;
    for (size_t c = 0; c < score->columns; c++) {
        km_moments *m = &score->moments[c];
        const double y = actual[c], f = predicted[c], y_step = y - m->target_mean, f_step = f - m->predicted_mean;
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

void km_score_rank(km_score *score, bool positive, double output)
{
    if (KM_RESERVE(score->arena, score->ranked, score->ranked_count + 1))
        score->ranked[score->ranked_count++] = (km_ranked){output, positive};
}

/* The share of (earlier class, later class) pairs of rows that the outputs put in order, a tie counting half. */
static double auc(const km_score *score)
{
    const km_ranked *ranked = score->ranked;
    double ordered = 0, seen[2] = {0};
    if (!score->ranked_count)
        return NAN;
    qsort(score->ranked, score->ranked_count, sizeof *ranked, km_compare_doubles);
    for (size_t first = 0, last = 0; first < score->ranked_count; first = last) {
        double tied[2] = {0};
        for (; last < score->ranked_count && ranked[last].output == ranked[first].output; last++)
            tied[ranked[last].positive != 0]++;
        ordered += tied[1] * (seen[0] + tied[0] / 2);
        seen[0] += tied[0];
        seen[1] += tied[1];
    }
    return ordered / (seen[0] * seen[1]);
}

/* The mean recall, or the mean F1, of the classes that occur. The F1 of two classes is the later one's. */
static double mean_over_classes(const km_score *score, bool f1)
{
    const size_t k = score->classes;
    double sum = 0, counted = 0;
    for (size_t c = f1 && k == 2; c < k; c++) {
        double actual = 0, predicted = 0;
        for (size_t other = 0; other < k; other++) {
            actual += (double)score->confusion[c * k + other];
            predicted += (double)score->confusion[other * k + c];
        }
        const double size = f1 ? (actual + predicted) / 2 : actual;
        sum += size > 0 ? (double)score->confusion[c * k + c] / size : 0;
        counted += size > 0;
    }
    return sum / counted;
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
    if (km_criteria[criterion].of_classes != (score->classes > 0))
        return NAN;
    switch (criterion) {
    case KM_ACCURACY: return (double)score->correct / (double)score->scored;
    case KM_BALANCED_ACCURACY: return mean_over_classes(score, false);
    case KM_F1: return mean_over_classes(score, true);
    case KM_AUC: return auc(score);
    default: break;
    }
    double mean = 0;
    for (size_t c = 0; c < score->columns; c++)
        mean += of_column(&score->moments[c], criterion) / (double)score->columns;
    return criterion == KM_RMSE ? sqrt(mean) : mean;
}

static double class_size(const km_score *score, size_t actual)
{
    size_t size = 0;
    for (size_t predicted = 0; predicted < score->classes; predicted++)
        size += score->confusion[actual * score->classes + predicted];
    return (double)size;
}

size_t km_commonest_class(const km_score *score)
{
    size_t commonest = 0;
    for (size_t c = 1; c < score->classes; c++)
        commonest = class_size(score, c) > class_size(score, commonest) ? c : commonest;
    return commonest;
}

/* Two standard errors, each widened by 1.3: rows of different folds train on each other, so their luck is shared. On
 * few rows nothing could be that clear, and a part of the way from chance to perfection is enough. */
static bool is_clearly_above(double found, double chance, double variance, double part)
{
    return found > chance + fmin(2.6 * sqrt(variance), part * (1 - chance));
}

bool km_shows_skill(const km_score *score)
{
    const double n = (double)score->scored, k = (double)score->classes;
    if (!score->classes)
        return km_score_metric(score, KM_R2) > 1 / n;
    const double share = class_size(score, km_commonest_class(score)) / n;
    if (is_clearly_above(km_score_metric(score, KM_ACCURACY), share, share * (1 - share) / n, 0.25))
        return true;
    return score->ranked_count ? is_clearly_above(auc(score), 0.5, 1 / (12 * n * share * (1 - share)), 0.5)
                               : is_clearly_above(mean_over_classes(score, false), 1 / k, (1 - 1 / k) / k / n, 0.25);
}
