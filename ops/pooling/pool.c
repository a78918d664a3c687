/* Lanes go across channels where those are adjacent or rows are short, and otherwise along rows. */
#include "ops/pooling/pool.h"

#include "ops/reduce/lines.h"
#include "ops/shape/shape.h"

enum { INPUT };
enum { DEPTH, HEIGHT, WIDTH };
enum { IN, OUT }; /* the walk's operands, in elements */
enum { BATCH_AXIS, CHANNEL_AXIS, DEPTH_AXIS, HEIGHT_AXIS, WIDTH_AXIS, AXIS_COUNT };
enum {
    LINE_TAPS = 1 << 18, /* about the most in one line, so that the deadline is kept */
    LEAST_LINE = 16,     /* which is also as many separate planes as the cache follows well */
};

bool ops_begin_pool(ops_call *call, ops_pool *pool, ops_pool_kind kind, int dims)
{
    static const char *const names[] = {"length", "height, width", "depth, height, width"};
    const ops_tensor *input = call->args[INPUT].tensor;
    int channel_dim = input->rank - dims - 1;
    if (channel_dim < 0 || channel_dim > 1 ||
        ops_shape_product(input, channel_dim, input->rank) == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but must be [channels, %s] or [batch, channels, %s], "
                        "and only the batch may be empty",
                        ops_shape_text(input).text, names[dims - 1], names[dims - 1]);
    static const ops_window unit = {
        .length = 1, .kernel = 1, .stride = 1, .dilation = 1, .count = 1};
    *pool = (ops_pool){kind, dims, {unit, unit, unit}};
    return true;
}

/* A dtype with loops that holds the input's values, and an integer as wide its indices. */
static ops_dtype working_dtype(const ops_tensor *input, const ops_pool *pool)
{
    int64_t area = ops_shape_product(input, input->rank - pool->dims, input->rank);
    bool is_wide = ops_dtype_size(input->dtype) == 8 ||
                   (pool->kind == OPS_POOL_MAX_INDICES && area > INT32_MAX);
    if (ops_dtype_in(input->dtype, OPS_FLOATS))
        return is_wide ? OPS_FLOAT64 : OPS_FLOAT32;
    return is_wide ? OPS_INT64 : OPS_INT32;
}

static int64_t most_taps(const ops_pool *pool)
{
    int64_t taps = 1;
    for (int dim = 0; dim < OPS_POOL_DIMS; dim++) {
        const ops_window *w = &pool->windows[dim];
        taps = ops_saturating_mul(taps, ops_min(w->kernel, ops_divide_up(w->length, w->dilation)));
    }
    return taps;
}

bool ops_add_pooled(ops_call *call, const ops_pool *pool)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_tensor result = *input;
    for (int back = 1; back <= pool->dims; back++)
        result.shape[result.rank - back] = pool->windows[OPS_POOL_DIMS - back].count;
    ops_dtype dtype = working_dtype(input, pool);
    if (dtype != input->dtype || !ops_is_dense(input))
        ops_read_as(call, INPUT, dtype);
    if (!ops_add_output_like(call, input->dtype, result.shape, input) ||
        (pool->kind == OPS_POOL_MAX_INDICES &&
         !ops_add_output_like(call, OPS_INT64, result.shape, input)))
        return false;
    double each = pool->kind == OPS_POOL_MAX_INDICES ? 0.5 : 0.25;
    ops_set_cost(call, ops_element_count(&result), each * (2 + (double)most_taps(pool)));
    /* Not `computed_as`, which would hide whose lowest value a window of only padding gives. */
    return dtype == input->dtype ||
           ops_need_scratch(call, ops_element_count(&result) * (int64_t)ops_dtype_size(dtype), 0);
}

typedef struct {
    const ops_pool *pool;
    const ops_call *call;
    ops_pool_fn *loop;
    char *pooled;
    ops_pool_line line; /* what all lines have in common */
    int64_t element_size;
    ops_axis axes[AXIS_COUNT];
    int lane_axis;
    int64_t line_length;
    ops_walk lines; /* `axes`, with the lane axis counted in lines */
    int64_t index_strides[OPS_POOL_DIMS];
    int64_t whole_begin, whole_end; /* the windows of a row that hold no padding */
} pool_job;

/* One window along one dim, and how many elements its sum is divided by. */
typedef struct {
    ops_taps taps;
    int64_t size;
} extent;

/* (index * length + more) / count, in 64 bits where those are enough, as they are far quicker. */
static int64_t share(const ops_window *w, int64_t index, int64_t more)
{
    unsigned __int128 whole = (unsigned __int128)index * (uint64_t)w->length + (uint64_t)more;
    return (int64_t)(whole >> 64 ? whole / (uint64_t)w->count
                                 : (uint64_t)whole / (uint64_t)w->count);
}

static extent uneven_extent(const ops_window *w, int64_t index)
{
    int64_t first = share(w, index, 0), count = share(w, index, w->length - 1) - first + 1;
    return (extent){{first, count}, count};
}

OPS_INLINE extent extent_of(const ops_pool *pool, int dim, int64_t index)
{
    const ops_window *w = &pool->windows[dim];
    if (pool->is_uneven[dim])
        return uneven_extent(w, index);
    ops_taps taps = ops_window_taps(w, index);
    if (!pool->counts_padding)
        return (extent){taps, taps.count};
    int64_t after = w->length - (index * w->stride - w->padding);
    return (extent){taps, ops_min(w->kernel - w->padding, after) + w->padding};
}

/* Pools `count` windows along the lane axis, from the one at `column` of the cursor's row on. */
static void pool_line(const pool_job *job, ops_pool_line *line, const ops_cursor *cursor,
                      extent *window, int64_t column, int64_t count)
{
    const ops_pool *pool = job->pool;
    window[WIDTH] = extent_of(pool, WIDTH, column);
    int64_t in = cursor->offsets[IN];
    int64_t out = cursor->offsets[OUT] + column * job->axes[WIDTH_AXIS].strides[OUT];
    uint64_t first_index = 0; /* that of a window with no taps may be anything */
    for (int dim = 0; dim < OPS_POOL_DIMS; dim++) {
        ops_taps taps = window[dim].taps;
        line->taps[dim] = taps.count;
        in += taps.count > 0 ? taps.first * job->axes[DEPTH_AXIS + dim].strides[IN] : 0;
        first_index += (uint64_t)taps.first * (uint64_t)job->index_strides[dim];
    }
    if (pool->kind == OPS_POOL_AVERAGE && !pool->divisor) {
        line->divisor =
            (double)window[DEPTH].size * (double)window[HEIGHT].size * (double)window[WIDTH].size;
        line->whole_divisor = ops_saturating_mul(
            ops_saturating_mul(window[DEPTH].size, window[HEIGHT].size), window[WIDTH].size);
    }
    const ops_call *call = job->call;
    line->count = count;
    line->first_index = (int64_t)first_index;
    line->in = (const char *)call->args[INPUT].tensor->data + in * job->element_size;
    line->out = job->pooled + out * job->element_size;
    if (pool->kind == OPS_POOL_MAX_INDICES)
        line->indices = (int64_t *)call->outputs[1].tensor.data + out;
    job->loop(line);
}

static bool pool_lines(const void *context, int64_t begin, int64_t end, int)
{
    const pool_job *job = context;
    ops_pool_line line = job->line;
    extent window[OPS_POOL_DIMS];
    ops_cursor cursor;
    ops_cursor_seek(&cursor, &job->lines, begin);
    for (int64_t i = begin; i < end; i++, ops_cursor_next(&cursor, &job->lines)) {
        if (i == begin || cursor.index[WIDTH_AXIS] == 0) {
            window[DEPTH] = extent_of(job->pool, DEPTH, cursor.index[DEPTH_AXIS]);
            window[HEIGHT] = extent_of(job->pool, HEIGHT, cursor.index[HEIGHT_AXIS]);
        }
        int64_t at = cursor.index[job->lane_axis] * job->line_length;
        int64_t stop = ops_min(at + job->line_length, job->axes[job->lane_axis].size);
        if (job->lane_axis == CHANNEL_AXIS) {
            pool_line(job, &line, &cursor, window, cursor.index[WIDTH_AXIS], stop - at);
            continue;
        }
        for (int64_t count; at < stop; at += count) {
            bool is_whole = at >= job->whole_begin && at < job->whole_end;
            count = is_whole ? ops_min(stop, job->whole_end) - at : 1;
            pool_line(job, &line, &cursor, window, at, count);
        }
    }
    return true;
}

static void find_axes(pool_job *job)
{
    const ops_tensor *input = job->call->args[INPUT].tensor,
                     *output = &job->call->outputs[0].tensor;
    int dim = input->rank - 1;
    for (int axis = WIDTH_AXIS; axis >= 0; axis--) {
        bool exists = axis > WIDTH_AXIS - job->pool->dims || (axis <= CHANNEL_AXIS && dim >= 0);
        job->axes[axis] = (ops_axis){.size = 1};
        if (exists)
            job->axes[axis] =
                (ops_axis){output->shape[dim], {input->strides[dim], output->strides[dim]}};
        dim -= exists;
    }
    ops_axis *batch = &job->axes[BATCH_AXIS], *channels = &job->axes[CHANNEL_AXIS];
    if (batch->strides[IN] == channels->size * channels->strides[IN] &&
        batch->strides[OUT] == channels->size * channels->strides[OUT]) {
        channels->size *= batch->size;
        batch->size = 1;
    }
}

static void find_whole_windows(pool_job *job)
{
    const ops_window *w = &job->pool->windows[WIDTH];
    int64_t slack = w->length - 1 - ops_saturating_mul(w->kernel - 1, w->dilation);
    if (job->pool->is_uneven[WIDTH] || slack < 0)
        return;
    job->whole_begin = ops_divide_up(w->padding, w->stride);
    job->whole_end = ops_min((slack + w->padding) / w->stride + 1, w->count);
}

static void choose_lines(pool_job *job, int64_t lanes)
{
    const ops_axis *channels = &job->axes[CHANNEL_AXIS];
    bool adjacent = channels->strides[IN] == 1;
    int64_t whole = job->whole_end - job->whole_begin;
    bool across = (adjacent && channels->size >= lanes) || whole < ops_min(channels->size, lanes);
    job->lane_axis = across ? CHANNEL_AXIS : WIDTH_AXIS;
    job->line_length =
        across && !adjacent ? LEAST_LINE : ops_max(LINE_TAPS / most_taps(job->pool), LEAST_LINE);

    job->lines.rank = AXIS_COUNT;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        job->lines.axes[axis] = job->axes[axis];
        if (axis >= DEPTH_AXIS) /* where a window starts is no plain stride */
            job->lines.axes[axis].strides[IN] = 0;
    }
    job->lines.axes[WIDTH_AXIS].strides[OUT] = 0;
    ops_axis *cut = &job->lines.axes[job->lane_axis];
    job->line_length = ops_min(job->line_length, cut->size);
    cut->size = ops_divide_up(cut->size, job->line_length);
    cut->strides[IN] *= job->line_length;
    cut->strides[OUT] *= job->line_length;
}

/* A stride or dilation past the length is never stepped by, so it is cut short, not to overflow. */
static void describe_lines(pool_job *job)
{
    const ops_window *windows = job->pool->windows;
    const ops_axis *lanes = &job->axes[job->lane_axis];
    ops_pool_line *line = &job->line;
    line->index_step =
        job->lane_axis == WIDTH_AXIS ? ops_min(windows[WIDTH].stride, windows[WIDTH].length) : 0;
    line->in_step = lanes->strides[IN] * ops_max(line->index_step, 1);
    line->out_step = lanes->strides[OUT];
    ops_dtype dtype = job->call->outputs[0].tensor.dtype;
    line->lowest = ops_dtype_in(dtype, OPS_FLOATS) ? 0 : ops_dtype_min(dtype);
    line->whole_divisor = job->pool->divisor;
    line->divisor = (double)job->pool->divisor;
    int64_t index_stride = 1;
    for (int dim = WIDTH; dim >= DEPTH; index_stride *= windows[dim--].length) {
        int64_t dilation = ops_min(windows[dim].dilation, windows[dim].length);
        job->index_strides[dim] = index_stride;
        line->tap_index_steps[dim] = dilation * index_stride;
        line->tap_steps[dim] = dilation * job->axes[DEPTH_AXIS + dim].strides[IN];
    }
}

bool ops_run_pool(ops_call *call, const ops_pool *pool)
{
    const ops_pool_table *loops = OPS_PICK_LOOPS(ops_pool_loops);
    const ops_tensor *output = &call->outputs[0].tensor;
    ops_tensor pooled = *output;
    ops_dtype dtype = pooled.dtype = call->args[INPUT].tensor->dtype;
    if (dtype != output->dtype)
        pooled.data = call->scratch;
    pool_job job = {pool, call, loops->by_dtype[dtype][pool->kind], pooled.data,
                    .element_size = (int64_t)ops_dtype_size(dtype)};
    find_axes(&job);
    find_whole_windows(&job);
    choose_lines(&job, loops->vector_bytes >> ops_dtype_width(dtype));
    describe_lines(&job);
    return ops_parallel_for(call, ops_walk_count(&job.lines), pool_lines, &job) &&
           (dtype == output->dtype || ops_copy(call, output, &pooled));
}
