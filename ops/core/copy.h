/* Copying along a walk, for the iterator. */
#pragma once

#include "ops/core/walk.h"

enum { OPS_COPY_TO, OPS_COPY_FROM }; /* the walk's operands, with strides in bytes */

/* Copies on the caller's thread. */
void ops_copy_walk(void *to, const void *from, ops_dtype dtype, const ops_walk *walk);
