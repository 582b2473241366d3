/* Pictures are judged by what their SVG or their text holds. */
#include "support/shell.h"

#include <string.h>

static int make_files(void **state)
{
    if (enter_folder(state))
        return -1;
    run_ok("rings() { awk -v turn=$1 'BEGIN { print \"east_1,north,label\"; for (i = 0; i < 40; i++) "
           "print (1 + i %% 2 * 2) * cos(i + turn) \",\" (1 + i %% 2 * 2) * sin(i + turn) \",\" "
           "(i %% 2 ? \"outer\" : \"inner\") }'; }; rings 0 >rings; rings 0.3 >other; kfit -c 10 rings model");
    run_ok("awk 'BEGIN { print \"t,height\"; for (i = 0; i < 20; i++) print i / 3 \",\" sin(i / 3) }' >wave");
    write_file("wide", "noise,size,colour,age,label\n5,1,red,10,a\n1,2,red,12,a\n4,3,blue,11,a\n"
                       "2,7,red,30,b\n5,8,blue,34,b\n1,9,red,32,b\n3,5,red,50,c\n");
    return 0;
}

typedef struct {
    const char *svg, *err;
    json_t *report;
} picture;

static picture plot(const char *arguments)
{
    const outcome result = run_ok("kplot %s --json -o picture.svg", arguments);
    return (picture){read_file("picture.svg"), result.err, json_in(result.out)};
}

static size_t count_of(const char *text, const char *words)
{
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* Each count includes the key's entry. */
#define RING "#gpPt5' transform"
#define DISC "#gpPt6' transform"
#define TRIANGLE "#gpPt8' transform"
#define assert_says(drawn, words) assert_contains((drawn).svg, text_of(">%s<", (words)))

static void a_boundary_has_points_margins_and_rings(void **state)
{
    (void)state;
    const picture drawn = plot("boundary rings model");
    const size_t support = (size_t)number_at(json_in(run_ok("kmodel --json model").out), "support_vectors");
    assert_in_range(support, 2, 39);
    assert_int_equal(count_of(drawn.svg, RING), support + 1);
    assert_int_equal(count_of(drawn.svg, DISC), 21);
    assert_int_equal(count_of(drawn.svg, TRIANGLE), 21);
    assert_says(drawn, "east_1");
    assert_says(drawn, "inner");
    assert_says(drawn, "margins, f = -1 and 1");
    assert_says(drawn, "boundary, f = 0");
    assert_string_equal(drawn.err, "");
    run_ok("(head -1 rings; tail -n +2 rings | tac) >turned");
    assert_int_equal(count_of(plot("boundary turned model").svg, RING), support + 1);
    assert_memory_equal(run_ok("kplot boundary - model -o p.PNG <rings; head -c 4 p.PNG").out, "\x89PNG", 4);
}

static void other_rows_get_no_rings(void **state)
{
    (void)state;
    const picture drawn = plot("boundary other model");
    assert_int_equal(count_of(drawn.svg, RING), 0);
    assert_contains(drawn.err, "not the training rows");
    run_ok("kfit --nystrom 10 rings rough");
    assert_int_equal(count_of(plot("boundary rings rough").svg, RING), 0);
}

/* Between two points, the boundary is upright at the middle, and each margin runs through a point. */
static void a_terminal_shows_each_part_in_its_place(void **state)
{
    (void)state;
    write_file("pair", "x,y,label\n0,0,no\n0,1,no\n4,0,yes\n4,1,yes\n-2,0.5,no\n6,0.5,yes\n");
    const char *text = run_ok("kfit -q --kernel linear -c 100 pair line; kplot boundary pair line").out;
    const char *row = strstr(text, "0.8 |");
    assert_non_null(row);
    row += strlen("0.8 |");
    const double width = (double)strcspn(row, "|");
    assert_near((double)strcspn(row, "#") / width, 0.5, 0.04);
    assert_near((double)strcspn(row, "+") / width, 2.4 / 8.8, 0.04);
    assert_contains(row, ".a.");
    assert_contains(row, " b ");
    assert_contains(text, ".A.");
    assert_contains(text, "[.] region of no");
}

static void more_features_make_a_slice(void **state)
{
    (void)state;
    run_ok("kfit -c 100 wide three");
    const picture chosen = plot("boundary wide three"), given = plot("boundary wide three --x AGE --y 1");
    assert_contains(chosen.err, "along size and age, with the rest held at typical values: noise = 3, colour = red");
    assert_contains(chosen.svg, "noise = 3, colour = red");
    assert_contains(given.svg, "along age and noise");
    run_refused("not a numeric feature", "kplot boundary wide three --x colour");
    run_refused("\"size\"?", "kplot boundary wide three --x szie");
    run_refused("same feature", "kplot boundary wide three --x age --y age");
}

static void other_models_have_regions_too(void **state)
{
    (void)state;
    write_file("sparse", "+1 1:1 3:2\n+1 1:2\n-1 2:1 3:-1\n-1 1:-1 2:2 3:-2\n");
    run_ok("kfit --method one-class rings lone; kfit --method kmeans rings clusters; kfit sparse indexed; "
           "kfit --ignore noise,colour,size wide narrow");
    assert_says(plot("boundary rings lone"), "outlier");
    assert_contains(run_ok("kplot boundary rings clusters").out, "marked by cluster");
    assert_contains(run_ok("kplot boundary sparse indexed --x 3 --y 1").out, "feature 2 = 0.5");
    assert_contains(run_ok("kplot boundary wide narrow").out, "c |");
}

static void a_fit_is_a_curve_or_a_comparison(void **state)
{
    (void)state;
    run_ok("kfit --method gp wave gp; kfit --target age,size wide ages");
    const picture curve = plot("fit wave gp"), both = plot("fit wide ages --target size");
    assert_says(curve, "2 standard deviations");
    assert_says(curve, "height");
    assert_int_equal(count_of(curve.svg, DISC), 20);
    assert_says(both, "actual size");
    assert_says(both, "predicted size");
    assert_contains(run_ok("kplot fit wide ages --x noise").err, "a slice along noise");
    run_refused("no values of", "cut -d, -f1,3,5 wide | kplot fit - ages");
}

static void an_embedding_takes_any_label(void **state)
{
    (void)state;
    run_ok("kfit --method pca rings pca; kfit --method pca --components 1 rings pc1");
    const picture drawn = plot("embedding rings pca");
    assert_says(drawn, "component 2");
    assert_int_equal(count_of(drawn.svg, TRIANGLE), 21);
    assert_int_equal(count_of(run_ok("kplot embedding rings pca --target north").out, " to "), 5);
    run_refused("--components 2", "kplot embedding rings pc1");
}

static void confusion_counts_rows_by_actual_class(void **state)
{
    (void)state;
    run_ok("sed '2,7s/inner/outer/' rings >wrong");
    const picture drawn = plot("confusion wrong model");
    assert_says(drawn, "17");
    assert_says(drawn, "3");
    assert_near(number_at(drawn.report, "confusion.1.0"), 3, 0);
    run_ok("kplot confusion wrong model | grep -E '^outer . 3 [.]+ 20 %%+.$'");
    run_refused("no labels", "cut -d, -f1,2 rings | kplot confusion - model");
}

static void a_gram_matrix_is_ordered_and_bounded(void **state)
{
    (void)state;
    write_file("mixed", "v,label\n2,b\n,a\n3,a\n5,b\n");
    run_ok(
        "kplot gram mixed --kernel linear --missing drop | tr -dc '0-9\\n' | tr '\\n' ' ' | grep '9615 6410 151025'");
    const picture large = plot("gram <(seq 0.5 1000)");
    assert_contains(large.err, "a random 400 of the 1000 rows");
    assert_says(large, "a random 400 of the 1000 rows are drawn");
}

static void negative_eigenvalues_are_marked(void **state)
{
    (void)state;
    const picture drawn = plot("spectrum rings --kernel dist"); /* a distance matrix has one that is positive */
    assert_says(drawn, "1 positive");
    assert_says(drawn, "39 negative");
    assert_says(plot("spectrum rings --kernel linear"), "38 zero, to within rounding");
}

static void tuning_marks_what_kfit_chose(void **state)
{
    (void)state;
    const char *const searches[] = {"--grid lambda=1e-3:10:5", "--grid lambda=0.01,1 --grid gamma=0.1,1,10", "--tune",
                                    "--method svr --grid cost=1,9 --grid gamma=1,3 --grid epsilon=0.01,0.3"};
    for (size_t k = 0; k < COUNT(searches); k++) {
        json_t *fitted = json_in(run_ok("kfit --json %s --scores scores wave tuned", searches[k]).out);
        const picture drawn = plot("tuning scores");
        assert_true(json_equal(json_at(drawn.report, "best"), json_at(fitted, "best")));
        assert_contains(drawn.svg, "lowest score");
        assert_int_equal(count_of(drawn.svg, "the best over epsilon"), k == 3);
    }
    write_file("scores", "a,b,rows,folds,score\n1,1,10,5,0.9\n1,2,30,5,0.8\n2,1,30,5,0.7\n2,2,30,2,0.95\n4,1,30,0,\n");
    const char *text = run_ok("kplot tuning scores").out;
    assert_contains(text, "[0.8]");
    assert_contains(text, "(0.95)");
    assert_contains(text, "failed");
    assert_contains(run_ok("kplot tuning scores --metric mae --x b").out, "best mae 0.7, at a = 2, b = 1");
    run_refused("not from kfit --scores", "kplot tuning rings");
}

static void names_are_drawn_and_never_run(void **state)
{
    (void)state;
    const char *const names[][2] = {{"`touch ran`", "`touch ran`"},
                                    {"'.system('touch ran').'", "'.system('touch ran').'"},
                                    {"\"\";!touch ran", "\";!touch ran"},
                                    {"<touch ran&", "&lt;touch ran&amp;"},
                                    {"@a_b^{c} 5%s \\n é\\", "@a_b^{c} 5%s \\n é\\"},
                                    {"&#x41;]]>\\U+221E", "&#x26;#x41;&#x5d;]>\\U+221E"},
                                    {"a\n!touch ran", "a\\x0a!touch ran"}};
    write_file(".gnuplot", "system 'touch ran'\n");
    const char *table = text_of("\"%s\",\"%s\",label\n", names[0][0], names[1][0]);
    for (size_t k = 0; k < COUNT(names); k++)
        table = text_of("%s%zu,%zu,\"%s\"\n", table, k % 3, k / 3, names[k][0]);
    write_file("<odd", table);
    run_ok("export HOME=$PWD; kfit -c 100 '<odd' odd; kplot boundary '<odd' odd -o '|touch ran;.svg'");
    const char *regions = read_file("|touch ran;.svg"), *counts = plot("confusion '<odd' odd").svg;
    for (size_t k = 0; k < COUNT(names); k++) {
        const char *drawn = text_of(">%s<", names[k][1]);
        assert_true(count_of(regions, drawn) >= 2); /* in the key, and on its region */
        assert_int_equal(count_of(counts, drawn), 2);
    }
    assert_true(count_of(regions, "touch ran`<") > count_of(regions, "touch ran&amp;<")); /* an axis has it too */
    run_ok("test ! -e ran");
}

static void a_failure_leaves_the_old_file(void **state)
{
    (void)state;
    run_ok("mkdir broken; echo old >kept.svg; cp rings in.svg");
    write_file("broken/gnuplot", "#!/bin/sh\necho '<svg'; echo 'line 3: no fonts' >&2; exit 1\n");
    run_refused("install gnuplot-nox", "kplot=$(which kplot); PATH=broken/none $kplot gram rings -o kept.svg");
    run_refused("gnuplot failed: line 3: no fonts",
                "chmod +x broken/gnuplot; PATH=broken:$PATH kplot gram rings -o kept.svg");
    assert_string_equal(read_file("kept.svg"), "old\n");
    run_refused("an input too", "kplot gram in.svg -o in.svg");
}

static void mistakes_say_what_to_do(void **state)
{
    (void)state;
    write_file("words", "text,label\nabcab,x\nbbcab,x\nccccc,y\n");
    run_ok("kfit --kernel 'spectrum(2)' words strings");
    run_refused("no plane", "kplot boundary words strings");
    run_refused("try kplot boundary", "kplot fit rings model");
    run_refused("--method pca", "kplot embedding rings model");
    run_refused(".png or .svg", "kplot gram rings -o picture.pdf");
    run_refused("there are boundary", "kplot bondary rings model");
    run_refused("DATA MODEL", "kplot boundary rings");
    run_refused("write the result to a file", "kplot gram rings --json");
    assert_contains(run_ok("kplot confusion rings model --kernel linear").err, "--kernel is ignored");
}

/* A copy with plain numbers must give the same picture. */
static void amounts_and_codes_are_drawn_as_their_numbers(void **state)
{
    (void)state;
    static const char *const kinds[] = {"fit", "fit --x price", "residuals --x share", "effect --column price"};
    run_ok("awk 'BEGIN { print \"price;share;sales\" > \"raw\"; print \"price,share,sales\" > \"plain\"; "
           "for (i = 1; i <= 32; i++) { p = i * 7 %% 33; s = i * 125 %% 1000; "
           "printf \"%%d.500,50 €;%%s%%%%;%%d kg\\n\", p, i == 9 ? -1 : sprintf(\"1,%%03d\", s), p * p + i > \"raw\"; "
           "printf \"%%d500.5,%%s,%%d\\n\", p, i == 9 ? \"\" : 1 + s / 1000, p * p + i > \"plain\" } }' && "
           "kfit --method krr --na -1 raw raw.model && kfit --method krr plain plain.model");
    for (size_t k = 0; k < COUNT(kinds); k++)
        assert_string_equal(run_ok("kplot %s raw raw.model", kinds[k]).out,
                            run_ok("kplot %s plain plain.model", kinds[k]).out);
}

static void dates_run_along_a_calendar(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { print \"day,clock,x,class\"; for (i = 1; i <= 28; i++) "
           "printf \"%%02d/02/2024,%%02d:%%02d,%%d.5,%%s\\n\", i, 6 + i * 5 %% 12, i, 3 * i, i < 15 ? \"a\" : \"b\" }' "
           ">dated "
           "&& kfit --ignore x dated c && kfit --target x --ignore class dated v && "
           "kfit --target x --ignore class,clock --kernel linear --lambda 1e-6 dated line");
    const picture plane = plot("boundary dated c");
    assert_contains(plane.svg, ">2024-02-15<");
    assert_contains(plane.svg, ">12:00<");
    assert_contains(plot("fit --x clock --domain 9:10 dated v").err, "day = 2024-02-15");
    assert_contains(plot("effect --column day dated v").svg, ">2024-02-08<");
    assert_contains(plot("residuals --x clock dated v").svg, ">09:00<");
    const picture line = plot("fit --domain 2024-02-10:2024-02-20 dated line");
    assert_near(number_at(line.report, "domain.low"), 1970 + 19763 / 365.2425, 1e-9);
    assert_near(number_at(line.report, "heights.low"), 30.5, 0.5);
    assert_near(number_at(line.report, "heights.high"), 60.5, 0.5);
    run_refused("the hours 0 to 24", "kplot fit --x clock --domain 9:30 dated v");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_boundary_has_points_margins_and_rings),
                                       cmocka_unit_test(other_rows_get_no_rings),
                                       cmocka_unit_test(a_terminal_shows_each_part_in_its_place),
                                       cmocka_unit_test(more_features_make_a_slice),
                                       cmocka_unit_test(other_models_have_regions_too),
                                       cmocka_unit_test(a_fit_is_a_curve_or_a_comparison),
                                       cmocka_unit_test(amounts_and_codes_are_drawn_as_their_numbers),
                                       cmocka_unit_test(dates_run_along_a_calendar),
                                       cmocka_unit_test(an_embedding_takes_any_label),
                                       cmocka_unit_test(confusion_counts_rows_by_actual_class),
                                       cmocka_unit_test(a_gram_matrix_is_ordered_and_bounded),
                                       cmocka_unit_test(negative_eigenvalues_are_marked),
                                       cmocka_unit_test(tuning_marks_what_kfit_chose),
                                       cmocka_unit_test(names_are_drawn_and_never_run),
                                       cmocka_unit_test(a_failure_leaves_the_old_file),
                                       cmocka_unit_test(mistakes_say_what_to_do)};
    use_plain_fits();
    return cmocka_run_group_tests(tests, make_files, leave_folder);
}
