#include "ops/indexing/columns_loops.h"

#include "ops/core/transpose.h"

/* Squares at the far end overlap the last, and a short band repeats its last row. */
OPS_INLINE void pick_band(char *to, const char *from, int rows, ops_columns c, ops_line *room,
                          int size)
{
    const int side = OPS_COLUMN_BYTES / size;
    ops_line lines[OPS_COLUMN_BYTES];
    for (int64_t j = 0; j < c.length; j += side) {
        int64_t at = ops_min(j, c.length - side);
        for (int i = 0; i < side; i++)
            lines[i] = *(const ops_line *)(from + (ops_min(i, rows - 1) * c.length + at) * size);
        ops_transpose_lines(lines, size);
        for (int i = 0; i < side; i++)
            room[at + i] = lines[i];
    }
    for (int64_t j = 0; j < c.count; j += side) {
        int64_t at = ops_min(j, c.count - side);
        for (int i = 0; i < side; i++)
            lines[i] = room[c.index[at + i]];
        ops_transpose_lines(lines, size);
        for (int i = 0; i < side; i++)
            *(ops_line *)(to + (ops_min(i, rows - 1) * c.count + at) * size) = lines[i];
    }
}

#define DEFINE_PICK(size)                                                                     \
    static void pick_##size(char *to, const char *from, int rows, const ops_columns *columns, \
                            ops_line *room)                                                   \
    {                                                                                         \
        pick_band(to, from, rows, *columns, room, size);                                      \
    }
DEFINE_PICK(1)
DEFINE_PICK(2)
DEFINE_PICK(4)

const ops_columns_table OPS_LOOPS(ops_columns_loops) = {{pick_1, pick_2, pick_4}};
