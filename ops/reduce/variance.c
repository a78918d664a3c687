/* var and std, in two float64 passes, so that a mean far from zero costs no digits. */
#include <math.h>

#include "ops/reduce/reduction.h"

enum { INPUT, DIM, CORRECTION, KEEPDIM };

static bool infer(ops_call *call)
{
    ops_reduction reduction;
    return ops_read_reduction(call, DIM, KEEPDIM, &reduction) &&
           ops_add_reduced_outputs(call, &reduction, &call->args[INPUT].tensor->dtype, 1, 0.8);
}

bool ops_tile_moments(const ops_tile *tile, ops_dtype element, ops_totals *means,
                      ops_totals *squares)
{
    const ops_reduce_loops *loops = OPS_PICK_LOOPS(ops_reduce);
    if (!ops_fold_tile(tile, &(ops_pass){loops->sum[element]}, means))
        return false;
    ops_map_totals(tile, means, OPS_LOOP_div_by_constant, (double)tile->length);
    ops_totals centers;
    ops_cast(&centers, element, means, OPS_FLOAT64, tile->count);
    return ops_fold_tile(tile, &(ops_pass){loops->deviations[element], &centers}, squares);
}

static bool fill_tile(const ops_tile *tile)
{
    ops_totals means, spread;
    if (!ops_tile_moments(tile, OPS_FLOAT64, &means, &spread))
        return false;
    double freedom = fmax(0, (double)tile->length - tile->call->args[CORRECTION].real);
    ops_map_totals(tile, &spread, OPS_LOOP_div_by_constant, tile->length ? freedom : NAN);
    if (*(const bool *)tile->call->op->family)
        ops_map_totals(tile, &spread, OPS_LOOP_sqrt, 0);
    ops_store_tile(tile, 0, &spread, OPS_FLOAT64);
    return true;
}

static bool run(ops_call *call)
{
    ops_reduction reduction;
    return ops_read_reduction(call, DIM, KEEPDIM, &reduction) &&
           ops_reduce(call, &reduction, fill_tile);
}

/* clang-format off */
#define SPREAD_OP(name_, takes_root, summary_)                   \
    const ops_op ops_op_##name_ = {                              \
        .name = #name_,                                          \
        .summary = summary_,                                     \
        .example = OPS_EXAMPLE(                                  \
            {"inputs": {"input": [[1.0, 3.0], [2.0, 8.0]]},      \
             "params": {"dim": [1]}}),                           \
        .args = {                                                \
            {"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},     \
            {"dim", OPS_ARG_INTS, .optional = true},             \
            {"correction", OPS_ARG_REAL, OPS_DEFAULT(real, 1)},  \
            {"keepdim", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)}, \
        },                                                       \
        .outputs = {"output"},                                   \
        .takes_strides = true,                                   \
        .family = &(const bool){takes_root},                     \
        .infer = infer,                                          \
        .run = run,                                              \
    }
/* clang-format on */

SPREAD_OP(var, false, "The variance over dim, dividing by the count less correction.");
SPREAD_OP(std, true, "The standard deviation over dim: the square root of var.");
