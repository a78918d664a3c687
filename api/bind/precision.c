/* [0.1] is inferred to be float32. Promoting that to float64 would give 0.10000000149011612, so it
 * is refused. Whether a value was rounded is found out only if it comes to that. */
#include "api/bind/args.h"
#include "api/number/lists.h"
#include "ops/core/kernel.h"
#include "ops/graph/plan.h"

typedef struct {
    const char *name; /* of the input that was rounded, or nullptr if none was */
    int slot;
    int64_t position;
    double written;
} rounding;

typedef struct {
    rounding rounded; /* in anything that the slot's values come from */
    bool may_be_float64;
} slot_state;

typedef struct {
    const ops_plan *plan;
    slot_state *slots;
    /* Of the node in hand. */
    rounding rounded;
    bool rounded_has_dims, reads_float64, reads_float64_with_dims;
} tracer;

static bool is_inferred_float32(const ops_slot *slot, const cJSON *source)
{
    return source && slot->tensor.dtype == OPS_FLOAT32 && slot->tensor.data &&
           !api_json_get(source, "dtype");
}

static bool makes_float64(const ops_plan *plan, int node)
{
    const ops_call *call = ops_plan_call(plan, node);
    for (int i = 0; call && i < call->output_count; i++)
        if (call->outputs[i].tensor.dtype == OPS_FLOAT64)
            return true;
    const ops_node *own = &plan->graph->nodes[node];
    for (int i = 0; !call && own->op->args[i].name; i++)
        if (own->op->args[i].kind == OPS_ARG_DTYPE && own->args[i].given &&
            own->args[i].dtype == OPS_FLOAT64)
            return true;
    return false;
}

static bool is_at_risk(const ops_plan *plan, const cJSON *const *sources)
{
    bool has_inferred = false, has_float64 = false;
    for (int i = 0; i < plan->graph->slot_count; i++) {
        const ops_slot *slot = &plan->graph->slots[i];
        has_inferred |= is_inferred_float32(slot, sources[i]);
        has_float64 |= slot->tensor.dtype == OPS_FLOAT64 && !slot->tensor.is_scalar;
    }
    for (int node = 0; has_inferred && node < plan->graph->node_count; node++)
        has_float64 |= makes_float64(plan, node);
    return has_inferred && has_float64;
}

static bool find_rounding(api_exchange *exchange, int slot, const cJSON *source, rounding *found)
{
    api_tensor_reader reader = {
        .name = source->string,
        .arena = exchange->arena,
        .problem = &exchange->problem,
        .deadline = exchange->deadline,
        .is_declared = true,
        .declared = OPS_FLOAT64,
    };
    ops_tensor wide;
    if (!api_json_read_tensor(&reader, source, &wide))
        return false;
    const float *narrow = exchange->call->plan->graph->slots[slot].tensor.data;
    const double *written = wide.data;
    for (int64_t i = 0, count = ops_element_count(&wide); i < count && !found->name; i++)
        if (narrow[i] < written[i] || narrow[i] > written[i])
            *found = (rounding){source->string, slot, i, written[i]};
    return true;
}

static void visit_input(void *context, int slot)
{
    tracer *self = context;
    const ops_tensor *tensor = ops_plan_tensor(self->plan, slot);
    bool has_dims = !tensor || tensor->rank;
    if (self->slots[slot].rounded.name && (!tensor || ops_dtype_in(tensor->dtype, OPS_FLOATS))) {
        self->rounded = self->slots[slot].rounded;
        self->rounded_has_dims = has_dims;
    }
    if (tensor ? tensor->dtype == OPS_FLOAT64 && !tensor->is_scalar
               : self->slots[slot].may_be_float64) {
        self->reads_float64 = true;
        self->reads_float64_with_dims |= has_dims;
    }
}

static bool fail_rounded(api_exchange *exchange, const rounding *rounded, const ops_op *op)
{
    const ops_slot *slot = &exchange->call->plan->graph->slots[rounded->slot];
    return api_fail(&exchange->problem, API_DTYPE_NEEDED,
                    slot->role == OPS_SLOT_INPUT ? api_pointer_to("/inputs", slot->name).text
                                                 : nullptr,
                    "%s%s is %s, which would be rounded to the inferred float32 before %s promotes "
                    "it to float64; state its dtype",
                    rounded->name, ops_position_text(&slot->tensor, rounded->position).text,
                    api_text_of_element(&rounded->written, OPS_FLOAT64).text, op->name);
}

static bool trace_node(api_exchange *exchange, slot_state *slots, int index)
{
    tracer self = {exchange->call->plan, slots};
    const ops_node *node = &self.plan->graph->nodes[index];
    ops_visit_inputs(node, visit_input, &self);
    /* A comparison promotes too, though its result is bool. */
    bool promotes = makes_float64(self.plan, index) || self.reads_float64_with_dims ||
                    (self.reads_float64 && !self.rounded_has_dims);
    if (promotes && self.rounded.name)
        return fail_rounded(exchange, &self.rounded, node->op);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i] != OPS_NO_SLOT)
            slots[node->outputs[i]] = (slot_state){self.rounded, promotes};
    return true;
}

bool api_check_precision(api_exchange *exchange, const cJSON *const *sources)
{
    const ops_graph *graph = exchange->call->plan->graph;
    if (!is_at_risk(exchange->call->plan, sources))
        return true;
    slot_state *slots = ops_arena_new(exchange->arena, slot_state, (size_t)graph->slot_count);
    if (!slots)
        return api_fail_memory(exchange);
    for (int i = 0; i < graph->slot_count; i++)
        if (is_inferred_float32(&graph->slots[i], sources[i]) &&
            !find_rounding(exchange, i, sources[i], &slots[i].rounded))
            return false;
    for (int node = 0; node < graph->node_count; node++)
        if (!trace_node(exchange, slots, node))
            return false;
    return true;
}
