/* The negative log-likelihoods of generalised linear models. A point with outputs f and targets y has the loss
 * A(f) - y . f, less any constant. A's gradient is the means that f predicts. */
#ifndef KM_SOLVE_NEWTON_LOSS_H
#define KM_SOLVE_NEWTON_LOSS_H

#include <stddef.h>

typedef enum {
    KM_SOFTMAX_LOSS, /* y is 1 or 0 for each class. One output stands for two classes, the earlier with f = 0. */
    KM_POISSON_LOSS,
} km_loss;

/* Writes the means of `count` points, each of `width` outputs. Unless it is NULL, `losses` gets each point's, for the
 * targets y. */
void km_loss_means(km_loss loss, const double *f, size_t count, size_t width, double *means, const double *y,
                   double *losses);

/* The same for one point, whose loss it returns. */
static inline double km_loss_value(km_loss loss, const double *y, const double *f, size_t width, double *means)
{
    double value = 0;
    km_loss_means(loss, f, 1, width, means, y, &value);
    return value;
}

/* A softmax ignores what is added to all its outputs, so its gradient has none of that, and a step needs none. This
 * takes it out of `count` rows. */
void km_drop_common_part(km_loss loss, double *values, size_t count, size_t width);

/* The diagonal of the loss's second derivative. */
static inline double km_loss_variance(km_loss loss, double mean)
{
    return loss == KM_SOFTMAX_LOSS ? mean * (1 - mean) : mean;
}

/* out = (the loss's second derivative at those means) v, where out may be v. */
static inline void km_loss_curve(km_loss loss, const double *means, const double *v, size_t width, double *out)
{
    double expected = 0;
    if (loss == KM_SOFTMAX_LOSS)
        for (size_t o = 0; o < width; o++)
            expected += means[o] * v[o];
    for (size_t o = 0; o < width; o++)
        out[o] = means[o] * (v[o] - expected);
}

#endif
