/* What a person reads of a model or a cross-validation: first what it is good for, and then how it was made. */
#include "tool.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { PATH_SIZE = 128, LIST_SIZE = 512, FULL_DIGITS = 7 };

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
static const char *list_numbers(const km_report *report, const char *const *names, int digits, char out[LIST_SIZE])
{
    *out = '\0';
    for (size_t used = 0; *names; names++) {
        const double value = km_report_number(report, *names);
        if (!isnan(value))
            used += (size_t)snprintf(out + used, LIST_SIZE - used, ", %s %s", *names, SCORE(value, digits));
    }
    return out;
}

static void print_tuning(FILE *stream, const km_report *report, int digits)
{
    char list[LIST_SIZE] = "";
    const size_t count = km_report_count(report, "tuned");
    const double candidates = km_report_number(report, "candidates");
    for (size_t i = 0, used = 0; i < count && used < sizeof list; i++)
        used +=
            (size_t)snprintf(list + used, sizeof list - used, "%s%.60s %s", i ? ", " : "", text_at(report, "tuned", i),
                             SCORE(number_at(report, "best.%s", text_at(report, "tuned", i)), digits));
    if (count && !isnan(candidates))
        say(stream, "tuned     %s: the best of %.0f candidate%s", list, candidates, plural(candidates));
    else if (count && isnan(km_report_number(report, "log_marginal_likelihood")))
        say(stream, "tuned     %s", list);
    else if (count)
        say(stream, "tuned     to the highest marginal likelihood, with %s", list);
}

static bool has_learned_kernel(const km_report *report)
{
    return km_report_text(report, "auto.metric");
}

/* NULL if the member has no such text. */
static const char *member_text(const km_report *report, size_t member, const char *key)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "members.%zu.%s", member, key);
    return km_report_text(report, path);
}

/* The report describes the learned kernel even where its member got no weight. A model of an earlier release has only
 * that member, with no name. */
static bool keeps_learned_kernel(const km_report *report)
{
    for (size_t m = 0; m < km_report_count(report, "members"); m++) {
        const char *name = member_text(report, m, "name");
        if (!name || !strcmp(name, "learned"))
            return has_learned_kernel(report);
    }
    return false;
}

static void print_learned(FILE *stream, const km_report *report)
{
    const double plain = km_report_number(report, "auto.plain_share");
    say(stream, "learned   %.0f%% steps in each column (warp), %.0f%% a smooth function (metric) of the columns' %s",
        100 * km_report_number(report, "auto.warp_share"), 100 * km_report_number(report, "auto.metric_share"),
        km_report_number(report, "auto.rank_share") > 0.5 ? "ranks" : "values");
    if (plain > 0)
        say(stream, "          both on the %.0f features that correlate most with the target; %.0f%% an rbf on all",
            km_report_number(report, "auto.features"), 100 * plain);
}

static void print_important(FILE *stream, const km_report *report)
{
    enum { SHOWN = 6 };
    char list[LIST_SIZE] = "";
    const size_t count = km_report_count(report, "auto.important");
    if (!has_learned_kernel(report))
        return;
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
            say(stream, "%s   %s: %s%s", strcmp(last, "agreement's weight") ? "lengths" : "weights", last, list,
                listed > SHOWN ? " ..." : "");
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
    if (!isnan(km_report_number(report, "false_alarm")))
        say(stream, "boundary  flags %.4g%% of held-out normal rows", 100 * km_report_number(report, "false_alarm"));
    if (metric)
        snprintf(chosen, sizeof chosen, ", where the held-out %s is best", metric);
    if (!isnan(probability))
        say(stream, "threshold class \"%.60s\" from a probability of %.4g up%s", positive, probability, chosen);
    else if (!isnan(decision))
        say(stream, "threshold class \"%.60s\" above a decision of %.4g, and \"%.60s\" below%s",
            text_at(report, "classes", 1), decision, text_at(report, "classes", 0), chosen);
}

static void print_eigenvalues(FILE *stream, const km_report *report, int digits)
{
    enum { SHOWN = 8 };
    const size_t count = km_report_count(report, "eigenvalues");
    for (size_t i = 0; i < count && i < SHOWN; i++)
        fprintf(stream, "%s%s", i ? ", " : "spectrum  ", SCORE(number_at(report, "eigenvalues.%zu", i), digits));
    fputs(count > SHOWN ? " ...\n" : count ? "\n" : "", stream);
}

static const char *scale_phrase(const km_report *report)
{
    const double power = km_report_number(report, "target_power");
    return power == 0 ? ", fitted by its logarithm" : power == 0.5 ? ", fitted by its root" : "";
}

static void print_target(FILE *stream, const km_report *report)
{
    char list[LIST_SIZE], classes[LIST_SIZE];
    const bool supervised = strstr("classes values", km_report_text(report, "predicts"));
    if (!strcmp(km_report_text(report, "predicts"), "labels"))
        say(stream, "target    any of %zu labels: %s", km_report_count(report, "targets"),
            abridge(report, "targets", list));
    else if (supervised && km_report_count(report, "classes"))
        say(stream, "target    %s, with %zu classes: %s", abridge(report, "targets", list),
            km_report_count(report, "classes"), abridge(report, "classes", classes));
    else if (supervised && km_report_count(report, "targets"))
        say(stream, "target    %s%s", abridge(report, "targets", list), scale_phrase(report));
}

static void print_data(FILE *stream, const km_report *report, bool verbose)
{
    char list[LIST_SIZE];
    if (!isnan(km_report_number(report, "rows")))
        say(stream, "rows      %.0f", km_report_number(report, "rows"));
    say(stream, "features  %.0f%s%s", km_report_number(report, "features"),
        km_report_count(report, "columns") ? ", from " : "", abridge(report, "columns", list));
    if (km_report_count(report, "ignored"))
        say(stream, "left out  %s", abridge(report, "ignored", list));
    if (verbose)
        say(stream, "scaling   %s", km_report_text(report, "scale"));
}

static void print_members(FILE *stream, const km_report *report)
{
    for (size_t m = 0; m < km_report_count(report, "members"); m++) {
        const char *name = member_text(report, m, "name");
        say(stream, "member %zu  %s, weight %.2g, %.0f stored rows: %s", m + 1,
            name ? name : member_text(report, m, "method"), number_at(report, "members.%zu.weight", m),
            number_at(report, "members.%zu.support_vectors", m), member_text(report, m, "kernel"));
    }
}

/* What a search chose is on the line "tuned". */
static void print_method(FILE *stream, const km_report *report, bool verbose)
{
    static const char *const parameters[] = {"cost",      "nu",         "epsilon",  "lambda", "rate", "noise",
                                             "neighbors", "components", "clusters", "cells",  NULL};
    char list[LIST_SIZE] = "";
    const size_t members = km_report_count(report, "members");
    const bool learned = has_learned_kernel(report);
    const char *probable = km_report_number(report, "probability") == 1 ? ", with probabilities" : "";
    if (verbose || !(learned || km_report_count(report, "tuned")))
        list_numbers(report, parameters, verbose ? FULL_DIGITS : BRIEF_DIGITS, list);
    if (km_report_count(report, "noises"))
        say(stream, "method    %s, with a member for each target", km_report_text(report, "method"));
    else if (members > 1)
        say(stream, "method    a weighted sum of %zu members%s", members, probable);
    else
        say(stream, "method    %s%s%s%s", km_report_text(report, "method"), learned ? " on a learned kernel" : "", list,
            probable);
}

static void print_solution(FILE *stream, const km_report *report, bool approximate)
{
    static const char *const measures[] = {
        "objective", "violation", "residual", "gradient", "mistakes", "log_marginal_likelihood", NULL};
    char list[LIST_SIZE];
    const bool several = km_report_count(report, "members") > 1;
    if (several)
        print_members(stream, report);
    else
        say(stream, "kernel    %s", km_report_text(report, "kernel"));
    const bool weighted = !isnan(km_report_number(report, "feature_weights"));
    if (!approximate && !several && !isnan(km_report_number(report, "support_vectors")))
        say(stream, "model     %.0f %s%s", km_report_number(report, weighted ? "feature_weights" : "support_vectors"),
            weighted                                       ? "weighted features"
            : km_report_number(report, "solves_dual") == 1 ? "support vectors"
                                                           : "stored rows",
            list_numbers(report, (const char *const[]){"bias", NULL}, FULL_DIGITS, list));
    if (!isnan(km_report_number(report, "iterations")))
        say(stream, "solver    %s, iterations %.0f%s",
            km_report_number(report, "converged") != 1         ? "NOT converged"
            : !strcmp(km_report_text(report, "method"), "lms") ? "ran its epochs"
                                                               : "converged",
            km_report_number(report, "iterations"), list_numbers(report, measures, FULL_DIGITS, list));
    if (km_report_count(report, "kernels"))
        say(stream, "tried     %zu kernels%s", km_report_count(report, "kernels"),
            km_report_text(report, "cv.metric") ? "; the score is of rows that had no part in choosing" : "");
    if (keeps_learned_kernel(report))
        print_learned(stream, report);
    if (km_report_count(report, "auto.gaps_marked"))
        say(stream, "gaps      marked in %s", abridge(report, "auto.gaps_marked", list));
}

void print_summary(tool *self, FILE *stream, bool verbose)
{
    const km_report *report = self->report;
    const int digits = verbose ? FULL_DIGITS : BRIEF_DIGITS;
    const double landmarks = km_report_number(report, "nystrom"), fourier = km_report_number(report, "fourier");
    const bool approximate = !isnan(landmarks) || !isnan(fourier);
    print_target(stream, report);
    /* Without known outliers, the folds' score would only repeat the rate of false alarms. */
    if (isnan(km_report_number(report, "false_alarm")) || km_report_number(report, "cv.per_class.-1.support") > 0)
        print_held_out(stream, report, "cv");
    print_held_out(stream, report, "holdout");
    print_held_out(stream, report, "latest");
    print_constraints(stream, report);
    print_threshold(stream, report);
    print_important(stream, report);
    print_lengths(stream, report);
    print_eigenvalues(stream, report, digits);
    print_data(stream, report, verbose);
    fflush(stream);
    release_notes(self);
    print_method(stream, report, verbose);
    print_tuning(stream, report, digits);
    if (approximate)
        say(stream, "model     %.0f %s, which give the kernel matrix to within %.2g%%", fmax(landmarks, fourier),
            isnan(fourier) ? "landmarks" : "Fourier features", 100 * km_report_number(report, "approximation_error"));
    if (verbose)
        print_solution(stream, report, approximate);
}
