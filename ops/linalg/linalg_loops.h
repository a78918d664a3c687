/* The typed loops under products and convolutions. */
#pragma once

#include "ops/linalg/matrix.h"

enum { OPS_IN_PADDING = -1 };

typedef struct {
    /* Takes any strides. */
    void (*multiply)(const ops_product *product);
    /* row[i] = image[offsets[i]], or 0 where that is OPS_IN_PADDING. */
    void (*gather)(void *row, const void *image, const int64_t *offsets, int64_t count);
    /* image[offsets[i]] += row[i], but for the padding. */
    void (*scatter_add)(void *image, const void *row, const int64_t *offsets, int64_t count);
} ops_typed_linalg_loops;

typedef struct {
    ops_typed_linalg_loops float32, float64, int32, int64;
} ops_linalg_loops;

OPS_DECLARE_LOOPS(ops_linalg_loops, ops_linalg);

static inline const ops_typed_linalg_loops *ops_linalg_loops_for(ops_dtype dtype)
{
    const ops_linalg_loops *loops = OPS_PICK_LOOPS(ops_linalg);
    return dtype == OPS_FLOAT32   ? &loops->float32
           : dtype == OPS_FLOAT64 ? &loops->float64
           : dtype == OPS_INT32   ? &loops->int32
                                  : &loops->int64;
}
