/* The loop that all gathers share. Each element of a row-major result comes from
 *
 *     from + (its offset in the source) + index[its offset in the index] * scale
 *
 * where a walk through the result gives the two offsets. */
#pragma once

#include "ops/core/kernel.h"
#include "ops/indexing/slices_loops.h"

/* The walk's operands. Strides are in elements. */
enum { OPS_SLICE_FROM, OPS_SLICE_INDEX, OPS_SLICE_TO /* set by ops_copy_slices */ };

typedef struct {
    void *to;
    const void *from;
    ops_dtype dtype;
    const void *index;
    ops_dtype index_dtype; /* int32 or int64 */
    int64_t limit;         /* each index must be in [0, limit) */
    int64_t scale;         /* in elements */
    int64_t strip_scratch; /* what each worker has, if the op asked for ops_strip_scratch */
    ops_walk walk;
} ops_slices;

/* A copy that is ready to run. Its strides are in bytes. */
typedef struct {
    const ops_slices *slices;
    ops_planes planes;
    ops_take take;
    ops_take_fn *loop;
} ops_slices_job;

/* Of what lies at one position along `dim` and those before it. */
static inline int64_t ops_slice_bytes(const ops_tensor *tensor, int dim)
{
    return ops_shape_product(tensor, dim + 1, tensor->rank) *
           (int64_t)ops_dtype_size(tensor->dtype);
}

/* Starts a copy in which `index` counts along dim `dim` of `from`. */
static inline void ops_slices_begin(ops_slices *slices, const ops_tensor *to,
                                    const ops_tensor *from, const ops_tensor *index, int dim)
{
    slices->to = to->data;
    slices->from = from->data;
    slices->dtype = from->dtype;
    slices->index = index->data;
    slices->index_dtype = index->dtype;
    slices->limit = from->rank ? from->shape[dim] : 1;
    slices->scale = from->rank ? from->strides[dim] : 1;
    slices->strip_scratch = 0;
    ops_walk_begin(&slices->walk);
}

/* Adds an axis of the result, inside those before it. */
static inline void ops_slices_add(ops_slices *slices, int64_t size, int64_t from_stride,
                                  int64_t index_stride)
{
    ops_walk_add(&slices->walk, (ops_axis){size, {from_stride, index_stride}});
}

/* Sets the call's cost, for a result that is copied in runs of this many elements. */
void ops_set_slices_cost(ops_call *call, const ops_tensor *result, int64_t run);

/* False with the call's error at OPS_OK if an index is out of range: see ops_check_indices. */
bool ops_copy_slices(ops_call *call, const ops_slices *slices);
