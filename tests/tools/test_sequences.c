/* Strands, aligned sequences, words and labelled edges: each against plain counting, and through a saved model. */
#include "support/shell.h"

#include "base/context.h"
#include "base/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRAIN = 14, ALL = 20, LONGEST = 200, MOST_WORDS = 9, VOCABULARY = 7 };

static char strings[ALL][LONGEST + 1];

typedef double pair_function(size_t i, size_t j, int parameter);

/* The first TRAIN rows go to train.csv, and the rest to test.csv. */
static void write_rows(void)
{
    FILE *files[] = {fopen("train.csv", "w"), fopen("test.csv", "w")};
    for (size_t i = 0; i < ALL; i++)
        fprintf(files[i >= TRAIN], "%s\"%s\",%zu\n", i % TRAIN ? "" : "text,label\n", strings[i], i % 2);
    fclose(files[0]);
    fclose(files[1]);
}

static void check_matrix(const char *setting, const char *kernel, pair_function *entry, int parameter)
{
    const grid own = grid_in(run_ok("%s kgram --kernel '%s' train.csv", setting, kernel).out, 0);
    const grid unseen = grid_in(run_ok("%s kgram --kernel 'normalize(%s)' test.csv train.csv", setting, kernel).out, 0);
    for (size_t j = 0; j < TRAIN; j++)
        for (size_t i = 0; i < ALL; i++) {
            const double value = entry(i, j, parameter);
            if (i < TRAIN)
                assert_near(cell(own, i, j), value, 1e-13 * value);
            else
                assert_near(cell(unseen, i - TRAIN, j),
                            value == 0 ? 0 : value / sqrt(entry(i, i, parameter) * entry(j, j, parameter)), 1e-13);
        }
}

/* The saved model must give sum coef K + b, with K counted here. */
static void check_model(const char *kernel, const char *options, pair_function *entry, int parameter)
{
    run_ok("kfit --kernel '%s' %s train.csv model", kernel, options);
    const grid coefs = grid_in(run_ok("kmodel --coefficients model").out, 1);
    const grid values = grid_in(run_ok("kpredict --decision test.csv model").out, 1);
    const double bias = number_at(json_in(run_ok("kmodel --json model").out), "bias");
    for (size_t i = TRAIN; i < ALL; i++) {
        double sum = bias;
        for (size_t r = 0; r < coefs.rows; r++)
            sum += cell(coefs, r, 1) * entry(i, (size_t)cell(coefs, r, 0) - 1, parameter);
        assert_near(cell(values, i - TRAIN, 1), sum, 1e-10);
    }
}

/* Mutants of one sequence, so that long runs match. The last rows have a symbol that training lacks. */
static void draw_sequences(const char *alphabet, const size_t *lengths, size_t count)
{
    km_random random = km_random_start(3, 0);
    char ancestor[LONGEST];
    for (size_t p = 0; p < LONGEST; p++)
        ancestor[p] = alphabet[km_random_below(&random, strlen(alphabet))];
    memset(strings, 0, sizeof strings);
    for (size_t i = 0; i < ALL; i++) {
        memcpy(strings[i], ancestor, lengths[i % count]);
        for (size_t p = 0; p < lengths[i % count]; p++)
            if (!km_random_below(&random, 2 + i * i))
                strings[i][p] = alphabet[km_random_below(&random, strlen(alphabet))];
        if (i >= TRAIN)
            strings[i][lengths[i % count] / 2] = 'N';
    }
    write_rows();
}

static double weighted_degree(size_t i, size_t j, int d)
{
    const size_t shorter = km_min(strlen(strings[i]), strlen(strings[j]));
    double sum = 0;
    for (size_t k = 1; k <= (size_t)d; k++) {
        double matches = 0;
        for (size_t p = 0; p + k <= shorter; p++)
            matches += !strncmp(strings[i] + p, strings[j] + p, k);
        sum += matches * 2 * (d - (double)k + 1) / (d * (d + 1));
    }
    return sum;
}

static void aligned_matches_are_counted(void **state)
{
    (void)state;
    static const size_t lengths[] = {60, 64, 1, 65, 128, 200, 63, 129, 7};
    static const struct {
        const char *alphabet, *path;
        int degree;
    } cases[] = {{"ACGT", "avx512", 6}, {"ACGT", "generic", 1}, {"ACGTRY", "avx2", 20},
                 {"A", "avx512", 70},   {"AC", "generic", 7},   {"ACDEFGHIKLMPQRSTVWY", "avx512", 3}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        draw_sequences(cases[c].alphabet, lengths, COUNT(lengths));
        check_matrix(text_of("KERNMACH_SIMD=%s", cases[c].path), text_of("weighted_degree(%d)", cases[c].degree),
                     weighted_degree, cases[c].degree);
    }
    check_model("weighted_degree(4)", "", weighted_degree, 4);
}

/* A decision is the bias, and the weight of each k-mer that is in its place, times the root of beta_k. */
static void placed_weights_give_the_decisions(void **state)
{
    (void)state;
    draw_sequences("ACGT", (const size_t[]){12}, 1);
    run_ok("kfit --kernel 'weighted_degree(2)' train.csv model");
    const char *weights = run_ok("kmodel --weights model").out;
    const grid values = grid_in(run_ok("kpredict --decision test.csv model").out, 1);
    const double bias = number_at(json_in(run_ok("kmodel --json model").out), "bias");
    for (size_t i = TRAIN; i < ALL; i++) {
        double sum = bias;
        for (int k = 1; k <= 2; k++)
            for (int p = 0; p + k <= 12; p++) {
                const char *line = strstr(weights, text_of("\n%.*s@%d,", k, strings[i] + p, p + 1));
                sum += line ? strtod(strchr(line, ',') + 1, NULL) * sqrt((3 - k) / 3.0) : 0;
            }
        assert_near(cell(values, i - TRAIN, 1), sum, 1e-12);
    }
}

/* The places where a string is within m mismatches of four symbols. */
static double near_grams(const char *s, const char *gram, int m)
{
    double count = 0;
    for (; strlen(s) >= 4; s++)
        count += (s[0] != gram[0]) + (s[1] != gram[1]) + (s[2] != gram[2]) + (s[3] != gram[3]) <= m;
    return count;
}

/* Over the pairs of a 4-mer and its reverse complement. Mismatches are counted only towards the training alphabet. */
static double both_strands(size_t i, size_t j, int m)
{
    const int symbols = m ? 4 : 5;
    double sum = 0;
    for (int u = 0; u < symbols * symbols * symbols * symbols; u++) {
        char gram[5] = "", reverse[5] = "";
        for (int k = 0, digits = u; k < 4; k++, digits /= symbols) {
            gram[k] = "ACGTN"[digits % symbols];
            reverse[3 - k] = "TGCAN"[digits % symbols];
        }
        const int order = strcmp(gram, reverse);
        if (order <= 0)
            sum += (near_grams(strings[i], gram, m) + (order ? near_grams(strings[i], reverse, m) : 0)) *
                   (near_grams(strings[j], gram, m) + (order ? near_grams(strings[j], reverse, m) : 0));
    }
    return sum;
}

static void the_two_strands_are_one(void **state)
{
    (void)state;
    draw_sequences("ACGT", (const size_t[]){30, 3, 17, 25}, 4);
    check_matrix("", "spectrum(4, revcomp=1)", both_strands, 0);
    check_matrix("", "mismatch(4, 1, revcomp=1)", both_strands, 1);
    check_model("spectrum(4, revcomp=1)", "", both_strands, 0);
    /* Each pair is a sequence and its reverse complement. The last file has no T or G to train on. */
    write_file("rna.csv", "text,label\nacguuagr,0\nycuaacgu,1\n");
    write_file("one.csv", "text,label\nAACCA,0\n");
    write_file("two.csv", "text,label\nAACCA,0\nTGGTT,1\n");
    const grid rna = grid_in(run_ok("kgram --kernel 'normalize(spectrum(3, 1))' rna.csv").out, 0);
    const grid dna = grid_in(run_ok("kgram --kernel 'mismatch(3, 1, 1)' two.csv one.csv").out, 0);
    assert_near(cell(rna, 0, 1), 1, 1e-15);
    assert_near(cell(dna, 0, 0), cell(dna, 1, 0), 0);
    assert_contains(run_ok("kfit --kernel 'spectrum(2, 1)' train.csv model && kmodel --weights model").out, "\nAC/GT,");
    write_file("protein.csv", "text,label\nMEAL,0\nLEAF,1\n");
    assert_contains(run_ok("kgram --kernel 'spectrum(2, 1)' protein.csv").err, "is for DNA and RNA");
    run_refused("revcomp must be 0 or 1", "kgram --kernel 'spectrum(revcomp=2)' train.csv");
}

static size_t documents[ALL][MOST_WORDS], word_counts[ALL];

/* Each word has two spellings. Training lacks the last. */
static void draw_documents(void)
{
    static const char *const spellings[VOCABULARY][2] = {{"the", "The"},
                                                         {"café", "CAFE\xcc\x81"},
                                                         {"straße", "STRASSE"},
                                                         {"λόγος", "ΛΌΓΟΣ"},
                                                         {"b2_b", "B2_B"},
                                                         {"猫", "猫"},
                                                         {"new", "n\xc2\xad"
                                                                 "ew"}};
    static const char *const gaps[] = {" ", ", ", "\xc2\xa0", " — ", "!\n", "’"};
    km_random random = km_random_start(8, 0);
    for (size_t i = 0; i < ALL; i++) {
        size_t length = (size_t)snprintf(strings[i], LONGEST, "(");
        word_counts[i] = (4 * i + 3) % (MOST_WORDS + 1);
        for (size_t w = 0; w < word_counts[i]; w++) {
            documents[i][w] = km_random_below(&random, VOCABULARY - (i < TRAIN));
            const char *word = spellings[documents[i][w]][km_random_below(&random, 2)];
            length += (size_t)snprintf(strings[i] + length, LONGEST - length, "%s%s", word,
                                       gaps[km_random_below(&random, COUNT(gaps))]);
        }
    }
    write_rows();
}

static double occurrences(size_t i, const size_t *term, size_t n)
{
    double count = 0;
    for (size_t w = 0; w + n <= word_counts[i]; w++)
        count += !memcmp(documents[i] + w, term, n * sizeof *term);
    return count;
}

/* A negative order asks for tf-idf. */
static double shared_terms(size_t i, size_t j, int order)
{
    double sum = 0;
    for (size_t n = 1; n <= (size_t)abs(order); n++)
        for (size_t w = 0; w + n <= word_counts[i]; w++) {
            double frequency = 0;
            for (size_t d = 0; d < TRAIN; d++)
                frequency += occurrences(d, documents[i] + w, n) > 0;
            sum +=
                occurrences(j, documents[i] + w, n) * (order > 0 ? 1 : pow(1 + log((1 + TRAIN) / (1 + frequency)), 2));
        }
    return sum;
}

static void runs_of_words_are_counted(void **state)
{
    (void)state;
    draw_documents();
    check_matrix("", "words", shared_terms, 1);
    check_matrix("", "words(3)", shared_terms, 3);
    check_matrix("", "words(2, tfidf=1)", shared_terms, -2);
    check_model("words(2)", "", shared_terms, 2);
    check_model("words(n, 1)", "--grid n=3", shared_terms, -3);
    check_model("words(2, tfidf=1)", "", shared_terms, -2);
    const grid borrowed = grid_in(run_ok("kgram --kernel-from model test.csv").out, 0);
    assert_near(cell(borrowed, 1, 1), shared_terms(TRAIN + 1, TRAIN + 1, -2), 1e-12);
    write_file("han.csv", "text,label\n我爱猫,0\n爱猫。,1\n");
    assert_string_equal(run_ok("kgram --kernel 'words(2)' han.csv").out, "5,3\n3,3\n");
}

static void the_top_weights_are_the_largest(void **state)
{
    (void)state;
    draw_documents();
    run_ok("kfit --kernel 'normalize(words(2, tfidf=1))' train.csv model");
    assert_contains(run_ok("kmodel --weights model").out, "\nstrasse,");
    const grid top = grid_in(run_ok("kmodel --weights --top 5 model | cut -d, -f2 | tr -d -").out, 1);
    assert_grids_near(
        top,
        grid_in(
            run_ok("kmodel --weights model | tail -n +2 | cut -d, -f2 | sed s/^-// | LC_ALL=C sort -gr | sed -n 1,5p")
                .out,
            0),
        0);
    run_ok("cmp <(kmodel --weights model | sort) <(kmodel --weights --top 100000 model | sort)");
    run_refused("--top needs --weights", "kmodel --top 3 model");
}

static void switches_that_are_off_and_brackets_may_be_left_out(void **state)
{
    (void)state;
    draw_sequences("ACGT", (const size_t[]){12}, 1);
    assert_contains(run_ok("kfit --kernel 'spectrum(3, revcomp=0) + mismatch' train.csv model && head -n 2 model").out,
                    "{\"method\":\"svc\",\"kernel\":\"spectrum(k=3) + mismatch(k=5, m=1)\"");
    assert_contains(run_ok("kfit --json --kernel '2*words + spectrum' train.csv model").out, "2*words(n=1) + spectrum");
}

enum { NODES = 5 };

static int bonds[ALL][NODES][NODES]; /* 0 where there is no edge */

static void write_molecules(const char *name, size_t first, size_t last)
{
    static const char *const parts[] = {"A", "edge_labels", "graph_indicator", "graph_labels"};
    km_random random = km_random_start(first, 0);
    FILE *files[COUNT(parts)];
    run_ok("mkdir %s", name);
    for (size_t k = 0; k < COUNT(parts); k++)
        files[k] = fopen(text_of("%s/G_%s.txt", name, parts[k]), "w");
    for (size_t i = first, base = 1; i < last; i++, base += NODES) {
        fprintf(files[3], "%zu\n", i % 2);
        for (size_t v = 0; v < NODES; v++) {
            fprintf(files[2], "%zu\n", i - first + 1);
            for (size_t u = 0; u < v; u++) {
                bonds[i][u][v] = bonds[i][v][u] =
                    (int)km_random_below(&random, 2) * (1 + (int)km_random_below(&random, i < TRAIN ? 2 : 3));
                for (size_t listing = 0; bonds[i][u][v] && listing <= i % 2; listing++) {
                    fprintf(files[0], "%zu, %zu\n", base + (listing ? u : v), base + (listing ? v : u));
                    fprintf(files[1], "%d\n", bonds[i][u][v] - 2);
                }
            }
        }
    }
    for (size_t k = 0; k < COUNT(parts); k++)
        fclose(files[k]);
}

/* Whether two nodes look alike to a depth: they have as many neighbours of each look, across edges of each label. */
static bool alike(size_t g, size_t u, size_t h, size_t v, int depth)
{
    int degrees = 0;
    for (size_t a = 0; a < NODES && depth; a++) {
        int balance = 0;
        degrees += !bonds[g][u][a] - !bonds[h][v][a];
        for (size_t b = 0; b < NODES && bonds[g][u][a]; b++)
            balance += (bonds[g][u][b] == bonds[g][u][a] && alike(g, a, g, b, depth - 1)) -
                       (bonds[h][v][b] == bonds[g][u][a] && alike(g, a, h, b, depth - 1));
        if (balance)
            return false;
    }
    return !degrees;
}

static double labelled_subtrees(size_t g, size_t h, int rounds)
{
    double count = 0;
    for (int depth = 0; depth <= rounds; depth++)
        for (size_t pair = 0; pair < (size_t)NODES * NODES; pair++)
            count += alike(g, pair / NODES, h, pair % NODES, depth);
    return count;
}

static void edge_labels_count_when_asked(void **state)
{
    (void)state;
    run_ok("rm -f train.csv test.csv");
    write_molecules("train.csv", 0, TRAIN);
    write_molecules("test.csv", TRAIN, ALL);
    check_matrix("", "wl(2, edges=1)", labelled_subtrees, 2);
    check_model("wl(2, edges=1)", "", labelled_subtrees, 2);
    check_model("wl(2)", "--grid edges=1", labelled_subtrees, 2);
    run_ok("mv train.csv full; rm -r test.csv; cp -r full bare; rm bare/G_edge_labels.txt");
    assert_null(strstr(run_ok("kpredict full model").err, "is not used"));
    run_refused("NAME_edge_labels.txt", "kpredict bare model");
    assert_contains(run_ok("kfit full with").err, "wl(edges=1)");
    assert_contains(run_ok("ktest mmd full full").err, "wl(edges=1)");
    run_refused("keeps none", "kgram --kernel-from with --kernel 'wl(edges=1)' full");
    run_ok("kfit bare without && cmp with without");
    run_ok("echo 1 >> full/G_edge_labels.txt; kfit full with && cmp with without");
    run_refused("G_edge_labels.txt has", "kgram --kernel 'wl(edges=1)' full");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(aligned_matches_are_counted),
                                       cmocka_unit_test(placed_weights_give_the_decisions),
                                       cmocka_unit_test(the_two_strands_are_one),
                                       cmocka_unit_test(runs_of_words_are_counted),
                                       cmocka_unit_test(the_top_weights_are_the_largest),
                                       cmocka_unit_test(switches_that_are_off_and_brackets_may_be_left_out),
                                       cmocka_unit_test(edge_labels_count_when_asked)};
    use_plain_fits();
    return RUN_IN_FOLDER(tests);
}
