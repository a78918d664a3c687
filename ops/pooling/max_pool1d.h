/* How one max_pool1d call is done.
 *
 * Windows that are few or far apart are scanned one by one. Otherwise the input is cut into tiles,
 * each a stretch of one row or several short rows end to end, and windows slide along those. */
#pragma once

#include "ops/pooling/sliding_max.h"
#include "ops/pooling/window.h"

typedef struct {
    ops_call *call;
    ops_window window;
    ops_dtype dtype;
    int64_t element_size, rows;
    bool wants_indices;
    uint64_t lowest; /* the bytes of the value that stands for padding */
    double cost_per_window;

    bool slides;
    int64_t first, end; /* the windows of a row that slide; those at its edges may be scanned */
    int64_t spacing;    /* as in ops_sliding_work */
    int64_t tile_windows, tile_rows;
    int64_t pitch;    /* from one row of a tile to the next; a multiple of the stride */
    int64_t capacity; /* of each buffer */
} ops_pool1d;

/* Those that sliding needs, and one for its winners. */
enum { OPS_POOL1D_BUFFERS = OPS_SLIDING_BUFFERS + 1 };

/* The number of elements that `count` windows cover, padding included. */
static inline int64_t ops_window_span(const ops_window *window, int64_t count)
{
    return ops_saturating_add(ops_saturating_mul(count - 1, window->stride) + 1,
                              ops_saturating_mul(window->kernel - 1, window->dilation));
}

bool ops_run_pool1d(const ops_pool1d *pool);
