/* All that an op's file needs.
 *
 * By the time `infer` is called, defaults are filled in, required arguments are there, and tensors
 * have allowed dtypes and sane shapes. `run` is called only if some output has elements
 * (`check_data` otherwise), and never allocates. */
#pragma once

#include "ops/core/dtype.h"
#include "ops/core/error.h"
#include "ops/core/isa.h"
#include "ops/core/map.h"
#include "ops/core/parallel.h"
#include "ops/core/tensor.h"
#include "ops/core/walk.h"

/* ---- Rows of an op's `args`: {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)} ---- */

#define OPS_DEFAULT(member, ...) \
    .optional = true, .fallback = {.given = true, .member = __VA_ARGS__}
#define OPS_DEFAULT_INTS(...)                          \
    OPS_DEFAULT(ints, {(const int64_t[]){__VA_ARGS__}, \
                       sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})
#define OPS_DEFAULT_NO_INTS OPS_DEFAULT(ints, {nullptr, 0})
#define OPS_CHOICES(...)             \
    .choices = (const char *const[]) \
    {                                \
        __VA_ARGS__, nullptr         \
    }

/* An op's example, written as JSON without the quoting. */
#define OPS_EXAMPLE(...) #__VA_ARGS__

static inline bool ops_is_input(const ops_arg *arg)
{
    return arg->kind <= OPS_ARG_TENSORS;
}

/* ---- Checks. `arg` is an index into the op's `args`, or OPS_NO_ARG. ---- */

enum { OPS_NO_ARG = -1 };

static inline const char *ops_arg_name(const ops_call *call, int arg)
{
    return arg == OPS_NO_ARG ? nullptr : call->op->args[arg].name;
}

/* Records the error and is false. */
#define ops_fail(call, status, arg, ...) \
    (ops_error_set(&(call)->error, status, ops_arg_name(call, arg), __VA_ARGS__), false)

/* Wraps a negative `value` of argument `arg` into [0, rank). Rank 0 counts as 1, as in PyTorch. */
bool ops_wrap_dim(ops_call *call, int arg, int64_t value, int rank, int *dim);

/* The broadcast of the shapes of the given tensor arguments, into `result`'s rank and shape. */
bool ops_broadcast_args(ops_call *call, const int *args, int count, ops_tensor *result);

/* Fails, naming the first of them, if an index in argument `arg` (int32 or int64, row-major) is
 * outside [lowest, size). `size` is that of dim `dim` of argument `indexed`. */
bool ops_check_indices(ops_call *call, int arg, int64_t lowest, int indexed, int dim);

/* ---- What `infer` declares ---- */

/* Adds a row-major output and a cost for writing it. nullptr if it is too large. */
ops_output *ops_add_output(ops_call *call, ops_dtype dtype, int rank, const int64_t *shape);

/* Adds an output that is the first argument under other shape and strides. */
bool ops_add_view(ops_call *call, const ops_tensor *view, int64_t offset);

/* `run` finds this tensor argument row-major and of this dtype, converted if need be. */
static inline void ops_read_as(ops_call *call, int arg, ops_dtype dtype)
{
    call->read_as[arg] = (uint8_t)(dtype + 1);
}

/* Sets `cost` to `items` times the nanoseconds that each takes. */
void ops_set_cost(ops_call *call, int64_t items, double each);

/* Asks for scratch: `shared` bytes at `call->scratch`, then `each` for every worker. Set the cost
 * first, since the number of workers follows from it. */
bool ops_need_scratch(ops_call *call, int64_t shared, int64_t each);
void *ops_worker_scratch(const ops_call *call, int64_t shared, int worker);
