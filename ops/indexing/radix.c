/* Most significant digit first, with digits taken from the range that a bucket's keys really span.
 * So the time depends on neither the width of the keys nor their order, and no step branches on a
 * comparison, which a comparison sort would guess wrong half of the time. */
#include "ops/indexing/radix.h"

#include <string.h>

#include "ops/core/tensor.h"

enum { FEW = 16, MOST_DIGIT_BITS = 8 };

/* Puts each entry at the number of those that come before it. */
static void place_by_counting(ops_ranked *restrict to, const ops_ranked *restrict from, int count)
{
    for (int i = 0; i < count; i++) {
        uint64_t key = from[i].key;
        int64_t before = i;
        for (int j = 0; j < i; j++)
            before -= key < from[j].key;
        for (int j = i + 1; j < count; j++)
            before += from[j].key < key;
        to[before] = from[i];
    }
}

/* Sorts `entries`, leaving the result in `target`, which is either it or `spare`. Each level takes
 * at least 4 bits off the keys, so there are at most 16. */
static bool sort_into(ops_ranked *target, ops_ranked *entries, ops_ranked *spare, int64_t count,
                      int64_t wanted, ops_watch *watch)
{
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (int64_t i = 0; i < count; i++) {
        lowest = entries[i].key < lowest ? entries[i].key : lowest;
        highest = entries[i].key > highest ? entries[i].key : highest;
    }
    if (lowest == highest) {
        if (target != entries)
            memcpy(target, entries, (size_t)ops_min(count, wanted) * sizeof *target);
        return true;
    }
    int digit_bits = (int)ops_min(63 - __builtin_clzll(count), MOST_DIGIT_BITS);
    int shift = (int)ops_max(64 - __builtin_clzll(highest - lowest) - digit_bits, 0);
    int buckets = (int)((highest - lowest) >> shift) + 1;

    int64_t ends[1 << MOST_DIGIT_BITS], start = 0;
    memset(ends, 0, buckets * sizeof ends[0]);
    for (int64_t i = 0; i < count; i++)
        ends[(entries[i].key - lowest) >> shift]++;
    for (int bucket = 0; bucket < buckets; bucket++) {
        int64_t size = ends[bucket];
        ends[bucket] = start;
        start += size;
    }
    for (int64_t i = 0; i < count; i++)
        spare[ends[(entries[i].key - lowest) >> shift]++] = entries[i];

    start = 0;
    for (int bucket = 0; bucket < buckets && start < wanted; start = ends[bucket++]) {
        int64_t size = ends[bucket] - start;
        if (size > FEW) {
            if (!sort_into(target + start, spare + start, entries + start, size, wanted - start,
                           watch))
                return false;
            continue;
        }
        ops_ranked few[FEW];
        memcpy(few, spare + start, size * sizeof few[0]);
        place_by_counting(target + start, few, (int)size);
    }
    return !ops_is_late(watch, count);
}

bool ops_sort_lowest(ops_ranked *entries, ops_ranked *spare, int64_t count, int64_t wanted,
                     ops_watch *watch)
{
    if (count > FEW)
        return sort_into(entries, entries, spare, count, wanted, watch);
    memcpy(spare, entries, count * sizeof *spare);
    place_by_counting(entries, spare, (int)count);
    return true;
}
