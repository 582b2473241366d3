/* FASTA, as a table of each record's label, sequence and id. Those are the last and the first word of its header. */
#include "table/read/formats/fasta.h"

#include "table/read/reader.h"

#include <math.h>
#include <string.h>

/* The record being read. It ends only when the next one starts, so it may carry over to the next piece. */
typedef struct {
    km_buffer label, sequence, id;
    size_t line;       /* of its header; 0 if there is none yet */
    bool keeps_blanks; /* for a model that was fitted to strings with spaces */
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
    pending->label.arena = pending->sequence.arena = pending->id.arena = &reader->arena;
    KM_TRY(
        km_data_set_columns(ctx, reader->data, KM_FASTA_COLUMNS, (const char *const[]){"label", "sequence", "id"}, 0));
    km_heading *heading = &reader->data->heading;
    heading->declared[KM_FASTA_SEQUENCE] = KM_DECLARED_STRING;
    heading->parts[KM_FASTA_LABEL] = KM_PART_TARGET;
    heading->parts[KM_FASTA_ID] = KM_PART_ASIDE;
    heading->added = 1;
    heading->fasta = true;
    const uint32_t string = reader->expected ? km_schema_find_role(reader->expected, KM_ROLE_STRING, 0) : KM_NONE;
    pending->keeps_blanks = string != KM_NONE && strchr(reader->expected->columns[string].alphabet, ' ');
    return KM_OK;
}

static km_status finish_record(km_context *ctx, km_reader *reader)
{
    record *pending = reader->state;
    km_buffer *cells = &pending->label;
    const uint32_t starts[] = {0, (uint32_t)cells->length + 1,
                               (uint32_t)(cells->length + pending->sequence.length) + 2};
    const size_t line = pending->line;
    if (!line)
        return KM_OK;
    km_append_bytes(cells, "", 1);
    km_append_bytes(cells, pending->sequence.text, pending->sequence.length);
    km_append_bytes(cells, "", 1);
    km_append_bytes(cells, pending->id.text, pending->id.length);
    KM_TRY(km_arena_check(ctx, &reader->arena));
    const km_record row = {cells->text, cells->length, KM_FASTA_COLUMNS, starts};
    pending->line = cells->length = pending->sequence.length = pending->id.length = 0;
    return km_data_add_row(ctx, reader->data, &row, line);
}

static bool ends_with(km_span text, const char *ending)
{
    const size_t length = strlen(ending);
    return text.length >= length && !strncasecmp(text.text + text.length - length, ending, length);
}

/* Whether a header of several words ends as the descriptions of the public databases do. Such endings recur, and so
 * would pass for classes. */
static bool ends_as_description(km_span header, const char *last_word)
{
    static const char *const keys[] = {
        "OS=", "OX=", "GN=", "PE=", "SV=", "len=", "length=", "strand=", "repeatMasking="};
    static const char *const endings[] = {
        " complete genome",  " complete sequence",    " complete cds",           " partial cds", " partial sequence",
        " partial genome",   " shotgun sequence",     " genomic sequence",       ", mRNA",       " non-coding RNA",
        " primary assembly", " hypothetical protein", " uncharacterized protein"};
    bool found = ends_with(header, "]") && !strchr(last_word, '['); /* a species, as in [Homo sapiens] */
    for (size_t i = 0; i < KM_COUNT(keys); i++)
        found |= !strncmp(last_word, keys[i], strlen(keys[i]));
    for (size_t i = 0; i < KM_COUNT(endings); i++)
        found |= ends_with(header, endings[i]);
    return found;
}

static void take_header(km_reader *reader, km_span header)
{
    record *pending = reader->state;
    size_t start = header.length;
    while (start && !strchr(" \t", header.text[start - 1]))
        start--;
    km_append_bytes(&pending->id, header.text, km_min(strcspn(header.text, " \t\r\n"), header.length));
    km_append_bytes(&pending->label, header.text + start, header.length - start);
    const char *label = pending->label.text;
    if (start && !reader->arena.failed && ends_as_description(header, label) &&
        (!reader->expected || km_levels_find(&reader->expected->classes, label, NAN) == KM_NONE))
        pending->label.length = 0;
}

/* Sequences are often printed in blocks of ten. */
static void append_residues(record *pending, km_span line)
{
    for (size_t at = 0; at < line.length;) {
        const size_t length = pending->keeps_blanks ? line.length : strcspn(line.text + at, " \t\r\n");
        km_append_bytes(&pending->sequence, line.text + at, km_min(length, line.length - at));
        at += length + 1;
    }
}

static km_status take_line(km_context *ctx, km_reader *reader, km_span line)
{
    record *pending = reader->state;
    const size_t number = km_input_line_number(reader->input);
    if (line.text[0] == '>') {
        KM_TRY(finish_record(ctx, reader));
        take_header(reader, km_trim((km_span){line.text + 1, line.length - 1}));
        pending->line = number;
    } else if (!pending->line) {
        return km_fail(ctx, KM_EDATA, "%s:%zu: a FASTA file starts with a header, such as \">name label\"",
                       km_input_name(reader->input), number);
    } else if (pending->sequence.length + line.length > KM_MAX_LINE) {
        return km_fail(ctx, KM_EDATA, "%s:%zu: the sequence is past the limit of %d MB", km_input_name(reader->input),
                       pending->line, KM_MAX_LINE >> 20);
    } else {
        append_residues(pending, line);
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
