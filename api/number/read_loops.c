/* Text to elements, for the usual spellings. Each reader of one element returns its end, or nullptr
 * to leave it to decimal.c. */
#include "api/number/lists.h"

#include <stdckdint.h>

#include "api/number/powers.h"
#include "api/number/words.h"
#include "ops/core/dtype.h"
#include "ops/core/half.h"
#include "ops/core/map.h"
#include "ops/core/tensor.h"

#ifdef __AVX2__
#include "api/number/runs.h"
#endif

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* ---- Integers ---- */

/* The value of the `count` digits at `at`, for 0 to 8 of them. */
OPS_INLINE uint64_t leading_value(const char *at, unsigned count)
{
    unsigned half_shift = 32 - 4 * count;
    // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): it does not know the range of ctz
    return api_word_value(api_load_word(at) << half_shift << half_shift);
}

/* Appends up to 19 digits in all to `*value`, and returns the end of those taken. */
OPS_INLINE const char *append_digits(const char *at, int room, uint64_t *value)
{
    for (;; at += 8, room -= 8) {
        uint64_t others = api_non_digits(api_load_word(at));
        int count = others ? __builtin_ctzll(others) / 8 : 8;
        count = count < room ? count : room;
        *value = *value * api_powers.integers[count] + leading_value(at, (unsigned)count);
        if (count < 8)
            return at + count;
    }
}

typedef struct {
    uint64_t of_sign[2]; /* the largest magnitude */
} integer_limits;

OPS_INLINE const char *read_integer(const char *at, const integer_limits *limits, uint64_t *value)
{
    uint64_t word = api_load_word(at);
    uint64_t negative = (uint8_t)word == '-';
    uint64_t others = api_non_digits(word) & ~(negative << 7);
    word += negative * ('0' - '-'); /* the sign becomes a leading zero */
    const char *end;
    uint64_t magnitude;
    if (UNLIKELY(!others)) {
        magnitude = api_word_value(word);
        end = append_digits(at + 8, 11 + (int)negative, &magnitude);
        if (api_is_digit(*end))
            return nullptr;
    } else {
        unsigned top_bit = (unsigned)__builtin_ctzll(others);
        magnitude = api_word_value(word << ((71 - top_bit) & 63));
        end = at + top_bit / 8;
    }
    size_t count = (size_t)(end - at) - negative;
    /* Too small a value for its length has a leading zero. */
    if (UNLIKELY(!count || (magnitude | (count == 1)) < api_powers.integers[count - 1] ||
                 magnitude > limits->of_sign[negative]))
        return nullptr;
    if (UNLIKELY(*end != ',' && (*end == '.' || (*end | 0x20) == 'e')))
        return nullptr;
    *value = (magnitude ^ -negative) + negative;
    return end;
}

OPS_INLINE const char *read_bool(const char *at, uint64_t *value)
{
    uint64_t word = api_load_word(at);
    bool is_true = (uint32_t)word == (uint32_t)api_load_word("true\0\0\0");
    bool is_false = word << 24 == api_load_word("false\0\0") << 24;
    *value = is_true;
    return UNLIKELY(is_true == is_false) ? nullptr : at + 5 - is_true;
}

/* ---- A float's digits ---- */

/* The value lies between `digits` and `digits` + `dropped`, times 10^`exponent`. */
typedef struct {
    uint64_t negative;
    uint64_t digits, dropped;
    int exponent;
} float_digits;

/* Whether there are 1 to 15 digits before the point, with no leading zero. A first digit of 0 is
 * as likely as not, so it must not be branched on. */
OPS_INLINE bool is_usual_whole_part(const char *first, size_t length)
{
    return length - 1 <= (size_t)(('0' - *first) >> 31 & 14);
}

enum { PLAIN_FLOAT_DIGITS = 7 }; /* float32 holds every integer of this length */

#ifdef __AVX2__

/* All bits are set in the bytes from `first` on. */
OPS_INLINE __m128i bytes_from(size_t first)
{
    static const uint64_t window[4] __attribute__((aligned(32))) = {0, 0, UINT64_MAX, UINT64_MAX};
    return _mm_loadu_si128((const __m128i *)((const char *)window + 16 - first));
}

/* The first `count` digits, at most 15, with zeros after them to make 15. A point follows the first
 * `whole` of them. */
OPS_INLINE uint64_t fifteen_digits(const char *at, size_t whole, size_t count)
{
    const __m128i places = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m128i from = _mm_or_si128(_mm_sub_epi8(places, bytes_from(whole)), bytes_from(count));
    __m128i text = _mm_loadu_si128((const __m128i *)at);
    __m128i digits = _mm_shuffle_epi8(_mm_sub_epi8(text, _mm_set1_epi8('0')), from);
    __m128i pairs = _mm_maddubs_epi16(
        digits, _mm_setr_epi8(10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 1, 0));
    __m128i fours = _mm_madd_epi16(pairs, _mm_setr_epi16(100, 1, 100, 1, 100, 1, 10, 1));
    __m128i eights = _mm_madd_epi16(_mm_packus_epi32(fours, fours),
                                    _mm_setr_epi16(10000, 1, 1000, 1, 0, 0, 0, 0));
    uint64_t both = (uint64_t)_mm_cvtsi128_si64(eights);
    return (both & UINT32_MAX) * 10000000 + (both >> 32);
}

/* All but the exponent. Unless `exactly`, digits past the first 15 are dropped. */
OPS_INLINE const char *read_significand(const char *at, bool exactly, float_digits *number)
{
    __m256i text = _mm256_loadu_si256((const __m256i *)at);
    __m256i moved = _mm256_add_epi8(text, _mm256_set1_epi8(0x80 - '0'));
    uint64_t others = ~(uint64_t)(uint32_t)_mm256_movemask_epi8(
        _mm256_cmpgt_epi8(_mm256_set1_epi8(-0x80 + 10), moved));
    /* A comparison would set one byte of a register, and so wait for the number before. */
    size_t negative = others & 1;
    if (UNLIKELY((*at ^ '-') & -negative))
        return nullptr;
    others &= ~1ULL;
    size_t point = _tzcnt_u64(others);
    size_t length = _tzcnt_u64(others & (others - 1));
    size_t whole = point - negative;
    size_t count = length - negative - 1;
    if (UNLIKELY(at[point] != '.')) {
        length = point;
        count = whole;
        if (whole > PLAIN_FLOAT_DIGITS)
            return nullptr;
    } else if (UNLIKELY(count == whole || length >= 32)) {
        return nullptr;
    }
    const char *first = at + negative;
    if (UNLIKELY(!is_usual_whole_part(first, whole)))
        return nullptr;

    size_t taken = count < 15 ? count : 15;
    *number =
        (float_digits){negative, fifteen_digits(first, whole, taken), count > 15, (int)whole - 15};
    if (exactly) {
        size_t more = count - taken;
        if (UNLIKELY(more > 8 ||
                     ckd_mul(&number->digits, number->digits, api_powers.integers[more]) ||
                     ckd_add(&number->digits, number->digits, leading_value(first + 16, more))))
            return nullptr;
        number->exponent -= (int)more;
    }
    return at + length;
}

#else

OPS_INLINE const char *read_significand(const char *at, bool, float_digits *number)
{
    *number = (float_digits){.negative = *at == '-'};
    const char *first = at + number->negative;
    const char *point = append_digits(first, PLAIN_FLOAT_DIGITS, &number->digits);
    int whole = (int)(point - first);
    if (UNLIKELY(!is_usual_whole_part(first, (size_t)whole)))
        return nullptr;
    if (*point != '.')
        return api_is_digit(*point) ? nullptr : point;
    const char *end = append_digits(point + 1, 19 - whole + !number->digits, &number->digits);
    number->exponent = (int)(point + 1 - end);
    return UNLIKELY(!number->exponent || api_is_digit(*end)) ? nullptr : end;
}

#endif

/* Leaves an exponent that lies in [lowest, highest], given that an unscaled one does. */
OPS_INLINE const char *read_digits(const char *at, bool exactly, int lowest, int highest,
                                   float_digits *number)
{
    at = read_significand(at, exactly, number);
    if (UNLIKELY(!at) || *at == ',' || (*at | 0x20) != 'e')
        return at;
    int sign = at[1] == '-' ? -1 : 1;
    const char *first = at + 1 + (at[1] == '-' || at[1] == '+');
    int value = 0;
    for (at = first; api_is_digit(*at) && value < 1000; at++)
        value = value * 10 + (*at - '0');
    number->exponent += sign * value;
    return at == first || number->exponent < lowest || number->exponent > highest ? nullptr : at;
}

/* ---- Rounding ---- */

/* If a bound on each side of the value rounds to the same float, so does the value. */
OPS_INLINE const char *read_float32(const char *at, uint64_t *bits)
{
    float_digits number;
    at = read_digits(at, false, API_LOWEST_REAL_POWER, API_HIGHEST_REAL_POWER, &number);
    if (UNLIKELY(!at || (int64_t)number.digits < 0))
        return nullptr;
    int index = number.exponent - API_LOWEST_REAL_POWER;
    uint32_t below =
        ops_float_bits((float)((double)(int64_t)number.digits * api_powers.bounds[index].below));
    uint32_t above = ops_float_bits((float)((double)(int64_t)(number.digits + number.dropped) *
                                            api_powers.bounds[index].above));
    *bits = below | number.negative << 31;
    return UNLIKELY(below != above || above == 0x7F800000) ? nullptr : at;
}

/* Rounding a second time is safe unless the first gave a tie. */
OPS_INLINE const char *read_half(const char *at, ops_dtype dtype, uint64_t *bits)
{
    uint64_t wide;
    at = read_float32(at, &wide);
    if (UNLIKELY(!at))
        return nullptr;
    float value = ops_float_from_bits((uint32_t)wide);
    if (dtype == OPS_BFLOAT16) {
        *bits = (wide + 0x8000) >> 16;
        return UNLIKELY((wide & 0xFFFF) == 0x8000 || (*bits & 0x7FFF) == 0x7F80) ? nullptr : at;
    }
    *bits = ops_float_to_float16(value);
    /* Below 2^-14 a tie lies at a higher bit, so any short value there is passed on. */
    uint32_t magnitude = wide & 0x7FFFFFFF;
    bool may_be_tie = (wide & 0x1FFF) == (magnitude - 1 < (113U << 23) - 1 ? 0 : 0x1000);
    return UNLIKELY(may_be_tie || (*bits & 0x7FFF) == 0x7C00) ? nullptr : at;
}

/* Eisel and Lemire's first step, for normal results: the product is at most 2 units too small. */
OPS_INLINE const char *read_float64(const char *at, uint64_t *bits)
{
    float_digits number;
    at = read_digits(at, true, -307, 288, &number);
    if (UNLIKELY(!at))
        return nullptr;
    int spare = __builtin_clzll(number.digits | 1);
    uint64_t power = api_power_of_ten(number.exponent).high;
    uint64_t product = (uint64_t)((api_uint128)(number.digits << spare) * power >> 64);
    int top = (int)(product >> 63);
    uint64_t half = 1ULL << (9 + top);
    if (UNLIKELY((product & (2 * half - 1)) - half + 1 <= 1))
        return nullptr;
    int field = api_log2_of_pow10(number.exponent) - spare + top + 1085;
    uint64_t magnitude = ((uint64_t)field << 52) + (((product >> (9 + top)) + 1) >> 1);
    *bits = (magnitude & -(uint64_t)(number.digits != 0)) | number.negative << 63;
    return at;
}

/* ---- Lists ---- */

OPS_INLINE const char *read_element(const char *at, ops_dtype kind, const integer_limits *limits,
                                    uint64_t *bits)
{
    switch (kind) {
    case OPS_BOOL:
        return read_bool(at, bits);
    case OPS_FLOAT16:
    case OPS_BFLOAT16:
        return read_half(at, kind, bits);
    case OPS_FLOAT32:
        return read_float32(at, bits);
    case OPS_FLOAT64:
        return read_float64(at, bits);
    default:
        return read_integer(at, limits, bits);
    }
}

/* Returns what follows `mark` and any spacing, or nullptr if `mark` is not at `at`. */
OPS_INLINE const char *skip_mark(const char *at, char mark)
{
    if (UNLIKELY(*at != mark))
        return nullptr;
    if ((unsigned char)at[1] > ' ')
        return at + 1;
    return at[1] == ' ' && (unsigned char)at[2] > ' ' ? at + 2 : api_skip_space(at + 1);
}

OPS_INLINE const char *skip_to_next_row(const char *at)
{
    at = api_skip_space(at);
    at = *at == ']' ? skip_mark(at + 1, ',') : nullptr;
    return at ? skip_mark(at, '[') : nullptr;
}

/* Runs start this far in, so that text with many unusual elements wastes few searches. */
enum { SHORTEST_RUN = 12 };

#ifdef __AVX2__

/* Reads what it can of the `most` elements after the comma at `list->at`, and returns how many.
 * Clears `*pays` if many of them had to be read one by one. */
static int read_run(api_list *list, char *to, int64_t most, const integer_limits *limits,
                    bool *pays)
{
    api_run run;
    api_find_run(&run, list->at, list->limit, (int)ops_min(most, API_LONGEST_RUN));
    int64_t values[API_LONGEST_RUN];
    api_read_integer_run(&run, values, (int64_t)-limits->of_sign[1],
                         (int64_t)(limits->of_sign[0] & INT64_MAX));
    int unread = 0;
    for (int i = 0; i < run.count; i++)
        unread += run.unread[i] != 0;
    *pays = 4 * unread < run.count;

    for (int i = 0; unread && i < run.count; i++) {
        const char *at = run.text + run.commas[i] + 1, *end = run.text + run.commas[i + 1];
        if (run.unread[i] &&
            read_integer(api_skip_space(at), limits, (uint64_t *)&values[i]) != end)
            run.count = i;
    }
    ops_cast(to, list->dtype, values, OPS_INT64, run.count);
    list->at = run.text + run.commas[run.count];
    return run.count;
}

/* Goes on from `list->at` to near `row_end`, and returns where the next element goes. */
static char *read_runs(api_list *list, char *next, const char *row_end,
                       const integer_limits *limits, bool *pays)
{
    const int64_t size = (int64_t)ops_dtype_size(list->dtype);
    for (int count = API_LONGEST_RUN; count == API_LONGEST_RUN && *pays; next += count * size) {
        int64_t left = (row_end - next) / size;
        count = left > SHORTEST_RUN && *list->at == ','
                    ? read_run(list, next, left - 1, limits, pays)
                    : 0;
    }
    return next;
}
#define HAS_RUNS(kind) ops_dtype_in(kind, OPS_INTEGERS)

#else
#define read_runs(list, next, ...) (next)
#define HAS_RUNS(kind) false
#endif

/* `kind` is a constant: the dtype, or for an integer any of its width. */
OPS_INLINE int64_t read_list(api_list *list, ops_dtype kind)
{
    const size_t size = ops_dtype_size(kind);
    integer_limits limits = {{}};
    if (ops_dtype_in(kind, OPS_INTEGERS)) {
        bool is_signed = ops_dtype_in(list->dtype, OPS_SIGNED);
        limits.of_sign[0] = UINT64_MAX >> (64 - 8 * size + is_signed);
        limits.of_sign[1] = is_signed ? limits.of_sign[0] + 1 : 0;
    }
    char *next = list->values, *end = next + (size_t)list->count * size;
    char *row_end = next + (size_t)ops_min(list->row_left, list->count) * size;
    const char *read_to = list->at;
    bool runs_pay = true;
    for (const char *at = read_to; at;) {
        uint64_t bits;
        at = read_element(at, kind, &limits, &bits);
        if (UNLIKELY(!at))
            break;
        read_to = at;
        memcpy(next, &bits, size);
        next += size;
        if (HAS_RUNS(kind) && runs_pay && row_end - next > SHORTEST_RUN * (int64_t)size &&
            next - (char *)list->values >= SHORTEST_RUN * (int64_t)size) {
            list->at = at;
            next = read_runs(list, next, row_end, &limits, &runs_pay);
            read_to = at = list->at;
        }
        if (__builtin_expect(next != row_end, 1)) {
            at = skip_mark(at, ',');
        } else {
            at = next == end ? nullptr : skip_to_next_row(at);
            row_end += ops_min(list->row_length * (int64_t)size, end - next);
        }
    }
    list->at = read_to;
    return (int64_t)((size_t)(next - (char *)list->values) / size);
}

#define LIST_READER(name, kind)         \
    static int64_t name(api_list *list) \
    {                                   \
        return read_list(list, kind);   \
    }

LIST_READER(read_bool_words, OPS_BOOL)
LIST_READER(read_8_bits, OPS_INT8)
LIST_READER(read_16_bits, OPS_INT16)
LIST_READER(read_32_bits, OPS_INT32)
LIST_READER(read_64_bits, OPS_INT64)
LIST_READER(read_float16s, OPS_FLOAT16)
LIST_READER(read_bfloat16s, OPS_BFLOAT16)
LIST_READER(read_float32s, OPS_FLOAT32)
LIST_READER(read_float64s, OPS_FLOAT64)

const api_list_readers OPS_LOOPS(api_readers) = {{
    read_bool_words,
    read_8_bits,
    read_8_bits,
    read_16_bits,
    read_16_bits,
    read_32_bits,
    read_32_bits,
    read_64_bits,
    read_64_bits,
    read_float16s,
    read_bfloat16s,
    read_float32s,
    read_float64s,
}};
