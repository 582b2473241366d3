/* kpredict --importance: the columns, ranked by the loss that shuffling each adds. */
#include "api/predictor/predictor.h"

#include "base/random.h"
#include "explain/importance.h"
#include "io/lines.h"
#include "table/schema/labels.h"

#include <stdlib.h>

enum { MOST_ROWS = 10000, MOST_COLUMNS = 2000 };

/* Leaves the rows that have every target. */
static km_status keep_scorable(const km_predictor *self, const km_data *data, km_selection *rows)
{
    const km_schema *schema = &self->model->schema;
    const size_t before = rows->count;
    if (!schema->targets)
        return km_fail(self->ctx, KM_EDATA, "importance needs a target to score, and the model was fitted without one");
    for (size_t t = 0, column = 0; t < schema->targets; t++) {
        const char *name = schema->columns[km_schema_find_role(schema, KM_ROLE_TARGET, t)].name;
        size_t kept = 0;
        if (!km_predictor_target(self, t, &column))
            return km_fail(self->ctx, KM_EDATA, "importance needs the target, \"%.60s\", and %s lacks it", name,
                           data->heading.source);
        for (size_t j = 0; j < rows->count; j++)
            if (schema->multilabel      ? km_tells_labels(data, rows->rows[j], column)
                : schema->classes.count ? !km_levels_miss_cell(&schema->classes, data, rows->rows[j], column)
                                        : !isnan(km_data_number(data, rows->rows[j], column)))
                rows->rows[kept++] = rows->rows[j];
        rows->count = kept;
    }
    if (schema->multilabel && schema->sparse && !km_has_any_label(data))
        rows->count = 0;
    if (rows->count < 2)
        return km_fail(self->ctx, KM_EDATA, "importance needs the target in two rows or more, and %s has it in %zu",
                       data->heading.source, rows->count);
    if (rows->count < before)
        km_warn(self->ctx, "rows with no usable target are left out: %zu of %zu", before - rows->count, before);
    return KM_OK;
}

typedef struct {
    double priority; /* first, for km_compare_doubles; the least is kept */
    uint32_t column;
} candidate;

/* The model's columns, or the indices that the data uses. Of too many, it keeps the commonest indices, or a sample of
 * the columns. `passes` is roughly how many times all their shuffles predict each row. */
static km_status choose_columns(const km_predictor *self, km_arena *arena, const km_data *data,
                                km_column_importance **columns, size_t *count, size_t *passes)
{
    const km_schema *schema = &self->model->schema;
    const km_used_columns used = schema->sparse ? km_matrix_used_columns(arena, &data->features) : (km_used_columns){0};
    const size_t most = schema->sparse ? used.count : schema->column_count;
    candidate *all = km_alloc(arena, most, sizeof *all);
    *columns = km_alloc(arena, km_min(most, MOST_COLUMNS), sizeof **columns);
    KM_TRY(km_arena_check(self->ctx, arena));
    size_t total = 0;
    for (uint32_t c = 0; c < most; c++) {
        const double draw = km_row_priority(self->options->fit.seed, c);
        if (schema->sparse)
            all[total++] = (candidate){draw - used.uses[c], used.columns[c]};
        else if (km_is_feature(schema->columns[c].role))
            all[total++] = (candidate){draw, c};
    }
    qsort(all, total, sizeof *all, km_compare_doubles);
    *count = km_min(total, MOST_COLUMNS);
    if (*count < total)
        km_note(self->ctx, "ranking only %s %zu of the %zu %s", schema->sparse ? "the commonest" : "a random", *count,
                total, schema->sparse ? "indices" : "columns");
    double changed = 0; /* an index changes in the rows that lose it and in those that get it */
    for (size_t c = 0; c < *count; c++) {
        (*columns)[c].column = all[c].column;
        changed += schema->sparse ? fmin(2 * ceil(-all[c].priority) / (double)data->rows, 1) : 1;
    }
    *passes = (size_t)ceil(changed * KM_SHUFFLES);
    return KM_OK;
}

static json_t *columns_to_json(const km_predictor *self, const km_column_importance *columns, size_t count)
{
    json_t *list = json_array();
    for (size_t c = 0; c < count; c++) {
        char spare[KM_NUMBER_SIZE];
        list = km_json_push(list, json_pack("{ss so so}", "column", km_explained_name(self, columns[c].column, spare),
                                            "importance", km_json_number(columns[c].mean), "stderr",
                                            km_json_number(columns[c].standard_error)));
    }
    return list;
}

/* Accuracy is blind to all that leaves the class as it was, which for a rare class may be every column. The shares of
 * neighbours are too often 0 for log loss. */
static km_criterion usual_criterion(const km_predictor *self)
{
    const km_decoder *decoder = &self->model->decoder;
    if (self->score.multilabel)
        return KM_F1;
    if (!self->score.classes)
        return KM_RMSE;
    const bool smooth =
        km_has_probabilities(decoder) && decoder->link != KM_LINK_SHARES && decoder->rule != KM_RULE_INLIER;
    return smooth ? KM_LOG_LOSS : KM_ACCURACY;
}

km_status km_importance(km_predictor *predictor, const km_data *data, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    km_context *ctx = predictor->ctx;
    km_selection rows;
    km_points points;
    km_targets targets;
    km_updater updater;
    km_importance_task task = {&predictor->evaluator, &updater, &points, &targets,
                               .seed = predictor->options->fit.seed};
    km_column_importance *columns = NULL;
    size_t count = 0, passes = 0;
    double score = 0;
    *report = NULL;
    KM_TRY(km_require_explainable(predictor, "importance"));
    task.criterion = predictor->metric ? predictor->metric : usual_criterion(predictor);
    task.positive = predictor->score.positive;
    KM_TRY(km_predictor_sound_rows(predictor, &scratch, &data, &rows));
    KM_TRY(keep_scorable(predictor, data, &rows));
    KM_TRY(choose_columns(predictor, &scratch, data, &columns, &count, &passes));
    KM_TRY(km_updater_start(&scratch, &predictor->evaluator, &updater));
    km_predictor_sample(predictor, (double)passes * updater.cost, MOST_ROWS, &rows);
    KM_TRY(km_encode(ctx, &scratch, &predictor->encoder, data, rows, &points));
    KM_TRY(km_encode_targets(ctx, &scratch, &predictor->encoder, data, rows, &targets));
    KM_TRY(km_rank_columns(&task, columns, count, &score));

    km_put(&built, "rows", km_json_count(data->rows));
    km_put(&built, "scored", km_json_count(rows.count));
    km_put(&built, "metric", json_string(km_criteria[task.criterion].name));
    if (km_criteria[task.criterion].of_positive && task.positive != KM_NONE)
        km_put(&built, "positive", json_string(km_class_name(predictor->model, task.positive)));
    km_put(&built, "score", km_json_number(score));
    km_put(&built, "shuffles", km_json_count(KM_SHUFFLES));
    km_put(&built, "columns", columns_to_json(predictor, columns, count));
    return km_report_hand_over(ctx, &built, report);
}

km_status km_importance_write(const km_predictor *predictor, const km_report *report, km_output *output)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    static const char *const numbers[] = {"importance", "stderr"};
    const json_t *columns = json_object_get(report->root, "columns");
    km_buffer text = {.arena = &scratch};
    bool sound = json_is_array(columns);
    km_output_set_spreadsheet(output, predictor->options->output.spreadsheet);
    km_append(&text, "column,importance,stderr");
    for (size_t c = 0; c < json_array_size(columns) && sound; c++) {
        const json_t *entry = json_array_get(columns, c);
        const char *name = json_string_value(json_object_get(entry, "column"));
        sound = name && json_object_get(entry, "importance");
        km_append_bytes(&text, "\n", 1);
        km_append_field(&text, output, name ? name : "");
        for (size_t k = 0; k < KM_COUNT(numbers); k++) {
            km_append_bytes(&text, ",", 1);
            km_append_number(&text, json_number_value(json_object_get(entry, numbers[k])),
                             (int)predictor->options->output.digits);
        }
    }
    return sound ? km_write_line(predictor->ctx, output, &text)
                 : km_fail(predictor->ctx, KM_EOPTION, "this report is not from km_importance");
}
