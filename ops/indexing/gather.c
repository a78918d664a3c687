#include <inttypes.h>

#include "ops/indexing/strips.h"

enum { INPUT, DIM, INDEX, SPARSE_GRAD };

static bool find_dim(ops_call *call, int *dim)
{
    return ops_wrap_dim(call, DIM, call->args[DIM].integer, call->args[INPUT].tensor->rank, dim);
}

/* Rank 0 counts as rank 1 with one element. */
static bool check_shapes(ops_call *call, int dim)
{
    const ops_tensor *input = call->args[INPUT].tensor, *index = call->args[INDEX].tensor;
    if (ops_max(input->rank, 1) != ops_max(index->rank, 1))
        return ops_fail(call, OPS_INVALID_SHAPE, INDEX,
                        "index has shape %s and input %s, but they must have the same rank",
                        ops_shape_text(index).text, ops_shape_text(input).text);
    for (int d = 0; d < input->rank; d++)
        if (d != dim && index->shape[d] > input->shape[d])
            return ops_fail(call, OPS_INVALID_SHAPE, INDEX,
                            "index has size %" PRId64 " at dim %d and input only %" PRId64
                            ", but index may be larger only at the gathered dim, %d",
                            index->shape[d], d, input->shape[d], dim);
    return true;
}

static int64_t strip_scratch(const ops_call *call, int dim)
{
    const ops_tensor *index = call->args[INDEX].tensor;
    return index->rank > 1 && ops_element_count(index)
               ? ops_strip_scratch(call->args[INPUT].tensor, dim, index->shape[dim])
               : 0;
}

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *index = call->args[INDEX].tensor;
    int dim;
    if (!find_dim(call, &dim) || (ops_element_count(index) && !check_shapes(call, dim)))
        return false;
    const ops_output *output = ops_add_output(call, input->dtype, index->rank, index->shape);
    if (!output)
        return false;
    ops_set_slices_cost(call, &output->tensor, 1);
    ops_read_as(call, INDEX, index->dtype);
    return ops_need_scratch(call, 0, strip_scratch(call, dim));
}

static bool check_data(ops_call *call)
{
    int dim;
    return find_dim(call, &dim) && ops_check_indices(call, INDEX, 0, INPUT, dim);
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *index = call->args[INDEX].tensor;
    int dim;
    if (!find_dim(call, &dim))
        return false;
    ops_slices slices;
    ops_slices_begin(&slices, &call->outputs[0].tensor, input, index, dim);
    slices.strip_scratch = strip_scratch(call, dim);
    for (int d = 0; d < index->rank; d++)
        ops_slices_add(&slices, index->shape[d], d == dim ? 0 : input->strides[d],
                       index->strides[d]);
    return ops_copy_slices(call, &slices) || (call->error.status == OPS_OK && check_data(call));
}

/* clang-format off */
const ops_op ops_op_gather = {
    .name = "gather",
    .summary = "Picks one element of input for each element of index, along dim.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1, 2], [3, 4]], "index": [[0, 0], [1, 0]]},
         "params": {"dim": 1}}),
    .args = {
        [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES, .picked = true},
        [DIM] = {"dim", OPS_ARG_INT},
        [INDEX] = {"index", OPS_ARG_TENSOR, .dtypes = OPS_INDICES, .any_dtype_if_empty = true},
        [SPARSE_GRAD] = {"sparse_grad", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */
