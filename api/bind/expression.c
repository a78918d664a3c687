/* Integer expressions over a model's free dimensions, with Python's arithmetic. */
#include <inttypes.h>
#include <stdckdint.h>
#include <string.h>

#include "api/bind/args.h"
#include "api/json/text.h"
#include "ops/core/tensor.h"

typedef enum { ADD, SUB, MUL, FLOORDIV, MOD, MIN, MAX, DIM } operation;
static const char *const names[] = {"add", "sub", "mul", "floordiv", "mod",
                                    "min", "max", "dim", nullptr};

static bool divide(operation kind, int64_t a, int64_t b, int64_t *result)
{
    if (b == 0 || (a == INT64_MIN && b == -1))
        return false;
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *result = kind == FLOORDIV ? a / b - rounded_up : a % b + (rounded_up ? b : 0);
    return true;
}

static bool apply(operation kind, int64_t a, int64_t b, int64_t *result)
{
    switch (kind) {
    case ADD:
        return !ckd_add(result, a, b);
    case SUB:
        return !ckd_sub(result, a, b);
    case MUL:
        return !ckd_mul(result, a, b);
    case MIN:
    case MAX:
        *result = kind == MIN ? ops_min(a, b) : ops_max(a, b);
        return true;
    default:
        return divide(kind, a, b, result);
    }
}

static bool look_up(const api_scope *scope, const cJSON *name, int64_t *size)
{
    api_hint hint = {.word = cJSON_GetStringValue(name)};
    for (int i = 0; hint.word && i < scope->graph->dim_count; i++) {
        if (strcmp(hint.word, scope->graph->dims[i].name) == 0) {
            *size = scope->graph->dims[i].size;
            return true;
        }
    }
    for (int i = 0; hint.word && i < scope->graph->dim_count; i++)
        api_hint_offer(&hint, scope->graph->dims[i].name);
    return api_fail(scope->problem, API_INVALID_GRAPH, nullptr,
                    "dim is %s, but a model's dims has no such name%s",
                    api_json_describe(name).text, api_hint_text(&hint).text);
}

/* The parser's limit on nesting bounds the recursion. */
bool api_evaluate(const api_scope *scope, const cJSON *expression, int64_t *value)
{
    if (api_json_int64(expression, value))
        return true;
    const cJSON *member = cJSON_IsObject(expression) ? expression->child : nullptr;
    if (!member || member->next)
        return api_fail(scope->problem, API_INVALID_GRAPH, nullptr,
                        "an expression is an integer or an object with one key, such as "
                        "{\"dim\": \"batch\"}, but this is %s",
                        api_json_describe(expression).text);
    if (!api_json_check_keys(expression, names, "", scope->problem))
        return false;
    operation kind = ADD;
    while (kind < DIM && strcmp(member->string, names[kind]) != 0)
        kind++;
    if (kind == DIM)
        return look_up(scope, member, value);

    if (!cJSON_IsArray(member) || cJSON_GetArraySize(member) != 2)
        return api_fail(scope->problem, API_INVALID_GRAPH, nullptr,
                        "%s takes an array of two expressions", names[kind]);
    int64_t a = 0, b = 0;
    if (!api_evaluate(scope, member->child, &a) || !api_evaluate(scope, member->child->next, &b))
        return false;
    return apply(kind, a, b, value) ||
           api_fail(scope->problem, API_INVALID_ARGUMENT, nullptr,
                    "%s of %" PRId64 " and %" PRId64 " is no int64", names[kind], a, b);
}
