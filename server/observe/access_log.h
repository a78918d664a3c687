/* A JSON line for each request. A thread of its own writes them, so that a stalled reader costs
 * lines and never requests. */
#pragma once

#include "server/http/request.h"

typedef struct server_access_log server_access_log;

server_access_log *server_access_log_open(int fd); /* nullptr if memory or threads run out */
void server_access_log_add(server_access_log *log, const server_request *request);
uint64_t server_access_log_dropped(server_access_log *log);

/* Writes what is left, if `fd` takes it within a second. Takes nullptr. */
void server_access_log_close(server_access_log *log);
