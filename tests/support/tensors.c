#include "tests/support/tensors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void *test_alloc(size_t size)
{
    static struct kept {
        struct kept *previous;
        void *memory;
    } *last;
    struct kept *kept = malloc(sizeof *kept);
    EXPECT(kept && posix_memalign(&kept->memory, OPS_ALIGNMENT, size) == 0, "out of memory");
    kept->previous = last;
    last = kept;
    return memset(kept->memory, 0, size);
}

static ops_tensor *zeros(ops_dtype dtype, ops_ints shape)
{
    ops_tensor *tensor = test_alloc(sizeof *tensor);
    *tensor = ops_tensor_of(dtype, shape.count, shape.at, nullptr);
    tensor->data = test_alloc(ops_byte_count(tensor));
    return tensor;
}

ops_tensor *test_tensor(ops_dtype dtype, ops_ints shape, ops_reals values)
{
    ops_tensor *tensor = zeros(dtype, shape);
    for (int64_t i = 0, count = ops_element_count(tensor); i < count; i++)
        ops_cast((char *)tensor->data + i * ops_dtype_size(dtype), dtype,
                 &values.at[i % values.count], OPS_FLOAT64, 1);
    return tensor;
}

ops_tensor *test_scalar(ops_dtype dtype, double value)
{
    ops_tensor *tensor = test_tensor(dtype, RANK_0, VALUES(value));
    tensor->is_scalar = true;
    return tensor;
}

ops_tensor *test_random_tensor(ops_dtype dtype, ops_ints shape)
{
    static const double common[] = {0.0, -0.0, -1, -INFINITY, 1, INFINITY, NAN};
    ops_tensor *tensor = zeros(dtype, shape);
    size_t size = ops_dtype_size(dtype);
    /* Some tensors are all ties, and some have no value above zero or no NaN. */
    int64_t one_in = (int64_t[]){1, 4, 1000}[test_between(0, 2)];
    int64_t last_common = test_between(0, OPS_LENGTH(common) - 1);
    bool any_bits = !ops_dtype_in(dtype, OPS_FLOATS) || test_between(0, 1);
    for (int64_t i = 0, count = ops_element_count(tensor); i < count; i++) {
        char *element = (char *)tensor->data + i * size;
        uint64_t bits = test_random();
        double real = bits % one_in == 0 ? common[(bits >> 32) % (last_common + 1)]
                                         : (double)(int32_t)(bits >> 32) * 0x1p-24;
        if (dtype == OPS_BOOL)
            *element = (char)(bits >> 63);
        else if (any_bits && bits % one_in)
            memcpy(element, &(uint64_t){test_random()}, size);
        else
            ops_cast(element, dtype, &real, OPS_FLOAT64, 1);
    }
    return tensor;
}

ops_tensor *test_random_indices(ops_dtype dtype, ops_ints shape, int64_t lowest, int64_t highest)
{
    ops_tensor *tensor = zeros(dtype, shape);
    size_t size = ops_dtype_size(dtype);
    for (int64_t i = 0, count = ops_element_count(tensor); i < count; i++)
        memcpy((char *)tensor->data + i * size, &(int64_t){test_between(lowest, highest)}, size);
    return tensor;
}

ops_dtype test_random_dtype(ops_dtype_set dtypes)
{
    ops_dtype dtype;
    do
        dtype = (ops_dtype)test_between(0, OPS_DTYPE_COUNT - 1);
    while (!ops_dtype_in(dtype, dtypes));
    return dtype;
}

static ops_ints with_short_inner_dims(int64_t *shape, int rank, int64_t elements)
{
    int64_t longest = test_between(ops_max(rank - 3, 0), rank - 2);
    for (int dim = rank - 1; dim >= 0; dim--) {
        shape[dim] =
            dim == longest ? 1 : ops_min(test_between(1, dim > longest ? 7 : 2), elements + 1);
        elements /= shape[dim];
    }
    shape[longest] = elements + 1;
    return (ops_ints){shape, rank};
}

ops_ints test_random_shape(int rank, int64_t elements)
{
    int64_t *shape = test_alloc(OPS_MAX_RANK * sizeof *shape), first = test_between(0, rank);
    if (rank > 1 && test_between(0, 3) == 0)
        return with_short_inner_dims(shape, rank, elements);
    for (int i = 0; i < rank; i++) {
        int64_t near_power = ((int64_t)1 << test_between(1, 63 - __builtin_clzll(elements | 2))) +
                             test_between(-1, 1);
        int64_t size = i == rank - 1 && test_between(0, 1) ? elements + 1
                       : test_between(0, 2)                ? near_power
                                                           : test_between(1, 5);
        shape[(first + i) % rank] = ops_min(size, elements + 1);
        elements /= shape[(first + i) % rank];
    }
    return (ops_ints){shape, rank};
}

ops_tensor *test_restride(ops_tensor *tensor)
{
    int64_t count = ops_element_count(tensor), stride = 1,
            size = (int64_t)ops_dtype_size(tensor->dtype);
    if (count == 0 || test_between(0, 1))
        return tensor;
    int order[OPS_MAX_RANK] = {};
    for (int dim = 0; dim < tensor->rank; dim++) {
        int other = (int)test_between(0, dim);
        order[dim] = order[other];
        order[other] = dim;
    }
    ops_tensor *spread = test_alloc(sizeof *spread);
    *spread = *tensor;
    int64_t gap_at = test_between(0, tensor->rank);
    for (int i = 0; i < tensor->rank; i++) {
        stride += i == gap_at;
        spread->strides[order[i]] = stride;
        stride *= tensor->shape[order[i]];
    }
    spread->data = test_alloc((size_t)(stride * size));
    for (int64_t i = 0; i < count; i++)
        memcpy(test_element(spread, i), test_element(tensor, i), (size_t)size);
    return spread;
}

void test_index_of(const ops_tensor *tensor, int64_t position, int64_t *index)
{
    for (int dim = tensor->rank - 1; dim >= 0; dim--) {
        index[dim] = position % tensor->shape[dim];
        position /= tensor->shape[dim];
    }
}

void *test_element_at(const ops_tensor *tensor, const int64_t *index)
{
    int64_t offset = 0;
    for (int dim = 0; dim < tensor->rank; dim++)
        offset += index[dim] * tensor->strides[dim];
    return (char *)tensor->data + offset * (int64_t)ops_dtype_size(tensor->dtype);
}

void *test_element(const ops_tensor *tensor, int64_t position)
{
    int64_t index[OPS_MAX_RANK] = {};
    test_index_of(tensor, position, index);
    return test_element_at(tensor, index);
}

double test_real(const ops_tensor *tensor, int64_t position)
{
    double value;
    ops_cast(&value, OPS_FLOAT64, test_element(tensor, position), tensor->dtype, 1);
    return value;
}

int64_t test_integer(const ops_tensor *tensor, int64_t position)
{
    int64_t value;
    ops_cast(&value, OPS_INT64, test_element(tensor, position), tensor->dtype, 1);
    return value;
}
