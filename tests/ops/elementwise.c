#include <math.h>
#include <string.h>

#include "ops/elementwise/elementwise.h"
#include "tests/support/tensors.h"

static const char *const names[] = {
#define OP(name) #name,
#include "ops/elementwise/table.def"
#undef OP
};

static ops_call binary(const char *name, const ops_tensor *input, const ops_tensor *other)
{
    return (ops_call){ops_find(name), {ops_input(input), ops_input(other)}};
}

static ops_call with(ops_call call, int arg, ops_value value)
{
    call.args[arg] = value;
    return call;
}

static ops_tensor *row(ops_dtype dtype, ops_reals values)
{
    return test_tensor(dtype, SHAPE(values.count), values);
}

/* Any bits but zero, by which integers cannot be divided. */
static ops_tensor *random_operand(ops_dtype dtype, ops_ints shape)
{
    ops_tensor *tensor = test_random_tensor(dtype, shape);
    for (int64_t i = 0; i < ops_element_count(tensor) && !ops_dtype_in(dtype, OPS_FLOATS); i++)
        if (test_integer(tensor, i) == 0)
            *(uint8_t *)test_element(tensor, i) = 1;
    return tensor;
}

/* The call's result, made by a call for each element. The last input is one row. */
static ops_tensor *one_at_a_time(ops_call call, int input_count)
{
    const ops_tensor *whole = test_run(call);
    ops_tensor *result =
        test_tensor(whole->dtype, (ops_ints){whole->shape, whole->rank}, VALUES(0));
    for (int64_t i = 0; i < ops_element_count(result); i++) {
        ops_call single = call;
        ops_tensor elements[OPS_LOOP_INPUTS];
        for (int arg = 0; arg < input_count; arg++) {
            const ops_tensor *input = call.args[arg].tensor;
            elements[arg] = ops_tensor_of(input->dtype, 0, nullptr,
                                          test_element(input, i % ops_element_count(input)));
            single.args[arg].tensor = &elements[arg];
        }
        ops_buffer buffer = {ops_tensor_of(result->dtype, 0, nullptr, test_element(result, i))};
        EXPECT(ops_run(&single, &buffer, 1), "%s", single.error.detail);
    }
    return result;
}

/* On any bits, so that the sanitizers also see every edge of the arithmetic. */
TEST_EACH(vectors_strides_and_broadcasts_change_no_result, OPS_LENGTH(names))
{
    const ops_op *op = ops_find(names[_i]);
    for (ops_dtype dtype = 0; dtype < OPS_DTYPE_COUNT && op->run == ops_run_elementwise; dtype++) {
        ops_call call = {op};
        int count = 1;
        while (op->args[count].name && ops_is_input(&op->args[count]))
            count++;
        for (int arg = 0; arg < count; arg++)
            call.args[arg] = ops_input(test_restride(
                random_operand(dtype, arg && arg == count - 1 ? SHAPE(131) : SHAPE(3, 131))));

        static ops_output outputs[OPS_MAX_OUTPUTS];
        ops_call trial = call;
        trial.outputs = outputs;
        if (ops_infer(&trial))
            expect_result(call, one_at_a_time(call, count));
        else
            EXPECT(dtype != OPS_INT32 || trial.error.status == OPS_INVALID_DTYPE, "%s",
                   trial.error.detail);
    }
}

TEST_EACH(integer_division_follows_python, 4)
{
    ops_dtype dtype = (const ops_dtype[]){OPS_INT8, OPS_INT16, OPS_INT32, OPS_INT64}[_i];
    double lowest = (double)ops_dtype_min(dtype);
    ops_tensor *x = row(dtype, VALUES(7, -7, 7, -7, 6, lowest)),
               *y = row(dtype, VALUES(2, 2, -2, -2, -3, -1));
    expect_result(binary("floor_divide", x, y), row(dtype, VALUES(3, -4, -4, 3, -2, lowest)));
    expect_result(with(binary("div", x, y), 2, OPS_VALUE(choice, 0)),
                  row(dtype, VALUES(3, -3, -3, 3, -2, lowest)));
    expect_result(binary("remainder", x, y), row(dtype, VALUES(1, 1, -1, -1, 0, 0)));
    expect_result(binary("fmod", x, y), row(dtype, VALUES(1, -1, 1, -1, 0, 0)));
}

TEST(integer_division_by_zero_names_the_first_zero)
{
    ops_tensor *x = test_tensor(OPS_INT32, SHAPE(300, 2, 200), VALUES(5));
    ops_tensor *y = test_tensor(OPS_INT32, SHAPE(2, 200), VALUES(3));
    *(int32_t *)test_element(y, 217) = *(int32_t *)test_element(y, 399) = 0;
    expect_refusal(binary("remainder", x, test_restride(y)), OPS_VALUE_OUT_OF_RANGE,
                   "other[1,17] is 0");
    expect_refusal(binary("fmod", row(OPS_UINT8, VALUES(1)), test_scalar(OPS_INT64, 256)),
                   OPS_VALUE_OUT_OF_RANGE, "other is 0 as uint8");
    expect_result(binary("div", row(OPS_INT32, VALUES(1, 0)), test_scalar(OPS_INT64, 0)),
                  row(OPS_FLOAT32, VALUES(INFINITY, NAN)));
}

TEST(shifts_past_the_width_clear_every_bit)
{
    ops_tensor *x = row(OPS_INT8, VALUES(-64, -64, -64, 64)),
               *counts = row(OPS_INT8, VALUES(1, 8, -1, 100));
    expect_result(binary("bitwise_left_shift", x, counts), row(OPS_INT8, VALUES(-128, 0, 0, 0)));
    expect_result(binary("bitwise_right_shift", x, counts), row(OPS_INT8, VALUES(-32, -1, -1, 0)));
}

TEST(a_scalar_is_rounded_to_a_half_dtype_except_in_products)
{
    ops_tensor *tenth = row(OPS_FLOAT16, VALUES(0.1));
    expect_result(binary("eq", tenth, test_scalar(OPS_FLOAT64, 0.1)), row(OPS_BOOL, VALUES(1)));
    expect_result(binary("mul", tenth, test_scalar(OPS_FLOAT64, 100000)),
                  row(OPS_FLOAT16, VALUES(10000)));
    expect_result(binary("eq", row(OPS_INT32, VALUES(2049)), row(OPS_FLOAT16, VALUES(2048))),
                  row(OPS_BOOL, VALUES(1)));
}

TEST(a_half_quotient_is_rounded_before_it_is_truncated)
{
    ops_call call = binary("div", row(OPS_BFLOAT16, VALUES(1, 1)), row(OPS_BFLOAT16, VALUES(0.1)));
    expect_result(with(call, 2, OPS_VALUE(choice, 0)), row(OPS_BFLOAT16, VALUES(9, 9)));
    call.args[1].tensor = row(OPS_BFLOAT16, VALUES(0.1, 0.1));
    expect_result(with(call, 2, OPS_VALUE(choice, 0)), row(OPS_BFLOAT16, VALUES(10, 10)));
}

TEST(a_half_quotient_is_floored_before_it_is_rounded)
{
    expect_result(binary("floor_divide", row(OPS_BFLOAT16, VALUES(20.625, -35.75)),
                         row(OPS_BFLOAT16, VALUES(0.2119140625, 0.10595703125))),
                  row(OPS_BFLOAT16, VALUES(97, -338)));
}

TEST_EACH(one_value_for_each_row_acts_as_if_repeated, 6)
{
    const char *name = (const char *[]){"add", "sub", "mul", "div", "maximum", "minimum"}[_i];
    for (ops_dtype dtype = OPS_FLOAT32; dtype <= OPS_FLOAT64; dtype++) {
        ops_tensor *full = test_random_tensor(dtype, SHAPE(3, 50, 37));
        ops_tensor *column = test_random_tensor(OPS_FLOAT32, SHAPE(50, 1));
        ops_tensor *repeated = test_tensor(OPS_FLOAT32, SHAPE(50, 37), VALUES(0));
        for (int i = 0; i < 50 * 37; i++)
            ((float *)repeated->data)[i] = ((float *)column->data)[i / 37];
        expect_result(binary(name, full, column), test_run(binary(name, full, repeated)));
        expect_result(binary(name, column, full), test_run(binary(name, repeated, full)));
    }
}

TEST_EACH(a_briefly_repeated_row_acts_as_if_copied, 3)
{
    const char *name = (const char *[]){"sub", "div", "atan2"}[_i];
    for (ops_dtype dtype = OPS_FLOAT32; dtype <= OPS_FLOAT64; dtype++) {
        ops_tensor *full = test_random_tensor(dtype, SHAPE(4, 5, 67));
        ops_tensor *rows = test_random_tensor(dtype, SHAPE(4, 1, 67));
        ops_tensor *repeated = test_tensor(dtype, SHAPE(4, 5, 67), VALUES(0));
        for (int i = 0; i < 4 * 5; i++)
            memcpy(test_element(repeated, i * 67), test_element(rows, i / 5 * 67),
                   67 * ops_dtype_size(dtype));
        expect_result(binary(name, full, rows), test_run(binary(name, full, repeated)));
        expect_result(binary(name, rows, full), test_run(binary(name, repeated, full)));
    }
}

TEST_EACH(direct_half_loops_agree_with_float32, 2)
{
    enum { COUNT = 2003 };
    ops_dtype dtype = _i ? OPS_BFLOAT16 : OPS_FLOAT16;
    const void *halves[] = {test_random_tensor(dtype, SHAPE(COUNT))->data,
                            test_random_tensor(dtype, SHAPE(COUNT))->data};
    static float x[COUNT], y[COUNT], wide[COUNT], constants[OPS_LOOP_CONSTANTS] = {1.3F, -0.7F};
    ops_cast(x, OPS_FLOAT32, halves[0], dtype, COUNT);
    ops_cast(y, OPS_FLOAT32, halves[1], dtype, COUNT);
    ops_tensor *got = test_tensor(dtype, SHAPE(COUNT), VALUES(0)),
               *want = test_tensor(dtype, SHAPE(COUNT), VALUES(0));
    for (ops_loop loop = 0; loop < OPS_LOOP_COUNT; loop++) {
        if (!ops_find_half_loop(loop, dtype))
            continue;
        ops_find_half_loop(loop, dtype)(got->data, halves, COUNT, constants);
        ops_find_loop(loop, OPS_FLOAT32)(wide, (const void *[]){x, y}, COUNT, constants);
        ops_cast(want->data, dtype, wide, OPS_FLOAT32, COUNT);
        expect_same(got, want);
    }
}

TEST(bools_stay_zero_or_one)
{
    ops_tensor *x = row(OPS_BOOL, VALUES(0, 1, 1)), *y = row(OPS_BOOL, VALUES(1, 0, 1));
    expect_result(binary("add", x, y), row(OPS_BOOL, VALUES(1, 1, 1)));
    expect_result((ops_call){ops_find("bitwise_not"), {ops_input(x)}},
                  row(OPS_BOOL, VALUES(1, 0, 0)));
    expect_result(binary("logical_xor", row(OPS_FLOAT32, VALUES(NAN, -0.0, 0.5)), y),
                  row(OPS_BOOL, VALUES(0, 0, 0)));
}

TEST(a_bound_past_the_dtype_limits_nothing)
{
    ops_tensor *input = row(OPS_UINT8, VALUES(0, 5, 255));
    ops_value low = ops_input(test_scalar(OPS_INT64, -1)),
              high = ops_input(test_scalar(OPS_INT64, 300));
    expect_result((ops_call){ops_find("clamp"), {ops_input(input), low, high}}, input);
    expect_result((ops_call){ops_find("hardtanh"), {ops_input(input)}},
                  row(OPS_UINT8, VALUES(0, 1, 1)));
    expect_refusal((ops_call){ops_find("clamp"), {ops_input(input), low, low}},
                   OPS_VALUE_OUT_OF_RANGE, "max is -1");
}

TEST(clamp_takes_either_bound_as_a_scalar_or_a_tensor)
{
    ops_call call = {ops_find("clamp"), {ops_input(row(OPS_FLOAT32, VALUES(-2, -0.0, 3, NAN)))}};
    ops_value zero = ops_input(test_scalar(OPS_INT64, 0)),
              nan = ops_input(test_scalar(OPS_FLOAT64, NAN));
    expect_result(with(call, 1, zero), row(OPS_FLOAT32, VALUES(0, -0.0, 3, NAN)));
    expect_result(with(call, 2, ops_input(row(OPS_FLOAT32, VALUES(1)))),
                  row(OPS_FLOAT32, VALUES(-2, -0.0, 1, NAN)));
    expect_result(with(with(call, 1, zero), 2, nan), row(OPS_FLOAT32, VALUES(NAN, NAN, NAN, NAN)));
    expect_refusal(call, OPS_MISSING_ARGUMENT, "min, max or both");
    expect_result(binary("clamp", row(OPS_UINT64, VALUES(1, 0x1p63)), test_scalar(OPS_INT64, 5)),
                  row(OPS_UINT64, VALUES(5, 0x1p63)));
    expect_refusal(binary("clamp", row(OPS_INT8, VALUES(1)), test_scalar(OPS_INT64, 300)),
                   OPS_VALUE_OUT_OF_RANGE, "min is 300");
}

TEST(quantization_rounds_ties_to_even_and_saturates)
{
    ops_tensor *values = row(OPS_FLOAT32, VALUES(0.25, 0.75, -1e30, INFINITY));
    ops_call call = {
        ops_find("quantize_per_tensor"),
        {ops_input(values), ops_real(0.5), ops_int(1), [5] = OPS_VALUE(dtype, OPS_INT8)}};
    expect_result(call, row(OPS_INT8, VALUES(1, 3, -128, 127)));
    expect_result(with(call, 5, OPS_VALUE(dtype, OPS_INT32)),
                  row(OPS_INT32, VALUES(1, 3, INT32_MIN, INT32_MAX)));
    expect_refusal(with(call, 1, ops_real(0)), OPS_INVALID_ARGUMENT, "scale is 0");
    expect_refusal(with(call, 2, ops_int(128)), OPS_INVALID_ARGUMENT, "zero_point is 128");
    expect_refusal(with(call, 5, OPS_VALUE(dtype, OPS_FLOAT32)), OPS_INVALID_DTYPE,
                   "dtype is float32");
}

TEST(wrong_arguments_are_explained)
{
    ops_tensor *integers = row(OPS_INT32, VALUES(1, 2)), *truths = row(OPS_BOOL, VALUES(1, 0));
    expect_refusal(
        with(binary("add", integers, integers), 2, OPS_VALUE(scalar, ops_real_scalar(0.5))),
        OPS_INVALID_ARGUMENT, "alpha is the float 0.5");
    expect_refusal(binary("pow", integers, test_scalar(OPS_INT64, -1)), OPS_VALUE_OUT_OF_RANGE,
                   "negative power");
    expect_refusal(binary("pow", truths, truths), OPS_INVALID_DTYPE, "both inputs are bool");
    expect_refusal(binary("mul", integers, row(OPS_INT32, VALUES(1, 2, 3))), OPS_INVALID_SHAPE,
                   "[3]");
    expect_refusal(binary("prelu", test_tensor(OPS_FLOAT32, SHAPE(1, 3), VALUES(1)),
                          row(OPS_FLOAT32, VALUES(1, 2))),
                   OPS_INVALID_SHAPE, "3 channels");
}

TEST(a_free_layout_stays_channels_last)
{
    static ops_output outputs[OPS_MAX_OUTPUTS];
    ops_tensor image = {
        .dtype = OPS_FLOAT32, .rank = 4, .shape = {2, 3, 4, 5}, .strides = {60, 1, 15, 3}};
    ops_call call = binary("add", test_tensor(OPS_FLOAT32, SHAPE(3, 1, 1), VALUES(1)), &image);
    call.outputs = outputs;
    call.free_layout = true;
    ck_assert(ops_infer(&call));
    ck_assert_mem_eq(outputs[0].tensor.strides, image.strides, 4 * sizeof(int64_t));
}
