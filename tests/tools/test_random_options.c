/* Random options on small, odd tables. A tool may refuse with a reason, but must not crash, print NaN or fail inside.
 * KERNMACH_TRIALS sets the number of trials, and KERNMACH_FIRST_TRIAL the first; each follows from its number alone. */
#include "support/shell.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_TRIALS = 120, MOST_COLUMNS = 4 };

static uint64_t generator;
static double huge; /* the size of this trial's huge values */

static size_t below(size_t count)
{
    generator = generator * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(generator >> 33) % count;
}

#define ONE_OF(...) ((const char *const[]){__VA_ARGS__})[below(COUNT(((const char *const[]){__VA_ARGS__})))]

static void maybe_add(const char **command, size_t percent, const char *option)
{
    if (below(100) < percent)
        *command = text_of("%s %s", *command, option);
}

typedef enum { NORMAL, CONSTANT, GAPS, HUGE_VALUES, TINY_VALUES, OUTLIER, FLAG, WORDS, TEXT, DATES, KINDS } column_kind;
typedef enum { TWO_CLASSES, RARE_CLASS, LATE_CLASS, VALUES, COUNTS, FLAT, HUGE_TARGET, TARGET_KINDS } target_kind;

/* `signal` is from -1 to 1, and the target follows it. */
static const char *feature_cell(column_kind kind, size_t row, double signal)
{
    const double value = signal + (double)below(1000) / 1000;
    switch (kind) {
    case CONSTANT: return "7";
    case GAPS: return below(3) ? text_of("%g", value) : "";
    case HUGE_VALUES: return text_of("%g", huge * value);
    case TINY_VALUES: return text_of("%g", value / huge);
    case OUTLIER: return text_of("%g", row == 1 ? 1e9 : value);
    case FLAG: return value > 0.5 ? "1" : "0";
    case WORDS: return ONE_OF("red", "red", "green", "blue", "");
    case TEXT: return text_of("row %zu is %s", row, value > 0.5 ? "high" : "low");
    case DATES: return text_of("2021-%02zu-%02zu", 1 + row / 28, 1 + row % 28);
    default: return text_of("%g", value);
    }
}

static const char *target_cell(target_kind kind, size_t row, size_t rows, double signal)
{
    if (!below(30))
        return "";
    switch (kind) {
    case TWO_CLASSES: return signal > 0 ? "a" : "b";
    case RARE_CLASS: return row == 2 ? "c" : signal > 0 ? "a" : "b";
    case LATE_CLASS: return 5 * row < 4 * rows ? "a" : "b";
    case COUNTS: return text_of("%.0f", 6 + 6 * signal);
    case FLAT: return "2.5";
    case HUGE_TARGET: return text_of("%.3g", huge * signal);
    default: return text_of("%.3f", signal + 0.01 * (double)below(10));
    }
}

/* The columns are c0 and on, the time t, the group g and the target y. New rows lie beyond the training range. */
static void write_table(const char *path, const column_kind *kinds, size_t columns, target_kind target, size_t rows,
                        double spread)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (size_t c = 0; c < columns; c++)
        fprintf(file, "c%zu,", c);
    fputs("t,g,y\n", file);
    for (size_t row = 0; row < rows; row++) {
        const double signal = (double)below(2001) / 1000 - 1;
        for (size_t c = 0; c < columns; c++)
            fprintf(file, "%s,", feature_cell(kinds[c], row, spread * signal));
        fprintf(file, "%zu,g%zu,", 2000 + row / 2, below(5));
        fprintf(file, "%s\n", target_cell(target, row, rows, signal));
    }
    assert_int_equal(fclose(file), 0);
}

static const char *fit_command(bool classes)
{
    const char *command = "kfit --target y";
    maybe_add(&command, 65, ONE_OF("--auto", "--auto", "--tune", "--tune", "--kernel rbf --grid gamma=0.1,10"));
    maybe_add(&command, 45,
              classes ? ONE_OF("--method svc", "--method nu-svc", "--method logistic", "--method knn",
                               "--method perceptron", "--method krr --classify")
                      : ONE_OF("--method krr", "--method gp", "--method svr", "--method nu-svr", "--method lms",
                               "--method poisson", "--method knn", "--method lwr"));
    maybe_add(&command, 6, ONE_OF("--method one-class", "--method svdd", "--method pca", "--method kmeans"));
    maybe_add(&command, 25,
              ONE_OF("--kernel linear", "--kernel 'poly(3)'", "--kernel laplacian", "--kernel 'matern(1.5)'",
                     "--kernel 'rbf + linear'", "--kernel 'normalize(linear)'"));
    maybe_add(&command, 25, ONE_OF("--cv 2", "--cv 3", "--cv loo", "--cv 3 --cv-predictions held --cv-details"));
    maybe_add(&command, 25, ONE_OF("--holdout 0.25", "--holdout 0.6"));
    maybe_add(&command, 25,
              classes ? ONE_OF("--metric auc", "--metric log-loss", "--metric f1", "--metric mcc",
                               "--metric balanced-accuracy", "--metric average-precision")
                      : ONE_OF("--metric r2", "--metric mae", "--metric rmse"));
    maybe_add(&command, classes ? 20 : 2, ONE_OF("--class-weight balanced", "--class-weight a=100"));
    maybe_add(&command, classes ? 15 : 2, ONE_OF("--threshold 0.3", "--threshold f1", "--threshold mcc"));
    maybe_add(&command, classes ? 30 : 5, "--probability");
    maybe_add(&command, 12, ONE_OF("--max-time 0.001", "--max-time 0.05", "--max-time 100"));
    maybe_add(&command, 15, ONE_OF("--nystrom 4", "--nystrom 100", "--fourier 16"));
    maybe_add(&command, 25, ONE_OF("--time t", "--group g", "--time t --group g"));
    maybe_add(&command, 10, ONE_OF("--increasing c0", "--decreasing c0"));
    maybe_add(&command, 25, ONE_OF("--scale none", "--scale minmax", "--scale robust", "--scale rank"));
    maybe_add(&command, 10, "--missing drop");
    maybe_add(&command, 30, "--ignore t,g");
    return text_of("%s --threads 1 train model", command);
}

static const char *predict_command(bool classes)
{
    const char *command = "kpredict --threads 1";
    if (!below(6))
        return text_of("kplot %s new model",
                       classes ? ONE_OF("confusion", "roc", "pr", "calibration", "importance", "explain")
                               : ONE_OF("fit", "residuals", "importance", "effect --column c0"));
    if (!below(4))
        return text_of("%s --importance new model", command);
    maybe_add(&command, 70, "--explain");
    maybe_add(&command, 40,
              classes ? ONE_OF("--probability", "--decision", "--interval 0.5")
                      : ONE_OF("--interval 0.5", "--quantiles 0.3,0.5"));
    maybe_add(&command, 20, classes ? "--metric auc" : "--metric r2");
    return text_of("%s new model", command);
}

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
    const bool found = !regexec(&compiled, text, 0, NULL, 0);
    regfree(&compiled);
    return found;
}

static bool is_sound(outcome result)
{
    static const char not_finite[] = "(^|[^[:alnum:]])(nan|inf)([^[:alnum:]]|$)",
                      internal[] = "no usable model|internal|out of memory|is damaged|\\(null\\)|is NaN|the baseline;";
    return (result.status == 0 || (result.status == 2 && *result.err)) && !matches(result.out, not_finite) &&
           !matches(result.err, not_finite) && !matches(result.err, internal);
}

typedef struct {
    size_t faults, fitted, predicted;
} tally;

static bool succeeds(size_t trial, const char *earlier, const char *command, tally *counts)
{
    const outcome result = run("%s", command);
    if (!is_sound(result)) {
        counts->faults++;
        fprintf(stderr, "trial %zu: %s%s\nexited %d, and said:\n%.1500s%.3000s\ntrain:\n%s\nnew:\n%s\n", trial, earlier,
                command, result.status, result.out, result.err, read_file("train"), read_file("new"));
    }
    return !result.status;
}

static void run_trial(size_t trial, tally *counts)
{
    static const size_t sizes[] = {2, 3, 5, 8, 12, 20, 20, 40};
    column_kind kinds[MOST_COLUMNS];
    generator = trial * 0x9e3779b97f4a7c15U;
    const size_t columns = 1 + below(MOST_COLUMNS), rows = sizes[below(COUNT(sizes))];
    huge = (const double[]){1e12, 1e30, 1e100, 1e160, 1e300}[below(5)];
    const target_kind target = (target_kind)below(TARGET_KINDS);
    for (size_t c = 0; c < columns; c++)
        kinds[c] = below(3) ? (column_kind)below(KINDS) : NORMAL;
    write_table("train", kinds, columns, target, rows, 1);
    write_table("new", kinds, columns, target, 6, 3);
    const char *fit = fit_command(target < VALUES);
    if (!succeeds(trial, "", text_of("rm -f model held; %s && { test ! -e held || cat held; }", fit), counts) ||
        access("model", F_OK))
        return;
    counts->fitted++;
    counts->predicted += succeeds(trial, text_of("%s; ", fit), predict_command(target < VALUES), counts);
}

static size_t setting(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : otherwise;
}

static void no_options_break_a_tool(void **state)
{
    (void)state;
    const size_t first = setting("KERNMACH_FIRST_TRIAL", 0), trials = setting("KERNMACH_TRIALS", DEFAULT_TRIALS);
    tally counts = {0};
    for (size_t trial = first; trial < first + trials; trial++)
        run_trial(trial, &counts);
    printf("%zu trials: %zu fitted, %zu predicted\n", trials, counts.fitted, counts.predicted);
    assert_int_equal(counts.faults, 0);
    assert_true(trials < DEFAULT_TRIALS || 4 * counts.predicted > trials); /* refusing everything is no pass */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_options_break_a_tool)};
    return RUN_IN_FOLDER(tests);
}
