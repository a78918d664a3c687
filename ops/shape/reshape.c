/* Ops that keep the elements in order under another shape. */
#include "ops/shape/shape.h"

enum { INPUT };

/* Finds strides under which `view` has the elements of `input` in the same order, if there are any.
 * Going outwards, each dim is cut from a run of input elements that lie evenly spaced. */
static bool find_strides(ops_tensor *view, const ops_tensor *input)
{
    int next = input->rank - 1;
    int64_t run = 1, stride = 1;
    for (int dim = view->rank - 1; dim >= 0; dim--) {
        int64_t size = view->shape[dim];
        for (; run % size != 0; next--) {
            if (run == 1)
                stride = input->strides[next];
            else if (input->shape[next] != 1 && input->strides[next] != stride * run)
                return false;
            run *= input->shape[next];
        }
        view->strides[dim] = stride;
        stride *= size;
        run /= size;
    }
    return true;
}

/* `view` has the input's dtype and element count, and the shape that is wanted. */
static bool add_reshaped(ops_call *call, ops_tensor *view)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    if (ops_element_count(input) == 0 || ops_is_row_major(input))
        ops_set_row_major(view);
    else if (!find_strides(view, input))
        return ops_add_output(call, view->dtype, view->rank, view->shape);
    return ops_add_view(call, view, 0);
}

/* For a reshape that no strides express. */
static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_tensor to =
        ops_tensor_of(input->dtype, input->rank, input->shape, call->outputs[0].tensor.data);
    return ops_copy(call, &to, input);
}

/* Writes the sizes of list `arg` to `shape`, with a -1 worked out so that they hold `count`. */
static bool resolve_sizes(ops_call *call, int arg, int64_t count, const char *what, int64_t *shape)
{
    ops_ints sizes = call->args[arg].ints;
    if (!ops_check_at_least(call, arg, -1))
        return false;
    int unknowns = 0, unknown = 0;
    int64_t product = 1;
    for (int i = 0; i < sizes.count; i++) {
        shape[i] = sizes.at[i];
        if (shape[i] == -1) {
            unknowns++;
            unknown = i;
        } else {
            product = ops_saturating_mul(product, shape[i]);
        }
    }
    if (unknowns > 1 || (unknowns && product == 0 && count == 0))
        return ops_fail(call, OPS_INVALID_SHAPE, arg, "%s is %s, but %s", ops_arg_name(call, arg),
                        ops_ints_text(sizes.at, sizes.count).text,
                        unknowns > 1 ? "only one size may be -1"
                                     : "beside a 0, -1 could be any size");
    if (unknowns ? product == 0 || count % product != 0 : product != count)
        return ops_fail(call, OPS_INVALID_SHAPE, arg,
                        "%s is %s, which cannot hold exactly the %" PRId64 " elements of %s",
                        ops_arg_name(call, arg), ops_ints_text(sizes.at, sizes.count).text, count,
                        what);
    if (unknowns)
        shape[unknown] = count / product;
    return true;
}

static bool infer_reshape(ops_call *call)
{
    enum { SHAPE = 1 };
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_tensor view = *input;
    view.rank = call->args[SHAPE].ints.count;
    return ops_check_rank(call, SHAPE, view.rank) &&
           resolve_sizes(call, SHAPE, ops_element_count(input), "input", view.shape) &&
           add_reshaped(call, &view);
}

/* clang-format off */
const ops_op ops_op_reshape = {
    .name = "reshape",
    .summary = "Gives the same elements another shape, in which one size may be -1.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2, 3, 4, 5, 6]}, "params": {"shape": [2, -1]}}),
    .args = {
        {OPS_MOVED("input")},
        {"shape", OPS_ARG_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_reshape,
    .run = run,
};

const ops_op ops_op_view = {
    .name = "view",
    .summary = "The same as reshape: it too copies where it must.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2, 3, 4, 5, 6]}, "params": {"size": [3, 2]}}),
    .args = {
        {OPS_MOVED("input")},
        {"size", OPS_ARG_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_reshape,
    .run = run,
};
/* clang-format on */

static bool infer_flatten(ops_call *call)
{
    enum { START_DIM = 1, END_DIM };
    const ops_tensor *input = call->args[INPUT].tensor;
    int first, last;
    if (!ops_wrap_dim(call, START_DIM, call->args[START_DIM].integer, input->rank, &first) ||
        !ops_wrap_dim(call, END_DIM, call->args[END_DIM].integer, input->rank, &last))
        return false;
    if (first > last)
        return ops_fail(call, OPS_INVALID_ARGUMENT, START_DIM,
                        "start_dim is dim %d, which comes after end_dim, dim %d", first, last);
    ops_tensor view = *input;
    if (view.rank == 0)
        ops_insert_dim(&view, 0, 1, 1);
    view.shape[last] = ops_shape_product(&view, first, last + 1);
    for (int dim = first; dim < last; dim++)
        ops_remove_dim(&view, first);
    return ops_check_no_overflow(call, INPUT, view.shape[first]) && add_reshaped(call, &view);
}

/* clang-format off */
const ops_op ops_op_flatten = {
    .name = "flatten",
    .summary = "Merges the dims from start_dim to end_dim into one.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2], [3, 4]]}}),
    .args = {
        {OPS_MOVED("input")},
        {"start_dim", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
        {"end_dim", OPS_ARG_INT, OPS_DEFAULT(integer, -1)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_flatten,
    .run = run,
};
/* clang-format on */

static bool infer_unflatten(ops_call *call)
{
    enum { DIM = 1, SIZES };
    const ops_tensor *input = call->args[INPUT].tensor;
    int dim, count = call->args[SIZES].ints.count;
    if (!ops_existing_dim(call, DIM, input->rank, &dim) ||
        !ops_check_rank(call, SIZES, (int64_t)input->rank - 1 + count))
        return false;
    if (count == 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, SIZES, "sizes is [], but needs an entry");
    ops_tensor view = *input;
    for (int i = 1; i < count; i++)
        ops_insert_dim(&view, dim, 1, 1);
    return resolve_sizes(call, SIZES, input->shape[dim], "that dim", view.shape + dim) &&
           add_reshaped(call, &view);
}

/* clang-format off */
const ops_op ops_op_unflatten = {
    .name = "unflatten",
    .summary = "Splits one dim into several, of which one size may be -1.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [1, 2, 3, 4]},
         "params": {"dim": 0, "sizes": [2, -1]}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim", OPS_ARG_INT},
        {"sizes", OPS_ARG_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_unflatten,
};
/* clang-format on */

static bool infer_squeeze(ops_call *call)
{
    enum { DIM = 1 };
    ops_tensor view = *call->args[INPUT].tensor;
    uint32_t dims = UINT32_MAX;
    if (call->args[DIM].given && !ops_dim_set(call, DIM, view.rank, &dims))
        return false;
    for (int dim = view.rank - 1; dim >= 0; dim--)
        if (dims >> dim & 1 && view.shape[dim] == 1)
            ops_remove_dim(&view, dim);
    return ops_add_view(call, &view, 0);
}

/* clang-format off */
const ops_op ops_op_squeeze = {
    .name = "squeeze",
    .summary = "Removes dims of size 1: all of them, or those among `dim`.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[[1, 2]]]}, "params": {"dim": [0]}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim", OPS_ARG_INTS, .optional = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_squeeze,
};
/* clang-format on */

static bool infer_unsqueeze(ops_call *call)
{
    enum { DIM = 1 };
    ops_tensor view = *call->args[INPUT].tensor;
    int dim;
    if (!ops_check_rank(call, INPUT, view.rank + 1) ||
        !ops_existing_dim(call, DIM, view.rank + 1, &dim))
        return false;
    ops_insert_dim(&view, dim, 1,
                   dim < view.rank ? ops_saturating_mul(view.shape[dim], view.strides[dim]) : 1);
    return ops_add_view(call, &view, 0);
}

/* clang-format off */
const ops_op ops_op_unsqueeze = {
    .name = "unsqueeze",
    .summary = "Inserts a dim of size 1.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1, 2]}, "params": {"dim": 1}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim", OPS_ARG_INT},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_unsqueeze,
};
/* clang-format on */
