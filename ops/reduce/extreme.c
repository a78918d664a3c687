/* The largest or smallest element, and where it first is. A NaN beats every number. */
#include "ops/reduce/reduction.h"

enum { INPUT, DIM, KEEPDIM };

typedef enum { VALUES, INDICES, BOTH } product;

typedef struct {
    bool largest;
    product gives;
} extreme;

static product product_of(const ops_call *call)
{
    product gives = ((const extreme *)call->op->family)->gives;
    return gives == BOTH && !call->args[DIM].given ? VALUES : gives;
}

static bool infer(ops_call *call)
{
    ops_reduction reduction;
    if (!ops_read_reduction(call, DIM, KEEPDIM, &reduction) ||
        !ops_check_not_empty(call, &reduction))
        return false;
    product gives = product_of(call);
    reduction.in_order = gives != VALUES;
    const ops_dtype dtypes[] = {call->args[INPUT].tensor->dtype, OPS_INT64};
    return ops_add_reduced_outputs(call, &reduction, dtypes + (gives == INDICES),
                                   gives == BOTH ? 2 : 1, gives == VALUES ? 0.15 : 0.3);
}

static bool fill_tile(const ops_tile *tile)
{
    const ops_reduce_loops *loops = OPS_PICK_LOOPS(ops_reduce);
    const extreme *family = tile->call->op->family;
    product gives = product_of(tile->call);
    ops_dtype dtype = tile->call->args[INPUT].tensor->dtype;
    dtype = dtype == OPS_BOOL ? OPS_UINT8 : ops_loop_dtype(dtype);

    ops_totals best, positions;
    if (!ops_fold_tile(tile, &(ops_pass){(family->largest ? loops->max : loops->min)[dtype]},
                       &best))
        return false;
    if (gives == VALUES) {
        ops_store_tile(tile, 0, &best, dtype);
        return true;
    }
    if (!ops_fold_tile(tile, &(ops_pass){loops->find[dtype], &best}, &positions))
        return false;
    ops_store_tile(tile, gives == BOTH, &positions, OPS_INT64);
    /* The element at the index may be the other zero than `best` holds. */
    if (gives == BOTH)
        ops_store_picked(tile, 0, &positions);
    return true;
}

static bool run(ops_call *call)
{
    ops_reduction reduction;
    return ops_read_reduction(call, DIM, KEEPDIM, &reduction) &&
           ops_reduce(call, &reduction, fill_tile);
}

/* clang-format off */
#define EXTREME_OP(name_, largest, gives, dim_kind, summary_, ...)                           \
    const ops_op ops_op_##name_ = {                                                          \
        .name = #name_,                                                                      \
        .summary = summary_,                                                                 \
        .example = OPS_EXAMPLE(                                                              \
            {"inputs": {"input": [[1, 5, 3], [4, 2, 6]]},                                    \
             "params": {"dim": 1}}),                                                         \
        .args = {                                                                            \
            {"input", OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES, .picked = gives != INDICES}, \
            {"dim", dim_kind, .optional = true},                                             \
            {"keepdim", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},                             \
        },                                                                                   \
        .outputs = {__VA_ARGS__},                                                            \
        .takes_strides = true,                                                               \
        .family = &(const extreme){largest, gives},                                          \
        .infer = infer,                                                                      \
        .run = run,                                                                          \
    }
/* clang-format on */

EXTREME_OP(amax, true, VALUES, OPS_ARG_INTS, "The largest element over dim, or over everything.",
           "output");
EXTREME_OP(amin, false, VALUES, OPS_ARG_INTS, "The smallest element over dim, or over everything.",
           "output");
EXTREME_OP(max, true, BOTH, OPS_ARG_INT, "The largest element; along dim, its index too.", "values",
           "indices");
EXTREME_OP(min, false, BOTH, OPS_ARG_INT, "The smallest element; along dim, its index too.",
           "values", "indices");
EXTREME_OP(argmax, true, INDICES, OPS_ARG_INT,
           "The index of the first largest element along dim, or in the flattened input.",
           "output");
EXTREME_OP(argmin, false, INDICES, OPS_ARG_INT,
           "The index of the first smallest element along dim, or in the flattened input.",
           "output");
