/* What a list of index tensors selects, by NumPy's rules for advanced indexing. The tensor is the
 * call's first argument and the list its second. A mask stands for the positions where it is set.
 */
#pragma once

#include "ops/shape/shape.h"

enum { OPS_SELECTED, OPS_SELECTORS };
enum { OPS_SELECTOR_DTYPES = OPS_INDICES | OPS_ONLY(OPS_BOOL) | OPS_ONLY(OPS_UINT8) };

typedef struct {
    const ops_tensor *index;
    int place;        /* in the list */
    int dim, end_dim; /* the dims that it selects along */
    int64_t *set;     /* a mask's positions, once it is counted */
    int64_t set_count;
} ops_selector;

typedef struct {
    ops_selector selectors[OPS_MAX_RANK];
    int selector_count;
    int64_t mask_elements;
    bool has_mask;
    bool is_bound; /* the last size of `picks` is an upper bound until the masks are counted */
    /* The shape that the indices broadcast to; once resolved, where each entry's slice starts. */
    ops_tensor picks;
    /* The dims of `picks` from `first_pick` on, with stride 0, among the tensor's other dims. */
    ops_tensor result;
    int first_pick;
} ops_selection;

/* Checks the list and finds the shapes. */
bool ops_select(ops_call *call, ops_selection *selection);

/* Adds to the call's cost, and asks for the scratch, that the functions below need. */
bool ops_plan_selection(ops_call *call, const ops_selection *selection);

/* Like ops_select, but counts the masks, and so settles the shapes. */
bool ops_settle_selection(ops_call *call, ops_selection *selection);

/* Then: fails, naming the first, if an index is out of range. */
bool ops_check_selection(ops_call *call, const ops_selection *selection);

/* Or: the same, and gives `picks` its data, offsets in elements, if the result has elements. */
bool ops_resolve_selection(ops_call *call, ops_selection *selection);

/* The stride through `picks` along a dim of the result. */
static inline int64_t ops_pick_stride(const ops_selection *selection, int dim)
{
    int own = dim - selection->first_pick;
    return own >= 0 && own < selection->picks.rank ? selection->picks.strides[own] : 0;
}
