/* The two actions that run nothing: plan and compile. */
#include <stdio.h>
#include <string.h>

#include "api/backends/placement.h"
#include "ops/core/tensor.h"

static const char *refusal_in_advance(const api_placement *placement, int node, int candidate)
{
    if (placement->candidates[candidate].backend && !placement->nodes[node].is_judged)
        return "its shapes depend on data, so it can be placed only as the graph runs";
    return api_refusal(placement, node, candidate);
}

/* Why a candidate does not take the whole graph, or nullptr. */
static const char *first_refusal(const api_placement *placement, int candidate)
{
    for (int node = 0; node < placement->flow.graph.node_count; node++) {
        const char *refusal = refusal_in_advance(placement, node, candidate);
        if (!refusal)
            continue;
        if (placement->exchange->call->target == API_OP)
            return refusal;
        char text[sizeof placement->exchange->problem.detail];
        snprintf(text, sizeof text, "node %d (%s): %s", node,
                 placement->flow.graph.nodes[node].op->name, refusal);
        const char *copy = ops_arena_text(placement->exchange->arena, text, strlen(text));
        return copy ? copy : refusal;
    }
    return nullptr;
}

/* ---- Plan ---- */

static void add_verdict(cJSON *json, const char *refusal)
{
    cJSON_AddBoolToObject(json, "supported", !refusal);
    api_add_reason(json, refusal);
}

static void add_candidate(cJSON *json, const api_placement *placement, int index)
{
    const api_candidate *candidate = &placement->candidates[index];
    add_verdict(json, first_refusal(placement, index));
    cJSON_AddBoolToObject(json, "available",
                          !candidate->backend ||
                              !(candidate->backend->missing || candidate->is_down));
    if (placement->exchange->call->target == API_OP)
        return;
    cJSON *nodes = cJSON_AddArrayToObject(json, "nodes");
    for (int node = 0; node < placement->flow.graph.node_count; node++) {
        cJSON *entry = api_json_add_object(nodes, nullptr);
        cJSON_AddStringToObject(entry, "op", placement->flow.graph.nodes[node].op->name);
        add_verdict(entry, refusal_in_advance(placement, node, index));
    }
}

bool api_answer_plan(api_placement *placement)
{
    const api_call *call = placement->exchange->call;
    if (!api_judge_nodes(placement, call->plan, 0, true))
        return false;
    cJSON *outputs = cJSON_AddObjectToObject(call->report, "outputs");
    for (int i = 0; i < call->plan->result_count; i++) {
        const ops_result *result = &call->plan->results[i];
        cJSON *json = cJSON_AddObjectToObject(outputs, result->name);
        if (result->deferred) {
            cJSON_AddNullToObject(json, "dtype");
            cJSON_AddNullToObject(json, "shape");
        } else {
            api_add_tensor_type(json, &result->tensor, result->bounded_dims);
        }
    }
    cJSON *backends = cJSON_AddObjectToObject(call->report, "backends");
    for (int i = 0; i < placement->candidate_count; i++)
        add_candidate(cJSON_AddObjectToObject(backends, placement->candidates[i].name), placement,
                      i);
    return true;
}

/* ---- Compile ---- */

static char *base64(const unsigned char *bytes, size_t size, ops_arena *arena)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = ops_arena_alloc(arena, (size + 2) / 3 * 4 + 1), *next = text;
    if (!text)
        return nullptr;
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++)
            group = group << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = 0; i < 4; i++)
            *next++ = at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=';
    }
    *next = '\0';
    return text;
}

static void add_port(cJSON *list, const api_flow *flow, const api_part *part, int slot)
{
    cJSON *json = api_json_add_object(list, nullptr);
    api_json_add_text(json, "name", flow->graph.slots[part->origins[slot]].name);
    api_add_tensor_type(json,
                        part->graph.slots[slot].role == OPS_SLOT_INPUT
                            ? &part->graph.slots[slot].tensor
                            : ops_plan_tensor(&part->plan, slot),
                        0);
}

/* The program's inputs and outputs, in the order in which the driver was given them. */
static void add_ports(cJSON *report, const api_flow *flow, const api_part *part)
{
    cJSON *inputs = cJSON_AddArrayToObject(report, "inputs");
    cJSON *outputs = cJSON_AddArrayToObject(report, "outputs");
    for (int i = 0; i < part->graph.slot_count; i++)
        if (part->graph.slots[i].role == OPS_SLOT_INPUT && !part->graph.slots[i].tensor.is_scalar)
            add_port(inputs, flow, part, i);
    for (int i = 0; i < part->graph.output_count; i++)
        add_port(outputs, flow, part, part->graph.outputs[i]);
}

static bool report_artifact(api_placement *placement, int index, const api_part *part,
                            const api_message *reply)
{
    api_exchange *exchange = placement->exchange;
    const ops_tensor *artifact = api_message_tensor(reply, "artifact", nullptr);
    const char *text = base64(artifact->data, ops_byte_count(artifact), exchange->arena);
    if (!text)
        return api_fail_memory(exchange);

    cJSON *report = exchange->call->report;
    const api_candidate *candidate = &placement->candidates[index];
    const cJSON *tools = api_json_get(reply->head, "tools");
    const cJSON *estimate = api_json_get(reply->head, "estimate");
    exchange->backend_label = candidate->backend->name;
    cJSON_AddStringToObject(report, "backend", candidate->name);
    api_add_copy(report, "format", api_json_get(reply->head, "format"));
    api_add_copy(report, "tools", tools ? tools : cJSON_CreateObject());
    api_add_copy(report, "estimate", estimate ? estimate : cJSON_CreateNull());
    add_ports(report, &placement->flow, part);
    cJSON_AddItemToObject(report, "artifact", cJSON_CreateStringReference(text));
    return true;
}

bool api_answer_compile(api_placement *placement)
{
    api_exchange *exchange = placement->exchange;
    int node_count = placement->flow.graph.node_count;
    const char **reasons = ops_arena_new(exchange->arena, const char *, placement->candidate_count);
    if (!reasons)
        return api_fail_memory(exchange);
    if (node_count == 0)
        return api_fail(&exchange->problem, API_INVALID_GRAPH, nullptr,
                        "there is no node to compile");
    if (!api_judge_nodes(placement, exchange->call->plan, 0, true))
        return false;

    for (int i = 0; i < placement->candidate_count; i++) {
        reasons[i] = placement->candidates[i].backend
                         ? first_refusal(placement, i)
                         : "it compiles nothing; name another with ?backend=";
        if (reasons[i])
            continue;
        api_part part;
        api_message reply;
        bool taken;
        if (!api_cut_range(&placement->flow, 0, node_count, &part) ||
            !api_ask_compile(placement, i, &part, &reply, &taken))
            return false;
        if (taken)
            return report_artifact(placement, i, &part, &reply);
        reasons[i] = first_refusal(placement, i);
    }
    return api_fail_unplaced(placement, -1, reasons);
}
