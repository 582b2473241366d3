/* One output's sums of Gaussian entries of narrow points, in single precision. Tiles would spend as long on loading as
 * on entries, so here a thread keeps its columns' features in registers, and the rows stream past them. Blocks share
 * the work as in products.cuh. */
#pragma once

#include "gram/cuda/products.cuh"

constexpr unsigned NARROW_THREADS = TILE, NARROW_COLUMNS = NARROW_THREADS * OWN;

/* exp2f would spend three more instructions on results too small to matter. */
__device__ inline float flushed_exp2(float exponent)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
}

/* Features past the last are 0. */
template <unsigned width> struct alignas(16) narrow_point {
    float features[width], norm, weight;

    __device__ void load(const km_device_program &program, unsigned side, size_t point)
    {
        const km_device_step &step = program.steps[0];
        const float *values = static_cast<const float *>(side ? step.right : step.left) + point * step.features;
#pragma unroll
        for (unsigned k = 0; k < width; k++)
            features[k] = k < step.features ? values[k] : 0;
        norm = static_cast<const float *>(program.norms[side])[point];
    }
};

template <unsigned width>
__global__ __launch_bounds__(NARROW_THREADS) void sum_narrow(const __grid_constant__ km_device_program program,
                                                             const device_piece piece)
{
    constexpr unsigned RUN = 8; /* rows that are summed in single precision */
    __shared__ narrow_point<width> rows[TILE];
    const unsigned first_column = blockIdx.x * NARROW_COLUMNS + threadIdx.x;
    narrow_point<width> columns[OWN], next;
    double sums[OWN] = {};
    EACH_OWN (c)
        columns[c].load(program, 1, piece.ids[min(first_column + c * NARROW_THREADS, piece.column_count - 1)]);
    EACH_TILE (first) {
        const unsigned row = first + threadIdx.x;
        next.load(program, 0, piece.rows[min(row, piece.row_count - 1)]);
        next.weight = row < piece.row_count ? piece.weights[row] : 0;
        __syncthreads();
        rows[threadIdx.x] = next;
        __syncthreads();
        for (unsigned run = 0; run < TILE; run += RUN) {
            float terms[OWN] = {};
#pragma unroll
            for (unsigned r = 0; r < RUN; r++) {
                const narrow_point<width> x = rows[run + r];
                EACH_OWN (c) {
                    float exponent = x.norm + columns[c].norm;
#pragma unroll
                    for (unsigned k = 0; k < width; k++)
                        exponent += x.features[k] * columns[c].features[k];
                    terms[c] += x.weight * flushed_exp2(exponent);
                }
            }
            EACH_OWN (c)
                sums[c] += terms[c];
        }
    }
    EACH_OWN (c)
        if (const unsigned column = first_column + c * NARROW_THREADS; column < piece.column_count)
            static_cast<double *>(piece.out)[blockIdx.y * piece.column_count + column] = sums[c];
}
