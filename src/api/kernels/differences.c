#include "api/kernels/differences.h"

#include "base/parallel.h"
#include "stats/marginal.h"
#include "table/encode/columns.h"

#include <stdlib.h>

typedef struct {
    size_t column; /* in the schema, or a sparse feature's index */
    size_t sizes[2], missing[2];
    km_marginal_test test;
} finding;

typedef struct {
    km_context *ctx;
    const km_encoded *table;
    size_t split, count;
    finding *findings;
    const double *log_factorials;
    /* Sparse data by columns: finding k has entries [starts[k], starts[k + 1]), of which the first is its zeros. */
    size_t *starts;
    km_value_count *entries;
} comparison;

static km_status list_table_columns(km_arena *arena, comparison *job)
{
    const km_schema *schema = &job->table->schema;
    job->findings = km_alloc(arena, schema->column_count, sizeof *job->findings);
    KM_TRY(km_arena_check(job->ctx, arena));
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_NUMBER || schema->columns[c].role == KM_ROLE_CATEGORY)
            job->findings[job->count++].column = c;
    return KM_OK;
}

static km_status transpose_sparse(km_arena *arena, comparison *job)
{
    const km_matrix *features = &job->table->data->features;
    const km_selection selection = job->table->selection;
    const km_used_columns used = km_matrix_used_columns(arena, features);
    size_t *ends = km_alloc(arena, used.count, sizeof *ends);
    job->count = used.count;
    job->findings = km_alloc(arena, used.count, sizeof *job->findings);
    job->starts = km_alloc(arena, used.count + 1, sizeof *job->starts);
    job->entries = km_alloc(arena, used.count + km_matrix_size(features), sizeof *job->entries);
    KM_TRY(km_arena_check(job->ctx, arena));
    for (size_t k = 0; k < used.count; k++) { /* the entries of rows that are not selected keep counts of 0 */
        job->findings[k].column = used.columns[k];
        job->entries[job->starts[k]] = (km_value_count){.counts = {job->split, selection.count - job->split}};
        ends[k] = job->starts[k] + 1;
        job->starts[k + 1] = ends[k] + used.uses[k];
    }
    for (size_t i = 0; i < selection.count; i++) {
        const km_row row = km_matrix_row(features, selection.rows[i]);
        const bool second = i >= job->split;
        for (size_t at = 0; at < row.count; at++) {
            const uint32_t k = km_used_position(&used, km_row_index(row, at));
            job->entries[ends[k]++] = (km_value_count){row.values[at], {!second, second}};
            job->entries[job->starts[k]].counts[second]--;
        }
    }
    return KM_OK;
}

static km_marginal read_column(const comparison *job, size_t c, km_value_count *room)
{
    const km_encoded *table = job->table;
    const km_column *described = &table->schema.columns[c];
    const uint32_t source = table->encoder.sources[c];
    km_marginal column = {.values = room, .nominal = described->role == KM_ROLE_CATEGORY};
    for (size_t i = 0; i < table->selection.count; i++) {
        const size_t row = table->selection.rows[i];
        const bool second = i >= job->split;
        double value = km_data_number(table->data, row, source);
        if (column.nominal) /* those that a borrowed schema lacks are one more category */
            value = km_levels_miss_cell(&described->levels, table->data, row, source)
                        ? (double)NAN
                        : (double)km_levels_find_cell(&described->levels, table->data, row, source);
        if (isnan(value))
            column.missing[second]++;
        else
            column.values[column.count++] = (km_value_count){value, {!second, second}};
    }
    return column;
}

static km_status test_columns(void *argument, size_t first, size_t last, size_t worker)
{
    KM_SCRATCH(scratch);
    const comparison *job = argument;
    km_value_count *room = km_alloc_raw(&scratch, job->entries ? 0 : job->table->selection.count, sizeof *room);
    km_value_count *spare = km_alloc_raw(&scratch, job->table->selection.count + 1, sizeof *spare);
    (void)worker;
    KM_TRY(km_arena_check(job->ctx, &scratch));
    for (size_t k = first; k < last; k++) {
        finding *found = &job->findings[k];
        km_marginal column = job->entries ? (km_marginal){.count = job->starts[k + 1] - job->starts[k],
                                                          .values = job->entries + job->starts[k]}
                                          : read_column(job, found->column, room);
        km_marginal_tabulate(&column, spare);
        found->test = km_test_marginal(&column, job->log_factorials);
        memcpy(found->sizes, column.sizes, sizeof found->sizes);
        memcpy(found->missing, column.missing, sizeof found->missing);
    }
    return km_progress(job->ctx, "columns", (double)last / (double)job->count);
}

static int surest_first(const void *a, const void *b)
{
    const finding *x = a, *y = b;
    const int order = km_compare_doubles(&x->test.log_p, &y->test.log_p);
    return order ? order : (x->column > y->column) - (x->column < y->column);
}

static json_t *shares(const size_t parts[2], size_t first_whole, size_t second_whole)
{
    return km_json_numbers(
        (const double[]){(double)parts[0] / (double)first_whole, (double)parts[1] / (double)second_whole}, 2);
}

static json_t *describe(const comparison *job, const finding *found, double p_value)
{
    KM_REPORT(entry);
    char index[KM_NUMBER_SIZE];
    const km_marginal_test *test = &found->test;
    const km_column *column = job->entries ? NULL : &job->table->schema.columns[found->column];
    km_put(&entry, "name", json_string(column ? column->name : km_format_number((double)found->column, index)));
    km_put(&entry, "difference", json_string(km_difference_names[test->difference]));
    km_put(&entry, "p_value", km_json_number(p_value));
    km_put(&entry, "missing", shares(found->missing, job->split, job->table->selection.count - job->split));
    if (!column || column->role == KM_ROLE_NUMBER) {
        km_put(&entry, "means", km_json_numbers(test->means, 2));
        km_put(&entry, "medians", km_json_numbers(test->medians, 2));
        km_put(&entry, "standard_deviations", km_json_numbers(test->deviations, 2));
    } else if (test->difference == KM_DIFFERS_IN_CATEGORY) {
        const size_t level = (size_t)test->category.value;
        km_put(&entry, "category", level == KM_NONE ? json_null() : json_string(column->levels.names[level]));
        km_put(&entry, "shares", shares(test->category.counts, found->sizes[0], found->sizes[1]));
    }
    return json_incref(entry.root);
}

km_status km_report_differences(km_context *ctx, const km_encoded *table, size_t split, double level, km_report *report)
{
    enum { CELLS_PER_TASK = 1 << 15 };
    KM_SCRATCH(scratch);
    const size_t rows = table->selection.count;
    comparison job = {.ctx = ctx, .table = table, .split = split, .log_factorials = km_log_factorials(&scratch, rows)};
    if (table->schema.sparse)
        KM_TRY(transpose_sparse(&scratch, &job));
    else
        KM_TRY(list_table_columns(&scratch, &job));
    const size_t fewest_columns = job.entries ? 16 : 4;
    KM_TRY(km_parallel(ctx, job.count, km_max(CELLS_PER_TASK / rows, fewest_columns), test_columns, &job));
    qsort(job.findings, job.count, sizeof *job.findings, surest_first);
    json_t *list = json_array();
    for (size_t k = 0; k < job.count; k++) {
        const double p_value = exp(job.findings[k].test.log_p) * (double)job.count; /* Bonferroni */
        if (p_value > level || p_value >= 1)
            break;
        list = km_json_push(list, describe(&job, &job.findings[k], p_value));
    }
    km_put(report, "columns", list);
    return KM_OK;
}
