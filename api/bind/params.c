/* A param's value, of each kind. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/bind/args.h"

/* `index` is the element at fault in a list, or -1. */
static bool fail_value(const api_scope *scope, const ops_arg *arg, int index, const cJSON *json,
                       const char *wanted)
{
    char element[16] = "";
    if (index >= 0)
        snprintf(element, sizeof element, "[%d]", index);
    ops_scalar quoted;
    bool is_quoted_number = cJSON_IsString(json) && api_json_scalar(json, &quoted) &&
                            quoted.dtype == OPS_INT64 && arg->kind != OPS_ARG_CHOICE;
    return api_fail(scope->problem, API_INVALID_ARGUMENT,
                    index < 0 ? nullptr : api_pointer_to_index("", index).text,
                    "%s%s is %s, but it must be %s%s", arg->name, element,
                    api_json_describe(json).text, wanted, is_quoted_number ? ", not a string" : "");
}

static bool is_expression(const api_scope *scope, const cJSON *json)
{
    return scope->graph && cJSON_IsObject(json);
}

/* Quotes are for an integer that JavaScript cannot hold; round any other they are a mistake. */
static bool is_quoted_long(const cJSON *json, int64_t *value)
{
    const int64_t longest_safe = ((int64_t)1 << 53) - 1;
    ops_scalar scalar;
    if (!cJSON_IsString(json) || !api_json_scalar(json, &scalar) || scalar.dtype != OPS_INT64)
        return false;
    *value = scalar.integer;
    return *value > longest_safe || *value < -longest_safe;
}

static bool read_int(const api_scope *scope, const ops_arg *arg, int index, const cJSON *json,
                     int64_t *value)
{
    if (is_expression(scope, json))
        return api_evaluate(scope, json, value);
    if (!api_json_int64(json, value) && !is_quoted_long(json, value))
        return fail_value(scope, arg, index, json, "an integer within int64");
    for (int i = 0; arg->choices && arg->choices[i]; i++)
        if (*value == OPS_WORD(i))
            return fail_value(scope, arg, index, json, "greater");
    return true;
}

static bool read_real(const api_scope *scope, const ops_arg *arg, int index, const cJSON *json,
                      double *value)
{
    if (!is_expression(scope, json))
        return api_json_double(json, value) ||
               fail_value(scope, arg, index, json, "a number within float64");
    int64_t size = 0;
    bool evaluated = api_evaluate(scope, json, &size);
    *value = (double)size;
    return evaluated;
}

static bool read_scalar(const api_scope *scope, const ops_arg *arg, const cJSON *json,
                        ops_scalar *value)
{
    value->dtype = OPS_INT64;
    if (is_expression(scope, json))
        return api_evaluate(scope, json, &value->integer);
    bool is_read = api_json_scalar(json, value);
    if (is_read && cJSON_IsString(json) && value->dtype == OPS_INT64)
        is_read = is_quoted_long(json, &value->integer);
    return is_read || fail_value(scope, arg, -1, json, "a boolean, an int64 or a float64");
}

static bool read_flag(const api_scope *scope, const ops_arg *arg, const cJSON *json, bool *value)
{
    int64_t number = cJSON_IsTrue(json);
    if (!cJSON_IsBool(json) && !(api_json_int64(json, &number) && (number == 0 || number == 1)))
        return fail_value(scope, arg, -1, json, "true or false");
    *value = number;
    return true;
}

static bool read_choice(const api_scope *scope, const ops_arg *arg, const cJSON *json, int *value)
{
    const char *word = cJSON_GetStringValue(json);
    for (*value = 0; word && arg->choices[*value]; ++*value)
        if (strcmp(word, arg->choices[*value]) == 0)
            return true;

    api_hint hint = {.word = word ? word : ""};
    char wanted[640];
    size_t used = (size_t)sprintf(wanted, "%s", arg->kind == OPS_ARG_INTS ? "integers, " : "");
    for (int i = 0; arg->choices[i] && used < sizeof wanted / 2; i++) {
        const char *separator = !i ? "" : arg->choices[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(wanted + used, 64, "%s\"%.50s\"", separator, arg->choices[i]);
        if (word)
            api_hint_offer(&hint, arg->choices[i]);
    }
    snprintf(wanted + used, sizeof wanted - used, "%s", api_hint_text(&hint).text);
    return fail_value(scope, arg, -1, json, wanted);
}

/* One value stands for a list of one. */
static bool read_list(const api_scope *scope, const ops_arg *arg, const cJSON *json,
                      ops_value *value)
{
    bool is_array = cJSON_IsArray(json);
    int count = is_array ? cJSON_GetArraySize(json) : 1;
    void *list = ops_arena_alloc(scope->arena, (size_t)count * sizeof(int64_t));
    if (!list)
        return api_scope_out_of_memory(scope);
    if (arg->choices && cJSON_IsString(json)) {
        int choice;
        bool is_word = read_choice(scope, arg, json, &choice);
        *(int64_t *)list = OPS_WORD(choice);
        *value = OPS_VALUE(ints, {list, 1});
        return is_word;
    }
    const cJSON *item = is_array ? json->child : json;
    for (int i = 0; i < count; i++, item = item->next) {
        int index = is_array ? i : -1;
        if (!(arg->kind == OPS_ARG_INTS ? read_int(scope, arg, index, item, (int64_t *)list + i)
                                        : read_real(scope, arg, index, item, (double *)list + i)))
            return false;
    }
    *value = arg->kind == OPS_ARG_INTS ? OPS_VALUE(ints, {list, count})
                                       : OPS_VALUE(reals, {list, count});
    return true;
}

bool api_read_param(const api_scope *scope, const ops_arg *arg, const cJSON *json, ops_value *value)
{
    *value = (ops_value){.given = !cJSON_IsNull(json)};
    if (!value->given)
        return true;
    switch (arg->kind) {
    case OPS_ARG_INT:
        return read_int(scope, arg, -1, json, &value->integer);
    case OPS_ARG_REAL:
        return read_real(scope, arg, -1, json, &value->real);
    case OPS_ARG_SCALAR:
        return read_scalar(scope, arg, json, &value->scalar);
    case OPS_ARG_FLAG:
        return read_flag(scope, arg, json, &value->flag);
    case OPS_ARG_CHOICE:
        return read_choice(scope, arg, json, &value->choice);
    case OPS_ARG_DTYPE:
        return api_json_read_dtype(json, nullptr, &value->dtype, scope->problem);
    default:
        return read_list(scope, arg, json, value);
    }
}
