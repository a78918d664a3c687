/* Powers of ten, worked out once at start-up. */
#pragma once

#include <stdint.h>

typedef unsigned __int128 api_uint128;

enum { API_LOWEST_POWER = -344, API_HIGHEST_POWER = 324 };
enum { API_LOWEST_REAL_POWER = -70, API_HIGHEST_REAL_POWER = 40 };

typedef struct {
    uint64_t high, low;
} api_power;

typedef struct {
    api_power leading_bits[API_HIGHEST_POWER - API_LOWEST_POWER + 1];
    /* A little less and a little more than each power: enough to cover three roundings. */
    struct {
        double below, above;
    } bounds[API_HIGHEST_REAL_POWER - API_LOWEST_REAL_POWER + 1];
    uint64_t integers[20];
    /* By a float32's exponent field: the power that scales its step into [0.1, 1). */
    double float32_scales[256];
} api_power_tables;

extern __attribute__((visibility("hidden"))) api_power_tables api_powers;

/* The leading 128 bits of 10^exponent, rounded down. */
static inline api_power api_power_of_ten(int exponent)
{
    return api_powers.leading_bits[exponent - API_LOWEST_POWER];
}

/* Each is the floor of the logarithm, for any exponent that a float64 needs. */
static inline int api_log2_of_pow10(int exponent)
{
    return exponent * 1741647 >> 19;
}

static inline int api_log10_of_pow2(int exponent)
{
    return exponent * 1262611 >> 22;
}
