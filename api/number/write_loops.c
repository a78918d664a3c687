/* Elements to text. Signs and lengths are unpredictable, so they are handled without branches. */
#include "api/number/layout.h"
#include "api/number/lists.h"
#include "api/number/powers.h"
#include "api/number/shortest.h"
#include "api/number/words.h"
#include "ops/core/bytes.h"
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

/* ---- Any float ----
 *
 * A float is scaled by a power of ten so that its step lies in [0.1, 1). If an integer then lies
 * within half a step, that is its shortest form; otherwise the nearest tenth is. Calls too close
 * for the precision at hand go to shortest.c. */

/* For a head of 15 or 16 digits. */
OPS_INLINE char *write_digits(char *to, api_digits digits)
{
    uint64_t first = api_word_digits(digits.head / EIGHT_DIGITS);
    uint64_t second = api_word_digits(digits.head % EIGHT_DIGITS);
    int is_short = (uint8_t)first == 0;
    int length = 16 - is_short;
    int zeros = second ? __builtin_clzll(second) / 8 : 8 + __builtin_clzll(first) / 8;
    int count = length - (zeros | -(digits.last != 0));
    api_uint128 text = ((api_uint128)second << 64 | first) >> 8 * is_short;

    int exponent = length + digits.exponent - 1;
    bool is_fixed = exponent >= API_LOWEST_FIXED_POINT - 1 && exponent < API_HIGHEST_FIXED_POINT;
    int point = is_fixed ? exponent + 1 : 1; /* how many digits come before it */
    int is_fraction = (point - 1) >> 31;
    int whole = point & ~is_fraction;
    int padding = (1 - point) & is_fraction; /* zeros before the digits */
    api_uint128 rest = text >> 8 * whole;

    api_store_word(to, ((uint64_t)text & ~(uint64_t)(int64_t)is_fraction) | ZEROS);
    api_store_word(to + 8, (uint64_t)(text >> 64) | ZEROS);
    api_store_word(to + whole + padding + 1, (uint64_t)rest | ZEROS);
    api_store_word(to + whole + padding + 9, (uint64_t)(rest >> 64) | ZEROS);
    to[padding + 1 + length] = (char)('0' + digits.last);
    to[whole - is_fraction] = '.';
    if (is_fixed)
        return to + padding + 1 + (count > point ? count : point + 1);
    to += count + (count > 1);
    *to = 'e';
    return write_signed(to + 1, exponent);
}

[[gnu::noinline]] static char *write_unusual(char *to, uint64_t bits, ops_dtype dtype)
{
    uint64_t sign = 1ULL << (8 * ops_dtype_size(dtype) - 1), magnitude = bits & (sign - 1);
    uint64_t infinity = dtype == OPS_FLOAT32 ? 0x7F800000 : 0x7FF0000000000000;
    if (magnitude >= infinity)
        return stpcpy(to, magnitude > infinity ? "\"NaN\""
                          : bits & sign        ? "\"-Infinity\""
                                               : "\"Infinity\"");
    *to = '-';
    to += magnitude != bits;
    return magnitude ? write_digits(to, api_shortest_digits(magnitude, dtype)) : stpcpy(to, "0.0");
}

/* ---- float64, in 64-bit fractions ---- */

OPS_INLINE bool are_near(uint64_t a, uint64_t b, uint64_t margin)
{
    return a - b + margin < 2 * margin;
}

OPS_INLINE char *write_float64(char *to, uint64_t bits)
{
    enum { FRACTION_BITS = 52, MARGIN = 4 };
    int field = (int)(bits >> FRACTION_BITS & 0x7FF);
    if (__builtin_expect(field == 0 || field == 0x7FF, 0))
        return write_unusual(to, bits, OPS_FLOAT64);
    uint64_t significand = (bits & ((1ULL << FRACTION_BITS) - 1)) | 1ULL << FRACTION_BITS;
    int exponent = api_log10_of_pow2(field - 1075) + 1;
    api_power power = api_power_of_ten(-exponent);
    int shift = (1074 - field - api_log2_of_pow10(-exponent)) & 3;
    uint64_t step = power.high >> shift;
    uint64_t step_fraction = power.high << 1 << (63 - shift) | power.low >> shift;
    api_uint128 scaled =
        (api_uint128)step * significand + ((api_uint128)step_fraction * significand >> 64);

    uint64_t fraction = (uint64_t)scaled;
    uint64_t past_half = (uint64_t)((int64_t)fraction >> 63);
    uint64_t to_integer = fraction ^ past_half;
    uint64_t reaches = -(uint64_t)(to_integer < step / 2);
    uint64_t tenths = (fraction >> 4) * 10 + (1ULL << 59);
    /* A power of two has a lopsided interval, which does not matter if it scales to an integer. */
    bool is_lopsided = !(bits << (64 - FRACTION_BITS)) && to_integer > MARGIN;
    if (__builtin_expect(is_lopsided || are_near(to_integer, step / 2, MARGIN) ||
                             (are_near(tenths << 4, 0, 64 * MARGIN) && !reaches),
                         0))
        return write_unusual(to, bits, OPS_FLOAT64);
    *to = '-';
    return write_digits(to + (bits >> 63),
                        (api_digits){(uint64_t)(scaled >> 64) - (reaches & past_half),
                                     (unsigned)(tenths >> 60 & ~reaches), exponent});
}

/* ---- float32, in doubles, a batch at a time: all but the last step is vectorised ---- */

enum { BATCH = 64 };

typedef struct {
    double scales[BATCH];
    int32_t heads[BATCH], lasts[BATCH]; /* eight digits and a ninth */
    int32_t layouts[BATCH];             /* or -1 for write_unusual */
    uint16_t fours[2 * BATCH], pairs[4 * BATCH];
    uint16_t digits[4 * BATCH]; /* of the heads, a byte for each */
} float_batch;

OPS_INLINE void find_digits(float_batch *batch, const uint32_t *values, int count)
{
    /* Wide enough that the text cannot round to another float by way of a double, either. */
    const float margin = 0x1p-22F;
    for (int i = 0; i < count; i++)
        batch->scales[i] = api_powers.float32_scales[values[i] >> 23 & 0xFF];
    for (int i = 0; i < count; i++) {
        uint32_t magnitude = values[i] & 0x7FFFFFFF, binade = magnitude & 0x7F800000;
        int32_t is_normal = -(binade - 0x00800000 < 0x7F000000);
        double scaled = ops_float_from_bits(magnitude & is_normal) * batch->scales[i];
        float half_step = (float)(ops_float_from_bits(binade) * batch->scales[i]) * 0x1p-24F;
        int32_t head = (int32_t)scaled;
        float fraction = (float)(scaled - head);

        float to_integer = 0.5F - __builtin_fabsf(fraction - 0.5F);
        int32_t reaches = -(to_integer < half_step);
        float tenths = fraction * 10 + 0.5F;
        int32_t last = (int32_t)tenths;
        int32_t is_close =
            -(__builtin_fabsf(to_integer - half_step) < margin) |
            (-(__builtin_fabsf(tenths - (float)last - 0.5F) > 0.5F - 16 * margin) & ~reaches);
        int32_t is_lopsided = -(magnitude == binade) & -(to_integer > margin);
        head -= reaches & -(fraction > 0.5F);
        last &= ~reaches;

        int32_t point = api_log10_of_pow2((int32_t)(binade >> 23) - 150) + 9;
        int32_t is_short = -(head < 10000000);
        head += (head * 9 + last) & is_short;
        int32_t is_shorter = -(head < 10000000);
        batch->heads[i] = head + (head * 9 & is_shorter);
        batch->lasts[i] = last & ~is_short;
        point += is_short + is_shorter;
        int32_t is_long = -(point == API_HIGHEST_FIXED_POINT);
        int32_t is_zero = -(magnitude == 0);
        point = (point & ~is_zero) | (1 & is_zero);
        batch->layouts[i] =
            api_first_layout(point) | ((is_close | is_lopsided | is_long | ~is_normal) & ~is_zero);
    }
}

OPS_INLINE void split_heads(float_batch *batch, int count)
{
    for (int i = 0; i < count; i++) {
        uint32_t head = (uint32_t)batch->heads[i], upper = head / 10000;
        uint32_t both = upper | (head - upper * 10000) << 16;
        memcpy(&batch->fours[2 * i], &both, sizeof both);
    }
    for (int i = 0; i < 2 * count; i++) {
        uint16_t upper = batch->fours[i] / 100;
        batch->pairs[2 * i] = upper;
        batch->pairs[2 * i + 1] = (uint16_t)(batch->fours[i] - upper * 100);
    }
    for (int i = 0; i < 4 * count; i++) {
        uint16_t upper = (uint16_t)((uint32_t)batch->pairs[i] * 6554 >> 16);
        batch->digits[i] = (uint16_t)((batch->pairs[i] << 8) - upper * (10 * 256 - 1));
    }
}

/* Moves each layout on by the number of zeros that its digits end in. The first always counts. */
OPS_INLINE void count_zeros(float_batch *batch, int count)
{
    for (int i = 0; i < count; i++) {
        int32_t early, late;
        memcpy(&early, &batch->digits[4 * i], sizeof early);
        memcpy(&late, &batch->digits[4 * i + 2], sizeof late);
        int32_t no_late = -(late == 0), tail = late | (early & no_late);
        int32_t zeros = 1 + (4 & no_late) + (tail < 1 << 24) + (tail < 1 << 16) + (tail < 1 << 8);
        batch->layouts[i] += zeros & -(batch->lasts[i] == 0) & -(batch->layouts[i] >= 0);
    }
}

/* Writes elements from `*next` on, up to one that is unusual. Calls would cost it its registers. */
[[gnu::noinline]] static char *lay_out(char *to, const float_batch *batch, const uint32_t *values,
                                       int *next, int count)
{
    typedef uint64_t words __attribute__((vector_size(16)));
    typedef int8_t signed_line __attribute__((vector_size(16)));
    int64_t i = *next;
    for (; i < count && batch->layouts[i] >= 0; i++) {
        size_t layout = (uint32_t)batch->layouts[i];
        ops_line text = *(const ops_line *)api_float_layouts.texts[layout];
        words digits = {api_load_word((const char *)&batch->digits[4 * i]),
                        (uint32_t)batch->lasts[i]};
        ops_line is_digit = (ops_line)((signed_line)text < API_LAYOUT_SIZE);
        *to = '-';
        to += values[i] >> 31;
        *(ops_line *)to =
            ((ops_shuffled((ops_line)digits, text) | '0') & is_digit) | (text & ~is_digit);
        to += api_float_layouts.lengths[layout];
    }
    *next = (int)i;
    return to;
}

/* A float16 or bfloat16 is written as the float32 that it equals. */
static char *write_float32s(char *to, const void *values, ops_dtype dtype, int64_t count)
{
    for (int64_t done = 0; done < count; done += BATCH) {
        int size = count - done < BATCH ? (int)(count - done) : BATCH;
        uint32_t widened[BATCH];
        const uint32_t *floats = widened;
        const uint16_t *halves = (const uint16_t *)values + done;
        if (dtype == OPS_FLOAT16)
            for (int i = 0; i < size; i++)
                widened[i] = ops_float_bits(ops_float16_to_float(halves[i]));
        else if (dtype == OPS_BFLOAT16)
            for (int i = 0; i < size; i++)
                widened[i] = ops_float_bits(ops_bfloat16_to_float(halves[i]));
        else
            floats = (const uint32_t *)values + done;
        float_batch batch;
        find_digits(&batch, floats, size);
        split_heads(&batch, size);
        count_zeros(&batch, size);
        for (int i = 0; i < size; i++) {
            to = lay_out(to, &batch, floats, &i, size);
            if (i == size)
                break;
            to = write_unusual(to, floats[i], OPS_FLOAT32);
            *to++ = ',';
        }
    }
    return to;
}

/* ---- Lists ---- */

#define LIST_WRITER(name, type, write)                                        \
    static char *name(char *to, const void *values, ops_dtype, int64_t count) \
    {                                                                         \
        for (const type *at = values, *end = at + count; at < end; at++) {    \
            to = write;                                                       \
            *to++ = ',';                                                      \
        }                                                                     \
        return to;                                                            \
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
LIST_WRITER(write_float64s, uint64_t, write_float64(to, *at))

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
    write_float32s,
    write_float32s,
    write_float32s,
    write_float64s,
}};
