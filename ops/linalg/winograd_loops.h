/* The transforms of winograd.c. Channels are adjacent, and their count is a multiple of 16. */
#pragma once

#include "ops/core/kernel.h"

enum { OPS_PATCH_SIDE = 4, OPS_PATCH_POINTS = 16, OPS_TILE_SIDE = 2, OPS_TILE_POINTS = 4 };

typedef struct {
    /* From the pixels of a patch to its points, which lie `stride` apart. */
    void (*spread)(float *points, int64_t stride, const float *const pixels[OPS_PATCH_POINTS],
                   int64_t channels);
    /* From points to the pixels of a tile, plus `bias`. False if any of them is not finite. */
    bool (*collect)(float *const pixels[OPS_TILE_POINTS], const float *points, int64_t stride,
                    const float *bias, int64_t channels);
} ops_winograd_loops;

OPS_DECLARE_LOOPS(ops_winograd_loops, ops_winograd);
