/* Seeded requests for checking a driver. */
#pragma once

#include <stdio.h>

#include "ops/opserve.h"

/* Writes request number `seed` for the op, with values of this dtype. False if it has no generator.
 */
bool server_write_case(FILE *out, const ops_op *op, ops_dtype dtype, unsigned seed);
