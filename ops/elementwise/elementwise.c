#include "ops/elementwise/elementwise.h"

#include "ops/elementwise/by_rows.h"

/* Room for elements of any dtype. */
typedef union {
    uint64_t integers[OPS_LOOP_CONSTANTS];
    double reals[OPS_LOOP_CONSTANTS];
} elements;

static bool is_constant(const ops_arg *arg)
{
    return arg->kind == OPS_ARG_REAL || arg->kind == OPS_ARG_SCALAR;
}

static ops_scalar constant_at(const ops_call *call, int arg)
{
    const ops_value *value = &call->args[arg];
    return call->op->args[arg].kind == OPS_ARG_REAL ? ops_real_scalar(value->real) : value->scalar;
}

static void collect_arguments(const ops_call *call, ops_formula *formula)
{
    ops_scalar *constant = formula->constants;
    for (int i = 0; call->op->args[i].name; i++) {
        if (is_constant(&call->op->args[i]))
            *constant++ = call->args[i].given ? constant_at(call, i) : (ops_scalar){};
        else if (ops_is_input(&call->op->args[i]) && call->args[i].given)
            formula->inputs[formula->input_count++] = call->args[i].tensor;
    }
}

bool ops_make_formula(ops_call *call, ops_formula *formula)
{
    const ops_elementwise *family = call->op->family;
    *formula = (ops_formula){family->loop, .gives_bool = family->typing == OPS_GIVES_BOOL};
    collect_arguments(call, formula);

    ops_dtype dtype = OPS_BOOL;
    if (family->typing != OPS_ON_TRUTH &&
        !ops_result_dtype(formula->inputs, formula->input_count, &dtype, &call->error))
        return false;
    bool to_float = family->typing == OPS_GIVES_FLOAT && !ops_dtype_in(dtype, OPS_FLOATS);
    ops_set_formula_dtype(formula, to_float ? OPS_FLOAT32 : dtype);

    if (family->swaps_inputs) {
        formula->inputs[0] = call->args[1].tensor;
        formula->inputs[1] = call->args[0].tensor;
    }
    return !family->adjust || family->adjust(call, formula);
}

/* Whether casting straight to the loop's dtype would skip a rounding that PyTorch makes. */
static bool rounds_on_the_way(const ops_formula *formula, const ops_tensor *input)
{
    return formula->computed != formula->dtype && input->dtype != formula->dtype;
}

static bool check_constants(ops_call *call, const ops_formula *formula)
{
    const ops_scalar *constant = formula->constants;
    ops_dtype dtype = ops_arithmetic_dtype(formula->dtype);
    for (int i = 0; call->op->args[i].name && dtype != OPS_BOOL; i++) {
        if (!is_constant(&call->op->args[i]))
            continue;
        ops_tensor tensor = ops_scalar_tensor(constant++);
        if (!ops_check_fits(&tensor, dtype, ops_arg_name(call, i), &call->error))
            return false;
    }
    return true;
}

static bool repeats_elements(const ops_tensor *tensor)
{
    for (int dim = 0; dim < tensor->rank; dim++)
        if (tensor->strides[dim] == 0 && tensor->shape[dim] > 1)
            return true;
    return false;
}

bool ops_add_elementwise_output(ops_call *call, ops_dtype dtype, const ops_tensor *model,
                                double cost)
{
    ops_output *output = ops_add_output(call, dtype, model->rank, model->shape);
    if (!output)
        return false;
    if (call->free_layout && !repeats_elements(model))
        ops_set_layout_like(&output->tensor, model);
    double weight = dtype == OPS_FLOAT64 ? 3 : ops_dtype_size(dtype) == 8 ? 2 : 1;
    double converting = ops_arithmetic_dtype(dtype) != dtype ? 0.25 : 0;
    double moving = (double)ops_dtype_size(dtype) / 20;
    ops_set_cost(call, ops_element_count(&output->tensor),
                 __builtin_fmax(cost * weight + converting, moving));
    return true;
}

bool ops_infer_elementwise(ops_call *call)
{
    ops_formula formula;
    if (!ops_make_formula(call, &formula) || !check_constants(call, &formula))
        return false;

    int args[OPS_LOOP_INPUTS], count = 0;
    for (int i = 0; call->op->args[i].name && ops_is_input(&call->op->args[i]); i++)
        if (call->args[i].given)
            args[count++] = i;
    ops_tensor result = {};
    if (!ops_broadcast_args(call, args, count, &result))
        return false;

    /* The layout is that of the first input that is as large as the result. */
    const ops_tensor *model = &result;
    while (count--) {
        const ops_tensor *input = call->args[args[count]].tensor;
        if (input->rank && rounds_on_the_way(&formula, input))
            ops_read_as(call, args[count], formula.dtype);
        else if (ops_same_shape(input, &result) && !repeats_elements(input))
            model = input;
    }
    const ops_elementwise *family = call->op->family;
    return ops_add_elementwise_output(call, formula.gives_bool ? OPS_BOOL : formula.dtype, model,
                                      family->cost);
}

static void cast_constants(const ops_formula *formula, elements *constants)
{
    char *to = (char *)constants;
    for (int i = 0; i < OPS_LOOP_CONSTANTS; i++, to += ops_dtype_size(formula->computed)) {
        const ops_scalar *constant = &formula->constants[i];
        if (constant->integer) {
            ops_dtype held = constant->dtype == OPS_FLOAT64 ? OPS_FLOAT64 : OPS_INT64;
            ops_cast(to, formula->computed, &constant->integer, held, 1);
        }
    }
}

static void prefer_half_loop(ops_mapping *mapping, ops_loop loop)
{
    ops_dtype dtype = mapping->tensors[0]->dtype;
    ops_map_fn *direct = ops_find_half_loop(loop, dtype);
    for (int k = 1; k < mapping->operand_count; k++)
        direct = mapping->tensors[k]->dtype == dtype ? direct : nullptr;
    for (int k = 0; k < mapping->operand_count && direct; k++) {
        mapping->fn = direct;
        mapping->dtypes[k] = dtype;
    }
}

bool ops_apply_formula(ops_call *call, const ops_formula *formula)
{
    elements constants = {};
    cast_constants(formula, &constants);
    ops_mapping mapping = {
        .fn = ops_find_loop(formula->loop, formula->computed),
        .params = &constants,
        .operand_count = 1 + formula->input_count,
        .tensors = {&call->outputs[0].tensor},
        .dtypes = {formula->gives_bool ? OPS_BOOL : formula->computed},
    };

    uint64_t values[OPS_LOOP_INPUTS];
    ops_tensor rounded[OPS_LOOP_INPUTS];
    for (int i = 0; i < formula->input_count; i++) {
        const ops_tensor *input = formula->inputs[i];
        if (!input->rank && rounds_on_the_way(formula, input) &&
            !(i == 1 && formula->keeps_scalar)) {
            ops_cast(&values[i], formula->dtype, input->data, input->dtype, 1);
            rounded[i] = ops_tensor_of(formula->dtype, 0, nullptr, &values[i]);
            input = &rounded[i];
        }
        mapping.tensors[1 + i] = input;
        mapping.dtypes[1 + i] = formula->computed;
    }
    prefer_half_loop(&mapping, formula->loop);
    ops_by_rows rows;
    return ops_plan_by_rows(&rows, &mapping, formula->loop) ? ops_map_by_rows(call, &rows)
                                                            : ops_map(call, &mapping);
}

/* Names the first element of the divisor that is zero in `dtype`. */
static bool report_zero_divisor(ops_call *call, ops_dtype dtype)
{
    enum { DIVISOR = 1 };
    const ops_tensor *divisor = call->args[DIVISOR].tensor;
    int64_t size = (int64_t)ops_dtype_size(divisor->dtype), position = 0;
    ops_walk walk;
    ops_walk_begin(&walk);
    for (int dim = 0; dim < divisor->rank; dim++)
        ops_walk_add(&walk, (ops_axis){divisor->shape[dim], {divisor->strides[dim] * size}});

    ops_cursor cursor;
    ops_cursor_seek(&cursor, &walk, 0);
    for (int64_t last = ops_walk_count(&walk) - 1; position < last; position++) {
        uint64_t value = 0;
        ops_cast(&value, dtype, (const char *)divisor->data + cursor.offsets[0], divisor->dtype, 1);
        if (!value)
            break;
        ops_cursor_next(&cursor, &walk);
    }
    return ops_fail(call, OPS_VALUE_OUT_OF_RANGE, DIVISOR,
                    "other%s is 0 as %s, and integers cannot be divided by zero",
                    ops_position_text(divisor, position).text, ops_dtype_name(dtype));
}

bool ops_run_elementwise(ops_call *call)
{
    const ops_elementwise *family = call->op->family;
    ops_formula formula;
    if (!ops_make_formula(call, &formula) ||
        (family->specialize && !family->specialize(call, &formula)))
        return false;
    if (ops_apply_formula(call, &formula))
        return true;
    return call->error.status == OPS_OK && report_zero_divisor(call, formula.dtype);
}
