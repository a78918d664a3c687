#pragma once

#include "ops/core/kernel.h"

/* ops_check_indices into the first argument, for an `index` that may be strided or one of a list:
 * it is, or is in, argument `arg`, and is called `name`. */
bool ops_check_bounds(ops_call *call, int arg, const ops_tensor *index, const char *name,
                      bool may_be_negative, int dim);
