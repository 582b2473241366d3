/* For values the loss is sum r^2 over twice its recent mean, and for classes the log loss of a softmax. It overfits few
 * rows, so there the marginal likelihood takes a share. */
#include "auto/learned/batch_loss.h"

#include <cblas.h>
#include <math.h>

/* These two turn the residuals in `errors` into the slopes. */
static km_batch_result squared_loss(const km_learned_kernel *kernel, const float *weights, const km_minibatch *batch)
{
    const size_t size = batch->count * batch->width;
    double squares = 1e-12;
    for (size_t k = 0; k < size; k++)
        squares += weights[k / batch->width] * batch->errors[k] * batch->errors[k];
    const double mean_square = squares / (double)size,
                 unit = (double)batch->width * (kernel->mean_square > 0 ? kernel->mean_square : mean_square);
    for (size_t k = 0; k < size; k++)
        batch->errors[k] *= weights[k / batch->width] / (float)unit;
    return (km_batch_result){squares / unit / 2, mean_square};
}

static km_batch_result softmax_loss(const km_learned_kernel *kernel, const uint32_t *rows, const float *weights,
                                    const km_minibatch *batch)
{
    const size_t width = batch->width;
    const float sharpness = expf(*kernel->theta.temperature) / 2, deviation = (float)kernel->deviations[0];
    km_batch_result result = {0};
    for (size_t i = 0; i < batch->count; i++) {
        const uint32_t actual = kernel->examples->targets.classes[rows[i]];
        float *errors = batch->errors + i * width, logits[KM_MAX_CLASSES] = {0}, largest = -INFINITY, total = 0;
        for (size_t c = 0; c < width; c++) {
            logits[c] = sharpness * ((batch->y[i * width + c] - errors[c]) * deviation + (float)kernel->means[c]);
            largest = fmaxf(largest, logits[c]);
        }
        for (size_t c = 0; c < width; c++)
            total += errors[c] = expf(logits[c] - largest);
        result.loss += weights[i] * (logf(total) + largest - logits[actual]);
        for (size_t c = 0; c < width; c++) {
            const float excess = weights[i] * (errors[c] / total - (float)(c == actual));
            result.mean_square += excess * (errors[c] / total - (float)(c == actual)) / (double)(2 * batch->count);
            result.temperature_slope += excess * logits[c];
            errors[c] = -sharpness * deviation * excess;
        }
    }
    return result;
}

km_batch_result km_batch_loss(const km_learned_kernel *kernel, const uint32_t *rows, const float *weights,
                              km_minibatch *batch)
{
    enum { LIKELIHOOD_ROWS = 150 }; /* up to which the marginal likelihood is the whole loss */
    const size_t n = batch->count, width = batch->width;
    const float share = fminf(1, (float)LIKELIHOOD_ROWS / (float)kernel->examples->points->count);
    const float fit = cblas_sdot((int)(n * width), batch->y, 1, batch->alpha, 1) / (float)width;
    for (size_t k = 0; k < n * width; k++)
        batch->errors[k] = batch->alpha[k] / batch->q[k / width];
    km_batch_result result = kernel->examples->targets.class_count ? softmax_loss(kernel, rows, weights, batch)
                                                                   : squared_loss(kernel, weights, batch);
    result.loss = (1 - share) * result.loss + share * ((double)fit + *batch->log_determinant) / 2;
    result.temperature_slope *= 1 - share;
    batch->likelihood_share = share;
    for (size_t i = 0; i < n; i++) {
        float *errors = batch->errors + i * width;
        cblas_sscal((int)width, 1 / batch->q[i], errors, 1);
        batch->d[i] = cblas_sdot((int)width, errors, 1, batch->alpha + i * width, 1) / batch->q[i];
    }
    return result;
}
