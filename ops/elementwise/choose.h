/* The choice between two tensors that `where` and `masked_fill` make. */
#pragma once

#include "ops/core/kernel.h"

/* Fills the first output. All three broadcast to it, and the last two are cast. */
bool ops_choose(ops_call *call, const ops_tensor *condition, const ops_tensor *if_set,
                const ops_tensor *if_clear);
