/* The CUDA runtime's side of device.h. Channels belong to the process, as the device does, and last as long. */
#include "gram/cuda/channel.cuh"
#include "gram/cuda/narrow_product.cuh"
#include "gram/cuda/tensor_tile.cuh"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

namespace
{

pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
stream_channel *idle;

pthread_once_t driver_once = PTHREAD_ONCE_INIT, pool_once = PTHREAD_ONCE_INIT;
decltype(&cuCtxGetCurrent) get_context;
decltype(&cuCtxSetCurrent) set_context;

/* Without a driver they stay null, and the runtime's first call says what is wrong. */
void find_driver()
{
    if (void *driver = dlopen("libcuda.so.1", RTLD_LAZY)) {
        FIND(driver, get_context, cuCtxGetCurrent);
        FIND(driver, set_context, cuCtxSetCurrent);
    }
}

/* Unlike cudaFree, returning memory to a pool waits for no other thread's work. A pool that holds more than it
 * keeps gives back all that is idle, each time, so large blocks stay out of it. */
constexpr size_t MOST_POOLED_BYTES = 64 << 20;
cudaMemPool_t pool;
cudaError_t pool_error;

void create_pool()
{
    uint64_t kept_bytes = 1 << 30; /* when idle */
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    if (!(pool_error = cudaMemPoolCreate(&pool, &properties)))
        pool_error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
}

const char *furnish(stream_channel *channel)
{
    TRY(cudaMalloc(&channel->device, sizeof *channel->device));
    TRY(cudaMallocHost(&channel->host, sizeof *channel->host));
    TRY(cudaStreamCreateWithFlags(&channel->stream, cudaStreamNonBlocking));
    channel->sent = channel->host->sent;
    channel->received = channel->host->received;
    return nullptr;
}

/* Enough blocks to fill a large GPU several times over. They follow from the sizes alone, and so do the sums. */
dim3 grid_for(const km_piece &piece, unsigned block_columns, size_t result_bytes)
{
    constexpr unsigned ENOUGH_BLOCKS = 4096;
    const unsigned across = pieces(piece.column_count, block_columns), down = pieces(piece.row_count, TILE);
    const unsigned affordable = piece.outputs ? static_cast<unsigned>(RESULT_BYTES / result_bytes) : down;
    return {across, min(min(down, affordable), pieces(ENOUGH_BLOCKS, across))};
}

struct launch {
    void (*kernel)(km_device_program, device_piece);
    unsigned threads = THREADS, columns = TILE; /* of a block */
};

template <typename way> launch launch_for(size_t outputs)
{
    return {!outputs ? store_entries<way> : outputs == 1 ? sum_one_output<way> : sum_many_outputs<way>};
}

launch launch_for(const km_device_program &program, size_t outputs)
{
    const unsigned features = program.steps[0].features;
    const bool lone = program.count == 1 && program.steps[0].kind == KM_STEP_MEASURE;
    if (program.norms[0] && features > 16)
        return launch_for<tensor_gaussian>(outputs);
    if (program.norms[0] && outputs == 1)
        return {features > 8 ? sum_narrow<16> : sum_narrow<8>, NARROW_THREADS, NARROW_COLUMNS};
    if (program.precision == KM_SINGLE)
        return lone ? launch_for<interpreter<float, true>>(outputs) : launch_for<interpreter<float, false>>(outputs);
    return lone ? launch_for<interpreter<double, true>>(outputs) : launch_for<interpreter<double, false>>(outputs);
}

} // namespace

device_scope::device_scope()
{
    pthread_once(&driver_once, find_driver);
    restores = get_context && set_context && get_context(&outer) != CUDA_ERROR_DEINITIALIZED;
    error = cudaSetDevice(0);
}

device_scope::~device_scope()
{
    if (restores)
        set_context(outer);
}

const char *km_device_open(void)
{
    cudaFuncAttributes attributes;
    ENTER_DEVICE;
    TRY(cudaFuncGetAttributes(&attributes, add_shares)); /* fails if the build has no code for this GPU */
    pthread_once(&pool_once, create_pool);
    TRY(pool_error);
    return nullptr;
}

const char *km_device_memory(size_t *total_bytes, size_t *free_bytes)
{
    uint64_t held = 0, used = 0;
    ENTER_DEVICE;
    TRY(cudaMemGetInfo(free_bytes, total_bytes));
    TRY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &held));
    TRY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    *free_bytes += held > used ? held - used : 0;
    return nullptr;
}

const char *km_device_allocate(size_t bytes, void **memory)
{
    *memory = nullptr;
    ENTER_DEVICE;
    if (bytes > MOST_POOLED_BYTES)
        return cause_of(cudaMalloc(memory, bytes));
    TRY(cudaMallocFromPoolAsync(memory, bytes, pool, cudaStreamLegacy));
    TRY(cudaStreamSynchronize(cudaStreamLegacy));
    return nullptr;
}

void km_device_free(void *memory)
{
    const device_scope scope;
    cudaFreeAsync(memory, cudaStreamLegacy);
    cudaStreamSynchronize(cudaStreamLegacy);
}

const char *km_channel_take(km_channel **channel)
{
    *channel = nullptr;
    pthread_mutex_lock(&idle_lock);
    if ((*channel = idle))
        idle = idle->next;
    pthread_mutex_unlock(&idle_lock);
    if (*channel)
        return nullptr;
    ENTER_DEVICE;
    auto *fresh = static_cast<stream_channel *>(calloc(1, sizeof(stream_channel)));
    if (!fresh)
        return cause_of(cudaErrorMemoryAllocation);
    if (const char *cause = furnish(fresh)) {
        cudaFree(fresh->device);
        cudaFreeHost(fresh->host);
        free(fresh);
        return cause;
    }
    *channel = fresh;
    return nullptr;
}

void km_channel_return(km_channel *channel)
{
    auto *own = static_cast<stream_channel *>(channel);
    pthread_mutex_lock(&idle_lock);
    own->next = idle;
    idle = own;
    pthread_mutex_unlock(&idle_lock);
}

const char *km_channel_upload(km_channel *channel, void *to, const void *from, size_t bytes)
{
    ENTER_CHANNEL(own, channel);
    TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, own->stream));
    return finish(own);
}

const char *km_channel_download(km_channel *channel, void *to, const void *from, size_t bytes)
{
    ENTER_CHANNEL(own, channel);
    TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, own->stream));
    return finish(own);
}

const char *km_channel_compute(km_channel *channel, const km_device_program *program, km_piece piece, bool *finite)
{
    ENTER_CHANNEL(own, channel);
    const bool has_ids = piece.out && piece.outputs, stores = piece.out && !piece.outputs;
    /* The weights, the rows and the ids travel together. */
    const size_t rows_at = piece.row_count * piece.outputs * sizeof(double),
                 ids_at = rows_at + piece.row_count * sizeof(uint32_t),
                 sent_bytes = ids_at + (has_ids ? 0 : piece.column_count * sizeof(uint32_t));
    memcpy(own->host->sent + rows_at, piece.rows, ids_at - rows_at);
    memcpy(own->host->sent + ids_at, piece.ids, sent_bytes - ids_at);
    own->host->failed = false;
    TRY(send(own, sent_bytes));

    const device_piece there = {reinterpret_cast<const uint32_t *>(own->device->sent + rows_at),
                                has_ids ? piece.ids : reinterpret_cast<const uint32_t *>(own->device->sent + ids_at),
                                reinterpret_cast<const double *>(own->device->sent),
                                static_cast<unsigned>(piece.row_count),
                                static_cast<unsigned>(piece.column_count),
                                static_cast<unsigned>(piece.outputs),
                                stores ? piece.out : own->device->results,
                                stores ? piece.stride : piece.column_count,
                                &own->host->failed};
    const unsigned sums = there.outputs * there.column_count;
    const size_t result_bytes =
        sums ? sums * sizeof(double) : piece.row_count * piece.column_count * km_real_size(program->precision);
    const launch chosen = launch_for(*program, piece.outputs);
    const dim3 grid = grid_for(piece, chosen.columns, result_bytes);
    if (piece.outputs > 1)
        TRY(cudaMemsetAsync(there.out, 0, grid.y * result_bytes, own->stream));
    chosen.kernel<<<grid, chosen.threads, 0, own->stream>>>(*program, there);
    if (sums && (grid.y > 1 || piece.out))
        add_shares<<<pieces(sums, THREADS), THREADS, 0, own->stream>>>(static_cast<double *>(there.out), sums, grid.y,
                                                                       static_cast<double *>(piece.out));
    if (!piece.out)
        TRY(cudaMemcpyAsync(own->received, there.out, result_bytes, cudaMemcpyDeviceToHost, own->stream));
    const char *cause = finish(own);
    *finite = !own->host->failed;
    return cause;
}
