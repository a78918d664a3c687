/* Keeping one side of a diagonal in each matrix. */
#include <string.h>

#include "ops/elementwise/loops.h"
#include "ops/shape/shape.h"

enum { INPUT, DIAGONAL };
enum { MANY = 4, SMALL_BYTES = 8192 };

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

/* Rows [begin, end) of all the matrices together; `to` and `from` are those of the first. */
static void copy_rows(const ops_call *call, char *to, const char *from, int64_t begin, int64_t end)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    bool keeps_upper = ((const triangle_family *)call->op->family)->keeps_upper;
    int64_t rows = input->shape[input->rank - 2], columns = input->shape[input->rank - 1];
    int64_t diagonal = ops_min(ops_max(call->args[DIAGONAL].integer, -rows), columns);
    int64_t size = (int64_t)ops_dtype_size(input->dtype), row_bytes = columns * size;
    for (int64_t row = begin % rows, count; begin < end; begin += count) {
        /* Rows that the diagonal does not cross are all kept or all zeroed, so they go as one. */
        int64_t edge = row + diagonal + !keeps_upper;
        count = edge <= 0 ? 1 - edge : edge >= columns ? rows : 1;
        count = ops_min(count, ops_min(rows - row, end - begin));
        int64_t left = ops_min(ops_max(edge, 0), columns) * size * count, bytes = row_bytes * count;
        if (keeps_upper) {
            memset(to, 0, left);
            memcpy(to + left, from + left, bytes - left);
        } else {
            memcpy(to, from, left);
            memset(to + left, 0, bytes - left);
        }
        to += bytes, from += bytes;
        row = row + count < rows ? row + count : 0;
    }
}

static bool copy_range(const void *job, int64_t begin, int64_t end, int)
{
    const ops_call *call = job;
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t skip = begin * input->shape[input->rank - 1] * (int64_t)ops_dtype_size(input->dtype);
    copy_rows(call, (char *)call->outputs[0].tensor.data + skip, (char *)input->data + skip, begin,
              end);
    return true;
}

/* Many small matrices all go through one mask, which is the result for a matrix of set bits. */
static bool apply_mask(ops_call *call, int64_t count, int64_t bytes)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    char set[SMALL_BYTES], kept[SMALL_BYTES];
    copy_rows(call, kept, memset(set, 0xFF, bytes), 0, input->shape[input->rank - 2]);
    const int64_t shape[] = {count, bytes};
    ops_tensor to = ops_tensor_of(OPS_UINT8, 2, shape, call->outputs[0].tensor.data);
    ops_tensor from = ops_tensor_of(OPS_UINT8, 2, shape, input->data);
    ops_tensor mask = ops_tensor_of(OPS_UINT8, 1, &bytes, kept);
    return ops_map(call, &(ops_mapping){ops_find_loop(OPS_LOOP_and, OPS_UINT8),
                                        (uint8_t[OPS_LOOP_CONSTANTS]){},
                                        3,
                                        {&to, &from, &mask},
                                        {OPS_UINT8, OPS_UINT8, OPS_UINT8}});
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t count = ops_shape_product(input, 0, input->rank - 2);
    int64_t bytes = (int64_t)ops_byte_count(input) / count;
    if (count >= MANY && bytes <= SMALL_BYTES)
        return apply_mask(call, count, bytes);
    return ops_parallel_for(call, count * input->shape[input->rank - 2], copy_range, call);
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
