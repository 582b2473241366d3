/* Tables as businesses export them, each against a cleaned copy. */
#include "support/shell.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DAY = 86400, START = 1577836800 /* of 2020 */ };

static double uniform(unsigned *seed)
{
    return rand_r(seed) / (RAND_MAX + 1.0);
}

static const char *date_text(time_t seconds, const char *format)
{
    char *text = zeroed(80, 1);
    struct tm fields;
    assert_true(strftime(text, 80, format, gmtime_r(&seconds, &fields)));
    return text;
}

/* Columns `when`, x and y, where `when` goes from 2020 on in these steps. */
static void write_dates(const char *path, const char *format, time_t step, size_t rows)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("when,x,y\n", file);
    for (size_t i = 0; i < rows; i++)
        fprintf(file, "\"%s\",%zu.5,%g\n", date_text(START + step * (time_t)i, format), i % 3, sin((double)i));
    assert_int_equal(fclose(file), 0);
}

static const char *feature_names(const char *options, const char *path)
{
    return run_ok("kfit -q --kernel rbf %s %s m && kmodel --points m | sed -n 1p", options, path).out;
}

static void a_date_gets_the_cycles_that_its_span_supports(void **state)
{
    (void)state;
    static const struct {
        time_t step;
        size_t rows;
        bool year, week, day;
    } spans[] = {{DAY, 800, true, true, false},    {DAY, 100, false, true, false}, {7L * DAY, 150, true, false, false},
                 {3600, 100, false, false, true},  {60, 100, false, false, false}, {25L * 3600, 800, true, true, true},
                 {31556952, 30, false, true, true}};
    for (size_t k = 0; k < COUNT(spans); k++) {
        write_dates("dates.csv", "%Y-%m-%d %H:%M", spans[k].step, spans[k].rows);
        const char *names = feature_names("", "dates.csv");
        assert_int_equal(strstr(names, "when:year_sin") != NULL, spans[k].year);
        assert_int_equal(strstr(names, "when:week_cos") != NULL, spans[k].week);
        assert_int_equal(strstr(names, "when:day_sin") != NULL, spans[k].day);
    }
}

static void a_lone_date_points_to_a_forecast(void **state)
{
    (void)state;
    write_dates("dates.csv", "%Y-%m-%d", 9L * DAY, 60);
    assert_contains(run_ok("kfit --ignore x dates.csv m").err, "to forecast later dates, give --auto --time");
    assert_null(strstr(run_ok("kfit dates.csv m").err, "to forecast"));
    assert_null(strstr(run_ok("kfit --ignore x --time when --cv 3 dates.csv").err, "to forecast"));
}

static void the_features_are_the_year_and_its_phases(void **state)
{
    (void)state;
    write_dates("dates.csv", "%Y-%m-%d", 5L * DAY, 150);
    const grid found = grid_in(run_ok("kgram --kernel linear --ignore x,y dates.csv").out, 0);
    for (size_t i = 0; i < 150; i += 7)
        for (size_t j = 0; j < 150; j += 11) {
            const double a = (double)START / DAY + 5.0 * (double)i, b = (double)START / DAY + 5.0 * (double)j;
            assert_near(cell(found, i, j),
                        (1970 + a / 365.2425) * (1970 + b / 365.2425) + cos(2 * M_PI * (a - b) / 365.2425) +
                            cos(2 * M_PI * (a - b) / 7),
                        1e-8);
        }
}

static void every_spelling_gives_the_same_model(void **state)
{
    (void)state;
    static const char *const spellings[][2] = {
        {"%d/%m/%Y", ""},     {"%m/%d/%Y", ""},       {"%d.%m.%Y", ""},
        {"%d-%b-%y", ""},     {"%d %b %y", ""},       {"%B %d, %Y", ""},
        {"%Y年%m月%d日", ""}, {"%a %b %e %T %Y", ""}, {"%Y%m%d", "--date-format %Y%m%d"}};
    write_dates("iso.csv", "%Y-%m-%d", 9L * DAY, 100);
    const char *expected = run_ok("kfit -q iso.csv m && kpredict iso.csv m").out;
    for (size_t k = 0; k < COUNT(spellings); k++) {
        write_dates("other.csv", spellings[k][0], 9L * DAY, 100);
        assert_string_equal(run_ok("kfit -q %s other.csv o && kpredict other.csv o", spellings[k][1]).out, expected);
        assert_string_equal(run_ok("kpredict iso.csv o").out, expected);
        assert_string_equal(run_ok("kpredict --date-format '%s' other.csv m", spellings[k][0]).out, expected);
    }
    run_refused("\"20200101\" is not a date of the form YYYY-MM-DD", "kpredict other.csv m");
    run_refused("no column of dates", "kfit --date-format %%d/%%m/%%Y iso.csv m");
}

static void a_doubtful_date_is_never_guessed(void **state)
{
    (void)state;
    write_dates("firsts.csv", "01/%m/%Y", 31L * DAY, 12); /* twelve months, or twelve days */
    assert_contains(run_refused("firsts.csv:3: column \"when\": \"01/02/2020\" is a date that reads in two ways",
                                "kfit firsts.csv m")
                        .err,
                    "--date-format %d/%m/%Y or %m/%d/%Y");
    run_refused("--date-format", "kfit --auto --time when firsts.csv m");
    assert_contains(feature_names("--date-format %d/%m/%Y", "firsts.csv"), "when,");
    write_dates("dates.csv", "%Y-%m-%d", 31L * DAY, 40);
    run_refused("dates.csv:5: column \"when\": \"soon\" is not a date",
                "sed -i '5s/\".*\"/soon/' dates.csv && kfit dates.csv m");
    assert_contains(feature_names("--na soon", "dates.csv"), "when:year_sin");
}

static void a_date_that_stands_for_never_is_named_as_a_date(void **state)
{
    (void)state;
    write_dates("dates.csv", "%d/%m/%Y", 9L * DAY, 60);
    run_ok("sed '5,6s|\".*\"|31/12/9999|' dates.csv > never.csv; sed '5,6s|\".*\"||' dates.csv > gap.csv");
    assert_contains(run_ok("kfit --no-tune never.csv m").err, "9999-12-31 marks a gap");
    assert_string_equal(run_ok("kfit -q never.csv m && kpredict never.csv m").out,
                        run_ok("kfit -q gap.csv g && kpredict gap.csv g").out);
}

static void only_text_that_is_no_measurement_is_left_out(void **state)
{
    (void)state;
    static const char *const cells[][2] = {{"i (i % 4 ? \" kg\" : \" lb\")", "column \"a\" mixes units"},
                                           {"\"$\" i (i % 2 ? \"K\" : \"M\")", "column \"a\" mixes units"},
                                           {"\"day \" i \" of 2020\"", "give --date-format,"},
                                           {"i \".05.21\"", "give --date-format,"},
                                           {"\"Jan \" (10 + i)", "give --date-format,"},
                                           {"(i % 3 ? i / 8 : \"x\" i)", "10 of its 30 cells are not numbers"},
                                           {"\"INV-2020-00\" (10 + i)", "(--categorical keeps it)"},
                                           {"(i % 3 ? 7 * i : \"PC \" i)", "(--categorical keeps it)"},
                                           {"i substr(\"ABCDEF\", i % 6 + 1, 1)", "(--categorical keeps it)"},
                                           {"\"INV-2020-\" (1000 + i) 7", "(--categorical keeps it)"}};
    for (size_t k = 0; k < COUNT(cells); k++) {
        run_ok(
            "awk 'BEGIN { print \"a,x,y\"; for (i = 1; i <= 30; i++) print %s \",\" sin(i) \",\" cos(i) }' > text.csv",
            cells[k][0]);
        const outcome fit = run("kfit text.csv m");
        assert_contains(fit.err, cells[k][1]);
        assert_int_equal(fit.status, strstr(cells[k][1], "keeps it") ? 0 : 2);
        run_ok("kfit --ignore a text.csv m");
    }
}

static void a_few_dates_or_amounts_are_numbers_too(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { print \"when,size,y\"; for (i = 0; i < 60; i++) printf \"2020-01-%%02d,%%d kg,%%g\\n\", i / 3 "
           "+ 1, i %% 4, "
           "sin(i) }' > few.csv");
    assert_contains(feature_names("", "few.csv"), "when:week_cos,size\n");
    assert_contains(feature_names("--time when --holdout 0.2", "few.csv"), "when:week_cos,size\n");
    assert_contains(run_ok("kfit --auto few.csv m").err, "\"size\" is read as numbers, in kg");
    assert_contains(run_ok("kfit --auto --categorical size few.csv m && kmodel --points m | sed -n 1p").out,
                    "size=3 kg");
    static const char *const targets[][3] = {
        {"10", "--auto", "classes"}, {"11", "--auto", "values"}, {"10", "", "classes"}, {"20", "", "values"}};
    for (size_t k = 0; k < COUNT(targets); k++)
        assert_contains(
            run_ok("(echo x,mass; seq 60 | awk '{ print sin($1) \",\" $1 %% %s \" kg\" }') | kfit --json %s - m",
                   targets[k][0], targets[k][1])
                .out,
            text_of("\"predicts\": \"%s\"", targets[k][2]));
}

/* x is spelt by awk's printf from v, and the cleaned copy has v itself. */
static void write_amounts(const char *spelling, char separator)
{
    run_ok("awk -v s='%c' 'BEGIN { print \"x\" s \"y\" > \"raw.csv\"; print \"x,y\" > \"clean.csv\"; for (i = 1; i <= "
           "30; i++) { "
           "a = i * 7 %% 31; b = 100 + i * 37 %% 900; v = a * 1000 + b + 0.25; "
           "printf \"\\\"%s\\\"%%s%%d\\n\", a, b, s, i %% 2 > \"raw.csv\"; printf \"%%.2f,%%d\\n\", v, i %% 2 > "
           "\"clean.csv\" } }'",
           separator, spelling);
}

static void amounts_fit_as_their_numbers_do(void **state)
{
    (void)state;
    static const char *const spellings[] = {"$%d,%d.25", "%d.%d,25 €", "%d%d.25%%",
                                            "%d %d,25",  "%d%d.25 kg", "CHF %d’%d.25"};
    for (size_t k = 0; k < 2 * COUNT(spellings); k++) {
        write_amounts(spellings[k / 2], k % 2 ? ',' : ';');
        const char *expected = run_ok("kfit -q clean.csv c && kpredict --decision clean.csv c").out;
        assert_string_equal(run_ok("kfit -q raw.csv m && kpredict --decision raw.csv m").out, expected);
        assert_string_equal(run_ok("kpredict --decision clean.csv m").out, expected);
        assert_string_equal(run_ok("kfit -q --target x raw.csv m && kpredict raw.csv m 2>&1").out,
                            run_ok("kfit -q --target x clean.csv c && kpredict clean.csv c 2>&1").out);
    }
}

static void a_minus_has_many_spellings(void **state)
{
    (void)state;
    static const char *const spellings[] = {"(\\1)", "−\\1", "\\1-"};
    run_ok("(echo x,y; seq 30 | awk '{ printf \"%%.2f,%%g\\n\", 90 * sin($1) + 70, cos($1) }') > clean.csv");
    const char *expected = run_ok("kfit -q clean.csv c && kpredict clean.csv c").out;
    for (size_t k = 0; k < COUNT(spellings); k++) {
        run_ok("sed -E 's/^-([^,]*)/%s/' clean.csv > raw.csv && ! cmp -s clean.csv raw.csv", spellings[k]);
        assert_string_equal(run_ok("kfit -q raw.csv m && kpredict raw.csv m").out, expected);
    }
}

static void a_row_of_totals_with_no_target_changes_nothing(void **state)
{
    (void)state;
    static const char *const fits[] = {"kfit -q", "kfit -q --nystrom 20 --memory 1M"};
    for (size_t k = 0; k < COUNT(fits); k++) {
        write_dates("dates.csv", "%Y-%m-%d", DAY, k ? 20000 : 60);
        run_ok("(cat dates.csv; echo 'Total,90 kg,') > total.csv; head -n 50 dates.csv > few.csv");
        assert_grids_near(grid_in(run_ok("%s total.csv m && kpredict few.csv m", fits[k]).out, 0),
                          grid_in(run_ok("%s dates.csv d && kpredict few.csv d", fits[k]).out, 0), 1e-9);
    }
}

/* Such cells hold commas and spaces, which could pass for the separator. */
static void dates_and_amounts_do_not_hide_the_separator(void **state)
{
    (void)state;
    static const char *const rows[] = {
        "%d.500,50 €;1,%d%%;%d kg",        "%d,50 €;c%d;c%d", "%d Mar 2024,%d,%d.5",
        "%d Mar 2024 14:30\t%d,5 kg\tc%d", "%d kg,%d m,%d",   "March %d, 2024|%d,5 %%|%d"};
    for (size_t k = 0; k < COUNT(rows); k++) {
        const char separator = *(strpbrk(rows[k], ";\t|") ? strpbrk(rows[k], ";\t|") : ",");
        run_ok(
            "awk 'BEGIN { print \"a%cb%cc\"; for (i = 1; i <= 28; i++) printf \"%s\\n\", i, i * 5 %% 29, i %% 3 }' > t",
            separator, separator, rows[k]);
        assert_string_equal(
            run_ok("kfit -q t m && kpredict --decision t m").out,
            run_ok("kfit -q --separator '%c' t m && kpredict --separator '%c' --decision t m", separator, separator)
                .out);
    }
}

static void a_lone_date_or_amount_needs_no_header(void **state)
{
    (void)state;
    static const char *const cells[] = {"2024-03-%02d", "%d Mar 2024", "2024-03-%02d 14:30", "%d kg", "$%d.50", "%d%%"};
    for (size_t k = 0; k < COUNT(cells); k++) {
        run_ok("(echo x,y; for i in $(seq 28); do printf '%s,%%d.5\\n' $i $((i * i)); done) > t && kfit -q t m",
               cells[k]);
        const char *expected = run_ok("kpredict t m | sed -n 1,3p").out;
        assert_string_equal(run_ok("sed -n '2,4s/,.*//p' t | kpredict - m").out, expected);
        assert_string_equal(run_ok("sed -n '1,4s/,.*//p' t | kpredict - m").out, expected);
        assert_string_equal(run_ok("for i in 2 3 4; do sed -n $i's/,.*//p' t | kpredict - m; done").out, expected);
    }
}

static void a_doubtful_amount_names_its_cause(void **state)
{
    (void)state;
    write_amounts("%d,%d", ',');
    run_refused("\"7,137\" may have thousands or decimals", "kfit raw.csv m");
    assert_near(cell(grid_in(run_ok("kgram --decimal . --ignore y --kernel linear raw.csv").out, 0), 0, 0),
                7137.0 * 7137, 0);
    write_amounts("$%d,%d", ',');
    run_ok("kfit raw.csv m");
    run_refused("\"€5\" is not a number like the column's others", "printf 'x\\n€5\\n' | kpredict - m");
    run_refused("raw.csv:4: column \"x\": \"£21,211\"", "sed -i '4s/\\$/£/' raw.csv && kfit raw.csv m");
}

static void codes_for_missing_are_gaps_and_stay_in_the_model(void **state)
{
    (void)state;
    write_file("gaps.csv", "a,b,c,y\n1,red,$5,1.5\n,blue,$6,2.5\n3,,$8,3.5\n4,red,,4.5\n5,red,$1,\n7,blue,$2,0.5\n");
    write_file(
        "coded.csv",
        "a,b,c,y\n1,red,$5,1.5\n-999.0,blue,$6,2.5\n3,none,$8,3.5\n4,red,-$999,4.5\n5,red,$1,-999\n7,blue,$2,0.5\n");
    const char *expected = run_ok("kfit -q gaps.csv g && kpredict gaps.csv g").out;
    assert_string_equal(run_ok("kfit -q --na -999,none coded.csv m && kpredict coded.csv m").out, expected);
    assert_string_equal(run_ok("kfit -q --kernel-from m coded.csv k && kpredict coded.csv k").out, expected);
    assert_contains(run_ok("kpredict --keep a,b coded.csv m").out, "\n-999.0,blue,");
    run_refused("is a missing value", "kpredict --missing error coded.csv m");
    run_refused("--na is for tables", "echo '1 1:2' | kfit --na 2 - m");
}

static void a_streamed_file_is_read_as_a_held_one(void **state)
{
    (void)state;
    run_ok("awk 'BEGIN { print \"when,price,n,y\"; for (i = 0; i < 40000; i++) printf "
           "\"%%d-%%02d-%%02d,\\\"$%%d,%%03d\\\",%%d,%%g kg\\n\", "
           "2000 + i %% 9, 1 + i %% 11, 1 + i %% 28, 1 + i %% 97, i %% 991, i %% 50 ? i %% 13 : -1, i %% 97 + i %% 11 "
           "/ 2 }' > large.csv");
    const char *fit = "kfit -q --method krr --nystrom 40 --na -1 large.csv m";
    assert_grids_near(grid_in(run_ok("%s --memory 4M && head -50 large.csv | kpredict - m", fit).out, 0),
                      grid_in(run_ok("%s && head -50 large.csv | kpredict - m", fit).out, 0), 1e-4);
}

static void all_bad_columns_are_reported_at_once(void **state)
{
    (void)state;
    write_file(
        "bad.csv",
        "a,b,c,d,y\n1,2,$3,4,5.5\n2,oops,$4,5,6.5\n3,4,$5,#DIV/0!,7.5\n4,5,tbd,7,8.5\n5,6,$7,8,1e999\n6,7,$8,9,1\n");
    const char *said = run_refused("\"b\": \"oops\"", "kfit bad.csv m").err;
    assert_contains(said, "\"c\": \"tbd\"");
    assert_contains(said, "\"d\": \"#DIV/0!\"");
    assert_contains(said, "\"y\": \"1e999\"");
    run_ok("printf 'a,b,c,y\\n1,2,3,4.5\\n2,3,5,1\\n' | kfit -q - m");
    said = run_refused("\"a\"", "printf 'b,d\\n1,2\\n' | kpredict - m").err;
    assert_contains(said, "\"c\"");
}

static void a_row_counter_is_left_out_whatever_its_name(void **state)
{
    (void)state;
    static const char *const silent[] = {"--ignore x", "--ignore seq", "--categorical seq", "--time seq --cv 3",
                                         "--kernel 'on(rbf, seq, x)'"};
    run_ok("awk 'BEGIN { print \"x,seq,class\"; for (i = 0; i < 90; i++) print sin(i * i) \",\" 500 + i \",\" (i < 45 "
           "? \"a\" : \"b\") }' > sorted.csv");
    assert_contains(run_ok("kfit sorted.csv m").err, "\"seq\" is left out: it numbers the rows");
    json_t *report = json_in(run_ok("kfit --auto --json sorted.csv m").out);
    assert_string_equal(json_string_value(json_at(report, "ignored.0")), "seq");
    for (size_t k = 0; k < COUNT(silent); k++)
        assert_null(strstr(run("kfit %s sorted.csv m", silent[k]).err, "numbers the rows"));
}

static const char *predicted_kind(const char *options, const char *header, const char *awk_target)
{
    return json_string_value(json_at(json_in(run_ok("awk 'BEGIN { printf \"%s\\n\"; for (i = 0; i < 600; i++) print "
                                                    "sin(i) \",\" int(%s) }' | kfit --json %s - m",
                                                    header, awk_target, options)
                                                 .out),
                                     "predicts"));
}

static void whole_numbers_are_values_where_they_are_plainly_measured(void **state)
{
    (void)state;
    static const char bell[] = "20 + 4 * (sin(i) + sin(i * i) + sin(i * i * i))", even[] = "i % 26";
    static const char *const classifying[] = {"--classify", "-c 2", "--class-weight balanced", "--probability",
                                              "--metric macro-f1"};
    assert_string_equal(predicted_kind("", "x,rings", bell), "values");
    assert_string_equal(predicted_kind("", "x,class", bell), "classes");
    assert_string_equal(predicted_kind("", "x,letter", even), "classes");
    assert_string_equal(predicted_kind("", "x,rank", "log(600 / (i + 1)) * 2 - (i < 2) * (1.5 - i)"), "values");
    assert_string_equal(predicted_kind("", "@relation r\\n@attribute x real\\n@attribute days real\\n@data", even),
                        "values");
    assert_string_equal(predicted_kind("", "@relation r\\n@attribute x real\\n@attribute days real\\n@data", "i % 10"),
                        "classes");
    for (size_t k = 0; k < COUNT(classifying); k++)
        assert_string_equal(predicted_kind(classifying[k], "x,rings", bell), "classes");
    assert_contains(run_ok("(echo area,price; seq 16 | awk '{ print sin($1) \",\" $1 * $1 * 900 }') | kfit - m").err,
                    "look measured");
}

static void write_churn(const char *raw_path, const char *clean_path, unsigned seed)
{
    static const char *const plans[] = {"basic", "plus", "pro"};
    FILE *raw = fopen(raw_path, "w"), *clean = fopen(clean_path, "w");
    assert_true(raw && clean);
    fputs("Customer,Signed up,Plan,Spend,Discount,Churned\n", raw);
    fputs("days,plan,spend,discount,churned\n", clean);
    for (int i = 0; i < 1500; i++) {
        const int days = (int)(1400 * uniform(&seed)), cents = (int)(400000 * uniform(&seed)),
                  discount = (int)(30 * uniform(&seed)), plan = (int)(3 * uniform(&seed));
        const bool gap = uniform(&seed) < 0.08;
        const double odds = exp(days / 200.0 - cents / 7e4 - discount / 7.0 + plan);
        const char *churned = uniform(&seed) < odds / (1 + odds) ? "yes" : "no";
        const char *spend = gap              ? ""
                            : cents < 100000 ? text_of("$%.2f", cents / 100.0)
                                             : text_of("\"$%d,%06.2f\"", cents / 100000, cents % 100000 / 100.0);
        fprintf(raw, "C-%06d,%s,%s,%s,%d%%,%s\n", rand_r(&seed) % 1000000,
                date_text(START + (time_t)days * DAY, "%Y-%m-%d"), plans[plan], spend, discount, churned);
        fprintf(clean, "%d,%s,%s,%d,%s\n", days, plans[plan], gap ? "" : text_of("%.2f", cents / 100.0), discount,
                churned);
    }
    assert_int_equal(fclose(raw) | fclose(clean), 0);
}

static void a_churn_export_trains_as_well_as_its_cleaned_copy(void **state)
{
    (void)state;
    write_churn("raw.csv", "clean.csv", 1);
    write_churn("raw.test.csv", "clean.test.csv", 2);
    assert_null(strstr(run_ok("kfit --auto raw.csv raw.model").err, "warning"));
    json_t *raw = json_in(run_ok("kpredict --json raw.test.csv raw.model").out),
           *clean = json_in(
               run_ok("kfit -q --auto clean.csv clean.model && kpredict --json clean.test.csv clean.model").out);
    assert_true(number_at(clean, "auc") > 0.9);
    assert_true(number_at(raw, "auc") > number_at(clean, "auc") - 0.005);
    assert_contains(run_ok("kpredict --importance raw.test.csv raw.model | sed -n 2p").out, "Signed up");
}

static void co2_is_forecast_a_year_ahead_within_2_ppm(void **state)
{
    (void)state;
    run_ok(
        "awk -F, 'NR == 1 { print \"month,co2\" > \"past.csv\"; print \"month,co2\" > \"next.csv\"; next } $1 < 1996 "
        "{ printf \"%%d-%%02d-01,%%s\\n\", $1, ($1 - int($1)) * 12 + 1.5, $2 > ($1 < 1995 ? \"past.csv\" : "
        "\"next.csv\") }' "
        "\"$SOURCE/data/co2.csv\"");
    assert_null(strstr(run_ok("kfit --auto --time month past.csv m").err, "warning"));
    const grid found = grid_in(run_ok("kpredict --keep co2 next.csv m").out, 1);
    assert_int_equal(found.rows, 12);
    for (size_t month = 0; month < 12; month++)
        assert_near(cell(found, month, 1), cell(found, month, 0), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_date_gets_the_cycles_that_its_span_supports),
                                       cmocka_unit_test(a_lone_date_points_to_a_forecast),
                                       cmocka_unit_test(the_features_are_the_year_and_its_phases),
                                       cmocka_unit_test(every_spelling_gives_the_same_model),
                                       cmocka_unit_test(a_doubtful_date_is_never_guessed),
                                       cmocka_unit_test(a_date_that_stands_for_never_is_named_as_a_date),
                                       cmocka_unit_test(only_text_that_is_no_measurement_is_left_out),
                                       cmocka_unit_test(a_few_dates_or_amounts_are_numbers_too),
                                       cmocka_unit_test(amounts_fit_as_their_numbers_do),
                                       cmocka_unit_test(a_minus_has_many_spellings),
                                       cmocka_unit_test(a_row_of_totals_with_no_target_changes_nothing),
                                       cmocka_unit_test(dates_and_amounts_do_not_hide_the_separator),
                                       cmocka_unit_test(a_lone_date_or_amount_needs_no_header),
                                       cmocka_unit_test(a_doubtful_amount_names_its_cause),
                                       cmocka_unit_test(codes_for_missing_are_gaps_and_stay_in_the_model),
                                       cmocka_unit_test(a_streamed_file_is_read_as_a_held_one),
                                       cmocka_unit_test(all_bad_columns_are_reported_at_once),
                                       cmocka_unit_test(a_row_counter_is_left_out_whatever_its_name),
                                       cmocka_unit_test(whole_numbers_are_values_where_they_are_plainly_measured),
                                       cmocka_unit_test(a_churn_export_trains_as_well_as_its_cleaned_copy),
                                       cmocka_unit_test(co2_is_forecast_a_year_ahead_within_2_ppm)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
