/* The listening socket, which the first loop looks after. libmicrohttpd is given connections once
 * they are accepted: left to itself, it spreads them unevenly and goes deaf at its limit. */
#pragma once

#include "server/server.h"

typedef struct {
    int fd;             /* -1 once closed, and in other loops */
    int64_t resumes_at; /* while it is not watched; otherwise NEVER */
    int64_t closes_at;  /* NEVER until a drain */
} server_listener;

/* Also sets the server's `url` and `is_loopback`. False, with the reason on standard error. */
bool server_listener_open(struct server_loop *loop);

/* Shares out the connections that are waiting. */
void server_listener_accept(struct server_loop *loop);

/* Does what is due, a drain's steps included, and returns when it next has something to do. */
int64_t server_listener_tend(struct server_loop *loop);
