/* sum, mean, prod, any and all: one fold over the input. */
#include "ops/reduce/accumulate.h"
#include "ops/reduce/reduction.h"

enum { INPUT, DIM, KEEPDIM, DTYPE };

typedef enum { SUM, MEAN, PRODUCT, ANY, ALL } kind;

static kind kind_of(const ops_call *call)
{
    return *(const kind *)call->op->family;
}

static bool read_reduction(ops_call *call, ops_reduction *reduction)
{
    if (!ops_read_reduction(call, DIM, KEEPDIM, reduction))
        return false;
    /* For these two alone, PyTorch takes an empty list to mean no dims. */
    if (kind_of(call) >= ANY && call->args[DIM].given && !call->args[DIM].ints.count)
        reduction->dims = 0;
    return true;
}

static bool infer_dtype(ops_call *call, ops_dtype *dtype)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    if (kind_of(call) >= ANY) {
        *dtype = input->dtype == OPS_UINT8 ? OPS_UINT8 : OPS_BOOL;
        return true;
    }
    *dtype = ops_accumulated_dtype(input, &call->args[DTYPE]);
    if (kind_of(call) == MEAN && !ops_dtype_in(*dtype, OPS_FLOATS))
        return ops_fail(call, OPS_INVALID_DTYPE, call->args[DTYPE].given ? DTYPE : INPUT,
                        "a mean cannot be %s; give a floating-point dtype",
                        ops_dtype_name(call->args[DTYPE].given ? *dtype : input->dtype));
    if (*dtype != input->dtype && *dtype != ops_accumulator_dtype(*dtype))
        ops_read_as(call, INPUT, *dtype);
    return true;
}

static bool infer(ops_call *call)
{
    ops_reduction reduction;
    ops_dtype dtype;
    return read_reduction(call, &reduction) && infer_dtype(call, &dtype) &&
           ops_add_reduced_outputs(call, &reduction, &dtype, 1, 0.1);
}

static bool fill_tile(const ops_tile *tile)
{
    const ops_reduce_loops *loops = OPS_PICK_LOOPS(ops_reduce);
    ops_dtype element = ops_accumulator_dtype(tile->call->outputs[0].tensor.dtype);
    const ops_fold *folds[] = {[SUM] = loops->sum[element],
                               [MEAN] = loops->sum[element],
                               [PRODUCT] = loops->product[element],
                               [ANY] = loops->any,
                               [ALL] = loops->all};
    const ops_fold *fold = folds[kind_of(tile->call)];

    ops_totals totals;
    if (!ops_fold_tile(tile, &(ops_pass){fold}, &totals))
        return false;
    if (kind_of(tile->call) == MEAN)
        ops_map_totals(tile, &totals, OPS_LOOP_div_by_constant, (double)tile->length);
    ops_store_tile(tile, 0, &totals, fold->total);
    return true;
}

static bool run(ops_call *call)
{
    ops_reduction reduction;
    return read_reduction(call, &reduction) && ops_reduce(call, &reduction, fill_tile);
}

/* clang-format off */
#define FOLD_OP(name_, kind_, summary_, ...)                     \
    const ops_op ops_op_##name_ = {                              \
        .name = #name_,                                          \
        .summary = summary_,                                     \
        .example = OPS_EXAMPLE(                                  \
            {"inputs": {"input": [[1.0, 2.0], [0.0, 4.0]]},      \
             "params": {"dim": [1]}}),                           \
        .args = {                                                \
            {"input", OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES}, \
            {"dim", OPS_ARG_INTS, .optional = true},             \
            {"keepdim", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)}, \
            __VA_ARGS__                                          \
        },                                                       \
        .outputs = {"output"},                                   \
        .takes_strides = true,                                   \
        .family = &(const kind){kind_},                          \
        .infer = infer,                                          \
        .run = run,                                              \
    }
/* clang-format on */

FOLD_OP(sum, SUM, "The sum over dim, or over everything.",
        {"dtype", OPS_ARG_DTYPE, .optional = true});
FOLD_OP(mean, MEAN, "The mean over dim, or over everything.",
        {"dtype", OPS_ARG_DTYPE, .optional = true});
FOLD_OP(prod, PRODUCT, "The product over dim, or over everything.",
        {"dtype", OPS_ARG_DTYPE, .optional = true});
FOLD_OP(any, ANY, "Whether any element over dim is nonzero.");
FOLD_OP(all, ALL, "Whether every element over dim is nonzero.");
