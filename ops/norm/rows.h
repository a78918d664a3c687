/* Normalising an output's adjacent rows. 16-bit floats pass through float32 a few rows at a time,
 * which stay in the cache. */
#pragma once

#include "ops/core/kernel.h"

/* Does rows [first, first + count), given in the arithmetic dtype. `out` may be `in`. */
typedef void ops_rows_fn(const void *job, void *out, const void *in, int64_t first, int64_t count);

/* For `infer`, once the output is added: `shared` bytes of the op's own, then room for the rows. */
bool ops_need_row_scratch(ops_call *call, int64_t shared, int64_t length);

/* Fills the output from the first argument. */
bool ops_run_rows(ops_call *call, int64_t shared, int64_t length, ops_rows_fn *fn, const void *job);
