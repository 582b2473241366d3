#include "harness.h"

#include "kernel/named.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void give_up(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold; the last error was: %s\n", file, line, condition,
            km_context_error(context()));
    abort();
}

static bool is_printable(const char *text)
{
    for (const char *c = text; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == 0x7f)
            return false;
    return *text && km_is_utf8(text);
}

static bool hear(void *user, km_event event, const char *text, double done)
{
    (void)user;
    (void)event;
    (void)done;
    REQUIRE(is_printable(text));
    return false;
}

km_context *context(void)
{
    static km_context *ctx;
    if (!ctx) {
        ctx = km_context_create();
        if (!ctx)
            abort();
        km_context_set_threads(ctx, 1);
        km_context_set_memory(ctx, 16 << 20);
        km_context_set_callback(ctx, hear, NULL);
    }
    return ctx;
}

bool succeeds(km_status status)
{
    REQUIRE(status == KM_OK || is_printable(km_context_error(context())));
    return status == KM_OK;
}

km_options *options_from(const char *const *words)
{
    km_options *options = km_options_create();
    REQUIRE(options && succeeds(km_options_set(context(), options, "no-tune", NULL)));
    for (; *words; words += 2)
        REQUIRE(!words[1] || succeeds(km_options_set(context(), options, words[0], *words[1] ? words[1] : NULL)));
    return options;
}

memory_file memory_file_of(const void *bytes, size_t size)
{
    memory_file file = {memfd_create("fuzz", 0)};
    REQUIRE(file.descriptor >= 0 && write(file.descriptor, bytes, size) == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

void memory_file_close(memory_file *file)
{
    close(file->descriptor);
}

km_output *sink(void)
{
    static km_output *output;
    REQUIRE(output || succeeds(km_output_open(context(), "/dev/null", &output)));
    return output;
}

void consume(km_report *report)
{
    REQUIRE(km_report_json(report, 17));
    km_report_free(report);
}

static bool is_costly(const km_node *node)
{
    const double largest = km_node_is(node, "mismatch") ? 3 : 8;
    bool costly = false;
    for (size_t k = 0; k < node->count && node->object; k++)
        costly |= node->children[k]->value > largest;
    return costly;
}

bool is_cheap(const km_node *kernel)
{
    return !km_node_any(kernel, is_costly);
}

static size_t predict_pieces(km_reader *reader, km_predictor *predictor)
{
    size_t count = 0;
    km_report *report = NULL;
    REQUIRE(succeeds(km_predictor_write_header(predictor, km_reader_heading(reader), sink())));
    for (const km_data *rows = NULL;;) {
        if (!succeeds(km_reader_next(context(), reader, &rows)))
            return SIZE_MAX;
        if (!rows)
            break;
        const bool predicted = succeeds(km_predict(predictor, rows));
        REQUIRE(succeeds(km_predictor_write(predictor, rows, sink())));
        if (!predicted)
            return SIZE_MAX;
        REQUIRE(km_predicted_rows(predictor) == km_data_rows(rows));
        count += km_data_rows(rows);
    }
    REQUIRE(succeeds(km_predictor_report(predictor, &report)));
    consume(report);
    return count;
}

size_t predict_file(const km_model *model, const char *path, const km_options *options)
{
    km_reader *reader = NULL;
    km_predictor *predictor = NULL;
    const bool ready = succeeds(km_reader_open(context(), path, options, model, &reader)) &&
                       succeeds(km_predictor_create(context(), model, km_reader_heading(reader), options, &predictor));
    const size_t count = ready ? predict_pieces(reader, predictor) : SIZE_MAX;
    km_predictor_free(predictor);
    km_reader_free(reader);
    return count;
}

bool survives_saving(const km_model *model, const char *format)
{
    MEMORY_FILE(file, "", 0);
    km_options *options = OPTIONS("model-format", format);
    km_output *output = NULL;
    km_model *loaded = NULL;
    /* An output replaces a file by renaming, which one in memory does not allow, so it takes a device's place. */
    REQUIRE(succeeds(km_output_open(context(), "/dev/null", &output)));
    REQUIRE(dup2(file.descriptor, fileno(km_output_stream(output))) >= 0);
    const bool saved = succeeds(km_model_save(context(), model, options, output));
    km_output_free(output);
    REQUIRE(!saved || succeeds(km_model_load(context(), file.path, &loaded)));
    km_model_free(loaded);
    km_options_free(options);
    return saved;
}
