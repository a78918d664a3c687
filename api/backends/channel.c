#include "api/backends/channel.h"

#include <stdarg.h>
#include <stdio.h>

bool api_fail_driver(api_problem *problem, const api_channel *channel, const char *format, ...)
{
    char what[sizeof problem->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    return api_fail(problem, API_DRIVER_FAILED, nullptr, "driver %s %s", channel->name, what);
}

bool api_converse(api_channel *channel, const char *verb, api_message *message, api_trip *trip,
                  api_problem *problem)
{
    cJSON *request = cJSON_CreateObject();
    api_json_add_int64(request, "protocol", API_DRIVER_PROTOCOL);
    api_json_add_int64(request, "id", ++channel->last_id);
    cJSON_AddStringToObject(request, "verb", verb);
    message->head = request;
    if (!api_write_message(message, "request", trip->arena, &trip->request))
        return api_fail_with(problem, &trip->arena->error, nullptr);
    if (!channel->send(channel, trip, problem))
        return false;

    if (!api_read_message(message, "response", trip->reply, trip->arena, problem))
        return trip->arena->error.status == OPS_OK &&
               api_fail_driver(problem, channel, "sent an unreadable reply: %s", problem->detail);
    int64_t id;
    const cJSON *echoed = api_json_get(message->head, "id");
    if (!api_json_int64(echoed, &id) || id != channel->last_id)
        return api_fail_driver(problem, channel, "answered message %lld with id %s",
                               (long long)channel->last_id, api_json_describe(echoed).text);
    return true;
}
