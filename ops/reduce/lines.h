/* Ops whose output has their input's shape, and that work along one dim of it. Where the input's
 * dtype or layout does not suit the loops, it is copied to the output and worked on there. */
#pragma once

#include "ops/core/kernel.h"
#include "ops/reduce/loops.h"

/* Whether `tensor` is row-major once its dims are put in some order. */
bool ops_is_dense(const ops_tensor *tensor);

/* Adds the output, to be computed as `computed`, at a cost of `each` for an element. With
 * `any_layout` it keeps the input's memory order if the call allows. */
bool ops_add_like_input(ops_call *call, ops_dtype dtype, ops_dtype computed, bool any_layout,
                        double each);

/* The input's elements in the output's dtype and layout; nullptr once the deadline has passed. */
const void *ops_input_like_output(ops_call *call);

/* A dense tensor in memory order, seen from one dim. */
typedef struct {
    int64_t outer, length, inner;
} ops_lines;

ops_lines ops_lines_along(const ops_tensor *tensor, int dim);

/* Fills the output by applying `loops` along the dim that argument `dim` gives. */
bool ops_run_lines(ops_call *call, int dim, const ops_line_loops *loops);

/* Defines an op of `input`, `dim` and `dtype`, from its file's `infer` and `run_NAME`. */
/* clang-format off */
#define OPS_LINE_OP(name_, summary_)                             \
    const ops_op ops_op_##name_ = {                              \
        .name = #name_,                                          \
        .summary = summary_,                                     \
        .example = OPS_EXAMPLE(                                  \
            {"inputs": {"input": [[1.0, 2.0, 3.0]]},             \
             "params": {"dim": -1}}),                            \
        .args = {                                                \
            {"input", OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES}, \
            {"dim", OPS_ARG_INT},                                \
            {"dtype", OPS_ARG_DTYPE, .optional = true},          \
        },                                                       \
        .outputs = {"output"},                                   \
        .takes_strides = true,                                   \
        .infer = infer,                                          \
        .run = run_##name_,                                      \
    }
/* clang-format on */
