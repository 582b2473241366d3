/* A model file: loaded, reported, applied to rows made to suit it, and saved in both formats. */
#include "harness.h"

#include "model/model.h"

#include <string.h>
#include <zlib.h>

enum { MOST_FEATURES_TO_USE = 1000 };

static const char *rows_for(km_arena *arena, const km_schema *schema)
{
    static const char *const values[] = {"1", "-2.5", "0"}, *const dates[] = {"2024-03-09", "14:30", "31/12/2024"};
    km_buffer text = {.arena = arena};
    for (size_t i = 0; i < KM_COUNT(values); i++) {
        for (size_t c = 0; c < schema->column_count; c++)
            km_append(&text, "%s%s", c ? "," : "",
                      schema->columns[c].role == KM_ROLE_STRING ? "acgtac"
                      : schema->columns[c].notation.date_format ? dates[i]
                                                                : values[i]);
        for (size_t index = !schema->precomputed; index <= 6 && schema->sparse; index++)
            km_append(&text, " %zu:%s", index, values[i]);
        km_append(&text, "\n");
    }
    REQUIRE(!arena->failed);
    return text.text;
}

static void predict(km_arena *arena, const km_model *model)
{
    const char *rows = rows_for(arena, &model->schema), *format = model->schema.sparse ? "libsvm" : "csv";
    const char *probability = model->decoder.calibration && model->decoder.rule != KM_RULE_VALUES ? "" : NULL;
    MEMORY_FILE(file, rows, strlen(rows));
    km_options *ways[] = {
        OPTIONS("format", format, "no-header", "", "on-error", "blank"),
        OPTIONS("format", format, "no-header", "", "json", "", "decision", "class", "probability", probability),
    };
    for (size_t i = 0; i < KM_COUNT(ways); i++) {
        predict_file(model, file.path, ways[i]);
        km_options_free(ways[i]);
    }
}

static void inspect(const km_model *model)
{
    km_options *options = OPTIONS("digits", "6");
    km_report *report = NULL;
    REQUIRE(succeeds(km_model_report(context(), model, &report)));
    consume(report);
    for (km_model_part part = KM_COEFFICIENTS; part <= KM_WEIGHTS; part++)
        REQUIRE(succeeds(km_model_write_part(context(), model, part, options, sink())) || part == KM_WEIGHTS);
    km_options_free(options);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    KM_SCRATCH(scratch);
    uint8_t *copy = km_clone(&scratch, bytes, size, 1);
    km_model *model = NULL;
    km_expression kernel;
    uint32_t crc = 0;
    REQUIRE(copy);
    if (CHECKSUM && size >= sizeof crc) { /* or no mutation would get past it */
        crc = (uint32_t)crc32_z(0, copy, size - sizeof crc);
        memcpy(copy + size - sizeof crc, &crc, sizeof crc);
    }
    MEMORY_FILE(file, copy, size);
    if (!succeeds(km_model_load(context(), file.path, &model)))
        return 0;
    inspect(model);
    REQUIRE(succeeds(km_member_kernel(context(), &scratch, model, model->members, &kernel)));
    if (is_cheap(kernel.root) && (model->schema.features <= MOST_FEATURES_TO_USE || kernel.root->kind == KM_NODE_NAMED))
        predict(&scratch, model);
    REQUIRE(survives_saving(model, "kernmach"));
    survives_saving(model, "libsvm");
    km_model_free(model);
    return 0;
}
