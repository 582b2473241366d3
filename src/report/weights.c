#include "report/weights.h"

#include "gram/feature_map.h"
#include "gram/parametrised.h"
#include "model/feature_weights.h"
#include "report/describe.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double key; /* minus the size of its largest weight */
    size_t line;
} ranked_line;

typedef struct {
    const km_model *model;
    const km_member *member;
    km_output *output;
    int digits;
    km_feature_map map;
    const char **names;    /* as km_feature_names */
    km_used_columns lines; /* with sparse features, those that a training row has; else only the count of all */
    double *weights;       /* a row of outputs for each line */
    ranked_line *ranking;  /* NULL, or the lines in the order that they are written */
} table;

static const char *input_name(km_arena *arena, const table *out, const km_scope *scope, size_t k)
{
    return km_feature_name(arena, out->names, scope->features ? scope->features[k] : k);
}

/* Such as a^2*b. */
static void append_monomial(km_buffer *name, const table *out, const km_feature_term *term, size_t m)
{
    const km_monomials *all = &term->monomials;
    const uint32_t feature = all->features[m];
    size_t power = 0;
    for (; m && all->features[m] == feature; m = all->parents[m])
        power++;
    if (m) {
        append_monomial(name, out, term, m);
        km_append(name, "*");
    }
    km_append(name, "%s", power ? input_name(name->arena, out, term->node->scope, feature) : "1");
    if (power > 1)
        km_append(name, "^%zu", power);
}

static void append_substring(km_buffer *name, const table *out, const km_feature_term *term, size_t k)
{
    const km_dictionary *vocabulary = term->vocabulary;
    const km_schema *schema = &out->model->schema;
    if (schema->features + schema->objects > 1)
        km_append(name, "%s=", term->node->object->name);
    term->node->definition->object->name(term->node, km_dictionary_key(vocabulary, k),
                                         vocabulary->starts[k + 1] - vocabulary->starts[k] - 1, name);
}

static const char *name_feature(km_arena *arena, const table *out, size_t feature)
{
    km_buffer name = {.arena = arena};
    const km_feature_term *term = out->map.terms;
    while (feature >= term->first + term->count)
        term++;
    const size_t k = feature - term->first;
    if (term->kind == KM_TERM_FORMULAS)
        return km_node_print(arena, term->node->children[k]);
    if (term->kind == KM_TERM_MONOMIALS)
        append_monomial(&name, out, term, term->monomials.listed[k]);
    else if (term->node->object)
        append_substring(&name, out, term, k);
    else
        return input_name(arena, out, term->node->scope, k);
    return name.text;
}

static void write_weight(const void *argument, size_t nth, km_buffer *line)
{
    KM_SCRATCH(scratch);
    const table *out = argument;
    const size_t width = out->model->decoder.outputs, position = out->ranking ? out->ranking[nth].line : nth;
    const char *name = name_feature(&scratch, out, out->lines.columns ? out->lines.columns[position] : position);
    line->arena->failed |= scratch.failed;
    km_append_field(line, out->output, scratch.failed ? "" : name);
    for (size_t o = 0; o < width; o++) {
        km_append_bytes(line, ",", 1);
        km_append_number(line, out->weights[position * width + o], out->digits);
    }
    km_append_bytes(line, "\n", 1);
}

static bool has_nameless_features(const km_node *node)
{
    return node->kind == KM_NODE_EMBED || node->kind == KM_NODE_CHORDAL ||
           (node->object && node->object->role == KM_ROLE_GRAPH);
}

/* A kernel that tiles compute faster than from its features is made to count them. */
static void spell_out(km_arena *arena, km_node *node)
{
    km_definition *counting = node->object && node->definition->object->by_features
                                  ? km_clone(arena, node->definition, 1, sizeof *counting)
                                  : NULL;
    if (counting) {
        counting->object = counting->object->by_features;
        node->definition = counting;
    }
    for (size_t k = 0; k < node->count; k++)
        spell_out(arena, node->children[k]);
}

static int compare_lines(const void *a, const void *b)
{
    const ranked_line *x = a, *y = b;
    return x->key != y->key ? km_compare_doubles(&x->key, &y->key) : (x->line > y->line) - (x->line < y->line);
}

static km_status rank_lines(km_context *ctx, km_arena *arena, table *out)
{
    const size_t width = out->model->decoder.outputs;
    out->ranking = km_alloc(arena, out->lines.count, sizeof *out->ranking);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t k = 0; k < out->lines.count * width; k++)
        out->ranking[k / width] = (ranked_line){fmin(out->ranking[k / width].key, -fabs(out->weights[k])), k / width};
    qsort(out->ranking, out->lines.count, sizeof *out->ranking, compare_lines);
    return KM_OK;
}

static km_status find_features(km_context *ctx, km_arena *arena, table *out, km_matrix *features)
{
    const km_model *model = out->model;
    km_kernel_instance *instance = km_alloc(arena, 1, sizeof *instance);
    if (km_keeps_rows(&out->member->scorer))
        return km_fail(ctx, KM_EOPTION, "--weights: a model of %.60s has none, as it only keeps its rows",
                       out->member->method);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_member_kernel(ctx, arena, model, out->member, &instance->kernel));
    spell_out(arena, instance->kernel.root);
    KM_TRY(km_compile(ctx, arena, &instance->kernel, &instance->program));
    KM_TRY(km_gram_create_left(ctx, arena, &instance->program, &out->member->points, KM_DOUBLE, &instance->gram));
    KM_TRY(km_feature_map_create(arena, instance->gram, KM_MAX_COLUMNS, &out->map));
    if (!out->map.term_count || km_node_any(instance->kernel.root, has_nameless_features))
        return km_fail(ctx, KM_EOPTION,
                       "--weights needs the kernel linear, poly, map(...), spectrum, mismatch, weighted_degree or "
                       "words, or a sum of those, "
                       "and this model has %.200s",
                       out->member->kernel);
    return km_feature_map_apply(arena, &out->map, instance->gram, KM_LEFT, features);
}

static km_status sum_weights(km_context *ctx, km_arena *arena, const km_matrix *features, table *out)
{
    const size_t outputs = out->model->decoder.outputs;
    const bool sparse = km_is_sparse(features);
    out->lines = sparse ? km_matrix_used_columns(arena, features) : (km_used_columns){.count = features->columns};
    out->weights = km_alloc(arena, out->lines.count, outputs * sizeof *out->weights);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < features->rows; i++) {
        const km_row x = km_matrix_row(features, i), coefs = km_coefficients_of(&out->member->scorer, i);
        for (size_t k = 0; k < x.count; k++) {
            double *w = out->weights + (sparse ? km_used_position(&out->lines, km_row_index(x, k)) : k) * outputs;
            for (size_t o = 0; o < coefs.count; o++)
                w[coefs.indices[o]] += coefs.values[o] * x.values[k];
        }
    }
    return KM_OK;
}

/* For a model that holds them. A sparse feature that no training row had has the weight 0, and gets no line. */
static km_status list_weights(km_context *ctx, km_arena *arena, bool sparse, table *out)
{
    const km_scorer *scorer = &out->member->scorer;
    KM_TRY(km_check_feature_count(ctx, scorer, out->map.features));
    out->lines.columns = km_alloc_raw(arena, scorer->feature_count, sizeof *out->lines.columns);
    out->weights = km_alloc_raw(arena, scorer->feature_count, scorer->outputs * sizeof *out->weights);
    KM_TRY(km_arena_check(ctx, arena));
    for (uint32_t k = 0; k < scorer->feature_count; k++) {
        bool listed = !sparse;
        for (size_t o = 0; o < scorer->outputs; o++)
            listed |= (out->weights[out->lines.count * scorer->outputs + o] =
                           scorer->feature_weights[k * scorer->outputs + o]) != 0;
        out->lines.columns[out->lines.count] = k;
        out->lines.count += listed;
    }
    return KM_OK;
}

km_status km_write_weights(km_context *ctx, const km_model *model, const km_member *member,
                           const km_output_parameters *parameters, km_output *output)
{
    KM_SCRATCH(scratch);
    const size_t outputs = model->decoder.outputs;
    table out = {model, member, output, (int)parameters->digits, .names = km_feature_names(&scratch, &model->schema)};
    km_buffer header = {.arena = &scratch};
    km_matrix features;
    KM_TRY(find_features(ctx, &scratch, &out, &features));
    KM_TRY(member->scorer.feature_count ? list_weights(ctx, &scratch, km_is_sparse(&features), &out)
                                        : sum_weights(ctx, &scratch, &features, &out));
    KM_TRY(parameters->top != KM_UNSET ? rank_lines(ctx, &scratch, &out) : KM_OK);
    km_append(&header, "feature");
    km_append_output_names(&header, output, model, "weight");
    KM_TRY(km_write_line(ctx, output, &header));
    return km_write_lines(ctx, output, km_min(out.lines.count, parameters->top), outputs, write_weight, &out);
}
