#include "fit/member.h"

#include "kernel/named.h"
#include "kernel/words.h"
#include "model/feature_weights.h"
#include "points/objects.h"

#include <string.h>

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
    const km_feature_layout layout = km_layout_of(&model->arena, &model->schema);
    KM_TRY(km_arena_check(recipe->kernel->ctx, &model->arena));
    KM_TRY(km_learn_frequencies(recipe->kernel->ctx, &model->arena, kernel, recipe->kernel->points, layout.fields));
    km_keep_frequencies(&layout, &model->schema);
    return KM_OK;
}

km_status km_keep_member(const km_recipe *recipe, const km_fitted *fitted, double weight, km_model *model)
{
    km_context *ctx = recipe->kernel->ctx;
    km_arena *arena = &model->arena;
    const km_feature_layout *layout = &recipe->kernel->layout;
    km_member *member = km_add_member(model);
    if (!member)
        return km_out_of_memory(ctx);
    *member = (km_member){.method = recipe->method->name,
                          .kernel = km_node_print(arena, recipe->instance->kernel.root),
                          .basis = fitted->basis,
                          .approximate = km_approximates(&recipe->parameters),
                          .embedding_count = layout->embedding_count,
                          .embeddings = km_copy_embeddings(arena, layout->embeddings, layout->embedding_count),
                          .scorer = fitted->scorer,
                          .weight = weight,
                          .name = recipe->name,
                          .pair_steps = fitted->pair_steps};
    KM_TRY(km_points_subset(ctx, arena, fitted->points.count ? &fitted->points : recipe->kernel->points,
                            fitted->scorer.support, fitted->scorer.count, &member->points));
    member->points.whence = KM_STORED_POINTS;
    member->scorer.support = km_iota(arena, fitted->scorer.count);
    KM_TRY(km_arena_check(ctx, arena));
    return model->schema.objects ? suit_objects_to_kernel(recipe, model, member) : KM_OK;
}

km_status km_keep_finished(km_context *ctx, const km_member *finished, const km_points *points, double weight,
                           km_model *model)
{
    km_arena *arena = &model->arena;
    const km_scorer *scorer = &finished->scorer;
    km_member *member = km_add_member(model);
    if (!member)
        return km_out_of_memory(ctx);
    *member = *finished;
    member->kernel = km_copy_text(arena, finished->kernel);
    member->embeddings = km_copy_embeddings(arena, finished->embeddings, finished->embedding_count);
    member->scorer = km_feature_scorer(arena, scorer->feature_count, scorer->outputs);
    member->weight = weight;
    KM_TRY(km_points_subset(ctx, arena, points, member->scorer.support, 0, &member->points));
    memcpy(member->scorer.bias, scorer->bias, scorer->outputs * sizeof(double));
    memcpy(member->scorer.feature_weights, scorer->feature_weights,
           scorer->feature_count * scorer->outputs * sizeof(double));
    return KM_OK;
}
