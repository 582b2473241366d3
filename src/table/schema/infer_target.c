/* Whether a target is classes or values. */
#include "table/schema/inference.h"

#include "table/schema/anomalies.h"

#include <string.h>

/* A target of whole numbers with more distinct values than this is guessed to be for regression. */
enum { MOST_GUESSED_CLASSES = 50 };

/* Whether many whole numbers are a measurement, and not codes. An option, the file or the column's name may say. Else
 * they are if they are very many, if most are rare, or if the largest is. */
static bool looks_measured(const inference *in, size_t c, const km_levels *values)
{
    enum { RARER = 3, FEW_EACH = 3 };
    const char *name = in->schema->columns[c].name;
    const size_t rows = in->selection->count, count = values->count;
    const bool numeric = in->data->heading.declared[c] == KM_DECLARED_NUMERIC;
    if (count <= KM_MOST_CODES)
        return false;
    if (in->needs->svm_asked || (!numeric && (!strcasecmp(name, "label") || !strcasecmp(name, "class"))))
        return count > MOST_GUESSED_CLASSES && km_nearly_unique(values, &in->surveys[c]);
    if (numeric || count > MOST_GUESSED_CLASSES)
        return true;
    const double low = values->numbers[0], high = values->numbers[count - 1];
    size_t lowest = 0, highest = 0;
    for (size_t i = 0; i < rows; i++) {
        lowest += km_data_number(in->data, in->selection->rows[i], c) == low;
        highest += km_data_number(in->data, in->selection->rows[i], c) == high;
    }
    const bool skips = high - low >= (double)count;
    if (rows < FEW_EACH * count)
        return skips || km_min(lowest, highest) == 1;
    return RARER * highest * count < rows;
}

km_status km_infer_target(const inference *in, size_t c)
{
    const km_survey *survey = &in->surveys[c];
    const km_target_use use = in->needs->target;
    const char *name = in->schema->columns[c].name;
    const bool several = km_schema_find_role(in->schema, KM_ROLE_TARGET, 1) != KM_NONE;
    const bool measured = in->data->heading.parts[c] && in->data->heading.declared[c] == KM_DECLARED_NUMERIC &&
                          use >= KM_TARGET_BY_TYPE && !in->codes[c];
    const bool values = use == KM_TARGET_VALUES || several || measured, words = survey->words || in->codes[c];
    if (km_has_notation(&in->schema->columns[c].notation) && !(several && use == KM_TARGET_CLASSES))
        return KM_OK;
    if (in->doubts[c])
        return km_fail(in->ctx, KM_EDATA, "%s", in->doubts[c]);
    if (several && !survey->numbers && !survey->words && !survey->flawed)
        return km_fail(in->ctx, KM_EDATA, "%s: no row has the target \"%.60s\"", in->data->heading.source, name);
    if (values && !survey->numbers && !survey->flawed)
        return km_fail(
            in->ctx, KM_EDATA,
            "%s: the target \"%.60s\" is text, and numbers are needed; for classes, use --method svc and one target",
            in->data->heading.source, name);
    if (values || !in->codes[c])
        KM_TRY(km_survey_check(in->ctx, in->data, c, survey, values));
    if (values || (!words && (use == KM_TARGET_BY_TYPE || (use == KM_TARGET_GUESS && survey->fractional))))
        return KM_OK;
    km_levels *classes = &in->schema->classes;
    KM_TRY(km_collect_selected_levels(in, in->arena, c, classes));
    if (!words && use == KM_TARGET_GUESS && !in->schema->sparse && looks_measured(in, c, classes)) {
        if (classes->count <= MOST_GUESSED_CLASSES)
            km_note(in->ctx,
                    "the %zu whole numbers of \"%.60s\" look measured, and not like classes (--classify overrides)",
                    classes->count, name);
        *classes = (km_levels){0};
        return KM_OK;
    }
    if (survey->words && km_nearly_unique(classes, survey))
        return km_fail(in->ctx, KM_EDATA,
                       "%s: the target \"%.60s\" is nearly unique text (%zu values in %zu rows); "
                       "choose another with --target",
                       in->data->heading.source, name, classes->count, in->selection->count);
    if (classes->count > KM_MAX_CLASSES)
        return km_fail(in->ctx, KM_EDATA,
                       "%s: the target \"%.60s\" has %zu classes, past the limit of %d; to fit it "
                       "as a number, use --method svr or krr",
                       in->data->heading.source, name, classes->count, KM_MAX_CLASSES);
    if (classes->count == 1)
        return km_fail(in->ctx, KM_EDATA,
                       "%s: every row has the class \"%.60s\", so there is no boundary to fit; "
                       "check --target, or see --method one-class",
                       in->data->heading.source, classes->names[0]);
    if (km_nearly_unique(classes, survey))
        km_warn(in->ctx,
                "the target \"%.60s\" has %zu classes, and most have one row; to fit it as a number, use --method svr "
                "or krr",
                name, classes->count);
    km_note_merged(in->ctx, name, classes);
    return KM_OK;
}
