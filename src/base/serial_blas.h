/* OpenBLAS as the library uses it: on one thread from each of its own, whichever build is loaded. */
#ifndef KM_BASE_SERIAL_BLAS_H
#define KM_BASE_SERIAL_BLAS_H

#include <stdbool.h>
#include <stddef.h>

/* Keeps this thread's BLAS calls on this thread, until the scope ends. In OpenBLAS's pthread build that is a setting of
 * the whole process, which is put back when the last such scope ends. No more of the process's threads are in such
 * scopes than OpenBLAS has buffers to spare, so this one may first wait for another to leave. */
#define KM_SERIAL_BLAS KM_SERIAL_BLAS_IF(serial_blas_, true)
/* Declares whether the scope was entered, which is sure only if the thread `waits`. */
#define KM_SERIAL_BLAS_IF(entered, waits)                                                                              \
    const bool entered __attribute__((cleanup(km_leave_serial_blas), unused)) = km_enter_serial_blas(waits)
bool km_enter_serial_blas(bool waits);
void km_leave_serial_blas(const bool *entered);

/* OpenBLAS maps a buffer of this size for each call in progress, and tries for ever if it cannot. */
enum { KM_BLAS_BUFFER = 129 << 20 };

/* How many of `threads` may call BLAS at once. Maps their buffers. */
size_t km_blas_admit(size_t threads);
/* The number of buffers that km_blas_admit has mapped. */
size_t km_blas_buffers(void);

#endif
