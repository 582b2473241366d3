/* Stands in for a GPU, by plain loops, so that all of the CUDA back end but its kernels is tested on any machine. */
#include "gram/cpu/simd/simd.h"
#include "gram/cuda/device.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { RUN = KM_MAX_PANEL };

typedef struct {
    km_channel channel;
    double sent[KM_CHANNEL_BYTES / sizeof(double)], received[KM_CHANNEL_BYTES / sizeof(double)];
} buffers;

/* How many more channels the device has room for, and how many it has refused. */
atomic_size_t plain_device_room = SIZE_MAX, plain_device_refusals;

/* Its memory, and whether its libraries load. */
size_t plain_device_bytes = (size_t)1 << 33;
bool plain_device_has_algebra = true;

/* The device's addresses have a high bit flipped, so that the host crashes if it reads one, or passes its own. */
static void *flip(const void *address)
{
    return (void *)((uintptr_t)address ^ (uintptr_t)1 << 55); // NOLINT(performance-no-int-to-ptr)
}

const char *km_device_open(void)
{
    return NULL;
}

const char *km_device_memory(size_t *total_bytes, size_t *free_bytes)
{
    *total_bytes = *free_bytes = plain_device_bytes;
    return NULL;
}

const char *km_device_allocate(size_t bytes, void **memory)
{
    void *block = malloc(bytes);
    if (!block)
        return "out of memory";
    *memory = flip(memset(block, 0xff, bytes)); /* NaNs */
    return NULL;
}

void km_device_free(void *memory)
{
    free(flip(memory));
}

const char *km_channel_take(km_channel **channel)
{
    buffers *fresh = plain_device_room ? malloc(sizeof *fresh) : NULL;
    *channel = (km_channel *)fresh;
    if (!fresh) {
        plain_device_refusals++;
        return "out of memory";
    }
    plain_device_room--;
    fresh->channel = (km_channel){fresh->sent, fresh->received};
    return NULL;
}

void km_channel_return(km_channel *channel)
{
    plain_device_room++;
    free(channel);
}

const char *km_channel_upload(km_channel *channel, void *to, const void *from, size_t bytes)
{
    if (from == channel->sent && bytes > KM_CHANNEL_BYTES)
        return "too much to upload";
    memcpy(flip(to), from, bytes);
    return NULL;
}

const char *km_channel_download(km_channel *channel, void *to, const void *from, size_t bytes)
{
    (void)channel;
    memcpy(to, flip(from), bytes);
    return NULL;
}

static double measure(const km_device_step *step, km_precision precision, size_t row, size_t id)
{
    const double *weights = flip(step->weights);
    double sum =
        step->metric != KM_METRIC_MATCHES && step->outside ? km_load_real(precision, flip(step->outside), id) : 0;
    for (size_t k = 0; k < step->features; k++) {
        const double x = km_load_real(precision, flip(step->left), row * step->features + k),
                     z = km_load_real(precision, flip(step->right), id * step->features + k);
        sum += step->metric == KM_METRIC_DOT       ? x * z
               : step->metric == KM_METRIC_L1      ? fabs(x - z)
               : step->metric == KM_METRIC_MATCHES ? weights[k] * (x == z)
                                                   : (x - z) * (x - z);
    }
    return step->metric == KM_METRIC_GAUSSIAN ? exp2(-sum / 2) : step->scale != 0 ? exp(step->scale * sum) : sum;
}

static const double *evaluate(const km_device_program *program, size_t row, const uint32_t *ids, size_t count,
                              double slots[][RUN])
{
    static const km_simd *_Atomic loops;
    double *out = slots[0];
    if (program->norms[0]) {
        km_device_step dot = program->steps[0];
        const float *left = flip(program->norms[0]), *right = flip(program->norms[1]);
        dot = (km_device_step){.metric = KM_METRIC_DOT, .features = dot.features, .left = dot.left, .right = dot.right};
        for (size_t j = 0; j < count; j++)
            out[j] = exp2(measure(&dot, KM_SINGLE, row, ids[j]) + left[row] + right[ids[j]]);
        return out;
    }
    loops = loops ? loops : km_simd_choose(KM_DOUBLE);
    for (const km_device_step *step = program->steps; step < program->steps + program->count; step++) {
        out = slots[step->slot];
        if (step->kind == KM_STEP_MAP)
            loops->map(step->op, step->scale, step->offset, slots[step->a], slots[step->b], out, RUN);
        for (size_t j = 0; j < count && step->kind != KM_STEP_MAP; j++)
            out[j] = step->kind == KM_STEP_MEASURE ? measure(step, program->precision, row, ids[j])
                     : step->kind == KM_STEP_LEFT  ? ((const double *)flip(step->left))[row]
                     : step->kind == KM_STEP_RIGHT ? ((const double *)flip(step->right))[ids[j]]
                                                   : step->offset;
    }
    return out;
}

const char *km_channel_compute(km_channel *channel, const km_device_program *program, km_piece piece, bool *finite)
{
    const size_t width = piece.column_count,
                 bytes = piece.outputs ? km_max(piece.row_count, width) * piece.outputs * sizeof(double)
                                       : piece.row_count * width * km_real_size(program->precision);
    const bool resident = piece.out && piece.outputs;
    if (!piece.row_count || !width || piece.row_count > KM_PIECE_ROWS ||
        width > (resident ? KM_RESIDENT_COLUMNS : KM_PIECE_COLUMNS) || (!piece.out && bytes > KM_CHANNEL_BYTES) ||
        !program->count)
        return "the piece does not fit a channel";
    const uint32_t *ids = resident ? flip(piece.ids) : piece.ids;
    const double *weights = channel->sent;
    const size_t stride = piece.out ? piece.stride : width;
    double *out = piece.out ? flip(piece.out) : memset(channel->received, 0, piece.outputs * width * sizeof *out);
    double slots[KM_DEVICE_SLOTS][RUN] = {{0}};
    *finite = true;
    for (size_t r = 0; r < piece.row_count; r++)
        for (size_t first = 0; first < width; first += RUN) {
            const size_t count = km_min(RUN, width - first);
            const double *k = evaluate(program, piece.rows[r], ids + first, count, slots);
            for (size_t j = 0; j < count; j++) {
                *finite &= isfinite(k[j]) != 0;
                if (!piece.outputs)
                    km_store_real(program->precision, out, r * stride + first + j, k[j]);
                for (size_t o = 0; o < piece.outputs; o++)
                    out[o * width + first + j] += weights[r * piece.outputs + o] * k[j];
            }
        }
    return NULL;
}

static double *entry_of(km_operand a, size_t i, size_t j)
{
    return (double *)flip(a.values) + (a.transposed ? j * a.stride + i : i * a.stride + j);
}

const char *km_channel_gather(km_channel *channel, km_operand a, const uint32_t *rows, size_t count, double *out,
                              bool transposed)
{
    const km_operand to = {out, count, a.columns, transposed ? count : a.columns, transposed};
    (void)channel;
    if (!count || !a.columns || count > KM_PIECE_COLUMNS)
        return "the list does not fit a launch";
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < a.columns; j++)
            *entry_of(to, i, j) = *entry_of(a, rows[i], j);
    return NULL;
}

const char *km_channel_scatter(km_channel *channel, const double *values, const uint32_t *places, size_t count,
                               double *out)
{
    (void)channel;
    for (size_t k = 0; k < count; k++)
        *(double *)flip(out + places[k]) = values[k];
    return NULL;
}

const char *km_channel_add_to_diagonal(km_channel *channel, const double *amounts, size_t order, double *out)
{
    (void)channel;
    cblas_daxpy((int)order, 1, flip(amounts), 1, flip(out), (int)order + 1);
    return NULL;
}

const char *km_channel_scale_columns(km_channel *channel, km_operand a, const double *scales, double *out)
{
    const km_operand to = {out, a.rows, a.columns, a.stride, a.transposed};
    (void)channel;
    for (size_t i = 0; i < a.rows; i++)
        for (size_t j = 0; j < a.columns; j++)
            *entry_of(to, i, j) = *entry_of(a, i, j) * *(const double *)flip(scales + j);
    return NULL;
}

const char *km_channel_subtract_squares(km_channel *channel, km_operand a, double *sums)
{
    (void)channel;
    for (size_t i = 0; i < a.rows; i++)
        for (size_t j = 0; j < a.columns; j++)
            *(double *)flip(sums + j) -= *entry_of(a, i, j) * *entry_of(a, i, j);
    return NULL;
}

const char *km_channel_group_maxima(km_channel *channel, const double *base, const double *f, size_t count, size_t sets,
                                    size_t groups)
{
    km_maximum *maxima = channel->received;
    base = flip(base);
    f = flip(f);
    for (size_t k = 0; k < sets * groups; k++) {
        const size_t s = k / groups;
        maxima[k] = (km_maximum){-INFINITY, 0};
        for (size_t j = k % groups; j < count; j += groups) {
            const double score = base[s * count + j] + (s % 2 ? f[j] : -f[j]);
            if (score > maxima[k].score)
                maxima[k] = (km_maximum){score, j};
        }
    }
    return NULL;
}

const char *km_device_load_algebra(void)
{
    return plain_device_has_algebra ? NULL : "the libraries cannot be loaded";
}

static enum CBLAS_TRANSPOSE flag_of(km_operand a)
{
    return a.transposed ? CblasTrans : CblasNoTrans;
}

const char *km_channel_gemm(km_channel *channel, double alpha, km_operand a, km_operand b, double beta, double *out,
                            size_t stride)
{
    (void)channel;
    cblas_dgemm(CblasRowMajor, flag_of(a), flag_of(b), (int)a.rows, (int)b.columns, (int)a.columns, alpha,
                flip(a.values), (int)a.stride, flip(b.values), (int)b.stride, beta, flip(out), (int)stride);
    return NULL;
}

const char *km_channel_syrk(km_channel *channel, double alpha, km_operand a, double *out)
{
    (void)channel;
    cblas_dsyrk(CblasRowMajor, CblasUpper, flag_of(a), (int)a.rows, (int)a.columns, alpha, flip(a.values),
                (int)a.stride, 0, flip(out), (int)a.rows);
    return NULL;
}

const char *km_channel_solve_triangle(km_channel *channel, km_operand t, double *x, size_t count)
{
    (void)channel;
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, flag_of(t), CblasNonUnit, (int)t.rows, (int)count, 1,
                flip(t.values), (int)t.stride, flip(x), (int)count);
    return NULL;
}

const char *km_channel_cholesky(km_channel *channel, double *upper, size_t order, size_t *failed_row)
{
    (void)channel;
    *failed_row = (size_t)LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (lapack_int)order, flip(upper), (lapack_int)order);
    return NULL;
}
