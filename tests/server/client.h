/* A server in this process, and a client that talks to it over loopback. */
#pragma once

#include "server/server.h"
#include "tests/support/test.h"

#define GATHER_BODY                                                                         \
    "{\"inputs\": {\"input\": [[1, 2], [3, 4]], \"index\": [[0, 0], [1, 0]]}, \"params\": " \
    "{\"dim\": 1}}"
#define GATHER_ANSWER                                                                      \
    "{\"op\":\"gather\",\"backend\":\"cpu\",\"outputs\":{\"output\":{\"dtype\":\"int64\"," \
    "\"shape\":"                                                                           \
    "[2,2],\"data\":[1,1,4,3]}}}"

/* `flags` has spaces between its words. The result lasts until the next call; nullptr if refused.
 */
const server_options *test_options(const char *flags);

/* On a free port. */
server *test_server(const char *flags);

typedef struct {
    int status;              /* 0 if the connection closed without a whole reply */
    const char *head, *body; /* these last until the next request */
} test_reply;

int test_connect(const server *running);

/* Sends `body`, with spaces after it up to `size` bytes. */
test_reply test_ask(int fd, const char *method, const char *path, const char *body, size_t size);
