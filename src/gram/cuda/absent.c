/* A build without CUDA. No device opens, so nothing else here is reached. */
#include "gram/cuda/device.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REFUSE(call, ...)                                                                                              \
    const char *call(__VA_ARGS__)                                                                                      \
    {                                                                                                                  \
        return "this build has no CUDA; configure it with -DKERNMACH_CUDA=ON";                                         \
    }

// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)
REFUSE(km_device_open, void)
REFUSE(km_device_memory, size_t *total_bytes, size_t *free_bytes)
REFUSE(km_device_allocate, size_t bytes, void **memory)
REFUSE(km_device_load_algebra, void)
REFUSE(km_channel_take, km_channel **channel)
REFUSE(km_channel_upload, km_channel *channel, void *to, const void *from, size_t bytes)
REFUSE(km_channel_download, km_channel *channel, void *to, const void *from, size_t bytes)
REFUSE(km_channel_compute, km_channel *channel, const km_device_program *program, km_piece piece, bool *finite)
REFUSE(km_channel_gather, km_channel *channel, km_operand a, const uint32_t *rows, size_t count, double *out,
       bool transposed)
REFUSE(km_channel_scatter, km_channel *channel, const double *values, const uint32_t *places, size_t count, double *out)
REFUSE(km_channel_add_to_diagonal, km_channel *channel, const double *amounts, size_t order, double *out)
REFUSE(km_channel_scale_columns, km_channel *channel, km_operand a, const double *scales, double *out)
REFUSE(km_channel_subtract_squares, km_channel *channel, km_operand a, double *sums)
REFUSE(km_channel_group_maxima, km_channel *channel, const double *base, const double *f, size_t count, size_t sets,
       size_t groups)
REFUSE(km_channel_gemm, km_channel *channel, double alpha, km_operand a, km_operand b, double beta, double *out,
       size_t stride)
REFUSE(km_channel_syrk, km_channel *channel, double alpha, km_operand a, double *out)
REFUSE(km_channel_solve_triangle, km_channel *channel, km_operand t, double *x, size_t count)
REFUSE(km_channel_cholesky, km_channel *channel, double *upper, size_t order, size_t *failed_row)

void km_device_free(void *memory)
{
}

void km_channel_return(km_channel *channel)
{
}
// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
