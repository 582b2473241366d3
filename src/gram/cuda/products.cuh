/* What becomes of a tile: it is stored, or summed against weights and never stored. Blocks along x take 64 columns
 * each. Those along y share the rows, and keep sums of their own, which are then added in a fixed order. */
#pragma once

#include "gram/cuda/tile.cuh"

/* A km_piece in the device's memory. */
struct device_piece {
    const uint32_t *rows, *ids;
    const double *weights;
    unsigned row_count, column_count, outputs;
    void *out;
    size_t stride; /* from row to row of stored entries */
    bool *failed;
};

__device__ inline void load_points(const device_piece &piece, unsigned first_row, tile_points &points)
{
    __syncthreads();
    if (threadIdx.x < TILE) {
        points.rows[threadIdx.x] = piece.rows[min(first_row + threadIdx.x, piece.row_count - 1)];
        points.ids[threadIdx.x] = piece.ids[min(blockIdx.x * TILE + threadIdx.x, piece.column_count - 1)];
    }
    __syncthreads();
}

#define EACH_TILE(first) for (unsigned first = blockIdx.y * TILE; first < piece.row_count; first += gridDim.y * TILE)

template <typename way, typename real = typename way::real>
__global__ __launch_bounds__(THREADS) void store_entries(const __grid_constant__ km_device_program program,
                                                         const device_piece piece)
{
    __shared__ tile_points points;
    __shared__ typename way::memory features;
    EACH_TILE (first) {
        load_points(piece, first, points);
        const entries<real> k = way::evaluate(program, points, features, piece.failed);
        EACH_ENTRY (r, c) {
            const unsigned row = first + own_row(r), column = blockIdx.x * TILE + own_column(c);
            if (row < piece.row_count && column < piece.column_count)
                static_cast<real *>(piece.out)[row * piece.stride + column] = k.at[r][c];
        }
    }
}

template <typename way, typename real = typename way::real>
__global__ __launch_bounds__(THREADS) void sum_one_output(const __grid_constant__ km_device_program program,
                                                          const device_piece piece)
{
    __shared__ tile_points points;
    __shared__ typename way::memory features;
    __shared__ double all_sums[ACROSS][TILE];
    double sums[OWN] = {};
    EACH_TILE (first) {
        load_points(piece, first, points);
        const entries<real> k = way::evaluate(program, points, features, piece.failed);
        real terms[OWN] = {};
        EACH_OWN (r) {
            const real weight = first + own_row(r) < piece.row_count ? piece.weights[first + own_row(r)] : 0;
            EACH_OWN (c)
                terms[c] += weight * k.at[r][c];
        }
        EACH_OWN (c)
            sums[c] += terms[c];
    }
    EACH_OWN (c)
        all_sums[threadIdx.x / ACROSS][own_column(c)] = sums[c];
    __syncthreads();
    const unsigned column = blockIdx.x * TILE + threadIdx.x;
    if (threadIdx.x < TILE && column < piece.column_count) {
        double total = 0;
        for (unsigned i = 0; i < ACROSS; i++)
            total += all_sums[i][threadIdx.x];
        static_cast<double *>(piece.out)[blockIdx.y * piece.column_count + column] = total;
    }
}

constexpr unsigned BAND = OWN * THREADS / TILE; /* outputs at a time: a thread sums four of them for one column */

/* Whether any is not 0. Most bands of a one-against-one model's weights are empty. */
__device__ inline bool load_weights(const device_piece &piece, unsigned first_row, unsigned first_output,
                                    double (&weights)[TILE][BAND])
{
    bool any = false;
    __syncthreads();
    for (unsigned at = threadIdx.x; at < TILE * BAND; at += THREADS) {
        const unsigned row = first_row + at / BAND, output = first_output + at % BAND;
        const bool inside = row < piece.row_count && output < piece.outputs;
        any |= (weights[at / BAND][at % BAND] = inside ? piece.weights[row * piece.outputs + output] : 0) != 0;
    }
    return __syncthreads_or(any);
}

/* The sums must start at 0. */
template <typename way, typename real = typename way::real>
__global__ __launch_bounds__(THREADS) void sum_many_outputs(const __grid_constant__ km_device_program program,
                                                            const device_piece piece)
{
    __shared__ tile_points points;
    __shared__ union {
        typename way::memory features;
        double k[TILE][TILE];
    } tile;
    __shared__ alignas(16) double weights[TILE][BAND];
    const unsigned place = threadIdx.x % TILE, column = blockIdx.x * TILE + place, own = threadIdx.x / TILE * OWN;
    double *out = static_cast<double *>(piece.out) + blockIdx.y * piece.outputs * piece.column_count;
    EACH_TILE (first) {
        load_points(piece, first, points);
        const entries<real> k = way::evaluate(program, points, tile.features, piece.failed);
        __syncthreads();
        EACH_ENTRY (r, c)
            tile.k[own_row(r)][own_column(c)] = k.at[r][c];
        for (unsigned band = 0; band < piece.outputs; band += BAND) {
            if (!load_weights(piece, first, band, weights) || band + own >= piece.outputs)
                continue;
            double sums[OWN] = {};
#pragma unroll 8
            for (unsigned r = 0; r < TILE; r++)
                EACH_OWN (o)
                    sums[o] += weights[r][own + o] * tile.k[r][place];
            EACH_OWN (o)
                if (band + own + o < piece.outputs && column < piece.column_count)
                    out[(band + own + o) * piece.column_count + column] += sums[o];
        }
    }
}

/* Adds all of `shares` runs of `count` sums into the first, or to `totals` if that is not null. */
__global__ void add_shares(double *sums, unsigned count, unsigned shares, double *totals)
{
    const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count)
        return;
    double total = sums[at];
    for (unsigned share = 1; share < shares; share++)
        total += sums[share * count + at];
    if (totals)
        totals[at] += total;
    else
        sums[at] = total;
}
