/* The checks that all ops share, around each op's own. */
#include <string.h>

#include "ops/core/kernel.h"
#include "ops/core/stage.h"

static bool check_tensor(ops_call *call, int index, const ops_tensor *tensor)
{
    const ops_arg *arg = &call->op->args[index];
    if ((unsigned)tensor->dtype >= OPS_DTYPE_COUNT)
        return ops_fail(call, OPS_INVALID_DTYPE, index, "%s has the unknown dtype %d", arg->name,
                        tensor->dtype);
    if (!ops_check_shape(tensor->dtype, tensor->rank, tensor->shape, arg->name, &call->error)) {
        call->error.arg = arg->name;
        return false;
    }
    if (ops_dtype_in(tensor->dtype, arg->dtypes) ||
        (arg->any_dtype_if_empty && ops_element_count(tensor) == 0))
        return true;
    return ops_fail(call, OPS_INVALID_DTYPE, index, "%s is %s, but %s takes %s there", arg->name,
                    ops_dtype_name(tensor->dtype), call->op->name,
                    ops_dtypes_text(arg->dtypes).text);
}

static bool check_choice(ops_call *call, int index, int choice)
{
    const ops_arg *arg = &call->op->args[index];
    for (int i = 0; arg->choices[i]; i++)
        if (i == choice)
            return true;
    return ops_fail(call, OPS_INVALID_ARGUMENT, index, "%s has no choice %d", arg->name, choice);
}

static bool check_arg(ops_call *call, int index)
{
    const ops_arg *arg = &call->op->args[index];
    ops_value *value = &call->args[index];
    if (!value->given) {
        *value = arg->fallback;
        return arg->optional ||
               ops_fail(call, OPS_MISSING_ARGUMENT, index, "%s needs the %s \"%s\"", call->op->name,
                        ops_is_input(arg) ? "input" : "param", arg->name);
    }
    if (arg->kind == OPS_ARG_CHOICE)
        return check_choice(call, index, value->choice);
    if (arg->kind == OPS_ARG_TENSORS) {
        for (int i = 0; i < value->tensors.count; i++)
            if (value->tensors.at[i] && !check_tensor(call, index, value->tensors.at[i]))
                return false;
        return true;
    }
    return !ops_is_input(arg) || check_tensor(call, index, value->tensor);
}

bool ops_infer(ops_call *call)
{
    call->output_count = call->threads = 0;
    call->cost = 0;
    call->kernel_scratch_size = 0;
    call->prepared = nullptr;
    call->error.status = OPS_OK;
    memset(call->read_as, 0, sizeof call->read_as);
    if (!call->op)
        return ops_error_set(&call->error, OPS_INVALID_ARGUMENT, nullptr, "the call names no op");

    for (int index = 0; call->op->args[index].name; index++)
        if (!check_arg(call, index))
            return false;
    if (!call->op->infer(call) || !ops_size_stages(call))
        return false;
    if (!call->threads)
        call->threads = ops_threads_for(call->cost);
    return true;
}
