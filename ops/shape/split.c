/* Cutting a tensor into a list of views. */
#include "ops/shape/shape.h"

enum { INPUT, SIZES, DIM };

static bool check_count(ops_call *call, int arg, int64_t count)
{
    if (count > OPS_MAX_OUTPUTS)
        return ops_fail(call, OPS_TOO_LARGE, arg,
                        "that makes %" PRId64 " pieces, but an op has at most %d outputs", count,
                        OPS_MAX_OUTPUTS);
    return true;
}

static ops_part piece(const ops_call *call, int dim, int64_t start, int64_t length)
{
    ops_part part = {*call->args[INPUT].tensor};
    ops_narrow(&part, dim, start, length, 1);
    return part;
}

/* `count` pieces of `length`, the last of them as long as is left. */
static bool add_even_pieces(ops_call *call, int dim, int64_t count, int64_t length)
{
    int64_t size = call->args[INPUT].tensor->shape[dim];
    if (!check_count(call, SIZES, count))
        return false;
    for (int64_t i = 0; i < count; i++) {
        ops_part part = piece(call, dim, i * length, ops_min(length, size - i * length));
        if (!ops_add_part(call, &part))
            return false;
    }
    return true;
}

static bool infer_with_sizes(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_ints sizes = call->args[SIZES].ints;
    int dim;
    if (!ops_existing_dim(call, DIM, input->rank, &dim) || !ops_check_at_least(call, SIZES, 0) ||
        !check_count(call, SIZES, sizes.count))
        return false;
    int64_t left = input->shape[dim];
    for (int i = 0; i < sizes.count && left >= 0; i++)
        left -= sizes.at[i];
    if (left != 0)
        return ops_fail(call, OPS_INVALID_SHAPE, SIZES,
                        "%s is %s, which does not add up to %" PRId64
                        ", the size of dim %d of input",
                        ops_arg_name(call, SIZES), ops_ints_text(sizes.at, sizes.count).text,
                        input->shape[dim], dim);
    int64_t start = 0;
    for (int i = 0; i < sizes.count; start += sizes.at[i++]) {
        ops_part part = piece(call, dim, start, sizes.at[i]);
        if (!ops_add_part(call, &part))
            return false;
    }
    return true;
}

/* clang-format off */
const ops_op ops_op_split_with_sizes = {
    .name = "split_with_sizes",
    .summary = "Cuts a dim into pieces of the given sizes.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [1, 2, 3, 4, 5]},
         "params": {"split_sizes": [1, 4]}}),
    .args = {
        {OPS_MOVED("input")},
        {"split_sizes", OPS_ARG_INTS},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .outputs_are_list = true,
    .takes_strides = true,
    .infer = infer_with_sizes,
};
/* clang-format on */

static bool infer_split(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    if (call->args[SIZES].ints.count != 1)
        return infer_with_sizes(call);
    int dim;
    if (!ops_existing_dim(call, DIM, input->rank, &dim) ||
        !ops_check_at_least(call, SIZES, input->shape[dim] > 0))
        return false;
    int64_t size = input->shape[dim], length = call->args[SIZES].ints.at[0];
    return add_even_pieces(call, dim, size ? ops_divide_up(size, length) : 1, length);
}

/* clang-format off */
const ops_op ops_op_split = {
    .name = "split",
    .summary = "Cuts a dim into pieces of one size, the last maybe shorter, or of several sizes.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2, 3, 4, 5]}, "params": {"split_size": 2}}),
    .args = {
        {OPS_MOVED("input")},
        {"split_size", OPS_ARG_INTS},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .outputs_are_list = true,
    .takes_strides = true,
    .infer = infer_split,
};
/* clang-format on */

static bool infer_chunk(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int dim;
    if (!ops_existing_dim(call, DIM, input->rank, &dim) || !ops_check_at_least(call, SIZES, 1))
        return false;
    int64_t size = input->shape[dim], chunks = call->args[SIZES].integer;
    int64_t length = ops_divide_up(size, chunks);
    return add_even_pieces(call, dim, size ? ops_divide_up(size, length) : chunks, length);
}

/* clang-format off */
const ops_op ops_op_chunk = {
    .name = "chunk",
    .summary = "Cuts a dim into at most `chunks` pieces of one size, the last maybe shorter.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2, 3, 4, 5]}, "params": {"chunks": 2}}),
    .args = {
        {OPS_MOVED("input")},
        {"chunks", OPS_ARG_INT},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .outputs_are_list = true,
    .takes_strides = true,
    .infer = infer_chunk,
};
/* clang-format on */

static bool infer_unbind(ops_call *call)
{
    enum { UNBOUND_DIM = 1 };
    const ops_tensor *input = call->args[INPUT].tensor;
    int dim;
    if (!ops_existing_dim(call, UNBOUND_DIM, input->rank, &dim) ||
        !check_count(call, INPUT, input->shape[dim]))
        return false;
    for (int64_t i = 0; i < input->shape[dim]; i++) {
        ops_part part = piece(call, dim, i, 1);
        ops_remove_dim(&part.tensor, dim);
        if (!ops_add_part(call, &part))
            return false;
    }
    return true;
}

/* clang-format off */
const ops_op ops_op_unbind = {
    .name = "unbind",
    .summary = "Gives each entry of a dim as a tensor of its own.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2], [3, 4]]}, "params": {"dim": 1}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .outputs_are_list = true,
    .takes_strides = true,
    .infer = infer_unbind,
};
/* clang-format on */
