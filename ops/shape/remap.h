/* The copy that roll, repeat and pad share: along each dim, the output is a few stretches of
 * the input, each read forwards, backwards or on the spot. */
#pragma once

#include "ops/shape/shape.h"

enum { OPS_MAX_STRETCHES = 3 };

typedef struct {
    int64_t count; /* may be 0 */
    int64_t start; /* where in the input's dim it begins */
    int direction; /* 1, -1 or 0 */
    bool is_filler;
} ops_stretch;

typedef struct {
    ops_stretch at[OPS_MAX_STRETCHES];
} ops_stretches;

/* A stretch as the copy sees it: output entry i of [begin, end) is at offset + i * step. */
typedef struct {
    int64_t begin, end, offset, step;
    bool is_filler;
} ops_remap_span;

typedef struct {
    int64_t size;
    int span_count;
    ops_remap_span spans[OPS_MAX_STRETCHES];
} ops_remap_dim;

/* Outermost dim first. Start with `ops_remap_begin`. */
typedef struct {
    int rank;
    int64_t offset;
    ops_remap_dim dims[2 * OPS_MAX_RANK];
} ops_remap;

static inline void ops_remap_begin(ops_remap *remap)
{
    remap->rank = 0;
    remap->offset = 0;
}

/* Adds a dim inside the others, along which the input has `stride`. */
void ops_remap_add(ops_remap *remap, int64_t stride, ops_stretches stretches);

/* Fills the first output, which is dense in the order that the dims were added in, from the first
 * argument. `filler` is one element, or nullptr if no stretch needs it. */
bool ops_remap_run(ops_call *call, ops_remap *remap, const void *filler);

/* Both of those, for an output in any memory order whose dims are the input's. */
typedef ops_stretches ops_stretches_fn(const ops_call *call, int dim);
bool ops_remap_each_dim(ops_call *call, ops_stretches_fn *stretches_of, const void *filler);

static inline ops_stretches ops_forwards(int64_t count)
{
    return (ops_stretches){{{count, 0, 1}}};
}
