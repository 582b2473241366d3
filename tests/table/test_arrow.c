/* Arrow's structs, filled by hand as the specification lays them out. python/tests/test_types.py has every type. */
#include "support/api.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static int releases;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
    releases++;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
    releases++;
}

#define SCHEMA(...) (&(struct ArrowSchema){__VA_ARGS__, .release = release_schema})
#define BUFFERS(...)                                                                                                   \
    .n_buffers = (int64_t)COUNT(((const void *[]){__VA_ARGS__})), .buffers = (const void *[])                          \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }
#define ARRAY(...) (&(struct ArrowArray){__VA_ARGS__, .release = release_array})

static void assert_row(const km_data *data, size_t row, const char *expected)
{
    char line[200] = "", spare[KM_NUMBER_SIZE];
    for (size_t c = 0; c < km_data_columns(data); c++)
        snprintf(line + strlen(line), sizeof line - strlen(line), "%s|", km_data_cell(data, row, c, spare));
    assert_string_equal(line, expected);
}

static void a_struct_is_a_table(void **state)
{
    (void)state;
    const double sizes[] = {9, 9, 1.5, 9, -INFINITY};
    const uint8_t all_but_fourth = 0x17, truths = 0x0a, codes[] = {0, 1, 0, 1};
    const int32_t offsets[] = {0, 2, 4}, cents[] = {0, -5, 0, 12345};
    const int64_t times[] = {0, -1, 0, 86400000};
    struct ArrowSchema *fields[] = {SCHEMA("g", "size"), SCHEMA("b", "sold"),
                                    SCHEMA("C", "region", .dictionary = SCHEMA("u")), SCHEMA("d:9,2,32", "price"),
                                    SCHEMA("tsm:+05:30", "when")};
    struct ArrowArray *columns[] = {
        ARRAY(4, .null_count = -1, .offset = 1, BUFFERS(&all_but_fourth, sizes)), ARRAY(4, BUFFERS(NULL, &truths)),
        ARRAY(4, BUFFERS(NULL, codes), .dictionary = ARRAY(2, BUFFERS(NULL, offsets, "ZANA"))),
        ARRAY(4, BUFFERS(NULL, cents)), ARRAY(4, BUFFERS(NULL, times))};
    const struct ArrowSchema *schema = SCHEMA("+s", .n_children = COUNT(fields), .children = fields);
    struct ArrowArray *array = ARRAY(3, .offset = 1, BUFFERS(NULL), .n_children = COUNT(columns), .children = columns);
    km_data **data = &new_handles()->data;
    releases = 0;
    OK(km_data_from_arrow(ctx, schema, array, NULL, NULL, data));
    assert_int_equal(releases, 0);
    assert_row(*data, 0, "1.5|True|NA|-0.05|1970-01-01 05:29:59.999000000+05:30|");
    assert_row(*data, 1, "|False|ZA|0.00|1970-01-01 05:30:00+05:30|");
    assert_row(*data, 2, "-inf|True|NA|123.45|1970-01-02 05:30:00+05:30|");
    assert_string_equal(km_data_name(*data, 2), "region");
    assert_true(km_data_is_categorical(*data, 2) && !km_data_is_categorical(*data, 0));
    assert_true(km_data_missing(*data, 1, 0) && !km_data_missing(*data, 0, 2));
    assert_true(km_data_value(*data, 0, 1) == 1 && km_data_value(*data, 2, 3) == 123.45);

    data = &new_handles()->data;
    fields[4]->format = "tsm:Europe/Paris";
    REFUSED(km_data_from_arrow(ctx, schema, array, NULL, NULL, data), "\"when\" has the time zone Europe/Paris");
    fields[4]->format = "+l";
    REFUSED(km_data_from_arrow(ctx, schema, array, NULL, NULL, data), "\"when\" holds nested values");
    array->length = 4;
    REFUSED(km_data_from_arrow(ctx, schema, array, NULL, NULL, data), "\"size\" lacks the buffers or the rows");
    assert_null(*data);
}

/* Counts from 0 to `end`, in chunks of `step`. */
typedef struct {
    int64_t step, end, next;
    int error; /* in place of the end */
    const void *buffers[2];
} counter;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    (void)stream;
    *out = *SCHEMA("s");
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const int16_t counts[] = {0, 1, 2, 3, 4, 5};
    counter *self = stream->private_data;
    self->buffers[1] = counts;
    *out = *ARRAY(self->step, .offset = self->next, .n_buffers = 2, .buffers = self->buffers);
    if (self->next == self->end) {
        out->release = NULL;
        return self->error;
    }
    self->next += self->step;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "the line is down";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    (void)stream;
    fail_msg("a stream is the caller's to release");
}

static km_status read_counters(counter first, counter second, km_data **data)
{
    struct ArrowArrayStream streams[] = {{get_schema, get_next, get_last_error, release_stream, &first},
                                         {get_schema, get_next, get_last_error, release_stream, &second}};
    releases = 0;
    return km_data_from_arrow_streams(ctx, 2, (struct ArrowArrayStream *[]){&streams[0], &streams[1]},
                                      (const char *[]){"a", "b"}, NULL, data);
}

static void streams_stand_side_by_side(void **state)
{
    (void)state;
    km_data **data = &new_handles()->data;
    REFUSED(read_counters((counter){2, 6}, (counter){3, 3, .error = EIO}, data), "the line is down");
    assert_int_equal(releases, 2 + 3 + 1);
    REFUSED(read_counters((counter){2, 6}, (counter){3, 3}, data), "6 and 3");
    OK(read_counters((counter){2, 6}, (counter){3, 6}, data));
    assert_int_equal(releases, 2 + 3 + 2);
    for (size_t row = 0; row < 6; row++)
        assert_true(km_data_value(*data, row, 0) == (double)row && km_data_value(*data, row, 1) == (double)row);
}

static void a_restarted_predictor_scores_only_later_rows(void **state)
{
    (void)state;
    const km_data *rows = data_from("x,class\n0,a\n1,a\n8,b\n9,b\n"), *wrong = data_from("x,class\n0,b\n1,c\n");
    const km_model *model = model_from(rows, options_from("method=svc no-tune"));
    api_handles *used = new_handles(), *fresh = new_handles();
    OK(km_predictor_create(ctx, model, rows, options_from("json"), &used->predictor));
    OK(km_predictor_create(ctx, model, rows, options_from("json"), &fresh->predictor));
    OK(km_predict(used->predictor, wrong));
    km_predictor_restart(used->predictor);
    assert_true(km_predicted_class_index(used->predictor, 0) == SIZE_MAX);
    take_messages();
    for (size_t k = 0; k < 2; k++) {
        api_handles *each = k ? used : fresh;
        OK(km_predict(each->predictor, rows));
        OK(km_predictor_report(each->predictor, &each->report));
        assert_int_equal(km_predicted_class_index(each->predictor, 3), 1);
    }
    assert_string_equal(km_report_json(used->report, 17), km_report_json(fresh->report, 17));
    assert_string_equal(take_messages(), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_struct_is_a_table),
                                       cmocka_unit_test(streams_stand_side_by_side),
                                       cmocka_unit_test(a_restarted_predictor_scores_only_later_rows)};
    return RUN_WITH_CONTEXT(tests);
}
