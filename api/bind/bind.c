/* A request's inputs are its graph's first slots. Their data is read last, once the arguments that
 * use them have said which dtypes are allowed. */
#include "api/bind/args.h"
#include "ops/core/kernel.h"

/* Of the arguments that use an input. */
typedef struct {
    ops_dtype_set allowed, refused; /* each by at least one of them */
    bool is_operand, is_tensor;
} input_use;

static api_tensor_reader reader_for(api_exchange *exchange, const api_input *input)
{
    return (api_tensor_reader){
        .name = input->name,
        .arena = exchange->arena,
        .problem = &exchange->problem,
        .deadline = exchange->deadline,
        .data_optional = exchange->call->action != API_RUN,
    };
}

bool api_bind_input(api_exchange *exchange, api_input *input, ops_dtype declared)
{
    api_tensor_reader reader = reader_for(exchange, input);
    reader.is_declared = true;
    reader.declared = declared;
    return !input->json || api_json_read_tensor(&reader, input->json, &input->tensor);
}

static void note_uses(const ops_node *node, input_use *uses, int input_count)
{
    for (int index = 0; node->op->args[index].name; index++) {
        const ops_arg *arg = &node->op->args[index];
        const ops_value *value = &node->args[index];
        if (!value->given || !ops_is_input(arg))
            continue;
        ops_ints slots =
            arg->kind == OPS_ARG_TENSORS ? value->ints : (ops_ints){&value->integer, 1};
        for (int i = 0; i < slots.count; i++) {
            if (slots.at[i] == OPS_NO_SLOT || slots.at[i] >= input_count)
                continue;
            input_use *use = &uses[slots.at[i]];
            use->allowed |= arg->dtypes;
            use->refused |= ~arg->dtypes;
            *(arg->kind == OPS_ARG_OPERAND ? &use->is_operand : &use->is_tensor) = true;
        }
    }
}

static bool read_input(api_exchange *exchange, int index, const input_use *use, ops_graph *graph)
{
    api_input *input = &exchange->call->inputs[index];
    api_tensor_reader reader = reader_for(exchange, input);
    reader.allowed = use->allowed;
    reader.takes_scalar = use->is_operand && !use->is_tensor;
    if (input->json && !api_json_read_tensor(&reader, input->json, &input->tensor))
        return false;
    graph->slots[index].tensor = input->tensor;
    /* Another dtype that suited one use would change the answers of the rest. */
    ops_dtype dtype = input->tensor.dtype;
    if (!ops_dtype_in(dtype, use->allowed & use->refused) || !input->json ||
        api_json_get(input->json, "dtype"))
        return true;
    return api_fail(&exchange->problem, API_DTYPE_NEEDED,
                    api_pointer_to("/inputs", input->name).text,
                    "%.100s is inferred to be %s, which only some of its uses allow; state a dtype "
                    "that all allow, or give each its own input",
                    input->name, ops_dtype_name(dtype));
}

static bool is_inferred_int64(const api_input *input)
{
    return input->json && input->tensor.dtype == OPS_INT64 && !api_json_get(input->json, "dtype");
}

static bool may_be_float(const api_input *input, const input_use *use)
{
    return !input->tensor.is_scalar && !ops_dtype_in(OPS_FLOAT32, use->refused);
}

/* Some ops allow integers only at times: mm if both inputs are, softmax with a `dtype`. Otherwise
 * [1, 2] must stand for floats there too, since that is how JavaScript writes them. */
static bool read_integers_as_floats(api_exchange *exchange, const input_use *uses, ops_graph *graph)
{
    const api_call *call = exchange->call;
    ops_dtype_set others = 0;
    for (int i = 0; i < call->input_count; i++)
        if (may_be_float(&call->inputs[i], &uses[i]) && !is_inferred_int64(&call->inputs[i]))
            others |= OPS_ONLY(call->inputs[i].tensor.dtype);
    if (others && others != OPS_ONLY(OPS_FLOAT32) && others != OPS_ONLY(OPS_FLOAT64))
        return false;

    input_use use = {.allowed = others ? others : OPS_ONLY(OPS_FLOAT32) | OPS_ONLY(OPS_FLOAT64)};
    bool changed = false;
    for (int i = 0; i < call->input_count; i++) {
        if (!may_be_float(&call->inputs[i], &uses[i]) || !is_inferred_int64(&call->inputs[i]))
            continue;
        if (!read_input(exchange, i, &use, graph))
            return false;
        changed = true;
    }
    return changed;
}

static bool read_and_plan(api_exchange *exchange, ops_graph *graph, const cJSON **sources)
{
    api_call *call = exchange->call;
    input_use *uses = ops_arena_new(exchange->arena, input_use, (size_t)call->input_count);
    ops_plan *plan = ops_arena_alloc(exchange->arena, sizeof *plan);
    if (!uses || !plan)
        return api_fail_memory(exchange);
    for (int node = 0; node < graph->node_count; node++)
        note_uses(&graph->nodes[node], uses, call->input_count);
    for (int i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] < call->input_count)
            uses[graph->outputs[i]].allowed = OPS_ALL_DTYPES;
    for (int i = 0; i < call->input_count; i++) {
        sources[i] = call->inputs[i].json;
        if (!read_input(exchange, i, &uses[i], graph))
            return false;
    }

    call->plan = plan;
    ops_error error, again;
    if (ops_plan_graph(plan, graph, exchange->arena, &error))
        return true;
    if (call->target == API_OP && error.status == OPS_INVALID_DTYPE &&
        read_integers_as_floats(exchange, uses, graph)) {
        if (ops_plan_graph(plan, graph, exchange->arena, &again))
            return true;
        error = again.status == OPS_INVALID_DTYPE ? error : again;
    }
    return exchange->arena->error.status == OPS_OK ? api_fail_call(exchange, &error)
                                                   : api_fail_memory(exchange);
}

static bool bind_op(api_exchange *exchange, ops_graph *graph, const cJSON ***sources)
{
    const api_call *call = exchange->call;
    ops_node *node = ops_arena_new(exchange->arena, ops_node, 1);
    api_link *links = ops_arena_alloc(exchange->arena, (size_t)call->input_count * sizeof *links);
    *sources = ops_arena_alloc(exchange->arena, (size_t)call->input_count * sizeof **sources);
    if (!node || !links || !*sources)
        return api_fail_memory(exchange);
    node->op = call->op;
    graph->nodes = node;
    graph->node_count = 1;
    for (int i = 0; i < call->input_count; i++)
        links[i] = (api_link){call->inputs[i].name, i};

    api_scope scope = {exchange->arena, &exchange->problem, .takes_text = exchange->speaks_v2};
    return api_link_inputs(&scope, links, call->input_count, node) &&
           api_read_params(&scope, api_json_get(call->request, "params"), node) &&
           api_bind_query(exchange, node);
}

static bool bind_graph(api_exchange *exchange, ops_graph *graph, const cJSON ***sources)
{
    api_graph_source source = {exchange->call->request, graph->slots, graph->slot_count};
    return api_bind_options(exchange) &&
           api_read_graph_and_literals(&source, graph, sources, exchange->arena,
                                       &exchange->problem);
}

bool api_bind(api_exchange *exchange)
{
    api_call *call = exchange->call;
    ops_graph *graph = ops_arena_alloc(exchange->arena, sizeof *graph);
    ops_slot *slots = ops_arena_alloc(exchange->arena, (size_t)call->input_count * sizeof *slots);
    if (!graph || !slots)
        return api_fail_memory(exchange);
    *graph = (ops_graph){.slots = slots, .slot_count = call->input_count};
    for (int i = 0; i < call->input_count; i++) {
        slots[i].name = call->inputs[i].name;
        slots[i].role = OPS_SLOT_INPUT;
    }

    const cJSON **sources = nullptr;
    return (call->target == API_OP ? bind_op : bind_graph)(exchange, graph, &sources) &&
           read_and_plan(exchange, graph, sources) && api_check_precision(exchange, sources) &&
           api_check_out(exchange);
}
