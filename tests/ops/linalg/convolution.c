#include "tests/ops/linalg/whole.h"

typedef struct {
    int dims;
    bool transposed;
    int64_t groups, stride[3], padding[3], dilation[3], extra[3];
    int64_t input[5], weight[5], output[5];
} geometry;

static void choose_dim(geometry *g, int dim, int64_t longest)
{
    int64_t kernel = g->weight[2 + dim] = test_between(1, 3);
    int64_t stride = g->stride[dim] = test_between(1, 3);
    g->dilation[dim] = test_between(0, 3) ? 1 : 2;
    int64_t reach = (kernel - 1) * g->dilation[dim] + 1;
    int64_t padding = g->padding[dim] = test_between(0, test_between(0, 5) ? reach / 2 : 3);
    int64_t in = g->input[2 + dim] =
        test_between(0, longest) + (g->transposed ? 2 * padding + 1 : reach);
    g->extra[dim] = g->transposed ? test_between(0, stride - 1) : 0;
    g->output[2 + dim] = g->transposed ? (in - 1) * stride + reach + g->extra[dim] - 2 * padding
                                       : (in + 2 * padding - reach) / stride + 1;
}

static geometry random_geometry(void)
{
    static const int64_t channels[] = {1, 3, 8, 16, 19}, longest[] = {0, 700, 22, 5};
    geometry g = {(int)test_between(1, 3), test_between(0, 4) == 0, 1};
    int64_t in = channels[test_between(0, 4)], out = channels[test_between(0, 4)];
    if (test_between(0, 2) == 0) {
        bool depthwise = test_between(0, 1);
        g.groups = depthwise ? test_between(2, 40) : 2;
        in = depthwise ? 1 : in;
        out = depthwise ? 1 : out;
    }
    g.input[0] = g.output[0] = test_between(1, 2);
    g.input[1] = in * g.groups;
    g.output[1] = out * g.groups;
    g.weight[0] = g.transposed ? g.input[1] : g.output[1];
    g.weight[1] = g.transposed ? out : in;
    for (int dim = 0; dim < g.dims; dim++)
        choose_dim(&g, dim, longest[g.dims]);
    return g;
}

/* Where a tap at a position falls in a channel of `wide`, or -1. */
static int64_t place_of(const geometry *g, const ops_tensor *narrow, const ops_tensor *wide,
                        int64_t position, int64_t tap)
{
    int64_t place = 0;
    for (int dim = g->dims - 1; dim >= 0; dim--) {
        int64_t at = position % narrow->shape[2 + dim] * g->stride[dim] - g->padding[dim] +
                     tap % g->weight[2 + dim] * g->dilation[dim];
        if (at < 0 || at >= wide->shape[2 + dim])
            return -1;
        place += at * wide->strides[2 + dim];
        position /= narrow->shape[2 + dim];
        tap /= g->weight[2 + dim];
    }
    return place;
}

static void convolve(const geometry *g, ops_tensor *output, const ops_tensor *input,
                     const ops_tensor *weight)
{
    const ops_tensor *narrow = g->transposed ? input : output,
                     *wide = g->transposed ? output : input;
    const int64_t *values = test_wholes(input), *weights = test_wholes(weight);
    int64_t *sums = output->data, taps = weight->strides[1], positions = narrow->strides[1];
    for (int64_t at = 0; at < g->input[0] * positions * taps; at++) {
        int64_t image = at / taps / positions, position = at / taps % positions, tap = at % taps;
        int64_t place = place_of(g, narrow, wide, position, tap);
        for (int64_t row = 0; place >= 0 && row < g->weight[0]; row++) {
            int64_t first = row / (g->weight[0] / g->groups) * g->weight[1];
            for (int64_t column = 0; column < g->weight[1]; column++) {
                int64_t near = image * narrow->strides[0] + row * positions + position;
                int64_t far =
                    image * wide->strides[0] + (first + column) * wide->strides[1] + place;
                sums[g->transposed ? far : near] +=
                    values[g->transposed ? near : far] *
                    weights[(row * g->weight[1] + column) * taps + tap];
            }
        }
    }
}

static void compare_with_definition(geometry g, ops_dtype dtype, bool has_bias)
{
    int rank = g.dims + 2;
    ops_tensor *input = test_whole_tensor(dtype, (ops_ints){g.input, rank});
    ops_tensor *weight = test_whole_tensor(dtype, (ops_ints){g.weight, rank});
    ops_tensor *bias = has_bias ? test_whole_tensor(dtype, SHAPE(g.output[1])) : nullptr;
    ops_tensor *want = test_tensor(OPS_INT64, (ops_ints){g.output, rank}, VALUES(0));
    const int64_t *biases = bias ? test_wholes(bias) : nullptr;
    for (int64_t at = 0; bias && at < ops_element_count(want); at++)
        ((int64_t *)want->data)[at] = biases[at / want->strides[1] % g.output[1]];
    convolve(&g, want, input, weight);
    expect_result(
        (ops_call){ops_find("convolution"),
                   {ops_input(test_restride(input)), ops_input(test_restride(weight)),
                    bias ? ops_input(bias) : (ops_value){}, OPS_VALUE(ints, {g.stride, g.dims}),
                    OPS_VALUE(ints, {g.padding, g.dims}), OPS_VALUE(ints, {g.dilation, g.dims}),
                    ops_flag(g.transposed), OPS_VALUE(ints, {g.extra, g.dims}), ops_int(g.groups)}},
        test_cast(want, dtype));
}

TEST(convolution_matches_the_definition)
{
    for (int round = 0; round < 250; round++)
        compare_with_definition(random_geometry(), round % 2 ? OPS_FLOAT32 : test_product_dtype(),
                                round % 3);
}

TEST(large_planes_are_convolved_in_bands)
{
    for (int round = 0; round < 40; round++) {
        geometry g = {2, false, 3, .input = {2, 3}, .output = {2, 3}, .weight = {3, 1}};
        choose_dim(&g, 0, 150);
        choose_dim(&g, 1, 150);
        compare_with_definition(g, round % 4 ? OPS_FLOAT32 : OPS_FLOAT64, round % 3);
    }
}

TEST(convolutions_name_what_is_wrong)
{
    const ops_op *op = ops_find("conv2d");
    ops_value image = ops_input(test_tensor(OPS_FLOAT32, SHAPE(1, 4, 2, 2), VALUES(1)));
    ops_value wide = ops_input(test_tensor(OPS_FLOAT32, SHAPE(2, 4, 3, 3), VALUES(1)));
    ops_value thin = ops_input(test_tensor(OPS_FLOAT32, SHAPE(2, 3, 1, 1), VALUES(1)));
    expect_refusal((ops_call){op, {image, thin}}, OPS_INVALID_SHAPE, "has 4 channels");
    expect_refusal((ops_call){op, {image, wide}}, OPS_INVALID_SHAPE, "the kernel spans 3");
    expect_refusal((ops_call){op, {image, wide, [3] = ops_int_list(0)}}, OPS_INVALID_ARGUMENT,
                   "stride is [0]");
    expect_refusal((ops_call){op, {image, wide, [4] = ops_int_list(1, 1, 1)}}, OPS_INVALID_ARGUMENT,
                   "2 spatial dims");
    expect_refusal((ops_call){op, {image, wide, [4] = ops_int_list(INT32_MAX)}}, OPS_TOO_LARGE, "");
    expect_refusal((ops_call){op, {image, wide, [6] = ops_int(3)}}, OPS_INVALID_ARGUMENT,
                   "groups is 3");
}

TEST_EACH(a_large_convolution_stops_at_its_deadline, 2)
{
    ops_dtype dtype = _i ? OPS_FLOAT64 : OPS_FLOAT32;
    ops_value images = ops_input(test_tensor(dtype, SHAPE(2, 16, 32, 32), VALUES(1)));
    ops_value weight = ops_input(test_tensor(dtype, SHAPE(16, 16, 3, 3), VALUES(1)));
    expect_refusal((ops_call){ops_find("conv2d"), {images, weight}, .deadline = 1}, OPS_DEADLINE,
                   "deadline");
}

TEST(same_padding_puts_an_odd_element_at_the_far_end)
{
    enum { CHANNELS = 32, SAME = 1 };
    ops_value ones = ops_input(test_tensor(OPS_FLOAT32, SHAPE(CHANNELS, CHANNELS, 2), VALUES(1)));
    for (int64_t batch = 1; batch <= 100; batch += 99) { /* by columns, then directly */
        ops_ints shape = SHAPE(batch, CHANNELS, 3);
        ops_value input = ops_input(test_tensor(OPS_FLOAT32, shape, VALUES(1, 2, 4)));
        expect_result(
            (ops_call){ops_find("conv1d"), {input, ones, [4] = ops_int_list(OPS_WORD(SAME))}},
            test_tensor(OPS_FLOAT32, shape, VALUES(3 * CHANNELS, 6 * CHANNELS, 4 * CHANNELS)));
    }
}
