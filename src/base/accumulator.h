/* A sum of products that is compensated, to about 30 digits, and scaled, so that it neither overflows nor underflows.
 * Infinities and NaN among its terms act as they do in double. */
#ifndef KM_BASE_ACCUMULATOR_H
#define KM_BASE_ACCUMULATOR_H

/* (sum + error) 2^exponent. Starts as {0}. */
typedef struct {
    double sum, error;
    int exponent;
} km_accumulator;

/* Adds a b. */
void km_accumulate(km_accumulator *total, double a, double b);
/* Adds a multiple of another sum. */
void km_accumulate_multiple(km_accumulator *total, double factor, km_accumulator other);

double km_accumulated(km_accumulator total);
double km_accumulated_ratio(km_accumulator above, km_accumulator below);

#endif
