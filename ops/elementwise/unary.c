/* Ops of one tensor: the rows of unary.def, then those whose parameters choose their loop. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "ops/elementwise/elementwise.h"

/* Each typing of unary.def, as the dtypes that it takes and what it gives. */
#define ANY OPS_ALL_DTYPES, OPS_KEEPS_DTYPE
#define NUMBERS OPS_NUMBERS, OPS_KEEPS_DTYPE
#define FLOATS OPS_FLOATS, OPS_KEEPS_DTYPE
#define TO_FLOAT OPS_ALL_DTYPES, OPS_GIVES_FLOAT
#define TO_BOOL OPS_ALL_DTYPES, OPS_GIVES_BOOL

/* clang-format off */
#define UNARY_OP(name_, allowed, typing, cost, adjust_, summary_, ...)                    \
    const ops_op ops_op_##name_ = {                                                       \
        .name = #name_,                                                                   \
        .summary = summary_,                                                              \
        .example = OPS_EXAMPLE({"inputs": {"input": [-1.5, -0.5, 0.0, 0.25, 1.0, 2.5]}}), \
        .args = {                                                                         \
            {"input", OPS_ARG_TENSOR, .dtypes = allowed},                                 \
            __VA_ARGS__                                                                   \
        },                                                                                \
        OPS_ELEMENTWISE(OPS_LOOP_##name_, typing, cost, .adjust = adjust_),               \
    };
/* clang-format on */
#define UNARY(name, typing, cost, on_floats, on_integers, ...) \
    UNARY_OP(name, typing, cost, nullptr, __VA_ARGS__)
#include "ops/elementwise/unary.def"

static bool adjust_square(ops_call *, ops_formula *formula)
{
    if (formula->dtype == OPS_BOOL)
        ops_set_formula_dtype(formula, OPS_INT64);
    return true;
}

UNARY_OP(square, OPS_ALL_DTYPES, OPS_KEEPS_DTYPE, 0.1, adjust_square, "Each element times itself.")

static bool adjust_hardtanh(ops_call *call, ops_formula *formula)
{
    enum { MIN_VAL = 1 };
    ops_scalar *bounds = formula->constants;
    if (ops_scalar_real(bounds[0]) > ops_scalar_real(bounds[1]))
        return ops_fail(call, OPS_INVALID_ARGUMENT, MIN_VAL,
                        "min_val is %g, but must not be above max_val, %g",
                        ops_scalar_real(bounds[0]), ops_scalar_real(bounds[1]));
    for (int i = 0; i < 2; i++)
        if (bounds[i].dtype == OPS_FLOAT64 && !ops_dtype_in(formula->dtype, OPS_FLOATS))
            bounds[i].real = trunc(bounds[i].real);
    ops_narrow_idle_bounds(bounds, formula->dtype);
    return true;
}

UNARY_OP(hardtanh, OPS_NUMBERS, OPS_KEEPS_DTYPE, 0.1, adjust_hardtanh,
         "Clamps to [min_val, max_val].",
         {"min_val", OPS_ARG_SCALAR, OPS_DEFAULT(scalar, {OPS_INT64, .integer = -1})},
         {"max_val", OPS_ARG_SCALAR, OPS_DEFAULT(scalar, {OPS_INT64, .integer = 1})})

static bool adjust_gelu(ops_call *call, ops_formula *formula)
{
    enum { APPROXIMATE = 1, EXACT = 0 };
    formula->loop = call->args[APPROXIMATE].choice == EXACT ? OPS_LOOP_gelu : OPS_LOOP_gelu_tanh;
    return true;
}

UNARY_OP(gelu, OPS_FLOATS, OPS_KEEPS_DTYPE, 1, adjust_gelu,
         "x times the standard normal distribution function at x.",
         {"approximate", OPS_ARG_CHOICE, OPS_DEFAULT(choice, 0), OPS_CHOICES("none", "tanh")})

static bool adjust_round(ops_call *call, ops_formula *formula)
{
    enum { DECIMALS = 1 };
    int64_t decimals = call->args[DECIMALS].integer;
    if (!decimals)
        return true;
    if (!ops_dtype_in(formula->dtype, OPS_FLOATS))
        return ops_fail(call, OPS_INVALID_DTYPE, DECIMALS,
                        "decimals needs a floating-point input, but input is %s",
                        ops_dtype_name(formula->dtype));
    formula->loop = decimals > 0 ? OPS_LOOP_round_to_fraction : OPS_LOOP_round_to_multiple;
    formula->constants[0] = ops_real_scalar(pow(10, fabs((double)decimals)));
    return true;
}

UNARY_OP(round, OPS_NUMBERS, OPS_KEEPS_DTYPE, 0.2, adjust_round,
         "Rounds to a number of decimals, with ties going to the even neighbour.",
         {"decimals", OPS_ARG_INT, OPS_DEFAULT(integer, 0)})

static bool adjust_nan_to_num(ops_call *call, ops_formula *formula)
{
    enum { POSINF = 2, NEGINF };
    static const double largest[OPS_DTYPE_COUNT] = {[OPS_FLOAT16] = 65504,
                                                    [OPS_BFLOAT16] = 0x1.FEp127,
                                                    [OPS_FLOAT32] = FLT_MAX,
                                                    [OPS_FLOAT64] = DBL_MAX};
    if (!call->args[POSINF].given)
        formula->constants[1] = ops_real_scalar(largest[formula->dtype]);
    if (!call->args[NEGINF].given)
        formula->constants[2] = ops_real_scalar(-largest[formula->dtype]);
    if (!ops_dtype_in(formula->dtype, OPS_FLOATS))
        memset(formula->constants, 0, sizeof formula->constants); /* unused, so they need not fit */
    return true;
}

UNARY_OP(nan_to_num, OPS_ALL_DTYPES, OPS_KEEPS_DTYPE, 0.3, adjust_nan_to_num,
         "Replaces NaN and the infinities, by default with zero and the dtype's extremes.",
         {"nan", OPS_ARG_REAL, OPS_DEFAULT(real, 0)}, {"posinf", OPS_ARG_REAL, .optional = true},
         {"neginf", OPS_ARG_REAL, .optional = true})
