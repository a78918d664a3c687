#include <math.h>
#include <string.h>

#include "tests/support/tensors.h"

static ops_call gather(const ops_tensor *input, int64_t dim, const ops_tensor *index)
{
    return (ops_call){ops_find("gather"), {ops_input(input), ops_int(dim), ops_input(index)}};
}

static ops_tensor *indices(ops_ints shape, ops_reals values)
{
    return test_tensor(OPS_INT64, shape, values);
}

static ops_tensor *two_by_five(ops_dtype dtype)
{
    return test_tensor(dtype, SHAPE(2, 5), VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
}

TEST_EACH(picks_along_each_dim, OPS_DTYPE_COUNT)
{
    ops_dtype dtype = _i;
    ops_tensor *index = indices(SHAPE(2, 3), VALUES(0, 1, 0, 1, 0, 1));
    expect_result(gather(two_by_five(dtype), 0, index),
                  test_tensor(dtype, SHAPE(2, 3), VALUES(1, 7, 3, 6, 2, 8)));
    expect_result(gather(two_by_five(dtype), 1, index),
                  test_tensor(dtype, SHAPE(2, 3), VALUES(1, 2, 1, 7, 6, 7)));

    ops_tensor *cube =
        test_tensor(dtype, SHAPE(2, 3, 3),
                    VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18));
    index = indices(SHAPE(1, 3, 2), VALUES(0, 1, 1, 2, 0, 2));
    expect_result(gather(cube, 1, index),
                  test_tensor(dtype, SHAPE(1, 3, 2), VALUES(1, 5, 4, 8, 1, 8)));
    expect_result(gather(cube, -1, index),
                  test_tensor(dtype, SHAPE(1, 3, 2), VALUES(1, 2, 5, 6, 7, 9)));
}

TEST(keeps_infinities_and_nan)
{
    ops_tensor *input = test_tensor(
        OPS_FLOAT32, SHAPE(2, 5),
        VALUES(INFINITY, -INFINITY, NAN, 2.33, 3.14, NAN, INFINITY, -INFINITY, 3.14, 2.33));
    expect_result(gather(input, 0, indices(SHAPE(2, 3), VALUES(0, 1))),
                  test_tensor(OPS_FLOAT32, SHAPE(2, 3),
                              VALUES(INFINITY, INFINITY, NAN, NAN, -INFINITY, -INFINITY)));
}

TEST_EACH(refuses_bad_arguments, OPS_DTYPE_COUNT)
{
    ops_tensor *input = two_by_five(_i), *index = indices(SHAPE(2, 3), VALUES(0, 1));
    expect_refusal(gather(input, -3, index), OPS_INVALID_ARGUMENT, "dim is -3");
    expect_refusal(gather(input, 2, index), OPS_INVALID_ARGUMENT, "from -2 to 1");
    expect_refusal(gather(input, 0, indices(SHAPE(2, 2, 2), VALUES(0))), OPS_INVALID_SHAPE,
                   "same rank");
    expect_refusal(gather(input, 1, indices(SHAPE(3, 5), VALUES(0))), OPS_INVALID_SHAPE,
                   "size 3 at dim 0");
    expect_refusal(gather(input, 0, indices(SHAPE(2, 3), VALUES(0, 1, 2))), OPS_INDEX_OUT_OF_RANGE,
                   "index[0,2] is 2, but dim 0 of input has size 2");
    expect_refusal(gather(input, 0, indices(SHAPE(1, 1), VALUES(-1))), OPS_INDEX_OUT_OF_RANGE,
                   "negative");
    expect_refusal(gather(input, 0, test_tensor(OPS_UINT8, SHAPE(2, 3), VALUES(0))),
                   OPS_INVALID_DTYPE, "int32 or int64");
    expect_refusal((ops_call){ops_find("gather"), {ops_input(input)}}, OPS_MISSING_ARGUMENT,
                   "\"dim\"");
}

TEST(an_empty_index_may_have_any_shape_and_dtype)
{
    ops_ints huge = SHAPE(INT64_MAX, 0, INT64_MAX);
    ops_tensor *input = two_by_five(OPS_FLOAT32);
    expect_result(gather(input, 0, indices(SHAPE(2, 0, 3), VALUES(0))),
                  test_tensor(OPS_FLOAT32, SHAPE(2, 0, 3), VALUES(0)));
    expect_result(gather(input, 0, test_tensor(OPS_BOOL, huge, VALUES(0))),
                  test_tensor(OPS_FLOAT32, huge, VALUES(0)));
}

TEST(rank_0_counts_as_one_element)
{
    ops_tensor *pi = test_tensor(OPS_FLOAT32, RANK_0, VALUES(3.14));
    ops_tensor *row = test_tensor(OPS_FLOAT32, SHAPE(3), VALUES(10, 20, 30));
    expect_result(gather(pi, 0, indices(RANK_0, VALUES(0))), pi);
    expect_result(gather(pi, 0, indices(SHAPE(3), VALUES(0))),
                  test_tensor(OPS_FLOAT32, SHAPE(3), VALUES(3.14)));
    expect_result(gather(row, 0, indices(RANK_0, VALUES(2))),
                  test_tensor(OPS_FLOAT32, RANK_0, VALUES(30)));
    expect_refusal(gather(pi, 0, indices(SHAPE(2, 3), VALUES(0))), OPS_INVALID_SHAPE, "same rank");
    expect_refusal(gather(two_by_five(OPS_FLOAT32), 1, indices(RANK_0, VALUES(2))),
                   OPS_INVALID_SHAPE, "same rank");
    expect_refusal(gather(pi, 0, indices(SHAPE(3), VALUES(10, 100, 1000))), OPS_INDEX_OUT_OF_RANGE,
                   "index[0] is 10");
    expect_refusal(gather(row, 0, indices(RANK_0, VALUES(100))), OPS_INDEX_OUT_OF_RANGE,
                   "index is 100");
}

TEST(threads_name_the_first_bad_index)
{
    ops_tensor *index = indices(SHAPE(300000), VALUES(0));
    ((int64_t *)index->data)[99999] = 7;
    ((int64_t *)index->data)[200001] = 8;
    ops_set_threads(3);
    expect_refusal(gather(indices(SHAPE(2), VALUES(0)), 0, index), OPS_INDEX_OUT_OF_RANGE,
                   "index[99999] is 7");
}

static void compare_with_plain_loop(ops_ints shape, int dim, int64_t picks, bool whole)
{
    ops_tensor *input = test_restride(test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), shape));
    int64_t sizes[OPS_MAX_RANK], at[OPS_MAX_RANK];
    for (int d = 0; d < shape.count; d++)
        sizes[d] = d == dim ? picks : whole ? shape.at[d] : test_between(1, shape.at[d]);
    ops_ints index_shape = {sizes, shape.count};
    ops_tensor *index = test_restride(
        test_random_indices(test_random_dtype(OPS_INDICES), index_shape, 0, shape.at[dim] - 1));
    ops_tensor *want = test_tensor(input->dtype, index_shape, VALUES(0));
    for (int64_t i = 0; i < ops_element_count(want); i++) {
        test_index_of(want, i, at);
        at[dim] = test_integer(index, i);
        memcpy(test_element(want, i), test_element_at(input, at), ops_dtype_size(input->dtype));
    }
    expect_result(gather(input, dim, index), want);
}

TEST(matches_a_plain_loop)
{
    for (int round = 0; round < 400; round++) {
        int rank = (int)test_between(1, round % 10 ? 4 : OPS_MAX_RANK),
            dim = (int)test_between(0, rank - 1);
        ops_ints shape = test_random_shape(rank, round % 20 ? 600 : 50000);
        compare_with_plain_loop(shape, dim, test_between(1, shape.at[dim] + 2), test_between(0, 1));
    }
}

TEST(matches_a_plain_loop_past_the_cache)
{
    for (int round = 0; round < 3; round++) {
        compare_with_plain_loop(SHAPE(700, 1024 + round * 31), 0, 100, true);
        compare_with_plain_loop(SHAPE(600000), 0, 5000, true);
    }
}

TEST(matches_a_plain_loop_in_strips)
{
    for (int round = 0; round < 8; round++) {
        compare_with_plain_loop(SHAPE(2, 150, 3600 + round), 1, 40, round % 2);
        compare_with_plain_loop(SHAPE(600, 3, 300 + round), 0, 150, round % 2);
    }
    ops_tensor *index = indices(SHAPE(200, 1000), VALUES(0));
    ((int64_t *)index->data)[1999] = 200;
    ((int64_t *)index->data)[2000] = -1;
    expect_refusal(gather(indices(SHAPE(200, 1000), VALUES(0)), 0, index), OPS_INDEX_OUT_OF_RANGE,
                   "index[1,999] is 200");
}
