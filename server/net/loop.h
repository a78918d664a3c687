/* An I/O thread: one libmicrohttpd daemon, run from an event loop of our own. */
#pragma once

#include <microhttpd.h>

#include "server/net/listener.h"

/* Something for a loop to do on its own thread. */
typedef struct server_mail {
    void (*open)(struct server_mail *mail);
    struct server_mail *next;
} server_mail;

typedef TAILQ_HEAD(, server_connection) server_connection_list;

typedef struct server_loop {
    /* For any thread. */
    server *server;
    _Atomic(server_mail *) mail; /* newest first */
    int doorbell;
    atomic_int connection_count;
    _Atomic int64_t longest_idle_since; /* or NEVER */

    /* For its own. */
    pthread_t thread;
    bool is_running;
    int epoll;
    struct MHD_Daemon *daemon;
    server_listener listener;
    int64_t now; /* when this turn began */
    int64_t sweeps_at;
    server_connection_list idle; /* those that may be dropped, the longest idle first */
    server_connection_list busy;
    struct server_connection *adopting;
    struct server_request *spare_request;
    uint64_t id_prefix, id_count;
    char padding[OPS_ALIGNMENT]; /* keeps the next loop off these cache lines */
} server_loop;

/* Listens and starts the threads. False, with the reason on standard error. */
bool server_loops_start(server *self);

/* Returns once every connection has been served and closed. */
void server_loops_drain(server *self);

/* After the drain, and once workers have handed everything back. */
void server_loops_free(server *self);

/* These two are for any thread. */
void server_loop_post(server_loop *loop, server_mail *mail);
void server_loop_wake(server_loop *loop);

/* Has the loop look over its connections by then. */
static inline void server_loop_sweep_by(server_loop *loop, int64_t time)
{
    loop->sweeps_at = MIN(loop->sweeps_at, time);
}
