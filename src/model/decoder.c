#include "model/decoder.h"

#include "columns/schema.h"

#include <math.h>
#include <string.h>

size_t km_calibration_size(const km_decoder *decoder)
{
    if (decoder->rule == KM_RULE_PAIRS || decoder->rule == KM_RULE_LABELS)
        return 2 * decoder->outputs;
    return decoder->rule == KM_RULE_INLIER ? KM_DENSITY_MARKS : 1;
}

void km_make_outputs(const km_decoder *decoder, size_t count, double *sums)
{
    const size_t width = decoder->outputs;
    if (decoder->affine)
        for (size_t k = 0; k < count * width; k++)
            sums[k] = decoder->affine[2 * (k % width)] * sums[k] + decoder->affine[2 * (k % width) + 1];
    if (decoder->link == KM_LINK_LOG)
        for (size_t k = 0; k < count * width; k++)
            sums[k] = exp(sums[k]);
    if (decoder->link == KM_LINK_SQUARE)
        for (size_t k = 0; k < count * width; k++)
            sums[k] = sums[k] < 0 ? 0 : sums[k] * sums[k];
    if (decoder->floors)
        for (size_t k = 0; k < count * width; k++)
            sums[k] = sums[k] < decoder->floors[k % width] ? decoder->floors[k % width] : sums[k];
}

static bool beats(const km_decoder *decoder, size_t a, double score_a, size_t b, double score_b)
{
    return score_a > score_b || (score_a == score_b && decoder->places[a] < decoder->places[b]);
}

static uint32_t best_of(const km_decoder *decoder, const double *scores)
{
    uint32_t best = 0;
    for (uint32_t c = 1; c < decoder->classes; c++)
        best = beats(decoder, c, scores[c], best, scores[best]) ? c : best;
    return best;
}

/* Whether the pair of classes i < j votes for j. */
static bool votes_second(const km_decoder *decoder, size_t i, size_t j, double output)
{
    return (output > 0) | ((output == 0) & (decoder->places[j] > decoder->places[i]));
}

/* The class that wins all its pairs, or KM_NONE. Most points have one, and a knockout finds it from O(classes) outputs.
 */
static uint32_t unbeaten_class(const km_decoder *decoder, const double *outputs)
{
    const size_t k = decoder->classes;
    uint32_t best = 0;
    for (uint32_t c = 1; c < k; c++)
        best = votes_second(decoder, best, c, outputs[km_pair_index(k, best, c)]) ? c : best;
    for (size_t c = 0; c < best; c++)
        if (!votes_second(decoder, c, best, outputs[km_pair_index(k, c, best)]))
            return KM_NONE;
    return best;
}

static void count_votes(const km_decoder *decoder, const double *outputs, double *votes)
{
    memset(votes, 0, decoder->classes * sizeof *votes);
    for (size_t i = 0; i < decoder->classes; i++) {
        size_t won = 0;
        for (size_t j = i + 1; j < decoder->classes; j++, outputs++) {
            const bool second = votes_second(decoder, i, j, *outputs);
            votes[j] += second;
            won += !second;
        }
        votes[i] += (double)won;
    }
}

static double log_odds(const km_decoder *decoder, double output)
{
    if (decoder->link != KM_LINK_SOFTPLUS)
        return output;
    return km_log_softplus(decoder->knee + output) -
           (decoder->outputs == 1 ? km_log_softplus(decoder->knee - output) : 0);
}

static uint32_t apply_rule(const km_decoder *decoder, const double *outputs)
{
    double votes[KM_MAX_CLASSES];
    if (decoder->rule == KM_RULE_INLIER)
        return outputs[0] > 0;
    if (decoder->rule != KM_RULE_PAIRS)
        return best_of(decoder, outputs);
    const uint32_t unbeaten = unbeaten_class(decoder, outputs);
    if (unbeaten != KM_NONE)
        return unbeaten;
    count_votes(decoder, outputs, votes);
    return best_of(decoder, votes);
}

uint32_t km_decide(const km_decoder *decoder, const double *outputs)
{
    if (!decoder->offsets)
        return apply_rule(decoder, outputs);
    double shifted[KM_MAX_CLASSES] = {0};
    for (size_t o = 0; o < decoder->outputs; o++)
        shifted[o] = log_odds(decoder, outputs[o]) + decoder->offsets[o];
    return apply_rule(decoder, shifted);
}

/* Whether class a wins its pair with class b, whatever the error. */
static bool surely_wins(size_t classes, const double *outputs, double error, const double *masses, size_t a, size_t b)
{
    const size_t o = km_pair_index(classes, km_min(a, b), km_max(a, b));
    return (a > b ? outputs[o] : -outputs[o]) > error * masses[o];
}

/* The winner's sure votes must beat all that any rival could get. A rival's are counted down only until they do. */
static bool vote_is_safe(const km_decoder *decoder, const double *outputs, double error, const double *masses,
                         uint32_t winner)
{
    const size_t k = decoder->classes;
    double sure = 0;
    for (size_t c = 0; c < k; c++)
        sure += c != winner && surely_wins(k, outputs, error, masses, winner, c);
    for (size_t rival = 0; rival < k; rival++) {
        double possible = (double)(k - 1);
        for (size_t step = 0; rival != winner && !beats(decoder, winner, sure, rival, possible); step++) {
            if (step == k)
                return false;
            const size_t c = (winner + step) % k;
            possible -= c != rival && surely_wins(k, outputs, error, masses, c, rival);
        }
    }
    return true;
}

bool km_decision_is_safe(const km_decoder *decoder, const double *outputs, double error, const double *masses,
                         uint32_t winner)
{
    double best_case[KM_MAX_CLASSES]; /* the most that each class could score; for the winner, the least */
    if (!km_all_finite(outputs, decoder->outputs))
        return false;
    if (decoder->rule == KM_RULE_INLIER)
        return fabs(outputs[0]) > error * masses[0];
    if (decoder->rule == KM_RULE_PAIRS)
        return vote_is_safe(decoder, outputs, error, masses, winner);
    for (size_t c = 0; c < decoder->classes; c++)
        best_case[c] = outputs[c] + (c == winner ? -error : error) * masses[c];
    return best_of(decoder, best_case) == winner;
}

/* A class's votes, plus the sum of its margins squeezed into (-1/3, 1/3). */
void km_class_scores(const km_decoder *decoder, const double *outputs, double *scores)
{
    if (decoder->rule != KM_RULE_PAIRS) {
        memcpy(scores, outputs, decoder->classes * sizeof *scores);
        return;
    }
    count_votes(decoder, outputs, scores);
    for (size_t c = 0; c < decoder->classes; c++) {
        double margin = 0;
        for (size_t other = 0; other < decoder->classes; other++)
            if (other != c)
                margin += other < c ? outputs[km_pair_index(decoder->classes, other, c)]
                                    : -outputs[km_pair_index(decoder->classes, c, other)];
        scores[c] += margin / (3 * (fabs(margin) + 1));
    }
}

double km_margin(const km_decoder *decoder, const double *outputs, uint32_t actual)
{
    const size_t k = decoder->classes;
    const double unit = decoder->link == KM_LINK_LOGIT ? 4 : decoder->rule == KM_RULE_LARGEST ? 2 : 1;
    double margin = k > 1 ? (double)INFINITY : 1;
    for (size_t other = 0; other < k; other++)
        if (other != actual && decoder->rule == KM_RULE_PAIRS)
            margin = fmin(margin, (other < actual ? outputs[km_pair_index(k, other, actual)]
                                                  : -outputs[km_pair_index(k, actual, other)]) /
                                      unit);
        else if (other != actual)
            margin = fmin(margin, (outputs[actual] - outputs[other]) / unit);
    return margin;
}

double km_offset_at_output(const km_decoder *decoder, double output)
{
    return -log_odds(decoder, output);
}

/* A row of just that probability is positive, as nearest neighbours often give one. */
double km_offset_at_probability(const km_decoder *decoder, double probability)
{
    const double least = probability * (1 - 1e-12), of_second = decoder->positive ? least : 1 - least;
    const double odds = log(of_second / (1 - of_second));
    if (decoder->calibration)
        return (decoder->calibration[1] - odds) / decoder->calibration[0];
    return decoder->link == KM_LINK_SHARES ? 1 - 2 * of_second : -odds;
}

size_t km_probability_work(const km_decoder *decoder)
{
    return decoder->classes * (decoder->classes + 2);
}

static double second_wins(const km_decoder *decoder, const double *outputs, size_t pair)
{
    const double odds = decoder->calibration[2 * pair] * outputs[pair] + decoder->calibration[2 * pair + 1];
    return fmin(fmax(1 / (1 + exp(-odds)), 1e-7), 1 - 1e-7);
}

/* Minimises p'Mp over sum p = 1, a coordinate at a time (method 2 of Wu, Lin and Weng 2004). The order and the loose
 * stop are libsvm's, so that its models give its probabilities. */
static void couple(size_t k, const double *m, double *product, double *p)
{
    for (size_t t = 0; t < k; t++)
        p[t] = 1 / (double)k;
    for (size_t sweep = 0; sweep < km_max(100, k); sweep++) {
        double value = 0, worst = 0;
        for (size_t t = 0; t < k; t++) {
            product[t] = 0;
            for (size_t j = 0; j < k; j++)
                product[t] += m[t * k + j] * p[j];
            value += p[t] * product[t];
        }
        for (size_t t = 0; t < k; t++)
            worst = fmax(worst, fabs(product[t] - value));
        if (worst < 0.005 / (double)k)
            return;
        for (size_t t = 0; t < k; t++) {
            const double step = (value - product[t]) / m[t * k + t], shrink = 1 / (1 + step);
            p[t] += step;
            value = 0;
            for (size_t j = 0; j < k; j++) {
                p[j] *= shrink;
                product[j] = (product[j] + step * m[t * k + j]) * shrink;
                value += p[j] * product[j];
            }
        }
    }
}

static double chance_of_inlier(const double *marks, double output)
{
    size_t passed = 0;
    while (passed < KM_DENSITY_MARKS && marks[passed] <= output)
        passed++;
    return passed == 0 ? 0.001 : passed == KM_DENSITY_MARKS ? 0.999 : (double)passed / KM_DENSITY_MARKS;
}

static void follow_link(const km_decoder *decoder, const double *outputs, double *probabilities)
{
    const bool two = decoder->outputs == 1, shares = decoder->link == KM_LINK_SHARES;
    const size_t classes = two ? 2 : decoder->classes;
    double *scores = probabilities, largest = -INFINITY, total = 0;
    scores[0] = shares ? -outputs[0] : 0;
    for (size_t o = 0; o < decoder->outputs; o++)
        scores[o + two] = log_odds(decoder, outputs[o]);
    for (size_t c = 0; c < classes; c++)
        largest = fmax(largest, scores[c]);
    for (size_t c = 0; c < classes; c++)
        total += probabilities[c] = shares ? fmax(1 + scores[c], 0) : exp(scores[c] - largest);
    for (size_t c = 0; c < classes; c++)
        probabilities[c] = total > 0 ? probabilities[c] / total : 1 / (double)classes;
}

uint32_t km_probabilities(const km_decoder *decoder, const double *outputs, double *work, double *probabilities)
{
    const size_t k = decoder->classes;
    if (!decoder->calibration) {
        follow_link(decoder, outputs, probabilities);
        return km_decide(decoder, outputs);
    }
    if (decoder->outputs == 1) {
        const bool inliers = decoder->rule == KM_RULE_INLIER;
        probabilities[1] =
            inliers ? chance_of_inlier(decoder->calibration, outputs[0]) : second_wins(decoder, outputs, 0);
        probabilities[0] = 1 - probabilities[1];
        return inliers || decoder->offsets || decoder->keeps_boundary ? km_decide(decoder, outputs)
                                                                      : best_of(decoder, probabilities);
    }
    double *m = memset(work, 0, k * k * sizeof *work), *by_place = m + k * k;
    for (size_t i = 0, pair = 0; i < k; i++)
        for (size_t j = i + 1; j < k; j++) {
            const size_t a = decoder->places[i], b = decoder->places[j];
            const double r = second_wins(decoder, outputs, pair++);
            m[a * k + a] += r * r;
            m[b * k + b] += (1 - r) * (1 - r);
            m[a * k + b] = m[b * k + a] = -r * (1 - r);
        }
    couple(k, m, by_place + k, by_place);
    for (size_t c = 0; c < k; c++)
        probabilities[c] = by_place[decoder->places[c]];
    return decoder->keeps_boundary ? km_decide(decoder, outputs) : best_of(decoder, probabilities);
}

km_decoder km_label_decoder(const km_decoder *decoder, size_t label)
{
    static const uint32_t places[] = {1, 0}; /* so that an output of 0 does not give the label */
    return (km_decoder){.rule = KM_RULE_PAIRS,
                        .classes = 2,
                        .positive = 1,
                        .outputs = 1,
                        .places = (uint32_t *)places,
                        .calibration = decoder->calibration ? decoder->calibration + 2 * label : NULL,
                        .keeps_boundary = decoder->keeps_boundary,
                        .link = decoder->link,
                        .offsets = decoder->offsets ? decoder->offsets + label : NULL};
}

void km_decide_labels(const km_decoder *decoder, const double *outputs, double *present, double *probabilities)
{
    for (size_t label = 0; label < decoder->outputs; label++) {
        const km_decoder one = km_label_decoder(decoder, label);
        const double output = outputs[label];
        double both[2] = {0};
        present[label] = probabilities ? km_probabilities(&one, &output, NULL, both) : km_decide(&one, &output);
        if (probabilities)
            probabilities[label] = both[1];
    }
}
