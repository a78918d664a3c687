/* These loads are scalar on purpose: gather instructions are slower than that on AMD's cores, and
 * on Intel's since their Downfall microcode. */
#include "ops/indexing/slices_loops.h"

#include "ops/core/bytes.h"

enum { CACHE_LINE = 64, PREFETCH_LINES = 24 };

OPS_INLINE uint64_t load_index(const char *at, int index_size)
{
    return (uint64_t)(index_size == 4 ? *(const int32_t *)at : *(const int64_t *)at);
}

/* Callers pass constants where they can, and each call is compiled for them. */
OPS_INLINE bool take_row(char *to, const char *from, const char *index, int64_t count, ops_take t,
                         int index_size)
{
#pragma GCC unroll 4
    for (int64_t j = 0; j < count; j++) {
        uint64_t at = load_index(index + j * t.index_column, index_size);
        if (__builtin_expect(at >= t.limit, 0))
            return false;
        ops_copy_bytes(to + j * t.run, from + j * t.from_column + at * t.scale, t.run);
    }
    return true;
}

OPS_INLINE bool take_row_ahead(char *to, const char *from, const char *index, int64_t count,
                               ops_take t, int index_size)
{
    int64_t span = ops_min(t.run, 8 * CACHE_LINE);
    int64_t ahead = PREFETCH_LINES / ((span - 1) / CACHE_LINE + 1), j = 0;
    for (; j < count; j++) {
        int64_t next = ops_min(j + ahead, count - 1);
        uint64_t later = load_index(index + next * t.index_column, index_size);
        /* The index is not checked yet, so this is no pointer; prefetching never faults. */
        uintptr_t address = (uintptr_t)from + next * t.from_column + later * t.scale;
        for (int64_t line = 0; line < span; line += CACHE_LINE)
            __builtin_prefetch((const void *)(address + line)); // NOLINT(performance-no-int-to-ptr)
        if (!take_row(to + j * t.run, from + j * t.from_column, index + j * t.index_column, 1, t,
                      index_size))
            return false;
    }
    return true;
}

OPS_INLINE bool take_rows(char *to, const char *from, const char *index, ops_take t, int64_t rows,
                          int64_t columns, int index_size)
{
    for (int64_t i = 0; i < rows; i++, to += t.to_row, from += t.from_row, index += t.index_row)
        if (t.prefetch ? !take_row_ahead(to, from, index, columns, t, index_size)
                       : !take_row(to, from, index, columns, t, index_size))
            return false;
    return true;
}

OPS_INLINE bool take(char *to, const char *from, const char *index, ops_take t, int64_t rows,
                     int64_t columns, int index_size, int run)
{
    if (run)
        t.run = run;
    if (run && !t.prefetch && t.index_column == index_size) {
        t.index_column = index_size;
        t.prefetch = false;
        if (t.scale == run && t.from_column == 0) {
            t.scale = run, t.from_column = 0;
            return take_rows(to, from, index, t, rows, columns, index_size);
        }
        if (t.from_column == run) {
            t.from_column = run;
            return take_rows(to, from, index, t, rows, columns, index_size);
        }
    }
    return take_rows(to, from, index, t, rows, columns, index_size);
}

#define RUNS(X, size) X(size, 1) X(size, 2) X(size, 4) X(size, 8) X(size, 16) X(size, 32) X(size, 0)
#define DEFINE_TAKE(index_size, run)                                                        \
    static bool take_##index_size##_##run(char *to, const char *from, const char *index,    \
                                          const ops_take *t, int64_t rows, int64_t columns) \
    {                                                                                       \
        return take(to, from, index, *t, rows, columns, index_size, run);                   \
    }
#define ENTRY(index_size, run) take_##index_size##_##run,

RUNS(DEFINE_TAKE, 4)
RUNS(DEFINE_TAKE, 8)

const ops_take_table OPS_LOOPS(ops_take_loops) = {{RUNS(ENTRY, 4)}, {RUNS(ENTRY, 8)}};
