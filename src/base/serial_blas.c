#include "base/serial_blas.h"

#include "base/context.h"

#include <cblas.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* OpenBLAS exports its allocator, but declares it in no installed header. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    pthread_cond_t vacancy;
    size_t users, most_users, waiters; /* threads within a scope; their limit; threads that wait to enter one */
    int callers_threads;               /* what the program had set */
    atomic_size_t buffers;
    int (*get_openmp_threads)(void); /* both NULL unless it is the OpenMP build */
    void (*set_openmp_threads)(int);
} blas = {PTHREAD_ONCE_INIT, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static _Thread_local size_t depth;
static _Thread_local int callers_openmp_threads;

enum { LEAST_BUFFERS = 50 }; /* that any build of OpenBLAS has */

static void lock(void)
{
    pthread_mutex_lock(&blas.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&blas.lock);
}

/* Only the thread that forked is in the child. */
static void forget_other_threads(void)
{
    blas.users = depth > 0;
    blas.waiters = 0;
    pthread_cond_init(&blas.vacancy, NULL);
    unlock();
}

/* OpenBLAS has max(50, 2 MAX_THREADS) buffers, and crashes past them (OpenBLAS issue 4216). Each call in progress holds
 * one, and so does each thread of its own pool, of which there may be MAX_THREADS. */
static size_t count_spare_buffers(void)
{
    static const char key[] = "MAX_THREADS=";
    const char *setting = strstr(openblas_get_config(), key);
    const size_t pool = setting ? strtoul(setting + strlen(key), NULL, 10) : 0;
    return km_max(2 * pool, LEAST_BUFFERS) - pool;
}

static void prepare(void)
{
    pthread_atfork(lock, unlock, forget_other_threads);
    blas.most_users = count_spare_buffers();
    if (openblas_get_parallel() == OPENBLAS_OPENMP) {
        *(void **)&blas.get_openmp_threads = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
        *(void **)&blas.set_openmp_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    }
}

/* With the lock held. A thread that would not wait gives way to those that do. */
static bool find_vacancy(bool waits)
{
    if (!waits)
        return blas.users + blas.waiters < blas.most_users;
    blas.waiters++;
    while (blas.users >= blas.most_users)
        pthread_cond_wait(&blas.vacancy, &blas.lock);
    blas.waiters--;
    return true;
}

bool km_enter_serial_blas(bool waits)
{
    if (depth) {
        depth++;
        return true;
    }
    pthread_once(&blas.once, prepare);
    lock();
    const bool entered = find_vacancy(waits);
    if (entered && !blas.users++ && !blas.set_openmp_threads) {
        blas.callers_threads = openblas_get_num_threads();
        if (blas.callers_threads > 1)
            openblas_set_num_threads(1);
    }
    unlock();
    if (entered && blas.set_openmp_threads) {
        callers_openmp_threads = blas.get_openmp_threads();
        blas.set_openmp_threads(1);
    }
    depth = entered;
    return entered;
}

void km_leave_serial_blas(const bool *entered)
{
    if (!*entered || --depth)
        return;
    if (blas.set_openmp_threads)
        blas.set_openmp_threads(callers_openmp_threads);
    lock();
    if (!--blas.users && blas.callers_threads > 1)
        openblas_set_num_threads(blas.callers_threads);
    if (blas.waiters)
        pthread_cond_signal(&blas.vacancy);
    unlock();
}

static bool can_map(size_t bytes)
{
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && !munmap(trial, bytes);
}

/* Under ulimit -v, a call that cannot map its buffer never returns, and nothing can interrupt it. OpenBLAS keeps a
 * buffer once it has mapped it, so they are mapped here, while a lack of room can still be an error. A thread past the
 * first must leave room for the data too. The serial build shares its buffers without a lock, so it serves one thread.
 */
size_t km_blas_admit(size_t threads)
{
    enum { ROOM_FOR_ANOTHER = 3 };
    void *held[LEAST_BUFFERS];
    pthread_once(&blas.once, prepare);
    threads = openblas_get_parallel() == OPENBLAS_SEQUENTIAL ? 1 : km_min(threads, blas.most_users);
    if (blas.buffers >= km_min(threads, LEAST_BUFFERS))
        return threads;
    lock();
    const size_t others = blas.users - (depth > 0); /* which may each hold a buffer now */
    const size_t wanted = km_min(km_min(threads, LEAST_BUFFERS), blas.most_users - others);
    size_t count = 0;
    while (count < wanted && (count < blas.buffers || can_map((size_t)KM_BLAS_BUFFER * (count ? ROOM_FOR_ANOTHER : 1))))
        held[count++] = blas_memory_alloc(0);
    for (size_t k = 0; k < count; k++)
        blas_memory_free(held[k]);
    blas.buffers = km_max(blas.buffers, count);
    unlock();
    return count == wanted ? threads : count;
}

size_t km_blas_buffers(void)
{
    return blas.buffers;
}
