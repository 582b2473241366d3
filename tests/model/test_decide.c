/* One-vs-one votes against a plain count of every pair. */
#include "support/kernels.h"

#include "model/decoder.h"

enum { MOST_CLASSES = 7, MOST_PAIRS = MOST_CLASSES * (MOST_CLASSES - 1) / 2 };

/* The winner once every output within `error` of 0 has gone against `victim`, or to both classes if it is neither. With
 * KM_NONE for that, the winner as the outputs stand. */
static uint32_t plain_winner(const km_decoder *pairs, const double *outputs, double error, uint32_t victim)
{
    const uint32_t *places = pairs->places;
    int votes[MOST_CLASSES] = {0};
    uint32_t best = 0;
    for (size_t i = 0; i < pairs->classes; i++)
        for (size_t j = i + 1; j < pairs->classes; j++, outputs++)
            if (victim != KM_NONE && fabs(*outputs) <= error) {
                votes[i] += i != victim;
                votes[j] += j != victim;
            } else {
                votes[*outputs > 0 || (*outputs == 0 && places[j] > places[i]) ? j : i]++;
            }
    for (uint32_t c = 1; c < pairs->classes; c++)
        if (votes[c] > votes[best] || (votes[c] == votes[best] && places[c] < places[best]))
            best = c;
    return best;
}

static void votes_and_their_safety_follow_a_plain_count(void **state)
{
    (void)state;
    km_random random = km_random_start(1, 0);
    size_t seen[2] = {0};
    for (size_t trial = 0; trial < 20000; trial++) {
        const size_t classes = 2 + trial % (MOST_CLASSES - 1);
        uint32_t places[MOST_CLASSES] = {0, 1, 2, 3, 4, 5, 6};
        double outputs[MOST_PAIRS] = {0}, masses[MOST_PAIRS] = {0};
        const km_decoder pairs = {
            .rule = KM_RULE_PAIRS, .classes = classes, .outputs = km_pair_count(classes), .places = places};
        km_shuffle(&random, places, classes);
        for (size_t o = 0; o < pairs.outputs; o++) {
            outputs[o] = (double)km_random_below(&random, 15) - 7;
            masses[o] = 2;
        }
        const uint32_t winner = km_decide(&pairs, outputs);
        const bool safe = km_decision_is_safe(&pairs, outputs, 0.5, masses, winner);
        assert_int_equal(winner, plain_winner(&pairs, outputs, 0, KM_NONE));
        assert_int_equal(safe, plain_winner(&pairs, outputs, 1, winner) == winner);
        seen[safe]++;
        outputs[km_random_below(&random, pairs.outputs)] = trial % 2 ? NAN : INFINITY;
        assert_false(km_decision_is_safe(&pairs, outputs, 0.5, masses, winner));
    }
    assert_true(seen[false] > 1000 && seen[true] > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(votes_and_their_safety_follow_a_plain_count)};
    return RUN_WITH_KERNELS(tests);
}
