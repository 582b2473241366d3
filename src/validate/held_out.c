#include "validate/held_out.h"

#include "base/random.h"
#include "columns/schema.h"

#include <string.h>

km_held_out km_held_out_for(km_arena *arena, const km_scoring *scoring, km_selection rows)
{
    const size_t labels = km_label_count(scoring),
                 details = scoring->details ? km_decision_count(scoring) + scoring->classes + labels : 0,
                 width = km_scores_values(scoring) ? scoring->targets->columns : KM_HELD_LABELS + labels + details;
    return (km_held_out){scoring, rows, width, km_alloc(arena, rows.count, width * sizeof(double))};
}

/* A smooth measure of whether the class is wrong. */
static double margin_loss(double margin)
{
    return pow(1 - fmax(fmin(margin, 1), -1), 2);
}

static void record_class(const km_scoring *scoring, const km_decoder *decoder, size_t point, const double *outputs,
                         double *work, double *numbers)
{
    const uint32_t actual = km_actual_class(scoring->targets, point);
    const bool probable = km_has_probabilities(decoder);
    double probabilities[KM_MAX_CLASSES], *details = numbers + KM_HELD_LABELS;
    numbers[KM_HELD_CLASS] =
        probable ? km_probabilities(decoder, outputs, work, probabilities) : km_decide(decoder, outputs);
    numbers[KM_HELD_OUTPUT] = outputs[0];
    numbers[KM_HELD_MARGIN] = km_margin(decoder, outputs, actual);
    numbers[KM_HELD_LIKELIHOOD] = probable && actual != KM_NONE ? probabilities[actual] : (double)NAN;
    if (!scoring->details)
        return;
    details[0] = outputs[0];
    if (scoring->classes > 2)
        km_class_scores(decoder, outputs, details);
    for (size_t c = 0; c < scoring->classes; c++)
        details[km_decision_count(scoring) + c] = probable ? probabilities[c] : (double)NAN;
}

static void record_labels(const km_scoring *scoring, const km_decoder *decoder, size_t point, const double *outputs,
                          double *numbers)
{
    const km_targets *targets = scoring->targets;
    const size_t labels = targets->columns;
    const bool probable = km_has_probabilities(decoder);
    double probabilities[KM_MAX_CLASSES], *details = numbers + KM_HELD_LABELS + labels;
    km_decide_labels(decoder, outputs, numbers + KM_HELD_LABELS, probable ? probabilities : NULL);
    numbers[KM_HELD_LIKELIHOOD] = probable ? km_label_likelihood(targets, point, probabilities) : (double)NAN;
    double loss = 0;
    for (size_t label = 0; label < labels; label++) {
        const km_decoder one = km_label_decoder(decoder, label);
        loss +=
            margin_loss(km_margin(&one, outputs + label, targets->values[point * labels + label] > 0)) / (double)labels;
        if (scoring->details) {
            details[label] = outputs[label];
            details[labels + label] = probable ? probabilities[label] : (double)NAN;
        }
    }
    numbers[KM_HELD_MARGIN] = 1 - sqrt(loss); /* which has their mean loss */
}

km_status km_record_outputs(const km_held_out *held_out, const km_decoder *decoder, size_t first, size_t count,
                            const double *outputs)
{
    KM_SCRATCH(scratch);
    const km_scoring *scoring = held_out->scoring;
    double *work = km_alloc_raw(&scratch, decoder->calibration ? km_probability_work(decoder) : 0, sizeof *work);
    double offset = 0;
    km_decoder deciding = *decoder;
    KM_TRY(km_arena_check(scoring->ctx, &scratch));
    if (scoring->threshold.probability > 0) {
        deciding.positive = scoring->positive;
        offset = km_offset_at_probability(&deciding, scoring->threshold.probability);
        deciding.offsets = &offset;
    }
    for (size_t j = first; j < first + count; j++, outputs += decoder->outputs) {
        double *numbers = held_out->numbers + j * held_out->width;
        if (scoring->classes)
            record_class(scoring, &deciding, held_out->rows.rows[j], outputs, work, numbers);
        else if (scoring->targets->multilabel)
            record_labels(scoring, decoder, held_out->rows.rows[j], outputs, numbers);
        else
            memcpy(numbers, outputs, held_out->width * sizeof *outputs);
    }
    return KM_OK;
}

static km_score start_score(km_arena *arena, const km_scoring *scoring)
{
    if (scoring->targets->multilabel)
        return km_label_score_start(arena, scoring->targets->columns);
    km_score score = km_score_start(arena, scoring->classes, scoring->targets->columns);
    score.positive = scoring->positive;
    return score;
}

static void score_row(const km_scoring *scoring, size_t point, const double *numbers, bool ranked, km_score *score)
{
    const km_targets *targets = scoring->targets;
    if (km_scores_values(scoring)) {
        km_score_values(score, targets->values + point * targets->columns, numbers);
        return;
    }
    if (targets->multilabel) {
        km_score_labels(score, targets, point, numbers + KM_HELD_LABELS);
    } else {
        const uint32_t actual = km_actual_class(targets, point);
        km_score_class(score, actual, (uint32_t)numbers[KM_HELD_CLASS]);
        if (scoring->classes == 2 && (ranked || km_criteria[scoring->metric].ranks) && actual != KM_NONE)
            km_score_rank(score, actual, numbers[KM_HELD_OUTPUT]);
    }
    if (!isnan(numbers[KM_HELD_LIKELIHOOD]))
        km_score_probability(score, numbers[KM_HELD_LIKELIHOOD]);
}

km_score km_held_out_score(km_arena *arena, const km_held_out *held_out, bool ranked)
{
    km_score score = start_score(arena, held_out->scoring);
    for (size_t j = 0; j < held_out->rows.count && !arena->failed; j++)
        score_row(held_out->scoring, held_out->rows.rows[j], held_out->numbers + j * held_out->width, ranked, &score);
    return score;
}

double km_mean_margin_loss(const km_held_out *held_out)
{
    double sum = 0;
    if (km_scores_values(held_out->scoring))
        return 0;
    for (size_t j = 0; j < held_out->rows.count; j++)
        sum += margin_loss(held_out->numbers[j * held_out->width + KM_HELD_MARGIN]);
    return sum / fmax((double)held_out->rows.count, 1);
}

km_status km_baseline_score(const km_held_out *held_out, const km_score *score, double *baseline)
{
    KM_SCRATCH(scratch);
    const km_scoring *scoring = held_out->scoring;
    km_score constant = start_score(&scratch, scoring);
    double *numbers = km_alloc(&scratch, held_out->width, sizeof *numbers), shares[KM_MAX_CLASSES] = {0};
    KM_TRY(km_arena_check(scoring->ctx, &scratch));
    for (size_t c = 0; c < km_tally_count(score); c++)
        shares[c] = score->tallies[c].actual / (double)score->scored;
    for (size_t label = 0; label < km_label_count(scoring); label++)
        numbers[KM_HELD_LABELS + label] = shares[label] > 0.5;
    if (scoring->classes)
        numbers[KM_HELD_CLASS] = km_commonest_class(score);
    if (km_scores_values(scoring))
        for (size_t t = 0; t < score->columns; t++)
            numbers[t] = score->moments[t].target_mean;
    for (const uint32_t *row = held_out->rows.rows; row < held_out->rows.rows + held_out->rows.count; row++) {
        if (score->multilabel)
            numbers[KM_HELD_LIKELIHOOD] = km_label_likelihood(scoring->targets, *row, shares);
        if (scoring->classes) {
            const uint32_t actual = km_actual_class(scoring->targets, *row);
            numbers[KM_HELD_LIKELIHOOD] = actual == KM_NONE ? (double)NAN : shares[actual];
        }
        score_row(scoring, *row, numbers, false, &constant);
    }
    *baseline = km_score_metric(&constant, scoring->metric);
    return km_arena_check(scoring->ctx, &scratch);
}

/* The jackknife, leaving out each of up to 100 blocks of rows or groups in turn. It serves every metric alike. */
km_status km_standard_error(const km_held_out *held_out, const uint32_t *groups, double *error)
{
    enum { BLOCKS = 100 };
    KM_SCRATCH(scratch);
    const km_scoring *scoring = held_out->scoring;
    const size_t n = held_out->rows.count;
    uint32_t *blocks = km_alloc(&scratch, n, sizeof *blocks), *order = km_iota(&scratch, n);
    km_dictionary units = {0};
    double count = 0, mean = 0, squares = 0;
    KM_TRY(km_arena_check(scoring->ctx, &scratch));
    km_shuffle(&(km_random){0}, order, n);
    for (size_t i = 0; i < n; i++) {
        const uint32_t row = held_out->rows.rows[order[i]];
        blocks[order[i]] =
            (groups ? km_dictionary_add(&scratch, &units, &groups[row], sizeof *groups) : (uint32_t)i) % BLOCKS;
    }
    KM_TRY(km_arena_check(scoring->ctx, &scratch));
    for (size_t block = 0; block < km_min(groups ? units.count : n, BLOCKS); block++) {
        KM_SCRATCH(scoring_block);
        km_score score = start_score(&scoring_block, scoring);
        for (size_t j = 0; j < n && !scoring_block.failed; j++)
            if (blocks[j] != block)
                score_row(scoring, held_out->rows.rows[j], held_out->numbers + j * held_out->width, false, &score);
        KM_TRY(km_arena_check(scoring->ctx, &scoring_block));
        const double value = km_score_metric(&score, scoring->metric), step = value - mean;
        mean += step / ++count;
        squares += step * (value - mean);
    }
    *error = count > 1 ? sqrt(squares * (count - 1) / count) : (double)NAN;
    return KM_OK;
}
