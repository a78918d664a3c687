/* The driver for ONNX Runtime's devices: a program is a session. */
#include <string.h>

#include "ops/core/tensor.h"
#include "server/drivers/ort/lower.h"
#include "server/drivers/ort/values.h"

/* The session's inputs, and then its outputs. */
typedef struct {
    ort_session *session;
    const char **names;
    const ops_tensor **tensors;
    int *slots;
    int input_count, count;
} session_state;

static void add_port(session_state *state, const driver_job *job, int slot, const char *name)
{
    state->names[state->count] = name;
    state->tensors[state->count] = ops_plan_tensor(job->plan, slot);
    state->slots[state->count++] = slot;
}

static void build_graph(onnx_builder *builder, const driver_job *job, session_state *state)
{
    const ops_graph *graph = job->plan->graph;
    size_t room = (size_t)graph->slot_count;
    const char **values = onnx_allocate(builder, room, sizeof *values);
    state->names = onnx_allocate(builder, room, sizeof *state->names);
    state->tensors = onnx_allocate(builder, room, sizeof *state->tensors);
    state->slots = onnx_allocate(builder, room, sizeof *state->slots);
    if (builder->failed)
        return;

    for (int i = 0; i < graph->slot_count; i++) {
        if (graph->slots[i].role == OPS_SLOT_CONSTANT)
            values[i] = onnx_constant(builder, &graph->slots[i].tensor);
        if (graph->slots[i].role == OPS_SLOT_INPUT)
            add_port(state, job, i, values[i] = graph->slots[i].name);
    }
    int inputs = state->input_count = state->count;
    for (int i = 0; i < graph->node_count; i++)
        ort_lower_node(builder, job, i, values);
    for (int i = 0; i < graph->output_count; i++)
        add_port(state, job, graph->outputs[i], values[graph->outputs[i]]);
    onnx_set_ports(builder, true, state->names, state->tensors, inputs);
    onnx_set_ports(builder, false, state->names + inputs, state->tensors + inputs,
                   graph->output_count);
}

static bool build_model(const driver_job *job, session_state *state, ort_model *model,
                        driver_error *error)
{
    onnx_builder builder = {.arena = job->arena, .error = error};
    if (!ort_check(ort.CreateGraph(&builder.graph), error))
        return false;
    build_graph(&builder, job, state);
    if (!builder.failed && ort_check(ort.AddGraphToModel(model, builder.graph), error))
        return true;
    ort.ReleaseGraph(builder.graph);
    return false;
}

/* Any failure but an invalid graph, which is this driver's fault, is the provider's refusal. */
static bool open_session(const ort_model *model, const ort_options *options, ort_session **session,
                         driver_error *error)
{
    ort_status *status = ort.CreateSessionFromModel(ort.env, model, options, session);
    if (!status || ort.GetErrorCode(status) == ORT_INVALID_GRAPH)
        return ort_check(status, error);
    const char *message = ort.GetErrorMessage(status);
    driver_fail(error, DRIVER_CANNOT, "the provider does not take this as ONNX nodes: %s",
                strstr(message, "fallback to CPU EP") ? "it leaves some to the CPU" : message);
    ort.ReleaseStatus(status);
    return false;
}

static bool compile(const driver_job *job, driver_program *program, driver_error *error)
{
    const ops_graph *graph = job->plan->graph;
    for (int i = 0; i < graph->slot_count; i++)
        if (graph->slots[i].role == OPS_SLOT_CONSTANT &&
            !ort_check_values(job, &graph->slots[i].tensor, error))
            return false;
    session_state *state = program->state = ops_arena_new(job->arena, session_state, 1);
    if (!state)
        return driver_fail(error, DRIVER_FAILED, "out of memory");

    ort_model *model = nullptr;
    ort_options *options = nullptr;
    /* The provider gets the nodes as they were lowered, and a cached session keeps no threads. */
    bool ok =
        ort_check(ort.CreateModel(&(const char *){""}, &(int){ONNX_OPSET}, 1, &model), error) &&
        build_model(job, state, model, error) &&
        ort_check(ort.CreateSessionOptions(&options), error) &&
        ort_check(ort.SetSessionGraphOptimizationLevel(options, 0), error) &&
        ort_check(ort.SetIntraOpNumThreads(options, 1), error) &&
        ort_select_target(options, job->backend->own, error) &&
        open_session(model, options, &state->session, error);
    ort.ReleaseSessionOptions(options);
    ort.ReleaseModel(model);
    return ok;
}

static bool wrap(const ops_tensor *tensor, ort_value **value, driver_error *error)
{
    return ort_check(ort.CreateTensorWithDataAsOrtValue(
                         ort.memory, tensor->data, ops_byte_count(tensor), tensor->shape,
                         (size_t)tensor->rank, ort_element_type(tensor->dtype), value),
                     error);
}

static bool run(const driver_job *job, const driver_program *program, const driver_run *buffers,
                driver_error *error)
{
    const session_state *state = program->state;
    int inputs = state->input_count;
    ort_value **values = ops_arena_new(buffers->arena, ort_value *, state->count);
    if (!values)
        return driver_fail(error, DRIVER_FAILED, "out of memory");

    bool ok = true;
    for (int i = 0; ok && i < inputs; i++) {
        ops_tensor input = *state->tensors[i];
        input.data = buffers->inputs[state->slots[i]];
        ok = ort_check_values(job, &input, error) && wrap(&input, &values[i], error);
    }
    for (int i = inputs; ok && i < state->count; i++)
        ok = wrap(&buffers->results[i - inputs].tensor, &values[i], error);
    ok = ok &&
         ort_check(ort.Run(state->session, nullptr, state->names, values, (size_t)inputs,
                           state->names + inputs, (size_t)(state->count - inputs), values + inputs),
                   error);
    for (int i = 0; i < state->count; i++)
        ort.ReleaseValue(values[i]);
    return ok;
}

static void release(driver_program *program)
{
    ort.ReleaseSession(((session_state *)program->state)->session);
}

int main(void)
{
    return driver_main(&(driver){ort_describe, ort_supports, compile, run, release});
}
