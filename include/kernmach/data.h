/* Rows as they stand in a file or an array, before any column has a meaning. See kernmach-data(5) for the formats.
 * Rows and columns count from 0. Data with no rows, such as a reader's heading, cannot be fitted or tested, and
 * gives no columns of a Gram matrix: those calls return KM_EDATA. So do those that take two sets of data whose
 * columns cannot be matched. */
#ifndef KERNMACH_DATA_H
#define KERNMACH_DATA_H

#include <kernmach/options.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct km_data km_data;
typedef struct km_model km_model;
typedef struct km_reader km_reader;

/* Reads a whole file; "-" is the standard input. A file with no rows is an error. With the option "class", which
 * names the files, `path` is NULL, here and wherever else data is opened. */
km_status km_data_read(km_context *ctx, const char *path, const km_options *options, km_data **data);
/* The same, where it may have none. */
km_status km_data_read_any(km_context *ctx, const char *path, const km_options *options, km_data **data);
/* As km_data_read, with the layout that `model` expects in place of a guess. Its dates, amounts and codes for
 * missing are read as the model reads them. */
km_status km_data_read_for(km_context *ctx, const char *path, const km_options *options, const km_model *model,
                           km_data **data);

/* These copy what they are given; <kernmach/arrays.h> does not, and <kernmach/arrow.h> takes typed columns. A table is
 * by rows, and `names` may be NULL. None of its columns is left out as an id, a counter or a needless target. */
/* As an npy file is read: NaN or an infinity is a missing value, and the default is not to scale. */
km_status km_data_from_numbers(km_context *ctx, size_t rows, size_t columns, const double *values,
                               const char *const *names, km_data **data);
/* As a CSV file is: a cell is a number, a word or a string, and NULL is a missing one. In a column of words, NA is a
 * word. A target that the option "categorical" names has classes of text, even where they look like numbers. */
km_status km_data_from_cells(km_context *ctx, size_t rows, size_t columns, const char *const *cells,
                             const char *const *names, km_data **data);
/* As libsvm's format is: row i has the items from starts[i] up to starts[i + 1], with rising indices. `labels` may be
 * NULL. */
km_status km_data_from_sparse(km_context *ctx, size_t rows, const double *labels, const size_t *starts,
                              const uint32_t *indices, const double *values, km_data **data);
/* As a TU folder is, but counting from 0: node v is in graph owners[v], and edge e joins the nodes ends[2e] and
 * ends[2e + 1]. Either kind of labels may be NULL. */
km_status km_data_from_graphs(km_context *ctx, size_t graphs, const char *const *labels, size_t nodes,
                              const uint32_t *owners, const int32_t *node_labels, size_t edges, const uint32_t *ends,
                              km_data **data);
/* The bytes of a file, in any format but a folder's. */
km_status km_data_from_bytes(km_context *ctx, const void *bytes, size_t size, const km_options *options,
                             km_data **data);

void km_data_free(km_data *data);
size_t km_data_rows(const km_data *data);
/* Sparse data has one column, its label; the features have indices instead. */
size_t km_data_columns(const km_data *data);
/* The name from the header, or the column's number from 1. NULL past the last. */
const char *km_data_name(const km_data *data, size_t column);
/* Whether the data itself declares it so, as an Arrow dictionary or an ARFF file's list of values does. */
bool km_data_is_categorical(const km_data *data, size_t column);
/* Finds a column by its number from 1, or by its name, in any letter case unless two differ only so. */
km_status km_data_find(km_context *ctx, const km_data *data, const char *name, size_t *column);

enum { KM_NUMBER_SIZE = 32 }; /* room for any double as text */

/* A cell as the file spelt it. Where the file holds binary numbers, it is printed into `spare`.
 * Here and below, a cell outside the data is empty, and so is a row. */
const char *km_data_cell(const km_data *data, size_t row, size_t column, char spare[KM_NUMBER_SIZE]);
/* NaN if it is missing, or no number. */
double km_data_value(const km_data *data, size_t row, size_t column);
/* Whether a cell is empty, or a word for that such as NA. */
bool km_data_missing(const km_data *data, size_t row, size_t column);
bool km_data_is_sparse(const km_data *data);
/* The number of items in a row of sparse data, with their rising indices and their values. */
size_t km_data_items(const km_data *data, size_t row, const uint32_t **indices, const double **values);

/* Reads a file in pieces of bounded size. `model`, which may be NULL, says which columns to expect.
 * The options and the model must outlive the reader. */
km_status km_reader_open(km_context *ctx, const char *path, const km_options *options, const km_model *model,
                         km_reader **reader);
/* The file's columns, for km_data_name and km_data_find, before any row is read. An empty file has none. */
const km_data *km_reader_heading(const km_reader *reader);
/* The next rows, as soon as the input pauses; NULL at the end. They belong to the reader, until the next call. */
km_status km_reader_next(km_context *ctx, km_reader *reader, const km_data **data);
void km_reader_free(km_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
