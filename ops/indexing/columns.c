#include "ops/indexing/columns.h"

#include "ops/indexing/columns_loops.h"
#include "ops/indexing/slices.h"

enum { LONGEST_ROW = 1 << 15 }; /* past it, a band leaves the cache */

typedef struct {
    const ops_call *call;
    const char *from;
    ops_columns columns;
    int64_t rows, size;
} columns_job;

bool ops_suits_columns(const ops_tensor *from, int dim, int64_t count)
{
    if (dim == 0 || !ops_element_count(from) || !ops_is_row_major(from))
        return false;
    int64_t size = ops_slice_bytes(from, dim), length = from->shape[dim];
    if (size > 4 || size == 3 || length > LONGEST_ROW)
        return false;
    /* Wide elements make a low band, which repays its set-up only over a longer row. */
    if (ops_min(length, count) < ops_max(OPS_COLUMN_BYTES / size, 6 * size))
        return false;
    /* Transposing a column of a band costs about what picking two elements does. */
    int64_t band = ops_min(ops_shape_product(from, 0, dim), OPS_COLUMN_BYTES / size);
    return ops_saturating_mul(count, ops_max(band - 2, 0)) >= 2 * length;
}

/* The scratch begins with the indices as int32. */
static int64_t index_bytes(int64_t count)
{
    return ops_saturating_mul(count, sizeof(int32_t));
}

bool ops_need_column_scratch(ops_call *call, const ops_tensor *from, int dim, int64_t count)
{
    return ops_need_scratch(call, index_bytes(count), from->shape[dim] * OPS_COLUMN_BYTES);
}

static bool pick_bands(const void *context, int64_t begin, int64_t end, int worker)
{
    const columns_job *job = context;
    const ops_columns *columns = &job->columns;
    char *to = job->call->outputs[0].tensor.data;
    ops_line *room = ops_worker_scratch(job->call, index_bytes(columns->count), worker);
    ops_columns_fn *loop = OPS_PICK_LOOPS(ops_columns_loops)->by_width[__builtin_ctzll(job->size)];
    int64_t band = OPS_COLUMN_BYTES / job->size;
    for (int64_t row = begin * band; row < end * band; row += band)
        loop(to + row * columns->count * job->size, job->from + row * columns->length * job->size,
             (int)ops_min(band, job->rows - row), columns, room);
    return true;
}

bool ops_pick_columns(ops_call *call, const ops_tensor *from, int dim, const ops_tensor *index)
{
    columns_job job = {
        .call = call,
        .from = from->data,
        .columns = {from->shape[dim], ops_element_count(index), call->scratch},
        .rows = ops_shape_product(from, 0, dim),
        .size = ops_slice_bytes(from, dim),
    };
    ops_cast(call->scratch, OPS_INT32, index->data, index->dtype, job.columns.count);
    int64_t bands = ops_divide_up(job.rows * job.size, OPS_COLUMN_BYTES);
    return ops_parallel_for(call, bands, pick_bands, &job);
}
