#include "ops/reduce/reduction.h"

#include <string.h>

#include "ops/core/copy_loops.h"

/* How the work is cut follows from the shapes alone, so threads never change a result. */
enum {
    ROW_TILE_ELEMENTS = 1 << 13, /* a second pass over a tile of rows finds it in the cache */
    FEW_TILES = 8,               /* with fewer, each tile's elements are shared out in parts */
    PART_ELEMENTS = 1 << 17,
    MAX_PARTS = 64,
    JOINED_ROWS = 16,
    SHORT_ROW = 7,
    NARROW = OPS_TILE / JOINED_ROWS,
    STAGED_ROWS = 13,
    STAGE_BYTES = 1 << 14, /* for elements on their way to another dtype */
};

/* Strides are in elements of the input. */
typedef struct ops_reducer {
    ops_call *call;
    ops_tile_fn *fn;
    const ops_tensor *input;
    ops_walk kept, reduced; /* without their innermost axes, which are: */
    ops_axis across, along;
    bool by_rows; /* `along` has stride 1; otherwise `across` has */
    int64_t length, tile_size, tiles_across, parts;
} reducer;

typedef struct {
    const ops_tile *tile;
    const ops_pass *pass;
} folding;

int64_t ops_reduction_scratch(int64_t elements, int64_t results)
{
    int64_t parts = ops_min(MAX_PARTS, elements / PART_ELEMENTS);
    return parts > 1 ? parts * ops_min(results, OPS_TILE) * (int64_t)sizeof(double) : 0;
}

static const void *advance(const void *data, ops_dtype dtype, int64_t count)
{
    return data ? (const char *)data + count * (int64_t)ops_dtype_size(dtype) : nullptr;
}

/* Brings `lines` runs of `width` elements, `stride` apart, into the form that the fold reads. */
static void stage(const folding *job, void *to, const void *from, int64_t lines, int64_t width,
                  int64_t stride)
{
    ops_dtype dtype = job->tile->reducer->input->dtype, element = job->pass->fold->element;
    if (stride == width) {
        width *= lines;
        lines = 1;
    }
    for (int64_t line = 0; line < lines; line++) {
        void *out = (void *)advance(to, element, line * width);
        const void *in = advance(from, dtype, line * stride);
        if (dtype != element) {
            ops_cast(out, element, in, dtype, width);
            in = out;
        }
        if (job->pass->prelude)
            job->pass->prelude(out, &in, width, job->pass->constants);
    }
}

/* A few columns would leave most of a vector idle, so adjacent rows are read as one wider row. */
static void fold_narrow(const ops_fold *fold, ops_block block, void *totals)
{
    int64_t width = block.count * JOINED_ROWS,
            bytes = block.count * (int64_t)ops_dtype_size(fold->element);
    ops_totals joined, centers;
    for (int row = 0; row < JOINED_ROWS && block.centers; row++)
        memcpy((char *)&centers + row * bytes, block.centers, (size_t)bytes);
    ops_block wide = {block.data, width, block.length / JOINED_ROWS, width,
                      .centers = block.centers ? &centers : nullptr};
    fold->start(&joined, width);
    fold->columns(&joined, &wide);
    for (int64_t half = width / 2; half >= block.count; half /= 2)
        fold->merge(&joined, advance(&joined, fold->total, half), half);
    fold->merge(totals, &joined, block.count);

    block.data = advance(block.data, fold->element, wide.length * width);
    block.length %= JOINED_ROWS;
    fold->columns(totals, &block);
}

/* Short rows would too, so they are turned into columns. */
static void fold_short_rows(const ops_fold *fold, ops_block block, void *totals)
{
    enum { BAND = 256 };
    alignas(64) double turned[SHORT_ROW * BAND];
    int64_t size = (int64_t)ops_dtype_size(fold->element);
    for (int64_t k = 0; k < block.count; k += BAND) {
        int64_t count = ops_min(BAND, block.count - k);
        ops_copy_rectangle(
            turned, advance(block.data, fold->element, k * block.stride), fold->element,
            &(ops_rectangle){block.length, count, count * size, size, size, block.stride * size});
        fold->columns((void *)advance(totals, fold->total, k),
                      &(ops_block){turned, count, block.length, count, block.position,
                                   advance(block.centers, fold->element, k)});
    }
}

static void fold_block(const folding *job, const ops_block *block, void *totals)
{
    const ops_fold *fold = job->pass->fold;
    bool by_rows = job->tile->reducer->by_rows;
    if (by_rows && block->length <= SHORT_ROW)
        fold_short_rows(fold, *block, totals);
    else if (by_rows)
        fold->rows(totals, block);
    else if (block->count == block->stride && block->count <= NARROW &&
             block->length >= 8 * JOINED_ROWS && !fold->counts_positions)
        fold_narrow(fold, *block, totals);
    else
        fold->columns(totals, block);
}

static void fold_staged(const folding *job, const ops_block *block, void *totals)
{
    const reducer *plan = job->tile->reducer;
    const ops_fold *fold = job->pass->fold;
    const ops_reduce_loops *loops = OPS_PICK_LOOPS(ops_reduce);
    if (fold == loops->sum[OPS_FLOAT32] && loops->sum_half_columns[plan->input->dtype] &&
        !plan->by_rows && !job->pass->prelude && block->count >= OPS_FEWEST_HALF_COLUMNS) {
        loops->sum_half_columns[plan->input->dtype](totals, block);
        return;
    }
    alignas(64) char staged[STAGE_BYTES];
    int64_t room = STAGE_BYTES / (int64_t)ops_dtype_size(fold->element);
    /* Columns are folded fastest as one row and then fours. */
    int64_t columns = ops_min(block->count, room / STAGED_ROWS);
    int64_t length = plan->by_rows ? ops_min(block->length, room) : ((room / columns - 1) & -4) + 1;
    int64_t count = plan->by_rows ? room / length : columns;

    for (int64_t k = 0; k < block->count; k += count) {
        for (int64_t i = 0; i < block->length; i += length) {
            ops_block piece = {staged, ops_min(count, block->count - k),
                               ops_min(length, block->length - i), .position = block->position + i,
                               .centers = advance(block->centers, fold->element, k)};
            const void *from = advance(block->data, plan->input->dtype,
                                       k * plan->across.strides[0] + i * plan->along.strides[0]);
            piece.stride = plan->by_rows ? piece.length : piece.count;
            stage(job, staged, from, plan->by_rows ? piece.count : piece.length, piece.stride,
                  block->stride);
            fold_block(job, &piece, (void *)advance(totals, fold->total, k));
        }
    }
}

/* Folds positions [begin, end) of each of the tile's results. */
static void fold_range(const folding *job, int64_t begin, int64_t end, void *totals)
{
    const reducer *plan = job->tile->reducer;
    const ops_fold *fold = job->pass->fold;
    ops_dtype dtype = plan->input->dtype;
    bool as_stored = !job->pass->prelude &&
                     (dtype == fold->element || (dtype == OPS_BOOL && fold->element == OPS_UINT8));
    fold->start(totals, job->tile->count);

    ops_cursor cursor;
    ops_cursor_seek(&cursor, &plan->reduced, begin / plan->along.size);
    for (int64_t skip = begin % plan->along.size; begin < end; skip = 0) {
        ops_block block = {
            .data =
                advance(job->tile->data, dtype, cursor.offsets[0] + skip * plan->along.strides[0]),
            .count = job->tile->count,
            .length = ops_min(plan->along.size - skip, end - begin),
            .stride = (plan->by_rows ? plan->across : plan->along).strides[0],
            .position = begin,
            .centers = job->pass->centers,
        };
        if (as_stored)
            fold_block(job, &block, totals);
        else
            fold_staged(job, &block, totals);
        begin += block.length;
        ops_cursor_next(&cursor, &plan->reduced);
    }
}

static double *part_totals(const ops_tile *tile, int64_t part)
{
    return (double *)tile->call->scratch + part * tile->count;
}

static bool fold_parts(const void *data, int64_t begin, int64_t end, int)
{
    const folding *job = data;
    int64_t length = job->tile->length, each = ops_divide_up(length, job->tile->reducer->parts);
    for (int64_t part = begin; part < end; part++)
        fold_range(job, ops_min(part * each, length), ops_min((part + 1) * each, length),
                   part_totals(job->tile, part));
    return true;
}

bool ops_fold_tile(const ops_tile *tile, const ops_pass *pass, ops_totals *totals)
{
    const reducer *plan = tile->reducer;
    folding job = {tile, pass};
    if (plan->parts <= 1) {
        fold_range(&job, 0, tile->length, totals);
        return true;
    }
    if (!ops_parallel_for(plan->call, plan->parts, fold_parts, &job))
        return false;
    pass->fold->start(totals, tile->count);
    for (int64_t part = 0; part < plan->parts; part++)
        pass->fold->merge(totals, part_totals(tile, part), tile->count);
    return true;
}

void ops_map_totals(const ops_tile *tile, ops_totals *totals, ops_loop loop, double constant)
{
    ops_find_loop(loop, OPS_FLOAT64)(totals, (const void *[]){totals}, tile->count,
                                     (double[OPS_LOOP_CONSTANTS]){constant});
}

void ops_store_tile(const ops_tile *tile, int output, const ops_totals *totals, ops_dtype dtype)
{
    const ops_tensor *to = &tile->call->outputs[output].tensor;
    ops_cast((void *)advance(to->data, to->dtype, tile->first), to->dtype, totals, dtype,
             tile->count);
}

void ops_store_picked(const ops_tile *tile, int output, const ops_totals *positions)
{
    const reducer *plan = tile->reducer;
    const ops_tensor *to = &tile->call->outputs[output].tensor;
    for (int64_t k = 0; k < tile->count; k++) {
        int64_t offset =
            k * plan->across.strides[0] + positions->integers[k] * plan->along.strides[0];
        memcpy((void *)advance(to->data, to->dtype, tile->first + k),
               advance(tile->data, to->dtype, offset), ops_dtype_size(to->dtype));
    }
}

static bool fill_tiles(const void *data, int64_t begin, int64_t end, int)
{
    const reducer *plan = data;
    for (int64_t index = begin; index < end; index++) {
        int64_t line = index / plan->tiles_across,
                skip = index % plan->tiles_across * plan->tile_size;
        ops_cursor cursor;
        ops_cursor_seek(&cursor, &plan->kept, line);
        ops_tile tile = {
            .reducer = plan,
            .call = plan->call,
            .data = advance(plan->input->data, plan->input->dtype,
                            cursor.offsets[0] + skip * plan->across.strides[0]),
            .first = line * plan->across.size + skip,
            .count = ops_min(plan->tile_size, plan->across.size - skip),
            .length = plan->length,
        };
        if (!plan->fn(&tile))
            return false;
    }
    return true;
}

static void split_axes(reducer *plan, uint32_t dims)
{
    const ops_tensor *input = plan->input;
    bool empty = ops_element_count(input) == 0;
    int order[OPS_MAX_RANK];
    ops_memory_order(input, order);
    ops_walk_begin(&plan->kept);
    ops_walk_begin(&plan->reduced);
    for (int at = 0; at < input->rank && !empty; at++)
        if (input->shape[order[at]] > 1)
            ops_walk_add(dims >> order[at] & 1 ? &plan->reduced : &plan->kept,
                         (ops_axis){input->shape[order[at]], {input->strides[order[at]]}});
    if (empty)
        ops_walk_add(&plan->kept, (ops_axis){ops_element_count(&plan->call->outputs[0].tensor)});

    plan->length = empty ? 0 : ops_walk_count(&plan->reduced);
    plan->across = ops_walk_pop(&plan->kept);
    plan->along = ops_walk_pop(&plan->reduced);
    plan->by_rows = plan->along.strides[0] == 1;
}

bool ops_reduce(ops_call *call, const ops_reduction *reduction, ops_tile_fn *fn)
{
    reducer plan;
    plan.call = call;
    plan.fn = fn;
    plan.input = call->args[0].tensor;
    split_axes(&plan, reduction->dims);

    int64_t wanted = plan.by_rows ? ops_divide_up(ROW_TILE_ELEMENTS, plan.along.size) : OPS_TILE;
    plan.tile_size = ops_min(ops_min(wanted, OPS_TILE), plan.across.size);
    plan.tiles_across = ops_divide_up(plan.across.size, plan.tile_size);
    int64_t tiles = ops_walk_count(&plan.kept) * plan.tiles_across;
    plan.parts =
        tiles < FEW_TILES ? ops_min(MAX_PARTS, plan.tile_size * plan.length / PART_ELEMENTS) : 1;
    return plan.parts > 1 ? fill_tiles(&plan, 0, tiles, 0)
                          : ops_parallel_for(call, tiles, fill_tiles, &plan);
}
