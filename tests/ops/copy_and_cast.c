#include <math.h>

#include "ops/core/half.h"
#include "tests/support/tensors.h"

TEST(copies_between_any_layouts_and_dtypes)
{
    ops_isa best = ops_active_isa;
    ops_set_threads(3);
    for (int round = 0; round < 600; round++) {
        ops_ints shape = test_random_shape((int)test_between(0, 4), round % 60 ? 3000 : 200000);
        ops_tensor *from =
            test_restride(test_random_tensor(test_random_dtype(OPS_ALL_DTYPES), shape));
        if (from->rank && round % 3 == 0)
            from->strides[test_between(0, from->rank - 1)] = 0;
        ops_dtype dtype = round % 2 ? from->dtype : test_random_dtype(OPS_ALL_DTYPES);
        ops_tensor *want = test_tensor(dtype, shape, VALUES(0));
        ops_active_isa = OPS_ISA_BASELINE;
        for (int64_t i = 0; i < ops_element_count(want); i++)
            ops_cast(test_element(want, i), dtype, test_element(from, i), from->dtype, 1);
        for (ops_isa isa = 0; isa <= best; isa++) {
            ops_active_isa = isa;
            ops_tensor *to = test_restride(test_tensor(dtype, shape, VALUES(1)));
            EXPECT(ops_copy(&(ops_call){.threads = 3}, to, from), "the copy failed");
            expect_same(to, want);
        }
    }
}

TEST(float16_is_exact_and_rounds_to_nearest_even)
{
    for (int bits = 0; bits < 0x7C00; bits++) {
        int exponent = bits >> 10, fraction = bits & 1023;
        float step = ldexpf(1, (exponent ? exponent : 1) - 25);
        float value = (float)(exponent ? 1024 + fraction : fraction) * step,
              middle = value + step / 2;
        EXPECT(ops_float16_to_float(bits) == value && ops_float16_to_float(bits | 0x8000) == -value,
               "reading %#x", bits);
        EXPECT(ops_float_to_float16(-value) == (bits | 0x8000), "writing %#x", bits);
        EXPECT(ops_float_to_float16(nextafterf(middle, 0)) == bits &&
                   ops_float_to_float16(middle) == bits + bits % 2 &&
                   ops_float_to_float16(nextafterf(middle, INFINITY)) == bits + 1,
               "rounding above %#x", bits);
    }
    ck_assert(ops_float_to_float16(1e30F) == 0x7C00 && ops_float16_to_float(0xFC00) == -INFINITY);
    ck_assert(isnan(ops_float16_to_float(ops_float_to_float16(NAN))));
}

TEST(bfloat16_rounds_to_nearest_even)
{
    ck_assert_int_eq(ops_float_to_bfloat16(ops_float_from_bits(0x3F808000)), 0x3F80);
    ck_assert_int_eq(ops_float_to_bfloat16(ops_float_from_bits(0x3F808001)), 0x3F81);
    ck_assert_int_eq(ops_float_to_bfloat16(ops_float_from_bits(0x3F818000)), 0x3F82);
    ck_assert(isnan(ops_bfloat16_to_float(ops_float_to_bfloat16(ops_float_from_bits(0x7F800001)))));
}

TEST(floats_are_cut_towards_zero_and_integers_wrap)
{
    ck_assert_int_eq(test_integer(test_tensor(OPS_INT32, RANK_0, VALUES(-2.9)), 0), -2);
    ck_assert_int_eq(test_integer(test_tensor(OPS_UINT8, RANK_0, VALUES(-1)), 0), 255);
    ck_assert_int_eq(test_integer(test_tensor(OPS_INT64, RANK_0, VALUES(NAN)), 0), INT64_MIN);
    ck_assert_int_eq(test_integer(test_tensor(OPS_BOOL, RANK_0, VALUES(0.25)), 0), 1);
    ck_assert(test_real(test_tensor(OPS_UINT64, RANK_0, VALUES(1e19)), 0) == 1e19);
}

TEST_EACH(an_int64_past_32_bits_keeps_its_value_wherever_it_lies, 2)
{
    const double wide[] = {0x1p31, -0x1p31 - 256, 0x1p32, -0x1p63};
    ops_dtype dtype = _i ? OPS_FLOAT32 : OPS_FLOAT64;
    for (int round = 0; round < 40; round++) {
        double values[1500];
        for (int i = 0; i < OPS_LENGTH(values); i++)
            values[i] = (double)test_between(-999, 999);
        values[test_between(0, OPS_LENGTH(values) - 1)] = wide[round % OPS_LENGTH(wide)];
        ops_reals all = {values, OPS_LENGTH(values)};
        ops_tensor *got = test_tensor(dtype, SHAPE(all.count), VALUES(0));
        ops_cast(got->data, dtype, test_tensor(OPS_INT64, SHAPE(all.count), all)->data, OPS_INT64,
                 all.count);
        expect_same(got, test_tensor(dtype, SHAPE(all.count), all));
    }
}
