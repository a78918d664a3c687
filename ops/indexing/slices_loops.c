/* These loads are scalar on purpose: gather instructions are slower than that on AMD's cores, and
 * on Intel's since their Downfall microcode. */
#include "ops/indexing/slices_loops.h"

#include "ops/core/bytes.h"
#include "ops/core/copy_loops.h"

enum { CACHE_LINE = 64, PREFETCH_LINES = 96, BAND = 4, LONG_ROW = 64 };

/* What each loop is compiled for. */
typedef struct {
    int index_size;
    int piece; /* 0 for any run */
    bool one_piece;
} form;

OPS_INLINE uint64_t load_index(const char *at, form f)
{
    return (uint64_t)(f.index_size == 4 ? *(const int32_t *)at : *(const int64_t *)at);
}

OPS_INLINE void copy_run(char *to, const char *from, int64_t run, form f)
{
    if (f.one_piece)
        memcpy(to, from, f.piece);
    else if (f.piece)
        ops_copy_ends(to, from, run, f.piece);
    else
        ops_copy_bytes(to, from, run);
}

OPS_INLINE void prefetch_run(const char *from, const char *index, int64_t column, ops_take t,
                             form f)
{
    /* The index is not checked yet, so this is no pointer; prefetching never faults. */
    uintptr_t address = (uintptr_t)from + column * t.from_column +
                        load_index(index + column * t.index_column, f) * t.scale;
    for (int64_t line = 0; line < (f.piece ? 1 : ops_min(t.run, 8 * CACHE_LINE));
         line += CACHE_LINE)
        __builtin_prefetch((const void *)(address + line)); // NOLINT(performance-no-int-to-ptr)
}

/* Does `band` rows at once, which must have the same indices. */
OPS_INLINE bool take_band(char *to, const char *from, const char *index, int64_t count, ops_take t,
                          form f, int band)
{
    int64_t ahead =
        f.piece ? PREFETCH_LINES : PREFETCH_LINES * CACHE_LINE / ops_min(t.run, 8 * CACHE_LINE);
#pragma GCC unroll 4
    for (int64_t j = 0; j < count; j++) {
        if (t.prefetch)
            prefetch_run(from, index, ops_min(j + ahead, count - 1), t, f);
        uint64_t at = load_index(index + j * t.index_column, f);
        if (__builtin_expect(at >= t.limit, 0))
            return false;
        for (int i = 0; i < band; i++)
            copy_run(to + i * t.to_row + j * t.run,
                     from + i * t.from_row + j * t.from_column + at * t.scale, t.run, f);
    }
    return true;
}

/* For single elements: gathers a word's worth or more in registers, to store it at once. Returns
 * how many it did, stopping short of the last few and of a bad index. */
OPS_INLINE int64_t take_groups(char *to, const char *from, const char *index, int64_t count,
                               ops_take t, form f)
{
    enum { GROUP = 8 };
    int64_t j = 0;
    for (; j + GROUP <= count; j += GROUP) {
        uint64_t words[GROUP] = {};
        for (int k = 0; k < GROUP; k++) {
            uint64_t at = load_index(index + (j + k) * f.index_size, f), element = 0;
            if (__builtin_expect(at >= t.limit, 0))
                return j;
            memcpy(&element, from + (j + k) * t.from_column + at * t.scale, f.piece);
            words[k * f.piece / 8] |= element << k * f.piece % 8 * 8;
        }
        for (int k = 0; k < f.piece; k++)
            memcpy(to + j * f.piece + 8 * k, &words[k], 8);
    }
    return j;
}

/* For rows too short to look ahead in: looks at the same column of a later row. */
OPS_INLINE bool take_short_rows(char *to, const char *from, const char *index, ops_take t,
                                int64_t rows, int64_t columns, form f)
{
    int64_t ahead = ops_divide_up(PREFETCH_LINES, columns);
    for (; rows > 0; rows--, to += t.to_row, from += t.from_row, index += t.index_row) {
        int64_t later = ops_min(ahead, rows - 1);
        for (int64_t j = 0; j < columns; j++) {
            prefetch_run(from + later * t.from_row, index + later * t.index_row, j, t, f);
            uint64_t at = load_index(index + j * t.index_column, f);
            if (__builtin_expect(at >= t.limit, 0))
                return false;
            copy_run(to + j * t.run, from + j * t.from_column + at * t.scale, t.run, f);
        }
    }
    return true;
}

OPS_INLINE bool take_rows(char *to, const char *from, const char *index, ops_take t, int64_t rows,
                          int64_t columns, form f)
{
    bool groups = f.one_piece && f.piece <= 8 && !t.prefetch && t.index_column == f.index_size;
    for (int64_t i = 0; i < rows; i++, to += t.to_row, from += t.from_row, index += t.index_row) {
        int64_t j = groups ? take_groups(to, from, index, columns, t, f) : 0;
        if (!take_band(to + j * t.run, from + j * t.from_column, index + j * t.index_column,
                       columns - j, t, f, 1))
            return false;
    }
    return true;
}

/* For a row that has one index, or whose runs are not adjacent in the result. */
OPS_INLINE bool take_apart(char *to, const char *from, const char *index, ops_take t, int64_t count,
                           form f)
{
    if (t.index_column == 0) {
        uint64_t at = load_index(index, f);
        if (at >= t.limit)
            return false;
        from += at * t.scale;
        if (f.one_piece && f.piece <= 8 && count >= LONG_ROW) {
            OPS_LOOPS(ops_copy_loops)
                .by_width[__builtin_ctz(f.piece)](
                    to, from, &(ops_rectangle){1, count, 0, t.to_column, 0, t.from_column});
            return true;
        }
#pragma GCC unroll 4
        for (; count > 0; count--, to += t.to_column, from += t.from_column)
            copy_run(to, from, t.run, f);
        return true;
    }
#pragma GCC unroll 2
    for (; count > 0; count--, to += t.to_column, from += t.from_column, index += t.index_column) {
        uint64_t at = load_index(index, f);
        if (__builtin_expect(at >= t.limit, 0))
            return false;
        copy_run(to, from + at * t.scale, t.run, f);
    }
    return true;
}

/* Assigning what is already so tells the compiler, which then makes a loop for that case. */
OPS_INLINE bool take(char *to, const char *from, const char *index, ops_take t, int64_t rows,
                     int64_t columns, form f)
{
    if (f.one_piece)
        t.run = f.piece;
    bool is_apart = t.to_column != t.run || (t.index_column == 0 && !t.prefetch);
    for (; is_apart && rows > 0; rows--, to += t.to_row, from += t.from_row, index += t.index_row)
        if (!take_apart(to, from, index, t, columns, f))
            return false;
    if (t.prefetch && f.piece && columns < 4 * PREFETCH_LINES)
        return take_short_rows(to, from, index, t, rows, columns, f);
    if (t.prefetch)
        return take_rows(to, from, index, t, rows, columns, f);
    t.prefetch = false;
    if (!f.piece || t.index_column != f.index_size)
        return take_rows(to, from, index, t, rows, columns, f);
    t.index_column = f.index_size;
    if (f.one_piece && t.from_column == t.run) {
        t.from_column = t.run;
        return take_rows(to, from, index, t, rows, columns, f);
    }
    if (t.scale != t.run || t.from_column != 0)
        return take_rows(to, from, index, t, rows, columns, f);

    t.scale = t.run, t.from_column = 0;
    for (; t.index_row == 0 && rows >= BAND;
         rows -= BAND, to += BAND * t.to_row, from += BAND * t.from_row)
        if (!take_band(to, from, index, columns, t, f, BAND))
            return false;
    return take_rows(to, from, index, t, rows, columns, f);
}

#define DEFINE_TAKE(index_size, piece, one_piece)                                               \
    static bool take_##index_size##_##piece##_##one_piece(char *to, const char *from,           \
                                                          const char *index, const ops_take *t, \
                                                          int64_t rows, int64_t columns)        \
    {                                                                                           \
        return take(to, from, index, *t, rows, columns, (form){index_size, piece, one_piece});  \
    }
#define ENTRY(index_size, piece, one_piece) take_##index_size##_##piece##_##one_piece,

#define FROM_2(X, size, one) \
    X(size, 2, one) X(size, 4, one) X(size, 8, one) X(size, 16, one) X(size, 32, one)
#define DEFINE_TAKES(size)  \
    DEFINE_TAKE(size, 1, 1) \
    FROM_2(DEFINE_TAKE, size, 1) FROM_2(DEFINE_TAKE, size, 0) DEFINE_TAKE(size, 0, 0)
#define TAKES(size)                              \
    {{ENTRY(size, 1, 1) FROM_2(ENTRY, size, 1)}, \
     {nullptr, FROM_2(ENTRY, size, 0)},          \
     ENTRY(size, 0, 0)}

DEFINE_TAKES(4)
DEFINE_TAKES(8)

const ops_take_table OPS_LOOPS(ops_take_loops) = {TAKES(4), TAKES(8)};
