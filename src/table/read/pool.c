#include "table/read/pool.h"

#include "table/read/graph_list.h"
#include "table/schema/anomalies.h"
#include "table/schema/infer.h"

#include <string.h>

/* Whether --kernel-from names its features, and this is none of them. */
static bool model_ignores(km_arena *scratch, const km_schema *model, const km_heading *heading, const char *name)
{
    if (!model || !model->named || !heading->named)
        return false;
    const uint32_t column = km_heading_find(scratch, heading, name);
    for (size_t c = 0; c < model->column_count; c++)
        if (km_is_feature(model->columns[c].role) &&
            km_heading_find(scratch, heading, model->columns[c].name) == column)
            return false;
    return true;
}

/* Whether a column may be absent from one file, being a target or ignored. `column` is its pooled position. */
static bool is_dispensable(const km_read_parameters *parameters, const km_heading *heading, const char *name,
                           size_t column)
{
    KM_SCRATCH(scratch);
    const char *lists = km_print(&scratch, ",%s,%s,", parameters->target ? parameters->target : "",
                                 parameters->ignore ? parameters->ignore : "");
    const char *item = km_print(&scratch, ",%s,", name), *number = km_print(&scratch, ",%zu,", column + 1);
    const bool has_twin = km_names_alike(&scratch, &heading->index, name).second != KM_NONE;
    return km_names_target(name) || model_ignores(&scratch, parameters->features, heading, name) ||
           (!scratch.failed && ((*name && (has_twin ? strstr : strcasestr)(lists, item)) || strstr(lists, number)));
}

/* The other file's matching column: by name where both have names, else by position. KM_NONE if there is none. */
static uint32_t counterpart(km_arena *scratch, const km_heading *own, size_t column, const km_heading *other)
{
    if (own->named && other->named && *own->names[column])
        return km_names_match(scratch, &other->index, &own->index, own->names[column]);
    return column < other->columns - other->added && column < own->columns - own->added &&
                   (!own->named || !other->named || !*other->names[column])
               ? (uint32_t)column
               : KM_NONE;
}

/* Gives a pooled column what one of the files declares of it. */
static void adopt_declaration(const km_heading *own, size_t source, km_data *pooled, size_t column)
{
    km_heading *heading = &pooled->heading;
    if (own->parts[source])
        heading->parts[column] = own->parts[source];
    if (heading->declared[column] <= KM_DECLARED_NUMERIC)
        heading->declared[column] = own->declared[source];
    km_inherit_values(own, source, pooled, column);
}

/* Gives the pooled table the first file's columns, then any that only the second has. Pooled column c is column
 * sources[side][c] of that file, or KM_NONE. */
static km_status unite_columns(km_context *ctx, const km_data *const files[2], const km_read_parameters *parameters,
                               uint32_t *const sources[2], km_data *pooled)
{
    KM_SCRATCH(scratch);
    const km_heading *first = &files[0]->heading, *second = &files[1]->heading;
    const char **names = km_alloc(&scratch, first->columns + second->columns, sizeof *names);
    size_t count = 0;
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t side = 0; side < 2; side++) {
        const km_heading *own = side ? second : first, *other = side ? first : second;
        for (uint32_t c = 0; c < own->columns; c++) {
            const uint32_t found = counterpart(&scratch, own, c, other);
            KM_TRY(km_arena_check(ctx, &scratch));
            if (found == KM_NONE && !own->parts[c] && !is_dispensable(parameters, own, own->names[c], count) &&
                !km_is_identifier(files[side], c))
                return km_fail(ctx, KM_EDATA, "%s has no column \"%.60s\", which %s has (--ignore leaves it out)",
                               other->source, own->names[c], own->source);
            if (side && found != KM_NONE)
                continue;
            sources[side][count] = c;
            sources[!side][count] = found;
            names[count++] = own->named || found == KM_NONE ? own->names[c] : other->names[found];
        }
    }
    KM_TRY(km_data_set_columns(ctx, pooled, count, first->named || second->named ? names : NULL, 1));
    if (first->values || second->values)
        pooled->heading.values = km_alloc(&pooled->heading_arena, count, sizeof *pooled->heading.values);
    KM_TRY(km_arena_check(ctx, &pooled->heading_arena));
    for (size_t c = 0; c < count; c++)
        for (size_t side = 0; side < 2; side++)
            if (sources[side][c] != KM_NONE)
                adopt_declaration(&files[side]->heading, sources[side][c], pooled, c);
    return km_arena_check(ctx, &pooled->heading_arena);
}

/* Once pooled, two files' row numbers repeat, and would pass for a feature that tells the samples apart. */
static km_status ignore_counters(km_context *ctx, const km_data *const files[2], uint32_t *const sources[2],
                                 km_data *pooled, km_read_parameters *parameters)
{
    km_buffer list = {.arena = &pooled->heading_arena};
    km_column_list codes;
    KM_TRY(km_data_choose(ctx, list.arena, pooled, parameters->categorical, &codes));
    for (size_t c = 0; c < pooled->heading.columns && pooled->heading.columns > 1; c++) {
        bool counts = false;
        for (size_t side = 0; side < 2; side++)
            counts |= sources[side][c] != KM_NONE && km_is_identifier(files[side], sources[side][c]);
        for (size_t k = 0; k < codes.count; k++)
            counts &= codes.columns[k] != c;
        if (!counts || pooled->heading.parts[c] ||
            is_dispensable(parameters, &pooled->heading, pooled->heading.names[c], c))
            continue;
        km_report_row_counter(ctx, c, pooled->heading.names[c]);
        km_append(&list, "%s%zu", list.length ? "," : "", c + 1);
    }
    if (list.length && parameters->ignore)
        km_append(&list, ",%s", parameters->ignore);
    parameters->ignore = list.length ? list.text : parameters->ignore;
    return km_arena_check(ctx, list.arena);
}

km_status km_data_pool(km_context *ctx, const km_data *first, const km_data *second, km_read_parameters *parameters,
                       km_data *pooled)
{
    KM_SCRATCH(scratch);
    const km_data *const files[] = {first, second};
    const km_heading *a = &first->heading, *b = &second->heading;
    uint32_t *const sources[] = {km_iota(&scratch, a->columns + b->columns),
                                 km_iota(&scratch, a->columns + b->columns)};
    const char *source = km_print(&pooled->heading_arena, "%s or %s", a->source, b->source);
    if (a->sparse != b->sparse || (!(a->named && b->named) && a->columns - a->added != b->columns - b->added))
        return km_fail(ctx, KM_EDATA, "%s and %s must have one format, and the same columns", a->source, b->source);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_arena_check(ctx, &pooled->heading_arena));
    pooled->heading = (km_heading){source,
                                   .sparse = a->sparse,
                                   .binary = a->binary && b->binary && !a->labelled && !b->labelled,
                                   .in_memory = a->in_memory && b->in_memory,
                                   .decimal_comma = a->decimal_comma,
                                   .doubtful_points = a->doubtful_points,
                                   .fasta = a->fasta || b->fasta};
    KM_TRY(unite_columns(ctx, files, parameters, sources, pooled));
    km_data_clear(pooled);
    km_heading_inherit_edges(a, pooled);
    km_heading_inherit_edges(b, pooled);
    pooled->features.columns = km_max(first->features.columns, second->features.columns);
    for (size_t side = 0; side < 2; side++)
        for (size_t row = 0; row < files[side]->rows; row++)
            KM_TRY(km_data_copy_row(ctx, files[side], row, sources[side], pooled));
    return ignore_counters(ctx, files, sources, pooled, parameters);
}

km_status km_data_complete_rows(km_context *ctx, const km_data *table, const char *const lists[2], km_data *complete)
{
    KM_SCRATCH(scratch);
    bool *lacking = km_alloc(&scratch, table->rows, sizeof *lacking);
    complete->heading = table->heading;
    km_data_clear(complete);
    KM_TRY(km_arena_check(ctx, &scratch));
    for (size_t side = 0; side < 2; side++) {
        km_column_list chosen;
        KM_TRY(km_data_choose(ctx, &scratch, table, lists[side], &chosen));
        for (size_t row = 0; row < table->rows; row++)
            for (size_t k = 0; k < chosen.count; k++)
                lacking[row] |= km_data_missing(table, row, chosen.columns[k]);
    }
    for (size_t row = 0; row < table->rows; row++)
        if (!lacking[row])
            KM_TRY(km_data_copy_row(ctx, table, row, NULL, complete));
    return KM_OK;
}
