#include "base/team.h"

#include "base/host.h"
#include "base/serial_blas.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    atomic_size_t count, sleepers;
    pthread_cond_t wake;
} event;

typedef struct km_team {
    pthread_mutex_t lock;
    km_shared_work *open; /* the oldest first */
    event offered;        /* for idle threads: there is new work */
    event changed;        /* for owners: there is new work, or a helper has left some */
    bool stopping;
    unsigned generation;
    size_t count;
    pthread_t threads[];
} km_team;

/* A forked child inherits the team without its threads. */
static atomic_uint generation;

static void count_fork(void)
{
    generation++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* The lock is held for far less time than it takes to sleep and wake. */
static void lock(km_team *team)
{
    enum { TRIES = 200 };
    for (int tried = 0; tried < TRIES; tried++)
        if (!pthread_mutex_trylock(&team->lock))
            return;
    pthread_mutex_lock(&team->lock);
}

/* The caller must not hold the lock. */
static void signal_event(km_team *team, event *target)
{
    target->count++;
    if (target->sleepers) {
        lock(team);
        pthread_cond_broadcast(&target->wake);
        pthread_mutex_unlock(&team->lock);
    }
}

/* Gives up the lock until the event is signalled, or the time `until`, which may be NULL. A solver's loops come
 * microseconds apart, so it polls for a moment before it sleeps, and lets any other process have the core meanwhile. */
static void wait_for_event(km_team *team, event *target, const struct timespec *until)
{
    enum { POLLS_PER_YIELD = 2000 };
    const double polling_seconds = 300e-6, start = km_now();
    const size_t seen = target->count;
    pthread_mutex_unlock(&team->lock);
    for (size_t polls = 1; atomic_load_explicit(&target->count, memory_order_relaxed) == seen; polls++)
        if (polls % POLLS_PER_YIELD == 0 && (sched_yield() || km_now() > start + polling_seconds))
            break;
    lock(team);
    target->sleepers++;
    if (target->count == seen && until)
        pthread_cond_timedwait(&target->wake, &team->lock, until);
    else if (target->count == seen)
        pthread_cond_wait(&target->wake, &team->lock);
    target->sleepers--;
}

static void withdraw(km_team *team, const km_shared_work *work)
{
    for (km_shared_work **link = &team->open; *link; link = &(*link)->next)
        if (*link == work) {
            *link = work->next;
            return;
        }
}

static bool is_part_of(const km_shared_work *work, const km_shared_work *whole)
{
    while (work && work != whole)
        work = work->outer;
    return work == whole;
}

/* Joins the oldest work that is part of `whole`, or with NULL any. False if there is none. */
static bool help(km_team *team, const km_shared_work *whole)
{
    km_shared_work *work = team->open;
    while (work && !(work->joined + 1 < work->most_workers && is_part_of(work, whole)))
        work = work->next;
    if (!work)
        return false;
    const size_t worker = ++work->joined;
    work->busy++;
    pthread_mutex_unlock(&team->lock);
    work->take_part(work, worker);
    lock(team);
    withdraw(team, work);
    work->busy--;
    pthread_mutex_unlock(&team->lock);
    signal_event(team, &team->changed);
    lock(team);
    return true;
}

static void *run_worker(void *argument)
{
    km_team *team = argument;
    lock(team);
    while (!team->stopping)
        if (!help(team, NULL))
            wait_for_event(team, &team->offered, NULL);
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* Starts as many threads as the system grants. They block all signals, which the program's threads then take. */
static km_team *start_team(size_t wanted)
{
    enum { STACK = 4 << 20 };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    km_team *team = calloc(1, sizeof *team + wanted * sizeof *team->threads);
    pthread_attr_t attributes;
    sigset_t all, before;
    if (!team || pthread_attr_init(&attributes)) {
        free(team);
        return NULL;
    }
    pthread_once(&once, watch_forks);
    team->generation = generation;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->offered.wake, NULL);
    pthread_cond_init(&team->changed.wake, NULL);
    pthread_attr_setstacksize(&attributes, STACK);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (team->count < wanted && !pthread_create(&team->threads[team->count], &attributes, run_worker, team))
        team->count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return team;
}

void km_team_stop(km_context *ctx)
{
    km_team *team = ctx->team;
    if (team && team->generation == generation) {
        lock(team);
        team->stopping = true;
        pthread_mutex_unlock(&team->lock);
        signal_event(team, &team->offered);
        for (size_t k = 0; k < team->count; k++)
            pthread_join(team->threads[k], NULL);
        pthread_cond_destroy(&team->offered.wake);
        pthread_cond_destroy(&team->changed.wake);
        pthread_mutex_destroy(&team->lock);
    }
    free(team);
    ctx->team = NULL;
}

static void offer(km_team *team, km_shared_work *work)
{
    km_shared_work **end = &team->open;
    lock(team);
    while (*end)
        end = &(*end)->next;
    *end = work;
    pthread_mutex_unlock(&team->lock);
    signal_event(team, &team->offered);
    signal_event(team, &team->changed);
}

/* The calling thread wakes now and then, since only it can deliver the others' progress. */
static void wait_for_helpers(km_context *ctx, km_team *team, const km_shared_work *work)
{
    enum { WAKE_PERIOD = 50000000, SECOND = 1000000000 };
    lock(team);
    withdraw(team, work);
    while (work->busy) {
        struct timespec until;
        if (help(team, work))
            continue;
        clock_gettime(CLOCK_REALTIME, &until);
        until = (struct timespec){until.tv_sec + (until.tv_nsec + WAKE_PERIOD) / SECOND,
                                  (until.tv_nsec + WAKE_PERIOD) % SECOND};
        wait_for_event(team, &team->changed, &until);
        if (ctx->waiting) {
            pthread_mutex_unlock(&team->lock);
            km_deliver(ctx);
            lock(team);
        }
    }
    pthread_mutex_unlock(&team->lock);
}

void km_team_share(km_context *ctx, km_shared_work *work)
{
    if (ctx->team && ctx->team->generation != generation)
        km_team_stop(ctx);
    if (!ctx->team)
        ctx->team = start_team(km_max(km_blas_admit(km_threads_with_room(ctx->threads)), 1) - 1);
    km_team *team = ctx->team;
    if (team)
        offer(team, work);
    work->take_part(work, 0);
    if (team)
        wait_for_helpers(ctx, team, work);
}
