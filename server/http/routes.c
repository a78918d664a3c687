#include "server/http/routes.h"

#include <string.h>

#include "api/endpoints.h"
#include "server/observe/health.h"
#include "server/observe/metrics.h"

/* Searched in order, so the busiest come first. */
static const server_route routes[] = {
    {"POST", "/ops/{name}", api_run_op},
    {"POST", "/v2/models/{name}/infer", api_v2_infer, .needs_models = true},
    {"POST", "/models/{name}", api_run_model, .needs_models = true},
    {"POST", "/graph", api_run_graph},

    {"GET", "/healthz", server_health, .is_open = true},
    {"GET", "/readyz", server_readiness, .is_open = true},
    {"GET", "/v2/health/live", server_health, .is_open = true},
    {"GET", "/v2/health/ready", server_readiness, .is_open = true},
    {"GET", "/metrics", server_metrics_page},

    {"POST", "/ops/{name}/plan", api_plan_op},
    {"POST", "/ops/{name}/compile", api_compile_op},
    {"POST", "/graph/plan", api_plan_graph},
    {"POST", "/graph/compile", api_compile_graph},
    {"POST", "/models/{name}/plan", api_plan_model, .needs_models = true},
    {"POST", "/models/{name}/compile", api_compile_model, .needs_models = true},

    {"GET", "/", api_page, .is_open = true},
    {"GET", "/ops", api_list_ops},
    {"GET", "/ops/{name}", api_describe_op},
    {"GET", "/models", api_list_models, .needs_models = true},
    {"GET", "/models/{name}", api_describe_model, .needs_models = true},
    {"GET", "/backends", api_list_backends, .needs_drivers = true},
    {"GET", "/openapi.json", api_openapi, .is_slow = true},

    {"GET", "/v2", api_v2_server},
    {"POST", "/v2/repository/index", api_v2_index, .needs_models = true},
    {"GET", "/v2/models/{name}", api_v2_model, .needs_models = true},
    {"GET", "/v2/models/{name}/ready", api_v2_model_ready},
    {"GET", "/v2/models/{name}/config", api_v2_config, .needs_models = true},
};

static bool matches(const char *pattern, const server_path *path, const char **name)
{
    const char *wild = nullptr;
    for (int i = 0; i < path->count; i++) {
        if (*pattern++ != '/')
            return false;
        const char *segment = path->segments[i];
        size_t length = (size_t)(strchrnul(pattern, '/') - pattern);
        if (*pattern == '{')
            wild = segment;
        else if (strncmp(pattern, segment, length) != 0 || segment[length])
            return false;
        pattern += length;
    }
    if (*pattern && strcmp(pattern, "/") != 0)
        return false;
    *name = wild;
    return true;
}

static bool takes(const server_route *route, const char *method)
{
    return strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0;
}

/* Every v2 model has the one version: /v2/models/NAME/versions/1/... is /v2/models/NAME/... */
static void drop_version(server_path *path)
{
    const char **segments = path->segments;
    if (path->count >= 5 && strcmp(segments[3], "versions") == 0 && strcmp(segments[4], "1") == 0) {
        path->count -= 2;
        memmove(segments + 3, segments + 5, (path->count - 3) * sizeof *segments);
    }
}

void server_find_route(server_request *request, server_path *path)
{
    api_exchange *exchange = &request->exchange;
    exchange->speaks_v2 = path->count && strcmp(path->segments[0], "v2") == 0;
    if (exchange->speaks_v2)
        drop_version(path);
    request->is_preflight = strcmp(request->method, "OPTIONS") == 0;
    for (const server_route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (matches(route->pattern, path, &exchange->request.name)) {
            request->route = route;
            if (takes(route, request->method))
                return;
        }
    }
}

const char *server_allowed_methods(const server_route *route)
{
    for (const server_route *other = routes; other < routes + COUNT_OF(routes); other++)
        if (other != route && strcmp(other->pattern, route->pattern) == 0)
            return "GET, HEAD, POST, OPTIONS";
    return takes(route, "GET") ? "GET, HEAD, OPTIONS" : "POST, OPTIONS";
}

static bool fail_unknown_route(server_request *request, const server_path *path)
{
    api_problem *problem = &request->exchange.problem;
    if (request->exchange.speaks_v2 && path->count >= 5 &&
        strcmp(path->segments[3], "versions") == 0)
        return api_fail(problem, API_NOT_FOUND, nullptr,
                        "no version \"%.64s\"; every model has only version 1", path->segments[4]);
    char text[200];
    snprintf(text, sizeof text, "%.*s", (int)strcspn(request->target, "?"), request->target);
    api_hint hint = {.word = text};
    for (const server_route *route = routes; route < routes + COUNT_OF(routes); route++)
        api_hint_offer(&hint, route->pattern);
    return api_fail(problem, API_NOT_FOUND, nullptr, "no route \"%s\"%s", text,
                    hint.best ? api_hint_text(&hint).text : "; /openapi.json lists them");
}

bool server_check_route(server_request *request, const server_path *path)
{
    const server_route *route = request->route;
    api_problem *problem = &request->exchange.problem;
    if (!route)
        return fail_unknown_route(request, path);
    if (request->is_preflight) {
        request->exchange.reply.status = MHD_HTTP_NO_CONTENT;
        return request->is_answered = true;
    }
    return takes(route, request->method) ||
           api_fail(problem, API_METHOD_NOT_ALLOWED, nullptr, "%s takes %s, not %s", route->pattern,
                    server_allowed_methods(route), request->method);
}
