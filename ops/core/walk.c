#include "ops/core/walk.h"

#include <string.h>

static bool continues(const ops_axis *outer, const ops_axis *inner)
{
    for (int k = 0; k < OPS_MAX_OPERANDS; k++)
        if (outer->strides[k] != inner->strides[k] * inner->size)
            return false;
    return true;
}

void ops_walk_add(ops_walk *walk, ops_axis axis)
{
    if (axis.size == 1)
        return;
    if (walk->rank && continues(&walk->axes[walk->rank - 1], &axis))
        axis.size *= walk->axes[--walk->rank].size;
    walk->axes[walk->rank++] = axis;
}

int64_t ops_walk_count(const ops_walk *walk)
{
    int64_t count = 1;
    for (int dim = 0; dim < walk->rank; dim++)
        count *= walk->axes[dim].size;
    return count;
}

void ops_walk_tensors(ops_walk *walk, const ops_tensor *const *tensors, int count)
{
    int rank = tensors[0]->rank, order[OPS_MAX_RANK];
    ops_memory_order(tensors[0], order);
    ops_walk_begin(walk);
    for (int at = 0; at < rank; at++) {
        ops_axis axis = {.size = tensors[0]->shape[order[at]]};
        for (int k = 0; k < count; k++)
            axis.strides[k] = ops_broadcast_stride(tensors[k], rank, order[at]) *
                              (int64_t)ops_dtype_size(tensors[k]->dtype);
        ops_walk_add(walk, axis);
    }
}

ops_axis ops_walk_remove(ops_walk *walk, int dim)
{
    ops_axis axis = walk->axes[dim];
    memmove(&walk->axes[dim], &walk->axes[dim + 1], (--walk->rank - dim) * sizeof axis);
    return axis;
}

void ops_cursor_seek(ops_cursor *cursor, const ops_walk *walk, int64_t position)
{
    memset(cursor->offsets, 0, sizeof cursor->offsets);
    for (int dim = walk->rank - 1; dim >= 0; dim--) {
        const ops_axis *axis = &walk->axes[dim];
        int64_t outer = position < axis->size ? 0 : position / axis->size;
        cursor->index[dim] = position - outer * axis->size;
        for (int k = 0; k < OPS_MAX_OPERANDS; k++)
            cursor->offsets[k] += cursor->index[dim] * axis->strides[k];
        position = outer;
    }
}

void ops_band_small_planes(ops_planes *planes, int shortest_row)
{
    enum { SMALL_PLANE = 128, WORTH_BANDS = 16 };
    ops_walk *outer = &planes->outer;
    ops_axis lines = {.size = 1}, longer = planes->rows;
    if (planes->rows.size * planes->columns.size < SMALL_PLANE && outer->rank &&
        outer->axes[outer->rank - 1].size >= ops_max(2 * planes->rows.size, WORTH_BANDS)) {
        lines = planes->rows;
        longer = ops_walk_pop(outer);
    } else if (planes->columns.size >= shortest_row || longer.size < WORTH_BANDS) {
        return;
    }
    planes->lines = lines;
    planes->bands = planes->columns.size < shortest_row ? OPS_BANDS_OF_COLUMNS : OPS_BANDS_OF_ROWS;
    planes->rows = planes->bands == OPS_BANDS_OF_ROWS ? longer : planes->columns;
    if (planes->bands == OPS_BANDS_OF_COLUMNS)
        planes->columns = longer;
}

static bool walk_bands(const ops_planes *planes, int64_t begin, int64_t end, ops_plane_fn *fn,
                       const void *job)
{
    enum { BAND_ELEMENTS = 2048 };
    bool of_rows = planes->bands == OPS_BANDS_OF_ROWS;
    const ops_axis *along = of_rows ? &planes->rows : &planes->columns, *lines = &planes->lines;
    int64_t across = (of_rows ? &planes->columns : &planes->rows)->size;
    int64_t band = BAND_ELEMENTS / (across * lines->size), at = begin % along->size;
    ops_cursor cursor;
    ops_cursor_seek(&cursor, &planes->outer, begin / along->size);
    for (int64_t count; begin < end; begin += count) {
        count = ops_min(ops_min(band, along->size - at), end - begin);
        for (int64_t line = 0; line < lines->size; line++) {
            int64_t offsets[OPS_MAX_OPERANDS];
            for (int k = 0; k < OPS_MAX_OPERANDS; k++)
                offsets[k] = cursor.offsets[k] + at * along->strides[k] + line * lines->strides[k];
            if (!fn(job, offsets, of_rows ? count : across, of_rows ? across : count))
                return false;
        }
        at += count;
        if (at == along->size) {
            at = 0;
            ops_cursor_next(&cursor, &planes->outer);
        }
    }
    return true;
}

bool ops_walk_planes(const ops_planes *planes, int64_t begin, int64_t end, ops_plane_fn *fn,
                     const void *job)
{
    if (planes->bands)
        return walk_bands(planes, begin, end, fn, job);
    const ops_axis *rows = &planes->rows, *columns = &planes->columns;
    int64_t row = 0, column = 0, plane = 0;
    if (begin) {
        column = begin % columns->size;
        row = begin / columns->size % rows->size;
        plane = begin / columns->size / rows->size;
    }
    ops_cursor cursor;
    ops_cursor_seek(&cursor, &planes->outer, plane);

    for (int64_t left = end - begin; left > 0;) {
        int64_t width = ops_min(columns->size - column, left), height = 1;
        if (width == columns->size)
            height = (rows->size - row) * width <= left ? rows->size - row : left / width;
        int64_t offsets[OPS_MAX_OPERANDS];
        for (int k = 0; k < OPS_MAX_OPERANDS; k++)
            offsets[k] = cursor.offsets[k] + row * rows->strides[k] + column * columns->strides[k];
        if (!fn(job, offsets, height, width))
            return false;
        left -= height * width;
        column = 0;
        row += height;
        if (row == rows->size) {
            row = 0;
            ops_cursor_next(&cursor, &planes->outer);
        }
    }
    return true;
}
