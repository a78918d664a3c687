/* The checks of data that kernels make, such as of indices, for nodes that a driver will run. */
#include <string.h>

#include "api/backends/placement.h"
#include "ops/core/kernel.h"
#include "ops/core/stage.h"

/* Of the values that an op picks, it looks only at a single one, which must fit the result. */
static bool is_checked(const api_flow *flow, int node, int arg)
{
    const ops_arg *spec = &flow->graph.nodes[node].op->args[arg];
    const ops_call *call = ops_plan_call(flow->exchange->call->plan, node);
    if (!spec->picked)
        return true;
    return spec->kind == OPS_ARG_OPERAND && (!call || call->args[arg].tensor->rank == 0);
}

bool api_checks_data_from(const api_flow *flow, int index, int begin)
{
    const ops_node *node = &flow->graph.nodes[index];
    for (int arg = 0; node->op->check_data && node->op->args[arg].name; arg++) {
        ops_ints slots = api_arg_slots(node, arg);
        for (int i = 0; i < slots.count; i++)
            if (slots.at[i] != OPS_NO_SLOT && flow->slots[slots.at[i]].producer >= begin &&
                is_checked(flow, index, arg))
                return true;
    }
    return false;
}

/* A tensor that only the driver will have is stood in for by zeros. nullptr if the arena fails. */
static const ops_tensor *stand_in(const api_part *part, int64_t slot, ops_arena *arena)
{
    static const uint64_t zero;
    const ops_tensor *tensor = ops_plan_tensor(&part->plan, (int)slot);
    if (part->graph.slots[slot].role != OPS_SLOT_COMPUTED)
        return tensor;
    ops_tensor *zeros = ops_arena_new(arena, ops_tensor, 1);
    if (zeros) {
        *zeros = ops_tensor_of(tensor->dtype, tensor->rank, tensor->shape, (void *)&zero);
        memset(zeros->strides, 0, sizeof zeros->strides);
    }
    return zeros;
}

static bool bind_inputs(const api_part *part, const ops_node *node, ops_call *call,
                        ops_arena *arena)
{
    for (int arg = 0; node->op->args[arg].name; arg++) {
        ops_ints slots = api_arg_slots(node, arg);
        if (slots.count == 0)
            continue;
        const ops_tensor **tensors = ops_arena_new(arena, const ops_tensor *, slots.count);
        if (!tensors)
            return false;
        for (int i = 0; i < slots.count; i++)
            if (slots.at[i] != OPS_NO_SLOT && !(tensors[i] = stand_in(part, slots.at[i], arena)))
                return false;
        if (node->op->args[arg].kind == OPS_ARG_TENSORS)
            call->args[arg].tensors = (ops_tensors){tensors, slots.count};
        else
            call->args[arg].tensor = tensors[0];
    }
    return true;
}

static bool check_node(api_flow *flow, const api_part *part, int index)
{
    api_exchange *exchange = flow->exchange;
    const ops_node *node = &part->graph.nodes[index];
    ops_output outputs[OPS_MAX_OUTPUTS];
    ops_call call = {.op = node->op, .deadline = exchange->deadline, .outputs = outputs};
    memcpy(call.args, node->args, sizeof call.args);
    if (!bind_inputs(part, node, &call, exchange->arena))
        return api_fail_memory(exchange);
    if (ops_infer(&call)) {
        call.scratch = ops_arena_alloc(exchange->arena, call.scratch_size);
        if (!call.scratch)
            return api_fail_memory(exchange);
        /* No output is written, so none is converted afterwards. */
        for (int i = 0; i < call.output_count; i++)
            outputs[i].computed_as = outputs[i].tensor.dtype;
        if (ops_run_staged(&call, call.op->check_data))
            return true;
    }
    call.error.node = index;
    return api_fail_part(flow, part, &call.error);
}

bool api_check_part(api_flow *flow, const api_part *part)
{
    for (int i = 0; i < part->graph.node_count; i++)
        if (part->graph.nodes[i].op->check_data && !check_node(flow, part, i))
            return false;
    return true;
}
