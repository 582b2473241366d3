/* The one policy for whether entries of K are stored or recomputed. The memory budget bounds whatever it allows. */
#ifndef KM_GRAM_POLICY_H
#define KM_GRAM_POLICY_H

#include "gram/gram.h"

/* How stored entries would be read. */
typedef enum {
    KM_READ_ONCE,
    KM_READ_MANY_PASSES,       /* in order, hundreds of times */
    KM_READ_ROUGHLY,           /* the same, by a solver that is content with entries rounded to single precision */
    KM_READ_FEW_PASSES,        /* in order, tens of times */
    KM_READ_ROWS,              /* a row at a time, from a cache */
    KM_READ_SUBSETS,           /* some of each row, as the folds of a search do */
    KM_READ_MANY_FITS,         /* the same by dozens of fits, in double, which then need no single precision */
    KM_READ_INSTEAD_OF_SINGLE, /* in order and in double, where single precision could recompute them */
    KM_READ_SCATTERED,         /* one here and one there */
    KM_READ_AFTER_FACTOR,      /* once more, to check a solve by Cholesky's factor */
} km_reading;

/* Whether fetching them is quicker than computing them, among `points` points. */
bool km_worth_storing(const km_gram *gram, km_precision precision, km_reading reading, size_t points);
/* The bytes of an entry in a cache of rows. */
size_t km_kept_size(const km_gram *gram, km_precision precision);
/* Whether a cache of rows is worth having, and `budget` bytes hold enough of them to be of use. */
bool km_worth_caching(const km_gram *gram, km_precision precision, size_t points, size_t budget);

/* Replaces an operator by one that keeps its entries among `rows`, if the policy finds that worth half the budget at
 * most. It then takes their size off the budget. The operator must join points with themselves, and serves only `rows`
 * afterwards. */
km_status km_gram_store(km_arena *arena, const km_gram **gram, km_precision least, km_reading reading,
                        const uint32_t *rows, size_t count, size_t *budget);

#endif
