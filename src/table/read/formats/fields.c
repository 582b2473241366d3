#include "table/read/formats/fields.h"

#include <string.h>

typedef enum { STRICT, BACKSLASHES, LOOSE_QUOTES } dialect;

/* One attempt at a line. It writes past the end of the splitter's record, which a failed attempt leaves as it was. */
typedef struct {
    const km_splitter *splitter;
    const char *next, *end;
    size_t length, count;
    dialect dialect;
} attempt;

static bool at_cell_end(const attempt *job)
{
    const char c = (char)(job->next < job->end ? *job->next : '\n'), separator = job->splitter->separator;
    return c == separator || c == '\r' || c == '\n' || (c == '\t' && separator == ' ');
}

static void skip_blanks(attempt *job)
{
    while (!at_cell_end(job) && (*job->next == ' ' || *job->next == '\t'))
        job->next++;
}

static void start_cell(attempt *job, bool quoted)
{
    job->splitter->quoted[job->count] = quoted;
    job->splitter->starts[job->count++] = (uint32_t)job->length;
}

/* Starts inside the quotes. */
static km_split take_quoted(attempt *job)
{
    char *const text = job->splitter->text;
    while (job->next < job->end) {
        const char c = *job->next++;
        if (job->next < job->end && *job->next == '"' && (c == '"' || (c == '\\' && job->dialect == BACKSLASHES))) {
            text[job->length++] = *job->next++;
        } else if (c != '"') {
            text[job->length++] = c;
        } else {
            text[job->length++] = '\0';
            skip_blanks(job);
            return at_cell_end(job) ? KM_SPLIT_DONE : KM_SPLIT_BROKEN;
        }
    }
    return KM_SPLIT_OPEN;
}

static km_split take_bare(attempt *job)
{
    km_span cell = {job->next, 0};
    for (; !at_cell_end(job); job->next++)
        cell.length++;
    cell = km_trim(cell);
    if (memchr(cell.text, '"', cell.length) && job->dialect != LOOSE_QUOTES)
        return KM_SPLIT_BROKEN;
    if (cell.length || job->splitter->separator != ' ') {
        start_cell(job, false);
        memcpy(job->splitter->text + job->length, cell.text, cell.length);
        job->length += cell.length;
        job->splitter->text[job->length++] = '\0';
    }
    return KM_SPLIT_DONE;
}

static km_split take_cell(attempt *job)
{
    skip_blanks(job);
    if (at_cell_end(job) || *job->next != '"')
        return take_bare(job);
    const attempt start = *job;
    job->next++;
    start_cell(job, true);
    const km_split split = take_quoted(job);
    if (split != KM_SPLIT_BROKEN)
        return split;
    *job = start;
    return take_bare(job);
}

static km_split try_dialect(const km_splitter *splitter, km_span line, dialect tried, attempt *job)
{
    *job =
        (attempt){splitter, line.text, line.text + line.length, splitter->record.length, splitter->record.count, tried};
    km_split split = splitter->open ? take_quoted(job) : take_cell(job);
    while (split == KM_SPLIT_DONE && job->next < job->end && *job->next != '\r' && *job->next != '\n') {
        job->next++;
        split = take_cell(job);
    }
    return split;
}

static km_split split_in_any_dialect(const km_splitter *splitter, km_span line, attempt *job)
{
    const km_split strict = try_dialect(splitter, line, STRICT, job);
    /* R's "12\"" is also the start of a strict cell that goes on in the next line. */
    if (strict == KM_SPLIT_DONE || (strict == KM_SPLIT_OPEN && !splitter->from_r))
        return strict;
    if (try_dialect(splitter, line, BACKSLASHES, job) == KM_SPLIT_DONE)
        return KM_SPLIT_DONE;
    return try_dialect(splitter, line, splitter->separator == '\t' ? LOOSE_QUOTES : STRICT, job);
}

km_split km_split_line(km_splitter *splitter, km_span line)
{
    km_record *record = &splitter->record;
    if (!splitter->open)
        record->count = record->length = 0;
    /* Each byte makes at most one byte of text and one cell. */
    KM_RESERVE(splitter->arena, splitter->text, record->length + line.length + 1 + KM_SIMPLE_LINE_SLACK);
    KM_RESERVE(splitter->arena, splitter->starts, record->count + line.length + 1);
    KM_RESERVE(splitter->arena, splitter->quoted, record->count + line.length + 1);
    if (splitter->arena->failed)
        return KM_SPLIT_NO_MEMORY;
    record->text = splitter->text;
    record->starts = splitter->starts;
    if (!splitter->open && km_split_simple_line(splitter, line))
        return KM_SPLIT_DONE;
    attempt job;
    const km_split split = split_in_any_dialect(splitter, line, &job);
    splitter->has_quotes = true;
    splitter->open = split == KM_SPLIT_OPEN;
    splitter->text[job.length] = '\0'; /* in case a quoted cell is never closed */
    record->length = job.length;
    record->count = job.count;
    return split;
}

size_t km_filled_width(const km_record *record)
{
    size_t width = record->count;
    while (width && !*km_record_cell(record, width - 1))
        width--;
    return width;
}
