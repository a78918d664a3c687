/* scaled_dot_product_attention, a block of queries at a time, so that scores stay in the cache. */
#include <math.h>
#include <string.h>

#include "ops/linalg/attention_loops.h"
#include "ops/linalg/matrix.h"
#include "ops/norm/loops.h"
#include "ops/shape/shape.h"

enum { QUERY, KEY, VALUE, MASK, DROPOUT, CAUSAL, SCALE, GROUPED };
enum { BLOCK_SCORES = 1 << 15, FEWEST_QUERIES = 32, MOST_SCORES = 1 << 22 };

/* Dims, counted back from the last. */
enum { FEATURES, POSITIONS, HEADS };

static const ops_tensor *tensor_of(const ops_call *call, int arg)
{
    return call->args[arg].given ? call->args[arg].tensor : nullptr;
}

static int64_t size_of(const ops_call *call, int arg, int back)
{
    return ops_size_from_end(call->args[arg].tensor, back);
}

/* ---- Rules ---- */

static bool fail_shapes(ops_call *call, int arg, int other, const char *rule)
{
    return ops_fail(call, OPS_INVALID_SHAPE, arg, "%s has shape %s and %s has shape %s, but %s",
                    ops_arg_name(call, arg), ops_shape_text(tensor_of(call, arg)).text,
                    ops_arg_name(call, other), ops_shape_text(tensor_of(call, other)).text, rule);
}

static bool check_params(ops_call *call)
{
    const ops_tensor *mask = tensor_of(call, MASK);
    ops_dtype dtype = tensor_of(call, QUERY)->dtype;
    if (call->args[DROPOUT].real != 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, DROPOUT,
                        "dropout_p is %g, but must be 0: dropout is for training",
                        call->args[DROPOUT].real);
    if (mask && call->args[CAUSAL].flag)
        return ops_fail(call, OPS_INVALID_ARGUMENT, CAUSAL,
                        "is_causal is a mask of its own; leave it or attn_mask out");
    if (mask && mask->dtype != OPS_BOOL && mask->dtype != OPS_FLOAT32 && mask->dtype != dtype)
        return ops_fail(call, OPS_INVALID_DTYPE, MASK,
                        "attn_mask is %s, but must be bool, float32 or the %s of query",
                        ops_dtype_name(mask->dtype), ops_dtype_name(dtype));
    return ops_check_same_dtype(call, KEY, QUERY) && ops_check_same_dtype(call, VALUE, QUERY);
}

static bool check_matrices(ops_call *call)
{
    int fewest = call->args[GROUPED].flag ? 3 : 2;
    for (int arg = QUERY; arg <= VALUE; arg++)
        if (tensor_of(call, arg)->rank < fewest)
            return ops_fail(
                call, OPS_INVALID_SHAPE, arg, "%s has shape %s, but must have at least %d dims",
                ops_arg_name(call, arg), ops_shape_text(tensor_of(call, arg)).text, fewest);
    if (size_of(call, KEY, FEATURES) != size_of(call, QUERY, FEATURES))
        return fail_shapes(call, KEY, QUERY, "their last sizes must be equal");
    if (size_of(call, VALUE, POSITIONS) != size_of(call, KEY, POSITIONS))
        return fail_shapes(call, VALUE, KEY, "there must be one value for each key");
    return true;
}

static bool infer_batch_size(ops_call *call, int back, int64_t *size)
{
    int owner = QUERY;
    for (int arg = KEY; arg <= VALUE; arg++) {
        int64_t own = size_of(call, arg, back), so_far = size_of(call, owner, back);
        if (back == HEADS && call->args[GROUPED].flag) {
            if (own != so_far && (own == 0 || so_far % own != 0))
                return fail_shapes(call, arg, QUERY, "its heads (dim -3) must divide the query's");
        } else if (so_far == 1) {
            owner = arg;
        } else if (own != so_far && own != 1) {
            return fail_shapes(call, arg, owner,
                               back == HEADS ? "their heads (dim -3) must broadcast, or be grouped "
                                               "with enable_gqa"
                                             : "their batch dims must broadcast");
        }
    }
    *size = size_of(call, owner, back);
    return true;
}

/* The shape of the scores, which is the result's but for the last size. */
static bool infer_scores(ops_call *call, ops_tensor *scores)
{
    scores->rank = 0;
    for (int arg = QUERY; arg <= VALUE; arg++)
        scores->rank = (int)ops_max(scores->rank, tensor_of(call, arg)->rank);
    int last = scores->rank - 1;
    scores->shape[last] = size_of(call, KEY, POSITIONS);
    scores->shape[last - 1] = size_of(call, QUERY, POSITIONS);
    for (int back = HEADS; back <= last; back++)
        if (!infer_batch_size(call, back, &scores->shape[last - back]))
            return false;
    return !call->args[MASK].given || ops_check_broadcasts_to(call, MASK, scores, "the scores");
}

static int64_t queries_in_block(const ops_call *call)
{
    int64_t keys = ops_max(size_of(call, KEY, POSITIONS), 1);
    int64_t count =
        ops_min(ops_max(BLOCK_SCORES / keys, FEWEST_QUERIES), ops_divide_up(MOST_SCORES, keys));
    return ops_min(count, size_of(call, QUERY, POSITIONS));
}

/* Heads split off by a view then join again without a copy. */
static void lay_out_like_query(ops_tensor *output, const ops_tensor *query)
{
    if (output->rank != 4 || query->rank != 4 || query->strides[1] > query->strides[2])
        return;
    output->strides[1] = output->shape[3];
    output->strides[2] = output->shape[1] * output->shape[3];
}

static bool infer(ops_call *call)
{
    const ops_tensor *query = tensor_of(call, QUERY), *mask = tensor_of(call, MASK);
    ops_tensor result;
    if (!check_params(call) || !check_matrices(call) || !infer_scores(call, &result))
        return false;
    int64_t scores = ops_shape_product(&result, 0, result.rank);
    result.shape[result.rank - 1] = size_of(call, VALUE, FEATURES);
    ops_output *output = ops_add_output(call, query->dtype, result.rank, result.shape);
    if (!output || ops_element_count(&output->tensor) == 0)
        return output;
    if (call->free_layout)
        lay_out_like_query(&output->tensor, query);

    ops_dtype dtype = output->computed_as = ops_product_dtype(query->dtype);
    for (int arg = QUERY; arg <= VALUE; arg++)
        ops_read_matrices_as(call, arg, dtype);
    if (mask && mask->dtype != OPS_BOOL && mask->dtype != dtype)
        ops_read_as(call, MASK, dtype);
    double features = (double)size_of(call, KEY, FEATURES) + (double)size_of(call, VALUE, FEATURES);
    double narrow = queries_in_block(call) < 8 ? 6 : 1.3; /* thin products wait for memory */
    ops_set_cost(call, ops_max(scores, ops_element_count(&output->tensor) / 64),
                 3 + narrow * features * ops_product_cost(dtype));
    int64_t row = ops_saturating_mul(size_of(call, KEY, POSITIONS), (int64_t)ops_dtype_size(dtype));
    return ops_need_scratch(call, 0, ops_saturating_mul(queries_in_block(call), row));
}

/* ---- Running ---- */

typedef struct {
    ops_call *call;
    const ops_tensor *output;
    ops_dtype dtype;
    ops_scalar scale;
    int64_t block, blocks; /* queries in a block, and blocks for a head */
} attention;

/* The matrix that goes with the output's `index`th. A dim that is smaller than the output's is
 * shared by runs of it, which covers broadcasting and grouped heads alike. */
static ops_matrix matrix_at(const attention *job, const ops_tensor *tensor, int64_t index)
{
    ops_matrix m = {tensor->data, ops_size_from_end(tensor, POSITIONS),
                    ops_size_from_end(tensor, FEATURES), ops_broadcast_stride(tensor, 2, 0),
                    ops_broadcast_stride(tensor, 2, 1)};
    for (int back = HEADS; back < tensor->rank; back++) {
        int dim = tensor->rank - 1 - back;
        int64_t size = ops_size_from_end(job->output, back);
        int64_t at = index % size / (size / tensor->shape[dim]);
        m.data += at * tensor->strides[dim] * (int64_t)ops_dtype_size(tensor->dtype);
        index /= size;
    }
    return m;
}

static void apply_masks(const attention *job, ops_matrix scores, int64_t head, int64_t first)
{
    const ops_attention_loops *loops = ops_attention_loops_for(job->dtype);
    const ops_tensor *mask = tensor_of(job->call, MASK);
    bool is_causal = job->call->args[CAUSAL].flag;
    if (!mask && !is_causal)
        return;
    ops_matrix masks = mask ? matrix_at(job, mask, head) : (ops_matrix){};
    for (int64_t row = 0; row < scores.rows; row++) {
        ops_matrix line = ops_rows(scores, job->dtype, row, 1);
        if (is_causal) {
            static const uint8_t never = 0;
            line = ops_columns(line, job->dtype, ops_min(first + row + 1, line.columns), INT64_MAX);
            loops->add_bools(line.data, &never, 0, line.columns);
        } else {
            const char *values = ops_rows(masks, mask->dtype, first + row, 1).data;
            (mask->dtype == OPS_BOOL ? loops->add_bools : loops->add_reals)(
                line.data, values, masks.column_stride, line.columns);
        }
    }
}

/* Softmax, except that a query that may see no key gets zeros, where softmax would give NaN. */
static void turn_into_weights(ops_matrix scores, ops_dtype dtype)
{
    const ops_attention_loops *loops = ops_attention_loops_for(dtype);
    for (int64_t first = 0, row = 0; row <= scores.rows; row++) {
        char *line = ops_rows(scores, dtype, row, 1).data;
        if (row < scores.rows && !loops->is_all_masked(line, scores.columns))
            continue;
        char *start = ops_rows(scores, dtype, first, 1).data;
        ops_find_norm_loops(dtype)->softmax.rows(
            start, &(ops_block){start, row - first, scores.columns, scores.columns});
        if (row < scores.rows)
            memset(line, 0, (size_t)scores.columns * ops_dtype_size(dtype));
        first = row + 1;
    }
}

static void attend(const attention *job, int64_t head, int64_t first, char *scratch)
{
    const ops_call *call = job->call;
    ops_dtype dtype = job->dtype;
    ops_matrix queries =
        ops_rows(matrix_at(job, tensor_of(call, QUERY), head), dtype, first, job->block);
    int64_t seen = call->args[CAUSAL].flag ? first + queries.rows : INT64_MAX;
    ops_matrix keys = ops_rows(matrix_at(job, tensor_of(call, KEY), head), dtype, 0, seen);
    ops_matrix values = ops_rows(matrix_at(job, tensor_of(call, VALUE), head), dtype, 0, seen);
    ops_matrix output = ops_rows(matrix_at(job, job->output, head), dtype, first, job->block);
    ops_matrix scores = ops_dense_matrix(scratch, queries.rows, keys.rows);
    if (keys.rows) {
        ops_multiply(
            &(ops_product){dtype, scores, queries, ops_transposed(keys), job->scale, OPS_ZERO});
        apply_masks(job, scores, head, first);
        turn_into_weights(scores, dtype);
    }
    ops_multiply(&(ops_product){dtype, output, scores, values, OPS_ONE, OPS_ZERO});
}

static bool attend_blocks(const void *context, int64_t begin, int64_t end, int worker)
{
    const attention *job = context;
    char *scratch = ops_worker_scratch(job->call, 0, worker);
    for (int64_t item = begin; item < end; item++)
        attend(job, item / job->blocks, item % job->blocks * job->block, scratch);
    return true;
}

static bool run(ops_call *call)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    attention job = {call, output, output->dtype, {OPS_FLOAT64}, queries_in_block(call)};
    job.scale.real = call->args[SCALE].given
                         ? call->args[SCALE].real
                         : 1 / sqrt((double)ops_max(size_of(call, QUERY, FEATURES), 1));
    job.blocks = ops_divide_up(size_of(call, QUERY, POSITIONS), job.block);
    int64_t heads = ops_shape_product(output, 0, output->rank - 2);
    return ops_parallel_for(call, heads * job.blocks, attend_blocks, &job);
}

/* clang-format off */
const ops_op ops_op_scaled_dot_product_attention = {
    .name = "scaled_dot_product_attention",
    .summary = "Averages values, weighted by the softmax of each query's products with the keys.",
    .example = OPS_EXAMPLE(
        {"inputs": {"query": [[1.0, 0.0], [0.0, 1.0]], "key": [[1.0, 0.0], [0.0, 1.0]],
                    "value": [[1.0], [3.0]]},
         "params": {"is_causal": true}}),
    .args = {
        {"query", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"key", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"value", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        {"attn_mask", OPS_ARG_TENSOR, .optional = true, .dtypes = OPS_FLOATS | OPS_ONLY(OPS_BOOL)},
        {"dropout_p", OPS_ARG_REAL, OPS_DEFAULT(real, 0)},
        {"is_causal", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        {"scale", OPS_ARG_REAL, .optional = true},
        {"enable_gqa", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
