/* A call's graph as it runs piece by piece, and the pieces. */
#pragma once

#include "api/call.h"

typedef struct {
    int producer;     /* the node that computes the slot, or -1 */
    int last_use;     /* the last node that reads it; past the last node for an output; or -1 */
    int in_part;      /* its slot in the part that is being cut, or OPS_NO_SLOT */
    ops_tensor value; /* of a computed slot, once its node has run */
} api_flow_slot;

/* The graph has the call's nodes in their order, data in its slots, and explicit outputs. */
typedef struct {
    api_exchange *exchange;
    ops_graph graph;
    api_flow_slot *slots;
} api_flow;

/* Some of a flow's nodes as a graph of their own. What they read from outside becomes its inputs,
 * and what is read outside its outputs. A scalar has a slot for each use. */
typedef struct {
    ops_graph graph;
    ops_plan plan;
    const int *nodes; /* the flow's node for each of the part's */
    int *origins;     /* the flow's slot for each of the part's */
} api_part;

/* The slots that an argument reads: none for a param, and OPS_NO_SLOT for a gap in a list. */
ops_ints api_arg_slots(const ops_node *node, int arg);

/* Gives a copied node's argument slots of its own, to be changed. nullptr if the arena fails. */
int64_t *api_own_arg_slots(ops_node *node, int arg, ops_arena *arena);

/* The call's graph, with room for `spare_slots` more. */
bool api_copy_graph(api_exchange *exchange, ops_graph *graph, int spare_slots);

/* Takes a graph from api_copy_graph. */
bool api_start_flow(api_flow *flow, api_exchange *exchange, const ops_graph *graph);

/* Cuts out and plans nodes, given in running order, whose inputs from outside are known. */
bool api_cut_part(api_flow *flow, const int *nodes, int count, api_part *part);
bool api_cut_range(api_flow *flow, int begin, int end, api_part *part);

/* Reports the error of one of the part's nodes as the call's. Returns false. */
bool api_fail_part(api_flow *flow, const api_part *part, ops_error *error);

/* Keeps a part's output for the nodes that follow. */
void api_keep_output(api_flow *flow, const api_part *part, int output, const ops_tensor *tensor);

bool api_run_on_cpu(api_flow *flow, int begin, int end);

/* The graph's outputs, once every node has run. nullptr on failure. */
ops_tensor *api_flow_outputs(const api_flow *flow);
