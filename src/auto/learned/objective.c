/* Forwards, from the parameters to the batch's matrix; and backwards, from d loss / d G to the parameters. It is all in
 * single precision, since the batches are far noisier than that. */
#include "auto/learned/objective.h"

#include "base/parallel.h"
#include "gram/gram.h"
#include "gram/pullback.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* -k'(r) / r for Matern's kernel of order 5/2. */
#define METRIC_SLOPE "5/3*(1 + sqrt(5)*dist)*exp(-sqrt(5)*dist)"

typedef struct {
    km_program program;
    float *k;               /* its kernel on the batch, below the diagonal and on it */
    float *rises, *heights; /* by knot */
    float *warped, *mixed;  /* by row and feature */
    const float *embedded;
    float *agreement;                           /* NULL, or the factor that the coded categories put on k */
    float *by_embedded, *by_warped, *by_height; /* the loss's gradients */
} term_state;

struct km_objective {
    const km_learned_kernel *kernel;
    size_t term_count;
    term_state terms[KM_TERMS];
    km_program slope;
    float *slopes;
    double mean_weight;
    km_batch_system system;
    /* The present batch. */
    const uint32_t *rows;
    km_located located;
    uint32_t *codes; /* by category and row */
    km_metric_vector gradient;
};

km_status km_objective_create(km_arena *arena, const km_learned_kernel *kernel, size_t batch, km_objective **objective)
{
    km_context *ctx = kernel->ctx;
    const km_examples *examples = kernel->examples;
    const size_t d = kernel->knots.count, knots = kernel->knots.starts[d];
    km_objective *self = *objective = km_alloc(arena, 1, sizeof *self);
    km_buffer plain = {.arena = arena};
    char gamma[KM_NUMBER_SIZE];
    km_append(&plain, "rbf(%s)", km_format_number(kernel->gamma, gamma));
    KM_TRY(km_arena_check(ctx, arena));
    *self = (km_objective){.kernel = kernel,
                           .term_count = kernel->gamma > 0 ? KM_TERMS : KM_EMBEDDED_TERMS,
                           .slopes = km_alloc(arena, batch, batch * sizeof(float)),
                           .codes = km_alloc(arena, batch, kernel->knots.coded_count * sizeof(uint32_t)),
                           .system = km_batch_system_for(arena, batch, kernel->width)};
    const km_feature_layout of_embedded = {.features = d}, of_plain = km_layout_of(arena, examples->schema);
    const char *const sources[] = {KM_WARP_KERNEL, KM_METRIC_KERNEL, plain.text};
    for (size_t m = 0; m < self->term_count; m++) {
        term_state *term = &self->terms[m];
        float **const by_knot[] = {&term->rises, &term->heights, &term->by_height},
                      **const by_row[] = {&term->warped, &term->mixed, &term->by_embedded, &term->by_warped};
        term->k = km_alloc(arena, batch, batch * sizeof(float));
        term->agreement = kernel->knots.coded_count ? km_alloc(arena, batch, batch * sizeof(float)) : NULL;
        for (size_t k = 0; k < KM_COUNT(by_knot); k++)
            *by_knot[k] = km_alloc(arena, knots + 1, sizeof(float));
        for (size_t k = 0; k < KM_COUNT(by_row); k++)
            *by_row[k] = km_alloc(arena, batch, d * sizeof(float));
        KM_TRY(km_compile_text(ctx, arena, sources[m], m == KM_PLAIN_TERM ? &of_plain : &of_embedded, &term->program));
    }
    for (size_t i = 0; i < examples->points->count; i++)
        self->mean_weight +=
            (examples->targets.weights ? examples->targets.weights[i] : 1) / (double)examples->points->count;
    return km_compile_text(ctx, arena, METRIC_SLOPE, &of_embedded, &self->slope);
}

/* A band of columns at a time, each with only the rows that reach it. */
static km_status fill_lower_triangle(km_context *ctx, const km_program *program, const km_points *points, float *out)
{
    enum { BAND = 48 };
    KM_SCRATCH(scratch);
    const size_t n = points->count;
    const km_gram *gram = NULL;
    KM_TRY(km_gram_create_rough(ctx, &scratch, program, points, &gram));
    const uint32_t *ids = km_iota(&scratch, n);
    for (size_t first = 0; first < n; first += BAND) {
        const km_columns *columns = NULL;
        KM_TRY(km_arena_check(ctx, &scratch));
        KM_TRY(km_columns_prepare(&scratch, gram, KM_SINGLE, ids + first, km_min(BAND, n - first), &columns));
        KM_TRY(km_columns_block(columns, ids + first, n - first, out + first * (n + 1), n));
    }
    return KM_OK;
}

static km_status fill_embedded(const km_objective *self, const km_program *program, const float *embedded, float *out)
{
    KM_SCRATCH(scratch);
    const size_t n = self->system.count, d = self->kernel->knots.count;
    const km_points points = {n, km_matrix_dense(&scratch, n, d), .whence = ""};
    KM_TRY(km_arena_check(self->kernel->ctx, &scratch));
    for (size_t k = 0; k < n * d; k++)
        points.numbers.values[k] = embedded[k];
    return fill_lower_triangle(self->kernel->ctx, program, &points, out);
}

/* entries *= factors, below the diagonal. */
static void multiply_below(size_t n, const float *factors, float *entries)
{
    for (size_t i = 0; i < n; i++)
#pragma omp simd
        for (size_t j = 0; j < i; j++)
            entries[i * n + j] *= factors[i * n + j];
}

static void fill_agreement(const km_objective *self, km_term m, float *out)
{
    const size_t n = self->system.count;
    const float least = 1e-12F; /* far above the subnormal numbers, which are slow */
    for (size_t c = 0; c < self->kernel->knots.coded_count; c++) {
        const uint32_t *codes = self->codes + c * n;
        const float factor = fmaxf(expf(-km_code_distance(self->kernel, m, c)), least);
        for (size_t i = 0; i < n; i++)
#pragma omp simd
            for (size_t j = 0; j < i; j++) {
                const float entry = (c ? out[i * n + j] : 1) * (codes[j] == codes[i] ? 1 : factor);
                out[i * n + j] = entry > least ? entry : 0;
            }
    }
}

/* term->k holds W k. */
static void pull_back_codes(const km_objective *self, km_term m, float amplitude)
{
    const size_t n = self->system.count;
    const float *weighted = self->terms[m].k;
    for (size_t c = 0; c < self->kernel->knots.coded_count; c++) {
        const uint32_t *codes = self->codes + c * n;
        float sum = 0;
        for (size_t i = 0; i < n; i++)
#pragma omp simd reduction(+ : sum)
            for (size_t j = 0; j < i; j++)
                sum += (float)(codes[j] != codes[i]) * weighted[i * n + j];
        self->gradient.codes[m][c] = -2 * amplitude * km_code_distance(self->kernel, m, c) * sum;
        self->gradient.scales[m] += self->gradient.codes[m][c];
    }
}

static km_status forwards(void *argument, size_t m, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    km_objective *self = argument;
    const km_learned_kernel *kernel = self->kernel;
    term_state *term = &self->terms[m];
    km_points points;
    (void)last;
    (void)worker;
    if (m == KM_PLAIN_TERM) {
        KM_TRY(
            km_points_subset(kernel->ctx, &scratch, kernel->examples->points, self->rows, self->system.count, &points));
        return fill_lower_triangle(kernel->ctx, &term->program, &points, term->k);
    }
    km_term_warps(kernel, (km_term)m, term->rises, term->heights);
    term->embedded = km_embed_located(kernel, (km_term)m, term->heights, &self->located, term->warped, term->mixed);
    KM_TRY(fill_embedded(self, &term->program, term->embedded, term->k));
    if (term->agreement) {
        fill_agreement(self, (km_term)m, term->agreement);
        multiply_below(self->system.count, term->agreement, term->k);
    }
    return KM_OK;
}

/* entries *= w, below the diagonal, and 0 on it. */
static void weigh(const km_objective *self, float *entries)
{
    const size_t n = self->system.count;
    multiply_below(n, self->system.w, entries);
    for (size_t i = 0; i < n; i++)
        entries[i * n + i] = 0;
}

/* du_i = -2 a sum_j W_ij k_ij sign(u_i - u_j), where term->k now holds W k. */
static km_status pull_back_warp_term(const km_objective *self, const term_state *term, float amplitude)
{
    const size_t n = self->system.count, d = self->kernel->knots.count;
    KM_TRY(km_l1_pullback(self->kernel->ctx, term->embedded, n, d, term->k, term->by_warped));
    cblas_sscal((int)(n * d), -2 * amplitude, term->by_warped, 1);
    return KM_OK;
}

/* dv_i = -2 a sum_j W_ij slope_ij (v_i - v_j), which is the product with a graph's Laplacian; and v = warped (I + A).
 */
static km_status pull_back_metric_term(const km_objective *self, const term_state *term, float amplitude)
{
    const size_t count = self->system.count;
    const int n = (int)count, d = (int)self->kernel->knots.count;
    const float *matrix = self->kernel->theta.matrix;
    float *laplacian = self->slopes, *degrees = term->k;
    KM_TRY(fill_embedded(self, &self->slope, term->embedded, laplacian));
    weigh(self, laplacian);
    if (term->agreement)
        multiply_below(count, term->agreement, laplacian);
    for (size_t i = 0; i < count; i++)
        degrees[count + i] = 1;
    cblas_ssymv(CblasRowMajor, CblasLower, n, -1, laplacian, n, degrees + count, 1, 0, degrees, 1);
    cblas_scopy(n, degrees, 1, laplacian, n + 1);
    cblas_ssymm(CblasRowMajor, CblasLeft, CblasLower, n, d, 2 * amplitude, laplacian, n, term->embedded, d, 0,
                term->by_embedded, d);
    cblas_scopy(n * d, term->by_embedded, 1, term->by_warped, 1);
    if (matrix) {
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, d, d, n, 1, term->warped, d, term->by_embedded, d, 0,
                    self->gradient.matrix, d);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, d, d, 1, term->by_embedded, d, matrix, d, 1,
                    term->by_warped, d);
    }
    return KM_OK;
}

/* A piece's rise lifts every knot after it. Centring drops out, since no distance depends on it. */
static void pull_back_warps(const km_objective *self, km_term m)
{
    const km_knots *knots = &self->kernel->knots;
    const term_state *term = &self->terms[m];
    const km_metric_vector *gradient = &self->gradient;
    const float rank_share = 1 / (1 + expf(-self->kernel->theta.blends[m]));
    memset(term->by_height, 0, knots->starts[knots->count] * sizeof(float));
    for (size_t i = 0, at = 0; i < self->system.count; i++)
        for (size_t k = 0; k < knots->count; k++, at++) {
            const int piece = (int)self->located.places[at];
            const float share = self->located.places[at] - (float)piece;
            float *ends = term->by_height + knots->starts[k] + piece;
            ends[0] += (1 - share) * term->by_warped[at];
            ends[1] += share * term->by_warped[at];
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

static km_status backwards(void *argument, size_t m, size_t last, size_t worker)
{
    const km_objective *self = argument;
    const term_state *term = &self->terms[m];
    const size_t n = self->system.count;
    const float amplitude = expf(self->kernel->theta.amplitudes[m]);
    float sum = 0;
    (void)last;
    (void)worker;
    for (size_t i = 0; i < n; i++)
        sum += 2 * cblas_sdot((int)i, term->k + i * n, 1, self->system.w + i * n, 1) + self->system.w[i * n + i];
    self->gradient.amplitudes[m] += amplitude * sum;
    if (m == KM_PLAIN_TERM)
        return KM_OK;
    weigh(self, term->k);
    pull_back_codes(self, (km_term)m, amplitude);
    KM_TRY((m == KM_WARP_TERM ? pull_back_warp_term : pull_back_metric_term)(self, term, amplitude));
    pull_back_warps(self, (km_term)m);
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

static float weight_of(const km_objective *self, size_t i)
{
    const km_targets *targets = &self->kernel->examples->targets;
    const double *weights = targets->copies > 0 ? NULL : targets->weights; /* a batch has only one of a row's copies */
    return weights ? (float)fmax(weights[self->rows[i]] / self->mean_weight, 1e-12) : 1;
}

/* G = sum a K + noise / weight + jitter. Tiny entries are dropped, since subnormal products are very slow. */
static void fill_system(const km_objective *self, float jitter)
{
    const km_learned_kernel *kernel = self->kernel;
    const km_batch_system *system = &self->system;
    const size_t n = system->count, last = self->term_count - 1;
    const float *logs = kernel->theta.amplitudes, total = total_amplitude(kernel), tiny = 1e-9F * total;
    const float a0 = expf(logs[0]), a1 = expf(logs[1]), a2 = last == KM_PLAIN_TERM ? expf(logs[last]) : 0;
    for (size_t i = 0; i < n; i++) {
        for (size_t at = i * n; at < i * n + i; at++) {
            const float entry = a0 * self->terms[0].k[at] + a1 * self->terms[1].k[at] + a2 * self->terms[last].k[at];
            system->g[at] = entry > tiny ? entry : 0;
        }
        system->weights[i] = weight_of(self, i);
        system->g[i * n + i] = total * (1 + jitter) + expf(*kernel->theta.noise) / system->weights[i];
        for (size_t c = 0; c < system->width; c++)
            system->y[i * system->width + c] =
                (float)((km_target_value(&kernel->examples->targets, self->rows[i], c) - kernel->means[c]) /
                        kernel->deviations[c]);
    }
}

km_status km_objective_evaluate(km_objective *objective, const uint32_t *rows, km_batch_result *result,
                                km_metric_vector gradient)
{
    KM_SCRATCH(scratch);
    km_objective *self = objective;
    const km_learned_kernel *kernel = self->kernel;
    const size_t n = self->system.count;
    float jitter = least_ridge;
    self->rows = rows;
    self->gradient = gradient;
    memset(gradient.all, 0, gradient.count * sizeof *gradient.all);
    KM_TRY(km_metric_locate(&scratch, kernel, (km_selection){n, (uint32_t *)rows}, &self->located));
    for (size_t at = 0, coded = kernel->knots.coded_count; at < n * coded; at++)
        self->codes[at % coded * n + at / coded] = self->located.codes[at];
    KM_TRY(km_parallel(kernel->ctx, self->term_count, 1, forwards, self));
    for (fill_system(self, jitter); !km_batch_loss(kernel, rows, &self->system, result, gradient.temperature);
         fill_system(self, jitter))
        if ((jitter *= 4) > 1)
            return km_fail(kernel->ctx, KM_ENUMERIC,
                           "learning the kernel overflowed; look for extreme weights or targets");
    for (size_t i = 0; i < n; i++) {
        const float own = self->system.w[i * n + i];
        *gradient.noise += own * expf(*kernel->theta.noise) / weight_of(self, i);
        for (size_t m = 0; m < self->term_count; m++)
            gradient.amplitudes[m] += own * jitter * expf(kernel->theta.amplitudes[m]);
    }
    return km_parallel(kernel->ctx, self->term_count, 1, backwards, self);
}
