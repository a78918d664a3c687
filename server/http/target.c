#include "server/http/target.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* In a query a plus is a space, but for that in a number such as 1e+5. */
static bool is_exponent_sign(const char *text, const char *at)
{
    return at - text >= 2 && tolower((unsigned char)at[-1]) == 'e' &&
           (isdigit((unsigned char)at[-2]) || at[-2] == '.');
}

/* Decodes in place. A percent sign without two hex digits stands for itself. */
static api_bytes decode(char *text, bool is_query)
{
    char *out = text;
    for (const char *in = text; *in; in++, out++) {
        if (in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
            *out = (char)strtol((char[]){in[1], in[2], '\0'}, nullptr, 16);
            in += 2;
        } else {
            *out = *in == '+' && is_query && !is_exponent_sign(text, out) ? ' ' : *in;
        }
    }
    *out = '\0';
    return (api_bytes){text, (size_t)(out - text)};
}

/* As strsep, but quicker on text this short. */
static char *split(char **rest, char separator)
{
    char *first = *rest, *end = strchr(first, separator);
    *rest = end ? end + 1 : nullptr;
    if (end)
        *end = '\0';
    return first;
}

static bool read_path(api_exchange *exchange, char *text, server_path *path)
{
    path->count = 0;
    while (text && path->count < SERVER_MAX_SEGMENTS) {
        api_bytes segment = decode(split(&text, '/'), false);
        if (strlen(segment.data) != segment.size)
            return api_fail(&exchange->problem, API_INVALID_HTTP, nullptr, "the path holds %%00");
        if (segment.size)
            path->segments[path->count++] = segment.data;
    }
    return true;
}

static bool read_query(api_exchange *exchange, char *text)
{
    size_t most = 1;
    for (const char *at = text; (at = strchr(at, '&')); at++)
        most++;
    api_query_item *items = ops_arena_new(exchange->arena, api_query_item, most);
    if (!items)
        return api_fail_memory(exchange);
    exchange->request.query = items;
    while (text) {
        char *value = split(&text, '&');
        if (!*value)
            continue;
        api_query_item *item = &items[exchange->request.query_count++];
        item->key = decode(split(&value, '='), true);
        if (value)
            item->value = decode(value, true);
    }
    return true;
}

bool server_read_target(api_exchange *exchange, const char *target, server_path *path)
{
    /* A proxy may send the whole URL. */
    const char *authority = *target == '/' ? nullptr : strstr(target, "://");
    if (authority)
        target = authority + 3 + strcspn(authority + 3, "/?");
    char *query = ops_arena_text(exchange->arena, target, strlen(target));
    if (!query)
        return api_fail_memory(exchange);
    return read_path(exchange, split(&query, '?'), path) && (!query || read_query(exchange, query));
}
