/* The file of --labels, held whole: which of its columns are targets, and which of its rows goes with a row of data. */
#ifndef KM_TABLE_READ_LABEL_FILE_H
#define KM_TABLE_READ_LABEL_FILE_H

#include "table/read/reader.h"

/* Which empty rows hold a place, when two files are paired by their order. A reader leaves them out, but pandas writes
 * a missing label as "", and a row of gaps as bare separators. */
typedef enum {
    KM_COUNT_NO_EMPTY_ROWS,
    KM_COUNT_EMPTY_CELLS, /* those with separators or quotes */
    KM_COUNT_BLANK_LINES, /* those too, in a file of one column */
} km_counting;

/* A walk down a file's places. It starts with the first three fields, and 0 elsewhere. */
typedef struct {
    const km_reader *reader;
    km_counting counting;
    size_t header; /* 1 if the reader's first row is a header, and else 0 */
    size_t empty_seen, empty_counted;
} km_places;

typedef struct {
    km_reader *reader; /* free it even on failure */
    const km_data *table;
    size_t first; /* 1 if the table's first row is its header, and else 0 */
    km_column_list targets;
    const char **names; /* of the targets */
    /* Where the two files share a column of distinct values, rows are matched by it. Else `data_key` is KM_NONE. */
    uint32_t data_key;
    km_levels keys; /* in the table's order */
    size_t matched;
    km_places data_places, label_places; /* where they are paired by order */
    size_t next;                         /* the table's first row that has not been passed */
} km_label_file;

/* `data` is the reader of the rows. Unless it streams, it has read them. */
km_status km_label_file_open(km_context *ctx, km_arena *arena, const km_reader *data,
                             const km_read_parameters *parameters, km_label_file *labels);
/* The table's row for a row of the data; KM_NONE if its key is not there. */
km_status km_label_file_find(km_context *ctx, km_label_file *labels, const km_data *data, size_t row, size_t *found);
/* At the end of the data, which had this many rows. */
km_status km_label_file_check(km_context *ctx, const km_label_file *labels, const km_heading *data, size_t rows);

#endif
