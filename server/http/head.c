#include "server/http/head.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "server/http/body.h"
#include "server/http/guard.h"
#include "server/http/routes.h"
#include "server/http/target.h"

/* ---- Headers ---- */

api_bytes server_trimmed(const char *text, size_t size)
{
    while (size && strchr(" \t\r", text[size - 1]))
        size--;
    while (size && strchr(" \t", *text))
        text++, size--;
    return (api_bytes){text, size};
}

typedef struct {
    const char *name;
    size_t length;
    size_t offset;
    bool must_agree; /* if repeated; otherwise the first counts */
} known_header;

#define OURS(name, member) name, sizeof name - 1, offsetof(server_request, headers.member)
#define API(name, member) name, sizeof name - 1, offsetof(server_request, exchange.request.member)

static const known_header known_headers[] = {
    {OURS("Host", host), true},
    {OURS("Content-Length", content_length), true},
    {API("Content-Type", content_type)},
    {API("Accept", accept)},
    {OURS("User-Agent", user_agent)},
    {OURS("Authorization", authorization), true},
    {OURS("Transfer-Encoding", transfer_encoding), true},
    {API("Content-Encoding", content_encoding), true},
    {API("Inference-Header-Content-Length", inference_header_length), true},
    {OURS("X-Request-Id", request_id)},
    {OURS("Expect", expect)},
    {OURS("Origin", origin), true},
    {OURS("Referer", referer)},
    {OURS("Access-Control-Request-Method", preflight_method)},
    {OURS("Access-Control-Request-Headers", preflight_headers)},
};

typedef struct {
    server_request *request;
    bool is_sound;
} header_scan;

/* libmicrohttpd's own lookup would hide a second, different value. */
static enum MHD_Result note_header(void *context, enum MHD_ValueKind, const char *name,
                                   size_t length, const char *value, size_t)
{
    header_scan *scan = context;
    api_problem *problem = &scan->request->exchange.problem;
    if (length && (name[length - 1] == ' ' || name[length - 1] == '\t'))
        scan->is_sound = api_fail(problem, API_INVALID_HTTP, nullptr,
                                  "the header \"%.64s\" has a space before its colon", name);
    for (int i = 0; i < COUNT_OF(known_headers); i++) {
        const known_header *known = &known_headers[i];
        if (length != known->length || strcasecmp(name, known->name) != 0)
            continue;
        const char **slot = (const char **)((char *)scan->request + known->offset);
        if (!*slot)
            *slot = value;
        else if (known->must_agree && strcmp(*slot, value) != 0)
            scan->is_sound = api_fail(problem, API_INVALID_HTTP, nullptr,
                                      "%s is given twice, as \"%.64s\" and \"%.64s\"", known->name,
                                      *slot, value);
        break;
    }
    return MHD_YES;
}

static bool read_headers(server_request *request)
{
    header_scan scan = {request, true};
    MHD_get_connection_values_n(request->connection->http, MHD_HEADER_KIND, note_header, &scan);
    return scan.is_sound;
}

/* A worker may outlive the connection, so the API layer gets copies, without the trailing spaces
 * that older versions of libmicrohttpd leave. */
static bool copy_api_headers(api_exchange *exchange)
{
    api_request *request = &exchange->request;
    const char **values[] = {&request->content_type, &request->content_encoding, &request->accept,
                             &request->inference_header_length};
    for (int i = 0; i < COUNT_OF(values); i++) {
        if (!*values[i])
            continue;
        api_bytes value = server_trimmed(*values[i], strlen(*values[i]));
        if (!(*values[i] = ops_arena_text(exchange->arena, value.data, value.size)))
            return api_fail_memory(exchange);
    }
    return true;
}

static bool read_framing(server_request *request)
{
    const char *length = request->headers.content_length;
    const char *coding = request->headers.transfer_encoding;
    api_problem *problem = &request->exchange.problem;
    if (coding && length)
        return api_fail(problem, API_INVALID_HTTP, nullptr,
                        "a request may have Content-Length or Transfer-Encoding, not both");
    if (coding && strcasecmp(coding, "chunked") != 0)
        return api_fail(problem, API_INVALID_HTTP, nullptr,
                        "Transfer-Encoding is \"%.64s\", but only chunked is read", coding);
    request->is_chunked = coding;
    request->declared_size = length ? strtoull(length, nullptr, 10) : 0;
    return true;
}

/* ---- The request's id ---- */

static char *put_hex(char *at, uint64_t value)
{
    for (int shift = 60; shift >= 0; shift -= 4)
        *at++ = "0123456789abcdef"[value >> shift & 15];
    return at;
}

/* The client's, if it is safe to repeat in a header and a log; otherwise a new one. */
static void set_id(server_request *request)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                  "0123456789-_.:/+=@";
    const char *given = request->headers.request_id;
    size_t length = given ? strspn(given, allowed) : 0;
    if (length && length <= SERVER_MAX_ID && !given[length])
        memcpy(request->id, given, length);
    else
        put_hex(put_hex(request->id, request->loop->id_prefix), ++request->loop->id_count);
}

/* ---- Admission ---- */

/* Probes and scrapes matter most when the server is full, and a GET is over at once. */
static bool check_room(server_request *request)
{
    server *self = request->server;
    int limit = self->options->max_connections;
    return self->busy_connections <= limit || strcmp(request->route->method, "GET") == 0 ||
           api_fail(&request->exchange.problem, API_BUSY, nullptr,
                    "all %d connections (--max-connections) are busy; try again shortly", limit);
}

bool server_read_head(server_request *request, const char *method)
{
    api_exchange *exchange = &request->exchange;
    memcpy(request->method, method, strnlen(method, sizeof request->method - 1));
    bool has_sound_headers = read_headers(request) && read_framing(request);
    set_id(request);

    server_path path;
    if (!request->target)
        return api_fail_memory(exchange);
    if (!server_read_target(exchange, request->target, &path))
        return false;
    server_find_route(request, &path);
    return has_sound_headers && server_check_origin(request) && server_check_key(request) &&
           server_check_route(request, &path) && check_room(request) &&
           copy_api_headers(exchange) && server_begin_body(request);
}
