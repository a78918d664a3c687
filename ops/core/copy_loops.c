/* Strided copies, by element width. */
#include "ops/core/copy_loops.h"

#include "ops/core/bytes.h"

typedef uint8_t line __attribute__((vector_size(16)));

/* Alternates the elements of the low halves of a and b, or with `half` 8 of their high halves. */
#define ZIP_BYTE(i, size, half) \
    ((i) / (size) % 2 * 16 + (half) + (i) / (size) / 2 * (size) + (i) % (size))
#define ZIP_BYTES(i, ...)                                                                 \
    ZIP_BYTE(i, __VA_ARGS__), ZIP_BYTE(i + 1, __VA_ARGS__), ZIP_BYTE(i + 2, __VA_ARGS__), \
        ZIP_BYTE(i + 3, __VA_ARGS__)
#define ZIP_SIZED(a, b, ...)                                                            \
    __builtin_shufflevector(a, b, ZIP_BYTES(0, __VA_ARGS__), ZIP_BYTES(4, __VA_ARGS__), \
                            ZIP_BYTES(8, __VA_ARGS__), ZIP_BYTES(12, __VA_ARGS__))
#define ZIP(a, b, size, half)                 \
    ((size) == 1   ? ZIP_SIZED(a, b, 1, half) \
     : (size) == 2 ? ZIP_SIZED(a, b, 2, half) \
     : (size) == 4 ? ZIP_SIZED(a, b, 4, half) \
                   : ZIP_SIZED(a, b, 8, half))

/* Zipping the two halves of a square, once for each bit of its side, transposes it. */
OPS_INLINE void transpose_square(char *to, const char *from, const ops_rectangle *r, int size)
{
    const int side = (int)sizeof(line) / size;
    line lines[sizeof(line)], zipped[sizeof(line)];
    for (int i = 0; i < side; i++)
        memcpy(&lines[i], from + i * r->from_column, sizeof(line));
#pragma GCC unroll 4
    for (int round = 1; round < side; round *= 2) {
        for (int i = 0; i < side / 2; i++) {
            zipped[2 * i] = ZIP(lines[i], lines[i + side / 2], size, 0);
            zipped[2 * i + 1] = ZIP(lines[i], lines[i + side / 2], size, 8);
        }
        for (int i = 0; i < side; i++)
            lines[i] = zipped[i];
    }
    for (int i = 0; i < side; i++)
        memcpy(to + i * r->to_row, &lines[i], sizeof(line));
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

OPS_INLINE uint64_t repeated(const char *element, int size)
{
    uint64_t word = 0;
    memcpy(&word, element, size);
    return word * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)));
}

/* Repeats one element over `bytes`, which is at least 8. */
OPS_INLINE void fill(char *to, const char *element, int64_t bytes, int size)
{
    typedef OPS_VECTOR(uint64_t) vector;
    uint64_t word = repeated(element, size);
    if (bytes < OPS_VECTOR_BYTES) {
        for (int64_t at = 0; at < OPS_VECTOR_BYTES - 8; at += 8)
            memcpy(to + ops_min(at, bytes - 8), &word, 8);
        memcpy(to + bytes - 8, &word, 8);
        return;
    }
    vector words = word + (vector){0};
    for (int64_t at = 0; at < bytes - OPS_VECTOR_BYTES; at += OPS_VECTOR_BYTES)
        *(vector *)(to + at) = words;
    *(vector *)(to + bytes - OPS_VECTOR_BYTES) = words;
}

/* Fills short adjacent rows with one store each, whose excess the next row overwrites. Leaves in
 * `r` the last rows, where the excess would fall outside. */
OPS_INLINE void fill_short_rows(char **to, const char **from, ops_rectangle *r, int size, int store)
{
    int64_t rows = ops_max(r->rows - store / size / 2, 0), to_row = r->to_row,
            from_row = r->from_row;
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows; i++) {
        uint64_t word = repeated(*from + i * from_row, size);
        for (int at = 0; at < store; at += 8)
            memcpy(*to + i * to_row + at, &word, 8);
    }
    *to += rows * to_row, *from += rows * from_row;
    r->rows -= rows;
}

OPS_INLINE void copy_elements(char *to, const char *from, ops_rectangle r, int size)
{
    for (int64_t i = 0; i < r.rows; i++, to += r.to_row, from += r.from_row) {
#pragma GCC unroll 4
        for (int64_t j = 0; j < r.columns; j++)
            memcpy(to + j * r.to_column, from + j * r.from_column, size);
    }
}

OPS_INLINE void copy_rectangle(char *to, const char *from, ops_rectangle r, int size)
{
    enum { SHORT_ROW = 8, BAND = 256 };
    bool dense = r.to_column == size;
    if (dense && r.from_column == 0 && r.columns > 1 && r.to_row == r.columns * size &&
        r.to_row <= 16)
        r.to_row <= 8 ? fill_short_rows(&to, &from, &r, size, 8)
                      : fill_short_rows(&to, &from, &r, size, 16);
    if (dense && r.from_column == size) {
        for (int64_t i = 0; i < r.rows; i++)
            ops_copy_bytes(to + i * r.to_row, from + i * r.from_row, r.columns * size);
    } else if (dense && r.from_column == 0 && r.columns * size >= 8) {
        for (int64_t i = 0; i < r.rows; i++)
            fill(to + i * r.to_row, from + i * r.from_row, r.columns * size, size);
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
