/* Finding an array's end and shape at the speed of memory, before its dtype is known. */
#include "api/json/lifted.h"
#include "api/number/blocks.h"
#include "ops/core/tensor.h"

/* A bit for each byte of a block. */
typedef struct {
    uint64_t commas;
    uint64_t marks; /* brackets and quotes, and a few bytes that are no JSON outside a string */
} block_masks;

OPS_INLINE block_masks classify(const char *at)
{
    return (block_masks){API_BYTES_WHERE(at, text == ','),
                         API_BYTES_WHERE(at, ((text | 6) == ('[' | ']')) | (text == '"'))};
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
        next = block + API_BLOCK;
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
