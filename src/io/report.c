#include "io/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void km_report_clear(km_report *report)
{
    json_decref(report->root);
    free(report->text);
    *report = (km_report){0};
}

void km_report_free(km_report *report)
{
    if (report)
        km_report_clear(report);
    free(report);
}

void km_put(km_report *report, const char *key, json_t *value)
{
    if (json_object_set_new(report->root, key, value))
        km_report_clear(report);
}

km_status km_report_hand_over(km_context *ctx, km_report *built, km_report **report)
{
    km_put(built, "warnings", json_array());
    *report = built->root ? malloc(sizeof **report) : NULL;
    if (!*report)
        return km_out_of_memory(ctx);
    **report = *built;
    *built = (km_report){0};
    return KM_OK;
}

km_status km_report_create(km_context *ctx, km_report **report)
{
    KM_REPORT(empty);
    return km_report_hand_over(ctx, &empty, report);
}

json_t *km_json_number(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 1e15 ? json_integer((json_int_t)value) : json_real(value);
}

json_t *km_json_count(size_t count)
{
    return json_integer((json_int_t)count);
}

json_t *km_json_push(json_t *array, json_t *item)
{
    if (!json_array_append_new(array, item))
        return array;
    json_decref(array);
    return NULL;
}

json_t *km_json_numbers(const double *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = km_json_push(array, km_json_number(values[i]));
    return array;
}

char *km_json_text(const json_t *value, size_t flags)
{
    const size_t size = json_dumpb(value, NULL, 0, flags);
    char *text = size ? calloc(size + 1, 1) : NULL;
    if (text && json_dumpb(value, text, size, flags) == size)
        return text;
    free(text);
    return NULL;
}

const char *km_report_json(km_report *report, int digits)
{
    free(report->text);
    return report->text = km_json_text(report->root, JSON_REAL_PRECISION((size_t)digits));
}

static json_t *follow(const km_report *report, const char *path)
{
    json_t *at = report->root;
    while (at && *path) {
        const size_t length = strcspn(path, ".");
        at = json_is_array(at) ? json_array_get(at, strtoul(path, NULL, 10)) : json_object_getn(at, path, length);
        path += length + (path[length] != '\0');
    }
    return at;
}

double km_report_number(const km_report *report, const char *path)
{
    const json_t *value = follow(report, path);
    return json_is_number(value)    ? json_number_value(value)
           : json_is_boolean(value) ? (double)json_is_true(value)
                                    : (double)NAN;
}

const char *km_report_text(const km_report *report, const char *path)
{
    return json_string_value(follow(report, path));
}

size_t km_report_count(const km_report *report, const char *path)
{
    return json_array_size(follow(report, path));
}

static km_status add(km_context *ctx, km_report *report, const char *group, const char *key, json_t *value)
{
    if (group && !json_object_get(report->root, group))
        km_put(report, group, json_object());
    json_t *object = group ? json_object_get(report->root, group) : report->root;
    return json_object_set_new(object, key, value) ? km_out_of_memory(ctx) : KM_OK;
}

km_status km_report_add_number(km_context *ctx, km_report *report, const char *group, const char *key, double value)
{
    return add(ctx, report, group, key, km_json_number(value));
}

km_status km_report_add_text(km_context *ctx, km_report *report, const char *key, const char *text)
{
    return add(ctx, report, NULL, key, json_string(text));
}

km_status km_report_add_seconds(km_context *ctx, km_report *report, const char *stage, double seconds)
{
    return add(ctx, report, "seconds", stage, json_real(seconds));
}

km_status km_report_add_warning(km_context *ctx, km_report *report, const char *text)
{
    return json_array_append_new(follow(report, "warnings"), json_string(text)) ? km_out_of_memory(ctx) : KM_OK;
}
