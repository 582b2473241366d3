#include "api/failing_allocator.h"

#include "support/problem.h"

#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CALLERS = 10,               /* frames that tell allocations apart: enough to reach past the arena, or Jansson */
    STRIDE = 251,               /* samples the later passes of loops; a prime, so as not to keep step with one */
    MOST_CHAINS = 1 << 16,      /* a power of two */
    MOST_ALLOCATIONS = 1 << 20, /* in one job */
};

/* The jobs run in child processes, so that a crash is counted and the rest go on. This is shared with them. */
static struct {
    uint64_t chains[MOST_CHAINS], result;
    bool chosen[MOST_ALLOCATIONS];
    void *callers[CALLERS]; /* of the allocation that failed last */
    size_t chain_count, allocations, failing, refusals, faults;
} * shared;

static enum { IDLE, COUNTING, FAILING } mode;
static bool try_all, parsing_json;
static size_t made;

/* cmocka's handlers would go on to the next test inside a child, so a child puts back those that it replaced. */
static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
static struct sigaction handlers[COUNT(crashes)];

static uint64_t hash(uint64_t sum, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3; /* FNV-1a */
    return sum;
}

static bool has_new_callers(void)
{
    void *callers[CALLERS] = {0};
    backtrace(callers, CALLERS);
    const uint64_t chain = hash(1, callers, sizeof callers);
    size_t slot = (chain >> 32) % MOST_CHAINS;
    while (shared->chains[slot] && shared->chains[slot] != chain)
        slot = (slot + 1) % MOST_CHAINS;
    if (shared->chains[slot])
        return false;
    if (++shared->chain_count == MOST_CHAINS)
        abort();
    shared->chains[slot] = chain;
    return true;
}

static bool must_fail(void)
{
    if (mode == IDLE)
        return false;
    const size_t number = made++;
    if (number >= MOST_ALLOCATIONS)
        abort();
    if (mode == COUNTING)
        shared->chosen[number] = try_all || has_new_callers() || number % STRIDE == 0;
    if (mode == COUNTING || number != shared->failing)
        return false;
    backtrace(shared->callers, CALLERS);
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
int __real_vasprintf(char **text, const char *format, va_list arguments);
json_t *__real_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error);

/* Jansson 2.14's parser drops a character or crashes if its token buffer cannot double, and no caller can prevent it.
 * So while it runs, allocations of that buffer's sizes are spared. */
json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error)
{
    parsing_json = true;
    json_t *root = __real_json_loadb(text, size, flags, error);
    parsing_json = false;
    return root;
}

void *__wrap_malloc(size_t size)
{
    const bool spared = parsing_json && !(size & (size - 1));
    return !spared && must_fail() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return must_fail() ? NULL : __real_realloc(old, size);
}

int __wrap_vasprintf(char **text, const char *format, va_list arguments)
{
    return must_fail() ? -1 : __real_vasprintf(text, format, arguments);
}
/* NOLINTEND(bugprone-reserved-identifier) */

bool start_failing_allocator(void)
{
    const char *extent = getenv("KERNMACH_ALLOCATIONS");
    try_all = extent && !strcmp(extent, "all");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    for (size_t k = 0; k < COUNT(crashes); k++)
        sigaction(crashes[k], NULL, &handlers[k]);
    json_set_alloc_funcs(__wrap_malloc, free);
    return true;
}

/* addr2line reads the callers' addresses. */
static void report_fault(const char *what)
{
    fprintf(stderr, "without allocation %zu: %s\n", shared->failing, what);
    backtrace_symbols_fd(shared->callers, CALLERS, STDERR_FILENO);
    shared->faults++;
}

void judge_run(const km_context *ctx, km_status status, const char *bytes, size_t size)
{
    const uint64_t result = hash(1, bytes, size);
    if (mode == COUNTING) {
        shared->allocations = made;
        shared->result = result;
    }
    if (mode == FAILING && status == KM_EMEMORY)
        shared->refusals++;
    else if (status != KM_OK)
        report_fault(km_context_error(ctx));
    else if (result != shared->result)
        report_fault("success, but another result");
}

static void count_allocations(job_runner *runner, const void *job)
{
    mode = COUNTING;
    made = 0;
    runner(job);
}

static void fail_the_rest(job_runner *runner, const void *job)
{
    mode = FAILING;
    for (; shared->failing < shared->allocations; shared->failing++)
        if (shared->chosen[shared->failing]) {
            made = 0;
            runner(job);
        }
}

/* False if the child crashed, or LeakSanitizer spoke at its exit. */
static bool in_child(void (*action)(job_runner *, const void *), job_runner *runner, const void *job)
{
    int status = 0;
    fflush(NULL);
    const pid_t child = fork();
    if (!child) {
        for (size_t k = 0; k < COUNT(crashes); k++)
            sigaction(crashes[k], &handlers[k], NULL);
        action(runner, job);
        mode = IDLE;
        exit(0);
    }
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) && !WEXITSTATUS(status);
}

void assert_survives_each_failure(job_runner *runner, const void *job)
{
    shared->failing = shared->refusals = shared->faults = 0;
    assert_true(in_child(count_allocations, runner, job) && !shared->faults);
    for (; shared->failing < shared->allocations; shared->failing++)
        if (!in_child(fail_the_rest, runner, job)) {
            if (shared->failing == shared->allocations)
                fail_msg("memory leaked");
            report_fault("a crash");
        }
    assert_int_equal(shared->faults, 0);
    assert_true(shared->refusals > 0);
}
