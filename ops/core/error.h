/* Recording why something failed. */
#pragma once

#include "ops/opserve.h"

/* Fills `error` and returns false, so that a check reads `return ops_error_set(...)`. */
[[gnu::cold, gnu::format(printf, 4, 5)]] bool
ops_error_set(ops_error *error, ops_status status, const char *arg, const char *format, ...);

/* Short text for messages, returned by value: use `.text` within the same expression. */
typedef struct {
    char text[160];
} ops_text;

ops_text ops_ints_text(const int64_t *values, int count); /* [2, 3] */
ops_text ops_shape_text(const ops_tensor *tensor);
ops_text ops_dtypes_text(ops_dtype_set dtypes); /* int32 or int64 */
/* "[1,0]" for a row-major position in the tensor; "" at rank 0. */
ops_text ops_position_text(const ops_tensor *tensor, int64_t position);
