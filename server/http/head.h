/* The request line and headers. */
#pragma once

#include "server/http/request.h"

/* Finds the route, fills the exchange's `request` but for the body, and makes every check that
 * needs no body. False with the exchange's `problem` filled. */
bool server_read_head(server_request *request, const char *method);

/* Without the white space around it. */
api_bytes server_trimmed(const char *text, size_t size);
