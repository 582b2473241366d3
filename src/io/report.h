/* Builds JSON reports. A value whose allocation failed is NULL. Putting it in a report marks the report as failed, so
 * that one check at km_report_hand_over is enough. */
#ifndef KM_IO_REPORT_H
#define KM_IO_REPORT_H

#include "base/context.h"

#include <kernmach/report.h>

#include <jansson.h>

struct km_report {
    json_t *root; /* NULL after a failed allocation */
    char *text;
};

/* Declares a report that is freed on leaving the scope, unless it was handed over. */
#define KM_REPORT(name) km_report name __attribute__((cleanup(km_report_clear))) = {json_object(), NULL}

void km_report_clear(km_report *report);
/* Takes the value's reference. */
void km_put(km_report *report, const char *key, json_t *value);
km_status km_report_hand_over(km_context *ctx, km_report *built, km_report **report);

/* An integer if it is whole, and null if it is not finite. */
json_t *km_json_number(double value);
json_t *km_json_count(size_t count);
json_t *km_json_numbers(const double *values, size_t count);
/* Takes both references, and returns the array with the item added. */
json_t *km_json_push(json_t *array, json_t *item);
/* As json_dumps, which in Jansson 2.14 drops part of a key if its buffer cannot grow. The caller frees it. */
char *km_json_text(const json_t *value, size_t flags);

#endif
