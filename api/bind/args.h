/* An op's arguments by name. Pointers in problems start from the request, or from the node. */
#pragma once

#include "api/bind/bind.h"
#include "api/json/tensor.h"

typedef struct {
    ops_arena *arena;
    api_problem *problem;
    const api_graph_source *graph; /* nullptr outside a graph, where there are no expressions */
    bool takes_text;               /* a string stands for its query spelling */
} api_scope;

static inline bool api_scope_out_of_memory(const api_scope *scope)
{
    api_fail_with(scope->problem, &scope->arena->error, nullptr);
    return false;
}

/* ---- Inputs ---- */

typedef struct {
    const char *name; /* "index", or "tensors.2" */
    int slot;
} api_link;

/* Sets the node's tensor arguments. */
bool api_link_inputs(const api_scope *scope, const api_link *links, int count, ops_node *node);

/* The input that `name` stands for, or nullptr. */
const ops_arg *api_find_input(const ops_op *op, const char *name);

/* N for "`list`.N", or -1. */
int api_list_position(const char *name, const char *list);

/* ---- Params ---- */

/* The index of the param of this name, or -1. */
int api_find_param(const ops_op *op, const char *name);

/* Sets the node's other arguments from an object, or nullptr. */
bool api_read_params(const api_scope *scope, const cJSON *params, ops_node *node);

/* Leaves the pointer empty. */
bool api_read_param(const api_scope *scope, const ops_arg *arg, const cJSON *json,
                    ops_value *value);
bool api_read_param_text(const api_scope *scope, const ops_arg *arg, const char *text,
                         ops_value *value);

/* {"dim": name}, {"mul": [a, b]} and the like. Leaves the pointer empty. */
bool api_evaluate(const api_scope *scope, const cJSON *expression, int64_t *value);

/* ---- The stages of api_bind ---- */

/* `node` takes the op's params, and is nullptr for a graph or model. */
bool api_bind_query(api_exchange *exchange, ops_node *node);

/* As api_read_graph. `*literals` gets each slot's JSON, or nullptr if it is no literal. */
bool api_read_graph_and_literals(const api_graph_source *source, ops_graph *graph,
                                 const cJSON ***literals, ops_arena *arena, api_problem *problem);

/* Refuses a plan in which a value that was rounded to an inferred float32 becomes a float64.
 * `sources` has the JSON that each slot was read from, or nullptr. */
bool api_check_precision(api_exchange *exchange, const cJSON *const *sources);
