/* kfit-mpi on two and three ranks, over the loopback interface, against kfit. */
#include "support/drawn.h"
#include "support/problem.h"

#include <string.h>

#define LAUNCH                                                                                                         \
    "mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo "         \
    "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"

/* Open MPI does not free all that it takes. */
static const char *mpirun(size_t ranks)
{
    return text_of("ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 timeout 100 " LAUNCH " --quiet -n %zu", ranks);
}

static void need_mpi(void)
{
    if (run("test -x " TOOLS_DIR "/kfit-mpi").status)
        skip();
}

static void ranks_fit_the_model_that_one_process_does(void **state)
{
    (void)state;
    static const struct {
        problem shape;
        const char *options;
    } examples[] = {
        {{700, 4, .weighted = true}, "--method krr --solver cg --lambda 0.1 -e 1e-9"},
        {{500, 4, .targets = 2}, "--method gp --solver cg -e 1e-9"},
        {{5000, 4, 2}, "--method svc -e 1e-7"},
        {{600, 4, 4}, "--method svc --probability -e 1e-7"},
        {{500, 4, 3}, "--method logistic -e 1e-10"},
        {{500, 4}, "--method pca --components 3"},
        {{6000, 4, .weighted = true}, "--method krr --nystrom 30 --memory 400K -e 1e-10"},
        {{6000, 4, 2}, "--method svc --fourier 16 --memory 400K -e 1e-7"},
        {{900, 4, 3}, "--method logistic --nystrom 20 -e 1e-10"},
        {{60, 4}, "--method gp --tune"},
    };
    need_mpi();
    for (size_t k = 0; k < COUNT(examples); k++) {
        problem data = examples[k].shape;
        data.kernel = (textbook_kernel){RBF, 0.3};
        data = make_problem(data);
        write_table(&data, "train.csv");
        const char *options = text_of("--json train.csv %s %s", table_options(&data), examples[k].options);
        const outcome alone = run_ok("kfit %s && mv train.csv.model alone", options),
                      shared = run_ok("%s kfit-mpi %s && mv train.csv.model shared", mpirun(2 + k % 2), options);
        assert_true(json_equal(json_at(json_in(shared.out), "warnings"), json_at(json_in(alone.out), "warnings")));
        assert_near(number_at(json_in(shared.out), "converged"), 1, 0);
        assert_grids_near(grid_in(run_ok("head -n 200 train.csv | kpredict --decision - shared").out, 0),
                          grid_in(run_ok("head -n 200 train.csv | kpredict --decision - alone").out, 0), 1e-4);
    }
}

static void ranks_fit_the_labels_that_one_process_does(void **state)
{
    (void)state;
    static const char *const options[] = {"-e 1e-7 --grid cost=1,10 --cv 3", "--method logistic --nystrom 8"};
    need_mpi();
    run_ok("cp \"$SOURCE\"/tests/model/kept/labels.svm .");
    for (size_t k = 0; k < COUNT(options); k++) {
        run_ok("kfit %s labels.svm alone && %s kfit-mpi %s labels.svm shared", options[k], mpirun(2), options[k]);
        assert_grids_near(grid_in(run_ok("kpredict --decision labels.svm shared | rev | cut -d, -f1-3 | rev").out, 1),
                          grid_in(run_ok("kpredict --decision labels.svm alone | rev | cut -d, -f1-3 | rev").out, 1),
                          1e-4);
    }
}

/* Between the rows stand comments, blank lines and quoted line ends. A category, a class and an index come late and
 * once, and a run of rows longer than a piece has no `gappy`. */
static void write_awkward_files(void)
{
    run_ok("awk -v OFS=, 'BEGIN { srand(1); print \"a,b,colour,gappy,value,kind\"; for (i = 1; i <= 6000; i++) {"
           "a = rand(); b = rand() * 4 - 2; v = sin(a) + b * b; if (i %% 97 == 0) print \"# a remark\\n\\n,,,,,\";"
           "print i %% 700 ? a : \"\", b, i == 5001 ? \"mauve\" : i %% 9 ? \"red\" : \"\\\"sky\\nblue\\\"\","
           "(i > 2000 && i < 2900 ? \"\" : v), i %% 800 ? v : \"\", i == 5502 ? 7 : (v > 1) } }' > awkward.csv");
    run_ok("awk 'BEGIN { srand(2); for (i = 1; i <= 6000; i++) { x = rand(); z = rand();"
           "if (i %% 97 == 0) print \"# a remark\\n\";"
           "print x + z * z, \"2:\" x, \"3:\" z (i == 5888 ? \" 0:1 40:3\" : \"\") } }' > awkward.svm");
    run_ok("awk -v OFS=, 'BEGIN { srand(3); print \"a,b,target\"; for (i = 1; i <= 6000; i++) { A += a = rand(); b = "
           "rand();"
           "print a, i %% 2900 ? i == 4321 ? 5e8 : b : -999, i %% 1900 ? a + b * b : -9999 } print A, \"\", 1 }' "
           "> strays.csv");
}

static void ranks_that_parse_their_own_pieces_fit_the_model_of_a_held_file(void **state)
{
    (void)state;
    static const char *const fits[][2] = {
        {"awkward.csv", "--target value --ignore gappy,kind --nystrom 20 -e 1e-10"},
        {"awkward.csv", "--target gappy --ignore value,kind --nystrom 20 -e 1e-10"},
        {"awkward.csv", "--target value --ignore gappy --na 7,mauve --nystrom 20 -e 1e-10"},
        {"awkward.csv", "--ignore gappy,value --missing drop --method logistic --nystrom 12 -e 1e-9"},
        {"strays.csv", "--nystrom 20 -e 1e-10"},
        {"awkward.svm", "--method krr --nystrom 12 -e 1e-10"},
        {"awkward.svm", "--method krr --scale standard --nystrom 12 -e 1e-10"},
    };
    need_mpi();
    write_awkward_files();
    for (size_t k = 0; k < COUNT(fits); k++) {
        const char *path = fits[k][0], *options = text_of("--json %s %s", fits[k][1], path);
        json_t *held = json_in(run_ok("kfit %s held", options).out);
        json_t *dealt = json_in(run_ok("%s kfit-mpi --memory 400K %s dealt", mpirun(2 + k % 2), options).out);
        assert_true(json_equal(json_at(dealt, "warnings"), json_at(held, "warnings")));
        assert_near(number_at(dealt, "rows"), number_at(held, "rows"), 0);
        assert_grids_near(grid_in(run_ok("kpredict --decision %s dealt | tail -n 1100", path).out, 0),
                          grid_in(run_ok("kpredict --decision %s held | tail -n 1100", path).out, 0), 1e-4);
    }
}

/* The faults are about a piece apart, so that several ranks meet one at once, and each rank owns the first in turn. */
static void the_first_fault_is_named_whichever_rank_parses_it(void **state)
{
    (void)state;
    const char *options = "-q --target value --nystrom 9 faulty.csv refused";
    need_mpi();
    write_awkward_files();
    for (size_t line = 3000; line < 4000; line += 250) {
        run_ok("awk 'NR >= %zu && /red/ && n++ %% 250 == 0 { $0 = $0 \",9\" } 1' awkward.csv > faulty.csv", line);
        const char *held = run_refused("7 fields", "kfit %s", options).err;
        const char *dealt = run_refused("7 fields", "%s kfit-mpi --memory 400K %s", mpirun(3), options).err;
        assert_string_equal(dealt + strlen("kfit-mpi"), held + strlen("kfit"));
    }
    run_ok("test ! -e refused");
}

static void ranks_share_folds_and_candidates(void **state)
{
    (void)state;
    static const char *const searches[] = {"--grid cost=0.5,8 --grid gamma=0.1,1,4 --cv 3", "--method krr --tune",
                                           "--method knn --cv 7",
                                           "--method krr --grid lambda=0,0.1,1 --grid gamma=0.5,2 --cv loo"};
    const problem data = make_problem((problem){200, 3, 3, .duplicates = 2});
    need_mpi();
    write_table(&data, "train.csv");
    for (size_t k = 0; k < COUNT(searches); k++) {
        const char *options = text_of("--json --threads 1 --target y1 train.csv %s",
                                      strstr(searches[k], "knn") ? "" : "--scores scores.csv");
        json_t *alone =
            json_in(run_ok("kfit --cv-predictions alone.csv %s %s && touch scores.csv && mv scores.csv alone.scores",
                           options, searches[k])
                        .out);
        json_t *shared = json_in(
            run_ok("%s kfit-mpi --cv-predictions shared.csv %s %s", mpirun(3 - k % 2), options, searches[k]).out);
        assert_true(json_equal(json_at(shared, "cv"), json_at(alone, "cv")));
        assert_true(json_equal(json_at(shared, "warnings"), json_at(alone, "warnings")));
        run_ok("cmp alone.csv shared.csv && touch scores.csv && cmp alone.scores scores.csv && rm scores.csv");
    }
}

/* The last has cells. */
static void ranks_weigh_the_members_that_one_process_does(void **state)
{
    (void)state;
    static const struct {
        size_t rows;
        const char *target, *options;
    } examples[] = {{150, "y", ""},
                    {150, "(y > 1 ? \"hi\" : y > 0 ? \"mid\" : \"lo\")", ""},
                    {900, "y", "--memory 2M --method krr"},
                    {500, "y", "--increasing b"}};
    need_mpi();
    for (size_t k = 0; k < COUNT(examples); k++) {
        draw_table("shops.csv", examples[k].rows, 1, "a,b,shop,target",
                   text_of("a = normal(); b = normal(); k = below(20); y = sin(2 * a) + b + cos(7 * k) + normal() / 2;"
                           "for (r = 0; r <= (i %% 8 == 0); r++) print a, b, \"s\" k, %s",
                           examples[k].target));
        const char *options = text_of("--auto --threads 1 %s shops.csv", examples[k].options);
        json_t *alone = report_of_fit("%s alone", options);
        json_t *shared = json_in(run_ok("%s kfit-mpi --json %s shared", mpirun(2 + k % 2), options).out);
        assert_true(json_equal(json_at(shared, "warnings"), json_at(alone, "warnings")));
        assert_near(number_at(shared, "cv.score"), number_at(alone, "cv.score"), 1e-6);
        assert_true(!strstr(examples[k].options, "memory") || number_at(shared, "cells") > 1);
        run_ok("awk -F, -v OFS=, 'NR > 1 { $1 += 0.1 } 1' shops.csv > new.csv");
        assert_grids_near(grid_in(run_ok("kpredict --decision new.csv shared").out, 0),
                          grid_in(run_ok("kpredict --decision new.csv alone").out, 0),
                          1e-4); /* members predict in single precision */
    }
}

static void an_error_on_one_rank_ends_all_with_one_message_and_no_model(void **state)
{
    (void)state;
    static const char *const failures[][2] = {
        {"absent.csv", "kfit-mpi -q absent.csv refused"},
        {"absent.csv", "kfit-mpi -q train.csv refused : -n 1 kfit-mpi -q absent.csv refused"},
        {"other rows for rank 2", "kfit-mpi -q train.csv refused : -n 1 kfit-mpi -q other.csv refused"},
        {"other rows for rank 2", "kfit-mpi -q --nystrom 5 --memory 99K big.csv refused : -n 1 kfit-mpi -q --nystrom 5 "
                                  "--memory 99K changed.csv refused"},
        {"nowhere/refused", "kfit-mpi -q train.csv nowhere/refused"},
        {"not a pipe", "kfit-mpi -q - refused"},
    };
    const problem data = make_problem((problem){200, 3});
    need_mpi();
    write_table(&data, "train.csv");
    run_ok("head -n 150 train.csv > other.csv && seq 30000 | sed 's/.*/&.5,&.25/' > big.csv && sed '12345s/25$/26/' "
           "big.csv > changed.csv");
    for (size_t k = 0; k < COUNT(failures); k++) {
        const char *talk = run_refused(failures[k][0], "%s %s", mpirun(2), failures[k][1]).err;
        assert_ptr_equal(strchr(talk, '\n'), talk + strlen(talk) - 1);
        run_ok("test ! -e refused");
    }
}

static void a_killed_rank_ends_all_with_one_message_and_no_model(void **state)
{
    (void)state;
    need_mpi();
    run_ok("\"$SOURCE/tests/ranks/kill_a_rank\" " LAUNCH);
}

static void no_other_tool_links_mpi(void **state)
{
    (void)state;
    need_mpi();
    assert_string_equal(run_ok("cd " TOOLS_DIR " && grep -l libmpi *").out, "kfit-mpi\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranks_fit_the_model_that_one_process_does),
                                       cmocka_unit_test(ranks_fit_the_labels_that_one_process_does),
                                       cmocka_unit_test(ranks_that_parse_their_own_pieces_fit_the_model_of_a_held_file),
                                       cmocka_unit_test(the_first_fault_is_named_whichever_rank_parses_it),
                                       cmocka_unit_test(ranks_share_folds_and_candidates),
                                       cmocka_unit_test(ranks_weigh_the_members_that_one_process_does),
                                       cmocka_unit_test(an_error_on_one_rank_ends_all_with_one_message_and_no_model),
                                       cmocka_unit_test(a_killed_rank_ends_all_with_one_message_and_no_model),
                                       cmocka_unit_test(no_other_tool_links_mpi)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
