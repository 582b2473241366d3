#include "gram/design.h"

#include "base/blas.h"
#include "base/dense.h"
#include "base/parallel.h"
#include "gram/policy.h"
#include "points/folds.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { MOST_SUMS = 1 << 21 };              /* numbers in the sums of all the partitions, where that limits them */
enum { BLOCK = 32, MOST_PARTITIONS = 32 }; /* a block of rows stays in the second-level cache between its two uses */

km_status km_design_create(km_context *ctx, km_arena *arena, const km_basis *basis, const km_points *points,
                           const km_targets *targets, const km_spool *spool, size_t budget, km_design *design)
{

    KM_SCRATCH(scratch);
    const size_t m = basis->size;
    *design = (km_design){.ctx = ctx, .basis = basis, .spool = spool, .targets = targets};
    KM_TRY(km_basis_meet(ctx, arena, basis, points, KM_SINGLE, &design->values));
    const km_gram *gram = design->values.gram;
    const bool expensive = km_worth_storing(gram, KM_DOUBLE, KM_READ_ROWS, points->count) || !basis->upper;
    const bool stores = expensive && !spool && points->count <= budget / (m * sizeof(double));
    design->rounding = km_gram_errors(gram) && !stores
                           ? (double)cblas_sasum((int)m, km_gram_errors(gram), 1) / (double)m
                           : (double)INFINITY;
    if (!stores)
        return KM_OK;
    const uint32_t *all = km_iota(&scratch, points->count);
    design->stored = km_alloc_raw(arena, points->count, m * sizeof *design->stored);
    if (!all || !design->stored)
        return km_out_of_memory(ctx);
    return km_columns_block(design->values.columns[KM_DOUBLE], all, points->count, design->stored, m);
}

static km_batch part_of(km_batch batch, size_t first, size_t count)
{
    return (km_batch){count, batch.places + first, batch.targets, batch.rows + first};
}

/* The batch's rows are among the points of `values`. */
typedef km_status visitor(void *job, const km_basis_values *values, km_batch batch);

static km_status visit_piece(km_design_rows on, size_t number, const km_buckets *buckets, km_precision least,
                             visitor *visit, void *job)
{
    KM_SCRATCH(scratch);
    const km_design *design = on.design;
    km_spooled piece = design->spool->pieces[number];
    const size_t count = on.rows ? buckets->starts[number + 1] - buckets->starts[number] : piece.points.count;
    uint32_t *rows = km_iota(&scratch, count), *places = km_iota(&scratch, count);
    km_basis_values values;
    KM_TRY(km_arena_check(design->ctx, &scratch));
    if (!count)
        return KM_OK;
    for (size_t i = 0; i < count; i++) {
        places[i] = on.rows ? buckets->rows[buckets->starts[number] + i] : (uint32_t)(piece.first + i);
        rows[i] = (on.rows ? on.rows[places[i]] : places[i]) - (uint32_t)piece.first;
    }
    KM_TRY(km_spool_load(design->ctx, &scratch, design->spool, &piece));
    KM_TRY(km_basis_meet(design->ctx, &scratch, design->basis, &piece.points, least, &values));
    return visit(job, &values, (km_batch){count, places, &piece.targets, rows});
}

static km_status visit_own_rows(km_design_rows on, km_precision least, visitor *visit, void *job)
{
    KM_SCRATCH(scratch);
    const km_design *design = on.design;
    const km_spool *spool = design->spool;
    const uint32_t *places = km_iota(&scratch, on.rows ? on.count : 0);
    uint32_t *homes = km_alloc_raw(&scratch, on.rows && spool ? on.count : 0, sizeof *homes);
    KM_TRY(km_arena_check(design->ctx, &scratch));
    if (!spool) {
        const km_share local = km_share_of(design->ranks, on.count);
        const km_batch all = {on.count, places, design->targets, on.rows};
        return local.count && on.rows ? visit(job, &design->values, part_of(all, local.first, local.count)) : KM_OK;
    }
    if (on.rows)
        for (size_t i = 0; i < on.count; i++)
            homes[i] = (uint32_t)km_spool_find(spool, on.rows[i]);
    const km_buckets buckets = km_sort_by_key(&scratch, places, on.rows ? on.count : 0, homes, spool->count);
    KM_TRY(km_arena_check(design->ctx, &scratch));
    for (size_t number = 0; number < spool->count; number++)
        if (spool->pieces[number].held)
            KM_TRY(visit_piece(on, number, &buckets, least, visit, job));
    return KM_OK;
}

/* A partition takes a run of blocks, and has sums of its own, so that their order is fixed. */
typedef struct {
    km_design_rows on;
    km_sweep sweep;
    const double *coefs; /* of the b_k, and last the bias; NULL for zeros */
    const float *narrow_coefs;
    size_t partitions, size; /* of the coefficients, and of each partition's sums */
    double *sums;
    const km_basis_values *values;
    km_batch batch;
} sweeping;

/* out = op(block) in, for a block of `count` rows of b(x). */
static void multiply_block(km_precision precision, enum CBLAS_TRANSPOSE trans, const void *block, int count, int m,
                           const void *in, int width, void *out)
{
    const int rows = trans == CblasTrans ? m : count, inner = trans == CblasTrans ? count : m;
    if (precision == KM_SINGLE && width == 1)
        cblas_sgemv(CblasRowMajor, trans, count, m, 1, block, m, in, 1, 0, out, 1);
    else if (precision == KM_SINGLE)
        cblas_sgemm(CblasRowMajor, trans, CblasNoTrans, rows, width, inner, 1, block, m, in, width, 0, out, width);
    else
        km_multiply(trans, count, m, 1, block, m, in, width, 0, out);
}

/* `by_row` and `by_feature` have room for reals, and `values` for doubles. */
typedef struct {
    km_precision precision;
    void *block, *by_row, *by_feature;
    double *values, *sums;
} workspace;

static km_status sweep_block(const sweeping *job, const workspace *work, km_batch batch)
{
    const km_precision precision = work->precision;
    const size_t m = job->on.design->basis->size, width = job->sweep.width, count = batch.count * width;
    if (job->on.design->stored)
        for (size_t i = 0; i < batch.count; i++)
            memcpy((double *)work->block + i * m, job->on.design->stored + batch.rows[i] * m, m * sizeof(double));
    if (!job->on.design->stored)
        KM_TRY(km_columns_block(job->values->columns[precision], batch.rows, batch.count, work->block, m));
    if (job->coefs)
        multiply_block(precision, CblasNoTrans, work->block, (int)batch.count, (int)m,
                       precision == KM_SINGLE ? (const void *)job->narrow_coefs : job->coefs, (int)width, work->by_row);
    for (size_t k = 0; k < count; k++)
        work->values[k] = job->coefs ? km_load_real(precision, work->by_row, k) + job->coefs[m * width + k % width] : 0;
    if (job->sweep.rule)
        job->sweep.rule(job->sweep.argument, batch, work->values);
    if (!job->sweep.out)
        return KM_OK;
    for (size_t k = 0; k < count; k++) {
        km_store_real(precision, work->by_row, k, work->values[k]);
        work->sums[m * width + k % width] += work->values[k];
    }
    multiply_block(precision, CblasTrans, work->block, (int)batch.count, (int)m, work->by_row, (int)width,
                   work->by_feature);
    for (size_t k = 0; k < m * width; k++)
        work->sums[k] += km_load_real(precision, work->by_feature, k);
    return KM_OK;
}

static km_status sweep_partition(void *argument, size_t partition, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const sweeping *job = argument;
    const size_t blocks = km_pieces(job->batch.count, BLOCK), width = job->sweep.width;
    const workspace work = {
        .precision = km_gram_errors(job->values->gram) && !job->on.design->stored ? job->sweep.precision : KM_DOUBLE,
        .block = km_alloc_raw(&scratch, BLOCK, job->on.design->basis->size * sizeof(double)),
        .by_row = km_alloc(&scratch, BLOCK, width * sizeof(double)),
        .by_feature = km_alloc(&scratch, job->size, sizeof(double)),
        .values = km_alloc(&scratch, BLOCK, width * sizeof(double)),
        .sums = job->sums + partition * job->size};
    (void)worker;
    KM_TRY(km_arena_check(job->on.design->ctx, &scratch));
    for (size_t first = partition * blocks / job->partitions * BLOCK; first < last * blocks / job->partitions * BLOCK;
         first += BLOCK)
        KM_TRY(sweep_block(job, &work, part_of(job->batch, first, km_min(BLOCK, job->batch.count - first))));
    return KM_OK;
}

static km_status sweep_batch(void *argument, const km_basis_values *values, km_batch batch)
{
    sweeping *job = argument;
    job->values = values;
    job->batch = batch;
    return km_parallel(job->on.design->ctx, job->partitions, 1, sweep_partition, job);
}

km_status km_design_sweep(km_design_rows on, km_sweep sweep)
{
    KM_SCRATCH(scratch);
    const km_design *design = on.design;
    const size_t size = (design->basis->size + 1) * sweep.width;
    const size_t partitions = km_min(km_min(km_max(MOST_SUMS / km_max(size, 1), 2), MOST_PARTITIONS),
                                     km_pieces(on.count + 1, 8 * (size_t)BLOCK));
    double *coefs = sweep.in ? km_clone(&scratch, sweep.in, size, sizeof *coefs) : NULL;
    float *narrow = km_alloc(&scratch, size, sizeof *narrow);
    sweeping job = {.on = on,
                    .sweep = sweep,
                    .coefs = coefs,
                    .narrow_coefs = narrow,
                    .partitions = partitions,
                    .size = size,
                    .sums = km_alloc(&scratch, partitions, size * sizeof(double))};
    KM_TRY(km_arena_check(design->ctx, &scratch));
    if (coefs)
        KM_TRY(km_basis_to_coefficients(design->ctx, design->basis, coefs, sweep.width));
    if (coefs && sweep.precision == KM_SINGLE)
        for (size_t k = 0; k < size; k++)
            narrow[k] = (float)coefs[k];
    KM_TRY(visit_own_rows(on, sweep.precision, sweep_batch, &job));
    if (!sweep.out)
        return KM_OK;
    for (size_t k = size; k < partitions * size; k++)
        job.sums[k % size] += job.sums[k];
    KM_TRY(km_sum(design->ranks, job.sums, size));
    return km_basis_to_features(design->ctx, design->basis, memcpy(sweep.out, job.sums, size * sizeof *sweep.out),
                                sweep.width);
}

/* `width` values for each place in a list of rows. */
typedef struct {
    double *values;
    size_t width;
} by_place;

static void put_values(const void *argument, km_batch batch, double *values)
{
    const by_place *out = argument;
    for (size_t i = 0; i < batch.count; i++)
        memcpy(out->values + batch.places[i] * out->width, values + i * out->width, out->width * sizeof *values);
}

static void get_values(const void *argument, km_batch batch, double *values)
{
    const by_place *in = argument;
    for (size_t i = 0; i < batch.count; i++)
        memcpy(values + i * in->width, in->values + batch.places[i] * in->width, in->width * sizeof *values);
}

km_status km_design_multiply(km_design_rows on, const double *in, size_t width, double *out)
{
    const by_place results = {memset(out, 0, on.count * width * sizeof *out), width};
    KM_TRY(km_design_sweep(on, (km_sweep){width, in, put_values, .argument = &results}));
    return km_sum(on.design->ranks, out, on.count * width);
}

km_status km_design_gather(km_design_rows on, const double *in, size_t width, double *out)
{
    KM_SCRATCH(scratch);
    uint32_t *rows = km_alloc_raw(&scratch, on.count, sizeof *rows);
    const by_place used = {km_alloc_raw(&scratch, on.count, width * sizeof(double)), width};
    km_sweep sweep = {width, NULL, get_values, .argument = &used};
    size_t count = 0;
    KM_TRY(km_arena_check(on.design->ctx, &scratch));
    for (size_t i = 0; i < on.count; i++) {
        bool any = false;
        for (size_t o = 0; o < width; o++)
            any |= (used.values[count * width + o] = in[i * width + o]) != 0;
        rows[count] = on.rows[i];
        count += any;
    }
    sweep.out = out;
    return km_design_sweep((km_design_rows){on.design, rows, count}, sweep);
}

enum { SYRK_BLOCK = 768 };

/* Rows of b(x), each with a 1 appended and scaled by the root of its weight, are buffered here for one large SYRK. */
typedef struct {
    const km_basis *basis;
    km_row_rule *rule;
    const void *argument;
    double sign, *block, *upper;
    size_t waiting;
} syrk_job;

static km_status add_waiting_rows(km_context *ctx, syrk_job *job)
{
    const size_t size = job->basis->size + 1, count = job->waiting;
    job->waiting = 0;
    KM_TRY(km_basis_whiten(ctx, job->basis, job->block, count, size));
    return km_syrk(ctx, job->sign, km_transposed(km_dense(job->block, count, size)), 1, job->upper, size);
}

static km_status syrk_batch(void *argument, const km_basis_values *values, km_batch batch)
{
    KM_SCRATCH(scratch);
    syrk_job *job = argument;
    const size_t size = job->basis->size + 1;
    double *weights = km_alloc(&scratch, batch.count, sizeof *weights);
    KM_TRY(km_arena_check(km_gram_context(values->gram), &scratch));
    job->rule(job->argument, batch, weights);
    for (size_t next = 0; next < batch.count;) {
        uint32_t rows[SYRK_BLOCK];
        double roots[SYRK_BLOCK] = {0}, *fresh = job->block + job->waiting * size;
        size_t count = 0;
        for (; next < batch.count && job->waiting + count < SYRK_BLOCK; next++) {
            rows[count] = batch.rows[next];
            roots[count] = sqrt(fabs(weights[next]));
            count += job->sign * weights[next] > 0;
        }
        KM_TRY(km_columns_block(values->columns[KM_DOUBLE], rows, count, fresh, size));
        for (size_t i = 0; i < count; i++) {
            fresh[i * size + size - 1] = 1;
            cblas_dscal((int)size, roots[i], fresh + i * size, 1);
        }
        if ((job->waiting += count) == SYRK_BLOCK)
            KM_TRY(add_waiting_rows(km_gram_context(values->gram), job));
    }
    return KM_OK;
}

km_status km_design_syrk(km_design_rows on, km_row_rule *rule, const void *argument, double sign, double *upper)
{
    KM_SCRATCH(scratch);
    const km_basis *basis = on.design->basis;
    syrk_job job = {.basis = basis,
                    .rule = rule,
                    .argument = argument,
                    .sign = sign,
                    .block = km_alloc_raw(&scratch, km_min(SYRK_BLOCK, on.count), (basis->size + 1) * sizeof(double))};
    KM_TRY(km_arena_check(on.design->ctx, &scratch));
    job.upper = upper;
    KM_TRY(visit_own_rows(on, KM_DOUBLE, syrk_batch, &job));
    return job.waiting ? add_waiting_rows(on.design->ctx, &job) : KM_OK;
}
