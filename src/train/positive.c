#include "train/positive.h"

km_status km_find_positive(km_context *ctx, const km_levels *classes, const char *label, uint32_t *positive)
{
    *positive = label ? km_levels_find(classes, label, km_parse_number(label)) : classes->count == 2 ? 1 : KM_NONE;
    if (!label || *positive != KM_NONE)
        return KM_OK;
    km_guess guess = {.typed = label};
    for (size_t c = 0; c < classes->count; c++)
        km_guess_consider(&guess, classes->names[c]);
    return km_fail(ctx, KM_EOPTION, "--positive: there is no class \"%.60s\"%s", label,
                   classes->count ? guess.hint : ", as the target is not taken as classes (see --classify)");
}

const char *km_model_positive(const km_model *model)
{
    return json_string_value(json_object_get(model->fit, "positive"));
}

void km_warn_of_common_positive(km_context *ctx, const km_levels *classes, double share, const char *what)
{
    if (classes->count == 2 && share >= 2.0 / 3)
        km_warn(
            ctx,
            "%s is of the class \"%.60s\", the later of the two, which has %.0f%% of the rows; if the rare class is "
            "the one to find, give --positive \"%.60s\"",
            what, classes->names[1], 100 * share, classes->names[0]);
}
