/* Running a plan. */
#include <string.h>

#include "ops/core/kernel.h"
#include "ops/graph/plan.h"

typedef struct {
    const ops_plan *plan;
    const ops_graph_run *run;
    struct ops_place *places; /* this run's own, with data */
    char *workspace;
    ops_call call;
} runner;

static void *allocate(runner *state, size_t size)
{
    void *memory = ops_arena_alloc(state->run->arena, size);
    if (!memory)
        state->call.error = state->run->arena->error;
    return memory;
}

static void *result_data(runner *state, int index, const ops_tensor *tensor)
{
    void *given = state->run->results[index].tensor.data;
    return given ? given : allocate(state, ops_byte_count(tensor));
}

static void settle_result(ops_result *result, const ops_tensor *tensor, void *data)
{
    *result =
        (ops_result){result->name, ops_tensor_of(tensor->dtype, tensor->rank, tensor->shape, data)};
}

static bool give_memory(runner *state, int index)
{
    const struct ops_step *step = &state->plan->steps[index];
    ops_call *call = &state->call;
    for (int i = 0; i < call->output_count; i++) {
        ops_tensor *tensor = &call->outputs[i].tensor;
        if (call->outputs[i].is_view && call->free_layout)
            continue;
        int result = ops_output_result(state->plan, index, i);
        tensor->data = result != OPS_NO_RESULT ? result_data(state, result, tensor)
                       : step->deferred        ? allocate(state, ops_byte_count(tensor))
                                               : state->workspace + step->output_offsets[i];
        if (!tensor->data)
            return false;
    }
    call->scratch = step->deferred ? allocate(state, call->scratch_size)
                                   : state->workspace + step->scratch_offset;
    return call->scratch;
}

static bool start_call(runner *state, int index, ops_output *outputs)
{
    const struct ops_step *step = &state->plan->steps[index];
    ops_call *call = &state->call;
    memcpy(call, &step->call, offsetof(ops_call, error));
    call->outputs = outputs;
    call->deadline = state->run->deadline;
    if (step->deferred)
        return ops_infer_node(state->plan, index, state->places, call, state->run->arena);
    memcpy(outputs, step->call.outputs, (size_t)call->output_count * sizeof *outputs);
    return ops_bind_node(&state->plan->graph->nodes[index], state->places, call, state->run->arena);
}

static bool run_node(runner *state, int index, ops_output *outputs)
{
    ops_call *call = &state->call;
    if (!start_call(state, index, outputs) || !give_memory(state, index) || !ops_execute(call))
        return false;
    for (int i = 0; i < call->output_count; i++) {
        ops_tensor *tensor = &outputs[i].tensor;
        if (!call->free_layout)
            ops_set_row_major(tensor);
        int slot = ops_output_slot(&state->plan->graph->nodes[index], i);
        if (slot != OPS_NO_SLOT)
            state->places[slot].tensor = *tensor;
        int result = ops_output_result(state->plan, index, i);
        if (result != OPS_NO_RESULT)
            settle_result(&state->run->results[result], tensor, tensor->data);
    }
    return true;
}

static bool run_nodes(runner *state, ops_output *outputs)
{
    /* Long kernels watch the deadline themselves; this catches many short ones. */
    enum { NODES_BETWEEN_CHECKS = 16 };
    for (int index = 0; index < state->plan->graph->node_count; index++) {
        bool check = index % NODES_BETWEEN_CHECKS == NODES_BETWEEN_CHECKS - 1;
        if ((check && !ops_check_deadline(state->run->deadline, &state->call.error)) ||
            !run_node(state, index, outputs)) {
            state->call.error.node = index;
            return false;
        }
    }
    return true;
}

/* Fills the results that no node wrote. */
static bool copy_results(runner *state)
{
    const ops_graph *graph = state->plan->graph;
    state->call.threads = 1;
    state->call.deadline = state->run->deadline;
    for (int i = 0; i < graph->output_count; i++) {
        int slot = graph->outputs[i];
        if (graph->slots[slot].role == OPS_SLOT_COMPUTED && state->plan->places[slot].result == i)
            continue;
        const ops_tensor *source = &state->places[slot].tensor;
        ops_result *result = &state->run->results[i];
        settle_result(result, source, result_data(state, i, source));
        if (!result->tensor.data || !ops_copy(&state->call, &result->tensor, source))
            return false;
    }
    return true;
}

static bool start_run(runner *state)
{
    const ops_graph *graph = state->plan->graph;
    state->places = allocate(state, (size_t)graph->slot_count * sizeof *state->places);
    state->workspace = allocate(state, state->plan->workspace_size);
    if (!state->places || !state->workspace)
        return false;
    for (int slot = 0; slot < graph->slot_count; slot++) {
        if (graph->slots[slot].role == OPS_SLOT_COMPUTED)
            continue;
        state->places[slot].tensor = graph->slots[slot].tensor;
        if (graph->slots[slot].role == OPS_SLOT_INPUT && state->run->inputs)
            state->places[slot].tensor.data = state->run->inputs[slot];
    }
    return true;
}

bool ops_run_plan(const ops_plan *plan, const ops_graph_run *run, ops_error *error)
{
    ops_output outputs[OPS_MAX_OUTPUTS];
    runner state;
    state.plan = plan;
    state.run = run;
    if (start_run(&state) && run_nodes(&state, outputs) && copy_results(&state))
        return true;
    *error = state.call.error;
    return false;
}
