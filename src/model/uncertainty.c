#include "model/uncertainty.h"

#include "gram/gram.h"
#include "model/power.h"

#include <stdlib.h>
#include <string.h>

km_status km_spread_inputs(km_context *ctx, km_arena *arena, const km_spread *spread, const km_points *points,
                           const double *predictions, size_t stride, km_points *inputs)
{
    KM_SCRATCH(scratch);
    const km_embedding *of_point = &spread->maps[KM_OF_THE_POINT];
    const size_t n = points->count, d = of_point->count;
    double *warped = km_alloc_raw(&scratch, n, d * sizeof *warped);
    *inputs = (km_points){n, km_matrix_dense(arena, n, d + 1), .whence = "", points->origins};
    if (!warped || arena->failed)
        return km_out_of_memory(ctx);
    KM_TRY(km_warp_rows(ctx, of_point, &points->numbers, 0, n, warped));
    for (size_t j = 0; j < n; j++) {
        double *row = memcpy(inputs->numbers.values + j * (d + 1), warped + j * d, d * sizeof *row);
        row[d] = km_warp(&spread->maps[KM_OF_THE_PREDICTION], 0, predictions[j * stride]);
    }
    return KM_OK;
}

/* Sets doubts[j * stride].spread. */
static km_status predict_spread(km_context *ctx, const km_spread *spread, const km_points *points,
                                const double *predictions, size_t stride, km_doubt *doubts)
{
    KM_SCRATCH(scratch);
    const size_t n = points->count, m = spread->centres.rows;
    uint32_t *ids = km_iota(&scratch, km_max(n, m));
    double *roots = km_alloc(&scratch, n, sizeof *roots);
    const km_points centres = {m, spread->centres, .whence = "", ids};
    km_points inputs;
    km_program program;
    const km_gram *gram = NULL;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_spread_inputs(ctx, &scratch, spread, points, predictions, stride, &inputs));
    KM_TRY(km_compile_text(ctx, &scratch, KM_SPREAD_KERNEL, &(km_feature_layout){spread->centres.columns}, &program));
    KM_TRY(km_gram_create_left(ctx, &scratch, &program, &centres, KM_DOUBLE, &gram));
    KM_TRY(km_gram_join(&scratch, gram, &inputs, &gram));
    KM_TRY(km_gram_product(gram, KM_DOUBLE, ids, spread->coefs, m, ids, n, roots));
    for (size_t j = 0; j < n; j++)
        doubts[j * stride].spread = pow(fmax(roots[j] + spread->bias, spread->least), 2);
    return KM_OK;
}

double km_distance_beyond(const km_extent *extent, size_t k, km_end end, double value)
{
    return fmax(end == KM_ABOVE ? value - extent->ends[k][end] : extent->ends[k][end] - value, 0);
}

static void add_drifts(const km_uncertainty *known, km_row point, size_t width, km_doubt *doubts)
{
    for (size_t k = 0, at = 0; k < known->extent.count; k++) {
        const double value = km_row_seek(point, known->extent.features[k], &at);
        for (km_end end = KM_BELOW; end < KM_ENDS; end++) {
            const double distance = km_distance_beyond(&known->extent, k, end, value);
            for (size_t t = 0; t < width && distance > 0; t++) {
                const km_drift drift = known->drifts ? known->drifts[(k * KM_ENDS + end) * width + t] : (km_drift){0};
                doubts[t].variance += drift.walk * distance + pow(drift.turn * distance, 2);
                doubts[t].later |= known->later.count && k == known->date && end == KM_ABOVE;
            }
        }
    }
}

km_status km_find_doubts(km_context *ctx, const km_uncertainty *known, const km_points *points, const double *outputs,
                         size_t width, km_doubt *doubts)
{
    KM_SCRATCH(scratch);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &points->numbers);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t at = 0; at < points->count * width; at++)
        doubts[at] = (km_doubt){1};
    for (size_t j = 0; j < points->count && known->extent.count; j++)
        add_drifts(known, km_matrix_read(&points->numbers, j, buffer), width, doubts + j * width);
    for (size_t t = 0; t < width && known->spreads; t++)
        if (known->spreads[t].centres.rows)
            KM_TRY(predict_spread(ctx, &known->spreads[t], points, outputs + t, width, doubts + t));
    return KM_OK;
}

/* Newton's method, which moves out to it from 0. */
double km_normal_quantile(double level)
{
    const double tail = fmin(level, 1 - level);
    double z = 0, step = 1;
    while (step > 1e-14 * (1 + z))
        z += step = (erfc(z / M_SQRT2) - 2 * tail) * sqrt(M_PI / 2) * exp(z * z / 2);
    return copysign(z, level - 0.5);
}

/* From 1, among so many. It is rounded away from the median, so that neither tail holds more than its share. */
static double rank_at(size_t count, double level)
{
    const double place = level * (double)(count + 1), slack = 1e-9;
    return level < 0.5 ? floor(place + slack) : ceil(place - slack);
}

bool km_reaches_level(const km_residuals *residuals, double level)
{
    const double rank = rank_at(residuals->count, level);
    return rank >= 1 && rank <= (double)residuals->count;
}

static double residual_at(const km_residuals *residuals, size_t target, double level)
{
    const double rank = fmin(fmax(rank_at(residuals->count, level), 1), (double)residuals->count);
    return residuals->values[target * residuals->count + (size_t)rank - 1];
}

double km_conformal_quantile(const km_uncertainty *known, size_t target, double prediction, km_doubt doubt,
                             double level)
{
    const double power = known->spreads ? known->spreads[target].power : 1, centre = km_to_power(power, prediction);
    const double median = km_from_power(power, centre + doubt.spread * residual_at(&known->residuals, target, 0.5));
    double quantile = km_from_power(power, centre + doubt.spread * residual_at(&known->residuals, target, level));
    if (doubt.variance > 0) {
        const double middle = km_to_power(known->power, median), usual = km_to_power(known->power, quantile) - middle,
                     further = km_normal_quantile(level) * sqrt(doubt.variance);
        quantile = km_from_power(known->power, middle + copysign(hypot(usual, further), level - 0.5));
    }
    if (doubt.later && level != 0.5) {
        const double later = km_from_power(power, centre + doubt.spread * residual_at(&known->later, target, level));
        quantile = level < 0.5 ? fmin(quantile, later) : fmax(quantile, later);
    }
    return known->spreads && known->spreads[target].never_negative ? fmax(quantile, 0) : quantile;
}

double km_surprise(const km_uncertainty *known, const km_decoder *decoder, const double *outputs,
                   const double *probabilities, uint32_t c)
{
    return known->by_margin ? -km_margin(decoder, outputs, c) : 1 - probabilities[c];
}

double km_conformal_surprise(const km_uncertainty *known, km_doubt doubt, double level)
{
    const double usual = residual_at(&known->residuals, 0, level);
    return doubt.later ? fmax(usual, residual_at(&known->later, 0, level)) : usual;
}

double km_conformal_p_value(const km_uncertainty *known, double output)
{
    const km_residuals *residuals = &known->residuals;
    size_t more_usual = 0;
    for (size_t end = residuals->count; more_usual < end;) {
        const size_t middle = more_usual + (end - more_usual) / 2;
        if (residuals->values[middle] < -output)
            more_usual = middle + 1;
        else
            end = middle;
    }
    return (double)(residuals->count - more_usual + 1) / (double)(residuals->count + 1);
}

km_residuals km_keep_residuals(km_arena *arena, double *errors, size_t count, size_t targets)
{
    enum { MOST = 999 };
    const size_t kept = km_min(count, MOST);
    const km_residuals residuals = {kept, km_alloc(arena, targets, kept * sizeof(double))};
    if (!kept || !residuals.values)
        return residuals;
    for (size_t t = 0; t < targets; t++, errors += count) {
        qsort(errors, count, sizeof *errors, km_compare_doubles);
        for (size_t k = 1; k <= kept; k++)
            residuals.values[t * kept + k - 1] = errors[(size_t)rank_at(count, (double)k / (double)(kept + 1)) - 1];
    }
    return residuals;
}

/* With a 0 between them, the central share L lies within the size of rank ceil(L (count + 1)), as it should. */
km_residuals km_mirror_residuals(km_arena *arena, km_residuals sizes, size_t targets)
{
    const size_t n = sizes.count;
    const km_residuals both = {2 * n + 1, km_alloc(arena, targets, (2 * n + 1) * sizeof(double))};
    for (size_t at = 0; at < targets * n && both.values; at++) {
        double *middle = both.values + at / n * both.count + n;
        *(middle + 1 + at % n) = sizes.values[at];
        *(middle - 1 - at % n) = -sizes.values[at];
    }
    return both;
}

static bool residuals_are_sound(const km_residuals *residuals, size_t targets)
{
    bool sound = km_all_finite(residuals->values, residuals->count * targets);
    for (size_t at = 0; at < residuals->count * targets && sound; at++)
        sound = at % residuals->count == 0 || residuals->values[at - 1] <= residuals->values[at];
    return sound;
}

static bool is_power(double power)
{
    return power == 1 || power == 0.5 || power == 0;
}

static bool spread_is_sound(const km_spread *spread, size_t features)
{
    const km_embedding *of_point = &spread->maps[KM_OF_THE_POINT], *of_prediction = &spread->maps[KM_OF_THE_PREDICTION];
    if (!is_power(spread->power) || !spread->centres.rows)
        return is_power(spread->power);
    return (!of_point->count || km_embedding_is_sound(of_point, features)) && km_embedding_is_sound(of_prediction, 1) &&
           km_all_finite(spread->centres.values, km_matrix_size(&spread->centres)) &&
           km_all_finite(spread->coefs, spread->centres.rows);
}

bool km_uncertainty_is_sound(const km_uncertainty *known, size_t targets, size_t features, size_t columns)
{
    const km_extent *extent = &known->extent;
    bool sound = residuals_are_sound(&known->residuals, targets) && residuals_are_sound(&known->later, targets) &&
                 km_all_below(extent->features, extent->count, features) && is_power(known->power);
    for (size_t k = 0; k < extent->count && sound; k++)
        sound = km_all_finite(extent->ends[k], KM_ENDS) && (!k || extent->features[k - 1] < extent->features[k]);
    for (size_t t = 0; t < targets && known->spreads && sound; t++)
        sound = spread_is_sound(&known->spreads[t], features);
    for (size_t at = 0; at < extent->count * KM_ENDS * targets && known->drifts && sound; at++)
        sound = isfinite(known->drifts[at].turn) && isfinite(known->drifts[at].walk) && known->drifts[at].walk >= 0;
    return sound && (!known->novelties || km_all_finite(known->novelties, columns * KM_NOVELTIES * targets));
}
