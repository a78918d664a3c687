/* The inverse of gather, with or without a reduction. */
#include <math.h>

#include "ops/indexing/bounds.h"
#include "ops/indexing/put.h"
#include "ops/shape/shape.h"

enum { INPUT, DIM, INDEX, SRC, REDUCE, INCLUDE_SELF };
enum { REDUCIBLE = OPS_ALL_DTYPES & ~OPS_WIDE_UNSIGNED };

typedef struct {
    ops_put_kind kind;
    bool is_mean;
} reduction;

typedef struct {
    reduction plain;
    const reduction *by_choice; /* if the op takes `reduce` */
    bool has_include_self;
} scatter_family;

static reduction reduction_of(const ops_call *call)
{
    const scatter_family *family = call->op->family;
    return family->by_choice && call->args[REDUCE].given
               ? family->by_choice[call->args[REDUCE].choice]
               : family->plain;
}

static bool includes_self(const ops_call *call)
{
    return !((const scatter_family *)call->op->family)->has_include_self ||
           call->args[INCLUDE_SELF].flag;
}

static bool find_dim(ops_call *call, int *dim)
{
    return ops_wrap_dim(call, DIM, call->args[DIM].integer, call->args[INPUT].tensor->rank, dim);
}

/* Rank 0 counts as rank 1 with one element. */
static bool check_covers_index(ops_call *call, int arg, int free_dim)
{
    const ops_tensor *tensor = call->args[arg].tensor, *index = call->args[INDEX].tensor;
    if (ops_max(tensor->rank, 1) != ops_max(index->rank, 1))
        return ops_fail(call, OPS_INVALID_SHAPE, INDEX,
                        "index has shape %s and %s %s, but they must have the same rank",
                        ops_shape_text(index).text, ops_arg_name(call, arg),
                        ops_shape_text(tensor).text);
    for (int dim = 0; dim < ops_max(index->rank, 1); dim++) {
        int64_t wanted = index->rank ? index->shape[dim] : 1;
        int64_t size = tensor->rank ? tensor->shape[dim] : 1;
        if (dim != free_dim && wanted > size)
            return ops_fail(call, OPS_INVALID_SHAPE, INDEX,
                            "index has size %" PRId64 " at dim %d, but %s has only %" PRId64,
                            wanted, dim, ops_arg_name(call, arg), size);
    }
    return true;
}

static bool check_args(ops_call *call, reduction how)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    bool is_scalar = call->args[SRC].tensor->is_scalar;
    int dim;
    if (!find_dim(call, &dim) || (!is_scalar && !ops_check_same_dtype(call, SRC, INPUT)))
        return false;
    if (how.is_mean && input->dtype == OPS_BOOL)
        return ops_fail(call, OPS_INVALID_DTYPE, INPUT, "input is bool, which has no mean");
    return ops_element_count(call->args[INDEX].tensor) == 0 ||
           (check_covers_index(call, INPUT, dim) &&
            (is_scalar || check_covers_index(call, SRC, -1)));
}

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *index = call->args[INDEX].tensor;
    reduction how = reduction_of(call);
    ops_output *output;
    if (!check_args(call, how) ||
        !(output = ops_add_output(call, input->dtype, input->rank, input->shape)))
        return false;
    output->computed_as = ops_put_dtype(how.kind, input->dtype);
    if (index->dtype != OPS_INT64)
        ops_read_as(call, INDEX, OPS_INT64);
    if (output->computed_as != input->dtype && !call->args[SRC].tensor->is_scalar)
        ops_read_as(call, SRC, output->computed_as);
    int64_t copy_cost = call->cost * (how.is_mean ? 8 : 1);
    ops_set_cost(call, ops_element_count(index),
                 ops_put_cost(1) * (1 + how.is_mean + !includes_self(call)));
    call->cost += copy_cost;
    return ops_need_scratch(
        call, how.is_mean ? ops_element_count(input) * (int64_t)sizeof(int64_t) : 0, 0);
}

static bool check_scalar(ops_call *call, ops_dtype dtype)
{
    const ops_tensor *src = call->args[SRC].tensor;
    return !src->is_scalar || ops_check_filler(call, SRC, src, dtype);
}

static bool check_data(ops_call *call)
{
    int dim;
    return check_scalar(call, call->args[INPUT].tensor->dtype) && find_dim(call, &dim) &&
           ops_check_bounds(call, INDEX, call->args[INDEX].tensor, "index", false, dim);
}

/* Scatters `src`, or with no dims its one value, into a row-major tensor of the input's shape. */
static bool scatter(ops_call *call, ops_put_kind kind, const ops_tensor *to, const ops_tensor *src)
{
    const ops_tensor *index = call->args[INDEX].tensor;
    int dim;
    if (!find_dim(call, &dim))
        return false;
    ops_put put;
    ops_put_begin(&put, kind, to, src->data, index->data);
    put.limit = to->rank ? to->shape[dim] : 1;
    put.scale = to->rank ? to->strides[dim] : 1;
    for (int d = 0; d < index->rank; d++)
        ops_put_add(&put, index->shape[d], d == dim ? 0 : to->strides[d],
                    src->rank ? src->strides[d] : 0, index->strides[d]);
    return ops_put_values(call, &put) || (call->error.status == OPS_OK && check_data(call));
}

static bool scatter_value(ops_call *call, ops_put_kind kind, const ops_tensor *to,
                          const ops_tensor *value)
{
    uint64_t element = ops_put_element(value, call->args[INPUT].tensor->dtype, to->dtype);
    ops_tensor src = ops_tensor_of(to->dtype, 0, nullptr, &element);
    return scatter(call, kind, to, &src);
}

/* What a reduction leaves any value unchanged by. */
static ops_scalar identity(ops_put_kind kind, ops_dtype dtype)
{
    if (kind == OPS_PUT_ADD || kind == OPS_PUT_MULTIPLY)
        return (ops_scalar){OPS_INT64, .integer = kind == OPS_PUT_MULTIPLY};
    if (ops_dtype_in(dtype, OPS_FLOATS))
        return (ops_scalar){OPS_FLOAT64, .real = kind == OPS_PUT_MAX ? -INFINITY : INFINITY};
    return (ops_scalar){OPS_INT64, .integer = kind == OPS_PUT_MAX ? ops_dtype_min(dtype)
                                                                  : (int64_t)ops_dtype_max(dtype)};
}

static int64_t floor_divide(int64_t sum, int64_t count)
{
    return sum / count - (sum % count < 0);
}

static bool divide_by_counts(const void *job, int64_t begin, int64_t end, int)
{
    const ops_call *call = job;
    const ops_tensor *sums = &call->outputs[0].tensor;
    const int64_t *counts = call->scratch;
    for (int64_t i = begin, self = includes_self(call); i < end; i++) {
        int64_t count = ops_max(counts[i] + self, 1);
        if (sums->dtype == OPS_FLOAT32)
            ((float *)sums->data)[i] /= (float)count;
        else if (sums->dtype == OPS_FLOAT64)
            ((double *)sums->data)[i] /= (double)count;
        else if (sums->dtype == OPS_INT64)
            ((int64_t *)sums->data)[i] = floor_divide(((int64_t *)sums->data)[i], count);
        else
            ((int32_t *)sums->data)[i] = (int32_t)floor_divide(((int32_t *)sums->data)[i], count);
    }
    return true;
}

static bool take_mean(ops_call *call)
{
    const ops_tensor *sums = &call->outputs[0].tensor;
    ops_tensor counts = ops_tensor_of(OPS_INT64, sums->rank, sums->shape, call->scratch);
    ops_tensor zero = ops_tensor_of(OPS_INT64, 0, nullptr, &(int64_t){});
    ops_tensor one = ops_tensor_of(OPS_INT64, 0, nullptr, &(int64_t){1});
    return ops_copy(call, &counts, &zero) && scatter(call, OPS_PUT_ADD, &counts, &one) &&
           ops_parallel_for(call, ops_element_count(sums), divide_by_counts, call);
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *src = call->args[SRC].tensor;
    const ops_tensor *output = &call->outputs[0].tensor;
    reduction how = reduction_of(call);
    if (!check_scalar(call, input->dtype) || !ops_copy(call, output, input))
        return false;
    if (ops_element_count(call->args[INDEX].tensor) == 0)
        return true;
    if (!includes_self(call)) {
        ops_scalar start = identity(how.kind, input->dtype);
        ops_tensor value = ops_scalar_tensor(&start);
        if (!scatter_value(call, OPS_PUT_ASSIGN, output, &value))
            return false;
    }
    return (src->is_scalar ? scatter_value : scatter)(call, how.kind, output, src) &&
           (!how.is_mean || take_mean(call));
}

/* clang-format off */
#define SCATTER_ARGS(allowed, src_kind)                                                     \
    [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = allowed},                                 \
    [DIM] = {"dim", OPS_ARG_INT},                                                           \
    [INDEX] = {"index", OPS_ARG_TENSOR, .dtypes = OPS_INDICES, .any_dtype_if_empty = true}, \
    [SRC] = {"src", src_kind, .dtypes = allowed}

/* clang-format off */
const ops_op ops_op_scatter = {
    .name = "scatter",
    .summary = "Writes src, or a scalar, to the places along dim that index gives; the last wins.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[0, 0, 0]], "index": [[2, 0]], "src": [[7, 8]]},
         "params": {"dim": 1}}),
    .args = {
        SCATTER_ARGS(OPS_ALL_DTYPES, OPS_ARG_OPERAND),
        [REDUCE] = {"reduce", OPS_ARG_CHOICE, .optional = true, OPS_CHOICES("add", "multiply")},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const scatter_family){{OPS_PUT_ASSIGN}, (const reduction[]){{OPS_PUT_ADD}, {OPS_PUT_MULTIPLY}}},
    .infer = infer,
    .run = run,
    .check_data = check_data,
};

const ops_op ops_op_scatter_add = {
    .name = "scatter_add",
    .summary = "Adds src to the places along dim that index gives.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [0, 0, 0], "index": [2, 0, 2], "src": [1, 2, 3]},
         "params": {"dim": 0}}),
    .args = {SCATTER_ARGS(OPS_ALL_DTYPES, OPS_ARG_TENSOR)},
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const scatter_family){{OPS_PUT_ADD}},
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */

static const reduction reductions[] = {
    {OPS_PUT_ADD}, {OPS_PUT_MULTIPLY}, {OPS_PUT_ADD, .is_mean = true}, {OPS_PUT_MAX}, {OPS_PUT_MIN},
};

/* clang-format off */
const ops_op ops_op_scatter_reduce = {
    .name = "scatter_reduce",
    .summary = "Reduces src into the places along dim that index gives.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [0, 0, 0], "index": [2, 0, 2], "src": [1, 2, 3]},
         "params": {"dim": 0, "reduce": "amax"}}),
    .args = {
        SCATTER_ARGS(REDUCIBLE, OPS_ARG_TENSOR),
        [REDUCE] = {"reduce", OPS_ARG_CHOICE, OPS_CHOICES("sum", "prod", "mean", "amax", "amin")},
        [INCLUDE_SELF] = {"include_self", OPS_ARG_FLAG, OPS_DEFAULT(flag, true)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .family = &(const scatter_family){.by_choice = reductions, .has_include_self = true},
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */
