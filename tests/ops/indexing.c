#include <math.h>
#include <string.h>

#include "tests/ops/arguments.h"

static ops_tensor *integers(ops_ints shape, ops_reals values)
{
    return test_tensor(OPS_INT64, shape, values);
}

static ops_tensor *mask(ops_ints shape, ops_reals values)
{
    return test_tensor(OPS_BOOL, shape, values);
}

static ops_value two_by_three(void)
{
    return ops_input(test_restride(integers(SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6))));
}

TEST(indexes_with_gaps_masks_and_negative_indices)
{
    expect_result(CALL("index", two_by_three(), LIST(nullptr, integers(SHAPE(2), VALUES(-1, 0)))),
                  integers(SHAPE(2, 2), VALUES(3, 1, 6, 4)));
    expect_result(CALL("index", two_by_three(), LIST(mask(SHAPE(2, 3), VALUES(0, 1, 1, 0, 0, 1)))),
                  integers(SHAPE(3), VALUES(2, 3, 6)));
    expect_result(CALL("index", two_by_three(),
                       LIST(integers(SHAPE(2, 1), VALUES(1, 0)), mask(SHAPE(3), VALUES(1, 0, 1)))),
                  integers(SHAPE(2, 2), VALUES(4, 6, 1, 3)));
    expect_result(CALL("index", ops_input(integers(SHAPE(3, 0), VALUES(0))),
                       LIST(mask(SHAPE(3), VALUES(1, 0, 1)))),
                  integers(SHAPE(2, 0), VALUES(0)));
}

TEST(names_the_index_at_fault)
{
    ops_tensor *bad = integers(SHAPE(2, 2), VALUES(0, 1, -4, 9));
    expect_refusal(CALL("index", two_by_three(), LIST(nullptr, bad)), OPS_INDEX_OUT_OF_RANGE,
                   "indices.1[1,0] is -4, but dim 1 of input has size 3");
    expect_refusal(CALL("index", two_by_three(), LIST(nullptr, nullptr, bad)), OPS_INVALID_SHAPE,
                   "indices.2 is one too many");
    expect_refusal(
        CALL("index_put", two_by_three(), LIST(mask(SHAPE(2), VALUES(1, 0))), two_by_three()),
        OPS_INVALID_SHAPE, "does not broadcast to [1, 3]");
    expect_refusal(CALL("embedding", ops_input(bad), two_by_three()), OPS_INDEX_OUT_OF_RANGE,
                   "input[1,0] is -4, but dim 0 of weight has size 2");
    for (int round = 0; round < 8; round++)
        expect_refusal(CALL("scatter", two_by_three(), ops_int(1), ops_input(test_restride(bad)),
                            two_by_three()),
                       OPS_INDEX_OUT_OF_RANGE, "index[1,0] is -4");
    expect_refusal(CALL("masked_scatter", two_by_three(), ops_input(mask(SHAPE(3), VALUES(1))),
                        ops_input(bad)),
                   OPS_INVALID_SHAPE, "set at 6 places, but source has only 4");
}

TEST(the_last_write_wins_and_additions_all_count)
{
    ops_tensor *rows = integers(SHAPE(3), VALUES(1, 0, 1));
    ops_value values = ops_input(integers(SHAPE(3, 1), VALUES(10, 20, 30)));
    expect_result(CALL("index_put", two_by_three(), LIST(rows), values),
                  integers(SHAPE(2, 3), VALUES(20, 20, 20, 30, 30, 30)));
    expect_result(CALL("index_put", two_by_three(), LIST(rows), values, ops_flag(true)),
                  integers(SHAPE(2, 3), VALUES(21, 22, 23, 44, 45, 46)));
}

/* Sums of floats show any change of order. */
TEST(scatters_in_the_order_of_a_plain_loop)
{
    for (int round = 0; round < 150; round++) {
        int rank = (int)test_between(1, 3), dim = (int)test_between(0, rank - 1);
        ops_ints shape = test_random_shape(rank, round % 10 ? 500 : 40000);
        ops_tensor *input = test_random_tensor(OPS_FLOAT32, shape),
                   *src = test_random_tensor(OPS_FLOAT32, shape);
        ops_tensor *index =
            test_random_indices(test_random_dtype(OPS_INDICES), shape, 0, shape.at[dim] - 1);
        if (round % 3 == 0)
            index->strides[rank - 1] = 0;
        ops_tensor *sums = test_tensor(OPS_FLOAT32, shape, VALUES(0)),
                   *last = test_tensor(OPS_FLOAT32, shape, VALUES(0));
        memcpy(sums->data, input->data, ops_byte_count(input));
        memcpy(last->data, input->data, ops_byte_count(input));
        for (int64_t i = 0, at[OPS_MAX_RANK]; i < ops_element_count(index); i++) {
            test_index_of(index, i, at);
            at[dim] = test_integer(index, i);
            *(float *)test_element_at(sums, at) += ((float *)src->data)[i];
            *(float *)test_element_at(last, at) = ((float *)src->data)[i];
        }
        ops_call call = CALL("scatter", ops_input(test_restride(input)), ops_int(dim),
                             ops_input(index), ops_input(test_restride(src)));
        expect_result(call, last);
        call.op = ops_find("scatter_add");
        expect_result(call, sums);
    }
}

TEST(lists_what_is_not_zero)
{
    for (int round = 0; round < 100; round++) {
        int rank = (int)test_between(0, 4);
        ops_tensor *input = test_tensor(OPS_FLOAT32, test_random_shape(rank, 5000), VALUES(-0.0));
        int64_t total = ops_element_count(input), rarity = 1 << test_between(0, 8);
        ops_tensor *want = integers(SHAPE(total, rank), VALUES(0));
        want->shape[0] = 0;
        for (int64_t i = 0; i < total; i++) {
            if (test_random() % rarity)
                continue;
            ((float *)input->data)[i] = i % 2 ? NAN : 0.25F;
            test_index_of(input, i, (int64_t *)want->data + want->shape[0]++ * rank);
        }
        expect_result(CALL("nonzero", ops_input(test_restride(input))), want);
    }
}

enum { SUM, MEAN, MAX };

static ops_call embedding_bag(const ops_tensor *ids, const ops_tensor *table, int mode)
{
    return CALL("embedding_bag", ops_input(ids), ops_input(table), [6] = OPS_VALUE(choice, mode));
}

/* Whole numbers this small add up exactly in every dtype. */
TEST(pools_bags_of_every_width)
{
    for (int64_t length = 1; length <= 80; length++) {
        int64_t size = test_between(1, 40), bags = length % 20 ? 3 : 200;
        ops_tensor *ids =
            test_random_indices(test_random_dtype(OPS_INDICES), SHAPE(bags, size), 0, 6);
        ops_tensor *whole = test_random_indices(OPS_INT64, SHAPE(7, length), -5, 5);
        ops_dtype dtype = test_random_dtype(OPS_FLOATS);
        ops_tensor *table = test_tensor(dtype, SHAPE(7, length), VALUES(0));
        ops_cast(table->data, dtype, whole->data, OPS_INT64, 7 * length);
        double *sums = test_alloc(bags * length * sizeof *sums),
               *maxima = test_alloc(bags * length * sizeof *sums);
        for (int64_t i = 0; i < bags * length; i++) {
            for (int64_t k = 0; k < size; k++) {
                double value = test_real(whole, test_integer(ids, i / length * size + k) * length +
                                                    i % length);
                sums[i] += value;
                maxima[i] = k ? fmax(maxima[i], value) : value;
            }
        }
        expect_result(
            embedding_bag(ids, test_restride(table), SUM),
            test_tensor(dtype, SHAPE(bags, length), (ops_reals){sums, (int)(bags * length)}));
        expect_result(
            embedding_bag(ids, table, MAX),
            test_tensor(dtype, SHAPE(bags, length), (ops_reals){maxima, (int)(bags * length)}));
    }
}

TEST(checks_offsets)
{
    ops_call call = embedding_bag(integers(SHAPE(3), VALUES(0, 1, 1)),
                                  test_tensor(OPS_FLOAT32, SHAPE(2, 1), VALUES(2, 5)), MEAN);
    call.args[2] = ops_input(integers(SHAPE(3), VALUES(0, 2, 2)));
    expect_result(call, test_tensor(OPS_FLOAT32, SHAPE(3, 1), VALUES(3.5, 0, 5)));
    call.args[2] = ops_input(integers(SHAPE(3), VALUES(0, 2, 1)));
    expect_refusal(call, OPS_INDEX_OUT_OF_RANGE, "offsets[2] is 1");
    call.args[2] = ops_input(integers(SHAPE(2), VALUES(0, 4)));
    expect_refusal(call, OPS_INDEX_OUT_OF_RANGE, "offsets[1] is 4");
}

static int compare_elements(const ops_tensor *line, int64_t a, int64_t b)
{
    double x = test_real(line, a), y = test_real(line, b);
    if (isnan(x) || isnan(y))
        return !!isnan(x) - !!isnan(y);
    if (x != y || ops_dtype_size(line->dtype) < 8 || line->dtype == OPS_FLOAT64)
        return (x > y) - (x < y);
    int64_t apart =
        (int64_t)(*(uint64_t *)test_element(line, a) - *(uint64_t *)test_element(line, b));
    return (apart > 0) - (apart < 0);
}

/* Each pair of neighbours is in strict order by value and then index, so no index comes twice. */
static void expect_sorted(const ops_tensor *line, const ops_tensor *results, bool descending)
{
    for (int64_t i = 0, last = 0; i < line->shape[0]; i++) {
        int64_t index = test_integer(&results[1], i);
        int order = compare_elements(line, last, index) * (descending ? -1 : 1);
        EXPECT(i == 0 || order < 0 || (order == 0 && last < index), "out of order at %d", (int)i);
        EXPECT(!memcmp(test_element(line, index), test_element(results, i),
                       ops_dtype_size(line->dtype)),
               "value %d is not that of its index", (int)i);
        last = index;
    }
}

TEST(sorts_stably_and_topk_is_the_start_of_that)
{
    for (int round = 0; round < 300; round++) {
        int64_t length = test_between(1, round % 30 ? 1 << test_between(2, 10) : 30000);
        ops_tensor *line = test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), SHAPE(length));
        ops_value descending = ops_flag(round % 2);
        const ops_tensor *sorted = test_run(CALL("sort", ops_input(line), ops_int(0), descending));
        expect_sorted(line, sorted, descending.flag);

        ops_tensor values = sorted[0], indices = sorted[1];
        int64_t k = values.shape[0] = indices.shape[0] =
            test_between(0, length >> test_between(0, 5));
        expect_results(CALL("topk", ops_input(line), ops_int(k), ops_int(0), descending),
                       (const ops_tensor *[]){&values, &indices}, 2);
    }
}

static ops_tensor line_of(const ops_tensor *matrix, int dim, int64_t which)
{
    ops_tensor line = *matrix;
    line.data = (char *)line.data + which * matrix->strides[!dim] * ops_dtype_size(line.dtype);
    line.rank = 1;
    line.shape[0] = matrix->shape[dim];
    line.strides[0] = matrix->strides[dim];
    return line;
}

TEST(sorts_many_short_lines_as_it_does_one)
{
    for (int round = 0; round < 200; round++) {
        int dim = round % 2;
        int64_t lines = test_between(7, 40), length = test_between(1, round % 3 ? 20 : 100);
        ops_tensor *matrix = test_random_tensor(test_random_dtype(OPS_ALL_DTYPES),
                                                SHAPE(dim ? lines : length, dim ? length : lines));
        ops_value k = ops_int(test_between(1, length)), largest = ops_flag(test_between(0, 1));
        const ops_tensor *all = test_run(CALL("topk", ops_input(matrix), k, ops_int(dim), largest));
        for (int64_t i = 0; i < lines; i++) {
            ops_tensor line = line_of(matrix, dim, i);
            ops_tensor values = line_of(&all[0], dim, i), indices = line_of(&all[1], dim, i);
            expect_results(CALL("topk", ops_input(&line), k, ops_int(0), largest),
                           (const ops_tensor *[]){&values, &indices}, 2);
        }
    }
}

TEST(sorts_each_line_of_any_dim)
{
    ops_tensor *block = test_random_tensor(OPS_FLOAT32, SHAPE(9, 70, 11));
    ops_value turned =
        ops_input(test_run(CALL("transpose", ops_input(block), ops_int(1), ops_int(2))));
    const ops_tensor *want = test_run(CALL("sort", turned)), *back[2];
    for (int i = 0; i < 2; i++)
        back[i] = test_run(CALL("transpose", ops_input(&want[i]), ops_int(1), ops_int(2)));
    expect_results(CALL("sort", ops_input(block), ops_int(1)), back, 2);
}

TEST(one_long_item_stops_at_the_deadline)
{
    ops_tensor *zeros = test_tensor(OPS_INT64, SHAPE(1), VALUES(0));
    ops_tensor endless = *zeros;
    endless.shape[0] = 1LL << 50;
    endless.strides[0] = 0;
    ops_call call =
        CALL("scatter_add", ops_input(zeros), ops_int(0), ops_input(&endless), ops_input(&endless));
    call.deadline = ops_now() + 20000000;
    expect_refusal(call, OPS_DEADLINE, "deadline");

    call = embedding_bag(integers(SHAPE(1, 1 << 20), VALUES(0)),
                         test_tensor(OPS_FLOAT32, SHAPE(1, 1 << 20), VALUES(1)), SUM);
    call.deadline = ops_now() + 50000000;
    expect_refusal(call, OPS_DEADLINE, "deadline");
}
