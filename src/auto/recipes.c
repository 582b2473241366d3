#include "auto/recipes.h"

#include "auto/auto.h"

/* The kernel was learned for targets of variance 1. A Gaussian process needs it in the target's own units. */
static double kernel_factor(const km_problem *problem)
{
    const double variance = problem->start.method->scale_kernel ? km_target_variance(&problem->task) : 1;
    return variance > 0 ? variance : 1;
}

/* A member's fit need be no more exact than its noise lets anyone tell, and then a few products cost less than a
 * factor. */
static void loosen(double ridge, km_fit_parameters *parameters)
{
    const double noisy = 0.02; /* of the target's variance */
    if (!isnan(parameters->tolerance) || ridge < noisy)
        return;
    parameters->tolerance = KM_ROUGH_TOLERANCE;
    parameters->solver = parameters->solver == KM_SOLVER_AUTO ? KM_SOLVER_CG : parameters->solver;
}

static km_status make_recipe(km_arena *arena, const km_problem *problem, const km_examples *examples,
                             const km_learned_kernel *learned, const km_text_terms *text, km_recipe *recipe)
{
    KM_C_LOCALE;
    km_context *ctx = problem->task.ctx;
    const double factor = kernel_factor(problem);
    km_parametrised_kernel *kernel = km_alloc(arena, 1, sizeof *kernel);
    KM_TRY(km_arena_check(ctx, arena));
    *kernel = (km_parametrised_kernel){ctx, .overrides = {NAN, NAN, NAN}, km_layout_of(arena, examples->schema),
                                       examples->points};
    KM_TRY(km_metric_export(arena, learned, factor, &kernel->layout, &kernel->source));
    for (size_t c = 0; c < text->count && !arena->failed; c++)
        if (text->terms[c].source)
            kernel->source = km_print(arena, "%s + %.4g*%s", kernel->source,
                                      text->terms[c].weight * km_metric_ridge(learned) * factor, text->terms[c].source);
    KM_TRY(km_arena_check(ctx, arena));
    *recipe = problem->start;
    recipe->kernel = kernel;
    if (km_wants_committee(problem))
        loosen(km_are_discrete(&examples->targets) ? (double)INFINITY : km_metric_ridge(learned), &recipe->parameters);
    return km_provide_operator(arena, recipe);
}

km_status km_learned_recipes(km_arena *arena, const km_problem *problem, const km_examples *examples,
                             const km_learned_kernel *kernels, size_t count, const km_text_terms *text,
                             km_recipe **recipes)
{
    *recipes = km_alloc(arena, count, sizeof **recipes);
    KM_TRY(km_arena_check(problem->task.ctx, arena));
    for (size_t k = 0; k < count; k++)
        KM_TRY(make_recipe(arena, problem, examples, &kernels[k], text, &(*recipes)[k]));
    return KM_OK;
}

double km_rung_value(const km_problem *problem, const km_learned_kernel *kernel, const km_text_terms *text,
                     km_rung rung)
{
    const km_task *task = &problem->task;
    const double mean_weight = km_mean_weight(task->targets, task->rows, task->count);
    double centre = rung.axis.centre;
    if (km_takes_learned_ridge(problem->start.method))
        centre = km_metric_ridge(kernel) * kernel_factor(problem) * mean_weight * text->ridge_share;
    if (problem->start.method->class_link == KM_LINK_LOGIT) /* Newton's step has the ridge lambda / p (1 - p) */
        centre *= fmax(kernel->mean_square, 0.01);
    const double value = fmax(fmin(centre * rung.multiple, rung.axis.most), rung.axis.least);
    return rung.axis.whole ? round(value) : value;
}

km_recipe km_recipe_at(km_recipe recipe, km_rung rung, double value)
{
    if (rung.axis.name)
        km_set_axis(&rung.axis, value, &recipe.parameters, NULL);
    return recipe;
}

km_status km_propose_rung(km_search *search, const km_learned_kernel *kernels, const km_recipe *recipes,
                          const km_text_terms *text, km_rung rung)
{
    km_recipe *in_folds = km_alloc(search->arena, search->folds.count, sizeof *in_folds);
    KM_TRY(km_arena_check(search->problem->task.ctx, search->arena));
    for (size_t fold = 0; fold < search->folds.count; fold++)
        in_folds[fold] = km_recipe_at(recipes[fold], rung, km_rung_value(search->problem, &kernels[fold], text, rung));
    const double value = km_rung_value(search->problem, kernels, text, rung); /* a search of rungs has one axis */
    return km_propose(search, in_folds[0], in_folds, &value, NULL);
}
