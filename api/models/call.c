/* The stages of a call that are particular to a model. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/models/model.h"
#include "ops/core/kernel.h"

/* Optimising may load oneDNN and pack every weight: too much to do in passing. */
enum { OPTIMIZING_COST = 100000000 };

/* A reload may free the name that the hint points to, so it is written down at once. */
typedef struct {
    api_hint hint;
    api_pointer text;
} model_hint;

static bool offer_model(void *context, const api_model_signature *signature)
{
    model_hint *search = context;
    api_hint_offer(&search->hint, signature->name);
    if (search->hint.best == signature->name)
        search->text = api_hint_text(&search->hint);
    return true;
}

bool api_fail_unknown_model(api_exchange *exchange)
{
    const char *name = exchange->request.name;
    model_hint search = {{.word = name}, {"; GET /models lists them"}};
    api_visit_models(exchange->service->models, offer_model, &search);
    return api_fail(&exchange->problem, API_UNKNOWN_MODEL, nullptr, "no model \"%.100s\"%s", name,
                    exchange->service->models ? search.text.text
                                              : "; the server was started without --models");
}

bool api_find_model(api_exchange *exchange)
{
    api_model *model = api_hold_model(exchange->service->models, exchange->request.name);
    if (!model)
        return api_fail_unknown_model(exchange);
    exchange->call->model = model;
    exchange->op_label = model->signature.name;
    return true;
}

/* ---- Binding ---- */

typedef struct {
    api_exchange *exchange;
    const api_model_signature *signature;
    bool given[API_MAX_MODEL_INPUTS];
    void *data[API_MAX_MODEL_INPUTS];
    int64_t sizes[API_MAX_MODEL_DIMS];
    const api_input *sized_by[API_MAX_MODEL_DIMS]; /* the first input with each dimension */
} binder;

#define fail_input(state, kind, name, ...) \
    api_fail(&(state)->exchange->problem, kind, api_pointer_to("/inputs", name).text, __VA_ARGS__)

/* [batch, 3] */
static ops_text declared_shape_text(const api_model_tensor *input)
{
    ops_text shape = {"["};
    for (int dim = 0; dim < input->rank; dim++) {
        size_t used = strlen(shape.text), room = sizeof shape.text - 1 - used;
        const char *comma = dim ? ", " : "";
        if (input->dims[dim])
            snprintf(shape.text + used, room, "%s%s", comma, input->dims[dim]);
        else
            snprintf(shape.text + used, room, "%s%" PRId64, comma, input->shape[dim]);
    }
    shape.text[strlen(shape.text)] = ']';
    return shape;
}

static bool bind_dim(binder *state, const api_input *input, const char *name, int64_t size)
{
    int index = api_find_model_dim(state->signature, name);
    const api_model_dim *dim = &state->signature->dims[index];
    const api_input *first = state->sized_by[index];
    if (first && size != state->sizes[index])
        return fail_input(state, API_INVALID_SHAPE, input->name,
                          "%s has shape %s, where %s is %" PRId64 ", but it is %" PRId64 " in %s",
                          input->name, ops_shape_text(&input->tensor).text, name, size,
                          state->sizes[index], first->name);
    if (size < dim->min || size > dim->max)
        return fail_input(
            state, API_INVALID_SHAPE, input->name,
            "%s has shape %s, where %s is %" PRId64 ", but the model takes %" PRId64 " to %" PRId64,
            input->name, ops_shape_text(&input->tensor).text, name, size, dim->min, dim->max);
    state->sizes[index] = size;
    state->sized_by[index] = first ? first : input;
    return true;
}

static bool bind_shape(binder *state, const api_input *input, const api_model_tensor *declared)
{
    const ops_tensor *tensor = &input->tensor;
    bool fits = tensor->rank == declared->rank;
    for (int dim = 0; fits && dim < tensor->rank; dim++)
        fits = declared->dims[dim] || tensor->shape[dim] == declared->shape[dim];
    if (!fits)
        return fail_input(state, API_INVALID_SHAPE, input->name,
                          "%s has shape %s, but the model takes %s%s", input->name,
                          ops_shape_text(tensor).text, declared_shape_text(declared).text,
                          tensor->rank + 1 == declared->rank ? "; is the batch dim missing?" : "");
    for (int dim = 0; dim < tensor->rank; dim++)
        if (declared->dims[dim] && !bind_dim(state, input, declared->dims[dim], tensor->shape[dim]))
            return false;
    return true;
}

static bool fail_unknown_input(const binder *state, const char *name)
{
    api_hint hint = {.word = name};
    for (int i = 0; i < state->signature->input_count; i++)
        api_hint_offer(&hint, state->signature->inputs[i].name);
    return fail_input(state, API_UNKNOWN_KEY, name, "the model has no input \"%.100s\"%s", name,
                      hint.best ? api_hint_text(&hint).text
                                : "; GET on this path lists its inputs");
}

static bool bind_input(binder *state, api_input *input)
{
    const api_model_signature *signature = state->signature;
    int index = 0;
    while (index < signature->input_count &&
           strcmp(signature->inputs[index].name, input->name) != 0)
        index++;
    if (index == signature->input_count)
        return fail_unknown_input(state, input->name);
    if (state->given[index])
        return fail_input(state, API_REPEATED_KEY, input->name, "%s is given twice", input->name);
    state->given[index] = true;

    const api_model_tensor *declared = &signature->inputs[index];
    if (!api_bind_input(state->exchange, input, declared->dtype))
        return false;
    if (input->tensor.dtype != declared->dtype)
        return fail_input(state, API_INVALID_DTYPE, input->name, "%s is %s, but the model takes %s",
                          input->name, ops_dtype_name(input->tensor.dtype),
                          ops_dtype_name(declared->dtype));
    state->data[index] = input->tensor.data;
    return bind_shape(state, input, declared);
}

static bool bind_inputs(binder *state)
{
    api_call *call = state->exchange->call;
    for (int i = 0; i < call->input_count; i++)
        if (!bind_input(state, &call->inputs[i]))
            return false;
    for (int i = 0; i < state->signature->input_count; i++) {
        const api_model_tensor *input = &state->signature->inputs[i];
        if (!state->given[i])
            return fail_input(state, API_MISSING_ARGUMENT, input->name,
                              "the model needs the input \"%s\", which is %s of shape %s",
                              input->name, ops_dtype_name(input->dtype),
                              declared_shape_text(input).text);
    }
    return true;
}

bool api_bind_model(api_exchange *exchange)
{
    api_call *call = exchange->call;
    binder state = {exchange, &call->model->signature};
    if (!api_bind_options(exchange) || !bind_inputs(&state))
        return false;
    call->model_plan = api_cached_model_plan(call->model, state.sizes, &exchange->problem);
    if (!call->model_plan) {
        exchange->problem.pointer[0] = '\0'; /* it pointed into the file */
        return false;
    }
    void **data = ops_arena_new(exchange->arena, void *, call->model_plan->graph.slot_count);
    if (!data)
        return api_fail_memory(exchange);
    call->input_data = memcpy(data, state.data, state.signature->input_count * sizeof *data);
    call->plan = &call->model_plan->plain;
    if (call->action == API_RUN && !call->model_plan->is_optimized)
        exchange->cost = ops_saturating_add(exchange->cost, OPTIMIZING_COST);
    return api_check_out(exchange);
}

/* ---- Running ---- */

bool api_run_model_plan(api_exchange *exchange, const ops_graph_run *run, ops_error *error)
{
    api_model_plan *plan = exchange->call->model_plan;
    const ops_optimized *optimized = api_optimized_model_plan(plan);
    return optimized ? ops_run_optimized(optimized, run, error)
                     : ops_run_plan(&plan->plain, run, error);
}

void api_end_model_call(api_exchange *exchange)
{
    if (!exchange->call)
        return;
    api_release_model_plan(exchange->call->model_plan);
    api_release_model(exchange->call->model);
}
