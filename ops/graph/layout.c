/* Laying out a plan's workspace, so that a buffer is reused once its last reader has run. */
#include <string.h>

#include "ops/core/tensor.h"
#include "ops/graph/plan.h"

typedef struct {
    int64_t offset, size;
    int last_node; /* it is free after this one */
} buffer;

typedef struct {
    ops_plan *plan;
    int node;
    int *last_readers; /* by slot */
    buffer *live;      /* in order of offset */
    int live_count;
} layout;

static void note_reader(void *context, int slot)
{
    layout *state = context;
    /* A deferred node may turn out to be a view, so what it reads is kept to the end. */
    bool deferred = state->plan->steps[state->node].deferred;
    int *last = &state->last_readers[state->plan->places[slot].owner];
    *last = (int)ops_max(*last, deferred ? state->plan->graph->node_count : state->node);
}

static void drop_dead(layout *state)
{
    int kept = 0;
    for (int i = 0; i < state->live_count; i++)
        if (state->live[i].last_node >= state->node)
            state->live[kept++] = state->live[i];
    state->live_count = kept;
}

/* Takes the first gap that is large enough. */
static size_t place(layout *state, size_t bytes, int last_node)
{
    if (bytes == 0)
        return 0;
    buffer taken = {0, (int64_t)(bytes + OPS_ALIGNMENT - 1) & -OPS_ALIGNMENT, last_node};
    int at = 0;
    for (; at < state->live_count && state->live[at].offset - taken.offset < taken.size; at++)
        taken.offset = ops_saturating_add(state->live[at].offset, state->live[at].size);
    memmove(&state->live[at + 1], &state->live[at], (state->live_count++ - at) * sizeof taken);
    state->live[at] = taken;
    state->plan->workspace_size = (size_t)ops_max((int64_t)state->plan->workspace_size,
                                                  ops_saturating_add(taken.offset, taken.size));
    return (size_t)taken.offset;
}

static bool place_step(layout *state, ops_arena *arena)
{
    struct ops_step *step = &state->plan->steps[state->node];
    const ops_call *call = &step->call;
    step->output_offsets = ops_arena_new(arena, size_t, call->output_count);
    if (!step->output_offsets)
        return false;
    drop_dead(state);
    for (int i = 0; i < call->output_count; i++) {
        const ops_output *output = &call->outputs[i];
        if ((output->is_view && call->free_layout) ||
            ops_output_result(state->plan, state->node, i) != OPS_NO_RESULT)
            continue;
        int slot = ops_output_slot(&state->plan->graph->nodes[state->node], i);
        step->output_offsets[i] = place(state, ops_byte_count(&output->tensor),
                                        slot == OPS_NO_SLOT ? 0 : state->last_readers[slot]);
    }
    step->scratch_offset = place(state, call->scratch_size, state->node);
    return true;
}

bool ops_lay_out(ops_plan *plan, ops_arena *arena)
{
    const ops_graph *graph = plan->graph;
    size_t most_live = (size_t)graph->slot_count + OPS_MAX_OUTPUTS + 1;
    layout state = {plan, .last_readers = ops_arena_new(arena, int, graph->slot_count),
                    .live = ops_arena_alloc(arena, most_live * sizeof(buffer))};
    if (!state.last_readers || !state.live)
        return false;
    for (state.node = 0; state.node < graph->node_count; state.node++)
        ops_visit_inputs(&graph->nodes[state.node], note_reader, &state);
    for (state.node = 0; state.node < graph->node_count; state.node++)
        if (!plan->steps[state.node].deferred && !place_step(&state, arena))
            return false;
    return true;
}
