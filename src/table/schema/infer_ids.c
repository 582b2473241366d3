/* Columns that tell the rows apart, and say nothing of new ones: counters and ids. */
#include "table/schema/inference.h"

#include "table/schema/anomalies.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHANCE_RUN = 20 }; /* a measurement might count up through this many rows by chance */

static bool is_named_like_id(const char *name)
{
    KM_SCRATCH(scratch);
    const size_t length = strlen(name);
    const char *folded = km_normalise(&scratch, name, true), *ending = name + length - km_min(length, 2);
    if (!folded)
        return false;
    if (!length || km_listed("id idx index row rowid rownames row.names row_number no no. nr # key", folded) ||
        !strcmp(folded, "unnamed: 0") || !strncmp(folded, "id_", 3))
        return true;
    if (length < 3 || strcasecmp(ending, "id") != 0)
        return false;
    return strchr("_-. ", ending[-1]) || (ending[0] == 'I' && ending[-1] >= 'a'); /* user_id, PassengerId; not acid */
}

/* A measurement that the file is sorted by would have ties, if it were so dense; and a design, such as 2, 4, 6, has
 * even steps. */
static bool counts_rows(const km_data *data, size_t column)
{
    enum { SPARSEST = 4 }; /* numbers for each row that is left */
    double last = NAN, least = INFINITY, most = -INFINITY, span = 0, rows = 0;
    size_t last_origin = 0, filled = 0;
    for (size_t i = 0; i < data->rows && !data->heading.in_memory; i++) {
        const double number = km_data_number(data, i, column), apart = (double)(km_data_origin(data, i) - last_origin);
        if (isnan(number))
            continue;
        if (filled++) {
            least = fmin(least, (number - last) / apart);
            most = fmax(most, (number - last) / apart);
            if (least < 1 && most > -1)
                return false;
            span += fabs(number - last);
            rows += apart;
        }
        last = number;
        last_origin = km_data_origin(data, i);
    }
    return filled > MAX_CHANCE_RUN && span <= SPARSEST * rows && (least < most || span == rows);
}

bool km_is_identifier(const km_data *data, size_t column)
{
    KM_SCRATCH(scratch);
    const size_t rows = data->rows;
    const bool named = data->heading.named;
    if (data->heading.in_memory)
        return false;
    /* With no header there is no name to go by, so only a first column that counts up from 0 or 1 is an id. */
    if (named ? rows < 2 || !is_named_like_id(data->heading.names[column]) : rows <= MAX_CHANCE_RUN || column != 0)
        return false;
    double *values = km_alloc(&scratch, rows, sizeof *values);
    for (size_t i = 0; values && i < rows; i++) {
        values[i] = km_data_number(data, i, column);
        if (values[i] != floor(values[i]) ||
            (!named && (values[i] - values[0] != (double)km_data_origin(data, i) || fabs(values[0]) > 1)))
            return false;
    }
    if (!values)
        return false;
    qsort(values, rows, sizeof *values, km_compare_doubles);
    for (size_t i = 1; i < rows; i++)
        if (values[i] == values[i - 1])
            return false;
    return true;
}

/* Whether a word of the name, in any letter case, is listed. Words may be run together, as in fiscalYear or day2. */
static bool name_has_word(const char *name, const char *list)
{
    enum { LONGEST = 15 };
    char word[LONGEST + 1];
    for (const unsigned char *at = (const unsigned char *)name; *at;) {
        size_t length = 0;
        for (; isalpha(*at) && length < LONGEST && !(length && isupper(*at) && islower(at[-1])); at++)
            word[length++] = (char)tolower(*at);
        word[length] = '\0';
        if (length && km_listed(list, word))
            return true;
        at += !length;
    }
    return false;
}

/* Whether the target is a measurement that drifts from row to row, in a file that is not sorted by it. A sum of squared
 * steps below the sum of squared deviations means an autocorrelation of over a half. */
static bool target_is_a_series(const inference *in)
{
    const uint32_t target = km_schema_find_role(in->schema, KM_ROLE_TARGET, 0);
    const km_selection rows = *in->selection;
    if (target == KM_NONE || !in->surveys[target].fractional)
        return false;
    double mean = km_data_number(in->data, rows.rows[0], target), deviations = 0, steps = 0;
    bool rises = false, falls = false;
    for (size_t i = 1; i < rows.count; i++) {
        const double value = km_data_number(in->data, rows.rows[i], target), away = value - mean;
        const double step = value - km_data_number(in->data, rows.rows[i - 1], target);
        mean += away / (double)(i + 1);
        deviations += away * (value - mean);
        steps += step * step;
        rises |= step > 0;
        falls |= step < 0;
    }
    return rises && falls && steps < deviations;
}

/* With no name to go by, it is a time if the target is a series in it. */
static bool is_time(const inference *in, size_t c)
{
    enum { FIRST_YEAR = 1800, LAST_YEAR = 2100 };
    const km_heading *heading = &in->data->heading;
    if (heading->named ? name_has_word(heading->names[c], "year years yr quarter month months week weeks day days date "
                                                          "hour hours minute minutes second seconds time timestamp "
                                                          "timestep t period epoch age")
                       : target_is_a_series(in))
        return true;
    for (size_t row = 0; row < in->data->rows; row++)
        if (km_data_number(in->data, row, c) < FIRST_YEAR || km_data_number(in->data, row, c) > LAST_YEAR)
            return false;
    return !heading->named || !is_named_like_id(heading->names[c]);
}

static bool may_leave_out(const inference *in)
{
    return in->needs->target != KM_TARGET_NONE && !in->needs->names_columns && !in->needs->only &&
           !in->needs->fixed_features;
}

/* In a file that is sorted by its target, the row's number gives the target away. */
void km_judge_counter(const inference *in, size_t c)
{
    km_column *column = &in->schema->columns[c];
    if (column->direction)
        return;
    if ((km_is_identifier(in->data, c) || (may_leave_out(in) && counts_rows(in->data, c))) && !is_time(in, c)) {
        column->role = KM_ROLE_IGNORED;
        km_report_row_counter(in->ctx, c, column->name);
    }
}

static bool is_named_like_subject(const char *name)
{
    KM_SCRATCH(scratch);
    const char *folded = km_normalise(&scratch, name, true);
    return is_named_like_id(name) ||
           (folded && km_listed("patient subject participant person speaker donor customer user", folded));
}

static bool have_same_targets(const inference *in, size_t row, size_t other)
{
    for (size_t c = 0; c < in->schema->column_count; c++) {
        if (in->schema->columns[c].role == KM_ROLE_TARGET &&
            km_data_number(in->data, row, c) != km_data_number(in->data, other, c) &&
            strcasecmp(KM_CELL(in->data, row, c), KM_CELL(in->data, other, c)) != 0)
            return false;
    }
    return true;
}

/* The number of a column's values, if they repeat and each has one target throughout; else 0. A few such values are a
 * category that decides the target, and a few repeats may agree by chance. */
static size_t count_groups(const inference *in, km_arena *scratch, size_t c)
{
    enum { REPEATS_ONE_IN = 10 };
    km_levels ids = {0};
    uint32_t *first_rows = km_alloc(scratch, in->selection->count, sizeof *first_rows);
    size_t repeats = 0;
    for (size_t i = 0; i < in->selection->count && !scratch->failed; i++) {
        const uint32_t row = in->selection->rows[i];
        const size_t known = ids.count;
        if (km_data_missing(in->data, row, c))
            continue;
        const uint32_t id = km_levels_add(scratch, &ids, KM_CELL(in->data, row, c), km_data_number(in->data, row, c));
        if (id == known)
            first_rows[id] = row;
        else if (id != KM_NONE && !have_same_targets(in, row, first_rows[id]))
            return 0;
        repeats += id < known;
    }
    return ids.count > KM_MOST_CODES && REPEATS_ONE_IN * repeats >= in->selection->count ? ids.count : 0;
}

/* A model would learn each such id's target by heart, and be scored on it. Of several ids, the coarsest groups the
 * folds. */
km_status km_infer_groups(const inference *in)
{
    km_column *columns = in->schema->columns, *coarsest = NULL;
    size_t fewest = SIZE_MAX, features = 0;
    if (in->needs->target == KM_TARGET_NONE || in->parameters->group || in->parameters->time ||
        !in->data->heading.named || in->data->heading.in_memory)
        return KM_OK;
    for (size_t c = 0; c < in->schema->column_count; c++)
        features += km_is_feature(columns[c].role);
    for (size_t c = 0; c < in->schema->column_count; c++) {
        KM_SCRATCH(scratch);
        const bool feature = km_is_feature(columns[c].role);
        if ((feature ? features == 1 || in->sources : columns[c].role != KM_ROLE_IGNORED) || columns[c].declared ||
            in->surveys[c].fractional || !is_named_like_subject(columns[c].name))
            continue;
        const size_t groups = count_groups(in, &scratch, c);
        KM_TRY(km_arena_check(in->ctx, &scratch));
        if (groups && groups < fewest) {
            fewest = groups;
            coarsest = &columns[c];
        }
        if (groups && feature && may_leave_out(in)) {
            columns[c].role = KM_ROLE_IGNORED;
            features--;
            km_note(in->ctx,
                    "column \"%.60s\" is left out, and groups any folds: each of its %zu ids has one target "
                    "(--categorical keeps it)",
                    columns[c].name, groups);
        }
    }
    if (coarsest)
        coarsest->groups = true;
    return KM_OK;
}
