/* The order of the steps: choose candidates, quantize, act, dequantize, verify. */
#include "api/backends/backends.h"

#include <string.h>
#include <strings.h>

#include "api/backends/compare.h"
#include "api/backends/placement.h"
#include "api/backends/quantize.h"
#include "ops/core/tensor.h"

static bool lists_only_cpu(const api_exchange *exchange)
{
    const char *list = api_listed_backends(exchange);
    return list && strcasecmp(list, API_CPU) == 0;
}

bool api_is_plain(const api_exchange *exchange)
{
    const api_options *options = &exchange->call->options;
    return exchange->call->action == API_RUN && !options->quantize && !options->verify &&
           !options->memory_mode && lists_only_cpu(exchange);
}

static void report_plain_graph(api_call *call)
{
    call->report = cJSON_CreateObject();
    cJSON_AddStringToObject(call->report, "backend", API_CPU);
    cJSON *places = cJSON_AddArrayToObject(call->report, "placement");
    for (int i = 0; i < call->plan->graph->node_count; i++)
        cJSON_AddItemToArray(places, cJSON_CreateStringReference(API_CPU));
}

/* What quantizing and verifying add, roughly. */
static int64_t extra_cost(const api_call *call)
{
    const ops_graph *graph = call->plan->graph;
    int64_t cost = call->options.verify ? ops_saturating_mul(call->plan->cost, 3) : 0;
    for (int i = 0; call->options.quantize && i < graph->slot_count; i++)
        if (graph->slots[i].role != OPS_SLOT_COMPUTED)
            cost = ops_saturating_add(cost, ops_element_count(&graph->slots[i].tensor));
    return cost;
}

bool api_place(api_exchange *exchange)
{
    api_call *call = exchange->call;
    if (api_is_plain(exchange)) {
        if (call->target == API_GRAPH)
            report_plain_graph(call);
        return true;
    }
    call->placement = ops_arena_new(exchange->arena, api_placement, 1);
    if (!call->placement)
        return api_fail_memory(exchange);
    call->placement->exchange = exchange;
    if (exchange->service->backends && !lists_only_cpu(exchange))
        exchange->cost = INT64_MAX;
    else
        exchange->cost =
            ops_min(ops_saturating_add(exchange->cost, extra_cost(call)), INT64_MAX / 2);
    return true;
}

static bool start_placement(api_placement *placement, const ops_graph *graph)
{
    api_exchange *exchange = placement->exchange;
    size_t width = (size_t)placement->candidate_count, count = (size_t)graph->node_count;
    const char **refusals = ops_arena_new(exchange->arena, const char *, (count * width));
    placement->nodes = ops_arena_new(exchange->arena, api_placed_node, count);
    if (!refusals || !placement->nodes)
        return api_fail_memory(exchange);
    for (size_t i = 0; i < count; i++)
        placement->nodes[i].refusals = refusals + i * width;
    return api_start_flow(&placement->flow, exchange, graph);
}

/* `quantizer` is nullptr for a graph that was not quantized. */
static ops_tensor *final_outputs(const api_flow *flow, api_quantizer *quantizer)
{
    ops_tensor *outputs = api_flow_outputs(flow);
    return outputs && (!quantizer || api_dequantize_outputs(quantizer, outputs)) ? outputs
                                                                                 : nullptr;
}

static bool compare_with_cpu(api_exchange *exchange, const ops_graph *graph,
                             api_quantizer *quantizer, const ops_tensor *outputs,
                             api_comparison *comparison)
{
    api_flow flow;
    if (!api_start_flow(&flow, exchange, graph) || !api_run_on_cpu(&flow, 0, graph->node_count))
        return false;
    const ops_tensor *expected = final_outputs(&flow, quantizer);
    for (int i = 0; expected && i < graph->output_count; i++)
        api_compare(comparison, &outputs[i], &expected[i]);
    return expected != nullptr;
}

static bool verify(api_placement *placement, api_quantizer *quantizer, const ops_tensor *outputs)
{
    api_exchange *exchange = placement->exchange;
    api_comparison comparison = {exchange->call->options.atol, exchange->call->options.rtol};
    if (!compare_with_cpu(exchange, &placement->flow.graph, quantizer, outputs, &comparison))
        return false;
    cJSON *json = cJSON_AddObjectToObject(exchange->call->report, "verify");
    cJSON_AddBoolToObject(json, "match", comparison.mismatches == 0);
    api_json_add_int64(json, "mismatches", comparison.mismatches);
    api_json_add_double(json, "max_abs_error", comparison.max_abs_error);
    if (!quantizer)
        return true;

    ops_graph unquantized;
    api_comparison loss = {};
    if (!api_copy_graph(exchange, &unquantized, 0) ||
        !compare_with_cpu(exchange, &unquantized, nullptr, outputs, &loss))
        return false;
    api_json_add_double(json, "quantization_error", loss.max_abs_error);
    return true;
}

static bool deliver(api_placement *placement, const ops_tensor *outputs)
{
    api_exchange *exchange = placement->exchange;
    const api_flow *flow = &placement->flow;
    for (int i = 0; i < flow->graph.output_count; i++) {
        ops_result *result = &exchange->call->results[i];
        *result = (ops_result){result->name, outputs[i]};
        if (flow->graph.slots[flow->graph.outputs[i]].role != OPS_SLOT_CONSTANT)
            continue;
        /* A reply must not point into a model. */
        size_t size = ops_byte_count(&outputs[i]);
        result->tensor.data = ops_arena_alloc(exchange->arena, size);
        if (!result->tensor.data)
            return api_fail_memory(exchange);
        memcpy(result->tensor.data, outputs[i].data, size);
    }
    return true;
}

static bool run(api_placement *placement, api_quantizer *quantizer)
{
    if (!api_run_nodes(placement))
        return false;
    const ops_tensor *outputs = final_outputs(&placement->flow, quantizer);
    return outputs &&
           (!placement->exchange->call->options.verify || verify(placement, quantizer, outputs)) &&
           deliver(placement, outputs);
}

bool api_run_placed(api_exchange *exchange)
{
    api_call *call = exchange->call;
    api_placement *placement = call->placement;
    call->report = cJSON_CreateObject();
    if (!api_choose_candidates(placement))
        return false;

    api_quantizer storage, *quantizer = call->options.quantize ? &storage : nullptr;
    ops_graph plain;
    bool ok =
        quantizer ? api_quantize_call(quantizer, exchange) : api_copy_graph(exchange, &plain, 0);
    if (!ok || !start_placement(placement, quantizer ? &quantizer->graph : &plain))
        return false;

    ok = call->action == API_RUN    ? run(placement, quantizer)
         : call->action == API_PLAN ? api_answer_plan(placement)
                                    : api_answer_compile(placement);
    if (ok && quantizer)
        api_report_quantization(quantizer, call->report);
    return ok && (exchange->arena->error.status == OPS_OK || api_fail_memory(exchange));
}
