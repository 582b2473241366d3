/* Column names that differ only by letter case are different columns, wherever one is named. */
#include "support/library.h"

#include <string.h>

#define ROWS "1,20,0.5,3\n2,10,1.5,5\n4,50,0.25,4\n7,30,2,9\n5,70,1,1\n3,40,3,6\n"

static void write_tables(void)
{
    write_file("twins", "Var.Maxis,Var.maxis,é,É\n" ROWS);
    write_file("apart", "p,q,r,s\n" ROWS);
}

/* Each command must print the same for both tables, with $P, $Q, $R and $S as the names of the four columns. */
static void an_exact_name_wins(void **state)
{
    (void)state;
    const char *const commands[] = {
        "kfit -q --target $R --ignore $Q $T m && kpredict $T m",
        "kfit -q --target $S --ignore $P --weight $R $T m && kpredict $T m",
        "kfit -q --target $R --categorical $Q $T m && kpredict $T m",
        "kfit -q --target $R --kernel \"on(linear, $P) + 3*on(rbf, $Q, $S)\" $T m && kpredict $T m",
        "kfit -q --target $R $T m && awk -F, -v OFS=, '{print $4, $2, $1}' $T | kpredict - m",
        "kfit -q --target $R --kernel \"on(rbf, $P)\" $T m && kgram --kernel-from m $T",
        "kfit -q --target $R $T m && kpredict --keep $Q,$S,$P $T m | sed 1d",
        "kgram --kernel \"x[$P]*z[$P] + 2*x[$S]*z[$S]\" $T",
        "kgram --kernel \"on(spectrum(1), $Q)\" $T",
        "awk -F, -v OFS=, '{print $2, $1, $4, $3}' $T | kgram --kernel linear - $T",
        "awk -F, -v OFS=, '{print $2, $1, $4, $3}' $T | ktest mmd $T -",
        "ktest hsic --x $P --y $Q $T",
        "ksuggest --bounds $P=0:9,$Q=0:90 --target $R $T | sed 1d"};
    write_tables();
    for (size_t i = 0; i < COUNT(commands); i++)
        assert_string_equal(run_ok("T=twins P=Var.Maxis Q=Var.maxis R=é S=É; %s", commands[i]).out,
                            run_ok("T=apart P=p Q=q R=r S=s; %s", commands[i]).out);
}

static void a_third_spelling_is_refused(void **state)
{
    (void)state;
    const char *const both = "could be \"Var.Maxis\" or \"Var.maxis\"";
    write_tables();
    run_refused(both, "kfit --target VAR.MAXIS twins m");
    run_refused(both, "kgram --kernel 'on(linear, var.maxis)' twins");
    run_ok("sed 1s/p/VAR.MAXIS/ apart >lone; kfit --ignore q,r lone m");
    run_refused(both, "kpredict twins m");
    write_file("same", "é,e\xcc\x81,y\n1,2,3\n");
    assert_contains(cells_of("same", ""), "both named");
}

static void one_twin_never_stands_in_for_the_other(void **state)
{
    (void)state;
    write_tables();
    run_ok("kfit --target é twins m; cut -d, -f2- twins >lacking; cut -d, -f1,2,4 twins >unscored");
    run_refused("no column \"Var.Maxis\"", "kpredict lacking m");
    run_refused("no column \"Var.Maxis\"", "ktest mmd twins lacking");
    run_refused("no column \"Var.Maxis\"", "ktest mmd --ignore Var.maxis twins lacking");
    assert_near(number_at(json_in(run_ok("kpredict --json unscored m").out), "scored"), 0, 0);
}

static void other_names_still_take_any_case(void **state)
{
    (void)state;
    write_file("table", "a,A,Size,Class\n" ROWS);
    assert_contains(talk_of_fit("table", "kernel=on(rbf,SIZE,A)"), "\"targets\": [\"Class\"]");
    run_ok("sed 1s/Size/size/ table >lower");
    assert_string_equal(predictions_of("lower", ""), predictions_of("table", ""));
    write_file("table", "Class,class,x,w\n" ROWS);
    assert_contains(talk_of_fit("table", ""), "the target is column \"class\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exact_name_wins), cmocka_unit_test(a_third_spelling_is_refused),
        cmocka_unit_test(one_twin_never_stands_in_for_the_other), cmocka_unit_test(other_names_still_take_any_case)};
    return RUN_IN_FOLDER(tests);
}
