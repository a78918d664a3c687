/* Elements to text. Signs and lengths are unpredictable, so they are handled without branches. */
#include "api/number/lists.h"
#include "api/number/powers.h"
#include "api/number/shortest.h"
#include "api/number/words.h"
#include "ops/core/half.h"

#define ZEROS API_EACH_BYTE('0')
enum { EIGHT_DIGITS = 100000000 };

/* ---- Integers ---- */

OPS_INLINE char *write_short(char *to, uint64_t value)
{
    uint64_t digits = api_word_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;
    api_store_word(to, (digits | ZEROS) >> 8 * zeros);
    return to + 8 - zeros;
}

static char *write_long(char *to, uint64_t value)
{
    uint64_t upper = value / EIGHT_DIGITS;
    if (upper < EIGHT_DIGITS) {
        to = write_short(to, upper);
    } else {
        to = write_short(to, upper / EIGHT_DIGITS);
        api_store_word(to, api_word_digits(upper % EIGHT_DIGITS) | ZEROS);
        to += 8;
    }
    api_store_word(to, api_word_digits(value % EIGHT_DIGITS) | ZEROS);
    return to + 8;
}

OPS_INLINE char *write_unsigned(char *to, uint64_t value)
{
    return value < EIGHT_DIGITS ? write_short(to, value) : write_long(to, value);
}

OPS_INLINE char *write_signed(char *to, int64_t value)
{
    uint64_t sign = (uint64_t)(value >> 63);
    *to = '-';
    return write_unsigned(to + (sign & 1), ((uint64_t)value ^ sign) - sign);
}

OPS_INLINE char *write_bool(char *to, uint8_t value)
{
    static const char words[2][8] = {"false", "true"};
    memcpy(to, words[value != 0], 8);
    return to + 5 - (value != 0);
}

/* ---- Laying out a float's digits ---- */

/* Floats from 0.0001 to below these powers of ten are written without an exponent. */
enum { MOST_LEADING_ZEROS = 3, SHORT_FIXED_DIGITS = 6, FIXED_DIGITS = 14 };

typedef struct {
    uint64_t words[2]; /* the head's characters, from its first that is not 0, and then zeros */
    int head_length;
    char last;
    int count; /* of the digits worth writing */
    int point; /* how many of them come before the point; negative if zeros come between */
} spelling;

/* For a head of 1 to 8 digits, or 9 to 16 if `is_long`. */
OPS_INLINE spelling spell(api_digits digits, bool is_long)
{
    uint64_t first = api_word_digits(is_long ? digits.head / EIGHT_DIGITS : digits.head);
    uint64_t second = is_long ? api_word_digits(digits.head % EIGHT_DIGITS) : 0;
    int skipped = __builtin_ctzll(first) & 56;
    int length = (is_long ? 16 : 8) - skipped / 8;
    int zeros = second ? __builtin_clzll(second) / 8 : __builtin_clzll(first) / 8 + 8 * is_long;
    int has_last = -(digits.last != 0);
    return (spelling){
        .words = {first >> skipped | second << 1 << (63 - skipped) | ZEROS,
                  second >> skipped | ZEROS},
        .head_length = length,
        .last = (char)('0' + digits.last),
        .count = length - ((zeros | has_last)),
        .point = length + digits.exponent,
    };
}

/* `point` lies within the head or before it. */
OPS_INLINE char *write_fixed(char *to, spelling digits, int point, bool is_long)
{
    int is_fraction = (point - 1) >> 31;
    int whole = point & ~is_fraction;
    int zeros = (1 - point) & is_fraction; /* before the digits, on both sides of the point */
    char *rest = to + whole + zeros + 1;

    api_store_word(to, digits.words[0] & (ZEROS | ~(uint64_t)(int64_t)is_fraction));
    if (is_long) {
        api_store_word(to + 8, digits.words[1]);
        api_uint128 all = ((api_uint128)digits.words[1] << 64 | digits.words[0]) >> 8 * whole;
        api_store_word(rest, (uint64_t)all);
        api_store_word(rest + 8, (uint64_t)(all >> 64));
    } else {
        api_store_word(rest, digits.words[0] >> 8 * whole);
    }
    to[zeros + 1 + digits.head_length] = digits.last;
    to[whole - is_fraction] = '.';
    return to + zeros + 1 + (digits.count > point ? digits.count : point + 1);
}

OPS_INLINE char *write_scientific(char *to, spelling digits, bool is_long)
{
    to = write_fixed(to, digits, 1, is_long) - (digits.count == 1 ? 2 : 0);
    *to = 'e';
    return write_signed(to + 1, digits.point - 1);
}

OPS_INLINE char *write_long_digits(char *to, api_digits digits)
{
    spelling spelt = spell(digits, true);
    if (spelt.point < -MOST_LEADING_ZEROS || spelt.point > FIXED_DIGITS)
        return write_scientific(to, spelt, true);
    return write_fixed(to, spelt, spelt.point, true);
}

__attribute__((noinline)) static char *write_any_digits(char *to, api_digits digits)
{
    return write_long_digits(to, digits);
}

OPS_INLINE char *write_short_digits(char *to, api_digits digits)
{
    spelling spelt = spell(digits, false);
    if (__builtin_expect(spelt.point >= -MOST_LEADING_ZEROS && spelt.point <= SHORT_FIXED_DIGITS,
                         1))
        return write_fixed(to, spelt, spelt.point, false);
    if (spelt.point < 0 || spelt.point > FIXED_DIGITS)
        return write_scientific(to, spelt, false);
    uint64_t head = (digits.head * 10 + digits.last) * (EIGHT_DIGITS / 10);
    return write_any_digits(to, (api_digits){head, 0, digits.exponent - 8});
}

/* ---- Finding a float's digits ---- */

OPS_INLINE bool are_near(uint64_t a, uint64_t b, uint64_t margin)
{
    return a - b + margin < 2 * margin;
}

/* The float is scaled so that its step lies in [0.1, 1), and given as a whole part and a 64-bit
 * fraction. If an integer lies within half a step it is the shortest form; otherwise the nearest
 * tenth is. False if the fraction's error, below `margin`, could change the answer. */
OPS_INLINE bool choose_digits(api_uint128 scaled, uint64_t step, uint64_t margin,
                              api_digits *digits)
{
    uint64_t fraction = (uint64_t)scaled;
    uint64_t past_half = (uint64_t)((int64_t)fraction >> 63);
    uint64_t to_integer = fraction ^ past_half;
    uint64_t reaches = -(uint64_t)(to_integer < step / 2);
    uint64_t tenths = (fraction >> 4) * 10 + (1ULL << 59);
    digits->head = (uint64_t)(scaled >> 64) - (reaches & past_half);
    digits->last = (unsigned)(tenths >> 60 & ~reaches);
    return !are_near(to_integer, step / 2, margin) && !are_near(tenths << 4, 0, 16 * margin);
}

/* NaN, infinities, subnormals and close calls, without their sign. */
__attribute__((noinline)) static char *write_unusual(char *to, bool negative, uint64_t bits,
                                                     ops_dtype dtype)
{
    uint64_t infinity = dtype == OPS_FLOAT32 ? 0x7F800000 : 0x7FF0000000000000;
    if (bits < infinity)
        return write_any_digits(to + negative, api_shortest_digits(bits, dtype));
    return stpcpy(to, bits > infinity ? "\"NaN\"" : negative ? "\"-Infinity\"" : "\"Infinity\"");
}

OPS_INLINE char *write_float(char *to, uint64_t bits, ops_dtype dtype)
{
    const bool is_long = dtype == OPS_FLOAT64;
    const int sign_bit = is_long ? 63 : 31, fraction_bits = is_long ? 52 : 23;
    const unsigned bias = is_long ? 1023 : 127;
    /* A float32's margin also keeps its text from rounding elsewhere by way of a double. */
    const uint64_t margin = is_long ? 4 : 1ULL << 36;

    bool negative = bits >> sign_bit;
    *to = '-';
    bits &= (1ULL << sign_bit) - 1;
    /* Zero is written as 1.0, and the digit then lowered. */
    uint64_t is_zero = bits == 0;
    bits |= -is_zero & (uint64_t)bias << fraction_bits;

    unsigned field = (unsigned)(bits >> fraction_bits);
    if (__builtin_expect(field - 1 >= 2 * bias, 0))
        return write_unusual(to, negative, bits, dtype);
    uint64_t fraction = bits & ((1ULL << fraction_bits) - 1);
    uint64_t significand = fraction | 1ULL << fraction_bits;
    int step = (int)(field - bias) - fraction_bits;

    api_uint128 scale =
        is_long ? api_step_scale(step) : (api_uint128)api_powers.float32_scales[field] << 64;
    api_uint128 scaled =
        (scale >> 64) * significand + ((api_uint128)(uint64_t)scale * significand >> 64);
    api_digits digits = {.exponent = api_log10_of_pow2(step) + 1};
    /* A power of two has a lopsided interval, which does not matter if it scales to an integer. */
    uint64_t is_lopsided = (fraction | are_near((uint64_t)scaled, 0, margin)) == 0;
    if (__builtin_expect(!choose_digits(scaled, (uint64_t)(scale >> 64), margin, &digits), 0) ||
        __builtin_expect(is_lopsided, 0))
        return write_unusual(to, negative, bits, dtype);

    to += negative;
    char *end = is_long ? write_long_digits(to, digits) : write_short_digits(to, digits);
    *to = (char)(*to - is_zero);
    return end;
}

/* ---- Lists ---- */

#define LIST_WRITER(name, type, write)                                              \
    static char *name(char *to, const void *values, ops_dtype dtype, int64_t count) \
    {                                                                               \
        (void)dtype;                                                                \
        for (const type *at = values, *end = at + count; at < end; at++) {          \
            to = write;                                                             \
            *to++ = ',';                                                            \
        }                                                                           \
        return to;                                                                  \
    }

LIST_WRITER(write_bools, uint8_t, write_bool(to, *at))
LIST_WRITER(write_uint8s, uint8_t, write_unsigned(to, *at))
LIST_WRITER(write_int8s, int8_t, write_signed(to, *at))
LIST_WRITER(write_uint16s, uint16_t, write_unsigned(to, *at))
LIST_WRITER(write_int16s, int16_t, write_signed(to, *at))
LIST_WRITER(write_uint32s, uint32_t, write_unsigned(to, *at))
LIST_WRITER(write_int32s, int32_t, write_signed(to, *at))
LIST_WRITER(write_uint64s, uint64_t, write_unsigned(to, *at))
LIST_WRITER(write_int64s, int64_t, write_signed(to, *at))
LIST_WRITER(write_float32s, uint32_t, write_float(to, *at, OPS_FLOAT32))
LIST_WRITER(write_float64s, uint64_t, write_float(to, *at, OPS_FLOAT64))

/* Each as the float32 that it equals. */
static char *write_halves(char *to, const void *values, ops_dtype dtype, int64_t count)
{
    enum { BATCH = 256 };
    const uint16_t *halves = values;
    for (int64_t done = 0; done < count; done += BATCH) {
        uint32_t widened[BATCH];
        int64_t size = count - done < BATCH ? count - done : BATCH;
        for (int64_t i = 0; i < size; i++)
            widened[i] =
                ops_float_bits(dtype == OPS_FLOAT16 ? ops_float16_to_float(halves[done + i])
                                                    : ops_bfloat16_to_float(halves[done + i]));
        to = write_float32s(to, widened, OPS_FLOAT32, size);
    }
    return to;
}

const api_list_writers OPS_LOOPS(api_writers) = {{
    write_bools,
    write_uint8s,
    write_int8s,
    write_uint16s,
    write_int16s,
    write_uint32s,
    write_int32s,
    write_uint64s,
    write_int64s,
    write_halves,
    write_halves,
    write_float32s,
    write_float64s,
}};
