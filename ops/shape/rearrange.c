/* Reversing, rotating and repeating dims. */
#include "ops/shape/remap.h"

enum { INPUT };

static bool names_dim(const ops_call *call, int64_t value, int dim)
{
    return value == dim || value == dim - call->args[INPUT].tensor->rank;
}

enum { FLIP_DIMS = 1 };

static bool infer_flip(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    uint32_t dims;
    return ops_dim_set(call, FLIP_DIMS, input->rank, &dims) &&
           ops_add_output_like(call, input->dtype, input->shape, input);
}

static bool run_flip(ops_call *call)
{
    ops_tensor flipped = *call->args[INPUT].tensor;
    uint32_t dims;
    if (!ops_dim_set(call, FLIP_DIMS, flipped.rank, &dims))
        return false;
    for (int dim = 0; dim < flipped.rank; dim++) {
        if (dims >> dim & 1) {
            int64_t last = (flipped.shape[dim] - 1) * flipped.strides[dim];
            flipped.data = (char *)flipped.data + last * (int64_t)ops_dtype_size(flipped.dtype);
            flipped.strides[dim] = -flipped.strides[dim];
        }
    }
    return ops_copy(call, &call->outputs[0].tensor, &flipped);
}

/* clang-format off */
const ops_op ops_op_flip = {
    .name = "flip",
    .summary = "Reverses the order along the given dims.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2, 3], [4, 5, 6]]}, "params": {"dims": [1]}}),
    .args = {
        {OPS_MOVED("input")},
        {"dims", OPS_ARG_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_flip,
    .run = run_flip,
};
/* clang-format on */

enum { SHIFTS = 1, ROLL_DIMS };

static bool infer_roll(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_ints shifts = call->args[SHIFTS].ints, dims = call->args[ROLL_DIMS].ints;
    if (shifts.count != ops_max(dims.count, 1))
        return ops_fail(call, OPS_INVALID_ARGUMENT, SHIFTS,
                        "shifts has %d entries and dims has %d, but there must be one shift for "
                        "each dim, or one shift and no dims",
                        shifts.count, dims.count);
    if (dims.count == 0) {
        ops_read_as(call, INPUT, input->dtype);
        return ops_add_output(call, input->dtype, input->rank, input->shape);
    }
    if (input->rank == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, ROLL_DIMS, "dims is %s, but input has no dims",
                        ops_ints_text(dims.at, dims.count).text);
    for (int i = 0, dim; i < dims.count; i++)
        if (!ops_wrap_dim(call, ROLL_DIMS, dims.at[i], input->rank, &dim))
            return false;
    return ops_add_output_like(call, input->dtype, input->shape, input);
}

static ops_stretches rotated(int64_t size, int64_t shift)
{
    int64_t wrapped = (shift % size + size) % size;
    return (ops_stretches){{{wrapped, size - wrapped, 1}, {size - wrapped, 0, 1}}};
}

static ops_stretches rolled(const ops_call *call, int dim)
{
    ops_ints shifts = call->args[SHIFTS].ints, dims = call->args[ROLL_DIMS].ints;
    int64_t size = call->args[INPUT].tensor->shape[dim], shift = 0;
    for (int i = 0; i < dims.count; i++)
        if (names_dim(call, dims.at[i], dim))
            shift = (shift + shifts.at[i] % size) % size;
    return shift ? rotated(size, shift) : ops_forwards(size);
}

static bool run_roll(ops_call *call)
{
    if (call->args[ROLL_DIMS].ints.count)
        return ops_remap_each_dim(call, rolled, nullptr);
    ops_remap remap;
    ops_remap_begin(&remap);
    int64_t count = ops_element_count(call->args[INPUT].tensor);
    ops_remap_add(&remap, 1, rotated(count, call->args[SHIFTS].ints.at[0]));
    return ops_remap_run(call, &remap, nullptr);
}

/* clang-format off */
const ops_op ops_op_roll = {
    .name = "roll",
    .summary = "Rotates the given dims, or with no dims, all elements in row-major order.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1, 2, 3], [4, 5, 6]]},
         "params": {"shifts": 1, "dims": 1}}),
    .args = {
        {OPS_MOVED("input")},
        {"shifts", OPS_ARG_INTS},
        {"dims", OPS_ARG_INTS, OPS_DEFAULT_NO_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_roll,
    .run = run_roll,
};
/* clang-format on */

enum { REPEATS = 1 };

/* The input, with leading dims of size 1 until it has one for each repeat. */
static ops_tensor repeated_input(const ops_call *call)
{
    ops_tensor input = *call->args[INPUT].tensor;
    while (input.rank < call->args[REPEATS].ints.count)
        ops_insert_dim(&input, 0, 1, 0);
    return input;
}

static bool infer_repeat(ops_call *call)
{
    ops_ints repeats = call->args[REPEATS].ints;
    int rank = call->args[INPUT].tensor->rank;
    if (repeats.count < rank)
        return ops_fail(call, OPS_INVALID_ARGUMENT, REPEATS,
                        "repeats has %d entries, but needs one for each of the %d dims of input",
                        repeats.count, rank);
    if (!ops_check_rank(call, REPEATS, repeats.count) || !ops_check_at_least(call, REPEATS, 0))
        return false;
    ops_tensor result = repeated_input(call);
    for (int dim = 0; dim < result.rank; dim++) {
        result.shape[dim] = ops_saturating_mul(result.shape[dim], repeats.at[dim]);
        if (!ops_check_no_overflow(call, REPEATS, result.shape[dim]))
            return false;
    }
    return ops_add_output(call, result.dtype, result.rank, result.shape);
}

static bool run_repeat(ops_call *call)
{
    ops_tensor input = repeated_input(call);
    ops_remap remap;
    ops_remap_begin(&remap);
    for (int dim = 0; dim < input.rank; dim++) {
        ops_remap_add(&remap, 0, ops_forwards(call->args[REPEATS].ints.at[dim]));
        ops_remap_add(&remap, input.strides[dim], ops_forwards(input.shape[dim]));
    }
    return ops_remap_run(call, &remap, nullptr);
}

/* clang-format off */
const ops_op ops_op_repeat = {
    .name = "repeat",
    .summary = "Tiles the input, so many times along each dim.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2]}, "params": {"repeats": [2, 3]}}),
    .args = {
        {OPS_MOVED("input")},
        {"repeats", OPS_ARG_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_repeat,
    .run = run_repeat,
};
/* clang-format on */
