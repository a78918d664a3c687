/* What the ops that move values share. Their first argument is the tensor that they work on. */
#pragma once

#include <inttypes.h>

#include "ops/core/kernel.h"

/* A row of `args` for a tensor of any dtype whose values reach the output as they are. */
#define OPS_MOVED(name) name, OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES, .picked = true
/* The same for one whose values may change, or are not read. */
#define OPS_ANY_TENSOR(name) name, OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES

/* Part of a tensor, before its data is known. */
typedef struct {
    ops_tensor tensor;
    int64_t offset; /* in elements */
} ops_part;

/* Keeps `length` entries of `dim`, `step` apart, from `start`. They must exist. */
void ops_narrow(ops_part *part, int dim, int64_t start, int64_t length, int64_t step);
void ops_remove_dim(ops_tensor *tensor, int dim);
void ops_insert_dim(ops_tensor *tensor, int dim, int64_t size, int64_t stride);

/* Adds part of the first argument as an output. */
bool ops_add_part(ops_call *call, const ops_part *part);

/* The part as a tensor of its own, once the data is known. */
ops_tensor ops_part_tensor(const ops_part *part);

/* Like ops_add_output, but in the memory order of `model` if the caller allows that. */
bool ops_add_output_like(ops_call *call, ops_dtype dtype, const int64_t *shape,
                         const ops_tensor *model);

/* Like ops_wrap_dim on argument `arg`, for ops that need the dim to exist even at rank 0. */
bool ops_existing_dim(ops_call *call, int arg, int rank, int *dim);

/* A bit for each dim that list `arg` names. None may be named twice. */
bool ops_dim_set(ops_call *call, int arg, int rank, uint32_t *dims);

/* Fails if argument `arg` asks for a result of more than OPS_MAX_RANK dims. */
bool ops_check_rank(ops_call *call, int arg, int64_t rank);

/* Fails if an int argument, or any entry of an int list, is below `lowest`. */
bool ops_check_at_least(ops_call *call, int arg, int64_t lowest);

/* Fails if a size saturated, which in an empty tensor nothing else would notice. */
bool ops_check_no_overflow(ops_call *call, int arg, int64_t size);

bool ops_check_no_dims(ops_call *call, int arg);
bool ops_check_same_dtype(ops_call *call, int arg, int model_arg);

/* Fails if the one element of `value`, argument `arg`, overflows `dtype`. As in PyTorch, it may
 * lose a fraction, and any number has a truth value. */
bool ops_check_filler(ops_call *call, int arg, const ops_tensor *value, ops_dtype dtype);

/* Fails unless argument `arg` broadcasts to the shape of `target`, which `what` names. */
bool ops_check_broadcasts_to(ops_call *call, int arg, const ops_tensor *target, const char *what);
