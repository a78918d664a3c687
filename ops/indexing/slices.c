#include "ops/indexing/slices.h"

#include "ops/indexing/strips.h"

enum { SECOND_CACHE = 512 << 10, THIRD_CACHE = 4 << 20, LONG_RUN = 32, SHORTEST_ROW = 6 };

void ops_set_slices_cost(ops_call *call, const ops_tensor *result, int64_t run)
{
    double each = (double)ops_dtype_size(result->dtype) / 16 + 0.75 / (double)ops_max(run, 1);
    ops_set_cost(call, ops_element_count(result), each);
}

static bool take_plane(const void *context, const int64_t *offsets, int64_t rows, int64_t columns)
{
    const ops_slices_job *job = context;
    const ops_slices *slices = job->slices;
    return job->loop((char *)slices->to + offsets[OPS_SLICE_TO],
                     (const char *)slices->from + offsets[OPS_SLICE_FROM],
                     (const char *)slices->index + offsets[OPS_SLICE_INDEX], &job->take, rows,
                     columns);
}

static bool take_range(const void *context, int64_t begin, int64_t end, int)
{
    const ops_slices_job *job = context;
    return ops_walk_planes(&job->planes, begin, end, take_plane, job);
}

/* Restates the walk in bytes, and returns the run that its innermost axis makes, if any. */
static int64_t walk_runs(const ops_slices *slices, ops_walk *walk)
{
    int64_t size = (int64_t)ops_dtype_size(slices->dtype), run = size;
    walk->rank = slices->walk.rank;
    const ops_axis *inner = &slices->walk.axes[ops_max(walk->rank - 1, 0)];
    if (walk->rank && inner->strides[OPS_SLICE_FROM] == 1 && inner->strides[OPS_SLICE_INDEX] == 0) {
        run *= inner->size;
        walk->rank--;
    }
    int64_t to_stride = run;
    for (int dim = walk->rank - 1; dim >= 0; dim--) {
        ops_axis *axis = &walk->axes[dim];
        *axis = slices->walk.axes[dim];
        axis->strides[OPS_SLICE_FROM] *= size;
        axis->strides[OPS_SLICE_INDEX] *= (int64_t)ops_dtype_size(slices->index_dtype);
        axis->strides[OPS_SLICE_TO] = to_stride;
        to_stride *= axis->size;
    }
    return run;
}

static ops_take_fn *pick_loop(ops_dtype index_dtype, int64_t run)
{
    const ops_take_table *table = OPS_PICK_LOOPS(ops_take_loops);
    const ops_takes *loops = index_dtype == OPS_INT32 ? &table->by_int32 : &table->by_int64;
    int piece = 63 - __builtin_clzll(run);
    if (piece >= OPS_TAKE_PIECES)
        return loops->any_run;
    return run == 1 << piece ? loops->one_piece[piece] : loops->two_pieces[piece];
}

/* The bytes of the source that a row jumps about in. The hardware follows short steps by itself. */
static int64_t span_of_row(const ops_slices *slices, const ops_axis *columns, int64_t scale)
{
    enum { LONG_STEP = 128 };
    int64_t step = columns->strides[OPS_SLICE_FROM];
    if (columns->strides[OPS_SLICE_INDEX])
        return slices->limit * scale;
    return step >= LONG_STEP ? step * columns->size : 0;
}

bool ops_copy_slices(ops_call *call, const ops_slices *slices)
{
    ops_slices_job job;
    job.slices = slices;
    int64_t run = walk_runs(slices, &job.planes.outer);
    ops_set_planes_apart(&job.planes);
    if (run < LONG_RUN)
        ops_band_small_planes(&job.planes, SHORTEST_ROW);
    ops_axis columns = job.planes.columns, rows = job.planes.rows;
    int64_t scale = slices->scale * (int64_t)ops_dtype_size(slices->dtype);
    job.take = (ops_take){
        .run = run,
        .limit = (uint64_t)slices->limit,
        .scale = scale,
        .to_row = rows.strides[OPS_SLICE_TO],
        .from_row = rows.strides[OPS_SLICE_FROM],
        .index_row = rows.strides[OPS_SLICE_INDEX],
        .to_column = columns.size > 1 ? columns.strides[OPS_SLICE_TO] : run,
        .from_column = columns.strides[OPS_SLICE_FROM],
        .index_column = columns.strides[OPS_SLICE_INDEX],
        /* The core overlaps enough short runs by itself, unless they come from main memory. */
        .prefetch =
            span_of_row(slices, &columns, scale) > (run < LONG_RUN ? THIRD_CACHE : SECOND_CACHE),
    };
    job.loop = pick_loop(slices->index_dtype, run);
    if (ops_suits_strips(call, &job))
        return ops_copy_strips(call, &job);
    return ops_parallel_for(call, ops_planes_count(&job.planes), take_range, &job);
}
