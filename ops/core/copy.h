/* Copying along a walk, for the iterator. */
#pragma once

#include "ops/core/walk.h"

enum { OPS_COPY_TO, OPS_COPY_FROM }; /* the walk's operands, with strides in bytes */

/* Sets apart the two axes of `planes->outer` that are best copied together. */
void ops_choose_copy_planes(ops_planes *planes, ops_dtype dtype);

/* Copies on the caller's thread. */
void ops_copy_planes(void *to, const void *from, ops_dtype dtype, const ops_planes *planes);
