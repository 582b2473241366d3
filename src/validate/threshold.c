#include "validate/threshold.h"

#include "fit/per_label.h"

#include <stdlib.h>

typedef struct {
    double output, merit;
} cut;

/* Lowers the boundary past each output in turn. Of equally good places, the one nearest to 0 wins. */
static cut best_cut(km_ranked *ranked, size_t count, km_criterion metric, uint32_t positive)
{
    km_class_tally tallies[2] = {{0}};
    km_score score = {.classes = 2, .positive = positive, .scored = count, .tallies = tallies};
    cut best = {0, -INFINITY};
    qsort(ranked, count, sizeof *ranked, km_compare_doubles);
    for (size_t i = 0; i < count; i++)
        tallies[ranked[i].second].actual++;
    tallies[0].predicted = (double)count;
    tallies[0].correct = tallies[0].actual;
    for (size_t below = count;; below--) {
        const double above = below < count ? ranked[below].output : ranked[count - 1].output + 1,
                     under = below ? ranked[below - 1].output : above - 1, place = (above + under) / 2;
        score.correct = (size_t)(tallies[0].correct + tallies[1].correct);
        const double merit = km_merit(metric, km_score_metric(&score, metric));
        if (under < above && (merit > best.merit || (merit == best.merit && fabs(place) < fabs(best.output))))
            best = (cut){place, merit};
        if (!below)
            return best;
        const bool second = ranked[below - 1].second;
        tallies[0].predicted--;
        tallies[1].predicted++;
        tallies[second].correct += second ? 1 : -1;
    }
}

km_status km_choose_boundary(km_held_out *held_out)
{
    KM_SCRATCH(scratch);
    const km_scoring *scoring = held_out->scoring;
    if (!scoring->threshold.metric)
        return KM_OK;
    const km_score score = km_held_out_score(&scratch, held_out, true);
    if (scratch.failed || !score.ranked_count)
        return km_arena_check(scoring->ctx, &scratch);
    held_out->boundary =
        best_cut(score.ranked, score.ranked_count, scoring->threshold.metric, scoring->positive).output;
    for (size_t j = 0; j < held_out->rows.count; j++) {
        double *numbers = held_out->numbers + j * held_out->width;
        numbers[KM_HELD_CLASS] = numbers[KM_HELD_OUTPUT] > held_out->boundary;
    }
    return KM_OK;
}

km_status km_nest_boundary(const km_held_out *held_out)
{
    enum { PARTS = 10 };
    KM_SCRATCH(scratch);
    const km_scoring *scoring = held_out->scoring;
    const size_t n = held_out->rows.count;
    if (!scoring->threshold.metric || n < PARTS)
        return KM_OK;
    km_ranked *others = km_alloc_raw(&scratch, n, sizeof *others);
    KM_TRY(km_arena_check(scoring->ctx, &scratch));
    for (size_t part = 0; part < PARTS; part++) {
        size_t count = 0;
        for (size_t j = 0; j < n; j++)
            if (j % PARTS != part)
                others[count++] = (km_ranked){held_out->numbers[j * held_out->width + KM_HELD_OUTPUT],
                                              km_actual_class(scoring->targets, held_out->rows.rows[j]) == 1};
        const double boundary = best_cut(others, count, scoring->threshold.metric, scoring->positive).output;
        for (size_t j = part; j < n; j += PARTS) {
            double *numbers = held_out->numbers + j * held_out->width;
            numbers[KM_HELD_CLASS] = numbers[KM_HELD_OUTPUT] > boundary;
        }
    }
    return KM_OK;
}

/* For calibrated probabilities the best threshold is half the best F1 (Lipton, Elkan and Naryanaswamy 2014), which is
 * far steadier than the place where that was found. */
static double offset_for_f1(km_arena *scratch, km_held_outputs held, size_t stride, uint32_t positive)
{
    km_ranked *ranked = km_alloc_raw(scratch, held.rows.count, sizeof *ranked);
    if (!ranked)
        return 0;
    for (size_t i = 0; i < held.rows.count; i++)
        ranked[i] = (km_ranked){held.outputs[i * stride], held.targets->classes[held.rows.rows[i]]};
    const double f1 = best_cut(ranked, held.rows.count, KM_F1, positive).merit, odds = f1 > 0 ? log(f1 / (2 - f1)) : 0;
    return positive ? -odds : odds;
}

/* In log-odds against the first class. Balanced accuracy is best served by dividing each probability by its class's
 * share. The mean F1 and the correlation lie between that and plain accuracy. */
static void find_offsets(km_arena *scratch, km_held_outputs held, size_t stride, km_criterion criterion,
                         uint32_t positive, const double *factors, double *offsets)
{
    const size_t classes = held.targets->class_count, first = classes == 2;
    const double power = criterion == KM_BALANCED_ACCURACY                          ? 1
                         : km_counts_classes(criterion) && criterion != KM_ACCURACY ? 0.5
                                                                                    : 0;
    double counts[KM_MAX_CLASSES] = {0}, least = INFINITY;
    for (const uint32_t *row = held.rows.rows; row < held.rows.rows + held.rows.count; row++)
        counts[held.targets->classes[*row]] += held.targets->weights ? held.targets->weights[*row] : 1;
    for (size_t c = 0; c < classes; c++)
        least = counts[c] > 0 ? fmin(least, counts[c]) : least;
    for (size_t c = first; c < classes; c++) {
        offsets[c - first] = criterion == KM_F1 && classes == 2
                                 ? offset_for_f1(scratch, held, stride, positive)
                                 : power * log(fmax(counts[0], least) / fmax(counts[c], least));
        if (factors)
            offsets[c - first] += log(fmax(factors[c], 1e-100) / fmax(factors[0], 1e-100));
    }
}

/* Of the scores of several labels, only macro-F1 is each label's own F1. */
static void find_label_offsets(km_arena *scratch, km_held_outputs held, km_criterion criterion, const double *factors,
                               double *offsets)
{
    const size_t labels = held.targets->columns;
    const km_criterion aim = criterion == KM_MACRO_F1            ? KM_F1
                             : criterion == KM_BALANCED_ACCURACY ? criterion
                                                                 : KM_ACCURACY;
    size_t points = 0;
    for (size_t i = 0; i < held.rows.count; i++)
        points = km_max(points, held.rows.rows[i] + 1);
    for (size_t label = 0; label < labels; label++) {
        const km_targets two = km_label_targets(scratch, held.targets, points, label);
        if (two.classes)
            find_offsets(scratch, (km_held_outputs){&two, held.rows, held.outputs + label}, labels, aim, 1,
                         (double[KM_MAX_CLASSES]){1, factors ? factors[label] : 1}, offsets + label);
    }
}

km_status km_offset_for(km_context *ctx, km_arena *arena, km_held_outputs held, km_criterion criterion,
                        const double *class_factors, km_decoder *decoder)
{
    KM_SCRATCH(scratch);
    bool moved = false;
    if (!km_has_class_outputs(decoder))
        return KM_OK;
    double *offsets = km_alloc(arena, decoder->outputs, sizeof *offsets);
    KM_TRY(km_arena_check(ctx, arena));
    if (decoder->rule == KM_RULE_LABELS)
        find_label_offsets(&scratch, held, criterion, class_factors, offsets);
    else
        find_offsets(&scratch, held, decoder->outputs, criterion, decoder->positive, class_factors, offsets);
    for (size_t o = 0; o < decoder->outputs; o++) {
        moved |= offsets[o] != 0;
        if (decoder->calibration) /* then they are added to the outputs, and not to the log-odds */
            offsets[o] = (offsets[o] + decoder->calibration[2 * o + 1]) / decoder->calibration[2 * o];
    }
    decoder->offsets = moved ? offsets : NULL;
    return km_arena_check(ctx, &scratch);
}
