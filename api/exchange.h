/* One request and its reply: all that the server knows of this layer.
 *
 * The server routes a request to an endpoint and calls api_begin. That answers it, or decodes and
 * checks a call; the server then picks a thread by the call's cost, and calls api_finish there. */
#pragma once

#include "api/problem.h"
#include "ops/core/arena.h"

/* This many zero bytes follow a body, so that readers may load past its end. */
enum { API_BODY_PADDING = 64 };

typedef struct {
    const char *data;
    size_t size;
} api_bytes;

/* Percent-decoded, each with a NUL after it. `value.data` is nullptr if there was no "=". */
typedef struct {
    api_bytes key, value;
} api_query_item;

typedef struct {
    const char *name; /* the op or model in the path */
    const api_query_item *query;
    int query_count;
    /* Header values, or nullptr. */
    const char *content_type, *content_encoding, *accept, *inference_header_length;
    char *body; /* aligned to OPS_ALIGNMENT; decoders may write to it */
    size_t body_size;
} api_request;

/* The body is the pieces in order. They are static or lie in the exchange's arena. */
typedef struct {
    int status;
    const char *content_type;
    const api_bytes *pieces;
    int piece_count;
    size_t inference_header_length; /* for that header; 0 for none */
} api_reply;

/* What outlives requests. */
typedef struct {
    size_t max_body;
    struct api_backends *backends; /* nullptr: only cpu */
    struct api_models *models;     /* nullptr: none */
} api_service;

typedef struct {
    /* Set by the server. */
    const api_service *service;
    api_request request;
    ops_arena *arena;
    int64_t deadline; /* as in ops_call */
    bool speaks_v2;   /* errors are {"error": text} */

    /* For the server. */
    api_reply reply;
    int64_t cost; /* of api_finish, as in ops_call; INT64_MAX if it may wait for a driver */
    /* For metrics and logs: the server's own names, valid until api_end, never request text. */
    const char *op_label, *backend_label;
    int64_t decode_ns, run_ns, encode_ns;

    struct api_call *call;
    api_problem problem;
    /* A refusal's reply lies here, since lack of memory may be its cause. */
    api_bytes refusal;
    char refusal_text[2048];
} api_exchange;

/* Sets `reply`, or leaves a checked `call`, or fills `problem` and returns false. */
typedef bool api_endpoint(api_exchange *exchange);

/* True if the reply is ready, a refusal included; false if api_finish must follow. */
bool api_begin(api_exchange *exchange, api_endpoint *endpoint);
void api_finish(api_exchange *exchange);

/* Drops what the exchange holds outside its arena. Called once, whatever came before. */
void api_end(api_exchange *exchange);

/* Makes `problem` the reply. It needs no memory from the arena. */
void api_reply_problem(api_exchange *exchange);

/* Makes a 200 reply of one piece. */
bool api_reply_bytes(api_exchange *exchange, const char *content_type, api_bytes body);

/* Reports the arena's last failure, and returns false. */
bool api_fail_memory(api_exchange *exchange);
