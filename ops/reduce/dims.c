/* Which dims a reduction takes, and the outputs that follow from that. */
#include "ops/reduce/lines.h"
#include "ops/reduce/reduction.h"

enum { INPUT };

bool ops_read_reduction(ops_call *call, int dim, int keepdim, ops_reduction *reduction)
{
    const ops_value *value = &call->args[dim];
    ops_ints dims = {};
    if (value->given)
        dims =
            call->op->args[dim].kind == OPS_ARG_INT ? (ops_ints){&value->integer, 1} : value->ints;

    *reduction = (ops_reduction){dims.count ? 0 : UINT32_MAX, call->args[keepdim].flag};
    for (int i = 0; i < dims.count; i++) {
        int wrapped;
        if (!ops_wrap_dim(call, dim, dims.at[i], call->args[INPUT].tensor->rank, &wrapped))
            return false;
        if (reduction->dims >> wrapped & 1)
            return ops_fail(call, OPS_INVALID_ARGUMENT, dim, "dim is %s, which names dim %d twice",
                            ops_ints_text(dims.at, dims.count).text, wrapped);
        reduction->dims |= 1U << wrapped;
    }
    return true;
}

bool ops_check_not_empty(ops_call *call, const ops_reduction *reduction)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    for (int dim = 0; dim < input->rank; dim++)
        if (reduction->dims >> dim & 1 && input->shape[dim] == 0)
            return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                            "dim %d of input has size 0, and %s of no elements is undefined", dim,
                            call->op->name);
    return true;
}

/* Whether walking the input in memory order meets the results in row-major order. */
static bool reads_in_place(const ops_tensor *input, const ops_reduction *reduction)
{
    int order[OPS_MAX_RANK], last[2] = {-1, -1};
    if (!ops_is_dense(input))
        return false;
    ops_memory_order(input, order);
    for (int at = 0; at < input->rank; at++) {
        int dim = order[at];
        bool reduced = reduction->dims >> dim & 1;
        if (input->shape[dim] <= 1 || (reduced && !reduction->in_order))
            continue;
        if (dim < last[reduced])
            return false;
        last[reduced] = dim;
    }
    return true;
}

bool ops_add_reduced_outputs(ops_call *call, const ops_reduction *reduction,
                             const ops_dtype *dtypes, int count, double each)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    if (!call->read_as[INPUT] && !reads_in_place(input, reduction))
        ops_read_as(call, INPUT, input->dtype);

    int64_t shape[OPS_MAX_RANK];
    int rank = 0;
    for (int dim = 0; dim < input->rank; dim++) {
        if (!(reduction->dims >> dim & 1))
            shape[rank++] = input->shape[dim];
        else if (reduction->keepdim)
            shape[rank++] = 1;
    }
    for (int i = 0; i < count; i++)
        if (!ops_add_output(call, dtypes[i], rank, shape))
            return false;

    int64_t elements = ops_element_count(input),
            results = ops_element_count(&call->outputs[0].tensor);
    double converting = ops_arithmetic_dtype(input->dtype) != input->dtype ? 0.2 : 0;
    ops_set_cost(call, elements + 16 * results, each + converting);
    return ops_need_scratch(call, ops_reduction_scratch(elements, results), 0);
}
