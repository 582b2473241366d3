#include "explain/swap.h"

#include <stdlib.h>
#include <string.h>

km_column_extent km_extent_of(const km_schema *schema, uint32_t column)
{
    if (schema->sparse)
        return (km_column_extent){column, (size_t)column + 1, KM_NONE};
    const km_column *own = &schema->columns[column];
    return own->role > KM_ROLE_CATEGORY
               ? (km_column_extent){0, 0, own->position}
               : (km_column_extent){own->position, own->position + km_column_width(own), KM_NONE};
}

static size_t length_of(const km_sequences *objects, size_t i)
{
    return objects->starts[i + 1] - objects->starts[i];
}

bool km_swap_changes(const km_schema *schema, const km_points *points, const km_points *donors, km_swap swap)
{
    const km_column_extent part = km_extent_of(schema, swap.columns[0]);
    if (part.object != KM_NONE) {
        const km_sequences *own = &points->objects[part.object], *other = &donors->objects[part.object];
        const size_t length = length_of(own, swap.row);
        return length != length_of(other, swap.donor) ||
               (length && memcmp(own->items + own->starts[swap.row], other->items + other->starts[swap.donor],
                                 length * sizeof *own->items) != 0);
    }
    for (size_t f = part.first; f < part.end; f++)
        if (km_matrix_at(&points->numbers, swap.row, f) != km_matrix_at(&donors->numbers, swap.donor, f))
            return true;
    return false;
}

typedef struct {
    const km_schema *schema;
    const km_points *points, *donors;
    const km_swap *swaps;
    size_t count;
} batch;

/* Gives row j of `out`, which is the open one if it is sparse, a row's features from `first` up to `end`. *k is a place
 * in the row that is not past those, and moves on. */
static void copy_features(km_row row, size_t *k, size_t first, size_t end, km_matrix *out, size_t j)
{
    for (*k = row.indices ? *k : first; *k < row.count && km_row_index(row, *k) < end; ++*k) {
        const size_t feature = km_row_index(row, *k);
        if (feature >= first && out->starts)
            km_matrix_push(out, feature, row.values[*k]);
        else if (feature >= first)
            out->values[j * out->columns + feature] = row.values[*k];
    }
}

static int compare_extents(const void *a, const void *b)
{
    const km_column_extent *x = a, *y = b;
    return (x->end > y->end) - (x->end < y->end);
}

static km_matrix swap_numbers(km_arena *arena, batch some)
{
    const km_matrix *own = &some.points->numbers, *other = &some.donors->numbers;
    size_t size = 0, most = 0;
    for (const km_swap *swap = some.swaps; swap < some.swaps + some.count; swap++) {
        size_t width = 0;
        for (size_t c = 0; c < swap->count; c++) {
            const km_column_extent part = km_extent_of(some.schema, swap->columns[c]);
            width += part.end - part.first;
        }
        size += km_matrix_row(own, swap->row).count + km_min(width, km_matrix_row(other, swap->donor).count);
        most = km_max(most, swap->count);
    }
    const size_t columns = km_max(own->columns, other->columns);
    km_column_extent *parts = km_alloc_raw(arena, most, sizeof *parts);
    km_matrix out =
        own->starts ? km_matrix_sparse(arena, some.count, columns, size) : km_matrix_dense(arena, some.count, columns);
    for (size_t j = 0; j < some.count && !arena->failed; j++) {
        const km_swap swap = some.swaps[j];
        const km_row row = km_matrix_row(own, swap.row), donor = km_matrix_row(other, swap.donor);
        size_t done = 0, in_row = 0, in_donor = 0;
        for (size_t c = 0; c < swap.count; c++)
            parts[c] = km_extent_of(some.schema, swap.columns[c]);
        qsort(parts, swap.count, sizeof *parts, compare_extents);
        for (size_t c = 0; c < swap.count; done = parts[c++].end) {
            copy_features(row, &in_row, done, parts[c].first, &out, j);
            copy_features(donor, &in_donor, parts[c].first, parts[c].end, &out, j);
        }
        copy_features(row, &in_row, done, SIZE_MAX, &out, j);
        if (out.starts)
            km_matrix_end_row(&out);
    }
    return out;
}

static km_sequences swap_objects(km_arena *arena, batch some, size_t object)
{
    km_sequences out = {.starts = km_alloc(arena, some.count + 1, sizeof(size_t))};
    for (size_t j = 0; j < some.count && out.starts; j++) {
        bool given = false;
        for (size_t c = 0; c < some.swaps[j].count; c++)
            given |= km_extent_of(some.schema, some.swaps[j].columns[c]).object == object;
        const km_sequences *from = &(given ? some.donors : some.points)->objects[object];
        const size_t i = given ? some.swaps[j].donor : some.swaps[j].row, length = length_of(from, i);
        out.starts[j + 1] = out.starts[j] + length;
        if (KM_RESERVE(arena, out.items, out.starts[j + 1] + 1) && length)
            memcpy(out.items + out.starts[j], from->items + from->starts[i], length * sizeof *out.items);
    }
    return out;
}

static km_status evaluate_batch(const km_evaluator *evaluator, batch some, km_predictions wanted)
{
    KM_SCRATCH(scratch);
    const km_points made = {.count = some.count,
                            .numbers = swap_numbers(&scratch, some),
                            .object_count = some.points->object_count,
                            .objects = km_alloc(&scratch, some.points->object_count, sizeof(km_sequences)),
                            .whence = " with some columns changed",
                            .origins = km_alloc(&scratch, some.count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    for (size_t j = 0; j < some.count; j++)
        made.origins[j] = some.points->origins[some.swaps[j].row];
    for (size_t object = 0; object < made.object_count; object++)
        made.objects[object] = swap_objects(&scratch, some, object);
    KM_TRY(km_arena_check(evaluator->ctx, &scratch));
    return km_evaluate(evaluator, &made, wanted);
}

km_status km_evaluate_swaps(const km_evaluator *evaluator, const km_points *points, const km_points *donors,
                            const km_swap *swaps, size_t count, km_predictions wanted)
{
    enum { MOST_POINTS = 8192, MOST_NUMBERS = 1 << 22 }; /* in a batch: plenty to share among threads, in 32 MB */
    const km_decoder *decoder = &evaluator->model->decoder;
    const size_t width = km_matrix_size(&points->numbers) / km_max(points->count, 1) + decoder->outputs + 1;
    const size_t size = km_min(MOST_POINTS, km_pieces(MOST_NUMBERS, width));
    for (size_t first = 0; first < count; first += size) {
        const batch some = {&evaluator->model->schema, points, donors, swaps + first, km_min(size, count - first)};
        const km_predictions part = {.classes = wanted.classes ? wanted.classes + first : NULL,
                                     .outputs = wanted.outputs ? wanted.outputs + first * decoder->outputs : NULL,
                                     .probabilities = wanted.probabilities
                                                          ? wanted.probabilities + first * km_predicted_classes(decoder)
                                                          : NULL};
        KM_TRY(evaluate_batch(evaluator, some, part));
    }
    return KM_OK;
}
