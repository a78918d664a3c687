/* GET /openapi.json: openapi.json beside this file, with what the op and problem tables add. */
#include <stdio.h>

#include "api/describe/describe.h"
#include "api/endpoints.h"
#include "ops/core/dtype.h"
#include "ops/core/error.h"
#include "ops/core/kernel.h"

static const uint8_t base[] = {
#embed "openapi.json"
};

static const char *const kind_schemas[] = {
    [OPS_ARG_TENSOR] = "Input",      [OPS_ARG_OPERAND] = "Input",
    [OPS_ARG_TENSORS] = "Input",     [OPS_ARG_INT] = "IntParam",
    [OPS_ARG_REAL] = "FloatParam",   [OPS_ARG_SCALAR] = "ScalarParam",
    [OPS_ARG_FLAG] = "BoolParam",    [OPS_ARG_CHOICE] = "ChoiceParam",
    [OPS_ARG_DTYPE] = "DtypeParam",  [OPS_ARG_INTS] = "IntsParam",
    [OPS_ARG_REALS] = "FloatsParam",
};

/* The node at the end of these keys. */
#define MEMBER(object, ...) member_at(object, (const char *const[]){__VA_ARGS__, nullptr})

static cJSON *member_at(cJSON *object, const char *const *keys)
{
    for (; *keys; keys++)
        object = cJSON_GetObjectItemCaseSensitive(object, *keys);
    return object;
}

static cJSON *add_reference(cJSON *parent, const char *key, const char *schema)
{
    cJSON *reference = api_json_add_object(parent, key);
    api_json_add_text(reference, "$ref", api_pointer_to("#/components/schemas", schema).text);
    return reference;
}

static cJSON *add_closed_object(cJSON *parent, const char *key)
{
    cJSON *schema = api_json_add_object(parent, key);
    api_json_add_text(schema, "type", "object");
    api_json_add_object(schema, "properties");
    cJSON_AddArrayToObject(schema, "required");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    return schema;
}

static void add_list_input(cJSON *group, const ops_arg *arg)
{
    char pattern[128];
    snprintf(pattern, sizeof pattern, "^%s\\.(0|[1-9][0-9]*)$", arg->name);
    cJSON *patterns = MEMBER(group, "patternProperties");
    add_reference(patterns ? patterns : api_json_add_object(group, "patternProperties"), pattern,
                  kind_schemas[arg->kind]);
}

static void add_argument(cJSON *group, const ops_arg *arg)
{
    cJSON *schema = add_reference(MEMBER(group, "properties"), arg->name, kind_schemas[arg->kind]);
    api_add_param(schema, "default", arg, &arg->fallback);
    if (arg->kind == OPS_ARG_CHOICE) {
        api_add_words(schema, "enum", arg->choices);
        cJSON_AddItemToArray(MEMBER(schema, "enum"), cJSON_CreateNull());
    } else if (arg->choices) { /* words beside the lists that it takes */
        api_add_words(schema, "examples", arg->choices);
    }
    if (arg->dtypes)
        api_json_add_text(schema, "description", ops_dtypes_text(arg->dtypes).text);
    if (!arg->optional)
        api_json_add_text(MEMBER(group, "required"), nullptr, arg->name);
}

static void add_request_schema(cJSON *media, const ops_op *op)
{
    cJSON *members = MEMBER(add_closed_object(media, "schema"), "properties");
    cJSON *inputs = add_closed_object(members, "inputs");
    cJSON *params = add_closed_object(members, "params");
    add_reference(members, "out", "Out");
    for (const ops_arg *arg = op->args; arg->name; arg++) {
        if (arg->kind == OPS_ARG_TENSORS)
            add_list_input(inputs, arg);
        else
            add_argument(ops_is_input(arg) ? inputs : params, arg);
    }
}

/* An op's POST is the document's "x-each-op", with its name, summary, schema and example. */
static bool add_op(api_exchange *exchange, cJSON *paths, const cJSON *general, const ops_op *op)
{
    cJSON *post = cJSON_Duplicate(general, true);
    cJSON_AddItemToObjectCS(api_json_add_object(paths, api_pointer_to("/ops", op->name).text),
                            "post", post);
    api_json_add_text(post, "operationId", op->name);
    api_json_add_text(post, "summary", op->summary);
    cJSON *media = MEMBER(post, "requestBody", "content", "application/json");
    add_request_schema(media, op);
    return api_add_example(exchange, media, op);
}

static void add_enums(cJSON *schemas)
{
    api_add_dtypes(MEMBER(schemas, "Dtype"), "enum", OPS_ALL_DTYPES);
    cJSON *codes = cJSON_AddArrayToObject(MEMBER(schemas, "Problem", "properties", "code"), "enum");
    for (int kind = 0; kind < API_PROBLEM_COUNT; kind++)
        api_json_add_text(codes, nullptr, api_problem_types[kind].code);
    cJSON *names = cJSON_AddArrayToObject(MEMBER(schemas, "OpName"), "enum");
    for (int i = 0; i < ops_count(); i++)
        api_json_add_text(names, nullptr, ops_at(i)->name);
}

bool api_openapi(api_exchange *exchange)
{
    api_json_source source = {.text = {(const char *)base, sizeof base}, .what = "openapi.json"};
    cJSON *document = api_json_parse(&source, exchange->arena, &exchange->problem);
    if (!document)
        return false;
    api_json_add_text(MEMBER(document, "info"), "version", OPS_VERSION);
    add_enums(MEMBER(document, "components", "schemas"));

    const cJSON *general = cJSON_DetachItemFromObjectCaseSensitive(document, "x-each-op");
    for (int i = 0; i < ops_count(); i++) {
        if (!add_op(exchange, MEMBER(document, "paths"), general, ops_at(i)))
            return false;
    }
    return api_reply_json(exchange, document);
}
