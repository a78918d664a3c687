#include "ops/norm/loops.h"
#include "ops/reduce/lines.h"

enum { INPUT, DIM, DTYPE };

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_dtype dtype = call->args[DTYPE].given ? call->args[DTYPE].dtype : input->dtype;
    if (!ops_dtype_in(dtype, OPS_FLOATS))
        return ops_fail(call, OPS_INVALID_DTYPE, call->args[DTYPE].given ? DTYPE : INPUT,
                        "%s cannot be %s; give a floating-point dtype", call->op->name,
                        ops_dtype_name(dtype));
    int dim;
    return ops_wrap_dim(call, DIM, call->args[DIM].integer, input->rank, &dim) &&
           ops_add_like_input(call, dtype, ops_arithmetic_dtype(dtype), true, 1);
}

static bool run_softmax(ops_call *call)
{
    return ops_run_lines(call, DIM, &ops_find_norm_loops(call->outputs[0].computed_as)->softmax);
}

static bool run_log_softmax(ops_call *call)
{
    return ops_run_lines(call, DIM,
                         &ops_find_norm_loops(call->outputs[0].computed_as)->log_softmax);
}

OPS_LINE_OP(softmax, "exp(x) over the sum of exp(x) along dim.");
OPS_LINE_OP(log_softmax, "The logarithm of softmax along dim.");
