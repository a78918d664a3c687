#include "ops/indexing/mask.h"

#include <string.h>

/* Each position is written, and kept only if it is set: a branch on the mask would be a guess. */
int64_t ops_list_set(const uint8_t *mask, int64_t begin, int64_t end, int64_t *positions)
{
    enum { GROUP = 32 };
    int64_t count = 0, at = begin;
    for (; at + GROUP <= end; at += GROUP) {
        uint64_t words[GROUP / sizeof(uint64_t)];
        memcpy(words, mask + at, GROUP);
        if (!(words[0] | words[1] | words[2] | words[3]))
            continue;
#pragma GCC unroll 8
        for (int i = 0; i < GROUP; i++) {
            positions[count] = at + i;
            count += mask[at + i] != 0;
        }
    }
    for (; at < end; at++) {
        positions[count] = at;
        count += mask[at] != 0;
    }
    return count;
}

bool ops_list_mask(ops_call *call, const ops_tensor *mask, int64_t *positions, int64_t *count)
{
    enum { CHUNK = 1 << 20 };
    int64_t total = ops_element_count(mask);
    *count = 0;
    for (int64_t at = 0; at < total; at += CHUNK) {
        if (at && !ops_check_deadline(call->deadline, &call->error))
            return false;
        *count += ops_list_set(mask->data, at, ops_min(at + CHUNK, total), positions + *count);
    }
    return true;
}
