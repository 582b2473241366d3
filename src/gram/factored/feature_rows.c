#include "gram/feature_rows.h"

#include "base/parallel.h"
#include "base/watch.h"
#include "gram/cpu/simd/simd.h"
#include "points/folds.h"
#include "points/row_products.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { BATCH = KM_FEATURE_BATCH, ROWS_AHEAD = 8 };

static void copy_rows(km_arena *arena, km_feature_rows *on, const uint32_t *rows)
{
    on->matrix = km_matrix_subset(arena, &on->matrix, rows, on->count);
    on->rows = km_iota(arena, on->count);
}

void km_hold_features(km_arena *arena, km_feature_rows *on)
{
    if (on->matrix.view && km_is_sparse(&on->matrix))
        copy_rows(arena, on, on->rows);
}

static double row_length(const km_feature_rows *on)
{
    return (double)km_matrix_size(&on->matrix) / (double)km_max(on->matrix.rows, 1);
}

static size_t non_zeros_of(const km_matrix *matrix, size_t i)
{
    const km_view *view = matrix->view;
    if (!view)
        return km_matrix_row(matrix, i).count;
    i = view->rows ? view->rows[i] : i;
    return view->starts ? (size_t)(km_view_integer(view, view->starts, i + 1) - km_view_integer(view, view->starts, i))
                        : view->longest_row;
}

const uint32_t *km_sort_short_rows(km_arena *arena, km_feature_rows *on)
{
    enum { SHORT = 24, LONGEST = 4 * SHORT, BYTES_PER_NUMBER = 12, SHARE_OF_MEMORY = 8 };
    enum { FEWEST = 10000 }; /* the CPU learns the lengths of fewer rows */
    if (!km_is_sparse(&on->matrix) || on->count < FEWEST || row_length(on) > SHORT ||
        km_matrix_size(&on->matrix) > on->ctx->memory / SHARE_OF_MEMORY / BYTES_PER_NUMBER)
        return NULL;
    uint32_t *lengths = km_alloc_raw(arena, on->count, sizeof *lengths);
    const uint32_t *places = km_iota(arena, on->count);
    size_t changes = 0;
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < on->count; i++) {
        lengths[i] = (uint32_t)km_min(non_zeros_of(&on->matrix, on->rows[i]), LONGEST);
        changes += i && lengths[i] != lengths[i - 1];
    }
    if (2 * changes < on->count)
        return NULL;
    const uint32_t *order = km_sort_by_key(arena, places, on->count, lengths, LONGEST + 1).rows;
    const uint32_t *rows = arena->failed ? NULL : km_gather(arena, on->rows, sizeof *rows, order, on->count);
    if (!rows)
        return NULL;
    copy_rows(arena, on, rows);
    return order;
}

/* Nanoseconds for a multiply-add of a register tile, and for reading a number from memory. Measured. */
static const double tile_costs[KM_PRECISIONS] = {[KM_DOUBLE] = 0.02, [KM_SINGLE] = 0.01};
static const double reading_costs[KM_PRECISIONS] = {[KM_DOUBLE] = 0.25, [KM_SINGLE] = 0.125}, sparse_cost = 0.6;

double km_feature_product_cost(const km_feature_rows *on, size_t width, km_precision precision)
{
    const double each = km_is_sparse(&on->matrix)
                            ? sparse_cost * (width > 1 ? 3 + (double)width / 4 : 1)
                            : reading_costs[precision] + tile_costs[precision] * (double)(width > 1 ? width + 8 : 0);
    return (double)on->count * (row_length(on) * each + 2 * (double)width);
}

static double tiled_gram_cost(const km_feature_rows *on, km_precision precision)
{
    const double d = (double)on->features;
    return d * (reading_costs[precision] + tile_costs[precision] * (d + KM_MAX_PANEL) / 2) +
           (km_is_sparse(&on->matrix) ? 2 * sparse_cost * row_length(on) : 0);
}

static double sparse_gram_cost(const km_feature_rows *on)
{
    return km_is_sparse(&on->matrix) ? sparse_cost * row_length(on) * (row_length(on) + 4) : (double)INFINITY;
}

double km_feature_gram_cost(const km_feature_rows *on, km_precision precision)
{
    return (double)on->count * fmin(tiled_gram_cost(on, precision), sparse_gram_cost(on));
}

/* Finds dense rows in one precision: where they lie if it can, and else in copies. */
typedef struct {
    const km_feature_rows *on;
    km_precision precision;
    const km_simd *simd;
    const char *in_place;
    ptrdiff_t stride;
    km_row_buffer buffer;
    char *copies;
    const void *rows[BATCH + ROWS_AHEAD];
} row_reader;

static bool view_is_plain(const km_feature_rows *on, km_precision precision)
{
    const km_view *view = on->matrix.view;
    const size_t size = km_real_size(precision);
    return view && !km_is_sparse(&on->matrix) && view->precision == precision &&
           view->column_stride == (ptrdiff_t)size &&
           ((uintptr_t)view->values | (uintptr_t)view->row_stride) % size == 0;
}

/* Products with one column are always in double, so the precision only says how to read: a caller's array is best left
 * as it is. */
static km_precision vector_precision(const km_feature_rows *on, km_precision wanted)
{
    return view_is_plain(on, KM_SINGLE) || (wanted == KM_SINGLE && on->rounded) ? KM_SINGLE : KM_DOUBLE;
}

static row_reader start_reading(km_arena *arena, const km_feature_rows *on, km_precision precision, bool dense)
{
    const km_matrix *matrix = &on->matrix;
    row_reader reader = {on, precision, km_simd_choose(precision), .buffer = km_row_buffer_for(arena, matrix),
                         .stride = (ptrdiff_t)(matrix->columns * km_real_size(precision))};
    if (view_is_plain(on, precision)) {
        reader.in_place = matrix->view->values;
        reader.stride = matrix->view->row_stride;
    } else if (!matrix->view && !matrix->starts && precision == KM_DOUBLE) {
        reader.in_place = (const char *)matrix->values;
    }
    if (matrix->columns < on->features)
        reader.in_place = NULL;
    if (dense && !reader.in_place)
        reader.copies =
            km_alloc_raw(arena, km_min(BATCH, on->count), (on->features + KM_MAX_LANES) * reader.simd->size);
    return reader;
}

static inline km_row read_row(const row_reader *reader, size_t place)
{
    km_row x = km_matrix_read(&reader->on->matrix, reader->on->rows[place], reader->buffer);
    if (reader->on->matrix.columns > reader->on->features)
        while (x.count && km_row_index(x, x.count - 1) >= reader->on->features)
            x.count--;
    return x;
}

static size_t rounded_stride(const km_feature_rows *on)
{
    return km_round_up(on->features, KM_MAX_LANES);
}

/* Puts the row at a place in the list into a slot of the block. */
static void fill_slot(row_reader *reader, size_t slot, size_t place)
{
    const km_feature_rows *on = reader->on;
    const km_view *view = on->matrix.view;
    if (on->rounded && reader->precision == KM_SINGLE) {
        reader->rows[slot] = on->rounded + on->rows[place] * rounded_stride(on);
        return;
    }
    if (reader->in_place) {
        const uint32_t row = view && view->rows ? view->rows[on->rows[place]] : on->rows[place];
        reader->rows[slot] = reader->in_place + (ptrdiff_t)row * reader->stride;
        return;
    }
    void *copy = reader->copies + slot * (on->features + KM_MAX_LANES) * reader->simd->size;
    reader->rows[slot] = copy;
    if (view && !km_is_sparse(&on->matrix) && reader->precision == KM_DOUBLE && on->matrix.columns == on->features) {
        km_view_row(&on->matrix, on->rows[place], (km_row_buffer){copy});
        return;
    }
    const km_row x = read_row(reader, place);
    if (!x.indices && x.count == on->features) {
        reader->simd->pack_doubles(x.values, 1, 0, x.count, copy);
        return;
    }
    memset(copy, 0, on->features * reader->simd->size);
    for (size_t k = 0; k < x.count; k++)
        km_store_real(reader->precision, copy, km_row_index(x, k), x.values[k]);
}

static km_row_block read_block(row_reader *reader, size_t first, size_t count)
{
    const km_feature_rows *on = reader->on;
    const bool copied = !reader->in_place && !(on->rounded && reader->precision == KM_SINGLE);
    const size_t ahead = count && !copied ? km_min(ROWS_AHEAD, on->count - first - count) : 0;
    for (size_t slot = 0; slot < count + ahead; slot++)
        fill_slot(reader, slot, first + slot);
    return (km_row_block){reader->rows, count, on->features, ahead};
}

/* Products with one column wait for memory. A few dense rows stay in the nearest caches from one to the next. */
static size_t batch_rows(const km_feature_rows *on, size_t width, km_precision precision)
{
    enum { CACHED_BYTES = 32 << 10 };
    if (width > 1 || km_is_sparse(&on->matrix))
        return BATCH;
    return km_min(km_round_up(CACHED_BYTES / km_max(on->features * km_real_size(precision), 1) + 1, ROWS_AHEAD), BATCH);
}

typedef struct {
    const km_feature_rows *on;
    float *rounded;
} rounding_job;

static km_status round_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const rounding_job *job = argument;
    const km_feature_rows *on = job->on;
    const row_reader reader = start_reading(&scratch, on, KM_SINGLE, false);
    (void)worker;
    KM_TRY(km_arena_check(on->ctx, &scratch));
    for (size_t i = first; i < last; i++)
        reader.simd->pack_doubles(read_row(&reader, i).values, 1, 0, on->features,
                                  job->rounded + on->rows[i] * rounded_stride(on));
    return KM_OK;
}

km_status km_round_features(km_arena *arena, km_feature_rows *on, size_t budget)
{
    enum { NUMBERS_PER_JOB = 1 << 19 };
    const size_t row_bytes = rounded_stride(on) * sizeof(float);
    if (km_is_sparse(&on->matrix) || view_is_plain(on, KM_SINGLE) || on->matrix.rows > budget / row_bytes)
        return KM_OK;
    rounding_job job = {on, km_alloc_spare(arena, on->matrix.rows, row_bytes)};
    if (job.rounded)
        KM_TRY(km_parallel(on->ctx, on->count, NUMBERS_PER_JOB / on->features + 1, round_rows, &job));
    on->rounded = job.rounded;
    return KM_OK;
}

/* Adds what the rows at places [first, last) give to `sums`. */
typedef km_status part_adder(const void *job, size_t first, size_t last, double *sums);

typedef struct {
    const km_feature_rows *on;
    part_adder *add;
    const void *job;
    size_t size, parts;
    double *first_sums, *other_sums;
} sum_of_parts;

static km_status sum_part(void *argument, size_t part, size_t last, size_t worker)
{
    const sum_of_parts *sum = argument;
    (void)worker;
    return sum->add(sum->job, part * sum->on->count / sum->parts, last * sum->on->count / sum->parts,
                    part ? sum->other_sums + (part - 1) * km_round_up(sum->size, KM_MAX_LANES) : sum->first_sums);
}

/* A part must outweigh its scheduling, and its own copy of the sums. */
static km_status sum_in_parts(const km_feature_rows *on, part_adder *add, const void *job, double cost, size_t size,
                              double *sums)
{
    enum { MOST_PARTS = 32, LEAST_COST = 50000, COST_FOR_A_SUM = 24, SHARE_OF_MEMORY = 4 };
    KM_SCRATCH(scratch);
    const size_t stride = km_round_up(size, KM_MAX_LANES);
    sum_of_parts sum = {on, add, job, size, 1, memset(sums, 0, size * sizeof *sums)};
    while (sum.parts < MOST_PARTS && cost >= 2 * (double)(sum.parts * (LEAST_COST + COST_FOR_A_SUM * size)) &&
           2 * sum.parts * size * sizeof *sums <= on->ctx->memory / SHARE_OF_MEMORY)
        sum.parts *= 2;
    sum.other_sums = km_alloc(&scratch, sum.parts - 1, stride * sizeof *sums);
    KM_TRY(km_arena_check(on->ctx, &scratch));
    KM_TRY(km_parallel(on->ctx, sum.parts, 1, sum_part, &sum));
    for (size_t part = 1; part < sum.parts; part++)
        cblas_daxpy((int)size, 1, sum.other_sums + (part - 1) * stride, 1, sums, 1);
    return KM_OK;
}

typedef struct {
    const km_feature_rows *on;
    km_feature_sweep sweep;
    const char *packed; /* `in` as the loops read it: for dense rows, panel after panel */
    size_t stride;      /* of its rows, for sparse ones */
} sweep_job;

/* Whether its rows can be used as they are, which matters to the shortest loops. */
static inline bool is_plain_sparse(const km_feature_rows *on)
{
    return on->matrix.starts && on->matrix.indices && on->matrix.columns <= on->features;
}

static void multiply_batch(const sweep_job *job, const row_reader *reader, km_row_block block, km_feature_batch batch)
{
    const km_simd *simd = reader->simd;
    const size_t width = job->sweep.width, d = job->on->features;
    const double *in = job->sweep.in, *bias = job->sweep.bias ? job->sweep.bias : in + d * width;
    if (width == 1) {
        const km_feature_rows on = *job->on;
        if (block.count)
            simd->block_dots(block, in, batch.values);
        else if (is_plain_sparse(&on))
            for (size_t i = 0; i < batch.count; i++)
                batch.values[i] = km_row_dot(km_matrix_row(&on.matrix, on.rows[batch.first + i]), in);
        else
            for (size_t i = 0; i < batch.count; i++)
                batch.values[i] = km_row_dot(read_row(reader, batch.first + i), in);
        for (size_t i = 0; i < batch.count; i++)
            batch.values[i] += *bias;
        return;
    }
    for (size_t i = 0; i < batch.count; i++) {
        memcpy(batch.values + i * width, bias, width * sizeof *bias);
        if (!block.count)
            simd->sparse_row_product(read_row(reader, batch.first + i), job->packed, job->stride, width,
                                     batch.values + i * width);
    }
    if (block.count)
        for (size_t o = 0; o < width; o += simd->panel)
            simd->block_product(block, false, job->packed + o * d * simd->size, km_min(simd->panel, width - o),
                                batch.values + o, width);
}

/* For several columns. */
typedef struct {
    void *panel;
    char *sums; /* what sparse rows have given, in whole vectors for each feature */
} gathering_room;

static void gather_batch(const sweep_job *job, const row_reader *reader, km_row_block block, km_feature_batch batch,
                         gathering_room room, double *out)
{
    const km_simd *simd = reader->simd;
    const size_t width = job->sweep.width;
    double *constant = out + job->on->features * width;
    if (width == 1) {
        const km_feature_rows on = *job->on;
        double sum = 0;
        if (block.count)
            simd->block_sums(block, false, batch.values, out);
        else if (is_plain_sparse(&on))
            for (size_t i = 0; i < batch.count; i++)
                km_row_add(km_matrix_row(&on.matrix, on.rows[batch.first + i]), batch.values[i], out);
        else
            for (size_t i = 0; i < batch.count; i++)
                km_row_add(read_row(reader, batch.first + i), batch.values[i], out);
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < batch.count; i++)
            sum += batch.values[i];
        *constant += sum;
        return;
    }
    for (size_t i = 0; i < batch.count; i++) {
        const double *values = batch.values + i * width;
#pragma omp simd
        for (size_t o = 0; o < width; o++)
            constant[o] += values[o];
        if (!block.count) {
            simd->pack_doubles(values, 1, 0, width, room.panel);
            simd->sparse_row_outer(read_row(reader, batch.first + i), room.panel, km_round_up(width, simd->lanes),
                                   room.sums);
        }
    }
    if (block.count)
        for (size_t o = 0; o < width; o += simd->panel) {
            simd->pack_doubles(batch.values + o, batch.count, width, km_min(simd->panel, width - o), room.panel);
            simd->block_product(block, true, room.panel, km_min(simd->panel, width - o), out + o, width);
        }
}

static gathering_room start_gathering(km_arena *arena, const sweep_job *job, const km_simd *simd)
{
    const size_t row_bytes = km_round_up(job->sweep.width, simd->lanes) * simd->size;
    if (!job->sweep.out || job->sweep.width == 1)
        return (gathering_room){0};
    if (km_is_sparse(&job->on->matrix))
        return (gathering_room){km_alloc_raw(arena, 1, row_bytes), km_alloc(arena, job->on->features, row_bytes)};
    return (gathering_room){km_alloc_raw(arena, BATCH, simd->panel * simd->size)};
}

static void end_gathering(const sweep_job *job, const km_simd *simd, gathering_room room, double *out)
{
    const size_t width = job->sweep.width, stride = km_round_up(width, simd->lanes);
    if (room.sums)
        for (size_t k = 0; k < job->on->features; k++)
            for (size_t o = 0; o < width; o++)
                out[k * width + o] = km_load_real(job->sweep.precision, room.sums, k * stride + o);
}

/* The sums are the totals, and then `out`. */
static km_status sweep_part(const void *argument, size_t first, size_t last, double *sums)
{
    KM_SCRATCH(scratch);
    const sweep_job *job = argument;
    const km_feature_sweep *sweep = &job->sweep;
    const bool dense = !km_is_sparse(&job->on->matrix) && (sweep->in || sweep->out);
    const size_t rows = dense ? batch_rows(job->on, sweep->width, sweep->precision) : BATCH;
    const size_t size = km_min(rows, last - first) * sweep->width;
    row_reader reader = start_reading(&scratch, job->on, sweep->precision, dense);
    km_feature_batch batch = {first, .values = km_alloc_raw(&scratch, size, sizeof(double)), sums,
                              km_alloc_raw(&scratch, size, sizeof(double))};
    const gathering_room room = start_gathering(&scratch, job, reader.simd);
    KM_TRY(km_arena_check(job->on->ctx, &scratch));
    for (; batch.first < last; batch.first += rows) {
        batch.count = km_min(rows, last - batch.first);
        const km_row_block block = read_block(&reader, batch.first, dense ? batch.count : 0);
        if (sweep->in)
            multiply_batch(job, &reader, block, batch);
        else
            memset(batch.values, 0, size * sizeof *batch.values);
        sweep->rule(sweep->argument, batch);
        if (sweep->out)
            gather_batch(job, &reader, block, batch, room, sums + sweep->total_count);
        if (dense && sweep->width > 1)
            KM_TRY(km_proceed(job->on->ctx));
    }
    end_gathering(job, reader.simd, room, sums + sweep->total_count);
    return KM_OK;
}

/* Sparse rows in double read `in` where it lies, since a few rows to predict meet little of it. */
static void pack_input(km_arena *arena, sweep_job *job)
{
    const km_simd *simd = km_simd_choose(job->sweep.precision);
    const size_t width = job->sweep.width, d = job->on->features;
    const bool sparse = km_is_sparse(&job->on->matrix);
    job->packed = (const char *)job->sweep.in;
    job->stride = width;
    if (!job->sweep.in || width == 1 || (sparse && job->sweep.precision == KM_DOUBLE))
        return;
    job->stride = km_round_up(width, sparse ? simd->lanes : simd->panel);
    const size_t band = sparse ? job->stride : simd->panel;
    char *packed = km_alloc_raw(arena, d, job->stride * simd->size);
    if (packed)
        for (size_t o = 0; o < width; o += band)
            simd->pack_doubles(job->sweep.in + o, d, width, km_min(band, width - o), packed + o * d * simd->size);
    job->packed = packed;
}

km_status km_sweep_features(const km_feature_rows *on, km_feature_sweep sweep)
{
    enum { COST_OF_A_RULE = 4 };
    KM_SCRATCH(scratch);
    const size_t width = sweep.width, d = on->features, size = sweep.out ? (d + 1) * width : 0;
    const double cost = km_feature_product_cost(on, width, sweep.precision) * (!!sweep.in + !!sweep.out) +
                        (double)(COST_OF_A_RULE * on->count * width);
    if (width == 1)
        sweep.precision = vector_precision(on, sweep.precision);
    sweep_job job = {on, sweep};
    double *sums = km_alloc_raw(&scratch, sweep.total_count + size, sizeof *sums);
    pack_input(&scratch, &job);
    KM_TRY(km_arena_check(on->ctx, &scratch));
    KM_TRY(sum_in_parts(on, sweep_part, &job, cost, sweep.total_count + size, sums));
    if (sweep.totals)
        memcpy(sweep.totals, sums, sweep.total_count * sizeof *sums);
    if (sweep.out)
        memcpy(sweep.out, sums + sweep.total_count, size * sizeof *sums);
    return KM_OK;
}

typedef struct {
    const km_feature_rows *on;
    km_precision precision;
    const double *weights;
} weighing;

static void add_tiled_gram(const row_reader *reader, size_t count, const double *weights, void *panel, double *upper)
{
    const km_simd *simd = reader->simd;
    const size_t d = reader->on->features;
    for (size_t first = 0; first < d; first += simd->panel) {
        const km_row_block above = {reader->rows, count, km_min(first + simd->panel, d)};
        simd->pack_block(above, weights, first, panel);
        simd->block_product(above, true, panel, above.features - first, upper + first, d);
    }
}

static km_status gram_part(const void *argument, size_t first, size_t last, double *upper)
{
    KM_SCRATCH(scratch);
    const weighing *job = argument;
    const km_feature_rows *on = job->on;
    const bool tiled = tiled_gram_cost(on, job->precision) < sparse_gram_cost(on);
    row_reader reader = start_reading(&scratch, on, job->precision, tiled);
    void *panel = km_alloc_raw(&scratch, BATCH, reader.simd->panel * reader.simd->size);
    double weights[BATCH];
    KM_TRY(km_arena_check(on->ctx, &scratch));
    for (size_t i = first, held = 0; i < last; i++) {
        const double weight = job->weights[i];
        if (weight != 0 && tiled) {
            fill_slot(&reader, held, i);
            weights[held++] = weight;
        } else if (weight != 0) {
            const km_row x = read_row(&reader, i);
            for (size_t k = 0; k < x.count; k++)
                km_row_add((km_row){x.count - k, x.values + k, x.indices + k}, weight * x.values[k],
                           upper + km_row_index(x, k) * on->features);
        }
        if (held == BATCH || (held && i + 1 == last)) {
            add_tiled_gram(&reader, held, weights, panel, upper);
            KM_TRY(km_proceed(on->ctx));
            held = 0;
        }
    }
    return KM_OK;
}

km_status km_feature_gram(const km_feature_rows *on, km_precision precision, const double *weights, double *upper)
{
    size_t counted = 0;
    for (size_t i = 0; i < on->count; i++)
        counted += weights[i] != 0;
    return sum_in_parts(on, gram_part, &(weighing){on, precision, weights},
                        km_feature_gram_cost(on, precision) * (double)counted / (double)km_max(on->count, 1),
                        on->features * on->features, upper);
}

static km_status moments_part(const void *argument, size_t first, size_t last, double *sums)
{
    KM_SCRATCH(scratch);
    const weighing *job = argument;
    const bool dense = !km_is_sparse(&job->on->matrix);
    const size_t rows = dense ? batch_rows(job->on, 1, job->precision) : 1;
    double *squares = sums + job->on->features;
    row_reader reader = start_reading(&scratch, job->on, job->precision, dense);
    KM_TRY(km_arena_check(job->on->ctx, &scratch));
    for (size_t i = first; i < last; i += rows)
        if (dense) {
            const km_row_block block = read_block(&reader, i, km_min(rows, last - i));
            reader.simd->block_sums(block, false, job->weights + i, sums);
            reader.simd->block_sums(block, true, job->weights + i, squares);
        } else {
            const km_row x = read_row(&reader, i);
            for (size_t k = 0; k < x.count; k++) {
                sums[x.indices[k]] += job->weights[i] * x.values[k];
                squares[x.indices[k]] += job->weights[i] * x.values[k] * x.values[k];
            }
        }
    return KM_OK;
}

km_status km_feature_moments(const km_feature_rows *on, const double *weights, double *moments)
{
    return sum_in_parts(on, moments_part, &(weighing){on, vector_precision(on, KM_DOUBLE), weights},
                        km_feature_product_cost(on, 1, KM_DOUBLE), 2 * on->features, moments);
}
