/* Temperature scaling with an intercept for each class (Guo, Pleiss, Sun and Weinberger 2017). As in Platt's method the
 * targets are pulled in from 0 and 1, and priors keep the fit sane on a handful of rows. */
#include "select/calibration.h"

#include <math.h>
#include <nlopt.h>
#include <stdlib.h>

static const double usual_slope = 2.5, slope_precision = 1, intercept_precision = 4;

typedef struct {
    const km_expansion *like;
    km_held_out held_out;
    double mean_weight;
} problem;

static bool has_several_pairs(const km_expansion *expansion)
{
    return expansion->rule == KM_RULE_PAIRS && expansion->outputs > 1;
}

/* Adds the log loss of a softmax over `count` outputs, or of a sigmoid of one, and its gradient. */
static double add_row(const double *x, const double *f, size_t count, bool intercepts, size_t actual, double weight,
                      double smoothing, double *gradient)
{
    const size_t classes = km_max(count, 2), first = classes - count; /* of two classes, the first has the logit 0 */
    const double slope = exp(x[0]);
    double logits[KM_MAX_CLASSES], largest = 0, total = 0, loss = 0;
    for (size_t c = 0; c < classes; c++) {
        logits[c] = c < first ? 0 : slope * f[c - first] + (intercepts ? x[1 + c - first] : 0);
        largest = c ? fmax(largest, logits[c]) : logits[c];
    }
    for (size_t c = 0; c < classes; c++)
        total += exp(logits[c] - largest);
    for (size_t c = 0; c < classes; c++) {
        const double target = c == actual ? 1 - smoothing : smoothing / (double)(classes - 1),
                     log_p = logits[c] - largest - log(total);
        const double excess = weight * (exp(log_p) - target);
        loss -= weight * target * log_p;
        gradient[0] += c < first ? 0 : excess * slope * f[c - first];
        if (intercepts && c >= first)
            gradient[1 + c - first] += excess;
    }
    return loss;
}

/* x is the slope's logarithm, and then any intercepts. */
static double objective(unsigned size, const double *x, double *gradient, void *argument)
{
    const problem *self = argument;
    const km_held_out *held = &self->held_out;
    const size_t outputs = self->like->outputs, classes = self->like->classes;
    const double smoothing = 1 / ((double)held->rows.count + 2);
    double loss = 0;
    for (size_t k = 0; k < size; k++) {
        const double away = x[k] - (k ? 0 : log(usual_slope));
        gradient[k] = (k ? intercept_precision : slope_precision) * away;
        loss += gradient[k] * away / 2;
    }
    for (size_t i = 0; i < held->rows.count; i++) {
        const size_t row = held->rows.rows[i], actual = held->targets->classes[row];
        const double *f = held->outputs + i * outputs,
                     weight = held->targets->weights ? held->targets->weights[row] / self->mean_weight : 1;
        if (!has_several_pairs(self->like))
            loss += add_row(x, f, outputs, true, actual, weight, smoothing, gradient);
        for (size_t other = 0; other < classes && has_several_pairs(self->like); other++)
            if (other != actual)
                loss += add_row(x, f + km_pair_index(classes, km_min(actual, other), km_max(actual, other)), 1, false,
                                actual > other, weight, smoothing, gradient);
    }
    for (size_t k = 0; k < size; k++)
        gradient[k] /= (double)held->rows.count;
    return loss / (double)held->rows.count;
}

/* The log-odds above which calling a row positive gives the best F1 on the held-out rows. */
static km_status best_f1_threshold(km_context *ctx, km_held_out held, const km_calibration *calibration,
                                   double *threshold)
{
    KM_SCRATCH(scratch);
    const size_t n = held.rows.count;
    km_ranked *ranked = km_alloc(&scratch, n, sizeof *ranked);
    double positives = 0, found = 0, best = 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < n; i++) {
        ranked[i] = (km_ranked){calibration->slope * held.outputs[i] + calibration->intercepts[0],
                                held.targets->classes[held.rows.rows[i]]};
        positives += ranked[i].positive;
    }
    qsort(ranked, n, sizeof *ranked, km_compare_doubles);
    for (size_t called = 1; called <= n; called++) {
        found += ranked[n - called].positive;
        best = fmax(best, 2 * found / (positives + (double)called));
    }
    /* For calibrated probabilities the best threshold is half the best F1 (Lipton, Elkan and Naryanaswamy 2014), which
     * is far steadier than the place where it was found. */
    *threshold = best > 0 ? log(best / (2 - best)) : 0;
    return KM_OK;
}

/* Balanced accuracy is best served by dividing each probability by its class's share. The mean F1 of many classes lies
 * between that and plain accuracy. */
static km_status choose_offsets(km_context *ctx, const km_expansion *like, km_held_out held, km_criterion criterion,
                                km_calibration *calibration)
{
    double counts[KM_MAX_CLASSES] = {0}, threshold = 0;
    double *offsets = calibration->offsets;
    if (criterion == KM_F1 && like->outputs == 1) {
        KM_TRY(best_f1_threshold(ctx, held, calibration, &threshold));
        offsets[0] = -threshold;
        return KM_OK;
    }
    for (size_t i = 0; i < held.rows.count; i++)
        counts[held.targets->classes[held.rows.rows[i]]] +=
            held.targets->weights ? held.targets->weights[held.rows.rows[i]] : 1;
    double least = INFINITY;
    for (size_t c = 0; c < like->classes; c++)
        least = counts[c] > 0 ? fmin(least, counts[c]) : least;
    for (size_t o = 0; o < like->outputs; o++)
        offsets[o] = (criterion == KM_F1 ? 0.5 : 1) *
                     log(fmax(counts[0], least) / fmax(counts[o + (like->outputs == 1)], least));
    return KM_OK;
}

km_status km_calibrate_outputs(km_context *ctx, km_arena *arena, const km_expansion *like, km_held_out held_out,
                               km_criterion criterion, km_calibration *calibration)
{
    enum { MOST_EVALUATIONS = 100 };
    const size_t size = 1 + (has_several_pairs(like) ? 0 : like->outputs);
    double *x = km_alloc(arena, 1 + like->outputs, sizeof *x), loss = 0;
    problem self = {like, held_out, 0};
    nlopt_opt optimiser = x ? nlopt_create(NLOPT_LD_LBFGS, (unsigned)size) : NULL;
    if (!optimiser)
        return km_out_of_memory(ctx);
    for (size_t i = 0; i < held_out.rows.count && held_out.targets->weights; i++)
        self.mean_weight += held_out.targets->weights[held_out.rows.rows[i]] / (double)held_out.rows.count;
    x[0] = log(usual_slope);
    nlopt_set_min_objective(optimiser, objective, &self);
    nlopt_set_lower_bounds1(optimiser, -10);
    nlopt_set_upper_bounds1(optimiser, 10);
    nlopt_set_ftol_rel(optimiser, 1e-8);
    nlopt_set_maxeval(optimiser, MOST_EVALUATIONS);
    const nlopt_result result = nlopt_optimize(optimiser, x, &loss);
    nlopt_destroy(optimiser);
    if (result == NLOPT_OUT_OF_MEMORY)
        return km_out_of_memory(ctx);
    *calibration = (km_calibration){exp(x[0]), .intercepts = x + 1, .loss = loss};
    const bool moves = criterion == KM_BALANCED_ACCURACY || criterion == KM_F1;
    const double *factors = held_out.class_factors;
    bool weighs = false;
    for (size_t c = 1; factors && c < like->classes; c++)
        weighs |= factors[c] != factors[0];
    if (has_several_pairs(like) || !(moves || weighs))
        return KM_OK;
    calibration->offsets = km_alloc(arena, like->outputs, sizeof *calibration->offsets);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(moves ? choose_offsets(ctx, like, held_out, criterion, calibration) : KM_OK);
    for (size_t o = 0; o < like->outputs && weighs; o++) /* Bayes's rule for unequal costs */
        calibration->offsets[o] += log(fmax(factors[o + (like->outputs == 1)], 1e-100) / fmax(factors[0], 1e-100));
    return KM_OK;
}

km_status km_apply_calibration(km_context *ctx, km_arena *arena, const km_calibration *calibration, bool keep_outputs,
                               km_expansion *expansion)
{
    const size_t outputs = expansion->outputs;
    const double slope = calibration->slope;
    expansion->offsets = calibration->offsets ? km_clone(arena, calibration->offsets, outputs, sizeof(double)) : NULL;
    expansion->calibration = keep_outputs ? km_alloc(arena, outputs, 2 * sizeof(double)) : NULL;
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t o = 0; o < outputs && keep_outputs; o++) {
        expansion->calibration[2 * o] = slope;
        expansion->calibration[2 * o + 1] = calibration->intercepts[o];
        if (expansion->offsets)
            expansion->offsets[o] = (expansion->offsets[o] + calibration->intercepts[o]) / slope;
    }
    if (keep_outputs)
        return KM_OK;
    expansion->link = KM_LINK_LOGIT;
    for (size_t k = 0; k < expansion->weights.starts[expansion->count]; k++)
        expansion->weights.values[k] *= slope;
    for (size_t k = 0; expansion->cells && k < (2 * expansion->cells - 1) * outputs; k++)
        expansion->node_biases[k] *= slope;
    for (size_t o = 0; o < outputs; o++)
        expansion->bias[o] = slope * expansion->bias[o] + calibration->intercepts[o];
    return KM_OK;
}
