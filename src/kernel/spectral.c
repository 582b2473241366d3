#include "kernel/spectral.h"

#include "kernel/named.h"

#include <string.h>

double km_spectral_amplitude(const km_node *kernel)
{
    if (kernel->constant)
        return kernel->value > 0 ? kernel->value : (double)NAN;
    if (kernel->kind == KM_NODE_ON)
        return km_spectral_amplitude(kernel->children[0]);
    if (kernel->kind == KM_NODE_NAMED)
        return km_listed("rbf laplacian matern", kernel->definition->name) ? 1 : (double)NAN;
    if (kernel->kind != KM_NODE_OPERATION || (kernel->op != KM_OP_ADD && kernel->op != KM_OP_MULTIPLY))
        return NAN;
    double amplitude = km_spectral_amplitude(kernel->children[0]);
    for (size_t k = 1; k < kernel->count; k++)
        amplitude = km_operate(kernel->op, amplitude, km_spectral_amplitude(kernel->children[k]));
    return amplitude;
}

/* A draw from the gamma distribution, by Marsaglia and Tsang's rejection. That takes a shape of 1 or more. */
static double draw_gamma(km_random *random, double shape)
{
    if (shape < 1) {
        const double factor = pow(1 - km_random_unit(random), 1 / shape);
        return factor * draw_gamma(random, shape + 1);
    }
    const double d = shape - 1.0 / 3;
    for (;;) {
        const double normal = km_random_normal(random), cube = pow(1 + normal / sqrt(9 * d), 3);
        if (cube > 0 && log(1 - km_random_unit(random)) < normal * normal / 2 + d * (1 - cube + log(cube)))
            return d * cube;
    }
}

/* Adds a draw from a named kernel's spectral density. That is normal for rbf, Cauchy in each feature for laplacian, and
 * for matern a multivariate Student's t with 2 nu degrees of freedom: a normal over sqrt(chi^2 / (2 nu)). */
static void draw_named(const km_node *kernel, km_random *random, double *frequency)
{
    const bool cauchy = km_node_is(kernel, "laplacian"), student = km_node_is(kernel, "matern");
    const bool rate = !strcmp(kernel->definition->parameters[0].name, "gamma"); /* else the width is a length */
    const km_node *width = kernel->children[kernel->count - 1];
    const double nu = km_argument(kernel, 0), least = 1e-20; /* past which a feature is noise at any distance */
    const double mean_square = student ? fmax(draw_gamma(random, nu) / nu, least) : 1;
    for (size_t k = 0; k < kernel->scope->count; k++) {
        const double value = (width->kind == KM_NODE_LIST ? width->children[k] : width)->value;
        const double unit =
            cauchy ? tan(M_PI * (km_random_unit(random) - 0.5)) : km_random_normal(random) / sqrt(mean_square);
        frequency[km_scope_feature(kernel->scope, k)] += unit * (!rate ? 1 / value : cauchy ? value : sqrt(2 * value));
    }
}

/* The spectral density of a product is the convolution of its factors', so their draws are added. That of a sum is a
 * mixture, so one term is chosen, with probability proportional to its amplitude. */
void km_draw_frequency(const km_node *kernel, km_random *random, double *frequency)
{
    if (kernel->constant)
        return;
    if (kernel->kind == KM_NODE_NAMED) {
        draw_named(kernel, random, frequency);
    } else if (kernel->kind == KM_NODE_ON) {
        km_draw_frequency(kernel->children[0], random, frequency);
    } else if (kernel->op == KM_OP_MULTIPLY) {
        for (size_t k = 0; k < kernel->count; k++)
            km_draw_frequency(kernel->children[k], random, frequency);
    } else {
        double mark = km_random_unit(random) * km_spectral_amplitude(kernel);
        size_t k = 0;
        while (k + 1 < kernel->count && (mark -= km_spectral_amplitude(kernel->children[k])) >= 0)
            k++;
        km_draw_frequency(kernel->children[k], random, frequency);
    }
}
