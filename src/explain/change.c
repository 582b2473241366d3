#include "explain/change.h"

km_coordinates km_list_coordinates(km_arena *arena, const km_schema *schema, const km_scope *scope,
                                   km_selection columns)
{
    const uint32_t *listed = scope->embedding ? scope->embedding->features : scope->features;
    const size_t listed_count = scope->embedding ? scope->embedding->count : scope->count;
    km_coordinates found = {scope, columns, km_alloc(arena, columns.count + 1, sizeof(size_t))};
    for (size_t n = 0, count = 0; n < columns.count && !arena->failed; found.starts[++n] = count) {
        const km_column_extent extent = km_extent_of(schema, columns.rows[n]);
        for (size_t k = listed ? 0 : extent.first; k < (listed ? listed_count : extent.end); k++) {
            const size_t feature = listed ? listed[k] : k, index = listed || !scope->weights ? k : k - scope->first;
            const bool seen =
                listed ? feature >= extent.first && feature < extent.end : !scope->weights || index < scope->count;
            if (seen && KM_RESERVE(arena, found.all, count + 1))
                found.all[count++] = (km_coordinate){(uint32_t)feature, (uint32_t)index};
        }
    }
    return found;
}

double km_coordinate_of(const km_scope *scope, const km_coordinate *coordinate, const km_points *points, size_t i)
{
    const double value = km_matrix_at(&points->numbers, i, coordinate->feature);
    return scope->embedding ? km_warp(scope->embedding, coordinate->index, value) : value;
}

km_changes km_list_changes(km_arena *arena, const km_coordinates *coordinates, const km_points *points,
                           const km_swap *swaps, size_t count)
{
    km_changes found = {km_alloc(arena, count + 1, sizeof(size_t))};
    for (size_t j = 0, total = 0; j < count && !arena->failed; found.starts[++j] = total) {
        const size_t *starts = coordinates->starts + (swaps[j].columns - coordinates->columns.rows);
        for (size_t k = starts[0]; k < starts[1]; k++) {
            const km_coordinate *of = &coordinates->all[k];
            const km_change change = {of, km_coordinate_of(coordinates->scope, of, points, swaps[j].row),
                                      km_coordinate_of(coordinates->scope, of, points, swaps[j].donor)};
            if (change.from != change.to && KM_RESERVE(arena, found.all, total + 1))
                found.all[total++] = change;
        }
    }
    return found;
}
