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

static void print_tuning(FILE *stream, const km_report *report)
{
    char list[LIST_SIZE] = "";
    const size_t count = km_report_count(report, "tuned");
    const double candidates = km_report_number(report, "candidates");
    for (size_t i = 0, used = 0; i < count && used < sizeof list; i++)
        used +=
            (size_t)snprintf(list + used, sizeof list - used, "%s%.60s %.7g", i ? ", " : "",
                             text_at(report, "tuned", i), number_at(report, "best.%s", text_at(report, "tuned", i)));
    if (count && !isnan(candidates))
        say(stream, "tuned     %s: the best of %.0f candidate%s", list, candidates, plural(candidates));
    else if (count && isnan(km_report_number(report, "log_marginal_likelihood")))
        say(stream, "tuned     %s", list);
    else if (count)
        say(stream, "tuned     to the highest marginal likelihood, with %s", list);
}

static void print_learned(FILE *stream, const km_report *report)
{
    char list[LIST_SIZE] = "";
    const size_t count = km_report_count(report, "auto.important");
    const double plain = km_report_number(report, "auto.plain_share");
    enum { SHOWN = 6 };
    if (!km_report_text(report, "auto.metric"))
        return;
    say(stream, "learned   %.0f%% steps in each column (warp), %.0f%% a smooth function (metric) of the columns' %s",
        100 * km_report_number(report, "auto.warp_share"), 100 * km_report_number(report, "auto.metric_share"),
        km_report_number(report, "auto.rank_share") > 0.5 ? "ranks" : "values");
    if (plain > 0)
        say(stream, "          both on the %.0f features that correlate most with the target; %.0f%% an rbf on all",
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
}

/* A line for each list in the kernel, with its first few numbers. */
static void print_lengths(FILE *stream, const km_report *report)
{
    enum { SHOWN = 24 };
    char list[2 * LIST_SIZE + 128], path[PATH_SIZE], heading[PATH_SIZE] = "", last[PATH_SIZE] = "";
    const size_t count = km_report_count(report, "lengths");
    for (size_t i = 0, used = 0, listed = 0; i <= count && count; i++) {
        const char *words[3];
        static const char *const keys[] = {"kernel", "parameter", "column"};
        for (size_t k = 0; k < 3; k++) {
            snprintf(path, sizeof path, "lengths.%zu.%s", i, keys[k]);
            words[k] = i < count ? km_report_text(report, path) : "";
        }
        snprintf(heading, sizeof heading, "%s's %s", words[0], words[1]);
        if (i && strcmp(heading, last) != 0) {
            say(stream, "lengths   %s: %s%s", last, list, listed > SHOWN ? " ..." : "");
            used = listed = 0;
        }
        if (listed++ < SHOWN)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%.30s %.4g", used ? ", " : "", words[2],
                                     number_at(report, "lengths.%zu.value", i));
        memcpy(last, heading, sizeof last);
    }
}

static void print_threshold(FILE *stream, const km_report *report)
{
    char chosen[PATH_SIZE] = "";
    const char *positive = km_report_text(report, "positive"), *metric = km_report_text(report, "threshold_metric");
    const double probability = km_report_number(report, "threshold"),
                 decision = km_report_number(report, "threshold_decision");
    if (metric)
        snprintf(chosen, sizeof chosen, ", where the held-out %s is best", metric);
    if (!isnan(probability))
        say(stream, "threshold class \"%.60s\" from a probability of %.4g up%s", positive, probability, chosen);
    else if (!isnan(decision))
        say(stream, "threshold class \"%.60s\" above a decision of %.4g, and \"%.60s\" below%s",
            text_at(report, "classes", 1), decision, text_at(report, "classes", 0), chosen);
}

/* Cross-validation alone has no model, and its caller prints its score last. */
static void print_scores(FILE *stream, const km_report *report)
{
    char positive[PATH_SIZE];
    const char *metric = km_report_text(report, "cv.metric");
    if (km_report_text(report, "auto.metric"))
        say(stream, "score     %s %s, on %.0f rows that neither the kernel nor the fit had seen%s", metric,
            SCORE(km_report_number(report, "cv.score"), 6), km_report_number(report, "cv.scored"),
            positive_phrase(report, "cv", positive, sizeof positive));
    else if (metric && !isnan(km_report_number(report, "support_vectors")))
        print_validation(stream, report, "score     ");
    if (metric)
        print_baseline(stream, report, "cv");
    if (!km_report_text(report, "holdout.metric"))
        return;
    const double scored = km_report_number(report, "holdout.scored");
    say(stream, "holdout   %s %s, on %.0f other row%s, which no search or fit saw%s",
        km_report_text(report, "holdout.metric"), SCORE(km_report_number(report, "holdout.score"), 6), scored,
        plural(scored), positive_phrase(report, "holdout", positive, sizeof positive));
    print_baseline(stream, report, "holdout");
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
    if (!strcmp(km_report_text(report, "predicts"), "labels"))
        say(stream, "target    any of %zu labels: %s", km_report_count(report, "targets"),
            abridge(report, "targets", list));
    else if (supervised && km_report_count(report, "classes"))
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

static void print_members(FILE *stream, const km_report *report)
{
    char method[PATH_SIZE], kernel[PATH_SIZE];
    for (size_t m = 0; m < km_report_count(report, "members"); m++) {
        snprintf(method, sizeof method, "members.%zu.method", m);
        snprintf(kernel, sizeof kernel, "members.%zu.kernel", m);
        say(stream, "member %zu  weight %.2g, %s, %s", m + 1, number_at(report, "members.%zu.weight", m),
            km_report_text(report, method), km_report_text(report, kernel));
    }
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
    if (km_report_count(report, "members") > 1)
        print_members(stream, report);
    else
        say(stream, "kernel    %s", km_report_text(report, "kernel"));
    const double landmarks = km_report_number(report, "nystrom"), fourier = km_report_number(report, "fourier");
    if (!isnan(landmarks) || !isnan(fourier))
        say(stream, "model     %.0f %s, which give the kernel matrix to within %.2g%%", fmax(landmarks, fourier),
            isnan(fourier) ? "landmarks" : "Fourier features", 100 * km_report_number(report, "approximation_error"));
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
    print_lengths(stream, report);
    if (km_report_count(report, "kernels"))
        say(stream, "tried     %zu kernels%s", km_report_count(report, "kernels"),
            km_report_text(report, "cv.metric") ? "; the score is of rows that had no part in choosing" : "");
    print_tuning(stream, report);
    print_learned(stream, report);
    print_threshold(stream, report);
    print_scores(stream, report);
}
