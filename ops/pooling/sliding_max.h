/* The winners of windows that slide along adjacent elements, in time that hardly depends on the
 * windows' size. */
#pragma once

#include "ops/pooling/max_pool1d_loops.h"

typedef struct {
    const ops_max_loops *loops;
    int64_t element_size;
    int64_t kernel, stride, dilation;
    /* Three working buffers of `capacity` candidates, side by side. The input may be the first. */
    ops_candidates buffers;
    int64_t capacity;
} ops_sliding_max;

enum { OPS_SLIDING_BUFFERS = 3 };

static inline ops_candidates ops_candidates_at(ops_candidates list, int64_t at,
                                               int64_t element_size)
{
    return (ops_candidates){(char *)list.values + at * element_size,
                            list.positions ? list.positions + at : nullptr};
}

typedef struct {
    double passes; /* over the input, all told */
    /* The winners come out this far apart, since computing the windows between them is quicker
     * than skipping those. */
    int64_t spacing;
} ops_sliding_work;

ops_sliding_work ops_sliding_max_work(int64_t kernel, int64_t stride, int64_t dilation,
                                      int64_t element_size);

/* `in` holds all that `count` windows span, which is at most `capacity`. `kernel` is at least 2. */
void ops_slide_max(const ops_sliding_max *slide, ops_candidates out, ops_candidates in,
                   int64_t count);
