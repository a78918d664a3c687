/* Finding an op's arguments by name. */
#include "api/bind/args.h"

#include <stdio.h>
#include <string.h>

#include "api/json/text.h"
#include "api/number/words.h"
#include "ops/core/kernel.h"

enum { MOST_GAPS = 256 };

int api_list_position(const char *name, const char *list)
{
    size_t length = strlen(list);
    if (strncmp(name, list, length) != 0 || name[length] != '.')
        return -1;
    const char *first = name + length + 1, *at = first;
    int position = 0;
    for (; api_is_digit(*at) && at - first < 9; at++)
        position = position * 10 + (*at - '0');
    return at == first || *at || (*first == '0' && first[1]) ? -1 : position;
}

const ops_arg *api_find_input(const ops_op *op, const char *name)
{
    for (const ops_arg *arg = op->args; arg->name; arg++) {
        if (!ops_is_input(arg) || *arg->name != *name)
            continue;
        if (arg->kind == OPS_ARG_TENSORS ? api_list_position(name, arg->name) >= 0
                                         : strcmp(name, arg->name) == 0)
            return arg;
    }
    return nullptr;
}

int api_find_param(const ops_op *op, const char *name)
{
    for (int i = 0; op->args[i].name; i++)
        if (!ops_is_input(&op->args[i]) && strcmp(name, op->args[i].name) == 0)
            return i;
    return -1;
}

/* ---- Unknown names ---- */

static const char *misplacement(const ops_op *op, const char *name, bool is_input)
{
    if (!is_input && api_find_input(op, name))
        return "it is an input, so it goes in \"inputs\"";
    if (is_input && api_find_param(op, name) >= 0)
        return "it is a param, so it goes in \"params\"";
    return api_is_option(name) ? "it is an option, so it goes in the query" : nullptr;
}

static bool fail_unknown(const api_scope *scope, const ops_op *op, const char *name, bool is_input)
{
    const char *kind = is_input ? "input" : "param";
    api_pointer pointer = api_pointer_to(is_input ? "/inputs" : "/params", name);
    const char *mend = misplacement(op, name, is_input);
    if (mend)
        return api_fail(scope->problem, API_UNKNOWN_KEY, pointer.text, "%s has no %s \"%s\"; %s",
                        op->name, kind, name, mend);

    api_hint hint = {.word = strcmp(name, "self") == 0 ? "input" : name};
    char listed[512] = "none";
    size_t used = 0;
    for (const ops_arg *arg = op->args; arg->name && used < sizeof listed; arg++) {
        if (ops_is_input(arg) != is_input)
            continue;
        bool is_list = arg->kind == OPS_ARG_TENSORS;
        used += (size_t)snprintf(listed + used, sizeof listed - used, "%s%s%s%s%s",
                                 used ? ", " : "", arg->name, is_list ? ".0, " : "",
                                 is_list ? arg->name : "", is_list ? ".1 and so on" : "");
        if (!is_list)
            api_hint_offer(&hint, arg->name);
    }
    return api_fail(scope->problem, API_UNKNOWN_KEY, pointer.text,
                    "%s has no %s \"%s\" (it has %s)%s", op->name, kind,
                    api_excerpt(name, strlen(name)).text, listed, api_hint_text(&hint).text);
}

/* ---- Inputs ---- */

static bool fail_repeated(const api_scope *scope, const char *name)
{
    return api_fail(scope->problem, API_REPEATED_KEY, api_pointer_to("/inputs", name).text,
                    "the input \"%s\" is given twice", name);
}

static bool link_list(const api_scope *scope, const api_link *links, int count, const ops_arg *arg,
                      ops_value *value)
{
    int length = 0;
    for (int i = 0; i < count; i++) {
        int position = api_list_position(links[i].name, arg->name);
        if (position >= count + MOST_GAPS)
            return api_fail(scope->problem, API_INVALID_ARGUMENT,
                            api_pointer_to("/inputs", links[i].name).text,
                            "%s leaves more than %d gaps in its list", links[i].name, MOST_GAPS);
        length = position < length ? length : position + 1;
    }
    int64_t *slots = ops_arena_alloc(scope->arena, (size_t)length * sizeof *slots);
    if (!slots)
        return api_scope_out_of_memory(scope);
    for (int i = 0; i < length; i++)
        slots[i] = OPS_NO_SLOT;
    for (int i = 0; i < count; i++) {
        int position = api_list_position(links[i].name, arg->name);
        if (position < 0 || position >= length)
            continue;
        if (slots[position] != OPS_NO_SLOT)
            return fail_repeated(scope, links[i].name);
        slots[position] = links[i].slot;
    }
    *value = OPS_VALUE(ints, {slots, length});
    return true;
}

bool api_link_inputs(const api_scope *scope, const api_link *links, int count, ops_node *node)
{
    for (int i = 0; i < count; i++) {
        const ops_arg *arg = api_find_input(node->op, links[i].name);
        if (!arg)
            return fail_unknown(scope, node->op, links[i].name, true);
        ops_value *value = &node->args[arg - node->op->args];
        if (arg->kind == OPS_ARG_TENSORS) {
            if (!value->given && !link_list(scope, links, count, arg, value))
                return false;
        } else if (value->given) {
            return fail_repeated(scope, links[i].name);
        } else {
            *value = ops_int(links[i].slot);
        }
    }
    return true;
}

/* ---- Params ---- */

bool api_read_params(const api_scope *scope, const cJSON *params, ops_node *node)
{
    if (!params)
        return true;
    if (!cJSON_IsObject(params))
        return api_fail(scope->problem, API_INVALID_REQUEST, "/params",
                        "params is %s, but it must be an object", api_json_describe(params).text);
    for (const cJSON *member = params->child; member; member = member->next) {
        int index = api_find_param(node->op, member->string);
        if (index < 0)
            return fail_unknown(scope, node->op, member->string, false);
        const ops_arg *arg = &node->op->args[index];
        bool is_text = scope->takes_text && cJSON_IsString(member);
        if (!(is_text ? api_read_param_text(scope, arg, member->valuestring, &node->args[index])
                      : api_read_param(scope, arg, member, &node->args[index])))
            return api_place_problem(scope->problem, api_pointer_to("/params", arg->name).text);
    }
    return true;
}
