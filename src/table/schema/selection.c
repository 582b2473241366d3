#include "table/schema/selection.h"

/* Drops the rows that lack a cell of a column with a role from `first` to `last`; or with `every`, all such cells. */
static void drop_lacking(const km_data *data, const km_schema *schema, km_role first, km_role last, bool every,
                         km_selection *selection, km_dropped *dropped)
{
    size_t kept = 0, start = 0;
    while (start < schema->column_count && (schema->columns[start].role < first || schema->columns[start].role > last))
        start++;
    for (size_t i = 0; i < selection->count; i++) {
        const uint32_t row = selection->rows[i];
        bool lacking = every;
        for (size_t c = start; c < schema->column_count && lacking == every; c++)
            if (schema->columns[c].role >= first && schema->columns[c].role <= last)
                lacking = km_data_missing(data, row, c);
        if (!lacking)
            selection->rows[kept++] = row;
        else if (!dropped->count++ || data->lines[row] < dropped->first_line)
            dropped->first_line = data->lines[row];
    }
    selection->count = kept;
}

/* A target that is missing needs no error. */
static km_status check_errors(km_context *ctx, const km_data *data, const km_schema *schema, km_selection selection)
{
    if (km_error_column(schema, 0) == KM_NONE)
        return KM_OK;
    for (size_t c = 0, target = 0; c < schema->column_count; c++) {
        if (schema->columns[c].role != KM_ROLE_TARGET)
            continue;
        const uint32_t column = km_error_column(schema, target++);
        for (const uint32_t *row = selection.rows; row < selection.rows + selection.count; row++)
            if (!km_is_error(km_data_number(data, *row, column)) && !km_data_missing(data, *row, c))
                return km_refuse_cell(ctx, data, *row, column, KM_BAD_ERROR_CELL);
    }
    return KM_OK;
}

km_status km_drop_unusable(km_context *ctx, const km_data *data, const km_schema *schema, bool needs_target,
                           km_selection *selection, km_dropped *targetless)
{
    const uint32_t column = km_schema_find_role(schema, KM_ROLE_WEIGHT, 0);
    size_t kept = 0;
    if (needs_target)
        drop_lacking(data, schema, KM_ROLE_TARGET, KM_ROLE_TARGET, schema->target_gaps, selection, targetless);
    for (size_t i = 0; i < selection->count; i++) {
        const uint32_t row = selection->rows[i];
        const double weight = column == KM_NONE ? 1 : km_data_number(data, row, column);
        if (!(weight >= 0))
            return km_refuse_cell(ctx, data, row, column, "is not a weight: a number, 0 or more");
        if (weight > 0 && (!schema->row_weights || km_data_weight(data, row) > 0))
            selection->rows[kept++] = row;
    }
    selection->count = kept;
    return check_errors(ctx, data, schema, *selection);
}

void km_drop_incomplete(const km_data *data, const km_schema *schema, const km_read_parameters *parameters,
                        km_selection *selection, km_dropped *incomplete)
{
    if (parameters->missing == KM_MISSING_DROP)
        drop_lacking(data, schema, KM_ROLE_NUMBER, KM_ROLE_GRAPH, false, selection, incomplete);
}
