/* A tile of Gaussian entries of wide points, in single precision, from dot products on the tensor cores.
 *
 * Each float is split into two halves, high + low, which keep 22 of its 24 bits. Three products of those give the dot
 * product. The cores truncate as they add, so each run of features starts from 0, and the runs are added outside. */
#pragma once

#include "gram/cuda/tile.cuh"

#include <cuda_fp16.h>
#include <mma.h>

struct tensor_gaussian {
    using real = float;

    static constexpr unsigned SIDE = 16, RUN = 32, WARP = 32;        /* a fragment's side, and the features at a time */
    static constexpr unsigned PITCH = RUN + 8, DOT_PITCH = TILE + 4; /* padded, to spread rows over the banks */
    static constexpr unsigned LOADERS = RUN / 2,
                              PASS = THREADS / LOADERS; /* threads to a point, and points at a time */
    static constexpr unsigned TALL = 2;                 /* a warp has this many fragments, one above another */

    union alignas(32) memory {
        struct {
            half high[2 * TILE][PITCH], low[2 * TILE][PITCH]; /* the rows' points, and then the columns' */
        } parts;
        float dots[TILE][DOT_PITCH];
    };

    template <typename use, typename type, typename layout = void>
    using fragment = nvcuda::wmma::fragment<use, SIDE, SIDE, SIDE, type, layout>;
    using sums = fragment<nvcuda::wmma::accumulator, float>;

    __device__ static float2 load_pair(const float *point, unsigned feature, unsigned features)
    {
        return {feature < features ? point[feature] : 0, feature + 1 < features ? point[feature + 1] : 0};
    }

    /* A point beyond the range of a half is so far off that its norm alone makes its entries 0. */
    __device__ static void split(float2 pair, half *high, half *low)
    {
        constexpr float largest = 65504;
        pair = {fminf(fmaxf(pair.x, -largest), largest), fminf(fmaxf(pair.y, -largest), largest)};
        const half2 rounded = __float22half2_rn(pair);
        *reinterpret_cast<half2 *>(high) = rounded;
        *reinterpret_cast<half2 *>(low) =
            __floats2half2_rn(pair.x - __low2float(rounded), pair.y - __high2float(rounded));
    }

    __device__ static void add_run(const memory &shared, unsigned row, unsigned column, sums (&totals)[TALL])
    {
        using namespace nvcuda::wmma;
        sums run[TALL];
        for (sums &each : run)
            fill_fragment(each, 0);
#pragma unroll
        for (unsigned k = 0; k < RUN; k += SIDE) {
            fragment<matrix_a, half, row_major> x_high, x_low;
            fragment<matrix_b, half, col_major> z_high, z_low;
            load_matrix_sync(z_high, &shared.parts.high[TILE + column][k], PITCH);
            load_matrix_sync(z_low, &shared.parts.low[TILE + column][k], PITCH);
#pragma unroll
            for (unsigned t = 0; t < TALL; t++) {
                load_matrix_sync(x_high, &shared.parts.high[row + t * SIDE][k], PITCH);
                load_matrix_sync(x_low, &shared.parts.low[row + t * SIDE][k], PITCH);
                mma_sync(run[t], x_low, z_high, run[t]);
                mma_sync(run[t], x_high, z_low, run[t]);
                mma_sync(run[t], x_high, z_high, run[t]);
            }
        }
#pragma unroll
        for (unsigned t = 0; t < TALL; t++)
#pragma unroll
            for (unsigned e = 0; e < sums::num_elements; e++)
                totals[t].x[e] += run[t].x[e];
    }

    /* Each run's features are read while the last is multiplied. */
    __device__ static void find_dots(const km_device_step &step, const tile_points &points, memory &shared)
    {
        constexpr unsigned PASSES = 2 * TILE / PASS;
        const unsigned warp = threadIdx.x / WARP, row = warp / (TILE / SIDE) * TALL * SIDE,
                       column = warp % (TILE / SIDE) * SIDE, place = threadIdx.x / LOADERS,
                       feature = threadIdx.x % LOADERS * 2;
        const float *sources[PASSES];
        float2 pairs[PASSES];
        sums totals[TALL];
        for (sums &each : totals)
            nvcuda::wmma::fill_fragment(each, 0);
#pragma unroll
        for (unsigned p = 0; p < PASSES; p++) {
            const bool left = p * PASS < TILE;
            const size_t point = (left ? points.rows : points.ids)[p * PASS % TILE + place];
            sources[p] = static_cast<const float *>(left ? step.left : step.right) + point * step.features;
            pairs[p] = load_pair(sources[p], feature, step.features);
        }
        for (unsigned first = 0; first < step.features; first += RUN) {
#pragma unroll
            for (unsigned p = 0; p < PASSES; p++) {
                split(pairs[p], &shared.parts.high[p * PASS + place][feature],
                      &shared.parts.low[p * PASS + place][feature]);
                pairs[p] = load_pair(sources[p], first + RUN + feature, step.features);
            }
            __syncthreads();
            add_run(shared, row, column, totals);
            __syncthreads();
        }
#pragma unroll
        for (unsigned t = 0; t < TALL; t++)
            store_matrix_sync(&shared.dots[row + t * SIDE][column], totals[t], DOT_PITCH, nvcuda::wmma::mem_row_major);
        __syncthreads();
    }

    __device__ static entries<float> evaluate(const km_device_program &program, const tile_points &points,
                                              memory &shared, bool *)
    {
        const float *left = static_cast<const float *>(program.norms[0]),
                    *right = static_cast<const float *>(program.norms[1]);
        entries<float> k;
        find_dots(program.steps[0], points, shared);
        EACH_ENTRY (r, c) {
            const float norms = left[points.rows[own_row(r)]] + right[points.ids[own_column(c)]];
            k.at[r][c] = exp2f(fminf(shared.dots[own_row(r)][own_column(c)] + norms, 0));
        }
        return k;
    }
};
