#include "mercer/no_data.h"

#include "kernel/named.h"

#include <math.h>
#include <strings.h>

/* The numeric columns come first, and `named` of them have names so far. */
typedef struct {
    km_arena *arena;
    km_feature_layout *layout;
    size_t dimension, named;
} layout_builder;

static void add_column(const layout_builder *b, const char *name, km_role role)
{
    km_feature_layout *layout = b->layout;
    if (!KM_RESERVE(b->arena, layout->fields, layout->field_count + 1))
        return;
    const bool number = role == KM_ROLE_NUMBER;
    layout->fields[layout->field_count++] = (km_field){
        name, role, .position = number ? layout->features++ : layout->objects++, .width = number, .alphabet = ""};
}

/* The role of the column with this name, or KM_ROLE_IGNORED if there is none yet. */
static km_role role_of(const layout_builder *b, const char *name)
{
    for (size_t c = 0; c < b->layout->field_count; c++)
        if ((c < b->named || c >= b->dimension) && !strcasecmp(b->layout->fields[c].name, name))
            return b->layout->fields[c].role;
    return KM_ROLE_IGNORED;
}

static bool has_role(const km_feature_layout *layout, km_role role)
{
    for (size_t c = 0; c < layout->field_count; c++)
        if (layout->fields[c].role == role)
            return true;
    return false;
}

/* Whether the subtree has a string or graph kernel of this role, outside any nested on(). */
static bool takes(const km_node *node, km_role role)
{
    if (!node)
        return false;
    if (node->kind == KM_NODE_ON)
        return false;
    bool found = node->kind == KM_NODE_NAMED && node->definition->object && node->definition->object->role == role;
    for (size_t k = 0; k < node->count; k++)
        found = found || takes(node->children[k], role);
    return found;
}

/* If the kernel in on() needs a string or graph column and none is listed, gives that role to the first unknown
 * name. */
static void name_object(const layout_builder *b, const km_node *on, km_role role)
{
    const char *first = NULL;
    for (size_t k = on->count; --k;) {
        const km_role known = role_of(b, on->children[k]->text);
        if (known == role)
            return;
        first = known == KM_ROLE_IGNORED ? on->children[k]->text : first;
    }
    if (first && takes(on->children[0], role))
        add_column(b, first, role);
}

/* A kernel that fails on some points fails for some map, so a map that is not at hand is the identity, on a wide range.
 */
static void add_embedding(const layout_builder *b, const char *name)
{
    const double reach = 0x1p30;
    const size_t d = b->dimension;
    km_feature_layout *layout = b->layout;
    const km_embedding identity = {.name = name,
                                   .count = d,
                                   .features = km_iota(b->arena, d),
                                   .starts = km_alloc(b->arena, d + 1, sizeof(size_t)),
                                   .knots = km_alloc(b->arena, 3 * d, sizeof(double))};
    if (!KM_RESERVE(b->arena, layout->embeddings, layout->embedding_count + 1) || b->arena->failed)
        return;
    for (size_t t = 0; t < 3 * d; t++) {
        identity.knots[t] = reach * ((double)(t % 3) - 1);
        identity.starts[t / 3 + 1] = t + 1;
    }
    layout->embeddings[layout->embedding_count] = identity;
    layout->embeddings[layout->embedding_count++].heights = identity.knots;
}

static void name_columns(layout_builder *b, const km_node *node)
{
    if (node->kind == KM_NODE_EMBED) {
        add_embedding(b, node->children[1]->text);
        return;
    }
    if (node->kind == KM_NODE_COLUMN && isnan(km_parse_number(node->text)) &&
        role_of(b, node->text) == KM_ROLE_IGNORED) {
        if (b->named < b->dimension)
            b->layout->fields[b->named].name = node->text;
        b->named++;
    }
    for (size_t k = 0; k < node->count; k++) {
        if (node->kind == KM_NODE_ON && k == 1) {
            name_object(b, node, KM_ROLE_STRING);
            name_object(b, node, KM_ROLE_GRAPH);
        }
        if (node->children[k])
            name_columns(b, node->children[k]);
    }
}

km_status km_bind_without_data(km_context *ctx, km_arena *arena, const char *source, size_t dimension,
                               km_expression *kernel, km_feature_layout *layout)
{
    layout_builder b = {arena, km_alloc(arena, 1, sizeof(km_feature_layout)), dimension};
    char(*numbers)[KM_NUMBER_SIZE] = km_alloc(arena, dimension, sizeof *numbers);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t c = 0; c < dimension; c++)
        add_column(&b, km_format_number((double)c + 1, numbers[c]), KM_ROLE_NUMBER);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_expression_parse(ctx, arena, source, kernel));
    name_columns(&b, kernel->root);
    if (b.named > dimension)
        return km_fail(ctx, KM_EOPTION, "the kernel names more than %zu numeric column%s; raise --dim", dimension,
                       dimension == 1 ? "" : "s");
    if (!has_role(b.layout, KM_ROLE_STRING))
        add_column(&b, "(a string)", KM_ROLE_STRING);
    if (!has_role(b.layout, KM_ROLE_GRAPH))
        add_column(&b, "(a graph)", KM_ROLE_GRAPH);
    KM_TRY(km_arena_check(ctx, arena));
    if (layout)
        *layout = *b.layout;
    return km_expression_bind(ctx, arena, kernel, b.layout, NULL);
}
