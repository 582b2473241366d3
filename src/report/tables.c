#include "report/tables.h"

#include "io/lines.h"
#include "report/describe.h"

#include <stdlib.h>

void km_close_tables(const km_tables *tables)
{
    km_output_free(tables->scores);
    km_output_free(tables->predictions);
}

km_status km_open_tables(const km_options *options, km_context *ctx, const km_scoring *scoring, bool has_folds,
                         km_tables *tables)
{
    const km_output_parameters *wanted = &options->output;
    if (!has_folds)
        return KM_OK;
    if (wanted->cv_details && !wanted->cv_predictions)
        km_warn(ctx, "--cv-details is ignored without --cv-predictions");
    else if (wanted->cv_details && km_scores_values(scoring))
        km_warn(ctx, "--cv-details is ignored, as values have no decisions or probabilities");
    if (!km_is_mine(km_ranks_of(ctx), 0))
        return KM_OK;
    if (wanted->scores && km_searches(options))
        KM_TRY(km_output_open(ctx, wanted->scores, &tables->scores));
    return wanted->cv_predictions ? km_output_open(ctx, wanted->cv_predictions, &tables->predictions) : KM_OK;
}

typedef struct {
    const km_search *search;
    const km_output *output;
    const char *target; /* NULL unless each has a search of its own */
} score_table;

/* A trial that was dropped early shows its score on the folds that it did, and one that never started has no line. */
static void write_score(const void *argument, size_t row, km_buffer *line)
{
    const score_table *table = argument;
    const km_search *search = table->search;
    const km_trial *trial = search->trials[row];
    const size_t folds = isnan(trial->score) ? 0 : trial->scored_folds;
    char text[KM_NUMBER_SIZE];
    if (!trial->scored_folds)
        return;
    if (table->target) {
        km_append_field(line, table->output, table->target);
        km_append_bytes(line, ",", 1);
    }
    if (search->calibrates) {
        const km_recipe *recipe = &trial->candidate.recipe;
        km_append(line, "%s,%s,", recipe->name ? recipe->name : "", recipe->method->name);
        km_append_field(line, table->output, recipe->kernel ? recipe->kernel->source : "");
        km_append_bytes(line, ",", 1);
    }
    for (size_t a = 0; a < search->axis_count; a++)
        km_append(line, "%s,", isnan(trial->values[a]) ? "" : km_format_number(trial->values[a], text));
    if (!search->is_grid)
        km_append(line, "%zu,%zu,", trial->candidate.folds.rows.count, folds);
    if (folds)
        km_append_number(line, trial->score, (int)search->problem->options->output.digits);
    km_append_bytes(line, "\n", 1);
}

static km_status write_scores(const km_search *whole, const km_choice *choice, km_output *output)
{
    KM_SCRATCH(scratch);
    km_context *ctx = whole->problem->task.ctx;
    const bool by_target = choice->by_target && choice->by_target->is_grid;
    const km_search *search = by_target ? choice->by_target : choice->inner ? choice->inner : whole;
    km_buffer header = {.arena = &scratch};
    km_append(&header, "%s", by_target ? "target" : search->calibrates ? "member,method,kernel" : "");
    for (size_t a = 0; a < search->axis_count; a++)
        km_append_name(&header, output, search->axes[a].name, NULL, NULL);
    km_append(&header, search->is_grid ? ",score" : ",rows,folds,score");
    KM_TRY(km_write_line(ctx, output, &header));
    for (size_t t = 0; t < (by_target ? choice->count : 1); t++) {
        const score_table table = {&search[t], output, by_target ? choice->members[t].recipe.name : NULL};
        KM_TRY(km_write_lines(ctx, output, search[t].count, search[t].axis_count, write_score, &table));
    }
    return km_output_commit(ctx, output);
}

typedef struct {
    uint32_t point, place; /* the second is in the held-out matrix */
} listed_row;

typedef struct {
    const km_problem *problem;
    const km_candidate *candidate;
    const km_output *output;
    listed_row *rows;
    size_t details; /* the numbers that follow a row's class or labels */
} listing;

static void append_numbers(km_buffer *line, const listing *list, const double *numbers, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        km_append_bytes(line, ",", 1);
        km_append_number(line, numbers[k], (int)list->problem->options->output.digits);
    }
}

static void write_prediction(const void *argument, size_t position, km_buffer *line)
{
    const listing *list = argument;
    const km_examples *examples = list->problem->examples;
    const km_held_out *held_out = &list->candidate->held_out;
    const km_folds *folds = &list->candidate->folds;
    const size_t point = list->rows[position].point, labels = km_label_count(held_out->scoring);
    const double *numbers = held_out->numbers + list->rows[position].place * held_out->width,
                 *targets = held_out->scoring->targets->values + point * examples->targets.columns;
    km_append(line, "%u,%zu", examples->points->origins[point] + 1,
              folds->forward ? folds->count - folds->fold_of[point] : folds->fold_of[point] + 1);
    for (size_t predicted = 0; predicted < 2; predicted++) {
        if (km_scores_values(held_out->scoring)) {
            append_numbers(line, list, predicted ? numbers : targets, held_out->width);
            continue;
        }
        const uint32_t c = predicted ? (uint32_t)numbers[KM_HELD_CLASS] : km_actual_class(&examples->targets, point);
        km_append_bytes(line, ",", 1);
        if (labels)
            km_append_labels(line, list->output, examples->schema, predicted ? numbers + KM_HELD_LABELS : targets,
                             false);
        else if (c != KM_NONE)
            km_append_field(line, list->output, km_label(&examples->schema->classes, c));
    }
    if (list->details)
        append_numbers(line, list, numbers + KM_HELD_LABELS + labels, list->details);
    km_append_bytes(line, "\n", 1);
}

static void name_predictions(km_buffer *header, const listing *list, size_t decisions)
{
    const km_schema *schema = list->problem->examples->schema;
    const size_t width = list->problem->scoring.classes ? 1 : schema->targets;
    for (size_t predicted = 0; predicted < 2; predicted++) {
        const char *stem = predicted ? "prediction" : "target";
        if (schema->multilabel)
            km_append_labels_name(header, list->output, schema, stem);
        else
            for (size_t t = 0; t < width; t++)
                km_append_name(header, list->output, stem, width > 1 ? km_target_name(schema, t) : NULL, NULL);
    }
    for (size_t k = 0; k < list->details; k++) {
        const bool alone = !k && list->problem->scoring.classes == 2;
        km_append_name(header, list->output, k < decisions ? "decision" : "probability",
                       alone ? NULL : km_tally_name(schema, k < decisions ? k : k - decisions), NULL);
    }
}

static km_status write_predictions(const km_problem *problem, const km_candidate *candidate, km_output *output)
{
    KM_SCRATCH(scratch);
    const km_held_out *held_out = &candidate->held_out;
    const km_scoring *scoring = held_out->scoring;
    const size_t count = held_out->rows.count, decisions = scoring->details ? km_decision_count(scoring) : 0;
    listing list = {problem, candidate, output, km_alloc(&scratch, count, sizeof(listed_row))};
    km_buffer header = {.arena = &scratch};
    bool probable = decisions;
    KM_TRY(km_arena_check(scoring->ctx, &scratch));
    for (uint32_t j = 0; j < count; j++) {
        list.rows[j] = (listed_row){held_out->rows.rows[j], j};
        probable = probable && !isnan(held_out->numbers[(j + 1) * held_out->width - 1]);
    }
    qsort(list.rows, count, sizeof *list.rows, km_compare_indices);
    list.details = decisions + (probable ? scoring->classes + km_label_count(scoring) : 0);
    km_output_set_spreadsheet(output, problem->options->output.spreadsheet);
    km_append(&header, "row,fold");
    name_predictions(&header, &list, decisions);
    KM_TRY(km_write_line(scoring->ctx, output, &header));
    KM_TRY(km_write_lines(scoring->ctx, output, count, 2 * held_out->width, write_prediction, &list));
    return km_output_commit(scoring->ctx, output);
}

km_status km_write_tables(const km_search *search, const km_choice *choice, const km_tables *tables)
{
    if (tables->scores)
        KM_TRY(write_scores(search, choice, tables->scores));
    return tables->predictions
               ? write_predictions(search->problem, &km_scored_trial(choice)->candidate, tables->predictions)
               : KM_OK;
}
