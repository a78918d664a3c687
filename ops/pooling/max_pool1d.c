#include "ops/pooling/max_pool1d.h"

#include <math.h>

enum { INPUT, KERNEL_SIZE, STRIDE, PADDING, DILATION, CEIL_MODE, RETURN_INDICES };
enum { TILE_BYTES = 8 << 10, LONG_ROW_BYTES = 1536, FEW_EDGE_TAPS = 32 };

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

static int64_t candidate_size(const ops_pool1d *p)
{
    return p->element_size + (p->wants_indices ? (int64_t)sizeof(int32_t) : 0);
}

static void choose_method(ops_pool1d *p)
{
    const ops_window *w = &p->window;
    double vector_cost = (double)candidate_size(p) / 16;
    double taps = (double)ops_min(w->kernel, w->length / w->dilation + 1);
    bool scans_vectors = w->dilation == 1 && taps * (double)p->element_size >= 128;
    double scan_cost =
        scans_vectors ? 20 + taps * vector_cost / (p->wants_indices ? 1 : 2) : 4 + 1.5 * taps;

    ops_sliding_work work =
        ops_sliding_max_work(w->kernel, w->stride, ops_min(w->dilation, 1 << 20), p->element_size);
    int64_t covered = ops_max(ops_window_span(w, w->count), w->length);
    double slide_cost = (double)covered / (double)w->count * vector_cost * work.passes +
                        (p->wants_indices || work.spacing > 1);
    bool positions_fit = !p->wants_indices || ops_window_span(w, 1) < INT32_MAX / 16;
    p->slides = w->kernel > 1 && positions_fit && slide_cost < scan_cost;
    p->cost_per_window = p->slides ? slide_cost : scan_cost;
    p->spacing = work.spacing;
}

/* A long row is not worth copying for the sake of a few windows that reach into the padding. */
static void leave_edges_to_scans(ops_pool1d *p)
{
    const ops_window *w = &p->window;
    int64_t room = w->length + w->padding - ops_window_span(w, 1);
    int64_t first = ops_divide_up(w->padding, w->stride);
    int64_t end = room < 0 ? 0 : ops_min(room / w->stride + 1, w->count);
    if (first < end && ops_saturating_mul(w->count - (end - first), w->kernel) <= FEW_EDGE_TAPS) {
        p->first = first;
        p->end = end;
    }
}

static void choose_tiles(ops_pool1d *p)
{
    const ops_window *w = &p->window;
    int64_t row_span = ops_window_span(w, w->count), extent = ops_window_span(w, 1);
    bool adjoin = w->padding == 0 && row_span <= w->length && w->length % w->stride == 0;
    bool is_long = w->length * p->element_size >= LONG_ROW_BYTES;
    p->end = w->count;
    if (is_long)
        leave_edges_to_scans(p);

    /* Several times a window's extent, which the next tile has to go over again. */
    int64_t limit = ops_max(TILE_BYTES / candidate_size(p), 8 * extent);
    p->pitch = adjoin ? w->length : ops_divide_up(row_span, w->stride) * w->stride;
    p->tile_rows = is_long ? 1 : ops_max(ops_min(limit / p->pitch, p->rows), 1);
    p->tile_windows = row_span <= limit ? w->count : (limit - extent) / w->stride + 1;
    int64_t most = p->tile_rows > 1 ? p->tile_rows * p->pitch : ops_window_span(w, p->tile_windows);
    p->capacity = (most + 63) & -64;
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

static bool describe(ops_call *call, ops_pool1d *p)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    static const ops_window_args args = {KERNEL_SIZE, STRIDE, PADDING, DILATION, CEIL_MODE};
    *p = (ops_pool1d){call, .wants_indices = call->args[RETURN_INDICES].flag};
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
    if (p->slides)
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
    ops_pool1d p;
    if (!describe(call, &p))
        return false;
    ops_tensor result = *input;
    result.shape[result.rank - 1] = p.window.count;
    if (!ops_add_output(call, input->dtype, result.rank, result.shape) ||
        (p.wants_indices && !ops_add_output(call, OPS_INT64, result.rank, result.shape)))
        return false;

    ops_set_cost(call, ops_element_count(&result), p.cost_per_window);
    return ops_need_scratch(
        call, 0, ops_saturating_mul(p.capacity, OPS_POOL1D_BUFFERS * candidate_size(&p)));
}

static bool run(ops_call *call)
{
    ops_pool1d p;
    return describe(call, &p) && ops_run_pool1d(&p);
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
