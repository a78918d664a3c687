/* Who may ask: API keys, and browsers' origins. The checks fill the exchange's `problem`. */
#pragma once

#include "server/http/request.h"

/* Whether the text of --api-key-file holds one. */
bool server_has_key(const char *keys);

bool server_check_key(server_request *request);

/* Also sets `has_allowed_origin`, if the reply needs CORS headers. */
bool server_check_origin(server_request *request);
