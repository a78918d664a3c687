#include <math.h>

#include "ops/reduce/reduction.h"

enum { INPUT, ORD, DIM, KEEPDIM, DTYPE };

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    double ord = call->args[ORD].real;
    ops_dtype dtype = call->args[DTYPE].given ? call->args[DTYPE].dtype : input->dtype;
    if (dtype != input->dtype &&
        (!ops_dtype_in(dtype, OPS_FLOATS) || ops_dtype_size(dtype) <= ops_dtype_size(input->dtype)))
        return ops_fail(call, OPS_INVALID_DTYPE, DTYPE,
                        "dtype is %s, but must be a float that holds every %s",
                        ops_dtype_name(dtype), ops_dtype_name(input->dtype));

    ops_reduction reduction;
    if (!ops_read_reduction(call, DIM, KEEPDIM, &reduction) ||
        ((ord < 0 || isinf(ord)) && !ops_check_not_empty(call, &reduction)))
        return false;
    return ops_add_reduced_outputs(call, &reduction, &dtype, 1,
                                   ord == 1 || ord == 2 || isinf(ord) ? 0.2 : 15);
}

static bool fill_tile(const ops_tile *tile)
{
    const ops_reduce_loops *loops = OPS_PICK_LOOPS(ops_reduce);
    double ord = tile->call->args[ORD].real;
    const double constants[OPS_LOOP_CONSTANTS] = {ord};
    ops_dtype dtype = ops_arithmetic_dtype(tile->call->outputs[0].tensor.dtype);
    bool general = ord != 1 && ord != 2 && !isinf(ord);

    ops_pass pass = {loops->sum[dtype], .prelude = ops_find_loop(OPS_LOOP_abs, dtype),
                     .constants = constants};
    ops_loop power = dtype == OPS_FLOAT32 && ord != 0 ? OPS_LOOP_rough_abs_pow : OPS_LOOP_abs_pow;
    if (general)
        pass = (ops_pass){loops->sum[OPS_FLOAT64], .prelude = ops_find_loop(power, OPS_FLOAT64),
                          .constants = constants};
    else if (ord == 2)
        pass = (ops_pass){loops->squares[dtype]};
    else if (isinf(ord))
        pass.fold = (ord > 0 ? loops->max : loops->min)[dtype];

    ops_totals totals;
    if (!ops_fold_tile(tile, &pass, &totals))
        return false;
    if (ord == 2)
        ops_map_totals(tile, &totals, OPS_LOOP_sqrt, 0);
    else if (general && ord != 0)
        ops_map_totals(tile, &totals, OPS_LOOP_abs_pow, 1 / ord);
    ops_store_tile(tile, 0, &totals, pass.fold->total);
    return true;
}

static bool run(ops_call *call)
{
    ops_reduction reduction;
    return ops_read_reduction(call, DIM, KEEPDIM, &reduction) &&
           ops_reduce(call, &reduction, fill_tile);
}

/* clang-format off */
const ops_op ops_op_vector_norm = {
    .name = "vector_norm",
    .summary = "The ord-norm over dim, or over everything.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[3.0, 4.0], [5.0, 12.0]]},
         "params": {"dim": [1]}}),
    .args = {
        {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"ord", OPS_ARG_REAL, OPS_DEFAULT(real, 2)},
        {"dim", OPS_ARG_INTS, .optional = true},
        {"keepdim", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        {"dtype", OPS_ARG_DTYPE, .optional = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
