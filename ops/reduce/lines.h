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

/* The input's elements in the output's dtype and layout; NULL once the deadline has passed. */
const void *ops_input_like_output(ops_call *call);

/* A dense tensor in memory order, seen from one dim. */
typedef struct {
    int64_t outer, length, inner;
} ops_lines;

ops_lines ops_lines_along(const ops_tensor *tensor, int dim);

/* Fills the output by applying `loops` along the dim that argument `dim` gives. */
bool ops_run_lines(ops_call *call, int dim, const ops_line_loops *loops);
