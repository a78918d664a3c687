/* The running server.
 *
 * Each of --threads loops owns some connections, and answers the cheap requests on them itself.
 * It hands the rest to workers, which hand them back for the loop to send. */
#pragma once

#include <stdatomic.h>

#include "api/exchange.h"
#include "server/memory/budget.h"
#include "server/options.h"
#include "server/workers.h"

/* Each lane has its own workers, so that no request queues behind a slower kind. */
typedef enum {
    SERVER_BRIEF,
    SERVER_LONG,
    SERVER_WAITING, /* for a driver, or for models to load */
    SERVER_LANE_COUNT,
} server_lane;

typedef struct server {
    const server_options *options;
    api_service service;
    char url[320];

    /* The contents of the files that the options name, or nullptr. */
    char *api_keys, *tls_cert, *tls_key;
    bool is_loopback;

    server_budget budget;
    server_workers lanes[SERVER_LANE_COUNT];
    struct server_drivers *drivers;
    struct server_models *models;
    struct server_metrics *metrics;
    struct server_access_log *access_log; /* or nullptr */

    struct server_loop *loops;
    int loop_count;
    atomic_int open_connections, busy_connections, requests_in_flight;
    atomic_bool is_draining;
    _Atomic int64_t closes_idle_at; /* NEVER, until the listener has closed */
} server;

/* Listens, and loads models and starts drivers in the background. `options` must outlive it.
 * nullptr, with the reason on standard error, if it cannot. */
server *server_start(const server_options *options);

/* Why it should not be sent work, or nullptr if it is ready. */
const char *server_why_not_ready(const server *self);

/* Gives back memory that has gone unused. To be called about once a second. */
void server_tidy(server *self);

/* Stops listening, answers every request that has been sent, and frees the server. */
void server_stop(server *self);
