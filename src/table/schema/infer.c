#include "table/schema/infer.h"

#include "io/date.h"
#include "table/encode/encode.h"
#include "table/read/formats/fasta.h"
#include "table/schema/anomalies.h"
#include "table/schema/inference.h"
#include "table/schema/labels.h"
#include "table/schema/notation.h"
#include "table/schema/notation_guess.h"
#include "table/stream/sample.h"
#include "validate/latest.h"

#include <math.h>
#include <string.h>

static km_status check_rows_remain(const inference *in)
{
    return in->selection->count ? KM_OK
                                : km_fail(in->ctx, KM_EDATA, "%s: no row is left: each has a missing cell or weight 0",
                                          in->data->heading.source);
}

static km_status drop_unusable(inference *in)
{
    const bool needs_target = in->needs->target != KM_TARGET_NONE && !in->schema->multilabel;
    KM_TRY(km_drop_unusable(in->ctx, in->data, in->schema, needs_target, in->selection, &in->targetless));
    return check_rows_remain(in);
}

static void hold_rows_back(const inference *in)
{
    const km_selection held = in->needs->held_back;
    km_selection *selection = in->selection;
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < selection->count; i++)
        if (next < held.count && held.rows[next] == selection->rows[i])
            next++;
        else
            selection->rows[kept++] = selection->rows[i];
    selection->count = kept;
}

/* A copy of the inference that selects the held-back rows too, in `rows`. Their classes must be the model's. */
static km_status with_held_rows(const inference *in, km_selection *rows, inference *wider)
{
    const km_selection held = in->needs->held_back, own = *in->selection;
    *wider = *in;
    if (!held.count)
        return KM_OK;
    *rows = (km_selection){own.count + held.count, km_alloc_raw(in->scratch, own.count + held.count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(in->ctx, in->scratch));
    memcpy(rows->rows, own.rows, own.count * sizeof *own.rows);
    memcpy(rows->rows + own.count, held.rows, held.count * sizeof *held.rows);
    wider->selection = rows;
    KM_TRY(drop_unusable(wider));
    wider->surveys = km_survey_columns(in->scratch, in->data, *rows);
    return km_arena_check(in->ctx, in->scratch);
}

static km_status select_rows(inference *in)
{
    if (in->schema->sparse && in->schema->columns[0].role == KM_ROLE_TARGET && !in->codes[0])
        KM_TRY(km_detect_label_lists(in->ctx, in->data, in->needs, in->schema, in->selection));
    hold_rows_back(in);
    KM_TRY(drop_unusable(in));
    in->surveys = in->selection->count == in->data->rows ? in->surveys : NULL;
    return KM_OK;
}

static void note_dropped(const inference *in, km_dropped dropped, const char *reason)
{
    if (dropped.count)
        km_note(in->ctx, "dropped %zu row%s with %s, the first on line %zu", dropped.count,
                dropped.count == 1 ? "" : "s", reason, dropped.first_line);
}

/* Times of day span one turn at most, but midnight is still near 23:59. */
static km_cycle_set find_cycles(const inference *in, size_t c)
{
    KM_SCRATCH(scratch);
    const km_selection rows = *in->selection;
    if (in->schema->columns[c].direction)
        return 0;
    if (!strcmp(in->schema->columns[c].notation.date_format, KM_CLOCK_TIMES))
        return 1U << KM_DAY_CYCLE;
    double *years = km_alloc_raw(&scratch, rows.count, sizeof *years);
    in->arena->failed |= scratch.failed;
    if (!years)
        return 0;
    for (size_t i = 0; i < rows.count; i++)
        years[i] = km_data_number(in->data, rows.rows[i], c);
    return km_supported_cycles(years, rows.count);
}

/* Once the columns have their types, finds their stray cells, and settles which rows take part. */
static km_status settle_rows(inference *in)
{
    const km_file_statistics *file = in->data->statistics;
    km_drop_incomplete(in->data, in->schema, in->parameters, in->selection, &in->incomplete);
    KM_TRY(check_rows_remain(in));
    KM_TRY(km_infer_strays(in));
    if (km_schema_has_strays(in->schema)) {
        KM_TRY(km_interpreted_view(in->ctx, in->views, in->schema, NULL, &in->data));
        KM_TRY(drop_unusable(in));
        km_drop_incomplete(in->data, in->schema, in->parameters, in->selection, &in->incomplete);
        in->surveys = km_survey_columns(in->scratch, in->data, *in->selection);
        in->summaries.rows = 0;
        for (size_t c = 0; c < in->schema->column_count; c++)
            if (in->schema->columns[c].cycles && !in->sources) /* a code may have stretched the dates' span */
                in->schema->columns[c].cycles = find_cycles(in, c);
        KM_TRY(km_arena_check(in->ctx, in->scratch));
    }
    const bool shared_fit = km_schema_find_role(in->schema, KM_ROLE_TARGET, 1) != KM_NONE && !in->schema->target_gaps;
    note_dropped(in, file ? file->rows.targetless : in->targetless,
                 shared_fit ? "a gap in a target (fit each target alone to use the others)" : "no target");
    note_dropped(in, file ? file->rows.incomplete : in->incomplete, "missing cells");
    return check_rows_remain(in);
}

/* Gives a text column its role. `only` says that no other column could be a feature. */
static km_status type_text(const inference *in, size_t c, bool only)
{
    KM_SCRATCH(scratch);
    km_column *column = &in->schema->columns[c];
    const km_survey *survey = &in->surveys[c];
    km_levels levels;
    KM_TRY(km_levels_collect(in->ctx, &scratch, in->data, c, in->selection->rows, in->selection->count, KM_NO_CODES,
                             &levels));
    const bool free_text = km_nearly_unique(&levels, survey) || in->data->heading.declared[c] == KM_DECLARED_STRING;
    const bool worth_trying =
        in->needs->tries_kernels && km_nearly_unique(&levels, survey) && km_is_free_text(&scratch, &levels);
    KM_TRY(km_arena_check(in->ctx, &scratch));
    if (in->codes[c]) {
        column->role = KM_ROLE_CATEGORY;
    } else if (in->needs->all_strings || worth_trying ||
               (only && in->needs->default_kernel &&
                (free_text || (levels.count > 2 && levels.count == survey->words)))) {
        column->role = KM_ROLE_STRING;
    } else {
        KM_TRY(km_check_text(in->ctx, in->data, c, &levels, survey));
        column->role = km_nearly_unique(&levels, survey) ? KM_ROLE_IGNORED : KM_ROLE_CATEGORY;
        if (column->role == KM_ROLE_IGNORED)
            km_note(in->ctx, "column \"%.60s\" is left out: its text is nearly unique (--categorical keeps it)",
                    column->name);
        else if (in->needs->target == KM_TARGET_NONE && !in->needs->only)
            km_note(in->ctx, "text column \"%.60s\" is used as %zu features (--ignore leaves it out)", column->name,
                    levels.count);
    }
    return KM_OK;
}

static km_status type_feature(const inference *in, size_t c, bool only)
{
    km_column *column = &in->schema->columns[c];
    const km_survey *survey = &in->surveys[c];
    const km_declared declared = in->data->heading.declared[c];
    if (declared == KM_DECLARED_GRAPH || (in->needs->strings && in->needs->strings[c]) ||
        (in->needs->all_strings && only)) {
        column->role = declared == KM_DECLARED_GRAPH ? KM_ROLE_GRAPH : KM_ROLE_STRING;
        column->edge_labels = declared == KM_DECLARED_GRAPH &&
                              (in->needs->edge_labels || (in->needs->tries_kernels && in->data->heading.edge_file &&
                                                          !in->data->heading.edge_fault));
        return KM_OK;
    }
    if (column->notation.date_format) {
        column->cycles = find_cycles(in, c);
        return KM_OK;
    }
    if (km_has_notation(&column->notation)) {
        if (!only && c != in->time && !survey->fractional)
            km_judge_counter(in, c);
        return KM_OK;
    }
    if (in->doubts[c])
        return km_fail(in->ctx, KM_EDATA, "%s", in->doubts[c]);
    if (!in->codes[c] && declared != KM_DECLARED_STRING)
        KM_TRY(km_survey_check(in->ctx, in->data, c, survey, in->needs->precomputed));
    if (!survey->numbers && !survey->words) {
        column->role = KM_ROLE_IGNORED;
        km_note(in->ctx, "column \"%.60s\" is left out: it is empty", column->name);
    } else if (survey->words || in->codes[c] || declared == KM_DECLARED_STRING) {
        return type_text(in, c, only);
    } else if (!only && c != in->time && !survey->fractional) {
        km_judge_counter(in, c);
    }
    return KM_OK;
}

/* Takes a column of numbers as codes if its leading zeros show that, unless its values are too many for categories. */
static km_status find_digit_codes(const inference *in, size_t c)
{
    KM_SCRATCH(scratch);
    const km_column *column = &in->schema->columns[c];
    const bool may_be_codes =
        column->role == KM_ROLE_TARGET
            ? in->needs->target >= KM_TARGET_BY_TYPE
            : column->role == KM_ROLE_NUMBER && !in->sources && !in->needs->precomputed && !in->needs->fixed_features;
    if (!may_be_codes || in->surveys[c].fractional || !in->surveys[c].numbers || in->data->heading.declared[c] ||
        c == in->time || km_has_notation(&column->notation) || !km_has_digit_codes(in->data, c, *in->selection))
        return KM_OK;
    km_levels levels;
    KM_TRY(km_collect_selected_levels(in, &scratch, c, &levels));
    if (!in->codes[c] && !km_nearly_unique(&levels, &in->surveys[c])) {
        in->codes[c] = true;
        km_note(in->ctx, "column \"%.60s\" is read as codes, for its leading zeros", column->name);
    }
    return KM_OK;
}

static bool has_gaps(const inference *in, size_t c)
{
    if (in->surveys[c].numbers == in->selection->count && !in->data->statistics)
        return false;
    for (size_t i = 0; i < in->selection->count; i++)
        if (isnan(km_data_number(in->data, in->selection->rows[i], c)))
            return true;
    return false;
}

static void mark_gaps(const inference *in)
{
    for (size_t c = 0; c < in->schema->column_count; c++) {
        km_column *column = &in->schema->columns[c];
        column->marks_gaps = column->role == KM_ROLE_NUMBER &&
                             (column->strays.code_count || column->notation.takes_words || has_gaps(in, c));
    }
}

/* Sets a column's fault aside, so that one run can report them all. */
static km_status keep_fault(inference *in, km_status status)
{
    enum { MOST_SHOWN = 20 };
    if (status == KM_EDATA && in->fault_count++ < MOST_SHOWN)
        km_append(&in->faults, "%s\n", km_context_error(in->ctx));
    else if (status == KM_EDATA && in->fault_count == MOST_SHOWN + 1)
        km_append(&in->faults, "more columns have faults, besides these %d\n", MOST_SHOWN);
    return status == KM_EDATA ? km_arena_check(in->ctx, in->scratch) : status;
}

static km_status report_faults(const inference *in)
{
    char *rest = NULL;
    if (!in->fault_count)
        return KM_OK;
    km_set_error(in->ctx, "%s", strtok_r(in->faults.text, "\n", &rest));
    for (const char *line = NULL; (line = strtok_r(NULL, "\n", &rest));)
        km_add_error_line(in->ctx, "%s", line);
    return KM_EDATA;
}

/* A target that depends on a date alone is a series, which the default kernel and shuffled folds only interpolate. */
static void note_notations(const inference *in, size_t features)
{
    for (size_t c = 0; c < in->schema->column_count && !in->sources; c++) {
        km_column *column = &in->schema->columns[c];
        if (column->role != KM_ROLE_IGNORED)
            km_note_notation(in->ctx, column);
        if (features > 1 || !km_holds_dates(column) || c == in->time || in->needs->target == KM_TARGET_NONE ||
            !in->needs->default_kernel)
            continue;
        column->orders =
            in->needs->tries_kernels && !column->marks_gaps && !in->parameters->time && !in->parameters->group;
        km_note(in->ctx,
                column->orders ? "the only feature is a date, so this is a forecast, as with --time \"%.60s\""
                               : "the only feature is a date; to forecast later dates, give --auto --time \"%.60s\"",
                column->name);
    }
}

static km_status check_directions(const inference *in)
{
    for (const km_column *column = in->schema->columns; column < in->schema->columns + in->schema->column_count;
         column++)
        if (column->direction && column->role != KM_ROLE_NUMBER)
            return km_fail(in->ctx, KM_EOPTION, "--%s needs a feature that is a number, and column \"%.60s\" %s",
                           column->direction > 0 ? "increasing" : "decreasing", column->name,
                           km_is_feature(column->role) ? "is text or a category" : "is no feature");
    return KM_OK;
}

static km_status type_columns(inference *in)
{
    km_schema *schema = in->schema;
    size_t candidates = 0;
    km_selection all_rows;
    inference all;
    in->surveys = in->surveys ? in->surveys : km_survey_columns(in->scratch, in->data, *in->selection);
    KM_TRY(km_arena_check(in->ctx, in->scratch));
    KM_TRY(km_infer_groups(in));
    for (size_t c = 0; c < schema->column_count; c++) {
        candidates += km_is_feature(schema->columns[c].role);
        KM_TRY(find_digit_codes(in, c));
    }
    for (size_t c = 0; c < schema->column_count; c++)
        if (km_is_feature(schema->columns[c].role) && !in->sources) {
            KM_TRY(keep_fault(in, type_feature(in, c, candidates == 1)));
            candidates -= !km_is_feature(schema->columns[c].role);
        } else if (in->doubts[c] && schema->columns[c].role != KM_ROLE_TARGET) {
            KM_TRY(keep_fault(in, km_fail(in->ctx, KM_EDATA, "%s", in->doubts[c])));
        }
    if (!candidates && !schema->sparse && !in->fault_count)
        return km_fail(in->ctx, KM_EDATA, "%s: no column is left to be a feature%s", in->data->heading.source,
                       schema->column_count == 1 ? "; if the file has several, give --separator, or --format libsvm"
                                                 : "");

    KM_TRY(settle_rows(in));
    KM_TRY(with_held_rows(in, &all_rows, &all));
    KM_TRY(km_detect_label_columns(in->ctx, in->data, in->needs, *all.selection, schema));
    if (!in->needs->fixed_features && !in->sources)
        mark_gaps(in);
    for (size_t c = 0; c < schema->column_count; c++) {
        if (schema->columns[c].role == KM_ROLE_CATEGORY && !in->sources) {
            KM_TRY(km_collect_selected_levels(in, in->arena, c, &schema->columns[c].levels));
            km_note_merged(in->ctx, schema->columns[c].name, &schema->columns[c].levels);
        }
        if (schema->columns[c].role == KM_ROLE_STRING && !in->sources) {
            km_column *column = &schema->columns[c];
            KM_TRY(km_learn_alphabet(in->ctx, in->arena, in->data, c, column->residues, *in->selection,
                                     &column->alphabet));
            column->one_case = !column->residues && km_has_one_case(column->alphabet);
        }
        if (schema->columns[c].role == KM_ROLE_TARGET && in->needs->target != KM_TARGET_NONE && !schema->multilabel)
            KM_TRY(keep_fault(in, km_infer_target(&all, c)));
    }
    if (in->needs->searches && !in->needs->fixed_features && !in->sources)
        km_prepare_categories(schema, in->needs->tries_kernels);
    KM_TRY(report_faults(in));
    KM_TRY(check_directions(in));
    note_notations(in, candidates);
    if (schema->multilabel && schema->sparse)
        KM_TRY(km_expand_label_lists(in->ctx, in->arena, in->data, *all.selection, schema));
    return KM_OK;
}

static km_scale choose_scale(const km_heading *heading, const km_read_parameters *parameters, const km_needs *needs)
{
    if (km_uses_range_file(parameters))
        return KM_SCALE_MINMAX;
    if (needs->precomputed || parameters->scale)
        return needs->precomputed ? KM_SCALE_NONE : parameters->scale;
    return needs->scale_tables && !heading->sparse && !heading->binary ? KM_SCALE_STANDARD : KM_SCALE_NONE;
}

/* Starts the schema, with the roles that follow from the options and the header alone. */
static km_status begin(inference *in)
{
    const km_heading *heading = &in->data->heading;
    km_schema *schema = in->schema;
    *schema = (km_schema){.named = heading->named,
                          .sparse = heading->sparse,
                          .decimal_comma = heading->decimal_comma,
                          .precomputed = in->needs->precomputed,
                          .row_weights = in->needs->row_weights && in->data->weighted_rows,
                          .target_gaps = in->needs->target_gaps && !heading->sparse,
                          .twin_names = km_names_have_twins(&heading->index),
                          .scale = choose_scale(heading, in->parameters, in->needs),
                          .column_count = heading->columns,
                          .columns = km_alloc(in->arena, heading->columns, sizeof(km_column)),
                          .features = km_max(in->data->features.columns, 1) - 1};
    in->codes = km_alloc(in->scratch, heading->columns, sizeof *in->codes);
    for (size_t c = 0; c < heading->columns && !in->arena->failed && in->codes; c++) {
        schema->columns[c].name = km_copy_text(in->arena, heading->names[c]);
        schema->columns[c].iso_dates = heading->declared[c] == KM_DECLARED_DATE;
        schema->columns[c].residues = heading->fasta && heading->declared[c] == KM_DECLARED_STRING;
        in->codes[c] = heading->declared[c] == KM_DECLARED_NOMINAL;
        schema->columns[c].declared = in->codes[c] && heading->in_memory;
    }
    return in->arena->failed || !in->codes ? km_out_of_memory(in->ctx) : km_infer_roles(in);
}

/* Where those of sparse rows start, and without the held-back rows where they end. */
static void find_indices(const inference *in)
{
    const km_selection held = in->needs->held_back;
    size_t last = 0;
    for (size_t i = 0, next = 0; i < in->data->rows; i++) {
        const km_row row = km_matrix_row(&in->data->features, i);
        in->schema->zero_based |= row.count && km_row_index(row, 0) == 0;
        if (next < held.count && held.rows[next] == i)
            next++;
        else if (row.count)
            last = km_max(last, km_row_index(row, row.count - 1));
    }
    if (held.count)
        in->schema->features = last;
}

km_status km_schema_outline(km_context *ctx, km_arena *arena, const km_data *data, const km_read_parameters *parameters,
                            km_target_use target, km_schema *schema)
{
    KM_MUTE(ctx);
    return begin(&(inference){ctx, arena, arena, data, parameters, &(km_needs){target}, .schema = schema});
}

km_status km_schema_infer(km_context *ctx, km_arena *lasting, km_arena *arena, const km_data **table,
                          const km_read_parameters *parameters, const km_needs *needs, km_schema *schema,
                          km_selection *selection)
{
    KM_SCRATCH(scratch);
    const km_data *data = *table;
    inference in = {ctx,
                    lasting,
                    &scratch,
                    data,
                    parameters,
                    needs,
                    schema,
                    .selection = selection,
                    .views = arena,
                    .faults.arena = &scratch};
    *selection = (km_selection){data->rows, km_iota(arena, data->rows)};
    KM_TRY(km_arena_check(ctx, arena));
    KM_TRY(km_data_check(ctx, data));
    if (parameters->features) {
        km_encoder matched;
        KM_TRY(km_encoder_start(ctx, &scratch, parameters->features, data, parameters, &matched));
        in.sources = matched.sources;
        if (parameters->scale || parameters->categorical)
            km_warn(ctx, "--scale and --categorical are ignored for features: --kernel-from brings its own encoding");
    }
    KM_TRY(begin(&in));
    if (needs->precomputed && parameters->scale && parameters->scale != KM_SCALE_NONE)
        km_warn(ctx, "--scale is ignored: precomputed kernel values are never scaled");
    if (schema->sparse && !needs->precomputed)
        find_indices(&in);
    KM_TRY(km_check_fasta_labels(ctx, data, schema, needs->target));
    KM_TRY(km_drop_totals(&in));
    KM_TRY(km_infer_notations(&in, arena));
    KM_TRY(select_rows(&in));
    KM_TRY(type_columns(&in));
    *table = in.data;
    schema->training_rows = parameters->features ? parameters->features->training_rows : selection->count;
    KM_TRY(km_check_range_options(ctx, parameters, schema));
    if (in.sources)
        return km_schema_adopt_features(ctx, lasting, parameters->features, in.sources, schema);
    km_schema_lay_out(schema);
    if (!schema->sparse && !schema->features) /* only strings or graphs */
        schema->scale = KM_SCALE_NONE;
    if (data->statistics)
        in.summaries = data->statistics->measured;
    if (!in.summaries.rows)
        KM_TRY(km_summarise(ctx, &scratch, in.data, *selection, schema, &in.summaries));
    return km_learn_scaling(ctx, lasting, data->heading.source, &in.summaries, selection->count, parameters, schema);
}
