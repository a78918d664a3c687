/* The arguments of stablehlo_gather, and the constraints that its specification puts on them. */
#pragma once

#include "ops/core/kernel.h"

enum {
    HLO_OPERAND,
    HLO_START_INDICES,
    HLO_INDEX_VECTOR_DIM,
    HLO_SLICE_SIZES,
    HLO_OFFSET_DIMS,
    HLO_COLLAPSED_SLICE_DIMS,
    HLO_START_INDEX_MAP,
    HLO_OPERAND_BATCHING_DIMS,
    HLO_START_INDICES_BATCHING_DIMS,
    HLO_INDICES_ARE_SORTED,
};

bool ops_check_stablehlo_gather(ops_call *call);

/* How each dim of the result moves through operand and through the index vectors. */
typedef struct {
    int rank;
    int64_t shape[OPS_MAX_RANK], operand_strides[OPS_MAX_RANK], offset_strides[OPS_MAX_RANK];
} ops_hlo_dims;

/* For a checked call. Returns the number of index vectors. */
int64_t ops_hlo_find_dims(const ops_call *call, ops_hlo_dims *dims);

/* Where `value` is in the list, or -1. */
static inline int ops_ints_find(ops_ints list, int64_t value)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == value)
            return i;
    return -1;
}

/* The rank of start_indices without its index vector. */
static inline int ops_hlo_batch_rank(const ops_call *call)
{
    int rank = call->args[HLO_START_INDICES].tensor->rank;
    return rank - (call->args[HLO_INDEX_VECTOR_DIM].integer < rank);
}
