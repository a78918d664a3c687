#include "api/format.h"

#include <stdlib.h>
#include <string.h>

#include "api/json/format.h"
#include "api/safetensors/format.h"

#define JSON_TYPE "application/json"

static bool starts_with_type(const char *text, const char *type)
{
    text += strspn(text, " \t");
    size_t length = strlen(type);
    return strncasecmp(text, type, length) == 0 && strcspn(text, " \t;,") == length;
}

/* The q of one item of an Accept header. */
static double weight_of(const char *item)
{
    for (item += strcspn(item, ";,"); *item == ';'; item += strcspn(item, ";,")) {
        item += 1 + strspn(item + 1, " \t");
        if (strncasecmp(item, "q=", 2) == 0)
            return strtod(item + 2, nullptr);
    }
    return 1;
}

/* 0 unless Accept names the type itself: a wildcard leaves the choice to the request's format. */
static double preference_for(const char *accept, const char *type)
{
    for (const char *item = accept; item;) {
        if (starts_with_type(item, type))
            return weight_of(item);
        const char *comma = strchr(item, ',');
        item = comma ? comma + 1 : nullptr;
    }
    return 0;
}

static bool wants_binary(const char *accept, bool sent_binary)
{
    double binary = preference_for(accept, API_SAFETENSORS_TYPE);
    double json = preference_for(accept, JSON_TYPE);
    return binary == json ? sent_binary : binary > json;
}

/* The header that a body which is plainly not JSON should have come with, or nullptr. */
static const char *missing_header(const api_request *request)
{
    if (request->body_size < 10)
        return nullptr;
    if (memcmp(request->body, "\x1F\x8B", 2) == 0)
        return "Content-Encoding: gzip";
    if (memcmp(request->body + 4, "\0\0\0\0{", 5) == 0)
        return "Content-Type: " API_SAFETENSORS_TYPE;
    return nullptr;
}

bool api_decode_request(api_exchange *exchange)
{
    const api_request *request = &exchange->request;
    bool is_binary =
        request->content_type && starts_with_type(request->content_type, API_SAFETENSORS_TYPE);
    const char *missing = is_binary ? nullptr : missing_header(request);
    if (missing)
        return api_fail(&exchange->problem, API_INVALID_JSON, nullptr,
                        "the body is not JSON; it seems to need the header \"%s\"", missing);
    if (!(is_binary ? api_decode_safetensors(exchange) : api_decode_json(exchange)))
        return false;
    exchange->call->encoder =
        wants_binary(request->accept, is_binary) ? &api_safetensors_encoder : &api_json_encoder;
    return true;
}
