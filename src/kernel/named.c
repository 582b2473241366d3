#include "kernel/named.h"

#include <math.h>
#include <string.h>

#define INNER_PRODUCT "an inner product of counts"
#define INDICATORS "an inner product of indicators, one for each value of each feature"
#define GAUSSIAN "exp(-c*dist^2) for c >= 0 (Schoenberg)"
#define LAPLACIAN "exp(-c*l1) for c >= 0 (Schoenberg)"

/* The empty point is alike only to itself, as if it alone had one more feature. */
#define BOTH_EMPTY(term) "(sum(" term(x) ") == 0)*(sum(" term(z) ") == 0)"
#define SQUARE(point) #point "^2"
#define SIZE(point) "abs(" #point ")"

static const char *spell_matern(km_arena *arena, const km_node *node)
{
    const double nu = km_argument(node, 0);
    (void)arena;
    if ((nu == 0.5 || nu == 1.5 || nu == 2.5) && !km_has_hyperparameter(node->children[0]))
        return NULL;
    return "exp(log_matern(dist^2/length^2, nu))";
}

/* Wendland's phi(d, k) = (1 - r)^(j + k) p(r) for r < 1, where j = floor(d/2) + k + 1 and p has degree k. */
static const char *spell_wendland(km_arena *arena, const km_node *node)
{
    const size_t k = (size_t)km_argument(node, 0);
    const double j = floor(km_argument(node, 2) / 2) + (double)k + 1;
    const double coefs[][4] = {{1},
                               {1, j + 1},
                               {3, 3 * (j + 2), (j + 1) * (j + 3)},
                               {15, 15 * (j + 3), 6 * j * (j + 6) + 45, (j + 1) * (j + 3) * (j + 5)}};
    km_buffer text = {.arena = arena};
    km_append(&text, "max(1 - dist/length, 0)^%.0f*(1", j + (double)k);
    for (size_t power = 1; power <= k; power++)
        km_append(&text, " + dist/length*(%.0f/%.0f", coefs[k][power], coefs[k][0]);
    km_append(&text, "%.*s", (int)k + 1, "))))");
    return text.text;
}

/* Cho and Saul's (|x| |z|)^n J_n / pi, where J_n = p(cos) sin + q(cos) (pi - angle). Rounding may take a cosine past 1.
 */
static const char *spell_arccos(km_arena *arena, const km_node *node)
{
#define COS "max(min(normalize(dot), 1), -1)"
#define SIN "sqrt((1 - " COS ")*(1 + " COS "))"
#define REST "(pi/2 + asin(" COS "))"
    static const char *const formulas[] = {
        REST "/pi",
        "norm(x)/pi*norm(z)*(" SIN " + " COS "*" REST ")",
        "sum(x^2)/pi*sum(z^2)*(3*" COS "*" SIN " + (1 + 2*" COS "^2)*" REST ")",
        "norm(x)^3/pi*norm(z)^3*((4 + 11*" COS "^2)*" SIN " + " COS "*(9 + 6*" COS "^2)*" REST ")",
    };
    (void)arena;
    return formulas[(size_t)km_argument(node, 0)];
}

static const km_definition definitions[] = {
    {"dot", .metric = KM_METRIC_DOT, .axiom = "an inner product"},
    {"dist", .metric = KM_METRIC_SQUARED},
    {"l1", .metric = KM_METRIC_L1},
    {"matches", .metric = KM_METRIC_MATCHES, .axiom = INDICATORS},
    {"agreement", {{"weight", "1", KM_NOT_NEGATIVE, true, 1}}, .formula = "weight*matches", .axiom = INDICATORS},
    {"linear", .formula = "dot", .axiom = "an inner product"},
    {"poly",
     {{"degree", "3", .range = KM_WHOLE}, {"gamma", "1", .range = KM_ANY}, {"coef0", "1", .range = KM_ANY}},
     .formula = "(gamma*dot + coef0)^degree"},
    {"rbf", {{"gamma", "1/features", KM_NOT_NEGATIVE, true, 0.5}}, .formula = "exp(-gamma*dist^2)", .axiom = GAUSSIAN},
    {"rbf",
     {{"sigma", "sqrt(features/2)", KM_POSITIVE, true, -1}},
     .formula = "exp(-dist^2/(2*sigma^2))",
     .axiom = GAUSSIAN},
    {"laplacian", {{"gamma", "1/features", KM_NOT_NEGATIVE, true, 1}}, .formula = "exp(-gamma*l1)", .axiom = LAPLACIAN},
    {"laplacian", {{"h", "features", KM_POSITIVE, true, -1}}, .formula = "exp(-l1/h)", .axiom = LAPLACIAN},
    {"sigmoid",
     {{"gamma", "1/features", .range = KM_ANY}, {"coef0", "0", .range = KM_ANY}},
     .formula = "tanh(gamma*dot + coef0)"},
    {"matern",
     {{"nu", "1.5", .range = KM_SMOOTHNESS}, {"length", "1", KM_POSITIVE, true, -1}},
     .formula = "(1 + (1 - (nu == 0.5))*sqrt(2*nu)/length*dist + (nu == 2.5)*5/(3*length^2)*dist^2)"
                "*exp(-sqrt(2*nu)/length*dist)",
     .axiom = "a mixture of Gaussian kernels",
     .spell = spell_matern},
    {"rq",
     {{"alpha", "1", .range = KM_POSITIVE}, {"length", "1", KM_POSITIVE, true, -1}},
     .formula = "(1 + dist^2/(2*alpha*length^2))^-alpha",
     .axiom = "a mixture of Gaussian kernels"},
    {"periodic",
     {{"period", "1", KM_POSITIVE, true, 0}, {"length", "1", KM_POSITIVE, true, 0}},
     .formula = "exp(-2*sum(sin(pi/period*(x - z))^2/length^2))",
     .own_units = true,
     .axiom = "a Gaussian kernel on each feature wrapped round a circle"},
    {"wendland",
     {{"k", "1", .range = KM_UP_TO_THREE},
      {"length", "(features/2 + 3)*sqrt(features)", KM_POSITIVE, true, -1},
      {"dim", "features", .range = KM_DIMENSION}},
     .axiom = "its Fourier transform in dim dimensions is positive (Wendland)",
     .spell = spell_wendland,
     .opaque = true},
    {"arccos",
     {{"n", "1", .range = KM_UP_TO_THREE}},
     .axiom = "the mean of 2 f(<w,x>) f(<w,z>) over normal w, for a rectified power f (Cho and Saul)",
     .spell = spell_arccos,
     .opaque = true},
    {"tanimoto", .formula = "(dot + " BOTH_EMPTY(SQUARE) ")/(sum(x^2) + sum(z^2) - dot + " BOTH_EMPTY(SQUARE) ")",
     .own_units = true, .axiom = "the sum over n > 0 of dot^n/(|x|^2 + |z|^2)^n, each a product of kernels",
     .opaque = true},
    /* min(a, b) and max(a, b) are (a + b -+ |a - b|)/2. */
    {"minmax",
     .formula = "(max(sum(abs(x)) + sum(abs(z)) - l1, 0) + " BOTH_EMPTY(
         SIZE) ")/(sum(abs(x)) + sum(abs(z)) + l1 + " BOTH_EMPTY(SIZE) ")",
     .own_units = true, .axiom = "tanimoto's kernel on the indicators of the intervals from 0 to each feature",
     .opaque = true},
    {"spectrum",
     {{"k", "3", .range = KM_COUNTING}, {"revcomp", "0", .range = KM_OFF_OR_ON}},
     .object = &km_spectrum,
     .axiom = INNER_PRODUCT},
    {"mismatch",
     {{"k", "5", .range = KM_COUNTING}, {"m", "1", .range = KM_WHOLE}, {"revcomp", "0", .range = KM_OFF_OR_ON}},
     .object = &km_mismatch,
     .axiom = INNER_PRODUCT},
    {"subsequence",
     {{"k", "3", .range = KM_COUNTING}, {"decay", "0.5", .range = KM_POSITIVE}},
     .object = &km_subsequence,
     .axiom = "an inner product of weighted counts"},
    {"weighted_degree",
     {{"d", "3", .range = KM_COUNTING}},
     .object = &km_weighted_degree,
     .axiom = "an inner product of weighted counts"},
    {"words",
     {{"n", "1", .range = KM_COUNTING}, {"tfidf", "0", .range = KM_OFF_OR_ON}},
     .object = &km_bag_of_words,
     .axiom = "an inner product of weighted counts"},
    {"wl",
     {{"h", "3", .range = KM_WHOLE}, {"edges", "0", .range = KM_OFF_OR_ON}},
     .object = &km_weisfeiler_lehman,
     .axiom = INNER_PRODUCT},
    {"shortest_path", .object = &km_shortest_path, .axiom = INNER_PRODUCT},
    {"random_walk",
     {{"decay", "0.01", .range = KM_NOT_NEGATIVE}},
     .object = &km_random_walk,
     .axiom = "a convergent sum of inner products of walk counts"},
    {"precomputed", .object = &km_precomputed, .own_units = true},
};

const km_definition *km_definition_at(size_t index)
{
    return index < KM_COUNT(definitions) ? &definitions[index] : NULL;
}

bool km_is_opaque(const km_node *node)
{
    if (km_node_is(node, "matern"))
        return spell_matern(NULL, node) != NULL;
    return node->definition->opaque || node->definition->object || node->definition->metric == KM_METRIC_MATCHES;
}

size_t km_parameter_count(const km_definition *definition)
{
    size_t count = 0;
    while (count < KM_MAX_PARAMETERS && definition->parameters[count].name)
        count++;
    return count;
}

bool km_node_is(const km_node *node, const char *name)
{
    return node->kind == KM_NODE_NAMED && !strcmp(node->definition->name, name);
}

bool km_node_any(const km_node *node, bool (*test)(const km_node *))
{
    bool found = test(node);
    for (size_t k = 0; k < node->count && !found; k++)
        found = node->children[k] && km_node_any(node->children[k], test);
    return found;
}

static bool is_precomputed(const km_node *node)
{
    return km_node_is(node, "precomputed");
}

bool km_uses_precomputed(const km_node *root)
{
    return km_node_any(root, is_precomputed);
}

bool km_switch_is_on(const km_node *node, const char *name)
{
    if (node->kind != KM_NODE_NAMED)
        return false;
    for (size_t k = 0; k < node->count; k++)
        if (!strcmp(node->definition->parameters[k].name, name))
            return node->children[k] && !(node->children[k]->constant && node->children[k]->value == 0);
    return false;
}

static bool reads_edge_labels(const km_node *node)
{
    return km_switch_is_on(node, "edges");
}

bool km_uses_edge_labels(const km_node *root)
{
    return km_node_any(root, reads_edge_labels);
}
