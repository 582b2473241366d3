/* For tests of the public calls: one context, and handles that are freed when the group of tests ends. */
#ifndef TESTS_API_H
#define TESTS_API_H

#include "support/shell.h"

#include <kernmach/kernmach.h>

#define RUN_WITH_CONTEXT(tests) cmocka_run_group_tests(tests, start_api, end_api)

#define OK(call)                                                                                                       \
    do {                                                                                                               \
        if ((call) != KM_OK)                                                                                           \
            fail_msg("%s", km_context_error(ctx));                                                                     \
    } while (0)

#define REFUSED(call, words)                                                                                           \
    do {                                                                                                               \
        assert_int_not_equal((call), KM_OK);                                                                           \
        assert_contains(km_context_error(ctx), (words));                                                               \
    } while (0)

extern km_context *ctx;

/* These enter and leave the test's folder too. */
int start_api(void **state);
int end_api(void **state);

/* Room for handles, of which those that are set are freed by end_api. */
typedef struct api_handles {
    struct api_handles *next;
    km_options *options;
    km_data *data;
    km_arrays *arrays;
    km_model *model;
    km_reader *reader;
    km_predictor *predictor;
    km_array_predictor *array_predictor;
    km_operator *matrix;
    km_output *output;
    km_report *report;
} api_handles;

api_handles *new_handles(void);
/* From words such as "method=krr tune". */
FORMAT(1) const km_options *options_from(const char *format, ...);
/* As km_data_from_bytes reads it. */
const km_data *data_from(const char *text);
const km_model *model_from(const km_data *data, const km_options *options);

/* The notes and warnings since the last call, each on a line. */
const char *take_messages(void);

#endif
