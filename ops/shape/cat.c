/* Joining a list of tensors. */
#include "ops/shape/shape.h"

enum { TENSORS, DIM };

static bool check_list(ops_call *call, ops_dtype *dtype)
{
    ops_tensors list = call->args[TENSORS].tensors;
    if (list.count == 0)
        return ops_fail(call, OPS_MISSING_ARGUMENT, TENSORS, "tensors needs at least one tensor");
    for (int i = 0; i < list.count; i++)
        if (!list.at[i])
            return ops_fail(call, OPS_MISSING_ARGUMENT, TENSORS,
                            "tensors.%d is missing, but %s takes a list without gaps", i,
                            call->op->name);
    return ops_result_dtype(list.at, list.count, dtype, &call->error);
}

/* PyTorch lets cat pass over a tensor of shape [0], whatever the rank of the others. */
static bool is_passed_over(const ops_tensor *tensor)
{
    return tensor->rank == 1 && tensor->shape[0] == 0;
}

static bool agree_outside(const ops_tensor *a, const ops_tensor *b, int free_dim)
{
    bool agree = a->rank == b->rank;
    for (int dim = 0; agree && dim < a->rank; dim++)
        agree = dim == free_dim || a->shape[dim] == b->shape[dim];
    return agree;
}

static bool infer_cat(ops_call *call)
{
    ops_tensors list = call->args[TENSORS].tensors;
    ops_dtype dtype;
    if (!check_list(call, &dtype))
        return false;
    int first = 0, dim;
    while (first < list.count && is_passed_over(list.at[first]))
        first++;
    if (first == list.count)
        return ops_add_output(call, dtype, 1, list.at[0]->shape);
    const ops_tensor *model = list.at[first];
    if (model->rank == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, TENSORS,
                        "tensors.%d has no dims to join along; use stack", first);
    if (!ops_existing_dim(call, DIM, model->rank, &dim))
        return false;
    ops_tensor result = *model;
    for (int i = first + 1; i < list.count; i++) {
        const ops_tensor *tensor = list.at[i];
        if (is_passed_over(tensor))
            continue;
        if (!agree_outside(tensor, model, dim))
            return ops_fail(call, OPS_INVALID_SHAPE, TENSORS,
                            "tensors.%d has shape %s and tensors.%d has %s, but they may differ "
                            "only in dim %d",
                            first, ops_shape_text(model).text, i, ops_shape_text(tensor).text, dim);
        result.shape[dim] = ops_saturating_add(result.shape[dim], tensor->shape[dim]);
    }
    return ops_check_no_overflow(call, TENSORS, result.shape[dim]) &&
           ops_add_output_like(call, dtype, result.shape, model);
}

static bool infer_stack(ops_call *call)
{
    ops_tensors list = call->args[TENSORS].tensors;
    ops_dtype dtype;
    if (!check_list(call, &dtype))
        return false;
    ops_tensor result = *list.at[0];
    int dim;
    if (!ops_check_rank(call, TENSORS, result.rank + 1) ||
        !ops_existing_dim(call, DIM, result.rank + 1, &dim))
        return false;
    for (int i = 1; i < list.count; i++)
        if (!ops_same_shape(list.at[i], &result))
            return ops_fail(call, OPS_INVALID_SHAPE, TENSORS,
                            "tensors.0 has shape %s and tensors.%d has %s, but they must be equal",
                            ops_shape_text(&result).text, i, ops_shape_text(list.at[i]).text);
    ops_insert_dim(&result, dim, list.count, 0);
    return ops_add_output(call, dtype, result.rank, result.shape);
}

static bool run(ops_call *call)
{
    ops_tensors list = call->args[TENSORS].tensors;
    const ops_tensor *output = &call->outputs[0].tensor;
    int dim = (int)call->args[DIM].integer + (call->args[DIM].integer < 0 ? output->rank : 0);
    int64_t start = 0;
    for (int i = 0; i < list.count; i++) {
        const ops_tensor *tensor = list.at[i];
        if (ops_element_count(tensor) == 0)
            continue;
        bool is_stacked = tensor->rank < output->rank;
        int64_t length = is_stacked ? 1 : tensor->shape[dim];
        ops_part part = {*output};
        ops_narrow(&part, dim, start, length, 1);
        if (is_stacked)
            ops_remove_dim(&part.tensor, dim);
        ops_tensor place = ops_part_tensor(&part);
        if (!ops_copy(call, &place, tensor))
            return false;
        start += length;
    }
    return true;
}

/* clang-format off */
const ops_op ops_op_cat = {
    .name = "cat",
    .summary = "Joins tensors along a dim that they have.",
    .example = OPS_EXAMPLE({"inputs": {"tensors.0": [[1, 2]], "tensors.1": [[3, 4], [5, 6]]}}),
    .args = {
        {"tensors", OPS_ARG_TENSORS, .dtypes = OPS_ALL_DTYPES, .picked = true},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_cat,
    .run = run,
};

const ops_op ops_op_stack = {
    .name = "stack",
    .summary = "Joins tensors of one shape along a new dim.",
    .example = OPS_EXAMPLE(
        {"inputs": {"tensors.0": [1, 2], "tensors.1": [3, 4]},
         "params": {"dim": 1}}),
    .args = {
        {"tensors", OPS_ARG_TENSORS, .dtypes = OPS_ALL_DTYPES, .picked = true},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_stack,
    .run = run,
};
/* clang-format on */
