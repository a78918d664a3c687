#include "api/backends/quantize.h"

#include "api/backends/flow.h"
#include "api/json/envelope.h"
#include "ops/core/kernel.h"

static api_quantized_slot *set_of(api_quantizer *quantizer, int slot)
{
    api_quantized_slot *slots = quantizer->slots;
    while (slots[slot].parent != slot)
        slot = slots[slot].parent = slots[slots[slot].parent].parent;
    return &slots[slot];
}

static void join(api_quantizer *quantizer, int slot, int other)
{
    quantizer->slots[slot].is_member = true;
    set_of(quantizer, slot)->parent = set_of(quantizer, other)->parent;
}

static bool refuse_node(api_quantizer *quantizer, int node, const char *why)
{
    api_exchange *exchange = quantizer->exchange;
    api_pointer pointer = api_pointer_to_index("/nodes", node);
    return api_fail(&exchange->problem, API_CANNOT_QUANTIZE,
                    exchange->call->target == API_GRAPH ? pointer.text : nullptr,
                    "%s has no int8 rule%s", quantizer->graph.nodes[node].op->name, why);
}

/* A real param, such as a value to pad with, would have to be quantized too. */
static bool only_picks(const ops_op *op)
{
    bool picks = false;
    for (const ops_arg *arg = op->args; arg->name; arg++) {
        if (arg->kind == OPS_ARG_REAL || arg->kind == OPS_ARG_SCALAR || arg->kind == OPS_ARG_DTYPE)
            return false;
        picks |= arg->picked;
    }
    return picks;
}

static bool is_float(const ops_tensor *tensor)
{
    return ops_dtype_in(tensor->dtype, OPS_FLOATS);
}

static bool is_computed(const api_quantizer *quantizer, int slot)
{
    return quantizer->graph.slots[slot].role == OPS_SLOT_COMPUTED;
}

static bool picks_floats(const api_quantizer *quantizer, int node)
{
    const ops_call *call = ops_plan_call(quantizer->exchange->call->plan, node);
    return call->output_count > 0 && is_float(&call->outputs[0].tensor);
}

/* Puts the node's picked inputs and its float outputs into one set. */
static bool group_node(api_quantizer *quantizer, int index)
{
    const ops_node *node = &quantizer->graph.nodes[index];
    const ops_call *call = ops_plan_call(quantizer->exchange->call->plan, index);
    if (!only_picks(node->op))
        return refuse_node(quantizer, index, "; only ops that pick or move values have one");
    if (!call)
        return refuse_node(quantizer, index, " for shapes that depend on data");

    int first = OPS_NO_SLOT;
    for (int arg = 0; node->op->args[arg].name; arg++) {
        bool is_quantized = node->op->args[arg].picked && picks_floats(quantizer, index);
        ops_ints slots = api_arg_slots(node, arg);
        for (int i = 0; i < slots.count; i++) {
            int slot = (int)slots.at[i];
            if (slot == OPS_NO_SLOT)
                continue;
            if (is_computed(quantizer, slot) && quantizer->slots[slot].is_member != is_quantized)
                return refuse_node(quantizer, index,
                                   " for converting an earlier node's result to or from float");
            if (is_quantized)
                join(quantizer, slot, first = first == OPS_NO_SLOT ? slot : first);
        }
    }
    for (int i = 0; first != OPS_NO_SLOT && i < node->output_count; i++)
        if (node->outputs[i] != OPS_NO_SLOT && is_float(&call->outputs[i].tensor))
            join(quantizer, node->outputs[i], first);
    return true;
}

static bool is_source(const api_quantizer *quantizer, int slot)
{
    return quantizer->slots[slot].is_member && !is_computed(quantizer, slot);
}

static bool measure(api_quantizer *quantizer, int index)
{
    const ops_slot *slot = &quantizer->graph.slots[index];
    api_quantized_slot *set = set_of(quantizer, index);
    int64_t position;
    if (!slot->tensor.data) {
        set->lacks_data |= ops_element_count(&slot->tensor) > 0;
        return true;
    }
    if (api_widen_range(&set->range, &slot->tensor, &position))
        return true;

    double value;
    const char *element = slot->tensor.data;
    ops_cast(&value, OPS_FLOAT64, element + (size_t)position * ops_dtype_size(slot->tensor.dtype),
             slot->tensor.dtype, 1);
    api_pointer pointer = api_pointer_to("/inputs", slot->name);
    return api_fail(&quantizer->exchange->problem, API_CANNOT_QUANTIZE,
                    slot->role == OPS_SLOT_INPUT ? pointer.text : nullptr,
                    "%s%s is %g, but only values that are finite as float32 can be quantized",
                    slot->name[0] ? slot->name : "a literal",
                    ops_position_text(&slot->tensor, position).text, value);
}

/* The codes get a slot of their own, since the source may also serve as an index or an output. */
static bool add_codes(api_quantizer *quantizer, int index)
{
    api_exchange *exchange = quantizer->exchange;
    const ops_slot *source = &quantizer->graph.slots[index];
    api_quantized_slot *set = set_of(quantizer, index);
    set->affine = api_affine_for(set->range);
    bool needs_data = exchange->call->action == API_RUN ||
                      (exchange->call->action == API_COMPILE && source->role == OPS_SLOT_CONSTANT);
    if (needs_data && set->lacks_data)
        return api_fail(&exchange->problem, API_CANNOT_QUANTIZE, nullptr,
                        "a constant shares its scale with an input, so the inputs need `data`");

    int8_t *codes = nullptr;
    if (needs_data) {
        codes = ops_arena_alloc(exchange->arena, (size_t)ops_element_count(&source->tensor));
        if (!codes)
            return api_fail_memory(exchange);
        api_quantize(codes, &source->tensor, set->affine);
    }
    quantizer->slots[index].codes = quantizer->graph.slot_count++;
    quantizer->graph.slots[quantizer->slots[index].codes] =
        (ops_slot){source->name, source->role,
                   ops_tensor_of(OPS_INT8, source->tensor.rank, source->tensor.shape, codes)};
    return true;
}

static bool read_codes(api_quantizer *quantizer, int index)
{
    ops_node *node = &quantizer->graph.nodes[index];
    for (int arg = 0; node->op->args[arg].name; arg++) {
        int count = api_arg_slots(node, arg).count;
        if (count == 0 || !node->op->args[arg].picked)
            continue;
        int64_t *slots = api_own_arg_slots(node, arg, quantizer->exchange->arena);
        if (!slots)
            return api_fail_memory(quantizer->exchange);
        if (!ops_dtype_in(OPS_INT8, node->op->args[arg].dtypes))
            return refuse_node(quantizer, index, ", since it takes no int8");
        for (int i = 0; i < count; i++)
            if (slots[i] != OPS_NO_SLOT && is_source(quantizer, (int)slots[i]))
                slots[i] = quantizer->slots[slots[i]].codes;
    }
    return true;
}

bool api_quantize_call(api_quantizer *quantizer, api_exchange *exchange)
{
    *quantizer = (api_quantizer){.exchange = exchange};
    ops_graph *graph = &quantizer->graph;
    if (!api_copy_graph(exchange, graph, exchange->call->plan->graph->slot_count))
        return false;
    int count = quantizer->slot_count = graph->slot_count;
    quantizer->slots = ops_arena_new(exchange->arena, api_quantized_slot, count);
    if (!quantizer->slots)
        return api_fail_memory(exchange);
    for (int i = 0; i < count; i++)
        quantizer->slots[i].parent = i;

    bool ok = true;
    for (int i = 0; ok && i < graph->node_count; i++)
        ok = group_node(quantizer, i);
    for (int i = 0; ok && i < count; i++)
        ok = !is_source(quantizer, i) || measure(quantizer, i);
    for (int i = 0; ok && i < count; i++)
        ok = !is_source(quantizer, i) || add_codes(quantizer, i);
    for (int i = 0; ok && i < graph->node_count; i++)
        ok = !picks_floats(quantizer, i) || read_codes(quantizer, i);
    return ok;
}

/* The set of one of the graph's outputs, or nullptr if that is not quantized. */
static const api_quantized_slot *output_set(api_quantizer *quantizer, int output)
{
    int slot = quantizer->graph.outputs[output];
    bool is_quantized = quantizer->slots[slot].is_member && is_computed(quantizer, slot);
    return is_quantized ? set_of(quantizer, slot) : nullptr;
}

bool api_dequantize_outputs(api_quantizer *quantizer, ops_tensor *outputs)
{
    api_exchange *exchange = quantizer->exchange;
    for (int i = 0; i < quantizer->graph.output_count; i++) {
        const api_quantized_slot *set = output_set(quantizer, i);
        if (!set)
            continue;
        const int8_t *codes = outputs[i].data;
        outputs[i].dtype = exchange->call->plan->results[i].tensor.dtype;
        outputs[i].data = ops_arena_alloc(exchange->arena, ops_byte_count(&outputs[i]));
        if (!outputs[i].data)
            return api_fail_memory(exchange);
        api_dequantize(&outputs[i], codes, set->affine);
    }
    return true;
}

static void add_affine(cJSON *json, api_affine affine)
{
    api_json_add_double(json, "scale", affine.scale);
    api_json_add_int64(json, "zero_point", affine.zero_point);
}

void api_report_quantization(api_quantizer *quantizer, cJSON *report)
{
    const api_call *call = quantizer->exchange->call;
    cJSON *json = nullptr, *each = nullptr;
    for (int i = 0; i < quantizer->graph.output_count; i++) {
        const api_quantized_slot *set = output_set(quantizer, i);
        if (!set || set->lacks_data)
            continue;
        if (!json) {
            json = cJSON_AddObjectToObject(report, "quantization");
            add_affine(json, set->affine);
            each = call->target == API_OP ? nullptr : cJSON_AddObjectToObject(json, "outputs");
        }
        if (each)
            add_affine(cJSON_AddObjectToObject(each, call->plan->results[i].name), set->affine);
    }
}
