/* Which columns matter to a learned kernel. */
#include "auto/learned/kernel.h"
#include "explain/sensitivity.h"
#include "fit/member.h"
#include "report/choice.h"

#include <stdlib.h>

enum { MOST_COLUMNS = 32 };

static void describe_kernel(const km_learned_kernel *kernel, const km_relevance *relevance, km_report *described)
{
    const km_schema *schema = kernel->examples->schema;
    json_t *marked = json_array();
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].marks_gaps && schema->columns[c].role == KM_ROLE_NUMBER)
            marked = km_json_push(marked, json_string(schema->columns[c].name));
    km_put(described, "gaps_marked", marked);
    km_put(described, "features", km_json_count(kernel->knots.count));
    km_put(described, "metric", json_string(kernel->theta.matrix ? "full" : "diagonal"));
    km_put(described, "rank_share", km_json_number(relevance->rank_share));
    km_put(described, "warp_share", km_json_number(relevance->terms[KM_WARP_TERM]));
    km_put(described, "metric_share", km_json_number(relevance->terms[KM_METRIC_TERM]));
    km_put(described, "plain_share", km_json_number(relevance->terms[KM_PLAIN_TERM]));
}

static bool is_listed(const km_sensitivity *columns, size_t count, uint32_t column)
{
    while (count && columns[count - 1].column != column)
        count--;
    return count;
}

/* Any text that the model uses, any column with a direction, and then the columns that the kernel attends to most.
 * Returns how many. */
static size_t list_columns(const km_learned_kernel *kernel, const km_relevance *relevance, const km_schema *schema,
                           km_sensitivity *columns)
{
    const km_knots *knots = &kernel->knots;
    size_t count = knots->column_count;
    for (size_t k = 0; k < knots->count; k++) {
        const km_column *column = km_column_of_feature(schema, knots->features[k]);
        columns[knots->columns[k]] = (km_sensitivity){
            -relevance->columns[knots->columns[k]], column ? (uint32_t)(column - schema->columns) : knots->features[k]};
    }
    for (uint32_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_STRING ||
            (schema->columns[c].direction && !is_listed(columns, count, c)))
            columns[count++] = (km_sensitivity){-INFINITY, c};
    qsort(columns, count, sizeof *columns, km_compare_doubles);
    return km_min(count, MOST_COLUMNS);
}

static km_status fit_small(const km_problem *problem, const km_choice *choice, km_selection rows, km_model *small)
{
    KM_MUTE(problem->task.ctx);
    small->decoder = km_method_decoder(&small->arena, problem->start.method, problem->task.targets);
    qsort(rows.rows, rows.count, sizeof *rows.rows, km_compare_indices);
    for (const km_chosen_member *member = choice->members; member < choice->members + choice->count; member++) {
        km_task task = km_subtask(&problem->task, rows);
        km_fitted fitted;
        if (member->recipe.finished) {
            KM_TRY(
                km_keep_finished(task.ctx, member->recipe.finished, choice->examples->points, member->weight, small));
            continue;
        }
        task.parameters = &member->recipe.parameters;
        task.gram = member->recipe.instance->gram;
        task.budget = KM_UNLIMITED;
        KM_TRY(km_learn(member->recipe.method, &task, &small->arena, &fitted));
        KM_TRY(km_keep_member(&member->recipe, &fitted, member->weight, small));
    }
    return KM_OK;
}

/* An exact fit has a spike at each noisy row, which any column would seem to move. So the columns are judged by a small
 * fit with the same kernel, on rows that it has not seen. */
static km_status rank_columns(const km_problem *problem, const km_choice *choice, const km_model *model,
                              km_sensitivity *columns, size_t count)
{
    enum { MOST_JUDGED = 200, MOST_FITTED = 1000 };
    km_model small = {.schema = model->schema};
    KM_SCRATCH(scratch);
    km_context *ctx = problem->task.ctx;
    const size_t n = problem->task.count, judged = km_min(km_pieces(n, 3), MOST_JUDGED);
    uint32_t *rows = km_iota(&scratch, n);
    km_points sample;
    km_evaluator evaluator;
    small.schema.columns = km_clone(&scratch, model->schema.columns, model->schema.column_count, sizeof(km_column));
    km_arena_nest(&scratch, &small.arena);
    KM_TRY(km_arena_check(ctx, &scratch));
    km_shuffle(&(km_random){0}, rows, n);
    if (!km_approximates(problem->task.parameters) && judged < n) {
        const km_status status =
            fit_small(problem, choice, (km_selection){km_min(n - judged, MOST_FITTED), rows + judged}, &small);
        if (status == KM_EMEMORY || status == KM_ECANCELLED)
            return status;
        model = status == KM_OK ? &small : model; /* so few rows may not suit the method */
    }
    KM_TRY(km_points_subset(ctx, &scratch, choice->examples->points, rows, judged, &sample));
    KM_TRY(km_evaluator_start(ctx, &scratch, model, KM_DOUBLE, &evaluator));
    return km_rank_sensitivities(&evaluator, &sample, columns, count);
}

static json_t *name_of(const km_schema *schema, uint32_t column)
{
    char number[KM_NUMBER_SIZE];
    return json_string(schema->sparse ? km_format_number(column, number) : schema->columns[column].name);
}

/* A column matters if it has a twentieth of the first one's share, until those named have nearly all. */
static void describe_columns(const km_schema *schema, const km_sensitivity *ranked, size_t count, km_report *described)
{
    const double nearly_all = 0.95;
    json_t *shares = json_array(), *important = json_array();
    double covered = 0;
    for (size_t c = 0; c < count; covered += ranked[c++].share) {
        const double share = round(1e4 * ranked[c].share) / 1e4;
        shares =
            km_json_push(shares, json_pack("{so sf}", "column", name_of(schema, ranked[c].column), "share", share));
        if (covered < nearly_all && 20 * ranked[c].share > ranked[0].share)
            important = km_json_push(important, name_of(schema, ranked[c].column));
    }
    km_put(described, "important", important);
    km_put(described, "relevance", shares);
}

km_status km_report_columns(const km_problem *problem, const km_choice *choice, const km_model *model,
                            km_report *report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(described);
    const km_learned_kernel *kernel = choice->learned;
    km_relevance relevance;
    if (!kernel)
        return KM_OK;
    km_sensitivity *columns =
        km_alloc(&scratch, kernel->knots.column_count + model->schema.column_count, sizeof *columns);
    KM_TRY(km_metric_relevance(&scratch, kernel, &relevance));
    const size_t count = choice->skilful ? list_columns(kernel, &relevance, &model->schema, columns) : 0;
    if (count)
        KM_TRY(rank_columns(problem, choice, model, columns, count));
    describe_kernel(kernel, &relevance, &described);
    describe_columns(&model->schema, columns, count, &described);
    km_put(report, "auto", json_incref(described.root));
    return KM_OK;
}
