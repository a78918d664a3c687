/* What elementwise ops share: broadcasting, promotion, and running a loop over the result.
 *
 * Such an op lists its inputs first. Its real and scalar parameters are the loop's constants. */
#pragma once

#include "ops/core/kernel.h"
#include "ops/elementwise/loops.h"

/* One call, as a loop and what it is applied to. */
typedef struct {
    ops_loop loop;
    ops_dtype dtype;    /* what the inputs are promoted to */
    ops_dtype computed; /* what the loop reads: `dtype`, or a wider one */
    bool gives_bool;
    bool keeps_scalar; /* a rank-0 second input goes straight to `computed`, as in PyTorch's mul */
    int input_count;
    const ops_tensor *inputs[OPS_LOOP_INPUTS];
    ops_scalar constants[OPS_LOOP_CONSTANTS];
} ops_formula;

typedef enum {
    OPS_KEEPS_DTYPE,
    OPS_GIVES_FLOAT, /* integers become float32 */
    OPS_GIVES_BOOL,
    OPS_ON_TRUTH, /* inputs become bool */
} ops_typing;

/* An elementwise op's `family`. */
typedef struct {
    ops_loop loop;
    ops_typing typing;
    double cost; /* nanoseconds for four bytes of elements */
    bool swaps_inputs;
    /* Optional: checks the call and changes the formula to suit it. Reads no tensor data. */
    bool (*adjust)(ops_call *call, ops_formula *formula);
    /* Optional: likewise when running, from the values of scalar inputs. */
    bool (*specialize)(ops_call *call, ops_formula *formula);
} ops_elementwise;

bool ops_infer_elementwise(ops_call *call);
bool ops_run_elementwise(ops_call *call);

/* The members of an op's row, given those of its ops_elementwise. */
/* clang-format off */
#define OPS_ELEMENTWISE(...)        \
    .outputs = {"output"},          \
    .takes_strides = true,          \
    .infer = ops_infer_elementwise, \
    .run = ops_run_elementwise,     \
    .family = &(const ops_elementwise){__VA_ARGS__}

/* An op of `input` and `other`, then the given parameters in parentheses. */
#define OPS_BINARY_OP(name_, allowed, summary_, parameters, ...)                 \
    const ops_op ops_op_##name_ = {                                              \
        .name = #name_,                                                          \
        .summary = summary_,                                                     \
        .example = OPS_EXAMPLE(                                                  \
            {"inputs": {"input": [[7, -3, 0], [2, 5, 6]], "other": [2, 5, 3]}}), \
        .args = {                                                                \
            {"input", OPS_ARG_OPERAND, .dtypes = allowed},                       \
            {"other", OPS_ARG_OPERAND, .dtypes = allowed},                       \
            OPS_UNWRAP parameters                                                \
        },                                                                       \
        OPS_ELEMENTWISE(__VA_ARGS__),                                            \
    }
/* clang-format on */
#define OPS_UNWRAP(...) __VA_ARGS__

static inline void ops_set_formula_dtype(ops_formula *formula, ops_dtype dtype)
{
    formula->dtype = dtype;
    formula->computed = ops_loop_dtype(dtype);
}

static inline ops_scalar ops_real_scalar(double value)
{
    return (ops_scalar){OPS_FLOAT64, .real = value};
}

/* For ops with an `infer` of their own: adds an output of `model`'s shape, and of its layout if
 * the call allows. `cost` is as in ops_elementwise. */
bool ops_add_elementwise_output(ops_call *call, ops_dtype dtype, const ops_tensor *model,
                                double cost);

/* The formula of a call whose op has an ops_elementwise, before any `specialize`. */
bool ops_make_formula(ops_call *call, ops_formula *formula);

/* Fills the call's output. */
bool ops_apply_formula(ops_call *call, const ops_formula *formula);

/* A lower bound below an integer dtype's range, or an upper one above it, limits nothing: moves it
 * to the end of that range. */
void ops_narrow_idle_bounds(ops_scalar bounds[static 2], ops_dtype dtype);
