#include "explain/update.h"

#include "base/parallel.h"
#include "explain/change.h"
#include "fit/cells.h"

#include <cblas.h>
#include <stdatomic.h>
#include <string.h>

enum { ROWS_PER_JOB = 24 }; /* a panel */

static const km_layer *first_layer(const km_scope *scope)
{
    return scope->embedding && scope->embedding->depth ? scope->embedding->layers : NULL;
}

/* Behind a matrix, only dot and dist^2 have a term for each warp. */
static bool has_terms(const km_node *measure)
{
    const km_layer *layer = first_layer(measure->scope);
    const km_metric metric = measure->definition->metric;
    if (measure->definition->object)
        return false;
    return !layer || (measure->scope->embedding->depth == 1 && !layer->bias &&
                      (metric == KM_METRIC_DOT || metric == KM_METRIC_SQUARED));
}

/* Of an entry of the kernel, by updates; or infinity. Neighbours are left out, since rounding would break their ties.
 */
static double updated_cost(const km_compiled_member *compiled)
{
    const km_program *program = &compiled->program;
    const km_form *form = compiled->member->scorer.form;
    bool possible = (!form || form == &km_cells_form) && km_gram_acceleration(compiled->gram) == 1;
    for (size_t m = 0; m < program->measure_count; m++)
        possible &= has_terms(program->measures[m].node);
    for (size_t s = 0; s < program->point[KM_RIGHT].count; s++)
        possible &= program->point[KM_RIGHT].instructions[s].action != KM_DO_FEATURE;
    return possible ? (double)(4 * program->pair.count + KM_COST_OF_A_FETCH * program->measure_count)
                    : (double)INFINITY;
}

static km_status start_member(km_arena *arena, km_updater *updater, size_t m)
{
    enum { MOST_NUMBERS = 1 << 22 }; /* in the stored points' coordinates */
    km_updated_member *part = &updater->members[m];
    km_context *ctx = updater->evaluator->ctx;
    const km_compiled_member *compiled = &updater->evaluator->members[m];
    const km_points *stored = &compiled->member->points;
    km_isolate_member(updater->evaluator, m, &part->model, &part->evaluator);
    KM_TRY(km_find_heads(arena, &part->evaluator, &part->heads));
    if (part->heads.count)
        return KM_OK;
    const double afresh = km_gram_cost(compiled->gram, KM_DOUBLE), updated = updated_cost(compiled);
    updater->cost += (double)stored->count * fmin(afresh, updated);
    part->by_measures = updated < afresh && stored->count;
    if (!part->by_measures)
        return KM_OK;
    updater->most_columns = km_min(updater->most_columns, km_pieces(MOST_NUMBERS, stored->count));
    part->embedded = km_alloc(arena, compiled->program.measure_count, sizeof *part->embedded);
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t k = 0; k < compiled->program.measure_count; k++) {
        const km_scope *scope = compiled->program.measures[k].node->scope;
        if (first_layer(scope))
            KM_TRY(km_embed(ctx, arena, scope->embedding, &stored->numbers, &part->embedded[k]));
    }
    return KM_OK;
}

km_status km_updater_start(km_arena *arena, const km_evaluator *evaluator, km_updater *updater)
{
    const size_t members = evaluator->model->member_count;
    *updater = (km_updater){evaluator, km_alloc(arena, members, sizeof(km_updated_member)), .most_columns = SIZE_MAX};
    KM_TRY(km_arena_check(evaluator->ctx, arena));
    for (size_t m = 0; m < members; m++)
        KM_TRY(start_member(arena, updater, m));
    return KM_OK;
}

/* The swaps of a few consecutive rows, for one member. */
typedef struct {
    const km_updated_member *part;
    const km_points *points;
    const km_coordinates *coordinates; /* for each head or measure */
    km_points rows;                    /* a copy of them */
    size_t first_row, count;
    const km_swap *swaps;
    double *sums;
} row_swaps;

/* Takes `count` points from the first layer's products to the head's outputs, which it adds to `sums`. */
static km_status finish_layers(const km_heads *heads, const km_head *head, double *values, size_t count, double *sums)
{
    KM_SCRATCH(scratch);
    const km_embedding *embedding = head->scope->embedding;
    km_rectify(embedding->layers, count, values);
    for (size_t l = 1; l < embedding->depth; l++) {
        double *next = km_alloc_raw(&scratch, count, embedding->layers[l].width * sizeof *next);
        KM_TRY(km_arena_check(heads->ctx, &scratch));
        km_multiply_layer(&embedding->layers[l], count, km_width_at(embedding, l), values, next);
        km_rectify(&embedding->layers[l], count, next);
        values = next;
    }
    const int width = (int)heads->outputs, inputs = (int)head->count;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)count, width, inputs, head->factor, values, inputs,
                head->weights, width, 1, sums, width);
    return KM_OK;
}

/* The first layer's products for the batch's rows, before any bias. */
static km_status multiply_rows(km_arena *arena, const row_swaps *some, const km_embedding *embedding, double **products)
{
    km_context *ctx = some->part->evaluator.ctx;
    const size_t count = some->rows.count;
    double *warped = km_alloc_raw(arena, count, embedding->count * sizeof *warped);
    *products = km_alloc_raw(arena, count, embedding->layers->width * sizeof **products);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_warp_rows(ctx, embedding, &some->rows.numbers, 0, count, warped));
    km_multiply_layer(embedding->layers, count, embedding->count, warped, *products);
    return KM_OK;
}

/* Adds to `values` what swap j changes in a product with a matrix of `height` rows, one for each coordinate. */
static void add_changes(km_changes changes, size_t j, double factor, const double *matrix, size_t height, size_t width,
                        double *values)
{
    for (size_t k = changes.starts[j]; k < changes.starts[j + 1]; k++) {
        const km_change change = changes.all[k];
        if (change.of->index < height)
            cblas_daxpy((int)width, factor * (change.to - change.from), matrix + change.of->index * width, 1, values,
                        1);
    }
}

/* Adds what the swaps change in one head's outputs. */
static km_status update_head(const row_swaps *some, size_t h)
{
    enum { POINTS_IN_CACHE = 192 };
    KM_SCRATCH(scratch);
    const km_heads *heads = &some->part->heads;
    const km_head *head = &heads->all[h];
    const km_layer *layer = first_layer(head->scope);
    const size_t outputs = heads->outputs, rows = some->rows.count;
    const km_changes changes = km_list_changes(&scratch, &some->coordinates[h], some->points, some->swaps, some->count);
    KM_TRY(km_arena_check(heads->ctx, &scratch));
    if (!layer) {
        for (size_t j = 0; j < some->count; j++)
            add_changes(changes, j, head->factor, head->weights, head->count, outputs, some->sums + j * outputs);
        return KM_OK;
    }
    const size_t width = layer->width;
    double *products = NULL, *values = km_alloc_raw(&scratch, km_max(POINTS_IN_CACHE, rows), width * sizeof *values);
    double *before = km_alloc(&scratch, rows, outputs * sizeof *before);
    KM_TRY(multiply_rows(&scratch, some, head->scope->embedding, &products));
    KM_TRY(finish_layers(heads, head, memcpy(values, products, rows * width * sizeof *values), rows, before));
    for (size_t first = 0; first < some->count; first += POINTS_IN_CACHE) {
        const size_t count = km_min(POINTS_IN_CACHE, some->count - first);
        for (size_t j = first; j < first + count; j++) {
            const size_t row = some->swaps[j].row - some->first_row;
            double *own = memcpy(values + (j - first) * width, products + row * width, width * sizeof *values);
            add_changes(changes, j, 1, layer->matrix, head->scope->embedding->count, width, own);
            for (size_t o = 0; o < outputs; o++)
                some->sums[j * outputs + o] -= before[row * outputs + o];
        }
        KM_TRY(finish_layers(heads, head, values, count, some->sums + first * outputs));
    }
    return KM_OK;
}

static km_status update_heads(const row_swaps *some)
{
    KM_SCRATCH(scratch);
    const km_heads *heads = &some->part->heads;
    const size_t width = heads->outputs;
    double *before = km_alloc_raw(&scratch, some->rows.count, width * sizeof *before);
    KM_TRY(km_arena_check(heads->ctx, &scratch));
    KM_TRY(km_evaluate(&some->part->evaluator, &some->rows, (km_predictions){.outputs = before}));
    for (size_t j = 0; j < some->count; j++)
        memcpy(some->sums + j * width, before + (some->swaps[j].row - some->first_row) * width, width * sizeof *before);
    for (size_t h = 0; h < heads->count; h++)
        KM_TRY(update_head(some, h));
    return KM_OK;
}

/* One measure, between the stored points and the swapped ones. */
typedef struct {
    km_supplier supplier;
    const row_swaps *some;
    const km_node *measure;
    const double *before, *norms; /* of the rows: the first has a value for each stored point */
    km_changes changes;
    double *middles;     /* for each change: with d = to - from, it adds 2 d middle to |z|^2 */
    atomic_bool *doubts; /* for each swap: an update has cancelled, and lost too many digits */
} updated_measure;

static const double least_share = 1e-6; /* of a distance or a norm, that an update may leave */

/* A scope's weights multiply the features of a distance, and the terms of matches. */
static double weight_of(const updated_measure *self, const km_change *change)
{
    const km_scope *scope = self->measure->scope;
    const double weight = scope->weights ? scope->weights[change->of->index] : 1;
    return self->measure->definition->metric == KM_METRIC_SQUARED ? weight * weight : weight;
}

/* Adds change k to the measures of `count` stored points, from `first`. */
static void add_term(const updated_measure *self, size_t k, size_t first, size_t count, double *values)
{
    const km_change *change = &self->changes.all[k];
    const double *x = change->of->stored + first, from = change->from, to = change->to,
                 weight = weight_of(self, change);
    const km_metric metric = self->measure->definition->metric;
    if (metric == KM_METRIC_L1) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            values[i] += weight * (fabs(x[i] - to) - fabs(x[i] - from));
    } else if (metric == KM_METRIC_MATCHES) {
        for (size_t i = 0; i < count; i++)
            values[i] += weight * ((x[i] == to) - (x[i] == from));
    } else {
        const double slope = (metric == KM_METRIC_DOT ? 1 : -2 * weight) * (to - from),
                     root = metric == KM_METRIC_DOT ? 0 : self->middles[k];
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            values[i] += slope * (x[i] - root);
    }
}

enum { LONGEST_RUN = 64 };

/* out[i * stride], for swap j against a run of stored points. */
static void supply_run(const updated_measure *self, size_t j, size_t first, size_t count, double *out, size_t stride)
{
    const row_swaps *some = self->some;
    const km_metric metric = self->measure->definition->metric;
    const double *before =
        self->before + (some->swaps[j].row - some->first_row) * some->part->model.members->points.count + first;
    double values[LONGEST_RUN], margin = 0;
    memcpy(values, before, count * sizeof *values);
    for (size_t k = self->changes.starts[j]; k < self->changes.starts[j + 1]; k++)
        add_term(self, k, first, count, values);
    if (metric == KM_METRIC_L1 || metric == KM_METRIC_SQUARED) {
#pragma omp simd reduction(+ : margin)
        for (size_t i = 0; i < count; i++) {
            const double excess = values[i] - least_share * before[i];
            margin += excess - fabs(excess);
        }
    }
    if (margin != 0) /* it will be predicted afresh, so any sound values will do */
        self->doubts[j] = true;
    for (size_t i = 0; i < count; i++)
        out[i * stride] = (margin != 0 ? before : values)[i];
}

static void supply_pairs(const km_supplier *supplier, const uint32_t *rows, size_t count, const uint32_t *ids,
                         size_t width, double *out)
{
    for (size_t r = 0, run = 1; r < count; r += run, run = 1) {
        while (r + run < count && run < LONGEST_RUN && rows[r + run] == rows[r] + run)
            run++;
        for (size_t j = 0; j < width; j++)
            supply_run((const updated_measure *)supplier, ids[j], rows[r], run, out + r * width + j, width);
    }
}

static double supply_norm(const km_supplier *supplier, size_t j)
{
    const updated_measure *self = (const updated_measure *)supplier;
    const double before = self->norms[self->some->swaps[j].row - self->some->first_row];
    double norm = before;
    if (self->measure->definition->metric == KM_METRIC_DOT)
        for (size_t k = self->changes.starts[j]; k < self->changes.starts[j + 1]; k++)
            norm += 2 * (self->changes.all[k].to - self->changes.all[k].from) * self->middles[k];
    if (norm >= least_share * before)
        return norm;
    self->doubts[j] = true;
    return before;
}

/* Behind a matrix with rows a_k, a point goes from u to v, and the middle of warp k is <a_k, u + v> / 2. */
static km_status find_middles(km_arena *arena, km_changes changes, updated_measure *self)
{
    const row_swaps *some = self->some;
    const km_scope *scope = self->measure->scope;
    const km_layer *layer = first_layer(scope);
    double *products = NULL, *middle = km_alloc_raw(arena, layer ? layer->width : 0, sizeof *middle);
    self->middles = km_alloc_raw(arena, changes.starts[some->count], sizeof *self->middles);
    KM_TRY(km_arena_check(some->part->evaluator.ctx, arena));
    if (!layer) {
        for (size_t k = 0; k < changes.starts[some->count]; k++)
            self->middles[k] = changes.all[k].from / 2 + changes.all[k].to / 2;
        return KM_OK;
    }
    KM_TRY(multiply_rows(arena, some, scope->embedding, &products));
    for (size_t j = 0, width = layer->width; j < some->count; j++) {
        memcpy(middle, products + (some->swaps[j].row - some->first_row) * width, width * sizeof *middle);
        add_changes(changes, j, 0.5, layer->matrix, scope->embedding->count, width, middle);
        for (size_t k = changes.starts[j]; k < changes.starts[j + 1]; k++)
            self->middles[k] = cblas_ddot((int)width, layer->matrix + changes.all[k].of->index * width, 1, middle, 1);
    }
    return KM_OK;
}

static km_status start_measure(km_arena *arena, const row_swaps *some, const km_gram *joined, size_t m,
                               updated_measure *self)
{
    KM_SCRATCH(scratch);
    const km_compiled_member *compiled = some->part->evaluator.members;
    const size_t stored = compiled->member->points.count, rows = some->rows.count;
    const km_gram *measure = NULL;
    const uint32_t *ids = km_iota(&scratch, km_max(stored, rows));
    double *block = km_alloc_raw(&scratch, stored, rows * sizeof *block);
    double *before = km_alloc_raw(arena, rows, stored * sizeof *before);
    const km_changes changes = km_list_changes(arena, &some->coordinates[m], some->points, some->swaps, some->count);
    if (arena->failed || scratch.failed)
        return km_out_of_memory(km_gram_context(joined));
    KM_TRY(km_gram_measure(arena, joined, m, &measure));
    KM_TRY(km_gram_block(measure, ids, stored, ids, rows, block, rows));
    cblas_domatcopy(CblasRowMajor, CblasTrans, (int)stored, (int)rows, 1, block, (int)rows, before, (int)stored);
    self->before = before;
    self->norms = km_gram_diagonal(measure, KM_RIGHT);
    self->changes = changes;
    return find_middles(arena, changes, self);
}

static km_status update_measures(const row_swaps *some)
{
    KM_SCRATCH(scratch);
    const km_evaluator *alone = &some->part->evaluator;
    const km_compiled_member *compiled = alone->members;
    const size_t measures = compiled->program.measure_count, width = alone->model->decoder.outputs;
    const km_gram *joined = NULL, *updated = NULL;
    km_given *given = km_alloc(&scratch, measures, sizeof *given);
    updated_measure *all = km_alloc(&scratch, measures, sizeof *all);
    atomic_bool *doubts = km_alloc(&scratch, some->count, sizeof *doubts);
    uint32_t *ids = km_iota(&scratch, some->count);
    km_swap *doubted = km_alloc_raw(&scratch, some->count, sizeof *doubted);
    const km_points swapped = {.count = some->count, .whence = "", .origins = ids};
    KM_TRY(km_arena_check(alone->ctx, &scratch));
    KM_TRY(km_gram_join_given(&scratch, compiled->gram, &some->rows, given, &joined));
    for (size_t m = 0; m < measures; m++) {
        all[m] =
            (updated_measure){{supply_pairs, supply_norm}, some, compiled->program.measures[m].node, .doubts = doubts};
        given[m].supplier = &all[m].supplier;
        KM_TRY(start_measure(&scratch, some, joined, m, &all[m]));
    }
    KM_TRY(km_gram_join_given(&scratch, compiled->gram, &swapped, given, &updated));
    KM_TRY(km_scorer_evaluate(&compiled->member->scorer, updated, ids, some->count, some->sums));
    cblas_dscal((int)(some->count * width), compiled->member->weight, some->sums, 1);
    size_t count = 0;
    for (uint32_t j = 0; j < some->count; j++)
        if (doubts[j]) {
            ids[count] = j;
            doubted[count++] = some->swaps[j];
        }
    double *afresh = km_alloc_raw(&scratch, count, width * sizeof *afresh);
    KM_TRY(km_arena_check(alone->ctx, &scratch));
    KM_TRY(km_evaluate_swaps(alone, some->points, some->points, doubted, count, (km_predictions){.outputs = afresh}));
    for (size_t k = 0; k < count; k++)
        memcpy(some->sums + ids[k] * width, afresh + k * width, width * sizeof *afresh);
    return KM_OK;
}

/* All the swaps of one call, in the order of their rows. */
typedef struct {
    const km_points *points;
    km_selection columns;
    const km_swap *swaps;
    const size_t *starts; /* of each row's */
    const km_updated_member *part;
    const km_coordinates *coordinates;
    double *sums;
} updating;

/* Where an update is not finite, a fresh prediction either is, or words the error. */
static km_status update_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const updating *job = argument;
    const km_evaluator *alone = &job->part->evaluator;
    const size_t start = job->starts[first], width = alone->model->decoder.outputs;
    uint32_t rows[ROWS_PER_JOB];
    row_swaps some = {job->part,
                      job->points,
                      job->coordinates,
                      .first_row = first,
                      job->starts[last] - start,
                      job->swaps + start,
                      job->sums + start * width};
    (void)worker;
    if (!some.count)
        return KM_OK;
    for (size_t row = first; row < last; row++)
        rows[row - first] = (uint32_t)row;
    KM_TRY(km_points_subset(alone->ctx, &scratch, job->points, rows, last - first, &some.rows));
    const km_status status = job->part->by_measures ? update_measures(&some) : update_heads(&some);
    if (status != KM_ENUMERIC && (status != KM_OK || km_all_finite(some.sums, some.count * width)))
        return status;
    return km_evaluate_swaps(alone, job->points, job->points, some.swaps, some.count,
                             (km_predictions){.outputs = some.sums});
}

/* Gives each coordinate its value at every stored point: behind a matrix, <a_k, u> for the point's embedding u. */
static void read_stored(km_arena *arena, const km_points *stored, const km_matrix *embedded,
                        const km_coordinates *coordinates)
{
    const km_layer *layer = first_layer(coordinates->scope);
    const size_t count = coordinates->starts[coordinates->columns.count], n = stored->count;
    const size_t width = layer ? layer->width : 0;
    double *values = km_alloc_raw(arena, count, n * sizeof *values),
           *matrix = km_alloc_raw(arena, count, width * sizeof *matrix);
    if (arena->failed || !count)
        return;
    for (size_t k = 0; k < count; k++) {
        coordinates->all[k].stored = values + k * n;
        if (layer)
            memcpy(matrix + k * width, layer->matrix + coordinates->all[k].index * width, width * sizeof *matrix);
    }
    if (layer)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)n, (int)width, 1, matrix, (int)width,
                    embedded->values, (int)width, 0, values, (int)n);
    else
        for (size_t i = 0; i < n; i++)
            for (size_t k = 0; k < count; k++)
                values[k * n + i] = km_coordinate_of(coordinates->scope, &coordinates->all[k], stored, i);
}

static km_status update_member(updating job)
{
    KM_SCRATCH(scratch);
    const km_updated_member *part = job.part;
    const km_evaluator *alone = &part->evaluator;
    const km_program *program = &alone->members->program;
    const size_t scopes = part->by_measures ? program->measure_count : part->heads.count;
    if (!scopes)
        return km_evaluate_swaps(alone, job.points, job.points, job.swaps, job.starts[job.points->count],
                                 (km_predictions){.outputs = job.sums});
    km_coordinates *coordinates = km_alloc(&scratch, scopes, sizeof *coordinates);
    for (size_t k = 0; k < scopes && !scratch.failed; k++) {
        const km_scope *scope = part->by_measures ? program->measures[k].node->scope : part->heads.all[k].scope;
        coordinates[k] = km_list_coordinates(&scratch, &alone->schema, scope, job.columns);
        if (part->by_measures && !scratch.failed)
            read_stored(&scratch, &part->model.members->points, &part->embedded[k], &coordinates[k]);
    }
    KM_TRY(km_arena_check(alone->ctx, &scratch));
    job.coordinates = coordinates;
    return km_parallel(alone->ctx, job.points->count, ROWS_PER_JOB, update_rows, &job);
}

km_status km_update_swaps(const km_updater *updater, const km_points *points, km_selection columns,
                          const km_swap *swaps, size_t count, km_predictions wanted)
{
    KM_SCRATCH(scratch);
    const km_evaluator *evaluator = updater->evaluator;
    const km_model *model = evaluator->model;
    const size_t width = model->decoder.outputs;
    bool updates = false;
    for (size_t m = 0; m < model->member_count; m++)
        updates |= updater->members[m].by_measures || updater->members[m].heads.count;
    if (!updates)
        return km_evaluate_swaps(evaluator, points, points, swaps, count, wanted);

    size_t *starts = km_alloc(&scratch, points->count + 1, sizeof *starts),
           *places = km_alloc_raw(&scratch, count, sizeof *places);
    km_swap *sorted = km_alloc_raw(&scratch, count, sizeof *sorted);
    double *sums = km_alloc_raw(&scratch, count, width * sizeof *sums);
    wanted.outputs = wanted.outputs ? wanted.outputs : km_alloc_raw(&scratch, count, width * sizeof *sums);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (size_t j = 0; j < count; j++)
        starts[swaps[j].row]++;
    for (size_t row = 0; row < points->count; row++)
        starts[row + 1] += starts[row];
    for (size_t j = count; j--;)
        sorted[places[j] = --starts[swaps[j].row]] = swaps[j];
    for (size_t m = 0; m < model->member_count; m++) {
        KM_TRY(update_member((updating){points, columns, sorted, starts, &updater->members[m], .sums = sums}));
        for (size_t j = 0; j < count; j++)
            for (size_t o = 0; o < width; o++)
                wanted.outputs[j * width + o] = (m ? wanted.outputs[j * width + o] : 0) + sums[places[j] * width + o];
    }
    km_make_outputs(&model->decoder, count, wanted.outputs);
    return km_decide_points(evaluator, count, wanted);
}
