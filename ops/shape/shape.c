#include "ops/shape/shape.h"

#include <math.h>

/* Only an empty tensor has sizes and strides that overflow, and its offset is never used. */
void ops_narrow(ops_part *part, int dim, int64_t start, int64_t length, int64_t step)
{
    ops_tensor *tensor = &part->tensor;
    tensor->shape[dim] = length;
    if (ops_element_count(tensor) == 0) {
        part->offset = 0;
        return;
    }
    part->offset += start * tensor->strides[dim];
    if (length > 1)
        tensor->strides[dim] *= step;
}

void ops_remove_dim(ops_tensor *tensor, int dim)
{
    tensor->rank--;
    for (int d = dim; d < tensor->rank; d++) {
        tensor->shape[d] = tensor->shape[d + 1];
        tensor->strides[d] = tensor->strides[d + 1];
    }
}

void ops_insert_dim(ops_tensor *tensor, int dim, int64_t size, int64_t stride)
{
    for (int d = tensor->rank++; d > dim; d--) {
        tensor->shape[d] = tensor->shape[d - 1];
        tensor->strides[d] = tensor->strides[d - 1];
    }
    tensor->shape[dim] = size;
    tensor->strides[dim] = stride;
}

bool ops_add_part(ops_call *call, const ops_part *part)
{
    return ops_add_view(call, &part->tensor, part->offset);
}

ops_tensor ops_part_tensor(const ops_part *part)
{
    ops_tensor tensor = part->tensor;
    tensor.data = (char *)tensor.data + part->offset * (int64_t)ops_dtype_size(tensor.dtype);
    return tensor;
}

bool ops_add_output_like(ops_call *call, ops_dtype dtype, const int64_t *shape,
                         const ops_tensor *model)
{
    ops_output *output = ops_add_output(call, dtype, model->rank, shape);
    if (output && call->free_layout)
        ops_set_layout_like(&output->tensor, model);
    return output;
}

bool ops_existing_dim(ops_call *call, int arg, int rank, int *dim)
{
    int64_t value = call->args[arg].integer;
    if (rank == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, arg, "%s is %" PRId64 ", but %s has no dims",
                        ops_arg_name(call, arg), value, ops_arg_name(call, 0));
    return ops_wrap_dim(call, arg, value, rank, dim);
}

bool ops_dim_set(ops_call *call, int arg, int rank, uint32_t *dims)
{
    ops_ints list = call->args[arg].ints;
    *dims = 0;
    for (int i = 0; i < list.count; i++) {
        int dim;
        if (!ops_wrap_dim(call, arg, list.at[i], rank, &dim))
            return false;
        if (*dims >> dim & 1)
            return ops_fail(call, OPS_INVALID_ARGUMENT, arg, "%s is %s, which names dim %d twice",
                            ops_arg_name(call, arg), ops_ints_text(list.at, list.count).text, dim);
        *dims |= 1U << dim;
    }
    return true;
}

bool ops_check_rank(ops_call *call, int arg, int64_t rank)
{
    if (rank > OPS_MAX_RANK)
        return ops_fail(call, OPS_INVALID_SHAPE, arg,
                        "the result would have %" PRId64 " dims, but a tensor has at most %d", rank,
                        OPS_MAX_RANK);
    return true;
}

bool ops_check_at_least(ops_call *call, int arg, int64_t lowest)
{
    const ops_value *value = &call->args[arg];
    if (call->op->args[arg].kind == OPS_ARG_INT)
        return value->integer >= lowest ||
               ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                        "%s is %" PRId64 ", but must be at least %" PRId64, ops_arg_name(call, arg),
                        value->integer, lowest);
    for (int i = 0; i < value->ints.count; i++)
        if (value->ints.at[i] < lowest)
            return ops_fail(call, OPS_INVALID_ARGUMENT, arg,
                            "%s[%d] is %" PRId64 ", but must be at least %" PRId64,
                            ops_arg_name(call, arg), i, value->ints.at[i], lowest);
    return true;
}

bool ops_check_no_overflow(ops_call *call, int arg, int64_t size)
{
    return size < INT64_MAX ||
           ops_fail(call, OPS_TOO_LARGE, arg, "a size of the result would overflow int64");
}

bool ops_check_no_dims(ops_call *call, int arg)
{
    const ops_tensor *value = call->args[arg].tensor;
    return value->rank == 0 || ops_fail(call, OPS_INVALID_SHAPE, arg,
                                        "%s has shape %s, but must be a scalar or have no dims",
                                        ops_arg_name(call, arg), ops_shape_text(value).text);
}

bool ops_check_same_dtype(ops_call *call, int arg, int model_arg)
{
    ops_dtype own = call->args[arg].tensor->dtype, wanted = call->args[model_arg].tensor->dtype;
    return own == wanted ||
           ops_fail(call, OPS_INVALID_DTYPE, arg, "%s is %s, but must have the dtype of %s, %s",
                    ops_arg_name(call, arg), ops_dtype_name(own), ops_arg_name(call, model_arg),
                    ops_dtype_name(wanted));
}

bool ops_check_filler(ops_call *call, int arg, const ops_tensor *value, ops_dtype dtype)
{
    if (dtype == OPS_BOOL)
        return true;
    ops_scalar whole = {.dtype = OPS_FLOAT64};
    ops_tensor truncated = ops_scalar_tensor(&whole);
    if (ops_dtype_in(value->dtype, OPS_FLOATS) && !ops_dtype_in(dtype, OPS_FLOATS)) {
        ops_cast(&whole.real, OPS_FLOAT64, value->data, value->dtype, 1);
        whole.real = trunc(whole.real);
        value = &truncated;
    }
    return ops_check_fits(value, dtype, ops_arg_name(call, arg), &call->error);
}

bool ops_check_broadcasts_to(ops_call *call, int arg, const ops_tensor *target, const char *what)
{
    const ops_tensor *tensor = call->args[arg].tensor;
    bool fits = tensor->rank <= target->rank;
    for (int back = 1; fits && back <= tensor->rank; back++) {
        int64_t size = tensor->shape[tensor->rank - back];
        fits = size == 1 || size == target->shape[target->rank - back];
    }
    return fits || ops_fail(call, OPS_INVALID_SHAPE, arg,
                            "%s has shape %s, which does not broadcast to %s, the shape of %s",
                            ops_arg_name(call, arg), ops_shape_text(tensor).text,
                            ops_shape_text(target).text, what);
}
