/* FASTA, as a table of each record's sequence and its label: the last word of its header. */
#include "table/reader.h"

#include <string.h>

/* The record being read. It ends only when the next one starts, so it may carry over to the next piece. */
typedef struct {
    km_buffer label, sequence;
    size_t line; /* of its header; 0 if there is none yet */
} record;

static bool recognise(km_span sample, const km_schema *expected)
{
    km_span line = {"", 0};
    while (sample.length && (!line.length || line.text[0] == ';'))
        line = km_trim(km_take_line(&sample));
    const km_span next = km_take_line(&sample); /* tells it from a table whose first cell is like ">50K" */
    if (!next.length && expected && !expected->objects)
        return false;
    return line.length && line.text[0] == '>' && strcspn(next.text, ",;\t") >= next.length;
}

static km_status open_fasta(km_context *ctx, km_reader *reader)
{
    record *pending = reader->state = km_alloc(&reader->arena, 1, sizeof *pending);
    KM_TRY(km_arena_check(ctx, &reader->arena));
    pending->label.arena = pending->sequence.arena = &reader->arena;
    KM_TRY(km_data_set_columns(ctx, reader->data, 2, (const char *const[]){"label", "sequence"}, 0));
    reader->data->heading.declared[1] = KM_DECLARED_STRING;
    return KM_OK;
}

static km_status finish_record(km_context *ctx, km_reader *reader)
{
    record *pending = reader->state;
    km_buffer *cells = &pending->label;
    const uint32_t starts[] = {0, (uint32_t)cells->length + 1};
    const size_t line = pending->line;
    if (!line)
        return KM_OK;
    km_append_bytes(cells, "", 1);
    km_append_bytes(cells, pending->sequence.text, pending->sequence.length);
    KM_TRY(km_arena_check(ctx, &reader->arena));
    const km_record row = {cells->text, cells->length, 2, starts};
    pending->line = cells->length = pending->sequence.length = 0;
    return km_data_add_row(ctx, reader->data, &row, line);
}

static km_status take_line(km_context *ctx, km_reader *reader, km_span line)
{
    record *pending = reader->state;
    const size_t number = km_input_line_number(reader->input);
    if (line.text[0] == '>') {
        size_t start = line.length;
        while (start > 1 && !strchr(" \t", line.text[start - 1]))
            start--;
        KM_TRY(finish_record(ctx, reader));
        km_append_bytes(&pending->label, line.text + start, line.length - start);
        pending->line = number;
    } else if (!pending->line) {
        return km_fail(ctx, KM_EDATA, "%s:%zu: a FASTA file starts with a header, such as \">name label\"",
                       km_input_name(reader->input), number);
    } else if (pending->sequence.length + line.length > KM_MAX_LINE) {
        return km_fail(ctx, KM_EDATA, "%s:%zu: the sequence is past the limit of %d MB", km_input_name(reader->input),
                       pending->line, KM_MAX_LINE >> 20);
    } else {
        km_append_bytes(&pending->sequence, line.text, line.length);
    }
    return km_arena_check(ctx, &reader->arena);
}

static km_status read_records(km_context *ctx, km_reader *reader)
{
    km_span line;
    for (;;) {
        KM_TRY(km_reader_line(ctx, reader, &line));
        if (!line.length)
            break;
        line = km_trim(line);
        if (line.length && line.text[0] != ';')
            KM_TRY(take_line(ctx, reader, line));
    }
    if (!reader->cut)
        KM_TRY(finish_record(ctx, reader));
    return km_data_convert(ctx, reader->data);
}

const km_format km_format_fasta = {"fasta", recognise, open_fasta, read_records, NULL};
