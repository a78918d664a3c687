/* Tensors as raw bytes, for the formats that carry them so. */
#pragma once

#include "ops/core/arena.h"

/* Gives a row-major tensor the elements at `bytes`. They are used where they lie, unless they are
 * unaligned or are bools with a byte past 1, which is true. False if the arena fails. */
bool api_adopt_data(ops_tensor *tensor, const char *bytes, ops_arena *arena);
