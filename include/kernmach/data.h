/* Rows as they stand in a file, before any column has a meaning. See kernmach-data(5) for the formats. */
#ifndef KERNMACH_DATA_H
#define KERNMACH_DATA_H

#include <kernmach/options.h>

typedef struct km_data km_data;
typedef struct km_model km_model;
typedef struct km_reader km_reader;

/* Reads a whole file; "-" is the standard input. A file with no rows is an error. */
km_status km_data_read(km_context *ctx, const char *path, const km_options *options, km_data **data);
/* The same, where it may have none. */
km_status km_data_read_any(km_context *ctx, const char *path, const km_options *options, km_data **data);
void km_data_free(km_data *data);
size_t km_data_rows(const km_data *data);
/* Sparse data has one column, its label; the features have indices instead. */
size_t km_data_columns(const km_data *data);
/* The name from the header, or the column's number from 1. */
const char *km_data_name(const km_data *data, size_t column);
/* Finds a column by its name, in any letter case, or by its number from 1. */
km_status km_data_find(km_context *ctx, const km_data *data, const char *name, size_t *column);

enum { KM_NUMBER_SIZE = 32 }; /* room for any double as text */

/* A cell as the file spelt it. Where the file holds binary numbers, it is printed into `spare`. */
const char *km_data_cell(const km_data *data, size_t row, size_t column, char spare[KM_NUMBER_SIZE]);

/* Reads a file in pieces of bounded size. `model`, which may be NULL, says which columns to expect.
 * The options and the model must outlive the reader. */
km_status km_reader_open(km_context *ctx, const char *path, const km_options *options, const km_model *model,
                         km_reader **reader);
/* The file's columns, for km_data_name and km_data_find, before any row is read. An empty file has none. */
const km_data *km_reader_heading(const km_reader *reader);
/* The next rows, as soon as the input pauses; NULL at the end. They belong to the reader, until the next call. */
km_status km_reader_next(km_context *ctx, km_reader *reader, const km_data **data);
void km_reader_free(km_reader *reader);

#endif
