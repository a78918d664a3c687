/* A stable sort of keys that can stop once the lowest few are in order. */
#pragma once

#include "ops/core/watch.h"

typedef struct {
    uint64_t key;
    int64_t index;
} ops_ranked;

/* Puts the `wanted` lowest of `count` entries first, in order; the rest are lost. `spare` has room
 * for `count`. False if the deadline passed. */
bool ops_sort_lowest(ops_ranked *entries, ops_ranked *spare, int64_t count, int64_t wanted,
                     ops_watch *watch);
