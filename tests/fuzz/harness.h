/* What the fuzz targets share. An input may be refused; it may not crash, leak, hang or break a REQUIRE. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "kernel/expression.h"

#include <kernmach/kernmach.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *condition, const char *file, int line);

/* On one thread, and requiring that every message is printable. It lasts for the whole run. */
km_context *context(void);
/* Whether a call went well. If not, it must have left a printable message. */
bool succeeds(km_status status);

/* From names and values in turn. A flag's value is "", and a NULL value leaves the option out. */
#define OPTIONS(...) options_from((const char *const[]){__VA_ARGS__, NULL})
km_options *options_from(const char *const *words);

typedef struct {
    int descriptor;
    char path[32];
} memory_file;

memory_file memory_file_of(const void *bytes, size_t size);
void memory_file_close(memory_file *file);
#define MEMORY_FILE(name, bytes, size)                                                                                 \
    memory_file name __attribute__((cleanup(memory_file_close))) = memory_file_of((bytes), (size))

/* An output that keeps nothing. It lasts for the whole run. */
km_output *sink(void);
/* Prints a report, and frees it. */
void consume(km_report *report);

/* Whether a bound kernel is quick on short strings and small graphs. */
bool is_cheap(const km_node *kernel);
/* Streams a file through a model as kpredict does. Returns the rows predicted, or SIZE_MAX after an error. */
size_t predict_file(const km_model *model, const char *path, const km_options *options);
/* Saves a model, and requires that it loads again. False if the format cannot hold it. */
bool survives_saving(const km_model *model, const char *format);

#endif
