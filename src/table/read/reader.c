#include "table/read/reader.h"
#include "table/read/labelled.h"
#include "table/schema/notation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* In the order that they are tried. */
static const km_format *const formats[] = {&km_format_npy, &km_format_arff, &km_format_fasta, &km_format_libsvm,
                                           &km_format_csv};

km_status km_reader_sample(km_context *ctx, km_reader *reader, size_t least, km_span *sample, size_t *lines)
{
    enum { PLENTY_OF_LINES = 200, PLENTY_OF_BYTES = 4 << 20 };
    for (size_t wanted = 1;;) {
        km_span bytes;
        KM_TRY(km_input_peek(ctx, reader->input, wanted, &bytes));
        const bool ended = bytes.length < wanted || bytes.length > KM_MAX_LINE || strlen(bytes.text) < bytes.length;
        *sample = (km_span){bytes.text, 0};
        *lines = 0;
        for (km_span rest = bytes; rest.length && *lines < km_max(least, PLENTY_OF_LINES);) {
            const km_span line = km_take_line(&rest);
            if (line.length > KM_MAX_LINE)
                return km_input_refuse_long_line(ctx, reader->input, *lines);
            if (ended || strchr("\r\n", line.text[line.length - 1])) {
                sample->length += line.length;
                ++*lines;
            }
        }
        const bool plenty = *lines >= PLENTY_OF_LINES || bytes.length >= PLENTY_OF_BYTES;
        if (ended || (*lines >= least && (plenty || (reader->streaming && km_input_idle(reader->input)))))
            return KM_OK;
        wanted = bytes.length + (reader->streaming && bytes.length < PLENTY_OF_BYTES ? 1 : bytes.length);
        wanted = *lines ? wanted : km_min(wanted, KM_MAX_LINE + 1);
    }
}

km_status km_reader_line(km_context *ctx, km_reader *reader, km_span *line)
{
    const km_data *data = reader->data;
    const size_t rows = data->rows + reader->skipped.rows,
                 text_length = data->text.length + reader->skipped.text_length;
    reader->cut = reader->streaming && km_piece_is_full(reader->limits, &data->heading, rows, text_length);
    if (reader->streaming && rows && !reader->cut)
        KM_TRY(km_input_paused(ctx, reader->input, &reader->cut));
    *line = (km_span){"", 0};
    return reader->cut ? KM_OK : km_input_line(ctx, reader->input, line);
}

km_status km_reader_pass_empty_row(km_context *ctx, km_reader *reader, bool blank)
{
    const km_data *data = reader->data;
    if (!reader->parameters->pairs_rows || (blank && data->heading.columns > 1))
        return KM_OK;
    if (!KM_RESERVE(&reader->arena, reader->empty_rows, reader->empty_count + 1))
        return km_out_of_memory(ctx);
    reader->empty_rows[reader->empty_count++] = (km_empty_row){data->first_row + data->rows, blank};
    return KM_OK;
}

static km_status skip_preamble(km_context *ctx, km_reader *reader)
{
    km_span text;
    size_t lines = 0;
    KM_TRY(km_reader_sample(ctx, reader, 1, &text, &lines));
    KM_TRY(km_refuse_foreign(ctx, reader->input));
    KM_TRY(km_input_peek(ctx, reader->input, 0, &text));
    if (!strncmp(text.text, "\xef\xbb\xbf", 3))
        km_input_skip(reader->input, 3);
    while (text.length && reader->parameters->skip != KM_UNSET &&
           km_input_line_number(reader->input) < reader->parameters->skip)
        KM_TRY(km_input_line(ctx, reader->input, &text));
    return KM_OK;
}

/* Whether the sample has only blank lines and ARFF or FASTA comments. These may also precede a table, so they do not
 * identify the format. */
static bool tells_nothing(km_span sample, const km_schema *expected)
{
    while (sample.length) {
        const km_span line = km_trim(km_take_line(&sample));
        if (line.length && line.text[0] != '%' && !(line.text[0] == ';' && expected && expected->objects))
            return false;
    }
    return true;
}

static km_status choose_format(km_context *ctx, km_reader *reader)
{
    const km_read_parameters *parameters = reader->parameters;
    const char *given = parameters->format;
    km_span sample;
    size_t lines = 0;
    if (!given && (parameters->separator || parameters->header))
        given = km_format_csv.name;
    for (size_t least = 1;; least = lines + (lines > 8 ? lines : 1)) {
        KM_TRY(km_reader_sample(ctx, reader, least, &sample, &lines));
        if (lines < least || !tells_nothing(sample, reader->expected))
            break;
    }
    for (size_t i = 0; i < KM_COUNT(formats) && !reader->format; i++)
        if (given ? !strcmp(given, formats[i]->name)
                  : !formats[i]->recognise || formats[i]->recognise(sample, reader->expected))
            reader->format = formats[i];
    return KM_OK;
}

km_status km_reader_start(km_context *ctx, km_file file, const km_read_parameters *parameters,
                          const km_schema *expected, bool streaming, km_reader **reader)
{
    km_reader *self = *reader = calloc(1, sizeof *self);
    if (!self)
        return km_out_of_memory(ctx);
    *self = (km_reader){.file = file,
                        .parameters = parameters,
                        .expected = expected,
                        .streaming = streaming,
                        .limits = {KM_PIECE_ROWS, KM_PIECE_BYTES}};
    km_data *data = self->data = calloc(1, sizeof *data);
    if (!data)
        return km_out_of_memory(ctx);
    if (parameters->header && parameters->no_header)
        return km_fail(ctx, KM_EOPTION, "give --header or --no-header, not both");
    struct stat entry;
    const bool named_tu = parameters->format && !strcmp(parameters->format, km_format_tu.name);
    const bool labelled = parameters->labels || parameters->classes;
    if (named_tu && !file.path && !labelled)
        return km_fail(ctx, KM_EOPTION, "the format tu is a folder, and not bytes");
    if (labelled)
        self->format = &km_format_labelled;
    else if (named_tu || (!parameters->format && file.path && !stat(file.path, &entry) && S_ISDIR(entry.st_mode)))
        self->format = &km_format_tu;
    else
        KM_TRY(km_input_open(ctx, file, parameters->encoding, &self->input));
    const char *name = km_file_name(file);
    data->heading.source = km_copy_text(&data->heading_arena, name);
    KM_TRY(km_arena_check(ctx, &data->heading_arena));
    if (self->input) {
        KM_TRY(skip_preamble(ctx, self));
        KM_TRY(choose_format(ctx, self));
    }
    km_data_clear(data);
    return self->format->open(ctx, self);
}

km_status km_reader_next(km_context *ctx, km_reader *reader, const km_data **data)
{
    *data = NULL;
    km_data_clear(reader->data);
    reader->pieces++;
    KM_TRY(reader->format->read(ctx, reader));
    KM_TRY(km_arena_check(ctx, &reader->data->arena));
    KM_TRY(reader->skipping ? KM_OK : km_mark_missing(ctx, reader->parameters->missing_codes, reader->data));
    *data = reader->data->rows ? reader->data : NULL;
    return KM_OK;
}

km_status km_reader_skip(km_context *ctx, km_reader *reader)
{
    reader->skipping = true;
    const km_status status = km_reader_next(ctx, reader, &(const km_data *){NULL});
    km_data_clear(reader->data);
    reader->data->first_row += reader->skipped.rows;
    reader->skipping = false;
    reader->skipped.rows = reader->skipped.text_length = 0;
    return status;
}

const km_data *km_reader_heading(const km_reader *reader)
{
    return reader->data;
}

void km_reader_free(km_reader *reader)
{
    if (!reader)
        return;
    if (reader->state && reader->format->close)
        reader->format->close(reader);
    km_input_close(&reader->input);
    km_data_free(reader->data);
    km_arena_free(&reader->arena);
    free(reader);
}
