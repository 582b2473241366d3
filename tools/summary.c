#include "tool.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { PATH_SIZE = 128, LIST_SIZE = 512 };

double number_at(const km_report *report, const char *format, ...)
{
    char path[PATH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return km_report_number(report, path);
}

const char *text_at(const km_report *report, const char *key, size_t index)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s.%zu", key, index);
    const char *text = km_report_text(report, path);
    return text ? text : "";
}

/* The first few names of a list, and its last. */
static const char *abridge(const km_report *report, const char *key, char out[LIST_SIZE])
{
    enum { SHOWN = 6 };
    const size_t count = km_report_count(report, key);
    *out = '\0';
    for (size_t i = 0, used = 0; i < count; i++)
        if (i + 1 < SHOWN || i + 1 == count)
            used += (size_t)snprintf(out + used, LIST_SIZE - used, "%s%.60s",
                                     i == 0      ? ""
                                     : i < SHOWN ? ", "
                                                 : " ... ",
                                     text_at(report, key, i));
    return out;
}

/* "name value" for each that the report has. */
static const char *list_numbers(const km_report *report, const char *prefix, const char *const *names,
                                char out[LIST_SIZE])
{
    *out = '\0';
    for (size_t used = 0; *names; names++) {
        const double value = number_at(report, "%s%s", prefix, *names);
        if (!isnan(value))
            used += (size_t)snprintf(out + used, LIST_SIZE - used, ", %s %.7g", *names, value);
    }
    return out;
}

void print_score(FILE *stream, const km_report *report, const char *prefix)
{
    char list[LIST_SIZE];
    const double scored = number_at(report, "%sscored", prefix), correct = number_at(report, "%scorrect", prefix);
    if (!isnan(correct))
        say(stream, "accuracy %.4g%% (%.0f of %.0f)", 100 * correct / scored, correct, scored);
    else if (*list_numbers(report, prefix, (const char *const[]){"rmse", "mae", "r2", NULL}, list))
        say(stream, "%s (%.0f rows)", list + 2, scored);
}

void print_validation(FILE *stream, const km_report *report, const char *heading)
{
    char sample[PATH_SIZE] = "";
    if (km_report_number(report, "cv.scored") < km_report_number(report, "rows"))
        snprintf(sample, sizeof sample, " of %.0f rows", km_report_number(report, "cv.scored"));
    say(stream, "%s%s %.6g, held out over %.0f folds%s", heading, km_report_text(report, "cv.metric"),
        km_report_number(report, "cv.score"), km_report_number(report, "cv.folds"), sample);
}

static void print_tuning(FILE *stream, const km_report *report)
{
    char list[LIST_SIZE] = "";
    const size_t count = km_report_count(report, "tuned");
    const double candidates = km_report_number(report, "candidates");
    for (size_t i = 0, used = 0; i < count && used < sizeof list; i++)
        used +=
            (size_t)snprintf(list + used, sizeof list - used, "%s%.60s %.7g", i ? ", " : "",
                             text_at(report, "tuned", i), number_at(report, "best.%s", text_at(report, "tuned", i)));
    if (count && km_report_text(report, "cv.metric")) {
        say(stream, "tuned     %s: the best of %.0f candidate%s", list, candidates, candidates == 1 ? "" : "s");
        print_validation(stream, report, "score     ");
    } else if (count) {
        say(stream, "tuned     to the highest marginal likelihood, with %s", list);
    }
}

static void print_learned(FILE *stream, const km_report *report)
{
    char list[LIST_SIZE] = "";
    const size_t count = km_report_count(report, "auto.important");
    const double plain = km_report_number(report, "auto.plain_share");
    enum { SHOWN = 6 };
    if (!km_report_text(report, "auto.metric"))
        return;
    say(stream,
        "learned   %.0f%% steps along columns (warp), %.0f%% a smooth function under a %s metric (metric), of %s",
        100 * km_report_number(report, "auto.warp_share"), 100 * km_report_number(report, "auto.metric_share"),
        km_report_text(report, "auto.metric"),
        km_report_number(report, "auto.rank_share") > 0.5 ? "mostly their ranks" : "mostly their standard scores");
    if (plain > 0)
        say(stream, "          on the %.0f likeliest features; %.0f%% an rbf on all",
            km_report_number(report, "auto.features"), 100 * plain);
    if (km_report_count(report, "auto.gaps_marked"))
        say(stream, "gaps      marked in %s", abridge(report, "auto.gaps_marked", list));
    for (size_t i = 0, used = 0; i < count && i < SHOWN; i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%.60s %.0f%%", i ? ", " : "",
                                 text_at(report, "auto.important", i),
                                 100 * number_at(report, "auto.relevance.%zu.share", i));
    if (count > SHOWN)
        say(stream, "matters   %s, and %zu more", list, count - SHOWN);
    else
        say(stream, "matters   %s", count ? list : "no column, as far as the held-out rows show");
    say(stream, "score     %s %.6g, on %.0f rows that neither the kernel nor the fit had seen",
        km_report_text(report, "cv.metric"), km_report_number(report, "cv.score"),
        km_report_number(report, "cv.scored"));
}

static void print_eigenvalues(FILE *stream, const km_report *report)
{
    enum { SHOWN = 8 };
    const size_t count = km_report_count(report, "eigenvalues");
    for (size_t i = 0; i < count && i < SHOWN; i++)
        fprintf(stream, "%s%.7g", i ? ", " : "spectrum  ", number_at(report, "eigenvalues.%zu", i));
    fputs(count > SHOWN ? " ...\n" : count ? "\n" : "", stream);
}

static void print_data(FILE *stream, const km_report *report)
{
    char list[LIST_SIZE], classes[LIST_SIZE];
    const double rows = km_report_number(report, "rows");
    if (!isnan(rows))
        say(stream, "rows      %.0f", rows);
    const bool supervised = strstr("classes values", km_report_text(report, "predicts"));
    if (supervised && km_report_count(report, "classes"))
        say(stream, "target    %s, with %zu classes: %s", abridge(report, "targets", list),
            km_report_count(report, "classes"), abridge(report, "classes", classes));
    else if (supervised && km_report_count(report, "targets"))
        say(stream, "target    %s", abridge(report, "targets", list));
    say(stream, "features  %.0f%s%s", km_report_number(report, "features"),
        km_report_count(report, "columns") ? ", from " : "", abridge(report, "columns", list));
    if (km_report_count(report, "ignored"))
        say(stream, "left out  %s", abridge(report, "ignored", list));
    say(stream, "scaling   %s", km_report_text(report, "scale"));
}

void print_summary(FILE *stream, const km_report *report)
{
    char list[LIST_SIZE];
    print_data(stream, report);
    say(stream, "method    %s%s%s", km_report_text(report, "method"),
        list_numbers(report, "",
                     (const char *const[]){"cost", "nu", "epsilon", "lambda", "rate", "noise", "neighbors",
                                           "components", "clusters", "cells", NULL},
                     list),
        km_report_number(report, "probability") == 1 ? ", with probabilities" : "");
    say(stream, "kernel    %s", km_report_text(report, "kernel"));
    const double landmarks = km_report_number(report, "nystrom"), fourier = km_report_number(report, "fourier");
    if (!isnan(landmarks) || !isnan(fourier))
        say(stream, "model     %.0f %s, with an error of %.2g in K", fmax(landmarks, fourier),
            isnan(fourier) ? "landmarks" : "Fourier features", km_report_number(report, "approximation_error"));
    else if (!isnan(km_report_number(report, "support_vectors")))
        say(stream, "model     %.0f %s%s", km_report_number(report, "support_vectors"),
            km_report_number(report, "solves_dual") == 1 ? "support vectors" : "stored rows",
            list_numbers(report, "", (const char *const[]){"bias", NULL}, list));
    if (!isnan(km_report_number(report, "iterations")))
        say(stream, "solver    %s, iterations %.0f%s",
            km_report_number(report, "converged") != 1         ? "NOT converged"
            : !strcmp(km_report_text(report, "method"), "lms") ? "ran its epochs"
                                                               : "converged",
            km_report_number(report, "iterations"),
            list_numbers(report, "",
                         (const char *const[]){"objective", "violation", "residual", "gradient", "mistakes",
                                               "log_marginal_likelihood", NULL},
                         list));
    print_eigenvalues(stream, report);
    print_tuning(stream, report);
    print_learned(stream, report);
}
