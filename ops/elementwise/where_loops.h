#pragma once

#include "ops/core/kernel.h"

/* Inputs: one byte of condition, the value if it is set, and the value if it is not. */
typedef struct {
    ops_map_fn *by_width[OPS_WIDTH_COUNT];
} ops_select_table;

OPS_DECLARE_LOOPS(ops_select_table, ops_select_loops);
