#include <math.h>

#include "tests/support/tensors.h"

typedef struct {
    ops_tensor *input;
    uint32_t dims;
    ops_ints dim_list, kept_shape;
} reduction;

static reduction reduction_over(ops_tensor *input, uint32_t dims)
{
    int64_t *list = test_alloc(sizeof input->shape), *shape = test_alloc(sizeof input->shape);
    int count = 0;
    for (int dim = 0; dim < input->rank; dim++) {
        shape[dim] = dims >> dim & 1 ? 1 : input->shape[dim];
        if (dims >> dim & 1)
            list[count++] = dim;
    }
    return (reduction){input, dims, {list, count}, {shape, input->rank}};
}

/* Where the element at `position` goes among the results, and its place among that result's. */
static void locate(const reduction *task, int64_t position, int64_t *result, int64_t *place)
{
    int64_t index[OPS_MAX_RANK];
    test_index_of(task->input, position, index);
    *result = *place = 0;
    for (int dim = 0; dim < task->input->rank; dim++) {
        int64_t *part = task->dims >> dim & 1 ? place : result;
        *part = *part * task->input->shape[dim] + index[dim];
    }
}

static ops_tensor *converted(const ops_tensor *from, ops_dtype dtype)
{
    ops_tensor *to = test_tensor(dtype, (ops_ints){from->shape, from->rank}, VALUES(0));
    ops_cast(to->data, dtype, from->data, from->dtype, ops_element_count(from));
    return to;
}

static ops_call call_of(const char *name, const reduction *task)
{
    return (ops_call){
        ops_find(name),
        {ops_input(test_restride(task->input)), OPS_VALUE(ints, task->dim_list), ops_flag(true)}};
}

/* Now and then, large enough for several tiles or for parts. */
static ops_ints random_shape(int round)
{
    static const int64_t large[][3] = {
        {3, 1, 100003}, {100003, 1, 3}, {2, 140, 1100}, {70, 2000, 2}};
    return round < 8 ? (ops_ints){large[round / 2], 3}
                     : test_random_shape((int)test_between(1, 4), 3000);
}

static uint32_t random_dims(int rank)
{
    return (uint32_t)test_between(1, (1 << rank) - 1);
}

/* Small whole numbers add up exactly in any order. */
static void check_sums(ops_ints shape, ops_dtype dtype, uint32_t dims)
{
    ops_tensor *input = converted(test_random_indices(OPS_INT64, shape, 0, 9), dtype);
    reduction task = reduction_over(input, dims);
    ops_tensor *sums = test_tensor(OPS_INT64, task.kept_shape, VALUES(0));
    for (int64_t i = 0, result, place; i < ops_element_count(input); i++) {
        locate(&task, i, &result, &place);
        ((int64_t *)sums->data)[result] += (int64_t)test_real(input, i);
    }
    expect_result(call_of("sum", &task),
                  converted(sums, ops_dtype_in(dtype, OPS_FLOATS) ? dtype : OPS_INT64));
    expect_result(call_of("any", &task),
                  converted(converted(sums, OPS_BOOL), dtype == OPS_UINT8 ? OPS_UINT8 : OPS_BOOL));
}

TEST(sums_take_each_element_once)
{
    for (int round = 0; round < 300; round++) {
        ops_ints shape = random_shape(round);
        check_sums(shape, test_random_dtype(OPS_ALL_DTYPES), random_dims(shape.count));
    }
    for (int round = 0; round < 60; round++)
        check_sums(SHAPE(test_between(2, 70), round < 6 ? 1100 : test_between(30, 99)),
                   round % 2 ? OPS_FLOAT16 : OPS_BFLOAT16, 1);
}

static bool beats(const ops_tensor *input, int64_t position, int64_t best, bool largest)
{
    double a = test_real(input, position), b = test_real(input, best);
    if (isnan(a) || isnan(b))
        return !isnan(b);
    if (a != b)
        return (a > b) == largest;
    if (ops_dtype_in(input->dtype, OPS_FLOATS))
        return false;
    int64_t difference =
        (int64_t)((uint64_t)test_integer(input, position) - (uint64_t)test_integer(input, best));
    return largest ? difference > 0 : difference < 0;
}

static ops_tensor *first_extremes(const reduction *task, bool largest, ops_tensor *values)
{
    ops_tensor *indices = test_tensor(OPS_INT64, task->kept_shape, VALUES(0));
    int64_t *best = test_alloc(ops_byte_count(indices));
    for (int64_t i = 0, result, place; i < ops_element_count(task->input); i++) {
        locate(task, i, &result, &place);
        if (place && !beats(task->input, i, best[result], largest))
            continue;
        best[result] = i;
        ((int64_t *)indices->data)[result] = place;
        ops_cast(test_element(values, result), values->dtype, test_element(task->input, i),
                 values->dtype, 1);
    }
    return indices;
}

TEST(extremes_are_the_first_best_or_the_first_nan)
{
    for (int round = 0; round < 400; round++) {
        ops_ints shape = random_shape(round);
        ops_dtype dtype = test_random_dtype(OPS_ALL_DTYPES);
        ops_tensor *input = round % 2
                                ? test_random_tensor(dtype, shape)
                                : converted(test_random_indices(OPS_INT64, shape, 1, 60000), dtype);
        if (!ops_element_count(input))
            continue;
        bool largest = test_between(0, 1), whole = test_between(0, 3) == 0;
        int dim = (int)test_between(0, shape.count - 1);
        reduction task = reduction_over(input, whole ? (1U << shape.count) - 1 : 1U << dim);
        ops_tensor *values = test_tensor(dtype, task.kept_shape, VALUES(0));
        const ops_tensor *want[] = {values, first_extremes(&task, largest, values)};

        ops_call call = call_of(largest ? "argmax" : "argmin", &task);
        call.args[1] = whole ? (ops_value){} : ops_int(dim);
        expect_result(call, want[1]);
        call.op = ops_find(largest ? "max" : "min");
        if (!whole)
            expect_results(call, want, 2);
    }
}

TEST(running_sums_restart_on_each_line)
{
    for (int round = 0; round < 150; round++) {
        ops_ints shape = random_shape(round + 4);
        ops_tensor *sums = test_random_indices(OPS_INT64, shape, 0, 9);
        ops_dtype dtype = test_random_dtype(OPS_NUMBERS);
        ops_tensor *input = converted(sums, dtype);
        int dim = (int)test_between(0, shape.count - 1);
        for (int64_t i = 0; i < ops_element_count(sums); i++)
            if (i / sums->strides[dim] % shape.at[dim])
                ((int64_t *)sums->data)[i] += ((int64_t *)sums->data)[i - sums->strides[dim]];
        expect_result(
            (ops_call){ops_find("cumsum"), {ops_input(test_restride(input)), ops_int(dim)}},
            converted(sums, ops_dtype_in(dtype, OPS_FLOATS) ? dtype : OPS_INT64));
    }
}

static ops_tensor *random_fractions(ops_dtype dtype, ops_ints shape, double offset)
{
    ops_tensor *tensor = test_tensor(OPS_FLOAT64, shape, VALUES(0));
    for (int64_t i = 0; i < ops_element_count(tensor); i++)
        ((double *)tensor->data)[i] = offset + (double)test_random() * 0x1p-64;
    return converted(tensor, dtype);
}

TEST_EACH(rounding_is_the_same_on_any_instruction_set_and_threads, 5)
{
    const char *name = (const char *[]){"sum", "mean", "prod", "var", "vector_norm"}[_i];
    for (int round = 0; round < 40; round++) {
        ops_ints shape = random_shape(round);
        reduction task =
            reduction_over(random_fractions(round % 2 ? OPS_FLOAT32 : OPS_FLOAT64, shape, 0.55),
                           random_dims(shape.count));
        ops_call call = {ops_find(name), {ops_input(task.input)}};
        call.args[_i == 4 ? 2 : 1] = OPS_VALUE(ints, task.dim_list);
        expect_result(call, test_run(call));
    }
}

TEST_EACH(long_float32_sums_stay_accurate, 2)
{
    enum { LENGTH = 1 << 21 };
    ops_tensor *input =
        test_tensor(OPS_FLOAT32, _i ? SHAPE(2, LENGTH) : SHAPE(LENGTH, 2), VALUES(0.1));
    const ops_tensor *sums =
        test_run((ops_call){ops_find("sum"), {ops_input(input), ops_int_list(_i)}});
    ck_assert_double_eq_tol(test_real(sums, 1) / (LENGTH * (double)0.1F), 1, 4e-7);
}

TEST(variance_keeps_its_digits_far_from_zero)
{
    ops_tensor *input = test_tensor(OPS_FLOAT32, SHAPE(4000), VALUES(1e7, 1e7 + 1));
    expect_result((ops_call){ops_find("var"), {ops_input(input), [2] = ops_real(0)}},
                  test_tensor(OPS_FLOAT32, RANK_0, VALUES(0.25)));
}

TEST(no_elements_give_the_identity_or_an_error)
{
    ops_tensor *empty = test_tensor(OPS_FLOAT32, SHAPE(2, 0), VALUES(0));
    const char *names[] = {"sum", "prod", "mean", "std"};
    const double results[] = {0, 1, NAN, NAN};
    for (int i = 0; i < OPS_LENGTH(names); i++)
        expect_result((ops_call){ops_find(names[i]), {ops_input(empty), ops_int_list(1)}},
                      test_tensor(OPS_FLOAT32, SHAPE(2), VALUES(results[i])));
    expect_refusal((ops_call){ops_find("amax"), {ops_input(empty)}}, OPS_INVALID_SHAPE,
                   "dim 1 of input has size 0");
    expect_refusal((ops_call){ops_find("sum"), {ops_input(empty), ops_int_list(1, -1)}},
                   OPS_INVALID_ARGUMENT, "dim 1 twice");
}

TEST(channels_last_input_is_read_in_place)
{
    static ops_output outputs[OPS_MAX_OUTPUTS];
    ops_tensor image = {
        .dtype = OPS_FLOAT32, .rank = 4, .shape = {2, 64, 7, 7}, .strides = {3136, 1, 448, 64}};
    ops_call call = {ops_find("mean"), {ops_input(&image), ops_int_list(2, 3)}, .outputs = outputs};
    ck_assert(ops_infer(&call));
    ck_assert_uint_eq(call.scratch_size, 0);
}
