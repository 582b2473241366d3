#include "fit/member.h"

#include "kernel/named.h"
#include "kernel/words.h"
#include "points/objects.h"

/* A search may have ended at a kernel that needs more of its strings, or less of its graphs, than it started with. */
static km_status suit_objects_to_kernel(const km_recipe *recipe, km_model *model, km_member *member)
{
    km_node *kernel = recipe->instance->kernel.root;
    km_column *columns = model->schema.columns;
    const uint32_t graph = km_schema_find_role(&model->schema, KM_ROLE_GRAPH, 0);
    if (graph != KM_NONE && columns[graph].edge_labels && !km_uses_edge_labels(kernel) && !member->basis) {
        columns[graph].edge_labels = false;
        km_drop_edge_labels(&member->points.objects[columns[graph].position], member->points.count);
    }
    return km_learn_frequencies(recipe->kernel->ctx, &model->arena, kernel, recipe->kernel->points, columns);
}

km_status km_keep_member(const km_recipe *recipe, const km_fitted *fitted, double weight, km_model *model)
{
    km_context *ctx = recipe->kernel->ctx;
    km_arena *arena = &model->arena;
    const km_schema *schema = recipe->kernel->schema;
    km_member *member = km_add_member(model);
    if (!member)
        return km_out_of_memory(ctx);
    *member = (km_member){.method = recipe->method->name,
                          .kernel = km_node_print(arena, recipe->instance->kernel.root),
                          .basis = fitted->basis,
                          .approximate = km_approximates(&recipe->parameters),
                          .embeddings = km_alloc(arena, schema->embedding_count, sizeof(km_embedding)),
                          .scorer = fitted->scorer,
                          .weight = weight,
                          .pair_steps = fitted->pair_steps};
    KM_TRY(km_points_subset(ctx, arena, fitted->points.count ? &fitted->points : recipe->kernel->points,
                            fitted->scorer.support, fitted->scorer.count, &member->points));
    member->points.whence = KM_STORED_POINTS;
    member->scorer.support = km_iota(arena, fitted->scorer.count);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t e = 0; e < schema->embedding_count; e++)
        member->embeddings[member->embedding_count++] = km_embedding_copy(arena, &schema->embeddings[e]);
    KM_TRY(suit_objects_to_kernel(recipe, model, member));
    return km_arena_check(ctx, arena);
}
