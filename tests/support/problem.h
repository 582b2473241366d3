/* Seeded learning problems, the files that hold them, and their kernels by plain loops. */
#ifndef TESTS_PROBLEM_H
#define TESTS_PROBLEM_H

#include "support/shell.h"

typedef enum { LINEAR, POLY, RBF, SIGMOID, LAPLACIAN } kernel_family; /* the first four as libsvm's -t numbers them */

typedef struct {
    kernel_family family;
    double gamma, coef0, degree;
} textbook_kernel;

typedef struct {
    size_t rows, features;
    size_t classes; /* which overlap, and are numbered from 0; with none, the targets are noisy smooth values */
    textbook_kernel kernel;
    size_t targets;              /* 0 means 1 */
    double zeros;                /* the share of features that are 0 */
    size_t duplicates, outliers; /* rows that repeat another's point, and rows a thousand times as long */
    bool weighted;               /* row weights from 0 to 3, a tenth of them 0 */
    unsigned seed;
    double *x, *y, *weights; /* make_problem fills these in, by rows */
} problem;

problem make_problem(problem shape);
/* The same without the rows of weight 0. */
problem without_weightless_rows(problem whole);

/* The columns are y1, ..., then w if the rows are weighted, then x1, ... */
void write_table(const problem *data, const char *path);
/* The option that names the problem's kernel. */
const char *kernel_option(const problem *data);
/* What kfit needs to fit that table as it stands, with the problem's kernel. */
const char *table_options(const problem *data);
/* In libsvm's format. `labels` is NULL, or what to write for each class. */
void write_sparse(const problem *data, const double *labels, const char *path);
/* In the layout of libsvm's -t 4. */
void write_precomputed(const problem *data, const problem *training, const double *labels, const char *path);

/* K(row i of `left`, row j of `right`) at [i * right->rows + j]. */
double *plain_gram(const problem *left, const problem *right);

/* A model as kmodel shows it. */
typedef struct {
    json_t *report;
    size_t outputs;
    double *coefs, *bias; /* the former has a row for every training row */
} shown_model;

shown_model show_model(const char *path, size_t training_rows);
/* One output's sum of coef K, for a point whose kernel values with the training rows are `row`. */
double plain_expansion(const shown_model *model, size_t output, const double *row, size_t training_rows);

#endif
