/* Keeping one side of a diagonal in each matrix. */
#include <string.h>

#include "ops/shape/shape.h"

enum { INPUT, DIAGONAL };

typedef struct {
    bool keeps_upper;
} triangle_family;

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    if (input->rank < 2)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but needs at least 2 dims",
                        ops_shape_text(input).text);
    return ops_add_output(call, input->dtype, input->rank, input->shape);
}

static bool copy_rows(const void *job, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const ops_call *call = job;
    const ops_tensor *input = call->args[INPUT].tensor;
    bool keeps_upper = ((const triangle_family *)call->op->family)->keeps_upper;
    int64_t rows = input->shape[input->rank - 2], columns = input->shape[input->rank - 1];
    int64_t diagonal = ops_min(ops_max(call->args[DIAGONAL].integer, -rows), columns);
    int64_t size = (int64_t)ops_dtype_size(input->dtype), row_bytes = columns * size;
    for (int64_t i = begin, row = begin % rows; i < end; i++, row = row + 1 < rows ? row + 1 : 0) {
        char *to = (char *)call->outputs[0].tensor.data + i * row_bytes;
        const char *from = (const char *)input->data + i * row_bytes;
        int64_t left = ops_min(ops_max(row + diagonal + !keeps_upper, 0), columns) * size;
        if (keeps_upper) {
            memset(to, 0, left);
            memcpy(to + left, from + left, row_bytes - left);
        } else {
            memcpy(to, from, left);
            memset(to + left, 0, row_bytes - left);
        }
    }
    return true;
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    return ops_parallel_for(call, ops_shape_product(input, 0, input->rank - 1), copy_rows, call);
}

/* clang-format off */
const ops_op ops_op_tril = {
    .name = "tril",
    .summary = "Zeroes what lies above a diagonal of the last two dims.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2], [3, 4]]}}),
    .args = {
        {OPS_ANY_TENSOR("input")},
        {"diagonal", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .family = &(const triangle_family){.keeps_upper = false},
    .infer = infer,
    .run = run,
};

const ops_op ops_op_triu = {
    .name = "triu",
    .summary = "Zeroes what lies below a diagonal of the last two dims.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[1, 2], [3, 4]]}}),
    .args = {
        {OPS_ANY_TENSOR("input")},
        {"diagonal", OPS_ARG_INT, OPS_DEFAULT(integer, 0)},
    },
    .outputs = {"output"},
    .family = &(const triangle_family){.keeps_upper = true},
    .infer = infer,
    .run = run,
};
/* clang-format on */
