#include "server/http/dispatch.h"

#include <string.h>

#include "ops/core/parallel.h"
#include "server/http/head.h"
#include "server/http/routes.h"
#include "server/models.h"

/* The most that a thread takes on: bytes to decode, and then the cost of the call. */
typedef struct {
    size_t body_size;
    int64_t cost;
} work_limit;

static const work_limit brief_work = {4 * MIB, 50 * MILLISECOND};
/* This holds up the loop's other clients for about a millisecond. */
static const work_limit loop_work = {256 * KIB, 500 * MICROSECOND};
/* Many such would add up, so a loop that has fallen behind does only what is next to free. */
static const work_limit late_loop_work = {4 * KIB, 20 * MICROSECOND};
constexpr int64_t LATE = 20 * MILLISECOND;

/* How long a worker gets, past the deadline, to reach the end of its chunk. */
constexpr int64_t OVERRUN = 50 * MILLISECOND;
constexpr int64_t YIELD_CHECK_INTERVAL = 50 * MILLISECOND;
/* How long a request may queue once its client has closed the connection. */
constexpr int64_t FORSAKEN_WAIT = SECOND;

/* Ops are v2 models too, and need not wait. */
static bool waits_for_models(const server_request *request)
{
    const char *name = request->exchange.request.name;
    return request->route->needs_models && !server_models_are_loaded(request->server->models) &&
           !(request->exchange.speaks_v2 && name && ops_find(name));
}

/* Whether its next step is within the limit. A compressed body may be a thousand times its size. */
static bool is_within(const server_request *request, const work_limit *limit)
{
    if (request->has_begun)
        return request->exchange.cost <= limit->cost;
    size_t growth = request->exchange.request.content_encoding ? 1024 : 1;
    return request->received_size * growth <= limit->body_size;
}

static bool may_wait(const server_request *request)
{
    if (request->has_begun)
        return request->exchange.cost == INT64_MAX;
    return request->route->needs_drivers || waits_for_models(request);
}

static bool suits_loop(const server_request *request)
{
    if (may_wait(request) || request->route->is_slow)
        return false;
    return is_within(request, &late_loop_work) ||
           (is_within(request, &loop_work) && ops_now() - request->loop->now < LATE);
}

static server_lane lane_for(const server_request *request)
{
    if (may_wait(request))
        return SERVER_WAITING;
    return is_within(request, &brief_work) ? SERVER_BRIEF : SERVER_LONG;
}

static void begin(server_request *request)
{
    request->is_answered = api_begin(&request->exchange, request->route->endpoint);
    request->has_begun = true;
}

static void finish(server_request *request)
{
    api_finish(&request->exchange);
    request->is_answered = true;
}

/* ---- On a worker ---- */

static void work(server_job *job)
{
    server_request *request = CONTAINER_OF(job, server_request, job);
    if (!request->has_begun && request->lane == SERVER_WAITING && request->route->needs_models) {
        if (!server_models_await(request->server->models, request->exchange.deadline)) {
            api_fail(&request->exchange.problem, API_NOT_READY, nullptr,
                     "models are still loading");
            server_request_refuse(request);
        }
        return;
    }
    if (!request->has_begun) {
        begin(request);
        if (request->is_answered || lane_for(request) > request->lane)
            return;
    }
    finish(request);
}

static void hand_back(server_job *job)
{
    server_request *request = CONTAINER_OF(job, server_request, job);
    server_loop_post(request->loop, &request->handed_back);
}

/* ---- On the loop ---- */

static void resume(server_request *request)
{
    request->account.may_block = false;
    request->stage = SERVER_READ;
    MHD_resume_connection(request->connection->http);
}

static void take_back(server_mail *mail)
{
    server_request *request = CONTAINER_OF(mail, server_request, handed_back);
    if (request->connection)
        resume(request);
    else
        server_request_free(request);
}

static void hand_over(server_request *request)
{
    request->lane = lane_for(request);
    request->job = (server_job){work, hand_back};
    request->handed_back.open = take_back;
    request->account.may_block = true;
    if (server_workers_submit(&request->server->lanes[request->lane], &request->job)) {
        request->stage = SERVER_WORKING;
        server_connection_suspend(request->connection);
        server_loop_sweep_by(request->loop, request->loop->now + YIELD_CHECK_INTERVAL);
        return;
    }
    request->account.may_block = false;
    api_fail(&request->exchange.problem, API_BUSY, nullptr,
             "no thread could be started for the work");
    server_request_refuse(request);
}

void server_dispatch(server_request *request)
{
    while (!request->is_answered && suits_loop(request)) {
        if (request->has_begun)
            finish(request);
        else
            begin(request);
    }
    if (!request->is_answered)
        hand_over(request);
}

static bool cancel_if_queued(server_request *request)
{
    return server_workers_cancel(&request->server->lanes[request->lane], &request->job);
}

static void time_out(server_request *request, const char *doing)
{
    api_fail(&request->exchange.problem, API_TIMEOUT, nullptr,
             "the request was still %s at its deadline of %g s (--timeout)", doing,
             (double)request->server->options->timeout / SECOND);
    server_request_refuse(request);
    resume(request);
}

/* Some work cannot be stopped. Its request is left to the worker, and a stand-in answers for it. */
static void abandon(server_request *request)
{
    server_request *stand_in = server_request_new(request->connection, request->target);
    if (!stand_in)
        return;
    server_read_head(stand_in, request->method);
    memcpy(stand_in->id, request->id, sizeof request->id);
    stand_in->started_at = request->started_at;
    stand_in->received_size = request->received_size;
    request->connection = nullptr;
    time_out(stand_in, "running");
}

/* A client that has given up looks the same as one that only has no more to send, so this waits a
 * little and still answers. Without it, retries would fill the queue with work that nobody wants.
 */
static bool is_forsaken(const server_request *request)
{
    const server_connection *connection = request->connection;
    return connection->has_hung_up && request->loop->now - connection->active_at > FORSAKEN_WAIT;
}

int64_t server_tend_work(server_request *request)
{
    int64_t now = request->loop->now, deadline = request->connection->deadline;
    if (now < deadline) {
        if (server_account_should_yield(&request->account) && cancel_if_queued(request)) {
            server_request_yield(request);
            resume(request);
        } else if (is_forsaken(request) && cancel_if_queued(request)) {
            api_fail(&request->exchange.problem, API_BUSY, nullptr,
                     "the client closed its side of the connection while the request was queued");
            server_request_refuse(request);
            resume(request);
        }
        return MIN(deadline, now + YIELD_CHECK_INTERVAL);
    }
    if (cancel_if_queued(request))
        time_out(request, "queued");
    else if (now >= deadline + OVERRUN)
        abandon(request);
    return now;
}
