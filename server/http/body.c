#include "server/http/body.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "server/http/reply.h"

/* A body up to this size goes in the request's own room. */
constexpr size_t TINY_BODY = 4 * KIB;
constexpr int64_t STALL = 100 * MILLISECOND;
/* After a second, an upload slower than this many bytes a second counts as idle. */
constexpr size_t DRIBBLE_RATE = KIB;

static bool is_tiny(const server_request *request)
{
    return !request->is_chunked && request->declared_size <= TINY_BODY;
}

static bool check_size(server_request *request, uint64_t size)
{
    size_t limit = request->server->options->max_body;
    return size <= limit ||
           api_fail(&request->exchange.problem, API_BODY_TOO_LARGE, nullptr,
                    "the body is %s%" PRIu64 " bytes, but the limit (--max-body) is %zu",
                    request->is_chunked ? "at least " : "", size, limit);
}

static bool check_memory(server_request *request)
{
    server_budget *budget = &request->server->budget;
    request->account.expects_much = request->declared_size > budget->small;
    size_t most = request->account.expects_much ? server_budget_ceiling(budget) : SIZE_MAX;
    return request->declared_size <= most ||
           api_fail(&request->exchange.problem, API_BODY_TOO_LARGE, nullptr,
                    "the body is %" PRIu64 " bytes, but --memory leaves a request %zu",
                    request->declared_size, most);
}

bool server_begin_body(server_request *request)
{
    if (!check_size(request, request->declared_size) || !check_memory(request))
        return false;
    /* Raw v2 tensors follow a header of any length; aligned, they are used where they lie. */
    const char *header_length = request->exchange.request.inference_header_length;
    if (header_length)
        request->body_gap = -strtoull(header_length, nullptr, 10) % OPS_ALIGNMENT;
    const server_options *options = request->server->options;
    size_t most =
        request->is_chunked ? MIN(options->max_body, options->memory) : request->declared_size;
    request->upload = (server_upload){.expected = request->body_gap + most,
                                      .is_exact = !request->is_chunked,
                                      .size = request->body_gap};
    return true;
}

static bool place_tiny_body(server_request *request)
{
    size_t size = request->body_gap + request->declared_size + API_BODY_PADDING;
    char *place = ops_arena_alloc(&request->arena, size);
    if (!place)
        return api_fail_memory(&request->exchange);
    request->exchange.request.body = place + request->body_gap;
    return true;
}

static bool store(server_request *request, const char *piece, size_t size)
{
    api_request *stored = &request->exchange.request;
    if (!check_size(request, request->received_size + size))
        return false;
    if (is_tiny(request)) {
        if (!stored->body && !place_tiny_body(request))
            return false;
        memcpy(stored->body + request->received_size, piece, size);
        return true;
    }
    ops_error error;
    if (!server_upload_append(&request->upload, &request->account, piece, size, &error))
        return api_fail_with(&request->exchange.problem, &error, nullptr);
    stored->body = request->upload.data + request->body_gap;
    return true;
}

static void pause_upload(server_request *request)
{
    request->stage = SERVER_PAUSED;
    server_connection_set_busy(request->connection, true);
    server_connection_suspend(request->connection);
    server_loop_sweep_by(request->loop, request->loop->now + 10 * MILLISECOND);
}

bool server_read_body(server_request *request, const char *piece, size_t *size)
{
    server_connection_note_progress(request->connection);
    if (!request->is_answered && !store(request, piece, *size)) {
        if (request->exchange.problem.kind == API_BUSY &&
            server_account_may_retry(&request->account)) {
            pause_upload(request);
            return true;
        }
        server_request_refuse(request);
    }
    request->received_size += *size;
    *size = 0;
    bool has_much_to_come = request->is_chunked || request->declared_size - request->received_size >
                                                       SERVER_MAX_SKIPPED_BODY;
    if (request->is_answered && has_much_to_come) {
        server_interrupt_with_reply(request);
        return false;
    }
    return true;
}

bool server_end_body(server_request *request)
{
    api_request *stored = &request->exchange.request;
    if (!stored->body && !place_tiny_body(request))
        return false;
    stored->body_size = request->received_size;
    memset(stored->body + stored->body_size, 0, API_BODY_PADDING);
    return true;
}

int64_t server_tend_body(server_request *request)
{
    int64_t now = request->loop->now, age = now - request->started_at;
    if (request->upload.data && server_account_should_yield(&request->account))
        server_request_yield(request);
    if (request->stage == SERVER_PAUSED) {
        request->stage = SERVER_READING_BODY;
        MHD_resume_connection(request->connection->http);
        return now;
    }
    if (request->upload.data && (age > SECOND || now - request->connection->active_at >= STALL))
        server_upload_trim(&request->upload, &request->account);
    bool is_dribbling =
        age > SECOND && request->received_size / DRIBBLE_RATE < (uint64_t)(age / SECOND);
    bool has_stopped = now - request->connection->active_at > 5 * SECOND;
    server_connection_set_busy(request->connection, !is_dribbling && !has_stopped);
    return now + (request->upload.data ? STALL : SECOND);
}
