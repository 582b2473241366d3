/* A prediction and its results in one call, where Python would make one for each number. */
#include <kernmach/model.h>

/* Fills in `width` numbers of each row from the column `first` on, and the classes unless they are NULL. The predictor
 * is then as it was. */
km_status km_python_predict(km_predictor *predictor, const km_data *data, size_t first, size_t width, double *numbers,
                            size_t *classes)
{
    km_report *report = NULL;
    km_status status = km_predict(predictor, data);
    if (status == KM_OK)
        status = km_predictor_report(predictor, &report); /* which warns of odd rows */
    for (size_t row = 0; row < km_predicted_rows(predictor); row++) {
        for (size_t column = first; column < first + width; column++)
            *numbers++ = km_predicted_number(predictor, row, column);
        if (classes)
            classes[row] = km_predicted_class_index(predictor, row);
    }
    km_report_free(report);
    km_predictor_restart(predictor);
    return status;
}

/* Fills in each row's baseline, its rest, and the first of its `most` places for reasons. */
void km_python_reasons(const km_predictor *predictor, size_t target, size_t most, double *baselines, size_t *columns,
                       double *contributions, double *rests)
{
    for (size_t row = 0; row < km_predicted_rows(predictor); row++) {
        baselines[row] = km_predicted_baseline(predictor, row, target);
        km_predicted_reasons(predictor, row, target, most, columns + row * most, contributions + row * most,
                             rests + row);
    }
}

/* The value at an index of sparse data. */
double km_python_item(const km_data *data, size_t row, size_t index)
{
    const uint32_t *indices = NULL;
    const double *values = NULL;
    for (size_t k = km_data_items(data, row, &indices, &values); k--;)
        if (indices[k] == index)
            return values[k];
    return 0;
}

/* One more than the largest index of sparse data. */
size_t km_python_index_end(const km_data *data)
{
    const uint32_t *indices = NULL;
    const double *values = NULL;
    size_t end = 0;
    for (size_t row = 0; row < km_data_rows(data); row++) {
        const size_t count = km_data_items(data, row, &indices, &values);
        if (count && indices[count - 1] >= end)
            end = (size_t)indices[count - 1] + 1;
    }
    return end;
}
