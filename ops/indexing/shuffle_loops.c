#include "ops/indexing/shuffle_loops.h"

#include "ops/core/bytes.h"

/* A line is stored whole and the next overwrites its excess, so the last rows go byte by byte. */
static void shuffle_rows(char *to, const char *from, int64_t count, const ops_shuffle *shuffle)
{
    const int64_t to_bytes = shuffle->to_bytes, from_bytes = shuffle->from_bytes;
    const int64_t step = OPS_LONGEST_SHUFFLED / ops_max(to_bytes, from_bytes);
    ops_line sources = {};
    for (int64_t row = 0; row < step; row++)
        for (int64_t i = 0; i < to_bytes; i++)
            sources[row * to_bytes + i] = (uint8_t)(row * from_bytes + shuffle->sources[i]);

    for (; count * ops_min(to_bytes, from_bytes) >= OPS_LONGEST_SHUFFLED; count -= step) {
        *(ops_line *)to = ops_shuffled(*(const ops_line *)from, sources);
        to += step * to_bytes, from += step * from_bytes;
    }
    for (; count > 0; count--, to += to_bytes, from += from_bytes)
        for (int64_t i = 0; i < to_bytes; i++)
            to[i] = from[shuffle->sources[i]];
}

const ops_shuffle_table OPS_LOOPS(ops_shuffle_loops) = {shuffle_rows};
