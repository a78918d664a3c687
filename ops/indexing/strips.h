/* Gathering down the columns of a slab that is too large for the cache. A strip of its columns is
 * packed into scratch, where it stays in the cache while every row of the result picks from it. */
#pragma once

#include "ops/indexing/slices.h"

/* What each worker needs to pick `picks` times along `dim`; 0 if strips would not pay. */
int64_t ops_strip_scratch(const ops_tensor *from, int dim, int64_t picks);

bool ops_suits_strips(const ops_call *call, const ops_slices_job *job);
bool ops_copy_strips(ops_call *call, const ops_slices_job *job);
