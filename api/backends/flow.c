#include "api/backends/flow.h"

#include "api/json/envelope.h"
#include "ops/core/kernel.h"

enum { SLOT_NAME_SIZE = 16 };

ops_ints api_arg_slots(const ops_node *node, int arg)
{
    const ops_value *value = &node->args[arg];
    if (!value->given || !ops_is_input(&node->op->args[arg]))
        return (ops_ints){nullptr, 0};
    return node->op->args[arg].kind == OPS_ARG_TENSORS ? value->ints
                                                       : (ops_ints){&value->integer, 1};
}

int64_t *api_own_arg_slots(ops_node *node, int arg, ops_arena *arena)
{
    ops_value *value = &node->args[arg];
    if (node->op->args[arg].kind != OPS_ARG_TENSORS)
        return &value->integer;
    int64_t *copy = ops_arena_new(arena, int64_t, value->ints.count);
    for (int i = 0; copy && i < value->ints.count; i++)
        copy[i] = value->ints.at[i];
    value->ints.at = copy;
    return copy;
}

/* ---- The whole graph ---- */

static bool name_outputs(ops_graph *graph, const ops_plan *plan, ops_arena *arena)
{
    int *outputs = ops_arena_new(arena, int, plan->result_count);
    if (!outputs)
        return false;
    for (int i = 0; i < plan->result_count; i++) {
        outputs[i] = graph->slot_count++;
        graph->slots[outputs[i]] = (ops_slot){plan->results[i].name, OPS_SLOT_COMPUTED};
    }
    ops_node *last = &graph->nodes[graph->node_count - 1];
    last->outputs = graph->outputs = outputs;
    last->output_count = graph->output_count = plan->result_count;
    return true;
}

bool api_copy_graph(api_exchange *exchange, ops_graph *graph, int spare_slots)
{
    const api_call *call = exchange->call;
    const ops_graph *source = call->plan->graph;
    *graph = *source;
    graph->slots = ops_arena_new(exchange->arena, ops_slot,
                                 source->slot_count + call->plan->result_count + spare_slots);
    graph->nodes = ops_arena_new(exchange->arena, ops_node, source->node_count);
    if (!graph->slots || !graph->nodes)
        return api_fail_memory(exchange);

    for (int i = 0; i < source->node_count; i++)
        graph->nodes[i] = source->nodes[i];
    for (int i = 0; i < source->slot_count; i++) {
        graph->slots[i] = source->slots[i];
        if (call->input_data && source->slots[i].role == OPS_SLOT_INPUT)
            graph->slots[i].tensor.data = call->input_data[i];
    }
    return source->output_count > 0 || name_outputs(graph, call->plan, exchange->arena) ||
           api_fail_memory(exchange);
}

/* A node that nothing reads still runs, and a backend needs an output to compute. */
static void keep_an_output(api_flow *flow, const ops_node *node)
{
    api_flow_slot *first = nullptr;
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] == OPS_NO_SLOT)
            continue;
        api_flow_slot *slot = &flow->slots[node->outputs[i]];
        if (slot->last_use >= 0)
            return;
        first = first ? first : slot;
    }
    if (first)
        first->last_use = flow->graph.node_count;
}

static void note_node(api_flow *flow, int index)
{
    const ops_node *node = &flow->graph.nodes[index];
    for (int arg = 0; node->op->args[arg].name; arg++) {
        ops_ints slots = api_arg_slots(node, arg);
        for (int i = 0; i < slots.count; i++)
            if (slots.at[i] != OPS_NO_SLOT)
                flow->slots[slots.at[i]].last_use = index;
    }
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] != OPS_NO_SLOT)
            flow->slots[node->outputs[i]].producer = index;
}

bool api_start_flow(api_flow *flow, api_exchange *exchange, const ops_graph *graph)
{
    *flow = (api_flow){exchange, *graph,
                       ops_arena_new(exchange->arena, api_flow_slot, graph->slot_count)};
    if (!flow->slots)
        return api_fail_memory(exchange);
    for (int i = 0; i < graph->slot_count; i++) {
        flow->slots[i].producer = flow->slots[i].last_use = -1;
        flow->slots[i].in_part = OPS_NO_SLOT;
    }
    for (int i = 0; i < graph->node_count; i++)
        note_node(flow, i);
    for (int i = 0; i < graph->output_count; i++)
        flow->slots[graph->outputs[i]].last_use = graph->node_count;
    for (int i = 0; i < graph->node_count; i++)
        keep_an_output(flow, &graph->nodes[i]);
    return true;
}

static const ops_tensor *value_of(const api_flow *flow, int slot)
{
    return flow->slots[slot].producer < 0 ? &flow->graph.slots[slot].tensor
                                          : &flow->slots[slot].value;
}

ops_tensor *api_flow_outputs(const api_flow *flow)
{
    ops_tensor *outputs =
        ops_arena_new(flow->exchange->arena, ops_tensor, flow->graph.output_count);
    if (!outputs) {
        api_fail_memory(flow->exchange);
        return nullptr;
    }
    for (int i = 0; i < flow->graph.output_count; i++)
        outputs[i] = *value_of(flow, flow->graph.outputs[i]);
    return outputs;
}

/* ---- Parts ---- */

typedef struct {
    api_flow *flow;
    api_part *part;
    ops_arena *arena;
    char *names;
} part_cutter;

/* Slots are named by number, so request text reaches no driver, and equal graphs look equal. */
static int add_slot(part_cutter *cutter, int origin, ops_slot_role role)
{
    ops_graph *graph = &cutter->part->graph;
    int index = graph->slot_count++;
    char *name = cutter->names + (size_t)index * SLOT_NAME_SIZE;
    name[0] = 't';
    *api_format_int64(name + 1, index) = '\0';
    graph->slots[index] = (ops_slot){name, role, *value_of(cutter->flow, origin)};
    cutter->part->origins[index] = origin;
    if (!graph->slots[index].tensor.is_scalar)
        cutter->flow->slots[origin].in_part = index;
    return index;
}

static int input_slot(part_cutter *cutter, int origin)
{
    int known = cutter->flow->slots[origin].in_part;
    if (known != OPS_NO_SLOT)
        return known;
    bool is_constant = cutter->flow->graph.slots[origin].role == OPS_SLOT_CONSTANT;
    return add_slot(cutter, origin, is_constant ? OPS_SLOT_CONSTANT : OPS_SLOT_INPUT);
}

static bool cut_node(part_cutter *cutter, ops_node *node)
{
    for (int arg = 0; node->op->args[arg].name; arg++) {
        int count = api_arg_slots(node, arg).count;
        int64_t *slots = count ? api_own_arg_slots(node, arg, cutter->arena) : nullptr;
        if (count && !slots)
            return false;
        for (int i = 0; i < count; i++)
            if (slots[i] != OPS_NO_SLOT)
                slots[i] = input_slot(cutter, (int)slots[i]);
    }
    int *outputs = ops_arena_new(cutter->arena, int, node->output_count);
    for (int i = 0; outputs && i < node->output_count; i++) {
        int origin = node->outputs[i];
        bool is_used = origin != OPS_NO_SLOT && cutter->flow->slots[origin].last_use >= 0;
        outputs[i] = is_used ? add_slot(cutter, origin, OPS_SLOT_COMPUTED) : OPS_NO_SLOT;
    }
    node->outputs = outputs;
    return outputs != nullptr;
}

static size_t count_slot_uses(const ops_graph *graph, const int *nodes, int count)
{
    size_t uses = 0;
    for (int i = 0; i < count; i++) {
        const ops_node *node = &graph->nodes[nodes[i]];
        uses += (size_t)node->output_count;
        for (int arg = 0; node->op->args[arg].name; arg++)
            uses += (size_t)api_arg_slots(node, arg).count;
    }
    return uses;
}

static bool has_node(const api_part *part, int node)
{
    int low = 0, high = part->graph.node_count - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (part->nodes[middle] < node)
            low = middle + 1;
        else
            high = middle;
    }
    return part->nodes[low] == node;
}

bool api_cut_part(api_flow *flow, const int *nodes, int count, api_part *part)
{
    ops_arena *arena = flow->exchange->arena;
    size_t room = count_slot_uses(&flow->graph, nodes, count);
    *part = (api_part){
        .graph = {.slots = ops_arena_new(arena, ops_slot, room),
                  .nodes = ops_arena_new(arena, ops_node, count),
                  .outputs = ops_arena_new(arena, int, room),
                  .node_count = count},
        .nodes = nodes,
        .origins = ops_arena_new(arena, int, room),
    };
    part_cutter cutter = {flow, part, arena, ops_arena_alloc(arena, room * SLOT_NAME_SIZE)};
    ops_graph *graph = &part->graph;
    if (!graph->slots || !graph->nodes || !graph->outputs || !part->origins || !cutter.names)
        return api_fail_memory(flow->exchange);

    for (int i = 0; i < count; i++) {
        graph->nodes[i] = flow->graph.nodes[nodes[i]];
        if (!cut_node(&cutter, &graph->nodes[i]))
            return api_fail_memory(flow->exchange);
    }
    for (int i = 0; i < graph->slot_count; i++) {
        api_flow_slot *origin = &flow->slots[part->origins[i]];
        origin->in_part = OPS_NO_SLOT;
        if (graph->slots[i].role == OPS_SLOT_COMPUTED && !has_node(part, origin->last_use))
            graph->outputs[graph->output_count++] = i;
    }
    ops_error error = {.node = -1};
    return ops_plan_graph(&part->plan, graph, arena, &error) || api_fail_part(flow, part, &error);
}

bool api_cut_range(api_flow *flow, int begin, int end, api_part *part)
{
    int *nodes = ops_arena_new(flow->exchange->arena, int, end - begin);
    if (!nodes) {
        api_fail_memory(flow->exchange);
        return false;
    }
    for (int i = begin; i < end; i++)
        nodes[i - begin] = i;
    return api_cut_part(flow, nodes, end - begin, part);
}

bool api_fail_part(api_flow *flow, const api_part *part, ops_error *error)
{
    if (error->node >= 0)
        error->node = part->nodes[error->node];
    return api_fail_call(flow->exchange, error);
}

void api_keep_output(api_flow *flow, const api_part *part, int output, const ops_tensor *tensor)
{
    flow->slots[part->origins[part->graph.outputs[output]]].value = *tensor;
}

bool api_run_on_cpu(api_flow *flow, int begin, int end)
{
    api_part part;
    if (begin == end)
        return true;
    if (!api_cut_range(flow, begin, end, &part))
        return false;
    api_exchange *exchange = flow->exchange;
    ops_result *results = ops_arena_new(exchange->arena, ops_result, part.plan.result_count);
    if (!results)
        return api_fail_memory(exchange);
    for (int i = 0; i < part.plan.result_count; i++) {
        results[i] = part.plan.results[i];
        results[i].tensor.data = nullptr;
    }

    ops_graph_run run = {nullptr, results, exchange->arena, exchange->deadline};
    ops_error error = {.node = -1};
    if (!ops_run_plan(&part.plan, &run, &error))
        return api_fail_part(flow, &part, &error);
    for (int i = 0; i < part.graph.output_count; i++)
        api_keep_output(flow, &part, i, &results[i].tensor);
    return true;
}
