/* Adding a rectangle to another, for transposed convolutions. */
#pragma once

#include "ops/core/copy_loops.h"

typedef struct {
    ops_rectangle_fn *add[OPS_DTYPE_COUNT]; /* for those that ops_product_dtype gives */
} ops_patch_table;

OPS_DECLARE_LOOPS(ops_patch_table, ops_patch_loops);
