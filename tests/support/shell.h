/* Runs the built tools as a user would. Each test program works in a temporary folder of its own, with the tools on
 * its PATH and the source tree in $SOURCE. */
#ifndef TESTS_SHELL_H
#define TESTS_SHELL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>

#define FORMAT(at) __attribute__((format(printf, (at), (at) + 1)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RUN_IN_FOLDER(tests) cmocka_run_group_tests(tests, enter_folder, leave_folder)

/* For the main() of a program that is about the plain fit: kfit, and the options that these helpers make, get
 * --no-tune. A search that is asked for still runs, and $TOOLS/kfit is the tool itself. */
void use_plain_fits(void);
bool uses_plain_fits(void);

int enter_folder(void **state);
int leave_folder(void **state);

/* What these return is freed when the program ends. */
void *zeroed(size_t count, size_t size);
FORMAT(1) char *text_of(const char *format, ...);

typedef struct {
    int status;
    const char *command, *out, *err;
} outcome;

/* A bash command, with pipefail set and no standard input. */
FORMAT(1) outcome run(const char *format, ...);
/* The same, failing the test unless it exits 0. */
FORMAT(1) outcome run_ok(const char *format, ...);
/* Fails the test unless it exits 2 with `words` on stderr. */
FORMAT(2) outcome run_refused(const char *words, const char *format, ...);

void write_file(const char *path, const char *text);
const char *read_file(const char *path);

/* The JSON object in a text, and values in it by a path such as "cv.score" or "classes.0". These fail if it is absent.
 */
json_t *json_in(const char *text);
json_t *json_at(json_t *root, const char *path);
double number_at(json_t *root, const char *path);

typedef struct {
    size_t rows, columns;
    double *values; /* by rows; NaN for a field that is no number */
} grid;

/* Lines of fields that commas or spaces separate, after the first `skip`. */
grid grid_in(const char *text, size_t skip);

static inline double cell(grid table, size_t row, size_t column)
{
    return table.values[row * table.columns + column];
}
/* Of a row's cells, from the column `first` on. */
double sum_from(grid table, size_t row, size_t first);

/* These fail on NaN. */
#define assert_near(actual, expected, tolerance) check_near((actual), (expected), (tolerance), __FILE__, __LINE__)
#define assert_contains(text, words) check_contains((text), (words), __FILE__, __LINE__)
#define assert_grids_near(actual, expected, tolerance)                                                                 \
    check_grids((actual), (expected), (tolerance), __FILE__, __LINE__)
/* Here a field that is no number matches another. */
void check_grids(grid actual, grid expected, double tolerance, const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

#endif
