#include "server/http/reply.h"

#include <gnutls/gnutls.h>
#include <inttypes.h>
#include <string.h>

#include "ops/core/parallel.h"
#include "server/http/routes.h"
#include "server/observe/metrics.h"

/* One buffer leaves with its headers in one system call; pieces do not. */
constexpr size_t MAX_JOINED_SIZE = 64 * KIB;
/* libmicrohttpd copies the list of pieces into the connection's pool. */
enum { MAX_LISTED_PIECES = 256 };
/* A reply that is ready at the deadline, such as a 504, still gets this long to leave. */
constexpr int64_t SENDING_GRACE = 250 * MILLISECOND;

/* ---- The body ---- */

typedef struct {
    const api_bytes *piece, *end;
    size_t offset;
} piece_reader;

static ssize_t read_pieces(void *context, uint64_t, char *buffer, size_t size)
{
    piece_reader *reader = context;
    size_t filled = 0;
    while (filled < size && reader->piece < reader->end) {
        size_t count = MIN(size - filled, reader->piece->size - reader->offset);
        if (count)
            memcpy(buffer + filled, reader->piece->data + reader->offset, count);
        filled += count;
        if ((reader->offset += count) == reader->piece->size)
            reader->piece++, reader->offset = 0;
    }
    return (ssize_t)filled;
}

static struct MHD_Response *from_buffer(const char *data, size_t size)
{
    return MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_PERSISTENT);
}

static struct MHD_Response *from_list(const api_reply *reply)
{
    struct MHD_IoVec list[MAX_LISTED_PIECES];
    for (int i = 0; i < reply->piece_count; i++)
        list[i] = (struct MHD_IoVec){reply->pieces[i].data, reply->pieces[i].size};
    return MHD_create_response_from_iovec(list, reply->piece_count, nullptr, nullptr);
}

static struct MHD_Response *make_response(server_request *request)
{
    const api_reply *reply = &request->exchange.reply;
    size_t size = request->reply_size;
    if (!size || reply->piece_count == 1)
        return from_buffer(size ? reply->pieces->data : "", size);

    piece_reader reader = {reply->pieces, reply->pieces + reply->piece_count};
    char *joined = size <= MAX_JOINED_SIZE ? ops_arena_alloc(&request->arena, size) : nullptr;
    if (joined)
        return from_buffer(joined, read_pieces(&reader, 0, joined, size));
    if (reply->piece_count <= MAX_LISTED_PIECES)
        return from_list(reply);

    piece_reader *kept = ops_arena_alloc(&request->arena, sizeof *kept);
    if (!kept)
        return nullptr;
    *kept = reader;
    return MHD_create_response_from_callback(size, MAX_JOINED_SIZE, read_pieces, kept, nullptr);
}

/* ---- Headers ---- */

typedef struct {
    struct {
        const char *name, *value;
    } at[16];
    int count;
    char timing[128], inference_header_length[24];
} header_list;

static void add(header_list *headers, const char *name, const char *value)
{
    if (value) {
        headers->at[headers->count].name = name;
        headers->at[headers->count++].value = value;
    }
}

/* Milliseconds to three places. printf would take as long as a small request's kernel. */
static char *put_duration(char *at, const char *label, int64_t nanoseconds)
{
    char digits[24], *end = digits + sizeof digits, *first = end;
    uint64_t rest = (uint64_t)MAX(0, nanoseconds + MICROSECOND / 2) / MICROSECOND;
    for (int place = 0; place < 4 || rest; place++, rest /= 10) {
        if (place == 3)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    return mempcpy(stpcpy(at, label), first, end - first);
}

static void add_call_headers(header_list *headers, const api_exchange *exchange)
{
    if (exchange->call) {
        char *at = put_duration(headers->timing, "decode;dur=", exchange->decode_ns);
        at = put_duration(at, ", run;dur=", exchange->run_ns);
        *put_duration(at, ", encode;dur=", exchange->encode_ns) = '\0';
        add(headers, "Server-Timing", headers->timing);
    }
    if (exchange->reply.inference_header_length) {
        snprintf(headers->inference_header_length, sizeof headers->inference_header_length, "%zu",
                 exchange->reply.inference_header_length);
        add(headers, "Inference-Header-Content-Length", headers->inference_header_length);
    }
}

static bool is_plain_text(const char *text)
{
    const char *at = text;
    while (at && *at >= ' ' && *at <= '~')
        at++;
    return at != text && !*at;
}

static void add_cors_headers(header_list *headers, const server_request *request)
{
    const server_headers *given = &request->headers;
    if (request->server->options->origins.count)
        add(headers, "Vary", "Origin");
    if (!request->has_allowed_origin || !is_plain_text(given->origin))
        return;
    add(headers, "Access-Control-Allow-Origin", given->origin);
    if (request->status != MHD_HTTP_NO_CONTENT) {
        add(headers, "Access-Control-Expose-Headers",
            "X-Request-Id, Server-Timing, Retry-After, Inference-Header-Content-Length");
        add(headers, "Timing-Allow-Origin", given->origin);
        return;
    }
    add(headers, "Access-Control-Allow-Methods", server_allowed_methods(request->route));
    if (is_plain_text(given->preflight_headers))
        add(headers, "Access-Control-Allow-Headers", given->preflight_headers);
    add(headers, "Access-Control-Max-Age", "600");
}

static void list_headers(header_list *headers, const server_request *request, bool must_close)
{
    const server *self = request->server;
    int status = request->status;
    headers->count = 0;
    add(headers, "Content-Type", request->exchange.reply.content_type);
    add(headers, "X-Request-Id", request->id);
    add_call_headers(headers, &request->exchange);
    add_cors_headers(headers, request);
    if (status >= 400) /* it may quote the request */
        add(headers, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED || status == MHD_HTTP_NO_CONTENT)
        add(headers, "Allow", server_allowed_methods(request->route));
    if (status == MHD_HTTP_UNAUTHORIZED)
        add(headers, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        add(headers, "Retry-After", "1");
    if (must_close || self->is_draining || self->busy_connections > self->options->max_connections)
        add(headers, "Connection", "close");
}

/* ---- Sending ---- */

static void start_replying(server_request *request)
{
    const api_reply *reply = &request->exchange.reply;
    int64_t now = ops_now();
    request->stage = SERVER_REPLYING;
    request->status = reply->status;
    for (int i = 0; i < reply->piece_count; i++)
        request->reply_size += reply->pieces[i].size;
    request->connection->deadline = MAX(request->connection->deadline, now + SENDING_GRACE);
    server_metrics_count(request, now);
}

bool server_send_reply(server_request *request)
{
    start_replying(request);
    struct MHD_Response *response = make_response(request);
    if (!response)
        return false;
    header_list headers;
    list_headers(&headers, request, false);
    bool is_whole = true;
    for (int i = 0; is_whole && i < headers.count; i++)
        is_whole = MHD_add_response_header(response, headers.at[i].name, headers.at[i].value);
    is_whole = is_whole && MHD_queue_response(request->connection->http, request->status, response);
    MHD_destroy_response(response);
    return is_whole;
}

void server_interrupt_with_reply(server_request *request)
{
    start_replying(request);
    header_list headers;
    list_headers(&headers, request, true);

    char text[16 * KIB];
    FILE *file = fmemopen(text, sizeof text, "w");
    if (!file)
        return;
    fprintf(file, "HTTP/1.1 %d %s\r\nContent-Length: %" PRIu64 "\r\n", request->status,
            MHD_get_reason_phrase_for(request->status), request->reply_size);
    for (int i = 0; i < headers.count; i++)
        fprintf(file, "%s: %s\r\n", headers.at[i].name, headers.at[i].value);
    fputs("\r\n", file);
    const api_reply *reply = &request->exchange.reply;
    for (int i = 0; i < reply->piece_count; i++)
        fwrite(reply->pieces[i].data, 1, reply->pieces[i].size, file);
    fflush(file);
    long size = ftell(file);
    fclose(file);
    if (size < 0)
        return;

    server_connection *connection = request->connection;
    if (request->server->tls_cert)
        gnutls_record_send(
            MHD_get_connection_info(connection->http, MHD_CONNECTION_INFO_GNUTLS_SESSION)
                ->tls_session,
            text, size);
    else
        send(connection->fd, text, size, MSG_NOSIGNAL);
}
