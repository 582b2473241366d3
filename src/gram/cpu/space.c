#include "gram/cpu/space.h"

#include "base/parallel.h"
#include "gram/cpu/planes.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

km_metric km_space_metric(const km_space *space, km_precision precision)
{
    return space->measure.gamma != 0 && precision == KM_SINGLE ? KM_METRIC_GAUSSIAN
                                                               : space->measure.node->definition->metric;
}

static km_matrix restrict_to(km_arena *arena, const km_scope *scope, const km_matrix *all)
{
    if (km_scope_is_whole(scope))
        return *all;
    if (km_is_sparse(all) && !scope->features) {
        const km_matrix weighted = km_matrix_subset(arena, all, NULL, all->rows);
        if (!arena->failed)
            for (size_t k = 0; k < km_matrix_size(&weighted); k++) {
                const size_t nth = (size_t)weighted.indices[k] - scope->first;
                weighted.values[k] *= nth < scope->count ? scope->weights[nth] : 0;
            }
        return weighted;
    }
    const km_matrix chosen = km_matrix_dense(arena, all->rows, scope->count);
    if (chosen.values)
        for (size_t i = 0; i < all->rows; i++)
            for (size_t k = 0; k < scope->count; k++)
                chosen.values[i * scope->count + k] =
                    km_matrix_at(all, i, km_scope_feature(scope, k)) * km_scope_weight(scope, k);
    return chosen;
}

/* Zeros match too, so these rows are dense. */
static km_matrix codes_in(km_arena *arena, const km_scope *scope, const km_matrix *all)
{
    uint32_t *features = km_alloc_raw(arena, scope->count, sizeof *features);
    for (size_t k = 0; features && k < scope->count; k++)
        features[k] = km_scope_feature(scope, k);
    return features ? restrict_to(arena, &(km_scope){scope->count, features}, all) : (km_matrix){0};
}

static km_status find_source(km_context *ctx, km_arena *arena, const km_space *space, const km_points *points,
                             km_dictionary *fresh, km_vectors *vectors)
{
    const km_node *node = space->measure.node;
    *vectors = (km_vectors){0};
    if (node->definition->object == &km_weighted_degree)
        vectors->planes =
            km_slice_strings(arena, &space->vocabulary, &points->objects[node->object->position], points->count);
    if (space->pairwise)
        return km_arena_check(ctx, arena);
    if (node->definition->object)
        return km_count_features(ctx, arena, node, points, &space->vocabulary, fresh, &vectors->source);
    if (space->layers)
        return km_embed_roughly(ctx, arena, node->scope->embedding, space->layers, &points->numbers, &vectors->source);
    if (node->scope->embedding)
        return km_embed(ctx, arena, node->scope->embedding, &points->numbers, &vectors->source);
    vectors->source = (km_node_is(node, "matches") ? codes_in : restrict_to)(arena, node->scope, &points->numbers);
    return km_arena_check(ctx, arena);
}

km_status km_space_project(km_context *ctx, km_arena *arena, const km_space *space, const km_points *points,
                           km_vectors *vectors)
{
    km_dictionary unseen;
    return find_source(ctx, arena, space, points, &unseen, vectors);
}

/* A non-zero costs twice a dense feature in a panel, and a shared one sixteen times in a list. */
static void lay_out_sparse(km_arena *arena, const km_matrix *source, km_space *space)
{
    enum { ALWAYS_DENSE = 32, ALWAYS_IN_PANELS = 512, RARE = 12 };
    const km_used_columns used = space->used = km_matrix_used_columns(arena, source);
    space->places = km_alloc(arena, used.count, sizeof *space->places);
    if (arena->failed)
        return;
    const double rows = (double)km_max(source->rows, 1);
    space->sparse = used.count > ALWAYS_DENSE && (double)km_matrix_size(source) < 0.3 * rows * (double)used.count;
    for (size_t c = 0, rare = used.count; c < used.count; c++) {
        const double density = used.uses[c] / rows;
        const bool listed = space->sparse && used.count > ALWAYS_IN_PANELS && density * RARE < 1;
        space->places[c] = (uint32_t)(listed ? --rare : space->feature_count++);
        space->cost += listed ? density * (1 + 16 * density) : space->sparse ? 2 * density : 1;
    }
    space->has_rare = space->feature_count < used.count;
    space->cost += space->has_rare ? 64 : 0;
}

/* Where a source feature goes; KM_NONE if no left point has it. */
static uint32_t place_of(const km_space *space, uint32_t feature)
{
    if (!space->places)
        return feature < space->feature_count ? feature : KM_NONE;
    const uint32_t position = km_used_position(&space->used, feature);
    return position == KM_NONE ? KM_NONE : space->places[position];
}

/* The mean of an even sample: any point among the data would do. */
static void find_centre(km_arena *arena, const km_matrix *source, km_row_buffer buffer, km_space *space)
{
    const size_t sample = km_min(source->rows, 1024);
    space->centre = km_alloc(arena, space->feature_count, sizeof *space->centre);
    if (space->centre)
        for (size_t i = 0; i < sample; i++) {
            const km_row row = km_matrix_read(source, i * source->rows / sample, buffer);
            if (row.values && !row.indices)
                for (size_t k = 0; k < row.count; k++)
                    space->centre[k] += row.values[k] / (double)sample;
            else if (row.values)
                for (size_t k = 0; k < row.count; k++)
                    space->centre[place_of(space, row.indices[k])] += row.values[k] / (double)sample;
        }
}

/* Whether points lie so many widths from the centre, as unscaled ones do, that single precision cannot take their
 * distances from their norms. */
static bool is_spread_wide(const km_matrix *source, km_row_buffer buffer, const km_space *space)
{
    enum { TYPICAL = 100, FARTHEST = 10000 }; /* gamma |x|^2 */
    const size_t sample = km_min(source->rows, 256);
    double centre = 0, mean = 0, largest = 0;
    for (size_t k = 0; k < space->feature_count; k++)
        centre += space->centre[k] * space->centre[k];
    for (size_t i = 0; i < sample; i++) {
        const km_row row = km_matrix_read(source, i * source->rows / sample, buffer);
        double norm = centre;
        if (row.values)
            for (size_t k = 0; k < row.count; k++)
                norm += row.values[k] * (row.values[k] - 2 * space->centre[place_of(space, km_row_index(row, k))]);
        mean += norm / (double)sample;
        largest = fmax(largest, norm);
    }
    return space->measure.gamma * mean > TYPICAL || space->measure.gamma * largest > FARTHEST;
}

static const double *list_weights(km_arena *arena, const km_scope *scope)
{
    double *weights = km_alloc_raw(arena, scope->count, sizeof *weights);
    for (size_t k = 0; weights && k < scope->count; k++)
        weights[k] = km_scope_weight(scope, k);
    return weights;
}

km_status km_space_create(km_context *ctx, km_arena *arena, km_measure measure, const km_points *points, bool rough,
                          km_space *space, km_vectors *vectors)
{
    enum { COST_OF_A_BLOCK = 150 }; /* of planes, in the multiply-adds that a vector unit does meanwhile */
    const km_object_kernel *object = measure.node->definition->object;
    km_dictionary vocabulary = {0};
    if (measure.supplier) {
        *space = (km_space){.measure = measure, .pairwise = true, .cost = KM_COST_OF_A_FETCH};
        *vectors = (km_vectors){0};
        return KM_OK;
    }
    *space = (km_space){.measure = measure, .pairwise = object && object->entry};
    if (object == &km_weighted_degree)
        space->vocabulary = vocabulary =
            km_number_symbols(arena, &points->objects[measure.node->object->position], points->count);
    if (rough && !object && measure.node->scope->embedding && measure.node->scope->embedding->depth)
        space->layers = km_round_layers(arena, measure.node->scope->embedding);
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(find_source(ctx, arena, space, points, &vocabulary, vectors));
    space->vocabulary = vocabulary;
    const km_row_buffer buffer = km_row_buffer_for(arena, &vectors->source);
    if (km_is_sparse(&vectors->source)) {
        lay_out_sparse(arena, &vectors->source, space);
        vectors->all_placed = true;
    } else {
        space->feature_count = vectors->source.columns;
        space->cost = vectors->planes.depth ? COST_OF_A_BLOCK * (double)vectors->planes.longest
                      : space->pairwise     ? 1000
                                            : (double)space->feature_count;
    }
    const km_metric metric = km_space_metric(space, KM_DOUBLE);
    if (metric == KM_METRIC_MATCHES)
        space->match_weights = list_weights(arena, measure.node->scope);
    else if (!arena->failed && !space->sparse && metric != KM_METRIC_DOT)
        find_centre(arena, &vectors->source, buffer, space);
    space->by_differences = space->centre && measure.gamma != 0 && is_spread_wide(&vectors->source, buffer, space);
    return km_arena_check(ctx, arena);
}

typedef struct {
    km_context *ctx;
    const km_space *space;
    km_precision precision;
    const km_vectors *vectors;
    km_metric metric;
    double factor; /* on every coordinate */
    const km_simd *loops;
} preparation;

static preparation start_preparation(km_context *ctx, const km_space *space, km_precision precision,
                                     const km_vectors *vectors)
{
    const km_metric metric = km_space_metric(space, precision);
    /* exp(-gamma d^2) = 2^(-(factor d)^2 / 2) */
    const double factor = metric == KM_METRIC_GAUSSIAN ? sqrt(2 * M_LOG2E * space->measure.gamma) : 1;
    return (preparation){ctx, space, precision, vectors, metric, factor, km_simd_choose(precision)};
}

/* Whether the source's rows are dense, with every feature in its place. */
static bool is_laid_out(const km_space *space, const km_matrix *source)
{
    return !km_is_sparse(source) && !space->places && source->columns == space->feature_count;
}

static double size_of(km_metric metric, double value)
{
    return metric == KM_METRIC_L1 ? fabs(value) : value * value;
}

/* The row's features in their places: its own values, or `spare` filled in. */
static const double *place_features(const preparation *job, km_row row, double *spare)
{
    if (is_laid_out(job->space, &job->vectors->source))
        return row.values;
    memset(spare, 0, job->space->feature_count * sizeof *spare);
    for (size_t k = 0; k < row.count; k++) {
        const uint32_t place = place_of(job->space, km_row_index(row, k));
        if (place != KM_NONE)
            spare[place] = row.values[k];
    }
    return spare;
}

static void store_dense(const preparation *job, const double *row, void *out)
{
    const size_t count = job->space->feature_count;
    const double *centre = job->space->centre, factor = job->factor;
    if (job->precision == KM_DOUBLE && out != row)
        memcpy(out, row, count * sizeof *row);
    if (job->precision == KM_SINGLE)
        for (size_t k = 0; k < count; k++)
            ((float *)out)[k] = (float)(factor * (row[k] - (centre ? centre[k] : 0)));
}

/* The norm of a row, from its values in the precision in which they are stored. */
static double dense_norm(const preparation *job, const void *values)
{
    enum { LONG_ROW = 256 }; /* which repays a call */
    const size_t count = job->space->feature_count;
    const km_metric metric = job->metric;
    double norm = 0;
    if (metric == KM_METRIC_MATCHES)
        return cblas_dasum((int)count, job->space->match_weights, 1);
    if (job->precision == KM_SINGLE) {
#pragma omp simd reduction(+ : norm)
        for (size_t k = 0; k < count; k++)
            norm += size_of(metric, ((const float *)values)[k]);
        return norm;
    }
    if (metric == KM_METRIC_DOT && count >= LONG_ROW)
        return cblas_ddot((int)count, values, 1, values, 1);
#pragma omp simd reduction(+ : norm)
    for (size_t k = 0; k < count; k++)
        norm += size_of(metric, ((const double *)values)[k]);
    return norm;
}

/* These three return the norm of what they stored. */
static double store_point(const preparation *job, const double *row, size_t i, void *out)
{
    const km_space *space = job->space;
    if (km_space_storage(space, job->precision) == KM_AS_REALS) {
        store_dense(job, row, out);
        return dense_norm(job, out);
    }
    const km_rounded_point rounded =
        job->loops->round_point(space->lattice, row, space->centre, space->feature_count, job->factor, out);
    job->vectors->roundings[i] = (float)rounded.rounding;
    return rounded.squared_norm;
}

/* Common features go to the front and rare ones to the back, with no branch, since the CPU could not foresee it. */
static double store_sparse(const preparation *job, km_row row, size_t i)
{
    const km_vectors *vectors = job->vectors;
    double *values = vectors->values[KM_DOUBLE], norm = 0;
    size_t front = vectors->starts[i], back = vectors->starts[i + 1];
    for (size_t k = 0; k < row.count; k++) {
        const uint32_t place = place_of(job->space, km_row_index(row, k));
        if (place == KM_NONE)
            continue;
        const size_t common = place < job->space->feature_count, at = back - 1 + common * (front - back + 1);
        front += common;
        back -= 1 - common;
        vectors->indices[at] = place;
        values[at] = row.values[k];
        norm += size_of(job->metric, row.values[k]);
    }
    vectors->splits[i] = front;
    return norm;
}

/* From the doubles, which are in their places already. */
static double round_sparse(const preparation *job, size_t i)
{
    const km_vectors *vectors = job->vectors;
    const double *from = vectors->values[KM_DOUBLE];
    float *to = vectors->values[KM_SINGLE];
    double norm = 0;
    for (size_t at = vectors->starts[i]; at < vectors->starts[i + 1]; at++)
        norm += size_of(job->metric, to[at] = (float)(job->factor * from[at]));
    return norm;
}

static km_status prepare_rows(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const preparation *job = argument;
    const km_space *space = job->space;
    const km_vectors *vectors = job->vectors;
    const size_t row_bytes = km_space_width(space, job->precision) * km_real_size(job->precision);
    const double unit = job->metric == KM_METRIC_GAUSSIAN ? -0.5 : 1;
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &vectors->source);
    double *spare = km_alloc_raw(&scratch, 2, space->feature_count * sizeof *spare);
    char *values = vectors->values[job->precision];
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t i = first; i < last; i++) {
        const km_row row = km_matrix_read(&vectors->source, i, buffer);
        void *dense = values && !space->sparse ? (void *)(values + i * row_bytes) : spare + space->feature_count;
        double outside = 0;
        const bool all_placed = space->sparse && vectors->starts[i + 1] - vectors->starts[i] == row.count;
        if (vectors->outside[job->precision] && !all_placed)
            for (size_t k = 0; k < row.count; k++)
                if (place_of(space, km_row_index(row, k)) == KM_NONE)
                    outside += size_of(job->metric, job->factor * row.values[k]);
        const double inside = !space->sparse ? store_point(job, place_features(job, row, spare), i, dense)
                              : job->precision == KM_DOUBLE ? store_sparse(job, row, i)
                                                            : round_sparse(job, i);
        km_store_real(job->precision, vectors->norms[job->precision], i, unit * (inside + outside));
        if (vectors->outside[job->precision])
            km_store_real(job->precision, vectors->outside[job->precision], i, outside);
    }
    return KM_OK;
}

km_status km_space_convert(km_context *ctx, const km_space *space, km_precision precision, const km_vectors *vectors,
                           const uint32_t *ids, size_t count, void *out)
{
    KM_SCRATCH(scratch);
    const preparation job = start_preparation(ctx, space, precision, vectors);
    const km_row_buffer buffer = km_row_buffer_for(&scratch, &vectors->source);
    double *spare = km_alloc_raw(&scratch, space->feature_count, sizeof *spare);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t i = 0; i < count; i++)
        store_dense(&job, place_features(&job, km_matrix_read(&vectors->source, ids[i], buffer), spare),
                    (char *)out + i * space->feature_count * km_real_size(precision));
    return KM_OK;
}

static size_t count_placed(const km_space *space, km_row row)
{
    size_t count = 0;
    for (size_t k = 0; k < row.count; k++)
        count += place_of(space, km_row_index(row, k)) != KM_NONE;
    return count;
}

static void index_sparse(km_arena *arena, const km_space *space, km_vectors *vectors)
{
    const km_matrix *source = &vectors->source;
    const km_row_buffer buffer = km_row_buffer_for(arena, source);
    vectors->starts = km_alloc(arena, source->rows + 1, sizeof *vectors->starts);
    vectors->splits = km_alloc(arena, source->rows, sizeof *vectors->splits);
    vectors->indices = km_alloc_raw(arena, km_matrix_size(source), sizeof *vectors->indices);
    if (arena->failed)
        return;
    for (size_t i = 0; i < source->rows; i++) {
        const km_row row = km_matrix_read(source, i, buffer);
        vectors->starts[i + 1] = vectors->starts[i] + (vectors->all_placed ? row.count : count_placed(space, row));
    }
}

km_status km_space_prepare(km_context *ctx, km_arena *arena, const km_space *space, km_precision precision,
                           km_vectors *vectors)
{
    enum { NUMBERS_PER_JOB = 65536 };
    const km_matrix *source = &vectors->source;
    const size_t size = km_real_size(precision);
    if (space->pairwise)
        return KM_OK;
    const bool laid_out = is_laid_out(space, source), integers = km_space_storage(space, precision) != KM_AS_REALS;
    preparation job = start_preparation(ctx, space, precision, vectors);
    if (space->sparse && !vectors->starts)
        index_sparse(arena, space, vectors);
    if (space->sparse)
        vectors->values[precision] = km_alloc_raw(arena, km_matrix_size(source), size);
    else if (!source->view || integers)
        vectors->values[precision] = precision == KM_DOUBLE && laid_out
                                         ? source->values
                                         : km_alloc_raw(arena, source->rows, km_space_width(space, precision) * size);
    if (integers)
        vectors->roundings = km_alloc_raw(arena, source->rows, sizeof *vectors->roundings);
    vectors->norms[precision] = km_alloc(arena, source->rows, size);
    vectors->outside[precision] = laid_out ? NULL : km_alloc(arena, source->rows, size);
    KM_TRY(km_arena_check(ctx, arena));
    return km_parallel(ctx, source->rows, NUMBERS_PER_JOB * source->rows / (km_matrix_size(source) + 1), prepare_rows,
                       &job);
}

km_status km_space_prepare_single(km_context *ctx, km_arena *arena, km_space *space, bool coarse, km_vectors *vectors)
{
    const double most_in_bytes = 1e-3; /* of a step */
    const km_row_buffer buffer = km_row_buffer_for(arena, &vectors->source);
    KM_TRY(km_arena_check(ctx, arena));
    if (coarse && space->centre && space->measure.gamma > 0 && !space->by_differences && !ctx->uses_cuda)
        space->lattice = km_choose_lattice(&vectors->source, buffer, space->feature_count);
    KM_TRY(km_space_prepare(ctx, arena, space, KM_SINGLE, vectors));
    const double most = most_in_bytes * space->lattice.step * start_preparation(ctx, space, KM_SINGLE, vectors).factor;
    for (size_t i = 0; i < vectors->source.rows && space->lattice.storage == KM_AS_BYTES; i++)
        if (vectors->roundings[i] > most) { /* the sample misled */
            space->lattice.storage = KM_AS_SHORTS;
            return km_space_prepare(ctx, arena, space, KM_SINGLE, vectors);
        }
    return KM_OK;
}
