#include "api/number/powers.h"

#include <math.h>

api_power_tables api_powers;

/* Wide enough for 5^324, and to keep 128 bits after dividing by 5^344. Lowest limb first. */
enum { LIMBS = 32 };
typedef struct {
    uint32_t limbs[LIMBS];
} big_integer;

static void multiply_by_five(big_integer *number)
{
    uint64_t carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += (uint64_t)number->limbs[i] * 5;
        number->limbs[i] = (uint32_t)carry;
        carry >>= 32;
    }
}

static void divide_by_five(big_integer *number)
{
    uint64_t remainder = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        remainder = remainder << 32 | number->limbs[i];
        number->limbs[i] = (uint32_t)(remainder / 5);
        remainder %= 5;
    }
}

/* The number has at least five limbs. */
static api_power leading_bits(const big_integer *number)
{
    int top = LIMBS - 1;
    while (!number->limbs[top])
        top--;
    api_uint128 bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 32 | number->limbs[top - i];
    int spare = __builtin_clz(number->limbs[top]);
    bits = bits << spare | (uint64_t)number->limbs[top - 4] << spare >> 32;
    return (api_power){(uint64_t)(bits >> 64), (uint64_t)bits};
}

/* A power of ten has the same leading bits as that power of five. */
static void compute_leading_bits(void)
{
    api_power *powers = &api_powers.leading_bits[-API_LOWEST_POWER];
    big_integer rising = {.limbs[4] = 1};
    for (int exponent = 0; exponent <= API_HIGHEST_POWER; exponent++) {
        powers[exponent] = leading_bits(&rising);
        multiply_by_five(&rising);
    }
    big_integer falling = {.limbs[LIMBS - 1] = 1U << 31};
    for (int exponent = -1; exponent >= API_LOWEST_POWER; exponent--) {
        divide_by_five(&falling);
        powers[exponent] = leading_bits(&falling);
    }
}

static double real_power(int exponent)
{
    return ldexp((double)api_power_of_ten(exponent).high, api_log2_of_pow10(exponent) - 63);
}

[[gnu::constructor]] static void compute_powers(void)
{
    compute_leading_bits();
    for (int exponent = API_LOWEST_REAL_POWER; exponent <= API_HIGHEST_REAL_POWER; exponent++) {
        double power = real_power(exponent);
        api_powers.bounds[exponent - API_LOWEST_REAL_POWER].below = power * (1 - 0x1p-50);
        api_powers.bounds[exponent - API_LOWEST_REAL_POWER].above = power * (1 + 0x1p-50);
    }
    api_powers.integers[0] = 1;
    for (int exponent = 1; exponent < 20; exponent++)
        api_powers.integers[exponent] = api_powers.integers[exponent - 1] * 10;
    for (int field = 0; field < 256; field++)
        api_powers.float32_scales[field] = real_power(-api_log10_of_pow2(field - 150) - 1);
}
