/* The note before a long fit. A kernel that sleeps once makes the pilot fit slow, on any machine. */
#include "support/problem.h"

#include <kernmach/kernmach.h>

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_bool drowsy;
static bool timing;
static int timings;
static const char *note;

static double sleepy(void *user, const double *x, const double *z, size_t features)
{
    (void)user;
    if (atomic_exchange(&drowsy, false))
        usleep(500000);
    double squares = 0;
    for (size_t k = 0; k < features; k++)
        squares += (x[k] - z[k]) * (x[k] - z[k]);
    return exp(-sqrt(squares / (double)features));
}

/* Cancels the fit itself. */
static bool hear(void *user, km_event event, const char *text, double done)
{
    (void)user;
    (void)done;
    if (event == KM_NOTE && strstr(text, "an exact fit"))
        note = text_of("%s", text);
    const bool was_timing = timing; /* progress is repeated */
    timing = event == KM_PROGRESS && !strcmp(text, "timing a sample");
    drowsy = timing && !was_timing;
    timings += timing;
    return event == KM_PROGRESS && !timing && (timings || *note);
}

static const char *note_within(size_t bytes, size_t rows, size_t columns, const char *method, const char *solver)
{
    const problem source = make_problem((problem){rows, columns});
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *data = NULL;
    km_model *model = NULL;
    note = "";
    timing = false;
    timings = 0;
    km_context_set_threads(ctx, 1);
    km_context_set_memory(ctx, bytes);
    km_context_set_callback(ctx, hear, NULL);
    assert_true(!km_define_kernel(ctx, "sleepy", sleepy, NULL) && !km_options_set(ctx, options, "kernel", "sleepy") &&
                !km_options_set(ctx, options, "method", method) && !km_options_set(ctx, options, "no-tune", NULL) &&
                !km_options_set(ctx, options, "solver", solver) &&
                !km_options_set(ctx, options, "max-iterations", "2") &&
                !km_data_from_numbers(ctx, rows, columns, source.x, NULL, &data));
    km_fit(ctx, data, options, &model);
    km_model_free(model);
    km_data_free(data);
    km_options_free(options);
    km_context_free(ctx);
    return note;
}

static const char *note_before(size_t rows, size_t columns, const char *method)
{
    return note_within(1 << 30, rows, columns, method, "auto");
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

/* Near rows screen off far ones among few columns, but not among many. */
static void a_process_is_announced_only_if_it_is_to_be_exact(void **state)
{
    (void)state;
    const size_t little = 4 << 20; /* so that only the smallest patches are tried */
    assert_contains(note_within(little, 10500, 10, "gp", "auto"), "an exact fit of 10500 rows will take roughly");
    assert_contains(note, "; --solver vecchia");
    assert_contains(note_within(little, 10500, 2, "gp", "auto"), "each point is predicted from");
    assert_int_equal(timings, 0);
}

/* An eighth of the rows take 0.5 s or more. The square would make that 32 s, and the cube 256 s. */
static void a_factor_is_forecast_to_grow_faster_than_the_square(void **state)
{
    (void)state;
    assert_contains(note_within(1 << 30, 5000, 5, "gp", "cholesky"), " minutes;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_long_fit_is_announced_with_a_quicker_way),
                                       cmocka_unit_test(a_process_is_announced_only_if_it_is_to_be_exact),
                                       cmocka_unit_test(a_factor_is_forecast_to_grow_faster_than_the_square)};
    return RUN_IN_FOLDER(tests);
}
