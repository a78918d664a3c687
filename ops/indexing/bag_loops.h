/* Pooling rows of a table into one. */
#pragma once

#include "ops/core/isa.h"
#include "ops/opserve.h"

enum { OPS_BAG_BATCH = 16 };

typedef struct {
    const void *rows[OPS_BAG_BATCH];
    double scales[OPS_BAG_BATCH];
    int count;
    bool is_scaled; /* some scale may not be 1 */
    bool is_first;  /* the pool holds nothing yet */
} ops_bag_batch;

/* Folds each row, times its scale, into `pool`, in order. */
typedef void ops_bag_fn(void *pool, const ops_bag_batch *batch, int64_t length);

typedef struct {
    ops_bag_fn *sum, *max;
    void (*divide)(void *pool, int64_t divisor, int64_t length);
} ops_bag_fns;

typedef struct {
    ops_bag_fns by_dtype[OPS_DTYPE_COUNT]; /* of the rows; the pool has its arithmetic dtype */
} ops_bag_table;

OPS_DECLARE_LOOPS(ops_bag_table, ops_bag_loops);
