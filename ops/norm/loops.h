/* The loops under softmax and the normalisations. Each may write over its input. */
#pragma once

#include "ops/reduce/loops.h"

typedef struct {
    double mean, variance;
} ops_moments;

/* What layer_norm does to a row; rms_norm if it is not `centered`. */
typedef struct {
    const void *weight, *bias; /* each a row, or nullptr */
    double eps;
    bool centered;
} ops_row_norm;

typedef struct {
    ops_line_loops softmax, log_softmax; /* rows must be adjacent */
    void (*moments)(ops_moments *out, const void *in, int64_t count, int64_t length);
    void (*normalize_rows)(void *out, const void *in, int64_t count, int64_t length,
                           const ops_row_norm *norm);
    /* in * scale + shift over adjacent rows, with a scale and a shift for each row or column. */
    void (*scale_rows)(void *out, const void *in, int64_t count, int64_t length, const void *scales,
                       const void *shifts);
    void (*scale_columns)(void *out, const void *in, int64_t count, int64_t length,
                          const void *scales, const void *shifts);
} ops_norm_loops;

OPS_DECLARE_LOOPS(ops_norm_loops, ops_float32_norms);
OPS_DECLARE_LOOPS(ops_norm_loops, ops_float64_norms);

/* `dtype` is float32 or float64. */
static inline const ops_norm_loops *ops_find_norm_loops(ops_dtype dtype)
{
    return dtype == OPS_FLOAT32 ? OPS_PICK_LOOPS(ops_float32_norms)
                                : OPS_PICK_LOOPS(ops_float64_norms);
}

/* For kernels that fuse a softmax in. */
static inline void ops_softmax_rows(float *out, const float *in, int64_t count, int64_t length)
{
    OPS_PICK_LOOPS(ops_float32_norms)->softmax.rows(out, &(ops_block){in, count, length, length});
}
