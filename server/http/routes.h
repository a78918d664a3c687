/* The table of routes. */
#pragma once

#include "server/http/request.h"
#include "server/http/target.h"

typedef struct server_route {
    const char *method;  /* "GET", which includes HEAD, or "POST" */
    const char *pattern; /* "{name}" matches any one segment */
    api_endpoint *endpoint;
    bool is_open;       /* needs no key */
    bool needs_models;  /* waits until they have loaded */
    bool needs_drivers; /* its endpoint waits for those that are starting */
    bool is_slow;       /* its endpoint belongs on a worker, however small the body */
} server_route;

/* Sets the request's `route` to the one for its path, preferring one that takes its method. */
void server_find_route(server_request *request, server_path *path);

/* Refuses a request that has no route or the wrong method, and answers OPTIONS. */
bool server_check_route(server_request *request, const server_path *path);

/* For an Allow header: the methods that the path of `route` takes. */
const char *server_allowed_methods(const server_route *route);
