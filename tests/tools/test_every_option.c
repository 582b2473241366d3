#include "support/problem.h"

#include <kernmach/options.h>

#include <string.h>

static void long_names_mean_what_their_letters_do(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"--svm-type 1 --kernel-type 1 --degree 2 --coef0 1", "-s 1 -t 1 -d 2 -r 1"},
        {"--label-weight 1=3", "-w1 3"},
        {"--libsvm-probability 1 --cache-size 1 --shrinking 0", "-b 1 -m 1 -h 0"},
        {"--libsvm-cv 3", "-v 3"},
    };
    const problem data = make_problem((problem){80, 3, 2});
    write_sparse(&data, NULL, "train.svm");
    run_ok("kgram --output long train.svm && kgram -o short train.svm && cmp long short");
    run_ok("kfit -q train.svm - > plain");
    for (size_t k = 0; k < COUNT(pairs); k++)
        run_ok(
            "kfit -q %s train.svm - > long && kfit -q %s train.svm - > short && cmp long short && ! cmp -s long plain",
            pairs[k][0], pairs[k][1]);
}

static void the_names_of_other_programs_get_a_hint(void **state)
{
    (void)state;
    static const char *const slips[][2] = {{"--C 10", "\"cost\""},
                                           {"--alpha 1", "\"lambda\""},
                                           {"--method ridge", "\"krr\""},
                                           {"--kernel gaussian", "\"rbf\""},
                                           {"--grid C=1,10", "\"cost\""},
                                           {"--kernel 'x.z'", "is dot"},
                                           {"--method svr", "is text, and numbers are needed"},
                                           {"-o m", "DATA [MODEL]"}};
    for (size_t k = 0; k < COUNT(slips); k++)
        run_refused(slips[k][1], "kfit %s \"$SOURCE/data/rings.csv\"", slips[k][0]);
    assert_contains(run_ok("kfit --method svc --no-tune \"$SOURCE/data/houses.csv\" m").err, "most have one row");
}

typedef struct {
    const char *name, *value;
    const char *command; /* with $OPTION where the option goes */
    const char *refusal; /* NULL, or the error that the command must end with if it lacks the option */
} use;

#define FIT(words) "kfit $OPTION " words " - | cksum"
#define FIT_CLASSES(words) FIT(words " classes.svm")
#define FIT_VALUES(words) FIT(words " values.svm")
#define FIT_TABLE(words) FIT(words " table.csv")
#define FILE_FROM(command) "rm -f made; " command " >/dev/null && if test -e made; then cat made; fi"
#define GRAM_OF(text) "printf '" text "' | kgram $OPTION --kernel linear -"
#define HSIC(words) "ktest hsic $OPTION table.csv " words
#define SUGGEST(words) "ksuggest $OPTION trials.csv " words
#define MERCER(words) "kmercer $OPTION " words " || test $? = 1"

static const use uses[] = {
    {"method", "knn", FIT_CLASSES("")},
    {"kernel", "linear", FIT_CLASSES("")},
    {"member", "2", "kmodel $OPTION --coefficients \"$SOURCE/tests/model/kept/members.model\""},
    {"kernel-from", "gp.model", "kgram $OPTION table.csv"},
    {"cost", "9", FIT_CLASSES("")},
    {"nu", "0.2", FIT_CLASSES("--method one-class")},
    {"false-alarm", "0.2", FIT_CLASSES("--method one-class")},
    {"epsilon", "0.5", FIT_VALUES("--method svr")},
    {"class-weight", "1=3", FIT_CLASSES("")},
    {"lambda", "3", FIT_VALUES("--method krr")},
    {"noise", "3", FIT_VALUES("--method gp")},
    {"solver", "cg", FIT_VALUES("--method krr")},
    {"likelihood", "blocks", "kfit --likelihood exact $OPTION --method gp --tune --memory 24K values.svm - | cksum",
     "past --memory"},
    {"neighbors", "2", FIT_CLASSES("--method knn")},
    {"components", "3", FIT_VALUES("--method pca")},
    {"clusters", "3", FIT_VALUES("--method kmeans")},
    {"rate", "0.001", FIT_VALUES("--method lms")},
    {"epochs", "2", FIT_VALUES("--method lms")},
    {"stochastic", NULL, FIT_VALUES("--method lms")},
    {"average", NULL, FIT_CLASSES("--method perceptron")},
    {"classify", NULL, FIT_CLASSES("--method krr")},
    {"no-intercept", NULL, FIT_VALUES("--method krr")},
    {"tolerance", "0.5", FIT_CLASSES("")},
    {"max-iterations", "3", FIT_CLASSES("")},
    {"max-time", "1e-9", FIT_VALUES("--method lms")},
    {"nystrom", "5", FIT_VALUES("--method krr")},
    {"fourier", "6", FIT_VALUES("--method krr")},
    {"auto", NULL, FIT_VALUES("--method krr")},
    {"tune", NULL, FIT_VALUES("--method gp")},
    {"no-tune", NULL, FIT_TABLE("--method krr")},
    {"grid", "cost=3,9", FIT_CLASSES("")},
    {"scores", "made", FILE_FROM(FIT_CLASSES("--grid cost=3,9"))},
    {"group", "colour", FILE_FROM("kfit $OPTION --cv 2 --cv-predictions made table.csv")},
    {"cv-predictions", "made", FILE_FROM("kfit $OPTION --cv 2 classes.svm")},
    {"increasing", "a", FIT_TABLE("--auto --target size")},
    {"decreasing", "a", FIT_TABLE("--auto --target size")},
    {"time", "a", FILE_FROM("kfit $OPTION --cv 2 --cv-predictions made table.csv")},
    {"holdout", "0.3", FIT_CLASSES("")},
    {"cv-details", NULL, FILE_FROM("kfit $OPTION --cv 2 --cv-predictions made classes.svm")},
    {"positive", "0", "kfit -q $OPTION --cv 2 --metric f1 classes.svm"},
    {"threshold", "0.2", FIT_CLASSES("")},
    {"interval", "0.9", "kpredict $OPTION table.csv gp.model"},
    {"quantiles", "0.9", "kpredict $OPTION table.csv gp.model"},
    {"terms", NULL, "kpredict $OPTION table.csv gp.model"},
    {"samples", "2", "kpredict $OPTION table.csv gp.model"},
    {"report", NULL, "kpredict $OPTION classes.svm svc.model"},
    {"cv", "2", FILE_FROM(FIT_VALUES("--method krr --grid lambda=1,2 --cv-predictions made"))},
    {"metric", "mae", "kfit $OPTION --method krr --cv 2 --json values.svm | grep -o '\"score\": [^,]*'"},
    {"x", "b", HSIC("--x a --y size")},
    {"y", "b", HSIC("--x a --y size")},
    {"column", "b", "kplot effect --column a $OPTION table.csv gp.model"},
    {"y-kernel", "linear", HSIC("--x a --y size")},
    {"permutations", "9", HSIC("--x a --y size")},
    {"exact", NULL,
     "seq 2001 | awk '{ print $1 % 7 \",\" $1 % 5 }' | ktest hsic --permutations 1 --x 1 --y 2 $OPTION -"},
    {"alpha", "0.5", HSIC("--x a --y size || test $? = 1")},
    {"bounds", "a=0:1", SUGGEST(""), "give --bounds"},
    {"maximize", NULL, SUGGEST("--bounds a=0:1")},
    {"count", "2", SUGGEST("--bounds a=0:1")},
    {"matrix", "matrix.csv", MERCER(""), "or --matrix FILE"},
    {"dim", "5", MERCER("--kernel 'exp(-dist^3)'")},
    {"domain", "5:9", MERCER("--kernel 'exp(-dist^3)'")},
    {"center", NULL, GRAM_OF("3\\n5\\n")},
    {"features", NULL, GRAM_OF("3\\n5\\n")},
    {"probability", NULL, FIT_CLASSES("")},
    {"decision", NULL, "kpredict classes.svm svc.model $OPTION"},
    {"std", NULL, "kpredict $OPTION table.csv gp.model"},
    {"explain", NULL, "kpredict $OPTION table.csv gp.model"},
    {"direction", "up", "kpredict --top 2 $OPTION table.csv gp.model"},
    {"row", "2", "kplot explain $OPTION table.csv gp.model"},
    {"importance", NULL, "kpredict $OPTION table.csv gp.model"},
    {"keep", "colour", "kpredict $OPTION table.csv gp.model"},
    {"spreadsheet", NULL, "sed 's/red/=red/' table.csv | kpredict $OPTION --keep colour - gp.model"},
    {"on-error", "blank", "printf '1 1:x\\n1 1:2\\n' | kpredict $OPTION --format libsvm - svc.model",
     "is not a finite number"},
    {"model-format", "libsvm", FIT_CLASSES("")},
    {"force", NULL, "echo precious > made; kfit $OPTION classes.svm made && cat made", "replace it with --force"},
    {"repair", "clip", FILE_FROM("{ " MERCER("--matrix matrix.csv -o made") "; }"), "go together"},
    {"output", "made", FILE_FROM(GRAM_OF("3\\n5\\n"))},
    {"output-format", "libsvm", "kgram $OPTION classes.svm"},
    {"coefficients", NULL, "kmodel $OPTION svc.model"},
    {"points", NULL, "kmodel $OPTION svc.model"},
    {"weights", NULL, "kmodel $OPTION svc.model"},
    {"onnx", "-", "kmodel $OPTION svc.model | cksum"},
    {"top", "1", "kmodel --weights $OPTION svc.model"},
    {"target", "colour", FIT_TABLE("")},
    {"labels", "reversed", "cut -d' ' -f1 classes.svm | tac >reversed; " FIT_CLASSES("")},
    {"class", "third=values.svm", FIT("--class first=classes.svm --class second=classes.svm")},
    {"ignore", "a", FIT_TABLE("")},
    {"categorical", "x", "printf 'x\\n3\\n5\\n3\\n' | kgram $OPTION -"},
    {"weight", "weight", FIT_TABLE("")},
    {"errors", "weight", FIT_TABLE("--method gp --target size")},
    {"scale", "minmax", FIT_TABLE("")},
    {"scale-from", "ranges", "printf 'x\\n0 1\\n2 -4 4\\n' > ranges; " FIT_CLASSES("")},
    {"save-scale", "made", FILE_FROM("kfit $OPTION classes.svm -")},
    {"na", "5", GRAM_OF("a,b\\n3,1\\n5,2\\n9,4\\n")},
    {"date-format", "%Y%m%d", GRAM_OF("a\\n20240301\\n20240315\\n")},
    {"missing", "drop", GRAM_OF("a,b\\n3,1\\n5,\\n9,4\\n")},
    {"format", "csv", "printf '1 1:2\\n1 1:3\\n' | kgram $OPTION --kernel linear --no-header -"},
    {"header", NULL, GRAM_OF("3\\n5\\n9\\n")},
    {"no-header", NULL, "printf 'a\\nb\\nb\\n' | kgram $OPTION -"},
    {"separator", "x", GRAM_OF("3x1\\n5x7\\n")},
    {"decimal", ",", GRAM_OF("3,1\\n5,7\\n")},
    {"skip", "1", GRAM_OF("3\\n5\\n9\\n")},
    {"encoding", "utf-16le", GRAM_OF("3\\0\\n\\0005\\0\\n\\0"), "give --encoding"},
    {"svm-type", "1", FIT_CLASSES("")},
    {"kernel-type", "0", FIT_CLASSES("")},
    {"gamma", "2", FIT_CLASSES("")},
    {"degree", "2", FIT_CLASSES("-t 1")},
    {"coef0", "2", FIT_CLASSES("-t 1")},
    {"label-weight", "1=3", FIT_CLASSES("")},
    {"cache-size", "0.01", FIT("wide.svm")},
    {"shrinking", "0", FIT("-c 10 many.svm")},
    {"libsvm-probability", "1", FIT_CLASSES("")},
    {"libsvm-cv", "2", "kfit $OPTION classes.svm"},
    {"json", NULL, "kmodel $OPTION svc.model"},
    {"verbose", NULL, "kfit $OPTION table.csv made 2>&1 | wc -l"},
    {"quiet", NULL, "kfit $OPTION table.csv made 2>&1 | wc -l"},
    {"digits", "3", "kgram $OPTION classes.svm"},
    {"seed", "1", FIT_VALUES("--method krr --fourier 6")},
    {"threads", "3",
     "for i in {1..40}; do cat classes.svm; done > many.svm; mkfifo rows; kgram --threads 2 $OPTION many.svm > rows & "
     "exec 3< rows; head -c 100000 <&3 > /dev/null; ls /proc/$!/task | wc -l; cat <&3 > /dev/null; rm rows"},
    {"memory", "20K", FIT_VALUES("--method krr")},
    {"device", "cuda",
     "{ CUDA_VISIBLE_DEVICES= kgram $OPTION classes.svm || test $? = 2; } 2>&1 | sed -n '/--device cuda: /p'"},
    {"help", NULL, "kmodel $OPTION", "a file is missing"},
    {"help-all", NULL, "kmodel $OPTION", "a file is missing"},
    {"version", NULL, "kmodel $OPTION", "a file is missing"},
};

static void write_inputs(void)
{
    const problem classes = make_problem((problem){60, 3, 2}), values = make_problem((problem){60, 3});
    const problem wide = make_problem((problem){700, 70, 2}), many = make_problem((problem){3000, 2, 2});
    write_sparse(&classes, NULL, "classes.svm");
    write_sparse(&values, NULL, "values.svm");
    write_sparse(&wide, NULL, "wide.svm");
    write_sparse(&many, NULL, "many.svm");
    write_file("matrix.csv", "1,2\n2,1\n");
    write_file("trials.csv", "a,loss\n0.1,5\n0.3,2\n0.5,1\n0.7,3\n0.9,7\n0.2,3\n0.6,2\n");
    run_ok("cp \"$SOURCE/tests/model/kept/table.csv\" . && kfit -t 0 classes.svm svc.model && "
           "kfit --method gp --target size table.csv gp.model");
}

static const use *use_of(const char *name)
{
    for (size_t k = 0; k < COUNT(uses); k++)
        if (!strcmp(uses[k].name, name))
            return &uses[k];
    fail_msg("--%s needs a row in `uses`", name);
    return uses;
}

#define WITHOUT_TIMES "sed 's/, after [0-9.]* s$//'"

/* What is wrong with the option's effect, or NULL. */
static const char *fault_of(const use *test)
{
    const char *const shell = "OPTION='%s'; (%s) | " WITHOUT_TIMES;
    const outcome without = run(shell, "", test->command),
                  with = run(shell, text_of("--%s %s", test->name, test->value ? test->value : ""), test->command);
    if (with.status)
        return with.err;
    if (!*with.out)
        return "there is no output";
    if (test->refusal)
        return without.status && strstr(without.err, test->refusal) ? NULL : text_of("no refusal: %s", without.err);
    if (without.status)
        return text_of("without the option: %s", without.err);
    if (!strcmp(with.out, without.out))
        return "the option changes nothing";
    return strcmp(run(shell, "", test->command).out, without.out) != 0 ? "the output varies by itself" : NULL;
}

/* A command prints something else with the option. Without it, it prints the same twice, so the option is the cause. */
static void every_option_changes_a_result(void **state)
{
    (void)state;
    size_t count = 0, faults = 0;
    write_inputs();
    for (const km_option *option = km_option_at(0); option; option = km_option_at(++count)) {
        const char *fault = fault_of(use_of(option->name));
        if (fault)
            print_error("--%s: %.300s\n", option->name, fault);
        faults += fault != NULL;
    }
    assert_int_equal(faults, 0);
    assert_int_equal(count, COUNT(uses));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(long_names_mean_what_their_letters_do),
                                       cmocka_unit_test(the_names_of_other_programs_get_a_hint),
                                       cmocka_unit_test(every_option_changes_a_result)};
    return RUN_IN_FOLDER(tests);
}
