#include <math.h>

#include "tests/support/tensors.h"

static ops_call where(const ops_tensor *condition, const ops_tensor *input, const ops_tensor *other)
{
    return (ops_call){ops_find("where"),
                      {ops_input(condition), ops_input(input), ops_input(other)}};
}

static ops_tensor *flags(ops_ints shape, ops_reals values)
{
    return test_tensor(OPS_BOOL, shape, values);
}

/* torch.promote_types for each two of these, as places in the same list. */
static const ops_dtype mixable[] = {OPS_BOOL,  OPS_UINT8,   OPS_INT8,     OPS_INT16,   OPS_INT32,
                                    OPS_INT64, OPS_FLOAT16, OPS_BFLOAT16, OPS_FLOAT32, OPS_FLOAT64};
static const char *const promoted[] = {"0123456789", "1133456789", "2323456789", "3333456789",
                                       "4444456789", "5555556789", "6666666889", "7777778789",
                                       "8888888889", "9999999999"};

TEST_EACH(promotes_every_pair, OPS_LENGTH(mixable))
{
    for (int j = 0; j < OPS_LENGTH(mixable); j++) {
        ops_tensor *input =
            test_tensor(mixable[_i], SHAPE(1, 12), VALUES(1, 2, 3, 4, 5, 6, 6, 5, 4, 3, 2, 1));
        ops_tensor *other =
            test_tensor(mixable[j], SHAPE(1, 12), VALUES(6, 5, 4, 3, 2, 1, 1, 2, 3, 4, 5, 6));
        double picked[12];
        ops_reals set = VALUES(0, 1, 0, 1, 1, 0);
        for (int i = 0; i < 12; i++)
            picked[i] = test_real(set.at[i % 6] ? input : other, i);
        ops_tensor *want =
            test_tensor(mixable[promoted[_i][j] - '0'], SHAPE(1, 12), (ops_reals){picked, 12});
        expect_result(where(flags(SHAPE(12), set), input, other), want);
        expect_result(
            where(test_tensor(OPS_UINT8, SHAPE(12), VALUES(0, 1, 0, 2, 255, 0)), input, other),
            want);
    }
}

TEST(broadcasts_all_three)
{
    ops_tensor *input =
        test_tensor(OPS_FLOAT64, SHAPE(3, 4), VALUES(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 100));
    ops_tensor *column = test_tensor(OPS_FLOAT64, SHAPE(3, 1), VALUES(0.1, 4.1, 8.1));
    ops_tensor *middle = flags(SHAPE(3, 1), VALUES(0, 1, 0));
    expect_result(where(flags(SHAPE(1), VALUES(1)), input, column), input);
    expect_result(where(flags(SHAPE(1), VALUES(0)), column, input), input);
    expect_result(where(middle, input, column),
                  test_tensor(OPS_FLOAT64, SHAPE(3, 4),
                              VALUES(0.1, 0.1, 0.1, 0.1, 4, 5, 6, 7, 8.1, 8.1, 8.1, 8.1)));
    expect_refusal(where(middle, input, test_tensor(OPS_FLOAT64, SHAPE(4, 1), VALUES(0))),
                   OPS_INVALID_SHAPE, "3 and 4 differ");
}

TEST(scalars_and_rank_0_only_change_the_category)
{
    ops_tensor *both = flags(SHAPE(2), VALUES(1, 0));
    ops_tensor *halves = test_tensor(OPS_FLOAT16, SHAPE(2), VALUES(1.5)),
               *bytes = test_tensor(OPS_INT8, SHAPE(2), VALUES(1));
    ops_tensor *wide = test_tensor(OPS_FLOAT64, RANK_0, VALUES(0.1));
    expect_result(where(both, halves, wide), test_tensor(OPS_FLOAT16, SHAPE(2), VALUES(1.5, 0.1)));
    expect_result(where(both, bytes, wide), test_tensor(OPS_FLOAT64, SHAPE(2), VALUES(1, 0.1)));
    expect_result(where(both, bytes, test_scalar(OPS_FLOAT64, 0.1)),
                  test_tensor(OPS_FLOAT32, SHAPE(2), VALUES(1, 0.1)));
    expect_result(where(both, bytes, test_scalar(OPS_INT64, -128)),
                  test_tensor(OPS_INT8, SHAPE(2), VALUES(1, -128)));
    expect_result(where(both, halves, test_scalar(OPS_FLOAT64, -INFINITY)),
                  test_tensor(OPS_FLOAT16, SHAPE(2), VALUES(1.5, -INFINITY)));
    expect_result(where(both, test_scalar(OPS_BOOL, 1), test_scalar(OPS_INT64, 2)),
                  test_tensor(OPS_INT64, SHAPE(2), VALUES(1, 2)));
}

TEST(refuses_to_change_a_value)
{
    ops_tensor *yes = flags(SHAPE(1), VALUES(1));
    expect_refusal(
        where(yes, test_tensor(OPS_UINT8, SHAPE(1), VALUES(1)), test_scalar(OPS_INT64, -1)),
        OPS_VALUE_OUT_OF_RANGE, "other is -1");
    expect_refusal(where(yes, test_tensor(OPS_INT64, RANK_0, VALUES(70000)),
                         test_tensor(OPS_FLOAT16, SHAPE(1), VALUES(1))),
                   OPS_VALUE_OUT_OF_RANGE, "float16");
    expect_refusal(where(yes, test_scalar(OPS_FLOAT64, 1e40), test_scalar(OPS_INT64, 0)),
                   OPS_VALUE_OUT_OF_RANGE, "1e+40");
    expect_refusal(where(yes, test_tensor(OPS_UINT16, SHAPE(1), VALUES(1)),
                         test_tensor(OPS_INT32, SHAPE(1), VALUES(1))),
                   OPS_INVALID_DTYPE, "no common dtype");
    expect_refusal(where(test_tensor(OPS_INT8, SHAPE(1), VALUES(1)), yes, yes), OPS_INVALID_DTYPE,
                   "bool or uint8");
}

TEST(an_enormous_result_is_refused_before_any_work)
{
    ops_tensor *tall = flags(SHAPE(1, 1), VALUES(1)), *wide = flags(SHAPE(1), VALUES(1));
    tall->shape[0] = wide->shape[0] = (int64_t)1 << 40;
    expect_refusal(where(tall, wide, wide), OPS_TOO_LARGE, "2^56");
}

/* Of the full shape, or with leading dims left out and others set to 1. Never of rank 0. */
static ops_tensor *random_operand(ops_dtype dtype, ops_ints shape, bool full)
{
    int skipped = full ? 0 : (int)test_between(0, shape.count - 1);
    int64_t sizes[OPS_MAX_RANK];
    for (int dim = skipped; dim < shape.count; dim++)
        sizes[dim - skipped] = full || test_between(0, 2) ? shape.at[dim] : 1;
    return test_restride(test_random_tensor(dtype, (ops_ints){sizes, shape.count - skipped}));
}

static const char *broadcast_element(const ops_tensor *tensor, const int64_t *index, int rank)
{
    int64_t own[OPS_MAX_RANK];
    for (int dim = 0; dim < tensor->rank; dim++)
        own[dim] = index[rank - tensor->rank + dim] % tensor->shape[dim];
    return test_element_at(tensor, own);
}

TEST(matches_a_plain_loop)
{
    for (int round = 0; round < 600; round++) {
        int rank = (int)test_between(1, round % 10 ? 4 : OPS_MAX_RANK);
        ops_ints shape = test_random_shape(rank, round % 30 ? 1 << test_between(4, 13) : 150000);
        int64_t a = test_between(0, 9), b = test_between(0, 2) ? a : test_between(0, 9),
                full = test_between(0, 4);
        ops_tensor *condition = random_operand(OPS_BOOL, shape, full == 0 || full > 2);
        ops_tensor *input = random_operand(mixable[a], shape, full == 1 || full > 2);
        ops_tensor *other = random_operand(mixable[b], shape, full == 2 || full > 3);
        ops_tensor *want = test_tensor(mixable[promoted[a][b] - '0'], shape, VALUES(0));
        for (int64_t i = 0, at[OPS_MAX_RANK]; i < ops_element_count(want); i++) {
            test_index_of(want, i, at);
            const ops_tensor *source = *broadcast_element(condition, at, rank) ? input : other;
            ops_cast(test_element_at(want, at), want->dtype, broadcast_element(source, at, rank),
                     source->dtype, 1);
        }
        expect_result(where(condition, input, other), want);
    }
}
