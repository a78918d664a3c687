/* sort, and topk, which is a sort that stops early. Equal values keep their order in both. */
#include <math.h>
#include <string.h>

#include "ops/indexing/key_loops.h"
#include "ops/indexing/radix.h"
#include "ops/shape/shape.h"

enum { INPUT };
enum { VALUES, INDICES };
enum { BLOCK = 256, MOST_INSERTED = 16, SHORT_LINE = 64, COUNTED_LINE = 16 };

/* Where an op's arguments are. */
typedef struct {
    int k, dim, descending;
} sort_family;

typedef struct {
    const ops_call *call;
    int64_t lines, length, stride; /* the input is [lines / stride, length, stride] */
    int64_t wanted;
    int64_t capacity; /* candidates held at once */
    uint64_t flip;
} sort_job;

/* With few wanted, each better key is inserted at once; with more, they are culled in batches. */
static int64_t capacity_for(int64_t length, int64_t wanted)
{
    if (wanted >= length / 4 && wanted > 1)
        return length;
    return wanted <= MOST_INSERTED ? wanted : 2 * wanted;
}

static bool read_job(ops_call *call, sort_job *job, int *dim)
{
    const sort_family *args = call->op->family;
    const ops_tensor *input = call->args[INPUT].tensor;
    if (!ops_wrap_dim(call, args->dim, call->args[args->dim].integer, input->rank, dim))
        return false;
    int64_t length = input->rank ? input->shape[*dim] : 1;
    int64_t wanted = args->k == OPS_NO_ARG ? length : call->args[args->k].integer;
    if (wanted < 0 || wanted > length)
        return ops_fail(call, OPS_INVALID_ARGUMENT, args->k,
                        "k is %" PRId64 ", but must be from 0 to %" PRId64
                        ", the size of dim %d of input",
                        wanted, length, *dim);
    *job = (sort_job){
        .call = call,
        .lines = wanted ? ops_element_count(input) / length : 0,
        .length = length,
        .stride = ops_shape_product(input, *dim + 1, input->rank),
        .wanted = wanted,
        .capacity = capacity_for(length, wanted),
        .flip = call->args[args->descending].flag ? UINT64_MAX : 0,
    };
    return true;
}

static bool infer(ops_call *call)
{
    ops_tensor result = *call->args[INPUT].tensor;
    sort_job job;
    int dim;
    if (!read_job(call, &job, &dim))
        return false;
    result.shape[dim] = result.rank ? job.wanted : 1;
    if (!result.rank && !job.wanted)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT, "input has no dims, so k must be 1");
    if (!ops_add_output(call, result.dtype, result.rank, result.shape) ||
        !ops_add_output(call, OPS_INT64, result.rank, result.shape))
        return false;
    double sorted = (double)job.capacity;
    ops_set_cost(call, job.lines, (double)job.length + 2 * sorted * log2(sorted + 1));
    /* No more workers than lines ever start, and one long line should not pay for more. */
    int64_t workers = ops_min(ops_threads_for(call->cost), job.lines);
    return ops_need_scratch(
        call, ops_saturating_mul(job.capacity, workers * 2 * (int64_t)sizeof(ops_ranked)), 0);
}

/* The best of a line so far. No key from `bar` up can still be wanted. */
typedef struct {
    ops_ranked *entries;
    int64_t count;
    uint64_t bar;
} candidates;

/* Keeps only the wanted candidates, in order. */
static bool cull(const sort_job *job, candidates *best, ops_watch *watch)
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
static bool offer(const sort_job *job, candidates *best, const uint64_t *keys, int64_t i,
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
static void rank_short_line(const sort_job *job, const char *line, ops_ranked *entries)
{
    ops_dtype dtype = job->call->args[INPUT].tensor->dtype;
    const int64_t length = job->length;
    uint64_t keys[SHORT_LINE];
    OPS_PICK_LOOPS(ops_key_loops)->by_dtype[dtype](keys, line, job->stride, length, job->flip);
    if (job->wanted == 1) {
        uint64_t best = UINT64_MAX;
        int64_t place = 0;
        for (int64_t i = 0; i < length; i++) {
            int64_t wins = -(int64_t)(keys[i] < best);
            place ^= (place ^ i) & wins;
            best ^= (best ^ keys[i]) & (uint64_t)wins;
        }
        entries->index = place;
        return;
    }
    /* Each goes after the lower keys, and after the equal ones that came before it. */
    uint8_t taken[SHORT_LINE] = {0};
    for (int64_t i = 0; i < length; i++) {
        int64_t lower = 0;
        for (int64_t j = 0; j < length; j++)
            lower += keys[j] < keys[i];
        entries[lower + taken[lower]++].index = i;
    }
}

/* Leaves the line's lowest keys in `entries`, in order. */
static bool rank_line(const sort_job *job, const char *line, ops_ranked *entries, ops_watch *watch)
{
    ops_dtype dtype = job->call->args[INPUT].tensor->dtype;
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

OPS_INLINE void write_sized(const sort_job *job, const ops_ranked *entries, const char *line,
                            int64_t start, int size)
{
    char *values = (char *)job->call->outputs[VALUES].tensor.data + start * size;
    int64_t *indices = (int64_t *)job->call->outputs[INDICES].tensor.data + start;
    for (int64_t i = 0, wanted = job->wanted, stride = job->stride; i < wanted; i++) {
        int64_t index = entries[i].index;
        indices[i * stride] = index;
        memcpy(values + i * stride * size, line + index * stride * size, size);
    }
}

static bool sort_lines(const void *context, int64_t begin, int64_t end, int worker)
{
    const sort_job *job = context;
    const ops_tensor *input = job->call->args[INPUT].tensor;
    int64_t size = (int64_t)ops_dtype_size(input->dtype);
    int64_t outer = begin / job->stride, inner = begin % job->stride;
    ops_ranked *entries = (ops_ranked *)job->call->scratch + 2 * job->capacity * worker;
    ops_watch watch = {job->call->deadline};
    bool is_short = job->length <= (job->wanted == 1 ? SHORT_LINE : COUNTED_LINE);
    ops_ranked few[COUNTED_LINE] = {0};
    entries = is_short ? few : entries;
    for (int64_t i = begin; i < end; i++) {
        const char *line =
            (const char *)input->data + (outer * job->length * job->stride + inner) * size;
        int64_t start = outer * job->wanted * job->stride + inner;
        if (is_short)
            rank_short_line(job, line, entries);
        else if (!rank_line(job, line, entries, &watch))
            return false;
        if (size == 1)
            write_sized(job, entries, line, start, 1);
        else if (size == 2)
            write_sized(job, entries, line, start, 2);
        else if (size == 4)
            write_sized(job, entries, line, start, 4);
        else
            write_sized(job, entries, line, start, 8);
        if (++inner == job->stride)
            inner = 0, outer++;
    }
    return true;
}

static bool run(ops_call *call)
{
    sort_job job;
    int dim;
    return read_job(call, &job, &dim) && ops_parallel_for(call, job.lines, sort_lines, &job);
}

/* clang-format off */
const ops_op ops_op_sort = {
    .name = "sort",
    .summary = "Sorts along dim, always stably, with NaN as the largest value.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[3, 1, 2], [5, 6, 4]]}}),
    .args = {
        {OPS_MOVED("input")},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, -1)},
        {"descending", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        {"stable", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
    },
    .outputs = {"values", "indices"},
    .family = &(const sort_family){.k = OPS_NO_ARG, .dim = 1, .descending = 2},
    .infer = infer,
    .run = run,
};

const ops_op ops_op_topk = {
    .name = "topk",
    .summary = "Takes the k largest or smallest values along dim, always in order.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[3, 1, 2], [5, 6, 4]]}, "params": {"k": 2}}),
    .args = {
        {OPS_MOVED("input")},
        {"k", OPS_ARG_INT},
        {"dim", OPS_ARG_INT, OPS_DEFAULT(integer, -1)},
        {"largest", OPS_ARG_FLAG, OPS_DEFAULT(flag, true)},
        {"sorted", OPS_ARG_FLAG, OPS_DEFAULT(flag, true)},
    },
    .outputs = {"values", "indices"},
    .family = &(const sort_family){.k = 1, .dim = 2, .descending = 3},
    .infer = infer,
    .run = run,
};
/* clang-format on */
