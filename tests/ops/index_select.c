#include <string.h>

#include "tests/support/tensors.h"

static ops_call index_select(const ops_tensor *input, int64_t dim, const ops_tensor *index)
{
    return (ops_call){ops_find("index_select"), {ops_input(input), ops_int(dim), ops_input(index)}};
}

static ops_tensor *integers(ops_ints shape, ops_reals values)
{
    return test_tensor(OPS_INT32, shape, values);
}

TEST(picks_rows_and_columns)
{
    ops_tensor *input = integers(SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6));
    expect_result(index_select(input, 0, integers(SHAPE(3), VALUES(1, 1, 0))),
                  integers(SHAPE(3, 3), VALUES(4, 5, 6, 4, 5, 6, 1, 2, 3)));
    expect_result(index_select(input, -1, integers(RANK_0, VALUES(2))),
                  integers(SHAPE(2, 1), VALUES(3, 6)));
}

TEST(a_rank_0_input_takes_one_index)
{
    ops_tensor *seven = integers(RANK_0, VALUES(7));
    expect_result(index_select(seven, 0, integers(SHAPE(1), VALUES(0))), seven);
    expect_refusal(index_select(seven, 0, integers(SHAPE(3), VALUES(0))), OPS_INVALID_SHAPE,
                   "exactly 1");
}

TEST(checks_indices_even_for_an_empty_result)
{
    ops_tensor *input = integers(SHAPE(0, 2, INT64_MAX), VALUES(0));
    expect_result(index_select(input, 1, integers(SHAPE(1), VALUES(1))),
                  integers(SHAPE(0, 1, INT64_MAX), VALUES(0)));
    expect_refusal(index_select(input, 1, integers(SHAPE(1), VALUES(2))), OPS_INDEX_OUT_OF_RANGE,
                   "index[0] is 2");
    expect_refusal(index_select(integers(SHAPE(0, 2), VALUES(0)), 0, integers(SHAPE(1), VALUES(0))),
                   OPS_INDEX_OUT_OF_RANGE, "has size 0");
}

TEST(refuses_a_matrix_of_indices)
{
    ops_tensor *square = integers(SHAPE(2, 2), VALUES(0));
    expect_refusal(index_select(square, 0, square), OPS_INVALID_SHAPE, "rank 0 or 1");
}

static void compare_with_plain_loop(ops_ints shape, int dim, int64_t picks)
{
    ops_tensor *input = test_restride(test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), shape));
    ops_tensor *index = test_restride(
        test_random_indices(test_random_dtype(OPS_INDICES), SHAPE(picks), 0, shape.at[dim] - 1));
    int64_t sizes[OPS_MAX_RANK], at[OPS_MAX_RANK];
    memcpy(sizes, input->shape, sizeof sizes);
    sizes[dim] = picks;
    ops_tensor *want = test_tensor(input->dtype, (ops_ints){sizes, shape.count}, VALUES(0));
    for (int64_t i = 0; i < ops_element_count(want); i++) {
        test_index_of(want, i, at);
        at[dim] = test_integer(index, at[dim]);
        memcpy(test_element(want, i), test_element_at(input, at), ops_dtype_size(input->dtype));
    }
    expect_result(index_select(input, dim, index), want);
}

TEST(matches_a_plain_loop)
{
    for (int round = 0; round < 400; round++) {
        int rank = (int)test_between(1, round % 10 ? 4 : OPS_MAX_RANK),
            dim = (int)test_between(0, rank - 1);
        ops_ints shape = test_random_shape(rank, round % 20 ? 600 : 80000);
        compare_with_plain_loop(shape, dim, test_between(1, shape.at[dim] + 2));
    }
    for (int64_t row = 1; row <= 140; row++)
        compare_with_plain_loop(SHAPE(5, row), 0, 7);
    for (int round = 0; round < 200; round++)
        compare_with_plain_loop(SHAPE(test_between(30, 99), test_between(1, 5), test_between(1, 2)),
                                1, test_between(1, 5));
    for (int64_t row = 3; row < 2000; row *= 5)
        compare_with_plain_loop(SHAPE(600000 / row, row), 0, 100);
}

TEST(matches_a_plain_loop_in_transposed_bands)
{
    for (int round = 0; round < 600; round++)
        compare_with_plain_loop(SHAPE(test_between(2, 40), test_between(3, 70), test_between(1, 2)),
                                1, test_between(3, 99));
    for (int round = 0; round < 8; round++)
        compare_with_plain_loop(SHAPE(301, 1000 + round), 1, 999);
    expect_refusal(
        index_select(integers(SHAPE(8, 8), VALUES(0)), 1, integers(SHAPE(9), VALUES(0, 8))),
        OPS_INDEX_OUT_OF_RANGE, "index[1] is 8");
}
