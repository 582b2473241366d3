#include "methods/gp/vecchia.h"

#include "base/dense.h"
#include "base/parallel.h"
#include "gram/low_rank.h"
#include "methods/gp/gp.h"
#include "methods/gp/neighbourhoods.h"
#include "model/patches.h"
#include "model/posterior.h"

#include <cblas.h>
#include <stdatomic.h>
#include <string.h>

/* Up to the first an exact fit takes seconds, and up to the second, minutes. */
enum { QUICK_ROWS = 10000, BEARABLE_ROWS = 100000 };
enum { MOST_LANDMARKS = 768 };

typedef struct {
    const km_task *task;
    const km_response *y;
    km_scorer *scorer;
    km_chart chart;
    size_t rows; /* in a patch's list, beside the landmarks */
    uint32_t landmarks[MOST_LANDMARKS];
    double *landmark_means; /* E u, for each target */
    double *jitters;        /* for each patch */
    atomic_size_t done;
} vecchia_fit;

/* Pivots of an even sample, which go where the others leave most unknown. A smooth kernel may need fewer than `most`.
 */
static km_status choose_landmarks(vecchia_fit *fit, size_t most)
{
    enum { SAMPLE = 4096 };
    KM_SCRATCH(scratch);
    const km_task *task = fit->task;
    const size_t count = km_min(SAMPLE, task->count);
    uint32_t places[SAMPLE], rows[SAMPLE];
    km_low_rank low;
    for (size_t i = 0; i < count; i++)
        rows[i] = task->rows[places[i] = fit->chart.order[i * task->count / count]];
    KM_TRY(km_low_rank_create(&scratch, (km_subset){task->gram, rows, count}, (km_rank_rule){km_min(most, count)},
                              task->parameters->seed, &low));
    fit->scorer->patches.landmarks = km_max(low.rank, 1);
    for (size_t k = 0; k < low.rank; k++)
        fit->landmarks[k] = places[low.pivots[k]];
    return KM_OK;
}

static km_status list_after_landmarks(km_arena *arena, const vecchia_fit *fit, km_selection rows, km_selection *list)
{
    const size_t r = fit->scorer->patches.landmarks;
    *list = (km_selection){r + rows.count, km_alloc_raw(arena, r + rows.count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(fit->task->ctx, arena));
    for (size_t k = 0; k < list->count; k++)
        list->rows[k] = k < r ? fit->landmarks[k] : rows.rows[k - r];
    return KM_OK;
}

static km_status report_progress(vecchia_fit *fit)
{
    const double share = (double)++fit->done / (double)fit->scorer->patches.count * 3 / 7; /* blocks are 4/3 as many */
    return fit->task->stage ? km_progress(fit->task->ctx, "neighbours", fmin(share, 1)) : KM_OK;
}

/* Adds up the function's variance at some of a leaf's rows, given the landmarks and `size` rows but for those. */
static km_status add_held_out_variance(const vecchia_fit *fit, size_t leaf, size_t size, double *sum)
{
    enum { SPACING = 16 };
    KM_SCRATCH(scratch);
    const km_task *task = fit->task;
    km_neighbourhood around;
    km_selection list;
    km_factor factor;
    uint32_t probes[KM_CHART_LEAF / SPACING];
    const uint32_t *rows = NULL;
    size_t count = 0;
    KM_TRY(km_leaf_neighbourhood(&scratch, &fit->chart, leaf, km_min(size, task->count), &around));
    for (size_t k = around.given; k < around.rows.count - count; k += SPACING) {
        probes[count++] = task->rows[around.rows.rows[k]];
        around.rows.rows[k] = around.rows.rows[around.rows.count - count];
    }
    around.rows.count -= count;
    KM_TRY(list_after_landmarks(&scratch, fit, around.rows, &list));
    KM_TRY(km_factor_list(&scratch, fit->scorer, task->gram, list, &factor, &rows));
    double *block = km_alloc_raw(&scratch, list.count, count * sizeof *block);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(km_gram_block(task->gram, rows, list.count, probes, count, block, count));
    KM_TRY(km_factor_solve(&factor, block, count, false));
    *sum -= cblas_ddot((int)(list.count * count), block, 1, block, 1);
    for (size_t j = 0; j < count; j++)
        *sum += km_gram_diagonal(task->gram, KM_LEFT)[probes[j]];
    return KM_OK;
}

enum { TRIED_LEAVES = 6 };

typedef struct {
    const vecchia_fit *fit;
    double variances[TRIED_LEAVES][2]; /* with a patch's rows, and with twice as many */
} screening_trial;

static km_status try_leaf(void *argument, size_t first, size_t last, size_t worker)
{
    screening_trial *trial = argument;
    const size_t nth = first / 2, leaf = (2 * nth + 1) * trial->fit->scorer->patches.count / 2 / TRIED_LEAVES;
    (void)last;
    (void)worker;
    return add_held_out_variance(trial->fit, leaf, trial->fit->rows << first % 2, &trial->variances[nth][first % 2]);
}

/* The share of the variance that twice the neighbours would remove. It is also the mean square of the change that they
 * would make to the mean, over that variance. */
static km_status measure_leak(const vecchia_fit *fit, double *leak)
{
    screening_trial trial = {fit};
    KM_TRY(km_parallel(fit->task->ctx, 2 * (size_t)TRIED_LEAVES, 1, try_leaf, &trial));
    *leak = 0;
    for (size_t k = 0; k < TRIED_LEAVES; k++)
        if (trial.variances[k][0] > 0)
            *leak += (1 - fmax(trial.variances[k][1], 0) / trial.variances[k][0]) / TRIED_LEAVES;
    return KM_OK;
}

/* Takes the fewest landmarks and neighbours that leak little. On a series it is cheap to ask for far less. The nugget
 * is far below what all the rows leave unknown at a landmark, but keeps the landmarks' matrix definite. */
static km_status choose_sizes(vecchia_fit *fit, bool *screens)
{
    static const struct {
        size_t landmarks, rows;
        double leak, series_leak;
    } rungs[] = {
        {48, 336, 0.01, 1e-6}, {64, 448, 0.02, 1e-6}, {192, 528, 0.02, 0.02}, {MOST_LANDMARKS, 816, 0.03, 0.03}};
    const size_t n = fit->task->count, features = km_gram_points(fit->task->gram, KM_LEFT)->numbers.columns;
    const double unit = km_kernel_unit(fit->task);
    double information = 0;
    for (size_t i = 0; i < n; i++)
        information += 1 / fit->scorer->point_weights[i];
    km_patches *patches = &fit->scorer->patches;
    *screens = false;
    for (size_t k = 0; k < KM_COUNT(rungs) && !*screens; k++) {
        double leak = 0;
        if (k && !km_factor_fits(rungs[k].landmarks + 2 * rungs[k].rows, fit->task->ctx->memory))
            break;
        fit->rows = km_min(rungs[k].rows, n);
        KM_TRY(choose_landmarks(fit, rungs[k].landmarks));
        patches->size = patches->landmarks + fit->rows;
        patches->nugget = fmax((double)patches->landmarks / information / 100, 1e-9 * unit);
        KM_TRY(measure_leak(fit, &leak));
        *screens = leak <= (features == (fit->task->schema->sparse ? 2 : 1) ? rungs[k].series_leak : rungs[k].leak);
    }
    return KM_OK;
}

/* With w = U'^-1 u, each block's innovations are z - P'w, and are independent and of variance 1. The blocks add up
 * S S' for S = (P; z'), and the logarithms of their determinants. */
typedef struct {
    vecchia_fit *fit;
    size_t order; /* of S S': the landmarks and the targets */
    size_t shares;
    double *squares, *log_determinants; /* for each share of the blocks */
} innovation_sums;

static km_status add_block(const innovation_sums *sums, size_t share, size_t scale, size_t block)
{
    KM_SCRATCH(scratch);
    const vecchia_fit *fit = sums->fit;
    km_context *ctx = fit->task->ctx;
    const size_t r = fit->scorer->patches.landmarks, width = fit->y->width;
    km_neighbourhood around;
    km_selection list;
    km_factor factor;
    const uint32_t *rows = NULL;
    const size_t earlier = km_pieces(fit->rows, 2); /* the other half of a patch's rows would come later */
    KM_TRY(km_block_neighbourhood(&scratch, &fit->chart, scale, block, earlier, &around));
    KM_TRY(list_after_landmarks(&scratch, fit, around.rows, &list));
    KM_TRY(km_factor_list(&scratch, fit->scorer, fit->task->gram, list, &factor, &rows));
    const size_t m = around.rows.count, own = m - around.given;
    const km_operand u = km_dense(factor.upper, list.count, list.count);
    const double *y = km_gather(&scratch, fit->y->values, width * sizeof *y, around.rows.rows, m);
    double *filter = NULL, *s = km_alloc(&scratch, sums->order, own * sizeof *s);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t j = 0; j < own; j++)
        sums->log_determinants[share] += 2 * log(factor.upper[(r + around.given + j) * (list.count + 1)]);
    KM_TRY(km_last_inverse_columns(ctx, &scratch, km_submatrix(u, r, r, m, m), own, &filter));
    KM_TRY(km_gemm(ctx, 1, km_submatrix(u, 0, r, r, m), km_dense(filter, m, own), 0, s, own));
    KM_TRY(km_gemm(ctx, 1, km_transposed(km_dense(y, m, width)), km_dense(filter, m, own), 0, s + r * own, own));
    return km_syrk(ctx, 1, km_dense(s, sums->order, own), 1, sums->squares + share * sums->order * sums->order,
                   sums->order);
}

static km_status add_share(void *argument, size_t share, size_t last, size_t worker)
{
    const innovation_sums *sums = argument;
    (void)last;
    (void)worker;
    for (size_t scale = 0; scale < km_scale_count(&sums->fit->chart); scale++)
        for (size_t block = share; block < km_blocks_at_scale(&sums->fit->chart, scale); block += sums->shares) {
            KM_TRY(add_block(sums, share, scale, block));
            KM_TRY(report_progress(sums->fit));
        }
    return KM_OK;
}

/* The prior of w is N(0, I), so its posterior has the precision I + P P', and the mean (I + P P')^-1 P z. */
static km_status fit_landmarks(km_arena *arena, vecchia_fit *fit, double *log_determinant, double *misfits)
{
    enum { SHARES = 32, MOST_NUMBERS = 1 << 23 };
    KM_SCRATCH(scratch);
    km_context *ctx = fit->task->ctx;
    const size_t r = fit->scorer->patches.landmarks, width = fit->y->width, order = r + width,
                 shares = km_min(SHARES, km_pieces(MOST_NUMBERS, order * order));
    innovation_sums sums = {fit, order, shares, km_alloc(&scratch, shares, order * order * sizeof(double)),
                            km_alloc(&scratch, shares, sizeof(double))};
    const km_factor precision = {km_cpu(ctx), r,
                                 fit->scorer->precision_factor = km_alloc(arena, r, r * sizeof(double))};
    double *means = fit->landmark_means;
    if (scratch.failed || arena->failed)
        return km_out_of_memory(ctx);
    KM_TRY(km_parallel(ctx, shares, 1, add_share, &sums));
    for (size_t share = 1; share < shares; share++) {
        cblas_daxpy((int)(order * order), 1, sums.squares + share * order * order, 1, sums.squares, 1);
        sums.log_determinants[0] += sums.log_determinants[share];
    }
    for (size_t k = 0; k < r; k++) {
        sums.squares[k * order + k] += 1;
        memcpy(precision.upper + k * r + k, sums.squares + k * order + k, (r - k) * sizeof(double));
        memcpy(means + k * width, sums.squares + k * order + r, width * sizeof *means);
    }
    size_t failed_row = 0;
    KM_TRY(km_cholesky(ctx, precision.upper, r, &failed_row));
    if (failed_row)
        return km_fail(ctx, KM_ENUMERIC, "the landmarks' precision is not positive definite; raise --noise");
    KM_TRY(km_factor_solve(&precision, means, width, false));
    KM_TRY(km_factor_log_determinant(&precision, log_determinant));
    *log_determinant += sums.log_determinants[0];
    for (size_t o = 0; o < width; o++)
        misfits[o] =
            sums.squares[(r + o) * (order + 1)] - cblas_ddot((int)r, means + o, (int)width, means + o, (int)width);
    KM_TRY(km_triangular(ctx, KM_INVERSE_TIMES, km_dense(precision.upper, r, r), means, width, width));
    km_selection landmarks;
    km_factor prior;
    KM_TRY(list_after_landmarks(&scratch, fit, (km_selection){0}, &landmarks));
    KM_TRY(km_factor_list(&scratch, fit->scorer, fit->task->gram, landmarks, &prior, &(const uint32_t *){NULL}));
    return km_triangular(ctx, KM_TRIANGLE_TIMES, km_transposed(km_dense(prior.upper, r, r)), means, width, width);
}

static km_status fit_patch(void *argument, size_t patch, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    vecchia_fit *fit = argument;
    const km_patches *patches = &fit->scorer->patches;
    const size_t r = patches->landmarks, width = fit->y->width;
    double *coefs = patches->coefs + patch * patches->size * width;
    km_neighbourhood around;
    km_selection list;
    km_factor factor;
    (void)last;
    (void)worker;
    KM_TRY(km_leaf_neighbourhood(&scratch, &fit->chart, patch, fit->rows, &around));
    KM_TRY(list_after_landmarks(&scratch, fit, around.rows, &list));
    KM_TRY(km_factor_list(&scratch, fit->scorer, fit->task->gram, list, &factor, &(const uint32_t *){NULL}));
    memcpy(km_patch_list(patches, patch).rows, list.rows, list.count * sizeof *list.rows);
    memcpy(coefs, fit->landmark_means, r * width * sizeof *coefs);
    for (size_t k = r; k < list.count; k++)
        memcpy(coefs + k * width, fit->y->values + list.rows[k] * width, width * sizeof *coefs);
    fit->jitters[patch] = factor.jitter;
    KM_TRY(km_factor_solve(&factor, coefs, width, true));
    return report_progress(fit);
}

static km_status fit_patches(km_arena *arena, vecchia_fit *fit, km_fitted *fitted)
{
    km_patches *patches = &fit->scorer->patches;
    patches->axes = km_clone(arena, fit->chart.axes, patches->count - 1, sizeof *patches->axes);
    patches->cuts = km_clone(arena, fit->chart.cuts, patches->count - 1, sizeof *patches->cuts);
    patches->lists = km_alloc_raw(arena, patches->count, patches->size * sizeof *patches->lists);
    patches->coefs = km_alloc_raw(arena, patches->count * patches->size, fit->y->width * sizeof *patches->coefs);
    KM_TRY(km_arena_check(fit->task->ctx, arena));
    KM_TRY(km_parallel(fit->task->ctx, patches->count, 1, fit_patch, fit));
    fitted->jitter = fit->jitters[cblas_idamax((int)patches->count, fit->jitters, 1)];
    fitted->solver_status = (km_solver_status){KM_CONVERGED, 1};
    km_record_fact(fitted, "patch_rows", (double)fit->rows);
    km_record_fact(fitted, "patch_landmarks", (double)patches->landmarks);
    return KM_OK;
}

bool km_may_use_vecchia(const km_task *task)
{
    const km_solver solver = task->parameters->solver;
    const bool slow = (double)task->count > QUICK_ROWS * cbrt(km_gram_acceleration(task->gram));
    return !task->needs_rows && (solver == KM_SOLVER_VECCHIA || (solver == KM_SOLVER_AUTO && slow));
}

km_status km_fit_vecchia(const km_task *task, const km_response *y, km_arena *arena, km_fitted *fitted,
                         double *log_determinant, double *misfits)
{
    KM_SCRATCH(scratch);
    km_scorer scorer = fitted->scorer;
    vecchia_fit fit = {task, y, &scorer};
    bool screens = false;
    scorer.outputs = y->width;
    scorer.count = task->count;
    scorer.form = &km_patches_form;
    scorer.noise_and_scales = km_alloc(arena, 1 + y->width, sizeof(double));
    KM_TRY(km_scorer_allocate(task->ctx, arena, &scorer, 0));
    memcpy(scorer.support, task->rows, task->count * sizeof *task->rows);
    memcpy(scorer.bias, y->means, y->width * sizeof *y->means);
    scorer.noise_and_scales[0] = cblas_dasum((int)task->count, scorer.point_weights, 1) / (double)task->count;
    km_target_scales(y->values, y->weights, task->count, y->width, scorer.noise_and_scales + 1);
    KM_TRY(km_chart_create(&scratch, km_task_subset(task), &fit.chart));
    scorer.patches = (km_patches){km_blocks_at_scale(&fit.chart, 0), .anchors = fit.chart.anchors};
    KM_TRY(choose_sizes(&fit, &screens));
    const bool automatic = task->parameters->solver == KM_SOLVER_AUTO;
    if (automatic && !screens && task->count <= BEARABLE_ROWS)
        return KM_OK;
    if (automatic && task->stage)
        km_note(task->ctx,
                "an exact fit of %zu rows would be slow, so each point is predicted from %zu near rows and %zu "
                "landmarks (--solver vecchia)%s",
                task->count, fit.rows, scorer.patches.landmarks,
                screens ? "" : "; further rows matter here, and --solver cg would use them");
    fit.landmark_means = km_alloc(&scratch, scorer.patches.landmarks, y->width * sizeof(double));
    fit.jitters = km_alloc(&scratch, scorer.patches.count, sizeof(double));
    KM_TRY(km_arena_check(task->ctx, &scratch));
    KM_TRY(fit_landmarks(arena, &fit, log_determinant, misfits));
    KM_TRY(fit_patches(arena, &fit, fitted));
    fitted->scorer = scorer;
    return KM_OK;
}
