/* Asking a driver about a part of a graph, and checking what it answers. */
#include <stdio.h>
#include <string.h>

#include "api/backends/placement.h"
#include "ops/core/error.h"
#include "ops/core/parallel.h"
#include "ops/core/tensor.h"

/* What a reply may hold beside its tensors. */
enum { USUAL_HEADER = 1024, MAX_HEADER = 1 << 20, MAX_VERDICT = 2048, MAX_REASON = 1000 };

typedef struct question {
    api_placement *placement;
    int candidate;
    api_part *part;
    const char *verb;
    api_payload payload;
    size_t tensor_bytes; /* the most that the reply's may take */
    /* Reads a reply that is neither an error nor a refusal. False if it breaks the protocol. */
    bool (*read)(struct question *question);

    api_channel *channel;
    api_problem *problem;
    api_message message; /* the request, and then the reply */
    bool taken;
} question;

static const char *reason_in(const question *asked, const cJSON *verdict)
{
    const char *given = api_message_text(verdict, "reason");
    bool is_gap = cJSON_IsFalse(api_json_get(verdict, "lowered"));
    char reason[MAX_REASON];
    snprintf(reason, sizeof reason, "%s%s",
             is_gap ? "not lowered yet (a gap in the driver, not a limit of the device): " : "",
             given ? given : "the driver gave no reason");
    const char *copy = ops_arena_text(asked->placement->exchange->arena, reason, strlen(reason));
    return copy ? copy : "the driver refused it";
}

static api_placed_node *placed_node(const question *asked, int node)
{
    return &asked->placement->nodes[asked->part->nodes[node]];
}

/* Gives the number of nodes refused, or -1 if the list is malformed. */
static int note_verdicts(question *asked)
{
    const cJSON *verdicts = api_json_get(asked->message.head, "nodes"), *verdict;
    if (!cJSON_IsArray(verdicts) || cJSON_GetArraySize(verdicts) != asked->part->graph.node_count)
        return -1;
    int node = 0, refused = 0;
    cJSON_ArrayForEach (verdict, verdicts) {
        const cJSON *supported = api_json_get(verdict, "supported");
        if (!cJSON_IsBool(supported))
            return -1;
        if (cJSON_IsFalse(supported)) {
            placed_node(asked, node)->refusals[asked->candidate] = reason_in(asked, verdict);
            refused++;
        }
        node++;
    }
    return refused;
}

static bool read_verdicts(question *asked)
{
    return note_verdicts(asked) >= 0 ||
           api_fail_driver(asked->problem, asked->channel,
                           "did not give `supported` for each of %d nodes",
                           asked->part->graph.node_count);
}

static void note_refusal(question *asked)
{
    if (note_verdicts(asked) > 0)
        return;
    const char *reason = reason_in(asked, asked->message.head);
    int count = asked->part->graph.node_count;
    bool may_split = count > 1 && asked->payload == API_SEND_ALL_DATA;
    for (int i = 0; i < count; i++) {
        if (may_split)
            placed_node(asked, i)->goes_alone = true;
        else
            placed_node(asked, i)->refusals[asked->candidate] = reason;
    }
}

static bool read_outputs(question *asked)
{
    const ops_plan *plan = &asked->part->plan;
    for (int i = 0; i < asked->part->graph.output_count; i++) {
        const ops_tensor *due = &plan->results[i].tensor;
        const char *name = plan->results[i].name;
        const ops_tensor *got = api_message_tensor(&asked->message, name, nullptr);
        if (!got)
            return api_fail_driver(asked->problem, asked->channel, "left out output %s", name);
        if (got->dtype != due->dtype || !ops_same_shape(got, due))
            return api_fail_driver(asked->problem, asked->channel,
                                   "returned %s %s in place of %s %s", ops_dtype_name(got->dtype),
                                   ops_shape_text(got).text, ops_dtype_name(due->dtype),
                                   ops_shape_text(due).text);
        api_keep_output(&asked->placement->flow, asked->part, i, got);
    }
    return true;
}

static bool read_artifact(question *asked)
{
    return (api_message_text(asked->message.head, "format") &&
            api_message_tensor(&asked->message, "artifact", nullptr)) ||
           api_fail_driver(asked->problem, asked->channel, "left out `format` or the artifact");
}

static double seconds_in(const cJSON *response, const char *key)
{
    double seconds;
    return api_json_double(api_json_get(response, key), &seconds) && seconds > 0 ? seconds : 0;
}

static void note_timing(const question *asked, int64_t nanoseconds)
{
    api_driver_timing *timing = &asked->placement->timing;
    const cJSON *response = asked->message.head;
    timing->round_trips += (double)nanoseconds / 1e9;
    timing->compile += seconds_in(response, "compile_seconds");
    timing->run += seconds_in(response, "run_seconds");
    timing->compiled_afresh |= asked->taken && asked->payload == API_SEND_ALL_DATA &&
                               !cJSON_IsTrue(api_json_get(response, "cached"));
}

/* Gives the channel back, as broken unless the fault is the request's or was duly reported. */
static bool converse(question *asked, api_trip *trip)
{
    api_channel *channel = asked->channel;
    int64_t start = ops_now();
    bool is_sound = api_converse(channel, asked->verb, &asked->message, trip, asked->problem);
    bool ok = is_sound;
    if (!ok) {
        is_sound = trip->arena->error.status != OPS_OK;
    } else if (api_json_get(asked->message.head, "error")) {
        const char *error = api_message_text(asked->message.head, "error");
        ok = api_fail_driver(asked->problem, channel, "failed: %s",
                             error ? error : "no reason given");
    } else if (cJSON_IsFalse(api_json_get(asked->message.head, "supported"))) {
        note_refusal(asked);
    } else {
        ok = is_sound = asked->taken = asked->read(asked);
    }
    channel->give_back(channel, is_sound ? API_CHANNEL_SOUND : API_CHANNEL_BROKEN);
    if (ok)
        note_timing(asked, ops_now() - start);
    return ok;
}

/* A driver that was down before this call asked it anything is passed over. */
static bool pass_over(question *asked)
{
    api_exchange *exchange = asked->placement->exchange;
    api_candidate *candidate = &asked->placement->candidates[asked->candidate];
    if (asked->problem->kind != API_DRIVER_FAILED)
        return false;
    const char *detail = asked->problem->detail;
    candidate->is_down = true;
    candidate->obstacle = ops_arena_text(exchange->arena, detail, strlen(detail));
    return candidate->obstacle || api_fail_memory(exchange);
}

static bool ask(question *asked)
{
    api_exchange *exchange = asked->placement->exchange;
    const api_candidate *candidate = &asked->placement->candidates[asked->candidate];
    const ops_graph *graph = &asked->part->graph;
    asked->channel = candidate->backend->channel;
    asked->problem = &exchange->problem;
    api_trip trip = {
        .deadline = exchange->deadline,
        .reply_limit = asked->tensor_bytes + MAX_HEADER + (size_t)graph->slot_count * MAX_VERDICT,
        .arena = exchange->arena,
    };
    /* Results that the memory budget cannot hold are refused before the driver makes them. */
    if (asked->payload == API_SEND_ALL_DATA) {
        trip.room_size = asked->tensor_bytes + USUAL_HEADER * (size_t)graph->output_count;
        trip.room = ops_arena_alloc(exchange->arena, trip.room_size);
        if (!trip.room)
            return api_fail_memory(exchange);
    }
    if (!api_write_program(candidate, asked->part, asked->payload, &asked->message,
                           exchange->arena))
        return api_fail_memory(exchange);
    if (!asked->channel->take(asked->channel, exchange->deadline, asked->problem))
        return pass_over(asked);
    return converse(asked, &trip);
}

bool api_ask_support(api_placement *placement, int candidate, api_part *part)
{
    question asked = {placement, candidate, part, "supports", API_SEND_NO_DATA, 0, read_verdicts};
    return ask(&asked);
}

bool api_ask_run(api_placement *placement, int candidate, api_part *part, bool *taken)
{
    int64_t bytes = 0;
    for (int i = 0; i < part->plan.result_count; i++)
        bytes =
            ops_min(bytes + (int64_t)ops_byte_count(&part->plan.results[i].tensor), OPS_MAX_BYTES);
    question asked = {placement,         candidate,     part,        "run",
                      API_SEND_ALL_DATA, (size_t)bytes, read_outputs};
    bool ok = ask(&asked);
    *taken = asked.taken;
    return ok;
}

bool api_ask_compile(api_placement *placement, int candidate, api_part *part, api_message *reply,
                     bool *taken)
{
    enum { MAX_ARTIFACT = 1 << 30 }; /* its base64 must fit cJSON's int sizes */
    question asked = {placement,          candidate,    part,         "compile",
                      API_SEND_CONSTANTS, MAX_ARTIFACT, read_artifact};
    bool ok = ask(&asked);
    *reply = asked.message;
    *taken = asked.taken;
    return ok;
}
