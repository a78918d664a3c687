#include "server/drivers/common/programs.h"

#include <stdlib.h>
#include <string.h>

#include "api/bind/bind.h"
#include "api/json/tensor.h"
#include "ops/core/tensor.h"

static bool fail_memory(const ops_arena *arena, api_problem *problem)
{
    return api_fail_with(problem, &arena->error, nullptr);
}

static bool read_slot(const cJSON *json, ops_slot *slot, api_problem *problem)
{
    slot->name = json->string;
    if (!api_json_read_dtype(api_json_get(json, "dtype"), "", &slot->tensor.dtype, problem) ||
        !api_json_read_shape(api_json_get(json, "shape"), "", &slot->tensor, problem))
        return false;
    ops_set_row_major(&slot->tensor);
    return true;
}

static bool copy_constant(driver_entry *entry, const api_message *message, ops_slot *slot,
                          api_problem *problem)
{
    const ops_tensor *sent = api_message_tensor(message, slot->name, &slot->tensor);
    if (!sent)
        return api_fail(problem, API_INVALID_BODY, nullptr, "constant %s was not sent as declared",
                        slot->name);
    size_t size = ops_byte_count(sent);
    slot->role = OPS_SLOT_CONSTANT;
    slot->tensor.data = ops_arena_alloc(&entry->arena, size);
    if (!slot->tensor.data)
        return fail_memory(&entry->arena, problem);
    memcpy(slot->tensor.data, sent->data, size);
    entry->size += size;
    return true;
}

static bool read_plan(driver_entry *entry, const api_message *message, const cJSON *json,
                      api_problem *problem)
{
    const cJSON *inputs = api_json_get(json, "inputs");
    const cJSON *constants = api_json_get(json, "constants");
    int count = cJSON_GetArraySize(inputs) + cJSON_GetArraySize(constants);
    ops_slot *slots = ops_arena_new(&entry->arena, ops_slot, count);
    ops_graph *graph = ops_arena_new(&entry->arena, ops_graph, 1);
    ops_plan *plan = ops_arena_new(&entry->arena, ops_plan, 1);
    if (!slots || !graph || !plan)
        return fail_memory(&entry->arena, problem);

    ops_slot *slot = slots;
    const cJSON *item;
    cJSON_ArrayForEach (item, inputs)
        if (!read_slot(item, slot++, problem))
            return false;
    cJSON_ArrayForEach (item, constants)
        if (!read_slot(item, slot, problem) || !copy_constant(entry, message, slot++, problem))
            return false;

    api_graph_source source = {.json = json, .slots = slots, .slot_count = count};
    ops_error error = {};
    entry->job.plan = plan;
    return api_read_graph(&source, graph, &entry->arena, problem) &&
           (ops_plan_graph(plan, graph, &entry->arena, &error) ||
            api_fail_with(problem, &error, nullptr));
}

/* A driver on another machine may be older than its server. */
static bool check_ops_known(const cJSON *json, api_problem *problem)
{
    const cJSON *nodes = api_json_get(json, "nodes"), *node;
    cJSON_ArrayForEach (node, nodes) {
        const char *op = api_message_text(node, "op");
        if (op && !ops_find(op))
            return api_fail(problem, API_UNKNOWN_OP, nullptr, "%s is newer than the driver", op);
    }
    return true;
}

static bool read_job(const driver_state *state, driver_entry *entry, const api_message *message,
                     api_problem *problem)
{
    if (!message->program.data)
        return api_fail(problem, API_INVALID_BODY, nullptr, "__metadata__ has no \"program\"");
    entry->size = entry->text.size = message->program.size;
    entry->text.data = ops_arena_text(&entry->arena, message->program.data, message->program.size);
    if (!entry->text.data)
        return fail_memory(&entry->arena, problem);
    api_json_source source = {entry->text, "the program", API_MAX_MESSAGE_JSON};
    const cJSON *json = api_json_parse(&source, &entry->arena, problem);
    if (!json)
        return false;

    entry->job = (driver_job){.variant = api_message_text(json, "variant"),
                              .memory_mode = api_message_text(json, "memory_mode"),
                              .arena = &entry->arena};
    const char *name = api_message_text(json, "backend");
    for (int i = 0; name && i < state->backend_count; i++)
        if (strcmp(state->backends[i].name, name) == 0)
            entry->job.backend = &state->backends[i];
    if (!entry->job.backend)
        return api_fail(problem, API_UNKNOWN_BACKEND, nullptr, "it names none of the backends");
    return check_ops_known(json, problem) && read_plan(entry, message, json, problem);
}

driver_entry *driver_read_entry(const driver_state *state, const api_message *message,
                                driver_error *error)
{
    driver_entry *entry = calloc(1, sizeof *entry);
    if (!entry) {
        driver_fail(error, DRIVER_FAILED, "out of memory");
        return nullptr;
    }
    entry->arena.memory = &ops_heap;
    api_problem problem;
    if (read_job(state, entry, message, &problem))
        return entry;
    if (problem.kind == API_UNKNOWN_OP)
        driver_fail(error, DRIVER_NOT_LOWERED, "%s", problem.detail);
    else
        driver_fail(error, DRIVER_FAILED, "the program cannot be read: %s", problem.detail);
    driver_free_entry(state, entry);
    return nullptr;
}

void driver_free_entry(const driver_state *state, driver_entry *entry)
{
    if (entry->is_compiled && state->callbacks->release)
        state->callbacks->release(&entry->program);
    ops_arena_clear(&entry->arena);
    free(entry);
}

/* Bytes are compared, not hashes: a collision would be a wrong answer. */
static bool matches(const driver_entry *entry, const api_message *message)
{
    if (entry->text.size != message->program.size ||
        memcmp(entry->text.data, message->program.data, entry->text.size) != 0)
        return false;
    const ops_graph *graph = entry->job.plan->graph;
    for (const ops_slot *slot = graph->slots; slot < graph->slots + graph->slot_count; slot++) {
        if (slot->role != OPS_SLOT_CONSTANT || slot->tensor.is_scalar)
            continue;
        const ops_tensor *sent = api_message_tensor(message, slot->name, &slot->tensor);
        if (!sent || memcmp(sent->data, slot->tensor.data, ops_byte_count(sent)) != 0)
            return false;
    }
    return true;
}

driver_entry *driver_find_entry(driver_state *state, const api_message *message)
{
    for (driver_entry **link = &state->entries; *link; link = &(*link)->next) {
        driver_entry *entry = *link;
        if (matches(entry, message)) {
            *link = entry->next;
            entry->next = state->entries;
            return state->entries = entry;
        }
    }
    return nullptr;
}

void driver_keep_entry(driver_state *state, driver_entry *entry)
{
    entry->size += entry->program.artifact_size;
    entry->next = state->entries;
    state->entries = entry;

    size_t size = entry->size;
    driver_entry *last = entry;
    for (int count = 1; last->next && count < DRIVER_MAX_PROGRAMS; count++, last = last->next) {
        size += last->next->size;
        if (size > DRIVER_MAX_CACHE_BYTES)
            break;
    }
    while (last->next) {
        driver_entry *dropped = last->next;
        last->next = dropped->next;
        driver_free_entry(state, dropped);
    }
}
