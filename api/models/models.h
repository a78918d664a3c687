/* The models in a folder, held in memory. Every function here may be called from any thread. */
#pragma once

#include "api/exchange.h"
#include "ops/graph/graph.h"

typedef struct api_models api_models;
typedef struct api_model api_model;

/* ---- For the server ---- */

/* Hears what became of each file that is new or changed. `problem` is nullptr if it loaded. */
typedef void api_model_report(void *context, const char *path, const char *problem);

/* An empty set for `folder`, or nullptr if malloc fails. Weights, packed weights and cached plans
 * all come from `memory`, for as long as they are in use. */
api_models *api_models_new(const char *folder, ops_memory *memory);

/* Makes the set match the folder, at start-up and on SIGHUP; it takes as long as reading the files
 * does. Requests go on meanwhile, and each keeps the model that it found. A bad file does not stop
 * the rest, and the model that it was to replace stays. False, with errno set and the set as it
 * was, if the folder cannot be listed. */
bool api_models_load(api_models *models, api_model_report *report, void *context);

/* Once no request is left. nullptr is fine. */
void api_models_free(api_models *models);

/* ---- What a model takes and gives ---- */

/* A free dimension. */
typedef struct {
    const char *name;
    int64_t min, max;
    int64_t example; /* a size that the model is known to take, or 0 */
} api_model_dim;

typedef struct {
    const char *name;
    ops_dtype dtype;
    int rank;                       /* -1, and no dtype, for an output that depends on data */
    int64_t shape[OPS_MAX_RANK];    /* -1 where the size is not fixed */
    const char *dims[OPS_MAX_RANK]; /* there, the free dimension that it equals, or nullptr */
} api_model_tensor;

typedef struct {
    const char *name;
    const api_model_tensor *inputs, *outputs; /* in the file's order */
    const api_model_dim *dims;
    int input_count, output_count, dim_count, node_count;
    size_t weight_bytes;
} api_model_signature;

/* Valid while the model is held. */
const api_model_signature *api_model_signature_of(const api_model *model);

/* Holds the model of this name, or returns nullptr. `models` may be nullptr. */
api_model *api_hold_model(api_models *models, const char *name);
void api_release_model(api_model *model); /* nullptr is fine */

/* Calls `visit` for each model, in order of name. Stops, and is false, when that is false. */
typedef bool api_model_visitor(void *context, const api_model_signature *signature);
bool api_visit_models(api_models *models, api_model_visitor *visit, void *context);

/* Refuses `request.name` as no model's name, with a hint. Returns false. */
bool api_fail_unknown_model(api_exchange *exchange);

/* ---- Stages of a call ---- */

/* Sets the call's `model` and the exchange's `op_label` from `request.name`. */
bool api_find_model(api_exchange *exchange);

/* Checks the inputs against the signature, and sets the call's `options`, `plan` and `input_data`.
 * The plan has the file's nodes, one for one. On meeting new shapes it raises the exchange's `cost`
 * by what api_run_model_plan will spend on preparing for them. */
bool api_bind_model(api_exchange *exchange);

/* In place of ops_run_plan, when all of the call's plan runs on cpu: gives the same results by an
 * optimised plan. */
bool api_run_model_plan(api_exchange *exchange, const ops_graph_run *run, ops_error *error);

/* Drops the model and plan that the call holds, if it holds any. For api_end. */
void api_end_model_call(api_exchange *exchange);
