/* The iterator that elementwise ops share, and the copies and casts under it. */
#pragma once

#include "ops/core/walk.h"

/* Computes `count` adjacent elements. `out` overlaps no input. False stops the job, as in
 * ops_parallel_for. */
typedef bool ops_map_fn(void *out, const void *const *in, int64_t count, const void *params);

typedef struct {
    ops_map_fn *fn;
    const void *params;
    int operand_count;                           /* the output, then the inputs */
    const ops_tensor *tensors[OPS_MAX_OPERANDS]; /* any strides; inputs broadcast */
    ops_dtype dtypes[OPS_MAX_OPERANDS];          /* as `fn` writes and reads them */
} ops_mapping;

/* Applies `fn` to every element. An operand that is strided, broadcast or of another dtype passes
 * through a small buffer, so a loop is only ever written for adjacent elements. */
bool ops_map(ops_call *call, const ops_mapping *mapping);

/* The same for a part of a call, with a cost of its own. */
bool ops_map_part(ops_call *call, int64_t cost, const ops_mapping *mapping);

/* Copies between any strides, broadcasting `from` and casting as Tensor.to does. */
bool ops_copy(ops_call *call, const ops_tensor *to, const ops_tensor *from);

/* Casts adjacent elements as Tensor.to does. */
void ops_cast(void *to, ops_dtype to_dtype, const void *from, ops_dtype from_dtype, int64_t count);
