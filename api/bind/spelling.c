/* A param as text, in the query or a v2 parameter: it is turned into the JSON that it stands for.
 */
#include <string.h>
#include <strings.h>

#include "api/bind/args.h"
#include "api/number/words.h"
#include "ops/core/tensor.h"

enum { MOST_ITEMS = 1 << 16 };

/* Python's spellings too, since its clients build a query with str(). */
static const struct {
    const char *word;
    int type;
    char *text;
} words[] = {
    {"true", cJSON_True},
    {"false", cJSON_False},
    {"null", cJSON_NULL},
    {"none", cJSON_NULL},
    {"nan", cJSON_String, "NaN"},
    {"inf", cJSON_String, "Infinity"},
    {"-inf", cJSON_String, "-Infinity"},
};

static void set_item(cJSON *node, char *text)
{
    text += strspn(text, " ");
    for (char *end = text + strlen(text); end > text && end[-1] == ' ';)
        *--end = '\0';
    node->type = api_is_digit(text[*text == '-']) ? cJSON_Raw : cJSON_String;
    node->valuestring = text;
    for (int i = 0; node->type == cJSON_String && i < OPS_LENGTH(words); i++) {
        if (strcasecmp(text, words[i].word) == 0) {
            node->type = words[i].type;
            node->valuestring = words[i].text;
        }
    }
}

/* 1,2 or [1, 2] or (1,) or nothing. */
static bool set_list(const api_scope *scope, const ops_arg *arg, cJSON *list, char *text)
{
    size_t length = strlen(text);
    if ((*text == '[' && text[length - 1] == ']') || (*text == '(' && text[length - 1] == ')')) {
        text[length - 1 - (*text == '(' && text[length - 2] == ',')] = '\0';
        text++;
    }
    *list = (cJSON){.type = cJSON_Array};
    cJSON **link = &list->child;
    for (int count = 0; text && (count || *text); count++) {
        if (count == MOST_ITEMS)
            return api_fail(scope->problem, API_BODY_TOO_LARGE, nullptr,
                            "%s has more than %d items", arg->name, MOST_ITEMS);
        *link = ops_arena_new(scope->arena, cJSON, 1);
        if (!*link)
            return api_scope_out_of_memory(scope);
        set_item(*link, strsep(&text, ","));
        link = &(*link)->next;
    }
    return true;
}

bool api_read_param_text(const api_scope *scope, const ops_arg *arg, const char *text,
                         ops_value *value)
{
    char *copy = ops_arena_text(scope->arena, text, strlen(text));
    if (!copy)
        return api_scope_out_of_memory(scope);
    cJSON json = {.type = cJSON_String, .valuestring = copy};
    bool is_choice = false;
    for (int i = 0; arg->choices && arg->choices[i]; i++)
        is_choice |= strcmp(text, arg->choices[i]) == 0;
    if (!is_choice)
        set_item(&json, copy);

    bool is_list = arg->kind == OPS_ARG_INTS || arg->kind == OPS_ARG_REALS;
    bool is_word = json.type != cJSON_String && json.type != cJSON_Raw;
    if (is_list && !is_word) {
        /* A special word's text is static, and is one item already. */
        bool is_one = !strpbrk(json.valuestring, ",[(") && *json.valuestring;
        if (!is_one && !set_list(scope, arg, &json, json.valuestring))
            return false;
    }
    if (api_read_param(scope, arg, &json, value))
        return true;
    scope->problem->pointer[0] = '\0';
    return false;
}
