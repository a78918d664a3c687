/* From a decoded request to a checked plan. All that is known of an op comes from its table row. */
#pragma once

#include "api/call.h"

enum { API_MAX_NODES = 1 << 15 };

/* For API_OP and API_GRAPH: sets the call's `options` and `plan`. An op's params may be in
 * `request` or the query. If the exchange `speaks_v2`, a string in `request` stands for its query
 * spelling ("1,2,2", "true"). Leaves each input's tensor in the call's `inputs`. */
bool api_bind(api_exchange *exchange);

/* After the run: checks the request's `out` against the first result, now that it is settled. */
bool api_check_settled_out(api_exchange *exchange);

/* ---- The parts, for models and drivers ---- */

/* Whether `key` is backend, verify or another option. */
bool api_is_option(const char *key);

/* Sets the call's `options` from the query. Any other key is an error, but for an op's params. */
bool api_bind_options(api_exchange *exchange);

/* Fills `input->tensor`, in the `declared` dtype if the input states none. Unless it is run it may
 * have no data. Comparing a stated dtype with the declared one is the caller's job. */
bool api_bind_input(api_exchange *exchange, api_input *input, ops_dtype declared);

/* Checks the request's `out`, if it has one, against the plan's first result. */
bool api_check_out(api_exchange *exchange);

/* A value for {"dim": name}. */
typedef struct {
    const char *name;
    int64_t size;
} api_dim;

typedef struct {
    const cJSON *json; /* an object with `nodes` and `outputs`; other members are not looked at */
    /* The inputs and weights. They become the graph's first slots, in this order. */
    const ops_slot *slots;
    int slot_count;
    const api_dim *dims;
    int dim_count;
} api_graph_source;

/* Reads nodes and outputs into a graph in the arena, whose names point into the source. A literal
 * becomes a constant slot with an empty name. Checks names and forms; ops_plan_graph checks the
 * rest. Takes O(n log n) time. */
bool api_read_graph(const api_graph_source *source, ops_graph *graph, ops_arena *arena,
                    api_problem *problem);
