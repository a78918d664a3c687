#include <math.h>
#include <string.h>

#include "tests/ops/arguments.h"

static ops_tensor *integers(ops_ints shape, ops_reals values)
{
    return test_tensor(OPS_INT64, shape, values);
}

static ops_tensor *two_by_three(void)
{
    return integers(SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6));
}

static bool stays_a_view(ops_call call)
{
    call.free_layout = true;
    const ops_tensor *input = call.args[0].tensor;
    return test_run(call)->data == input->data;
}

TEST(reshapes_without_a_copy_where_strides_allow)
{
    ops_tensor *block = test_random_tensor(OPS_INT16, SHAPE(4, 6, 5));
    ops_call turn = CALL("permute", ops_input(block), ops_int_list(2, 0, 1));
    turn.free_layout = true;
    const ops_tensor *turned = test_run(turn);
    ck_assert(stays_a_view(CALL("reshape", ops_input(turned), ops_int_list(5, 24))));
    ck_assert(stays_a_view(CALL("reshape", ops_input(turned), ops_int_list(5, 1, 3, 8))));
    ck_assert(!stays_a_view(CALL("reshape", ops_input(turned), ops_int_list(20, 6))));
}

TEST(reshaping_keeps_the_order_under_any_strides)
{
    for (int round = 0; round < 500; round++) {
        int64_t from[4] = {1, 1, 1, 1}, to[4] = {1, 1, 1, 1};
        for (int i = 0; i < 5; i++) {
            int64_t factor = test_between(1, 3);
            from[test_between(0, 3)] *= factor;
            to[test_between(0, 3)] *= factor;
        }
        ops_tensor *input = test_random_tensor(OPS_INT32, (ops_ints){from, 4});
        ops_tensor want = ops_tensor_of(OPS_INT32, 4, to, input->data);
        ops_call call = CALL("reshape", ops_input(test_restride(input)), OPS_VALUE(ints, {to, 4}));
        call.free_layout = round % 2;
        expect_result(call, &want);
    }
}

TEST(names_what_is_wrong_with_a_shape)
{
    ops_value input = ops_input(two_by_three());
    expect_refusal(CALL("reshape", input, ops_int_list(4, -1)), OPS_INVALID_SHAPE,
                   "the 6 elements");
    expect_refusal(CALL("view", input, ops_int_list(-1, -1)), OPS_INVALID_SHAPE, "only one size");
    expect_refusal(CALL("permute", input, ops_int_list(1, -1)), OPS_INVALID_ARGUMENT,
                   "dim 1 twice");
    expect_refusal(CALL("expand", input, ops_int_list(2, 4)), OPS_INVALID_SHAPE, "broadcast");
    expect_refusal(CALL("select", input, ops_int(1), ops_int(-4)), OPS_INDEX_OUT_OF_RANGE,
                   "index is -4, but dim 1 of input has size 3");
    expect_refusal(CALL("split", input, ops_int_list(1, 2)), OPS_INVALID_SHAPE, "add up to 2");
}

TEST(slices_with_any_bounds)
{
    ops_value input = ops_input(two_by_three());
    expect_result(
        CALL("slice", input, ops_int(1), ops_int(INT64_MIN), ops_int(INT64_MAX), ops_int(2)),
        integers(SHAPE(2, 2), VALUES(1, 3, 4, 6)));
    expect_result(CALL("slice", input, ops_int(0), ops_int(-1), {}, ops_int(INT64_MAX)),
                  integers(SHAPE(1, 3), VALUES(4, 5, 6)));
    expect_result(CALL("diagonal", input, ops_int(INT64_MIN)), integers(SHAPE(0), VALUES(0)));
    expect_result(CALL("tril", input, ops_int(INT64_MAX)), two_by_three());
}

TEST(as_strided_stays_inside_its_input)
{
    for (int round = 0; round < 8; round++) {
        ops_value input = ops_input(test_restride(two_by_three()));
        expect_result(CALL("as_strided", input, ops_int_list(2, 2), ops_int_list(1, 3), ops_int(1)),
                      integers(SHAPE(2, 2), VALUES(2, 5, 3, 6)));
        expect_refusal(
            CALL("as_strided", input, ops_int_list(2, 2), ops_int_list(1, 3), ops_int(2)),
            OPS_INDEX_OUT_OF_RANGE, "reach element 6, but input has 6");
        expect_refusal(CALL("as_strided", input, ops_int_list(5), ops_int_list(1LL << 62)),
                       OPS_INDEX_OUT_OF_RANGE, "but input has 6");
    }
}

TEST(sizes_of_empty_tensors_do_not_overflow_unseen)
{
    ops_tensor *empty = integers(SHAPE(0, 1LL << 62, 1LL << 62), VALUES(0));
    expect_refusal(CALL("flatten", ops_input(empty), ops_int(1)), OPS_TOO_LARGE, "overflow");
    expect_refusal(CALL("cat", LIST(empty, empty), ops_int(1)), OPS_TOO_LARGE, "overflow");
    expect_refusal(CALL("repeat", ops_input(empty), ops_int_list(1, 2, 1)), OPS_TOO_LARGE,
                   "overflow");
    expect_refusal(CALL("pad", ops_input(empty), ops_int_list(0, INT64_MAX)), OPS_TOO_LARGE,
                   "overflow");
    expect_refusal(CALL("unbind", ops_input(empty), ops_int(1)), OPS_TOO_LARGE, "at most 256");
    expect_refusal(CALL("split", ops_input(integers(SHAPE(INT64_MAX, 0), VALUES(0))),
                        ops_int_list(2, INT64_MAX)),
                   OPS_INVALID_SHAPE, "does not add up");
    expect_result(CALL("flip", ops_input(empty), ops_int_list(1)), empty);
}

TEST(joins_with_promotion)
{
    ops_tensor *halves = test_tensor(OPS_FLOAT16, SHAPE(2, 1), VALUES(0.5, 1.5));
    expect_result(
        CALL("cat", LIST(two_by_three(), integers(SHAPE(0), VALUES(0)), halves), ops_int(-1)),
        test_tensor(OPS_FLOAT16, SHAPE(2, 4), VALUES(1, 2, 3, 0.5, 4, 5, 6, 1.5)));
    expect_refusal(CALL("cat", LIST(halves, nullptr, halves)), OPS_MISSING_ARGUMENT, "tensors.1");
    expect_refusal(CALL("stack", LIST(halves, two_by_three())), OPS_INVALID_SHAPE,
                   "tensors.1 has [2, 3]");
}

TEST(counts_exactly_over_the_whole_range)
{
    ops_tensor *want = integers(SHAPE(3), VALUES(0));
    memcpy(want->data, (int64_t[]){INT64_MIN, -1, INT64_MAX - 1}, 3 * sizeof(int64_t));
    expect_result(CALL("arange", WHOLE(INT64_MIN), WHOLE(INT64_MAX), WHOLE(INT64_MAX)), want);
    expect_refusal(CALL("arange", WHOLE(INT64_MIN), WHOLE(INT64_MAX)), OPS_TOO_LARGE, "2^56");
    expect_refusal(CALL("arange", REAL(0), REAL(NAN)), OPS_VALUE_OUT_OF_RANGE, "end is nan");
    expect_result(CALL("arange", REAL(1.9), REAL(6.1), REAL(1.9), OPS_VALUE(dtype, OPS_INT64)),
                  integers(SHAPE(3), VALUES(1, 2, 3)));

    want = test_tensor(OPS_FLOAT32, SHAPE(100001), VALUES(0));
    for (int i = 0; i < want->shape[0]; i++)
        ((float *)want->data)[i] = 3 - (float)i / 4;
    expect_result(CALL("arange", WHOLE(3), REAL(-24997.1), REAL(-0.25)), want);
}

TEST(a_filler_may_lose_a_fraction_but_not_overflow)
{
    ops_value size = ops_int_list(2), int8 = OPS_VALUE(dtype, OPS_INT8);
    expect_result(CALL("full", size, REAL(-1.9), int8),
                  test_tensor(OPS_INT8, SHAPE(2), VALUES(-1)));
    expect_refusal(CALL("full", size, WHOLE(300), int8), OPS_VALUE_OUT_OF_RANGE,
                   "fill_value is 300");
    expect_refusal(
        CALL("fill", ops_input(two_by_three()), ops_input(test_scalar(OPS_FLOAT64, NAN))),
        OPS_VALUE_OUT_OF_RANGE, "value is nan");
}

/* Where entry `at` of a dim of the output is in the input, or -1 for zero. */
typedef int64_t source_fn(const ops_call *call, int dim, int64_t at);

static void expect_remapped(ops_call call, source_fn *source)
{
    const ops_tensor *input = call.args[0].tensor, *got = test_run(call);
    ops_tensor *want = test_tensor(input->dtype, (ops_ints){got->shape, got->rank}, VALUES(0));
    for (int64_t i = 0, at[OPS_MAX_RANK]; i < ops_element_count(want); i++) {
        test_index_of(want, i, at);
        bool inside = true;
        for (int dim = 0; dim < want->rank; dim++)
            inside &= (at[dim] = source(&call, dim, at[dim])) >= 0;
        if (inside)
            memcpy(test_element(want, i), test_element_at(input, at), ops_dtype_size(input->dtype));
    }
    call.free_layout = test_random() % 2;
    expect_result(call, want);
}

static ops_tensor *random_input(int rank, int round)
{
    ops_ints shape = test_random_shape(rank, round % 25 ? 700 : 50000);
    return test_restride(test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), shape));
}

static int64_t size_of(const ops_call *call, int dim)
{
    return call->args[0].tensor->shape[dim];
}

static int64_t flipped(const ops_call *call, int dim, int64_t at)
{
    for (int i = 0; i < call->args[1].ints.count; i++)
        if (call->args[1].ints.at[i] == dim)
            return size_of(call, dim) - 1 - at;
    return at;
}

static int64_t rolled(const ops_call *call, int dim, int64_t at)
{
    for (int i = 0; i < call->args[2].ints.count; i++)
        at -= call->args[2].ints.at[i] == dim ? call->args[1].ints.at[i] : 0;
    return (at % size_of(call, dim) + size_of(call, dim)) % size_of(call, dim);
}

static int64_t repeated(const ops_call *call, int dim, int64_t at)
{
    return at % size_of(call, dim);
}

TEST(flips_rolls_and_repeats_as_a_plain_loop_does)
{
    for (int round = 0; round < 150; round++) {
        int rank = (int)test_between(1, 4), count = 0;
        int64_t dims[4], shifts[4], repeats[4];
        for (int dim = 0; dim < rank; dim++) {
            repeats[dim] = test_between(1, rank > 2 ? 2 : 4);
            shifts[count] = test_between(-40, 40);
            if (test_random() % 2 || (dim == rank - 1 && !count))
                dims[count++] = dim;
        }
        ops_value input = ops_input(random_input(rank, round)),
                  named = OPS_VALUE(ints, {dims, count});
        expect_remapped(CALL("flip", input, named), flipped);
        expect_remapped(CALL("roll", input, OPS_VALUE(ints, {shifts, count}), named), rolled);
        expect_remapped(CALL("repeat", input, OPS_VALUE(ints, {repeats, rank})), repeated);
    }
}

enum { CONSTANT, REFLECT, REPLICATE, CIRCULAR };

static int64_t padded(const ops_call *call, int dim, int64_t at)
{
    int pair = 2 * (call->args[0].tensor->rank - 1 - dim);
    int64_t size = size_of(call, dim);
    at -= pair < call->args[1].ints.count ? call->args[1].ints.at[pair] : 0;
    if (at >= 0 && at < size)
        return at;
    int64_t by_mode[] = {-1, at < 0 ? -at : 2 * size - 2 - at, at < 0 ? 0 : size - 1,
                         (at + size) % size};
    return by_mode[call->args[2].choice];
}

TEST(pads_as_a_plain_loop_does)
{
    for (int round = 0; round < 400; round++) {
        int dims = (int)test_between(1, 3), mode = (int)test_between(CONSTANT, CIRCULAR);
        ops_tensor *input = random_input(dims + (int)test_between(1, 2), round);
        int64_t pad[6];
        for (int i = 0; i < 2 * dims; i++) {
            int64_t size = input->shape[input->rank - 1 - i / 2];
            pad[i] = test_between(size > 2 && mode != CIRCULAR ? -1 : 0, ops_min(size - 1, 5));
        }
        expect_remapped(CALL("pad", ops_input(input), OPS_VALUE(ints, {pad, 2 * dims}),
                             OPS_VALUE(choice, mode)),
                        padded);
    }
}

TEST(triangles_keep_one_side_of_any_diagonal)
{
    for (int round = 0; round < 200; round++) {
        ops_ints shape = test_random_shape(3, round % 10 ? 600 : 40000);
        ops_tensor *input = test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), shape);
        ops_tensor *want = test_tensor(input->dtype, shape, VALUES(0));
        int64_t diagonal = test_between(-3, 3), at[OPS_MAX_RANK];
        for (int64_t i = 0; i < ops_element_count(want); i++) {
            test_index_of(want, i, at);
            if (round % 2 ? at[2] - at[1] >= diagonal : at[2] - at[1] <= diagonal)
                memcpy(test_element(want, i), test_element(input, i), ops_dtype_size(want->dtype));
        }
        expect_result(CALL(round % 2 ? "triu" : "tril", ops_input(input), ops_int(diagonal)), want);
    }
}
