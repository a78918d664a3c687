#include "server/http/guard.h"

#include <gnutls/gnutls.h>
#include <string.h>
#include <strings.h>

#include "server/http/head.h"
#include "server/http/routes.h"

/* ---- Keys ---- */

/* The next line that is not blank; empty at the end. */
static api_bytes next_key(const char **rest)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(*rest, byte_order_mark, 3) == 0)
        *rest += 3;
    const char *line = *rest + strspn(*rest, " \t\r\n");
    *rest = strchrnul(line, '\n');
    return server_trimmed(line, (size_t)(*rest - line));
}

bool server_has_key(const char *keys)
{
    return next_key(&keys).size > 0;
}

/* Its time depends on the keys' lengths alone. */
static bool is_a_key(const char *keys, api_bytes given)
{
    bool is_found = false;
    for (api_bytes key; (key = next_key(&keys)).size;) {
        bool has_its_size = key.size == given.size;
        int difference = gnutls_memcmp(key.data, has_its_size ? given.data : key.data, key.size);
        is_found |= has_its_size & (difference == 0);
    }
    return is_found;
}

bool server_check_key(server_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *keys = request->server->api_keys, *given = request->headers.authorization;
    api_problem *problem = &request->exchange.problem;
    /* A browser sends no credentials with a preflight. */
    if (!keys || (request->route && (request->route->is_open || request->is_preflight)))
        return true;
    if (!given || strncasecmp(given, scheme, strlen(scheme)) != 0)
        return api_fail(problem, API_UNAUTHORIZED, nullptr,
                        "this server needs the header \"Authorization: Bearer KEY\"");
    given += strlen(scheme);
    return is_a_key(keys, server_trimmed(given, strlen(given))) ||
           api_fail(problem, API_UNAUTHORIZED, nullptr,
                    "the bearer key is not one of this server's");
}

/* ---- Origins ---- */

static const char *authority_of(const char *origin)
{
    const char *separator = strstr(origin, "://");
    return separator ? separator + 3 : "";
}

static bool has_suffix(const char *text, size_t length, const char *suffix)
{
    size_t size = strlen(suffix);
    return length >= size && strncasecmp(text + length - size, suffix, size) == 0;
}

/* Whether `given` is `listed` as a browser writes it: with no final slash or default port. */
static bool is_same_place(const char *listed, const char *given, bool is_https)
{
    const char *default_port = is_https ? ":443" : ":80";
    size_t length = strlen(listed);
    length -= has_suffix(listed, length, "/");
    length -= has_suffix(listed, length, default_port) ? strlen(default_port) : 0;
    return strncasecmp(listed, given, length) == 0 && !given[length];
}

/* `given` is an origin, or with `is_host` just its host and port. */
static bool is_listed(const server_list *origins, const char *given, bool is_host)
{
    for (int i = 0; i < origins->count; i++) {
        const char *listed = origins->at[i];
        bool is_https = strncasecmp(listed, "https:", 6) == 0;
        if (strcmp(listed, "*") == 0 ||
            is_same_place(is_host ? authority_of(listed) : listed, given, is_https))
            return true;
    }
    return false;
}

/* Whether a stranger's DNS server cannot be what led to this host. */
static bool is_local_name(const char *host)
{
    size_t length = strcspn(host, ":");
    return *host == '[' || strspn(host, "0123456789.") == length || !memchr(host, '.', length) ||
           has_suffix(host, length, ".localhost");
}

static bool is_from_browser(const server_headers *headers)
{
    return headers->origin || headers->referer ||
           (headers->user_agent && strncmp(headers->user_agent, "Mozilla/", 8) == 0);
}

/* A page can point its own name at 127.0.0.1 and so become our "same origin" (DNS rebinding).
 * It gains nothing where it would need a certificate or a key. */
static bool may_be_rebound(const server_request *request)
{
    const server *self = request->server;
    const char *host = request->headers.host;
    return self->is_loopback && !self->tls_cert && !self->api_keys && host &&
           is_from_browser(&request->headers) && !is_local_name(host) &&
           !is_listed(&self->options->origins, host, true);
}

bool server_check_origin(server_request *request)
{
    const char *origin = request->headers.origin, *host = request->headers.host;
    api_problem *problem = &request->exchange.problem;
    request->has_allowed_origin =
        origin && is_listed(&request->server->options->origins, origin, false);
    if (request->has_allowed_origin)
        return true;
    if (origin && !(host && *host && strcasecmp(authority_of(origin), host) == 0))
        return api_fail(
            problem, API_FORBIDDEN_ORIGIN, nullptr,
            "pages from \"%.200s\" may not call this server; --allow-origin admits them", origin);
    return !may_be_rebound(request) ||
           api_fail(problem, API_FORBIDDEN_ORIGIN, nullptr,
                    "this server is on loopback, so browsers may not reach it as \"%.200s\"; use "
                    "localhost, or name that origin in --allow-origin",
                    host);
}
