/* Walking several strided operands through one shape. */
#pragma once

#include "ops/core/tensor.h"

enum { OPS_MAX_OPERANDS = 4 };

typedef struct {
    int64_t size;
    int64_t strides[OPS_MAX_OPERANDS]; /* in whatever unit the user likes */
} ops_axis;

/* Outermost axis first. Start with `ops_walk_begin`. */
typedef struct {
    int rank;
    ops_axis axes[OPS_MAX_RANK];
} ops_walk;

static inline void ops_walk_begin(ops_walk *walk)
{
    walk->rank = 0;
}

/* Adds an axis inside the others, merged into the last if every operand allows. No size is 0. */
void ops_walk_add(ops_walk *walk, ops_axis axis);

/* Takes off the innermost axis, for the caller's own loop; it has size 1 if none is left. */
static inline ops_axis ops_walk_pop(ops_walk *walk)
{
    return walk->rank ? walk->axes[--walk->rank] : (ops_axis){.size = 1};
}

ops_axis ops_walk_remove(ops_walk *walk, int dim);
int64_t ops_walk_count(const ops_walk *walk);

/* A walk in byte strides through the shape of tensors[0] in its memory order, with the other
 * tensors broadcast to it. */
void ops_walk_tensors(ops_walk *walk, const ops_tensor *const *tensors, int count);

typedef struct {
    int64_t offsets[OPS_MAX_OPERANDS];
    int64_t index[OPS_MAX_RANK];
} ops_cursor;

void ops_cursor_seek(ops_cursor *cursor, const ops_walk *walk, int64_t position);

static inline void ops_cursor_next(ops_cursor *cursor, const ops_walk *walk)
{
    for (int dim = walk->rank - 1; dim >= 0; dim--) {
        const ops_axis *axis = &walk->axes[dim];
        if (++cursor->index[dim] < axis->size) {
            for (int k = 0; k < OPS_MAX_OPERANDS; k++)
                cursor->offsets[k] += axis->strides[k];
            return;
        }
        cursor->index[dim] = 0;
        for (int k = 0; k < OPS_MAX_OPERANDS; k++)
            cursor->offsets[k] -= (axis->size - 1) * axis->strides[k];
    }
}

/* A walk with two axes set apart for a tight loop.
 *
 * Where the innermost axes are short, one of the two is instead the longer axis just outside them.
 * That is cut into bands which stay in the cache while the short axes are gone through, and only it
 * and `outer` count as positions. */
typedef struct {
    ops_walk outer;
    ops_axis rows, columns;
    enum { OPS_NO_BANDS, OPS_BANDS_OF_ROWS, OPS_BANDS_OF_COLUMNS } bands;
    ops_axis lines; /* with bands: the second short axis, which may have size 1 */
} ops_planes;

/* Takes the rows and columns from `outer`: its innermost two axes. */
static inline void ops_set_planes_apart(ops_planes *planes)
{
    planes->columns = ops_walk_pop(&planes->outer);
    planes->rows = ops_walk_pop(&planes->outer);
    planes->bands = OPS_NO_BANDS;
}

/* Turns small planes, and rows below `shortest_row`, into bands. That changes the order. */
void ops_band_small_planes(ops_planes *planes, int shortest_row);

static inline int64_t ops_planes_count(const ops_planes *planes)
{
    return ops_walk_count(&planes->outer) *
           (planes->bands == OPS_BANDS_OF_COLUMNS ? 1 : planes->rows.size) *
           (planes->bands == OPS_BANDS_OF_ROWS ? 1 : planes->columns.size);
}

typedef bool ops_plane_fn(const void *job, const int64_t *offsets, int64_t rows, int64_t columns);

/* Covers positions [begin, end) with as few rectangles as it can. False if `fn` is. */
bool ops_walk_planes(const ops_planes *planes, int64_t begin, int64_t end, ops_plane_fn *fn,
                     const void *job);
