/* Comparisons, and logic on truth values and on bits. */
#include "ops/elementwise/elementwise.h"

#define COMPARISON(name, summary, ...)                                                      \
    OPS_BINARY_OP(name, OPS_ALL_DTYPES, summary, (), .typing = OPS_GIVES_BOOL, .cost = 0.2, \
                  .loop = __VA_ARGS__)

COMPARISON(eq, "input == other.", OPS_LOOP_eq);
COMPARISON(ne, "input != other.", OPS_LOOP_ne);
COMPARISON(lt, "input < other.", OPS_LOOP_lt);
COMPARISON(le, "input <= other.", OPS_LOOP_le);
COMPARISON(gt, "input > other.", OPS_LOOP_lt, .swaps_inputs = true);
COMPARISON(ge, "input >= other.", OPS_LOOP_le, .swaps_inputs = true);

#define LOGICAL(name, summary) \
    OPS_BINARY_OP(logical_##name, OPS_ALL_DTYPES, summary, (), OPS_LOOP_##name, OPS_ON_TRUTH, 0.1)

LOGICAL(and, "Whether both inputs are nonzero.");
LOGICAL(or, "Whether either input is nonzero.");
LOGICAL(xor, "Whether exactly one input is nonzero.");

enum { BITS = OPS_INTEGERS | OPS_ONLY(OPS_BOOL) };

#define BITWISE(name, allowed, loop, summary) \
    OPS_BINARY_OP(bitwise_##name, allowed, summary, (), loop, OPS_KEEPS_DTYPE, 0.2)

BITWISE(and, BITS, OPS_LOOP_and, "input & other.");
BITWISE(or, BITS, OPS_LOOP_or, "input | other.");
BITWISE(xor, BITS, OPS_LOOP_xor, "input ^ other.");
BITWISE(left_shift, OPS_INTEGERS, OPS_LOOP_shift_left, "input << other.");
BITWISE(right_shift, OPS_INTEGERS, OPS_LOOP_shift_right, "input >> other, keeping the sign.");

static bool adjust_not(ops_call *, ops_formula *formula)
{
    if (formula->dtype == OPS_BOOL)
        formula->loop = OPS_LOOP_logical_not;
    return true;
}

/* clang-format off */
const ops_op ops_op_bitwise_not = {
    .name = "bitwise_not",
    .summary = "~input.",
    .example = OPS_EXAMPLE({"inputs": {"input": [0, 5, -1]}}),
    .args = {{"input", OPS_ARG_TENSOR, .dtypes = BITS}},
    OPS_ELEMENTWISE(OPS_LOOP_not, OPS_KEEPS_DTYPE, 0.1, .adjust = adjust_not),
};
/* clang-format on */
