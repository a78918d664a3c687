/* `nodes` and `outputs` to a graph. Its slots are the given ones, then the nodes' outputs in order,
 * then the literals. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/bind/args.h"
#include "api/json/text.h"

typedef struct {
    api_scope scope;
    ops_graph *graph;
    const cJSON **literals;
    api_link *names; /* of all slots but the literals, sorted */
    int name_count;
    int *makers; /* for each of those slots, the node that makes it, or -1 */
    int node;    /* being read */
} graph_reader;

static api_pointer shown(const char *name)
{
    return api_excerpt(name, strlen(name));
}

/* ---- Names ---- */

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const api_link *)a)->name, ((const api_link *)b)->name);
}

static void add_slot(graph_reader *self, const ops_slot *slot, int maker)
{
    int index = self->graph->slot_count++;
    self->graph->slots[index] = *slot;
    self->makers[index] = maker;
    self->names[self->name_count++] = (api_link){slot->name, index};
}

static bool sort_names(graph_reader *self)
{
    qsort(self->names, (size_t)self->name_count, sizeof *self->names, compare_names);
    for (const api_link *a = self->names, *b = a + 1; b < self->names + self->name_count;
         a++, b++) {
        if (compare_names(a, b) != 0)
            continue;
        self->node = self->makers[a->slot > b->slot ? a->slot : b->slot];
        if (self->node < 0)
            return api_fail(self->scope.problem, API_REPEATED_KEY,
                            api_pointer_to("/inputs", a->name).text,
                            "the input \"%s\" is given twice", shown(a->name).text);
        return api_fail(self->scope.problem, API_INVALID_GRAPH, "/outputs",
                        "the name \"%s\" is taken; each input and output needs its own",
                        shown(a->name).text);
    }
    return true;
}

static int find_slot(const graph_reader *self, const char *name)
{
    const api_link *found = bsearch(&(api_link){name}, self->names, (size_t)self->name_count,
                                    sizeof *self->names, compare_names);
    return found ? found->slot : OPS_NO_SLOT;
}

static bool fail_unknown_name(const graph_reader *self, const char *name, const char *pointer)
{
    api_hint hint = {.word = name};
    for (int i = 0; i < self->name_count; i++)
        api_hint_offer(&hint, self->names[i].name);
    bool is_ascii = true;
    for (const char *at = name; *at; at++)
        is_ascii &= (uint8_t)*at < 0x80;
    return api_fail(self->scope.problem, API_INVALID_GRAPH, pointer,
                    "no input and no node's output is named \"%s\"%s%s", shown(name).text,
                    is_ascii ? "" : " (names must match byte for byte, in one Unicode form)",
                    api_hint_text(&hint).text);
}

/* ---- A node's op and outputs ---- */

static bool find_op(const api_scope *scope, const cJSON *name, ops_node *node)
{
    api_hint hint = {.word = cJSON_GetStringValue(name)};
    if (!hint.word)
        return api_fail(scope->problem, API_INVALID_GRAPH, "/op", "op is %s, but it must be a name",
                        api_json_describe(name).text);
    node->op = ops_find(hint.word);
    if (node->op)
        return true;
    for (int i = 0; i < ops_count(); i++)
        api_hint_offer(&hint, ops_at(i)->name);
    api_fail(scope->problem, API_INVALID_GRAPH, "/op", "no op \"%s\"%s", shown(hint.word).text,
             api_hint_text(&hint).text);
    return false;
}

static int output_position(const ops_op *op, const char *key)
{
    if (op->outputs_are_list) {
        int position = api_list_position(key, op->outputs[0]);
        return position < OPS_MAX_OUTPUTS ? position : -1;
    }
    for (int i = 0; op->outputs[i]; i++)
        if (strcmp(key, op->outputs[i]) == 0)
            return i;
    return -1;
}

static bool count_outputs(const api_scope *scope, const cJSON *outputs, ops_node *node)
{
    const ops_op *op = node->op;
    const char *suffix = op->outputs_are_list ? ".0" : "";
    if (!cJSON_IsObject(outputs))
        return api_fail(scope->problem, API_INVALID_GRAPH, "/outputs",
                        "outputs is %s, but it must be an object such as {\"%s%s\": \"y\"}",
                        api_json_describe(outputs).text, op->outputs[0], suffix);
    if (!op->outputs_are_list &&
        !api_json_check_keys(outputs, op->outputs, "/outputs", scope->problem))
        return false;
    for (const cJSON *member = outputs->child; member; member = member->next) {
        int position = output_position(op, member->string);
        if (position < 0)
            return api_fail(
                scope->problem, API_UNKNOWN_KEY, api_pointer_to("/outputs", member->string).text,
                "%s has no output \"%s\"; they are %s.0 to %s.%d at most", op->name,
                shown(member->string).text, op->outputs[0], op->outputs[0], OPS_MAX_OUTPUTS - 1);
        if (!cJSON_IsString(member) || !*member->valuestring)
            return api_fail(
                scope->problem, API_INVALID_GRAPH, api_pointer_to("/outputs", member->string).text,
                "%s is %s, but it must be a name", member->string, api_json_describe(member).text);
        node->output_count = position < node->output_count ? node->output_count : position + 1;
    }
    return true;
}

static bool declare_node(graph_reader *self, const cJSON *json, ops_node *node)
{
    static const char *const keys[] = {"op", "inputs", "params", "outputs", nullptr};
    const api_scope *scope = &self->scope;
    const cJSON *outputs = api_json_get(json, "outputs");
    if (!cJSON_IsObject(json))
        return api_fail(scope->problem, API_INVALID_GRAPH, nullptr, "it is %s, not an object",
                        api_json_describe(json).text);
    if (!api_json_check_keys(json, keys, "", scope->problem) ||
        !find_op(scope, api_json_get(json, "op"), node) || !count_outputs(scope, outputs, node))
        return false;

    int *slots = ops_arena_alloc(scope->arena, (size_t)node->output_count * sizeof *slots);
    if (!slots)
        return api_scope_out_of_memory(scope);
    for (int i = 0; i < node->output_count; i++)
        slots[i] = OPS_NO_SLOT;
    for (const cJSON *member = outputs->child; member; member = member->next) {
        slots[output_position(node->op, member->string)] = self->graph->slot_count;
        add_slot(self, &(ops_slot){member->valuestring, OPS_SLOT_COMPUTED}, self->node);
    }
    node->outputs = slots;
    return true;
}

/* ---- A node's arguments ---- */

static bool add_literal(graph_reader *self, const ops_arg *arg, const cJSON *member, int *slot)
{
    const api_scope *scope = &self->scope;
    const cJSON *json = member;
    char digits[24] = "";
    cJSON evaluated = {.type = cJSON_Raw, .valuestring = digits};
    if (cJSON_IsObject(member)) {
        int64_t value = 0;
        if (!api_evaluate(scope, member, &value))
            return false;
        api_format_int64(digits, value);
        json = &evaluated;
    } else if (cJSON_IsArray(member)) {
        return api_fail(scope->problem, API_INVALID_GRAPH, nullptr,
                        "%s is an array, but it must be a name or a scalar; a tensor goes in the "
                        "request's inputs",
                        member->string);
    }
    *slot = self->graph->slot_count++;
    self->literals[*slot] = json == member ? member : nullptr;
    ops_slot *literal = &self->graph->slots[*slot];
    literal->name = "";
    literal->role = OPS_SLOT_CONSTANT;
    api_tensor_reader reader = {
        .name = member->string,
        .pointer = "",
        .arena = scope->arena,
        .problem = scope->problem,
        .allowed = arg->dtypes,
        .takes_scalar = arg->kind == OPS_ARG_OPERAND,
    };
    return api_json_read_tensor(&reader, json, &literal->tensor);
}

static bool resolve_input(graph_reader *self, const ops_op *op, const cJSON *member, int *slot)
{
    const ops_arg *arg = api_find_input(op, member->string);
    if (!arg)
        return true; /* refused when it is linked */
    const char *name = cJSON_GetStringValue(member);
    *slot = name ? find_slot(self, name) : OPS_NO_SLOT;
    if (*slot != OPS_NO_SLOT)
        return self->makers[*slot] < self->node ||
               api_fail(self->scope.problem, API_INVALID_GRAPH, nullptr,
                        "\"%s\" is made by node %d, but a node can use only earlier outputs",
                        shown(name).text, self->makers[*slot]);
    double special;
    if (name && !api_json_double(member, &special))
        return fail_unknown_name(self, name, nullptr);
    return add_literal(self, arg, member, slot);
}

static bool bind_node(graph_reader *self, const cJSON *json, ops_node *node)
{
    const api_scope *scope = &self->scope;
    const cJSON *inputs = api_json_get(json, "inputs");
    if (inputs && !cJSON_IsObject(inputs))
        return api_fail(scope->problem, API_INVALID_GRAPH, "/inputs",
                        "inputs is %s, but it must be an object that names each argument",
                        api_json_describe(inputs).text);
    api_link *links = ops_arena_new(scope->arena, api_link, (size_t)cJSON_GetArraySize(inputs));
    if (!links)
        return api_scope_out_of_memory(scope);
    int count = 0;
    for (const cJSON *member = inputs ? inputs->child : nullptr; member; member = member->next) {
        if (cJSON_IsNull(member))
            continue;
        links[count].name = member->string;
        if (!resolve_input(self, node->op, member, &links[count++].slot))
            return api_place_problem(scope->problem,
                                     api_pointer_to("/inputs", member->string).text);
    }
    return api_link_inputs(scope, links, count, node) &&
           api_read_params(scope, api_json_get(json, "params"), node);
}

/* ---- The graph ---- */

static bool blame_node(const graph_reader *self)
{
    api_problem *problem = self->scope.problem;
    if (self->node < 0 || self->scope.arena->error.status != OPS_OK)
        return false;
    api_problem own = *problem;
    api_fail(problem, own.kind, own.pointer, "node %d: %s", self->node, own.detail);
    return api_place_problem(problem, api_pointer_to_index("/nodes", self->node).text);
}

static bool each_node(graph_reader *self, const cJSON *nodes,
                      bool (*read)(graph_reader *, const cJSON *, ops_node *))
{
    self->node = 0;
    for (const cJSON *json = nodes->child; json; json = json->next, self->node++)
        if (!read(self, json, &self->graph->nodes[self->node]))
            return false;
    return true;
}

static bool read_outputs(graph_reader *self, const cJSON *outputs)
{
    ops_graph *graph = self->graph;
    api_problem *problem = self->scope.problem;
    if (!cJSON_IsArray(outputs) || !outputs->child)
        return api_fail(problem, API_INVALID_GRAPH, "/outputs",
                        "a graph needs \"outputs\", an array of at least one name");
    graph->outputs = ops_arena_new(self->scope.arena, int, (size_t)cJSON_GetArraySize(outputs));
    bool *listed = ops_arena_new(self->scope.arena, bool, (size_t)self->name_count);
    if (!graph->outputs || !listed)
        return api_scope_out_of_memory(&self->scope);
    for (const cJSON *item = outputs->child; item; item = item->next) {
        const char *name = cJSON_GetStringValue(item);
        int slot = name ? find_slot(self, name) : OPS_NO_SLOT;
        if (slot != OPS_NO_SLOT && !listed[slot]) {
            listed[slot] = true;
            graph->outputs[graph->output_count++] = slot;
            continue;
        }
        api_pointer pointer = api_pointer_to_index("/outputs", graph->output_count);
        if (name && slot == OPS_NO_SLOT)
            return fail_unknown_name(self, name, pointer.text);
        return api_fail(problem, API_INVALID_GRAPH, pointer.text,
                        "outputs[%d] is %s, but it must be a name that is not yet listed",
                        graph->output_count, api_json_describe(item).text);
    }
    return true;
}

static size_t count_slots(const api_graph_source *source, const cJSON *nodes)
{
    size_t count = (size_t)source->slot_count;
    for (const cJSON *json = nodes->child; json; json = json->next) {
        count += (size_t)cJSON_GetArraySize(api_json_get(json, "outputs"));
        const cJSON *inputs = api_json_get(json, "inputs");
        double special;
        for (const cJSON *input = inputs ? inputs->child : nullptr; input; input = input->next)
            count += !cJSON_IsString(input) || api_json_double(input, &special);
    }
    return count;
}

bool api_read_graph_and_literals(const api_graph_source *source, ops_graph *graph,
                                 const cJSON ***literals, ops_arena *arena, api_problem *problem)
{
    const cJSON *nodes = api_json_get(source->json, "nodes");
    if (!cJSON_IsArray(nodes))
        return api_fail(problem, API_INVALID_GRAPH, "/nodes",
                        "nodes is %s, but a graph needs an array of them",
                        api_json_describe(nodes).text);
    *graph = (ops_graph){.node_count = cJSON_GetArraySize(nodes)};
    if (graph->node_count > API_MAX_NODES)
        return api_fail(problem, API_BODY_TOO_LARGE, "/nodes",
                        "the graph has %d nodes, but the limit is %d", graph->node_count,
                        API_MAX_NODES);

    size_t most = count_slots(source, nodes);
    graph->nodes = ops_arena_new(arena, ops_node, (size_t)graph->node_count);
    graph->slots = ops_arena_alloc(arena, most * sizeof *graph->slots);
    graph_reader self = {
        .scope = {arena, problem, source},
        .graph = graph,
        .literals = ops_arena_new(arena, const cJSON *, most),
        .names = ops_arena_alloc(arena, most * sizeof *self.names),
        .makers = ops_arena_alloc(arena, most * sizeof *self.makers),
    };
    if (!graph->nodes || !graph->slots || !self.literals || !self.names || !self.makers)
        return api_scope_out_of_memory(&self.scope);
    *literals = self.literals;

    for (int i = 0; i < source->slot_count; i++)
        add_slot(&self, &source->slots[i], -1);
    if (!each_node(&self, nodes, declare_node) || !sort_names(&self) ||
        !each_node(&self, nodes, bind_node))
        return blame_node(&self);
    return read_outputs(&self, api_json_get(source->json, "outputs"));
}

bool api_read_graph(const api_graph_source *source, ops_graph *graph, ops_arena *arena,
                    api_problem *problem)
{
    const cJSON **literals;
    return api_read_graph_and_literals(source, graph, &literals, arena, problem);
}
