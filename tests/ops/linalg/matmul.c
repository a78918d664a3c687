#include <math.h>

#include "ops/linalg/matrix.h"
#include "tests/ops/linalg/whole.h"

static int64_t random_size(void)
{
    return test_between(0, 3) ? test_between(1, 40) : test_between(0, 3);
}

/* [batch, m, k] times [batch, k, n], where either batch may be 1. */
static ops_tensor *product_of(const ops_tensor *a, const ops_tensor *b)
{
    int64_t batch = ops_max(a->shape[0], b->shape[0]);
    int64_t m = a->shape[1], k = a->shape[2], n = b->shape[2];
    const int64_t *left = test_wholes(a), *right = test_wholes(b);
    ops_tensor *product = test_tensor(OPS_INT64, SHAPE(batch, m, n), VALUES(0));
    for (int64_t at = 0; at < batch * m * n; at++)
        for (int64_t i = 0, index = at / (m * n); i < k; i++)
            ((int64_t *)product->data)[at] += left[(index % a->shape[0] * m + at / n % m) * k + i] *
                                              right[(index % b->shape[0] * k + i) * n + at % n];
    return product;
}

TEST(matmul_matches_the_definition)
{
    for (int round = 0; round < 300; round++) {
        ops_dtype dtype = test_product_dtype();
        int64_t batch = test_between(1, 4), k = random_size() * test_between(1, 8);
        ops_tensor *a = test_whole_tensor(dtype, SHAPE(round % 3 ? batch : 1, random_size(), k));
        ops_tensor *b = test_whole_tensor(dtype, SHAPE(round % 2 ? batch : 1, k, random_size()));
        expect_result((ops_call){ops_find("matmul"),
                                 {ops_input(test_restride(a)), ops_input(test_restride(b))}},
                      test_cast(product_of(a, b), dtype));
    }
}

TEST(threads_share_one_large_product)
{
    ops_tensor *a = test_whole_tensor(OPS_FLOAT32, SHAPE(1, 131, 300));
    ops_tensor *b = test_whole_tensor(OPS_FLOAT32, SHAPE(1, 300, 197));
    expect_result((ops_call){ops_find("bmm"), {ops_input(a), ops_input(b)}},
                  test_cast(product_of(a, b), OPS_FLOAT32));
}

TEST(products_cross_the_edges_of_tiles_and_blocks)
{
    static const int64_t sizes[][3] = {{70, 9, 17},   {13, 257, 65}, {25, 600, 131}, {1, 300, 1100},
                                       {2, 513, 260}, {300, 70, 3},  {7, 20, 900},   {9, 100, 1}};
    for (int i = 0; i < 3 * OPS_LENGTH(sizes); i++) {
        const int64_t *size = sizes[i / 3];
        ops_dtype dtype = i % 3 ? OPS_FLOAT32 : test_random_dtype(OPS_PRODUCT_DTYPES);
        ops_tensor *a = test_whole_tensor(dtype, SHAPE(1, size[0], size[1]));
        ops_tensor *b = test_whole_tensor(dtype, SHAPE(1, size[1], size[2]));
        expect_result((ops_call){ops_find("bmm"), {ops_input(a), ops_input(test_restride(b))}},
                      test_cast(product_of(a, b), dtype));
    }
}

static ops_tensor *fractions(ops_dtype dtype, ops_ints shape)
{
    ops_tensor *tensor = test_tensor(OPS_FLOAT64, shape, VALUES(0));
    for (int64_t i = 0; i < ops_element_count(tensor); i++)
        ((double *)tensor->data)[i] = (double)test_between(-1000, 1000) / 777;
    return test_cast(tensor, dtype);
}

/* The baseline of x86-64 has no fused multiply-add, and so is only held to itself. */
TEST(rounded_sums_are_the_same_on_any_threads_and_vector_width)
{
    const ops_isa best = ops_active_isa;
    for (int round = 0; round < 60; round++) {
        ops_dtype dtype = round % 3 ? OPS_FLOAT32 : OPS_FLOAT64;
        int64_t k = test_between(1, 600), m = 1 + random_size() * 3, n = 1 + random_size() * 5;
        ops_call call = {ops_find(round % 2 ? "mm" : "linear"),
                         {ops_input(fractions(dtype, SHAPE(m, k))),
                          ops_input(fractions(dtype, round % 2 ? SHAPE(k, n) : SHAPE(n, k)))}};
        const ops_tensor *first = nullptr;
        for (ops_isa isa = OPS_ISA_BASELINE; isa <= best; isa++) {
            ops_active_isa = isa;
            ops_set_threads(1);
            first = isa <= OPS_ISA_BASELINE + 1 ? test_run(call) : first;
            ops_set_threads(5);
            expect_same(test_run(call), first);
        }
    }
}

TEST(int64_and_float64_are_not_narrowed)
{
    ops_tensor *large = test_tensor(OPS_INT64, SHAPE(1, 1), VALUES(0x1p31 + 1));
    const ops_tensor *square =
        test_run((ops_call){ops_find("mm"), {ops_input(large), ops_input(large)}});
    ck_assert_int_eq(test_integer(square, 0), (1LL << 62) + (1LL << 32) + 1);
    ops_tensor *fine = test_tensor(OPS_FLOAT64, SHAPE(32, 32), VALUES(1 + 0x1p-40));
    expect_result((ops_call){ops_find("mm"), {ops_input(fine), ops_input(fine)}},
                  test_tensor(OPS_FLOAT64, SHAPE(32, 32), VALUES(32 + 0x1p-34)));
}

TEST_EACH(a_term_scaled_by_zero_is_left_out, 2)
{
    ops_ints shape = SHAPE(_i ? 32 : 2, _i ? 32 : 2);
    ops_value nans = ops_input(test_tensor(OPS_FLOAT32, shape, VALUES(NAN)));
    ops_value ones = ops_input(test_tensor(OPS_FLOAT32, shape, VALUES(1)));
    ops_value zero = OPS_VALUE(scalar, {OPS_INT64, {}}), two = OPS_VALUE(scalar, {OPS_INT64, {2}});
    expect_result((ops_call){ops_find("addmm"), {nans, ones, ones, zero, two}},
                  test_tensor(OPS_FLOAT32, shape, VALUES(2.0 * (double)shape.at[0])));
    expect_result((ops_call){ops_find("addmm"), {ones, nans, ones, two, zero}},
                  test_tensor(OPS_FLOAT32, shape, VALUES(2)));
}

TEST(products_name_what_is_wrong)
{
    ops_value matrix = ops_input(test_tensor(OPS_FLOAT32, SHAPE(2, 3), VALUES(1)));
    ops_value vector = ops_input(test_tensor(OPS_FLOAT32, SHAPE(3), VALUES(1)));
    ops_value wholes = ops_input(test_tensor(OPS_INT64, SHAPE(3), VALUES(1)));
    expect_refusal((ops_call){ops_find("mm"), {matrix, matrix}}, OPS_INVALID_SHAPE,
                   "inner sizes are 3 and 2");
    expect_refusal((ops_call){ops_find("mm"), {matrix, vector}}, OPS_INVALID_SHAPE, "2 dims");
    expect_refusal((ops_call){ops_find("matmul"), {matrix, wholes}}, OPS_INVALID_DTYPE,
                   "other is int64");
    expect_refusal((ops_call){ops_find("linear"), {matrix, matrix, vector}}, OPS_INVALID_SHAPE,
                   "bias has shape [3]");
}

TEST(a_large_product_stops_at_its_deadline)
{
    ops_value square = ops_input(test_tensor(OPS_FLOAT32, SHAPE(512, 512), VALUES(1)));
    expect_refusal((ops_call){ops_find("mm"), {square, square}, .deadline = 1}, OPS_DEADLINE,
                   "deadline");
}
