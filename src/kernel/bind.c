#include "kernel/binding.h"
#include "kernel/matern.h"
#include "kernel/named.h"

#include <math.h>
#include <string.h>

/* What stands around a node. */
typedef struct {
    const km_scope *scope;
    const km_node *named; /* the kernel whose formula this is */
    const km_node *of_x;  /* the map() or rescale() that wants a formula in x alone */
    bool summing;         /* inside sum(), prod() or norm() */
    bool inner;           /* within a formula: below something other than products and sums of kernels */
    const km_overrides *overrides;
    km_hyperparameters *hyperparameters;
} setting;

static km_status bind(const km_resolver *in, setting around, km_node *node);

double km_operate(km_op op, double a, double b)
{
    switch (op) {
    case KM_OP_AFFINE: return a;
    case KM_OP_EXP: return exp(a);
    case KM_OP_LOG: return log(a);
    case KM_OP_SQRT: return sqrt(a);
    case KM_OP_ABS: return fabs(a);
    case KM_OP_TANH: return tanh(a);
    case KM_OP_SIN: return sin(a);
    case KM_OP_COS: return cos(a);
    case KM_OP_ACOS: return acos(a);
    case KM_OP_ASIN: return asin(a);
    case KM_OP_ATAN: return atan(a);
    case KM_OP_SINH: return sinh(a);
    case KM_OP_COSH: return cosh(a);
    case KM_OP_ADD: return a + b;
    case KM_OP_SUBTRACT: return a - b;
    case KM_OP_MULTIPLY: return a * b;
    case KM_OP_DIVIDE: return a / b;
    case KM_OP_POWER: return pow(a, b);
    case KM_OP_MIN: return isnan(a + b) && a != -b ? a + b : fmin(a, b);
    case KM_OP_MAX: return isnan(a + b) && a != -b ? a + b : fmax(a, b);
    case KM_OP_EQUAL: return a == b;
    case KM_OP_COSINE: return a == 0 && b == 0 ? 0 : a / b;
    case KM_OP_LOG_MATERN: return km_log_matern(a, b);
    }
    return NAN;
}

static void become_number(km_node *node, double value)
{
    *node = (km_node){KM_NODE_NUMBER, .at = node->at, .constant = true, .value = value};
}

static km_status bind_free_name(const km_resolver *in, setting around, km_node *node)
{
    km_guess guess = {.typed = node->text};
    for (size_t i = 0; km_definition_at(i); i++)
        km_guess_consider(&guess, km_definition_at(i)->name);
    const bool guessed = strlen(node->text) > 2 && *guess.hint && !node->declared;
    if (around.hyperparameters && strcmp(node->text, "ard") != 0 && !(guessed && guess.distance == 1)) {
        km_turn_into_hyperparameter(around.hyperparameters, node->text, node);
        return km_arena_check(in->ctx, around.hyperparameters->arena);
    }
    if (!node->declared)
        return FAIL(in, node, "unknown kernel or name \"%.40s\"%s", node->text,
                    guessed ? guess.hint : "; a free name needs --tune or --grid");
    if (isnan(node->declared->start))
        return FAIL(in, node, "the free name \"%.40s\" needs a start, or --tune or --grid", node->text);
    become_number(node, node->declared->start);
    return KM_OK;
}

/* Index 0 of sparse points is a dimension, though libsvm's default gamma does not count it. */
static double count_dimensions(const km_resolver *in, const km_scope *scope)
{
    return (double)km_max(scope->count - (scope->features || scope->embedding ? 0 : in->layout->uncounted), 1);
}

static km_status bind_word(const km_resolver *in, setting around, km_node *node)
{
    const size_t parameters = around.named ? around.named->count : 0;
    for (size_t k = 0; k < parameters; k++) {
        const km_parameter *parameter = &around.named->definition->parameters[k];
        if (strcmp(node->text, parameter->name) != 0)
            continue;
        *node = *around.named->children[k];
        if (node->kind == KM_NODE_LIST && parameter->power != 0)
            become_number(node, 1); /* the scope carries it */
        return KM_OK;
    }
    if (!strcmp(node->text, "features")) {
        become_number(node, (double)km_max(around.scope->features || around.scope->embedding
                                               ? around.scope->count
                                               : in->layout->features - in->layout->uncounted,
                                           1));
        return KM_OK;
    }
    return bind_free_name(in, around, node);
}

static km_status require_numbers(const km_resolver *in, setting around, const km_node *node)
{
    if (around.scope->count || in->layout->sparse)
        return KM_OK;
    return FAIL(in, node, "%s needs numeric features, and has none here; strings take spectrum, and graphs wl",
                node->text);
}

static km_status bind_point(const km_resolver *in, setting around, km_node *node)
{
    KM_TRY(require_numbers(in, around, node));
    node->feature = KM_NONE;
    if (around.of_x && node->kind == KM_NODE_Z)
        return FAIL(in, node, "%s takes formulas in x alone", around.of_x->text);
    if (node->count)
        return km_scope_find_feature(in, around.scope, node->children[0], &node->feature);
    if (!around.summing && around.scope->count != 1)
        return FAIL(in, node, "%s has %zu features: pick one, as in %s[1], or put it inside sum(), prod() or norm()",
                    node->text, around.scope->count, node->text);
    if (!around.summing)
        node->feature = km_scope_feature(around.scope, 0);
    return KM_OK;
}

static km_status check_range(const km_resolver *in, const km_parameter *parameter, km_node *argument)
{
    enum { LARGEST_WHOLE = 10000 };
    const double value = argument->value;
    const bool whole = value == floor(value) && value <= LARGEST_WHOLE;
    const struct {
        bool holds;
        const char *words;
    } ranges[] = {
        [KM_ANY] = {true, "a finite number"},
        [KM_NOT_NEGATIVE] = {value >= 0, "a number, 0 or more"},
        [KM_POSITIVE] = {value > 0, "a number above 0"},
        [KM_WHOLE] = {whole && value >= 0, "a whole number from 0 to 10000"},
        [KM_COUNTING] = {whole && value >= 1, "a whole number from 1 to 10000"},
        [KM_SMOOTHNESS] = {value >= 0.01 && value <= 1e12, "a number from 0.01 to 1e12"},
        [KM_UP_TO_THREE] = {whole && value >= 0 && value <= 3, "0, 1, 2 or 3"},
        [KM_DIMENSION] = {value == floor(value) && value >= 1 && value <= UINT32_MAX, "a whole number, 1 or more"},
        [KM_OFF_OR_ON] = {value == 0 || value == 1, "0 or 1"},
    };
    if (!argument->constant || !isfinite(value) || !ranges[parameter->range].holds)
        return FAIL(in, argument, "%s must be %s", parameter->name, ranges[parameter->range].words);
    km_node *formula = km_has_hyperparameter(argument) ? km_clone(in->arena, argument, 1, sizeof *argument) : NULL;
    become_number(argument, value);
    argument->body = formula;
    return km_arena_check(in->ctx, in->arena);
}

/* Parses and binds text from the table of named kernels, as if it stood where `owner` does. */
static km_status bind_text(const km_resolver *in, setting around, const km_node *owner, const char *text,
                           km_node **node)
{
    km_expression expression;
    KM_TRY(km_formula_parse(in->ctx, in->arena, text, &expression));
    km_resolver inner = *in;
    inner.source = expression.source;
    *node = expression.root;
    KM_TRY(bind(&inner, around, *node));
    (*node)->at = owner->at;
    return KM_OK;
}

static double override(const km_overrides *overrides, const char *name)
{
    if (!overrides)
        return NAN;
    if (!strcmp(name, "gamma"))
        return overrides->gamma;
    return !strcmp(name, "degree") ? overrides->degree : !strcmp(name, "coef0") ? overrides->coef0 : (double)NAN;
}

/* What a parameter is where it is not given. On the globe, a default width is in thousands of kilometres. */
static double default_value(const km_resolver *in, setting around, const km_parameter *parameter, double fallback)
{
    if (!isnan(override(around.overrides, parameter->name)))
        return override(around.overrides, parameter->name);
    if (parameter->range == KM_DIMENSION)
        return count_dimensions(in, around.scope);
    return km_scope_is_globe(around.scope) && parameter->power != 0 ? fallback * pow(1000, -1 / parameter->power)
                                                                    : fallback;
}

static km_status bind_argument(const km_resolver *in, setting around, km_node *node, size_t k)
{
    const km_parameter *parameter = &node->definition->parameters[k];
    km_node *argument = node->children[k];
    const bool ard = argument && argument->kind == KM_NODE_WORD && !strcmp(argument->text, "ard");
    around.summing = true; /* a list may stand here */
    if (argument && !ard) {
        KM_TRY(bind(in, around, argument));
    } else {
        KM_TRY(bind_text(in, around, node, parameter->fallback, &node->children[k]));
        become_number(node->children[k], default_value(in, around, parameter, node->children[k]->value));
        if (!ard && around.hyperparameters && around.hyperparameters->open && !around.hyperparameters->everything &&
            km_listed(around.hyperparameters->open, parameter->name))
            km_turn_into_hyperparameter(around.hyperparameters, parameter->name, node->children[k]);
    }
    if (ard) {
        if (around.scope->count > KM_MAX_COLUMNS)
            return FAIL(in, argument, "%zu features are too many to have a width each", around.scope->count);
        *argument = (km_node){KM_NODE_LIST, .at = argument->at, .count = around.scope->count,
                              .children = km_alloc(in->arena, around.scope->count, sizeof(km_node *))};
        KM_TRY(km_arena_check(in->ctx, in->arena));
        for (size_t i = 0; i < argument->count; i++)
            argument->children[i] = km_clone(in->arena, node->children[k], 1, sizeof(km_node));
        KM_TRY(km_arena_check(in->ctx, in->arena));
        node->children[k] = argument;
    }
    argument = node->children[k];
    const bool listed = argument->kind == KM_NODE_LIST && parameter->per_feature;
    for (size_t i = 0; i < (listed ? argument->count : 1); i++) {
        km_node *number = listed ? argument->children[i] : argument;
        if (parameter->range <= KM_POSITIVE && !node->definition->object && !(listed && around.scope->embedding))
            km_offer_hyperparameter(around.hyperparameters, node->at, k + 1, i, number);
        else if (parameter->range != KM_SMOOTHNESS && around.hyperparameters && around.hyperparameters->everything &&
                 km_has_hyperparameter(number))
            return FAIL(in, number, "the likelihood has no gradient in %s; try it with --grid", parameter->name);
        KM_TRY(check_range(in, parameter, number));
    }
    /* Wendland's function for 2n dimensions is that for 2n + 1. */
    const double dimensions = count_dimensions(in, around.scope);
    if (parameter->range == KM_DIMENSION && floor(argument->value / 2) < floor(dimensions / 2))
        return FAIL(in, argument, "%s with dim=%.0f is no kernel on %.0f features; leave dim out", node->text,
                    argument->value, dimensions);
    return KM_OK;
}

static km_status weigh_features(const km_resolver *in, const km_node *list, double power, const km_scope **scope)
{
    km_scope *weighted = km_clone(in->arena, *scope, 1, sizeof **scope);
    double *weights = km_alloc(in->arena, list->count, sizeof *weights);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    for (size_t i = 0; i < list->count; i++)
        weights[i] = pow(list->children[i]->value, power);
    weighted->weights = weights;
    weighted->widths = list;
    weighted->power = power;
    *scope = weighted;
    return KM_OK;
}

/* The size of a category's code means nothing. */
static km_status refuse_codes(const km_resolver *in, const km_scope *scope, const km_node *node)
{
    for (size_t c = 0; c < in->layout->field_count && !scope->embedding; c++)
        if (in->layout->fields[c].coded && (!scope->columns || scope->columns[c]))
            return FAIL(in, node,
                        "column \"%.60s\" is a code in this model: give it to agreement, or leave it out with on()",
                        in->layout->fields[c].name);
    return KM_OK;
}

static km_status bind_named(const km_resolver *in, setting around, km_node *node)
{
    const km_definition *definition = node->definition;
    const km_scope *scope = around.scope;
    if (km_reads_features(definition) && !km_node_is(node, "agreement") && !km_node_is(node, "matches"))
        KM_TRY(refuse_codes(in, scope, node));
    if (km_reads_features(definition))
        KM_TRY(require_numbers(in, around, node));
    else if (definition->object->role != KM_ROLE_NUMBER)
        KM_TRY(km_scope_find_object(in, scope, node, definition->object->role, &node->object));
    else if (!in->layout->precomputed)
        return FAIL(in, node, "precomputed needs data that holds kernel values");
    for (size_t k = 0; k < node->count; k++) {
        KM_TRY(bind_argument(in, around, node, k));
        if (node->children[k]->kind == KM_NODE_LIST && definition->parameters[k].power != 0)
            KM_TRY(weigh_features(in, node->children[k], definition->parameters[k].power, &scope));
    }
    const setting inside = {.scope = scope, .named = node};
    const char *spelt = definition->spell ? definition->spell(in->arena, node) : NULL;
    KM_TRY(km_arena_check(in->ctx, in->arena));
    if (!spelt && !definition->formula)
        return KM_OK;
    KM_TRY(bind_text(in, inside, node, spelt ? spelt : definition->formula, &node->body));
    return km_find_sizes(in->ctx, in->arena, node->body);
}

static km_status bind_on(const km_resolver *in, setting around, km_node *node)
{
    km_scope *scope = km_alloc(in->arena, 1, sizeof *scope);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    KM_TRY(km_scope_narrow(in, around.scope, node, scope));
    around.scope = scope;
    return bind(in, around, node->children[0]);
}

/* An embedded point has dot products and distances, but no columns. */
static bool needs_columns(const km_node *node)
{
    bool needs = node->kind == KM_NODE_X || node->kind == KM_NODE_Z || node->kind == KM_NODE_LIST ||
                 node->kind == KM_NODE_ON || node->kind == KM_NODE_CHORDAL ||
                 (node->kind == KM_NODE_WORD && !strcmp(node->text, "ard")) ||
                 (node->kind == KM_NODE_NAMED && (node->definition->object || node->definition->own_units));
    for (size_t k = 0; k < node->count && !km_node_is(node, "agreement"); k++)
        needs |= node->children[k] && needs_columns(node->children[k]);
    return needs;
}

static km_status bind_embed(const km_resolver *in, setting around, km_node *node)
{
    const km_node *name = node->children[1];
    const km_embedding *embedding = NULL;
    for (size_t e = 0; e < in->layout->embedding_count; e++)
        embedding = strcmp(in->layout->embeddings[e].name, name->text) ? embedding : &in->layout->embeddings[e];
    if (!embedding)
        return FAIL(in, name,
                    "there is no embedding \"%.60s\"; --auto learns them, and --kernel-from MODEL brings a model's",
                    name->text);
    if (needs_columns(node->children[0]))
        return FAIL(
            in, node,
            "embed takes a kernel of dot, dist, l1 and agreement, with no x, z, on() or width for each feature");
    if (!km_scope_is_whole(around.scope))
        return FAIL(in, node, "embed takes whole points, so it cannot stand inside on() or embed()");
    around.scope = km_clone(in->arena, &(km_scope){.count = km_embedded_width(embedding), .embedding = embedding}, 1,
                            sizeof(km_scope));
    KM_TRY(km_arena_check(in->ctx, in->arena));
    return bind(in, around, node->children[0]);
}

static km_status bind_chordal(const km_resolver *in, setting around, km_node *node)
{
    if (needs_columns(node->children[0]))
        return FAIL(in, node, "chordal takes a kernel of dist or dot, with no x, z, on() or width for each feature");
    km_embedding *globe = km_alloc(in->arena, 1, sizeof *globe);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    KM_TRY(km_scope_find_globe(in, around.scope, node, globe));
    around.scope =
        km_clone(in->arena, &(km_scope){.count = km_embedded_width(globe), .embedding = globe}, 1, sizeof(km_scope));
    KM_TRY(km_arena_check(in->ctx, in->arena));
    return bind(in, around, node->children[0]);
}

static km_status bind_fixed(const km_resolver *in, setting around, km_node *node)
{
    km_node *number = node->children[0];
    around.hyperparameters = NULL;
    KM_TRY(bind(in, around, number));
    if (!number->constant)
        return FAIL(in, node, "fixed takes a number");
    become_number(node, number->value);
    node->fixed = true;
    return KM_OK;
}

static void fold_constants(km_node *node)
{
    node->constant = true;
    for (size_t k = 0; k < node->count; k++)
        node->constant &= node->children[k]->constant;
    if (!node->constant)
        return;
    node->value = node->children[0]->value;
    if (node->count == 1)
        node->value = node->kind == KM_NODE_NEGATE ? -node->value : km_operate(node->op, node->value, 0);
    for (size_t k = 1; k < node->count; k++)
        node->value = km_operate(node->op, node->value, node->children[k]->value);
}

static km_status bind(const km_resolver *in, setting around, km_node *node)
{
    if (!around.summing && around.scope->count != 1)
        KM_TRY(km_sum_bare_product(in->ctx, in->arena, node));
    node->scope = around.scope;
    if (node->kind >= KM_NODE_MAP && around.of_x)
        return FAIL(in, node, "%s takes formulas in x alone, and %s involves z", around.of_x->text, node->text);
    if (node->kind == KM_NODE_LIST && !around.summing)
        return FAIL(in, node, "a list stands only as a kernel's width, or inside sum(), prod() or norm()");
    if (node->kind == KM_NODE_LIST && node->count != around.scope->count)
        return FAIL(in, node, "this list has %zu numbers, but there are %zu features", node->count,
                    around.scope->count);
    around.summing = node->kind >= KM_NODE_SUM ? node->kind <= KM_NODE_NORM : around.summing;
    around.inner |= !km_is_operation(node, KM_OP_MULTIPLY) && !km_is_sum_of_kernels(around.hyperparameters, node);
    switch (node->kind) {
    case KM_NODE_WORD: return bind_word(in, around, node);
    case KM_NODE_X:
    case KM_NODE_Z: return bind_point(in, around, node);
    case KM_NODE_NAMED: return bind_named(in, around, node);
    case KM_NODE_FIXED: return bind_fixed(in, around, node);
    case KM_NODE_ON: return bind_on(in, around, node);
    case KM_NODE_EMBED: return bind_embed(in, around, node);
    case KM_NODE_CHORDAL: return bind_chordal(in, around, node);
    default: break;
    }
    for (size_t k = 0; k < node->count; k++) {
        if (node->kind == KM_NODE_MAP || (node->kind == KM_NODE_RESCALE && k == 1))
            around.of_x = node;
        KM_TRY(bind(in, around, node->children[k]));
    }
    if (node->kind == KM_NODE_NEGATE || node->kind == KM_NODE_OPERATION)
        fold_constants(node);
    if (around.inner || node->constant)
        return KM_OK;
    for (size_t k = 0; k < node->count; k++) /* a constant factor or term is an amplitude */
        km_offer_hyperparameter(around.hyperparameters, node->children[k]->at, 0, 0, node->children[k]);
    return KM_OK;
}

km_status km_expression_bind(km_context *ctx, km_arena *arena, km_expression *expression,
                             const km_feature_layout *layout, const km_overrides *overrides)
{
    const km_resolver in = {ctx, arena, expression->source, layout};
    const uint32_t first = layout->sparse && !layout->zero_based;
    const km_scope all = {.count = layout->features + layout->zero_based, .first = first};
    const km_scope *scope = km_clone(arena, &all, 1, sizeof all);
    KM_TRY(km_arena_check(ctx, arena));
    km_hyperparameters *hyperparameters = overrides ? overrides->hyperparameters : NULL;
    if (hyperparameters && !hyperparameters->surveyed && overrides->points && overrides->points->count)
        KM_TRY(km_survey_kernel(ctx, expression->source, layout, overrides));
    KM_TRY(bind(&in, (setting){.scope = scope, .overrides = overrides, hyperparameters}, expression->root));
    if (hyperparameters && expression->root->constant && km_has_hyperparameter(expression->root))
        return FAIL(&in, expression->root, "this has only free names, and no kernel");
    /* A sum over sparse features ends at training's last index, and a measure does not. So a model of sparse rows keeps
     * the normal form as its text, and whatever text it has is taken as it stands. */
    if (overrides || !layout->sparse)
        KM_TRY(km_find_measures(ctx, arena, expression->root, !layout->sparse));
    return hyperparameters ? km_arena_check(ctx, hyperparameters->arena) : KM_OK;
}
