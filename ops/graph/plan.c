/* Checking a graph's shapes. */
#include "ops/graph/plan.h"

#include <stdio.h>
#include <string.h>

#include "ops/core/kernel.h"

/* What a node is taken to cost when its shapes are not yet known: too much to do in passing. */
enum { UNKNOWN_COST = 100000000 };

static bool out_of_memory(const ops_arena *arena, ops_error *error)
{
    *error = arena->error;
    return false;
}

void ops_visit_inputs(const ops_node *node, void (*visit)(void *context, int slot), void *context)
{
    for (int arg = 0; node->op->args[arg].name; arg++) {
        const ops_value *value = &node->args[arg];
        if (!value->given || !ops_is_input(&node->op->args[arg]))
            continue;
        bool is_list = node->op->args[arg].kind == OPS_ARG_TENSORS;
        ops_ints slots = is_list ? value->ints : (ops_ints){&value->integer, 1};
        for (int i = 0; i < slots.count; i++)
            if (slots.at[i] != OPS_NO_SLOT)
                visit(context, (int)slots.at[i]);
    }
}

bool ops_bind_node(const ops_node *node, const struct ops_place *places, ops_call *call,
                   ops_arena *arena)
{
    for (int arg = 0; node->op->args[arg].name; arg++) {
        const ops_value *value = &node->args[arg];
        if (!value->given || !ops_is_input(&node->op->args[arg]))
            continue;
        if (node->op->args[arg].kind != OPS_ARG_TENSORS) {
            call->args[arg].tensor = &places[value->integer].tensor;
            continue;
        }
        const ops_tensor **list = ops_arena_new(arena, const ops_tensor *, value->ints.count);
        if (!list)
            return out_of_memory(arena, &call->error);
        for (int i = 0; i < value->ints.count; i++)
            if (value->ints.at[i] != OPS_NO_SLOT)
                list[i] = &places[value->ints.at[i]].tensor;
        call->args[arg].tensors = (ops_tensors){list, value->ints.count};
    }
    return true;
}

static bool gives_all_results(const ops_graph *graph, int node)
{
    return !graph->outputs && node == graph->node_count - 1;
}

int ops_output_result(const ops_plan *plan, int node, int output)
{
    if (gives_all_results(plan->graph, node))
        return output;
    int slot = ops_output_slot(&plan->graph->nodes[node], output);
    return slot == OPS_NO_SLOT ? OPS_NO_RESULT : plan->places[slot].result;
}

bool ops_infer_node(const ops_plan *plan, int index, const struct ops_place *places, ops_call *call,
                    ops_arena *arena)
{
    const ops_node *node = &plan->graph->nodes[index];
    call->op = node->op;
    memcpy(call->args, node->args, sizeof call->args);
    call->free_layout = !gives_all_results(plan->graph, index);
    for (int i = 0; i < node->output_count; i++)
        call->free_layout &= ops_output_result(plan, index, i) == OPS_NO_RESULT;
    if (!ops_bind_node(node, places, call, arena) || !ops_infer(call))
        return false;

    for (int i = call->output_count; i < node->output_count; i++)
        if (node->outputs[i] != OPS_NO_SLOT)
            return ops_fail(call, OPS_INVALID_ARGUMENT, OPS_NO_ARG,
                            "\"%s\" is named as output %d of %s, which gives only %d here",
                            plan->graph->slots[node->outputs[i]].name, i + 1, node->op->name,
                            call->output_count);
    return true;
}

typedef struct {
    const struct ops_place *places;
    bool found;
} dependence;

static void find_dependence(void *context, int slot)
{
    dependence *search = context;
    search->found |= search->places[slot].depends_on_data;
}

static void defer_node(ops_plan *plan, int index)
{
    const ops_node *node = &plan->graph->nodes[index];
    plan->steps[index].deferred = true;
    plan->cost += UNKNOWN_COST;
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] == OPS_NO_SLOT)
            continue;
        struct ops_place *place = &plan->places[node->outputs[i]];
        place->depends_on_data = true;
        if (place->result != OPS_NO_RESULT)
            plan->results[place->result].deferred = true;
    }
}

static void describe_result(ops_result *result, const ops_tensor *tensor, uint32_t bounded_dims)
{
    result->tensor = ops_tensor_of(tensor->dtype, tensor->rank, tensor->shape, nullptr);
    result->bounded_dims = bounded_dims;
}

static bool name_results(ops_plan *plan, const ops_call *call, ops_arena *arena)
{
    plan->result_count = call->output_count;
    plan->results = ops_arena_new(arena, ops_result, call->output_count);
    for (int i = 0; plan->results && i < call->output_count; i++) {
        if (!call->op->outputs_are_list) {
            plan->results[i].name = call->op->outputs[i];
            continue;
        }
        char name[64];
        int length = snprintf(name, sizeof name, "%s.%d", call->op->outputs[0], i);
        plan->results[i].name = ops_arena_text(arena, name, (size_t)length);
        if (!plan->results[i].name)
            return false;
    }
    return plan->results;
}

static void record_outputs(ops_plan *plan, int index)
{
    const ops_node *node = &plan->graph->nodes[index];
    const ops_call *call = &plan->steps[index].call;
    for (int i = 0; i < call->output_count; i++) {
        const ops_output *output = &call->outputs[i];
        int slot = ops_output_slot(node, i), result = ops_output_result(plan, index, i);
        if (result != OPS_NO_RESULT)
            describe_result(&plan->results[result], &output->tensor, output->bounded_dims);
        if (slot == OPS_NO_SLOT)
            continue;
        struct ops_place *place = &plan->places[slot];
        place->tensor = output->tensor;
        place->depends_on_data = output->bounded_dims;
        if (!call->free_layout)
            ops_set_row_major(&place->tensor);
        else if (output->is_view)
            place->owner = plan->places[node->args[0].integer].owner;
    }
}

static bool plan_node(ops_plan *plan, int index, ops_arena *arena, ops_error *error)
{
    dependence search = {plan->places};
    ops_visit_inputs(&plan->graph->nodes[index], find_dependence, &search);
    if (search.found) {
        defer_node(plan, index);
        return true;
    }

    ops_output outputs[OPS_MAX_OUTPUTS];
    ops_call *call = &plan->steps[index].call;
    call->outputs = outputs;
    bool inferred = ops_infer_node(plan, index, plan->places, call, arena);
    call->outputs = nullptr;
    if (!inferred) {
        *error = call->error;
        error->node = index;
        return false;
    }
    size_t size = (size_t)call->output_count * sizeof outputs[0];
    call->outputs = ops_arena_alloc(arena, size);
    if (!call->outputs ||
        (gives_all_results(plan->graph, index) && !name_results(plan, call, arena)))
        return out_of_memory(arena, error);
    memcpy(call->outputs, outputs, size);
    record_outputs(plan, index);
    plan->cost = ops_min(ops_saturating_add(plan->cost, call->cost), OPS_MAX_BYTES);
    return true;
}

/* A result that no node writes is a copy of an input, a constant or an earlier result. */
static void describe_copies(ops_plan *plan)
{
    const ops_graph *graph = plan->graph;
    for (int i = 0; i < graph->output_count; i++) {
        int slot = graph->outputs[i];
        const struct ops_place *place = &plan->places[slot];
        if (graph->slots[slot].role == OPS_SLOT_COMPUTED)
            plan->results[i] = plan->results[place->result];
        else
            describe_result(&plan->results[i], &place->tensor, 0);
        plan->results[i].name = graph->slots[slot].name;
        if (graph->slots[slot].role != OPS_SLOT_COMPUTED || place->result != i)
            plan->cost += (int64_t)ops_byte_count(&plan->results[i].tensor) / 8;
        plan->cost = ops_min(plan->cost, OPS_MAX_BYTES);
    }
}

bool ops_plan_graph(ops_plan *plan, const ops_graph *graph, ops_arena *arena, ops_error *error)
{
    *plan = (ops_plan){
        .graph = graph,
        .steps = ops_arena_new(arena, struct ops_step, graph->node_count),
        .places = ops_arena_alloc(arena, (size_t)graph->slot_count * sizeof *plan->places),
        .results = ops_arena_new(arena, ops_result, graph->output_count),
        .result_count = graph->output_count,
    };
    if (!plan->steps || !plan->places || !plan->results)
        return out_of_memory(arena, error);

    for (int slot = 0; slot < graph->slot_count; slot++)
        plan->places[slot] =
            (struct ops_place){graph->slots[slot].tensor, false, OPS_NO_RESULT, slot};
    for (int i = graph->output_count - 1; i >= 0; i--)
        plan->places[graph->outputs[i]].result = i;
    for (int index = 0; index < graph->node_count; index++)
        if (!plan_node(plan, index, arena, error))
            return false;
    describe_copies(plan);
    return ops_lay_out(plan, arena) || out_of_memory(arena, error);
}

const ops_tensor *ops_plan_tensor(const ops_plan *plan, int slot)
{
    return plan->places[slot].depends_on_data ? nullptr : &plan->places[slot].tensor;
}

const ops_call *ops_plan_call(const ops_plan *plan, int node)
{
    return plan->steps[node].deferred ? nullptr : &plan->steps[node].call;
}

bool ops_plan_prepare(ops_plan *plan, ops_error *error)
{
    for (int index = 0; index < plan->graph->node_count; index++) {
        ops_call *call = &plan->steps[index].call;
        if (plan->steps[index].deferred || !call->op->prepare || call->op->prepare(call))
            continue;
        *error = call->error;
        error->node = index;
        return false;
    }
    return true;
}

void ops_plan_release(ops_plan *plan)
{
    for (int index = 0; index < plan->graph->node_count; index++) {
        ops_call *call = &plan->steps[index].call;
        if (call->prepared)
            call->op->release(call->prepared);
        call->prepared = nullptr;
    }
}
