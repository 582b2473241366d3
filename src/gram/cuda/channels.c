/* Shares the device's channels among the process's threads, however few of them fit in its memory. */
#include "gram/cuda/resident.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static size_t in_use;

km_status km_channel_begin(km_context *ctx, km_taken_channel *channel)
{
    pthread_mutex_lock(&lock);
    const char *cause = km_channel_take(channel);
    while (cause && in_use) {
        pthread_cond_wait(&returned, &lock);
        cause = km_channel_take(channel);
    }
    if (!cause)
        in_use++;
    pthread_mutex_unlock(&lock);
    return km_device_status(ctx, cause);
}

/* All the waiting threads wake, since after a lasting fault of the device each must learn of it. */
void km_channel_end(km_taken_channel *channel)
{
    if (!*channel)
        return;
    pthread_mutex_lock(&lock);
    km_channel_return(*channel);
    in_use--;
    pthread_cond_broadcast(&returned);
    pthread_mutex_unlock(&lock);
}
