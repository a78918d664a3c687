/* The inside of a plan. */
#pragma once

#include "ops/graph/graph.h"

enum { OPS_NO_RESULT = -1 };

/* What is known of a slot before the run. */
struct ops_place {
    ops_tensor tensor;
    bool depends_on_data; /* its shape does */
    int result;           /* the first result that it is, or OPS_NO_RESULT */
    int owner;            /* the slot whose memory it lies in: itself, unless it is a view */
};

struct ops_step {
    ops_call call;
    bool deferred; /* inferred when it runs, with memory from the arena */
    /* Offsets into the workspace. */
    size_t scratch_offset;
    size_t *output_offsets;
};

static inline int ops_output_slot(const ops_node *node, int output)
{
    return output < node->output_count ? node->outputs[output] : OPS_NO_SLOT;
}

/* The result that a node's output is written straight into, or OPS_NO_RESULT. */
int ops_output_result(const ops_plan *plan, int node, int output);

/* Calls `visit` on each slot that the node reads. */
void ops_visit_inputs(const ops_node *node, void (*visit)(void *context, int slot), void *context);

/* Infers a node's call over the tensors in `places`. `call->outputs` must have full room. */
bool ops_infer_node(const ops_plan *plan, int index, const struct ops_place *places, ops_call *call,
                    ops_arena *arena);

/* Points a call's tensor arguments at `places`. */
bool ops_bind_node(const ops_node *node, const struct ops_place *places, ops_call *call,
                   ops_arena *arena);

/* Sets the steps' offsets and the workspace's size, reusing memory that is no longer read. */
bool ops_lay_out(ops_plan *plan, ops_arena *arena);
