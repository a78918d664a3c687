/* Reading a range of one dim, and writing to it. */
#include "ops/shape/shape.h"

enum { INPUT, SRC };

/* Narrows `part` by the call's params, which start with the dim at `dim_arg`. */
typedef bool cut_fn(ops_call *call, int dim_arg, ops_part *part);

typedef struct {
    cut_fn *cut;
} slice_family;

/* A bound as Python reads it: from the end if negative, and clamped. */
static int64_t clamp_bound(const ops_value *bound, int64_t fallback, int64_t size)
{
    if (!bound->given)
        return fallback;
    return bound->integer < 0 ? ops_max(bound->integer + size, 0) : ops_min(bound->integer, size);
}

static bool cut_slice(ops_call *call, int dim_arg, ops_part *part)
{
    int start_arg = dim_arg + 1, end_arg = dim_arg + 2, step_arg = dim_arg + 3, dim;
    if (!ops_existing_dim(call, dim_arg, part->tensor.rank, &dim) ||
        !ops_check_at_least(call, step_arg, 1))
        return false;
    int64_t size = part->tensor.shape[dim], step = call->args[step_arg].integer;
    int64_t start = clamp_bound(&call->args[start_arg], 0, size);
    int64_t end = clamp_bound(&call->args[end_arg], size, size);
    ops_narrow(part, dim, start, ops_divide_up(ops_max(end - start, 0), step), step);
    return true;
}

/* Wraps the position in argument `arg`, which may be as high as `size` - 1 + `slack`. */
static bool wrap_position(ops_call *call, int arg, int dim, int slack, int64_t *position)
{
    int64_t value = call->args[arg].integer, size = call->args[INPUT].tensor->shape[dim];
    if (value < -size || value > size - 1 + slack)
        return ops_fail(call, OPS_INDEX_OUT_OF_RANGE, arg,
                        "%s is %" PRId64 ", but dim %d of input has size %" PRId64,
                        ops_arg_name(call, arg), value, dim, size);
    *position = value < 0 ? value + size : value;
    return true;
}

static bool cut_select(ops_call *call, int dim_arg, ops_part *part)
{
    int dim;
    int64_t index;
    if (!ops_existing_dim(call, dim_arg, part->tensor.rank, &dim) ||
        !wrap_position(call, dim_arg + 1, dim, 0, &index))
        return false;
    ops_narrow(part, dim, index, 1, 1);
    ops_remove_dim(&part->tensor, dim);
    return true;
}

static bool cut_narrow(ops_call *call, int dim_arg, ops_part *part)
{
    int length_arg = dim_arg + 2, dim;
    int64_t start, length = call->args[length_arg].integer;
    if (!ops_existing_dim(call, dim_arg, part->tensor.rank, &dim) ||
        !wrap_position(call, dim_arg + 1, dim, 1, &start) ||
        !ops_check_at_least(call, length_arg, 0))
        return false;
    int64_t left = part->tensor.shape[dim] - start;
    if (length > left)
        return ops_fail(call, OPS_INDEX_OUT_OF_RANGE, length_arg,
                        "length is %" PRId64 ", but dim %d of input has %" PRId64
                        " entries from start on",
                        length, dim, left);
    ops_narrow(part, dim, start, length, 1);
    return true;
}

static bool cut(ops_call *call, int dim_arg, ops_part *part)
{
    return ((const slice_family *)call->op->family)->cut(call, dim_arg, part);
}

static bool infer_read(ops_call *call)
{
    ops_part part = {*call->args[INPUT].tensor};
    return cut(call, INPUT + 1, &part) && ops_add_part(call, &part);
}

static bool infer_write(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *src = call->args[SRC].tensor;
    ops_part part = {*input};
    if (!cut(call, SRC + 1, &part))
        return false;
    if (!ops_same_shape(src, &part.tensor))
        return ops_fail(call, OPS_INVALID_SHAPE, SRC,
                        "src has shape %s, but the part of input that it replaces has shape %s",
                        ops_shape_text(src).text, ops_shape_text(&part.tensor).text);
    return ops_add_output_like(call, input->dtype, input->shape, input);
}

static bool run_write(ops_call *call)
{
    ops_part part = {call->outputs[0].tensor};
    if (!ops_copy(call, &part.tensor, call->args[INPUT].tensor) || !cut(call, SRC + 1, &part))
        return false;
    ops_tensor replaced = ops_part_tensor(&part);
    return ops_copy(call, &replaced, call->args[SRC].tensor);
}

/* clang-format off */
#define SLICE_PARAMS                               \
    {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)}, \
    {"start", OPS_ARG_INT, .optional = true},      \
    {"end", OPS_ARG_INT, .optional = true},        \
    {"step", OPS_ARG_INT, OPS_DEFAULT(integer, 1)}

/* clang-format off */
const ops_op ops_op_slice = {
    .name = "slice",
    .summary = "Takes start:end:step of one dim, as Python slices a list.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [0, 1, 2, 3, 4]},
         "params": {"start": 1, "step": 2}}),
    .args = {
        {OPS_MOVED("input")},
        SLICE_PARAMS,
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const slice_family){cut_slice},
    .infer = infer_read,
};

const ops_op ops_op_slice_scatter = {
    .name = "slice_scatter",
    .summary = "Replaces start:end:step of one dim with src.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [0, 0, 0, 0], "src": [7, 8]},
         "params": {"start": 1, "end": 3}}),
    .args = {
        {OPS_MOVED("input")},
        {OPS_MOVED("src")},
        SLICE_PARAMS,
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const slice_family){cut_slice},
    .infer = infer_write,
    .run = run_write,
};

const ops_op ops_op_select = {
    .name = "select",
    .summary = "Takes one entry of a dim, and removes the dim.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1, 2], [3, 4]]},
         "params": {"dim": 1, "index": -1}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim", OPS_ARG_INT},
        {"index", OPS_ARG_INT},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const slice_family){cut_select},
    .infer = infer_read,
};

const ops_op ops_op_select_scatter = {
    .name = "select_scatter",
    .summary = "Replaces one entry of a dim with src.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[0, 0], [0, 0]], "src": [7, 8]},
         "params": {"dim": 0, "index": 1}}),
    .args = {
        {OPS_MOVED("input")},
        {OPS_MOVED("src")},
        {"dim", OPS_ARG_INT},
        {"index", OPS_ARG_INT},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const slice_family){cut_select},
    .infer = infer_write,
    .run = run_write,
};

const ops_op ops_op_narrow = {
    .name = "narrow",
    .summary = "Takes `length` entries of a dim, from `start` on.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [0, 1, 2, 3]},
         "params": {"dim": 0, "start": 1, "length": 2}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim", OPS_ARG_INT},
        {"start", OPS_ARG_INT},
        {"length", OPS_ARG_INT},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const slice_family){cut_narrow},
    .infer = infer_read,
};
/* clang-format on */
