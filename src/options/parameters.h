/* Checked option values, by what they steer. options/table.c documents and fills them. A number with no value is NaN,
 * a count with none is KM_UNSET, text with none is NULL, and a choice with no default has 0 for none. */
#ifndef KM_OPTIONS_PARAMETERS_H
#define KM_OPTIONS_PARAMETERS_H

#include "columns/schema.h"
#include "io/output.h"

typedef enum { KM_MISSING_MEAN, KM_MISSING_DROP, KM_MISSING_ERROR } km_missing;

/* How a file is read, and what its columns mean. */
typedef struct {
    const char *format, *encoding, *separator, *decimal;
    const char *missing_codes, *date_format;
    const char *labels, *classes; /* a path; and NAME=FILE on each line */
    bool is_label_file;           /* it is the file of --labels that is read, where an npy array may hold text */
    bool pairs_rows;              /* the rows go with those of another file, so the reader lists the empty ones */
    size_t skip;
    bool header, no_header;
    const char *target, *ignore, *categorical, *weight, *errors, *group, *time, *increasing,
        *decreasing;           /* lists of columns */
    const km_schema *features; /* NULL, or a model's, whose features are taken as they are */
    bool classify;
    km_scale scale;
    const struct km_ranges *ranges; /* NULL, or those of --scale-from */
    const char *save_scale;
    km_missing missing;
} km_read_parameters;

static inline bool km_uses_range_file(const km_read_parameters *parameters)
{
    return parameters->ranges || parameters->save_scale;
}

/* The kernel: an expression, or libsvm's number for one, and the defaults that libsvm's flags replace. */
typedef struct {
    const char *source, *inherited; /* the second is a model's, and serves if there is no first */
    size_t libsvm_type, degree;
    double gamma, coef0;
} km_kernel_parameters;

typedef enum { KM_NO_DECISION, KM_DECISION_BY_PAIR, KM_DECISION_BY_CLASS } km_decision;
typedef enum { KM_EITHER_WAY, KM_UPWARDS, KM_DOWNWARDS } km_direction;
typedef enum { KM_STOP_AT_ERROR, KM_BLANK_ON_ERROR } km_on_error;
typedef enum { KM_NATIVE_MODEL, KM_LIBSVM_MODEL } km_model_format;
typedef enum { KM_AS_ITS_NAME_SAYS, KM_AS_CSV, KM_AS_NPY, KM_AS_LIBSVM } km_matrix_format;

/* What is written, and how. */
typedef struct {
    const char *path, *scores, *cv_predictions, *keep, *quantiles;
    size_t digits, samples, top, row;
    double interval;
    km_decision decision;
    km_direction direction;
    km_on_error on_error;
    km_spreadsheet spreadsheet;
    km_model_format model_format;
    km_matrix_format matrix_format;
    bool json, cv_details, std, terms, explain, center, libsvm_probability;
} km_output_parameters;

#endif
