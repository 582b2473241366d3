/* The calls of device.h that cuBLAS and cuSOLVER serve, on the tensor cores for doubles where the GPU has them. Those
 * libraries store by columns, so they see each matrix transposed, and an upper triangle as the lower. */
#include "gram/cuda/channel.cuh"

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <pthread.h>
#include <stdlib.h>

#define SONAME(library, major) "lib" library ".so." SPELL(major)

namespace
{

struct {
    decltype(&cublasCreate) create;
    decltype(&cublasSetStream) set_stream;
    decltype(&cublasGetStatusString) describe;
    decltype(&cublasDgemm) gemm;
    decltype(&cublasDgemv) gemv;
    decltype(&cublasDsyrk) syrk;
    decltype(&cublasDtrsm) trsm;
    decltype(&cublasDtrsv) trsv;
} cublas;

struct {
    decltype(&cusolverDnCreate) create;
    decltype(&cusolverDnCreateParams) create_defaults;
    cusolverDnParams_t defaults;
    decltype(&cusolverDnSetStream) set_stream;
    decltype(&cusolverDnXpotrf_bufferSize) potrf_bytes;
    decltype(&cusolverDnXpotrf) potrf;
} cusolver;

pthread_once_t load_once = PTHREAD_ONCE_INIT;
const char *load_failure;

void load()
{
    void *b = dlopen(SONAME("cublas", CUBLAS_VER_MAJOR), RTLD_LAZY),
         *s = dlopen(SONAME("cusolver", CUSOLVER_VER_MAJOR), RTLD_LAZY);
    if (!b || !FIND(b, cublas.create, cublasCreate) || !FIND(b, cublas.set_stream, cublasSetStream) ||
        !FIND(b, cublas.describe, cublasGetStatusString) || !FIND(b, cublas.gemm, cublasDgemm) ||
        !FIND(b, cublas.gemv, cublasDgemv) || !FIND(b, cublas.syrk, cublasDsyrk) ||
        !FIND(b, cublas.trsm, cublasDtrsm) || !FIND(b, cublas.trsv, cublasDtrsv))
        load_failure = SONAME("cublas", CUBLAS_VER_MAJOR) " cannot be loaded";
    else if (!s || !FIND(s, cusolver.create, cusolverDnCreate) || !FIND(s, cusolver.set_stream, cusolverDnSetStream) ||
             !FIND(s, cusolver.potrf_bytes, cusolverDnXpotrf_bufferSize) ||
             !FIND(s, cusolver.potrf, cusolverDnXpotrf) || !FIND(s, cusolver.create_defaults, cusolverDnCreateParams) ||
             cusolver.create_defaults(&cusolver.defaults))
        load_failure = SONAME("cusolver", CUSOLVER_VER_MAJOR) " cannot be loaded";
}

using ::cause_of;

const char *cause_of(cublasStatus_t status)
{
    return status ? cublas.describe(status) : nullptr;
}

const char *cause_of(cusolverStatus_t status)
{
    return !status ? nullptr : status == CUSOLVER_STATUS_ALLOC_FAILED ? "out of memory" : "cuSOLVER has failed";
}

const char *start_blas(stream_channel *channel)
{
    if (channel->blas)
        return nullptr;
    TRY(cublas.create(&channel->blas));
    return cause_of(cublas.set_stream(channel->blas, channel->stream));
}

const char *start_solver(stream_channel *channel)
{
    if (channel->solver)
        return nullptr;
    TRY(cusolver.create(&channel->solver));
    return cause_of(cusolver.set_stream(channel->solver, channel->stream));
}

cublasOperation_t transposed_if(bool condition)
{
    return condition ? CUBLAS_OP_T : CUBLAS_OP_N;
}

struct cusolver_workspace {
    void *device = nullptr, *host = nullptr;
    ~cusolver_workspace()
    {
        if (device)
            km_device_free(device);
        free(host);
    }
};

} // namespace

const char *km_device_load_algebra(void)
{
    pthread_once(&load_once, load);
    return load_failure;
}

const char *km_channel_gemm(km_channel *channel, double alpha, km_operand a, km_operand b, double beta, double *out,
                            size_t stride)
{
    ENTER_CHANNEL(own, channel);
    TRY(start_blas(own));
    if (b.columns == 1 && a.columns)
        TRY(cublas.gemv(own->blas, transposed_if(!a.transposed), a.transposed ? a.rows : a.columns,
                        a.transposed ? a.columns : a.rows, &alpha, a.values, a.stride, b.values,
                        b.transposed ? 1 : b.stride, &beta, out, stride));
    else
        TRY(cublas.gemm(own->blas, transposed_if(b.transposed), transposed_if(a.transposed), b.columns, a.rows,
                        a.columns, &alpha, b.values, b.stride, a.values, a.stride, &beta, out, stride));
    return finish(own);
}

const char *km_channel_syrk(km_channel *channel, double alpha, km_operand a, double *out)
{
    const double zero = 0;
    ENTER_CHANNEL(own, channel);
    TRY(start_blas(own));
    TRY(cublas.syrk(own->blas, CUBLAS_FILL_MODE_LOWER, transposed_if(!a.transposed), a.rows, a.columns, &alpha,
                    a.values, a.stride, &zero, out, a.rows));
    return finish(own);
}

const char *km_channel_solve_triangle(km_channel *channel, km_operand t, double *x, size_t count)
{
    const double one = 1;
    ENTER_CHANNEL(own, channel);
    TRY(start_blas(own));
    if (count == 1)
        TRY(cublas.trsv(own->blas, CUBLAS_FILL_MODE_LOWER, transposed_if(!t.transposed), CUBLAS_DIAG_NON_UNIT, t.rows,
                        t.values, t.stride, x, 1));
    else
        TRY(cublas.trsm(own->blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, transposed_if(t.transposed),
                        CUBLAS_DIAG_NON_UNIT, count, t.rows, &one, t.values, t.stride, x, count));
    return finish(own);
}

const char *km_channel_cholesky(km_channel *channel, double *upper, size_t order, size_t *failed_row)
{
    ENTER_CHANNEL(own, channel);
    size_t device_bytes = 0, host_bytes = 0;
    cusolver_workspace work;
    int *info = reinterpret_cast<int *>(own->device->results);
    TRY(start_solver(own));
    TRY(cusolver.potrf_bytes(own->solver, cusolver.defaults, CUBLAS_FILL_MODE_LOWER, order, CUDA_R_64F, upper, order,
                             CUDA_R_64F, &device_bytes, &host_bytes));
    TRY(km_device_allocate(device_bytes + 1, &work.device));
    if (!(work.host = malloc(host_bytes + 1)))
        return cause_of(cudaErrorMemoryAllocation);
    TRY(cusolver.potrf(own->solver, cusolver.defaults, CUBLAS_FILL_MODE_LOWER, order, CUDA_R_64F, upper, order,
                       CUDA_R_64F, work.device, device_bytes, work.host, host_bytes, info));
    TRY(km_channel_download(channel, own->received, info, sizeof *info));
    *failed_row = *static_cast<const int *>(own->received);
    return nullptr;
}
