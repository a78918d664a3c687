/* Convolution as a matrix product. Each column of one factor is the patch of the input under the
 * kernel at one position. A transposed convolution goes the other way: it makes such columns, and
 * adds each to its patch of the output. */
#include "ops/linalg/convolution.h"

#include "ops/core/arena.h"
#include "ops/linalg/linalg_loops.h"
#include "ops/linalg/onednn.h"

/* The columns in hand are sized to stay in the cache, as far as a good product allows. */
enum {
    CACHED_ELEMENTS = 1 << 16,
    MOST_ELEMENTS = 1 << 22,
    FEWEST_COLUMNS = 64,
    MOST_COLUMNS = 512
};
enum { TRANSPOSED_ROWS = 128 };

typedef struct {
    ops_call *call;
    const ops_convolution_job *job;
    ops_dtype dtype;
    int64_t taps, positions;
    int64_t channels, width; /* of the columns in hand */
    int64_t parts;           /* items for each group of each image */
} plan;

static plan plan_for(ops_call *call, const ops_convolution_job *job)
{
    plan p = {call, job, job->weight.dtype, ops_tap_count(job), ops_position_count(job)};
    p.channels = job->shape.in_channels;
    if (job->transposed)
        p.channels = ops_min(p.channels, ops_divide_up(TRANSPOSED_ROWS, p.taps));
    int64_t rows = p.channels * p.taps;
    p.width = ops_min(ops_max(CACHED_ELEMENTS / rows, FEWEST_COLUMNS), MOST_COLUMNS);
    p.width = ops_min(ops_min(p.width, p.positions), ops_divide_up(MOST_ELEMENTS, rows));
    p.parts = job->transposed ? ops_divide_up(job->shape.in_channels, p.channels)
                              : ops_divide_up(p.positions, p.width);
    return p;
}

static int64_t scratch_for(const plan *p)
{
    int64_t bytes = p->channels * p->taps * p->width * (int64_t)ops_dtype_size(p->dtype);
    return (bytes + OPS_ALIGNMENT - 1) & -OPS_ALIGNMENT;
}

int64_t ops_columns_scratch(const ops_convolution_job *job)
{
    plan p = plan_for(NULL, job);
    return scratch_for(&p);
}

double ops_columns_cost(const ops_convolution_job *job)
{
    double copying = 1.5 / (double)job->shape.out_channels;
    return (double)job->shape.batch * ops_multiply_adds(job) *
           (copying + ops_product_cost(job->weight.dtype));
}

/* Where in a channel of `image` one tap falls, for `count` positions from `first`. */
static void find_offsets(int64_t *offsets, const plan *p, const ops_tensor *image, int64_t tap,
                         int64_t first, int64_t count)
{
    const ops_convolution_dim *dims = p->job->shape.dims;
    int64_t position[OPS_SPATIAL_DIMS], shift[OPS_SPATIAL_DIMS];
    for (int dim = OPS_SPATIAL_DIMS - 1; dim >= 0; dim--) {
        position[dim] = first % dims[dim].out;
        first /= dims[dim].out;
        shift[dim] = tap % dims[dim].kernel * dims[dim].dilation - dims[dim].padding;
        tap /= dims[dim].kernel;
    }
    for (int64_t i = 0; i < count; i++) {
        offsets[i] = 0;
        for (int dim = 0; dim < OPS_SPATIAL_DIMS && offsets[i] != OPS_IN_PADDING; dim++) {
            int64_t at = position[dim] * dims[dim].stride + shift[dim];
            bool inside = at >= 0 && at < dims[dim].in;
            offsets[i] = inside ? offsets[i] + at * image->strides[2 + dim] : OPS_IN_PADDING;
        }
        for (int dim = OPS_SPATIAL_DIMS - 1; dim >= 0 && ++position[dim] == dims[dim].out; dim--)
            position[dim] = 0;
    }
}

/* One group of one image of a dense tensor, with a row for each channel. */
static ops_matrix group_of(const plan *p, const ops_tensor *images, int64_t index)
{
    int64_t groups = p->job->shape.groups, channels = images->shape[1] / groups;
    int64_t start =
        index / groups * images->strides[0] + index % groups * channels * images->strides[1];
    int64_t step = images->shape[1] > 1 && images->strides[1] == 1 ? images->shape[1] : 1;
    return (ops_matrix){(char *)images->data + start * (int64_t)ops_dtype_size(p->dtype), channels,
                        ops_shape_product(images, 2, OPS_IMAGE_RANK), images->strides[1], step};
}

static ops_matrix weights_of(const plan *p, int64_t index)
{
    const ops_convolution *shape = &p->job->shape;
    int64_t depth = shape->in_channels * p->taps;
    ops_matrix all =
        ops_dense_matrix(p->job->weight.data, shape->groups * shape->out_channels, depth);
    return ops_rows(all, p->dtype, index % shape->groups * shape->out_channels,
                    shape->out_channels);
}

/* Copies patches of `channels` into `columns`, or adds the columns to them. */
static void move_patches(const plan *p, ops_matrix columns, ops_matrix channels, int64_t first)
{
    const ops_typed_linalg_loops *loops = ops_linalg_loops_for(p->dtype);
    const ops_tensor *images = p->job->transposed ? &p->job->output : &p->job->input;
    int64_t offsets[MOST_COLUMNS];
    for (int64_t tap = 0; tap < p->taps; tap++) {
        find_offsets(offsets, p, images, tap, first, columns.columns);
        for (int64_t channel = 0; channel < channels.rows; channel++) {
            char *row = ops_rows(columns, p->dtype, channel * p->taps + tap, 1).data;
            char *plane = ops_rows(channels, p->dtype, channel, 1).data;
            if (p->job->transposed)
                loops->scatter_add(plane, row, offsets, columns.columns);
            else
                loops->gather(row, plane, offsets, columns.columns);
        }
    }
}

static bool convolve(const plan *p, int64_t index, int64_t part, char *scratch)
{
    const ops_convolution_job *job = p->job;
    ops_product product = {p->dtype, .a = weights_of(p, index), .alpha = OPS_ONE};
    product.beta = job->bias ? OPS_ONE : OPS_ZERO;
    product.c = ops_columns(group_of(p, &job->output, index), p->dtype, part * p->width, p->width);
    product.b = ops_dense_matrix(scratch, product.a.columns, product.c.columns);
    move_patches(p, product.b, group_of(p, &job->input, index), part * p->width);
    return ops_multiply(&product);
}

static bool convolve_transposed(const plan *p, int64_t index, int64_t part, char *scratch)
{
    int64_t channel = part * p->channels;
    ops_matrix input = group_of(p, &p->job->input, index);
    ops_matrix output =
        ops_rows(group_of(p, &p->job->output, index), p->dtype, channel, p->channels);
    ops_product product = {p->dtype, .alpha = OPS_ONE, .beta = OPS_ZERO};
    product.a = ops_rows(ops_transposed(weights_of(p, index)), p->dtype, channel * p->taps,
                         p->channels * p->taps);
    ops_error late;
    for (int64_t first = 0; first < p->positions; first += p->width) {
        product.b = ops_columns(input, p->dtype, first, p->width);
        product.c = ops_dense_matrix(scratch, product.a.rows, product.b.columns);
        if ((first && !ops_check_deadline(p->call->deadline, &late)) || !ops_multiply(&product))
            return false;
        move_patches(p, product.c, output, first);
    }
    return true;
}

static bool convolve_parts(const void *context, int64_t begin, int64_t end, int worker)
{
    const plan *p = context;
    /* The scratch may begin with a part meant for oneDNN, which is free now. */
    char *scratch = (char *)p->call->scratch + worker * scratch_for(p);
    for (int64_t item = begin; item < end; item++)
        if (!(p->job->transposed ? convolve_transposed : convolve)(p, item / p->parts,
                                                                   item % p->parts, scratch))
            return false;
    return true;
}

static bool start_output(ops_call *call, const ops_convolution_job *job)
{
    if (!job->bias && !job->transposed)
        return true;
    uint64_t zero = 0;
    ops_tensor start = {job->bias ? job->bias->data : &zero, job->output.dtype, .rank = 4,
                        .shape = {job->output.shape[1], 1, 1, 1}, .strides = {job->bias != NULL}};
    return ops_copy(call, &job->output, &start);
}

bool ops_convolve_by_columns(ops_call *call, const ops_convolution_job *job)
{
    plan p = plan_for(call, job);
    int64_t cost = (int64_t)__builtin_fmin(ops_columns_cost(job), (double)OPS_MAX_BYTES);
    int64_t count = job->shape.batch * job->shape.groups * p.parts;
    return (start_output(call, job) && ops_parallel_part(call, cost, count, convolve_parts, &p)) ||
           ops_fail_onednn(call);
}
