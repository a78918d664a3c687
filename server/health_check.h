/* `opserve --health-check`, for images that have no curl. */
#pragma once

#include "server/options.h"

/* Whether the server started with these options answers 200 at /readyz. If not, says why. */
bool server_check_health(const server_options *options);
