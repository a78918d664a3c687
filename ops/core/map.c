/* The shape is cut into tiles that fit the first-level cache: some whole inner axes, and a stretch
 * of the next one out. An operand whose tile is dense and of the right dtype is used where it lies;
 * any other is staged, and a repeated tile is staged only once. */
#include "ops/core/map.h"

#include "ops/core/arena.h"
#include "ops/core/copy.h"
#include "ops/core/parallel.h"

enum {
    BUFFER_BYTES = 4096,
    LONG_ROW = 512,          /* worth a call of its own, if that saves staging */
    UNSTAGED_TILE = 8 << 10, /* in elements; only the split between threads depends on it */
};

typedef struct {
    const ops_mapping *mapping;
    ops_walk tiles;     /* its innermost axis steps from one stretch to the next */
    ops_axis stretched; /* the axis that is cut into stretches */
    int64_t stretch;
    ops_walk inner;
    int64_t inner_count;
    bool dense[OPS_MAX_OPERANDS];
} map_job;

typedef struct {
    alignas(OPS_ALIGNMENT) char bytes[BUFFER_BYTES];
    const char *source; /* of the tile that it holds */
    int64_t length;
    ops_planes move; /* for a tile of `move_length` */
    int64_t move_length;
} stage;

static int64_t stored_size(const ops_mapping *mapping, int k)
{
    return (int64_t)ops_dtype_size(mapping->tensors[k]->dtype);
}

static bool needs_cast(const ops_mapping *mapping, int k)
{
    return mapping->dtypes[k] != mapping->tensors[k]->dtype;
}

/* Whether operand k's elements are adjacent all through these axes. */
static bool is_dense(const ops_mapping *mapping, int k, const ops_axis *axes, int count)
{
    int64_t stride = stored_size(mapping, k);
    for (int dim = count - 1; dim >= 0; dim--) {
        if (axes[dim].size > 1 && axes[dim].strides[k] != stride)
            return false;
        stride *= axes[dim].size;
    }
    return true;
}

/* A long row is cut into equal stretches, as many for each thread. */
static int64_t even_stretch(int64_t length, int threads)
{
    if (length <= UNSTAGED_TILE)
        return length;
    int64_t count = ops_divide_up(length, (int64_t)UNSTAGED_TILE * threads) * threads;
    return ops_divide_up(length, count * OPS_ALIGNMENT) * OPS_ALIGNMENT;
}

static int64_t tile_limit(const ops_mapping *mapping, const ops_axis *row, int threads)
{
    int64_t widest = 1;
    bool unstaged = row->size >= LONG_ROW;
    for (int k = 0; k < mapping->operand_count; k++) {
        widest = ops_max(widest, stored_size(mapping, k));
        widest = ops_max(widest, (int64_t)ops_dtype_size(mapping->dtypes[k]));
        unstaged = unstaged && !needs_cast(mapping, k) && is_dense(mapping, k, row, 1);
    }
    return unstaged ? even_stretch(row->size, threads) : BUFFER_BYTES >> __builtin_ctzll(widest);
}

static void cut_tiles(map_job *job, int threads)
{
    const ops_mapping *mapping = job->mapping;
    ops_walk *walk = &job->tiles;
    ops_walk_tensors(walk, mapping->tensors, mapping->operand_count);
    if (walk->rank == 0)
        walk->axes[walk->rank++] = (ops_axis){.size = 1};

    int64_t limit = tile_limit(mapping, &walk->axes[walk->rank - 1], threads);
    int cut = walk->rank - 1;
    job->inner_count = 1;
    for (; cut > 0 && job->inner_count * walk->axes[cut].size * 2 <= limit; cut--)
        job->inner_count *= walk->axes[cut].size;
    job->inner.rank = walk->rank - 1 - cut;
    for (int dim = 0; dim < job->inner.rank; dim++)
        job->inner.axes[dim] = walk->axes[cut + 1 + dim];

    ops_axis *step = &walk->axes[cut];
    job->stretched = *step;
    bool whole = step->size * job->inner_count <= limit;
    job->stretch = whole ? step->size : limit / job->inner_count;
    step->size = whole ? 1 : ops_divide_up(step->size, job->stretch);
    for (int k = 0; k < mapping->operand_count; k++) {
        job->dense[k] =
            is_dense(mapping, k, job->inner.axes, job->inner.rank) &&
            (job->stretch == 1 || step->strides[k] == job->inner_count * stored_size(mapping, k));
        step->strides[k] *= job->stretch;
    }
    walk->rank = cut + 1;
}

static void plan_move(const map_job *job, int k, int64_t length, ops_planes *move)
{
    int own = k == 0 ? OPS_COPY_TO : OPS_COPY_FROM, buffer = !own;
    int64_t stride = length * job->inner_count * stored_size(job->mapping, k);
    ops_walk_begin(&move->outer);
    for (int dim = -1; dim < job->inner.rank; dim++) {
        const ops_axis *source = dim < 0 ? &job->stretched : &job->inner.axes[dim];
        ops_axis axis = {.size = dim < 0 ? length : source->size};
        stride /= axis.size;
        axis.strides[own] = source->strides[k];
        axis.strides[buffer] = stride;
        ops_walk_add(&move->outer, axis);
    }
    ops_choose_copy_planes(move, job->mapping->tensors[k]->dtype);
}

/* Copies operand k's tile to a dense buffer, or the output's from one. */
static void move_tile(const map_job *job, int k, int64_t length, stage *staged, void *to,
                      const void *from)
{
    if (staged->move_length != length)
        plan_move(job, k, length, &staged->move);
    staged->move_length = length;
    ops_copy_planes(to, from, job->mapping->tensors[k]->dtype, &staged->move);
}

static const void *load_tile(const map_job *job, int k, const char *source, int64_t length,
                             stage *staged, void *spare)
{
    const ops_mapping *mapping = job->mapping;
    bool cast = needs_cast(mapping, k);
    if (job->dense[k] && !cast)
        return source;
    if (staged->source == source && staged->length >= length)
        return staged->bytes;
    staged->source = source;
    staged->length = length;
    if (!job->dense[k])
        move_tile(job, k, length, staged, cast ? spare : staged->bytes, source);
    if (cast)
        ops_cast(staged->bytes, mapping->dtypes[k], job->dense[k] ? source : spare,
                 mapping->tensors[k]->dtype, length * job->inner_count);
    return staged->bytes;
}

static void store_tile(const map_job *job, char *target, int64_t length, stage *staged, void *spare)
{
    const ops_mapping *mapping = job->mapping;
    bool cast = needs_cast(mapping, 0);
    if (cast)
        ops_cast(job->dense[0] ? target : spare, mapping->tensors[0]->dtype, staged->bytes,
                 mapping->dtypes[0], length * job->inner_count);
    if (!job->dense[0])
        move_tile(job, 0, length, staged, target, cast ? spare : staged->bytes);
}

static bool map_range(const void *context, int64_t begin, int64_t end, int)
{
    const map_job *job = context;
    const ops_mapping *mapping = job->mapping;
    bool in_place = job->dense[0] && !needs_cast(mapping, 0);
    stage stages[OPS_MAX_OPERANDS];
    alignas(OPS_ALIGNMENT) char spare[BUFFER_BYTES];
    for (int k = 0; k < OPS_MAX_OPERANDS; k++)
        stages[k].source = nullptr, stages[k].move_length = 0;

    ops_cursor cursor;
    ops_cursor_seek(&cursor, &job->tiles, begin);
    for (int64_t tile = begin; tile < end; tile++, ops_cursor_next(&cursor, &job->tiles)) {
        int64_t done = cursor.index[job->tiles.rank - 1] * job->stretch;
        int64_t length = ops_min(job->stretch, job->stretched.size - done);
        const void *in[OPS_MAX_OPERANDS];
        for (int k = 1; k < mapping->operand_count; k++) {
            const char *source = (const char *)mapping->tensors[k]->data + cursor.offsets[k];
            in[k - 1] = load_tile(job, k, source, length, &stages[k], spare);
        }
        char *target = (char *)mapping->tensors[0]->data + cursor.offsets[0];
        if (!mapping->fn(in_place ? target : stages[0].bytes, in, length * job->inner_count,
                         mapping->params))
            return false;
        if (!in_place)
            store_tile(job, target, length, &stages[0], spare);
    }
    return true;
}

bool ops_map_part(ops_call *call, int64_t cost, const ops_mapping *mapping)
{
    if (ops_element_count(mapping->tensors[0]) == 0)
        return true;
    map_job job;
    job.mapping = mapping;
    cut_tiles(&job, ops_threads_for(cost));
    return ops_parallel_part(call, cost, ops_walk_count(&job.tiles), map_range, &job);
}

bool ops_map(ops_call *call, const ops_mapping *mapping)
{
    return ops_map_part(call, call->cost, mapping);
}
