/* The loops under every matrix product. They take any strides. Each fixes the order of its sums,
 * whatever the vector width and however the result is cut up. */
#pragma once

#include "ops/linalg/matrix.h"

typedef void ops_multiply_fn(const ops_product *product);

typedef struct {
    ops_multiply_fn *by_tiles;
    ops_multiply_fn *by_dots; /* a's rows and b's columns must be dense */
} ops_multipliers;

typedef struct {
    ops_multipliers of[OPS_DTYPE_COUNT]; /* those that ops_product_dtype gives */
} ops_multiply_table;

OPS_DECLARE_LOOPS(ops_multiply_table, ops_multiply_loops);
