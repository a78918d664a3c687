#include "ops/core/stage.h"

#include <string.h>

#include "ops/core/arena.h"
#include "ops/core/kernel.h"

/* The scratch after the op's own. One pass over the call both sizes it and, with `base`, fills it.
 */
typedef struct {
    ops_call *call;
    char *base;
    int64_t used;
} stager;

static void *take(stager *stages, size_t size)
{
    char *piece = stages->base ? stages->base + stages->used : nullptr;
    stages->used =
        ops_saturating_add(stages->used, (int64_t)(size + OPS_ALIGNMENT - 1) & -OPS_ALIGNMENT);
    return piece;
}

static bool stage_tensor(stager *stages, int arg, const ops_tensor **tensor)
{
    ops_call *call = stages->call;
    const ops_tensor *given = *tensor;
    if (!given || (!call->read_as[arg] && call->op->takes_strides))
        return true;
    ops_dtype dtype = call->read_as[arg] ? (ops_dtype)(call->read_as[arg] - 1) : given->dtype;
    if (dtype == given->dtype && ops_is_row_major(given))
        return true;

    ops_tensor *staged = take(stages, sizeof *staged);
    void *data = take(stages, (size_t)ops_element_count(given) * ops_dtype_size(dtype));
    if (!staged)
        return true;
    *staged = ops_tensor_of(dtype, given->rank, given->shape, data);
    staged->is_scalar = given->is_scalar;
    *tensor = staged;
    return ops_copy(call, staged, given);
}

static bool stage_list(stager *stages, int arg, ops_tensors *list)
{
    const ops_tensor **staged = take(stages, (size_t)list->count * sizeof *staged);
    for (int i = 0; i < list->count; i++) {
        const ops_tensor *tensor = list->at[i];
        if (!stage_tensor(stages, arg, &tensor))
            return false;
        if (staged)
            staged[i] = tensor;
    }
    if (staged)
        list->at = staged;
    return true;
}

static bool stage_inputs(stager *stages)
{
    ops_call *call = stages->call;
    for (int arg = 0; call->op->args[arg].name; arg++) {
        ops_value *value = &call->args[arg];
        if (!value->given || !ops_is_input(&call->op->args[arg]))
            continue;
        if (call->op->args[arg].kind == OPS_ARG_TENSORS
                ? !stage_list(stages, arg, &value->tensors)
                : !stage_tensor(stages, arg, &value->tensor))
            return false;
    }
    return true;
}

/* Points outputs of another working dtype at scratch, and returns a copy of them as they were. */
static ops_output *stage_outputs(stager *stages)
{
    ops_call *call = stages->call;
    bool any = false;
    for (int i = 0; i < call->output_count; i++)
        any |= call->outputs[i].computed_as != call->outputs[i].tensor.dtype;
    if (!any)
        return nullptr;

    ops_output *targets = take(stages, (size_t)call->output_count * sizeof *targets);
    for (int i = 0; i < call->output_count; i++) {
        ops_output *output = &call->outputs[i];
        if (targets)
            targets[i] = *output;
        if (output->computed_as == output->tensor.dtype)
            continue;
        void *data = take(stages, (size_t)ops_element_count(&output->tensor) *
                                      ops_dtype_size(output->computed_as));
        if (data) {
            output->tensor.data = data;
            output->tensor.dtype = output->computed_as;
        }
    }
    return targets;
}

/* Restores the outputs even if the work failed. */
static bool unstage_outputs(ops_call *call, const ops_output *targets, bool done)
{
    for (int i = 0; targets && i < call->output_count; i++) {
        ops_tensor computed = call->outputs[i].tensor, *target = &call->outputs[i].tensor;
        target->data = targets[i].tensor.data;
        target->dtype = targets[i].tensor.dtype;
        done = done && (target->dtype == computed.dtype || ops_copy(call, target, &computed));
    }
    return done;
}

bool ops_size_stages(ops_call *call)
{
    stager stages = {call, nullptr, (int64_t)call->kernel_scratch_size};
    if (ops_has_work(call) || call->op->check_data) {
        stage_inputs(&stages);
        stage_outputs(&stages);
    }
    if (stages.used > OPS_MAX_BYTES)
        return ops_fail(call, OPS_TOO_LARGE, OPS_NO_ARG, "the work needs more than 2^56 bytes");
    call->scratch_size = (size_t)stages.used;
    call->cost = ops_saturating_add(call->cost,
                                    (int64_t)(call->scratch_size - call->kernel_scratch_size) / 8);
    return true;
}

bool ops_run_staged(ops_call *call, bool (*work)(ops_call *call))
{
    if (call->scratch_size == call->kernel_scratch_size)
        return work(call);

    ops_value given[OPS_MAX_ARGS];
    memcpy(given, call->args, sizeof given);
    stager stages = {call, call->scratch, (int64_t)call->kernel_scratch_size};
    bool done = stage_inputs(&stages);
    if (done) {
        const ops_output *targets = stage_outputs(&stages);
        done = unstage_outputs(call, targets, work(call));
    }
    memcpy(call->args, given, sizeof given);
    return done;
}
