/* Each input row that is needed is resampled along the width, and kept while output rows blend it.
 * The shared scratch holds the blends of the depths and heights, and then the taps of a row. */
#include "ops/pooling/resample.h"

#include <math.h>
#include <string.h>

#include "ops/core/watch.h"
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
    int64_t blends = dims[DEPTH].to + dims[HEIGHT].to, taps = dims[WIDTH].to * dims[WIDTH].taps;
    return ops_saturating_add(blends * (int64_t)sizeof(ops_blend),
                              taps * (int64_t)(sizeof(int64_t) + sizeof(double)));
}

static ops_dtype working_dtype(const ops_resampling *resampling, ops_dtype dtype)
{
    return resampling->copies || dtype == OPS_FLOAT64 ? dtype : OPS_FLOAT32;
}

/* Many small images are resampled as one row each, since short rows cost more than their pixels. */
static bool merges_dims(const ops_tensor *input, const ops_resampling *resampling)
{
    enum { SHORT_ROW = 20, SMALL_IMAGE = 4096, MANY_IMAGES = 16 };
    const ops_resampled_dim *dims = resampling->dims;
    return (resampling->copies || input->dtype != OPS_UINT8) && dims[WIDTH].to <= SHORT_ROW &&
           dims[DEPTH].to * dims[HEIGHT].to <= SMALL_IMAGE / dims[WIDTH].to &&
           dims[DEPTH].taps * dims[HEIGHT].taps * dims[WIDTH].taps <= OPS_MOST_TAPS &&
           ops_shape_product(input, 0, 2) >= ops_min(MANY_IMAGES, 2 * dims[WIDTH].to);
}

static ops_resampling merged(const ops_resampling *resampling)
{
    static const ops_resampled_dim unit = {1, 1, 1, 1};
    ops_resampling row = {{unit, unit, unit}, resampling->copies, resampling->blend};
    for (int dim = DEPTH; dim <= WIDTH; dim++) {
        row.dims[WIDTH].from *= resampling->dims[dim].from;
        row.dims[WIDTH].to *= resampling->dims[dim].to;
        row.dims[WIDTH].taps *= resampling->dims[dim].taps;
    }
    return row;
}

static ops_blend merged_blend(const ops_call *call, const ops_resampling *resampling, int64_t index)
{
    ops_blend all = {{}, {1}};
    int64_t taps = 1, stride = 1;
    for (int dim = WIDTH; dim >= DEPTH; dim--) {
        const ops_resampled_dim *own = &resampling->dims[dim];
        ops_blend part = resampling->blend(call, own, index % own->to);
        for (int64_t tap = taps * own->taps - 1; tap >= 0; tap--) {
            all.index[tap] = all.index[tap % taps] + part.index[tap / taps] * stride;
            all.weight[tap] = all.weight[tap % taps] * part.weight[tap / taps];
        }
        index /= own->to;
        taps *= own->taps;
        stride *= own->from;
    }
    return all;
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
    bool channels_last = call->free_layout && is_channels_last(input);
    if (channels_last)
        ops_set_layout_like(&output->tensor, input);
    else
        ops_read_as(call, INPUT, input->dtype);

    ops_resampling worked = merges_dims(input, resampling) ? merged(resampling) : *resampling;
    dims = worked.dims;
    ops_dtype dtype = working_dtype(resampling, input->dtype);
    int row_taps = dims[DEPTH].taps * dims[HEIGHT].taps;
    int64_t channels = channels_last ? input->shape[1] : 1;
    int64_t cached = row_taps > 1 ? row_taps * dims[WIDTH].to : 0;
    int64_t widened = dtype != input->dtype ? dims[WIDTH].from + dims[WIDTH].to : 0;
    double each = (channels_last ? 0.125 : 0.25) * (1 + row_taps * dims[WIDTH].taps);
    ops_set_cost(call, ops_element_count(&result),
                 each + 0.25 * (double)widened / (double)dims[WIDTH].to);
    call->cost += (dims[DEPTH].to + dims[HEIGHT].to + dims[WIDTH].to) * BLEND_COST;
    return ops_need_scratch(call, shared_bytes(dims),
                            (cached + widened) * channels * (int64_t)ops_dtype_size(dtype));
}

typedef struct {
    const ops_call *call;
    const ops_resampling *resampling;
    const ops_resampling *unmerged; /* if `resampling` merges its dims */
    const ops_resample_table *loops;
    ops_dtype stored, dtype; /* the tensors', and the working one */
    bool of_bytes;
    ops_blend *blends; /* the depths', then the heights' */
    int64_t *offsets;
    void *weights;
    ops_row_taps row;
    ops_resample_fn *resample_row;
    int64_t in_length, out_length; /* of a row, in elements */
    double units[OPS_RESAMPLED_DIMS];
} resample_job;

static void keep_blend(const resample_job *job, int dim, int64_t index, const ops_blend *blend)
{
    if (dim != WIDTH) {
        job->blends[index + (dim == HEIGHT ? job->resampling->dims[DEPTH].to : 0)] = *blend;
        return;
    }
    for (int tap = 0; tap < job->row.taps; tap++) {
        int64_t at = index * job->row.taps + tap;
        job->offsets[at] = blend->index[tap] * job->row.channels;
        if (job->dtype == OPS_FLOAT64)
            ((double *)job->weights)[at] = blend->weight[tap];
        else
            ((float *)job->weights)[at] = (float)blend->weight[tap];
    }
}

/* Taps that an edge has clamped to one entry become one weight. */
static ops_blend blend_at(const resample_job *job, int dim, int64_t index)
{
    if (job->unmerged && dim == WIDTH)
        return merged_blend(job->call, job->unmerged, index);
    const ops_resampled_dim *own = &job->resampling->dims[dim];
    ops_blend blend = job->resampling->blend(job->call, own, index);
    for (int tap = 1; job->of_bytes && tap < own->taps; tap++) {
        if (blend.index[tap] == blend.index[tap - 1]) {
            blend.weight[tap] += blend.weight[tap - 1];
            blend.weight[tap - 1] = 0;
        }
    }
    return blend;
}

/* For bytes, as in PyTorch, weights are whole numbers of the smallest unit that lets them all fit
 * int16. Sums of them are then exact in float32. */
static bool find_unit(const resample_job *job, int dim, double *unit)
{
    ops_watch watch = {job->call->deadline};
    *unit = 0x1p-15;
    for (int64_t index = 0; index < job->resampling->dims[dim].to; index++) {
        ops_blend blend = blend_at(job, dim, index);
        for (int tap = 0; tap < job->resampling->dims[dim].taps; tap++)
            if (blend.weight[tap] >= (INT16_MAX + 0.5) * *unit)
                *unit *= 2;
        if (ops_is_late(&watch, BLEND_COST))
            return false;
    }
    return true;
}

static bool find_blends(const void *context, int64_t begin, int64_t end, int)
{
    const resample_job *job = context;
    const ops_resampled_dim *dims = job->resampling->dims;
    for (int dim = DEPTH; dim <= WIDTH; begin -= dims[dim].to, end -= dims[dim++].to) {
        for (int64_t index = ops_max(begin, 0); index < ops_min(end, dims[dim].to); index++) {
            ops_blend blend = blend_at(job, dim, index);
            for (int tap = 0; job->of_bytes && tap < dims[dim].taps; tap++)
                blend.weight[tap] = round(blend.weight[tap] / job->units[dim]) * job->units[dim];
            keep_blend(job, dim, index, &blend);
        }
    }
    return true;
}

/* A worker's scratch. */
typedef struct {
    char *resampled; /* input rows, in slots */
    int64_t rows[OPS_MOST_TAPS];
    float *wide_in, *wide_out; /* a row of each, if the stored dtype is narrower */
} row_buffers;

static void round_row(const resample_job *job, void *row)
{
    if (job->of_bytes)
        job->loops->round_to_bytes(row, job->out_length);
}

static void resample_row(const resample_job *job, const row_buffers *buffers, void *to, int64_t row)
{
    const char *input = job->call->args[INPUT].tensor->data;
    const void *from = input + row * job->in_length * ops_dtype_size(job->stored);
    if (buffers->wide_in) {
        ops_cast(buffers->wide_in, OPS_FLOAT32, from, job->stored, job->in_length);
        from = buffers->wide_in;
    }
    job->resample_row(to, from, &job->row);
    round_row(job, to);
}

static int find_row(const int64_t *rows, int count, int64_t row)
{
    int at = 0;
    while (at < count && rows[at] != row)
        at++;
    return at;
}

/* There are as many slots as rows are wanted, so one is free for each that is missing. */
static void blend_rows(const resample_job *job, row_buffers *buffers, void *to,
                       const ops_blend *wanted, int taps)
{
    int64_t slot_bytes = job->out_length * (int64_t)ops_dtype_size(job->dtype);
    const void *rows[OPS_MOST_TAPS];
    for (int tap = 0; tap < taps; tap++) {
        int slot = find_row(buffers->rows, taps, wanted->index[tap]);
        if (slot == taps) {
            for (slot = 0;
                 slot < taps - 1 && find_row(wanted->index, taps, buffers->rows[slot]) < taps;)
                slot++;
            buffers->rows[slot] = wanted->index[tap];
            resample_row(job, buffers, buffers->resampled + slot * slot_bytes, wanted->index[tap]);
        }
        rows[tap] = buffers->resampled + slot * slot_bytes;
    }
    job->loops->blend[job->dtype](to, rows, wanted->weight, taps, job->out_length);
    round_row(job, to);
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

static row_buffers find_buffers(const resample_job *job, int worker)
{
    char *scratch = ops_worker_scratch(job->call, shared_bytes(job->resampling->dims), worker);
    row_buffers buffers = {scratch, {-1, -1, -1, -1}};
    if (job->stored != job->dtype) {
        buffers.wide_in = (float *)scratch;
        buffers.wide_out = buffers.wide_in + job->in_length;
        buffers.resampled = (char *)(buffers.wide_out + job->out_length);
    }
    return buffers;
}

/* Does what it can of some merged images, and returns where it stopped. */
static int64_t fill_abreast(const resample_job *job, int64_t begin, int64_t end)
{
    if (!job->unmerged || job->row.taps != 4 || job->row.channels != 1 || job->stored != job->dtype)
        return begin;
    int64_t size = (int64_t)ops_dtype_size(job->dtype);
    char *output = job->call->outputs[0].tensor.data, *input = job->call->args[INPUT].tensor->data;
    for (; begin + OPS_ROWS_ABREAST <= end; begin += OPS_ROWS_ABREAST)
        job->loops->weigh_rows[job->dtype](output + begin * job->out_length * size,
                                           input + begin * job->in_length * size, job->in_length,
                                           &job->row);
    return begin;
}

static bool fill_rows(const void *context, int64_t begin, int64_t end, int worker)
{
    const resample_job *job = context;
    const ops_resampled_dim *dims = job->resampling->dims;
    begin = fill_abreast(job, begin, end);
    ops_walk rows = {3, {{INT64_MAX}, {dims[DEPTH].to}, {dims[HEIGHT].to}}};
    ops_cursor cursor;
    ops_cursor_seek(&cursor, &rows, begin);
    row_buffers buffers = find_buffers(job, worker);
    int64_t row_bytes = job->out_length * (int64_t)ops_dtype_size(job->stored);
    for (int64_t i = begin, last_row = -1; i < end; i++, ops_cursor_next(&cursor, &rows)) {
        char *out = (char *)job->call->outputs[0].tensor.data + i * row_bytes;
        void *to = buffers.wide_out ? (void *)buffers.wide_out : out;
        ops_blend wanted = {};
        int taps = source_rows(job, cursor.index, &wanted);
        if (taps > 1)
            blend_rows(job, &buffers, to, &wanted, taps);
        else if (to == out && wanted.index[0] == last_row)
            memcpy(out, out - row_bytes, row_bytes);
        else
            resample_row(job, &buffers, to, last_row = wanted.index[0]);
        if (to != out)
            ops_cast(out, job->stored, to, OPS_FLOAT32, job->out_length);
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

static bool resample(ops_call *call, const ops_resampling *resampling,
                     const ops_resampling *unmerged)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    const ops_resampled_dim *dims = resampling->dims, *width = &dims[WIDTH];
    const ops_resample_table *loops = OPS_PICK_LOOPS(ops_resample_loops);
    int64_t channels = is_channels_last(input) ? input->shape[1] : 1;
    ops_dtype dtype = working_dtype(resampling, input->dtype);
    int64_t row_blends = dims[DEPTH].to + dims[HEIGHT].to, blends = row_blends + width->to;
    int64_t *offsets = (int64_t *)((ops_blend *)call->scratch + row_blends);
    void *weights = offsets + width->to * width->taps;
    resample_job job = {
        .call = call,
        .resampling = resampling,
        .unmerged = unmerged,
        .loops = loops,
        .stored = input->dtype,
        .dtype = dtype,
        .of_bytes = input->dtype == OPS_UINT8 && !resampling->copies,
        .blends = call->scratch,
        .offsets = offsets,
        .weights = weights,
        .row = {width->to, channels, width->taps, offsets, weights},
        .resample_row =
            width->taps == 1 ? loops->copy[ops_dtype_width(dtype)] : loops->weigh[dtype],
        .in_length = width->from * channels,
        .out_length = width->to * channels,
    };
    for (int dim = DEPTH; job.of_bytes && dim <= WIDTH; dim++)
        if (!find_unit(&job, dim, &job.units[dim]))
            return ops_check_deadline(call->deadline, &call->error);
    if (!ops_parallel_part(call, blends * BLEND_COST, blends, find_blends, &job))
        return false;
    job.row.doubles = doubles(&job);
    int64_t rows = ops_element_count(&call->outputs[0].tensor) / job.out_length;
    return ops_parallel_for(call, rows, fill_rows, &job);
}

bool ops_run_resampling(ops_call *call, const ops_resampling *resampling)
{
    if (!merges_dims(call->args[INPUT].tensor, resampling))
        return resample(call, resampling, nullptr);
    ops_resampling row = merged(resampling);
    return resample(call, &row, resampling);
}
