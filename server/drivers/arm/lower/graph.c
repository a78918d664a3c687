/* Walks a graph's nodes, and finds each one's operands. */
#include <string.h>

#include "server/drivers/arm/lower/node.h"

static const struct {
    const char *op;
    bool (*lower)(lower_node *node);
} lowerings[] = {
    {"gather", lower_gather},         {"index_select", lower_index_select},
    {"max_pool1d", lower_max_pool1d}, {"stablehlo_gather", lower_stablehlo_gather},
    {"where", lower_where},
};

int lower_arg_index(const lower_node *node, const char *name)
{
    int index = 0;
    while (strcmp(node->call->op->args[index].name, name) != 0)
        index++;
    return index;
}

const ops_value *lower_arg(const lower_node *node, const char *name)
{
    return &node->call->args[lower_arg_index(node, name)];
}

bool lower_is_wanted(const lower_node *node, int output)
{
    return output < node->node->output_count && node->node->outputs[output] != OPS_NO_SLOT;
}

static tosa_value *find_source(lowering *graph, lower_source wanted)
{
    lower_source **place = &graph->sources;
    for (; *place && (*place)->slot <= wanted.slot; place = &(*place)->next) {
        if ((*place)->slot == wanted.slot && (*place)->dtype == wanted.dtype) {
            (*place)->saturates &= wanted.saturates;
            return (*place)->value;
        }
    }
    bool is_constant = graph->plan->graph->slots[wanted.slot].role == OPS_SLOT_CONSTANT;
    ops_tensor boundary = lower_boundary(ops_plan_tensor(graph->plan, wanted.slot));
    wanted.value =
        tosa_source(&graph->tosa, is_constant ? TOSA_CONST : TOSA_INPUT,
                    lower_carrier(wanted.dtype), (ops_ints){boundary.shape, boundary.rank});
    wanted.next = *place;

    lower_source *source = ops_arena_new(graph->tosa.arena, lower_source, 1);
    if (source) {
        *source = wanted;
        *place = source;
    }
    graph->tosa.failed |= !source;
    return wanted.value;
}

static tosa_value *read_arg(lower_node *node, const char *name, ops_dtype dtype, bool is_picked,
                            bool saturates)
{
    int arg = lower_arg_index(node, name);
    lower_source source = {.slot = (int)node->node->args[arg].integer,
                           .op = node->call->op->name,
                           .arg = name,
                           .dtype = node->call->args[arg].tensor->dtype,
                           .saturates = saturates};
    tosa_value *value = node->graph->computed ? node->graph->computed[source.slot] : nullptr;
    if (!value) {
        /* A lone number is handed over promoted, since its own dtype may be one that TOSA lacks. */
        if (is_picked && node->call->args[arg].tensor->rank == 0)
            source.dtype = dtype;
        value = find_source(node->graph, source);
    }
    return lower_convert(node->tosa, value, source.dtype, dtype);
}

tosa_value *lower_operand(lower_node *node, const char *name, ops_dtype dtype)
{
    return read_arg(node, name, dtype, true, false);
}

tosa_value *lower_positions(lower_node *node, const char *name, bool will_be_clamped)
{
    return read_arg(node, name, arm_counting_dtype(node->graph->target), false, will_be_clamped);
}

static bool has_empty_tensor(const ops_call *call)
{
    for (int arg = 0; call->op->args[arg].name; arg++)
        if (call->op->args[arg].kind <= OPS_ARG_OPERAND && call->args[arg].given &&
            ops_element_count(call->args[arg].tensor) == 0)
            return true;
    return ops_element_count(&call->outputs[0].tensor) == 0;
}

/* Lowers a node, leaving the outputs that are wanted in `node->outputs`. */
static bool add_node(lowering *graph, int index, lower_node *node, driver_error *error)
{
    *node = (lower_node){graph, &graph->tosa, &graph->plan->graph->nodes[index],
                         ops_plan_call(graph->plan, index), error};
    const char *op = node->call->op->name;
    for (int i = 0; i < OPS_LENGTH(lowerings); i++) {
        if (strcmp(lowerings[i].op, op) != 0)
            continue;
        if (has_empty_tensor(node->call))
            return driver_fail(error, DRIVER_CANNOT, "TOSA has no empty tensors");
        return lowerings[i].lower(node);
    }
    return driver_fail(error, DRIVER_NOT_LOWERED, "%s", op);
}

static tosa_value *add_output(tosa_program *tosa, tosa_value *value, const ops_tensor *result)
{
    ops_tensor boundary = lower_boundary(result);
    return tosa_output(tosa, tosa_reshape(tosa, value, (ops_ints){boundary.shape, boundary.rank}));
}

static bool finish(tosa_program *tosa, driver_error *error)
{
    if (tosa->failed)
        return driver_fail(error, DRIVER_FAILED, "no memory for the TOSA program");
    tosa_prune(tosa);
    return true;
}

bool lower_check_node(const ops_plan *plan, int index, const arm_target *target,
                      driver_error *error)
{
    ops_arena arena = {.memory = &ops_heap};
    lowering graph = {{&arena}, plan, target};
    lower_node node;
    bool passed = add_node(&graph, index, &node, error);
    if (passed) {
        const ops_output *outputs = node.call->outputs;
        for (int i = 0; i < node.call->output_count; i++)
            if (node.outputs[i])
                add_output(&graph.tosa, node.outputs[i], &outputs[i].tensor);
        passed = finish(&graph.tosa, error) &&
                 arm_check(target, &graph.tosa, outputs[0].tensor.dtype, error);
    }
    ops_arena_clear(&arena);
    return passed;
}

static bool add_nodes(lowering *lowered, driver_error *error)
{
    const ops_graph *graph = lowered->plan->graph;
    for (int index = 0; index < graph->node_count; index++) {
        lower_node node;
        if (!add_node(lowered, index, &node, error))
            return false;
        for (int i = 0; i < node.call->output_count; i++)
            if (lower_is_wanted(&node, i))
                lowered->computed[node.node->outputs[i]] = node.outputs[i];
    }
    return true;
}

static bool list_ports(lowering *lowered, driver_error *error)
{
    const ops_plan *plan = lowered->plan;
    tosa_program *tosa = &lowered->tosa;
    tosa->inputs.at = ops_arena_new(tosa->arena, tosa_value *, tosa->count);
    tosa->outputs.at = ops_arena_new(tosa->arena, tosa_value *, plan->result_count);
    if (!tosa->inputs.at || !tosa->outputs.at)
        return driver_fail(error, DRIVER_FAILED, "%s", tosa->arena->error.detail);

    for (int i = 0; i < plan->result_count; i++)
        tosa->outputs.at[tosa->outputs.count++] =
            add_output(tosa, lowered->computed[plan->graph->outputs[i]], &plan->results[i].tensor);
    if (!finish(tosa, error))
        return false;
    tosa_name_values(tosa);
    for (const lower_source *source = lowered->sources; source; source = source->next)
        if (source->value->op == TOSA_INPUT && source->value->is_needed)
            tosa->inputs.at[tosa->inputs.count++] = source->value;
    return true;
}

static bool carry_constants(const lowering *lowered, driver_error *error)
{
    for (const lower_source *source = lowered->sources; source; source = source->next) {
        void *data = lowered->plan->graph->slots[source->slot].tensor.data;
        if (source->value->op == TOSA_CONST &&
            !lower_carry(lowered, source, data, lowered->tosa.arena, error))
            return false;
    }
    return true;
}

lowering *lower_graph(const ops_plan *plan, const arm_target *target, ops_arena *arena,
                      driver_error *error)
{
    lowering *lowered = ops_arena_new(arena, lowering, 1);
    tosa_value **computed = ops_arena_new(arena, tosa_value *, plan->graph->slot_count);
    if (!lowered || !computed) {
        driver_fail(error, DRIVER_FAILED, "%s", arena->error.detail);
        return nullptr;
    }
    *lowered = (lowering){{arena}, plan, target, .computed = computed};
    bool done =
        add_nodes(lowered, error) && list_ports(lowered, error) && carry_constants(lowered, error);
    return done ? lowered : nullptr;
}
