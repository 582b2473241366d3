/* The one parallel loop: nested, failing, after a fork, and beside a program's own BLAS. */
#include "support/shell.h"

#include "base/parallel.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ITEMS = 13 };

typedef struct {
    km_context *ctx;
    size_t depth;
    atomic_size_t *leaves;
    atomic_bool in_use[THREADS];
} tree;

static km_status branch(void *argument, size_t first, size_t last, size_t worker)
{
    tree *job = argument;
    km_status status = worker < THREADS && !atomic_exchange(&job->in_use[worker], true) ? KM_OK : KM_EDATA;
    for (size_t i = first; i < last && status == KM_OK; i++)
        if (job->depth)
            status = km_parallel(job->ctx, ITEMS, 2, branch, &(tree){job->ctx, job->depth - 1, job->leaves});
        else
            ++*job->leaves;
    job->in_use[worker % THREADS] = false;
    return status;
}

static bool visits_every_leaf(km_context *ctx)
{
    atomic_size_t leaves = 0;
    return km_parallel(ctx, ITEMS, 1, branch, &(tree){ctx, 2, &leaves}) == KM_OK &&
           leaves == (size_t)ITEMS * ITEMS * ITEMS;
}

static void nested_loops_do_each_item_once_and_share_no_worker(void **state)
{
    for (size_t round = 0; round < 300; round++) {
        km_context_set_threads(*state, 1 + round / 50 % THREADS);
        assert_true(visits_every_leaf(*state));
    }
}

/* Every piece waits until all have started, so this ends only if each has a thread. */
static km_status meet(void *argument, size_t first, size_t last, size_t worker)
{
    atomic_size_t *arrived = argument;
    (void)last;
    (void)worker;
    for (++*arrived; *arrived < THREADS;)
        usleep(100);
    return first == 1                                                                      ? KM_ENUMERIC
           : openblas_get_parallel() != OPENBLAS_THREAD || openblas_get_num_threads() == 1 ? KM_OK
                                                                                           : KM_EDATA;
}

static km_status hold_meeting(km_context *ctx)
{
    atomic_size_t arrived = 0;
    return km_parallel(ctx, THREADS, 1, meet, &arrived);
}

static void sleeping_threads_wake_and_blas_is_left_as_it_was(void **state)
{
    km_context_set_threads(*state, THREADS);
    openblas_set_num_threads(2);
    for (int round = 0; round < 3; round++, usleep(5000))
        assert_int_equal(hold_meeting(*state), KM_ENUMERIC);
    assert_int_equal(openblas_get_num_threads(), 2);
    openblas_set_num_threads(1);
}

static void a_forked_child_gets_threads_of_its_own(void **state)
{
    int status = 1;
#ifdef EMULATED /* QEMU 7.2 aborts when the child of a threaded process starts a thread */
    skip();
#endif
    km_context_set_threads(*state, THREADS);
    assert_true(visits_every_leaf(*state));
    const pid_t child = fork();
    if (!child) {
        alarm(60);
        const bool well = hold_meeting(*state) == KM_ENUMERIC && visits_every_leaf(*state);
        km_context_free(*state);
        _exit(!well);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Each piece holds one of OpenBLAS's buffers for a while, as a long call does. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

static struct {
    atomic_size_t inside, most_inside, done;
} crowd;

static km_status hold_buffer(void *argument, size_t first, size_t last, size_t worker)
{
    (void)argument;
    (void)worker;
    const size_t inside = ++crowd.inside;
    size_t most = crowd.most_inside;
    while (most < inside && !atomic_compare_exchange_weak(&crowd.most_inside, &most, inside))
        ;
    void *buffer = blas_memory_alloc(0);
    usleep(20000);
    blas_memory_free(buffer);
    crowd.inside--;
    crowd.done += last - first;
    return KM_OK;
}

typedef struct {
    km_context *ctx;
    size_t threads;
    pthread_t thread;
    km_status status;
} caller;

enum { INNER_PIECES = 2 };

static km_status hold_buffers(void *argument, size_t first, size_t last, size_t worker)
{
    (void)first;
    (void)last;
    (void)worker;
    return km_parallel(argument, INNER_PIECES, 1, hold_buffer, NULL);
}

static void *call(void *argument)
{
    caller *self = argument;
    self->ctx = km_context_create();
    km_context_set_threads(self->ctx, self->threads);
    self->status = km_parallel(self->ctx, self->threads, 1, hold_buffers, self->ctx);
    km_context_free(self->ctx);
    return NULL;
}

static void many_more_threads_than_blas_has_buffers(void **state)
{
    enum { ALL = 600 };
    static const size_t caller_counts[] = {1, 12, 300};
    static caller callers[ALL];
    const char *setting = strstr(openblas_get_config(), "MAX_THREADS=");
    const size_t pool = setting ? strtoul(strchr(setting, '=') + 1, NULL, 10) : 0;
    (void)state;
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL)
        skip();
    for (size_t k = 0; k < KM_COUNT(caller_counts); k++) {
        crowd.most_inside = crowd.done = 0;
        for (size_t c = 0; c < caller_counts[k]; c++) {
            callers[c].threads = ALL / caller_counts[k];
            assert_int_equal(pthread_create(&callers[c].thread, NULL, call, &callers[c]), 0);
        }
        for (size_t c = 0; c < caller_counts[k]; c++) {
            pthread_join(callers[c].thread, NULL);
            assert_int_equal(callers[c].status, KM_OK);
        }
        assert_int_equal(crowd.done, ALL * INNER_PIECES);
        assert_in_range(crowd.most_inside, THREADS, km_max(2 * pool, 50) - pool);
    }
}

static int start(void **state)
{
    return !(*state = km_context_create());
}

static int stop(void **state)
{
    km_context_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nested_loops_do_each_item_once_and_share_no_worker),
                                       cmocka_unit_test(sleeping_threads_wake_and_blas_is_left_as_it_was),
                                       cmocka_unit_test(a_forked_child_gets_threads_of_its_own),
                                       cmocka_unit_test(many_more_threads_than_blas_has_buffers)};
    return cmocka_run_group_tests(tests, start, stop);
}
