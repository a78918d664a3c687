/* Each input row that is needed is resampled along the width, and kept while output rows blend it.
 * The shared scratch holds the blends of the depths and heights, and then the taps of a row. */
#include "ops/pooling/resample.h"

#include <string.h>

#include "ops/pooling/resample_loops.h"
#include "ops/shape/shape.h"

enum { INPUT };
enum { DEPTH, HEIGHT, WIDTH };
enum { BLEND_COST = 20 }; /* nanoseconds to work one out */

static bool is_channels_last(const ops_tensor *tensor)
{
    ops_tensor turned = *tensor;
    ops_remove_dim(&turned, 1);
    ops_insert_dim(&turned, turned.rank, tensor->shape[1], tensor->strides[1]);
    return !ops_is_row_major(tensor) && ops_is_row_major(&turned);
}

static int64_t shared_bytes(const ops_resampled_dim *dims)
{
    int64_t blends = (dims[DEPTH].to + dims[HEIGHT].to) * (int64_t)sizeof(ops_blend);
    return ops_saturating_add(blends, dims[WIDTH].to * dims[WIDTH].taps *
                                          (int64_t)(sizeof(int64_t) + sizeof(double)));
}

bool ops_add_resampled(ops_call *call, const ops_resampling *resampling)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    const ops_resampled_dim *dims = resampling->dims;
    ops_tensor result = *input;
    for (int dim = 2; dim < result.rank; dim++)
        result.shape[dim] = dims[dim + OPS_RESAMPLED_DIMS - result.rank].to;
    ops_output *output = ops_add_output(call, input->dtype, result.rank, result.shape);
    if (!output || ops_element_count(&result) == 0)
        return output;
    output->computed_as = resampling->copies ? input->dtype : ops_arithmetic_dtype(input->dtype);
    bool channels_last =
        call->free_layout && output->computed_as == input->dtype && is_channels_last(input);
    if (channels_last)
        ops_set_layout_like(&output->tensor, input);
    else
        ops_read_as(call, INPUT, output->computed_as);

    int row_taps = dims[DEPTH].taps * dims[HEIGHT].taps;
    ops_set_cost(call, ops_element_count(&result),
                 (channels_last ? 0.125 : 0.25) * (1 + row_taps * dims[WIDTH].taps));
    call->cost += (dims[DEPTH].to + dims[HEIGHT].to + dims[WIDTH].to) * BLEND_COST;
    int64_t row_bytes = dims[WIDTH].to * (channels_last ? input->shape[1] : 1) *
                        (int64_t)ops_dtype_size(output->computed_as);
    return ops_need_scratch(call, shared_bytes(dims), row_taps > 1 ? row_taps * row_bytes : 0);
}

typedef struct {
    const ops_call *call;
    const ops_resampling *resampling;
    ops_dtype dtype;
    ops_blend *blends; /* the depths', then the heights' */
    int64_t *offsets;
    void *weights;
    ops_row_taps row;
    ops_resample_fn *resample_row;
    int64_t in_row_bytes, out_row_bytes;
} resample_job;

static bool find_blends(const void *context, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const resample_job *job = context;
    const ops_resampled_dim *dims = job->resampling->dims;
    for (int64_t i = begin; i < end; i++) {
        int dim = DEPTH;
        int64_t index = i;
        for (; index >= dims[dim].to; dim++)
            index -= dims[dim].to;
        ops_blend blend = job->resampling->blend(job->call, &dims[dim], index);
        if (dim != WIDTH)
            job->blends[i] = blend;
        for (int tap = 0; dim == WIDTH && tap < job->row.taps; tap++) {
            int64_t at = index * job->row.taps + tap;
            job->offsets[at] = blend.index[tap] * job->row.channels;
            if (job->dtype == OPS_FLOAT64)
                ((double *)job->weights)[at] = blend.weight[tap];
            else
                ((float *)job->weights)[at] = (float)blend.weight[tap];
        }
    }
    return true;
}

static void resample_row(const resample_job *job, void *to, int64_t row)
{
    const char *input = job->call->args[INPUT].tensor->data;
    job->resample_row(to, input + row * job->in_row_bytes, &job->row);
}

/* The input rows that a worker has at hand, resampled. */
typedef struct {
    char *data;
    int64_t rows[OPS_MOST_TAPS];
} row_cache;

static int find_row(const int64_t *rows, int count, int64_t row)
{
    int at = 0;
    while (at < count && rows[at] != row)
        at++;
    return at;
}

/* There are as many slots as rows are wanted, so one is free for each that is missing. */
static void blend_rows(const resample_job *job, row_cache *cache, char *to, const ops_blend *wanted,
                       int taps)
{
    const void *rows[OPS_MOST_TAPS];
    for (int tap = 0; tap < taps; tap++) {
        int slot = find_row(cache->rows, taps, wanted->index[tap]);
        if (slot == taps) {
            for (slot = 0; find_row(wanted->index, taps, cache->rows[slot]) < taps;)
                slot++;
            cache->rows[slot] = wanted->index[tap];
            resample_row(job, cache->data + slot * job->out_row_bytes, wanted->index[tap]);
        }
        rows[tap] = cache->data + slot * job->out_row_bytes;
    }
    OPS_PICK_LOOPS(ops_resample_loops)
        ->blend[job->dtype](to, rows, wanted->weight, taps, job->row.count * job->row.channels);
}

/* The rows of the whole input that make one row of the output. */
static int source_rows(const resample_job *job, const int64_t *place, ops_blend *rows)
{
    const ops_resampled_dim *dims = job->resampling->dims;
    const ops_blend *deep = &job->blends[place[1]], *high = &job->blends[dims[DEPTH].to + place[2]];
    int taps = 0;
    for (int z = 0; z < dims[DEPTH].taps; z++) {
        for (int y = 0; y < dims[HEIGHT].taps; y++, taps++) {
            rows->index[taps] =
                (place[0] * dims[DEPTH].from + deep->index[z]) * dims[HEIGHT].from + high->index[y];
            rows->weight[taps] = deep->weight[z] * high->weight[y];
        }
    }
    return taps;
}

static bool fill_rows(const void *context, int64_t begin, int64_t end, int worker)
{
    const resample_job *job = context;
    const ops_resampled_dim *dims = job->resampling->dims;
    ops_walk rows = {3, {{INT64_MAX}, {dims[DEPTH].to}, {dims[HEIGHT].to}}};
    ops_cursor cursor;
    ops_cursor_seek(&cursor, &rows, begin);
    row_cache cache = {ops_worker_scratch(job->call, shared_bytes(dims), worker), {-1, -1, -1, -1}};
    char *to = (char *)job->call->outputs[0].tensor.data + begin * job->out_row_bytes;
    for (int64_t i = begin, last_row = -1; i < end; i++, to += job->out_row_bytes) {
        ops_blend wanted = {0};
        int taps = source_rows(job, cursor.index, &wanted);
        if (taps > 1)
            blend_rows(job, &cache, to, &wanted, taps);
        else if (wanted.index[0] == last_row)
            memcpy(to, to - job->out_row_bytes, job->out_row_bytes);
        else
            resample_row(job, to, last_row = wanted.index[0]);
        ops_cursor_next(&cursor, &rows);
    }
    return true;
}

static bool doubles(const resample_job *job)
{
    bool doubles = job->row.taps == 1 && job->row.count % 2 == 0;
    for (int64_t x = 0; doubles && x < job->row.count; x++)
        doubles = job->offsets[x] == x / 2;
    return doubles;
}

bool ops_run_resampling(ops_call *call, const ops_resampling *resampling)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    const ops_resampled_dim *dims = resampling->dims, *width = &dims[WIDTH];
    const ops_resample_table *loops = OPS_PICK_LOOPS(ops_resample_loops);
    int64_t channels = is_channels_last(input) ? input->shape[1] : 1;
    int64_t pixel_bytes = channels * (int64_t)ops_dtype_size(input->dtype);
    int64_t row_blends = dims[DEPTH].to + dims[HEIGHT].to, blends = row_blends + width->to;
    int64_t *offsets = (int64_t *)((ops_blend *)call->scratch + row_blends);
    void *weights = offsets + width->to * width->taps;
    resample_job job = {
        .call = call,
        .resampling = resampling,
        .dtype = input->dtype,
        .blends = call->scratch,
        .offsets = offsets,
        .weights = weights,
        .row = {width->to, channels, width->taps, offsets, weights},
        .resample_row = width->taps == 1 ? loops->copy[ops_dtype_width(input->dtype)]
                                         : loops->weigh[input->dtype],
        .in_row_bytes = width->from * pixel_bytes,
        .out_row_bytes = width->to * pixel_bytes,
    };
    if (!ops_parallel_part(call, blends * BLEND_COST, blends, find_blends, &job))
        return false;
    job.row.doubles = doubles(&job);
    int64_t rows = ops_element_count(&call->outputs[0].tensor) / (width->to * channels);
    return ops_parallel_for(call, rows, fill_rows, &job);
}
