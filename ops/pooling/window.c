#include "ops/pooling/window.h"

#include <inttypes.h>
#include <stdckdint.h>

static bool read_size(ops_call *call, int arg, int dims, int dim, int64_t least, int64_t *size)
{
    ops_ints list = call->args[arg].ints;
    const char *name = ops_arg_name(call, arg);
    if (list.count != 1 && list.count != dims)
        return ops_fail(call, OPS_INVALID_ARGUMENT, arg, "%s is %s, but must be one number%s", name,
                        ops_ints_text(list.at, list.count).text,
                        dims > 1 ? ", or one for each pooled dim" : "");
    *size = list.at[list.count == 1 ? 0 : dim];
    return *size >= least ||
           ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                    "%s is %" PRId64 ", but must be at least %" PRId64, name, *size, least);
}

static bool count_windows(ops_call *call, const ops_window_args *args, ops_window *window)
{
    if (window->padding > window->kernel / 2)
        return ops_fail(call, OPS_INVALID_ARGUMENT, args->padding,
                        "padding is %" PRId64 ", but must be at most half of kernel_size, %" PRId64,
                        window->padding, window->kernel);

    int64_t padded; /* only an empty tensor can be this long */
    if (ckd_add(&padded, window->length, window->padding))
        return ops_fail(call, OPS_TOO_LARGE, args->padding,
                        "padding is %" PRId64 ", which makes the length more than int64 holds",
                        window->padding);

    bool ceil_mode = call->args[args->ceil_mode].flag;
    __int128 extent = (__int128)window->dilation * (window->kernel - 1) + 1;
    __int128 room = (__int128)window->length + 2 * window->padding - extent +
                    (ceil_mode ? window->stride - 1 : 0);
    /* A window may not start in the right padding, and `room` is below 2^64. */
    uint64_t last_start = (uint64_t)(padded - 1);
    if (room < 0 || padded == 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, args->kernel,
                        "no window of kernel_size %" PRId64 " and dilation %" PRId64
                        " fits a length of %" PRId64 " with padding %" PRId64,
                        window->kernel, window->dilation, window->length, window->padding);
    uint64_t reach = ceil_mode && room > last_start ? last_start : (uint64_t)room;
    window->count = (int64_t)(reach / (uint64_t)window->stride + 1);
    return true;
}

bool ops_read_windows(ops_call *call, const ops_window_args *args, int dims, ops_window *windows)
{
    const ops_tensor *input = call->args[0].tensor;
    const ops_value *stride = &call->args[args->stride];
    int stride_arg = stride->given && stride->ints.count ? args->stride : args->kernel;
    for (int dim = 0; dim < dims; dim++) {
        ops_window *window = &windows[dim];
        *window = (ops_window){.length = input->shape[input->rank - dims + dim], .dilation = 1};
        if (!read_size(call, args->kernel, dims, dim, 1, &window->kernel) ||
            !read_size(call, stride_arg, dims, dim, 1, &window->stride) ||
            !read_size(call, args->padding, dims, dim, 0, &window->padding) ||
            (args->dilation != OPS_NO_ARG &&
             !read_size(call, args->dilation, dims, dim, 1, &window->dilation)) ||
            !count_windows(call, args, window))
            return false;
    }
    return true;
}
