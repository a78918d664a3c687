/* Finding where a mask is set. */
#pragma once

#include "ops/core/kernel.h"

/* Nanoseconds for each byte of a mask. */
constexpr double OPS_MASK_COST = 1.0;

/* Writes the positions in [begin, end) at which `mask` is not 0, and counts them. `positions` has
 * room for them all. */
int64_t ops_list_set(const uint8_t *mask, int64_t begin, int64_t end, int64_t *positions);

/* The same for a whole row-major tensor of bytes. False at the deadline. */
bool ops_list_mask(ops_call *call, const ops_tensor *mask, int64_t *positions, int64_t *count);
