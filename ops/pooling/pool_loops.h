/* Pooling a line of windows of one shape, a window to each lane of a vector. */
#pragma once

#include "ops/core/isa.h"
#include "ops/opserve.h"

enum { OPS_POOL_DIMS = 3 };

typedef enum { OPS_POOL_MAX, OPS_POOL_MAX_INDICES, OPS_POOL_AVERAGE, OPS_POOL_KINDS } ops_pool_kind;

/* Steps are in elements. Taps are taken in row-major order, as PyTorch takes them. */
typedef struct {
    void *out;
    const void *in; /* the first window's first tap */
    int64_t count, out_step, in_step;
    int64_t taps[OPS_POOL_DIMS], tap_steps[OPS_POOL_DIMS];

    /* The same for indices, which count through one channel in row-major order. */
    int64_t *indices;
    int64_t first_index, index_step, tap_index_steps[OPS_POOL_DIMS];

    int64_t lowest;        /* of an integer dtype: the maximum of no taps */
    int64_t whole_divisor; /* for integers */
    double divisor;
} ops_pool_line;

typedef void ops_pool_fn(const ops_pool_line *line);

typedef struct {
    int vector_bytes;
    /* For int32, int64, float32 and float64. A channel's indices must fit an integer that wide. */
    ops_pool_fn *by_dtype[OPS_DTYPE_COUNT][OPS_POOL_KINDS];
} ops_pool_table;

OPS_DECLARE_LOOPS(ops_pool_table, ops_pool_loops);
