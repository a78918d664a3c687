/* The call that every wire format decodes to, and the stages that it passes through:
 *
 *     decode -> bind -> plan shapes -> place | run -> encode
 *
 * Each stage returns false with the exchange's `problem` filled. */
#pragma once

#include <cjson/cJSON.h>

#include "api/exchange.h"
#include "ops/graph/graph.h"

typedef enum { API_OP, API_GRAPH, API_MODEL } api_target;
typedef enum { API_RUN, API_PLAN, API_COMPILE } api_action;

/* A request's tensor. JSON data stays text until binding knows which dtypes are allowed. */
typedef struct {
    const char *name;
    const cJSON *json; /* a tensor in any JSON form; nullptr once, or if, `tensor` holds it */
    ops_tensor tensor;
} api_input;

typedef struct {
    const char *backends;    /* names with commas between, or nullptr for the server's default */
    const char *memory_mode; /* or nullptr */
    bool quantize, verify;
    double atol, rtol;
} api_options;

typedef struct {
    /* Sets the reply from `results` and `report`. */
    bool (*encode)(api_exchange *exchange);
    double cost_per_element;
} api_encoder;

typedef struct api_call {
    api_target target;
    api_action action;
    const ops_op *op;                  /* API_OP */
    struct api_model *model;           /* API_MODEL; held until api_end */
    struct api_model_plan *model_plan; /* likewise */

    /* From decoding. */
    api_input *inputs;
    int input_count;
    const cJSON *request; /* the members beside `inputs`: params, out, nodes, outputs; or nullptr */
    const api_encoder *encoder;
    void *encoder_state;

    /* From binding. */
    api_options options;
    const ops_plan *plan;
    void *const *input_data; /* as ops_graph_run's `inputs` */

    /* From placing and running. */
    struct api_placement *placement; /* nullptr if all of it runs plainly on cpu */
    ops_result *results;             /* as many as the plan has */
    /* Members of the reply beyond "op" or "model" and "outputs", or nullptr for just the exchange's
     * `backend_label` as "backend". The whole reply to a plan or a compile. */
    cJSON *report;
} api_call;

/* Fills `inputs`, `request` and the default `encoder` from the body. */
typedef bool api_decoder(api_exchange *exchange);

/* The op that the request names, or nullptr with a 404 that suggests one. */
const ops_op *api_find_op(api_exchange *exchange);

/* Starts the exchange's call, finds its op or model, and takes it through the stages up to run. */
bool api_start_call(api_exchange *exchange, api_target target, api_action action,
                    api_decoder *decode);

/* Runs a started call and encodes its reply. */
bool api_finish_call(api_exchange *exchange);

/* A kernel's error, with a pointer to the node and argument at fault. Returns false. For a graph,
 * the call's `plan` must be set, though planning may have failed. */
bool api_fail_call(api_exchange *exchange, const ops_error *error);
