/* A result, as the object that a tool's --json prints. A path is keys and array positions joined by dots:
 * "cv.score", "classes.0". */
#ifndef KERNMACH_REPORT_H
#define KERNMACH_REPORT_H

#include <kernmach/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct km_report km_report;

/* An empty one, for a caller to fill. */
km_status km_report_create(km_context *ctx, km_report **report);
void km_report_free(km_report *report);
/* On one line, with numbers to `digits` (17 reads back exactly). Valid until the next call; NULL if there is no memory.
 */
const char *km_report_json(km_report *report, int digits);
/* NaN if there is no number there; true and false read as 1 and 0. */
double km_report_number(const km_report *report, const char *path);
/* NULL if there is no text there. */
const char *km_report_text(const km_report *report, const char *path);
/* The length of an array; 0 if there is none. */
size_t km_report_count(const km_report *report, const char *path);

/* For callers that add their own: a number, inside the object `group` unless that is NULL; a text; how long a stage
 * took, under "seconds"; and a line of "warnings". */
km_status km_report_add_number(km_context *ctx, km_report *report, const char *group, const char *key, double value);
km_status km_report_add_text(km_context *ctx, km_report *report, const char *key, const char *text);
km_status km_report_add_seconds(km_context *ctx, km_report *report, const char *stage, double seconds);
km_status km_report_add_warning(km_context *ctx, km_report *report, const char *text);

#ifdef __cplusplus
}
#endif

#endif
