#include "model/decide.h"

#include <math.h>
#include <string.h>

static bool beats(const km_machine *machine, size_t a, double score_a, size_t b, double score_b)
{
    return score_a > score_b || (score_a == score_b && machine->places[a] < machine->places[b]);
}

static uint32_t best_of(const km_machine *machine, const double *scores)
{
    uint32_t best = 0;
    for (uint32_t c = 1; c < machine->classes; c++)
        best = beats(machine, c, scores[c], best, scores[best]) ? c : best;
    return best;
}

static void count_votes(const km_machine *machine, const double *outputs, double *votes)
{
    memset(votes, 0, machine->classes * sizeof *votes);
    for (size_t i = 0; i < machine->classes; i++) {
        size_t won = 0;
        for (size_t j = i + 1; j < machine->classes; j++, outputs++) {
            const bool later = (*outputs > 0) | ((*outputs == 0) & (machine->places[j] > machine->places[i]));
            votes[j] += later;
            won += !later;
        }
        votes[i] += (double)won;
    }
}

uint32_t km_decide(const km_machine *machine, const double *outputs)
{
    double votes[KM_MAX_CLASSES];
    if (machine->rule == KM_RULE_INLIER)
        return outputs[0] > 0;
    if (machine->rule != KM_RULE_PAIRS)
        return best_of(machine, outputs);
    count_votes(machine, outputs, votes);
    return best_of(machine, votes);
}

bool km_decision_is_safe(const km_machine *machine, const double *outputs, double error, const double *masses,
                         uint32_t winner)
{
    double best_case[KM_MAX_CLASSES]; /* but for the winner, the worst */
    const size_t classes = machine->classes;
    bool safe = true;
    if (machine->rule == KM_RULE_INLIER)
        return isfinite(outputs[0]) && fabs(outputs[0]) > error * masses[0];
    for (size_t o = 0; o < machine->outputs; o++)
        safe &= isfinite(outputs[o]);
    for (size_t c = 0; c < classes; c++)
        best_case[c] = machine->rule != KM_RULE_PAIRS ? outputs[c] + (c == winner ? -error : error) * masses[c] : 0;
    for (size_t i = 0, o = 0; i < classes && machine->rule == KM_RULE_PAIRS; i++)
        for (size_t j = i + 1; j < classes; j++, o++) {
            const bool surely_later = outputs[o] > error * masses[o], surely_earlier = outputs[o] < -error * masses[o];
            best_case[i] += i == winner ? surely_earlier : !surely_later;
            best_case[j] += j == winner ? surely_later : !surely_earlier;
        }
    return safe && best_of(machine, best_case) == winner;
}

/* A class's votes, plus the sum of its margins squeezed into (-1/3, 1/3). */
void km_class_scores(const km_machine *machine, const double *outputs, double *scores)
{
    if (machine->rule != KM_RULE_PAIRS) {
        memcpy(scores, outputs, machine->classes * sizeof *scores);
        return;
    }
    count_votes(machine, outputs, scores);
    for (size_t c = 0; c < machine->classes; c++) {
        double margin = 0;
        for (size_t other = 0; other < machine->classes; other++)
            if (other != c)
                margin += other < c ? outputs[km_pair_index(machine->classes, other, c)]
                                    : -outputs[km_pair_index(machine->classes, c, other)];
        scores[c] += margin / (3 * (fabs(margin) + 1));
    }
}

size_t km_probability_work(const km_machine *machine)
{
    return machine->classes * (machine->classes + 2);
}

static double later_wins(const km_machine *machine, const double *outputs, size_t pair)
{
    const double odds = machine->calibration[2 * pair] * outputs[pair] + machine->calibration[2 * pair + 1];
    return fmin(fmax(1 / (1 + exp(-odds)), 1e-7), 1 - 1e-7);
}

/* Minimises p'Mp over sum p = 1, a coordinate at a time (method 2 of Wu, Lin and Weng 2004). The order and the loose
 * stop are libsvm's, so that its models give its probabilities. */
static void couple(size_t k, const double *m, double *image, double *p)
{
    for (size_t t = 0; t < k; t++)
        p[t] = 1 / (double)k;
    for (size_t sweep = 0; sweep < km_max(100, k); sweep++) {
        double value = 0, worst = 0;
        for (size_t t = 0; t < k; t++) {
            image[t] = 0;
            for (size_t j = 0; j < k; j++)
                image[t] += m[t * k + j] * p[j];
            value += p[t] * image[t];
        }
        for (size_t t = 0; t < k; t++)
            worst = fmax(worst, fabs(image[t] - value));
        if (worst < 0.005 / (double)k)
            return;
        for (size_t t = 0; t < k; t++) {
            const double step = (value - image[t]) / m[t * k + t], shrink = 1 / (1 + step);
            p[t] += step;
            value = 0;
            for (size_t j = 0; j < k; j++) {
                p[j] *= shrink;
                image[j] = (image[j] + step * m[t * k + j]) * shrink;
                value += p[j] * image[j];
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

static void follow_link(const km_machine *machine, const double *outputs, double *probabilities)
{
    const bool two = machine->outputs == 1, logit = machine->link == KM_LINK_LOGIT;
    const double *scores = two ? (const double[]){logit ? 0 : -outputs[0], outputs[0]} : outputs;
    const size_t classes = two ? 2 : machine->classes;
    const double largest = two ? fmax(scores[0], scores[1]) : scores[best_of(machine, scores)];
    double total = 0;
    for (size_t c = 0; c < classes; c++)
        total += probabilities[c] = logit ? exp(scores[c] - largest) : fmax(1 + scores[c], 0);
    for (size_t c = 0; c < classes; c++)
        probabilities[c] = total > 0 ? probabilities[c] / total : 1 / (double)classes;
}

uint32_t km_probabilities(const km_machine *machine, const double *outputs, double *work, double *probabilities)
{
    const size_t k = machine->classes;
    if (!machine->calibration) {
        follow_link(machine, outputs, probabilities);
        return km_decide(machine, outputs);
    }
    if (machine->outputs == 1) {
        const bool inliers = machine->rule == KM_RULE_INLIER;
        probabilities[1] =
            inliers ? chance_of_inlier(machine->calibration, outputs[0]) : later_wins(machine, outputs, 0);
        probabilities[0] = 1 - probabilities[1];
        return inliers ? km_decide(machine, outputs) : best_of(machine, probabilities);
    }
    double *m = memset(work, 0, k * k * sizeof *work), *by_place = m + k * k;
    for (size_t i = 0, pair = 0; i < k; i++)
        for (size_t j = i + 1; j < k; j++) {
            const size_t a = machine->places[i], b = machine->places[j];
            const double r = later_wins(machine, outputs, pair++);
            m[a * k + a] += r * r;
            m[b * k + b] += (1 - r) * (1 - r);
            m[a * k + b] = m[b * k + a] = -r * (1 - r);
        }
    couple(k, m, by_place + k, by_place);
    for (size_t c = 0; c < k; c++)
        probabilities[c] = by_place[machine->places[c]];
    return best_of(machine, probabilities);
}
