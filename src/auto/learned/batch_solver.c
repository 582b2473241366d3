/* It is all in single precision, since the batches are far noisier than that. Only the lower triangles of matrices
 * matter. */
#include "auto/learned/batch_solver.h"

#include "base/parallel.h"
#include "gram/gram.h"
#include "gram/pullback.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* -k'(r) / r for Matern's kernel of order 5/2. */
#define METRIC_SLOPE "5/3*(1 + sqrt(5)*dist)*exp(-sqrt(5)*dist)"

typedef struct {
    km_context *ctx;
    const km_minibatch *batch;
    km_program programs[KM_EMBEDDED_TERMS], slope;
    float *k[KM_TERMS];                   /* each term's kernel */
    float *agreements[KM_EMBEDDED_TERMS]; /* NULL, or the factor that the coded categories put on it */
    float *g, *w;                         /* G and then Q; d loss / d G */
    float *square, *back;                 /* work */
} cpu_solver;

/* A band of columns at a time, each with only the rows that reach it. */
km_status km_fill_lower_triangle(km_context *ctx, const km_program *program, const km_points *points, float *out)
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

static km_status fill_embedded(const cpu_solver *self, const km_program *program, km_term m, float *out)
{
    KM_SCRATCH(scratch);
    const size_t n = self->batch->count, d = self->batch->features;
    const km_points points = {n, km_matrix_dense(&scratch, n, d), .whence = ""};
    KM_TRY(km_arena_check(self->ctx, &scratch));
    for (size_t k = 0; k < n * d; k++)
        points.numbers.values[k] = self->batch->embedded[m][k];
    return km_fill_lower_triangle(self->ctx, program, &points, out);
}

/* entries *= factors, below the diagonal. */
static void multiply_below(size_t n, const float *factors, float *entries)
{
    for (size_t i = 0; i < n; i++)
#pragma omp simd
        for (size_t j = 0; j < i; j++)
            entries[i * n + j] *= factors[i * n + j];
}

static void fill_agreement(const km_minibatch *batch, km_term m, float *out)
{
    const size_t n = batch->count;
    const float least = 1e-12F; /* far above the subnormal numbers, which are slow */
    for (size_t c = 0; c < batch->coded_count; c++) {
        const uint32_t *codes = batch->codes + c * n;
        const float factor = fmaxf(batch->code_factors[m][c], least);
        for (size_t i = 0; i < n; i++)
#pragma omp simd
            for (size_t j = 0; j < i; j++) {
                const float entry = (c ? out[i * n + j] : 1) * (codes[j] == codes[i] ? 1 : factor);
                out[i * n + j] = entry > least ? entry : 0;
            }
    }
}

static km_status fill_term(void *argument, size_t m, size_t last, size_t worker)
{
    const cpu_solver *self = argument;
    (void)last;
    (void)worker;
    KM_TRY(fill_embedded(self, &self->programs[m], (km_term)m, self->k[m]));
    if (self->agreements[m]) {
        fill_agreement(self->batch, (km_term)m, self->agreements[m]);
        multiply_below(self->batch->count, self->agreements[m], self->k[m]);
    }
    return KM_OK;
}

/* Tiny entries are dropped, since subnormal products are very slow. */
static void fill_system(const cpu_solver *self)
{
    const km_minibatch *batch = self->batch;
    const size_t n = batch->count;
    const float a0 = batch->amplitudes[0], a1 = batch->amplitudes[1], a2 = batch->amplitudes[2];
    const float *last = batch->plain ? batch->plain : self->k[1], tiny = 1e-9F * (a0 + a1 + a2);
    for (size_t i = 0; i < n; i++) {
        for (size_t at = i * n; at < i * n + i; at++) {
            const float entry = a0 * self->k[0][at] + a1 * self->k[1][at] + a2 * last[at];
            self->g[at] = entry > tiny ? entry : 0;
        }
        self->g[i * n + i] = batch->diagonal[i];
    }
}

/* Replaces G by the whole of Q, and returns log det G. */
static double invert(size_t n, float *q)
{
    double log_determinant = 0;
    if (LAPACKE_spotrf_work(LAPACK_COL_MAJOR, 'U', (lapack_int)n, q, (lapack_int)n))
        return NAN;
    for (size_t i = 0; i < n; i++)
        log_determinant += 2 * logf(q[i * n + i]);
    LAPACKE_spotri_work(LAPACK_COL_MAJOR, 'U', (lapack_int)n, q, (lapack_int)n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            q[j * n + i] = q[i * n + j];
    return log_determinant;
}

static km_status solve(void *state)
{
    cpu_solver *self = state;
    const km_minibatch *batch = self->batch;
    const int n = (int)batch->count, width = (int)batch->width;
    KM_TRY(km_parallel(self->ctx, KM_EMBEDDED_TERMS, 1, fill_term, self));
    fill_system(self);
    *batch->log_determinant = (float)invert(batch->count, self->g);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, width, n, 1, self->g, n, batch->y, width, 0, batch->alpha,
                width);
    cblas_scopy(n, self->g, n + 1, batch->q, 1);
    return KM_OK;
}

/* w += factor Q diag(d) Q, as two symmetric products: of the rows where d is positive, and of the others. */
static void add_sandwich(const cpu_solver *self, float factor)
{
    const size_t n = self->batch->count;
    const float *d = self->batch->d;
    for (int side = 0; side < 2; side++) {
        const float sign = side ? 1 : -1;
        size_t used = 0;
        for (size_t i = 0; i < n; i++) {
            if (!(sign * d[i] > 0))
                continue;
            float *row = self->square + used++ * n;
            const float root = sqrtf(fabsf(d[i]));
            for (size_t j = 0; j < n; j++)
                row[j] = root * self->g[i * n + j];
        }
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, (int)n, (int)used, sign * factor, self->square, (int)n, 1,
                    self->w, (int)n);
    }
}

/* Both low-rank parts come at once: alpha b' + b alpha', for b = -((1 - share) z + share alpha / (2 width)) / 2. */
static void find_slopes(const cpu_solver *self)
{
    const km_minibatch *batch = self->batch;
    const int n = (int)batch->count, width = (int)batch->width;
    const float share = batch->likelihood_share;
    cblas_scopy(n * width, batch->alpha, 1, self->back, 1);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, width, n, -(1 - share) / 2, self->g, n, batch->errors,
                width, -share / (4 * (float)width), self->back, width);
    cblas_scopy(n * n, self->g, 1, self->w, 1);
    cblas_ssyr2k(CblasRowMajor, CblasLower, CblasNoTrans, n, width, 1, batch->alpha, width, self->back, width,
                 share / 2, self->w, n);
    if (share < 1)
        add_sandwich(self, 1 - share);
    cblas_scopy(n, self->w, n + 1, batch->by_diagonal, 1);
}

/* entries *= w, below the diagonal, and 0 on it. */
static void weigh(const cpu_solver *self, float *entries)
{
    const size_t n = self->batch->count;
    multiply_below(n, self->w, entries);
    for (size_t i = 0; i < n; i++)
        entries[i * n + i] = 0;
}

static void pull_back_codes(const km_minibatch *batch, const float *weighted, float *by_code)
{
    const size_t n = batch->count;
    for (size_t c = 0; c < batch->coded_count; c++) {
        const uint32_t *codes = batch->codes + c * n;
        float sum = 0;
        for (size_t i = 0; i < n; i++)
#pragma omp simd reduction(+ : sum)
            for (size_t j = 0; j < i; j++)
                sum += (float)(codes[j] != codes[i]) * weighted[i * n + j];
        by_code[c] = sum;
    }
}

/* du_i = -2 a sum_j W_ij k_ij sign(u_i - u_j), where the term's k now holds W k. */
static km_status pull_back_warp_term(const cpu_solver *self)
{
    const km_minibatch *batch = self->batch;
    const km_term m = KM_WARP_TERM;
    KM_TRY(km_l1_pullback(self->ctx, batch->embedded[m], batch->count, batch->features, self->k[m],
                          batch->by_embedded[m]));
    cblas_sscal((int)(batch->count * batch->features), -2 * batch->amplitudes[m], batch->by_embedded[m], 1);
    return KM_OK;
}

/* dv_i = -2 a sum_j W_ij slope_ij (v_i - v_j), which is the product with a graph's Laplacian. */
static km_status pull_back_metric_term(const cpu_solver *self)
{
    const km_minibatch *batch = self->batch;
    const km_term m = KM_METRIC_TERM;
    const int n = (int)batch->count, d = (int)batch->features;
    float *laplacian = self->square, degrees[KM_MOST_BATCH] = {0}, ones[KM_MOST_BATCH];
    KM_TRY(fill_embedded(self, &self->slope, m, laplacian));
    weigh(self, laplacian);
    if (self->agreements[m])
        multiply_below(batch->count, self->agreements[m], laplacian);
    for (size_t i = 0; i < batch->count; i++)
        ones[i] = 1;
    cblas_ssymv(CblasRowMajor, CblasLower, n, -1, laplacian, n, ones, 1, 0, degrees, 1);
    cblas_scopy(n, degrees, 1, laplacian, n + 1);
    cblas_ssymm(CblasRowMajor, CblasLeft, CblasLower, n, d, 2 * batch->amplitudes[m], laplacian, n, batch->embedded[m],
                d, 0, batch->by_embedded[m], d);
    return KM_OK;
}

static km_status pull_back_term(void *argument, size_t m, size_t last, size_t worker)
{
    const cpu_solver *self = argument;
    const km_minibatch *batch = self->batch;
    const size_t n = batch->count;
    float sum = 0;
    (void)last;
    (void)worker;
    for (size_t i = 0; i < n; i++)
        sum += 2 * cblas_sdot((int)i, self->k[m] + i * n, 1, self->w + i * n, 1) + self->w[i * n + i];
    batch->by_amplitude[m] = sum;
    if (m == KM_PLAIN_TERM)
        return KM_OK;
    weigh(self, self->k[m]);
    pull_back_codes(batch, self->k[m], batch->by_code[m]);
    return m == KM_WARP_TERM ? pull_back_warp_term(self) : pull_back_metric_term(self);
}

static km_status pull_back(void *state)
{
    cpu_solver *self = state;
    find_slopes(self);
    return km_parallel(self->ctx, self->batch->plain ? KM_TERMS : KM_EMBEDDED_TERMS, 1, pull_back_term, self);
}

km_status km_batch_solver_on_cpu(km_context *ctx, km_arena *arena, const km_minibatch *batch, km_batch_solver *solver)
{
    const size_t n = batch->count, row_bytes = n * sizeof(float);
    const km_feature_layout layout = {.features = batch->features};
    const char *const sources[] = {KM_WARP_KERNEL, KM_METRIC_KERNEL};
    cpu_solver made = {ctx,
                       batch,
                       .k[KM_PLAIN_TERM] = batch->plain,
                       .g = km_alloc(arena, n, row_bytes),
                       .w = km_alloc(arena, n, row_bytes),
                       .square = km_alloc(arena, n, row_bytes),
                       .back = km_alloc(arena, batch->width, row_bytes)};
    for (size_t m = 0; m < KM_EMBEDDED_TERMS; m++) {
        made.k[m] = km_alloc(arena, n, row_bytes);
        made.agreements[m] = batch->coded_count ? km_alloc(arena, n, row_bytes) : NULL;
        KM_TRY(km_compile_text(ctx, arena, sources[m], &layout, &made.programs[m]));
    }
    KM_TRY(km_compile_text(ctx, arena, METRIC_SLOPE, &layout, &made.slope));
    *solver = (km_batch_solver){km_clone(arena, &made, 1, sizeof made), solve, pull_back};
    return km_arena_check(ctx, arena);
}
