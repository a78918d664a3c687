#include <string.h>

#include "ops/core/watch.h"
#include "ops/indexing/bag_loops.h"
#include "ops/indexing/embedding.h"

enum {
    INPUT,
    WEIGHT,
    OFFSETS,
    MAX_NORM,
    NORM_TYPE,
    SCALE_GRAD_BY_FREQ,
    MODE,
    SPARSE,
    PER_SAMPLE_WEIGHTS,
    INCLUDE_LAST_OFFSET,
    PADDING_IDX,
};
enum { SUM, MEAN, MAX };

enum {
    CACHE_LINE = 64,
    CACHED_BYTES = 512 << 10,
    PREFETCH_BYTES = 8 * CACHE_LINE, /* of a row; the hardware follows a longer one by itself */
    PREFETCH_IDS = 16,
    SHORT_ROW = 32,
};

static bool count_bags(ops_call *call, int64_t *bags)
{
    const ops_tensor *ids = call->args[INPUT].tensor, *offsets = call->args[OFFSETS].tensor;
    bool has_offsets = call->args[OFFSETS].given, has_last = call->args[INCLUDE_LAST_OFFSET].flag;
    if (ids->rank != (has_offsets ? 1 : 2))
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but must have 1 dim with offsets, or 2 dims without",
                        ops_shape_text(ids).text);
    if (has_offsets && (offsets->rank != 1 || offsets->shape[0] < has_last))
        return ops_fail(call, OPS_INVALID_SHAPE, OFFSETS,
                        "offsets has shape %s, but must have 1 dim%s", ops_shape_text(offsets).text,
                        has_last ? " and, with include_last_offset, an entry" : "");
    *bags = has_offsets ? offsets->shape[0] - has_last : ids->shape[0];
    return true;
}

static bool check_sample_weights(ops_call *call)
{
    const ops_tensor *weights = call->args[PER_SAMPLE_WEIGHTS].tensor;
    const ops_tensor *ids = call->args[INPUT].tensor;
    if (call->args[MODE].choice != SUM)
        return ops_fail(call, OPS_INVALID_ARGUMENT, MODE,
                        "mode is \"%s\", but per_sample_weights needs \"sum\"",
                        call->op->args[MODE].choices[call->args[MODE].choice]);
    if (!ops_same_shape(weights, ids))
        return ops_fail(call, OPS_INVALID_SHAPE, PER_SAMPLE_WEIGHTS,
                        "per_sample_weights has shape %s, but must have that of input, %s",
                        ops_shape_text(weights).text, ops_shape_text(ids).text);
    ops_read_as(call, PER_SAMPLE_WEIGHTS, OPS_FLOAT64);
    return ops_check_same_dtype(call, PER_SAMPLE_WEIGHTS, WEIGHT);
}

static bool infer(ops_call *call)
{
    const ops_tensor *ids = call->args[INPUT].tensor, *table = call->args[WEIGHT].tensor;
    int64_t bags;
    if (!ops_check_table(call, PADDING_IDX, MAX_NORM) || !count_bags(call, &bags) ||
        (call->args[PER_SAMPLE_WEIGHTS].given && !check_sample_weights(call)))
        return false;
    int64_t length = table->shape[1];
    ops_output *output = ops_add_output(call, table->dtype, 2, (int64_t[]){bags, length});
    if (!output)
        return false;
    output->computed_as = ops_arithmetic_dtype(table->dtype);
    ops_read_as(call, INPUT, OPS_INT64);
    ops_read_as(call, OFFSETS, OPS_INT64);
    if (length > 1 && table->strides[1] != 1)
        ops_read_as(call, WEIGHT, table->dtype);
    double each = call->args[MAX_NORM].given ? OPS_RENORM_COST : 0.25;
    ops_set_cost(call, ops_saturating_add(ops_element_count(ids), bags), 4 + each * (double)length);
    return true;
}

static bool check_offsets(ops_call *call)
{
    const ops_tensor *offsets = call->args[OFFSETS].tensor;
    const int64_t *at = offsets->data;
    int64_t count = call->args[INPUT].tensor->shape[0];
    for (int64_t i = 0; i < offsets->shape[0]; i++)
        if (i ? at[i] < at[i - 1] || at[i] > count : at[i] != 0)
            return ops_fail(call, OPS_INDEX_OUT_OF_RANGE, OFFSETS,
                            "offsets[%" PRId64 "] is %" PRId64 ", but offsets must start at 0, "
                            "never fall, and not pass the %" PRId64 " ids of input",
                            i, at[i], count);
    return true;
}

static bool check_data(ops_call *call)
{
    return (!call->args[OFFSETS].given || check_offsets(call)) &&
           ops_check_indices(call, INPUT, 0, WEIGHT, 0);
}

typedef struct {
    const ops_call *call;
    const ops_tensor *table;
    const int64_t *ids;
    const double *weights; /* or nullptr */
    int64_t id_count, padding, length, row_bytes, prefetch_bytes;
    const ops_bag_fns *loops;
} bag_job;

static int64_t bag_start(const bag_job *job, int64_t bag)
{
    const ops_value *offsets = &job->call->args[OFFSETS];
    if (!offsets->given)
        return bag * job->call->args[INPUT].tensor->shape[1];
    return bag < offsets->tensor->shape[0] ? ((const int64_t *)offsets->tensor->data)[bag]
                                           : job->id_count;
}

static const char *row_of(const bag_job *job, int64_t position)
{
    return (const char *)job->table->data + job->ids[position] * job->row_bytes;
}

OPS_INLINE void prefetch_row(const bag_job *job, int64_t position)
{
    if (!job->prefetch_bytes || position >= job->id_count)
        return;
    const char *row = row_of(job, position);
    for (int64_t at = 0; at < job->prefetch_bytes; at += CACHE_LINE)
        __builtin_prefetch(row + at);
    __builtin_prefetch(row + job->prefetch_bytes - 1);
}

/* Fills the batch from the ids in [position, end), and returns where it stopped. */
static int64_t fill_batch(const bag_job *restrict job, ops_bag_batch *restrict batch,
                          int64_t position, int64_t end)
{
    int count = 0;
    if (!batch->is_scaled && job->padding < 0) {
        batch->count = (int)ops_min(end - position, OPS_BAG_BATCH);
        for (int r = 0; r < batch->count; r++) {
            prefetch_row(job, position + r + PREFETCH_IDS);
            batch->rows[r] = row_of(job, position + r);
        }
        return position + batch->count;
    }
    for (; position < end && count < OPS_BAG_BATCH; position++) {
        prefetch_row(job, position + PREFETCH_IDS);
        batch->rows[count] = row_of(job, position);
        batch->scales[count] = job->weights ? job->weights[position] : 1;
        count += job->ids[position] != job->padding;
    }
    batch->count = count;
    return position;
}

static void apply_max_norm(const bag_job *job, ops_bag_batch *batch)
{
    const ops_value *args = job->call->args;
    for (int r = 0; args[MAX_NORM].given && r < batch->count; r++)
        batch->scales[r] *= ops_renorm_scale(batch->rows[r], job->table->dtype, job->length,
                                             args[MAX_NORM].real, args[NORM_TYPE].real);
}

static bool pool_bags(const void *context, int64_t begin, int64_t end, int)
{
    const bag_job *job = context;
    const ops_tensor *output = &job->call->outputs[0].tensor;
    int mode = job->call->args[MODE].choice;
    size_t pool_bytes = (size_t)job->length * ops_dtype_size(output->dtype);
    int64_t position = bag_start(job, begin);
    for (int i = 0; i < PREFETCH_IDS; i++)
        prefetch_row(job, position + i);
    ops_bag_batch batch = {.is_scaled = job->weights || job->call->args[MAX_NORM].given};
    for (int r = 0; r < OPS_BAG_BATCH; r++)
        batch.scales[r] = 1;
    ops_watch watch = {job->call->deadline};
    for (int64_t bag = begin; bag < end; bag++) {
        char *pool = (char *)output->data + bag * pool_bytes;
        int64_t pooled = 0, bag_end = bag_start(job, bag + 1);
        for (; position < bag_end; pooled += batch.count) {
            position = fill_batch(job, &batch, position, bag_end);
            apply_max_norm(job, &batch);
            batch.is_first = pooled == 0;
            if (batch.count)
                (mode == MAX ? job->loops->max : job->loops->sum)(pool, &batch, job->length);
            if (ops_is_late(&watch, OPS_BAG_BATCH * job->length))
                return false;
        }
        if (pooled == 0)
            memset(pool, 0, pool_bytes);
        else if (mode == MEAN)
            job->loops->divide(pool, pooled, job->length);
    }
    return true;
}

static bool run(ops_call *call)
{
    const ops_tensor *ids = call->args[INPUT].tensor, *table = call->args[WEIGHT].tensor;
    const ops_value *weights = &call->args[PER_SAMPLE_WEIGHTS], *padding = &call->args[PADDING_IDX];
    int64_t size = (int64_t)ops_dtype_size(table->dtype);
    bag_job job = {
        .call = call,
        .table = table,
        .ids = ids->data,
        .weights = weights->given ? weights->tensor->data : nullptr,
        .id_count = ops_element_count(ids),
        .padding = padding->given ? (padding->integer + table->shape[0]) % table->shape[0] : -1,
        .length = table->shape[1],
        .row_bytes = table->strides[0] * size,
        .loops =
            &OPS_PICK_LOOPS_FOR(ops_bag_loops, table->shape[1] > SHORT_ROW)->by_dtype[table->dtype],
    };
    if (ops_byte_count(table) > CACHED_BYTES)
        job.prefetch_bytes = ops_min(job.length * size, PREFETCH_BYTES);
    return check_data(call) &&
           ops_parallel_for(call, call->outputs[0].tensor.shape[0], pool_bags, &job);
}

/* clang-format off */
const ops_op ops_op_embedding_bag = {
    .name = "embedding_bag",
    .summary = "Looks up rows of weight and pools each bag: a row of input, or a range of offsets.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[0, 2], [1, 1]], "weight": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]},
         "params": {"mode": "sum"}}),
    .args = {
        [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_INDICES},
        [WEIGHT] = {"weight", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
        [OFFSETS] = {"offsets", OPS_ARG_TENSOR, .optional = true, .dtypes = OPS_INDICES},
        [MAX_NORM] = {"max_norm", OPS_ARG_REAL, .optional = true},
        [NORM_TYPE] = {"norm_type", OPS_ARG_REAL, OPS_DEFAULT(real, 2)},
        [SCALE_GRAD_BY_FREQ] = {"scale_grad_by_freq", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        [MODE] = {"mode", OPS_ARG_CHOICE, OPS_DEFAULT(choice, MEAN),
                  OPS_CHOICES("sum", "mean", "max")},
        [SPARSE] = {"sparse", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        [PER_SAMPLE_WEIGHTS] = {"per_sample_weights", OPS_ARG_TENSOR, .optional = true,
                                .dtypes = OPS_FLOATS},
        [INCLUDE_LAST_OFFSET] = {"include_last_offset", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        [PADDING_IDX] = {"padding_idx", OPS_ARG_INT, .optional = true},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */
