/* Tells an earlier output, which may be replaced, from data, a model or anything else, which may not. */
#include "tool.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { START_SIZE = 1 << 20, PATH_SIZE = 64 };

typedef struct {
    const tool *tool;
    char *start;  /* its first bytes, with a zero for each line end */
    char *end;    /* of the whole lines among them */
    bool is_text; /* and not binary or packed */
    /* As the library reads it, with a context that says nothing. `rows` is the first piece, or NULL if there is none.
     */
    km_context *ctx;
    km_options *options;
    km_reader *reader;
    const km_data *rows;
} old_file;

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* NULL after the last. Empty lines, which stand for bad rows, are passed over. */
static const char *next_line(const old_file *old, const char *line)
{
    for (line += strlen(line); line < old->end; line++)
        if (*line)
            return line;
    return NULL;
}

static const char *first_line(const old_file *old)
{
    const char *line = *old->start ? old->start : next_line(old, old->start);
    return line ? line : "";
}

/* How many numbers the line has between these separators; 0 if it has anything else. */
static size_t count_numbers(const char *line, char separator)
{
    for (size_t count = 1;; count++) {
        char *end = NULL;
        (void)strtod(line, &end);
        if (end == line || (*end && *end != separator))
            return 0;
        if (!*end)
            return count;
        line = end + 1;
    }
}

static const char *last_field(const char *line)
{
    const char *comma = strrchr(line, ',');
    return comma ? comma + 1 : line;
}

static bool is_fasta(const km_data *rows)
{
    return km_data_columns(rows) > 1 && !strcmp(km_data_name(rows, 1), "sequence");
}

static bool has_text(const km_report *report, const char *key, const char *text)
{
    for (size_t i = 0; i < km_report_count(report, key); i++)
        if (!strcmp(text_at(report, key, i), text))
            return true;
    return false;
}

/* kpredict's header has any kept columns, then its predictions, and then only columns that it adds. */
static bool has_header_of_predictions(const old_file *old, const km_report *model)
{
    const km_data *rows = old->rows;
    size_t single = 0, several = 0;
    for (size_t c = 0; rows && c < km_data_columns(rows); c++) {
        const char *name = km_data_name(rows, c);
        char stem[PATH_SIZE];
        snprintf(stem, sizeof stem, "%.*s", (int)strcspn(name, "_0123456789"), name);
        if (!strcmp(name, "prediction") || !strcmp(name, "pc1"))
            single++;
        else if (!strcmp(stem, "prediction"))
            several++;
        else if (!lists("pc decision probability std lower upper quantile set sample baseline contribution "
                        "contributions reason "
                        "value rest",
                        stem))
            single = several = 0;
    }
    const bool may_be_target = has_text(model, "targets", "prediction") && !given(old->tool, "keep") && rows &&
                               !strcmp(km_data_name(rows, km_data_columns(rows) - 1), "prediction");
    return (single || several > 1) && !may_be_target;
}

static bool is_one_field(const char *line)
{
    return *line == '"' ? line[strlen(line) - 1] == '"' && !strstr(line, "\",") : !strpbrk(line, ",;|\t");
}

/* Lines of numbers, or of classes. A first word that is neither the model's class nor repeated is a header. */
static bool has_bare_predictions(const old_file *old, const km_report *model)
{
    const char *first = first_line(old);
    const size_t width = km_report_count(model, "targets");
    const bool has_lists = !strcmp(km_report_text(model, "predicts"), "labels");
    bool numbers = true, known = true, words = true, repeated = false;
    for (const char *line = first; line; line = next_line(old, line)) {
        const size_t count = count_numbers(line, ',');
        const bool whole = !line[strspn(line, "0123456789,")];
        numbers &= count == 1 || (count && count == width) || (count && has_lists && whole && count < width);
        known &= has_text(model, "classes", line + (*line == '\'')) || has_text(model, "classes", line);
        words &= is_one_field(line) && count_numbers(line, ' ') < 2;
        repeated |= line != first && !strcmp(line, first);
    }
    if (numbers || known)
        return true;
    const km_data *rows = old->rows;
    if (rows && (km_data_is_sparse(rows) || is_fasta(rows)))
        return false;
    for (size_t c = 1; rows && c < km_data_columns(rows); c++) /* a table with spaces between its columns */
        words &= isnan(km_data_value(rows, 0, c)) || isnan(km_data_value(rows, 0, c - 1));
    return words && (repeated || has_text(model, "classes", first) || count_numbers(first, ','));
}

static bool has_predictions(const old_file *old)
{
    const char *first = first_line(old), *second = next_line(old, first);
    const bool as_libsvm =
        (starts_with(first, "labels ") || !strcmp(first, "label normal outlier")) && (!second || !strchr(second, ':'));
    if (as_libsvm || !strcmp(first, "column,importance,stderr"))
        return true;
    km_report *model = NULL;
    const bool found = km_model_report(old->ctx, old->tool->model, &model) == KM_OK &&
                       (has_header_of_predictions(old, model) || has_bare_predictions(old, model));
    km_report_free(model);
    return found;
}

/* Of as many rows as were read. Their two halves may have been rounded differently. */
static bool is_symmetric(const km_data *rows)
{
    const size_t count = km_data_rows(rows);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++) {
            const double size = fabs(km_data_value(rows, i, i)) + fabs(km_data_value(rows, j, j));
            if (!(fabs(km_data_value(rows, i, j) - km_data_value(rows, j, i)) <= 1e-6 * size))
                return false;
        }
    return true;
}

/* Whether the first rows have many long numbers, all spelt as the tools spell theirs. Few other programs do that. */
static bool has_our_digits(const km_data *rows)
{
    enum { ROWS = 32, LONG_NUMBER = 17, ENOUGH = 8 };
    size_t long_numbers = 0;
    for (size_t i = 0; i < km_data_rows(rows) && i < ROWS; i++)
        for (size_t c = 0; c < km_data_columns(rows); c++) {
            char ours[KM_NUMBER_SIZE], spare[KM_NUMBER_SIZE];
            long_numbers += snprintf(ours, sizeof ours, "%.17g", km_data_value(rows, i, c)) >= LONG_NUMBER;
            if (strcmp(ours, km_data_cell(rows, i, c, spare)) != 0)
                return false;
        }
    return long_numbers >= ENOUGH;
}

/* Bare numbers could as well be data, unless they are square and symmetric, or have the shape of the new matrix. With
 * our digits one side of that shape is enough, and so is a large width where it counts training rows. */
static bool has_matrix(old_file *old)
{
    enum { TELLING_WIDTH = 32 };
    const char *first = first_line(old);
    const uint32_t *indices = NULL;
    const double *values = NULL;
    if (!old->rows || !(old->is_text || starts_with(first, "\x93NUMPY")))
        return false;
    const bool sparse = km_data_is_sparse(old->rows);
    const size_t width = sparse ? km_data_items(old->rows, 0, &indices, &values) : km_data_columns(old->rows);
    if (sparse && width && indices[0] == 0)
        return values[0] == 1 && indices[width - 1] == width - 1;
    if (old->is_text && !sparse && !count_numbers(first, ',')) {
        const char *last = last_field(first), *stem = *last == 'k' ? ",k" : ",phi", *from = strstr(first, stem);
        char pair[PATH_SIZE];
        snprintf(pair, sizeof pair, "%s1%s2", stem, stem);
        return from && starts_with(last, stem + 1) && strstr(from, pair);
    }
    const bool symmetric = !sparse && is_symmetric(old->rows);
    const bool our_digits = old->is_text && !sparse && has_our_digits(old->rows);
    size_t height = 0;
    while (old->rows) {
        height += km_data_rows(old->rows);
        if (symmetric && height >= TELLING_WIDTH)
            return true;
        if (km_reader_next(old->ctx, old->reader, &old->rows) != KM_OK)
            return false;
    }
    const km_report *report = old->tool->report;
    const bool same_width = km_report_number(report, "columns") == (double)width,
               same_height = km_report_number(report, "rows") == (double)height;
    if ((symmetric && height == width) || (same_width && same_height) || (our_digits && (same_width || same_height)))
        return true;
    return same_width && width >= TELLING_WIDTH && !sparse && !given(old->tool, "features");
}

/* The columns before the score are what a search varies: options of kfit, or parameters of a kernel. */
static bool has_scores(const old_file *old)
{
    const char *first = first_line(old), *second = next_line(old, first),
               *grid = km_options_given(old->tool->options, "grid");
    const bool of_members = starts_with(first, "member,method,kernel,"); /* whose rows start with a name */
    if (strcmp(last_field(first), "score") != 0 || (second && !of_members && !strchr("-0123456789", *second)))
        return false;
    if (strstr(first, "rows,folds,score"))
        return true;
    for (const char *field = first; field != last_field(first); field = strchr(field, ',') + 1) {
        char name[PATH_SIZE], axis[PATH_SIZE + 1];
        const km_option *option = NULL;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(field, ","), field);
        snprintf(axis, sizeof axis, "%s=", name);
        const char *in_grid = grid ? strstr(grid, axis) : NULL;
        if (in_grid && (in_grid == grid || !isalnum((unsigned char)in_grid[-1])))
            continue;
        if (km_option_find(old->ctx, "kfit", name, &option) != KM_OK &&
            !lists("alpha d decay edges h k length m n period revcomp sigma tfidf", name))
            return false;
    }
    return first != last_field(first);
}

static bool has_ranges(const old_file *old)
{
    const char *first = first_line(old), *limits = next_line(old, first);
    return lists("x y", first) && limits && count_numbers(limits, ' ') == 2;
}

static bool is_of_kind(old_file *old, output_kind kind)
{
    const char *first = first_line(old);
    if (old->is_text && !next_line(old, first) && (!strpbrk(first, ",;|\t ") || !strpbrk(first, ",;|\t0123456789")))
        return kind != MODEL; /* one value, or one line of words, holds no rows */
    switch (kind) {
    case MODEL: return false;
    case PREDICTIONS: return old->is_text && has_predictions(old);
    case MATRIX: return has_matrix(old);
    case SCORES: return has_scores(old);
    case HELD_OUT: return starts_with(first, "row,fold,target") || starts_with(first, "row,fold,\"target");
    case RANGE_FILE: return has_ranges(old);
    case ONNX_GRAPH: return *first == '\b' && starts_with(first + 2, "\x12\bkernmach"); /* a version, the producer */
    default: return starts_with(first, "\x89PNG") || starts_with(first, "<?xml") || starts_with(first, "<svg");
    }
}

/* A second file of data is no slip for MODEL, and --force would destroy it. */
static km_status refuse_second_file(tool *self, const char *path, const km_data *rows)
{
    const char *data = self->files[0];
    const bool whole_rows = km_data_is_sparse(rows) || is_fasta(rows);
    char as_labels[2 * PATH_MAX] = "", as_class[2 * PATH_MAX] = "";
    if (!data || given(self, "labels"))
        return refuse(self, "%s exists and is not a model, but data; name another MODEL", path);
    if (!whole_rows)
        snprintf(as_labels, sizeof as_labels, "; if it has the targets: kfit --labels %s %s [MODEL]", path, data);
    if (whole_rows || km_data_columns(rows) > 1)
        snprintf(as_class, sizeof as_class, "; if each file is a class: kfit --class NAME=%s --class NAME=%s [MODEL]",
                 data, path);
    return refuse(self, "%s exists and is not a model, but data; the second file is the MODEL to write%s%s", path,
                  as_labels, as_class);
}

static bool read_start(old_file *old, const char *path)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    const size_t size = fread(old->start, 1, START_SIZE, stream);
    fclose(stream);
    old->is_text = strlen(old->start) == size && !starts_with(old->start, "\x1f\x8b");
    char *last_break = size == START_SIZE ? memrchr(old->start, '\n', size) : NULL;
    old->end = last_break ? last_break : old->start + size;
    for (char *at = old->start; at < old->start + size; at++)
        if (*at == '\n' || *at == '\r')
            *at = '\0';
    return true;
}

static km_status judge(tool *self, old_file *old, const char *path, output_kind kind)
{
    static const char *const kinds[] = {[MODEL] = "a model",           [PREDICTIONS] = "a file of predictions",
                                        [MATRIX] = "such a matrix",    [SCORES] = "a file of scores",
                                        [RANGE_FILE] = "a range file", [HELD_OUT] = "a file of held-out predictions",
                                        [PICTURE] = "a picture",       [ONNX_GRAPH] = "an ONNX graph from kernmach"};
    bool is_model = false;
    if (km_is_model(old->ctx, path, &is_model) == KM_OK && is_model)
        return kind == MODEL
                   ? KM_OK
                   : refuse(self, "%s exists and is a model; name another file, or replace it with --force", path);
    const bool readable = read_start(old, path);
    if (kind == MATRIX && count_numbers(first_line(old), ','))
        km_options_set(old->ctx, old->options, "no-header", NULL);
    if (km_reader_open(old->ctx, path, old->options, NULL, &old->reader) == KM_OK)
        km_reader_next(old->ctx, old->reader, &old->rows);
    if (readable && is_of_kind(old, kind))
        return KM_OK;
    const km_data *rows = old->rows; /* any line of text reads as a table, so it takes two rows to be data */
    if (kind == MODEL && self->file_count > 1 && rows &&
        (km_data_rows(rows) > 1 || km_data_is_sparse(rows) || is_fasta(rows)))
        return refuse_second_file(self, path, rows);
    return refuse(self, "%s exists and is not %s; name another %s, or replace it with --force", path, kinds[kind],
                  kind == MODEL ? "MODEL" : "file");
}

km_status check_replaceable(tool *self, const char *path, output_kind kind)
{
    struct stat file;
    if (self->follows || given(self, "force") || is_standard_output(path) || stat(path, &file) ||
        !S_ISREG(file.st_mode) || !file.st_size)
        return KM_OK;
    old_file old = {self, calloc(START_SIZE + 1, 1), .ctx = km_context_create(), .options = km_options_create()};
    const km_status status =
        old.start && old.ctx && old.options ? judge(self, &old, path, kind) : refuse(self, "out of memory");
    km_reader_free(old.reader);
    km_options_free(old.options);
    km_context_free(old.ctx);
    free(old.start);
    return status;
}
