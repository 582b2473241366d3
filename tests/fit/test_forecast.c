/* The note before a long fit. A kernel that sleeps once makes the pilot fit slow, on any machine. */
#include "support/problem.h"

#include <kernmach/kernmach.h>

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_bool drowsy;
static bool timing;
static const char *note;

static double sleepy(void *user, const double *x, const double *z, size_t features)
{
    (void)user;
    (void)features;
    if (atomic_exchange(&drowsy, false))
        usleep(500000);
    return x[0] * z[0];
}

/* Cancels the fit itself. */
static bool hear(void *user, km_event event, const char *text, double done)
{
    (void)user;
    (void)done;
    if (event == KM_NOTE && strstr(text, "will take"))
        note = text_of("%s", text);
    const bool was_timing = timing; /* progress is repeated */
    timing = event == KM_PROGRESS && !strcmp(text, "timing a sample");
    drowsy = timing && !was_timing;
    return event == KM_PROGRESS && !timing;
}

static const char *note_before(size_t rows, size_t columns, const char *method)
{
    const problem source = make_problem((problem){rows, columns});
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *data = NULL;
    km_model *model = NULL;
    note = "";
    timing = false;
    km_context_set_threads(ctx, 1);
    km_context_set_callback(ctx, hear, NULL);
    assert_true(!km_define_kernel(ctx, "sleepy", sleepy, NULL) && !km_options_set(ctx, options, "kernel", "sleepy") &&
                !km_options_set(ctx, options, "method", method) && !km_options_set(ctx, options, "no-tune", NULL) &&
                !km_data_from_numbers(ctx, rows, columns, source.x, NULL, &data));
    km_fit(ctx, data, options, &model);
    km_model_free(model);
    km_data_free(data);
    km_options_free(options);
    km_context_free(ctx);
    return note;
}

static void a_long_fit_is_announced_with_a_quicker_way(void **state)
{
    (void)state;
    assert_contains(note_before(5000, 5, "krr"), "an exact fit of 5000 rows will take roughly");
    assert_contains(note, "; --nystrom 2000");
    assert_contains(note_before(5000, 5, "lms"), "--method krr --nystrom 2000");
    assert_contains(note_before(5000, 2, "krr"), "--method gp predicts from neighbours");
    assert_string_equal(note_before(300, 5, "krr"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_long_fit_is_announced_with_a_quicker_way)};
    return RUN_IN_FOLDER(tests);
}
