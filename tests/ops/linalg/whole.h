/* Sums of products of small whole numbers are exact in any order, so results compare bit for bit.
 */
#pragma once

#include "tests/support/tensors.h"

static inline ops_tensor *test_cast(const ops_tensor *tensor, ops_dtype dtype)
{
    ops_tensor *cast = test_tensor(dtype, (ops_ints){tensor->shape, tensor->rank}, VALUES(0));
    ops_cast(cast->data, dtype, tensor->data, tensor->dtype, ops_element_count(tensor));
    return cast;
}

static inline ops_tensor *test_whole_tensor(ops_dtype dtype, ops_ints shape)
{
    return test_cast(test_random_indices(OPS_INT64, shape, dtype == OPS_UINT8 ? 0 : -3, 3), dtype);
}

/* The elements as int64, row-major. */
static inline int64_t *test_wholes(const ops_tensor *tensor)
{
    return test_cast(tensor, OPS_INT64)->data;
}

/* Mostly float32, which has the most paths. */
static inline ops_dtype test_product_dtype(void)
{
    return test_between(0, 1) ? OPS_FLOAT32 : test_random_dtype(OPS_NUMBERS & ~OPS_WIDE_UNSIGNED);
}
