/* What the Open Inference Protocol's endpoints share. */
#pragma once

#include "api/call.h"
#include "api/json/tensor.h"
#include "api/models/models.h"

/* The one version that every v2 model has. */
#define V2_VERSION "1"

extern const char *const v2_datatypes[OPS_DTYPE_COUNT];

/* What a v2 model's name means: a served model, or else an op. An op's name may go on with a dtype
 * for its metadata and with query items, as in "gather:fp16:dim=1", since perf_analyzer makes its
 * inputs from the metadata and sends no parameters. */
typedef struct {
    api_model *model; /* held */
    const ops_op *op;
    bool is_typed;
    ops_dtype dtype;
} v2_target;

/* Adds the name's query items to the request's. */
bool v2_find(api_exchange *exchange, v2_target *target);

/* The texts must last as long as the exchange. */
bool v2_add_to_query(api_exchange *exchange, const char *key, const char *value);

typedef struct {
    const char *name;
    int result; /* its place among the plan's */
    bool is_binary;
} v2_output;

/* What a request asks of its reply. It is the call's `encoder_state`. */
typedef struct {
    api_encoder encoder;
    const char *model_name, *id;
    v2_output *outputs;
    int output_count;
    bool binary_by_default, has_binary;
} v2_reply;

/* Reads the request's `outputs`, which may be nullptr, and sets the call's encoder. */
bool v2_read_outputs(api_exchange *exchange, const cJSON *list, v2_reply *reply);

/* Once there is a plan: finds the requested outputs in it, or takes all if none was requested. */
bool v2_match_outputs(api_exchange *exchange, v2_reply *reply);

/* Parts a request's `parameters` into the op's params, its scalar inputs, and options. The call's
 * `inputs` must have room for v2_operand_count more. */
bool v2_read_parameters(api_exchange *exchange, const cJSON *request, v2_reply *reply);
int v2_operand_count(const ops_op *op); /* 0 for nullptr */

/* The name of an item of `list`, "inputs" or "outputs", which may have only these keys. */
bool v2_read_name(const cJSON *tensor, const char *const *keys, const char *list, const char **name,
                  api_problem *problem);

/* Errors here have no pointer, so this puts a tensor's name before the detail. Returns false. */
bool v2_name_problem(api_problem *problem, const char *name);

/* The parameter `key` of an input or output, or nullptr. Fails if it has others. */
bool v2_tensor_parameter(const cJSON *tensor, const char *name, const char *key,
                         const cJSON **value, api_problem *problem);

/* Leaves `*flag` alone if `node` is nullptr. */
bool v2_read_flag(const cJSON *node, bool *flag, api_problem *problem);
