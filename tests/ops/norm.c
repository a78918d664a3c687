/* Softmax and the normalisations, against their definitions. */
#include <math.h>

#include "tests/support/tensors.h"

static ops_tensor *random_values(ops_dtype dtype, ops_ints shape, double lowest, double highest)
{
    ops_tensor *tensor = test_tensor(dtype, shape, VALUES(0));
    for (int64_t i = 0; i < ops_element_count(tensor); i++) {
        double value = lowest + (highest - lowest) * (double)test_random() * 0x1p-64;
        ops_cast(test_element(tensor, i), dtype, &value, OPS_FLOAT64, 1);
    }
    return tensor;
}

static ops_tensor *random_input(int round, int least_rank)
{
    ops_ints shape = round == 0   ? SHAPE(3, 5, 2100)
                     : round == 1 ? SHAPE(2, 2100, 3)
                                  : test_random_shape((int)test_between(least_rank, 4), 3000);
    ops_tensor *input = random_values(test_random_dtype(OPS_FLOATS), shape, -6, 10);
    if (round % 4 != 3 || input->rank < 3)
        return test_restride(input);
    for (int dim = 2; dim < input->rank; dim++) /* channels-last */
        input->strides[dim] *= input->shape[1];
    input->strides[1] = 1;
    return input;
}

/* Errors are measured against `want`'s size plus `floor`. */
static void expect_close(ops_call call, const double *want, double floor)
{
    static const double tolerances[] = {
        [OPS_FLOAT16] = 1e-3, [OPS_BFLOAT16] = 8e-3, [OPS_FLOAT32] = 3e-6, [OPS_FLOAT64] = 1e-13};
    ops_call in_any_layout = call;
    in_any_layout.free_layout = true;
    const ops_tensor *results[] = {test_run(call), test_run(in_any_layout)};
    expect_result(call, results[0]);
    for (int k = 0; k < OPS_LENGTH(results); k++)
        for (int64_t i = 0; i < ops_element_count(results[k]); i++)
            EXPECT(fabs(test_real(results[k], i) - want[i]) <=
                       tolerances[results[k]->dtype] * (fabs(want[i]) + floor),
                   "%s of %s %s: element %s is %.17g, not %.17g", call.op->name,
                   ops_dtype_name(results[k]->dtype), ops_shape_text(results[k]).text,
                   ops_position_text(results[k], i).text, test_real(results[k], i), want[i]);
}

static double *doubles(int64_t count)
{
    return test_alloc((size_t)count * sizeof(double));
}

TEST_EACH(softmax_along_any_dim, 2)
{
    for (int round = 0; round < 100; round++) {
        ops_tensor *input = random_input(round, 1);
        int dim = round < 2 ? 2 - round : (int)test_between(0, input->rank - 1);
        int64_t count = ops_element_count(input),
                inner = ops_shape_product(input, dim + 1, input->rank);
        double *sums = doubles(count), *want = doubles(count);
        for (int pass = 0; pass < 2; pass++) {
            for (int64_t i = 0; i < count; i++) {
                double x = test_real(input, i),
                       *sum = &sums[i - i / inner % input->shape[dim] * inner];
                if (pass == 0)
                    *sum += exp(x);
                else
                    want[i] = _i ? x - log(*sum) : exp(x) / *sum;
            }
        }
        expect_close(
            (ops_call){ops_find(_i ? "log_softmax" : "softmax"), {ops_input(input), ops_int(dim)}},
            want,
            _i                            ? 1
            : input->dtype == OPS_FLOAT16 ? 1e-4
                                          : 0);
    }
}

TEST(softmax_of_masks_and_nan)
{
    ops_tensor *input = test_tensor(
        OPS_FLOAT32, SHAPE(4, 2), VALUES(-INFINITY, 3, -INFINITY, -INFINITY, NAN, 1, -3e38, 3e38));
    expect_result((ops_call){ops_find("softmax"), {ops_input(input), ops_int(1)}},
                  test_tensor(OPS_FLOAT32, SHAPE(4, 2), VALUES(0, 1, NAN, NAN, NAN, NAN, 0, 1)));
}

/* Element i belongs to set (i / size % sets), and takes parameter (i / spread % its count). */
typedef struct {
    int64_t size, sets, spread;
    bool centered;
    const ops_tensor *weight, *bias;
} normalisation;

static double *normalised(const ops_tensor *input, normalisation norm, double eps)
{
    int64_t count = ops_element_count(input);
    double *means = doubles(norm.sets), *variances = doubles(norm.sets), *want = doubles(count);
    double members = (double)count / (double)norm.sets;
    for (int64_t i = 0; i < count && norm.centered; i++)
        means[i / norm.size % norm.sets] += test_real(input, i) / members;
    for (int64_t i = 0; i < count; i++) {
        want[i] = test_real(input, i) - means[i / norm.size % norm.sets];
        variances[i / norm.size % norm.sets] += want[i] * want[i] / members;
    }
    for (int64_t i = 0; i < count; i++) {
        want[i] /= sqrt(variances[i / norm.size % norm.sets] + eps);
        if (norm.weight)
            want[i] *= test_real(norm.weight, i / norm.spread % ops_element_count(norm.weight));
        if (norm.bias)
            want[i] += test_real(norm.bias, i / norm.spread % ops_element_count(norm.bias));
    }
    return want;
}

static ops_value maybe_parameter(const ops_tensor *input, ops_ints shape)
{
    return test_between(0, 2) ? ops_input(random_values(input->dtype, shape, -2, 2))
                              : (ops_value){};
}

TEST_EACH(layer_and_rms_norm_over_the_last_dims, 2)
{
    for (int round = 0; round < 100; round++) {
        ops_tensor *input = random_input(round, 1);
        int split = (int)test_between(0, input->rank - 1);
        ops_ints shape = {input->shape + split, input->rank - split};
        ops_value weight = maybe_parameter(input, shape),
                  bias = _i ? (ops_value){} : maybe_parameter(input, shape);
        ops_call call = {ops_find(_i ? "rms_norm" : "layer_norm"),
                         {ops_input(input), OPS_VALUE(ints, shape), weight, bias}};
        call.args[_i ? 3 : 4] = ops_real(0.5);
        normalisation norm = {ops_shape_product(input, split, input->rank),
                              ops_shape_product(input, 0, split),
                              1,
                              !_i,
                              weight.tensor,
                              bias.tensor};
        expect_close(call, normalised(input, norm, 0.5), 2);
    }
}

TEST(group_and_batch_norm_over_channels)
{
    for (int round = 0; round < 100; round++) {
        ops_tensor *input = random_input(round, 2);
        int64_t images = input->shape[0], channels = input->shape[1],
                pixels = ops_shape_product(input, 2, input->rank);
        int64_t groups = test_between(1, round % 2 ? 4 : channels);
        while (channels % groups)
            groups--;
        ops_value weight = maybe_parameter(input, SHAPE(channels)),
                  bias = maybe_parameter(input, SHAPE(channels));
        normalisation norm = {
            channels / groups * pixels, images * groups, pixels, true, weight.tensor, bias.tensor};
        expect_close((ops_call){ops_find("group_norm"),
                                {ops_input(input), ops_int(groups), weight, bias, ops_real(0.5)}},
                     normalised(input, norm, 0.5), 8);

        norm.size = pixels;
        norm.sets = channels;
        if (images * pixels > 1)
            expect_close((ops_call){ops_find("batch_norm"),
                                    {ops_input(input), [3] = weight, bias, ops_flag(true),
                                     [7] = ops_real(0.5)}},
                         normalised(input, norm, 0.5), 8);
    }
}

TEST(batch_norm_uses_the_running_statistics)
{
    ops_value input = ops_input(test_tensor(OPS_FLOAT32, SHAPE(1, 2, 2), VALUES(1, 3, 5, 9)));
    ops_value mean = ops_input(test_tensor(OPS_FLOAT32, SHAPE(2), VALUES(2, 5))),
              variance = ops_input(test_tensor(OPS_FLOAT32, SHAPE(2), VALUES(1, 16)));
    expect_result((ops_call){ops_find("batch_norm"), {input, mean, variance, [7] = ops_real(0)}},
                  test_tensor(OPS_FLOAT32, SHAPE(1, 2, 2), VALUES(-1, 1, 0, 1)));
    expect_refusal((ops_call){ops_find("batch_norm"), {input, mean}}, OPS_MISSING_ARGUMENT,
                   "running_var");
    expect_refusal((ops_call){ops_find("batch_norm"), {input, mean, input}}, OPS_INVALID_SHAPE,
                   "must have [2]");
    expect_refusal((ops_call){ops_find("group_norm"), {input, ops_int(0)}}, OPS_INVALID_ARGUMENT,
                   "num_groups is 0");
    ops_value no_pixels = ops_input(test_random_tensor(OPS_FLOAT32, SHAPE(1, 2, 0)));
    expect_refusal((ops_call){ops_find("group_norm"), {no_pixels, ops_int(1)}}, OPS_INVALID_SHAPE,
                   "only its batch may be empty");
    expect_refusal((ops_call){ops_find("layer_norm"), {input, ops_int_list(3)}}, OPS_INVALID_SHAPE,
                   "normalized_shape is [3]");
}

/* With BERT's tiny eps, an error of one rounding in the mean would be magnified a millionfold. */
TEST(a_constant_row_normalises_to_zero)
{
    ops_tensor *input = test_tensor(OPS_FLOAT32, SHAPE(384), VALUES(0.1));
    expect_result((ops_call){ops_find("layer_norm"),
                             {ops_input(input), ops_int_list(384), [4] = ops_real(1e-12)}},
                  test_tensor(OPS_FLOAT32, SHAPE(384), VALUES(0)));
}
