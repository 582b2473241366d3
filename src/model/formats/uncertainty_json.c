#include "model/formats/uncertainty_json.h"

#include "io/report.h"
#include "model/formats/arrays.h"

#define SPREAD "{sf sb sI sI sf sf}"
#define WHOLE "{sI sI sI sb sI sf sb so}"

json_t *km_uncertainty_to_json(const km_model *model)
{
    const km_uncertainty *known = &model->uncertainty;
    json_t *spreads = json_array();
    for (size_t t = 0; known->spreads && t < km_uncertain_targets(model); t++) {
        const km_spread *own = &known->spreads[t];
        spreads =
            km_json_push(spreads, json_pack(SPREAD, "power", own->power, "never_negative", own->never_negative,
                                            "features", (json_int_t)own->maps[KM_OF_THE_POINT].count, "centres",
                                            (json_int_t)own->centres.rows, "bias", own->bias, "least", own->least));
    }
    return json_pack(WHOLE, "residuals", (json_int_t)known->residuals.count, "later", (json_int_t)known->later.count,
                     "date", (json_int_t)known->date, "by_margin", known->by_margin, "extent",
                     (json_int_t)known->extent.count, "power", known->power, "drifts", known->drifts != NULL, "spreads",
                     spreads);
}

static bool spread_from_json(json_t *json, km_spread *spread)
{
    json_int_t features = 0, centres = 0;
    int never_negative = 0;
    if (json_unpack(json, SPREAD, "power", &spread->power, "never_negative", &never_negative, "features", &features,
                    "centres", &centres, "bias", &spread->bias, "least", &spread->least))
        return false;
    spread->never_negative = never_negative;
    spread->maps[KM_OF_THE_POINT].count = (size_t)features;
    spread->maps[KM_OF_THE_PREDICTION].count = 1;
    spread->centres = (km_matrix){(size_t)centres, .columns = (size_t)features + 1};
    return features >= 0;
}

bool km_uncertainty_from_json(json_t *json, km_model *model)
{
    km_uncertainty *known = &model->uncertainty;
    json_int_t residuals = 0, later = 0, date = 0, extent = 0;
    int by_margin = 0, drifts = 0;
    json_t *spreads = NULL;
    if (!json)
        return true;
    if (json_unpack(json, WHOLE, "residuals", &residuals, "later", &later, "date", &date, "by_margin", &by_margin,
                    "extent", &extent, "power", &known->power, "drifts", &drifts, "spreads", &spreads))
        return false;
    const size_t count = json_array_size(spreads);
    known->residuals.count = (size_t)residuals;
    known->later.count = (size_t)later;
    known->date = (size_t)date;
    known->by_margin = by_margin;
    known->extent.count = (size_t)extent;
    known->drifts = drifts ? KM_EXPECTED : NULL;
    known->spreads = count ? km_alloc(&model->arena, count, sizeof(km_spread)) : NULL;
    bool sound = !count || (known->spreads && count == km_uncertain_targets(model));
    for (size_t t = 0; t < count && sound; t++)
        sound = spread_from_json(json_array_get(spreads, t), &known->spreads[t]);
    return sound;
}

bool km_error_sizes_from_json(const json_t *list, km_model *model)
{
    const size_t size = json_array_size(list), targets = km_uncertain_targets(model);
    if (!size)
        return !list;
    if (!targets || size % targets || model->decoder.rule != KM_RULE_VALUES)
        return false;
    const km_residuals sizes = {size / targets, km_alloc(&model->arena, size, sizeof(double))};
    bool sound = sizes.values;
    for (size_t k = 0; k < size && sound; k++) {
        sizes.values[k] = json_number_value(json_array_get(list, k));
        sound = json_is_number(json_array_get(list, k));
    }
    if (sound)
        model->uncertainty.residuals = km_mirror_residuals(&model->arena, sizes, targets);
    return sound;
}
