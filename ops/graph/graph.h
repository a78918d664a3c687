/* Several ops run as one job. A single op is a graph of one node. */
#pragma once

#include "ops/core/arena.h"

enum { OPS_NO_SLOT = -1 };

typedef enum {
    OPS_SLOT_INPUT,    /* its data is given for each run */
    OPS_SLOT_CONSTANT, /* a weight or a literal; its data is in the slot */
    OPS_SLOT_COMPUTED, /* a node's output; the slot's `tensor` is unused */
} ops_slot_role;

/* A named tensor. */
typedef struct {
    const char *name;
    ops_slot_role role;
    ops_tensor tensor;
} ops_slot;

typedef struct {
    const ops_op *op;
    /* A tensor argument holds its slot in `integer`; a list of them holds slots in `ints`, with
     * OPS_NO_SLOT for a gap. */
    ops_value args[OPS_MAX_ARGS];
    const int *outputs; /* a slot for each of the op's first outputs, or OPS_NO_SLOT if unused */
    int output_count;
} ops_node;

/* Nodes are in running order. With no `outputs`, the graph's outputs are all those of its last
 * node, under the op's names for them. */
typedef struct {
    ops_slot *slots;
    ops_node *nodes;
    int *outputs;
    int slot_count, node_count, output_count;
} ops_graph;

typedef struct {
    const char *name;
    ops_tensor tensor;     /* row-major */
    uint32_t bounded_dims; /* as in ops_output */
    bool deferred;         /* nothing is known of it before the run */
} ops_result;

/* A graph with its shapes checked and its buffers laid out. Running does not change it, so threads
 * may share one. */
typedef struct {
    const ops_graph *graph;
    struct ops_step *steps;   /* one for each node */
    struct ops_place *places; /* one for each slot */
    ops_result *results;
    int result_count;
    int64_t cost;
    size_t workspace_size; /* intermediate tensors and scratch */
} ops_plan;

/* Checks every node whose shapes do not depend on data. Reads no tensor data. */
bool ops_plan_graph(ops_plan *plan, const ops_graph *graph, ops_arena *arena, ops_error *error);

/* A slot's dtype and shape, or nullptr if they depend on data. */
const ops_tensor *ops_plan_tensor(const ops_plan *plan, int slot);

/* A node's call as inferred, defaults filled in and with data only in input and constant tensors;
 * or nullptr if its shapes depend on data. */
const ops_call *ops_plan_call(const ops_plan *plan, int node);

/* For a plan that will run many times: lets each op prepare, seeing the data of constants only. */
bool ops_plan_prepare(ops_plan *plan, ops_error *error);
void ops_plan_release(ops_plan *plan);

typedef struct {
    /* The data of each input slot, indexed by slot; nullptr to use what the slots hold. */
    void *const *inputs;
    /* A copy of the plan's. Each `tensor.data` is the caller's buffer, or nullptr to take one from
     * the arena (always, if deferred). The run settles their shapes. */
    ops_result *results;
    ops_arena *arena;
    int64_t deadline;
} ops_graph_run;

bool ops_run_plan(const ops_plan *plan, const ops_graph_run *run, ops_error *error);

/* The rule for a caller's buffer: whether `result` may go into one of this dtype and shape. */
bool ops_check_buffer(const ops_tensor *result, const ops_tensor *buffer, ops_dynamism dynamism,
                      ops_error *error);
