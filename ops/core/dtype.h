/* Dtype sets, promotion, and single elements of any dtype. */
#pragma once

#include "ops/opserve.h"

#define OPS_ONLY(dtype) (1U << (dtype))

enum {
    OPS_ALL_DTYPES = OPS_ONLY(OPS_DTYPE_COUNT) - 1,
    OPS_FLOATS = OPS_ONLY(OPS_FLOAT16) | OPS_ONLY(OPS_BFLOAT16) | OPS_ONLY(OPS_FLOAT32) |
                 OPS_ONLY(OPS_FLOAT64),
    OPS_SIGNED =
        OPS_ONLY(OPS_INT8) | OPS_ONLY(OPS_INT16) | OPS_ONLY(OPS_INT32) | OPS_ONLY(OPS_INT64),
    OPS_WIDE_UNSIGNED = OPS_ONLY(OPS_UINT16) | OPS_ONLY(OPS_UINT32) | OPS_ONLY(OPS_UINT64),
    OPS_INTEGERS = OPS_SIGNED | OPS_ONLY(OPS_UINT8) | OPS_WIDE_UNSIGNED,
    OPS_NUMBERS = OPS_INTEGERS | OPS_FLOATS,
    OPS_INDICES = OPS_ONLY(OPS_INT32) | OPS_ONLY(OPS_INT64),
};

static inline bool ops_dtype_in(ops_dtype dtype, ops_dtype_set set)
{
    return set >> dtype & 1;
}

/* 0 to 3 for 1 to 8 bytes: the index of loops that only move elements. */
enum { OPS_WIDTH_COUNT = 4 };
static inline int ops_dtype_width(ops_dtype dtype)
{
    return __builtin_ctzll(ops_dtype_size(dtype));
}

/* The dtype that arithmetic on `dtype` is done in. */
static inline ops_dtype ops_arithmetic_dtype(ops_dtype dtype)
{
    return dtype == OPS_FLOAT16 || dtype == OPS_BFLOAT16 ? OPS_FLOAT32 : dtype;
}

/* The range of bool or an integer dtype. */
int64_t ops_dtype_min(ops_dtype dtype);
uint64_t ops_dtype_max(ops_dtype dtype);

/* torch.result_type, with its rules for rank-0 tensors and scalars. nullptr entries are skipped. */
bool ops_result_dtype(const ops_tensor *const *tensors, int count, ops_dtype *result,
                      ops_error *error);

/* Fails unless the one element of `tensor` keeps its value in `dtype`, rounding aside. */
bool ops_check_fits(const ops_tensor *tensor, ops_dtype dtype, const char *arg, ops_error *error);

/* A rank-0 tensor over `*scalar`, which must outlive it. */
ops_tensor ops_scalar_tensor(const ops_scalar *scalar);

static inline double ops_scalar_real(ops_scalar scalar)
{
    return scalar.dtype == OPS_FLOAT64 ? scalar.real : (double)scalar.integer;
}
