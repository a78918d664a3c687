/* The loops under reductions and scans. */
#pragma once

#include "ops/core/isa.h"
#include "ops/opserve.h"

/* The most results that a loop works on at once. */
enum { OPS_TILE = 1024 };
enum { OPS_FEWEST_HALF_COLUMNS = 32 };

/* `length` elements for each of `count` results. As rows, a result's elements are adjacent and
 * `stride` parts the results; as columns, the other way round. */
typedef struct {
    const void *data;
    int64_t count, length, stride;
    int64_t position;    /* of the first of them, among all the elements of a result */
    const void *centers; /* one element for each result, for the folds that need it */
} ops_block;

typedef struct {
    ops_dtype element, total;
    void (*start)(void *totals, int64_t count);
    void (*rows)(void *totals, const ops_block *block);
    void (*columns)(void *totals, const ops_block *block);
    void (*merge)(void *totals, const void *later, int64_t count);
    bool counts_positions;
} ops_fold;

/* Writes an element for each of a block's, laid out as the block is and perhaps over it. */
typedef struct {
    void (*rows)(void *out, const ops_block *block);
    void (*columns)(void *out, const ops_block *block);
} ops_line_loops;

/* By the dtype of the elements. */
typedef struct {
    const ops_fold *sum[OPS_DTYPE_COUNT], *product[OPS_DTYPE_COUNT]; /* float32, float64, int64 */
    const ops_line_loops *cumsum[OPS_DTYPE_COUNT], *cumprod[OPS_DTYPE_COUNT]; /* likewise */
    const ops_fold *squares[OPS_DTYPE_COUNT];                                 /* float32, float64 */
    const ops_fold *deviations[OPS_DTYPE_COUNT]; /* likewise: squares about the center */
    const ops_fold *max[OPS_DTYPE_COUNT], *min[OPS_DTYPE_COUNT]; /* as ops_loop_dtype gives */
    const ops_fold *find[OPS_DTYPE_COUNT]; /* likewise: where the center or a NaN first is */
    const ops_fold *any, *all;
    /* sum[OPS_FLOAT32]->columns, for OPS_FEWEST_HALF_COLUMNS or more of float16 or bfloat16. */
    void (*sum_half_columns[OPS_DTYPE_COUNT])(void *totals, const ops_block *block);
} ops_reduce_loops;

OPS_DECLARE_LOOPS(ops_reduce_loops, ops_reduce);
