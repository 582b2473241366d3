/* Recognises the rows that a kernel was learned from, and does not disclose them. */
#ifndef KM_MODEL_FINGERPRINT_H
#define KM_MODEL_FINGERPRINT_H

#include "columns/examples.h"

#include <jansson.h>

enum { KM_FINGERPRINT_WORDS = 128 };

/* The rows with low hashes are a sample, which is the same in any file that has them. Each sets one bit. */
typedef struct {
    uint32_t limit; /* on the upper half of a sampled hash; 0 if there is no fingerprint */
    uint32_t bits[KM_FINGERPRINT_WORDS];
} km_fingerprint;

km_status km_take_fingerprint(km_context *ctx, const km_examples *examples, km_fingerprint *fingerprint);
/* Whether it has half of these rows or more, with the same targets. They must be encoded as its own were. */
km_status km_recognise_rows(km_context *ctx, const km_fingerprint *fingerprint, const km_examples *examples,
                            bool *recognised);

json_t *km_fingerprint_to_json(const km_fingerprint *fingerprint);
/* NULL gives no fingerprint. */
bool km_fingerprint_from_json(json_t *json, km_fingerprint *fingerprint);

#endif
