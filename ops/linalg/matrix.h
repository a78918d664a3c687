/* Matrix products, which linear layers, convolutions and attention all come down to. */
#pragma once

#include "ops/core/kernel.h"

typedef struct {
    char *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride; /* in elements */
} ops_matrix;

/* c = alpha * a * b + beta * c. With a beta of 0, c is not read. */
typedef struct {
    ops_dtype dtype; /* one that ops_product_dtype gives */
    ops_matrix c, a, b;
    ops_scalar alpha, beta; /* whole numbers if the dtype is an integer one */
} ops_product;

#define OPS_ZERO ((ops_scalar){.dtype = OPS_INT64, .integer = 0})
#define OPS_ONE ((ops_scalar){.dtype = OPS_INT64, .integer = 1})

enum { OPS_PRODUCT_DTYPES = OPS_NUMBERS & ~OPS_WIDE_UNSIGNED };

/* The dtype that products of `dtype` are summed in. Integers wrap alike at any width. */
static inline ops_dtype ops_product_dtype(ops_dtype dtype)
{
    if (ops_dtype_in(dtype, OPS_FLOATS))
        return ops_arithmetic_dtype(dtype);
    return dtype == OPS_INT64 ? OPS_INT64 : OPS_INT32;
}

/* Nanoseconds for one multiply-add in a large product. */
static inline double ops_product_cost(ops_dtype dtype)
{
    return dtype == OPS_FLOAT32 ? 0.04 : dtype == OPS_INT64 ? 0.5 : 0.1;
}

/* The size of the dim that is `back` before the last, as broadcasting sees it. */
static inline int64_t ops_size_from_end(const ops_tensor *tensor, int back)
{
    return back < tensor->rank ? tensor->shape[tensor->rank - 1 - back] : 1;
}

static inline ops_matrix ops_dense_matrix(const void *data, int64_t rows, int64_t columns)
{
    return (ops_matrix){(char *)data, rows, columns, columns, 1};
}

/* The last two dims of a tensor. */
static inline ops_matrix ops_matrix_of(const ops_tensor *tensor)
{
    int last = tensor->rank - 1;
    return (ops_matrix){tensor->data, tensor->shape[last - 1], tensor->shape[last],
                        tensor->strides[last - 1], tensor->strides[last]};
}

static inline ops_matrix ops_transposed(ops_matrix m)
{
    return (ops_matrix){m.data, m.columns, m.rows, m.column_stride, m.row_stride};
}

/* Up to `count` rows, from row `first`. */
static inline ops_matrix ops_rows(ops_matrix m, ops_dtype dtype, int64_t first, int64_t count)
{
    m.data += first * m.row_stride * (int64_t)ops_dtype_size(dtype);
    m.rows = ops_min(count, m.rows - first);
    return m;
}

static inline ops_matrix ops_columns(ops_matrix m, ops_dtype dtype, int64_t first, int64_t count)
{
    return ops_transposed(ops_rows(ops_transposed(m), dtype, first, count));
}

/* The same sums, as the transpose of c from those of b and a. */
static inline ops_product ops_transposed_product(const ops_product *p)
{
    return (ops_product){
        p->dtype, ops_transposed(p->c), ops_transposed(p->b), ops_transposed(p->a), p->alpha,
        p->beta};
}

/* Has `run` find this argument in `dtype`, and with matrices whose rows or columns are dense. */
void ops_read_matrices_as(ops_call *call, int arg, ops_dtype dtype);

/* On the calling thread. */
void ops_multiply(const ops_product *product);

/* Operands of a walk over a batch of products. Its strides are in bytes. */
enum { OPS_PRODUCT_C, OPS_PRODUCT_A, OPS_PRODUCT_B };

/* Does the product at each point of the walk, in tiles, on the call's threads. */
bool ops_multiply_batch(ops_call *call, const ops_product *product, const ops_walk *batch);
