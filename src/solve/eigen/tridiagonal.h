/* A = Q T Q', for a symmetric A and a tridiagonal T, by Householder's reflections on the context's threads.
 *
 * LAPACK's dsyevd could run here on one thread only, since OpenBLAS's count of threads is the whole process's, and it
 * cannot be cancelled. It is a fifth faster than this on one core, and already slower on two. */
#ifndef KM_SOLVE_EIGEN_TRIDIAGONAL_H
#define KM_SOLVE_EIGEN_TRIDIAGONAL_H

#include "base/arena.h"

/* As LAPACK's dsytrd leaves it: reflection i is I - taus[i] v v', where v is row i of the matrix from column i + 1. */
typedef struct {
    km_context *ctx;
    size_t order;
    double *matrix, *diagonal, *off_diagonal, *taus;
} km_tridiagonal;

/* Reads the upper triangle, and overwrites the matrix. */
km_status km_tridiagonalise(km_context *ctx, km_arena *arena, double *matrix, size_t order, km_tridiagonal *reduced);
/* Multiplies `count` rows by Q, which takes T's eigenvectors to A's. */
km_status km_reflect_back(const km_tridiagonal *reduced, double *vectors, size_t count);

#endif
