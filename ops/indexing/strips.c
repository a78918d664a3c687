#include "ops/indexing/strips.h"

#include "ops/core/bytes.h"
#include "ops/core/watch.h"

enum {
    CACHE_LINE = 64,
    CACHED_SLAB = 512 << 10,
    STRIP_BYTES = 128 << 10,
    LONGEST_STRIP = 1 << 13,
    NARROWEST_STRIP = 4 * CACHE_LINE,
    WIDEST_STRIP = 16 * CACHE_LINE,
    ROWS_AHEAD = 4,
    PACKED_ROWS_AHEAD = 8,
};

typedef struct {
    const ops_call *call;
    const ops_slices_job *copy;
} strips_job;

int64_t ops_strip_scratch(const ops_tensor *from, int dim, int64_t picks)
{
    int64_t length = from->rank ? from->shape[dim] : 0;
    if (!length || length > LONGEST_STRIP || picks < length / 4 || !ops_element_count(from))
        return 0;
    int64_t row = ops_slice_bytes(from, dim);
    int64_t width =
        ops_max(ops_min(STRIP_BYTES / length, WIDEST_STRIP) & -CACHE_LINE, NARROWEST_STRIP);
    return row * length > CACHED_SLAB && row >= 2 * width ? width * length : 0;
}

static int64_t strip_bytes(const ops_slices_job *copy)
{
    return copy->slices->strip_scratch / copy->slices->limit;
}

static int64_t strips_across(const ops_slices_job *copy)
{
    return ops_divide_up(copy->planes.columns.size * copy->take.run, strip_bytes(copy));
}

static int64_t strip_count(const ops_slices_job *copy)
{
    return ops_walk_count(&copy->planes.outer) * strips_across(copy);
}

/* Columns must be adjacent in the source, and rows differ only in their indices. */
bool ops_suits_strips(const ops_call *call, const ops_slices_job *copy)
{
    const ops_take *take = &copy->take;
    return copy->slices->strip_scratch && !copy->planes.bands && copy->planes.rows.size > 1 &&
           take->from_row == 0 && take->from_column == take->run && take->index_column &&
           strip_count(copy) >= call->threads;
}

/* The hardware does not follow such short rows so far apart. */
OPS_INLINE void prefetch(const char *start, int64_t bytes)
{
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(start + at);
    __builtin_prefetch(start + bytes - 1);
}

static void pack(const ops_slices_job *copy, char *strip, const char *from, int64_t bytes)
{
    int64_t length = copy->slices->limit, scale = copy->take.scale, width = strip_bytes(copy);
    for (int64_t i = 0; i < length; i++) {
        prefetch(from + ops_min(i + PACKED_ROWS_AHEAD, length - 1) * scale, bytes);
        ops_copy_bytes(strip + i * width, from + i * scale, (size_t)bytes);
    }
}

static bool pick(const ops_slices_job *copy, char *to, const char *strip, const char *index,
                 int64_t columns, ops_watch *watch)
{
    ops_take take = copy->take;
    take.scale = strip_bytes(copy);
    take.prefetch = false;
    for (int64_t i = 0, rows = copy->planes.rows.size; i < rows; i++) {
        int64_t later = ops_min(i + ROWS_AHEAD, rows - 1);
        prefetch(index + later * take.index_row, columns * take.index_column);
        prefetch(to + later * take.to_row, columns * take.run);
        if (!copy->loop(to + i * take.to_row, strip, index + i * take.index_row, &take, 1,
                        columns) ||
            ops_is_late(watch, columns))
            return false;
    }
    return true;
}

static bool take_strips(const void *context, int64_t begin, int64_t end, int worker)
{
    const strips_job *job = context;
    const ops_slices_job *copy = job->copy;
    const ops_slices *slices = copy->slices;
    char *strip = ops_worker_scratch(job->call, 0, worker);
    int64_t run = copy->take.run, most = strip_bytes(copy) / run, across = strips_across(copy);
    ops_watch watch = {job->call->deadline};
    for (; begin < end; begin++) {
        ops_cursor cursor;
        ops_cursor_seek(&cursor, &copy->planes.outer, begin / across);
        int64_t first = begin % across * most;
        int64_t columns = ops_min(most, copy->planes.columns.size - first);
        char *to = (char *)slices->to + cursor.offsets[OPS_SLICE_TO];
        const char *from = (const char *)slices->from + cursor.offsets[OPS_SLICE_FROM];
        const char *index = (const char *)slices->index + cursor.offsets[OPS_SLICE_INDEX];
        pack(copy, strip, from + first * run, columns * run);
        if (!pick(copy, to + first * run, strip, index + first * copy->take.index_column, columns,
                  &watch))
            return false;
    }
    return true;
}

bool ops_copy_strips(ops_call *call, const ops_slices_job *copy)
{
    return ops_parallel_for(call, strip_count(copy), take_strips, &(strips_job){call, copy});
}
