/* Strided copies, by element width. */
#include "ops/core/copy_loops.h"

#include "ops/core/transpose.h"

typedef ops_line line;

OPS_INLINE void transpose_square(char *to, const char *from, const ops_rectangle *r, int size)
{
    const int side = (int)sizeof(line) / size;
    line lines[sizeof(line)];
    for (int i = 0; i < side; i++)
        lines[i] = *(const line *)(from + i * r->from_column);
    ops_transpose_lines(lines, size);
    for (int i = 0; i < side; i++)
        *(line *)(to + i * r->to_row) = lines[i];
}

/* Goes in bands of one cache line of the source. Squares at the far edges overlap the last. */
OPS_INLINE void transpose(char *to, const char *from, const ops_rectangle *r, int size)
{
    const int side = (int)sizeof(line) / size, band = 4 * side;
    for (int64_t top = 0; top < r->rows; top += band) {
        for (int64_t j = 0; j < r->columns; j += side) {
            int64_t column = ops_min(j, r->columns - side);
            for (int64_t i = top; i < ops_min(top + band, r->rows); i += side) {
                int64_t row = ops_min(i, r->rows - side);
                transpose_square(to + row * r->to_row + column * size,
                                 from + column * r->from_column + row * size, r, size);
            }
        }
    }
}

/* Byte i of a line comes from byte i ^ (16 - size), which reverses elements of that size. */
#define FLIP_BYTES(i, flip) (i) ^ (flip), (i + 1) ^ (flip), (i + 2) ^ (flip), (i + 3) ^ (flip)
#define FLIP(a, flip)                                                                            \
    __builtin_shufflevector(a, a, FLIP_BYTES(0, flip), FLIP_BYTES(4, flip), FLIP_BYTES(8, flip), \
                            FLIP_BYTES(12, flip))

OPS_INLINE void reverse_line(char *to, const char *from, int size)
{
    line bytes;
    memcpy(&bytes, from, sizeof bytes);
    bytes = size == 1   ? FLIP(bytes, 15)
            : size == 2 ? FLIP(bytes, 14)
            : size == 4 ? FLIP(bytes, 12)
                        : FLIP(bytes, 8);
    memcpy(to, &bytes, sizeof bytes);
}

/* Reads backwards from `from`. The last line overlaps the one before it. */
OPS_INLINE void reverse(char *to, const char *from, int64_t bytes, int size)
{
    int64_t last = bytes - (int64_t)sizeof(line);
    from += size - (int64_t)sizeof(line);
#pragma GCC unroll 2
    for (int64_t at = 0; at < last; at += sizeof(line))
        reverse_line(to + at, from - at, size);
    reverse_line(to + last, from - last, size);
}

OPS_INLINE void copy_row_ends(char *to, const char *from, ops_rectangle r, int64_t bytes, int piece)
{
#pragma GCC unroll 2
    for (int64_t i = 0; i < r.rows; i++)
        ops_copy_ends(to + i * r.to_row, from + i * r.from_row, bytes, piece);
}

/* Adjacent copies of one short row: as an element, or by doubling those that are done. */
static void repeat_row(char *to, const char *row, int64_t bytes, int64_t total)
{
    enum { IN_CACHE = 4096 };
    if (8 % bytes == 0) {
        ops_fill_bytes(to, row, total, (int)bytes);
        return;
    }
    ops_copy_bytes(to, row, (size_t)bytes);
    for (int64_t done = bytes; done < total; done += bytes) {
        bytes = done <= IN_CACHE ? done : bytes;
        ops_copy_bytes(to + done, to, (size_t)ops_min(bytes, total - done));
    }
}

/* For dense rows of so many bytes. Short ones choose their way of copying only once. */
static void copy_rows(char *to, const char *from, ops_rectangle r, int64_t bytes)
{
    if (r.from_row == 0 && r.to_row == bytes && bytes > 0 && bytes < 32 && r.rows >= 64)
        repeat_row(to, from, bytes, r.rows * bytes);
    else if (bytes < 2 || bytes > 64)
        for (int64_t i = 0; i < r.rows; i++)
            ops_copy_bytes(to + i * r.to_row, from + i * r.from_row, bytes);
    else if (bytes <= 4)
        copy_row_ends(to, from, r, bytes, 2);
    else if (bytes <= 8)
        copy_row_ends(to, from, r, bytes, 4);
    else if (bytes <= 16)
        copy_row_ends(to, from, r, bytes, 8);
    else if (bytes <= 32)
        copy_row_ends(to, from, r, bytes, 16);
    else
        copy_row_ends(to, from, r, bytes, 32);
}

/* Fills short adjacent rows with one store each, whose excess the next row overwrites. Leaves in
 * `r` the last rows, where the excess would fall outside. */
OPS_INLINE void fill_short_rows(char **to, const char **from, ops_rectangle *r, int size, int store)
{
    int64_t rows = ops_max(r->rows - store / size / 2, 0), to_row = r->to_row,
            from_row = r->from_row;
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows; i++) {
        uint64_t word = ops_repeated(*from + i * from_row, size);
        for (int at = 0; at < store; at += 8)
            memcpy(*to + i * to_row + at, &word, 8);
    }
    *to += rows * to_row, *from += rows * from_row;
    r->rows -= rows;
}

/* With a constant step, the compiler picks elements out of whole vectors. */
OPS_INLINE void copy_every(int step, char *restrict to, const char *restrict from, ops_rectangle r,
                           int size)
{
    for (int64_t i = 0; i < r.rows; i++, to += r.to_row, from += r.from_row)
        for (int64_t j = 0; j < r.columns; j++)
            memcpy(to + j * size, from + j * step * size, size);
}

/* Each of some adjacent elements, `times` over. */
OPS_INLINE void stutter(int times, char *restrict to, const char *restrict from, int64_t count,
                        int size)
{
    for (int64_t i = 0; i < count; i++)
        for (int j = 0; j < times; j++)
            memcpy(to + (i * times + j) * size, from + i * size, size);
}

OPS_INLINE void copy_elements(char *to, const char *from, ops_rectangle r, int size)
{
    bool vectorises = size <= 4 && r.to_column == size && r.columns * size >= 2 * OPS_VECTOR_BYTES;
    if (vectorises && r.from_column == 2 * size) {
        copy_every(2, to, from, r, size);
    } else if (vectorises && r.from_column == 3 * size) {
        copy_every(3, to, from, r, size);
    } else {
        for (int64_t i = 0; i < r.rows; i++, to += r.to_row, from += r.from_row) {
#pragma GCC unroll 4
            for (int64_t j = 0; j < r.columns; j++)
                memcpy(to + j * r.to_column, from + j * r.from_column, size);
        }
    }
}

OPS_INLINE void copy_rectangle(char *to, const char *from, ops_rectangle r, int size)
{
    enum { SHORT_ROW = 8, BAND = 256 };
    bool dense = r.to_column == size;
    if (dense && r.from_column == 0 && r.from_row == size && r.to_row == r.columns * size &&
        (r.columns == 2 || r.columns == 3)) {
        r.columns == 2 ? stutter(2, to, from, r.rows, size) : stutter(3, to, from, r.rows, size);
        return;
    }
    if (dense && r.from_column == 0 && r.columns > 1 && r.to_row == r.columns * size &&
        r.to_row <= 16)
        r.to_row <= 8 ? fill_short_rows(&to, &from, &r, size, 8)
                      : fill_short_rows(&to, &from, &r, size, 16);
    if (dense && r.from_column == size) {
        copy_rows(to, from, r, r.columns * size);
    } else if (dense && r.from_column == -size && r.columns * size >= (int)sizeof(line)) {
        for (int64_t i = 0; i < r.rows; i++)
            reverse(to + i * r.to_row, from + i * r.from_row, r.columns * size, size);
    } else if (dense && r.from_column == 0 && r.columns * size >= 8) {
        for (int64_t i = 0; i < r.rows; i++)
            ops_fill_bytes(to + i * r.to_row, from + i * r.from_row, r.columns * size, size);
    } else if (dense && r.from_row == size &&
               ops_min(r.rows, r.columns) * size >= (int)sizeof(line)) {
        transpose(to, from, &r, size);
    } else {
        /* Short rows go column by column, a band at a time, to have a long inner loop. */
        bool down = r.columns < SHORT_ROW;
        int64_t band = down ? BAND : r.rows;
        for (int64_t top = 0; top < r.rows; top += band) {
            ops_rectangle across = {r.columns,     ops_min(band, r.rows - top),
                                    r.to_column,   r.to_row,
                                    r.from_column, r.from_row};
            copy_elements(to + top * r.to_row, from + top * r.from_row, down ? across : r, size);
        }
    }
}

#define DEFINE_COPY(size)                                                               \
    static void copy_##size(void *to, const void *from, const ops_rectangle *rectangle) \
    {                                                                                   \
        copy_rectangle(to, from, *rectangle, size);                                     \
    }
DEFINE_COPY(1)
DEFINE_COPY(2)
DEFINE_COPY(4)
DEFINE_COPY(8)

const ops_copy_table OPS_LOOPS(ops_copy_loops) = {{copy_1, copy_2, copy_4, copy_8}};
