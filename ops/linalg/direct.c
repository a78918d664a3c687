/* Convolution by oneDNN's kernels, which work channels-last and on packed weights. */
#include "ops/linalg/convolution.h"

#include <string.h>

#include "ops/linalg/onednn.h"
#include "ops/linalg/packer.h"

/* A kernel cannot be stopped, so a batch goes through in pieces and one image has a limit. */
static const double PIECE_MULTIPLY_ADDS = 2e9, MOST_MULTIPLY_ADDS = 2e10;

/* oneDNN's kernels hold some offsets in 32 bits. */
enum { MOST_ELEMENTS = 1 << 28, MOST_REACH = 1 << 20 };

typedef struct {
    ops_packed *packed;
    size_t size; /* of this block */
    int kernel_count;
    pthread_mutex_t lock;
    ops_onednn_kernel kernels[]; /* for 1, 2, ... threads, each compiled when first needed */
} preparation;

static int64_t image_elements(const ops_convolution_job *job)
{
    return ops_max(ops_shape_product(&job->input, 1, OPS_IMAGE_RANK),
                   ops_shape_product(&job->output, 1, OPS_IMAGE_RANK));
}

bool ops_suits_direct(const ops_convolution_job *job)
{
    for (int at = 0; at < OPS_SPATIAL_DIMS; at++) {
        const ops_convolution_dim *dim = &job->shape.dims[at];
        if (dim->stride > MOST_REACH || dim->dilation > MOST_REACH ||
            dim->far_padding > (dim->kernel - 1) * dim->dilation || dim->far_padding > dim->in)
            return false;
    }
    return job->weight.dtype == OPS_FLOAT32 && !job->transposed &&
           ops_multiply_adds(job) <= MOST_MULTIPLY_ADDS && image_elements(job) <= MOST_ELEMENTS &&
           ops_element_count(&job->weight) <= MOST_ELEMENTS;
}

/* The job's shape with as many images as divide its batch evenly and fit in a piece. */
static ops_convolution piece_of(const ops_convolution_job *job)
{
    enum { MOST_IMAGES = 1024 };
    ops_convolution piece = job->shape;
    int64_t most = ops_min((int64_t)(PIECE_MULTIPLY_ADDS / ops_multiply_adds(job)),
                           MOST_ELEMENTS / image_elements(job));
    piece.batch = ops_max(ops_min(ops_min(most, MOST_IMAGES), job->shape.batch), 1);
    while (job->shape.batch % piece.batch != 0)
        piece.batch--;
    return piece;
}

/* ---- Scratch ---- */

static int64_t round_up(int64_t size, int64_t step)
{
    return ops_divide_up(size, step) * step;
}

static ops_tensor channels_last(const ops_tensor *images)
{
    ops_tensor dense = *images;
    ops_set_channels_last(&dense, 1);
    dense.strides[0] = ops_shape_product(images, 1, OPS_IMAGE_RANK);
    return dense;
}

/* The room for a channels-last copy, or 0 if it is so already. */
static int64_t copy_size(const ops_tensor *images)
{
    ops_tensor dense = channels_last(images);
    for (int dim = 0; dim < OPS_IMAGE_RANK; dim++)
        if (images->shape[dim] > 1 && images->strides[dim] != dense.strides[dim])
            return round_up((int64_t)ops_byte_count(images), OPS_ALIGNMENT);
    return 0;
}

/* What oneDNN needs is known only once it is loaded, so these two are allowances. If a kernel
 * turns out to need more, the job is declined. */
static int64_t room_for_weights(const ops_convolution *shape, int64_t taps)
{
    bool depthwise = shape->in_channels == 1 && shape->out_channels == 1 && shape->groups > 1;
    int64_t per_tap = depthwise ? round_up(shape->groups, 64)
                                : shape->groups * round_up(shape->in_channels, 16) *
                                      round_up(shape->out_channels, shape->groups > 1 ? 16 : 64);
    return per_tap * taps * (int64_t)sizeof(float);
}

static int64_t room_for_kernel(const ops_convolution_job *job, int threads)
{
    enum { FOR_A_THREAD = 256 << 10, FOR_COPIES = 32 << 20 };
    int64_t image = ops_shape_product(&job->input, 1, OPS_IMAGE_RANK) * (int64_t)sizeof(float);
    return (int64_t)threads * FOR_A_THREAD + image + ops_min(image * threads, FOR_COPIES);
}

int64_t ops_direct_scratch(const ops_convolution_job *job, int threads, bool is_packed)
{
    int64_t copies = copy_size(&job->input) + copy_size(&job->output);
    if (!is_packed)
        return copies + room_for_kernel(job, threads) +
               room_for_weights(&job->shape, ops_tap_count(job));
    return copies + (ops_suits_winograd(job) ? threads * ops_winograd_scratch(job)
                                             : room_for_kernel(job, threads));
}

/* ---- Running ---- */

typedef struct {
    ops_call *call;
    const ops_convolution_job *job;
    const ops_onednn *onednn;
    ops_convolution piece;
    ops_tensor input, output; /* channels-last */
    char *scratch, *end;      /* what is left of it */
} runner;

static void *take(runner *state, int64_t size)
{
    size = round_up(size, OPS_ALIGNMENT);
    if (size > state->end - state->scratch)
        return nullptr;
    state->scratch += size;
    return state->scratch - size;
}

static bool place_images(runner *state, ops_tensor *dense, const ops_tensor *images)
{
    *dense = channels_last(images);
    if (copy_size(images))
        dense->data = take(state, copy_size(images));
    return dense->data;
}

static ops_attempt run_pieces(runner *state, const ops_onednn_kernel *kernel, const void *packed)
{
    const ops_convolution_job *job = state->job;
    ops_onednn_buffers buffers = {.packed = packed, .bias = job->bias ? job->bias->data : nullptr};
    buffers.scratch = take(state, (int64_t)kernel->scratch_size);
    if (!buffers.scratch)
        return OPS_DECLINED;
    for (int64_t image = 0; image < job->shape.batch; image += state->piece.batch) {
        buffers.input = (float *)state->input.data + image * state->input.strides[0];
        buffers.output = (float *)state->output.data + image * state->output.strides[0];
        if (!ops_check_deadline(state->call->deadline, &state->call->error) ||
            !state->onednn->convolve(kernel, &buffers))
            return OPS_FAILED;
    }
    return OPS_DONE;
}

static ops_attempt run_once(runner *state, int threads)
{
    ops_onednn_kernel kernel;
    if (!state->onednn->compile(&kernel, &state->piece, threads, nullptr))
        return OPS_DECLINED;
    ops_attempt attempt = OPS_DECLINED;
    void *packed = take(state, (int64_t)kernel.packed_size);
    if (packed && state->onednn->pack(&kernel, &state->job->weight, packed))
        attempt = run_pieces(state, &kernel, packed);
    state->onednn->destroy(&kernel);
    return attempt;
}

static ops_attempt run_prepared(runner *state, int threads, preparation *prepared)
{
    ops_onednn_kernel *kernel = &prepared->kernels[threads - 1];
    pthread_mutex_lock(&prepared->lock);
    bool compiled = kernel->primitive || state->onednn->compile(kernel, &state->piece, threads,
                                                                prepared->packed->kernel.layout);
    pthread_mutex_unlock(&prepared->lock);
    return compiled ? run_pieces(state, kernel, prepared->packed->data) : OPS_DECLINED;
}

static ops_attempt run_method(runner *state, preparation *prepared)
{
    if (prepared && ops_suits_winograd(state->job)) {
        ops_convolution_job dense = *state->job;
        dense.input = state->input;
        dense.output = state->output;
        return ops_convolve_by_winograd(state->call, &dense, prepared->packed->data,
                                        state->scratch);
    }
    int threads = ops_take_threads(state->call->threads);
    ops_attempt attempt =
        prepared ? run_prepared(state, threads, prepared) : run_once(state, threads);
    ops_return_threads(threads);
    return attempt;
}

ops_attempt ops_convolve_directly(ops_call *call, const ops_convolution_job *job, void *prepared)
{
    runner state = {call,
                    job,
                    ops_load_onednn(),
                    piece_of(job),
                    .scratch = call->scratch,
                    .end = (char *)call->scratch + call->kernel_scratch_size};
    if (!state.onednn) {
        ops_fail_onednn(call);
        return OPS_FAILED;
    }
    if (!place_images(&state, &state.input, &job->input) ||
        !place_images(&state, &state.output, &job->output))
        return OPS_DECLINED;
    if (state.input.data != job->input.data && !ops_copy(call, &state.input, &job->input))
        return OPS_FAILED;

    ops_attempt attempt = run_method(&state, prepared);
    if (attempt == OPS_FAILED)
        ops_fail_onednn(call);
    if (attempt != OPS_DONE || state.output.data == job->output.data)
        return attempt;
    return ops_copy(call, &job->output, &state.output) ? OPS_DONE : OPS_FAILED;
}

/* ---- Preparing ---- */

bool ops_prepare_direct(ops_call *call, const ops_convolution_job *job, ops_packer *packer)
{
    const ops_onednn *onednn = ops_load_onednn();
    ops_convolution piece = piece_of(job);
    ops_onednn_kernel kernel = {.packed_size = ops_winograd_packed_size(&piece)};
    if (!onednn ||
        !(ops_suits_winograd(job) || onednn->compile(&kernel, &piece, call->threads, nullptr)))
        return true;
    ops_packed *packed = ops_hold_packed(call, packer, &job->weight, &kernel);
    if (!packed)
        return false;

    size_t size = sizeof(preparation) + (size_t)call->threads * sizeof kernel;
    preparation *prepared = packer->memory->take(packer->memory, &size, &call->error);
    if (!prepared) {
        ops_release_packed(packed);
        return false;
    }
    *prepared = (preparation){packed, size, call->threads, PTHREAD_MUTEX_INITIALIZER};
    memset(prepared->kernels, 0, (size_t)call->threads * sizeof kernel);
    call->prepared = prepared;
    return true;
}

void ops_release_direct(void *block)
{
    preparation *prepared = block;
    ops_memory *memory = prepared->packed->packer->memory;
    for (int i = 0; i < prepared->kernel_count; i++)
        ops_load_onednn()->destroy(&prepared->kernels[i]);
    ops_release_packed(prepared->packed);
    memory->give(memory, prepared, prepared->size);
}
