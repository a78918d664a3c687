/* Sums, products, quotients and powers of two broadcast inputs. */
#include <math.h>

#include "ops/elementwise/elementwise.h"

enum { INPUT, OTHER, ALPHA, EXPONENT = OTHER, ROUNDING_MODE = ALPHA };

enum { UNSIGNED = OPS_INTEGERS & ~OPS_SIGNED };

#define WITH_ALPHA ({"alpha", OPS_ARG_SCALAR, OPS_DEFAULT(scalar, {OPS_INT64, .integer = 1})})

static bool is_float(const ops_formula *formula)
{
    return ops_dtype_in(formula->dtype, OPS_FLOATS);
}

static bool refuse_bool(ops_call *call, ops_formula *formula)
{
    return formula->dtype != OPS_BOOL ||
           ops_fail(call, OPS_INVALID_DTYPE, INPUT, "both inputs are bool, but %s needs a number",
                    call->op->name);
}

/* One that overflows is left as it is, for the check of constants to name. */
static ops_scalar rounded_to(ops_dtype dtype, ops_scalar scalar)
{
    double real = ops_scalar_real(scalar), narrow;
    ops_cast(&narrow, dtype, &real, OPS_FLOAT64, 1);
    ops_cast(&real, OPS_FLOAT64, &narrow, dtype, 1);
    return isinf(real) ? scalar : ops_real_scalar(real);
}

static bool adjust_sum(ops_call *call, ops_formula *formula)
{
    ops_scalar alpha = call->args[ALPHA].scalar;
    if (alpha.dtype == OPS_BOOL && formula->dtype != OPS_BOOL)
        return ops_fail(call, OPS_INVALID_ARGUMENT, ALPHA, "alpha is a bool, but the result is %s",
                        ops_dtype_name(formula->dtype));
    if (alpha.dtype == OPS_FLOAT64 && !is_float(formula))
        return ops_fail(call, OPS_INVALID_ARGUMENT, ALPHA,
                        "alpha is the float %g, but the result is %s; give an integer", alpha.real,
                        ops_dtype_name(formula->dtype));

    if (is_float(formula))
        formula->constants[0] = rounded_to(formula->dtype, alpha);
    bool adds = formula->loop == OPS_LOOP_add;
    if (ops_dtype_in(formula->dtype, UNSIGNED) && alpha.integer < 0 && alpha.integer > INT64_MIN) {
        adds = !adds;
        formula->constants[0].integer = -alpha.integer;
    }
    if (formula->dtype == OPS_BOOL)
        formula->loop = alpha.integer ? OPS_LOOP_or : OPS_LOOP_identity;
    else if (ops_scalar_real(alpha) != 1)
        formula->loop = adds ? OPS_LOOP_add_scaled : OPS_LOOP_sub_scaled;
    return true;
}

OPS_BINARY_OP(add, OPS_ALL_DTYPES, "input + alpha * other.", WITH_ALPHA, OPS_LOOP_add,
              OPS_KEEPS_DTYPE, 0.2, .adjust = adjust_sum);
OPS_BINARY_OP(sub, OPS_NUMBERS, "input - alpha * other.", WITH_ALPHA, OPS_LOOP_sub, OPS_KEEPS_DTYPE,
              0.2, .adjust = adjust_sum);
OPS_BINARY_OP(rsub, OPS_NUMBERS, "other - alpha * input.", WITH_ALPHA, OPS_LOOP_sub,
              OPS_KEEPS_DTYPE, 0.2, .swaps_inputs = true, .adjust = adjust_sum);

static bool adjust_product(ops_call *call, ops_formula *formula)
{
    formula->keeps_scalar = is_float(formula);
    return formula->loop == OPS_LOOP_mul || refuse_bool(call, formula);
}

OPS_BINARY_OP(mul, OPS_ALL_DTYPES, "input * other.", (), OPS_LOOP_mul, OPS_KEEPS_DTYPE, 0.2,
              .adjust = adjust_product);

/* PyTorch rounds a quotient of two tensors to their dtype before it truncates. */
static ops_loop truncating_loop(const ops_formula *formula)
{
    bool by_one_value = ops_element_count(formula->inputs[OTHER]) == 1;
    if (formula->dtype == OPS_FLOAT16 && !by_one_value)
        return OPS_LOOP_trunc_divide_float16;
    if (formula->dtype == OPS_BFLOAT16 && !by_one_value)
        return OPS_LOOP_trunc_divide_bfloat16;
    return OPS_LOOP_trunc_divide;
}

static bool adjust_div(ops_call *call, ops_formula *formula)
{
    const ops_loop by_mode[] = {truncating_loop(formula), OPS_LOOP_floor_divide};
    if (call->args[ROUNDING_MODE].given)
        formula->loop = by_mode[call->args[ROUNDING_MODE].choice];
    else if (!is_float(formula))
        ops_set_formula_dtype(formula, OPS_FLOAT32);
    return adjust_product(call, formula);
}

OPS_BINARY_OP(div, OPS_ALL_DTYPES, "input / other, as floats unless rounding_mode is given.",
              ({"rounding_mode", OPS_ARG_CHOICE, .optional = true, OPS_CHOICES("trunc", "floor")}),
              OPS_LOOP_div, OPS_KEEPS_DTYPE, 0.5, .adjust = adjust_div);
OPS_BINARY_OP(floor_divide, OPS_ALL_DTYPES, "input / other, rounded down.", (),
              OPS_LOOP_floor_divide, OPS_KEEPS_DTYPE, 3, .adjust = adjust_product);
OPS_BINARY_OP(remainder, OPS_ALL_DTYPES, "The remainder of input / other, with the sign of other.",
              (), OPS_LOOP_remainder, OPS_KEEPS_DTYPE, 2, .adjust = refuse_bool);
OPS_BINARY_OP(fmod, OPS_ALL_DTYPES, "The remainder of input / other, with the sign of input.", (),
              OPS_LOOP_fmod, OPS_KEEPS_DTYPE, 2, .adjust = refuse_bool);
OPS_BINARY_OP(atan2, OPS_ALL_DTYPES, "The angle of the point (other, input).", (), OPS_LOOP_atan2,
              OPS_GIVES_FLOAT, 2);

static bool adjust_pow(ops_call *call, ops_formula *formula)
{
    if (formula->computed == OPS_FLOAT32) {
        formula->loop = OPS_LOOP_rough_pow;
        formula->computed = OPS_FLOAT64;
    }
    return refuse_bool(call, formula);
}

/* The scalar exponents that PyTorch computes without pow, which shows at -0 and -Infinity. */
static bool specialize_pow(ops_call *call, ops_formula *formula)
{
    static const struct {
        double exponent;
        ops_loop loop;
    } shortcuts[] = {{1, OPS_LOOP_identity},       {2, OPS_LOOP_square},
                     {3, OPS_LOOP_cube},           {0.5, OPS_LOOP_sqrt},
                     {-0.5, OPS_LOOP_rsqrt},       {-1, OPS_LOOP_reciprocal},
                     {-2, OPS_LOOP_inverse_square}};

    const ops_tensor *given = call->args[EXPONENT].tensor;
    if (!given->is_scalar)
        return true;
    double exponent;
    ops_cast(&exponent, OPS_FLOAT64, given->data, given->dtype, 1);
    if (exponent < 0 && !is_float(formula))
        return ops_fail(
            call, OPS_VALUE_OUT_OF_RANGE, EXPONENT,
            "exponent is %g, but %s cannot be raised to a negative power; make either a float",
            exponent, ops_dtype_name(formula->dtype));

    for (int i = 0; i < OPS_LENGTH(shortcuts); i++) {
        if (shortcuts[i].exponent == exponent) {
            formula->loop = shortcuts[i].loop;
            formula->input_count = 1;
            ops_set_formula_dtype(formula, formula->dtype);
        }
    }
    return is_float(formula) || ops_check_fits(given, formula->dtype, "exponent", &call->error);
}

/* clang-format off */
const ops_op ops_op_pow = {
    .name = "pow",
    .summary = "input to the power of exponent.",
    .example = OPS_EXAMPLE({"inputs": {"input": [1.0, 2.0, 3.0], "exponent": 2}}),
    .args = {
        {"input", OPS_ARG_OPERAND, .dtypes = OPS_ALL_DTYPES},
        {"exponent", OPS_ARG_OPERAND, .dtypes = OPS_ALL_DTYPES},
    },
    OPS_ELEMENTWISE(OPS_LOOP_pow, OPS_KEEPS_DTYPE, 8, .adjust = adjust_pow,
                    .specialize = specialize_pow),
};
/* clang-format on */
