/* The linker sends the library's allocations here, and Jansson is told to. A job is run once to count them, and then
 * once for each that is to fail: the first from each new chain of callers and a sample of the rest, or with
 * KERNMACH_ALLOCATIONS=all every one. */
#ifndef TESTS_FAILING_ALLOCATOR_H
#define TESTS_FAILING_ALLOCATOR_H

#include <kernmach/kernmach.h>

/* Runs a job, calls judge_run, and frees all that it made. */
typedef void job_runner(const void *job);

/* Call it before cmocka installs its signal handlers. */
bool start_failing_allocator(void);
/* A run must give KM_EMEMORY, or the bytes that the first run gave. */
void judge_run(const km_context *ctx, km_status status, const char *bytes, size_t size);
void assert_survives_each_failure(job_runner *runner, const void *job);

#endif
