/* The deadline, for work that cannot be cut into the items of ops_parallel_for. */
#pragma once

#include "ops/core/parallel.h"

typedef struct {
    int64_t deadline;
    int64_t unwatched; /* elements done since the last look at the clock */
} ops_watch;

/* Counts `elements` more as done. If this is true, return false to ops_parallel_for, which then
 * records the error. */
static inline bool ops_is_late(ops_watch *watch, int64_t elements)
{
    enum { ELEMENTS_BETWEEN_LOOKS = 1 << 20 };
    watch->unwatched += elements;
    if (watch->unwatched < ELEMENTS_BETWEEN_LOOKS)
        return false;
    watch->unwatched = 0;
    return ops_has_passed(watch->deadline);
}
