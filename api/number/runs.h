/* Reading a run of short integers with AVX2. The commas are found first, so that four elements can
 * be checked and converted at once. Any other spelling is marked for a reader of one. */
#pragma once

#include "api/number/blocks.h"

enum { API_LONGEST_RUN = 128 };

typedef struct {
    const char *text; /* the comma before the first element */
    int count;
    uint32_t commas[API_LONGEST_RUN + 2 * API_BLOCK]; /* that one's offset, then each element's */
    int32_t unread[API_LONGEST_RUN];                  /* not zero for such an element */
} api_run;

/* Finds up to `most` elements that have a comma after them, before `limit`. */
OPS_INLINE void api_find_run(api_run *run, const char *comma, const char *limit, int most)
{
    enum { AT_ONCE = 4, MOST_BYTES = 1 << 15 };
    int64_t bytes = limit - comma < MOST_BYTES ? limit - comma : MOST_BYTES;
    int count = -1;
    for (uint32_t block = 0; count < most && block < bytes; block += API_BLOCK) {
        uint64_t commas = API_BYTES_WHERE(comma + block, text == ',');
        uint32_t *next = run->commas + (count + 1);
        count += __builtin_popcountll(commas);
        /* Several at a time, since the exact number cannot be predicted. */
        do {
            for (int i = 0; i < AT_ONCE; i++, commas = _blsr_u64(commas)) {
                *next++ = block + (uint32_t)_tzcnt_u64(commas);
                __asm__("" : "+r"(next)); /* or the compiler gathers them into a vector first */
            }
        } while (commas);
    }
    run->text = comma;
    run->count = count < most ? count : most;
}

typedef uint64_t api_words __attribute__((vector_size(32), aligned(1), may_alias));

/* The eight bytes before each of four commas, the nearest lowest. */
OPS_INLINE api_words api_words_before(const char *text, const uint32_t *commas)
{
    const __m256i backwards = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));
    api_words words = {api_load_word(text + commas[0] - 8), api_load_word(text + commas[1] - 8),
                       api_load_word(text + commas[2] - 8), api_load_word(text + commas[3] - 8)};
    return (api_words)_mm256_shuffle_epi8((__m256i)words, backwards);
}

/* Of digits from 0 to 9, the units lowest. */
OPS_INLINE api_words api_words_value(api_words digits)
{
    __m256i pairs = _mm256_maddubs_epi16((__m256i)digits, _mm256_set1_epi16(10 << 8 | 1));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(100 << 16 | 1));
    return ((api_words)fours & UINT32_MAX) +
           (api_words)_mm256_mul_epu32(_mm256_srli_epi64(fours, 32), _mm256_set1_epi64x(10000));
}

/* Reads those of up to seven characters, counting a space before them, and drops the last few of
 * the run. Eight bytes must be readable before its text. */
OPS_INLINE void api_read_integer_run(api_run *run, int64_t *values, int64_t lowest, int64_t highest)
{
    typedef int64_t integers __attribute__((vector_size(32), aligned(1), may_alias));
    run->count &= -4;
    for (int i = 0; i < run->count; i += 4) {
        api_words text = api_words_before(run->text, run->commas + i + 1);
        api_words digits = text ^ API_EACH_BYTE('0');
        api_words others = (api_words)((api_characters)digits > 9);
        api_words own = (others - 1) & ~others;
        __m256i bits = _mm256_sad_epu8((__m256i)(own & API_EACH_BYTE(8)), _mm256_setzero_si256());
        api_words before = (api_words)_mm256_srlv_epi64((__m256i)text, bits);
        integers negative = (before & 0xFF) == '-';
        before >>= (api_words)negative & 8;

        integers value = ((integers)api_words_value(digits & own) ^ negative) - negative;
        integers follows_comma = ((before & 0xFF) == ',') | ((before & 0xFFFF) == (',' << 8 | ' '));
        integers starts_badly = ((digits & own & ~(own >> 8)) == 0) & (own != 0xFF);
        integers unread = ~follows_comma | starts_badly | (value < lowest) | (value > highest);
        *(integers *)(values + i) = value;
        __m128 low = _mm256_castps256_ps128((__m256)unread),
               high = _mm256_extractf128_ps((__m256)unread, 1);
        _mm_storeu_ps((float *)run->unread + i, _mm_shuffle_ps(low, high, 0x88));
    }
}
