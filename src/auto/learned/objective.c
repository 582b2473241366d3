/* Forwards, from the parameters to a batch's embedded rows; and backwards, from the loss's gradients by those to the
 * parameters. */
#include "auto/learned/objective.h"

#include "auto/learned/batch_solver.h"
#include "base/parallel.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

typedef struct {
    float *rises, *heights, *by_height; /* by knot */
} term_state;

struct km_objective {
    const km_learned_kernel *kernel;
    size_t term_count;
    term_state terms[KM_EMBEDDED_TERMS];
    float *warped; /* the rows before the matrix mixes them */
    km_program plain;
    double mean_weight;
    km_minibatch batch;
    km_batch_solver solver;
    /* The present batch. */
    const uint32_t *rows;
    float weights[KM_MOST_BATCH];
    km_located located;
    km_metric_vector gradient;
};

static km_minibatch batch_for(km_arena *arena, const km_learned_kernel *kernel, size_t n)
{
    enum { LINE = 16 };
    const size_t d = kernel->knots.count, width = kernel->width, coded = kernel->knots.coded_count;
    km_minibatch batch = {n, d, width, coded};
    float *codes = NULL, *plain = NULL;
    const struct {
        float **part;
        size_t size;
    } parts[] = {
        {&batch.embedded[0], n * d},
        {&batch.embedded[1], n * d},
        {&batch.code_factors[0], coded},
        {&batch.code_factors[1], coded},
        {&codes, coded * n},
        {&plain, kernel->gamma > 0 ? n * n : 0},
        {&batch.diagonal, n},
        {&batch.y, n * width},
        {&batch.log_determinant, 1},
        {&batch.alpha, n * width},
        {&batch.q, n},
        {&batch.errors, n * width},
        {&batch.d, n},
        {&batch.by_diagonal, n},
        {&batch.by_amplitude, KM_TERMS},
        {&batch.by_embedded[0], n * d},
        {&batch.by_embedded[1], n * d},
        {&batch.by_code[0], coded},
        {&batch.by_code[1], coded},
    };
    size_t total = 0;
    for (size_t p = 0; p < KM_COUNT(parts); p++)
        total += km_round_up(parts[p].size, LINE);
    batch.end = km_alloc(arena, total, sizeof(float));
    for (size_t p = 0; p < KM_COUNT(parts) && batch.end; p++) {
        *parts[p].part = batch.end;
        batch.end += km_round_up(parts[p].size, LINE);
    }
    batch.codes = (uint32_t *)codes;
    batch.plain = kernel->gamma > 0 ? plain : NULL;
    return batch;
}

km_status km_objective_create(km_arena *arena, const km_learned_kernel *kernel, size_t batch, km_objective **objective)
{
    km_context *ctx = kernel->ctx;
    const km_examples *examples = kernel->examples;
    const size_t d = kernel->knots.count, knots = kernel->knots.starts[d];
    km_objective *self = *objective = km_alloc(arena, 1, sizeof *self);
    KM_TRY(km_arena_check(ctx, arena));
    *self = (km_objective){.kernel = kernel,
                           .term_count = kernel->gamma > 0 ? KM_TERMS : KM_EMBEDDED_TERMS,
                           .warped = km_alloc(arena, batch, d * sizeof(float)),
                           .batch = batch_for(arena, kernel, batch)};
    for (term_state *term = self->terms; term < self->terms + KM_EMBEDDED_TERMS; term++) {
        float **const by_knot[] = {&term->rises, &term->heights, &term->by_height};
        for (size_t k = 0; k < KM_COUNT(by_knot); k++)
            *by_knot[k] = km_alloc(arena, knots + 1, sizeof(float));
    }
    for (size_t i = 0; i < examples->points->count; i++)
        self->mean_weight +=
            (examples->targets.weights ? examples->targets.weights[i] : 1) / (double)examples->points->count;
    char gamma[KM_NUMBER_SIZE];
    const char *plain = km_print(arena, "rbf(%s)", km_format_number(kernel->gamma, gamma));
    const km_feature_layout layout = km_layout_of(arena, examples->schema);
    KM_TRY(km_arena_check(ctx, arena));
    if (self->batch.plain)
        KM_TRY(km_compile_text(ctx, arena, plain, &layout, &self->plain));
    return km_batch_solver_on_cpu(ctx, arena, &self->batch, &self->solver);
}

static km_status forwards(void *argument, size_t m, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    km_objective *self = argument;
    const km_learned_kernel *kernel = self->kernel;
    km_minibatch *batch = &self->batch;
    km_points points;
    (void)last;
    (void)worker;
    batch->amplitudes[m] = expf(kernel->theta.amplitudes[m]);
    if (m == KM_PLAIN_TERM) {
        KM_TRY(km_points_subset(kernel->ctx, &scratch, kernel->examples->points, self->rows, batch->count, &points));
        return km_fill_lower_triangle(kernel->ctx, &self->plain, &points, batch->plain);
    }
    const term_state *term = &self->terms[m];
    for (size_t c = 0; c < batch->coded_count; c++)
        batch->code_factors[m][c] = expf(-km_code_distance(kernel, (km_term)m, c));
    km_term_warps(kernel, (km_term)m, term->rises, term->heights);
    return km_embed_located(kernel, (km_term)m, term->heights, &self->located, self->warped, batch->embedded[m]);
}

/* A piece's rise lifts every knot after it. Centring drops out, since no distance depends on it. */
static void pull_back_warps(const km_objective *self, km_term m, const float *by_warped)
{
    const km_knots *knots = &self->kernel->knots;
    const term_state *term = &self->terms[m];
    const km_metric_vector *gradient = &self->gradient;
    const float rank_share = 1 / (1 + expf(-self->kernel->theta.blends[m]));
    memset(term->by_height, 0, knots->starts[knots->count] * sizeof(float));
    for (size_t i = 0, at = 0; i < self->batch.count; i++)
        for (size_t k = 0; k < knots->count; k++, at++) {
            const int piece = (int)self->located.places[at];
            const float share = self->located.places[at] - (float)piece;
            float *ends = term->by_height + knots->starts[k] + piece;
            ends[0] += (1 - share) * by_warped[at];
            ends[1] += share * by_warped[at];
        }
    for (size_t k = 0; k < knots->count; k++) {
        float later = 0;
        for (size_t t = knots->starts[k + 1] - 1; t-- > knots->starts[k];) {
            const float gap = knots->rank[t] - knots->standard[t], blend = knots->standard[t] + rank_share * gap;
            const float by_log_rise = (later += term->by_height[t + 1]) * term->rises[t];
            gradient->features[m][k] += by_log_rise;
            gradient->blends[m] += by_log_rise * rank_share * (1 - rank_share) * gap / blend;
            if (m == KM_WARP_TERM)
                gradient->pieces[t] = by_log_rise;
        }
        gradient->columns[m][knots->columns[k]] += gradient->features[m][k];
        gradient->scales[m] += gradient->features[m][k];
    }
}

/* v = warped (I + A). The gradient by the warped rows takes the place of v. */
static const float *pull_back_matrix(const km_objective *self)
{
    const int n = (int)self->batch.count, d = (int)self->batch.features;
    const float *by_embedded = self->batch.by_embedded[KM_METRIC_TERM];
    float *by_warped = self->batch.embedded[KM_METRIC_TERM];
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, d, d, n, 1, self->warped, d, by_embedded, d, 0,
                self->gradient.matrix, d);
    cblas_scopy(n * d, by_embedded, 1, by_warped, 1);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, d, d, 1, by_embedded, d, self->kernel->theta.matrix, d, 1,
                by_warped, d);
    return by_warped;
}

static km_status backwards(void *argument, size_t m, size_t last, size_t worker)
{
    const km_objective *self = argument;
    const km_minibatch *batch = &self->batch;
    const km_metric_vector *gradient = &self->gradient;
    const float amplitude = batch->amplitudes[m];
    (void)last;
    (void)worker;
    gradient->amplitudes[m] += amplitude * batch->by_amplitude[m];
    if (m == KM_PLAIN_TERM)
        return KM_OK;
    for (size_t c = 0; c < batch->coded_count; c++) {
        gradient->codes[m][c] = -2 * amplitude * km_code_distance(self->kernel, (km_term)m, c) * batch->by_code[m][c];
        gradient->scales[m] += gradient->codes[m][c];
    }
    pull_back_warps(self, (km_term)m,
                    km_is_mixed(self->kernel, (km_term)m) ? pull_back_matrix(self) : batch->by_embedded[m]);
    return KM_OK;
}

/* Single precision cannot factor a matrix whose ridge is a smaller share of its diagonal. */
static const float least_ridge = 2e-5F;

static float total_amplitude(const km_learned_kernel *kernel)
{
    const float *logs = kernel->theta.amplitudes;
    return expf(logs[KM_WARP_TERM]) + expf(logs[KM_METRIC_TERM]) + (kernel->gamma > 0 ? expf(logs[KM_PLAIN_TERM]) : 0);
}

double km_metric_ridge(const km_learned_kernel *kernel)
{
    return expf(*kernel->theta.noise) + least_ridge * total_amplitude(kernel);
}

static void take_rows(km_objective *self)
{
    const km_learned_kernel *kernel = self->kernel;
    const km_targets *targets = &kernel->examples->targets;
    const double *weights = targets->copies > 0 ? NULL : targets->weights; /* a batch has only one of a row's copies */
    const km_minibatch *batch = &self->batch;
    for (size_t i = 0; i < batch->count; i++) {
        const uint32_t row = self->rows[i];
        self->weights[i] = weights ? (float)fmax(weights[row] / self->mean_weight, 1e-12) : 1;
        for (size_t c = 0; c < batch->width; c++)
            batch->y[i * batch->width + c] =
                (float)((km_target_value(targets, row, c) - kernel->means[c]) / kernel->deviations[c]);
        for (size_t c = 0; c < batch->coded_count; c++)
            batch->codes[c * batch->count + i] = self->located.codes[i * batch->coded_count + c];
    }
}

/* G's diagonal is (1 + jitter) sum a + noise / weight. */
static km_status solve(km_objective *self, float jitter, km_batch_result *result)
{
    const km_learned_kernel *kernel = self->kernel;
    const float total = total_amplitude(kernel), noise = expf(*kernel->theta.noise);
    for (size_t i = 0; i < self->batch.count; i++)
        self->batch.diagonal[i] = total * (1 + jitter) + noise / self->weights[i];
    KM_TRY(self->solver.solve(self->solver.state));
    *result = km_batch_loss(kernel, self->rows, self->weights, &self->batch);
    return KM_OK;
}

km_status km_objective_evaluate(km_objective *objective, const uint32_t *rows, km_batch_result *result,
                                km_metric_vector gradient)
{
    KM_SCRATCH(scratch);
    km_objective *self = objective;
    const km_learned_kernel *kernel = self->kernel;
    const km_minibatch *batch = &self->batch;
    const float noise = expf(*kernel->theta.noise);
    float jitter = least_ridge;
    self->rows = rows;
    self->gradient = gradient;
    KM_TRY(km_metric_locate(&scratch, kernel, (km_selection){batch->count, (uint32_t *)rows}, &self->located));
    take_rows(self);
    KM_TRY(km_parallel(kernel->ctx, self->term_count, 1, forwards, self));
    KM_TRY(solve(self, jitter, result));
    while (!isfinite(result->loss)) {
        if ((jitter *= 4) > 1)
            return km_fail(kernel->ctx, KM_ENUMERIC,
                           "learning the kernel overflowed; look for extreme weights or targets");
        KM_TRY(solve(self, jitter, result));
    }
    KM_TRY(self->solver.pull_back(self->solver.state));
    memset(gradient.all, 0, gradient.count * sizeof *gradient.all);
    *gradient.temperature = result->temperature_slope;
    for (size_t i = 0; i < batch->count; i++) {
        *gradient.noise += batch->by_diagonal[i] * noise / self->weights[i];
        for (size_t m = 0; m < self->term_count; m++)
            gradient.amplitudes[m] += batch->by_diagonal[i] * jitter * batch->amplitudes[m];
    }
    return km_parallel(kernel->ctx, self->term_count, 1, backwards, self);
}
