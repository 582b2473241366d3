/* A kernel expression: bound to a table and to sparse rows, printed, parsed again, proved and evaluated. */
#include "harness.h"

#include "api/kernels/prepare.h"
#include "kernel/proof/prove.h"
#include "options/options.h"

#include <string.h>

static const char *const files[] = {
    "a,b,text,label\n0.5,-1,acgta,1\n2,0,cgtac,2\n0,3,a,1\n",
    "1 1:0.5 3:-1\n2 2:2\n1\n",
};

static const km_data *data_at(size_t index, const km_options *options)
{
    static km_data *data[KM_COUNT(files)];
    if (!data[index]) {
        MEMORY_FILE(file, files[index], strlen(files[index]));
        REQUIRE(succeeds(km_data_read(context(), file.path, options, &data[index])));
    }
    return data[index];
}

static void require_same_reading(km_arena *arena, const km_prepared *prepared)
{
    km_expression again;
    km_proof proofs[2];
    REQUIRE(succeeds(km_expression_parse(context(), arena, prepared->kernel.text, &again)));
    REQUIRE(succeeds(km_expression_bind(context(), arena, &again, &prepared->kernel.parametrised.layout, NULL)));
    const char *text = km_node_print(arena, again.root);
    REQUIRE(text && !strcmp(text, prepared->kernel.text));
    REQUIRE(succeeds(
        km_prove(context(), arena, &prepared->kernel.expression, (km_premises){.dimension = true}, &proofs[0])));
    REQUIRE(succeeds(km_prove(context(), arena, &again, (km_premises){.dimension = true}, &proofs[1])));
    REQUIRE(proofs[0].proved == proofs[1].proved && (proofs[0].proved || proofs[0].obstacle));
}

static void try_on(const km_data *data, const km_options *options)
{
    KM_SCRATCH(scratch);
    km_prepared prepared;
    km_report *report = NULL;
    if (!succeeds(km_prepare(context(), &scratch, data, options, (km_needs){0}, &prepared)))
        return;
    require_same_reading(&scratch, &prepared);
    if (is_cheap(prepared.kernel.expression.root) &&
        succeeds(km_mercer_kernel(context(), data, options, NULL, &report)))
        consume(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    KM_SCRATCH(scratch);
    const char *source = km_clone_text(&scratch, (const char *)bytes, size);
    REQUIRE(source);
    if (!*source)
        return 0;
    km_options *options = OPTIONS("kernel", source);
    for (size_t i = 0; i < KM_COUNT(files); i++)
        try_on(data_at(i, options), options);
    km_options_free(options);
    return 0;
}
