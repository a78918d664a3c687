#pragma once

#include "ops/core/copy_loops.h"

enum { OPS_REVERSE_LEAST_BYTES = 16 };

/* Rectangles whose rows are dense, read backwards, and at least OPS_REVERSE_LEAST_BYTES long. */
OPS_DECLARE_LOOPS(ops_copy_table, ops_reverse_loops);
