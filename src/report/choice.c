#include "report/choice.h"

#include "report/diagnose.h"
#include "report/verdict.h"

#include <string.h>

/* "tuned" lists the keys of "best" in order, for those who read a report by paths. */
static void describe_tuned(const km_choice *choice, km_report *report)
{
    KM_REPORT(best);
    json_t *names = json_array();
    for (size_t k = 0; k < choice->tuned_count; k++) {
        km_put(&best, choice->tuned[k].name, km_json_number(choice->tuned[k].value));
        names = km_json_push(names, json_string(choice->tuned[k].name));
    }
    km_put(report, "best", json_incref(best.root));
    km_put(report, "tuned", names);
}

/* Each kernel, with the score of its best trial. */
static json_t *describe_kernels(const km_search *search)
{
    json_t *list = json_array();
    const km_trial *best = NULL;
    for (size_t t = 0; t < search->count; t++) {
        const km_trial *trial = search->trials[t];
        const km_parametrised_kernel *kernel = trial->candidate.recipe.kernel;
        if (!isnan(trial->score) && (!best || trial->merit > best->merit))
            best = trial;
        if (best && (t + 1 == search->count || search->trials[t + 1]->candidate.recipe.kernel != kernel)) {
            list = km_json_push(list,
                                json_pack("{ss so}", "kernel", kernel->source, "score", km_json_number(best->score)));
            best = NULL;
        }
    }
    return list;
}

static km_search_record record_search(km_arena *arena, const km_search *search)
{
    km_search_record record = {.axes = search->axis_count,
                               .names = km_alloc(arena, search->axis_count, sizeof(char *)),
                               .values = km_alloc(arena, search->count, search->axis_count * sizeof(double)),
                               .scores = km_alloc(arena, search->count, sizeof(double))};
    for (size_t a = 0; a < record.axes && !arena->failed; a++)
        record.names[a] = km_copy_text(arena, search->axes[a].name);
    for (size_t t = 0; t < search->count && !arena->failed; t++)
        if (search->trials[t]->scored_folds) {
            memcpy(record.values + record.count * record.axes, search->trials[t]->values, record.axes * sizeof(double));
            record.scores[record.count++] = search->trials[t]->score;
        }
    return record;
}

static json_t *list_directed(const km_schema *schema, int direction)
{
    json_t *names = json_array();
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++)
        if (column->direction == direction)
            names = km_json_push(names, json_string(column->name));
    return names;
}

static km_status describe_constraints(const km_search *search, const km_choice *choice, km_report *report)
{
    const km_problem *problem = search->problem;
    km_put(report, "increasing", list_directed(problem->examples->schema, 1));
    km_put(report, "decreasing", list_directed(problem->examples->schema, -1));
    return choice->unconstrained ? km_report_other_score(problem->examples, &choice->unconstrained->candidate.held_out,
                                                         search->folds.count, "unconstrained", report)
                                 : KM_OK;
}

km_status km_report_choice(const km_search *search, const km_choice *choice, km_report *report, km_model *model)
{
    km_context *ctx = search->problem->task.ctx;
    const km_trial *validated = km_scored_trial(choice);
    const bool searched = search->axis_count || choice->inner;
    if (search->validation.stopped)
        km_warn(ctx, "the search was stopped after %zu candidate%s; the best so far is used", search->completed,
                search->completed == 1 ? "" : "s");
    if (choice->inner)
        km_put(report, "kernels", describe_kernels(choice->inner));
    if (choice->nested)
        km_put(report, "best_score", km_json_number(choice->validated->score));
    if (choice->tuned_count)
        describe_tuned(choice, report);
    if (search->axis_count) {
        model->search = record_search(&model->arena, search);
        km_put(report, "candidates", km_json_count(model->search.count));
    }
    KM_TRY(km_arena_check(ctx, &model->arena));
    if (!validated)
        return KM_OK;
    if (search->problem->examples->time_column)
        km_put(report, "time", json_string(search->problem->examples->time_column->name));
    if (search->problem->link)
        km_put(report, "target_power", km_json_number(km_link_power(search->problem->link)));
    if (km_has_directions(search->problem->examples->schema))
        KM_TRY(describe_constraints(search, choice, report));
    if (!searched && !choice->learned)
        km_warn_of_fits(ctx, validated->candidate.fits, validated->candidate.decoder.rule);
    return km_report_folds(search->problem, validated, searched && !choice->learned, report);
}
