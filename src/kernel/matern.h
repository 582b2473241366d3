/* Matern's correlation of any order nu > 0, at unit length, as a function of q = dist^2:
 *
 *     M = 2^(1 - nu) / Gamma(nu) r^nu K_nu(r),   r^2 = 2 nu q
 *
 * Its logarithm is what is computed. That is smooth in log q, and keeps M's relative accuracy far away. */
#ifndef KM_KERNEL_MATERN_H
#define KM_KERNEL_MATERN_H

#include "base/arena.h"

#include <mpfr.h>

/* y = unit q runs from 2^KM_MATERN_LOWEST, where nothing but M's leading term is left, over enough octaves for M to
 * underflow. Each octave is cut into equal pieces. */
enum { KM_MATERN_LOWEST = -56, KM_MATERN_OCTAVES = 77, KM_MATERN_PIECE_BITS = 3, KM_MATERN_TERMS = 10 };
enum { KM_MATERN_PIECES = KM_MATERN_OCTAVES << KM_MATERN_PIECE_BITS };

/* On piece p, log M = sum_k terms[p][k] (y - centre)^k. Below the first piece, it is proportional to y^power. */
typedef struct km_matern_table {
    double unit, power;
    double centres[KM_MATERN_PIECES], terms[KM_MATERN_PIECES][KM_MATERN_TERMS];
} km_matern_table;

double km_log_matern(double q, double nu);
/* NULL if there is no memory. */
const km_matern_table *km_tabulate_matern(km_arena *arena, double nu);
/* out = log M(q), to within 2e-14 (1 + |log M|), or a number whose exponential is 0. The two may be one array. */
void km_look_up_matern(const km_matern_table *table, const double *q, double *out, size_t count);
/* To the precision of `result`, wherever M is above 1e-40 and r below 300; else to that of a double. */
void km_log_matern_precisely(mpfr_ptr result, mpfr_srcptr q, double nu);

#endif
