/* Which columns are the target and the weight, and which are ignored: from the options and the header alone. */
#include "table/schema/inference.h"

#include <string.h>

/* Makes targets of the columns that are meant as such and have no other role. False if there is none. */
static bool take_meant_targets(km_context *ctx, const km_heading *heading, bool needed, km_schema *schema)
{
    size_t count = 0, first = 0;
    for (size_t c = heading->columns; c--;)
        if (heading->parts[c] == KM_PART_TARGET && km_is_feature(schema->columns[c].role)) {
            schema->columns[first = c].role = KM_ROLE_TARGET;
            count++;
        }
    if (count > 1 && needed)
        km_note(ctx, "the targets are the %zu columns from \"%.60s\" on (--target overrides)", count,
                heading->names[first]);
    else if (count && needed && !heading->labelled && !km_names_target(heading->names[first]))
        km_note(ctx, "the target is column \"%.60s\" (--target overrides)", heading->names[first]);
    return count;
}

/* Leaves out the columns that are never features. Those that the reader added are dropped from the end of the schema,
 * so that a file without them still fits the model. */
static void set_parts_aside(const km_heading *heading, km_schema *schema)
{
    for (size_t c = 0; c < heading->columns; c++)
        if (heading->parts[c] && km_is_feature(schema->columns[c].role))
            schema->columns[c].role = KM_ROLE_IGNORED;
    while (schema->column_count > heading->columns - heading->added &&
           schema->columns[schema->column_count - 1].role == KM_ROLE_IGNORED)
        schema->column_count--;
}

static const char *const target_names[] = {"label", "target", "class"};

bool km_names_target(const char *name)
{
    for (size_t i = 0; i < KM_COUNT(target_names); i++)
        if (!strcasecmp(name, target_names[i]))
            return true;
    return false;
}

/* With --labels, the option --target has already chosen among that file's columns. */
static const char *given_target(const inference *in)
{
    return in->data->heading.labelled ? NULL : in->parameters->target;
}

static km_status assign_role(const inference *in, const char *list, km_role role)
{
    km_column_list chosen;
    KM_TRY(km_data_choose(in->ctx, in->scratch, in->data, list, &chosen));
    for (size_t k = 0; k < chosen.count; k++) {
        km_column *column = &in->schema->columns[chosen.columns[k]];
        if (!km_is_feature(column->role) && column->role != role)
            return km_fail(in->ctx, KM_EOPTION,
                           "column \"%.60s\" is in more than one of --target, --weight, --errors, --group and --ignore",
                           column->name);
        column->role = role;
    }
    return KM_OK;
}

static km_status declare_categories(const inference *in, const char *list)
{
    km_column_list chosen;
    KM_TRY(km_data_choose(in->ctx, in->scratch, in->data, list, &chosen));
    for (size_t k = 0; k < chosen.count; k++)
        in->codes[chosen.columns[k]] = in->schema->columns[chosen.columns[k]].declared = true;
    return KM_OK;
}

static km_status assign_direction(const inference *in, const char *list, int direction)
{
    km_column_list chosen;
    KM_TRY(km_data_choose(in->ctx, in->scratch, in->data, list, &chosen));
    for (size_t k = 0; k < chosen.count; k++) {
        km_column *column = &in->schema->columns[chosen.columns[k]];
        if (column->direction == -direction)
            return km_fail(in->ctx, KM_EOPTION, "column \"%.60s\" is in both --increasing and --decreasing",
                           column->name);
        column->direction = direction;
    }
    return KM_OK;
}

static km_status guess_target(const inference *in)
{
    KM_SCRATCH(scratch);
    const km_heading *heading = &in->data->heading;
    km_column *columns = in->schema->columns;
    const bool needed = in->needs->target != KM_TARGET_NONE;
    size_t target = KM_NONE;
    if (take_meant_targets(in->ctx, heading, needed, in->schema))
        return KM_OK;
    if (!needed && (heading->in_memory || in->needs->keeps_named_target))
        return KM_OK;
    for (size_t i = 0; i < KM_COUNT(target_names) && target == KM_NONE; i++) {
        const uint32_t c = km_heading_find(&scratch, heading, target_names[i]);
        target = c != KM_NONE && km_is_feature(columns[c].role) ? c : KM_NONE;
    }
    if (target == KM_NONE && needed && km_heading_find(&scratch, heading, "y") == 0 && km_is_feature(columns[0].role))
        target = 0;
    KM_TRY(km_arena_check(in->ctx, &scratch));
    for (size_t c = heading->columns; target == KM_NONE && needed && c--;)
        target = km_is_feature(columns[c].role) && c != in->time && !columns[c].direction && !heading->parts[c]
                     ? c
                     : KM_NONE;
    if (target == KM_NONE)
        return needed ? km_fail(in->ctx, KM_EOPTION, "%s: no column is left to be the target", heading->source) : KM_OK;
    columns[target].role = KM_ROLE_TARGET;
    size_t named = 0;
    for (size_t c = 0; c < heading->columns; c++)
        named += km_names_target(heading->names[c]);
    if (!heading->sparse && !(needed && named == 1 && km_names_target(columns[target].name)))
        km_note(in->ctx,
                needed ? "the target is column \"%.60s\" (--target overrides)"
                       : "column \"%.60s\" is taken as a target, and left out (--target overrides)",
                columns[target].name);
    return KM_OK;
}

static km_status keep_only(const inference *in)
{
    km_column_list chosen;
    KM_TRY(km_data_choose(in->ctx, in->scratch, in->data, in->needs->only, &chosen));
    for (size_t c = 0; c < in->schema->column_count; c++)
        in->schema->columns[c].role = KM_ROLE_IGNORED;
    for (size_t k = 0; k < chosen.count; k++)
        in->schema->columns[chosen.columns[k]].role = KM_ROLE_NUMBER;
    return KM_OK;
}

/* Gives the columns that a model's features do not take a role, as if the file had only those. The model's own targets
 * come before any guess. */
static km_status assign_other_roles(const inference *in)
{
    const km_schema *model = in->parameters->features;
    km_column *columns = in->schema->columns;
    bool has_target = given_target(in) || in->needs->only;
    for (size_t c = 0; c < model->column_count; c++) {
        if (in->sources[c] == KM_NONE || !km_is_feature(model->columns[c].role))
            continue;
        km_column *own = &columns[in->sources[c]];
        if (!km_is_feature(own->role))
            return km_fail(in->ctx, KM_EOPTION,
                           "column \"%.60s\" is a feature of the model of --kernel-from, so it must stay one",
                           own->name);
        own->role = KM_ROLE_IGNORED;
    }
    for (size_t c = 0;
         c < model->column_count && !in->parameters->target && !in->needs->only && !in->data->heading.labelled; c++)
        if (model->columns[c].role == KM_ROLE_TARGET && in->sources[c] != KM_NONE &&
            km_is_feature(columns[in->sources[c]].role)) {
            columns[in->sources[c]].role = KM_ROLE_TARGET;
            has_target = true;
        }
    KM_TRY(has_target ? KM_OK : guess_target(in));
    for (size_t c = 0; c < in->schema->column_count; c++)
        columns[c].role = km_is_feature(columns[c].role) ? KM_ROLE_IGNORED : columns[c].role;
    for (size_t c = 0; c < model->column_count; c++)
        if (km_is_feature(model->columns[c].role))
            km_column_copy(in->arena, &model->columns[c], &columns[in->sources[c]]);
    set_parts_aside(&in->data->heading, in->schema);
    return km_arena_check(in->ctx, in->arena);
}

/* A model pairs targets with errors in the order of its columns, so the two lists must agree with that. */
static km_status check_errors_pair(const inference *in)
{
    km_column_list errors, targets;
    KM_TRY(km_data_choose(in->ctx, in->scratch, in->data, in->parameters->errors, &errors));
    if (errors.count < 2)
        return KM_OK;
    KM_TRY(km_data_choose(in->ctx, in->scratch, in->data, given_target(in), &targets));
    if (targets.count != errors.count)
        return km_fail(in->ctx, KM_EOPTION, "--errors takes one column, or one for each column in --target");
    for (size_t a = 0; a < errors.count; a++)
        for (size_t b = 0; b < a; b++)
            if ((errors.columns[a] < errors.columns[b]) != (targets.columns[a] < targets.columns[b]))
                return km_fail(in->ctx, KM_EOPTION,
                               "--errors: in the file, these columns must be in the same order as their targets");
    return KM_OK;
}

km_status km_infer_roles(inference *in)
{
    in->time = KM_NONE;
    KM_TRY(in->parameters->time ? km_data_find(in->ctx, in->data, in->parameters->time, &in->time) : KM_OK);
    KM_TRY(assign_role(in, in->parameters->ignore, KM_ROLE_IGNORED));
    if (in->parameters->time) /* a group is then one of several series, which the model must tell apart */
        KM_TRY(declare_categories(in, in->parameters->group));
    else
        KM_TRY(assign_role(in, in->parameters->group, KM_ROLE_IGNORED));
    KM_TRY(assign_role(in, in->parameters->weight, KM_ROLE_WEIGHT));
    if (km_schema_find_role(in->schema, KM_ROLE_WEIGHT, 1) != KM_NONE)
        return km_fail(in->ctx, KM_EOPTION, "--weight takes one column");
    KM_TRY(assign_role(in, in->parameters->errors, KM_ROLE_ERROR));
    KM_TRY(check_errors_pair(in));
    KM_TRY(declare_categories(in, in->parameters->categorical));
    KM_TRY(assign_direction(in, in->parameters->increasing, 1));
    KM_TRY(assign_direction(in, in->parameters->decreasing, -1));
    KM_TRY(in->needs->only ? keep_only(in) : assign_role(in, given_target(in), KM_ROLE_TARGET));
    if (in->sources)
        return assign_other_roles(in);
    if (in->needs->only)
        return KM_OK;
    KM_TRY(given_target(in) ? KM_OK : guess_target(in));
    set_parts_aside(&in->data->heading, in->schema);
    return KM_OK;
}
