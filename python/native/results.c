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
