/* M is a mixture of Gaussians: with s = r^2, it is the mean of exp(-s/4t) where t has the gamma distribution of shape
 * nu. In log t that integrand is entire and falls doubly exponentially, so the trapezoidal rule converges
 * geometrically. The same nodes give the moments of s/4t, and so the Taylor series of log M. */
#include "kernel/matern.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { TERMS = KM_MATERN_TERMS };

/* The integrand peaks at t = nu + b, where s/4t = b. With t = (nu + b) e^v, and 1 at the peak, it is
 * w = exp(-(nu + b)(e^v - 1 - v) - b (e^-v - 1 + v)). moments[k] gets the integral of w (b - s/4t)^k / k!. */
static void integrate(double nu, double b, size_t count, double *moments)
{
    const double negligible = -40; /* as an exponent */
    /* The peak's width is (nu + 2b)^(-1/2). This step leaves an error below 1e-17. */
    const double step = 0.6 / sqrt(nu + 2 * b + 7);
    memset(moments, 0, count * sizeof *moments);
    for (int side = -1; side <= 1; side += 2)
        for (int node = side > 0;; node++) {
            const double v = side * node * step, grown = expm1(fabs(v)), shrunk = -grown / (1 + grown);
            const double up = side > 0 ? grown : shrunk, down = side > 0 ? shrunk : grown;
            const double exponent = -(nu + b) * (up - v) - b * (down + v);
            if (!(exponent > negligible))
                break;
            double term = step * exp(exponent);
            for (size_t k = 0; k < count; k++) {
                moments[k] += term;
                term *= -b * down * (1 / (double)(k + 1));
            }
        }
}

/* That integral at s = 0. For a small nu its tail is too long to sum, and for a large one its closed form overflows. */
static double integral_at_zero(double nu)
{
    double integral = 0;
    if (nu < 1)
        return tgamma(nu) * exp(nu) * pow(nu, -nu);
    integrate(nu, 0, 1, &integral);
    return integral;
}

/* log M(s (1 + d)) = sum_k series[k] d^k, for k < count. */
static void expand(double nu, double at_zero, double s, size_t count, double *series)
{
    const double b = s / (2 * (hypot(nu, sqrt(s)) + nu));
    double moments[TERMS];
    integrate(nu, b, count, moments);
    series[0] = nu * log1p(b / nu) - 2 * b + log(moments[0] / at_zero);
    for (size_t k = 1; k < count; k++) { /* the logarithm of a power series */
        double sum = (double)k * moments[k];
        for (size_t j = 1; j < k; j++)
            sum -= (double)j * series[j] * moments[k - j];
        series[k] = sum / ((double)k * moments[0]);
    }
    if (count > 1)
        series[1] -= b;
}

double km_log_matern(double q, double nu)
{
    const double s = fmin(2 * nu * q, DBL_MAX);
    double logarithm = 0;
    if (!(q >= 0 && nu > 0))
        return NAN;
    if (s > 0)
        expand(nu, integral_at_zero(nu), s, 1, &logarithm);
    return logarithm;
}

/* log M has no singularity nearer than s = 0, which is 17 half widths or more from a piece's centre. So its terms fall
 * seventeenfold each, at least. */
const km_matern_table *km_tabulate_matern(km_arena *arena, double nu)
{
    enum { PER_OCTAVE = 1 << KM_MATERN_PIECE_BITS };
    km_matern_table *table = km_alloc_raw(arena, 1, sizeof *table);
    if (!table)
        return NULL;
    const double at_zero = integral_at_zero(nu);
    table->unit = 2 * nu / (1 + nu);
    table->power = fmin(nu, 1);
    for (int p = 0; p < KM_MATERN_PIECES; p++) {
        const double centre = ldexp(1 + (p % PER_OCTAVE + 0.5) / PER_OCTAVE, KM_MATERN_LOWEST + p / PER_OCTAVE);
        double factor = 1;
        table->centres[p] = centre;
        expand(nu, at_zero, (1 + nu) * centre, TERMS, table->terms[p]);
        for (size_t k = 0; k < TERMS; k++) {
            table->terms[p][k] *= factor;
            factor /= centre;
        }
    }
    return table;
}

/* A double's exponent and first digits, as one number that rises with it. */
static inline uint64_t leading_bits(double y)
{
    uint64_t bits = 0;
    memcpy(&bits, &y, sizeof bits);
    return bits >> (DBL_MANT_DIG - 1 - KM_MATERN_PIECE_BITS);
}

static inline double on_piece(const km_matern_table *table, size_t piece, double y)
{
    typedef double pair __attribute__((vector_size(2 * sizeof(double)), aligned(sizeof(double)), may_alias));
    const pair *terms = (const pair *)table->terms[piece]; /* the even and the odd ones are summed side by side */
    const double d = y - table->centres[piece], square = d * d;
    _Static_assert(TERMS == 10, "five pairs");
    const pair sum = terms[0] + square * (terms[1] + square * (terms[2] + square * (terms[3] + square * terms[4])));
    return sum[0] + d * sum[1];
}

static double off_the_table(const km_matern_table *table, double y)
{
    const double lowest = ldexp(1, KM_MATERN_LOWEST);
    if (y > 1)
        return table->terms[KM_MATERN_PIECES - 1][0];
    return y >= 0 ? log1p(expm1(on_piece(table, 0, lowest)) * pow(y / lowest, table->power)) : (double)NAN;
}

void km_look_up_matern(const km_matern_table *table, const double *q, double *out, size_t count)
{
    const uint64_t first = leading_bits(table->centres[0]);
    const double unit = table->unit;
    for (size_t i = 0; i < count; i++) {
        const double y = unit * q[i];
        const uint64_t piece = leading_bits(y) - first;
        out[i] = piece < KM_MATERN_PIECES ? on_piece(table, piece, y) : off_the_table(table, y);
    }
}

/* sum = sum_k u^k / (k! Gamma(k + 1 + order)), which is I_order(r) / (r/2)^order for u = r^2/4. */
static void sum_bessel_series(mpfr_ptr sum, mpfr_srcptr u, mpfr_srcptr order)
{
    const mpfr_prec_t bits = mpfr_get_prec(sum);
    mpfr_t term, factor;
    mpfr_inits2(bits, term, factor, (mpfr_ptr)NULL);
    mpfr_add_ui(factor, order, 1, MPFR_RNDN);
    mpfr_gamma(term, factor, MPFR_RNDN);
    mpfr_ui_div(term, 1, term, MPFR_RNDN);
    mpfr_set(sum, term, MPFR_RNDN);
    for (unsigned long k = 1; mpfr_regular_p(term) && mpfr_get_exp(term) > mpfr_get_exp(sum) - bits; k++) {
        mpfr_add_ui(factor, order, k, MPFR_RNDN);
        mpfr_mul_ui(factor, factor, k, MPFR_RNDN);
        mpfr_mul(term, term, u, MPFR_RNDN);
        mpfr_div(term, term, factor, MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
    }
    mpfr_clears(term, factor, (mpfr_ptr)NULL);
}

/* K_nu = pi/2 (I_-nu - I_nu) / sin(pi nu), so M = Gamma(1 - nu) (r/2)^nu (I_-nu - I_nu). The difference cancels e^2r,
 * and wholly at a whole nu, which is therefore moved by less than the result can show. */
void km_log_matern_precisely(mpfr_ptr result, mpfr_srcptr q, double nu)
{
    const double rough_q = mpfr_get_d(q, MPFR_RNDN), rough = km_log_matern(rough_q, nu), r = sqrt(2 * nu * rough_q);
    if (!(rough > -92 && r > 0 && r < 300)) {
        mpfr_set_d(result, rough, MPFR_RNDN);
        return;
    }
    const mpfr_prec_t wanted = mpfr_get_prec(result) + 16;
    mpfr_t order, u, falling, rising;
    mpfr_inits2(2 * wanted + (mpfr_prec_t)(3 * r), order, u, falling, rising, (mpfr_ptr)NULL);
    mpfr_set_ui_2exp(order, nu == floor(nu), -wanted, MPFR_RNDN);
    mpfr_add_d(order, order, nu, MPFR_RNDN);
    mpfr_mul_d(u, q, nu / 2, MPFR_RNDN);
    sum_bessel_series(rising, u, order);
    mpfr_pow(falling, u, order, MPFR_RNDN);
    mpfr_mul(rising, rising, falling, MPFR_RNDN);
    mpfr_neg(order, order, MPFR_RNDN);
    sum_bessel_series(falling, u, order);
    mpfr_sub(falling, falling, rising, MPFR_RNDN);
    mpfr_add_ui(order, order, 1, MPFR_RNDN);
    mpfr_gamma(rising, order, MPFR_RNDN);
    mpfr_mul(falling, falling, rising, MPFR_RNDN);
    mpfr_log(result, falling, MPFR_RNDN);
    mpfr_clears(order, u, falling, rising, (mpfr_ptr)NULL);
}
