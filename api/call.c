#include "api/call.h"

#include <string.h>

#include "api/backends/backends.h"
#include "api/bind/bind.h"
#include "api/endpoints.h"
#include "api/format.h"
#include "api/json/envelope.h"
#include "api/models/models.h"
#include "ops/core/kernel.h"

const ops_op *api_find_op(api_exchange *exchange)
{
    const char *name = exchange->request.name;
    const ops_op *op = ops_find(name);
    if (op) {
        exchange->op_label = op->name;
        return op;
    }
    api_hint hint = {.word = name};
    for (int i = 0; i < ops_count(); i++)
        api_hint_offer(&hint, ops_at(i)->name);
    api_fail(&exchange->problem, API_UNKNOWN_OP, nullptr, "no op \"%.100s\"%s", name,
             hint.best ? api_hint_text(&hint).text : "; GET /ops lists them");
    return nullptr;
}

static bool find_target(api_exchange *exchange)
{
    api_call *call = exchange->call;
    if (call->target == API_OP)
        return (call->op = api_find_op(exchange));
    if (call->target == API_MODEL)
        return api_find_model(exchange);
    exchange->op_label = "graph";
    return true;
}

static void add_cost(api_exchange *exchange)
{
    const api_call *call = exchange->call;
    if (call->action != API_RUN)
        return;
    double cost = (double)call->plan->cost;
    for (int i = 0; i < call->plan->result_count; i++)
        cost += call->encoder->cost_per_element *
                (double)ops_element_count(&call->plan->results[i].tensor);
    exchange->cost =
        ops_saturating_add(exchange->cost, cost < 0x1p56 ? (int64_t)cost : OPS_MAX_BYTES);
}

bool api_start_call(api_exchange *exchange, api_target target, api_action action,
                    api_decoder *decode)
{
    api_call *call = exchange->call = ops_arena_new(exchange->arena, api_call, 1);
    if (!call)
        return api_fail_memory(exchange);
    call->target = target;
    call->action = action;
    if (!find_target(exchange) || !api_inflate_body(exchange) || !decode(exchange) ||
        !(target == API_MODEL ? api_bind_model : api_bind)(exchange))
        return false;
    exchange->backend_label = "cpu";
    add_cost(exchange);
    return api_place(exchange);
}

static bool run_on_cpu(api_exchange *exchange)
{
    const api_call *call = exchange->call;
    ops_graph_run run = {call->input_data, call->results, exchange->arena, exchange->deadline};
    ops_error error;
    bool done = call->target == API_MODEL ? api_run_model_plan(exchange, &run, &error)
                                          : ops_run_plan(call->plan, &run, &error);
    return done || api_fail_call(exchange, &error);
}

static bool run(api_exchange *exchange)
{
    api_call *call = exchange->call;
    size_t size = (size_t)call->plan->result_count * sizeof *call->results;
    call->results = ops_arena_alloc(exchange->arena, size);
    if (!call->results)
        return api_fail_memory(exchange);
    memcpy(call->results, call->plan->results, size);
    return call->placement ? api_run_placed(exchange) : run_on_cpu(exchange);
}

static bool encode(api_exchange *exchange)
{
    const api_call *call = exchange->call;
    if (call->action != API_RUN)
        return api_reply_json(exchange, call->report);
    return api_check_settled_out(exchange) && call->encoder->encode(exchange);
}

bool api_finish_call(api_exchange *exchange)
{
    int64_t start = ops_now();
    bool done = run(exchange);
    int64_t ran = ops_now();
    exchange->run_ns = ran - start;
    done = done && encode(exchange);
    exchange->encode_ns = ops_now() - ran;
    return done;
}

static api_pointer argument_pointer(const char *parent, const ops_op *op, const char *name)
{
    for (const ops_arg *arg = op->args; name && arg->name; arg++)
        if (strcmp(arg->name, name) == 0)
            return api_pointer_to(
                api_pointer_to(parent, ops_is_input(arg) ? "inputs" : "params").text, name);
    return (api_pointer){""};
}

bool api_fail_call(api_exchange *exchange, const ops_error *error)
{
    const api_call *call = exchange->call;
    api_problem *problem = &exchange->problem;
    if (error->status == OPS_OUT_MISMATCH)
        return api_fail_with(problem, error, "/out");
    if (call->target == API_OP)
        return api_fail_with(problem, error, argument_pointer("", call->op, error->arg).text);
    if (error->node < 0)
        return api_fail_with(problem, error, nullptr);

    /* A model's nodes are no part of the request, so nothing there can be pointed to. */
    api_fail_with(problem, error, nullptr);
    if (call->target == API_MODEL)
        return api_fail(problem, problem->kind, nullptr, "in the model: %s", error->detail);
    const ops_op *op = call->plan->graph->nodes[error->node].op;
    api_pointer node = api_pointer_to_index("/nodes", error->node);
    api_pointer argument = argument_pointer(node.text, op, error->arg);
    return api_fail(problem, problem->kind, argument.text[0] ? argument.text : node.text,
                    "node %d (%s): %s", error->node, op->name, error->detail);
}

#define DEFINE_ENDPOINT(name, target, action)                                \
    bool name(api_exchange *exchange)                                        \
    {                                                                        \
        return api_start_call(exchange, target, action, api_decode_request); \
    }

DEFINE_ENDPOINT(api_run_op, API_OP, API_RUN)
DEFINE_ENDPOINT(api_plan_op, API_OP, API_PLAN)
DEFINE_ENDPOINT(api_compile_op, API_OP, API_COMPILE)
DEFINE_ENDPOINT(api_run_graph, API_GRAPH, API_RUN)
DEFINE_ENDPOINT(api_plan_graph, API_GRAPH, API_PLAN)
DEFINE_ENDPOINT(api_compile_graph, API_GRAPH, API_COMPILE)
DEFINE_ENDPOINT(api_run_model, API_MODEL, API_RUN)
DEFINE_ENDPOINT(api_plan_model, API_MODEL, API_PLAN)
DEFINE_ENDPOINT(api_compile_model, API_MODEL, API_COMPILE)
