/* The lines that give a score. */
#include "tool.h"

#include <math.h>
#include <string.h>

enum { PHRASE_SIZE = 160 };

const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

const char *score_text(double score, int digits, char out[KM_NUMBER_SIZE])
{
    if (isnan(score))
        return "undefined";
    const bool whole = fabs(score) >= pow(10, digits) - 0.5 && fabs(score) < 1e9; /* 52314, and not 5.231e+04 */
    snprintf(out, KM_NUMBER_SIZE, whole ? "%.*f" : "%.*g", whole ? 0 : digits, score);
    return out;
}

/* NULL if it is absent. */
static const char *word_of(const km_report *report, const char *part, const char *key)
{
    char path[PHRASE_SIZE];
    snprintf(path, sizeof path, "%s%s%s", part, *part ? "." : "", key);
    return km_report_text(report, path);
}

/* Names the positive class, if the metric depends on it. `part` may also be empty. */
static const char *positive_phrase(const km_report *report, const char *part, char *out, size_t size)
{
    const char *metric = word_of(report, part, "metric"), *positive = word_of(report, part, "positive");
    *out = '\0';
    if (metric && positive && (!strcmp(metric, "f1") || !strcmp(metric, "average-precision")))
        snprintf(out, size, ", for class \"%.60s\"", positive);
    return out;
}

static const char *baseline_phrase(const km_report *report, const char *part, char out[PHRASE_SIZE])
{
    const char *commonest = word_of(report, part, "commonest"), *metric = word_of(report, part, "metric");
    const bool labels = !isnan(number_at(report, "%s%shamming_loss", part, *part ? "." : ""));
    if (*part && !strcmp(metric, "log-loss"))
        return labels ? "the labels' shares" : "the classes' shares";
    if (labels)
        return "the labels that most rows have";
    if (!commonest)
        return "the mean";
    snprintf(out, PHRASE_SIZE, "\"%.60s\"", commonest);
    return out;
}

static void print_label_score(FILE *stream, const km_report *report)
{
    char phrase[PHRASE_SIZE];
    say(stream, "baseline hamming loss %.4g, from always giving %s", km_report_number(report, "baseline"),
        baseline_phrase(report, "", phrase));
    say(stream, "f1 %s, macro-f1 %s, hamming loss %.4g", SCORE(km_report_number(report, "f1"), 4),
        SCORE(km_report_number(report, "macro_f1"), 4), km_report_number(report, "hamming_loss"));
    say(stream, "accuracy %.4g%% (%.0f of %.0f rows have every label right)",
        100 * km_report_number(report, "accuracy"), km_report_number(report, "correct"),
        km_report_number(report, "scored"));
}

void print_score(FILE *stream, const km_report *report)
{
    char phrase[PHRASE_SIZE];
    const double scored = km_report_number(report, "scored"), correct = km_report_number(report, "correct"),
                 baseline = km_report_number(report, "baseline"), r2 = km_report_number(report, "r2");
    if (!(scored > 0))
        return;
    if (km_report_text(report, "metric"))
        say(stream, "%s %s%s", km_report_text(report, "metric"), SCORE(km_report_number(report, "score"), 6),
            positive_phrase(report, "", phrase, sizeof phrase));
    if (!isnan(km_report_number(report, "hamming_loss"))) {
        print_label_score(stream, report);
        return;
    }
    if (!isnan(km_report_number(report, "coverage")))
        say(stream, "coverage %.4g%%: the share of the targets that lie within their intervals",
            100 * km_report_number(report, "coverage"));
    if (!isnan(baseline))
        say(stream, "baseline %.4g%s, from always giving %s", isnan(correct) ? baseline : 100 * baseline,
            isnan(correct) ? "" : "%", baseline_phrase(report, "", phrase));
    snprintf(phrase, sizeof phrase, ", r2 %.7g", r2);
    if (!isnan(correct))
        say(stream, "accuracy %.4g%% (%.0f of %.0f)", 100 * correct / scored, correct, scored);
    else
        say(stream, "rmse %s, mae %s%s (%.0f row%s)", SCORE(km_report_number(report, "rmse"), 7),
            SCORE(km_report_number(report, "mae"), 7), isnan(r2) ? "" : phrase, scored, plural(scored));
}

/* Which rows were scored. */
static const char *rows_phrase(const km_report *report, const char *part, char out[PHRASE_SIZE])
{
    char sample[PHRASE_SIZE / 4] = "";
    const double scored = number_at(report, "%s.scored", part), folds = number_at(report, "%s.folds", part);
    if (!strcmp(part, "holdout")) {
        snprintf(out, PHRASE_SIZE, "on %.0f other row%s, which no search or fit saw", scored, plural(scored));
        return out;
    }
    if (!strcmp(part, "latest")) {
        snprintf(out, PHRASE_SIZE, "on the last %.0f rows by \"%.60s\", from a fit to those before", scored,
                 km_report_text(report, "date"));
        return out;
    }
    if (scored < km_report_number(report, "rows"))
        snprintf(sample, sizeof sample, " of %.0f row%s", scored, plural(scored));
    snprintf(out, PHRASE_SIZE, "held out over %.0f fold%s%s%s", folds, plural(folds), sample,
             km_report_number(report, "cv.forward") == 1 ? ", each later than its training rows" : "");
    return out;
}

/* The usual scores besides the metric: a name to print, and a key. */
static void print_other_scores(FILE *stream, const km_report *report, const char *part)
{
    static const char *const usual[][2] = {{"accuracy", "accuracy"}, {"auc", "auc"}, {"log-loss", "log_loss"},
                                           {"rmse", "rmse"},         {"mae", "mae"}, {"r2", "r2"}};
    char list[2 * PHRASE_SIZE] = "";
    for (size_t k = 0, used = 0; k < sizeof usual / sizeof *usual; k++) {
        const double score = number_at(report, "%s.%s", part, usual[k][1]);
        if (!isnan(score) && strcmp(usual[k][0], word_of(report, part, "metric")) != 0)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%s %s", used ? ", " : "", usual[k][0],
                                     SCORE(score, BRIEF_DIGITS));
    }
    if (*list)
        say(stream, "          %s", list);
}

static void list_columns(const km_report *report, const char *key, const char *verb, char out[PHRASE_SIZE])
{
    for (size_t k = 0; k < km_report_count(report, key); k++) {
        const size_t used = strlen(out);
        snprintf(out + used, PHRASE_SIZE - used, "%s%s%.40s",
                 k      ? ", "
                 : used ? "; "
                        : "",
                 k ? "" : verb, text_at(report, key, k));
    }
}

void print_constraints(FILE *stream, const km_report *report)
{
    char columns[PHRASE_SIZE] = "";
    const char *metric = word_of(report, "unconstrained", "metric");
    list_columns(report, "increasing", "never falls with ", columns);
    list_columns(report, "decreasing", "never rises with ", columns);
    if (*columns && km_report_text(report, "positive"))
        say(stream, "monotone  the probability of \"%.60s\" %s", km_report_text(report, "positive"), columns);
    else if (*columns)
        say(stream, "monotone  the prediction %s", columns);
    if (!metric)
        return;
    const char *name = strcmp(metric, "accuracy") != 0 ? metric : "log-loss",
               *key = name == metric ? "score" : "log_loss";
    const double with = number_at(report, "cv.%s", key), without = number_at(report, "unconstrained.%s", key);
    say(stream, "          its cost: %s %s, against %s with no constraint, on the same folds", name,
        SCORE(with, BRIEF_DIGITS), SCORE(without, BRIEF_DIGITS));
}

void print_held_out(FILE *stream, const km_report *report, const char *part)
{
    char rows[PHRASE_SIZE], phrase[PHRASE_SIZE], error[PHRASE_SIZE] = "";
    const char *metric = word_of(report, part, "metric");
    const double baseline = number_at(report, "%s.baseline", part);
    if (!metric)
        return;
    if (!isnan(number_at(report, "%s.stderr", part)))
        snprintf(error, sizeof error, "; standard error %s", SCORE(number_at(report, "%s.stderr", part), 2));
    say(stream, "%-9s %s %s, %s%s%s", strcmp(part, "cv") != 0 ? part : "score", metric,
        SCORE(number_at(report, "%s.score", part), BRIEF_DIGITS), rows_phrase(report, part, rows),
        positive_phrase(report, part, phrase, sizeof phrase), error);
    print_other_scores(stream, report, part);
    if (!strcmp(part, "latest"))
        return;
    if (!strcmp(km_report_text(report, "predicts"), "inliers") &&
        number_at(report, "%s.per_class.-1.support", part) == 0)
        say(stream, "baseline  none: no row is a known outlier, so accuracy is the share taken for inliers");
    else if (!isnan(baseline))
        say(stream, "baseline  %s, from always giving %s", SCORE(baseline, BRIEF_DIGITS),
            baseline_phrase(report, part, phrase));
}

void print_validation(FILE *stream, const km_report *report)
{
    char rows[PHRASE_SIZE], positive[PHRASE_SIZE];
    say(stream, "%s %s, %s%s", km_report_text(report, "cv.metric"), SCORE(km_report_number(report, "cv.score"), 6),
        rows_phrase(report, "cv", rows), positive_phrase(report, "cv", positive, sizeof positive));
}
