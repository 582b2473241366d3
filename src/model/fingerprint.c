#include "model/fingerprint.h"

#include "base/random.h"
#include "io/report.h"

#include <math.h>
#include <stdlib.h>

/* At most one bit in 16 is set. So a bit is fair evidence for a row, but countless other rows have it too. */
enum { BITS = 32 * KM_FINGERPRINT_WORDS, SAMPLE_SIZE = BITS / 16 };

/* A number hashes alike as a class, a label and a value. */
static uint64_t hash_row(const km_examples *examples, size_t i, km_row_buffer buffer)
{
    const km_targets *targets = &examples->targets;
    uint64_t hash = km_point_fingerprint(examples->points, i, buffer);
    if (targets->class_count && isnan(examples->schema->classes.numbers[targets->classes[i]])) {
        for (const char *at = examples->schema->classes.names[targets->classes[i]]; *at; at++)
            hash = km_mix(hash + (unsigned char)*at);
        return hash;
    }
    for (size_t t = 0; t < targets->columns; t++) {
        const double value = targets->values[i * targets->columns + t];
        hash = km_mix_real(hash, targets->multilabel ? value > 0 : value);
    }
    return hash;
}

static int compare_hashes(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, z = *(const uint64_t *)b;
    return (x > z) - (x < z);
}

/* A hash for each distinct row, with the number of times that it comes. Where features take few values, two
 * independent samples have most rows in common, but under a third of those equally often. */
static km_status hash_distinct_rows(km_context *ctx, km_arena *arena, const km_examples *examples, uint64_t **found,
                                    size_t *count)
{
    const size_t n = examples->points->count;
    const km_row_buffer buffer = km_row_buffer_for(arena, &examples->points->numbers);
    uint64_t *hashes = *found = km_alloc_raw(arena, n, sizeof *hashes);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < n; i++)
        hashes[i] = hash_row(examples, i, buffer);
    qsort(hashes, n, sizeof *hashes, compare_hashes);
    *count = 0;
    for (size_t first = 0, end = 1; end <= n; end++)
        if (end == n || hashes[end] != hashes[first]) {
            hashes[(*count)++] = km_mix(hashes[first] + end - first);
            first = end;
        }
    return KM_OK;
}

static bool is_sampled(const km_fingerprint *fingerprint, uint64_t hash)
{
    return hash >> 32 <= fingerprint->limit;
}

km_status km_take_fingerprint(km_context *ctx, const km_examples *examples, km_fingerprint *fingerprint)
{
    KM_SCRATCH(scratch);
    uint64_t *hashes = NULL;
    size_t count = 0;
    KM_TRY(hash_distinct_rows(ctx, &scratch, examples, &hashes, &count));
    /* The limit follows from the count, since a row's own hash would disclose that row. */
    *fingerprint = (km_fingerprint){(uint32_t)((uint64_t)UINT32_MAX * SAMPLE_SIZE / km_max(count, SAMPLE_SIZE))};
    for (size_t k = 0; k < count; k++)
        if (is_sampled(fingerprint, hashes[k]))
            fingerprint->bits[hashes[k] % BITS / 32] |= UINT32_C(1) << hashes[k] % 32;
    return KM_OK;
}

km_status km_recognise_rows(km_context *ctx, const km_fingerprint *fingerprint, const km_examples *examples,
                            bool *recognised)
{
    enum { FEWEST_MATCHES = 6 }; /* 6 of 12 would come by chance once in 25,000 */
    KM_SCRATCH(scratch);
    uint64_t *hashes = NULL;
    size_t count = 0, sampled = 0, matches = 0;
    KM_TRY(hash_distinct_rows(ctx, &scratch, examples, &hashes, &count));
    for (size_t k = 0; k < count; k++)
        if (is_sampled(fingerprint, hashes[k])) {
            sampled++;
            matches += fingerprint->bits[hashes[k] % BITS / 32] >> hashes[k] % 32 & 1;
        }
    *recognised = matches >= FEWEST_MATCHES && 2 * matches >= sampled;
    return KM_OK;
}

json_t *km_fingerprint_to_json(const km_fingerprint *fingerprint)
{
    json_t *words = json_array();
    for (size_t w = 0; w < KM_FINGERPRINT_WORDS; w++)
        words = km_json_push(words, km_json_count(fingerprint->bits[w]));
    return json_pack("{sI so}", "limit", (json_int_t)fingerprint->limit, "bits", words);
}

bool km_fingerprint_from_json(json_t *json, km_fingerprint *fingerprint)
{
    const json_t *words = json_object_get(json, "bits");
    fingerprint->limit = (uint32_t)json_integer_value(json_object_get(json, "limit"));
    for (size_t w = 0; w < KM_FINGERPRINT_WORDS; w++)
        fingerprint->bits[w] = (uint32_t)json_integer_value(json_array_get(words, w));
    return !json || (fingerprint->limit && json_array_size(words) == KM_FINGERPRINT_WORDS);
}
