/* max_pool1d over a matrix with one row for each channel of each batch. It is a MAX_POOL2D where
 * the target has one for the dtype and no indices are wanted, and otherwise comparisons. */
#include <math.h>

#include "ops/pooling/window.h"
#include "server/drivers/arm/lower/node.h"

static ops_window read_windows(const lower_node *node)
{
    const ops_window_args args = {lower_arg_index(node, "kernel_size"),
                                  lower_arg_index(node, "stride"), lower_arg_index(node, "padding"),
                                  lower_arg_index(node, "dilation"),
                                  lower_arg_index(node, "ceil_mode")};
    ops_call checked = *node->call;
    ops_window pool;
    ops_read_windows(&checked, &args, 1, &pool);
    if (pool.count == 1)
        pool.stride = 1;

    /* Places in the kernel that every window has in the padding would only take memory. */
    int64_t idle = ops_max(0, pool.padding - (pool.count - 1) * pool.stride) / pool.dilation;
    pool.padding -= idle * pool.dilation;
    pool.kernel = ops_min(pool.kernel - idle, (pool.padding + pool.length - 1) / pool.dilation + 1);
    return pool;
}

static double lowest(ops_dtype dtype)
{
    return ops_dtype_in(dtype, OPS_FLOATS)   ? -INFINITY
           : ops_dtype_in(dtype, OPS_SIGNED) ? (double)ops_dtype_min(lower_carrier(dtype))
                                             : 0;
}

/* How long a padded row must be for a window to start at each of `count * stride` places. */
static int64_t dense_length(const ops_window *pool)
{
    return pool->count * pool->stride + (pool->kernel - 1) * pool->dilation;
}

/* Pads or cuts the rows to `length`, of which the first `padding` are padding. */
static tosa_value *fit(tosa_program *tosa, const ops_window *pool, tosa_value *rows, int64_t length,
                       double fill)
{
    int64_t after = length - pool->padding - pool->length;
    rows = tosa_pad(tosa, rows, pool->padding, ops_max(after, 0), fill);
    return tosa_slice(tosa, rows, 1, 0, length);
}

/* From a result for every place in each row, those where windows start. */
static tosa_value *take_strided(tosa_program *tosa, const ops_window *pool, tosa_value *dense)
{
    int64_t windows = ops_saturating_mul(dense->tensor.shape[0], pool->count);
    dense = tosa_slice(tosa, dense, 1, 0, pool->count * pool->stride);
    return tosa_slice(tosa, tosa_reshape(tosa, dense, TOSA_DIMS(windows, pool->stride)), 1, 0, 1);
}

/* ---- By MAX_POOL2D ---- */

/* Each remainder of a position divided by the dilation becomes a channel, which leaves a window's
 * elements adjacent. So does each row, if sizes allow: an NPU works through channels fastest. */
static tosa_value *pool_channels(tosa_program *tosa, tosa_value *rows, tosa_window window,
                                 int64_t dilation)
{
    int64_t row_count = rows->tensor.shape[0], length = rows->tensor.shape[1];
    int64_t channels = ops_saturating_mul(dilation, row_count), width = length / dilation;
    if (ops_max(channels, length) > ARM_MAX_AXIS) {
        rows = tosa_reshape(tosa, rows, TOSA_DIMS(1, row_count, width, dilation));
        rows = tosa_max_pool(tosa, rows, window);
        return tosa_reshape(tosa, rows, TOSA_DIMS(row_count, rows->tensor.shape[2] * dilation));
    }
    tosa_value *x =
        tosa_reshape(tosa, tosa_transpose(tosa, rows), TOSA_DIMS(1, 1, width, channels));
    x = tosa_max_pool(tosa, x, window);
    x = tosa_reshape(tosa, x, TOSA_DIMS(x->tensor.shape[2] * dilation, row_count));
    return tosa_transpose(tosa, x);
}

static tosa_value *pool_natively(tosa_program *tosa, const ops_window *pool, tosa_value *rows)
{
    if (pool->dilation == 1) {
        int64_t end = (pool->count - 1) * pool->stride + pool->kernel - pool->padding;
        tosa_window window = {pool->kernel, pool->stride, pool->padding,
                              ops_max(end - pool->length, 0)};
        rows = tosa_slice(tosa, rows, 1, 0, ops_min(end, pool->length));
        return pool_channels(tosa, rows, window, 1);
    }
    int64_t length = ops_divide_up(dense_length(pool), pool->dilation) * pool->dilation;
    rows = fit(tosa, pool, rows, length, lowest(rows->tensor.dtype));
    rows = pool_channels(tosa, rows, (tosa_window){pool->kernel, .stride = 1}, pool->dilation);
    return take_strided(tosa, pool, rows);
}

/* ---- By comparisons ---- */

/* The maximum of the window that starts at each place, and (or nullptr) where it lies. */
typedef struct {
    tosa_value *values, *indices;
} maxima;

static tosa_value *left_part(tosa_program *tosa, tosa_value *rows, int64_t shift)
{
    return tosa_slice(tosa, rows, 1, 0, rows->tensor.shape[1] - shift);
}

static tosa_value *right_part(tosa_program *tosa, tosa_value *rows, int64_t shift)
{
    return tosa_slice(tosa, rows, 1, shift, rows->tensor.shape[1] - shift);
}

/* Joins each window with the one `shift` to its right, which wins if it is greater or NaN. */
static maxima join(tosa_program *tosa, maxima windows, int64_t shift)
{
    tosa_value *left = left_part(tosa, windows.values, shift);
    tosa_value *right = right_part(tosa, windows.values, shift);
    bool is_float = ops_dtype_in(left->tensor.dtype, OPS_FLOATS);

    tosa_value *right_wins = tosa_binary(tosa, TOSA_GREATER, right, left);
    tosa_value *left_wins = is_float ? tosa_binary(tosa, TOSA_LOGICAL_XOR, right_wins,
                                                   tosa_binary(tosa, TOSA_EQUAL, right, right))
                                     : nullptr;
    maxima joined = {is_float ? tosa_select(tosa, left_wins, left, right)
                              : tosa_binary(tosa, TOSA_MAXIMUM, left, right)};
    if (windows.indices) {
        left = left_part(tosa, windows.indices, shift);
        right = right_part(tosa, windows.indices, shift);
        joined.indices = is_float ? tosa_select(tosa, left_wins, left, right)
                                  : tosa_select(tosa, right_wins, right, left);
    }
    return joined;
}

/* Windows double in size until they reach the kernel's. */
static maxima compare(tosa_program *tosa, const ops_window *pool, maxima windows)
{
    for (int64_t size = 1; size < pool->kernel; size *= 2)
        windows = join(tosa, windows, ops_min(size, pool->kernel - size) * pool->dilation);
    return windows;
}

/* Each place's index in its row. Padding wins only over equals, and a window's first element is
 * then the answer, so that is the index which padding is given. */
static tosa_value *places(const lower_node *node, const ops_window *pool, int64_t row_count)
{
    tosa_program *tosa = node->tosa;
    ops_dtype dtype = arm_counting_dtype(node->graph->target);
    tosa_value *row = tosa_constant(tosa, dtype, TOSA_DIMS(1, dense_length(pool)),
                                    (tosa_series){(double)-pool->padding, 1, pool->dilation});
    if (pool->kernel > 1) /* a SELECT will broadcast it */
        return row;
    return tosa_binary(tosa, TOSA_ADD, row,
                       tosa_constant(tosa, dtype, TOSA_DIMS(row_count, 1), (tosa_series){}));
}

static void pool_by_comparing(lower_node *node, const ops_window *pool, tosa_value *rows)
{
    tosa_program *tosa = node->tosa;
    const ops_tensor *result = &node->call->outputs[0].tensor;
    ops_dtype carrier = rows->tensor.dtype;
    double fill = lowest(result->dtype);
    if (pool->kernel > 1 && !ops_dtype_in(carrier, OPS_FLOATS))
        rows = lower_convert(tosa, rows, result->dtype, OPS_INT32); /* all that TOSA compares */

    maxima windows = {fit(tosa, pool, rows, dense_length(pool), fill)};
    if (lower_is_wanted(node, 1))
        windows.indices = places(node, pool, rows->tensor.shape[0]);
    windows = compare(tosa, pool, windows);

    node->outputs[0] = tosa_cast(tosa, take_strided(tosa, pool, windows.values), carrier);
    if (windows.indices) {
        tosa_value *indices = tosa_reshape(tosa, take_strided(tosa, pool, windows.indices),
                                           (ops_ints){result->shape, result->rank});
        node->outputs[1] = tosa_cast(tosa, indices, OPS_INT32);
    }
}

static bool check_pooling(const lower_node *node, const ops_window *pool, ops_dtype dtype)
{
    if (ops_max(ops_max(pool->kernel, pool->stride), ops_max(pool->padding, pool->dilation)) >
        INT32_MAX)
        return driver_fail(node->error, DRIVER_CANNOT, "TOSA's sizes must fit in int32");
    if (dtype == OPS_INT64 && pool->padding && pool->dilation > pool->length)
        return driver_fail(node->error, DRIVER_CANNOT,
                           "a window with no element gives int64's minimum, and TOSA's widest "
                           "integer is int32");
    return true;
}

bool lower_max_pool1d(lower_node *node)
{
    tosa_program *tosa = node->tosa;
    const ops_tensor *input = lower_arg(node, "input")->tensor;
    ops_window pool = read_windows(node);
    if (!check_pooling(node, &pool, input->dtype))
        return false;
    tosa_value *rows = tosa_reshape(tosa, lower_operand(node, "input", input->dtype),
                                    TOSA_DIMS(ops_element_count(input) / pool.length, pool.length));

    bool has_operator = ops_dtype_in(input->dtype, node->graph->target->pooled);
    if (!has_operator || pool.kernel == 1 || lower_is_wanted(node, 1)) {
        pool_by_comparing(node, &pool, rows);
    } else if (input->dtype == OPS_UINT8 || input->dtype == OPS_UINT16) {
        rows = pool_natively(tosa, &pool, tosa_recentre(tosa, rows, false));
        node->outputs[0] = tosa_recentre(tosa, rows, true);
    } else {
        node->outputs[0] = pool_natively(tosa, &pool, rows);
    }
    return true;
}
