/* Convolution as a matrix product. Each column of one factor is the patch of the input under the
 * kernel at one position. A transposed convolution goes the other way: it makes such columns, and
 * adds each to its patch of the output. */
#include "ops/linalg/convolution.h"

#include <string.h>

#include "ops/core/arena.h"
#include "ops/linalg/matrix.h"
#include "ops/linalg/patch_loops.h"

/* The columns in hand are sized to stay in the cache, as far as a good product allows. */
enum {
    CACHED_ELEMENTS = 1 << 16,
    MOST_ELEMENTS = 1 << 22,
    FEWEST_COLUMNS = 64,
    MOST_COLUMNS = 2048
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

static bool is_padded(const ops_convolution_job *job)
{
    const ops_convolution_dim *dims = job->shape.dims;
    return dims[0].far_padding || dims[1].far_padding || dims[2].far_padding;
}

/* Whether the input is its own columns. */
static bool is_pointwise(const ops_convolution_job *job)
{
    return ops_tap_count(job) == 1 && !is_padded(job) && ops_is_row_major(&job->input) &&
           ops_position_count(job) == ops_shape_product(&job->input, 2, OPS_IMAGE_RANK);
}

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
    plan p = plan_for(nullptr, job);
    return scratch_for(&p);
}

double ops_columns_cost(const ops_convolution_job *job)
{
    double copying = 1.5 / (double)job->shape.out_channels;
    return (double)job->shape.batch * ops_multiply_adds(job) *
           (copying + ops_product_cost(job->weight.dtype));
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

/* ---- Patches ---- */

enum { DEPTH, HEIGHT, WIDTH };
enum { POSITION = OPS_SPATIAL_DIMS }; /* the walk's operands are the three coordinates, and this */

typedef struct {
    const plan *p;
    ops_matrix columns, channels;
    int64_t first; /* the position of the first column */
    int64_t layer; /* of the kernel, along the depth */
} patch_job;

static void move_tap(const patch_job *job, int64_t tap, int64_t position, const ops_span *spans)
{
    const plan *p = job->p;
    const ops_convolution_dim *dims = p->job->shape.dims;
    const int64_t *strides = (p->job->transposed ? &p->job->output : &p->job->input)->strides + 2;
    int64_t size = (int64_t)ops_dtype_size(p->dtype), pixel = 0, steps[OPS_SPATIAL_DIMS];
    for (int dim = DEPTH; dim <= WIDTH; dim++) {
        pixel += spans[dim].start * strides[dim];
        steps[dim] = spans[dim].count > 1 ? dims[dim].stride * strides[dim] * size : 0;
    }
    int64_t rows = spans[HEIGHT].count, columns = spans[WIDTH].count, line = dims[WIDTH].out * size;
    position += spans[HEIGHT].skipped * dims[WIDTH].out + spans[WIDTH].skipped - job->first;
    ops_rectangle to_image = {rows, columns, steps[HEIGHT], steps[WIDTH], line, size};
    ops_rectangle to_columns = {rows, columns, line, size, steps[HEIGHT], steps[WIDTH]};
    for (int64_t channel = 0; channel < job->channels.rows; channel++) {
        char *row =
            ops_rows(job->columns, p->dtype, channel * p->taps + tap, 1).data + position * size;
        char *image = ops_rows(job->channels, p->dtype, channel, 1).data + pixel * size;
        if (p->job->transposed)
            OPS_PICK_LOOPS(ops_patch_loops)->add[p->dtype](image, row, &to_image);
        else
            ops_copy_rectangle(row, image, p->dtype, &to_columns);
    }
}

static bool move_rectangle(const void *context, const int64_t *at, int64_t rows, int64_t columns)
{
    const patch_job *job = context;
    const ops_convolution_dim *dims = job->p->job->shape.dims;
    ops_span spans[OPS_SPATIAL_DIMS];
    spans[DEPTH] = ops_span_inside(&dims[DEPTH], job->layer * dims[DEPTH].dilation, at[DEPTH], 1);
    for (int64_t y = 0; spans[DEPTH].count && y < dims[HEIGHT].kernel; y++) {
        spans[HEIGHT] = ops_span_inside(&dims[HEIGHT], y * dims[HEIGHT].dilation, at[HEIGHT], rows);
        for (int64_t x = 0; spans[HEIGHT].count && x < dims[WIDTH].kernel; x++) {
            spans[WIDTH] =
                ops_span_inside(&dims[WIDTH], x * dims[WIDTH].dilation, at[WIDTH], columns);
            if (spans[WIDTH].count)
                move_tap(job, (job->layer * dims[HEIGHT].kernel + y) * dims[WIDTH].kernel + x,
                         at[POSITION], spans);
        }
    }
    return true;
}

/* Copies patches of `channels` into `columns`, or adds the columns to them, but for the padding. */
static void move_patches(const plan *p, ops_matrix columns, ops_matrix channels, int64_t first)
{
    const ops_convolution_dim *dims = p->job->shape.dims;
    int64_t height = dims[HEIGHT].out, width = dims[WIDTH].out;
    ops_planes positions = {{1, {{dims[DEPTH].out, {1, 0, 0, height * width}}}},
                            .rows = {height, {0, 1, 0, width}},
                            .columns = {width, {0, 0, 1, 1}}};
    /* Layers go outermost, so that taps are added in PyTorch's order. */
    for (patch_job job = {p, columns, channels, first}; job.layer < dims[DEPTH].kernel; job.layer++)
        ops_walk_planes(&positions, first, first + columns.columns, move_rectangle, &job);
}

/* ---- Running ---- */

static bool convolve(const plan *p, int64_t index, int64_t part, char *scratch)
{
    const ops_convolution_job *job = p->job;
    ops_matrix input = group_of(p, &job->input, index);
    ops_product product = {p->dtype, .a = weights_of(p, index), .alpha = OPS_ONE};
    product.beta = job->bias ? OPS_ONE : OPS_ZERO;
    product.c = ops_columns(group_of(p, &job->output, index), p->dtype, part * p->width, p->width);
    if (is_pointwise(job)) {
        product.b = ops_columns(input, p->dtype, part * p->width, p->width);
    } else {
        product.b = ops_dense_matrix(scratch, product.a.columns, product.c.columns);
        if (is_padded(job))
            memset(scratch, 0, (size_t)scratch_for(p));
        move_patches(p, product.b, input, part * p->width);
    }
    ops_multiply(&product);
    return true;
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
    for (int64_t first = 0; first < p->positions; first += p->width) {
        product.b = ops_columns(input, p->dtype, first, p->width);
        product.c = ops_dense_matrix(scratch, product.a.rows, product.b.columns);
        if (first && ops_has_passed(p->call->deadline))
            return false;
        ops_multiply(&product);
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
                        .shape = {job->output.shape[1], 1, 1, 1},
                        .strides = {job->bias != nullptr}};
    return ops_copy(call, &job->output, &start);
}

bool ops_convolve_by_columns(ops_call *call, const ops_convolution_job *job)
{
    plan p = plan_for(call, job);
    int64_t cost = (int64_t)__builtin_fmin(ops_columns_cost(job), (double)OPS_MAX_BYTES);
    int64_t count = job->shape.batch * job->shape.groups * p.parts;
    return start_output(call, job) && ops_parallel_part(call, cost, count, convolve_parts, &p);
}
