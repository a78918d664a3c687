/* index_select of slices of a few bytes from many rows, by the loops of columns_loops.h. */
#pragma once

#include "ops/core/kernel.h"

/* Whether that is the quickest way to pick `count` slices along `dim`. */
bool ops_suits_columns(const ops_tensor *from, int dim, int64_t count);

bool ops_need_column_scratch(ops_call *call, const ops_tensor *from, int dim, int64_t count);

/* Fills the call's output. The indices must be in range. */
bool ops_pick_columns(ops_call *call, const ops_tensor *from, int dim, const ops_tensor *index);
