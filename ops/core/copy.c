#include "ops/core/copy.h"

#include <stdlib.h>

#include "ops/core/copy_loops.h"
#include "ops/core/parallel.h"

typedef struct {
    char *to;
    const char *from;
    ops_dtype dtype;
    const ops_planes *planes;
} copy_job;

/* The axis to copy together with `columns`: the source's innermost if this is a transposition,
 * the longest if the next is too short to be worth a call, and otherwise the next. */
static ops_axis take_rows(ops_walk *walk, const ops_axis *columns, int64_t element_size)
{
    enum { WORTH_A_CALL = 32 };
    if (walk->rank < 2)
        return ops_walk_pop(walk);
    int best = walk->rank - 1;
    bool too_short = walk->axes[best].size * columns->size < WORTH_A_CALL;
    bool scattered = llabs(columns->strides[OPS_COPY_FROM]) > element_size;
    for (int dim = 0; dim < walk->rank; dim++) {
        const ops_axis *axis = &walk->axes[dim];
        if (scattered && axis->strides[OPS_COPY_FROM] == element_size &&
            axis->size * columns->size >= WORTH_A_CALL)
            return ops_walk_remove(walk, dim);
        if (too_short && axis->size > walk->axes[best].size)
            best = dim;
    }
    return ops_walk_remove(walk, best);
}

void ops_choose_copy_planes(ops_planes *planes, ops_dtype dtype)
{
    planes->columns = ops_walk_pop(&planes->outer);
    planes->bands = OPS_NO_BANDS;
    planes->rows = take_rows(&planes->outer, &planes->columns, (int64_t)ops_dtype_size(dtype));
}

static bool copy_plane(const void *context, const int64_t *offsets, int64_t rows, int64_t columns)
{
    const copy_job *job = context;
    const int64_t *row = job->planes->rows.strides, *column = job->planes->columns.strides;
    ops_copy_rectangle(job->to + offsets[OPS_COPY_TO], job->from + offsets[OPS_COPY_FROM],
                       job->dtype,
                       &(ops_rectangle){rows, columns, row[OPS_COPY_TO], column[OPS_COPY_TO],
                                        row[OPS_COPY_FROM], column[OPS_COPY_FROM]});
    return true;
}

static bool copy_range(const void *context, int64_t begin, int64_t end, int)
{
    const copy_job *job = context;
    return ops_walk_planes(job->planes, begin, end, copy_plane, job);
}

void ops_copy_planes(void *to, const void *from, ops_dtype dtype, const ops_planes *planes)
{
    copy_job job = {to, from, dtype, planes};
    if (planes->outer.rank)
        copy_range(&job, 0, ops_planes_count(planes), 0);
    else
        copy_plane(&job, (int64_t[OPS_MAX_OPERANDS]){}, planes->rows.size, planes->columns.size);
}

static ops_map_fn *cast_loop(ops_dtype to, ops_dtype from)
{
    return OPS_PICK_LOOPS(ops_cast_loops)->to_from[to][from];
}

void ops_cast(void *to, ops_dtype to_dtype, const void *from, ops_dtype from_dtype, int64_t count)
{
    cast_loop(to_dtype, from_dtype)(to, &from, count, nullptr);
}

bool ops_copy(ops_call *call, const ops_tensor *to, const ops_tensor *from)
{
    int64_t count = ops_element_count(to);
    int64_t cost = count * (int64_t)(ops_dtype_size(to->dtype) + ops_dtype_size(from->dtype)) / 32;
    if (count == 0)
        return true;
    if (to->dtype != from->dtype) {
        ops_mapping mapping = {
            cast_loop(to->dtype, from->dtype), nullptr, 2, {to, from}, {to->dtype, from->dtype}};
        return ops_map_part(call, cost, &mapping);
    }
    ops_planes planes;
    ops_walk_tensors(&planes.outer, (const ops_tensor *[]){to, from}, 2);
    ops_choose_copy_planes(&planes, to->dtype);
    return ops_parallel_part(call, cost, count, copy_range,
                             &(copy_job){to->data, from->data, to->dtype, &planes});
}
