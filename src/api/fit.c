/* The public calls that fit to a table, or score on one. */
#include "api/pipeline.h"
#include "api/sift.h"
#include "model/formats/libsvm_ranges.h"
#include "options/defaults.h"
#include "table/stream/source.h"

/* It must not move. */
typedef struct {
    km_encoded table;
    km_examples examples;
    km_plan plan;
} planned_table;

typedef struct {
    const km_data *data;
    const km_options *options;
    km_purpose purpose;
    double started;
    km_selection held_back;
} fit_request;

static km_status encode_and_plan(km_context *ctx, km_arena *lasting, km_arena *arena, const fit_request *asked,
                                 planned_table *out)
{
    const km_data *data = asked->data;
    const km_options *options = asked->options;
    km_needs needs = km_needs_of_fit(options);
    needs.held_back = asked->held_back;
    KM_TRY(km_encode_table(ctx, lasting, arena, data, &options->read, km_given_kernel(&options->kernel), needs,
                           &out->table));
    KM_TRY(km_table_examples(ctx, arena, &out->table, km_may_split(options, asked->purpose) ? &options->read : NULL,
                             &out->examples));
    if (asked->held_back.count)
        KM_TRY(km_hold_back(ctx, arena, &out->table, asked->held_back, &options->read, &out->examples));
    KM_TRY(km_resolve(ctx, arena, options, &out->examples, asked->purpose, asked->started, &out->plan));
    out->examples.first_is_positive = out->plan.scoring.positive == 0;
    if (data->weighted_rows && !needs.row_weights)
        km_warn(ctx, "%s: the rows' weights in braces are ignored: %s does not use weights", data->heading.source,
                out->plan.method->name);
    if (out->plan.method->kernel_use ==
        KM_KERNEL_AS_WEIGHT) /* a trend's term can be negative, and planes extrapolate */
        out->examples.time_column = NULL;
    return KM_OK;
}

/* The split follows the classes, groups and times, so it takes a first reading of all the rows. */
static km_status choose_held_rows(km_context *ctx, km_arena *arena, fit_request *asked)
{
    KM_SCRATCH(scratch);
    KM_MUTE(ctx);
    planned_table all;
    km_selection sides[2];
    KM_TRY(encode_and_plan(ctx, &scratch, &scratch, asked, &all));
    KM_TRY(km_choose_holdout(&scratch, &all.plan, &all.examples, sides));
    asked->held_back = (km_selection){
        sides[1].count, km_gather(arena, all.table.selection.rows, sizeof(uint32_t), sides[1].rows, sides[1].count)};
    return km_arena_check(ctx, arena);
}

static km_status read_and_plan(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                               const km_options *options, km_purpose purpose, planned_table *out)
{
    fit_request asked = {data, options, purpose, km_now()};
    if (options->search.holdout > 0)
        KM_TRY(choose_held_rows(ctx, arena, &asked));
    return encode_and_plan(ctx, lasting, arena, &asked, out);
}

/* Writes the file of --save-scale, if this rank has one to write. The caller commits it once the fit has gone well. */
static km_status draft_range_file(const planned_table *run, km_output **output)
{
    km_context *ctx = run->plan.ctx;
    if (!run->table.schema.ranges || !km_is_mine(km_ranks_of(ctx), 0))
        return KM_OK;
    KM_TRY(km_output_open(ctx, run->plan.options.read.save_scale, output));
    return km_write_ranges(ctx, run->table.schema.ranges, *output);
}

static km_status complete_options(km_context *ctx, const km_data *data, const km_options *given, km_options *options)
{
    return km_complete_options(ctx, given, data->heading.sparse, data->rows, options);
}

/* `source` may be NULL unless the data is its sample. */
static km_status fit_table(km_context *ctx, const km_source *source, const km_data *data, const km_options *given,
                           km_model *model)
{
    KM_SCRATCH(scratch);
    KM_SPOOL(spool);
    KM_OUTPUT(ranges);
    planned_table run;
    km_options options;
    KM_TRY(complete_options(ctx, data, given, &options));
    KM_TRY(read_and_plan(ctx, &model->arena, &scratch, data, &options, KM_TO_FIT, &run));
    KM_TRY(draft_range_file(&run, &ranges));
    if (source && data->statistics)
        KM_TRY(km_source_spool(ctx, &scratch, source, run.plan.method, &spool, &run.examples));
    KM_TRY(km_fit_model(&run.plan, &run.examples, model));
    return ranges ? km_output_commit(ctx, ranges) : KM_OK;
}

km_status km_fit(km_context *ctx, const km_data *data, const km_options *options, km_model **model)
{
    KM_TRY(km_model_create(ctx, model));
    return km_model_finish(fit_table(ctx, NULL, data, options, *model), model);
}

km_status km_fit_source(km_context *ctx, const km_source *source, km_model **model)
{
    KM_TRY(km_model_create(ctx, model));
    return km_model_finish(fit_table(ctx, source, source->data, source->options, *model), model);
}

bool km_source_searches(km_context *ctx, const km_source *source)
{
    km_options options;
    return complete_options(ctx, source->data, source->options, &options) == KM_OK && km_searches(&options);
}

/* A search scores its choice on the way to a model. */
static km_status score_search(km_context *ctx, const km_data *data, km_options options, km_report **report)
{
    km_model *model = NULL;
    if (options.search.folds == KM_UNSET)
        options.search.folds = KM_DEFAULT_FOLDS;
    KM_TRY(km_fit(ctx, data, &options, &model));
    const km_status status = km_model_report(ctx, model, report);
    km_model_free(model);
    return status;
}

km_status km_cross_validate(km_context *ctx, const km_data *data, const km_options *options, km_report **report)
{
    KM_SCRATCH(scratch);
    KM_OUTPUT(ranges);
    planned_table run;
    km_options completed;
    *report = NULL;
    KM_TRY(complete_options(ctx, data, options, &completed));
    if (km_searches(&completed))
        return score_search(ctx, data, completed, report);
    KM_TRY(read_and_plan(ctx, &scratch, &scratch, data, &completed, KM_TO_CROSS_VALIDATE, &run));
    KM_TRY(draft_range_file(&run, &ranges));
    KM_TRY(km_score_on_folds(&run.plan, &run.examples, NULL, report));
    const km_status status = ranges ? km_output_commit(ctx, ranges) : KM_OK;
    if (status != KM_OK) {
        km_report_free(*report);
        *report = NULL;
    }
    return status;
}
