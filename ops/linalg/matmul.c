/* mm, bmm, matmul, addmm, baddbmm and linear: one broadcast product under six signatures. */
#include <inttypes.h>

#include "ops/linalg/convolution.h"
#include "ops/linalg/matrix.h"
#include "ops/shape/shape.h"

enum { ANY_RANK = 0, BETA = 3, ALPHA = 4 };

typedef struct {
    int left, right, addend; /* arguments; the last may be OPS_NO_ARG */
    int rank;                /* of both factors, which then do not broadcast; or ANY_RANK */
    bool is_scaled;          /* by the arguments BETA and ALPHA */
    bool right_is_weight;    /* a vector, or a matrix with a row for each output */
} signature;

static const ops_tensor *addend_of(const ops_call *call)
{
    int arg = ((const signature *)call->op->family)->addend;
    return arg != OPS_NO_ARG && call->args[arg].given ? call->args[arg].tensor : nullptr;
}

/* A factor with rank 2 or more: a vector is one row on the left and one column on the right. */
static ops_tensor factor(const ops_call *call, int arg)
{
    const signature *form = call->op->family;
    ops_tensor tensor = *call->args[arg].tensor;
    bool transpose = arg == form->right && (form->right_is_weight || tensor.rank == 1);
    ops_matrix m = tensor.rank == 1
                       ? (ops_matrix){nullptr, 1, tensor.shape[0], 0, tensor.strides[0]}
                       : ops_matrix_of(&tensor);
    m = transpose ? ops_transposed(m) : m;
    tensor.rank += tensor.rank == 1;
    tensor.shape[tensor.rank - 2] = m.rows;
    tensor.shape[tensor.rank - 1] = m.columns;
    tensor.strides[tensor.rank - 2] = m.row_stride;
    tensor.strides[tensor.rank - 1] = m.column_stride;
    return tensor;
}

static bool check_rank(ops_call *call, int arg)
{
    const signature *form = call->op->family;
    const ops_tensor *tensor = call->args[arg].tensor;
    const char *rule = nullptr;
    if (form->rank != ANY_RANK && tensor->rank != form->rank)
        rule = form->rank == 2 ? "2 dims; matmul takes others" : "3 dims; matmul takes others";
    else if (form->right_is_weight && arg == form->right && (tensor->rank < 1 || tensor->rank > 2))
        rule = "1 or 2 dims";
    else if (tensor->rank == 0)
        rule = "at least 1 dim";
    return !rule || ops_fail(call, OPS_INVALID_SHAPE, arg, "%s has shape %s, but must have %s",
                             ops_arg_name(call, arg), ops_shape_text(tensor).text, rule);
}

static bool fail_shapes(ops_call *call, const char *what, int64_t left, int64_t right)
{
    const signature *form = call->op->family;
    return ops_fail(call, OPS_INVALID_SHAPE, form->right,
                    "%s of shape %s and %s of shape %s cannot be multiplied: their %s sizes are "
                    "%" PRId64 " and %" PRId64,
                    ops_arg_name(call, form->left),
                    ops_shape_text(call->args[form->left].tensor).text,
                    ops_arg_name(call, form->right),
                    ops_shape_text(call->args[form->right].tensor).text, what, left, right);
}

static bool infer_shape(ops_call *call, ops_tensor *result)
{
    const signature *form = call->op->family;
    ops_tensor a = factor(call, form->left), b = factor(call, form->right);
    if (ops_size_from_end(&a, 0) != ops_size_from_end(&b, 1))
        return fail_shapes(call, "inner", ops_size_from_end(&a, 0), ops_size_from_end(&b, 1));
    result->rank = 0;
    for (int back = (int)ops_max(a.rank, b.rank) - 1; back >= 2; back--) {
        int64_t left = ops_size_from_end(&a, back), right = ops_size_from_end(&b, back);
        if (left != right && (form->rank != ANY_RANK || (left != 1 && right != 1)))
            return fail_shapes(call, "batch", left, right);
        result->shape[result->rank++] = left == 1 ? right : left;
    }
    if (call->args[form->left].tensor->rank > 1)
        result->shape[result->rank++] = ops_size_from_end(&a, 1);
    if (call->args[form->right].tensor->rank > 1)
        result->shape[result->rank++] = ops_size_from_end(&b, 0);
    return true;
}

static bool check_addend(ops_call *call, const ops_tensor *result)
{
    const signature *form = call->op->family;
    return !addend_of(call) ||
           (ops_check_broadcasts_to(call, form->addend, result, "the product") &&
            ops_check_same_dtype(call, form->addend, form->left));
}

/* PyTorch cuts the fraction off an integer product's scale. */
static ops_scalar scale(const ops_call *call, int arg, ops_dtype dtype)
{
    ops_scalar value = call->args[arg].scalar;
    if (ops_dtype_in(dtype, OPS_FLOATS) || value.dtype != OPS_FLOAT64)
        return value;
    ops_scalar whole = {.dtype = OPS_INT64};
    ops_cast(&whole.integer, OPS_INT64, &value.real, OPS_FLOAT64, 1);
    return whole;
}

static bool check_scale(ops_call *call, int arg, ops_dtype dtype)
{
    ops_tensor value = ops_scalar_tensor(&call->args[arg].scalar);
    return ops_check_filler(call, arg, &value, ops_arithmetic_dtype(dtype));
}

static bool infer(ops_call *call)
{
    const signature *form = call->op->family;
    const ops_tensor *left = call->args[form->left].tensor;
    ops_tensor result;
    if (!check_rank(call, form->left) || !check_rank(call, form->right) ||
        !infer_shape(call, &result) || !ops_check_same_dtype(call, form->right, form->left) ||
        !check_addend(call, &result))
        return false;
    if (form->is_scaled &&
        (!check_scale(call, BETA, left->dtype) || !check_scale(call, ALPHA, left->dtype)))
        return false;
    ops_output *output = ops_add_output(call, left->dtype, result.rank, result.shape);
    if (!output)
        return false;
    ops_dtype dtype = output->computed_as = ops_product_dtype(left->dtype);
    ops_read_matrices_as(call, form->left, dtype);
    ops_read_matrices_as(call, form->right, dtype);

    /* A thin product waits for memory and a tiny one for its loops, not for arithmetic. */
    int64_t depth = ops_size_from_end(left, 0);
    double per_result = 1 + (double)depth * ops_product_cost(dtype);
    if (ops_size_from_end(&result, 0) < 8 || ops_size_from_end(&result, 1) < 8)
        per_result += 0.25 * (double)depth;
    ops_set_cost(call, ops_element_count(&output->tensor), per_result);
    return true;
}

static void walk_batch(ops_walk *walk, ops_product *product, const ops_tensor *a,
                       const ops_tensor *b)
{
    int rank = (int)ops_max(a->rank, b->rank);
    int64_t width = (int64_t)ops_dtype_size(product->dtype);
    int64_t sizes[OPS_MAX_RANK];
    int64_t stride = product->c.rows * product->c.columns * width;
    for (int dim = 0; dim < rank - 2; dim++) {
        sizes[dim] =
            ops_max(ops_size_from_end(a, rank - 1 - dim), ops_size_from_end(b, rank - 1 - dim));
        stride *= sizes[dim];
    }
    ops_walk_begin(walk);
    for (int dim = 0; dim < rank - 2; dim++) {
        stride /= sizes[dim];
        ops_walk_add(walk, (ops_axis){sizes[dim],
                                      {stride, ops_broadcast_stride(a, rank, dim) * width,
                                       ops_broadcast_stride(b, rank, dim) * width}});
    }
}

/* Matrices that follow one another and share their right factor are one tall matrix. */
static void merge_batch_into_rows(ops_walk *walk, ops_product *product)
{
    ops_matrix *a = &product->a;
    if (walk->rank == 0 || a->column_stride != 1 || (a->rows > 1 && a->row_stride != a->columns))
        return;
    const int64_t *strides = walk->axes[walk->rank - 1].strides;
    int64_t matrix_size = a->rows * a->columns * (int64_t)ops_dtype_size(product->dtype);
    if (strides[OPS_PRODUCT_B] != 0 || strides[OPS_PRODUCT_A] != matrix_size)
        return;
    product->c.rows = a->rows *= ops_walk_pop(walk).size;
    a->row_stride = a->columns;
}

static bool run(ops_call *call)
{
    const signature *form = call->op->family;
    const ops_tensor *output = &call->outputs[0].tensor, *addend = addend_of(call);
    ops_tensor a = factor(call, form->left), b = factor(call, form->right);
    ops_product product = {a.dtype, .a = ops_matrix_of(&a), .b = ops_matrix_of(&b)};
    product.c = ops_dense_matrix(output->data, product.a.rows, product.b.columns);
    product.alpha = form->is_scaled ? scale(call, ALPHA, a.dtype) : OPS_ONE;
    product.beta = form->is_scaled ? scale(call, BETA, a.dtype) : addend ? OPS_ONE : OPS_ZERO;
    /* As in BLAS, a term that is scaled by 0 is left out, and its NaNs with it. */
    if (ops_scalar_real(product.alpha) == 0)
        product.a.columns = product.b.rows = 0;
    if (ops_scalar_real(product.beta) != 0 && !ops_copy(call, output, addend))
        return false;

    ops_walk batch;
    walk_batch(&batch, &product, &a, &b);
    merge_batch_into_rows(&batch, &product);
    return ops_multiply_batch(call, &product, &batch);
}

static ops_tensor as_image(const ops_tensor *rows, int64_t count, int64_t channels)
{
    return (ops_tensor){rows->data, rows->dtype, .rank = OPS_IMAGE_RANK,
                        .shape = {1, channels, 1, 1, count}, .strides = {0, 1, 0, 0, channels}};
}

bool ops_product_as_job(const ops_call *call, ops_convolution_job *job)
{
    const signature *form = call->op->family;
    const ops_tensor *output = &call->outputs[0].tensor, *bias = addend_of(call);
    if (call->args[form->right].tensor->rank != 2)
        return false;
    ops_tensor right = factor(call, form->right);
    int64_t depth = right.shape[0], columns = right.shape[1];
    int64_t rows = ops_element_count(output) / columns;
    if (depth == 0 || (bias && (bias->rank != 1 || bias->shape[0] != columns)) ||
        (form->is_scaled && (ops_scalar_real(call->args[ALPHA].scalar) != 1 ||
                             ops_scalar_real(call->args[BETA].scalar) != 1)))
        return false;

    const ops_convolution_dim point = {1, 1, 1, 1, 1}, line = {rows, rows, 1, 1, 1};
    *job = (ops_convolution_job){
        .shape = {1, 1, depth, columns, {point, point, line}, bias},
        .input = as_image(call->args[form->left].tensor, rows, depth),
        .output = as_image(output, rows, columns),
        .weight = {right.data, right.dtype, .rank = 1 + OPS_IMAGE_RANK,
                   .shape = {1, columns, depth, 1, 1, 1},
                   .strides = {1, right.strides[1], right.strides[0], 1, 1, 1}},
        .bias = bias,
    };
    return ops_suits_direct(job);
}

#define FACTOR(name) name, OPS_ARG_TENSOR, .dtypes = OPS_PRODUCT_DTYPES
#define SCALE(name) name, OPS_ARG_SCALAR, OPS_DEFAULT(scalar, {OPS_INT64, {1}})
#define PRODUCT(...)                                                                         \
    .outputs = {"output"}, .takes_strides = true, .family = &(const signature){__VA_ARGS__}, \
    .infer = infer, .run = run

/* clang-format off */
const ops_op ops_op_mm = {
    .name = "mm",
    .summary = "Multiplies two matrices.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1.0, 2.0], [3.0, 4.0]], "mat2": [[1.0], [0.5]]}}),
    .args = {
        {FACTOR("input")},
        {FACTOR("mat2")},
    },
    PRODUCT(0, 1, OPS_NO_ARG, .rank = 2),
};

const ops_op ops_op_bmm = {
    .name = "bmm",
    .summary = "Multiplies two batches of matrices, pair by pair.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[[1.0, 2.0]]], "mat2": [[[1.0], [0.5]]]}}),
    .args = {
        {FACTOR("input")},
        {FACTOR("mat2")},
    },
    PRODUCT(0, 1, OPS_NO_ARG, .rank = 3),
};

const ops_op ops_op_matmul = {
    .name = "matmul",
    .summary = "Multiplies vectors, matrices or batches of matrices, broadcasting the batch dims.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1.0, 2.0], [3.0, 4.0]], "other": [1.0, 0.5]}}),
    .args = {
        {FACTOR("input")},
        {FACTOR("other")},
    },
    PRODUCT(0, 1, OPS_NO_ARG),
};

const ops_op ops_op_addmm = {
    .name = "addmm",
    .summary = "Adds beta times input to alpha times the product of two matrices.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [10.0], "mat1": [[1.0, 2.0]], "mat2": [[1.0], [0.5]]}}),
    .args = {
        {FACTOR("input")},
        {FACTOR("mat1")},
        {FACTOR("mat2")},
        {SCALE("beta")},
        {SCALE("alpha")},
    },
    PRODUCT(1, 2, 0, .rank = 2, .is_scaled = true),
};

const ops_op ops_op_baddbmm = {
    .name = "baddbmm",
    .summary = "Adds beta times input to alpha times the products of two batches of matrices.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [10.0], "batch1": [[[1.0, 2.0]]], "batch2": [[[1.0], [0.5]]]}}),
    .args = {
        {FACTOR("input")},
        {FACTOR("batch1")},
        {FACTOR("batch2")},
        {SCALE("beta")},
        {SCALE("alpha")},
    },
    PRODUCT(1, 2, 0, .rank = 3, .is_scaled = true),
};

const ops_op ops_op_linear = {
    .name = "linear",
    .summary = "Multiplies input by the transpose of weight, and adds bias.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1.0, 2.0]], "weight": [[1.0, 0.5], [0.0, 1.0]],
                    "bias": [10.0, 20.0]}}),
    .args = {
        {FACTOR("input")},
        {FACTOR("weight")},
        {FACTOR("bias"), .optional = true},
    },
    PRODUCT(0, 1, 2, .right_is_weight = true),
};
/* clang-format on */
