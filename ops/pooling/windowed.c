/* Max and average pooling with windows of a given size. max_pool1d has a method of its own. */
#include "ops/pooling/pool.h"
#include "ops/shape/shape.h"

enum { INPUT, KERNEL_SIZE, STRIDE, PADDING };
enum { DILATION = PADDING + 1, MAX_CEIL_MODE, RETURN_INDICES };
enum { AVERAGE_CEIL_MODE = PADDING + 1, COUNT_INCLUDE_PAD, DIVISOR_OVERRIDE };

enum { MAX_DTYPES = OPS_NUMBERS & ~OPS_WIDE_UNSIGNED };

typedef struct {
    int dims;
    bool averages;
} windowed_family;

static bool describe_max(ops_call *call, int dims, ops_pool *pool)
{
    static const ops_window_args args = {KERNEL_SIZE, STRIDE, PADDING, DILATION, MAX_CEIL_MODE};
    ops_pool_kind kind = call->args[RETURN_INDICES].flag ? OPS_POOL_MAX_INDICES : OPS_POOL_MAX;
    return ops_begin_pool(call, pool, kind, dims) &&
           ops_read_windows(call, &args, dims, ops_pool_windows(pool));
}

static bool describe_average(ops_call *call, int dims, ops_pool *pool)
{
    static const ops_window_args args = {KERNEL_SIZE, STRIDE, PADDING, OPS_NO_ARG,
                                         AVERAGE_CEIL_MODE};
    if (!ops_begin_pool(call, pool, OPS_POOL_AVERAGE, dims) ||
        !ops_read_windows(call, &args, dims, ops_pool_windows(pool)))
        return false;
    /* PyTorch has this rule in three dims alone. */
    for (int dim = 0; dims == 3 && dim < dims; dim++)
        if (pool->windows[dim].kernel > pool->windows[dim].length)
            return ops_fail(call, OPS_INVALID_ARGUMENT, KERNEL_SIZE,
                            "kernel_size is %" PRId64 ", but input has only size %" PRId64
                            " there, and padding does not count",
                            pool->windows[dim].kernel, pool->windows[dim].length);
    pool->counts_padding = call->args[COUNT_INCLUDE_PAD].flag;
    if (dims == 1 || !call->args[DIVISOR_OVERRIDE].given)
        return true;
    pool->divisor = call->args[DIVISOR_OVERRIDE].integer;
    return pool->divisor ||
           ops_fail(call, OPS_INVALID_ARGUMENT, DIVISOR_OVERRIDE, "divisor_override must not be 0");
}

static bool describe(ops_call *call, ops_pool *pool)
{
    const windowed_family *family = call->op->family;
    return (family->averages ? describe_average : describe_max)(call, family->dims, pool);
}

static bool infer(ops_call *call)
{
    ops_pool pool;
    return describe(call, &pool) && ops_add_pooled(call, &pool);
}

static bool run(ops_call *call)
{
    ops_pool pool;
    return describe(call, &pool) && ops_run_pool(call, &pool);
}

/* clang-format off */
#define WINDOW_ARGS                                      \
    [KERNEL_SIZE] = {"kernel_size", OPS_ARG_INTS},       \
    [STRIDE] = {"stride", OPS_ARG_INTS, .optional = true}, \
    [PADDING] = {"padding", OPS_ARG_INTS, OPS_DEFAULT_INTS(0)}

#define MAX_POOL(dims, where, example_)                                                        \
    const ops_op ops_op_max_pool##dims##d = {                                                  \
        .name = "max_pool" #dims "d",                                                          \
        .summary = "The greatest element of each window over the last " where ".",             \
        .example = example_,                                                                   \
        .args = {                                                                              \
            [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = MAX_DTYPES, .picked = true}, \
            WINDOW_ARGS,                                                                       \
            [DILATION] = {"dilation", OPS_ARG_INTS, OPS_DEFAULT_INTS(1)},                      \
            [MAX_CEIL_MODE] = {"ceil_mode", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},           \
            [RETURN_INDICES] = {"return_indices", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},     \
        },                                                                                     \
        .outputs = {"output", "indices"},                                                      \
        .takes_strides = true,                                                                 \
        .family = &(const windowed_family){dims},                                              \
        .infer = infer,                                                                        \
        .run = run,                                                                            \
    }

#define AVERAGE_POOL(dims, where, example_, ...)                                               \
    const ops_op ops_op_avg_pool##dims##d = {                                                  \
        .name = "avg_pool" #dims "d",                                                          \
        .summary = "The mean of each window over the last " where ".",                         \
        .example = example_,                                                                   \
        .args = {                                                                              \
            [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS | OPS_ONLY(OPS_INT64)},   \
            WINDOW_ARGS,                                                                       \
            [AVERAGE_CEIL_MODE] = {"ceil_mode", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},       \
            [COUNT_INCLUDE_PAD] = {"count_include_pad", OPS_ARG_FLAG, OPS_DEFAULT(flag, true)}, \
            __VA_ARGS__                                                                        \
        },                                                                                     \
        .outputs = {"output"},                                                                 \
        .takes_strides = true,                                                                 \
        .family = &(const windowed_family){dims, .averages = true},                            \
        .infer = infer,                                                                        \
        .run = run,                                                                            \
    }

#define DIVISOR_ARG [DIVISOR_OVERRIDE] = {"divisor_override", OPS_ARG_INT, .optional = true}

MAX_POOL(2, "two dims", OPS_POOL_EXAMPLE(2, "kernel_size", 2));
MAX_POOL(3, "three dims", OPS_POOL_EXAMPLE(3, "kernel_size", 2));
AVERAGE_POOL(1, "dim", OPS_POOL_EXAMPLE(1, "kernel_size", 2));
AVERAGE_POOL(2, "two dims", OPS_POOL_EXAMPLE(2, "kernel_size", 2), DIVISOR_ARG);
AVERAGE_POOL(3, "three dims", OPS_POOL_EXAMPLE(3, "kernel_size", 2), DIVISOR_ARG);
/* clang-format on */
