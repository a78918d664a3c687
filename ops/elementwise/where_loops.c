#include "ops/elementwise/where_loops.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* Loading both values first leaves no branch, and so nothing to mispredict. */
#define DEFINE_SELECT(type)                                                                        \
    static bool select_##type(void *out, const void *const *in, int64_t count, const void *params) \
    {                                                                                              \
        (void)params;                                                                              \
        type *restrict results = out;                                                              \
        const uint8_t *conditions = in[0];                                                         \
        const type *if_set = in[1], *if_clear = in[2];                                             \
        for (int64_t i = 0; i < count; i++) {                                                      \
            type mask = (type) - (type)(conditions[i] == 0);                                       \
            results[i] = (type)((if_set[i] & ~mask) | (if_clear[i] & mask));                       \
        }                                                                                          \
        return true;                                                                               \
    }

DEFINE_SELECT(uint8_t)
DEFINE_SELECT(uint16_t)
DEFINE_SELECT(uint32_t)
DEFINE_SELECT(uint64_t)

#if defined(__AVX2__) && OPS_VECTOR_BYTES == 32
/* The compiler widens conditions in two steps that cross lanes; one shuffle within lanes will do.
 */
static bool select_by_shuffle(void *out, const void *const *in, int64_t count, const void *params)
{
    if (count < 8)
        return select_uint32_t(out, in, count, params);
    const uint8_t *conditions = in[0];
    const float *if_set = in[1], *if_clear = in[2];
    const __m256i spread =
        _mm256_setr_epi32(0, 1 << 24, 2 << 24, 3 << 24, 4 << 24, 5 << 24, 6 << 24, 7 << 24);
    for (int64_t next = 0; next < count; next += 8) {
        int64_t i = ops_min(next, count - 8);
        __m256i bytes = _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)(conditions + i)));
        __m256i clear =
            _mm256_shuffle_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()), spread);
        _mm256_storeu_ps((float *)out + i,
                         _mm256_blendv_ps(_mm256_loadu_ps(if_set + i),
                                          _mm256_loadu_ps(if_clear + i), (__m256)clear));
    }
    return true;
}
#define select_uint32_t select_by_shuffle
#endif

const ops_select_table OPS_LOOPS(ops_select_loops) = {
    {select_uint8_t, select_uint16_t, select_uint32_t, select_uint64_t}};
