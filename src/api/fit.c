/* The public calls that fit to a table, or score on one. */
#include "commands/source.h"

km_status km_fit(km_context *ctx, const km_data *data, const km_options *options, km_model **model)
{
    KM_TRY(km_model_create(ctx, model));
    return km_model_finish(km_fit_table(ctx, NULL, data, options, *model), model);
}

km_status km_fit_source(km_context *ctx, const km_source *source, km_model **model)
{
    KM_TRY(km_model_create(ctx, model));
    return km_model_finish(km_fit_table(ctx, source, source->data, source->options, *model), model);
}

km_status km_cross_validate(km_context *ctx, const km_data *data, const km_options *options, km_report **report)
{
    KM_SCRATCH(scratch);
    km_table_training run;
    *report = NULL;
    KM_TRY(km_table_training_start(ctx, &scratch, &scratch, data, options, KM_TO_CROSS_VALIDATE, &run));
    return km_score_on_folds(&run.training, NULL, report);
}
