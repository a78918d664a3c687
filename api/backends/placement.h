/* The state of a call that is not a plain run on cpu, and the steps that share it. */
#pragma once

#include "api/backends/flow.h"
#include "api/backends/registry.h"

/* A backend that the call may use. */
typedef struct {
    const char *name;           /* with its variant */
    const api_backend *backend; /* nullptr for cpu */
    const char *variant, *memory_mode;
    const char *obstacle; /* why it takes no more of this call's nodes, or nullptr */
    bool is_down;         /* its driver is the obstacle */
    bool was_used;
} api_candidate;

typedef struct {
    const char **refusals; /* each candidate's; nullptr while it may be tried */
    bool is_judged;        /* its shapes are known, so it can be placed */
    bool goes_alone;       /* a group that it was in was refused, with no node named */
    int ran_on;
} api_placed_node;

typedef struct {
    double round_trips, compile, run; /* seconds */
    bool compiled_afresh;
} api_driver_timing;

typedef struct api_placement {
    api_exchange *exchange;
    api_candidate *candidates; /* in order of preference */
    int candidate_count;
    api_flow flow;
    api_placed_node *nodes;
    api_driver_timing timing;
} api_placement;

/* ---- candidates.c ---- */

/* The names that the call lists, or nullptr if it is a plan that asks about every backend. */
const char *api_listed_backends(const api_exchange *exchange);

bool api_choose_candidates(api_placement *placement);

/* Why a candidate does not take a node, or nullptr. */
const char *api_refusal(const api_placement *placement, int node, int candidate);

/* The first candidate that has not refused the node, or -1. */
int api_first_taker(const api_placement *placement, int node);

/* Fails with every candidate's reason: `reasons`, or if that is nullptr, their refusals of `node`.
 */
bool api_fail_unplaced(const api_placement *placement, int node, const char *const *reasons);

/* ---- judge.c ---- */

/* Learns the refusals of each node of `plan` whose shapes are known. The plan's first node is the
 * flow's node `begin`. Unless `ask_all`, asks only as many candidates as placing needs. */
bool api_judge_nodes(api_placement *placement, const ops_plan *plan, int begin, bool ask_all);

/* ---- checks.c ---- */

/* Whether checking a node's data needs a result of node `begin` or later. */
bool api_checks_data_from(const api_flow *flow, int node, int begin);

/* For a part in which that is false of every node. */
bool api_check_part(api_flow *flow, const api_part *part);

/* ---- remote.c. Each records a refusal in the placement; false is for a failure. ---- */

bool api_ask_support(api_placement *placement, int candidate, api_part *part);
/* Keeps the outputs in the flow. */
bool api_ask_run(api_placement *placement, int candidate, api_part *part, bool *taken);
/* `reply` has a "format" and an "artifact". */
bool api_ask_compile(api_placement *placement, int candidate, api_part *part, api_message *reply,
                     bool *taken);

/* ---- program.c ---- */

typedef enum {
    API_SEND_NO_DATA, /* constants pass for inputs */
    API_SEND_CONSTANTS,
    API_SEND_ALL_DATA,
} api_payload;

/* Makes a message's program and tensors. The part's scalars change, so it can no longer run. */
bool api_write_program(const api_candidate *candidate, api_part *part, api_payload payload,
                       api_message *message, ops_arena *arena);

/* ---- run.c and survey.c: the three actions. Each adds to the call's `report`. ---- */

bool api_run_nodes(api_placement *placement);
bool api_answer_plan(api_placement *placement);
bool api_answer_compile(api_placement *placement);
