#include "ops/indexing/ranking.h"

#include "ops/core/tensor.h"
#include "ops/indexing/key_loops.h"

enum { BLOCK = 256, MOST_INSERTED = 16, SHORT_LINE = 64 };

/* With few wanted, each better key is inserted at once; with more, they are culled in batches. */
int64_t ops_ranking_capacity(int64_t length, int64_t wanted)
{
    if (wanted >= length / 4 && wanted > 1)
        return length;
    return wanted <= MOST_INSERTED ? wanted : 2 * wanted;
}

/* The best of a line so far. No key from `bar` up can still be wanted. */
typedef struct {
    ops_ranked *entries;
    int64_t count;
    uint64_t bar;
} candidates;

/* Keeps only the wanted candidates, in order. */
static bool cull(const ops_ranking *job, candidates *best, ops_watch *watch)
{
    bool in_time = ops_sort_lowest(best->entries, best->entries + job->capacity, best->count,
                                   job->wanted, watch);
    best->count = job->wanted;
    best->bar = best->entries[job->wanted - 1].key;
    return in_time;
}

/* Takes the place of the last of the candidates, which are in order. */
static void insert(candidates *best, ops_ranked entry)
{
    int64_t at = best->count - 1;
    for (; at > 0 && best->entries[at - 1].key > entry.key; at--)
        best->entries[at] = best->entries[at - 1];
    best->entries[at] = entry;
    best->bar = best->entries[best->count - 1].key;
}

/* Once the candidates have been culled, offers them the keys in [i, count) of a block at `start`.
 */
static bool offer(const ops_ranking *job, candidates *best, const uint64_t *keys, int64_t i,
                  int64_t count, int64_t start, ops_watch *watch)
{
    for (; i < count; i++) {
        if (__builtin_expect(keys[i] >= best->bar, 1))
            continue;
        if (job->capacity == job->wanted) {
            insert(best, (ops_ranked){keys[i], start + i});
            continue;
        }
        best->entries[best->count++] = (ops_ranked){keys[i], start + i};
        if (best->count == job->capacity && !cull(job, best, watch))
            return false;
    }
    return true;
}

/* For a short line: free of the branches that it would mispredict, and of most set-up. */
static int64_t find_lowest(const ops_ranking *job, const char *line)
{
    ops_dtype dtype = job->dtype;
    uint64_t keys[SHORT_LINE], best = UINT64_MAX;
    OPS_PICK_LOOPS(ops_key_loops)->by_dtype[dtype](keys, line, job->stride, job->length, job->flip);
    int64_t place = 0;
    for (int64_t i = 0; i < job->length; i++) {
        int64_t wins = -(int64_t)(keys[i] < best);
        place ^= (place ^ i) & wins;
        best ^= (best ^ keys[i]) & (uint64_t)wins;
    }
    return place;
}

bool ops_rank_line(const ops_ranking *job, const char *line, ops_ranked *entries, ops_watch *watch)
{
    if (job->wanted == 1 && job->length <= SHORT_LINE) {
        entries->index = find_lowest(job, line);
        return true;
    }
    ops_dtype dtype = job->dtype;
    ops_key_fn *make_keys = OPS_PICK_LOOPS(ops_key_loops)->by_dtype[dtype];
    uint64_t keys[BLOCK];
    candidates best = {entries, job->capacity};
    for (int64_t at = 0; at < job->length; at += BLOCK) {
        int64_t size = ops_min(BLOCK, job->length - at), i = 0;
        make_keys(keys, line + at * job->stride * ops_dtype_size(dtype), job->stride, size,
                  job->flip);
        for (int64_t room = ops_min(size, job->capacity - at); i < room; i++)
            entries[at + i] = (ops_ranked){keys[i], at + i};
        bool is_full = i > 0 && at + i == job->capacity;
        if ((is_full && !cull(job, &best, watch)) || !offer(job, &best, keys, i, size, at, watch) ||
            ops_is_late(watch, size))
            return false;
    }
    return best.count == job->wanted || cull(job, &best, watch);
}
