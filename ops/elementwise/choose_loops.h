#pragma once

#include "ops/core/kernel.h"

/* The operands of a choice, in a mapping or a walk. The condition is one byte. */
enum { OPS_CHOSEN, OPS_CONDITION, OPS_IF_SET, OPS_IF_CLEAR };

/* For a rectangle of `planes`, whose strides are in bytes. The result's rows are dense, and each
 * other operand's are either that or one element repeated. */
typedef void ops_choose_fn(char *const *operands, const ops_planes *planes, int64_t rows,
                           int64_t columns);

typedef struct {
    ops_map_fn *dense[OPS_WIDTH_COUNT];
    ops_choose_fn *rows[OPS_WIDTH_COUNT];
} ops_choose_table;

OPS_DECLARE_LOOPS(ops_choose_table, ops_choose_loops);
