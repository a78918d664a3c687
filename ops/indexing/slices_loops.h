#pragma once

#include "ops/core/isa.h"
#include "ops/core/walk.h"

/* A rectangle of runs, each found through an index. Strides are in bytes. */
typedef struct {
    int64_t run; /* bytes */
    uint64_t limit;
    int64_t scale;
    int64_t to_row, from_row, index_row;
    int64_t to_column, from_column, index_column;
    bool prefetch; /* the source is too large for the cache */
} ops_take;

/* False at an index that is out of range. */
typedef bool ops_take_fn(char *to, const char *from, const char *index, const ops_take *take,
                         int64_t rows, int64_t columns);

/* A run is copied as one piece of 2^i bytes, or as two that overlap; or, past that, by a loop. */
enum { OPS_TAKE_PIECES = 6 };

typedef struct {
    ops_take_fn *one_piece[OPS_TAKE_PIECES], *two_pieces[OPS_TAKE_PIECES], *any_run;
} ops_takes;

typedef struct {
    ops_takes by_int32, by_int64;
} ops_take_table;

OPS_DECLARE_LOOPS(ops_take_table, ops_take_loops);
