/* A part of a graph in the JSON form that POST /graph takes. */
#include <stdio.h>
#include <string.h>

#include "api/backends/placement.h"
#include "api/describe/describe.h"
#include "ops/core/kernel.h"

enum { KEY_SIZE = 80 };

/* A picked scalar becomes a tensor of the result's dtype, as it would inside the op. No driver then
 * needs PyTorch's rules for scalars, and a new value does not mean a new program. */
static bool cast_picked_scalars(api_part *part, int index, ops_arena *arena)
{
    const ops_node *node = &part->graph.nodes[index];
    ops_dtype dtype = ops_plan_call(&part->plan, index)->outputs[0].tensor.dtype;
    for (int arg = 0; node->op->args[arg].name; arg++) {
        if (node->op->args[arg].kind != OPS_ARG_OPERAND || !node->op->args[arg].picked ||
            !node->args[arg].given)
            continue;
        ops_tensor *scalar = &part->graph.slots[node->args[arg].integer].tensor;
        if (!scalar->is_scalar)
            continue;
        void *data = ops_arena_alloc(arena, ops_dtype_size(dtype));
        if (!data)
            return false;
        ops_cast(data, dtype, scalar->data, scalar->dtype, 1);
        *scalar = ops_tensor_of(dtype, 0, scalar->shape, data);
    }
    return true;
}

static void add_operand(cJSON *inputs, const char *key, const ops_slot *slot)
{
    if (!slot->tensor.is_scalar) {
        cJSON_AddStringToObject(inputs, key, slot->name);
        return;
    }
    ops_scalar scalar = {slot->tensor.dtype};
    ops_cast(&scalar.integer, scalar.dtype == OPS_BOOL ? OPS_INT64 : scalar.dtype,
             slot->tensor.data, scalar.dtype, 1);
    api_add_scalar(inputs, key, scalar);
}

static void add_inputs(cJSON *inputs, const ops_graph *graph, const ops_node *node, int arg)
{
    const ops_arg *spec = &node->op->args[arg];
    ops_ints slots = api_arg_slots(node, arg);
    for (int i = 0; i < slots.count; i++) {
        char key[KEY_SIZE];
        if (spec->kind == OPS_ARG_TENSORS)
            snprintf(key, sizeof key, "%s.%d", spec->name, i);
        if (slots.at[i] != OPS_NO_SLOT)
            add_operand(inputs, spec->kind == OPS_ARG_TENSORS ? key : spec->name,
                        &graph->slots[slots.at[i]]);
    }
}

static void add_outputs(cJSON *outputs, const ops_graph *graph, const ops_node *node)
{
    for (int i = 0; i < node->output_count; i++) {
        char key[KEY_SIZE];
        if (node->op->outputs_are_list)
            snprintf(key, sizeof key, "%s.%d", node->op->outputs[0], i);
        if (node->outputs[i] != OPS_NO_SLOT)
            cJSON_AddStringToObject(outputs,
                                    node->op->outputs_are_list ? key : node->op->outputs[i],
                                    graph->slots[node->outputs[i]].name);
    }
}

static void add_node(cJSON *json, const ops_graph *graph, const ops_node *node)
{
    cJSON_AddStringToObject(json, "op", node->op->name);
    cJSON *inputs = cJSON_AddObjectToObject(json, "inputs");
    cJSON *params = cJSON_AddObjectToObject(json, "params");
    for (int arg = 0; node->op->args[arg].name; arg++) {
        const ops_arg *spec = &node->op->args[arg];
        const ops_value *value = node->args[arg].given ? &node->args[arg] : &spec->fallback;
        if (ops_is_input(spec))
            add_inputs(inputs, graph, node, arg);
        else
            api_add_param(params, spec->name, spec, value);
    }
    add_outputs(cJSON_AddObjectToObject(json, "outputs"), graph, node);
}

static void add_tensors(cJSON *program, const ops_graph *graph, api_payload payload,
                        api_message *message)
{
    cJSON *inputs = cJSON_AddObjectToObject(program, "inputs");
    cJSON *constants = cJSON_AddObjectToObject(program, "constants");
    for (const ops_slot *slot = graph->slots; slot < graph->slots + graph->slot_count; slot++) {
        if (slot->role == OPS_SLOT_COMPUTED || slot->tensor.is_scalar)
            continue;
        bool is_constant = slot->role == OPS_SLOT_CONSTANT && payload != API_SEND_NO_DATA;
        api_add_tensor_type(cJSON_AddObjectToObject(is_constant ? constants : inputs, slot->name),
                            &slot->tensor, 0);
        if (is_constant || payload == API_SEND_ALL_DATA)
            message->tensors[message->tensor_count++] =
                (api_named_tensor){slot->name, slot->tensor};
    }
}

bool api_write_program(const api_candidate *candidate, api_part *part, api_payload payload,
                       api_message *message, ops_arena *arena)
{
    const ops_graph *graph = &part->graph;
    *message = (api_message){.tensors = ops_arena_new(arena, api_named_tensor, graph->slot_count)};
    if (!message->tensors)
        return false;
    for (int i = 0; i < graph->node_count; i++)
        if (!cast_picked_scalars(part, i, arena))
            return false;

    cJSON *program = cJSON_CreateObject();
    cJSON_AddStringToObject(program, "backend", candidate->backend->name);
    if (candidate->variant)
        cJSON_AddStringToObject(program, "variant", candidate->variant);
    if (candidate->memory_mode)
        cJSON_AddStringToObject(program, "memory_mode", candidate->memory_mode);
    add_tensors(program, graph, payload, message);
    cJSON *nodes = cJSON_AddArrayToObject(program, "nodes");
    for (int i = 0; i < graph->node_count; i++)
        add_node(api_json_add_object(nodes, nullptr), graph, &graph->nodes[i]);
    cJSON *outputs = cJSON_AddArrayToObject(program, "outputs");
    for (int i = 0; i < graph->output_count; i++)
        api_json_add_text(outputs, nullptr, graph->slots[graph->outputs[i]].name);
    message->program = api_json_print(program, arena);
    return message->program.data != nullptr;
}
