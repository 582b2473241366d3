/* For the tests of the array API: a problem in each layout, and fits and predictions through either API. */
#ifndef TESTS_BORROWED_H
#define TESTS_BORROWED_H

#include "support/api.h"
#include "support/primal.h"

typedef enum { C_ORDER, FORTRAN_ORDER, GAPS, REVERSED, UNALIGNED, CSR32, CSR64, ORDERS } order;

typedef struct {
    order order;
    km_real_type type;
} layout;

enum { LAYOUTS = 2 * ORDERS };

static const layout doubles = {C_ORDER, KM_FLOAT64}, floats = {C_ORDER, KM_FLOAT32}, csr = {CSR32, KM_FLOAT32};
/* One for each way that the library reads a matrix: in place, converted, and sparse. */
static const layout main_layouts[] = {{C_ORDER, KM_FLOAT64}, {FORTRAN_ORDER, KM_FLOAT32}, {CSR64, KM_FLOAT32}};

layout layout_at(size_t k);
/* Every layout then holds the same numbers. */
problem in_floats(problem data);
problem make(problem shape);
km_arrays *borrow_matrix(const double *x, size_t rows, size_t columns, layout as);
km_arrays *borrow(const problem *data, layout as);
const km_model *fit(const km_arrays *arrays, const char *options);
km_array_predictor *predictor_of(const km_model *model);
grid predict(const km_model *model, const problem *data, layout as, km_result result);
km_report *report_of(const km_model *model);
const km_model *load(const char *path);
void save(const km_model *model, const char *path, const char *options);
/* The features, the targets, and any weights. */
const km_data *table_of(const problem *data);
const km_options *options_for_table(const problem *data, const char *options);
/* `width` of the numbers that the table API gives for each row, after the first `skip`. */
grid predict_table(const km_model *model, const problem *data, const char *options, size_t skip, size_t width);
void assert_same_as_table(const problem *data, const char *options, const layout *layouts, size_t count,
                          double tolerance);

/* sum coef K + bias, from the model's own arrays. */
grid plain_decisions(const km_model *model, const problem *training, const problem *data);

#endif
