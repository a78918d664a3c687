#include "ops/indexing/order_loops.h"

#include <string.h>

#include "ops/core/loop_hints.h"

enum { LINES = OPS_LINES_ABREAST, VECTORS = LINES / OPS_LANES(int64_t) };
typedef OPS_VECTOR(int64_t) key_vector;

OPS_INLINE void interleave(char *to, const ops_short_lines *lines, int size)
{
    int64_t i = 0, length = lines->length, step = lines->stride * size;
    do
        OPS_FOR_UNROLLED (line, LINES)
            memcpy(to + (i * LINES + line) * size, lines->starts[line] + i * step, size);
    while (++i < length);
}

/* They are signed, since AVX2 compares no others. */
static void make_keys(void *keys, const ops_short_lines *lines)
{
    alignas(64) char values[OPS_LONGEST_ABREAST * LINES * sizeof(int64_t)];
    size_t size = ops_dtype_size(lines->dtype);
    size == 1   ? interleave(values, lines, 1)
    : size == 2 ? interleave(values, lines, 2)
    : size == 4 ? interleave(values, lines, 4)
                : interleave(values, lines, 8);
    OPS_LOOPS(ops_key_loops)
        .by_dtype[lines->dtype](keys, values, 1, lines->length * LINES, lines->flip ^ 1ULL << 63);
}

static void find_orders(ops_order *orders, const ops_short_lines *lines)
{
    alignas(64) key_vector keys[OPS_LONGEST_ABREAST][VECTORS];
    int64_t length = lines->length;
    make_keys(keys, lines);
    for (int64_t i = 0; i < length; i++) {
        /* A comparison that holds gives -1. */
        key_vector places[VECTORS];
        OPS_FOR_UNROLLED (v, VECTORS)
            places[v] = (key_vector){} + i;
        for (int64_t j = 0; j < i; j++)
            OPS_FOR_UNROLLED (v, VECTORS)
                places[v] += keys[j][v] > keys[i][v];
        for (int64_t j = i + 1; j < length; j++)
            OPS_FOR_UNROLLED (v, VECTORS)
                places[v] -= keys[i][v] > keys[j][v];
        OPS_FOR_UNROLLED (line, LINES)
            orders[line][places[line / OPS_LANES(int64_t)][line % OPS_LANES(int64_t)]] = (uint8_t)i;
    }
}

const ops_order_table OPS_LOOPS(ops_order_loops) = {find_orders};
