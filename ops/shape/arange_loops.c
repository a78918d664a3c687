#include "ops/shape/arange_loops.h"

static void count_reals(double *to, double start, double step, int64_t first, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = start + step * ((double)first + i);
}

/* Unsigned, since the step past the last value may leave the range of int64. */
static void count_wholes(int64_t *to, int64_t start, int64_t step, int64_t first, int count)
{
    uint64_t value = (uint64_t)start + (uint64_t)step * (uint64_t)first;
    for (int i = 0; i < count; i++, value += (uint64_t)step)
        to[i] = (int64_t)value;
}

const ops_count_table OPS_LOOPS(ops_count_loops) = {count_reals, count_wholes};
