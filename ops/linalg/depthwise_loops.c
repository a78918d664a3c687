#include "ops/linalg/depthwise_loops.h"

#include "ops/core/loop_hints.h"
#include "ops/linalg/fused.h"

static void apply(float *to, const float *from, int64_t count, const ops_stencil *stencil)
{
    enum { ABREAST = 8, STEP = ABREAST * OPS_LANES(float) };
    static_assert((int)STEP <= (int)OPS_STENCIL_SLACK, "a step must fit in the slack");
    const ops_stencil s = *stencil;
    for (int64_t at = 0; at < count; at += STEP) {
        ops_vector_float sums[ABREAST];
        OPS_FOR_UNROLLED (v, ABREAST)
            sums[v] = s.bias - (ops_vector_float){};
        for (int64_t tap = 0; tap < s.taps; tap++) {
            const ops_vector_float *terms = (const ops_vector_float *)(from + at + s.shifts[tap]);
            ops_vector_float weight = s.weights[tap] - (ops_vector_float){};
            OPS_FOR_UNROLLED (v, ABREAST)
                sums[v] = ops_multiply_add_float(weight, terms[v], sums[v]);
        }
        OPS_FOR_UNROLLED (v, ABREAST)
            ((ops_vector_float *)(to + at))[v] = sums[v];
    }
}

const ops_stencil_table OPS_LOOPS(ops_stencil_loops) = {apply};
