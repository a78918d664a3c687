/* Shapes and strides. */
#pragma once

#include "ops/opserve.h"

#include <stdckdint.h>

#define OPS_LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* No tensor spans more bytes than this, so sums of a few sizes and offsets cannot overflow. */
constexpr int64_t OPS_MAX_BYTES = (int64_t)1 << 56;

static inline int64_t ops_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t ops_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For a >= 0 and b > 0. */
static inline int64_t ops_divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

/* The product of two sizes, or INT64_MAX if that overflows. */
static inline int64_t ops_saturating_mul(int64_t a, int64_t b)
{
    int64_t product;
    return ckd_mul(&product, a, b) ? INT64_MAX : product;
}

static inline int64_t ops_saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return ckd_add(&sum, a, b) ? INT64_MAX : sum;
}

/* The product of the sizes of dims [begin, end). It saturates, which only an empty tensor can. */
int64_t ops_shape_product(const ops_tensor *tensor, int begin, int end);

static inline size_t ops_byte_count(const ops_tensor *tensor)
{
    return (size_t)ops_element_count(tensor) * ops_dtype_size(tensor->dtype);
}

/* Fails on a rank past the limit, a negative size, or more than OPS_MAX_BYTES. */
bool ops_check_shape(ops_dtype dtype, int rank, const int64_t *shape, const char *name,
                     ops_error *error);

bool ops_same_shape(const ops_tensor *a, const ops_tensor *b);
bool ops_is_row_major(const ops_tensor *tensor);
void ops_set_row_major(ops_tensor *tensor);

/* The dims from outermost to innermost in memory. */
void ops_memory_order(const ops_tensor *tensor, int *order);

/* Gives `tensor` dense strides whose dims lie in the same order in memory as those of `model`,
 * which has the same rank. */
void ops_set_layout_like(ops_tensor *tensor, const ops_tensor *model);

/* The stride of `tensor` along dim `dim` of a shape of rank `rank` that it is broadcast to. */
static inline int64_t ops_broadcast_stride(const ops_tensor *tensor, int rank, int dim)
{
    int own = dim - (rank - tensor->rank);
    return own < 0 || tensor->shape[own] == 1 ? 0 : tensor->strides[own];
}
