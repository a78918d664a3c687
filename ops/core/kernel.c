#include "ops/core/kernel.h"

#include <inttypes.h>

#include "ops/core/arena.h"

bool ops_wrap_dim(ops_call *call, int arg, int64_t value, int rank, int *dim)
{
    int count = rank ? rank : 1;
    if (value < -count || value >= count)
        return ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                        "%s is %" PRId64 ", but at rank %d it must be from %d to %d",
                        ops_arg_name(call, arg), value, rank, -count, count - 1);
    *dim = (int)(value < 0 ? value + count : value);
    return true;
}

bool ops_broadcast_args(ops_call *call, const int *args, int count, ops_tensor *result)
{
    result->rank = 0;
    for (int i = 0; i < count; i++)
        if (call->args[args[i]].given)
            result->rank = (int)ops_max(result->rank, call->args[args[i]].tensor->rank);

    for (int back = 1; back <= result->rank; back++) {
        int64_t size = 1;
        int owner = OPS_NO_ARG;
        for (int i = 0; i < count; i++) {
            const ops_tensor *tensor = call->args[args[i]].tensor;
            if (!call->args[args[i]].given || tensor->rank < back)
                continue;
            int64_t own = tensor->shape[tensor->rank - back];
            if (own == 1 || own == size)
                continue;
            if (owner != OPS_NO_ARG)
                return ops_fail(
                    call, OPS_INVALID_SHAPE, args[i],
                    "%s has shape %s and %s has shape %s, which do not broadcast: at "
                    "dim %d, %" PRId64 " and %" PRId64 " differ and neither is 1",
                    ops_arg_name(call, owner), ops_shape_text(call->args[owner].tensor).text,
                    ops_arg_name(call, args[i]), ops_shape_text(tensor).text, -back, size, own);
            size = own;
            owner = args[i];
        }
        result->shape[result->rank - back] = size;
    }
    return true;
}

/* How many indices at the start are in [lowest, size), in whole blocks, which vectorise. */
OPS_INLINE int64_t count_in_range(const void *indices, int width, int64_t count, int64_t lowest,
                                  int64_t size)
{
    enum { BLOCK = 32 };
    int64_t at = 0;
    for (; at + BLOCK <= count; at += BLOCK) {
        uint64_t signs = 0;
        for (int i = 0; i < BLOCK; i++) {
            uint64_t value = width == 4 ? ((const int32_t *)indices)[at + i]
                                        : ((const int64_t *)indices)[at + i];
            signs |= (value - lowest) | (size - 1 - value);
        }
        if (signs >> 63)
            break;
    }
    return at;
}

bool ops_check_indices(ops_call *call, int arg, int64_t lowest, int indexed, int dim)
{
    const ops_tensor *index = call->args[arg].tensor, *source = call->args[indexed].tensor;
    int64_t size = source->rank ? source->shape[dim] : 1, count = ops_element_count(index);
    int64_t first = index->dtype == OPS_INT32 ? count_in_range(index->data, 4, count, lowest, size)
                                              : count_in_range(index->data, 8, count, lowest, size);
    for (int64_t at = first; at < count; at++) {
        int64_t value = index->dtype == OPS_INT32 ? ((const int32_t *)index->data)[at]
                                                  : ((const int64_t *)index->data)[at];
        if (value < lowest || value >= size)
            return ops_fail(call, OPS_INDEX_OUT_OF_RANGE, arg,
                            "%s%s is %" PRId64 ", but dim %d of %s has size %" PRId64 "%s",
                            ops_arg_name(call, arg), ops_position_text(index, at).text, value, dim,
                            ops_arg_name(call, indexed), size,
                            value < 0 && lowest == 0 ? " and an index cannot be negative" : "");
    }
    return true;
}

ops_output *ops_add_output(ops_call *call, ops_dtype dtype, int rank, const int64_t *shape)
{
    if (call->output_count == OPS_MAX_OUTPUTS) {
        ops_error_set(&call->error, OPS_TOO_LARGE, nullptr, "the result has more than %d tensors",
                      OPS_MAX_OUTPUTS);
        return nullptr;
    }
    if (!ops_check_shape(dtype, rank, shape, "the result", &call->error))
        return nullptr;
    ops_output *output = &call->outputs[call->output_count++];
    *output = (ops_output){ops_tensor_of(dtype, rank, shape, nullptr), .computed_as = dtype};
    call->cost = ops_saturating_add(call->cost, (int64_t)ops_byte_count(&output->tensor) / 8);
    return output;
}

bool ops_add_view(ops_call *call, const ops_tensor *view, int64_t offset)
{
    int64_t cost = call->cost;
    ops_output *output = ops_add_output(call, view->dtype, view->rank, view->shape);
    if (!output)
        return false;
    output->is_view = true;
    if (call->free_layout)
        call->cost = cost;
    if (ops_element_count(view) == 0)
        return true;
    output->view_offset = offset;
    for (int dim = 0; dim < view->rank; dim++)
        if (view->shape[dim] > 1)
            output->tensor.strides[dim] = view->strides[dim];
    return true;
}

void ops_set_cost(ops_call *call, int64_t items, double each)
{
    double cost = (double)items * each;
    call->cost = cost < (double)OPS_MAX_BYTES ? (int64_t)cost : OPS_MAX_BYTES;
}

static int64_t aligned(int64_t size)
{
    return ops_saturating_add(size, OPS_ALIGNMENT - 1) & -OPS_ALIGNMENT;
}

bool ops_need_scratch(ops_call *call, int64_t shared, int64_t each)
{
    call->threads = ops_threads_for(call->cost);
    int64_t size =
        ops_saturating_add(aligned(shared), ops_saturating_mul(aligned(each), call->threads));
    if (size > OPS_MAX_BYTES)
        return ops_fail(call, OPS_TOO_LARGE, OPS_NO_ARG, "the work needs more than 2^56 bytes");
    call->kernel_scratch_size = (size_t)size;
    return true;
}

void *ops_worker_scratch(const ops_call *call, int64_t shared, int worker)
{
    size_t start = (size_t)aligned(shared);
    size_t each = worker ? (call->kernel_scratch_size - start) / (size_t)call->threads : 0;
    return (char *)call->scratch + start + each * (size_t)worker;
}
