/* The calls of device.h that only move, scale or scan arrays. They need no library. */
#include "gram/cuda/channel.cuh"

#include <math.h>
#include <string.h>

namespace
{

constexpr unsigned BLOCK = 256, WARP = 32;

__device__ size_t thread_number()
{
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ size_t offset_of(const km_operand &a, size_t i, size_t j)
{
    return a.transposed ? j * a.stride + i : i * a.stride + j;
}

__global__ void gather(km_operand a, const uint32_t *rows, size_t count, double *out, bool transposed)
{
    const size_t at = thread_number();
    if (at < count * a.columns)
        out[at] = a.values[transposed ? offset_of(a, rows[at % count], at / count)
                                      : offset_of(a, rows[at / a.columns], at % a.columns)];
}

__global__ void scatter(const double *values, const uint32_t *places, size_t count, double *out)
{
    if (const size_t k = thread_number(); k < count)
        out[places[k]] = values[k];
}

__global__ void add_to_diagonal(const double *amounts, size_t order, double *out)
{
    if (const size_t i = thread_number(); i < order)
        out[i * (order + 1)] += amounts[i];
}

/* Blocks along y share the rows. */
__global__ void scale_columns(km_operand a, const double *scales, double *out)
{
    if (const size_t j = thread_number(); j < a.columns)
        for (size_t i = blockIdx.y; i < a.rows; i += gridDim.y)
            out[offset_of(a, i, j)] = a.values[offset_of(a, i, j)] * scales[j];
}

__global__ void subtract_squares(km_operand a, double *sums)
{
    const size_t j = thread_number();
    if (j >= a.columns)
        return;
    double sum = sums[j];
#pragma unroll 8
    for (size_t i = 0; i < a.rows; i++)
        sum -= a.values[offset_of(a, i, j)] * a.values[offset_of(a, i, j)];
    sums[j] = sum;
}

/* A block takes a warp's width of groups in one set, and each of its warps a share of their members. */
__global__ __launch_bounds__(WARP *WARP) void group_maxima(const double *base, const double *f, size_t count,
                                                           size_t groups, km_maximum *out)
{
    __shared__ km_maximum shares[WARP][WARP];
    const size_t set = blockIdx.y, group = thread_number();
    const double sign = set % 2 ? 1 : -1;
    km_maximum best = {-INFINITY, 0};
#pragma unroll 4
    for (size_t j = group + threadIdx.y * groups; j < count; j += WARP * groups)
        if (const double score = base[set * count + j] + sign * f[j]; score > best.score)
            best = {score, j};
    shares[threadIdx.y][threadIdx.x] = best;
    __syncthreads();
    if (threadIdx.y || group >= groups)
        return;
    for (unsigned share = 1; share < WARP; share++) {
        const km_maximum other = shares[share][threadIdx.x];
        if (other.score > best.score || (other.score == best.score && other.place < best.place))
            best = other;
    }
    out[set * groups + group] = best;
}

} // namespace

const char *km_channel_gather(km_channel *channel, km_operand a, const uint32_t *rows, size_t count, double *out,
                              bool transposed)
{
    ENTER_CHANNEL(own, channel);
    memcpy(own->host->sent, rows, count * sizeof *rows);
    TRY(send(own, count * sizeof *rows));
    gather<<<pieces(count * a.columns, BLOCK), BLOCK, 0, own->stream>>>(
        a, reinterpret_cast<const uint32_t *>(own->device->sent), count, out, transposed);
    return finish(own);
}

const char *km_channel_scatter(km_channel *channel, const double *values, const uint32_t *places, size_t count,
                               double *out)
{
    ENTER_CHANNEL(own, channel);
    const size_t places_at = count * sizeof *values;
    memcpy(own->host->sent, values, places_at);
    memcpy(own->host->sent + places_at, places, count * sizeof *places);
    TRY(send(own, places_at + count * sizeof *places));
    scatter<<<pieces(count, BLOCK), BLOCK, 0, own->stream>>>(
        reinterpret_cast<const double *>(own->device->sent),
        reinterpret_cast<const uint32_t *>(own->device->sent + places_at), count, out);
    return finish(own);
}

const char *km_channel_add_to_diagonal(km_channel *channel, const double *amounts, size_t order, double *out)
{
    ENTER_CHANNEL(own, channel);
    add_to_diagonal<<<pieces(order, BLOCK), BLOCK, 0, own->stream>>>(amounts, order, out);
    return finish(own);
}

const char *km_channel_scale_columns(km_channel *channel, km_operand a, const double *scales, double *out)
{
    constexpr size_t ROWS_PER_THREAD = 16;
    ENTER_CHANNEL(own, channel);
    const dim3 grid = {pieces(a.columns, BLOCK), pieces(a.rows, ROWS_PER_THREAD)};
    scale_columns<<<grid, BLOCK, 0, own->stream>>>(a, scales, out);
    return finish(own);
}

const char *km_channel_subtract_squares(km_channel *channel, km_operand a, double *sums)
{
    ENTER_CHANNEL(own, channel);
    subtract_squares<<<pieces(a.columns, BLOCK), BLOCK, 0, own->stream>>>(a, sums);
    return finish(own);
}

const char *km_channel_group_maxima(km_channel *channel, const double *base, const double *f, size_t count, size_t sets,
                                    size_t groups)
{
    ENTER_CHANNEL(own, channel);
    const dim3 grid = {pieces(groups, WARP), static_cast<unsigned>(sets)}, block = {WARP, WARP};
    group_maxima<<<grid, block, 0, own->stream>>>(base, f, count, groups, static_cast<km_maximum *>(own->received));
    return finish(own);
}
