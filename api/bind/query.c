/* The query: options, and for an op its params. */
#include <math.h>
#include <string.h>

#include "api/bind/args.h"
#include "api/json/text.h"
#include "ops/core/kernel.h"

enum { BACKEND, QUANTIZE, VERIFY, ATOL, RTOL, MEMORY_MODE, OPTION_COUNT };

/* Names are checked by the backends. */
static const ops_arg options[OPTION_COUNT] = {
    [BACKEND] = {"backend"},
    [QUANTIZE] = {"quantize", OPS_ARG_CHOICE, OPS_CHOICES("int8")},
    [VERIFY] = {"verify", OPS_ARG_FLAG},
    [ATOL] = {"atol", OPS_ARG_REAL},
    [RTOL] = {"rtol", OPS_ARG_REAL},
    [MEMORY_MODE] = {"memory_mode"},
};

static int find_option(const char *key)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strcmp(key, options[i].name) == 0)
            return i;
    return -1;
}

bool api_is_option(const char *key)
{
    return find_option(key) >= 0;
}

static bool fail_unknown(api_exchange *exchange, const ops_op *op, api_bytes key)
{
    api_hint hint = {.word = key.data};
    for (int i = 0; i < OPTION_COUNT; i++)
        api_hint_offer(&hint, options[i].name);
    for (int i = 0; op && op->args[i].name; i++)
        if (!ops_is_input(&op->args[i]))
            api_hint_offer(&hint, op->args[i].name);
    return api_fail(&exchange->problem, API_UNKNOWN_KEY, nullptr,
                    "the query has \"%s\", which is no option%s%s%s",
                    api_excerpt(key.data, key.size).text, op ? " and no param of " : "",
                    op ? op->name : "",
                    op && api_find_input(op, key.data) ? "; it is an input, so it goes in the body"
                                                       : api_hint_text(&hint).text);
}

static bool read_tolerance(const api_scope *scope, int option, const char *text, double *tolerance)
{
    ops_value value;
    if (!api_read_param_text(scope, &options[option], text, &value))
        return false;
    *tolerance = value.given ? value.real : 0;
    return (*tolerance >= 0 && isfinite(*tolerance)) ||
           api_fail(scope->problem, API_INVALID_ARGUMENT, nullptr,
                    "%s is %g, but it must be finite and not negative", options[option].name,
                    *tolerance);
}

static bool read_option(const api_scope *scope, int option, const char *text, api_options *chosen)
{
    if (option == ATOL || option == RTOL)
        return read_tolerance(scope, option, text, option == ATOL ? &chosen->atol : &chosen->rtol);
    if (option == BACKEND || option == MEMORY_MODE) {
        *(option == BACKEND ? &chosen->backends : &chosen->memory_mode) = text;
        return *text || api_fail(scope->problem, API_INVALID_ARGUMENT, nullptr,
                                 "%s is empty, but it must be a name", options[option].name);
    }
    ops_value value;
    if (!api_read_param_text(scope, &options[option], text, &value))
        return false;
    if (option == QUANTIZE)
        chosen->quantize = value.given;
    else
        chosen->verify = value.flag;
    return true;
}

/* `seen` has a bit for each param, and then for each option. */
static bool read_item(api_exchange *exchange, const api_query_item *item, ops_node *node,
                      uint32_t *seen)
{
    const char *key = item->key.data, *text = item->value.data;
    if (strlen(key) != item->key.size || (text && strlen(text) != item->value.size))
        return api_fail(&exchange->problem, API_INVALID_REQUEST, nullptr,
                        "the query has %%00 in \"%s\"", api_excerpt(key, item->key.size).text);
    int param = node ? api_find_param(node->op, key) : -1;
    int option = param < 0 ? find_option(key) : -1;
    if (param < 0 && option < 0)
        return fail_unknown(exchange, node ? node->op : nullptr, item->key);

    uint32_t bit = 1U << (param < 0 ? OPS_MAX_ARGS + option : param);
    if (*seen & bit)
        return api_fail(&exchange->problem, API_REPEATED_KEY, nullptr,
                        "the query has \"%s\" twice; a list is written as 1,2,2", key);
    *seen |= bit;
    const cJSON *params = api_json_get(exchange->call->request, "params");
    if (param >= 0 && cJSON_GetObjectItemCaseSensitive(params, key))
        return api_fail(&exchange->problem, API_REPEATED_KEY, api_pointer_to("/params", key).text,
                        "%s is given both in the query and in params", key);

    const ops_arg *arg = param < 0 ? &options[option] : &node->op->args[param];
    if (!text && arg->kind != OPS_ARG_FLAG)
        return api_fail(&exchange->problem, API_INVALID_ARGUMENT, nullptr,
                        "the query has \"%s\" with no value", key);
    text = text ? text : "true";
    api_scope scope = {exchange->arena, &exchange->problem};
    return param < 0 ? read_option(&scope, option, text, &exchange->call->options)
                     : api_read_param_text(&scope, arg, text, &node->args[param]);
}

bool api_bind_query(api_exchange *exchange, ops_node *node)
{
    api_options *chosen = &exchange->call->options;
    *chosen = (api_options){};
    uint32_t seen = 0;
    for (int i = 0; i < exchange->request.query_count; i++) {
        const api_query_item *item = &exchange->request.query[i];
        if ((item->key.size || item->value.size) && !read_item(exchange, item, node, &seen))
            return false;
    }
    return chosen->verify || (!chosen->atol && !chosen->rtol) ||
           api_fail(&exchange->problem, API_INVALID_ARGUMENT, nullptr,
                    "atol and rtol say what verify takes as a match, so they need verify=true");
}

bool api_bind_options(api_exchange *exchange)
{
    const cJSON *params = api_json_get(exchange->call->request, "params");
    if (params && (!cJSON_IsObject(params) || params->child))
        return api_fail(&exchange->problem, API_UNKNOWN_KEY, "/params",
                        "the request has params, but only an op takes them");
    return api_bind_query(exchange, nullptr);
}
