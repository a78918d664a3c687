#pragma once

#include "ops/core/dtype.h"
#include "ops/core/isa.h"
#include "ops/core/map.h"

/* A rectangle of elements, with strides in bytes. */
typedef struct {
    int64_t rows, columns;
    int64_t to_row, to_column;
    int64_t from_row, from_column;
} ops_rectangle;

typedef void ops_rectangle_fn(void *to, const void *from, const ops_rectangle *rectangle);

typedef struct {
    ops_rectangle_fn *by_width[OPS_WIDTH_COUNT];
} ops_copy_table;

typedef struct {
    ops_map_fn *to_from[OPS_DTYPE_COUNT][OPS_DTYPE_COUNT];
} ops_cast_table;

OPS_DECLARE_LOOPS(ops_copy_table, ops_copy_loops);
OPS_DECLARE_LOOPS(ops_cast_table, ops_cast_loops);

static inline void ops_copy_rectangle(void *to, const void *from, ops_dtype dtype,
                                      const ops_rectangle *rectangle)
{
    OPS_PICK_LOOPS(ops_copy_loops)->by_width[ops_dtype_width(dtype)](to, from, rectangle);
}
