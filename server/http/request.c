#include "server/http/request.h"

#include <stdlib.h>
#include <string.h>

#include "ops/core/parallel.h"
#include "server/http/body.h"
#include "server/http/dispatch.h"
#include "server/http/head.h"
#include "server/http/reply.h"
#include "server/observe/access_log.h"
#include "server/observe/metrics.h"

/* Never sent: they stand in logs and metrics for requests that got no reply. */
enum { STATUS_TOO_SLOW = 408, STATUS_CLIENT_LEFT = 499 };

server_request *server_request_new(server_connection *connection, const char *target)
{
    server_loop *loop = connection->loop;
    server_request *request = loop->spare_request ? loop->spare_request : malloc(sizeof *request);
    if (!request)
        return nullptr;
    loop->spare_request = nullptr;
    memset(request, 0, offsetof(server_request, room));
    request->server = loop->server;
    request->loop = loop;
    request->connection = connection;
    request->started_at = loop->now;
    request->account = server_account_of(&loop->server->budget, connection->deadline);
    request->arena.memory = &request->account.memory;
    request->arena.next = request->room;
    request->arena.end = request->room + sizeof request->room;
    request->exchange.service = &loop->server->service;
    request->exchange.arena = &request->arena;
    request->exchange.deadline = connection->deadline;
    request->target = ops_arena_text(&request->arena, target, strlen(target));
    loop->server->requests_in_flight++;
    return connection->request = request;
}

void server_request_free(server_request *request)
{
    api_end(&request->exchange);
    ops_arena_clear(&request->arena);
    server_upload_free(&request->upload, &request->account);
    server_account_close(&request->account);
    request->server->requests_in_flight--;
    if (request->loop->spare_request)
        free(request);
    else
        request->loop->spare_request = request;
}

void server_request_refuse(server_request *request)
{
    api_reply_problem(&request->exchange);
    request->is_answered = true;
    server_upload_free(&request->upload, &request->account);
    server_account_close(&request->account);
}

void server_request_yield(server_request *request)
{
    api_fail(&request->exchange.problem, API_BUSY, nullptr,
             "an older request needs the memory that this one held; try again shortly");
    server_request_refuse(request);
}

void *server_on_request_line(void *, const char *target, struct MHD_Connection *http)
{
    server_connection *connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    server_connection_begin(connection);
    server_request_new(connection, target ? target : "");
    return connection;
}

/* libmicrohttpd closes the connection after a reply made here, so most wait for the last call. */
static bool on_head(server_request *request, const char *method)
{
    server_connection_set_busy(request->connection, true);
    request->stage = SERVER_READING_BODY;
    if (server_read_head(request, method))
        return true;
    server_request_refuse(request);
    bool is_skippable = request->exchange.problem.kind != API_INVALID_HTTP &&
                        !request->is_chunked && !request->headers.expect &&
                        request->declared_size <= SERVER_MAX_SKIPPED_BODY;
    return is_skippable || server_send_reply(request);
}

static bool on_whole_request(server_request *request)
{
    if (request->stage == SERVER_READING_BODY) {
        request->connection->has_unread_input = false;
        server_connection_set_busy(request->connection, true);
        request->stage = SERVER_READ;
        if (!request->is_answered && !server_end_body(request))
            server_request_refuse(request);
    }
    server_dispatch(request);
    return request->stage == SERVER_WORKING || server_send_reply(request);
}

enum MHD_Result server_on_request(void *, struct MHD_Connection *, const char *, const char *method,
                                  const char *, const char *piece, size_t *piece_size,
                                  void **context)
{
    server_connection *connection = *context;
    server_request *request = connection->request;
    server_connection_note_call(connection);
    if (!request || connection->is_cut)
        return MHD_NO;
    bool goes_on = request->stage == SERVER_READING_HEAD ? on_head(request, method)
                   : *piece_size ? server_read_body(request, piece, piece_size)
                                 : on_whole_request(request);
    return goes_on ? MHD_YES : MHD_NO;
}

void server_on_request_end(void *, struct MHD_Connection *, void **context,
                           enum MHD_RequestTerminationCode)
{
    server_connection *connection = *context;
    server_request *request = connection->request;
    if (request) {
        if (!request->status && request->stage != SERVER_READING_HEAD) {
            request->status = connection->is_cut ? STATUS_TOO_SLOW : STATUS_CLIENT_LEFT;
            server_metrics_count(request, ops_now());
        }
        if (request->status && request->server->access_log)
            server_access_log_add(request->server->access_log, request);
        server_request_free(request);
    }
    server_connection_end(connection);
}

int64_t server_request_tend(server_request *request)
{
    server_connection *connection = request->connection;
    if (request->stage == SERVER_WORKING)
        return server_tend_work(request);
    if (request->stage == SERVER_READ) /* about to be answered */
        return request->loop->now;
    if (request->loop->now >= connection->deadline && request->stage != SERVER_PAUSED) {
        server_connection_cut(connection);
        return NEVER;
    }
    bool has_body_to_come =
        request->stage == SERVER_READING_BODY || request->stage == SERVER_PAUSED;
    int64_t due = has_body_to_come ? server_tend_body(request) : NEVER;
    return MIN(due, connection->deadline);
}
