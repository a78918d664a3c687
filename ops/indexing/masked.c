/* Replacing the elements at which a mask is set. */
#include "ops/elementwise/choose.h"
#include "ops/indexing/mask.h"
#include "ops/indexing/put.h"
#include "ops/shape/shape.h"

enum { INPUT, MASK, VALUE, SOURCE = VALUE };

static bool infer_fill(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_tensor result;
    if (!ops_check_no_dims(call, VALUE) ||
        !ops_broadcast_args(call, (const int[]){INPUT, MASK}, 2, &result))
        return false;
    return result.rank == input->rank
               ? ops_add_output_like(call, input->dtype, result.shape, input)
               : ops_add_output(call, input->dtype, result.rank, result.shape) != nullptr;
}

static bool check_value(ops_call *call)
{
    return ops_check_filler(call, VALUE, call->args[VALUE].tensor, call->outputs[0].tensor.dtype);
}

static bool run_fill(ops_call *call)
{
    return check_value(call) && ops_choose(call, call->args[MASK].tensor, call->args[VALUE].tensor,
                                           call->args[INPUT].tensor);
}

/* clang-format off */
const ops_op ops_op_masked_fill = {
    .name = "masked_fill",
    .summary = "Puts one value wherever mask is set, broadcasting input and mask.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1.0, 2.0], [3.0, 4.0]], "mask": [false, true],
                    "value": "-Infinity"}}),
    .args = {
        [INPUT] = {OPS_MOVED("input")},
        [MASK] = {"mask", OPS_ARG_TENSOR, .dtypes = OPS_ONLY(OPS_BOOL)},
        [VALUE] = {"value", OPS_ARG_OPERAND, .dtypes = OPS_ALL_DTYPES, .picked = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_fill,
    .run = run_fill,
    .check_data = check_value,
};
/* clang-format on */

/* The scratch holds the positions that are set, and then the mask in the result's shape. */
static bool infer_scatter(ops_call *call)
{
    ops_tensor result;
    if (!ops_check_same_dtype(call, SOURCE, INPUT) ||
        !ops_broadcast_args(call, (const int[]){INPUT, MASK}, 2, &result) ||
        !ops_add_output(call, call->args[INPUT].tensor->dtype, result.rank, result.shape))
        return false;
    int64_t count = ops_element_count(&result);
    ops_read_as(call, SOURCE, call->args[SOURCE].tensor->dtype);
    ops_set_cost(call, count, OPS_MASK_COST + ops_put_cost(1));
    return ops_need_scratch(call, count * (int64_t)(sizeof(int64_t) + 1), 0);
}

static bool list_places(ops_call *call, int64_t *places)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    int64_t *positions = call->scratch, supply = ops_element_count(call->args[SOURCE].tensor);
    ops_tensor mask =
        ops_tensor_of(OPS_BOOL, output->rank, output->shape, positions + ops_element_count(output));
    if (!ops_copy(call, &mask, call->args[MASK].tensor) ||
        !ops_list_mask(call, &mask, positions, places))
        return false;
    return *places <= supply ||
           ops_fail(call, OPS_INVALID_SHAPE, SOURCE,
                    "mask is set at %" PRId64 " places, but source has only %" PRId64 " elements",
                    *places, supply);
}

static bool check_supply(ops_call *call)
{
    int64_t places;
    return ops_element_count(&call->outputs[0].tensor) == 0 || list_places(call, &places);
}

static bool run_scatter(ops_call *call)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    int64_t places;
    if (!list_places(call, &places) || !ops_copy(call, output, call->args[INPUT].tensor))
        return false;
    if (places == 0)
        return true;
    ops_put put;
    ops_put_begin(&put, OPS_PUT_ASSIGN, output, call->args[SOURCE].tensor->data, call->scratch);
    ops_put_add(&put, places, 0, 1, 1);
    return ops_put_values(call, &put);
}

/* clang-format off */
const ops_op ops_op_masked_scatter = {
    .name = "masked_scatter",
    .summary = "Puts the elements of source, in order, wherever mask is set.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [0, 0, 0], "mask": [true, false, true], "source": [7, 8]}}),
    .args = {
        [INPUT] = {OPS_MOVED("input")},
        [MASK] = {"mask", OPS_ARG_TENSOR, .dtypes = OPS_ONLY(OPS_BOOL)},
        [SOURCE] = {OPS_MOVED("source")},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_scatter,
    .run = run_scatter,
    .check_data = check_supply,
};
/* clang-format on */
