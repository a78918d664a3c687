#include <math.h>
#include <string.h>

#include "tests/ops/arguments.h"

enum { NEAREST, NEAREST_EXACT, AREA, LINEAR, BILINEAR, TRILINEAR, BICUBIC };

/* The same values, with dim 1 innermost in memory. */
static ops_tensor *channels_last(const ops_tensor *images)
{
    ops_tensor *turned =
        test_tensor(images->dtype, (ops_ints){images->shape, images->rank}, VALUES(0));
    int64_t stride = turned->shape[1];
    for (int dim = turned->rank - 1; dim > 1; stride *= turned->shape[dim--])
        turned->strides[dim] = stride;
    turned->strides[1] = 1;
    ck_assert(ops_copy(&(ops_call){.threads = 1}, turned, images));
    return turned;
}

static ops_tensor *random_images(ops_dtype dtype)
{
    int64_t channels = test_random() % 3 ? test_between(1, 20) : test_between(60, 70);
    return test_random_tensor(dtype, SHAPE(test_between(1, 2), channels, test_between(3, 6),
                                           test_between(3, channels > 20 ? 6 : 75)));
}

/* The call gives `want` whatever the input's layout, and keeps channels-last if it may. */
static void expect_in_any_layout(ops_call call, const ops_tensor *const *want, int count)
{
    ops_tensor *images = (ops_tensor *)call.args[0].tensor;
    call.args[0].tensor = test_restride(images);
    expect_results(call, want, count);
    call.args[0].tensor = channels_last(images);
    call.free_layout = true;
    expect_results(call, want, count);
    EXPECT(images->shape[1] == 1 || test_run(call)->strides[1] == 1, "%s lost the layout",
           call.op->name);
}

typedef struct {
    int64_t first, end, step;
} range;

typedef range window_fn(const ops_call *call, int dim, int64_t at);

static range fixed_window(const ops_call *call, int dim, int64_t at)
{
    int64_t step = call->op == ops_find("max_pool2d") ? call->args[4].ints.at[dim] : 1;
    int64_t first = at * call->args[2].ints.at[dim] - call->args[3].ints.at[dim];
    int64_t end = first + (call->args[1].ints.at[dim] - 1) * step + 1;
    while (first < 0)
        first += step;
    return (range){first, ops_min(end, call->args[0].tensor->shape[2 + dim]), step};
}

static range adaptive_window(const ops_call *call, int dim, int64_t at)
{
    int64_t length = call->args[0].tensor->shape[2 + dim], count = call->args[1].ints.at[dim];
    return (range){at * length / count, ops_divide_up((at + 1) * length, count), 1};
}

/* Fills one element of the maxima and their indices, or with no `indices`, of the float32 means. */
static void pool_window(const ops_call *call, window_fn *window, int64_t position,
                        ops_tensor *values, ops_tensor *indices)
{
    const ops_tensor *input = call->args[0].tensor;
    int64_t at[4], width = input->shape[3];
    test_index_of(values, position, at);
    range rows = window(call, 0, at[2]), columns = window(call, 1, at[3]);
    int64_t plane = (at[0] * input->shape[1] + at[1]) * input->shape[2] * width;
    int64_t best = rows.first * width + columns.first;
    float sum = 0;
    int count = 0;
    for (int64_t y = rows.first; y < rows.end; y += rows.step) {
        for (int64_t x = columns.first; x < columns.end; x += columns.step, count++) {
            double value = test_real(input, plane + y * width + x);
            sum += (float)value;
            if (isnan(value) || value > test_real(input, plane + best))
                best = y * width + x;
        }
    }
    if (indices) {
        ((int64_t *)indices->data)[position] = best;
        memcpy(test_element(values, position), test_element(input, plane + best),
               ops_dtype_size(input->dtype));
    } else {
        ((float *)values->data)[position] = sum / count;
    }
}

/* `return_indices` is the place of that flag, or 0 for an average. */
static void compare_with_plain_loop(ops_call call, window_fn *window, int return_indices)
{
    const ops_tensor *got = test_run(call);
    ops_tensor *values = test_tensor(got->dtype, (ops_ints){got->shape, 4}, VALUES(0));
    ops_tensor *indices = test_tensor(OPS_INT64, (ops_ints){got->shape, 4}, VALUES(0));
    for (int64_t i = 0; i < ops_element_count(values); i++)
        pool_window(&call, window, i, values, return_indices ? indices : nullptr);
    bool both = return_indices && test_random() % 2;
    if (both)
        call.args[return_indices] = ops_flag(true);
    expect_in_any_layout(call, (const ops_tensor *[]){values, indices}, 1 + both);
}

TEST(pools_as_a_plain_loop_does)
{
    for (int round = 0; round < 100; round++) {
        ops_value kernel = ops_int_list(test_between(2, 3), test_between(2, 3));
        ops_value stride = ops_int_list(test_between(1, 2), test_between(1, 3));
        ops_value padding = ops_int_list(test_between(0, 1), 1), ceil_mode = ops_flag(round % 2);
        ops_value sizes = ops_int_list(test_between(1, 7), test_between(2, 30));
        ops_value any = ops_input(random_images(test_random_dtype(OPS_FLOATS | OPS_SIGNED)));
        ops_value floats = ops_input(random_images(OPS_FLOAT32));
        compare_with_plain_loop(CALL("max_pool2d", any, kernel, stride, padding,
                                     ops_int_list(1, test_between(1, 2)), ceil_mode),
                                fixed_window, 6);
        compare_with_plain_loop(
            CALL("avg_pool2d", floats, kernel, stride, padding, ceil_mode, ops_flag(false)),
            fixed_window, 0);
        compare_with_plain_loop(CALL("adaptive_max_pool2d", floats, sizes), adaptive_window, 2);
        compare_with_plain_loop(CALL("adaptive_avg_pool2d", floats, sizes), adaptive_window, 0);
    }
}

TEST(a_window_of_only_padding_gives_the_lowest_value)
{
    ops_tensor *pixel = test_tensor(OPS_INT8, SHAPE(1, 1, 1), VALUES(7));
    expect_result(CALL("max_pool2d", ops_input(pixel), ops_int_list(2), ops_int_list(1),
                       ops_int_list(1), ops_int_list(2)),
                  test_tensor(OPS_INT8, SHAPE(1, 1, 1), VALUES(-128)));
}

TEST(a_huge_window_costs_only_what_it_covers)
{
    ops_value input = ops_input(test_tensor(OPS_FLOAT32, SHAPE(1, 2, 2), VALUES(1, 4, 2, 5)));
    ops_value kernel = ops_int_list(INT64_MAX), padding = ops_int_list(INT64_MAX / 2);
    expect_result(CALL("max_pool2d", input, kernel, ops_int_list(1), padding),
                  test_tensor(OPS_FLOAT32, SHAPE(1, 2, 2), VALUES(5)));
    expect_result(
        CALL("avg_pool2d", input, kernel, kernel, padding, ops_flag(false), ops_flag(false)),
        test_tensor(OPS_FLOAT32, SHAPE(1, 1, 1), VALUES(3)));
}

TEST(the_mean_of_a_long_channel_keeps_its_precision)
{
    ops_tensor *images = test_tensor(OPS_FLOAT32, SHAPE(1, 2, 1000, 1000), VALUES(0.1));
    const ops_tensor *means =
        test_run(CALL("adaptive_avg_pool2d", ops_input(images), ops_int_list(1)));
    ck_assert_double_eq_tol(test_real(means, 1), 0.1, 1e-7);
}

static ops_call resize(const ops_tensor *images, ops_value size, int mode)
{
    return CALL("interpolate", ops_input(images), size, [3] = OPS_VALUE(choice, mode));
}

TEST(resizes)
{
    ops_tensor *square = test_tensor(OPS_FLOAT32, SHAPE(1, 1, 2, 2), VALUES(0, 4, 8, 12));
    expect_result(resize(square, ops_int_list(1, 4), NEAREST),
                  test_tensor(OPS_FLOAT32, SHAPE(1, 1, 1, 4), VALUES(0, 0, 4, 4)));
    expect_result(resize(square, ops_int_list(1, 4), BILINEAR),
                  test_tensor(OPS_FLOAT32, SHAPE(1, 1, 1, 4), VALUES(4, 5, 7, 8)));
    expect_refusal(resize(square, ops_int_list(2), LINEAR), OPS_INVALID_SHAPE,
                   "linear mode needs 3");
    expect_refusal(resize(square, ops_int_list(2, 0), NEAREST), OPS_INVALID_ARGUMENT,
                   "size[1] is 0");
}

TEST(resizing_is_the_same_in_any_layout)
{
    static const int modes[] = {NEAREST, NEAREST_EXACT, BILINEAR, BICUBIC};
    for (int round = 0; round < 80; round++) {
        ops_tensor *images = random_images(test_random_dtype(OPS_FLOATS | OPS_ONLY(OPS_UINT8)));
        ops_value size = ops_int_list(test_between(2, 9),
                                      round % 3 ? test_between(1, 40) : 2 * images->shape[3]);
        ops_call call = resize(images, size, modes[round % 4]);
        expect_in_any_layout(call, (const ops_tensor *[]){test_run(call)}, 1);
    }
}

TEST(many_narrow_images_resize_as_each_does_alone)
{
    enum { IMAGES = 19 };
    for (int round = 0; round < 20; round++) {
        int64_t height = test_between(2, 90), width = test_between(2, 8);
        ops_tensor *wholes =
            test_random_indices(OPS_INT32, SHAPE(1, IMAGES, height, width), -99, 99);
        ops_tensor *images = test_tensor(round % 2 ? OPS_FLOAT32 : OPS_FLOAT64,
                                         SHAPE(1, IMAGES, height, width), VALUES(0));
        ops_cast(images->data, images->dtype, wholes->data, OPS_INT32, ops_element_count(images));
        /* Doubling weighs by quarters, so every sum is exact. */
        ops_value size = ops_int_list(2 * height, 2 * width);
        ops_tensor *want =
            test_tensor(images->dtype, SHAPE(1, IMAGES, 2 * height, 2 * width), VALUES(0));
        for (int64_t i = 0; i < IMAGES; i++) {
            ops_tensor one = *images;
            one.shape[1] = 1;
            one.data = test_element(images, i * height * width);
            const ops_tensor *alone = test_run(resize(&one, size, BILINEAR));
            memcpy(test_element(want, i * 4 * height * width), alone->data, ops_byte_count(alone));
        }
        expect_result(resize(images, size, BILINEAR), want);
    }
}
