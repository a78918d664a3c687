#include "ops/norm/rows.h"

#include "ops/core/arena.h"
#include "ops/reduce/lines.h"

enum { BATCH_ELEMENTS = 2048 };

typedef struct {
    const ops_tensor *output;
    const char *in;
    char *buffers;
    int64_t length;
    ops_rows_fn *fn;
    const void *job;
} rows_job;

static bool is_widened(ops_dtype dtype)
{
    return ops_arithmetic_dtype(dtype) != dtype;
}

static int64_t buffer_bytes(int64_t length)
{
    return (ops_max(length, BATCH_ELEMENTS) * (int64_t)sizeof(float) + OPS_ALIGNMENT - 1) &
           -OPS_ALIGNMENT;
}

bool ops_need_row_scratch(ops_call *call, int64_t shared, int64_t length)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    int64_t elements = ops_element_count(output);
    if (!elements || !is_widened(output->dtype))
        return ops_need_scratch(call, shared, 0);
    /* No more workers than rows ever start, and one long row should not pay for more. */
    int64_t workers = ops_min(ops_threads_for(call->cost), elements / length);
    return ops_need_scratch(call, shared + workers * buffer_bytes(length), 0);
}

static bool do_rows(const void *context, int64_t begin, int64_t end, int worker)
{
    const rows_job *rows = context;
    ops_dtype dtype = rows->output->dtype;
    int64_t row_bytes = rows->length * (int64_t)ops_dtype_size(dtype);
    char *out = rows->output->data;
    if (!is_widened(dtype)) {
        rows->fn(rows->job, out + begin * row_bytes, rows->in + begin * row_bytes, begin,
                 end - begin);
        return true;
    }
    char *wide = rows->buffers + worker * buffer_bytes(rows->length);
    for (int64_t batch = ops_max(BATCH_ELEMENTS / rows->length, 1); begin < end; begin += batch) {
        int64_t count = ops_min(batch, end - begin);
        ops_cast(wide, OPS_FLOAT32, rows->in + begin * row_bytes, dtype, count * rows->length);
        rows->fn(rows->job, wide, wide, begin, count);
        ops_cast(out + begin * row_bytes, dtype, wide, OPS_FLOAT32, count * rows->length);
    }
    return true;
}

bool ops_run_rows(ops_call *call, int64_t shared, int64_t length, ops_rows_fn *fn, const void *job)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    char *buffers = is_widened(output->dtype) ? (char *)call->scratch + shared : nullptr;
    rows_job rows = {output, ops_input_like_output(call), buffers, length, fn, job};
    return rows.in && ops_parallel_for(call, ops_element_count(output) / length, do_rows, &rows);
}
