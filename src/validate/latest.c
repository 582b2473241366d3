#include "validate/latest.h"

#include "io/date.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool km_holds_dates(const km_column *column)
{
    const char *format = column->notation.date_format;
    return column->role == KM_ROLE_NUMBER && format && strcmp(format, KM_CLOCK_TIMES) != 0;
}

const km_column *km_find_date(const km_examples *examples)
{
    const km_schema *schema = examples->schema;
    const km_column *found = NULL;
    double end = -INFINITY;
    for (const km_column *column = schema->columns; column < schema->columns + schema->column_count; column++) {
        if (!km_holds_dates(column))
            continue;
        for (size_t i = 0; i < examples->points->count; i++) {
            const double year = column->scaling.centre +
                                column->scaling.scale * km_matrix_at(&examples->points->numbers, i, column->position);
            found = year > end ? column : found;
            end = fmax(end, year);
        }
    }
    return found;
}

static bool has_every_class(const km_targets *targets, km_selection rows)
{
    size_t sizes[KM_MAX_CLASSES] = {0}, present = 0;
    for (size_t i = 0; i < rows.count && targets->class_count; i++)
        present += !sizes[targets->classes[rows.rows[i]]]++;
    return present == targets->class_count;
}

km_status km_split_by_date(km_context *ctx, km_arena *arena, const km_examples *all, const km_column *date,
                           km_examples *earlier, km_examples *latest)
{
    enum { FEWEST_EARLIER = 30, FEWEST_LATEST = 10 };
    const size_t n = all->points->count;
    double *times = km_alloc_raw(arena, n, sizeof *times);
    km_selection sides[] = {{0, km_iota(arena, n)}, {0, km_iota(arena, n)}};
    *latest = (km_examples){0};
    KM_TRY(km_arena_check(ctx, arena));
    for (size_t i = 0; i < n; i++)
        times[i] = km_matrix_at(&all->points->numbers, i, date->position);
    qsort(times, n, sizeof *times, km_compare_doubles);
    for (uint32_t i = 0; i < n; i++) {
        km_selection *side =
            &sides[km_matrix_at(&all->points->numbers, i, date->position) >= times[n - n / 5 - !(n / 5)]];
        side->rows[side->count++] = i;
    }
    if (sides[0].count < FEWEST_EARLIER || sides[1].count < FEWEST_LATEST || !has_every_class(&all->targets, sides[0]))
        return KM_OK;
    KM_TRY(km_examples_subset(ctx, arena, all, sides[0], earlier));
    return km_examples_subset(ctx, arena, all, sides[1], latest);
}
