/* A data file in FORMAT: read whole and in pieces, skipped through, cached, fitted, and predicted by its own model. */
#include "harness.h"

#include "table/stream/row_cache.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS_TO_FIT = 40, MOST_COLUMNS_TO_FIT = 200 };

static void require_same_cells(const km_data *whole, size_t first, const km_data *piece)
{
    char spare[2][KM_NUMBER_SIZE];
    REQUIRE(km_data_columns(piece) == km_data_columns(whole) && first + km_data_rows(piece) <= km_data_rows(whole));
    for (size_t i = 0; i < km_data_rows(piece); i++)
        for (size_t c = 0; c < km_data_columns(piece); c++)
            REQUIRE(!strcmp(km_data_cell(piece, i, c, spare[0]), km_data_cell(whole, first + i, c, spare[1])));
}

/* `whole` is NULL if the file was refused. */
static void stream(const char *path, const km_options *options, const km_data *whole)
{
    km_reader *reader = NULL;
    const km_data *piece = NULL;
    size_t rows = 0;
    if (succeeds(km_reader_open(context(), path, options, NULL, &reader)))
        reader->limits.rows = 3;
    for (; reader && succeeds(km_reader_next(context(), reader, &piece)) && piece; rows += km_data_rows(piece))
        if (whole)
            require_same_cells(whole, rows, piece);
    REQUIRE(!whole || rows == km_data_rows(whole));
    km_reader_free(reader);
}

/* A cell that is a number may have lost its text, unless its column `keeps_text`. */
static void require_same_piece(const km_data *read, const km_data *other, const bool *keeps_text)
{
    char spare[2][KM_NUMBER_SIZE];
    REQUIRE(read->rows == other->rows && read->features.columns == other->features.columns);
    for (size_t i = 0; i < read->rows; i++) {
        const uint32_t *indices[2];
        const double *values[2];
        const size_t pairs = km_data_items(read, i, &indices[0], &values[0]);
        REQUIRE(read->lines[i] == other->lines[i] && km_data_origin(read, i) == km_data_origin(other, i));
        REQUIRE(read->faults[i] ? other->faults[i] && !strcmp(read->faults[i], other->faults[i]) : !other->faults[i]);
        REQUIRE(pairs == km_data_items(other, i, &indices[1], &values[1]));
        for (size_t k = 0; k < pairs; k++)
            REQUIRE(indices[0][k] == indices[1][k] && values[0][k] == values[1][k]);
        for (size_t c = 0; c < read->heading.columns; c++) {
            const double number = km_data_number(read, i, c);
            REQUIRE(isnan(number) ? isnan(km_data_number(other, i, c)) : number == km_data_number(other, i, c));
            if (isnan(number) || !keeps_text || keeps_text[c])
                REQUIRE(!strcmp(km_data_cell(read, i, c, spare[0]), km_data_cell(other, i, c, spare[1])));
        }
    }
}

static bool open_in_pieces(const char *path, const km_options *options, km_piece_limits limits, km_reader **reader)
{
    if (!succeeds(km_reader_open(context(), path, options, NULL, reader)))
        return false;
    (*reader)->limits = limits;
    return true;
}

/* A rank that skips two pieces in three gets the third as a process alone does, and the same errors. */
static void skip(const char *path, const km_options *options, km_piece_limits limits, size_t rank)
{
    KM_READER(alone);
    KM_READER(dealt);
    const km_data *piece = NULL;
    if (!open_in_pieces(path, options, limits, &alone) || !open_in_pieces(path, options, limits, &dealt))
        return;
    do {
        const bool own = dealt->pieces % 3 == rank, read = succeeds(km_reader_next(context(), alone, &piece));
        REQUIRE(read == succeeds(own ? km_reader_next(context(), dealt, &piece) : km_reader_skip(context(), dealt)));
        if (!read)
            return;
        REQUIRE(alone->cut == dealt->cut && alone->data->heading.decimal_comma == dealt->data->heading.decimal_comma);
        if (own)
            require_same_piece(alone->data, dealt->data, NULL);
    } while (alone->cut);
}

/* Rows that were cached all at once come back in the pieces that a reader gives. */
static void cache(const char *path, const km_options *options, km_piece_limits limits, const km_data *whole)
{
    KM_SCRATCH(scratch);
    KM_READER(reader);
    KM_DATA(cached);
    km_row_cache rows;
    const km_data *piece = NULL;
    bool *keeps_text = km_alloc(&scratch, whole->heading.columns, sizeof *keeps_text);
    if (whole->heading.binary || !succeeds(km_data_check(context(), whole)) ||
        !open_in_pieces(path, options, limits, &reader))
        return;
    for (size_t c = 0; c < whole->heading.columns; c++)
        keeps_text[c] = c % 2;
    cached.heading = whole->heading;
    REQUIRE(succeeds(km_row_cache_open(context(), keeps_text, &rows)) && rows.file);
    REQUIRE(succeeds(km_row_cache_add(context(), &rows, whole)) && succeeds(km_row_cache_rewind(context(), &rows)));
    do {
        REQUIRE(succeeds(km_reader_next(context(), reader, &piece)));
        REQUIRE(succeeds(km_row_cache_read(context(), &rows, limits, &cached)) && cached.rows == reader->data->rows);
        if (reader->data->heading.decimal_comma == whole->heading.decimal_comma)
            require_same_piece(reader->data, &cached, keeps_text);
    } while (piece);
    km_row_cache_close(&rows);
}

static void fit(const char *path, const km_data *data, const km_options *options)
{
    km_model *model = NULL;
    if (!succeeds(km_fit(context(), data, options, &model)))
        return;
    REQUIRE(survives_saving(model, "kernmach"));
    predict_file(model, path, options);
    km_model_free(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* The length picks the options, so that a sample is a plain file. */
    MEMORY_FILE(file, bytes, size);
    const char *const choices[][2] = {{"seed", "0"},
                                      {"scale", "minmax"},
                                      {"missing", "drop"},
                                      {"method", "one-class"},
                                      {"kernel", "precomputed"},
                                      {"scale", "robust"},
                                      {"scale", "rank"},
                                      {"na", "-1,x"},
                                      {"date-format", "%d/%m/%Y"},
                                      {"time", "1"},
                                      {"labels", file.path}};
    const char *const *choice = choices[size % KM_COUNT(choices)];
    km_options *options = OPTIONS("format", FORMAT, "max-iterations", "50", "on-error", "blank", choice[0], choice[1]);
    km_data *data = NULL;
    const bool read = succeeds(km_data_read(context(), file.path, options, &data));
    /* Only a held file's count of rows can show that a first label which never recurs is no header. */
    const km_data *same_rows = km_options_given(options, "labels") ? NULL : data;
    stream(file.path, options, same_rows);
    const km_piece_limits limits = {5, 1 + size % 499}; /* either may end a piece */
    skip(file.path, options, limits, size % 3);
    if (same_rows)
        cache(file.path, options, limits, data);
    if (read && km_data_rows(data) <= MOST_ROWS_TO_FIT && km_data_columns(data) <= MOST_COLUMNS_TO_FIT)
        fit(file.path, data, options);
    km_data_free(data);
    km_options_free(options);
    return 0;
}
