/* The loop that all scatters share, the mirror of slices.h. Each source element is combined into
 *
 *     to + (its offset in the target) + index[its offset in the index] * scale
 *
 * in the order of a walk that gives the offsets, however many threads there are. */
#pragma once

#include "ops/core/kernel.h"

/* The walk's operands. Strides are in elements. */
enum { OPS_PUT_TO, OPS_PUT_FROM, OPS_PUT_INDEX };

typedef enum {
    OPS_PUT_ADD,
    OPS_PUT_MULTIPLY,
    OPS_PUT_MAX,
    OPS_PUT_MIN,
    OPS_PUT_ASSIGN
} ops_put_kind;

typedef struct {
    ops_put_kind kind;
    ops_dtype dtype; /* from ops_put_dtype */
    void *to;
    const void *from;
    const int64_t *index;
    int64_t limit; /* each index must be in [0, limit) */
    int64_t scale; /* in elements */
    ops_walk walk; /* two entries along an axis with a target stride never share a target */
} ops_put;

/* Starts a put in which an index counts elements of all of `to`. */
static inline void ops_put_begin(ops_put *put, ops_put_kind kind, const ops_tensor *to,
                                 const void *from, const int64_t *index)
{
    put->kind = kind;
    put->dtype = to->dtype;
    put->to = to->data;
    put->from = from;
    put->index = index;
    put->limit = ops_element_count(to);
    put->scale = 1;
    ops_walk_begin(&put->walk);
}

/* Adds an axis inside those before it. */
static inline void ops_put_add(ops_put *put, int64_t size, int64_t to_stride, int64_t from_stride,
                               int64_t index_stride)
{
    ops_walk_add(&put->walk, (ops_axis){size, {to_stride, from_stride, index_stride}});
}

/* The dtype that values of `dtype` are combined in. */
ops_dtype ops_put_dtype(ops_put_kind kind, ops_dtype dtype);

/* The bytes of a scalar, rounded to `dtype` as it would be in a tensor, then held as `put_dtype`.
 */
uint64_t ops_put_element(const ops_tensor *scalar, ops_dtype dtype, ops_dtype put_dtype);

/* Nanoseconds for each element, in runs of this many that share an index. */
static inline double ops_put_cost(int64_t run)
{
    return 0.25 + 1.5 / (double)ops_max(run, 1);
}

/* False with the call's error at OPS_OK if an index is out of range. */
bool ops_put_values(ops_call *call, const ops_put *put);
