/* Two kinds of test, joined by Bonferroni's correction. Fisher's exact test asks whether a set of values, chosen from
 * the pooled rows alone, takes the same share of each sample; it holds for any ties and sizes. Rank tests have more
 * power against a smooth change, and are added where their normal approximation holds. */
#include "stats/marginal.h"

#include <math.h>
#include <string.h>

const char *const km_difference_names[KM_DIFFERENCES] = {"location", "spread", "shape", "category", "missing"};

/* The tests of one kind of difference. */
typedef struct {
    double log_p; /* the least */
    size_t tests;
} family;

static void add_test(family *group, double log_p)
{
    group->log_p = fmin(group->log_p, log_p);
    group->tests++;
}

/* Bits that rise as the value does. */
static uint64_t sort_key(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

/* A radix sort, from the lowest byte. The passes are even in number, so it ends in `values`. */
static void sort_values(km_value_count *values, km_value_count *spare, size_t count)
{
    for (unsigned shift = 0; shift < 64; shift += 8) {
        size_t starts[256 + 1] = {0};
        km_value_count *const from = values;
        for (size_t i = 0; i < count; i++)
            starts[(sort_key(from[i].value) >> shift & 255) + 1]++;
        for (size_t byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[sort_key(from[i].value) >> shift & 255]++] = from[i];
        values = spare;
        spare = from;
    }
}

void km_marginal_tabulate(km_marginal *column, km_value_count *spare)
{
    size_t distinct = 0;
    sort_values(column->values, spare, column->count);
    column->sizes[0] = column->sizes[1] = 0;
    for (size_t i = 0; i < column->count; i++) {
        const km_value_count entry = column->values[i];
        if (!distinct || entry.value != column->values[distinct - 1].value)
            column->values[distinct++] = (km_value_count){.value = entry.value};
        for (size_t side = 0; side < 2; side++) {
            column->values[distinct - 1].counts[side] += entry.counts[side];
            column->sizes[side] += entry.counts[side];
        }
    }
    column->count = distinct;
}

const double *km_log_factorials(km_arena *arena, size_t n)
{
    double *table = km_alloc(arena, n + 1, sizeof *table);
    if (table)
        for (size_t k = 2; k <= n; k++)
            table[k] = table[k - 1] + log((double)k);
    return table;
}

static double log_choose(const double *log_factorials, size_t n, size_t k)
{
    return log_factorials[n] - log_factorials[k] - log_factorials[n - k];
}

/* Twice the hypergeometric tail, for a set that holds inside[s] of the sizes[s] rows of sample s. The tail is summed
 * for the sample that has more than its share, so its terms fall. */
static double log_fisher(const double *log_factorials, const size_t inside[2], const size_t sizes[2])
{
    const size_t over = inside[0] * sizes[1] < inside[1] * sizes[0], total = inside[0] + inside[1];
    const size_t m = sizes[over], n = sizes[!over];
    double term = 1, tail = 1;
    for (size_t k = inside[over]; k < km_min(m, total) && term > 1e-12 * tail; k++) {
        term *= (double)(m - k) * (double)(total - k) / ((double)(k + 1) * (double)(n - (total - k) + 1));
        tail += term;
    }
    return fmin(log_choose(log_factorials, m, inside[over]) + log_choose(log_factorials, n, inside[!over]) -
                    log_choose(log_factorials, m + n, total) + log(2 * tail),
                0);
}

/* A set of none of the rows, or of all, is no test. */
static void test_set(family *group, const double *log_factorials, const size_t inside[2], const size_t sizes[2])
{
    if (inside[0] + inside[1] > 0 && inside[0] + inside[1] < sizes[0] + sizes[1])
        add_test(group, log_fisher(log_factorials, inside, sizes));
}

static size_t pooled_count(const km_value_count *entry)
{
    return entry->counts[0] + entry->counts[1];
}

/* The mid-rank less the mean rank (Wilcoxon), or if `folded` the size of that (Ansari and Bradley). */
static double rank_score(size_t below, size_t tied, double n, bool folded)
{
    const double centred = (double)below + ((double)tied - n) / 2;
    return folded ? fabs(centred) : centred;
}

/* The first sample's sum of scores, against its mean and variance over all permutations. Ties can make the scores so
 * skewed or heavy-tailed that the sum is far from normal, and then there is no test. */
static void test_ranks(family *group, const km_marginal *column, bool folded)
{
    const double most_departure = 0.05; /* the skewness and excess kurtosis of the smaller sample's sum */
    const double a = (double)column->sizes[0], b = (double)column->sizes[1], n = a + b;
    double mean = 0, sum = 0, m2 = 0, m3 = 0, m4 = 0;
    for (size_t i = 0, below = 0; i < column->count; below += pooled_count(&column->values[i++])) {
        const size_t tied = pooled_count(&column->values[i]);
        mean += (double)tied * rank_score(below, tied, n, folded);
    }
    mean /= n;
    for (size_t i = 0, below = 0; i < column->count; below += pooled_count(&column->values[i++])) {
        const size_t tied = pooled_count(&column->values[i]);
        const double score = rank_score(below, tied, n, folded) - mean, square = score * score * (double)tied / n;
        sum += (double)column->values[i].counts[0] * score;
        m2 += square;
        m3 += square * score;
        m4 += square * score * score;
    }
    if (m2 == 0 || fabs(m3) / pow(m2, 1.5) > most_departure * sqrt(fmin(a, b)) ||
        m4 / (m2 * m2) - 3 > most_departure * fmin(a, b))
        return;
    const double x = fabs(sum) / sqrt(2 * m2 * a * b / (n - 1)); /* z / sqrt 2; far out, erfc would underflow */
    add_test(group, x < 25 ? log(erfc(x)) : -x * x - log(x * sqrt(M_PI)));
}

/* The sets are cut at the pooled quantiles: all below a cut for location, both tails for spread, and for shape the bins
 * between cuts and the commonest value. */
static void test_numbers(const km_marginal *column, const double *log_factorials, family *families)
{
    static const double quantiles[] = {0.01, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 0.99};
    enum { CUTS = sizeof quantiles / sizeof *quantiles };
    const size_t *sizes = column->sizes;
    const double n = (double)(sizes[0] + sizes[1]);
    const km_value_count *mode = column->values;
    size_t under[CUTS][2] = {{0}}; /* the rows whose mid-rank is below each quantile */
    for (size_t i = 0, below = 0; i < column->count; below += pooled_count(&column->values[i++])) {
        const km_value_count *entry = &column->values[i];
        const double share = rank_score(below, pooled_count(entry), n, false) / n + 0.5;
        for (size_t c = CUTS; c-- && share < quantiles[c];) {
            under[c][0] += entry->counts[0];
            under[c][1] += entry->counts[1];
        }
        mode = pooled_count(entry) > pooled_count(mode) ? entry : mode;
    }
    for (size_t c = 0; c < CUTS; c++) {
        const size_t *cut = under[c], *before = c ? under[c - 1] : (const size_t[2]){0}, *mirror = under[CUTS - 1 - c];
        if (cut[0] == before[0] && cut[1] == before[1])
            continue;
        test_set(&families[KM_DIFFERS_IN_LOCATION], log_factorials, cut, sizes);
        if (c < CUTS / 2 && mirror[0] + mirror[1] < sizes[0] + sizes[1])
            test_set(&families[KM_DIFFERS_IN_SPREAD], log_factorials,
                     (const size_t[]){mirror[0] - cut[0], mirror[1] - cut[1]}, sizes);
        if (before[0] + before[1] && cut[0] + cut[1] < sizes[0] + sizes[1])
            test_set(&families[KM_DIFFERS_IN_SHAPE], log_factorials,
                     (const size_t[]){cut[0] - before[0], cut[1] - before[1]}, sizes);
    }
    if (pooled_count(mode) > 1 && column->count > 2)
        test_set(&families[KM_DIFFERS_IN_SHAPE], log_factorials, mode->counts, sizes);
    if (column->count > 2) { /* on two values, they would only approximate the exact test */
        test_ranks(&families[KM_DIFFERS_IN_LOCATION], column, false);
        test_ranks(&families[KM_DIFFERS_IN_SPREAD], column, true);
    }
}

/* Each category against the rest. Two categories need only one test. */
static km_value_count test_categories(const km_marginal *column, const double *log_factorials, family *group)
{
    km_value_count surest = column->values[0];
    const size_t tested = column->count == 2 ? 1 : column->count;
    for (size_t i = 0; i < tested; i++) {
        const double before = group->log_p;
        test_set(group, log_factorials, column->values[i].counts, column->sizes);
        surest = group->log_p < before ? column->values[i] : surest;
    }
    return surest;
}

static void summarise(const km_marginal *column, size_t side, km_marginal_test *test)
{
    const size_t n = column->sizes[side];
    double mean = 0, median = 0, largest = 0, squares = 0;
    for (size_t i = 0, below = 0; i < column->count; below += column->values[i++].counts[side]) {
        const double value = column->values[i].value;
        const size_t count = column->values[i].counts[side];
        if (!count)
            continue;
        mean += value * ((double)count / (double)n);
        largest = fmax(largest, fabs(value));
        median += below <= (n - 1) / 2 && (n - 1) / 2 < below + count ? value / 2 : 0;
        median += below <= n / 2 && n / 2 < below + count ? value / 2 : 0;
    }
    if (largest > 0)
        for (size_t i = 0; i < column->count; i++) { /* in units of the largest, so as not to overflow */
            const size_t count = column->values[i].counts[side];
            const double offset = count ? column->values[i].value / largest - mean / largest : 0;
            squares += (double)count * offset * offset;
        }
    test->means[side] = n ? mean : (double)NAN;
    test->medians[side] = n ? median : (double)NAN;
    test->deviations[side] = n > 1 ? largest * sqrt(squares / (double)(n - 1)) : (double)NAN;
}

km_marginal_test km_test_marginal(const km_marginal *column, const double *log_factorials)
{
    const size_t rows[] = {column->sizes[0] + column->missing[0], column->sizes[1] + column->missing[1]};
    family families[KM_DIFFERENCES] = {{0}};
    km_marginal_test test = {0};
    size_t tested = 0;
    test_set(&families[KM_DIFFERS_IN_MISSING], log_factorials, column->missing, rows);
    if (column->sizes[0] && column->sizes[1] && column->nominal)
        test.category = test_categories(column, log_factorials, &families[KM_DIFFERS_IN_CATEGORY]);
    else if (column->sizes[0] && column->sizes[1])
        test_numbers(column, log_factorials, families);
    for (size_t kind = 0; kind < KM_DIFFERENCES; kind++) {
        const double log_p = families[kind].log_p + log((double)km_max(families[kind].tests, 1));
        tested += families[kind].tests > 0;
        if (log_p < test.log_p) {
            test.log_p = log_p;
            test.difference = (km_difference)kind;
        }
    }
    test.log_p = fmin(test.log_p + log((double)km_max(tested, 1)), 0);
    if (!column->nominal)
        for (size_t side = 0; side < 2; side++)
            summarise(column, side, &test);
    /* Rows can leave the middle for the shoulders, as when a peak splits, with no change of spread. */
    if (test.difference == KM_DIFFERS_IN_SPREAD && fabs(log(test.deviations[0] / test.deviations[1])) < 0.05)
        test.difference = KM_DIFFERS_IN_SHAPE;
    return test;
}
