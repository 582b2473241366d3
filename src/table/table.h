/* km_data: the cells of a file, and what each reads as. Readers build it; the schema gives its columns a meaning. */
#ifndef KM_TABLE_TABLE_H
#define KM_TABLE_TABLE_H

#include "base/names.h"
#include "base/text.h"
#include "columns/schema.h"
#include "points/points.h"
#include <math.h>
#include <string.h>

/* What the file itself says that a column holds. */
typedef enum {
    KM_UNDECLARED,
    KM_DECLARED_NUMERIC,
    KM_DECLARED_NOMINAL,
    KM_DECLARED_STRING,
    KM_DECLARED_DATE, /* the reader gives its cells in ISO 8601 */
    KM_DECLARED_GRAPH,
    KM_DECLARED_BOOLEAN, /* a cell is the word True or False, and also the number 1 or 0 */
} km_declared;

/* What the format, or an option such as --labels, says that a column is for. Only the first kind is ever a feature. */
typedef enum {
    KM_PART_OPEN,
    KM_PART_TARGET, /* unless --target names another */
    KM_PART_ASIDE,
} km_part;

/* What stays the same from one piece of a file to the next. */
typedef struct {
    const char *source; /* the file's name, for messages */
    size_t columns;
    const char **names;
    km_declared *declared;
    km_part *parts;
    size_t added;          /* the last columns, which a plain table of the same rows would lack, such as FASTA's id */
    km_dictionary *values; /* NULL, or in a file that declares every column, those that each nominal one may take */
    bool *typed_numbers;   /* NULL, or whether a caller gave the column as numbers, so that it has no text */
    km_names index;
    bool named;     /* the names came from the file */
    bool sparse;    /* libsvm's format: one column, the label, and `features` */
    bool binary;    /* cells hold numbers and no text, as in npy files and arrays */
    bool in_memory; /* a caller chose its columns, so none is left out as an id or a counter */
    bool decimal_comma;
    bool doubtful_points;               /* semicolons separate the fields, and no number shows the decimal mark */
    bool fasta;                         /* its strings are residues, as in km_column */
    bool labelled;                      /* its targets come from --labels or --class */
    const char *edge_file, *edge_fault; /* NULL, or a file that labels its graphs' edges; and why that is of no use */
} km_heading;

/* The first columns of binary rows, by rows, as floats where those hold them exactly. All are finite. They have no
 * text, and no place in a table's `numbers` or `cell_starts`. */
typedef struct {
    km_arena arena;
    size_t count;
    km_precision precision;
    void *values;
} km_dense_columns;

struct km_data {
    km_arena heading_arena, arena;
    km_heading heading;
    size_t rows, first_row; /* first_row counts the rows of earlier pieces */
    size_t row_room;        /* the rows that km_data_add_row has made room for */
    size_t *lines;
    const char **faults; /* for each row, why it cannot be used, or NULL */
    km_buffer text;      /* cell (i, c) is terminated, at row_starts[i] + cell_starts[km_cell_index(data, i, c)] */
    size_t *row_starts;
    uint32_t *cell_starts;
    km_dense_columns dense;
    double *numbers;             /* at km_cell_index; NaN where a cell is not a finite number */
    const double *given_numbers; /* NULL, or those of a caller's columns, which stay where a view changes `numbers` */
    km_matrix features;
    size_t weighted_rows; /* the rows up to the last that the file gives a weight other than 1 */
    double *weights;      /* of those */
    /* If a column is KM_DECLARED_GRAPH (one at most is), each row's graph, laid out as km_graph_at reads it. The
     * sequence is empty for a row pooled in from a file without graphs. */
    km_sequences graphs;
    /* Both NULL unless the rows are a sample: each row's number in the file, from 0, and statistics of the whole
     * file. */
    uint32_t *origins;
    const struct km_file_statistics *statistics;
};

/* Those that are not dense columns. */
static inline size_t km_own_columns(const km_data *data)
{
    return data->heading.columns - data->dense.count;
}

static inline size_t km_cell_index(const km_data *data, size_t row, size_t column)
{
    return row * km_own_columns(data) + column - data->dense.count;
}

/* A cell's text, which lasts until the end of the enclosing block. */
#define KM_CELL(data, row, column) km_data_cell(data, row, column, (char[KM_NUMBER_SIZE]){0})

/* A row's number in its file, from 0. */
static inline size_t km_data_origin(const km_data *data, size_t row)
{
    return data->origins ? data->origins[row] : data->first_row + row;
}

static inline double km_data_weight(const km_data *data, size_t row)
{
    return row < data->weighted_rows ? data->weights[row] : 1;
}

static inline bool km_data_has_graph(const km_data *data, size_t row, size_t column)
{
    return data->heading.declared[column] == KM_DECLARED_GRAPH &&
           data->graphs.starts[row + 1] > data->graphs.starts[row];
}

/* Labels that are given to binary rows keep their text. */
static inline bool km_column_is_binary(const km_heading *heading, size_t column)
{
    return (heading->binary || (heading->typed_numbers && heading->typed_numbers[column])) &&
           column < heading->columns - heading->added;
}

/* The memory that a row takes, besides its text. */
static inline size_t km_row_bytes(const km_heading *heading)
{
    return heading->columns * (sizeof(double) + sizeof(uint32_t)) + 3 * sizeof(size_t);
}

/* The cells of one row, end to end and each terminated. */
typedef struct {
    const char *text;
    size_t length, count;
    const uint32_t *starts;
} km_record;

static inline const char *km_record_cell(const km_record *record, size_t column)
{
    return record->text + record->starts[column];
}

/* Gives the table its columns. With no `names` they are numbered; a repeated name is an error on `line`. */
km_status km_data_set_columns(km_context *ctx, km_data *data, size_t columns, const char *const *names, size_t line);
/* Declares a table that is freed on leaving the scope. */
#define KM_DATA(name) km_data name __attribute__((cleanup(km_data_release))) = {0}
/* Frees what a table holds, but not the table. */
void km_data_release(km_data *data);
/* Drops the rows, to make way for the file's next piece. */
void km_data_clear(km_data *data);
/* The record starts after any dense columns. Cells that it lacks are empty. */
km_status km_data_add_row(km_context *ctx, km_data *data, const km_record *record, size_t line);
km_status km_data_weigh_last_row(km_context *ctx, km_data *data, double weight);
/* Gives the last row of a sparse table its features. */
km_status km_data_add_features(km_context *ctx, km_data *data, km_row features);
/* Stores the graph of the row that is added next. */
km_status km_data_add_graph(km_context *ctx, km_data *data, const uint32_t *items, size_t length);
/* Appends a row of `from`, with its features, graph and weight, to `to`. Column c of `to` takes column sources[c], or
 * is missing where that is KM_NONE. With no `sources`, the columns are the same. Any dense columns of `to` must have
 * the row. */
km_status km_data_copy_row(km_context *ctx, const km_data *from, size_t row, const uint32_t *sources, km_data *to);
/* Adds the values that a file declares for one of its columns to those of a column of `to`. */
void km_inherit_values(const km_heading *from, size_t source, km_data *to, size_t column);
/* Marks a row as unusable, unless it is already. The message gains the file and line. Safe in parallel loops. */
KM_PRINTF(4) void km_data_fault(km_context *ctx, km_data *data, size_t row, const char *format, ...);
/* Fills in `numbers` from the text, on all threads. */
km_status km_data_convert(km_context *ctx, km_data *data);
/* The same where `numbers` has its room, and holds any typed numbers already. */
km_status km_data_read_numbers(km_context *ctx, km_data *data);
/* The first fault as an error. */
km_status km_data_check(km_context *ctx, const km_data *data);

/* The column with this name, or else the only one that has it in another letter case, or KM_NONE. */
uint32_t km_heading_find(km_arena *scratch, const km_heading *heading, const char *name);
/* The column of this name as a .csv output has it, if a spreadsheet would run it; or KM_NONE. */
uint32_t km_heading_find_escaped(km_arena *scratch, const km_heading *heading, const char *name);
/* For a name that was not found: an error if that is because two columns have it, each in another letter case. */
km_status km_heading_refuse_twins(km_context *ctx, const km_heading *heading, const char *name, km_status status);

typedef struct {
    size_t count;
    uint32_t *columns;
} km_column_list;

/* Finds the columns in a list of names and numbers that commas separate. The list may be NULL. */
km_status km_data_choose(km_context *ctx, km_arena *arena, const km_data *data, const char *list,
                         km_column_list *chosen);

static inline double km_data_number(const km_data *data, size_t row, size_t column)
{
    if (column < data->dense.count)
        return km_load_real(data->dense.precision, data->dense.values, row * data->dense.count + column);
    return data->numbers[km_cell_index(data, row, column)];
}

/* Copies those of all the row's cells. */
void km_data_row_numbers(const km_data *data, size_t row, double *numbers);
/* The table with a copy of every cell's number in `numbers`, and no dense columns. NULL if memory runs out. */
km_data *km_data_editable_view(km_arena *arena, const km_data *data);
/* Moves the table's dense columns into `numbers`. A value there that is not finite becomes a gap. */
km_status km_data_make_editable(km_context *ctx, km_data *data);
/* Some of the dense columns, where they lie. The matrix needs the table and the selection. Marks the arena if memory
 * runs out. */
km_matrix km_borrow_columns(km_arena *arena, const km_data *data, size_t first, size_t count, km_selection selection);

/* A cell with no number has a NaN, whose payload can say more. That stays with the cell through any copy. */
enum {
    KM_TAG_CODED = 1,
    KM_TAG_LITERAL,
    KM_TAG_INFINITE, /* from here to KM_TAGS, all are gaps */
    KM_TAG_MINUS_INFINITE,
    KM_TAG_OWN_CODE, /* plus k, for the kth code in its column's km_strays */
    KM_TAGS = KM_TAG_OWN_CODE + KM_MOST_GAP_CODES
};

typedef union {
    double number;
    uint64_t bits;
} km_number_bits;

static inline double km_tagged_nan(uint64_t tag)
{
    return (km_number_bits){.bits = (km_number_bits){NAN}.bits + tag}.number;
}

/* 0 for a number, or a plain NaN. */
static inline size_t km_tag_of(double number)
{
    const uint64_t tag = (km_number_bits){number}.bits - (km_number_bits){NAN}.bits;
    return tag < KM_TAGS ? tag : 0;
}

/* The number of a cell that holds a code for missing. */
static inline double km_coded_gap(void)
{
    return km_tagged_nan(KM_TAG_CODED);
}

/* The number of a cell such as NA that is known to be a value, and no gap. */
static inline double km_literal_word(void)
{
    return km_tagged_nan(KM_TAG_LITERAL);
}

static inline bool km_is_coded_gap(double number)
{
    return km_tag_of(number) == KM_TAG_CODED;
}

/* The number of a cell with this value. */
static inline double km_finite_or_gap(double value)
{
    return isinf(value) ? km_tagged_nan(value > 0 ? KM_TAG_INFINITE : KM_TAG_MINUS_INFINITE) : value;
}

/* The same for a value from outside, whose NaN may have any payload. */
static inline double km_as_cell(double value)
{
    return isnan(value) ? (double)NAN : km_finite_or_gap(value);
}

/* The infinity that a cell's number stands for, or else 0. */
static inline double km_infinity_in(double number)
{
    const size_t tag = km_tag_of(number);
    return tag == KM_TAG_INFINITE ? (double)INFINITY : tag == KM_TAG_MINUS_INFINITE ? -(double)INFINITY : 0;
}

/* Whether most of its first filled cells have no digit. Infinities do not count. */
bool km_data_holds_words(const km_data *data, size_t column);

/* Formats `file:line: column "name": "cell" problem`. Returns `out`. */
char *km_describe_cell(const km_data *data, size_t row, size_t column, const char *problem, char out[KM_MESSAGE_SIZE]);
/* The same for a cell that should have been a number. */
char *km_describe_non_number(const km_data *data, size_t row, size_t column, char out[KM_MESSAGE_SIZE]);
/* Fails with the first message, or with no `problem` the second. */
km_status km_refuse_cell(km_context *ctx, const km_data *data, size_t row, size_t column, const char *problem);

#endif
