/* Reading and writing through a list of index tensors. */
#include "ops/indexing/put.h"
#include "ops/indexing/selection.h"
#include "ops/indexing/slices.h"

enum { INPUT = OPS_SELECTED, INDICES = OPS_SELECTORS, VALUES, ACCUMULATE };

/* How many adjacent elements each pick moves. */
static int64_t run_length(const ops_selection *selection)
{
    return ops_shape_product(&selection->result, selection->first_pick + selection->picks.rank,
                             selection->result.rank);
}

static bool infer_index(ops_call *call)
{
    ops_selection selection;
    if (!ops_select(call, &selection))
        return false;
    const ops_tensor *result = &selection.result;
    ops_output *output = ops_add_output(call, result->dtype, result->rank, result->shape);
    if (!output)
        return false;
    if (selection.is_bound)
        output->bounded_dims = 1U << (selection.first_pick + selection.picks.rank - 1);
    ops_set_slices_cost(call, result, run_length(&selection));
    return ops_plan_selection(call, &selection);
}

static bool settle_index(ops_call *call, ops_selection *selection)
{
    if (!ops_settle_selection(call, selection))
        return false;
    ops_tensor *output = &call->outputs[0].tensor;
    *output = ops_tensor_of(output->dtype, output->rank, selection->result.shape, output->data);
    return true;
}

static bool check_index(ops_call *call)
{
    ops_selection selection;
    return settle_index(call, &selection) && ops_check_selection(call, &selection);
}

static bool run_index(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *output = &call->outputs[0].tensor;
    ops_selection selection;
    if (!settle_index(call, &selection) || !ops_resolve_selection(call, &selection))
        return false;
    int64_t count = ops_element_count(input);
    if (ops_element_count(output) == 0)
        return true;
    ops_tensor flat = ops_tensor_of(input->dtype, 1, &count, input->data);
    ops_slices slices;
    ops_slices_begin(&slices, output, &flat, &selection.picks, 0);
    for (int dim = 0; dim < output->rank; dim++)
        ops_slices_add(&slices, output->shape[dim], selection.result.strides[dim],
                       ops_pick_stride(&selection, dim));
    return ops_copy_slices(call, &slices);
}

/* clang-format off */
const ops_op ops_op_index = {
    .name = "index",
    .summary = "Takes input[indices.0, indices.1, ...]: integer tensors, masks, and gaps for `:`.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2, 3], [4, 5, 6]], "indices.1": [-1, 0]}}),
    .args = {
        [INPUT] = {OPS_MOVED("input")},
        [INDICES] = {"indices", OPS_ARG_TENSORS, .dtypes = OPS_SELECTOR_DTYPES},
    },
    .outputs = {"output"},
    .infer = infer_index,
    .run = run_index,
    .check_data = check_index,
};
/* clang-format on */

static ops_put_kind put_kind(const ops_call *call)
{
    return call->args[ACCUMULATE].flag ? OPS_PUT_ADD : OPS_PUT_ASSIGN;
}

static bool check_values_fit(ops_call *call, const ops_selection *selection)
{
    return selection->is_bound ||
           ops_check_broadcasts_to(call, VALUES, &selection->result, "the selection");
}

static bool infer_put(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    bool is_scalar = call->args[VALUES].tensor->is_scalar;
    ops_selection selection;
    if ((!is_scalar && !ops_check_same_dtype(call, VALUES, INPUT)) ||
        !ops_select(call, &selection) || !check_values_fit(call, &selection))
        return false;
    ops_output *output = ops_add_output(call, input->dtype, input->rank, input->shape);
    if (!output)
        return false;
    output->computed_as = ops_put_dtype(put_kind(call), input->dtype);
    if (!is_scalar)
        ops_read_as(call, VALUES, output->computed_as);
    call->cost += (int64_t)(ops_put_cost(run_length(&selection)) *
                            (double)ops_element_count(&selection.result));
    return ops_plan_selection(call, &selection);
}

static bool settle_put(ops_call *call, ops_selection *selection)
{
    const ops_tensor *values = call->args[VALUES].tensor;
    return (!values->is_scalar ||
            ops_check_filler(call, VALUES, values, call->args[INPUT].tensor->dtype)) &&
           ops_settle_selection(call, selection) && check_values_fit(call, selection);
}

static bool check_put(ops_call *call)
{
    ops_selection selection;
    return settle_put(call, &selection) && ops_check_selection(call, &selection);
}

static bool run_put(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *values = call->args[VALUES].tensor;
    const ops_tensor *output = &call->outputs[0].tensor;
    ops_selection selection;
    const ops_tensor *result = &selection.result;
    if (!settle_put(call, &selection) || !ops_resolve_selection(call, &selection) ||
        !ops_copy(call, output, input))
        return false;
    if (ops_element_count(result) == 0)
        return true;
    uint64_t element = values->is_scalar ? ops_put_element(values, input->dtype, output->dtype) : 0;
    ops_put put;
    ops_put_begin(&put, put_kind(call), output, values->is_scalar ? &element : values->data,
                  selection.picks.data);
    for (int dim = 0; dim < result->rank; dim++)
        ops_put_add(&put, result->shape[dim], result->strides[dim],
                    ops_broadcast_stride(values, result->rank, dim),
                    ops_pick_stride(&selection, dim));
    return ops_put_values(call, &put);
}

/* clang-format off */
const ops_op ops_op_index_put = {
    .name = "index_put",
    .summary = "Writes or adds values to what `index` would take; if written, the last wins.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1, 2, 3], [4, 5, 6]], "indices.0": [0, 1], "indices.1": [2, 0],
                    "values": [30, 40]}}),
    .args = {
        [INPUT] = {OPS_ANY_TENSOR("input")},
        [INDICES] = {"indices", OPS_ARG_TENSORS, .dtypes = OPS_SELECTOR_DTYPES},
        [VALUES] = {"values", OPS_ARG_OPERAND, .dtypes = OPS_ALL_DTYPES},
        [ACCUMULATE] = {"accumulate", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
    },
    .outputs = {"output"},
    .infer = infer_put,
    .run = run_put,
    .check_data = check_put,
};
/* clang-format on */
