/* sort, and topk, which is a sort that stops early. Equal values keep their order in both. */
#include <math.h>
#include <string.h>

#include "ops/indexing/order_loops.h"
#include "ops/indexing/ranking.h"
#include "ops/shape/shape.h"

enum { INPUT };
enum { VALUES, INDICES };
enum { COMPARED_FOR_EACH = 9 }; /* the longest line, for each element wanted, to sort it whole */

/* Where an op's arguments are. */
typedef struct {
    int k, dim, descending;
} sort_family;

typedef struct {
    const ops_call *call;
    int64_t lines; /* the input is [lines / stride, length, stride] */
    ops_ranking line;
} sort_job;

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
        .line =
            {
                .dtype = input->dtype,
                .length = length,
                .stride = ops_shape_product(input, *dim + 1, input->rank),
                .wanted = wanted,
                .capacity = ops_ranking_capacity(length, wanted),
                .flip = call->args[args->descending].flag ? UINT64_MAX : 0,
            },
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
    result.shape[dim] = result.rank ? job.line.wanted : 1;
    if (!result.rank && !job.line.wanted)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT, "input has no dims, so k must be 1");
    if (!ops_add_output(call, result.dtype, result.rank, result.shape) ||
        !ops_add_output(call, OPS_INT64, result.rank, result.shape))
        return false;
    double sorted = (double)job.line.capacity;
    ops_set_cost(call, job.lines, (double)job.line.length + 2 * sorted * log2(sorted + 1));
    /* No more workers than lines ever start, and one long line should not pay for more. */
    int64_t workers = ops_min(ops_threads_for(call->cost), job.lines);
    return ops_need_scratch(
        call, ops_saturating_mul(job.line.capacity, workers * 2 * (int64_t)sizeof(ops_ranked)), 0);
}

/* Where a line is in the input and in the outputs. */
typedef struct {
    int64_t outer, inner;
} line_place;

static void next_line(const sort_job *job, line_place *place)
{
    if (++place->inner == job->line.stride)
        *place = (line_place){place->outer + 1, 0};
}

static const char *line_at(const sort_job *job, line_place place)
{
    const ops_tensor *input = job->call->args[INPUT].tensor;
    int64_t start = place.outer * job->line.length * job->line.stride + place.inner;
    return (const char *)input->data + start * (int64_t)ops_dtype_size(input->dtype);
}

/* The order is in `entries`, or else in `positions`. */
OPS_INLINE void write_sized(const sort_job *job, line_place place, const ops_ranked *entries,
                            const uint8_t *positions, int size)
{
    int64_t start = place.outer * job->line.wanted * job->line.stride + place.inner;
    const char *line = line_at(job, place);
    char *values = (char *)job->call->outputs[VALUES].tensor.data + start * size;
    int64_t *indices = (int64_t *)job->call->outputs[INDICES].tensor.data + start;
    for (int64_t i = 0, wanted = job->line.wanted, stride = job->line.stride; i < wanted; i++) {
        int64_t index = positions ? positions[i] : entries[i].index;
        indices[i * stride] = index;
        memcpy(values + i * stride * size, line + index * stride * size, size);
    }
}

OPS_INLINE void write_line(const sort_job *job, line_place place, const ops_ranked *entries,
                           const uint8_t *positions)
{
    size_t size = ops_dtype_size(job->line.dtype);
    size == 1   ? write_sized(job, place, entries, positions, 1)
    : size == 2 ? write_sized(job, place, entries, positions, 2)
    : size == 4 ? write_sized(job, place, entries, positions, 4)
                : write_sized(job, place, entries, positions, 8);
}

static bool sort_lines(const void *context, int64_t begin, int64_t end, int worker)
{
    const sort_job *job = context;
    line_place place = {begin / job->line.stride, begin % job->line.stride};
    ops_ranked *entries = (ops_ranked *)job->call->scratch + 2 * job->line.capacity * worker;
    ops_watch watch = {job->call->deadline};
    for (; begin < end; begin++, next_line(job, &place)) {
        if (!ops_rank_line(&job->line, line_at(job, place), entries, &watch))
            return false;
        write_line(job, place, entries, nullptr);
    }
    return true;
}

/* Lanes past the end repeat the last line. */
static bool sort_lines_abreast(const void *context, int64_t begin, int64_t end, int)
{
    const sort_job *job = context;
    ops_short_lines lines = {
        {}, job->line.dtype, job->line.length, job->line.stride, job->line.flip};
    line_place read = {begin / job->line.stride, begin % job->line.stride}, written = read;
    for (; begin < end; begin += OPS_LINES_ABREAST) {
        int64_t count = ops_min(end - begin, OPS_LINES_ABREAST);
        for (int k = 0; k < count; k++, next_line(job, &read))
            lines.starts[k] = line_at(job, read);
        for (int64_t k = count; k < OPS_LINES_ABREAST; k++)
            lines.starts[k] = lines.starts[count - 1];
        ops_order orders[OPS_LINES_ABREAST];
        OPS_PICK_LOOPS(ops_order_loops)->find(orders, &lines);
        for (int k = 0; k < count; k++, next_line(job, &written))
            write_line(job, written, nullptr, orders[k]);
    }
    return true;
}

static bool run(ops_call *call)
{
    sort_job job;
    int dim;
    if (!read_job(call, &job, &dim))
        return false;
    bool abreast = job.lines >= OPS_LINES_ABREAST / 2 && job.line.length <= OPS_LONGEST_ABREAST &&
                   job.line.length <= COMPARED_FOR_EACH * job.line.wanted;
    return ops_parallel_for(call, job.lines, abreast ? sort_lines_abreast : sort_lines, &job);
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
