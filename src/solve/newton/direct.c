#include "solve/newton/direct.h"

#include "base/parallel.h"
#include "points/row_products.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

enum { PARTS = 4, BLOCK = 256 }; /* the rows are summed in fixed parts; dense ones a block at a time */

bool km_suits_direct_steps(km_subset on)
{
    enum { MOST_FEATURES = 1000, PRODUCTS_IN_A_STEP = 50, SPEED_OF_BLAS = 8 };
    const km_matrix *f = km_gram_factor(on.gram);
    if (!f || f->columns > MOST_FEATURES)
        return false;
    const double width = (double)km_matrix_size(f) / (double)f->rows, d = (double)f->columns, n = (double)on.count;
    return n * width * width / (km_is_sparse(f) ? 1 : SPEED_OF_BLAS) + d * d * d / 3 / SPEED_OF_BLAS <
           PRODUCTS_IN_A_STEP * n * (4 * width + 16);
}

/* A part has the upper triangle of F'DF, then F'D1, then F'r, in rows of d. */
typedef struct {
    const km_direct_step *step;
    const km_matrix *f;
    size_t d, size;
    double *parts;
} assembly;

static km_status sum_part(void *argument, size_t part, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const assembly *job = argument;
    const km_subset *on = &job->step->on;
    const size_t d = job->d, end = last * on->count / PARTS;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, job->f);
    double *sums = job->parts + part * job->size,
           *block = km_alloc_raw(&scratch, km_is_sparse(job->f) ? 0 : BLOCK, d * sizeof *block);
    (void)worker;
    KM_TRY(km_arena_check(km_gram_context(on->gram), &scratch));
    for (size_t i = part * on->count / PARTS, held = 0; i < end; i++) {
        const km_row x = km_matrix_read(job->f, on->rows[i], buffer);
        const double curvature = job->step->curvatures[i], root = sqrt(curvature);
        km_row_add(x, curvature, sums + d * d);
        km_row_add(x, job->step->descent[i], sums + d * d + d);
        if (x.indices)
            for (size_t k = 0; k < x.count; k++)
                km_row_add((km_row){x.count - k, x.values + k, x.indices + k}, curvature * x.values[k],
                           sums + x.indices[k] * d);
        if (km_is_sparse(job->f))
            continue;
        for (size_t k = 0; k < d; k++)
            block[held * d + k] = root * x.values[k];
        if (++held == BLOCK || i + 1 == end) {
            cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)d, (int)held, 1, block, (int)d, 1, sums, (int)d);
            held = 0;
        }
    }
    return KM_OK;
}

/* The bias is eliminated first. Then lambda dw = F'(r - D (F dw + db)) gives the coefficients. */
km_status km_step_directly(const km_direct_step *step, double *coefs, double *bias, bool *found)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(step->on.gram);
    const km_matrix *f = km_gram_factor(step->on.gram);
    const size_t d = f->columns, size = d * (d + 2);
    const int order = (int)d;
    assembly job = {step, f, d, size, km_alloc(&scratch, PARTS, size * sizeof(double))};
    const km_row_buffer buffer = km_row_buffer_for(&scratch, f);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_parallel(ctx, PARTS, 1, sum_part, &job));
    double *hessian = job.parts, *border = hessian + d * d, *dw = border + d;
    const double corner = cblas_dasum((int)step->on.count, step->curvatures, 1);
    for (size_t part = 1; part < PARTS; part++)
        cblas_daxpy((int)size, 1, job.parts + part * size, 1, hessian, 1);
    for (size_t k = 0; k < d; k++)
        hessian[k * d + k] += step->lambda;
    cblas_dsyr(CblasRowMajor, CblasUpper, order, -1 / corner, border, 1, hessian, order);
    cblas_daxpy(order, -step->bias_descent / corner, border, 1, dw, 1);
    *found = corner > 0 && !LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', order, 1, hessian, order, dw, order);
    *bias = (step->bias_descent - cblas_ddot(order, border, 1, dw, 1)) / corner;
    if (*found)
        for (size_t i = 0; i < step->on.count; i++) {
            const double change = km_row_dot(km_matrix_read(f, step->on.rows[i], buffer), dw) + *bias;
            coefs[i] = (step->descent[i] - step->curvatures[i] * change) / step->lambda;
        }
    return KM_OK;
}
