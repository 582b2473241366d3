/* Proofs and witnesses on random expressions. Each is drawn together with its matrix, in extended precision, so the
 * check shares nothing with the library's evaluation. */
#include "support/kernels.h"

#include "kernel/proof/prove.h"
#include "mercer/mercer.h"

enum { N = 12, ENTRIES = N * N, D = 3 };

typedef struct {
    const char *text;
    long double k[ENTRIES];
} candidate;

typedef struct {
    km_random random;
    bool lawful; /* only the closure rules are used */
    double x[N][D];
} generator;

static size_t pick(generator *g, size_t count)
{
    return km_random_below(&g->random, count);
}

/* A multiple of 1/4, which prints exactly. */
static double coefficient(generator *g)
{
    return (double)pick(g, 9) / 4 * (g->lawful || pick(g, 4) ? 1 : -1);
}

static const char *const leaves[] = {
    "%g", "poly(2, 0.5, %g)", "exp(-(%g)*l1)", "exp(-dist^(%g + 0.25)/2)", "map(x[1], sin(%g*x[2]))",
    "on(rbf(abs(%g)), 1, 3)", "dot", "matern", "rq(2)", "periodic(3)", "exp(-(dist^1.5 + 2*l1)/4)",
    "exp(dot/4 - dist^2)",
    /* By the theorems. */
    "(1 + dist)*exp(-(1 + %g)*dist)", "cos(%g*(x[1] - z[1]))", "prod(1 + %g*x*z)", "1/(1 + norm(x - z)^1.5)",
    "sum(min(x^2, z^2))", "x[2]^3*z[2]^3", "1/(1 - 0.5*rbf(1))", "norm(x) + norm(z) - dist",
    /* Not by the rules. */
    "dist", "l1", "x[1]*z[2]", "exp(-dist^3)", "exp(-l1^2)", "exp(-dist*l1)", "exp(-on(dist, 1)*on(dist, 2))",
    "exp(-sqrt(dist^5))", "exp(-dist*dist*dist/2)", "exp(-dot)", "exp(dist/2)", "exp(-dist^2.1)", "cos(dist)",
    "1/(1 - 2*rbf(1))", "(1 + 2*dist)*exp(-dist)", "sum(min(x, z))", "cos(x[1] + z[1])"};
enum { CLOSURE_LEAVES = 12, LAWFUL_LEAVES = 20 };

static long double theorem_value(size_t leaf, long double c, const double *x, const double *z, long double d)
{
    long double product = 1, overlap = 0, x_squared = 0, z_squared = 0;
    for (size_t k = 0; k < D; k++) {
        product *= 1 + c * x[k] * z[k];
        overlap += fminl((long double)x[k] * x[k], (long double)z[k] * z[k]);
        x_squared += (long double)x[k] * x[k];
        z_squared += (long double)z[k] * z[k];
    }
    const long double values[] = {(1 + d) * expl(-(1 + c) * d),
                                  cosl(c * ((long double)x[0] - z[0])),
                                  product,
                                  1 / (1 + d * sqrtl(d)),
                                  overlap,
                                  powl((long double)x[1] * z[1], 3),
                                  1 / (1 - expl(-d * d) / 2),
                                  sqrtl(x_squared) + sqrtl(z_squared) - d};
    return values[leaf];
}

static long double leaf_value(size_t leaf, long double c, const double *x, const double *z)
{
    long double dot = 0, squared = 0, l1 = 0, sines = 0, gap[D];
    for (size_t k = 0; k < D; k++) {
        gap[k] = fabsl((long double)x[k] - z[k]);
        dot += (long double)x[k] * z[k];
        squared += gap[k] * gap[k];
        l1 += gap[k];
        sines += leaf == 9 ? powl(sinl(gap[k] * M_PI / 3), 2) : 0;
    }
    const long double d = sqrtl(squared);
    if (leaf >= CLOSURE_LEAVES && leaf < LAWFUL_LEAVES)
        return theorem_value(leaf - CLOSURE_LEAVES, c, x, z, d);
    switch (leaf < CLOSURE_LEAVES ? leaf : leaf - (LAWFUL_LEAVES - CLOSURE_LEAVES)) {
    case 0: return c;
    case 1: return (dot / 2 + c) * (dot / 2 + c);
    case 2: return expl(-c * l1);
    case 3: return expl(-powl(d, c + 0.25) / 2);
    case 4: return (long double)x[0] * z[0] + sinl(c * x[1]) * sinl(c * z[1]);
    case 5: return expl(-fabsl(c) * (gap[0] * gap[0] + gap[2] * gap[2]));
    case 6: return dot;
    case 7: return (1 + sqrtl(3) * d) * expl(-sqrtl(3) * d);
    case 8: return 1 / ((1 + squared / 4) * (1 + squared / 4));
    case 9: return expl(-2 * sines);
    case 10: return expl(-(d * sqrtl(d) + 2 * l1) / 4);
    case 11: return expl(dot / 4 - squared);
    case 12: return d;
    case 13: return l1;
    case 14: return (long double)x[0] * z[1];
    case 15: return expl(-d * squared);
    case 16: return expl(-l1 * l1);
    case 17: return expl(-d * l1);
    case 18: return expl(-gap[0] * gap[1]);
    case 19: return expl(-squared * sqrtl(d));
    case 20: return expl(-d * squared / 2);
    case 21: return expl(-dot);
    case 22: return expl(d / 2);
    case 23: return expl(-powl(d, 2.1));
    case 24: return cosl(d);
    case 25: return 1 / (1 - 2 * expl(-squared));
    case 26: return (1 + 2 * d) * expl(-d);
    case 27: return (long double)fmin(x[0], z[0]) + fmin(x[1], z[1]) + fmin(x[2], z[2]);
    default: return cosl((long double)x[0] + z[0]);
    }
}

static candidate draw_leaf(generator *g)
{
    const size_t leaf = pick(g, g->lawful || pick(g, 2) ? LAWFUL_LEAVES : COUNT(leaves));
    const double c = leaf == 3 && g->lawful ? fmin(coefficient(g), 1.75) : coefficient(g);
    candidate made = {text_of(leaves[leaf], c)};
    for (size_t e = 0; e < ENTRIES; e++)
        made.k[e] = leaf_value(leaf, c, g->x[e / N], g->x[e % N]);
    return made;
}

typedef enum {
    SUM,
    PRODUCT,
    MULTIPLE,
    SQUARE,
    EXP,
    RESCALE,
    NORMALIZE,
    SINH,
    COSH_LESS_ONE,
    LAWFUL,
    DIFFERENCE = LAWFUL,
    NEGATION,
    DECAY,
    QUOTIENT,
    ROOT,
    TANH,
    RULES
} rule;

static long double combine(const generator *g, rule how, const candidate *a, const candidate *b, double c, size_t e)
{
    const long double k = a->k[e];
    const size_t i = e / N, j = e % N;
    switch (how) {
    case SUM: return k + b->k[e];
    case PRODUCT: return k * b->k[e];
    case MULTIPLE: return c * k;
    case SQUARE: return k * k;
    case EXP: return expl(k / 8);
    case RESCALE: return (g->x[i][2] - 0.5L) * k * (g->x[j][2] - 0.5L);
    case NORMALIZE: return k == 0 ? 0 : k / sqrtl(a->k[i * N + i]) / sqrtl(a->k[j * N + j]);
    case SINH: return sinhl(k / 8);
    case COSH_LESS_ONE: return coshl(1 + k / 8) - 1;
    case DIFFERENCE: return k - b->k[e];
    case NEGATION: return -k;
    case DECAY: return expl(-k / 8);
    case QUOTIENT: return k / (1 + b->k[e] * b->k[e]);
    case ROOT: return powl(1 + k * k, 0.5);
    default: return tanhl(k);
    }
}

static candidate draw(generator *g, size_t depth)
{
    static const char *const forms[RULES] = {"(%s) + (%s)",
                                             "(%s)*(%s)",
                                             "(%s)*%s",
                                             "(%s)^2",
                                             "exp((%s)/8)",
                                             "rescale(%s, x[3] - 0.5)",
                                             "normalize(%s)",
                                             "sinh((%s)/8)",
                                             "cosh(1 + (%s)/8) - 1",
                                             "(%s) - (%s)",
                                             "-(%s)",
                                             "exp(-(%s)/8)",
                                             "(%s)/(1 + (%s)^2)",
                                             "(1 + (%s)^2)^0.5",
                                             "tanh(%s)"};
    if (!depth || !pick(g, 5))
        return draw_leaf(g);
    const rule how = (rule)pick(g, g->lawful ? LAWFUL : RULES);
    const double c = coefficient(g);
    const candidate a = draw(g, depth - 1);
    const candidate b = how == SUM || how == PRODUCT || how == DIFFERENCE || how == QUOTIENT
                            ? draw(g, depth - 1)
                            : (candidate){text_of("%g", c)};
    candidate made = {text_of(forms[how], a.text, b.text)};
    for (size_t e = 0; e < ENTRIES; e++)
        made.k[e] = combine(g, how, &a, &b, c, e);
    return made;
}

/* The last point is a copy of the first. */
static generator start(size_t seed, bool lawful)
{
    generator g = {km_random_start(lawful, seed), lawful};
    const double scale = pow(10, -(double)pick(&g, 5) / 2);
    for (size_t i = 0; i < N; i++)
        for (size_t k = 0; k < D; k++)
            g.x[i][k] = i + 1 < N ? scale * km_random_normal(&g.random) : g.x[0][k];
    return g;
}

/* The matrix is doubted even if the kernel is proved. False if it is NaN or overflows. */
static bool judge(const char *text, const km_points *points, km_proof *proof, km_verdict *verdict)
{
    const compiled *kernel = kernel_of(text, points->numbers.columns);
    const km_gram *gram = NULL;
    km_candidate_matrix matrix;
    assert_ok(km_prove(kernel_context(), kernel_arena(), &kernel->expression, (km_premises){.dimension = true}, proof));
    assert_ok(km_gram_create(kernel_context(), kernel_arena(), &kernel->program, points, KM_DOUBLE, &gram));
    const km_status status = km_candidate_from_kernel(kernel_arena(), gram, kernel->expression.root, points->origins,
                                                      points->count, &matrix);
    if (status == KM_ENUMERIC)
        return false;
    assert_ok(status);
    assert_ok(km_test_matrix(kernel_arena(), &matrix, verdict));
    return true;
}

/* Cholesky's elimination, with the diagonal raised by more than rounding. */
static bool is_semi_definite(candidate c)
{
    long double trace = 1e-300L;
    for (size_t i = 0; i < N; i++)
        trace += fabsl(c.k[i * N + i]);
    for (size_t p = 0; p < N; p++) {
        const long double pivot = c.k[p * N + p] + 1e-13L * trace;
        if (!(pivot > 0))
            return false;
        for (size_t i = p + 1; i < N; i++)
            for (size_t j = p + 1; j < N; j++)
                c.k[i * N + j] -= c.k[i * N + p] / pivot * c.k[p * N + j];
    }
    return true;
}

static void check_witness(const candidate *c, const km_verdict *verdict)
{
    const km_witness *witness = &verdict->witness;
    long double value = 0;
    if (!verdict->symmetric) {
        assert_true(c->k[verdict->pair[0] * N + verdict->pair[1]] != c->k[verdict->pair[1] * N + verdict->pair[0]]);
        return;
    }
    for (size_t a = 0; a < witness->count; a++)
        for (size_t b = 0; b < witness->count; b++)
            value += c->k[witness->rows[a] * N + witness->rows[b]] * witness->c[a] * witness->c[b];
    if (!(value < 0 && fabsl(value - witness->value) < -0.01 * value))
        fail_msg("%s: the witness gives %Lg, not %g", c->text, value, witness->value);
}

static void check_random(bool lawful, size_t *proved, size_t *failed)
{
    for (size_t seed = 0; seed < 1000; seed++) {
        km_proof proof;
        km_verdict verdict;
        generator g = start(seed, lawful);
        const candidate c = draw(&g, 3);
        const bool finite = judge(c.text, points_of(g.x[0], N, D, false), &proof, &verdict);
        const bool refuted = finite && km_verdict_failed(&verdict);
        if (lawful && !proof.proved)
            fail_msg("%s is not proved: %s", c.text, proof.obstacle);
        if (finite && proof.proved && (refuted || verdict.negative || !is_semi_definite(c)))
            fail_msg("%s is proved, but has the eigenvalue %g", c.text, verdict.eigenvalues[0]);
        if (finite && !refuted && verdict.eigenvalues[0] < -1e-9 * fmax(verdict.eigenvalues[N - 1], 1))
            fail_msg("%s passes, but has the eigenvalue %g", c.text, verdict.eigenvalues[0]);
        if (refuted)
            check_witness(&c, &verdict);
        *proved += finite && proof.proved;
        *failed += refuted;
        forget_kernels();
    }
}

static void the_closure_rules_are_proved(void **state)
{
    (void)state;
    size_t proved = 0, failed = 0;
    check_random(true, &proved, &failed);
    assert_true(proved > 950);
}

static void proofs_are_sound_and_witnesses_hold(void **state)
{
    (void)state;
    size_t proved = 0, failed = 0;
    check_random(false, &proved, &failed);
    assert_true(proved > 100 && failed > 400);
}

static void rounding_fails_no_true_kernel(void **state)
{
    (void)state;
    enum { ROWS = 40 };
    static const char *const kernels[] = {"linear",
                                          "1e12*rbf",
                                          "1e-12*poly(4)",
                                          "normalize(poly(5))",
                                          "exp(dot) - 1",
                                          "1/(1 + dist^2)",
                                          "cos(x[1] - z[1])",
                                          "sum(min(x, z))",
                                          "(1 + dot)^2 - 1",
                                          "2*rbf - rbf",
                                          "norm(x) + norm(z) - dist",
                                          "(sum(x^2) + sum(z^2) - dist^2)/2",
                                          "pi - acos(normalize(dot))",
                                          "periodic",
                                          "max(0, 1 - abs(x[1] - z[1]))",
                                          "sum(2*x*z/(x + z))",
                                          "1/(x[1] + z[1])"};
    static const double scales[] = {1e-12, 1e-6, 1e-3, 1, 1e6, 1e12};
    enum { CLOUD, DUPLICATES, LINE, HUDDLE, LAYOUTS };
    for (size_t trial = 0; trial < COUNT(kernels) * COUNT(scales) * LAYOUTS; trial++) {
        const size_t layout = trial % LAYOUTS;
        const double scale = scales[trial / LAYOUTS % COUNT(scales)];
        const char *text = kernels[trial / LAYOUTS / COUNT(scales)];
        km_random random = km_random_start(2, trial);
        double x[ROWS * D];
        for (size_t k = 0; k < COUNT(x); k++) {
            const double unit = km_random_unit(&random);
            x[k] = layout == DUPLICATES && k >= 3 * (size_t)D ? x[k - 3 * (size_t)D]
                   : layout == LINE && k % D                  ? 1.1 * x[k - 1]
                                                              : scale * (layout == HUDDLE ? 1 + 1e-9 * unit : unit);
        }
        km_proof proof;
        km_verdict verdict;
        if (judge(text, points_of(x, ROWS, D, false), &proof, &verdict) &&
            (km_verdict_failed(&verdict) || verdict.negative))
            fail_msg("%s fails at scale %g in layout %zu, by %g", text, scale, layout, verdict.witness.value);
        forget_kernels();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_closure_rules_are_proved),
                                       cmocka_unit_test(proofs_are_sound_and_witnesses_hold),
                                       cmocka_unit_test(rounding_fails_no_true_kernel)};
    return RUN_WITH_KERNELS(tests);
}
