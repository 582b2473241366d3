/* The models in kept/ must always load and predict the same, so they are never made anew: a new format or method adds
 * its own. NAME.model was fitted to the input that is listed here, and NAME.expected is what kpredict then printed. */
#include "support/shell.h"

#include <kernmach/model.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define KEPT SOURCE_DIR "/tests/model/kept/"

static const struct {
    const char *name, *input, *options;
    bool single; /* it has members in single precision, which each CPU rounds in its own way */
} kept[] = {
    {"svc", "table.csv", ""},
    {"nu-svc", "table.csv", ""},
    {"svr", "table.csv", ""},
    {"clocks", "clocks.csv", ""},
    {"strays", "strays.csv", ""},
    {"fingerprint", "strays.csv", ""},
    {"nu-svr", "table.csv", ""},
    {"one-class", "table.csv", "--probability"},
    {"false-alarm", "table.csv", "--probability"},
    {"krr", "table.csv", ""},
    {"lms", "table.csv", ""},
    {"perceptron", "table.csv", ""},
    {"logistic", "table.csv", "--probability"},
    {"poisson", "table.csv", ""},
    {"gp", "table.csv", "--std"},
    {"gp-patches", "table.csv", "--std"},
    {"gp-errors", "table.csv", "--interval 0.9"},
    {"gp-targets", "table.csv", "--std --interval 0.9"},
    {"linear-gp", "table.csv", "--std"},
    {"linear-sparse", "sparse.svm", ""},
    {"linear-string", "strings.csv", "--probability"},
    {"knn", "table.csv", "--probability"},
    {"lwr", "table.csv", ""},
    {"pca", "table.csv", ""},
    {"kmeans", "table.csv", ""},
    {"probability", "table.csv", "--probability"},
    {"sparse", "sparse.svm", ""},
    {"libsvm", "sparse.svm", "--probability"},
    {"precomputed", "precomputed.svm", ""},
    {"string", "strings.csv", ""},
    {"graph", "graphs", ""},
    {"nystrom", "table.csv", ""},
    {"fourier", "table.csv", ""},
    {"auto", "table.csv", "--probability"},
    {"members", "table.csv", "--probability"},
    {"cells", "table.csv", ""},
    {"soft-cells", "table.csv", ""},
    {"committee", "shops.csv", ""},
    {"committee-classes", "shops.csv", "--probability"},
    {"uncertain", "orders.csv", "--interval 0.8 --quantiles 0.5", true},
    {"sets", "orders.csv", "--probability --interval 0.9", true},
    {"stores", "orders.csv", "--interval 0.8", true},
    {"declared", "declared.arff", ""},
    {"robust", "table.csv", ""},
    {"rank", "table.csv", ""},
    {"sparse-rank", "sparse.svm", ""},
    {"sparse-minmax", "sparse.svm", "--probability"},
    {"labels", "labels.svm", "--probability"},
    {"label-columns", "labels.csv", "--probability"},
    {"residues", "residues.fa", ""},
    {"letters", "residues.fa", ""},
    {"twins", "twins.csv", ""},
    {"bounds", "bounds.csv", ""},
    {"business", "business.csv", ""},
    {"trend", "business.csv", ""},
    {"words", "prose.csv", ""},
    {"aligned", "residues.fa", ""},
    {"strands", "strings.csv", ""},
    {"bonds", "bonds", ""},
    {"auto-text", "listings.csv", ""},
    {"named", "places.csv", ""},
};

static void kept_models_predict_as_they_did(void **state)
{
    (void)state;
    for (size_t k = 0; k < COUNT(kept); k++) {
        char *found = text_of("%s", run_ok("cd \"$SOURCE/tests/model/kept\" && kpredict --decision %s %s %s.model",
                                           kept[k].options, kept[k].input, kept[k].name)
                                        .out);
        char *expected = text_of("%s", read_file(text_of(KEPT "%s.expected", kept[k].name)));
        while (found && expected) {
            const char *field = strsep(&found, ",\n"), *right = strsep(&expected, ",\n");
            char *end = NULL;
            const double number = strtod(right, &end);
            if (end > right && !*end)
                assert_near(strtod(field, NULL), number, kept[k].single ? 1e-4 * (1 + fabs(number)) : 1e-9);
            else
                assert_string_equal(field, right);
        }
        assert_true(!found && !expected);
    }
}

static void assert_refused(km_context *ctx, const char *bytes, size_t size, const char *words)
{
    km_model *model = NULL;
    FILE *file = fopen("damaged", "w");
    assert_true(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
    assert_int_equal(km_model_load(ctx, "damaged", &model), KM_EDATA);
    assert_null(model);
    assert_contains(km_context_error(ctx), words);
    assert_int_equal(remove("damaged"), 0);
}

/* libsvm's format has no checksum, so only a cut shows there, and only before the last line. */
static void a_cut_or_altered_model_is_refused(void **state)
{
    (void)state;
    km_context *ctx = km_context_create();
    for (size_t k = 0; k < COUNT(kept); k++) {
        const char *path = text_of(KEPT "%s.model", kept[k].name);
        struct stat file;
        assert_int_equal(stat(path, &file), 0);
        const size_t size = (size_t)file.st_size;
        const bool native = strcmp(kept[k].name, "libsvm") != 0;
        char *bytes = memcpy(zeroed(size + 1, 1), read_file(path), size);
        const size_t end = native ? size : (size_t)((char *)memrchr(bytes, '\n', size - 1) - bytes) + 2;
        for (size_t at = 0; at < end; at += at < 20 || at + 45 > size || !native ? 1 : 37) {
            assert_refused(ctx, bytes, at, at ? "cut" : "empty");
            bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
            if (native)
                assert_refused(ctx, bytes, size, "altered");
            bytes[at] = (char)(bytes[at] ^ 1 << at % 8);
        }
        if (native)
            assert_refused(ctx, bytes, size + 1, "altered");
    }
    km_context_free(ctx);
}

static void a_libsvm_model_that_makes_no_sense_is_refused(void **state)
{
    (void)state;
    static const char *const edits[][2] = {{"s/^rho [^ ]*/rho nan/", "rho"},
                                           {"s/^label .*/label 1 1 2/", "repeats"},
                                           {"s/^nr_class.*/nr_class 2/", "rho"},
                                           {"s/^total_sv .*/total_sv 999/", "total_sv"},
                                           {"/^gamma/d", "gamma"},
                                           {"s/^SV/extra 1\\nSV/", "unknown key"},
                                           {"$s/^[^ ]*/inf/", "finite"},
                                           {"s/rbf/wave/", "unknown type"},
                                           {"/^probB/d", "probB"}};
    for (size_t k = 0; k < COUNT(edits); k++)
        run_refused(edits[k][1], "sed '%s' \"$SOURCE/tests/model/kept/libsvm.model\" | kmodel -", edits[k][0]);
}

static void a_model_may_be_gzipped_but_not_swapped_with_the_data(void **state)
{
    (void)state;
    run_ok("cp \"$SOURCE\"/tests/model/kept/{svc.model,table.csv} . && gzip -k svc.model && cmp <(kmodel svc.model) "
           "<(kmodel svc.model.gz)");
    run_refused("cut", "head -c -5 svc.model.gz | kmodel -");
    run_refused("DATA comes first", "kpredict svc.model table.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kept_models_predict_as_they_did),
                                       cmocka_unit_test(a_cut_or_altered_model_is_refused),
                                       cmocka_unit_test(a_libsvm_model_that_makes_no_sense_is_refused),
                                       cmocka_unit_test(a_model_may_be_gzipped_but_not_swapped_with_the_data)};
    return RUN_IN_FOLDER(tests);
}
