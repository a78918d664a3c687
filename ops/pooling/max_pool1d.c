/* Windows that are few or far apart are scanned one by one. Otherwise the input is cut into tiles,
 * each a stretch of one row or several short rows end to end, and windows slide along those. */
#include <math.h>

#include "ops/core/copy_loops.h"
#include "ops/pooling/sliding_max.h"
#include "ops/pooling/window.h"

enum { INPUT, KERNEL_SIZE, STRIDE, PADDING, DILATION, CEIL_MODE, RETURN_INDICES };
enum { TILE_BYTES = 8 << 10 };

typedef struct {
    ops_call *call;
    ops_window window;
    ops_dtype dtype;
    int64_t element_size, rows;
    bool wants_indices;
    uint64_t lowest; /* the bytes of the value that stands for padding */

    bool scans;
    double cost_per_window;
    int64_t tile_windows, tile_rows;
    int64_t pitch; /* from one row of a tile to the next; a multiple of the stride */
    int64_t capacity;
} pooling;

static const ops_max_loops *loops_for(ops_dtype dtype)
{
    return &OPS_PICK_LOOPS(ops_max_pool_loops)->by_dtype[dtype];
}

static int64_t span(const ops_window *window, int64_t count)
{
    return ops_saturating_add(ops_saturating_mul(count - 1, window->stride) + 1,
                              ops_saturating_mul(window->kernel - 1, window->dilation));
}

/* Drops the taps that fall in the padding for every window, so that a kernel far longer than the
 * input costs nothing. Indices still come out right, since they follow from where taps fall. */
static void trim_taps(ops_window *w)
{
    int64_t last_start = (w->count - 1) * w->stride - w->padding;
    int64_t before = last_start < 0 ? ops_min(-last_start / w->dilation, w->kernel - 1) : 0;
    w->kernel -= before;
    w->padding -= before * w->dilation;
    w->kernel = ops_min(w->kernel, (w->length + w->padding - 1) / w->dilation + 1);
    if (w->count == 1)
        w->stride = w->length;
}

static void choose_method(pooling *p)
{
    const ops_window *w = &p->window;
    double vector_cost = (double)(p->element_size + (p->wants_indices ? 16 : 0)) / 16;
    double taps = (double)ops_min(w->kernel, w->length / w->dilation + 1);
    bool scans_vectors = w->dilation == 1 && taps * (double)p->element_size >= 128;
    double scan_cost =
        scans_vectors ? 20 + taps * (p->wants_indices ? 0.5 : vector_cost / 2) : 4 + 1.5 * taps;
    double slide_cost = (double)ops_max(span(w, w->count), w->length) / (double)w->count *
                        vector_cost *
                        ops_sliding_max_passes(w->kernel, w->stride, ops_min(w->dilation, 1 << 20));
    p->scans = w->kernel == 1 || scan_cost < slide_cost;
    p->cost_per_window = p->scans ? scan_cost : slide_cost;
}

static void choose_tiles(pooling *p)
{
    const ops_window *w = &p->window;
    int64_t row_span = span(w, w->count);
    /* Several times the window's extent, which the next tile has to go over again. */
    int64_t limit = ops_max(TILE_BYTES / (p->wants_indices ? 8 : p->element_size), 8 * span(w, 1));
    bool adjoin = w->padding == 0 && row_span <= w->length && w->length % w->stride == 0;
    p->pitch = adjoin ? w->length : ops_divide_up(row_span, w->stride) * w->stride;
    p->tile_rows = ops_max(ops_min(limit / p->pitch, p->rows), 1);
    p->tile_windows = row_span <= limit ? w->count : (limit - span(w, 1)) / w->stride + 1;
    p->capacity = (p->tile_rows > 1 ? p->tile_rows * p->pitch : span(w, p->tile_windows)) + 63;
    p->capacity &= -64;
}

static uint64_t lowest_value(ops_dtype dtype)
{
    ops_scalar lowest = {OPS_FLOAT64, .real = -INFINITY};
    if (!ops_dtype_in(dtype, OPS_FLOATS))
        lowest = (ops_scalar){OPS_INT64, .integer = ops_dtype_min(dtype)};
    uint64_t bytes = 0;
    ops_cast(&bytes, dtype, &lowest.integer, lowest.dtype, 1);
    return bytes;
}

static bool describe(ops_call *call, pooling *p)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    static const ops_window_args args = {KERNEL_SIZE, STRIDE, PADDING, DILATION, CEIL_MODE};
    *p = (pooling){call, .wants_indices = call->args[RETURN_INDICES].flag};
    if (!ops_read_windows(call, &args, 1, &p->window))
        return false;
    p->dtype = input->dtype;
    p->element_size = (int64_t)ops_dtype_size(p->dtype);
    p->lowest = lowest_value(p->dtype);
    p->rows = ops_shape_product(input, 0, input->rank - 1);
    if (p->rows == 0)
        return true;
    trim_taps(&p->window);
    choose_method(p);
    if (!p->scans)
        choose_tiles(p);
    return true;
}

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    if (input->rank < 2 || input->rank > 3 ||
        ops_shape_product(input, input->rank - 2, input->rank) == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but must be [channels, length] or [batch, channels, "
                        "length], and only the batch may be empty",
                        ops_shape_text(input).text);
    pooling p;
    if (!describe(call, &p))
        return false;
    ops_tensor result = *input;
    result.shape[result.rank - 1] = p.window.count;
    if (!ops_add_output(call, input->dtype, result.rank, result.shape) ||
        (p.wants_indices && !ops_add_output(call, OPS_INT64, result.rank, result.shape)))
        return false;

    ops_set_cost(call, ops_element_count(&result), p.cost_per_window);
    int64_t candidate_size = p.element_size + (p.wants_indices ? 8 : 0);
    return ops_need_scratch(
        call, 0, ops_saturating_mul(p.capacity, (OPS_SLIDING_BUFFERS + 1) * candidate_size));
}

static ops_candidates outputs_at(const pooling *p, int64_t at)
{
    const ops_output *outputs = p->call->outputs;
    ops_candidates all = {outputs[0].tensor.data, p->wants_indices ? outputs[1].tensor.data : NULL};
    return ops_candidates_at(all, at, p->element_size);
}

static char *input_at(const pooling *p, int64_t row, int64_t position)
{
    return (char *)p->call->args[INPUT].tensor->data +
           (row * p->window.length + position) * p->element_size;
}

static bool scan_windows(const void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const pooling *p = context;
    const ops_max_loops *loops = loops_for(p->dtype);
    int64_t row = begin / p->window.count, index = begin % p->window.count;
    for (int64_t at = begin; at < end; at++) {
        ops_candidates out = outputs_at(p, at);
        ops_taps taps = ops_window_taps(&p->window, index);
        loops->scan(out.values, out.positions,
                    taps.count > 0 ? input_at(p, row, taps.first) : (const char *)&p->lowest,
                    ops_max(taps.count, 1), p->window.dilation);
        if (out.positions)
            *out.positions = taps.first + *out.positions * p->window.dilation;
        if (++index == p->window.count)
            index = 0, row++;
    }
    return true;
}

/* Rows of `columns` elements; pitches are in elements, and a `from_pitch` of 0 repeats one. */
static void copy_rows(ops_dtype dtype, int64_t rows, int64_t columns, void *to, int64_t to_pitch,
                      const void *from, int64_t from_pitch)
{
    int64_t size = (int64_t)ops_dtype_size(dtype);
    if (columns > 0)
        ops_copy_rectangle(to, from, dtype,
                           &(ops_rectangle){rows, columns, to_pitch * size, size, from_pitch * size,
                                            from_pitch ? size : 0});
}

typedef struct {
    int64_t row, rows;
    int64_t start, width; /* of each row's stretch, which may reach into the padding */
} tile;

/* The tile's values where they lie, or else copied into `buffer` with their padding. */
static void *load_values(const pooling *p, tile t, char *buffer)
{
    int64_t length = p->window.length;
    if (t.start >= 0 && t.start + t.width <= length && (t.rows == 1 || t.width == length))
        return input_at(p, t.row, t.start);
    int64_t left = ops_min(ops_max(-t.start, 0), t.width);
    int64_t right = ops_min(t.width, length - t.start);
    copy_rows(p->dtype, t.rows, left, buffer, t.width, &p->lowest, 0);
    copy_rows(p->dtype, t.rows, right - left, buffer + left * p->element_size, t.width,
              input_at(p, t.row, ops_max(t.start, 0)), length);
    copy_rows(p->dtype, t.rows, t.width - right, buffer + right * p->element_size, t.width,
              &p->lowest, 0);
    return buffer;
}

/* Padding on the left wins a tie, so it bears the position of its window's first real tap. */
static void load_positions(const pooling *p, tile t, int64_t *positions)
{
    int64_t dilation = p->window.dilation, i = 0;
    for (; i < t.width && t.start + i < 0; i++)
        positions[i] = dilation - 1 - (-(t.start + i) - 1) % dilation;
    for (; i < t.width; i++)
        positions[i] = t.start + i;
    int64_t bytes = t.width * (int64_t)sizeof *positions;
    ops_copy_rectangle(
        positions + t.width, positions, OPS_INT64,
        &(ops_rectangle){t.rows - 1, t.width, bytes, sizeof *positions, 0, sizeof *positions});
}

static void slide_tile(const pooling *p, const ops_sliding_max *slide, int64_t row, int64_t first)
{
    const ops_window *w = &p->window;
    int64_t count = ops_min(p->tile_windows, w->count - first);
    tile t = {row, ops_min(p->tile_rows, p->rows - row), first * w->stride - w->padding};
    t.width = t.rows > 1 ? p->pitch : span(w, count);
    ops_candidates in = {load_values(p, t, slide->buffers.values), slide->buffers.positions};
    if (in.positions)
        load_positions(p, t, in.positions);

    /* Windows that straddle two rows are computed too, and then left behind. */
    ops_candidates out = outputs_at(p, row * w->count + first);
    int64_t per_row = t.rows > 1 ? p->pitch / w->stride : count;
    ops_candidates all =
        per_row == count
            ? out
            : ops_candidates_at(slide->buffers, OPS_SLIDING_BUFFERS * p->capacity, p->element_size);
    ops_slide_max(slide, all, in, (t.rows - 1) * per_row + count);
    if (per_row == count)
        return;
    copy_rows(p->dtype, t.rows, count, out.values, count, all.values, per_row);
    if (out.positions)
        copy_rows(OPS_INT64, t.rows, count, out.positions, count, all.positions, per_row);
}

static bool slide_tiles(const void *context, int64_t begin, int64_t end, int worker)
{
    const pooling *p = context;
    const ops_window *w = &p->window;
    char *values = ops_worker_scratch(p->call, 0, worker);
    void *positions = values + (OPS_SLIDING_BUFFERS + 1) * p->capacity * p->element_size;
    ops_sliding_max slide = {loops_for(p->dtype), p->element_size,
                             w->kernel,           w->stride,
                             w->dilation,         {values, p->wants_indices ? positions : NULL},
                             p->capacity};
    int64_t stretches = ops_divide_up(w->count, p->tile_windows);
    for (int64_t at = begin; at < end; at++)
        slide_tile(p, &slide, at / stretches * p->tile_rows, at % stretches * p->tile_windows);
    return true;
}

static bool run(ops_call *call)
{
    pooling p;
    if (!describe(call, &p))
        return false;
    if (p.scans)
        return ops_parallel_for(call, p.rows * p.window.count, scan_windows, &p);
    int64_t tiles =
        ops_divide_up(p.rows, p.tile_rows) * ops_divide_up(p.window.count, p.tile_windows);
    return ops_parallel_for(call, tiles, slide_tiles, &p);
}

/* clang-format off */
const ops_op ops_op_max_pool1d = {
    .name = "max_pool1d",
    .summary = "The greatest element of each window along the last dim.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1.0, 3.0, 2.0, 5.0, 4.0, 0.0]]},
         "params": {"kernel_size": 2}}),
    .args = {
        [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_NUMBERS, .picked = true},
        [KERNEL_SIZE] = {"kernel_size", OPS_ARG_INTS},
        [STRIDE] = {"stride", OPS_ARG_INTS, .optional = true},
        [PADDING] = {"padding", OPS_ARG_INTS, OPS_DEFAULT_INTS(0)},
        [DILATION] = {"dilation", OPS_ARG_INTS, OPS_DEFAULT_INTS(1)},
        [CEIL_MODE] = {"ceil_mode", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        [RETURN_INDICES] = {"return_indices", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
    },
    .outputs = {"output", "indices"},
    .infer = infer,
    .run = run,
};
/* clang-format on */
