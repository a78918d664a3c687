#include <math.h>

#include "ops/shape/arange_loops.h"
#include "ops/shape/shape.h"

enum { START, END, STEP, DTYPE };
enum { BLOCK = 512 };

static bool is_whole(const ops_call *call, int arg)
{
    return call->args[arg].scalar.dtype != OPS_FLOAT64;
}

static double real(const ops_call *call, int arg)
{
    return ops_scalar_real(call->args[arg].scalar);
}

/* As in PyTorch, an integer dtype's values come from truncated params, but not its length. */
static int64_t whole(const ops_call *call, int arg)
{
    return is_whole(call, arg) ? call->args[arg].scalar.integer : (int64_t)real(call, arg);
}

static bool check_params(ops_call *call, bool truncates)
{
    for (int arg = START; arg <= STEP; arg++) {
        double value = real(call, arg);
        if (!isfinite(value) || (truncates && !is_whole(call, arg) && fabs(value) >= 0x1p63))
            return ops_fail(call, OPS_VALUE_OUT_OF_RANGE, arg, "%s is %g, but must %s",
                            ops_arg_name(call, arg), value, truncates ? "fit int64" : "be finite");
    }
    if (real(call, STEP) == 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, STEP, "step must not be 0");
    return true;
}

/* Negative if the step leads away from the end. */
static int64_t whole_count(int64_t start, int64_t end, int64_t step)
{
    if (step > 0 ? end < start : end > start)
        return -1;
    uint64_t span = step > 0 ? (uint64_t)end - (uint64_t)start : (uint64_t)start - (uint64_t)end;
    uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
    uint64_t count = span / stride + (span % stride != 0);
    return count > INT64_MAX ? INT64_MAX : (int64_t)count;
}

static int64_t real_count(double start, double end, double step)
{
    if (step > 0 ? end < start : end > start)
        return -1;
    double count = ceil((end - start) / step);
    return count < 0x1p63 ? (int64_t)count : INT64_MAX;
}

static bool infer(ops_call *call)
{
    bool all_whole = is_whole(call, START) && is_whole(call, END) && is_whole(call, STEP);
    ops_dtype dtype = all_whole ? OPS_INT64 : OPS_FLOAT32;
    if (call->args[DTYPE].given)
        dtype = call->args[DTYPE].dtype;
    if (dtype == OPS_BOOL)
        return ops_fail(call, OPS_INVALID_DTYPE, DTYPE, "dtype is bool, but must be a number's");
    if (!check_params(call, !ops_dtype_in(dtype, OPS_FLOATS)))
        return false;
    int64_t count = all_whole ? whole_count(whole(call, START), whole(call, END), whole(call, STEP))
                              : real_count(real(call, START), real(call, END), real(call, STEP));
    if (count < 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, STEP,
                        "step is %g, which leads from start, %.17g, away from end, %.17g",
                        real(call, STEP), real(call, START), real(call, END));
    return ops_add_output(call, dtype, 1, &count);
}

static bool fill_range(const void *job, int64_t begin, int64_t end, int)
{
    const ops_call *call = job;
    const ops_tensor *output = &call->outputs[0].tensor;
    const ops_count_table *loops = OPS_PICK_LOOPS(ops_count_loops);
    ops_dtype counted = ops_dtype_in(output->dtype, OPS_FLOATS) ? OPS_FLOAT64 : OPS_INT64;
    alignas(double) char block[BLOCK * sizeof(double)];
    for (int64_t at = begin; at < end; at += BLOCK) {
        int count = (int)ops_min(BLOCK, end - at);
        void *out = (char *)output->data + at * (int64_t)ops_dtype_size(output->dtype);
        void *to = counted == output->dtype ? out : block;
        if (counted == OPS_FLOAT64)
            loops->reals(to, real(call, START), real(call, STEP), at, count);
        else
            loops->wholes(to, whole(call, START), whole(call, STEP), at, count);
        if (to != out)
            ops_cast(out, output->dtype, block, counted, count);
    }
    return true;
}

static bool run(ops_call *call)
{
    return ops_parallel_for(call, call->outputs[0].tensor.shape[0], fill_range, call);
}

/* clang-format off */
const ops_op ops_op_arange = {
    .name = "arange",
    .summary = "Counts from start up to, but not including, end.",
    .example = OPS_EXAMPLE({"params": {"start": 1, "end": 10, "step": 3}}),
    .args = {
        {"start", OPS_ARG_SCALAR, OPS_DEFAULT(scalar, {OPS_INT64, .integer = 0})},
        {"end", OPS_ARG_SCALAR},
        {"step", OPS_ARG_SCALAR, OPS_DEFAULT(scalar, {OPS_INT64, .integer = 1})},
        {"dtype", OPS_ARG_DTYPE, .optional = true},
    },
    .outputs = {"output"},
    .infer = infer,
    .run = run,
};
/* clang-format on */
