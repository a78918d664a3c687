#include "ops/indexing/embedding.h"

#include <math.h>

#include "ops/indexing/slices.h"

enum { INPUT, WEIGHT, PADDING_IDX, MAX_NORM, NORM_TYPE, SCALE_GRAD_BY_FREQ, SPARSE };
enum { BLOCK = 256 };

bool ops_check_table(ops_call *call, int padding_arg, int max_norm_arg)
{
    const ops_tensor *table = call->args[OPS_EMBEDDING_TABLE].tensor;
    if (table->rank != 2)
        return ops_fail(call, OPS_INVALID_SHAPE, OPS_EMBEDDING_TABLE,
                        "weight has shape %s, but must have 2 dims", ops_shape_text(table).text);
    int64_t padding = call->args[padding_arg].integer, rows = table->shape[0];
    if (call->args[padding_arg].given && (padding < -rows || padding >= rows))
        return ops_fail(call, OPS_INDEX_OUT_OF_RANGE, padding_arg,
                        "padding_idx is %" PRId64 ", but weight has %" PRId64 " rows", padding,
                        rows);
    if (call->args[max_norm_arg].given && !ops_dtype_in(table->dtype, OPS_FLOATS))
        return ops_fail(call, OPS_INVALID_DTYPE, max_norm_arg,
                        "max_norm is for floats, but weight is %s", ops_dtype_name(table->dtype));
    return true;
}

static double add_to_norm(double total, double size, double norm_type)
{
    if (isinf(norm_type))
        return isnan(size) || (norm_type > 0 ? size > total : size < total) ? size : total;
    return total + (norm_type == 2   ? size * size
                    : norm_type == 0 ? size != 0
                                     : pow(size, norm_type));
}

double ops_renorm_scale(const void *row, ops_dtype dtype, int64_t count, double max_norm,
                        double norm_type)
{
    double norm = norm_type == -INFINITY ? INFINITY : 0, block[BLOCK];
    for (int64_t at = 0; at < count; at += BLOCK) {
        int64_t length = ops_min(BLOCK, count - at);
        ops_cast(block, OPS_FLOAT64, (const char *)row + at * ops_dtype_size(dtype), dtype, length);
        for (int i = 0; i < length; i++)
            norm = add_to_norm(norm, fabs(block[i]), norm_type);
    }
    if (norm_type != 0 && !isinf(norm_type))
        norm = pow(norm, 1 / norm_type);
    return norm > max_norm ? max_norm / (norm + 1e-7) : 1;
}

static bool renorm_rows(const void *job, int64_t begin, int64_t end, int)
{
    const ops_call *call = job;
    const ops_tensor *output = &call->outputs[0].tensor;
    int64_t count = output->shape[output->rank - 1], size = (int64_t)ops_dtype_size(output->dtype);
    for (int64_t i = begin; i < end; i++) {
        char *row = (char *)output->data + i * count * size;
        double block[BLOCK],
            scale = ops_renorm_scale(row, output->dtype, count, call->args[MAX_NORM].real,
                                     call->args[NORM_TYPE].real);
        for (int64_t at = 0; scale != 1 && at < count; at += BLOCK) {
            int64_t length = ops_min(BLOCK, count - at);
            ops_cast(block, OPS_FLOAT64, row + at * size, output->dtype, length);
            for (int k = 0; k < length; k++)
                block[k] *= scale;
            ops_cast(row + at * size, output->dtype, block, OPS_FLOAT64, length);
        }
    }
    return true;
}

static bool infer(ops_call *call)
{
    const ops_tensor *ids = call->args[INPUT].tensor, *table = call->args[WEIGHT].tensor;
    if (!ops_check_table(call, PADDING_IDX, MAX_NORM) ||
        !ops_check_rank(call, INPUT, ids->rank + 1))
        return false;
    ops_tensor result = *ids;
    result.dtype = table->dtype;
    ops_insert_dim(&result, result.rank, table->shape[1], 1);
    if (!ops_add_output(call, result.dtype, result.rank, result.shape))
        return false;
    if (call->args[MAX_NORM].given)
        ops_set_cost(call, ops_element_count(&result), OPS_RENORM_COST);
    else
        ops_set_slices_cost(call, &result, table->shape[1]);
    ops_read_as(call, INPUT, ids->dtype);
    return true;
}

static bool check_data(ops_call *call)
{
    return ops_check_indices(call, INPUT, 0, WEIGHT, 0);
}

static bool run(ops_call *call)
{
    const ops_tensor *ids = call->args[INPUT].tensor, *table = call->args[WEIGHT].tensor;
    int64_t count = ops_element_count(ids);
    ops_slices slices;
    ops_slices_begin(&slices, &call->outputs[0].tensor, table, ids, 0);
    ops_slices_add(&slices, count, 0, 1);
    ops_slices_add(&slices, table->shape[1], table->strides[1], 0);
    if (!ops_copy_slices(call, &slices))
        return call->error.status == OPS_OK && check_data(call);
    return !call->args[MAX_NORM].given || ops_parallel_for(call, count, renorm_rows, call);
}

/* clang-format off */
const ops_op ops_op_embedding = {
    .name = "embedding",
    .summary = "Looks up a row of weight for each id in input.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[2, 0]], "weight": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]}}),
    .args = {
        [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_INDICES},
        [WEIGHT] = {OPS_ANY_TENSOR("weight")},
        [PADDING_IDX] = {"padding_idx", OPS_ARG_INT, .optional = true},
        [MAX_NORM] = {"max_norm", OPS_ARG_REAL, .optional = true},
        [NORM_TYPE] = {"norm_type", OPS_ARG_REAL, OPS_DEFAULT(real, 2)},
        [SCALE_GRAD_BY_FREQ] = {"scale_grad_by_freq", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        [SPARSE] = {"sparse", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */
