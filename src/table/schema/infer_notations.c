/* Which columns of text are read as dates or amounts. */
#include "table/schema/inference.h"

#include "table/schema/notation.h"
#include "table/schema/notation_guess.h"

#include <string.h>

/* Whether it is plain classes without its notation: a few values, none of which is a malformed number. */
static bool has_few_classes(const inference *in, size_t c, const km_survey *survey)
{
    KM_SCRATCH(scratch);
    km_levels seen = {0};
    char spare[KM_NUMBER_SIZE];
    for (size_t row = 0; row < in->data->rows && seen.count <= KM_MOST_CODES && !scratch.failed; row++)
        if (!km_data_missing(in->data, row, c))
            km_levels_add(&scratch, &seen, km_data_cell(in->data, row, c, spare), km_data_number(in->data, row, c));
    in->scratch->failed |= scratch.failed;
    return seen.count <= KM_MOST_CODES && !km_has_stray_words(survey);
}

static bool is_wanted_as_text(const inference *in, size_t c, const km_survey *survey, bool only)
{
    return in->codes[c] || in->data->heading.declared[c] == KM_DECLARED_STRING ||
           in->data->heading.declared[c] == KM_DECLARED_GRAPH ||
           (km_is_feature(in->schema->columns[c].role) &&
            ((in->needs->strings && in->needs->strings[c]) ||
             (in->needs->all_strings && (only || !km_has_stray_words(survey)))));
}

/* Among classes a word is one more class, and among codes one more code. */
static bool may_take_words(const inference *in, size_t c, const km_survey *survey)
{
    const km_role role = in->schema->columns[c].role;
    if (role == KM_ROLE_TARGET)
        return in->needs->target == KM_TARGET_VALUES || (survey->fractional && in->needs->target != KM_TARGET_CLASSES);
    return km_is_feature(role) && c != in->time &&
           !(survey->numbers && km_has_digit_codes(in->data, c, *in->selection));
}

static void choose_notation(inference *in, size_t c, const km_survey *survey, bool only)
{
    km_column *column = &in->schema->columns[c];
    const km_read_parameters *parameters = in->parameters;
    const bool feature = km_is_feature(column->role), target = column->role == KM_ROLE_TARGET, time = c == in->time;
    if (!time && (column->role == KM_ROLE_IGNORED || (feature && in->sources) ||
                  is_wanted_as_text(in, c, survey, only) || (target && in->needs->target == KM_TARGET_NONE)))
        return;
    const bool doubtful_points = in->data->heading.doubtful_points && survey->fractional;
    if ((time && in->codes[c] && feature) ||
        (!survey->words && !doubtful_points && !(parameters->date_format && (feature || time))))
        return;
    const uint32_t needed =
        in->needs->target == KM_TARGET_NONE ? KM_NONE : km_schema_find_role(in->schema, KM_ROLE_TARGET, 0);
    const km_notation_guess guess =
        km_guess_notation(in->scratch, in->data, c, needed, parameters, may_take_words(in, c, survey) ? survey : NULL);
    const bool found = km_has_notation(&guess.notation);
    if ((!found && !guess.doubt) || (guess.dates && !feature && !time))
        return;
    const bool may_be_classes =
        target ? in->needs->target != KM_TARGET_VALUES : guess.doubt && !guess.dates && in->data->rows > KM_FEW_LEVELS;
    if (may_be_classes && !time && survey->words && !(guess.notation.takes_words && target) &&
        has_few_classes(in, c, survey))
        return;
    if (target && in->needs->target == KM_TARGET_CLASSES) {
        in->codes[c] = found;
        return;
    }
    column->notation = km_notation_copy(in->arena, guess.notation);
    column->notation.local_clock = guess.dates && found;
    in->doubts[c] = guess.doubt;
}

static km_status check_date_format_serves(const inference *in)
{
    const char *format = in->parameters->date_format;
    for (size_t c = 0; format && c < in->schema->column_count; c++)
        if (in->doubts[c] || (in->schema->columns[c].notation.date_format &&
                              !strcmp(in->schema->columns[c].notation.date_format, format)))
            return KM_OK;
    return !format || in->sources ? KM_OK
                                  : km_fail(in->ctx, KM_EOPTION,
                                            "%s has no column of dates that --date-format %.60s reads; it is written "
                                            "as for strptime(3), such as %%d/%%m/%%Y",
                                            in->data->heading.source, format);
}

/* To a fit, booleans are the words that a file would have. Anything else takes them as 0 and 1. */
static km_status view_booleans_as_words(inference *in, km_arena *arena)
{
    const km_data *data = in->data;
    const size_t columns = data->heading.columns;
    km_data *view = NULL;
    for (size_t c = 0; c < columns; c++) {
        if (data->heading.declared[c] != KM_DECLARED_BOOLEAN)
            continue;
        if (!view) {
            in->data = view = km_data_editable_view(arena, data);
            KM_TRY(km_arena_check(in->ctx, arena));
        }
        for (size_t row = 0; row < data->rows; row++)
            view->numbers[row * columns + c] = NAN;
    }
    return KM_OK;
}

km_status km_infer_notations(inference *in, km_arena *arena)
{
    km_schema *schema = in->schema;
    const km_schema *model = in->parameters->features;
    if (in->needs->fits)
        KM_TRY(view_booleans_as_words(in, arena));
    const km_data *plain = in->data;
    const km_selection all = {plain->rows, in->selection->rows};
    if (in->parameters->missing_codes && schema->sparse)
        return km_fail(in->ctx, KM_EOPTION, "--na is for tables: a sparse row has no missing cells");
    for (size_t k = 0; model && k < model->missing_codes.count; k++)
        km_levels_add(in->arena, &schema->missing_codes, model->missing_codes.names[k],
                      model->missing_codes.numbers[k]);
    km_add_missing_codes(in->arena, in->parameters->missing_codes, &schema->missing_codes);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    KM_TRY(km_interpreted_view(in->ctx, in->scratch, schema, NULL, &in->data));
    const km_survey *surveys = km_survey_columns(in->scratch, in->data, all);
    in->doubts = km_alloc(in->scratch, schema->column_count, sizeof *in->doubts);
    KM_TRY(km_arena_check(in->ctx, in->scratch));
    size_t features = 0;
    for (size_t c = 0; c < schema->column_count; c++)
        features += km_is_feature(schema->columns[c].role);
    for (size_t c = 0; c < schema->column_count && !schema->sparse && !schema->precomputed; c++)
        choose_notation(in, c, &surveys[c], features == 1);
    if (in->scratch->failed || in->arena->failed)
        return km_out_of_memory(in->ctx);
    KM_TRY(check_date_format_serves(in));
    in->surveys = km_schema_interprets(schema) ? NULL : surveys;
    in->data = plain;
    return km_interpreted_view(in->ctx, arena, schema, NULL, &in->data);
}
