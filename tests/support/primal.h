/* A problem's methods run in-process, and the plain algebra to check them with. */
#ifndef TESTS_PRIMAL_H
#define TESTS_PRIMAL_H

#include "support/library.h"
#include "support/problem.h"

/* Fits the file "model" and gives its report; fails the test on an error. Options are as in library.h. */
json_t *fit_file(const char *path, const char *options);
/* The same for a problem as it stands, with its kernel. */
json_t *fit_problem(const problem *data, const char *options);
grid predict_problem(const problem *data, const char *options);

/* Rows like the problem's that it does not have. */
problem new_rows(const problem *data, size_t rows);
/* phi(x) for each row, under a linear kernel or a polynomial of degree 2. */
grid explicit_features(const problem *data);
/* 1 or 0 for a class, where one output stands for the later of two; or the value. */
double target_at(const problem *data, size_t row, size_t output);
size_t outputs_of(const problem *data);

double plain_dot(const double *a, const double *b, size_t count);
/* Gaussian elimination, which spoils the matrix and leaves the solutions in `sides`. Returns log |determinant|. */
double solve_plainly(double *matrix, size_t order, double *sides, size_t width);

#endif
