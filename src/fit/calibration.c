/* Temperature scaling with an intercept for each class (Guo, Pleiss, Sun and Weinberger 2017), which for two classes is
 * Platt's method. The targets are pulled in from 0 and 1, and priors keep the fit sane on a handful of rows. Least
 * squares estimates each probability itself, so there the softmax gets a knee, past which it is linear. */
#include "fit/calibration.h"

#include "columns/schema.h"

#include <nlopt.h>

/* The unknowns, and the means and precisions of their priors. The knee is in units of the slope. */
enum { LOG_SLOPE, KNEE, INTERCEPTS };
static const double prior_means[] = {0.9, 1, 0}, prior_precisions[] = {1, 1, 4};

typedef struct {
    size_t count, classes;
    size_t width, stride; /* a row's outputs: one for two classes, one for each class, or one for each pair */
    const double *outputs;
    const uint32_t *actual;
    const double *weights;
    double smoothing[2]; /* what the target lacks of 1, for the first class and for any other */
    bool has_knee, has_priors, by_pairs;
    bool of_log_odds; /* so that the slope should be about 1 */
} curve_problem;

/* Adds the gradient of a sigmoid's log loss, and returns that loss. */
static double add_sigmoid(const curve_problem *problem, double slope, double intercept, double f, bool second,
                          double weight, double *gradient)
{
    const double odds = slope * f + intercept, tail = exp(-fabs(odds)), p = (odds > 0 ? 1 : tail) / (1 + tail);
    const double target = second ? 1 - problem->smoothing[1] : problem->smoothing[0];
    gradient[LOG_SLOPE] += weight * (p - target) * slope * f;
    gradient[INTERCEPTS] += problem->by_pairs ? 0 : weight * (p - target);
    return weight * (fmax(odds, 0) + log1p(tail) - target * odds);
}

/* The same for a softmax, of the inputs or of their log-softplus. One output f stands for -f and f. */
static double add_softmax(const curve_problem *problem, const double *x, const double *f, size_t actual, double weight,
                          double *gradient)
{
    const size_t classes = problem->classes, width = problem->width;
    const double slope = exp(x[LOG_SLOPE]), knee = problem->has_knee ? slope * x[KNEE] : 0;
    const double signs[] = {width > 1 ? 1 : -1, 1}, smoothing = problem->smoothing[0];
    double logits[KM_MAX_CLASSES], rates[KM_MAX_CLASSES], largest = -INFINITY, total = 0, loss = 0;
    for (size_t c = 0; c < classes; c++) {
        const size_t own = width > 1 ? c : 0;
        const double input = signs[c > 0] * (slope * f[own] + x[INTERCEPTS + own]);
        logits[c] = problem->has_knee ? km_log_softplus(knee + input) : input;
        rates[c] = problem->has_knee ? 1 / (exp(logits[c]) + exp(logits[c] - knee - input)) : 1;
        largest = fmax(largest, logits[c]);
    }
    for (size_t c = 0; c < classes; c++)
        total += exp(logits[c] - largest);
    for (size_t c = 0; c < classes; c++) {
        const size_t own = width > 1 ? c : 0;
        const double target = c == actual ? 1 - smoothing : smoothing / (double)(classes - 1),
                     log_p = logits[c] - largest - log(total), excess = weight * (exp(log_p) - target) * rates[c];
        loss -= weight * target * log_p;
        gradient[LOG_SLOPE] += excess * (signs[c > 0] * slope * f[own] + knee);
        gradient[KNEE] += problem->has_knee ? excess * slope : 0;
        gradient[INTERCEPTS + own] += excess * signs[c > 0];
    }
    return loss;
}

static double mean_loss(unsigned size, const double *x, double *gradient, void *argument)
{
    const curve_problem *problem = argument;
    const double slope = exp(x[LOG_SLOPE]);
    double loss = 0;
    for (size_t k = 0; k < size; k++) {
        const double away = x[k] - (k == LOG_SLOPE && problem->of_log_odds ? 0 : prior_means[km_min(k, INTERCEPTS)]);
        gradient[k] = problem->has_priors ? prior_precisions[km_min(k, INTERCEPTS)] * away : 0;
        loss += gradient[k] * away / 2;
    }
    for (size_t i = 0; i < problem->count; i++) {
        const double *f = problem->outputs + i * problem->stride, weight = problem->weights[i];
        const size_t actual = problem->actual[i];
        if (problem->by_pairs) {
            for (size_t other = 0; other < problem->classes; other++)
                if (other != actual)
                    loss +=
                        add_sigmoid(problem, slope, 0,
                                    f[km_pair_index(problem->classes, km_min(actual, other), km_max(actual, other))],
                                    actual > other, weight, gradient);
        } else if (problem->width == 1 && !problem->has_knee) {
            loss += add_sigmoid(problem, slope, x[INTERCEPTS], *f, actual, weight, gradient);
        } else {
            loss += add_softmax(problem, x, f, actual, weight, gradient);
        }
    }
    for (size_t k = 0; k < size; k++)
        gradient[k] /= (double)problem->count;
    return loss / (double)problem->count;
}

/* `x` has room for an intercept for each output. */
static km_status minimise(km_context *ctx, const curve_problem *problem, double *x, double *loss)
{
    enum { MOST_EVALUATIONS = 100 };
    const double bound = problem->has_priors ? 10 : 1000, tolerance = problem->has_priors ? 1e-8 : 1e-13;
    nlopt_opt optimiser =
        nlopt_create(NLOPT_LD_LBFGS, (unsigned)(INTERCEPTS + (problem->by_pairs ? 1 : problem->width)));
    if (!optimiser)
        return km_out_of_memory(ctx);
    x[LOG_SLOPE] = prior_means[LOG_SLOPE];
    x[KNEE] = prior_means[KNEE];
    nlopt_set_min_objective(optimiser, mean_loss, (void *)problem);
    nlopt_set_lower_bounds1(optimiser, -bound);
    nlopt_set_upper_bounds1(optimiser, bound);
    nlopt_set_ftol_rel(optimiser, tolerance);
    nlopt_set_maxeval(optimiser, MOST_EVALUATIONS);
    nlopt_set_vector_storage(optimiser, MOST_EVALUATIONS);
    const nlopt_result result = nlopt_optimize(optimiser, x, loss);
    nlopt_destroy(optimiser);
    return result == NLOPT_OUT_OF_MEMORY ? km_out_of_memory(ctx) : KM_OK;
}

/* The rows' own weights, with a mean of 1. Class weights would bias the probabilities. */
static const double *weigh(km_arena *arena, km_held_outputs held)
{
    double *weights = km_alloc_raw(arena, held.rows.count, sizeof *weights), mean = 0;
    for (size_t i = 0; weights && i < held.rows.count; i++) {
        weights[i] = held.targets->weights ? held.targets->weights[held.rows.rows[i]] : 1;
        mean += weights[i] / (double)held.rows.count;
    }
    for (size_t i = 0; weights && held.targets->weights && i < held.rows.count; i++)
        weights[i] /= mean;
    return weights;
}

km_status km_calibrate(km_context *ctx, km_arena *arena, km_held_outputs held, km_link link, bool keep_outputs,
                       km_decoder *decoder, double *loss)
{
    KM_SCRATCH(scratch);
    const bool labels = decoder->rule == KM_RULE_LABELS, by_pairs = !km_has_class_outputs(decoder);
    const size_t n = held.rows.count, outputs = decoder->outputs, curves = labels ? outputs : 1;
    const double smoothing = 1 / ((double)n + 2);
    double *map = km_alloc(arena, outputs, 2 * sizeof *map);
    uint32_t *actual = km_alloc_raw(&scratch, n, sizeof *actual);
    curve_problem problem = {n,
                             labels ? 2 : decoder->classes,
                             outputs / curves,
                             outputs,
                             .actual = actual,
                             weigh(&scratch, held),
                             {smoothing, smoothing},
                             .has_knee = link == KM_LINK_SOFTPLUS && !labels,
                             .has_priors = true,
                             by_pairs,
                             decoder->link == KM_LINK_LOGIT};
    *loss = 0;
    for (size_t curve = 0; curve < curves; curve++) {
        double *x = km_alloc(&scratch, INTERCEPTS + problem.width, sizeof *x), curve_loss = 0;
        if (!map || scratch.failed)
            return km_out_of_memory(ctx);
        for (size_t i = 0; i < n; i++)
            actual[i] = labels ? held.targets->values[held.rows.rows[i] * outputs + curve] > 0
                               : held.targets->classes[held.rows.rows[i]];
        problem.outputs = held.outputs + curve;
        KM_TRY(minimise(ctx, &problem, x, &curve_loss));
        for (size_t o = 0; o < problem.width; o++) {
            map[2 * (curve + o)] = exp(x[LOG_SLOPE]);
            map[2 * (curve + o) + 1] = x[INTERCEPTS + o];
        }
        decoder->knee = problem.has_knee ? map[0] * x[KNEE] : 0;
        *loss += curve_loss / (double)curves;
    }
    if (keep_outputs || by_pairs) {
        decoder->calibration = map;
    } else {
        decoder->affine = map;
        decoder->link = problem.has_knee ? KM_LINK_SOFTPLUS : KM_LINK_LOGIT;
    }
    return KM_OK;
}

/* The outputs are standardised, since a small cost leaves them nearly constant. The loss is convex in the slope, so
 * the best slope has the sign of their covariance with the class. */
km_status km_fit_sigmoid(km_context *ctx, km_held_outputs held, uint32_t second, double sigmoid[2])
{
    KM_SCRATCH(scratch);
    const size_t n = held.rows.count;
    uint32_t *actual = km_alloc_raw(&scratch, n, sizeof *actual);
    double *standard = km_alloc_raw(&scratch, n, sizeof *standard), x[INTERCEPTS + 1] = {0};
    double counts[2] = {0}, mean = 0, variance = 0, covariance = 0, loss = 0;
    const double *weights = weigh(&scratch, held);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < n; i++) {
        counts[actual[i] = held.targets->classes[held.rows.rows[i]] == second]++;
        mean += weights[i] * held.outputs[i] / (double)n;
    }
    for (size_t i = 0; i < n; i++) {
        variance += weights[i] * pow(held.outputs[i] - mean, 2) / (double)n;
        covariance += weights[i] * (held.outputs[i] - mean) * actual[i];
    }
    sigmoid[0] = sigmoid[1] = 0;
    if (!(covariance > 0 && variance > 0))
        return KM_OK;
    for (size_t i = 0; i < n; i++)
        standard[i] = (held.outputs[i] - mean) / sqrt(variance);
    KM_TRY(minimise(ctx,
                    &(curve_problem){n, 2, 1, 1, standard, actual, weights, {1 / (counts[0] + 2), 1 / (counts[1] + 2)}},
                    x, &loss));
    sigmoid[0] = exp(x[LOG_SLOPE]) / sqrt(variance);
    sigmoid[1] = x[INTERCEPTS] - sigmoid[0] * mean;
    return KM_OK;
}

/* The mean of a value is more than the inverse of its root's or its logarithm's. The factor makes the errors sum to 0.
 * Under a logarithm each is first divided by the root of its prediction, so that the few largest do not decide. */
km_status km_calibrate_values(km_context *ctx, km_arena *arena, km_held_outputs held, km_link link, km_decoder *decoder)
{
    const km_decoder plain = {.outputs = 1, .link = link};
    double actual = 0, predicted = 0;
    for (size_t j = 0; j < held.rows.count; j++) {
        const uint32_t row = held.rows.rows[j];
        double value = held.outputs[j];
        km_make_outputs(&plain, 1, &value);
        const double weight =
            (held.targets->weights ? held.targets->weights[row] : 1) / (link == KM_LINK_LOG ? sqrt(value) : 1);
        actual += weight * held.targets->values[row];
        predicted += weight * value;
    }
    const double factor = isnormal(actual / predicted) ? actual / predicted : 1;
    decoder->link = link;
    decoder->affine = km_clone(arena, link == KM_LINK_LOG ? (double[]){1, log(factor)} : (double[]){sqrt(factor), 0}, 2,
                               sizeof(double));
    return km_arena_check(ctx, arena);
}
