#include "ops/core/watch.h"
#include "ops/indexing/put_loops.h"

enum {
    CHUNK = 1 << 20,
    SHORTEST_ROW = 12,
    LEAST_SHARE = 32, /* of a row, so that threads seldom write to one cache line */
};

ops_dtype ops_put_dtype(ops_put_kind kind, ops_dtype dtype)
{
    if (kind == OPS_PUT_ASSIGN)
        return dtype;
    if (ops_dtype_in(dtype, OPS_FLOATS))
        return ops_arithmetic_dtype(dtype);
    /* Adding bools must not wrap to false. */
    return ops_dtype_size(dtype) == 8 || dtype == OPS_BOOL || dtype == OPS_UINT32 ? OPS_INT64
                                                                                  : OPS_INT32;
}

uint64_t ops_put_element(const ops_tensor *scalar, ops_dtype dtype, ops_dtype put_dtype)
{
    uint64_t rounded, element = 0;
    ops_cast(&rounded, dtype, scalar->data, scalar->dtype, 1);
    ops_cast(&element, put_dtype, &rounded, dtype, 1);
    return element;
}

typedef struct {
    const ops_put *put;
    ops_plane_fn *loop;
    int64_t deadline;
    int cut; /* the axis that is cut into `shares`, if there are several */
    int64_t shares;
} put_job;

/* Values meet in one target only along an axis with no target stride. If there is just one such
 * among the innermost three, every order of those keeps them in theirs. */
static bool may_reorder(const ops_planes *planes)
{
    const ops_walk *outer = &planes->outer;
    int shared = !planes->columns.strides[OPS_PUT_TO] + !planes->rows.strides[OPS_PUT_TO];
    return shared + (outer->rank && !outer->axes[outer->rank - 1].strides[OPS_PUT_TO]) <= 1;
}

static bool put_shares(const void *context, int64_t begin, int64_t end, int)
{
    const put_job *job = context;
    const ops_walk *whole = &job->put->walk;
    ops_put_area area;
    area.put = job->put;
    ops_walk *walk = &area.planes.outer;
    walk->rank = whole->rank;
    for (int dim = 0; dim < whole->rank; dim++)
        walk->axes[dim] = whole->axes[dim];
    int64_t first = 0;
    if (job->shares > 1) {
        int64_t size = whole->axes[job->cut].size, share = size / job->shares;
        first = begin * share;
        walk->axes[job->cut].size = (end == job->shares ? size : end * share) - first;
    }
    for (int k = 0; k < OPS_MAX_OPERANDS; k++)
        area.start[k] = first ? first * whole->axes[job->cut].strides[k] : 0;
    ops_set_planes_apart(&area.planes);
    if (may_reorder(&area.planes))
        ops_band_small_planes(&area.planes, SHORTEST_ROW);

    ops_watch watch = {job->deadline};
    int64_t chunk = area.planes.bands ? CHUNK / 64 : CHUNK;
    for (int64_t at = 0, count = ops_planes_count(&area.planes); at < count; at += chunk)
        if ((at && ops_is_late(&watch, CHUNK)) ||
            !ops_walk_planes(&area.planes, at, ops_min(at + chunk, count), job->loop, &area))
            return false;
    return true;
}

/* Threads share out an axis along which targets differ, so each target sees its values in order. */
bool ops_put_values(ops_call *call, const ops_put *put)
{
    const ops_put_table *loops = OPS_PICK_LOOPS(ops_put_loops);
    put_job job = {
        .put = put,
        .loop = put->kind == OPS_PUT_ASSIGN ? loops->assign[ops_dtype_width(put->dtype)]
                                            : loops->combine[put->dtype][put->kind],
        .deadline = call->deadline,
        .shares = 1,
    };
    for (int dim = 0; dim < put->walk.rank; dim++) {
        const ops_axis *axis = &put->walk.axes[dim];
        int64_t most = dim == put->walk.rank - 1 ? axis->size / LEAST_SHARE : axis->size;
        if (axis->strides[OPS_PUT_TO] && ops_min(most, call->threads) > job.shares) {
            job.cut = dim;
            job.shares = ops_min(most, call->threads);
        }
    }
    return ops_parallel_for(call, job.shares, put_shares, &job);
}
