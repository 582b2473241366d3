/* A file that is large beside --memory gives the model, the warnings and the errors that it gives when it is held. */
#include "support/shell.h"

#define SMALL "--memory 400K"

/* What a sample would miss comes late, and once: a category, a class, a fraction, and a column's only value. */
static int write_inputs(void **state)
{
    if (enter_folder(state))
        return 1;
    run_ok("awk -v OFS=, 'BEGIN { srand(1); print \"id,a,b,colour,rare,w,value,kind\"; for (i = 1; i <= 9000; i++) {"
           "a = 100 + i / 900 + rand(); b = rand() * 4 - 2; v = sin(a) + b * b;"
           "print i, i %% 700 ? a : \"\", b, i == 8001 ? \"mauve\" : i %% 3 ? \"red\" : \"blue\", i == 7007 ? 5 : \"\","
           "i %% 5, i %% 800 == 1 ? \"\" : v, i == 8502 ? 7 : (v > 1) } }' > table.csv");
    run_ok("awk 'BEGIN { srand(2); for (i = 1; i <= 9000; i++) { x = rand(); z = rand();"
           "print (x + z > 1), \"2:\" x, (i > 6000 ? \"3:\" z : \"5:\" z) (i == 8888 ? \" 0:1 40:3\" : \"\") } }' > "
           "sparse.svm");
    run_ok("awk 'BEGIN { srand(3); for (i = 1; i <= 5000; i++) { s = i == 4444 ? \"N\" : \"\"; for (k = 0; k < 12; k++)"
           "s = s substr(\"ACGT\", 1 + int(4 * rand()), 1); print \">s\" i, (s ~ /AC/); print s } }' > genes.fasta");
    run_ok("kgram --kernel 'map(x[1], x[2], x[1]*x[2])' --features --ignore id,colour,rare,w,value,kind -o matrix.npy "
           "table.csv");
    /* Columns that few rows fill, more categories than a sample shows, and a decimal comma that comes late. */
    run_ok("awk 'BEGIN { srand(4); print \"a;b;shop;few;y\"; for (i = 1; i <= 12000; i++) { a = int(9 * rand()); shop "
           "= int(3000 * rand());"
           "print (i < 9000 ? a : a \",5\") \";\" (i %% 12 ? \"\" : i %% 7) \";s\" shop \";\" (i %% 60 ? \"\" : a + i "
           "%% 61) \";\" (shop %% 97 + a) } }' > shops.csv");
    return 0;
}

static const char *schema_of(const char *model)
{
    return run_ok("sed -n 2p %s | grep -aoE '\"(levels|classes)\": "
                  "?\\[[^]]*\\]|\"(role|alphabet|features|zero_based)\":[^,}]*'",
                  model)
        .out;
}

static void a_streamed_file_gives_the_model_of_a_held_one(void **state)
{
    (void)state;
    static const char *const fits[][2] = {
        {"table.csv", "--target value --ignore kind --weight w --nystrom 20 -e 1e-10"},
        {"table.csv", "--target value --ignore kind,rare --missing drop --scale minmax --fourier 30 -e 1e-10"},
        {"table.csv", "--ignore value --method krr --classify --nystrom 20 -e 1e-10"},
        {"table.csv", "--ignore value --weight w --method logistic --nystrom 12 -e 1e-9"},
        {"table.csv", "--target value --ignore kind --method svr --nystrom 12 -e 1e-6"},
        {"table.csv", "--ignore value,kind --method pca --fourier 12"},
        {"shops.csv", "--method krr --target few --ignore b,shop,y --scale none --nystrom 9 -e 1e-10"},
        {"shops.csv", "--method krr --ignore few,shop --missing drop --nystrom 20 -e 1e-10"},
        {"shops.csv", "--method krr --ignore few,b --kernel linear --nystrom 20 -e 1e-10"},
        {"table.csv", "--target value --ignore kind --categorical w --nystrom 20 -e 1e-10"},
        {"table.csv",
         "--target value --ignore kind --kernel 'on(spectrum(1), w) + on(rbf(1), b)' --nystrom 20 -e 1e-10"},
        {"sparse.svm", "--scale standard --nystrom 12 -e 1e-6"},
        {"genes.fasta", "--method krr --kernel 'mismatch(3, 1)' --nystrom 12 -e 1e-10"},
        {"matrix.npy", "--kernel 'rbf(0.1)' --nystrom 20 -e 1e-10"},
    };
    for (size_t k = 0; k < COUNT(fits); k++) {
        const char *path = fits[k][0], *options = fits[k][1];
        const outcome held = run_ok("kfit --json %s %s held 2> said && sort said >&2", options, path);
        const outcome streamed = run_ok("kfit --json " SMALL " %s %s streamed 2> said && sort said >&2", options, path);
        assert_string_equal(streamed.err, held.err);
        assert_string_equal(schema_of("streamed"), schema_of("held"));
        assert_near(number_at(json_in(streamed.out), "rows"), number_at(json_in(held.out), "rows"), 0);
        assert_grids_near(grid_in(run_ok("kpredict --decision %s streamed | tail -n 1100", path).out, 0),
                          grid_in(run_ok("kpredict --decision %s held | tail -n 1100", path).out, 0), 1e-4);
        run_refused("set TMPDIR", "TMPDIR=absent kfit " SMALL " %s %s streamed", options, path);
    }
}

static void a_pipe_gives_the_bytes_of_a_file_and_leaves_nothing(void **state)
{
    (void)state;
    const char *fit = "TMPDIR=spare kfit -q " SMALL " --target value --nystrom 20";
    run_ok("mkdir spare && %s table.csv file && gzip < table.csv | %s - pipe && %s <(cat table.csv) named", fit, fit,
           fit);
    run_ok("cmp file pipe && cmp file named && rmdir spare");
}

/* The limit on the size of a file leaves room for the spool, which has one feature, but not for the parsed rows. */
static void a_disk_too_small_for_the_parsed_rows_changes_nothing(void **state)
{
    (void)state;
    const char *fit = "kfit -q " SMALL " --target value --ignore id,a,colour,rare,w,kind --nystrom 5 table.csv";
    run_ok("%s roomy && (trap '' XFSZ && ulimit -f 400 && %s tight) && cmp roomy tight", fit, fit);
}

static void a_late_fault_is_named_as_when_the_file_is_held(void **state)
{
    (void)state;
    static const char *const edits[] = {"8765s/,/,x/", "8765s/,/,,/", "8765s/,[0-9],\\([^,]*,[0-9]\\)$/,-1,\\1/",
                                        "8765s/,[^,]*,\\([0-9]\\)$/,high,\\1/"};
    for (size_t k = 0; k < COUNT(edits); k++) {
        const char *fit = text_of(
            "sed '%s' table.csv | kfit -q --method krr --target value --weight w --nystrom 9 - refused", edits[k]);
        const char *held = run_refused("standard input:8765", "%s 2>&1 | tail -n 1 >&2", fit).err;
        assert_string_equal(run_refused("", "%s " SMALL " 2>&1 | tail -n 1 >&2", fit).err, held);
    }
    run_ok("test ! -e refused");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_streamed_file_gives_the_model_of_a_held_one),
                                       cmocka_unit_test(a_pipe_gives_the_bytes_of_a_file_and_leaves_nothing),
                                       cmocka_unit_test(a_disk_too_small_for_the_parsed_rows_changes_nothing),
                                       cmocka_unit_test(a_late_fault_is_named_as_when_the_file_is_held)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, write_inputs, leave_folder);
}
