/* String and graph kernels against brute-force counting, and through every method. The first TRAIN objects train; the
 * rest hold a symbol or a node label that those lack. */
#include "support/shell.h"

#include "base/random.h"
#include "points/objects.h"
#include "table/stream/sample.h"

#include <stdio.h>
#include <string.h>

enum { TRAIN = 12, ALL = 18, LONGEST = 9, MOST_NODES = 6, KNOWN = 3 };

typedef struct {
    size_t length, nodes;
    int symbols[LONGEST], labels[MOST_NODES];
    bool edges[MOST_NODES][MOST_NODES];
    double age;
} object;

static object objects[ALL];

static void draw_objects(void)
{
    km_random random = km_random_start(5, 0);
    for (size_t i = 0; i < ALL; i++) {
        object *o = &objects[i];
        *o = (object){1 + 5 * i % LONGEST, 1 + 5 * i % MOST_NODES, .age = (double)km_random_below(&random, 16) / 8};
        for (size_t k = 0; k < o->length; k++)
            o->symbols[k] = i >= TRAIN && k == 1 ? KNOWN : (int)km_random_below(&random, KNOWN);
        for (size_t v = 0; v < o->nodes; v++) {
            o->labels[v] = i >= TRAIN && v == 1 ? 0 : 5 + (int)km_random_below(&random, 2);
            for (size_t u = 0; u < v; u++)
                o->edges[u][v] = o->edges[v][u] = km_random_below(&random, 2);
        }
    }
}

static void write_strings(const char *name, size_t first, size_t last)
{
    static const char *const symbols[KNOWN + 1] = {"a", "A", "\xc3\xa9", "!"};
    FILE *file = fopen(text_of("%s.csv", name), "w");
    fputs("age,seq,label\n", file);
    for (size_t i = first; i < last; i++) {
        fprintf(file, "%g,", objects[i].age);
        for (size_t k = 0; k < objects[i].length; k++)
            fputs(symbols[objects[i].symbols[k]], file);
        fprintf(file, ",%zu\n", i % 2);
    }
    fclose(file);
}

static void write_graphs(const char *name, size_t first, size_t last)
{
    static const char *const parts[] = {"A", "graph_indicator", "node_labels", "graph_labels"};
    FILE *files[COUNT(parts)];
    run_ok("mkdir %s", name);
    for (size_t k = 0; k < COUNT(parts); k++)
        files[k] = fopen(text_of("%s/%s_%s.txt", name, name, parts[k]), "w");
    for (size_t i = first, base = 1; i < last; base += objects[i++].nodes) {
        fprintf(files[3], "%zu\n", i % 2);
        for (size_t v = 0; v < objects[i].nodes; v++) {
            fprintf(files[1], "%zu\n", i - first + 1);
            fprintf(files[2], "%d\n", objects[i].labels[v]);
            for (size_t u = 0; u < objects[i].nodes; u++)
                if (objects[i].edges[v][u])
                    fprintf(files[0], "%zu, %zu\n", base + v, base + u);
        }
    }
    for (size_t k = 0; k < COUNT(parts); k++)
        fclose(files[k]);
}

static int write_objects(void **state)
{
    if (enter_folder(state))
        return -1;
    draw_objects();
    write_strings("train", 0, TRAIN);
    write_strings("test", TRAIN, ALL);
    write_graphs("train", 0, TRAIN);
    write_graphs("test", TRAIN, ALL);
    return 0;
}

/* The places where a string is within m mismatches of three symbols. */
static double near_grams(const object *s, const int *gram, int m)
{
    double count = 0;
    for (size_t at = 0; at + 3 <= s->length; at++)
        count += (s->symbols[at] != gram[0]) + (s->symbols[at + 1] != gram[1]) + (s->symbols[at + 2] != gram[2]) <= m;
    return count;
}

static double gapped_grams(const object *s, const int *gram, int tenths)
{
    double sum = 0;
    for (size_t a = 0; a < s->length; a++)
        for (size_t b = a + 1; b < s->length; b++)
            for (size_t c = b + 1; c < s->length; c++)
                if (s->symbols[a] == gram[0] && s->symbols[b] == gram[1] && s->symbols[c] == gram[2])
                    sum += pow(tenths / 10.0, (double)(c - a + 1));
    return sum;
}

static double over_grams(const object *s, const object *t, int symbols,
                         double (*feature)(const object *, const int *, int), int parameter)
{
    double sum = 0;
    for (int u = 0; u < symbols * symbols * symbols; u++) {
        const int gram[] = {u % symbols, u / symbols % symbols, u / symbols / symbols};
        sum += feature(s, gram, parameter) * feature(t, gram, parameter);
    }
    return sum;
}

static double spectrum(const object *s, const object *t)
{
    return over_grams(s, t, KNOWN + 1, near_grams, 0);
}

static double one_mismatch(const object *s, const object *t)
{
    return over_grams(s, t, KNOWN, near_grams, 1);
}

static double two_mismatches(const object *s, const object *t)
{
    return over_grams(s, t, KNOWN, near_grams, 2);
}

static double subsequence(const object *s, const object *t)
{
    return over_grams(s, t, KNOWN + 1, gapped_grams, 7);
}

static double mixed(const object *s, const object *t)
{
    return spectrum(s, t) + exp(-pow(s->age - t->age, 2));
}

/* Whether two nodes look alike to a depth: they did one round earlier, and have as many neighbours of each look. */
static bool alike(const object *g, size_t u, const object *h, size_t v, int depth)
{
    if (!depth)
        return g->labels[u] == h->labels[v];
    bool same = alike(g, u, h, v, depth - 1);
    int degrees = 0;
    for (size_t a = 0; a < MOST_NODES && same; a++) {
        int balance = 0;
        degrees += g->edges[u][a] - h->edges[v][a];
        for (size_t b = 0; b < MOST_NODES && g->edges[u][a]; b++)
            balance +=
                (g->edges[u][b] && alike(g, a, g, b, depth - 1)) - (h->edges[v][b] && alike(g, a, h, b, depth - 1));
        same = !balance;
    }
    return same && !degrees;
}

static double weisfeiler_lehman(const object *g, const object *h)
{
    double count = 0;
    for (int depth = 0; depth <= 2; depth++)
        for (size_t u = 0; u < g->nodes; u++)
            for (size_t v = 0; v < h->nodes; v++)
                count += alike(g, u, h, v, depth);
    return count;
}

/* Floyd and Warshall. */
static void find_distances(const object *g, double distances[MOST_NODES][MOST_NODES])
{
    for (size_t u = 0; u < g->nodes; u++)
        for (size_t v = 0; v < g->nodes; v++)
            distances[u][v] = g->edges[u][v] ? 1 : INFINITY;
    for (size_t via = 0; via < g->nodes; via++)
        for (size_t u = 0; u < g->nodes; u++)
            for (size_t v = 0; v < g->nodes; v++)
                distances[u][v] = fmin(distances[u][v], distances[u][via] + distances[via][v]);
}

static double shortest_path(const object *g, const object *h)
{
    double in_g[MOST_NODES][MOST_NODES] = {0}, in_h[MOST_NODES][MOST_NODES] = {0}, count = 0;
    find_distances(g, in_g);
    find_distances(h, in_h);
    for (size_t a = 0; a < g->nodes; a++)
        for (size_t b = 0; b < g->nodes; b++)
            for (size_t c = 0; c < h->nodes; c++)
                for (size_t d = 0; d < h->nodes; d++)
                    count += a != b && c != d && isfinite(in_g[a][b]) && in_g[a][b] == in_h[c][d] &&
                             g->labels[a] == h->labels[c] && g->labels[b] == h->labels[d];
    return count;
}

/* Sums the walks of each length in the product graph. */
static double random_walk(const object *g, const object *h)
{
    const size_t m = h->nodes, size = g->nodes * m;
    double walks[2][MOST_NODES * MOST_NODES] = {0}, total = 0;
    for (size_t length = 0; length < 40; length++)
        for (size_t p = 0; p < size; p++) {
            double sum = !length;
            for (size_t q = 0; q < size && length; q++)
                sum += g->edges[p / m][q / m] && h->edges[p % m][q % m] ? 0.02 * walks[(length - 1) % 2][q] : 0;
            total += walks[length % 2][p] = g->labels[p / m] == h->labels[p % m] ? sum : 0;
        }
    return total;
}

static const struct {
    const char *text, *ending, *options;
    double (*entry)(const object *, const object *);
} kernels[] = {
    {"spectrum(3)", ".csv", "--ignore age", spectrum},
    {"mismatch(3, 1)", ".csv", "--ignore age", one_mismatch},
    {"mismatch(3, 2)", ".csv", "--ignore age", two_mismatches},
    {"subsequence(3, 0.7)", ".csv", "--ignore age", subsequence},
    {"on(spectrum(3), seq) + on(rbf, age)", ".csv", "--scale none", mixed},
    {"wl(2)", "", "", weisfeiler_lehman},
    {"shortest_path", "", "", shortest_path},
    {"random_walk(0.02)", "", "", random_walk},
};

static double normalized(size_t kernel, const object *a, const object *b)
{
    const double value = kernels[kernel].entry(a, b);
    return value == 0 ? 0 : value / sqrt(kernels[kernel].entry(a, a) * kernels[kernel].entry(b, b));
}

static void kernels_match_counting(void **state)
{
    (void)state;
    for (size_t k = 0; k < COUNT(kernels); k++) {
        const char *ending = kernels[k].ending, *options = kernels[k].options;
        const grid own = grid_in(run_ok("kgram --kernel '%s' %s train%s", kernels[k].text, options, ending).out, 0);
        const grid unseen = grid_in(
            run_ok("kgram --kernel 'normalize(%s)' %s test%s train%s", kernels[k].text, options, ending, ending).out,
            0);
        for (size_t j = 0; j < TRAIN; j++) {
            for (size_t i = 0; i < TRAIN; i++)
                assert_near(cell(own, i, j), kernels[k].entry(&objects[i], &objects[j]), 1e-12);
            for (size_t i = TRAIN; i < ALL; i++)
                assert_near(cell(unseen, i - TRAIN, j), normalized(k, &objects[i], &objects[j]), 1e-14);
        }
    }
}

/* A saved model must give sum coef K + b, with K counted here. */
static void check_method(const char *method, size_t k)
{
    run_ok("kfit --method %s --kernel 'normalize(%s)' %s train%s model", method, kernels[k].text, kernels[k].options,
           kernels[k].ending);
    const bool decides = strstr(method, "svc") || strstr(method, "class");
    const grid coefs = grid_in(run_ok("kmodel --coefficients model").out, 1);
    const grid values =
        grid_in(run_ok("kpredict %s test%s model", decides ? "--decision" : "", kernels[k].ending).out, decides);
    const double bias = number_at(json_in(run_ok("kmodel --json model").out), "bias");
    assert_int_equal(values.rows, ALL - TRAIN);
    assert_true(coefs.rows > 0);
    for (size_t i = TRAIN; i < ALL; i++) {
        double sum = bias, size = 1;
        for (size_t r = 0; r < coefs.rows; r++) {
            sum += cell(coefs, r, 1) * normalized(k, &objects[(size_t)cell(coefs, r, 0) - 1], &objects[i]);
            size += fabs(cell(coefs, r, 1));
        }
        assert_near(cell(values, i - TRAIN, decides), sum, 1e-13 * size);
    }
}

static void every_method_takes_them(void **state)
{
    (void)state;
    static const char *const methods[] = {"svc", "nu-svc --nu 0.9", "svr", "nu-svr", "one-class", "krr", "lms"};
    enum { OF_STRINGS = 5 };
    for (size_t m = 0; m < COUNT(methods); m++) {
        check_method(methods[m], m % OF_STRINGS);
        check_method(methods[m], OF_STRINGS + m % (COUNT(kernels) - OF_STRINGS));
    }
}

/* The unbiased estimate of MMD^2 between the two folders, with K counted here. */
static void pooled_folders_keep_their_graphs(void **state)
{
    (void)state;
    const double m = TRAIN, n = ALL - TRAIN;
    double expected = 0;
    for (size_t i = 0; i < ALL; i++)
        for (size_t j = 0; j < i; j++) {
            const double pairs = i < TRAIN ? m * (m - 1) : j >= TRAIN ? n * (n - 1) : -m * n;
            expected += 2 * weisfeiler_lehman(&objects[i], &objects[j]) / pairs;
        }
    assert_near(number_at(json_in(run_ok("ktest mmd --json --kernel 'wl(2)' train test").out), "statistic"), expected,
                1e-12);
    write_file("words.csv", "label,graph\n0,7 7\n1,path\n");
    run_refused("is not a graph", "ktest mmd --kernel 'wl(2)' train words.csv");
    run_refused("is not a graph", "ktest mmd --kernel 'wl(2)' words.csv train");
}

static void assert_same_graph(km_graph graph, const object *o)
{
    assert_int_equal(graph.nodes, o->nodes);
    for (size_t v = 0, k = 0; v < o->nodes; v++) {
        assert_int_equal((int64_t)graph.labels[v] + INT32_MIN, o->labels[v]);
        for (size_t u = 0; u < o->nodes; u++)
            if (o->edges[v][u])
                assert_int_equal(graph.neighbours[k++], u);
        assert_int_equal(graph.starts[v + 1], k);
    }
}

/* No tool samples a folder, which is read in one piece, so this calls the sampler. */
static void sampled_rows_keep_their_graphs(void **state)
{
    (void)state;
    KM_SCRATCH(scratch);
    KM_DATA(sample);
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *whole = NULL;
    assert_int_equal(km_data_read(ctx, "train", options, &whole), KM_OK);
    sample.heading = whole->heading;
    km_data_clear(&sample);
    km_sampler sampler;
    assert_int_equal(km_sampler_start(ctx, &sample, 1, TRAIN / 3, &sampler), KM_OK);
    const km_selection all = {TRAIN, km_iota(&scratch, TRAIN)};
    assert_int_equal(km_sampler_offer(ctx, &sampler, whole, all, (km_piece_counts){all.count, all.count, .last = true}),
                     KM_OK);
    assert_int_equal(km_sampler_settle(ctx, &sampler), KM_OK);
    assert_in_range(sample.rows, 3, TRAIN - 1);
    for (size_t i = 0; i < sample.rows; i++)
        assert_same_graph(km_graph_at(&sample.graphs, i), &objects[km_data_origin(&sample, i)]);
    km_arena_free(&sampler.arena);
    km_data_free(whole);
    km_options_free(options);
    km_context_free(ctx);
}

/* A path of three nodes, whose edges are listed out of order and repeated, and a lone node. */
static void a_graph_cell_shows_its_size(void **state)
{
    (void)state;
    run_ok("mkdir g; cd g; printf '%%s\\n' 2,3 1,2 2,1 2,3 >G_A.txt; printf '%%s\\n' 1 1 1 2 >G_graph_indicator.txt;"
           "printf '%%s\\n' a b >G_graph_labels.txt; printf '%%s\\n' 0 7 0 -1 >G_node_labels.txt");
    const char *kept = run_ok("kfit -q g model && kpredict --keep graph g model | cut -d, -f1").out;
    assert_string_equal(kept, "graph\n3-node graph\n1-node graph\n");
}

static void values_by_hand(void **state)
{
    (void)state;
    write_file("abab.fasta", ">one 1\nABAB\n>two 2\nBA\nBA\n");
    assert_string_equal(run_ok("kgram --kernel 'spectrum(2)' abab.fasta").out, "5,4\n4,5\n");
    write_file("cat.csv", "word,label\ncat,1\ncar,2\n");
    const grid k = grid_in(run_ok("kgram --kernel 'subsequence(2, 0.3)' cat.csv").out, 0);
    assert_near(cell(k, 0, 1), pow(0.3, 4), 1e-17);
    assert_near(cell(k, 1, 1), 2 * pow(0.3, 4) + pow(0.3, 6), 1e-17);
    run_refused("diverges", "kgram --kernel 'random_walk(1)' train");
    run_refused("needs graphs", "kgram --kernel wl cat.csv");
    assert_contains(run_ok("kmercer --kernel 'normalize(wl)' train").out, "proved");
    assert_int_equal(run("kmercer --kernel 'spectrum(2) - 9' abab.fasta").status, 1);
}

static void promoters_left_out_one_at_a_time(void **state)
{
    (void)state;
    const outcome fit = run_ok("kfit --json --kernel 'normalize(spectrum(4))' --cv loo \"$SOURCE/data/promoters.csv\"");
    assert_near(number_at(json_in(fit.out), "cv.score"), 99.0 / 106, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_match_counting),           cmocka_unit_test(every_method_takes_them),
        cmocka_unit_test(pooled_folders_keep_their_graphs), cmocka_unit_test(sampled_rows_keep_their_graphs),
        cmocka_unit_test(a_graph_cell_shows_its_size),      cmocka_unit_test(values_by_hand),
        cmocka_unit_test(promoters_left_out_one_at_a_time)};
    return cmocka_run_group_tests(tests, write_objects, leave_folder);
}
