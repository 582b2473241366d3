/* Reads rows in any format. A format is one file here, and one row of the table in reader.c. */
#ifndef KM_TABLE_READ_READER_H
#define KM_TABLE_READ_READER_H

#include "io/input.h"
#include "table/schema/infer.h"

typedef struct {
    const char *name;
    /* Whether a file with these first lines has this format. NULL for a folder, and for the last resort. */
    bool (*recognise)(km_span sample, const km_schema *expected);
    /* Reads what stands before the rows, and sets the columns. */
    km_status (*open)(km_context *ctx, km_reader *reader);
    /* Adds rows until the file ends or km_reader_line says that the piece is done, and fills in their numbers. */
    km_status (*read)(km_context *ctx, km_reader *reader);
    void (*close)(km_reader *reader); /* may be NULL */
} km_format;

extern const km_format km_format_npy, km_format_arff, km_format_fasta, km_format_libsvm, km_format_csv, km_format_tu;

/* A piece ends with the row that reaches either limit. */
typedef struct {
    size_t rows, bytes;
} km_piece_limits;

static inline bool km_piece_is_full(km_piece_limits limits, const km_heading *heading, size_t rows, size_t text_length)
{
    return rows && (rows >= limits.rows || 2 * text_length + rows * km_row_bytes(heading) >= limits.bytes);
}

/* A line with no filled cell, which gave no row. */
typedef struct {
    size_t rows_above;
    bool blank; /* it has no separator or quote either */
} km_empty_row;

struct km_reader {
    km_arena arena;
    km_file file; /* valid only while the format opens it */
    const km_read_parameters *parameters;
    const km_schema *expected; /* may be NULL */
    bool streaming;
    km_piece_limits limits;
    size_t pieces; /* read or skipped so far */
    /* While `skipping`, a format need not convert its rows, and may count them in `skipped` instead of adding them. */
    bool skipping;
    struct {
        size_t rows, text_length;
    } skipped;
    size_t empty_count;
    km_empty_row *empty_rows; /* only under `pairs_rows` */
    bool cut;                 /* the last piece ended before the input did */
    km_input *input;          /* NULL for a folder */
    const km_format *format;
    void *state; /* the format's */
    km_data *data;
};

/* Declares a reader that is freed on leaving the scope. */
#define KM_READER(name) struct km_reader *name __attribute__((cleanup(km_reader_drop))) = NULL

static inline void km_reader_drop(km_reader *const *reader)
{
    km_reader_free(*reader);
}

/* With `streaming`, km_reader_next gives pieces; without, everything at once. Free the reader even on failure. */
km_status km_reader_start(km_context *ctx, km_file file, const km_read_parameters *parameters,
                          const km_schema *expected, bool streaming, km_reader **reader);
/* Passes over the piece that km_reader_next would give, and leaves `data` empty. Its rows' faults go unseen. */
km_status km_reader_skip(km_context *ctx, km_reader *reader);
/* Peeks at the first whole lines: enough to guess the layout, or when streaming those that have arrived. Waits for
 * `least` lines unless the input ends first. */
km_status km_reader_sample(km_context *ctx, km_reader *reader, size_t least, km_span *sample, size_t *lines);
/* The next line of this piece; empty when the piece is large enough, or the input has paused or ended. */
km_status km_reader_line(km_context *ctx, km_reader *reader, km_span *line);
/* For a format, which has met an empty row and leaves it out. */
km_status km_reader_pass_empty_row(km_context *ctx, km_reader *reader, bool blank);

enum { KM_PIECE_ROWS = 16384, KM_PIECE_BYTES = 24 << 20 };

/* foreign.c. Fails if the first line, which must have arrived, has the magic bytes of a file that holds no rows. */
km_status km_refuse_foreign(km_context *ctx, km_input *input);

#endif
