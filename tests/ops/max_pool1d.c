#include <math.h>
#include <string.h>

#include "tests/support/tensors.h"

typedef struct {
    int64_t kernel, stride, padding, dilation;
    bool ceil_mode;
} geometry;

static ops_call pool(const ops_tensor *input, geometry g, bool indices)
{
    int64_t *sizes = memcpy(test_alloc(sizeof g), &g, sizeof g);
    ops_call call = {ops_find("max_pool1d"),
                     {ops_input(input), [5] = ops_flag(g.ceil_mode), ops_flag(indices)}};
    for (int i = 0; i < 4; i++)
        call.args[1 + i] = OPS_VALUE(ints, {sizes + i, 1});
    return call;
}

static ops_tensor *row(ops_dtype dtype, ops_reals values)
{
    return test_tensor(dtype, SHAPE(1, values.count), values);
}

static void expect_pooled(const ops_tensor *input, geometry g, const ops_tensor *values,
                          const ops_tensor *indices)
{
    expect_result(pool(input, g, false), values);
    expect_results(pool(input, g, true), (const ops_tensor *[]){values, indices}, 2);
}

TEST(the_first_of_equals_and_the_last_nan_win)
{
    expect_pooled(row(OPS_FLOAT32, VALUES(-0.0, 0.0, -1, 0.0, -0.0, -1, NAN, NAN, INFINITY)),
                  (geometry){3, 3, 0, 1}, row(OPS_FLOAT32, VALUES(-0.0, 0.0, NAN)),
                  row(OPS_INT64, VALUES(0, 3, 7)));
}

TEST(padding_never_wins)
{
    expect_pooled(row(OPS_INT8, VALUES(-128, -7, -3)), (geometry){2, 2, 1, 1},
                  row(OPS_INT8, VALUES(-128, -3)), row(OPS_INT64, VALUES(0, 2)));
    expect_pooled(row(OPS_INT16, VALUES(5)), (geometry){2, 1, 1, 2}, row(OPS_INT16, VALUES(-32768)),
                  row(OPS_INT64, VALUES(1)));
}

TEST(a_huge_window_costs_no_more_than_the_input)
{
    int64_t huge = (int64_t)1 << 62;
    ops_tensor *input = row(OPS_FLOAT32, VALUES(1, 3, 2));
    expect_pooled(input, (geometry){huge, 1, huge / 2, 1}, row(OPS_FLOAT32, VALUES(3, 3, 3, 3)),
                  row(OPS_INT64, VALUES(1, 1, 1, 1)));
    expect_pooled(input, (geometry){huge, huge / 2, huge / 2, 1, true},
                  row(OPS_FLOAT32, VALUES(3, 3)), row(OPS_INT64, VALUES(1, 1)));
    expect_pooled(input, (geometry){2, INT64_MAX, 0, INT64_MAX, true}, row(OPS_FLOAT32, VALUES(1)),
                  row(OPS_INT64, VALUES(0)));

    ops_tensor large = ops_tensor_of(OPS_FLOAT32, 2, (int64_t[]){1, 1000000}, nullptr);
    ops_output outputs[OPS_MAX_OUTPUTS];
    ops_call narrow = pool(&large, (geometry){100, 1, 0, 1}, false),
             wide = pool(&large, (geometry){100000, 1, 0, 1}, false);
    narrow.outputs = wide.outputs = outputs;
    ck_assert(ops_infer(&narrow) && ops_infer(&wide));
    ck_assert_int_lt(wide.cost, 2 * narrow.cost);
}

TEST(an_empty_batch_is_fine)
{
    ops_tensor *empty = test_tensor(OPS_FLOAT32, SHAPE(0, 4, INT64_MAX), VALUES(0));
    expect_result(pool(empty, (geometry){2, 1, 0, 1}, false),
                  test_tensor(OPS_FLOAT32, SHAPE(0, 4, INT64_MAX - 1), VALUES(0)));
    expect_refusal(pool(empty, (geometry){2, 1, 1, 1}, false), OPS_TOO_LARGE, "padding");
}

TEST(refuses_bad_geometry)
{
    ops_tensor *input = row(OPS_FLOAT32, VALUES(1, 2, 3));
    expect_refusal(pool(input, (geometry){0, 1, 0, 1}, false), OPS_INVALID_ARGUMENT,
                   "kernel_size is 0");
    expect_refusal(pool(input, (geometry){2, 0, 0, 1}, false), OPS_INVALID_ARGUMENT, "stride is 0");
    expect_refusal(pool(input, (geometry){2, 1, -1, 1}, false), OPS_INVALID_ARGUMENT,
                   "padding is -1");
    expect_refusal(pool(input, (geometry){2, 1, 0, 0}, false), OPS_INVALID_ARGUMENT,
                   "dilation is 0");
    expect_refusal(pool(input, (geometry){3, 1, 2, 2}, false), OPS_INVALID_ARGUMENT,
                   "half of kernel_size");
    expect_refusal(pool(input, (geometry){4, 1, 0, 1}, false), OPS_INVALID_ARGUMENT, "no window");
    expect_refusal(pool(input, (geometry){4294967297, 1, 0, 4294967296}, false),
                   OPS_INVALID_ARGUMENT, "no window");
    expect_refusal(
        pool(test_tensor(OPS_FLOAT32, SHAPE(3), VALUES(0)), (geometry){1, 1, 0, 1}, false),
        OPS_INVALID_SHAPE, "[channels, length]");
    expect_refusal(
        pool(test_tensor(OPS_FLOAT32, SHAPE(2, 0, 3), VALUES(0)), (geometry){1, 1, 0, 1}, false),
        OPS_INVALID_SHAPE, "only the batch");
}

static long double exact_value(const ops_tensor *tensor, int64_t position)
{
    if (ops_dtype_in(tensor->dtype, OPS_FLOATS))
        return test_real(tensor, position);
    int64_t integer = test_integer(tensor, position);
    return tensor->dtype == OPS_UINT64 ? (long double)(uint64_t)integer : (long double)integer;
}

static void compare_with_plain_loop(int64_t rows, int64_t length, geometry g)
{
    int64_t room =
        length + 2 * g.padding - g.dilation * (g.kernel - 1) - 1 + (g.ceil_mode ? g.stride - 1 : 0);
    if (room < 0)
        return;
    int64_t count = room / g.stride + 1;
    count -= g.ceil_mode && (count - 1) * g.stride >= length + g.padding;

    ops_dtype dtype = test_between(0, 2) ? test_random_dtype(OPS_NUMBERS) : OPS_FLOAT32;
    ops_tensor *input = test_random_tensor(dtype, SHAPE(rows, length));
    double lowest = ops_dtype_in(dtype, OPS_FLOATS) ? -INFINITY : (double)ops_dtype_min(dtype);
    ops_tensor *values = test_tensor(dtype, SHAPE(rows, count), VALUES(lowest));
    ops_tensor *indices = test_tensor(OPS_INT64, SHAPE(rows, count), VALUES(0));
    long double *exact = test_alloc((size_t)(rows * length) * sizeof *exact);
    bool *is_nan = test_alloc((size_t)(rows * length));
    for (int64_t i = 0; i < rows * length; i++) {
        exact[i] = exact_value(input, i);
        is_nan[i] = isnan(exact[i]);
    }

    for (int64_t i = 0; i < rows * count; i++) {
        int64_t line = i / count * length, at = i % count * g.stride - g.padding;
        int64_t end = ops_min(at + g.kernel * g.dilation, length);
        while (at < 0)
            at += g.dilation;
        int64_t best = at;
        for (; at < end; at += g.dilation)
            if (is_nan[line + at] ||
                (!is_nan[line + best] && exact[line + at] > exact[line + best]))
                best = at;
        ((int64_t *)indices->data)[i] = best;
        if (best < length)
            memcpy(test_element(values, i), test_element(input, line + best),
                   ops_dtype_size(dtype));
    }
    expect_pooled(test_restride(input), g, values, indices);
}

static geometry random_geometry(int64_t largest)
{
    int64_t kernel = test_between(1, largest);
    int64_t stride = (int64_t[]){1, 2, test_between(1, 5), kernel,
                                 test_between(1, 2 * largest)}[test_between(0, 4)];
    return (geometry){kernel, stride, test_between(0, 1) * test_between(0, kernel / 2),
                      test_between(0, 2) ? 1 : test_between(2, 5), test_between(0, 1)};
}

TEST(matches_a_plain_loop)
{
    for (int round = 0; round < 1500; round++)
        compare_with_plain_loop(test_between(1, 9), test_between(1, round % 3 ? 70 : 8),
                                random_geometry(9));
    for (int round = 0; round < 200; round++)
        compare_with_plain_loop(test_between(1, 3), test_between(1, 500), random_geometry(150));
}

TEST(matches_a_plain_loop_across_tiles_and_threads)
{
    for (int round = 0; round < 30; round++) {
        compare_with_plain_loop(test_between(1, 3), test_between(5000, 20000), random_geometry(7));
        compare_with_plain_loop(test_between(100, 500), 16 * test_between(1, 8),
                                random_geometry(7));
    }
}

TEST(matches_a_plain_loop_for_long_windows)
{
    for (int round = 0; round < 12; round++) {
        int64_t kernel = test_between(1100, 2500);
        compare_with_plain_loop(1, test_between(2000, 4500),
                                (geometry){kernel, test_between(1, 3), round % 2 * kernel / 2, 1});
        compare_with_plain_loop(
            2, test_between(2000, 9000),
            (geometry){test_between(34, 70), test_between(1, 3), round % 3, test_between(32, 70)});
    }
}
