/* A client's connection: its deadline, its place in line to be dropped, and how it closes. */
#pragma once

#include "server/net/loop.h"
#include "server/net/socket.h"

typedef struct server_connection {
    server_loop *loop;
    int fd;
    server_address peer;
    struct MHD_Connection *http;    /* nullptr while it lingers */
    struct server_request *request; /* or nullptr between requests */

    int64_t deadline;
    int64_t active_at;   /* when it was last seen to make progress */
    int64_t idle_since;  /* its place in the loop's `idle` */
    bool is_busy;        /* in the loop's `busy` instead */
    bool has_first_byte; /* of a request whose first line has yet to end */
    bool has_unread_input;
    bool was_suspended;        /* since the handler was last called */
    bool is_watched, is_armed; /* in the loop's epoll set, and due to report there */
    bool has_hung_up;          /* the client has closed its side */
    bool is_cut;               /* we have, and libmicrohttpd has yet to notice */

    server_mail arrival;
    TAILQ_ENTRY(server_connection) link;
} server_connection;

/* From the listener's thread; `loop` must then open `arrival`. nullptr if malloc fails. */
server_connection *server_connection_new(server_loop *loop, int fd, const server_address *peer);
void server_connection_adopt(server_mail *arrival);

/* libmicrohttpd's MHD_OPTION_NOTIFY_CONNECTION. */
void server_on_connection(void *owner, struct MHD_Connection *http, void **context,
                          enum MHD_ConnectionNotificationCode change);

/* Starts the clock for a request, unless its first byte already has. */
void server_connection_begin(server_connection *connection);
void server_connection_end(server_connection *connection);

/* A busy connection is never dropped to make room for another. */
void server_connection_set_busy(server_connection *connection, bool is_busy);
void server_connection_note_progress(server_connection *connection);

/* In place of MHD_suspend_connection. The handler must note each call that it gets. */
void server_connection_suspend(server_connection *connection);
void server_connection_note_call(server_connection *connection);

/* Disconnects. It must not be suspended. */
void server_connection_cut(server_connection *connection);

/* For the loop: an event from its epoll set; what is due; dropping the idle at the limit. */
void server_connection_notice(server_connection *connection, uint32_t events);
void server_connections_tend(server_loop *loop);
void server_connections_relieve(server_loop *loop);
