#include "io/input.h"

#include "base/ranks.h"
#include "base/text.h"
#include "io/access.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK = 1 << 17 };

typedef struct {
    char *bytes;
    size_t start, end;
} queue;

/* Bytes pass from `raw` through inflate to `plain`, and through iconv to `text`; a stage not in use is skipped. gzread
 * is not used because it blocks until its buffer is full, which would deadlock with a program that writes one row and
 * waits for the answer. */
struct km_input {
    km_arena arena;
    const char *name, *encoding;
    int descriptor;
    km_span given; /* what is left to read, if there is no descriptor */
    bool regular, ended, zipped, inside_member, after_cr;
    z_stream zip;
    iconv_t converter;
    queue raw, plain, text, *out;
    size_t size;
    size_t line, scanned; /* the first `scanned` unread bytes hold no line end */
    uLong checksum;
};

static size_t queued(const queue *q)
{
    return q->end - q->start;
}

static bool make_room(km_input *input, queue *q, size_t room)
{
    if (q->start > queued(q)) {
        memmove(q->bytes, q->bytes + q->start, queued(q));
        *q = (queue){q->bytes, 0, queued(q)};
    }
    return KM_RESERVE(&input->arena, q->bytes, q->end + room + 1);
}

static void extend(queue *q, size_t count)
{
    q->end += count;
    q->bytes[q->end] = '\0';
}

static ssize_t read_block(km_input *input, char *block)
{
    if (input->descriptor >= 0)
        return TEMP_FAILURE_RETRY(read(input->descriptor, block, BLOCK));
    const size_t count = km_min(input->given.length, BLOCK);
    if (count) {
        memcpy(block, input->given.text, count);
        input->given = (km_span){input->given.text + count, input->given.length - count};
    }
    return (ssize_t)count;
}

static km_status read_raw(km_context *ctx, km_input *input)
{
    if (!make_room(input, &input->raw, BLOCK))
        return km_out_of_memory(ctx);
    const ssize_t count = read_block(input, input->raw.bytes + input->raw.end);
    if (count < 0)
        return km_fail(ctx, KM_ESYSTEM, "%s: %s", input->name, strerror(errno));
    extend(&input->raw, (size_t)count);
    input->ended = count == 0;
    return KM_OK;
}

/* Inflates all of `raw`, which may span gzip members. Deflate's ratio bounds the output at about 1000 BLOCKs. */
static km_status unzip(km_context *ctx, km_input *input)
{
    z_stream *zip = &input->zip;
    zip->next_in = (Bytef *)input->raw.bytes + input->raw.start;
    zip->avail_in = (uInt)queued(&input->raw);
    input->raw.start = input->raw.end;
    do {
        if (!make_room(input, &input->plain, BLOCK))
            return km_out_of_memory(ctx);
        /* Tapes and block devices pad a file with zeros. No member starts with one. */
        for (; !input->inside_member && zip->avail_in && !*zip->next_in; zip->avail_in--)
            zip->next_in++;
        input->inside_member = input->inside_member || zip->avail_in;
        zip->next_out = (Bytef *)input->plain.bytes + input->plain.end;
        zip->avail_out = BLOCK;
        const int result = inflate(zip, Z_NO_FLUSH);
        extend(&input->plain, BLOCK - zip->avail_out);
        if (result == Z_STREAM_END) {
            input->inside_member = false;
            inflateReset(zip);
        } else if (result != Z_OK && result != Z_BUF_ERROR) {
            return km_fail(ctx, KM_EDATA, "%s: the gzip stream is damaged: %s", input->name, zip->msg ? zip->msg : "");
        }
    } while (zip->avail_in || !zip->avail_out);
    if (input->ended && input->inside_member)
        return km_fail(ctx, KM_EDATA, "%s: the gzip stream is cut short", input->name);
    return KM_OK;
}

static km_status convert(km_context *ctx, km_input *input, queue *from)
{
    const size_t room = 16 * queued(from) + 16;
    if (!make_room(input, &input->text, room))
        return km_out_of_memory(ctx);
    char *source = from->bytes + from->start, *target = input->text.bytes + input->text.end;
    size_t unread = queued(from), unused = room;
    const bool failed = iconv(input->converter, &source, &unread, &target, &unused) == (size_t)-1;
    if (failed && (errno != EINVAL || input->ended)) /* EINVAL: the rest of a character is yet to come */
        return km_fail(ctx, KM_EDATA, "%s is not valid %s text; check --encoding", input->name, input->encoding);
    if (input->ended) /* some encodings hold a letter back, in case an accent follows */
        iconv(input->converter, NULL, NULL, &target, &unused);
    from->start = from->end - unread;
    extend(&input->text, room - unused);
    return KM_OK;
}

/* `known` of the unread bytes were decoded before. */
static km_status decode(km_context *ctx, km_input *input, size_t known)
{
    const queue *out = input->out;
    if (input->zipped)
        KM_TRY(unzip(ctx, input));
    if (input->encoding)
        KM_TRY(convert(ctx, input, input->zipped ? &input->plain : &input->raw));
    if (km_ranks_of(ctx))
        input->checksum = crc32_z(input->checksum, (const Bytef *)out->bytes + out->start + known, queued(out) - known);
    return KM_OK;
}

static km_status fill(km_context *ctx, km_input *input)
{
    const size_t known = queued(input->out);
    KM_TRY(read_raw(ctx, input));
    return decode(ctx, input, known);
}

static km_status start(km_context *ctx, km_input *input, km_file file, const char *encoding)
{
    const char *name = km_file_name(file);
    input->name = km_copy_text(&input->arena, name);
    input->given = (km_span){file.bytes, file.size};
    input->descriptor = !file.path                ? -1
                        : !strcmp(file.path, "-") ? dup(STDIN_FILENO)
                                                  : open(file.path, O_RDONLY | O_CLOEXEC);
    if (file.path && input->descriptor < 0)
        return km_fail(ctx, KM_ESYSTEM, "%s: %s", name, strerror(errno));
    KM_TRY(km_arena_check(ctx, &input->arena));
    if (file.path && !file.is_model)
        km_access_restrict(&ctx->access, input->descriptor);
    struct stat entry;
    input->regular = !file.path || (!fstat(input->descriptor, &entry) && S_ISREG(entry.st_mode));
    input->size = !file.path ? file.size : input->regular ? (size_t)entry.st_size : 0;
    if (encoding) {
        input->converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)input->converter == -1)
            return km_fail(ctx, KM_EOPTION, "--encoding: \"%.60s\" is not known; iconv --list gives the names",
                           encoding);
        input->encoding = encoding;
    }
    while (!input->ended && queued(&input->raw) < 2)
        KM_TRY(read_raw(ctx, input));
    if (queued(&input->raw) >= 2 && !memcmp(input->raw.bytes, "\x1f\x8b", 2)) {
        if (inflateInit2(&input->zip, MAX_WBITS + 16) != Z_OK)
            return km_out_of_memory(ctx);
        input->zipped = true;
    }
    input->out = encoding ? &input->text : input->zipped ? &input->plain : &input->raw;
    return decode(ctx, input, 0);
}

km_status km_input_open(km_context *ctx, km_file file, const char *encoding, km_input **input)
{
    *input = calloc(1, sizeof **input);
    return *input ? start(ctx, *input, file, encoding) : km_out_of_memory(ctx);
}

void km_input_close(km_input *const *input)
{
    km_input *in = *input;
    if (!in)
        return;
    if (in->descriptor >= 0)
        close(in->descriptor);
    if (in->zipped)
        inflateEnd(&in->zip);
    if (in->encoding)
        iconv_close(in->converter);
    km_arena_free(&in->arena);
    free(in);
}

km_access km_input_access(const km_input *input)
{
    km_access access = {0};
    km_access_restrict(&access, input->descriptor);
    return access;
}

const char *km_input_name(const km_input *input)
{
    return input->name;
}

size_t km_input_size(const km_input *input)
{
    return input->size;
}

size_t km_input_line_number(const km_input *input)
{
    return input->line;
}

uint64_t km_input_checksum(const km_input *input)
{
    return input->checksum;
}

static km_span unread_bytes(const km_input *input)
{
    return (km_span){input->out->bytes + input->out->start, queued(input->out)};
}

km_status km_input_peek(km_context *ctx, km_input *input, size_t least, km_span *bytes)
{
    while (queued(input->out) < least && !input->ended)
        KM_TRY(fill(ctx, input));
    *bytes = unread_bytes(input);
    return KM_OK;
}

void km_input_skip(km_input *input, size_t count)
{
    input->out->start += count;
    input->scanned = 0;
}

bool km_input_is_regular(const km_input *input)
{
    return input->regular;
}

bool km_input_idle(const km_input *input)
{
    return !input->ended && input->descriptor >= 0 &&
           poll(&(struct pollfd){.fd = input->descriptor, .events = POLLIN}, 1, 0) == 0;
}

km_status km_input_refuse_long_line(km_context *ctx, const km_input *input, size_t ahead)
{
    return km_fail(ctx, KM_EDATA, "%s:%zu: the line is longer than the limit of %d MB; put each row on its own line",
                   input->name, input->line + ahead + 1, KM_MAX_LINE >> 20);
}

/* Reads until `scanned` reaches the end of a line or of the input. Unless `blocking`, stops when no more is ready. */
static km_status scan_line(km_context *ctx, km_input *input, bool blocking, bool *found)
{
    for (*found = false;;) {
        km_span bytes = unread_bytes(input);
        if (input->after_cr && bytes.length) { /* the LF of a CRLF that arrived in two parts */
            input->after_cr = false;
            km_input_skip(input, bytes.text[0] == '\n');
            bytes = unread_bytes(input);
        }
        input->scanned += strcspn(bytes.text + input->scanned, "\r\n");
        if (input->scanned > KM_MAX_LINE)
            return km_input_refuse_long_line(ctx, input, 0);
        *found = input->scanned < bytes.length || input->ended;
        const bool may_be_crlf = *found && !input->ended && !strcmp(bytes.text + input->scanned, "\r");
        if (*found ? !may_be_crlf || km_input_idle(input) : !blocking && km_input_idle(input))
            return KM_OK;
        KM_TRY(fill(ctx, input));
    }
}

km_status km_input_paused(km_context *ctx, km_input *input, bool *paused)
{
    bool found = false;
    KM_TRY(scan_line(ctx, input, false, &found));
    *paused = !found;
    return KM_OK;
}

static size_t line_end_length(km_span text, size_t at)
{
    return at == text.length ? 0 : at + 1 < text.length && !memcmp(text.text + at, "\r\n", 2) ? 2 : 1;
}

km_status km_input_line(km_context *ctx, km_input *input, km_span *line)
{
    bool found = false;
    KM_TRY(scan_line(ctx, input, true, &found));
    const km_span bytes = unread_bytes(input);
    if (input->scanned < bytes.length && !bytes.text[input->scanned])
        return km_fail(ctx, KM_EDATA,
                       "%s:%zu: a zero byte, so this is not text; if it is UTF-16, give --encoding utf-16", input->name,
                       input->line + 1);
    *line = (km_span){bytes.text, input->scanned + line_end_length(bytes, input->scanned)};
    input->line += line->length > 0;
    input->after_cr = line->length && line->length == bytes.length && line->text[line->length - 1] == '\r';
    km_input_skip(input, line->length);
    return KM_OK;
}

km_span km_take_line(km_span *text)
{
    size_t length = 0;
    while (length < text->length && text->text[length] != '\n' && text->text[length] != '\r')
        length++;
    const km_span line = {text->text, length + line_end_length(*text, length)};
    *text = (km_span){text->text + line.length, text->length - line.length};
    return line;
}

static bool is_white(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

km_span km_trim(km_span text)
{
    while (text.length && is_white(text.text[0]))
        text = (km_span){text.text + 1, text.length - 1};
    while (text.length && is_white(text.text[text.length - 1]))
        text.length--;
    return text;
}

bool km_is_pipe(const char *path)
{
    struct stat entry;
    return path && (!strcmp(path, "-") || (!stat(path, &entry) && !S_ISREG(entry.st_mode) && !S_ISDIR(entry.st_mode)));
}
