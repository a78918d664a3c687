#include "server/drivers/common/verbs.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "api/describe/describe.h"
#include "ops/core/parallel.h"
#include "ops/core/tensor.h"

typedef struct {
    driver_state *state;
    const api_message *request;
    api_message *reply;
    cJSON *response;
    ops_arena *arena;
    driver_error error;
} driver_turn;

bool driver_fail(driver_error *error, driver_cause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->cause = cause;
    vsnprintf(error->detail, sizeof error->detail, format, arguments);
    va_end(arguments);
    return false;
}

static bool fail_memory(driver_turn *turn)
{
    return driver_fail(&turn->error, DRIVER_FAILED, "out of memory");
}

static void add_tools(cJSON *parent, const driver_backend *backend)
{
    cJSON *tools = cJSON_AddObjectToObject(parent, "tools");
    for (const driver_tool *tool = backend->tools; tool->name; tool++)
        if (tool->version)
            api_json_add_text(tools, tool->name, tool->version);
}

static void add_refusal(cJSON *verdict, const driver_error *error)
{
    cJSON_AddBoolToObject(verdict, "supported", false);
    api_json_add_text(verdict, "reason", error->detail);
    if (error->cause == DRIVER_NOT_LOWERED)
        cJSON_AddBoolToObject(verdict, "lowered", false);
}

static bool describe(driver_turn *turn)
{
    api_json_add_int64(turn->response, "protocol", API_DRIVER_PROTOCOL);
    cJSON *list = cJSON_AddArrayToObject(turn->response, "backends");
    for (int i = 0; i < turn->state->backend_count; i++) {
        const driver_backend *backend = &turn->state->backends[i];
        cJSON *json = api_json_add_object(list, nullptr);
        api_json_add_text(json, "name", backend->name);
        api_json_add_text(json, "device", backend->device);
        cJSON_AddBoolToObject(json, "emulated", backend->emulated);
        cJSON_AddBoolToObject(json, "available", !backend->missing);
        if (backend->missing)
            api_json_add_text(json, "reason", backend->missing);
        if (backend->variants)
            api_add_words(json, "variants", backend->variants);
        if (backend->memory_modes)
            api_add_words(json, "memory_modes", backend->memory_modes);
        add_tools(json, backend);
    }
    return true;
}

/* The verdict on each node, or nullptr with the turn's error set. */
static cJSON *judge_nodes(driver_turn *turn, const driver_job *job, bool *takes_all)
{
    cJSON *verdicts = cJSON_CreateArray();
    *takes_all = true;
    for (int node = 0; node < job->plan->graph->node_count; node++) {
        cJSON *verdict = api_json_add_object(verdicts, nullptr);
        if (turn->state->callbacks->supports(job, node, &turn->error)) {
            cJSON_AddBoolToObject(verdict, "supported", true);
        } else if (turn->error.cause == DRIVER_FAILED) {
            return nullptr;
        } else {
            add_refusal(verdict, &turn->error);
            *takes_all = false;
        }
    }
    if (!verdicts)
        fail_memory(turn);
    return verdicts;
}

static bool supports(driver_turn *turn)
{
    driver_entry *entry = driver_read_entry(turn->state, turn->request, &turn->error);
    if (!entry)
        return false;
    bool takes_all;
    cJSON *verdicts = judge_nodes(turn, &entry->job, &takes_all);
    driver_free_entry(turn->state, entry);
    return verdicts && cJSON_AddItemToObject(turn->response, "nodes", verdicts);
}

/* True if the entry is worth keeping: it is compiled, or the compiler refused it. */
static bool compile_entry(driver_turn *turn, driver_entry *entry)
{
    bool takes_all;
    cJSON *verdicts = judge_nodes(turn, &entry->job, &takes_all);
    if (!verdicts)
        return false;
    if (!takes_all) {
        cJSON_AddItemToObject(turn->response, "nodes", verdicts);
        return driver_fail(&turn->error, DRIVER_CANNOT, "a node is not supported");
    }
    if (entry->job.backend->missing)
        return driver_fail(&turn->error, DRIVER_CANNOT, "%s", entry->job.backend->missing);

    const driver *callbacks = turn->state->callbacks;
    int64_t start = ops_now();
    entry->is_compiled =
        !callbacks->compile || callbacks->compile(&entry->job, &entry->program, &entry->refusal);
    api_json_add_double(turn->response, "compile_seconds", (double)(ops_now() - start) / 1e9);
    turn->error = entry->refusal;
    return entry->is_compiled || entry->refusal.cause != DRIVER_FAILED;
}

static const driver_entry *compiled_entry(driver_turn *turn)
{
    driver_entry *entry = driver_find_entry(turn->state, turn->request);
    cJSON_AddBoolToObject(turn->response, "cached", entry != nullptr);
    if (!entry) {
        entry = driver_read_entry(turn->state, turn->request, &turn->error);
        if (!entry)
            return nullptr;
        if (!compile_entry(turn, entry)) {
            driver_free_entry(turn->state, entry);
            return nullptr;
        }
        driver_keep_entry(turn->state, entry);
    }
    if (!entry->is_compiled)
        turn->error = entry->refusal;
    return entry->is_compiled ? entry : nullptr;
}

static void add_estimate(cJSON *response, const driver_program *program)
{
    cJSON *estimate = cJSON_AddObjectToObject(response, "estimate");
    api_json_add_int64(estimate, "cycles", program->estimate.cycles);
    api_json_add_double(estimate, "seconds", program->estimate.seconds);
    api_json_add_int64(estimate, "sram_bytes", program->estimate.sram_bytes);
    for (int i = 0; program->estimate.more[i].name; i++)
        api_json_add_int64(estimate, program->estimate.more[i].name,
                           program->estimate.more[i].value);
}

static bool compile(driver_turn *turn)
{
    const driver_entry *entry = compiled_entry(turn);
    if (!entry)
        return false;
    const driver_program *program = &entry->program;
    if (!program->format)
        return driver_fail(&turn->error, DRIVER_CANNOT, "it has no artifact to hand out");
    api_named_tensor *artifact = ops_arena_new(turn->arena, api_named_tensor, 1);
    if (!artifact)
        return fail_memory(turn);

    int64_t size = (int64_t)program->artifact_size;
    artifact->name = "artifact";
    artifact->tensor = ops_tensor_of(OPS_UINT8, 1, &size, (void *)program->artifact);
    turn->reply->tensors = artifact;
    turn->reply->tensor_count = 1;
    api_json_add_text(turn->response, "format", program->format);
    add_tools(turn->response, entry->job.backend);
    if (program->estimate.given)
        add_estimate(turn->response, program);
    return true;
}

static bool prepare_run(driver_turn *turn, const ops_plan *plan, driver_run *job)
{
    const ops_graph *graph = plan->graph;
    void **inputs = ops_arena_new(turn->arena, void *, graph->slot_count);
    ops_result *results = ops_arena_new(turn->arena, ops_result, plan->result_count);
    *job = (driver_run){inputs, results, turn->arena};
    if (!inputs || !results)
        return fail_memory(turn);

    for (int i = 0; i < graph->slot_count; i++) {
        const ops_slot *slot = &graph->slots[i];
        if (slot->role != OPS_SLOT_INPUT)
            continue;
        const ops_tensor *sent = api_message_tensor(turn->request, slot->name, &slot->tensor);
        if (!sent)
            return driver_fail(&turn->error, DRIVER_FAILED, "input %s was not sent as declared",
                               slot->name);
        inputs[i] = sent->data;
    }
    for (int i = 0; i < plan->result_count; i++) {
        results[i] = plan->results[i];
        results[i].tensor.data = ops_arena_alloc(turn->arena, ops_byte_count(&results[i].tensor));
        if (!results[i].tensor.data)
            return fail_memory(turn);
    }
    return true;
}

static bool run(driver_turn *turn)
{
    const driver_entry *entry = compiled_entry(turn);
    driver_run job;
    if (!entry || !prepare_run(turn, entry->job.plan, &job))
        return false;
    int count = entry->job.plan->result_count;
    api_named_tensor *outputs = ops_arena_new(turn->arena, api_named_tensor, count);
    if (!outputs)
        return fail_memory(turn);

    int64_t start = ops_now();
    if (!turn->state->callbacks->run(&entry->job, &entry->program, &job, &turn->error))
        return false;
    api_json_add_double(turn->response, "run_seconds", (double)(ops_now() - start) / 1e9);
    for (int i = 0; i < count; i++)
        outputs[i] = (api_named_tensor){job.results[i].name, job.results[i].tensor};
    turn->reply->tensors = outputs;
    turn->reply->tensor_count = count;
    return true;
}

static bool dispatch(driver_turn *turn)
{
    static const struct {
        const char *name;
        bool (*answer)(driver_turn *turn);
    } verbs[] = {
        {"run", run}, {"supports", supports}, {"compile", compile}, {"describe", describe}};

    const char *verb = api_message_text(turn->request->head, "verb");
    for (int i = 0; verb && i < OPS_LENGTH(verbs); i++)
        if (strcmp(verb, verbs[i].name) == 0)
            return verbs[i].answer(turn);
    return driver_fail(&turn->error, DRIVER_FAILED, "no verb \"%s\"", verb ? verb : "");
}

void driver_answer(driver_state *state, const api_message *request, api_message *reply,
                   ops_arena *arena)
{
    driver_turn turn = {state, request, reply, cJSON_CreateObject(), arena};
    *reply = (api_message){.head = turn.response};
    int64_t id = 0;
    api_json_int64(api_json_get(request->head, "id"), &id);
    api_json_add_int64(turn.response, "id", id);
    if (dispatch(&turn))
        return;
    if (turn.error.cause == DRIVER_FAILED)
        api_json_add_text(turn.response, "error", turn.error.detail);
    else
        add_refusal(turn.response, &turn.error);
}
