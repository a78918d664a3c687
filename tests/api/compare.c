#include "api/backends/compare.h"

#include <math.h>

#include "tests/support/test.h"

static api_comparison compare_floats(float got, float expected, double atol)
{
    enum { COUNT = 700 }; /* past the first block */
    float a[COUNT] = {}, b[COUNT] = {};
    a[COUNT - 1] = got;
    b[COUNT - 1] = expected;
    ops_tensor left = ops_tensor_of(OPS_FLOAT32, 1, &(int64_t){COUNT}, a);
    ops_tensor right = ops_tensor_of(OPS_FLOAT32, 1, &(int64_t){COUNT}, b);
    api_comparison comparison = {.atol = atol};
    api_compare(&comparison, &left, &right);
    return comparison;
}

TEST(the_sign_of_zero_counts_only_when_exact)
{
    ck_assert_int_eq(compare_floats(-0.0F, 0, 0).mismatches, 1);
    ck_assert_int_eq(compare_floats(-0.0F, 0, 1e-9).mismatches, 0);
}

TEST(any_nan_equals_any_nan)
{
    api_comparison comparison = compare_floats(NAN, -NAN, 0);
    ck_assert_int_eq(comparison.mismatches, 0);
    ck_assert_double_eq(comparison.max_abs_error, 0);
}

TEST_EACH(no_tolerance_covers_a_value_that_is_not_finite, 4)
{
    static const float pairs[][2] = {{NAN, 1}, {1, NAN}, {1, INFINITY}, {-INFINITY, INFINITY}};
    api_comparison comparison = compare_floats(pairs[_i][0], pairs[_i][1], INFINITY);
    ck_assert_int_eq(comparison.mismatches, 1);
    ck_assert(isinf(comparison.max_abs_error));
}

TEST(integers_are_compared_over_their_whole_range)
{
    int64_t a[] = {INT64_MAX, INT64_MIN}, b[] = {INT64_MAX - 1, INT64_MAX};
    ops_tensor left = ops_tensor_of(OPS_INT64, 1, &(int64_t){2}, a);
    ops_tensor right = ops_tensor_of(OPS_INT64, 1, &(int64_t){2}, b);
    api_comparison comparison = {};
    api_compare(&comparison, &left, &right);
    ck_assert_int_eq(comparison.mismatches, 2);
    ck_assert_double_eq(comparison.max_abs_error, 0x1p64);
}

TEST(results_of_different_shapes_differ_everywhere)
{
    int8_t values[3] = {};
    ops_tensor left = ops_tensor_of(OPS_INT8, 1, &(int64_t){3}, values);
    ops_tensor right = ops_tensor_of(OPS_INT8, 1, &(int64_t){2}, values);
    api_comparison comparison = {};
    api_compare(&comparison, &left, &right);
    ck_assert_int_eq(comparison.mismatches, 3);
}
