/* Most significant digit first, with digits taken from the range that a bucket's keys really span.
 * So the time depends on neither the width of the keys nor their order, and no step branches on a
 * comparison, which a comparison sort would guess wrong half of the time. */
#include "ops/indexing/radix.h"

#include "ops/core/bytes.h"
#include "ops/core/tensor.h"

enum { FEW = 24, LEAST_DIGIT_BITS = 3, MOST_DIGIT_BITS = 8 };

/* Equal keys are in the order of their indices, so this orders all entries. */
static unsigned __int128 rank_of(const ops_ranked *entry)
{
    return (unsigned __int128)entry->key << 64 | (uint64_t)entry->index;
}

/* Puts each entry at the number of those that come before it. */
static void place_by_counting(ops_ranked *restrict to, const ops_ranked *restrict from,
                              int64_t count)
{
    for (int64_t i = 0; i < count; i += 2) {
        const ops_ranked *other = &from[ops_min(i + 1, count - 1)];
        unsigned __int128 first = rank_of(&from[i]), second = rank_of(other);
        int64_t before_first = 0, before_second = 0;
        for (int64_t j = 0; j < count; j++) {
            before_first += rank_of(&from[j]) < first;
            before_second += rank_of(&from[j]) < second;
        }
        to[before_first] = from[i];
        to[before_second] = *other;
    }
}

static void sort_few(ops_ranked *target, ops_ranked *entries, ops_ranked *spare, int64_t count)
{
    place_by_counting(spare, entries, count);
    if (target != spare)
        ops_copy_bytes((char *)target, (const char *)spare, count * sizeof *target);
}

/* Sorts `entries`, leaving the result in `target`, which is either it or `spare`. Each level takes
 * LEAST_DIGIT_BITS off the keys, which bounds the depth. */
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
    /* About four entries to a bucket. */
    int digit_bits =
        (int)ops_min(ops_max(62 - __builtin_clzll(count), LEAST_DIGIT_BITS), MOST_DIGIT_BITS);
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
        if (size <= FEW)
            sort_few(target + start, spare + start, entries + start, size);
        else if (!sort_into(target + start, spare + start, entries + start, size, wanted - start,
                            watch))
            return false;
    }
    return !ops_is_late(watch, count);
}

bool ops_sort_lowest(ops_ranked *entries, ops_ranked *spare, int64_t count, int64_t wanted,
                     ops_watch *watch)
{
    if (count > FEW)
        return sort_into(entries, entries, spare, count, wanted, watch);
    sort_few(entries, entries, spare, count);
    return true;
}
