#include "ops/graph/optimize.h"

#include <string.h>

#include "ops/core/kernel.h"
#include "ops/graph/plan.h"
#include "ops/linalg/fusion.h"

/* Folded values last as long as the plan, and are computed with no deadline. */
enum { FOLDED_BYTES = 4 << 20, FOLDED_COST = 20000000 };

enum { NO_NODE = -1, MANY_NODES = -2 };

typedef struct {
    const ops_plan *plain;
    ops_graph *graph; /* a copy, in which a node that has gone has no op */
    ops_packer *packer;
    ops_arena *arena, temporary;
    struct ops_place *places; /* by slot; those of constants have data */
    int *readers;             /* by slot: the one node that reads it, NO_NODE or MANY_NODES */
    int *origins;
    int node;
    bool all_constant;
    int64_t bytes_left, cost_left;
} optimizer;

static void *copy_of(ops_arena *arena, const void *original, int count, size_t size)
{
    void *copy = ops_arena_alloc(arena, (size_t)count * size);
    return copy && count ? memcpy(copy, original, (size_t)count * size) : copy;
}

static bool is_constant(const optimizer *state, int64_t slot)
{
    return state->graph->slots[slot].role == OPS_SLOT_CONSTANT;
}

/* ---- Folding ---- */

static void note_variable(void *context, int slot)
{
    optimizer *state = context;
    state->all_constant &= is_constant(state, slot);
}

static bool can_afford(optimizer *state, const ops_call *call)
{
    int64_t bytes = 0;
    for (int i = 0; i < call->output_count; i++) {
        if (call->outputs[i].bounded_dims)
            return false;
        if (!call->outputs[i].is_view)
            bytes = ops_saturating_add(bytes, (int64_t)ops_byte_count(&call->outputs[i].tensor));
    }
    if (bytes > state->bytes_left || call->cost > state->cost_left ||
        call->scratch_size > FOLDED_BYTES)
        return false;
    state->bytes_left -= bytes;
    state->cost_left -= call->cost;
    return true;
}

static bool evaluate(optimizer *state, ops_call *call)
{
    for (int i = 0; i < call->output_count; i++) {
        ops_tensor *tensor = &call->outputs[i].tensor;
        if (call->outputs[i].is_view)
            continue;
        tensor->data = ops_arena_alloc(state->arena, ops_byte_count(tensor));
        if (!tensor->data)
            return false;
    }
    ops_arena scratch = {state->arena->memory};
    call->scratch = call->scratch_size ? ops_arena_alloc(&scratch, call->scratch_size) : nullptr;
    bool done = (call->scratch || !call->scratch_size) && ops_execute(call);
    ops_arena_clear(&scratch);
    return done;
}

/* A node that fails here is left in the graph, to fail with its message when it runs. */
static void fold(optimizer *state, int index)
{
    ops_node *node = &state->graph->nodes[index];
    state->all_constant = true;
    ops_visit_inputs(node, note_variable, state);
    ops_output outputs[OPS_MAX_OUTPUTS];
    ops_call call = {.outputs = outputs};
    if (!state->all_constant ||
        !ops_infer_node(state->plain, index, state->places, &call, &state->temporary) ||
        !call.free_layout || !can_afford(state, &call) || !evaluate(state, &call))
        return;
    for (int i = 0; i < call.output_count; i++) {
        int slot = ops_output_slot(node, i);
        if (slot == OPS_NO_SLOT)
            continue;
        state->graph->slots[slot].role = OPS_SLOT_CONSTANT;
        state->graph->slots[slot].tensor = state->places[slot].tensor = outputs[i].tensor;
    }
    node->op = nullptr;
}

/* ---- Fusing ---- */

static void note_reader(void *context, int slot)
{
    optimizer *state = context;
    state->readers[slot] = state->readers[slot] == NO_NODE ? state->node : MANY_NODES;
}

static void find_readers(optimizer *state)
{
    const ops_graph *graph = state->graph;
    for (int slot = 0; slot < graph->slot_count; slot++)
        state->readers[slot] = state->places[slot].result == OPS_NO_RESULT ? NO_NODE : MANY_NODES;
    for (state->node = 0; state->node < graph->node_count; state->node++)
        if (graph->nodes[state->node].op)
            ops_visit_inputs(&graph->nodes[state->node], note_reader, state);
}

/* A node's call, unless it is deferred or has been changed. */
static const ops_call *plain_call(const optimizer *state, int index)
{
    const ops_call *call = index < 0 ? nullptr : ops_plan_call(state->plain, index);
    return call && call->op == state->graph->nodes[index].op ? call : nullptr;
}

static int sole_reader(const optimizer *state, int index)
{
    int slot = ops_output_slot(&state->graph->nodes[index], 0);
    return slot == OPS_NO_SLOT ? NO_NODE : state->readers[slot];
}

/* The merged node runs in its reader's place, where all that the reader needs is ready. */
static int merge_into(optimizer *state, int index, int reader)
{
    ops_node *nodes = state->graph->nodes, merged = nodes[index];
    merged.outputs = nodes[reader].outputs;
    merged.output_count = nodes[reader].output_count;
    nodes[reader] = merged;
    nodes[index].op = nullptr;
    state->origins[reader] = state->origins[index];
    return reader;
}

/* A constant that is row-major, or a matrix whose transpose is. */
static bool is_packable(const optimizer *state, int64_t slot)
{
    const ops_tensor *weight = &state->places[slot].tensor;
    return is_constant(state, slot) &&
           (ops_is_row_major(weight) || (weight->rank == 2 && weight->strides[0] == 1 &&
                                         weight->strides[1] == weight->shape[0]));
}

static bool fuse(optimizer *state, int index)
{
    ops_node *nodes = state->graph->nodes;
    const ops_call *call = plain_call(state, index);
    ops_fusion found;
    if (!call || !ops_start_fusion(&found, call, state->packer) ||
        !is_packable(state, nodes[index].args[found.weight_arg].integer))
        return true;
    ops_fusion *fusion = copy_of(state->arena, &found, 1, sizeof found);
    if (!fusion)
        return false;
    nodes[index].op = &fusion->op;

    int next = sole_reader(state, index);
    if (plain_call(state, next) && ops_fuse_residual(fusion, plain_call(state, next))) {
        bool comes_first = nodes[next].args[0].integer == nodes[index].outputs[0];
        nodes[index].args[fusion->residual_arg] = nodes[next].args[comes_first];
        index = merge_into(state, index, next);
        next = sole_reader(state, index);
    }
    if (plain_call(state, next) && ops_fuse_activation(fusion, plain_call(state, next)))
        merge_into(state, index, next);
    return true;
}

/* ---- The whole ---- */

static void close_gaps(optimizer *state)
{
    ops_graph *graph = state->graph;
    int kept = 0;
    for (int index = 0; index < graph->node_count; index++) {
        if (!graph->nodes[index].op)
            continue;
        state->origins[kept] = state->origins[index];
        graph->nodes[kept++] = graph->nodes[index];
    }
    graph->node_count = kept;
}

static bool rewrite(optimizer *state)
{
    ops_graph *graph = state->graph;
    graph->slots = copy_of(state->arena, graph->slots, graph->slot_count, sizeof *graph->slots);
    graph->nodes = copy_of(state->arena, graph->nodes, graph->node_count, sizeof *graph->nodes);
    state->origins = ops_arena_new(state->arena, int, graph->node_count);
    state->places =
        copy_of(&state->temporary, state->plain->places, graph->slot_count, sizeof *state->places);
    state->readers = ops_arena_new(&state->temporary, int, graph->slot_count);
    if (!graph->slots || !graph->nodes || !state->origins || !state->places || !state->readers)
        return false;

    for (int index = 0; index < graph->node_count; index++) {
        state->origins[index] = index;
        fold(state, index);
    }
    find_readers(state);
    for (int index = 0; index < graph->node_count; index++)
        if (!fuse(state, index))
            return false;
    close_gaps(state);
    return true;
}

static bool fail_as_plain(const ops_optimized *optimized, ops_error *error)
{
    if (error->node >= 0)
        error->node = optimized->origins[error->node];
    return false;
}

bool ops_optimize(ops_optimized *optimized, const ops_plan *plain, ops_packer *packer,
                  ops_arena *arena, ops_error *error)
{
    optimized->graph = *plain->graph;
    optimizer state = {plain,
                       &optimized->graph,
                       packer,
                       arena,
                       {arena->memory},
                       .bytes_left = FOLDED_BYTES,
                       .cost_left = FOLDED_COST};
    bool rewritten = rewrite(&state);
    optimized->origins = state.origins;
    if (!rewritten)
        *error = arena->error.status ? arena->error : state.temporary.error;
    ops_arena_clear(&state.temporary);
    if (!rewritten)
        return false;
    if (!ops_plan_graph(&optimized->plan, &optimized->graph, arena, error))
        return fail_as_plain(optimized, error);
    if (ops_plan_prepare(&optimized->plan, error))
        return true;
    ops_plan_release(&optimized->plan);
    return fail_as_plain(optimized, error);
}

bool ops_run_optimized(const ops_optimized *optimized, const ops_graph_run *run, ops_error *error)
{
    return ops_run_plan(&optimized->plan, run, error) || fail_as_plain(optimized, error);
}
