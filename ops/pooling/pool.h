/* Pooling over the last 1 to 3 dims of the first argument, which may be channels-last. */
#pragma once

#include "ops/pooling/pool_loops.h"
#include "ops/pooling/window.h"

typedef struct {
    ops_pool_kind kind;
    int dims;
    /* Depth, height and width; the leading ones have length 1 if there are fewer dims. */
    ops_window windows[OPS_POOL_DIMS];
    bool is_uneven[OPS_POOL_DIMS]; /* the windows share out the length, and have no fixed size */
    bool counts_padding;
    int64_t divisor; /* 0 for the window's size */
} ops_pool;

/* Starts `pool`, and checks that the input is [batch,] channels, and then `dims` more. */
bool ops_begin_pool(ops_call *call, ops_pool *pool, ops_pool_kind kind, int dims);

/* The windows that the input's own dims have. */
static inline ops_window *ops_pool_windows(ops_pool *pool)
{
    return pool->windows + OPS_POOL_DIMS - pool->dims;
}

/* For `infer`, and then `run`. */
bool ops_add_pooled(ops_call *call, const ops_pool *pool);
bool ops_run_pool(ops_call *call, const ops_pool *pool);

/* The same pair for adaptive pooling to `sizes`, one for each of `dims`. */
bool ops_add_adaptive(ops_call *call, ops_pool_kind kind, int dims, const int64_t *sizes);
bool ops_run_adaptive(ops_call *call, ops_pool_kind kind, int dims);

/* Reads list `arg`, which has one size for each of `dims`, or one for all. */
bool ops_read_sizes(ops_call *call, int arg, int dims, int64_t least, int64_t *sizes);

/* A request with an input of `dims` pooled dims, and one param. */
#define OPS_POOL_EXAMPLE(dims, param, value) \
    "{\"inputs\": {\"input\": " OPS_POOL_INPUT_##dims "}, \"params\": {" #param ": " #value "}}"
#define OPS_POOL_INPUT_1 "[[1.0, 3.0, 2.0, 6.0]]"
#define OPS_POOL_INPUT_2 "[[[1.0, 3.0, 2.0, 6.0], [5.0, 7.0, 0.0, 4.0]]]"
#define OPS_POOL_INPUT_3 "[[[[1.0, 3.0], [2.0, 6.0]], [[5.0, 7.0], [0.0, 4.0]]]]"
