#include "tests/bench/peak_loops.h"

#include "ops/core/loop_hints.h"

#if defined(__FMA__)
#define MULTIPLY_ADD(sum, a) __asm__ volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(a))
#elif defined(__aarch64__)
#define MULTIPLY_ADD(sum, a) __asm__ volatile("fmla %0.4s, %1.4s, %1.4s" : "+w"(sum) : "w"(a))
#else
#define MULTIPLY_ADD(sum, a) __asm__ volatile("mulps %1, %0\naddps %1, %0" : "+x"(sum) : "x"(a))
#endif

static double run(int rounds)
{
    enum { CHAINS = 12 };
    OPS_VECTOR(float) sums[CHAINS] = {}, zero = {};
    for (int round = 0; round < rounds; round++)
        OPS_FOR_UNROLLED (i, CHAINS)
            MULTIPLY_ADD(sums[i], zero);
    return (double)rounds * sizeof sums;
}

const bench_peak OPS_LOOPS(bench_peak_loops) = {run};
