#include "server/observe/health.h"

#include <string.h>

#include "server/http/request.h"

static bool reply_json(api_exchange *exchange, const char *text)
{
    return api_reply_bytes(exchange, "application/json", (api_bytes){text, strlen(text)});
}

bool server_health(api_exchange *exchange)
{
    return reply_json(exchange, "{\"live\":true}");
}

bool server_readiness(api_exchange *exchange)
{
    const char *reason = server_why_not_ready(server_request_of(exchange)->server);
    if (reason)
        return api_fail(&exchange->problem, API_NOT_READY, nullptr, "%s", reason);
    return reply_json(exchange, "{\"ready\":true}");
}
