/* Finding an array's end and shape at the speed of memory, before its dtype is known. */
#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "api/json/lifted.h"
#include "api/number/words.h"
#include "ops/core/tensor.h"

enum { BLOCK = 64 };

/* A bit for each byte of a block. */
typedef struct {
    uint64_t commas;
    uint64_t marks; /* brackets and quotes, and a few bytes that are no JSON outside a string */
} block_masks;

#ifdef __AVX2__
typedef uint8_t bytes __attribute__((vector_size(32)));
#else
typedef uint8_t bytes __attribute__((vector_size(16)));
#endif

OPS_INLINE uint64_t bit_for_each(bytes matches)
{
#if defined(__AVX2__)
    return (uint32_t)_mm256_movemask_epi8((__m256i)matches);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)matches);
#else
    typedef uint64_t words __attribute__((vector_size(16)));
    words bits = (words)matches & 0x8040201008040201;
    return bits[0] * API_EACH_BYTE(1) >> 56 | bits[1] * API_EACH_BYTE(1) >> 56 << 8;
#endif
}

OPS_INLINE block_masks classify(const char *at)
{
    block_masks masks = {0};
    for (size_t offset = 0; offset < BLOCK; offset += sizeof(bytes)) {
        bytes text;
        memcpy(&text, at + offset, sizeof text);
        masks.commas |= bit_for_each((bytes)(text == ',')) << offset;
        masks.marks |= bit_for_each((bytes)(((text | 6) == ('[' | ']')) | (text == '"'))) << offset;
    }
    return masks;
}

static const char *skip_string(const char *at, const char *limit)
{
    for (at++; at < limit && *at != '"'; at++)
        at += *at == '\\';
    return at + 1;
}

/* Counts the opening brackets, and returns what follows them. */
static const char *find_rank(api_lifted *array, const char *limit)
{
    const char *at = array->begin;
    for (array->rank = 0; at < limit && (*at == '[' || api_is_space(*at)); at++)
        array->rank += *at == '[' && array->rank <= OPS_MAX_RANK;
    return at;
}

/* `shape` holds the number of leaves under the first array at each depth. Rounding up makes a
 * reader of ragged text go as far as the array that differs. */
static void divide_shape(api_lifted *array, bool is_empty)
{
    if (array->rank > OPS_MAX_RANK)
        return;
    array->count = is_empty ? 0 : array->shape[0];
    for (int dim = 0; dim + 1 < array->rank; dim++)
        array->shape[dim] = ops_divide_up(array->shape[dim], array->shape[dim + 1]);
    if (is_empty)
        array->shape[array->rank - 1] = 0;
}

static bool outline(api_lifted *array, const char *limit)
{
    const char *first = find_rank(array, limit);
    int64_t depth = 0, leaves = 1;
    int unclosed = array->rank > OPS_MAX_RANK ? 0 : array->rank; /* of the first arrays */
    for (const char *block = array->begin, *next; block < limit; block = next) {
        block_masks masks = classify(block);
        next = block + BLOCK;
        for (; masks.marks; masks.marks &= masks.marks - 1) {
            const char *at = block + __builtin_ctzll(masks.marks);
            uint64_t commas_before = masks.commas & (masks.marks ^ (masks.marks - 1));
            if (*at == '"') {
                masks.commas = commas_before;
                next = skip_string(at, limit);
                break;
            }
            if (*at == ']' && depth == unclosed)
                array->shape[--unclosed] = leaves + __builtin_popcountll(commas_before);
            depth += (*at == '[') - (*at == ']');
            if (!depth) {
                array->end = at + 1;
                divide_shape(array, *first == ']');
                return at < limit;
            }
        }
        leaves += __builtin_popcountll(masks.commas);
    }
    return false;
}

const api_lifting_loops OPS_LOOPS(api_lifting) = {outline};
