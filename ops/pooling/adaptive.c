/* Pooling to a given size, with windows that share out each dim as evenly as they can. */
#include "ops/pooling/pool.h"
#include "ops/reduce/reduction.h"
#include "ops/shape/shape.h"

enum { INPUT, OUTPUT_SIZE, RETURN_INDICES };

bool ops_read_sizes(ops_call *call, int arg, int dims, int64_t least, int64_t *sizes)
{
    ops_ints list = call->args[arg].ints;
    if (list.count != 1 && list.count != dims)
        return ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                        "%s is %s, but must be one number, or one for each of %d dims",
                        ops_arg_name(call, arg), ops_ints_text(list.at, list.count).text, dims);
    for (int dim = 0; dim < dims; dim++)
        sizes[dim] = list.at[list.count == 1 ? 0 : dim];
    return ops_check_at_least(call, arg, least);
}

static bool describe(ops_call *call, ops_pool *pool, ops_pool_kind kind, int dims,
                     const int64_t *sizes)
{
    if (!ops_begin_pool(call, pool, kind, dims))
        return false;
    const ops_tensor *input = call->args[INPUT].tensor;
    for (int dim = 0; dim < dims; dim++) {
        int64_t length = input->shape[input->rank - dims + dim], count = ops_max(sizes[dim], 1);
        bool is_uneven = pool->is_uneven[OPS_POOL_DIMS - dims + dim] = length % count != 0;
        int64_t longest = ops_saturating_add(length / count, 2 * is_uneven);
        ops_pool_windows(pool)[dim] = (ops_window){length, longest, longest, 0, 1, sizes[dim]};
    }
    return true;
}

/* A mean of whole channels is a reduction, which keeps its precision however long they are. */
static bool is_mean(const ops_pool *pool, const ops_tensor *input, ops_reduction *reduction)
{
    *reduction = (ops_reduction){((1U << pool->dims) - 1) << (input->rank - pool->dims), true};
    return pool->kind == OPS_POOL_AVERAGE && pool->windows[0].count == 1 &&
           pool->windows[1].count == 1 && pool->windows[2].count == 1;
}

static bool fill_means(const ops_tile *tile)
{
    ops_dtype dtype = ops_arithmetic_dtype(tile->call->outputs[0].tensor.dtype);
    ops_totals sums;
    if (!ops_fold_tile(tile, &(ops_pass){OPS_PICK_LOOPS(ops_reduce)->sum[dtype]}, &sums))
        return false;
    ops_map_totals(tile, &sums, OPS_LOOP_div_by_constant, (double)tile->length);
    ops_store_tile(tile, 0, &sums, OPS_FLOAT64);
    return true;
}

bool ops_add_adaptive(ops_call *call, ops_pool_kind kind, int dims, const int64_t *sizes)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_pool pool;
    ops_reduction reduction;
    if (!describe(call, &pool, kind, dims, sizes))
        return false;
    if (is_mean(&pool, input, &reduction))
        return ops_add_reduced_outputs(call, &reduction, &input->dtype, 1, 0.1);
    return ops_add_pooled(call, &pool);
}

bool ops_run_adaptive(ops_call *call, ops_pool_kind kind, int dims)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    ops_pool pool;
    ops_reduction reduction;
    if (!describe(call, &pool, kind, dims, output->shape + output->rank - dims))
        return false;
    if (is_mean(&pool, output, &reduction))
        return ops_reduce(call, &reduction, fill_means);
    return ops_run_pool(call, &pool);
}

typedef struct {
    int dims;
    bool averages;
} adaptive_family;

static ops_pool_kind kind_of(const ops_call *call)
{
    if (((const adaptive_family *)call->op->family)->averages)
        return OPS_POOL_AVERAGE;
    return call->args[RETURN_INDICES].flag ? OPS_POOL_MAX_INDICES : OPS_POOL_MAX;
}

static bool infer(ops_call *call)
{
    int dims = ((const adaptive_family *)call->op->family)->dims;
    int64_t sizes[OPS_POOL_DIMS];
    return ops_read_sizes(call, OUTPUT_SIZE, dims, 0, sizes) &&
           ops_add_adaptive(call, kind_of(call), dims, sizes);
}

static bool run(ops_call *call)
{
    return ops_run_adaptive(call, kind_of(call), ((const adaptive_family *)call->op->family)->dims);
}

/* clang-format off */
#define ADAPTIVE_MAX_POOL(dims, where)                                                         \
    const ops_op ops_op_adaptive_max_pool##dims##d = {                                         \
        .name = "adaptive_max_pool" #dims "d",                                                 \
        .summary = "Takes maxima that bring the last " where " to output_size.",               \
        .example = OPS_POOL_EXAMPLE(dims, "output_size", 1),                                   \
        .args = {                                                                              \
            [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS, .picked = true},         \
            [OUTPUT_SIZE] = {"output_size", OPS_ARG_INTS},                                     \
            [RETURN_INDICES] = {"return_indices", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},     \
        },                                                                                     \
        .outputs = {"output", "indices"},                                                      \
        .takes_strides = true,                                                                 \
        .family = &(const adaptive_family){dims},                                              \
        .infer = infer,                                                                        \
        .run = run,                                                                            \
    }

#define ADAPTIVE_AVERAGE_POOL(dims, where)                                                     \
    const ops_op ops_op_adaptive_avg_pool##dims##d = {                                         \
        .name = "adaptive_avg_pool" #dims "d",                                                 \
        .summary = "Takes means that bring the last " where " to output_size.",                \
        .example = OPS_POOL_EXAMPLE(dims, "output_size", 1),                                   \
        .args = {                                                                              \
            [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},                         \
            [OUTPUT_SIZE] = {"output_size", OPS_ARG_INTS},                                     \
        },                                                                                     \
        .outputs = {"output"},                                                                 \
        .takes_strides = true,                                                                 \
        .family = &(const adaptive_family){dims, .averages = true},                            \
        .infer = infer,                                                                        \
        .run = run,                                                                            \
    }

ADAPTIVE_MAX_POOL(1, "dim");
ADAPTIVE_MAX_POOL(2, "two dims");
ADAPTIVE_MAX_POOL(3, "three dims");
ADAPTIVE_AVERAGE_POOL(1, "dim");
ADAPTIVE_AVERAGE_POOL(2, "two dims");
ADAPTIVE_AVERAGE_POOL(3, "three dims");
/* clang-format on */
