/* A data file in FORMAT: read whole and in pieces, fitted, and predicted by its own model. */
#include "harness.h"

#include "table/reader.h"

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
        reader->piece_rows = 3;
    for (; reader && succeeds(km_reader_next(context(), reader, &piece)) && piece; rows += km_data_rows(piece))
        if (whole)
            require_same_cells(whole, rows, piece);
    REQUIRE(!whole || rows == km_data_rows(whole));
    km_reader_free(reader);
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
    static const char *const choices[][2] = {
        {"seed", "0"}, {"scale", "minmax"}, {"missing", "drop"}, {"method", "one-class"}, {"kernel", "precomputed"}};
    const char *const *choice = choices[size % KM_COUNT(choices)];
    MEMORY_FILE(file, bytes, size);
    km_options *options = OPTIONS("format", FORMAT, "max-iterations", "50", "on-error", "blank", choice[0], choice[1]);
    km_data *data = NULL;
    const bool read = succeeds(km_data_read(context(), file.path, options, &data));
    stream(file.path, options, data);
    if (read && km_data_rows(data) <= MOST_ROWS_TO_FIT && km_data_columns(data) <= MOST_COLUMNS_TO_FIT)
        fit(file.path, data, options);
    km_data_free(data);
    km_options_free(options);
    return 0;
}
