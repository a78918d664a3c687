#include "server/http/dispatch.h"

#include <string.h>

#include "server/http/head.h"
#include "server/http/routes.h"

/* Each of these holds up the loop's other clients for about a millisecond at most. */
#define MAX_INLINE_BODY (256 * KIB)
#define MAX_INLINE_COST (500 * MICROSECOND)

/* How long a worker gets, past the deadline, to reach the end of its chunk. */
#define OVERRUN (50 * MILLISECOND)
#define YIELD_CHECK_INTERVAL (50 * MILLISECOND)

static bool waits_for_driver(const server_request *request)
{
    return request->has_begun && request->exchange.cost == INT64_MAX;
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
    if (!request->has_begun) {
        begin(request);
        if (request->is_answered || waits_for_driver(request))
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
    server *self = request->server;
    request->workers = waits_for_driver(request) ? &self->waiting : &self->computing;
    request->job = (server_job){work, hand_back};
    request->handed_back.open = take_back;
    request->account.may_block = true;
    if (server_workers_submit(request->workers, &request->job)) {
        request->stage = SERVER_WORKING;
        MHD_suspend_connection(request->connection->http);
        server_loop_sweep_by(request->loop, request->loop->now + YIELD_CHECK_INTERVAL);
        return;
    }
    request->account.may_block = false;
    api_fail(&request->exchange.problem, API_BUSY, NULL, "no thread could be started for the work");
    server_request_refuse(request);
}

static bool is_cheap_to_begin(const server_request *request)
{
    /* A compressed body may be a thousand times its size. */
    return request->received_size <= MAX_INLINE_BODY &&
           !request->exchange.request.content_encoding && !request->route->is_slow;
}

void server_dispatch(server_request *request)
{
    if (!request->is_answered && !request->has_begun && is_cheap_to_begin(request))
        begin(request);
    if (request->is_answered)
        return;
    if (request->has_begun && request->exchange.cost <= MAX_INLINE_COST)
        finish(request);
    else
        hand_over(request);
}

static void time_out(server_request *request, const char *doing)
{
    api_fail(&request->exchange.problem, API_TIMEOUT, NULL,
             "the request was still %s at its deadline of %g s (--timeout)", doing,
             (double)request->server->options->timeout / SECOND);
    server_request_refuse(request);
    resume(request);
}

/* Some work cannot be stopped. Its request is left to the worker, and a double answers for it. */
static void abandon(server_request *request)
{
    server_request *stand_in = server_request_new(request->connection, request->target);
    if (!stand_in)
        return;
    server_read_head(stand_in, request->method);
    memcpy(stand_in->id, request->id, sizeof request->id);
    stand_in->started_at = request->started_at;
    stand_in->received_size = request->received_size;
    request->connection = NULL;
    time_out(stand_in, "running");
}

int64_t server_tend_work(server_request *request)
{
    int64_t now = request->loop->now, deadline = request->connection->deadline;
    if (now < deadline) {
        if (server_account_should_yield(&request->account) &&
            server_workers_cancel(request->workers, &request->job)) {
            server_request_yield(request);
            resume(request);
        }
        return MIN(deadline, now + YIELD_CHECK_INTERVAL);
    }
    if (server_workers_cancel(request->workers, &request->job))
        time_out(request, "queued");
    else if (now >= deadline + OVERRUN)
        abandon(request);
    return now;
}
