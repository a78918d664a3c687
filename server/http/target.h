/* The path and query of a request, read from the text as sent: libmicrohttpd's own reading cuts
 * them at %00, and cannot tell %2F from a slash. */
#pragma once

#include "api/exchange.h"

enum { SERVER_MAX_SEGMENTS = 8 };

/* Percent-decoded, with no empty segments. */
typedef struct {
    const char *segments[SERVER_MAX_SEGMENTS];
    int count; /* SERVER_MAX_SEGMENTS stands for any more, too */
} server_path;

/* Fills `path` and the exchange's query, from its arena. */
bool server_read_target(api_exchange *exchange, const char *target, server_path *path);
