/* Views that reach the same memory through other strides. */
#include "ops/shape/shape.h"

enum { INPUT };

static bool infer_permute(ops_call *call)
{
    enum { DIMS = 1 };
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_ints dims = call->args[DIMS].ints;
    uint32_t named;
    if (dims.count != input->rank)
        return ops_fail(call, OPS_INVALID_ARGUMENT, DIMS,
                        "dims is %s, but must name each of the %d dims of input",
                        ops_ints_text(dims.at, dims.count).text, input->rank);
    if (!ops_dim_set(call, DIMS, input->rank, &named))
        return false;
    ops_tensor view = *input;
    for (int dim = 0; dim < view.rank; dim++) {
        int64_t from = dims.at[dim] + (dims.at[dim] < 0 ? view.rank : 0);
        view.shape[dim] = input->shape[from];
        view.strides[dim] = input->strides[from];
    }
    return ops_add_view(call, &view, 0);
}

/* clang-format off */
const ops_op ops_op_permute = {
    .name = "permute",
    .summary = "Puts the dims in the given order.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1, 2, 3], [4, 5, 6]]},
         "params": {"dims": [1, 0]}}),
    .args = {
        {OPS_MOVED("input")},
        {"dims", OPS_ARG_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_permute,
};
/* clang-format on */

static bool infer_transpose(ops_call *call)
{
    enum { DIM0 = 1, DIM1 };
    const ops_tensor *input = call->args[INPUT].tensor;
    int a, b;
    if (!ops_wrap_dim(call, DIM0, call->args[DIM0].integer, input->rank, &a) ||
        !ops_wrap_dim(call, DIM1, call->args[DIM1].integer, input->rank, &b))
        return false;
    ops_tensor view = *input;
    if (a != b) {
        view.shape[a] = input->shape[b];
        view.shape[b] = input->shape[a];
        view.strides[a] = input->strides[b];
        view.strides[b] = input->strides[a];
    }
    return ops_add_view(call, &view, 0);
}

/* clang-format off */
const ops_op ops_op_transpose = {
    .name = "transpose",
    .summary = "Swaps two dims.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1, 2, 3], [4, 5, 6]]},
         "params": {"dim0": 0, "dim1": 1}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim0", OPS_ARG_INT},
        {"dim1", OPS_ARG_INT},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_transpose,
};
/* clang-format on */

static bool infer_expand(ops_call *call)
{
    enum { SIZE = 1 };
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_ints sizes = call->args[SIZE].ints;
    if (!ops_check_rank(call, SIZE, sizes.count) || !ops_check_at_least(call, SIZE, -1))
        return false;
    ops_tensor view = *input;
    view.rank = sizes.count;
    for (int dim = 0; dim < view.rank; dim++) {
        int own = dim - (view.rank - input->rank);
        if (sizes.at[dim] == -1 && own < 0)
            return ops_fail(call, OPS_INVALID_SHAPE, SIZE,
                            "size[%d] is -1, but that dim is new and has no size to keep", dim);
        view.shape[dim] = sizes.at[dim] == -1 ? input->shape[own] : sizes.at[dim];
        view.strides[dim] = ops_broadcast_stride(input, view.rank, dim);
    }
    return ops_check_broadcasts_to(call, INPUT, &view, "the result") &&
           ops_add_view(call, &view, 0);
}

/* clang-format off */
const ops_op ops_op_expand = {
    .name = "expand",
    .summary = "Broadcasts to a larger shape, in which -1 keeps a size.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1], [2]]}, "params": {"size": [-1, 3]}}),
    .args = {
        {OPS_MOVED("input")},
        {"size", OPS_ARG_INTS},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_expand,
};
/* clang-format on */

static bool infer_diagonal(ops_call *call)
{
    enum { OFFSET = 1, DIM1, DIM2 };
    ops_part part = {*call->args[INPUT].tensor};
    ops_tensor *view = &part.tensor;
    int rows, columns;
    if (!ops_existing_dim(call, DIM1, view->rank, &rows) ||
        !ops_existing_dim(call, DIM2, view->rank, &columns))
        return false;
    if (rows == columns)
        return ops_fail(call, OPS_INVALID_ARGUMENT, DIM2,
                        "dim1 and dim2 are both dim %d, but must differ", rows);
    int64_t offset = ops_max(call->args[OFFSET].integer, -view->shape[rows]);
    int64_t row = ops_max(-offset, 0), column = ops_min(ops_max(offset, 0), view->shape[columns]);
    int64_t length = ops_min(view->shape[rows] - row, view->shape[columns] - column);
    ops_narrow(&part, rows, row, length, 1);
    ops_narrow(&part, columns, column, length, 1);
    int64_t stride = ops_saturating_add(view->strides[rows], view->strides[columns]);
    ops_remove_dim(view, (int)ops_max(rows, columns));
    ops_remove_dim(view, (int)ops_min(rows, columns));
    ops_insert_dim(view, view->rank, length, length > 1 ? stride : 1);
    return ops_add_part(call, &part);
}

/* clang-format off */
const ops_op ops_op_diagonal = {
    .name = "diagonal",
    .summary = "Takes a diagonal of two dims, and makes it the last dim.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2, 3], [4, 5, 6]]}, "params": {"offset": 1}}),
    .args = {
        {OPS_MOVED("input")},
        {"offset", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
        {"dim1", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
        {"dim2", OPS_ARG_INT, OPS_DEFAULT(integer, 1)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_diagonal,
};
/* clang-format on */

static bool infer_unfold(ops_call *call)
{
    enum { DIMENSION = 1, SIZE, STEP };
    ops_part part = {*call->args[INPUT].tensor};
    ops_tensor *view = &part.tensor;
    int64_t size = call->args[SIZE].integer, step = call->args[STEP].integer;
    int dim;
    if (!ops_wrap_dim(call, DIMENSION, call->args[DIMENSION].integer, view->rank, &dim) ||
        !ops_check_rank(call, INPUT, view->rank + 1) || !ops_check_at_least(call, SIZE, 0) ||
        !ops_check_at_least(call, STEP, 1))
        return false;
    int64_t length = view->rank ? view->shape[dim] : 1;
    if (size > length)
        return ops_fail(call, OPS_INVALID_ARGUMENT, SIZE,
                        "size is %" PRId64 ", but dim %d of input has size %" PRId64, size, dim,
                        length);
    int64_t windows = ops_saturating_add((length - size) / step, 1);
    ops_insert_dim(view, view->rank, size, view->rank ? view->strides[dim] : 1);
    if (view->rank > 1)
        ops_narrow(&part, dim, 0, windows, step);
    return ops_check_no_overflow(call, STEP, windows) && ops_add_part(call, &part);
}

/* clang-format off */
const ops_op ops_op_unfold = {
    .name = "unfold",
    .summary = "Slides a window along a dim, and makes its contents a new last dim.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [1, 2, 3, 4, 5]},
         "params": {"dimension": 0, "size": 3, "step": 2}}),
    .args = {
        {OPS_MOVED("input")},
        {"dimension", OPS_ARG_INT},
        {"size", OPS_ARG_INT},
        {"step", OPS_ARG_INT},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer_unfold,
};
/* clang-format on */

enum { STRIDED_SIZE = 1, STRIDED_STRIDE, STORAGE_OFFSET };

/* A stride that is never stepped along may be anything, so it is not kept. */
static ops_part strided_part(const ops_call *call)
{
    ops_ints sizes = call->args[STRIDED_SIZE].ints, strides = call->args[STRIDED_STRIDE].ints;
    ops_part part = {*call->args[INPUT].tensor, call->args[STORAGE_OFFSET].integer};
    part.tensor.rank = sizes.count;
    for (int dim = 0; dim < sizes.count; dim++) {
        part.tensor.shape[dim] = sizes.at[dim];
        part.tensor.strides[dim] = sizes.at[dim] > 1 ? strides.at[dim] : 0;
    }
    return part;
}

static bool infer_as_strided(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int rank = call->args[STRIDED_SIZE].ints.count;
    if (call->args[STRIDED_STRIDE].ints.count != rank)
        return ops_fail(call, OPS_INVALID_ARGUMENT, STRIDED_STRIDE,
                        "stride has %d entries, but size has %d",
                        call->args[STRIDED_STRIDE].ints.count, rank);
    if (!ops_check_rank(call, STRIDED_SIZE, rank) || !ops_check_at_least(call, STRIDED_SIZE, 0) ||
        !ops_check_at_least(call, STRIDED_STRIDE, 0) ||
        !ops_check_at_least(call, STORAGE_OFFSET, 0))
        return false;
    ops_part part = strided_part(call);
    const ops_tensor *view = &part.tensor;
    bool is_empty = ops_shape_product(view, 0, rank) == 0;
    int64_t last = part.offset;
    for (int dim = 0; dim < rank; dim++)
        last =
            ops_saturating_add(last, ops_saturating_mul(view->shape[dim] - 1, view->strides[dim]));
    if (!is_empty && last >= ops_element_count(input))
        return ops_fail(call, OPS_INDEX_OUT_OF_RANGE, STRIDED_STRIDE,
                        "size, stride and storage_offset reach element %" PRId64
                        ", but input has %" PRId64,
                        last, ops_element_count(input));
    if (is_empty || !ops_is_row_major(input))
        return ops_add_output(call, input->dtype, rank, view->shape);
    return ops_add_part(call, &part);
}

/* For an input that had to be made row-major first. */
static bool run_as_strided(ops_call *call)
{
    ops_part part = strided_part(call);
    ops_tensor from = ops_part_tensor(&part);
    return ops_copy(call, &call->outputs[0].tensor, &from);
}

/* clang-format off */
const ops_op ops_op_as_strided = {
    .name = "as_strided",
    .summary = "Reads the input's elements, in row-major order, through any sizes and strides.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [1, 2, 3, 4]},
         "params": {"size": [3, 2], "stride": [1, 1]}}),
    .args = {
        {OPS_MOVED("input")},
        {"size", OPS_ARG_INTS},
        {"stride", OPS_ARG_INTS},
        {"storage_offset", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .infer = infer_as_strided,
    .run = run_as_strided,
};
/* clang-format on */
