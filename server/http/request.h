/* A request's life, from its first line to the last byte of its reply. All but `job` runs on the
 * connection's loop. */
#pragma once

#include "server/memory/upload.h"
#include "server/net/connection.h"

typedef enum {
    SERVER_READING_HEAD,
    SERVER_READING_BODY,
    SERVER_PAUSED,  /* suspended in mid-body, for want of memory */
    SERVER_WORKING, /* suspended; a worker owns the exchange, arena and account */
    SERVER_READ,    /* whole, and back on the loop */
    SERVER_REPLYING,
} server_stage;

/* The headers that the server reads itself. They are libmicrohttpd's, so workers may not. */
typedef struct {
    const char *host, *origin, *referer, *user_agent, *authorization, *request_id, *expect;
    const char *content_length, *transfer_encoding, *preflight_method, *preflight_headers;
} server_headers;

enum {
    SERVER_MAX_ID = 128,
    SERVER_REQUEST_ROOM = 16 * KIB,
    /* So much of a refused body is read and dropped, which keeps the connection open. */
    SERVER_MAX_SKIPPED_BODY = 64 * KIB,
};

typedef struct server_request {
    server *server;
    server_loop *loop;
    server_connection *connection; /* nullptr if it was answered 504 and left to its worker */
    server_stage stage;
    int64_t started_at;

    char method[16];
    const char *target; /* as sent; nullptr if there was no memory for it */
    server_headers headers;
    const struct server_route *route; /* or nullptr */
    bool is_preflight, has_allowed_origin;
    char id[SERVER_MAX_ID + 1];

    bool is_chunked;
    uint64_t declared_size, received_size;
    size_t body_gap; /* before the body, to align the tensors in it */
    server_upload upload;

    bool has_begun, is_answered; /* api_begin has been called; the exchange has its reply */
    api_exchange exchange;
    ops_arena arena;
    server_account account;

    server_job job;
    server_lane lane;
    server_mail handed_back;

    int status; /* 0 until a reply is sent */
    uint64_t reply_size;

    /* The arena's first bytes, so that a small request takes no lock. */
    alignas(16) char room[SERVER_REQUEST_ROOM];
} server_request;

/* libmicrohttpd's MHD_OPTION_URI_LOG_CALLBACK, its handler, and MHD_OPTION_NOTIFY_COMPLETED. */
void *server_on_request_line(void *unused, const char *target, struct MHD_Connection *http);
enum MHD_Result server_on_request(void *unused, struct MHD_Connection *http, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **context);
void server_on_request_end(void *unused, struct MHD_Connection *http, void **context,
                           enum MHD_RequestTerminationCode reason);

/* Enforces its deadline and its share of memory. Returns when to look again. */
int64_t server_request_tend(server_request *request);

/* ---- Within http/ ---- */

/* Becomes the connection's request. nullptr if malloc fails. */
server_request *server_request_new(server_connection *connection, const char *target);
void server_request_free(server_request *request);

/* Makes the exchange's `problem` the reply, and lets go of the body. */
void server_request_refuse(server_request *request);

/* Refuses it so that an older request can have its memory. */
void server_request_yield(server_request *request);

static inline server_request *server_request_of(api_exchange *exchange)
{
    return CONTAINER_OF(exchange, server_request, exchange);
}
