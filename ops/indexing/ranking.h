/* Finding the lowest elements of one line, in order. */
#pragma once

#include "ops/indexing/radix.h"

typedef struct {
    ops_dtype dtype;
    int64_t length, stride; /* in elements */
    int64_t wanted;
    int64_t capacity; /* candidates held at once */
    uint64_t flip;    /* as for ops_key_fn */
} ops_ranking;

int64_t ops_ranking_capacity(int64_t length, int64_t wanted);

/* `entries` has room for twice the capacity. False once the deadline has passed. */
bool ops_rank_line(const ops_ranking *job, const char *line, ops_ranked *entries, ops_watch *watch);
