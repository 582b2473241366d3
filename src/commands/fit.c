#include "commands/fit.h"

#include "commands/source.h"
#include "model/libsvm_ranges.h"
#include "train/auto.h"

km_status km_table_training_start(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data *data,
                                  const km_options *options, km_purpose purpose, km_table_training *started)
{
    const km_method *method = km_given_method(options);
    const km_needs needs = {km_wanted_target(options),
                            .scale_tables = true,
                            .automatic = options->search.automatic,
                            .edge_labels = km_grid_varies(options, "edges"),
                            .svm_asked = km_asks_for_svm(options),
                            .tries_kernels = km_chooses_kernel(options),
                            .row_weights = !method || km_listed(method->options, "weight"),
                            .takes_labels = !method || method->target != KM_TARGET_VALUES || method->fits_labels};
    const bool has_folds = purpose == KM_TO_CROSS_VALIDATE || km_searches_by_folds(options) ||
                           options->search.automatic || km_holds_rows_out(options);
    km_examples examples;
    started->training = (km_training){ctx, lasting, arena, .started = km_now()};
    KM_TRY(km_encode_table(ctx, lasting, arena, data, &options->read, km_given_kernel(&options->kernel), needs,
                           &started->table));
    KM_TRY(km_table_examples(ctx, arena, &started->table, has_folds ? &options->read : NULL, &examples));
    KM_TRY(km_training_start(&started->training, &examples, options, purpose == KM_TO_FIT && km_searches(options)));
    if (data->weighted_rows && !needs.row_weights)
        km_warn(ctx, "%s: the rows' weights in braces are ignored: %s does not use weights", data->heading.source,
                method->name);
    km_check_scales(ctx, &started->table, &started->training.kernel.program);
    return KM_OK;
}

km_status km_draft_range_file(const km_table_training *run, km_output **output)
{
    const km_training *training = &run->training;
    if (!run->table.schema.ranges || !km_is_mine(training->task.ranks, 0))
        return KM_OK;
    KM_TRY(km_output_open(training->ctx, training->options.read.save_scale, output));
    return km_write_ranges(training->ctx, run->table.schema.ranges, *output);
}

km_status km_fit_table(km_context *ctx, const km_source *source, const km_data *data, const km_options *options,
                       km_model *model)
{
    KM_SCRATCH(scratch);
    KM_SPOOL(spool);
    KM_OUTPUT(ranges);
    km_table_training run;
    KM_TRY(km_table_training_start(ctx, &model->arena, &scratch, data, options, KM_TO_FIT, &run));
    KM_TRY(km_check_model_format(&run.training));
    KM_TRY(km_draft_range_file(&run, &ranges));
    KM_TRY(data->statistics ? km_source_spool(&scratch, source, &run.training, &spool) : KM_OK);
    KM_TRY(km_train(&run.training, model));
    return ranges ? km_output_commit(ctx, ranges) : KM_OK;
}
