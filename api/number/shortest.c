/* Giulietti's Schubfach: scale the float and the two ends of its rounding interval by a power of
 * ten, chosen so that the interval holds at least one integer and at most one multiple of ten. */
#include "api/number/shortest.h"

#include "api/number/powers.h"

/* The product's whole part, made odd if it has a fraction, which keeps comparisons exact. */
static uint64_t scale_to_odd(api_uint128 power, uint64_t value)
{
    api_uint128 product = (power >> 64) * value + ((api_uint128)(uint64_t)power * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

static api_digits with_full_head(uint64_t digits, int exponent)
{
    for (; digits < api_powers.integers[16]; digits *= 10)
        exponent--;
    return (api_digits){digits / 10, digits % 10, exponent + 1};
}

/* For significand * 2^step. `starts_binade`: the float below is half a step away. */
static api_digits shortest(uint64_t significand, int step, bool starts_binade)
{
    int exponent = starts_binade ? (step * 1262611 - 524031) >> 22 /* of 3/4 of the step */
                                 : api_log10_of_pow2(step);
    api_power leading = api_power_of_ten(-exponent);
    bool is_exact = exponent <= 0 && exponent >= -55;
    api_uint128 power = ((api_uint128)leading.high << 64 | leading.low) + !is_exact;
    int shift = step + api_log2_of_pow10(-exponent) + 1;

    /* In quarters. A tie reads back as the even float, so an odd one leaves out both ends. */
    uint64_t odd = significand % 2;
    uint64_t lowest = scale_to_odd(power, (4 * significand - 2 + starts_binade) << shift) + odd;
    uint64_t value = scale_to_odd(power, 4 * significand << shift);
    uint64_t highest = scale_to_odd(power, (4 * significand + 2) << shift) - odd;

    uint64_t tens = value / 40;
    if (tens && (lowest <= 40 * tens || 40 * tens + 40 <= highest))
        return with_full_head(tens + (lowest > 40 * tens), exponent + 1);

    uint64_t ones = value / 4;
    bool down_fits = lowest <= 4 * ones;
    bool up_fits = 4 * ones + 4 <= highest;
    bool up_is_nearer = value % 4 + ones % 2 > 2;
    return with_full_head(ones + (down_fits == up_fits ? up_is_nearer : up_fits), exponent);
}

api_digits api_shortest_digits(uint64_t bits, ops_dtype dtype)
{
    /* Of all float32 values, only this one's shortest form (7.038531e-26) turns into its neighbour
     * when read as a double first. `make test-floats` tries them all. */
    if (dtype == OPS_FLOAT32 && bits == 0x15AE43FD)
        return with_full_head(70385307, -33);

    int fraction_bits = dtype == OPS_FLOAT32 ? 23 : 52;
    int lowest_step = dtype == OPS_FLOAT32 ? -149 : -1074;
    uint64_t leading_bit = (uint64_t)1 << fraction_bits;
    uint64_t fraction = bits & (leading_bit - 1);
    int field = (int)(bits >> fraction_bits);
    if (!field)
        return shortest(fraction, lowest_step, false);
    return shortest(leading_bit | fraction, lowest_step + field - 1, !fraction && field > 1);
}
