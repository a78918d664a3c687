#pragma once

#include "ops/indexing/put.h"

/* A rectangle of a put, for ops_walk_planes. */
typedef struct {
    const ops_put *put;
    ops_planes planes;
    int64_t start[OPS_MAX_OPERANDS]; /* added to the walk's offsets */
} ops_put_area;

/* Each takes an ops_put_area, and is false at an index that is out of range. */
typedef struct {
    ops_plane_fn *assign[OPS_WIDTH_COUNT];
    ops_plane_fn *combine[OPS_DTYPE_COUNT][OPS_PUT_ASSIGN];
} ops_put_table;

OPS_DECLARE_LOOPS(ops_put_table, ops_put_loops);
