#include "plot/plot.h"

#include <string.h>
#include <strings.h>

#define KERNEL_OPTIONS " kernel target ignore categorical scale missing "

typedef struct {
    const char *name, *operands;
    const char *options; /* of those that only some kinds use; each between spaces */
    km_status (*plot)(figure *fig);
    bool takes_model;
} kind;

static const kind kinds[] = {{"boundary", "DATA MODEL", " x y missing ", plot_boundary, true},
                             {"fit", "DATA MODEL", " x target domain missing ", plot_fit, true},
                             {"embedding", "DATA MODEL", " target missing ", plot_embedding, true},
                             {"confusion", "DATA MODEL", " missing ", plot_confusion, true},
                             {"roc", "DATA MODEL", " positive missing ", plot_roc, true},
                             {"pr", "DATA MODEL", " positive missing ", plot_pr, true},
                             {"calibration", "DATA MODEL", " positive missing ", plot_calibration, true},
                             {"residuals", "DATA MODEL", " x target missing ", plot_residuals, true},
                             {"importance", "DATA MODEL", " metric positive missing ", plot_importance, true},
                             {"effect", "DATA MODEL", " column target positive missing ", plot_effect, true},
                             {"explain", "DATA MODEL", " row top target positive missing ", plot_explain, true},
                             {"gram", "DATA", KERNEL_OPTIONS, plot_gram},
                             {"spectrum", "DATA", KERNEL_OPTIONS, plot_spectrum},
                             {"tuning", "SCORES", " x y metric ", plot_tuning}};
enum { KINDS = sizeof kinds / sizeof *kinds };

static void warn_of_ignored_options(figure *fig, const kind *chosen)
{
    for (size_t i = 0; km_option_at(i); i++) {
        const char *name = km_option_at(i)->name, *word = worded(fig, " %s ", name);
        bool is_special = false;
        for (size_t k = 0; k < KINDS; k++)
            is_special |= strstr(kinds[k].options, word) != NULL;
        if (is_special && given(fig->tool, name) && !strstr(chosen->options, word))
            hear(fig->tool, KM_WARNING, worded(fig, "--%s is ignored: %s does not use it", name, chosen->name), 0);
    }
}

static km_status read_files(tool *self, const kind *chosen)
{
    if (!chosen->takes_model)
        return km_data_read(self->ctx, self->files[1], self->options, &self->data[0]);
    TRY(km_model_load(self->ctx, self->files[2], &self->model));
    TRY(km_model_report(self->ctx, self->model, &self->report));
    if (!strcmp(km_report_text(self->report, "predicts"), "labels") && chosen->plot != plot_importance &&
        chosen->plot != plot_explain)
        return refuse(self, "%s cannot draw a model of several labels; try kplot importance, or kpredict --report",
                      chosen->name);
    return km_data_read_for(self->ctx, self->files[1], self->options, self->model, &self->data[0]);
}

static km_status draw(figure *fig, const kind *chosen, const char *path)
{
    tool *self = fig->tool;
    warn_of_ignored_options(fig, chosen);
    TRY(read_files(self, chosen));
    end_stage(self, "read");
    TRY(chosen->plot(fig));
    end_stage(self, "compute");
    TRY(figure_write(fig, path));
    end_stage(self, "draw");
    TRY(km_report_add_text(self->ctx, self->report, "kind", chosen->name));
    return self->json ? print_json(self) : KM_OK;
}

static km_status choose_medium(tool *self, const char *path, medium *chosen)
{
    const char *ending = strrchr(path, '.');
    *chosen = !ending ? TERMINAL : !strcasecmp(ending, ".png") ? PNG : !strcasecmp(ending, ".svg") ? SVG : TERMINAL;
    if (*chosen == TERMINAL && strcmp(path, "-") != 0)
        return refuse(self, "-o %s: the name must end in .png or .svg; without -o the picture is drawn as text", path);
    return KM_OK;
}

static km_status run(tool *self)
{
    const char *path = given(self, "output") ? km_options_given(self->options, "output") : "-";
    const kind *chosen = kinds;
    while (chosen < kinds + KINDS && strcmp(chosen->name, self->files[0]) != 0)
        chosen++;
    if (chosen == kinds + KINDS)
        return refuse(self,
                      "unknown kind \"%.60s\"; there are boundary, fit, embedding, confusion, roc, pr, calibration, "
                      "residuals, importance, effect, explain, gram, spectrum and tuning",
                      self->files[0]);
    if (self->file_count != 2U + chosen->takes_model)
        return refuse(self, "usage: kplot %s [options] %s; see --help", chosen->name, chosen->operands);
    medium form = TERMINAL;
    TRY(choose_medium(self, path, &form));
    TRY(check_inputs(self, self->files[1], self->files[2]));
    TRY(check_output(self, path, self->files[1], self->files[2]));
    TRY(check_replaceable(self, path, PICTURE));
    figure fig;
    km_status status = figure_start(&fig, self, form);
    status = status == KM_OK ? draw(&fig, chosen, path) : status;
    figure_end(&fig);
    return status;
}

int main(int argc, char **argv)
{
    static const command kplot = {
        "kplot",
        "KIND FILE...",
        "Draws a picture with gnuplot: in the terminal, or with -o as PNG or SVG. The kinds are\n"
        "  boundary DATA MODEL     the regions of classes or clusters, with margins and support vectors\n"
        "  fit DATA MODEL          the curve along one feature, or predicted against actual values\n"
        "  embedding DATA MODEL    the first two components of a pca model\n"
        "  confusion DATA MODEL    counts of actual against predicted classes\n"
        "  roc DATA MODEL          true against false positive rate, with the AUC\n"
        "  pr DATA MODEL           precision against recall, with the average precision\n"
        "  calibration DATA MODEL  how often each predicted probability comes true\n"
        "  residuals DATA MODEL    actual minus predicted values, against the prediction or --x\n"
        "  importance DATA MODEL   the loss that shuffling each column adds\n"
        "  effect DATA MODEL       the mean prediction as --column varies\n"
        "  explain DATA MODEL      how the columns of one --row lead from the baseline to its prediction\n"
        "  gram DATA               the matrix of --kernel, ordered by class\n"
        "  spectrum DATA           its eigenvalues, with the negative ones marked\n"
        "  tuning SCORES           what kfit --scores saved, with the best marked",
        "  kplot boundary --x length --y width -o iris.png iris.csv iris.model\n"
        "  kplot confusion test.csv letters.model\n"
        "  kplot pr --positive fraud test.csv payments.model\n"
        "  kplot fit --domain 1990:2030 co2.csv co2.model\n"
        "  kplot effect --column age test.csv churn.model\n"
        "  kplot explain --row 17 -o why.png new.csv churn.model\n"
        "  kplot spectrum --kernel 'sigmoid(1, -1)' points.csv\n"
        "  kplot tuning --metric rmse -o search.svg scores.csv\n",
        1,
        3,
        run};
    return tool_main(&kplot, argc, argv);
}
