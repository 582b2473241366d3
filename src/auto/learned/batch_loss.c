/* With Q = G^-1, alpha = Q y and q = diag Q, the residual of a row that is left out is r = alpha / q. For a loss L(r)
 * with slopes e = dL/dr, and z = Q (e / q),
 *
 *     dL/dG = Q diag(e.r / q) Q - (z alpha' + alpha z') / 2        (Rasmussen and Williams 2006, equation 5.13).
 *
 * For values L is sum r^2 over twice its recent mean, and for classes the log loss of a softmax. It overfits few rows,
 * so there the marginal likelihood takes a share, whose derivative is (Q - alpha alpha' / width) / 2. */
#include "auto/learned/batch_loss.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

km_batch_system km_batch_system_for(km_arena *arena, size_t count, size_t width)
{
    km_batch_system system = {count, width, .weights = km_alloc(arena, count, sizeof(float))};
    float **const squares[] = {&system.g, &system.w, &system.scaled},
                  **const by_target[] = {&system.y, &system.alpha, &system.errors, &system.back};
    for (size_t k = 0; k < KM_COUNT(squares); k++)
        *squares[k] = km_alloc(arena, count, count * sizeof(float));
    for (size_t k = 0; k < KM_COUNT(by_target); k++)
        *by_target[k] = km_alloc(arena, count, width * sizeof(float));
    return system;
}

/* Replaces G by the whole of Q, and gives log det G. */
static bool invert(const km_batch_system *system, double *log_determinant)
{
    const size_t n = system->count;
    float *q = system->g;
    if (LAPACKE_spotrf_work(LAPACK_COL_MAJOR, 'U', (lapack_int)n, q, (lapack_int)n))
        return false;
    for (size_t i = 0; i < n; i++)
        *log_determinant += 2 * logf(q[i * n + i]);
    LAPACKE_spotri_work(LAPACK_COL_MAJOR, 'U', (lapack_int)n, q, (lapack_int)n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            q[j * n + i] = q[i * n + j];
    return isfinite(*log_determinant);
}

/* These two turn the residuals in `errors` into the slopes, and return the loss. */
static double squared_loss(const km_learned_kernel *kernel, const km_batch_system *system, km_batch_result *result)
{
    const size_t size = system->count * system->width;
    double squares = 1e-12;
    for (size_t k = 0; k < size; k++)
        squares += system->weights[k / system->width] * system->errors[k] * system->errors[k];
    result->mean_square = squares / (double)size;
    const double unit = (double)system->width * (kernel->mean_square > 0 ? kernel->mean_square : result->mean_square);
    for (size_t k = 0; k < size; k++)
        system->errors[k] *= system->weights[k / system->width] / (float)unit;
    return squares / unit / 2;
}

static double softmax_loss(const km_learned_kernel *kernel, const uint32_t *rows, const km_batch_system *system,
                           km_batch_result *result, float *temperature_slope)
{
    const size_t width = system->width;
    const float sharpness = expf(*kernel->theta.temperature) / 2, deviation = (float)kernel->deviations[0];
    double loss = 0;
    for (size_t i = 0; i < system->count; i++) {
        const uint32_t actual = kernel->examples->targets.classes[rows[i]];
        float *errors = system->errors + i * width, logits[KM_MAX_CLASSES] = {0}, largest = -INFINITY, total = 0;
        for (size_t c = 0; c < width; c++) {
            logits[c] = sharpness * ((system->y[i * width + c] - errors[c]) * deviation + (float)kernel->means[c]);
            largest = fmaxf(largest, logits[c]);
        }
        for (size_t c = 0; c < width; c++)
            total += errors[c] = expf(logits[c] - largest);
        loss += system->weights[i] * (logf(total) + largest - logits[actual]);
        for (size_t c = 0; c < width; c++) {
            const float excess = system->weights[i] * (errors[c] / total - (float)(c == actual));
            result->mean_square += excess * (errors[c] / total - (float)(c == actual)) / (double)(2 * system->count);
            *temperature_slope += excess * logits[c];
            errors[c] = -sharpness * deviation * excess;
        }
    }
    return loss;
}

/* w += factor Q diag(d) Q, as two symmetric products: of the rows where d is positive, and of the others. */
static void add_sandwich(const km_batch_system *system, const float *d, float factor)
{
    const size_t n = system->count;
    for (int side = 0; side < 2; side++) {
        const float sign = side ? 1 : -1;
        int used = 0;
        for (size_t i = 0; i < n; i++) {
            float *row = system->scaled + (size_t)used * n;
            const float root = sqrtf(fabsf(d[i]));
            for (size_t j = 0; j < n && sign * d[i] > 0; j++)
                row[j] = root * system->g[i * n + j];
            used += sign * d[i] > 0;
        }
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, (int)n, used, sign * factor, system->scaled, (int)n, 1,
                    system->w, (int)n);
    }
}

bool km_batch_loss(const km_learned_kernel *kernel, const uint32_t *rows, const km_batch_system *system,
                   km_batch_result *result, float *temperature_slope)
{
    enum { LIKELIHOOD_ROWS = 150 }; /* up to which the marginal likelihood is the whole loss */
    const size_t n = system->count, width = system->width;
    const int order = (int)n, columns = (int)width;
    const float share = fminf(1, (float)LIKELIHOOD_ROWS / (float)kernel->examples->points->count), *q = system->g;
    float *alpha = system->alpha, *errors = system->errors, *d = system->weights;
    double log_determinant = 0;
    if (!invert(system, &log_determinant))
        return false;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, order, columns, order, 1, q, order, system->y, columns, 0,
                alpha, columns);
    for (size_t k = 0; k < n * width; k++)
        errors[k] = alpha[k] / q[k / width * (n + 1)];
    *temperature_slope = 0;
    result->loss = (1 - share) * (kernel->examples->targets.class_count
                                      ? softmax_loss(kernel, rows, system, result, temperature_slope)
                                      : squared_loss(kernel, system, result)) +
                   share * (cblas_sdot(order * columns, system->y, 1, alpha, 1) / (float)width + log_determinant) / 2;
    *temperature_slope *= 1 - share;
    for (size_t i = 0; i < n; i++) { /* the weights have served, and make way for d = e.r / q */
        const float own = q[i * (n + 1)];
        cblas_sscal(columns, 1 / own, errors + i * width, 1);
        d[i] = cblas_sdot(columns, errors + i * width, 1, alpha + i * width, 1) / own;
    }
    /* Both low-rank parts at once: alpha b' + b alpha', for b = -((1 - share) z + share alpha / (2 width)) / 2. */
    memcpy(system->back, alpha, n * width * sizeof *alpha);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, order, columns, order, -(1 - share) / 2, q, order, errors,
                columns, -share / (4 * (float)width), system->back, columns);
    memcpy(system->w, q, n * n * sizeof *q);
    cblas_ssyr2k(CblasRowMajor, CblasLower, CblasNoTrans, order, columns, 1, alpha, columns, system->back, columns,
                 share / 2, system->w, order);
    if (share < 1)
        add_sandwich(system, d, 1 - share);
    return isfinite(result->loss);
}
