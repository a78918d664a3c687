/* Reading the nodes of a parsed tree. */
#include <stdio.h>
#include <string.h>

#include "api/json/lifted.h"
#include "api/json/text.h"
#include "api/number/decimal.h"
#include "api/number/words.h"

const cJSON *api_json_get(const cJSON *object, const char *key)
{
    if (!cJSON_IsObject(object))
        return nullptr;
    for (const cJSON *member = object->child; member; member = member->next)
        if (member->string[0] == key[0] && strcmp(member->string, key) == 0)
            return member->type == cJSON_NULL ? nullptr : member;
    return nullptr;
}

bool api_json_is_number(const cJSON *node)
{
    return cJSON_IsRaw(node);
}

bool api_json_int64(const cJSON *node, int64_t *value)
{
    return cJSON_IsRaw(node) && api_text_to_int64(node->valuestring, value);
}

static bool is_special(const cJSON *node)
{
    const char *text = cJSON_GetStringValue(node);
    return text && !api_is_digit(text[*text == '-']);
}

bool api_json_double(const cJSON *node, double *value)
{
    return (cJSON_IsRaw(node) || is_special(node)) && api_text_to_double(node->valuestring, value);
}

bool api_json_scalar(const cJSON *node, ops_scalar *value)
{
    if (cJSON_IsBool(node)) {
        *value = (ops_scalar){.dtype = OPS_BOOL, .integer = cJSON_IsTrue(node)};
        return true;
    }
    if (!cJSON_IsRaw(node) && !cJSON_IsString(node))
        return false;
    bool is_integer = !is_special(node) && !strpbrk(node->valuestring, ".eE");
    value->dtype = is_integer ? OPS_INT64 : OPS_FLOAT64;
    return is_integer ? api_text_to_int64(node->valuestring, &value->integer)
                      : api_json_double(node, &value->real);
}

api_pointer api_json_describe(const cJSON *node)
{
    if (!node)
        return (api_pointer){"nothing"};
    if (cJSON_IsArray(node) || api_json_lifted(node))
        return (api_pointer){"an array"};
    if (cJSON_IsObject(node))
        return (api_pointer){"an object"};
    if (cJSON_IsBool(node))
        return cJSON_IsTrue(node) ? (api_pointer){"true"} : (api_pointer){"false"};
    if (!node->valuestring)
        return (api_pointer){"null"};
    const char *quote = cJSON_IsString(node) ? "\"" : "";
    api_pointer description;
    snprintf(description.text, sizeof description.text, "%s%.200s%s", quote,
             api_excerpt(node->valuestring, strlen(node->valuestring)).text, quote);
    return description;
}

static bool fail_unknown_key(const char *key, const char *const *known, const char *pointer,
                             api_problem *problem)
{
    api_hint hint = {.word = key};
    char listed[256] = "";
    for (size_t used = 0; *known && used < sizeof listed; known++) {
        api_hint_offer(&hint, *known);
        used +=
            (size_t)snprintf(listed + used, sizeof listed - used, "%s%s", used ? ", " : "", *known);
    }
    return api_fail(problem, API_UNKNOWN_KEY, api_pointer_to(pointer, key).text,
                    "the key \"%s\" is not one of %s%s", api_excerpt(key, strlen(key)).text, listed,
                    api_hint_text(&hint).text);
}

static bool is_among(const char *key, const char *const *known)
{
    for (; *known; known++)
        if (**known == *key && strcmp(*known, key) == 0)
            return true;
    return false;
}

bool api_json_check_keys(const cJSON *object, const char *const *known, const char *pointer,
                         api_problem *problem)
{
    if (!cJSON_IsObject(object))
        return api_fail(problem, API_INVALID_REQUEST, pointer, "%s is %s, but it must be an object",
                        *pointer ? pointer + 1 : "the JSON text", api_json_describe(object).text);
    for (const cJSON *member = object->child; member; member = member->next)
        if (!is_among(member->string, known))
            return fail_unknown_key(member->string, known, pointer, problem);
    return true;
}
