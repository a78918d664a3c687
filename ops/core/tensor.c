#include "ops/core/tensor.h"

#include <string.h>

#include "ops/core/error.h"

ops_tensor ops_tensor_of(ops_dtype dtype, int rank, const int64_t *shape, void *data)
{
    ops_tensor tensor = {.data = data, .dtype = dtype, .rank = rank};
    if (rank > OPS_MAX_RANK)
        return tensor; /* for ops_infer to refuse */
    for (int dim = 0; dim < rank; dim++)
        tensor.shape[dim] = shape[dim];
    ops_set_row_major(&tensor);
    return tensor;
}

int64_t ops_shape_product(const ops_tensor *tensor, int begin, int end)
{
    int64_t product = 1;
    for (int dim = begin; dim < end; dim++)
        product = ops_saturating_mul(product, tensor->shape[dim]);
    return product;
}

int64_t ops_element_count(const ops_tensor *tensor)
{
    return ops_shape_product(tensor, 0, tensor->rank);
}

bool ops_check_shape(ops_dtype dtype, int rank, const int64_t *shape, const char *name,
                     ops_error *error)
{
    if (rank < 0 || rank > OPS_MAX_RANK)
        return ops_error_set(error, OPS_INVALID_SHAPE, nullptr,
                             "%s has rank %d, but the limit is %d", name, rank, OPS_MAX_RANK);
    int64_t bytes = (int64_t)ops_dtype_size(dtype);
    for (int dim = 0; dim < rank; dim++) {
        if (shape[dim] < 0)
            return ops_error_set(error, OPS_INVALID_SHAPE, nullptr,
                                 "%s has shape %s, but a size cannot be negative", name,
                                 ops_ints_text(shape, rank).text);
        bytes = ops_saturating_mul(bytes, shape[dim]);
    }
    if (bytes > OPS_MAX_BYTES)
        return ops_error_set(error, OPS_TOO_LARGE, nullptr,
                             "%s has shape %s, which is more than 2^56 bytes of %s", name,
                             ops_ints_text(shape, rank).text, ops_dtype_name(dtype));
    return true;
}

bool ops_same_shape(const ops_tensor *a, const ops_tensor *b)
{
    return a->rank == b->rank && !memcmp(a->shape, b->shape, a->rank * sizeof a->shape[0]);
}

bool ops_is_row_major(const ops_tensor *tensor)
{
    int64_t stride = 1;
    for (int dim = tensor->rank - 1; dim >= 0; dim--) {
        if (tensor->shape[dim] != 1 && tensor->strides[dim] != stride)
            return ops_element_count(tensor) == 0;
        stride = ops_saturating_mul(stride, tensor->shape[dim]);
    }
    return true;
}

/* An empty tensor's sizes may be anything, so its strides are 0, which nothing can overflow. */
static int64_t innermost_stride(const ops_tensor *tensor)
{
    int64_t count = ops_element_count(tensor);
    return count > 0 && count <= OPS_MAX_BYTES;
}

void ops_set_row_major(ops_tensor *tensor)
{
    int64_t stride = innermost_stride(tensor);
    for (int dim = tensor->rank - 1; dim >= 0; dim--) {
        tensor->strides[dim] = stride;
        stride = ops_saturating_mul(stride, tensor->shape[dim]);
    }
}

void ops_memory_order(const ops_tensor *tensor, int *order)
{
    /* A dim that is repeated or of size 1 says nothing of the order, and keeps its place. */
    int places[OPS_MAX_RANK], count = 0;
    for (int dim = 0; dim < tensor->rank; dim++) {
        order[dim] = dim;
        if (tensor->shape[dim] == 1 || tensor->strides[dim] == 0)
            continue;
        places[count] = dim;
        int at = count++;
        for (; at > 0 && tensor->strides[order[places[at - 1]]] < tensor->strides[dim]; at--)
            order[places[at]] = order[places[at - 1]];
        order[places[at]] = dim;
    }
}

void ops_set_layout_like(ops_tensor *tensor, const ops_tensor *model)
{
    int order[OPS_MAX_RANK] = {};
    ops_memory_order(model, order);
    int64_t stride = innermost_stride(tensor);
    for (int at = model->rank - 1; at >= 0; at--) {
        tensor->strides[order[at]] = stride;
        stride *= tensor->shape[order[at]];
    }
}
