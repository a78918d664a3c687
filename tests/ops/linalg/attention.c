#include <math.h>

#include "tests/ops/linalg/whole.h"

typedef struct {
    ops_tensor *query, *key, *value, *mask; /* [heads, positions, features]; [queries, keys] */
    bool is_causal;
} problem;

static double attend(const problem *p, int64_t head, int64_t row, int64_t column)
{
    int64_t queries = p->query->shape[1], keys = p->key->shape[1], depth = p->key->shape[2];
    int64_t shared = head / (p->query->shape[0] / p->key->shape[0]);
    double total = 0, sum = 0;
    for (int64_t key = 0; key < keys; key++) {
        if ((p->is_causal && key > row) || (p->mask && !test_real(p->mask, row * keys + key)))
            continue;
        double score = 0;
        for (int64_t i = 0; i < depth; i++)
            score += test_real(p->query, (head * queries + row) * depth + i) *
                     test_real(p->key, (shared * keys + key) * depth + i);
        double weight = exp(score / sqrt((double)depth));
        total += weight;
        sum += weight * test_real(p->value, (shared * keys + key) * p->value->shape[2] + column);
    }
    return total == 0 ? 0 : sum / total;
}

TEST(attention_matches_the_definition)
{
    ops_set_threads(3);
    for (int round = 0; round < 90; round++) {
        ops_dtype dtype = round % 2 ? OPS_FLOAT32 : OPS_FLOAT64;
        int64_t longest = round % 10 < 2 ? 400 : 9, heads = test_between(1, 2);
        int64_t queries = test_between(1, longest), keys = test_between(0, longest);
        int64_t depth = test_between(1, 20), width = test_between(1, 20),
                group = test_between(1, 3);
        problem p = {
            test_restride(test_whole_tensor(dtype, SHAPE(heads * group, queries, depth))),
            test_restride(test_whole_tensor(dtype, SHAPE(heads, keys, depth))),
            test_restride(test_whole_tensor(dtype, SHAPE(heads, keys, width))),
            round % 3 ? nullptr
                      : test_restride(test_random_indices(OPS_BOOL, SHAPE(queries, keys), 0, 1)),
            round % 3 == 1,
        };
        const ops_tensor *got =
            test_run((ops_call){ops_find("scaled_dot_product_attention"),
                                {ops_input(p.query), ops_input(p.key), ops_input(p.value),
                                 p.mask ? ops_input(p.mask) : (ops_value){},
                                 [5] = ops_flag(p.is_causal), [7] = ops_flag(true)}});
        for (int sample = 0; sample < 40; sample++) {
            int64_t at = test_between(0, ops_element_count(got) - 1);
            double want = attend(&p, at / width / queries, at / width % queries, at % width);
            EXPECT(fabs(test_real(got, at) - want) < (dtype == OPS_FLOAT32 ? 2e-5 : 1e-12),
                   "round %d: %g is not %g", round, test_real(got, at), want);
        }
    }
}

TEST(a_query_that_sees_no_key_gives_zeros_and_a_nan_stays)
{
    ops_value ones = ops_input(test_tensor(OPS_FLOAT32, SHAPE(3, 1), VALUES(1)));
    ops_tensor *mask = test_tensor(OPS_FLOAT32, SHAPE(3, 1), VALUES(-INFINITY, NAN, 0));
    expect_result(
        (ops_call){ops_find("scaled_dot_product_attention"), {ones, ones, ones, ops_input(mask)}},
        test_tensor(OPS_FLOAT32, SHAPE(3, 1), VALUES(0, NAN, 1)));
}

TEST(attention_names_what_is_wrong)
{
    const ops_op *op = ops_find("scaled_dot_product_attention");
    ops_value four = ops_input(test_tensor(OPS_FLOAT32, SHAPE(4, 2, 3), VALUES(1)));
    ops_value two = ops_input(test_tensor(OPS_FLOAT32, SHAPE(2, 2, 3), VALUES(1)));
    expect_refusal((ops_call){op, {four, two, two}}, OPS_INVALID_SHAPE, "enable_gqa");
    expect_refusal((ops_call){op, {two, four, four, [7] = ops_flag(true)}}, OPS_INVALID_SHAPE,
                   "must divide");
    expect_refusal((ops_call){op, {two, two, two, two}}, OPS_INVALID_SHAPE, "[2, 2, 2]");
    expect_refusal((ops_call){op, {two, two, two, [4] = ops_real(0.1)}}, OPS_INVALID_ARGUMENT,
                   "dropout_p is 0.1");
}
