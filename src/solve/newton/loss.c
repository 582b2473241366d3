#include "solve/newton/loss.h"

#include "gram/small_product.h"
#include "points/row_products.h"

#include <math.h>
#include <string.h>

static double largest_of(const double *values, size_t count)
{
    double largest = values[0];
#pragma omp simd reduction(max : largest)
    for (size_t k = 0; k < count; k++)
        largest = values[k] > largest ? values[k] : largest;
    return largest;
}

static double sum_of(const double *values, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < count; k++)
        sum += values[k];
    return sum;
}

/* The mean is 1 / (1 + e^-f), and A(f) is max(f, 0) less the logarithm of the likelier class's probability. */
static void sigmoids(const double *f, size_t count, double *means, const double *y, double *losses)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        means[i] = -f[i];
    km_exponentiate(means, count);
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        means[i] = 1 / (1 + means[i]);
    if (losses)
        for (size_t i = 0; i < count; i++)
            losses[i] = (f[i] > 0 ? f[i] - y[i] * f[i] - log(means[i]) : -y[i] * f[i] - log(1 - means[i]));
}

static void softmaxes(const double *f, size_t count, size_t width, double *means, const double *y, double *losses)
{
    for (size_t i = 0; i < count; i++) {
        const double *row = f + i * width, largest = largest_of(row, width);
#pragma omp simd
        for (size_t o = 0; o < width; o++)
            means[i * width + o] = row[o] - largest;
        if (losses)
            losses[i] = largest - km_row_dot((km_row){width, row}, y + i * width);
    }
    km_exponentiate(means, count * width);
    for (size_t i = 0; i < count; i++, means += width) {
        const double total = sum_of(means, width), share = 1 / total;
#pragma omp simd
        for (size_t o = 0; o < width; o++)
            means[o] *= share;
        if (losses)
            losses[i] += log(total);
    }
}

void km_loss_means(km_loss loss, const double *f, size_t count, size_t width, double *means, const double *y,
                   double *losses)
{
    if (loss == KM_POISSON_LOSS) {
        km_exponentiate(memcpy(means, f, count * width * sizeof *f), count * width);
        if (losses)
            for (size_t i = 0, at = 0; i < count; i++, at += width)
                losses[i] = sum_of(means + at, width) - km_row_dot((km_row){width, f + at}, y + at);
    } else if (width == 1) {
        sigmoids(f, count, means, y, losses);
    } else {
        softmaxes(f, count, width, means, y, losses);
    }
}

void km_drop_common_part(km_loss loss, double *values, size_t count, size_t width)
{
    if (loss != KM_SOFTMAX_LOSS || width == 1)
        return;
    for (double *row = values; row < values + count * width; row += width) {
        const double mean = sum_of(row, width) / (double)width;
        for (size_t o = 0; o < width; o++)
            row[o] -= mean;
    }
}
