#include "tool.h"

#include <math.h>
#include <string.h>

static km_status start_predicting(tool *self, const km_data *heading)
{
    end_stage(self, "read");
    TRY(km_predictor_create(self->ctx, self->model, heading, self->options, &self->predictor));
    end_stage(self, "predict");
    return self->output ? km_predictor_write_header(self->predictor, heading, self->output) : KM_OK;
}

static km_status predict_piece(tool *self, const km_data *rows)
{
    const km_status status = km_predict(self->predictor, rows);
    end_stage(self, "predict");
    clear_progress(self);
    if (self->output) /* after a bad row too, for the rows before it */
        TRY(km_predictor_write(self->predictor, rows, self->output));
    end_stage(self, "write");
    return status;
}

/* A drawn function spans all the rows. */
static km_status predict_together(tool *self)
{
    TRY(km_data_read_for(self->ctx, self->files[0], self->options, self->model, &self->data[0]));
    TRY(start_predicting(self, self->data[0]));
    return predict_piece(self, self->data[0]);
}

static km_status print_classes(tool *self)
{
    km_output_free(self->output);
    self->output = NULL;
    TRY(km_output_open(self->ctx, "-", &self->output));
    TRY(km_predictor_write_classes(self->predictor, self->output));
    return km_output_commit(self->ctx, self->output);
}

static km_status predict_all(tool *self)
{
    TRY(km_reader_open(self->ctx, self->files[0], self->options, self->model, &self->reader));
    TRY(start_predicting(self, km_reader_heading(self->reader)));
    for (const km_data *rows = NULL;;) {
        TRY(km_reader_next(self->ctx, self->reader, &rows));
        end_stage(self, "read");
        if (!rows)
            return KM_OK;
        TRY(predict_piece(self, rows));
        hear(self, KM_PROGRESS, "predicting", 0);
    }
}

/* What svm-predict prints, word for word. */
static km_status print_libsvm_lines(tool *self)
{
    const km_report *score = self->report;
    const bool asked = km_options_number(self->options, "libsvm-probability") == 1;
    km_report *model = NULL;
    TRY(km_model_report(self->ctx, self->model, &model));
    if (asked && !isnan(km_report_number(model, "laplace_scale")))
        printf("Prob. model for test data: target value = predicted value + z,\n"
               "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma=%g\n",
               km_report_number(model, "laplace_scale"));
    if (!asked && !given(self, "probability") && km_report_number(model, "probability") == 1)
        puts("Model supports probability estimates, but disabled in prediction.");
    km_report_free(model);
    if (!isnan(km_report_number(score, "correct")))
        printf("Accuracy = %g%% (%.0f/%.0f) (classification)\n", 100 * km_report_number(score, "accuracy"),
               km_report_number(score, "correct"), km_report_number(score, "scored"));
    else if (km_report_number(score, "scored") > 0)
        printf("Mean squared error = %g (regression)\nSquared correlation coefficient = %g (regression)\n",
               km_report_number(score, "mse"), km_report_number(score, "squared_correlation"));
    return KM_OK;
}

static km_status rank_columns(tool *self)
{
    static const char *const for_rows[] = {"explain",  "top",     "keep",  "decision", "probability",       "std",
                                           "interval", "samples", "terms", "report",   "libsvm-probability"};
    for (size_t k = 0; k < sizeof for_rows / sizeof *for_rows; k++)
        if (given(self, for_rows[k]))
            return refuse(self, "--importance prints a line for each column, and --%s is for rows; give one of them",
                          for_rows[k]);
    TRY(km_data_read_for(self->ctx, self->files[0], self->options, self->model, &self->data[0]));
    end_stage(self, "read");
    TRY(km_predictor_create(self->ctx, self->model, self->data[0], self->options, &self->predictor));
    TRY(km_importance(self->predictor, self->data[0], &self->report));
    end_stage(self, "predict");
    clear_progress(self);
    if (self->output) {
        TRY(km_importance_write(self->predictor, self->report, self->output));
        TRY(km_output_commit(self->ctx, self->output));
    }
    end_stage(self, "write");
    if (!self->json && !self->quiet)
        say(stderr, "%s %s on %.0f rows, before any shuffle", km_report_text(self->report, "metric"),
            SCORE(km_report_number(self->report, "score"), 4), km_report_number(self->report, "scored"));
    return self->json ? print_json(self) : KM_OK;
}

static km_status run(tool *self)
{
    const char *path = self->file_count > 2 ? self->files[2] : "-";
    if (self->file_count > 2 || !(self->json || given(self, "report")))
        TRY(open_output(self, path, self->files[0], self->files[1]));
    else
        TRY(check_inputs(self, self->files[0], self->files[1]));
    TRY(km_model_load(self->ctx, self->files[1], &self->model));
    TRY(check_replaceable(self, path, PREDICTIONS));
    if (given(self, "direction") && !given(self, "top"))
        return refuse(self, "--direction chooses among the reasons of --top N; give that too");
    if (given(self, "importance"))
        return rank_columns(self);
    if (given(self, "top"))
        TRY(km_options_set(self->ctx, self->options, "explain", NULL));
    TRY(given(self, "samples") ? predict_together(self) : predict_all(self));
    TRY(km_predictor_report(self->predictor, &self->report));
    if (self->output)
        TRY(km_output_commit(self->ctx, self->output));
    if (self->json)
        return print_json(self);
    clear_progress(self);
    TRY(given(self, "report") ? print_classes(self) : KM_OK);
    if (self->quiet)
        return KM_OK;
    print_score(stderr, self->report);
    return is_standard_output(path) || given(self, "report") ? KM_OK : print_libsvm_lines(self);
}

int main(int argc, char **argv)
{
    static const command kpredict = {
        "kpredict",
        "DATA MODEL [OUTPUT]",
        "Prints a prediction for each row of DATA, in order, and the score on stderr if DATA has the target.\n"
        "MODEL is kfit's or svm-train's. Given OUTPUT, predictions go there, and stdout gets svm-predict's lines.",
        "  kpredict test.csv letters.model | sort | uniq -c\n"
        "  kpredict --keep id --probability new.csv churn.model > scores.csv\n"
        "  kpredict --keep id --top 3 new.csv churn.model > reasons.csv\n"
        "  kpredict --importance test.csv churn.model\n"
        "  kpredict --interval 0.9 new.csv prices.model\n"
        "  kpredict --report test.csv letters.model\n"
        "  kpredict --json test.csv letters.model\n"
        "  tail -f rows.csv | kpredict - letters.model\n",
        2,
        3,
        run};
    return tool_main(&kpredict, argc, argv);
}
