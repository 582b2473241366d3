#include "model/formats/label_order.h"

#include "io/report.h"

void km_order_labels(km_model *model, const size_t *first_rows)
{
    const km_levels *classes = &model->schema.classes;
    uint32_t *places = model->decoder.label_places = km_alloc(&model->arena, classes->count, sizeof *places);
    const bool signs = classes->count == 2 && classes->numbers[0] == -1 && classes->numbers[1] == 1;
    for (size_t c = 0; places && c < classes->count; c++)
        for (size_t other = 0; other < classes->count; other++)
            places[c] += signs ? other > c
                               : first_rows[other] < first_rows[c] || (first_rows[other] == first_rows[c] && other < c);
}

km_model km_in_label_order(const km_model *model)
{
    km_model view = *model;
    if (model->decoder.label_places)
        view.decoder.places = model->decoder.label_places;
    return view;
}

json_t *km_label_places_to_json(const km_decoder *decoder)
{
    json_t *list = json_array();
    for (size_t c = 0; c < decoder->classes; c++)
        list = km_json_push(list, km_json_count(decoder->label_places[c]));
    return list;
}

bool km_label_places_from_json(km_arena *arena, const json_t *list, km_decoder *decoder)
{
    if (!list)
        return true;
    decoder->label_places = km_alloc(arena, decoder->classes, sizeof *decoder->label_places);
    for (size_t c = 0; decoder->label_places && c < decoder->classes; c++) {
        const json_t *item = json_array_get(list, c);
        if (!json_is_integer(item) || (size_t)json_integer_value(item) >= decoder->classes)
            return false;
        decoder->label_places[c] = (uint32_t)json_integer_value(item);
    }
    return decoder->classes && json_array_size(list) == decoder->classes;
}
