/* cumsum and cumprod. As in PyTorch, float32 totals run in float64. */
#include "ops/reduce/accumulate.h"
#include "ops/reduce/lines.h"

enum { INPUT, DIM, DTYPE };

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_dtype dtype = ops_accumulated_dtype(input, &call->args[DTYPE]);
    int dim;
    return ops_wrap_dim(call, DIM, call->args[DIM].integer, input->rank, &dim) &&
           ops_add_like_input(call, dtype, ops_accumulator_dtype(dtype), true, 0.7);
}

static bool run_cumsum(ops_call *call)
{
    return ops_run_lines(call, DIM,
                         OPS_PICK_LOOPS(ops_reduce)->cumsum[call->outputs[0].computed_as]);
}

static bool run_cumprod(ops_call *call)
{
    return ops_run_lines(call, DIM,
                         OPS_PICK_LOOPS(ops_reduce)->cumprod[call->outputs[0].computed_as]);
}

OPS_LINE_OP(cumsum, "Running sums along dim.");
OPS_LINE_OP(cumprod, "Running products along dim.");
