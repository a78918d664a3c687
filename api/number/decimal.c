#include "api/number/decimal.h"

#include <fenv.h>
#include <math.h>
#include <stdckdint.h>
#include <stdlib.h>

#include "api/number/powers.h"
#include "api/number/words.h"
#include "ops/core/dtype.h"

/* ---- Scanning ---- */

/* Appends digits for as long as they fit, and counts in `*dropped` those that do not. */
static const char *scan_digits(const char *at, const char *end, api_decimal *decimal,
                               int64_t *dropped)
{
    uint64_t digits = decimal->digits;
    for (; end - at >= 8 && digits < 100000000000 && !api_non_digits(api_load_word(at)); at += 8)
        digits = digits * 100000000 + api_word_value(api_load_word(at));
    for (; at < end && api_is_digit(*at); at++) {
        uint64_t longer;
        if (*dropped || ckd_mul(&longer, digits, 10) || ckd_add(&longer, longer, *at - '0')) {
            ++*dropped;
            decimal->truncated |= *at != '0';
        } else {
            digits = longer;
        }
    }
    decimal->digits = digits;
    return at;
}

static const char *scan_exponent(const char *at, const char *end, int64_t *exponent)
{
    const int64_t beyond_any_text = (int64_t)1 << 56;
    bool negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    const char *first = at;
    int64_t value = 0;
    for (; at < end && api_is_digit(*at); at++)
        value = value < beyond_any_text ? value * 10 + (*at - '0') : value;
    *exponent += negative ? -value : value;
    return at > first ? at : nullptr;
}

const char *api_scan_decimal(const char *at, const char *end, api_decimal *decimal)
{
    bool negative = at < end && *at == '-';
    const char *first = at + negative;
    *decimal = (api_decimal){.text = first, .negative = negative, .is_plain = true};
    int64_t dropped = 0;
    at = scan_digits(first, end, decimal, &dropped);
    if (at == first || (*first == '0' && at - first > 1))
        return nullptr;
    if (at < end && *at == '.') {
        first = at + 1;
        at = scan_digits(first, end, decimal, &dropped);
        if (at == first)
            return nullptr;
        decimal->exponent = first - at;
        decimal->is_plain = false;
    }
    decimal->exponent += dropped;
    if (at < end && (*at == 'e' || *at == 'E')) {
        decimal->is_plain = false;
        return scan_exponent(at + 1, end, &decimal->exponent);
    }
    return at;
}

const char *api_scan_special(const char *at, const char *end, double *value)
{
    if (end - at >= 3 && memcmp(at, "NaN", 3) == 0) {
        *value = NAN;
        return at + 3;
    }
    bool negative = at < end && *at == '-';
    at += negative;
    if (end - at < 8 || memcmp(at, "Infinity", 8) != 0)
        return nullptr;
    *value = negative ? -INFINITY : INFINITY;
    return at + 8;
}

/* ---- Integers ---- */

static bool to_integer(const api_decimal *decimal, ops_dtype dtype, uint64_t *bits)
{
    uint64_t magnitude = decimal->digits;
    if (magnitude && (decimal->truncated || llabs(decimal->exponent) > 19))
        return false;
    if (magnitude && decimal->exponent) {
        uint64_t power = api_powers.integers[llabs(decimal->exponent)];
        if (decimal->exponent > 0 ? magnitude > UINT64_MAX / power : magnitude % power)
            return false;
        magnitude = decimal->exponent > 0 ? magnitude * power : magnitude / power;
    }
    *bits = decimal->negative ? -magnitude : magnitude;
    return magnitude <=
           (decimal->negative ? -(uint64_t)ops_dtype_min(dtype) : ops_dtype_max(dtype));
}

/* ---- Floats, after Eisel and Lemire ---- */

typedef struct {
    int fraction_bits, bias;
} float_format;

static const float_format float_formats[OPS_DTYPE_COUNT] = {
    [OPS_FLOAT16] = {10, 15},
    [OPS_BFLOAT16] = {7, 127},
    [OPS_FLOAT32] = {23, 127},
    [OPS_FLOAT64] = {52, 1023},
};

/* For the rare text that is too near the middle of two floats for 128 bits to decide. Every such
 * middle is a long double, so the text's two long double neighbours show the side. */
[[gnu::cold]] static bool rounds_up_exactly(const api_decimal *decimal, uint64_t below, int step)
{
    /* A short binary fraction, such as 128.5, is that near only by being the middle. */
    int64_t places = -decimal->exponent;
    if (!decimal->truncated && places >= 0 && places < 20 &&
        decimal->digits % (api_powers.integers[places] >> places) == 0)
        return below % 2;

    static_assert(__LDBL_MANT_DIG__ > __DBL_MANT_DIG__, "long double must be wider than double");
    long double middle = ldexpl((long double)(2 * below + 1), step - 1);
    int mode = fegetround();
    fesetround(FE_DOWNWARD);
    long double floor = strtold(decimal->text, nullptr);
    fesetround(FE_UPWARD);
    long double ceiling = strtold(decimal->text, nullptr);
    fesetround(mode);
    return ceiling > middle || (floor == middle && below % 2);
}

/* The bits of the nearest float, or more than those of any finite one. */
static uint64_t round_magnitude(const api_decimal *decimal, float_format format)
{
    if (!decimal->digits || decimal->exponent < API_LOWEST_POWER)
        return 0;
    if (decimal->exponent > __DBL_MAX_10_EXP__)
        return UINT64_MAX;

    int spare = __builtin_clzll(decimal->digits);
    uint64_t digits = decimal->digits << spare;
    api_power power = api_power_of_ten((int)decimal->exponent);
    /* Halved, so that the sums below cannot overflow. The true value is `product` * 2^`unit`, and
     * at most `error` units more. */
    api_uint128 product =
        ((api_uint128)digits * power.high + ((api_uint128)digits * power.low >> 64)) >> 1;
    api_uint128 error = decimal->truncated ? (api_uint128)16 << 64 : 2;
    int unit = api_log2_of_pow10((int)decimal->exponent) - spare - 62;

    int leading = unit + 125 + (int)(product >> 126);
    if (leading > format.bias)
        return UINT64_MAX;
    int field = leading + format.bias > 1 ? leading + format.bias : 1;
    int step = field - format.bias - format.fraction_bits;
    int dropped = step - unit;
    if (dropped > 128)
        return 0;

    uint64_t halves = (uint64_t)(product >> (dropped - 1));
    uint64_t below = halves / 2;
    bool up = halves % 2;
    if ((uint64_t)((product + error) >> (dropped - 1)) % 2 && !((product - 1) >> (dropped - 1) & 1))
        up = rounds_up_exactly(decimal, below, step);
    /* The leading bit adds 1 to the exponent field, and rounding up may add another. */
    return ((uint64_t)(field - 1) << format.fraction_bits) + below + up;
}

bool api_decimal_to_element(const api_decimal *decimal, ops_dtype dtype, uint64_t *bits)
{
    if (!ops_dtype_in(dtype, OPS_FLOATS))
        return to_integer(decimal, dtype, bits);
    float_format format = float_formats[dtype];
    uint64_t magnitude = round_magnitude(decimal, format);
    *bits = magnitude | (uint64_t)decimal->negative << (8 * ops_dtype_size(dtype) - 1);
    return magnitude < (uint64_t)(2 * format.bias + 1) << format.fraction_bits;
}

/* ---- Whole strings ---- */

static bool text_to_element(const char *text, ops_dtype dtype, void *value)
{
    const char *end = text + strlen(text);
    api_decimal decimal;
    uint64_t bits;
    if (api_scan_decimal(text, end, &decimal) != end ||
        !api_decimal_to_element(&decimal, dtype, &bits))
        return false;
    memcpy(value, &bits, sizeof bits);
    return true;
}

bool api_text_to_int64(const char *text, int64_t *value)
{
    return text_to_element(text, OPS_INT64, value);
}

bool api_text_to_double(const char *text, double *value)
{
    const char *end = text + strlen(text);
    return text_to_element(text, OPS_FLOAT64, value) || api_scan_special(text, end, value) == end;
}
