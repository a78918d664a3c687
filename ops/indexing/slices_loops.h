#pragma once

#include "ops/core/isa.h"
#include "ops/core/walk.h"

/* A rectangle of runs, each found through an index. Strides are in bytes. */
typedef struct {
    int64_t run; /* bytes */
    uint64_t limit;
    int64_t scale;
    int64_t to_row, from_row, index_row;
    int64_t from_column, index_column;
    bool prefetch; /* the source is too large for the cache */
} ops_take;

/* False at an index that is out of range. */
typedef bool ops_take_fn(char *to, const char *from, const char *index, const ops_take *take,
                         int64_t rows, int64_t columns);

enum { OPS_TAKE_ANY_RUN = 6 }; /* below it, runs of 2^i bytes */

typedef struct {
    ops_take_fn *by_int32[OPS_TAKE_ANY_RUN + 1], *by_int64[OPS_TAKE_ANY_RUN + 1];
} ops_take_table;

OPS_DECLARE_LOOPS(ops_take_table, ops_take_loops);
