#include "ops/shape/remap.h"

#include "ops/core/copy_loops.h"

/* The two innermost dims are copied in tiles that stay in the cache while each stretch is added. */
enum { TILE_BYTES = 16384, SHORT_LINE = 32 };

/* Makes `outer` take in a plain dim inside it, if each of its stretches stays evenly spaced. */
static bool absorb(ops_remap_dim *outer, int64_t size, int64_t step)
{
    ops_remap_dim merged = {outer->size * size, outer->span_count};
    for (int i = 0; i < outer->span_count; i++) {
        const ops_remap_span *span = &outer->spans[i];
        if (!span->is_filler && span->end - span->begin > 1 && span->step != step * size)
            return false;
        int64_t offset = span->offset + span->begin * (span->step - step * size);
        merged.spans[i] =
            (ops_remap_span){span->begin * size, span->end * size, offset, step, span->is_filler};
    }
    *outer = merged;
    return true;
}

void ops_remap_add(ops_remap *remap, int64_t stride, ops_stretches stretches)
{
    ops_remap_dim dim = {};
    for (int i = 0; i < OPS_MAX_STRETCHES; i++) {
        const ops_stretch *stretch = &stretches.at[i];
        if (stretch->count == 0)
            continue;
        int64_t step = stretch->count > 1 ? stretch->direction * stride : 0;
        dim.spans[dim.span_count++] =
            (ops_remap_span){dim.size, dim.size + stretch->count,
                             stretch->start * stride - dim.size * step, step, stretch->is_filler};
        dim.size += stretch->count;
    }
    /* A dim that is one stretch is only a stride, and may vanish or merge as strides do. */
    ops_remap_span *only = &dim.spans[0];
    if (dim.span_count == 1 && !only->is_filler) {
        remap->offset += only->offset;
        only->offset = 0;
        if (dim.size == 1)
            return;
        if (remap->rank && absorb(&remap->dims[remap->rank - 1], dim.size, only->step))
            return;
    }
    remap->dims[remap->rank++] = dim;
}

/* A tile is copied as rectangles of `rows` by `columns`. Where planes are small, a plane is one
 * row, and there is a rectangle for each of its `lines`; otherwise there is only one line. */
typedef struct {
    const ops_remap *remap; /* the outer dims alone */
    ops_remap_dim rows, lines, columns;
    int64_t tile_rows, tile_columns, tiles_down, tiles_across;
    bool fills_first; /* one pass over a tile is quicker than many short margins */
    char *output;
    const char *input, *filler;
    ops_dtype dtype;
} remap_job;

/* The offset in the input of the plane at `index`; false if it is all filler. */
static bool locate_plane(const ops_remap *remap, const int64_t *index, int64_t *offset)
{
    *offset = remap->offset;
    for (int d = 0; d < remap->rank; d++) {
        const ops_remap_span *span = remap->dims[d].spans;
        while (index[d] >= span->end)
            span++;
        if (span->is_filler)
            return false;
        *offset += span->offset + index[d] * span->step;
    }
    return true;
}

static void copy_rectangle(char *to, const char *from, ops_dtype dtype, ops_rectangle r)
{
    if (r.to_row == r.columns * r.to_column && r.from_row == r.columns * r.from_column) {
        r.columns *= r.rows;
        r.rows = 1;
    }
    ops_copy_rectangle(to, from, dtype, &r);
}

/* One line of `rows` rows, across a tile. `from` is nullptr if the line is all filler. */
static void copy_line(const remap_job *job, char *to, const char *from, int64_t rows,
                      int64_t row_step, int64_t left)
{
    int64_t size = (int64_t)ops_dtype_size(job->dtype);
    for (int c = 0; c < job->columns.span_count; c++) {
        const ops_remap_span *across = &job->columns.spans[c];
        int64_t column = ops_max(across->begin, left);
        int64_t columns = ops_min(across->end, left + job->tile_columns) - column;
        bool is_filler = !from || across->is_filler;
        if (columns <= 0 || (is_filler && job->fills_first))
            continue;
        ops_rectangle area = {rows,
                              columns,
                              job->lines.size * job->columns.size * size,
                              size,
                              is_filler ? 0 : row_step * size,
                              is_filler ? 0 : across->step * size};
        copy_rectangle(to + column * size,
                       is_filler ? job->filler
                                 : from + (across->offset + column * across->step) * size,
                       job->dtype, area);
    }
}

static void copy_tile(const remap_job *job, int64_t plane, const int64_t *index, int64_t top,
                      int64_t left)
{
    int64_t offset, size = (int64_t)ops_dtype_size(job->dtype),
                    line_bytes = job->columns.size * size;
    int64_t bottom = ops_min(top + job->tile_rows, job->rows.size);
    char *output = job->output + plane * job->rows.size * job->lines.size * line_bytes;
    if (job->fills_first)
        ops_copy_rectangle(
            output + top * job->lines.size * line_bytes, job->filler, job->dtype,
            &(ops_rectangle){1, (bottom - top) * job->lines.size * job->columns.size, 0, size});
    bool has_input = locate_plane(job->remap, index, &offset);
    for (int r = 0; r < job->rows.span_count; r++) {
        const ops_remap_span *down = &job->rows.spans[r], *within = job->lines.spans;
        int64_t row = ops_max(down->begin, top), rows = ops_min(down->end, bottom) - row;
        for (int64_t line = 0; rows > 0 && line < job->lines.size; line++) {
            within += line == within->end;
            int64_t from =
                offset + down->offset + row * down->step + within->offset + line * within->step;
            bool reads = has_input && !down->is_filler && !within->is_filler;
            copy_line(job, output + (row * job->lines.size + line) * line_bytes,
                      reads ? job->input + from * size : nullptr, rows, down->step, left);
        }
    }
}

static bool copy_tiles(const void *context, int64_t begin, int64_t end, int)
{
    const remap_job *job = context;
    const ops_remap *remap = job->remap;
    int64_t across = begin % job->tiles_across, down = begin / job->tiles_across % job->tiles_down;
    int64_t plane = begin / job->tiles_across / job->tiles_down;
    int64_t index[OPS_LENGTH(remap->dims)], rest = plane;
    for (int d = remap->rank - 1; d >= 0; rest /= remap->dims[d--].size)
        index[d] = rest % remap->dims[d].size;
    for (int64_t tile = begin; tile < end; tile++) {
        copy_tile(job, plane, index, down * job->tile_rows, across * job->tile_columns);
        if (++across < job->tiles_across)
            continue;
        across = 0;
        if (++down < job->tiles_down)
            continue;
        down = 0;
        plane++;
        for (int d = remap->rank - 1; d >= 0 && ++index[d] == remap->dims[d].size; d--)
            index[d] = 0;
    }
    return true;
}

static const ops_remap_dim unit_dim = {1, 1, {{.end = 1}}};

static ops_remap_dim pop_dim(ops_remap *remap)
{
    return remap->rank ? remap->dims[--remap->rank] : unit_dim;
}

static void choose_tiles(remap_job *job, ops_remap *remap)
{
    int64_t elements = TILE_BYTES >> ops_dtype_width(job->dtype);
    job->columns = pop_dim(remap);
    job->lines = unit_dim;
    job->rows = pop_dim(remap);
    int64_t planes = remap->rank ? remap->dims[remap->rank - 1].size : 1;
    int64_t plane_size = ops_max(job->rows.size * job->columns.size, 1);
    if (ops_min(planes, elements / plane_size) > job->rows.size) {
        job->lines = job->rows;
        job->rows = pop_dim(remap);
    }
    job->tile_columns = ops_max(ops_min(job->columns.size, elements), 1);
    job->tile_rows = elements / (job->lines.size * job->tile_columns);
    job->tiles_across = ops_divide_up(job->columns.size, job->tile_columns);
    job->tiles_down = ops_divide_up(job->rows.size, job->tile_rows);
    const ops_remap_span *spans = job->columns.spans;
    job->fills_first = job->columns.size <= SHORT_LINE &&
                       (spans[0].is_filler || spans[job->columns.span_count - 1].is_filler);
}

bool ops_remap_run(ops_call *call, ops_remap *remap, const void *filler)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    remap_job job = {
        .remap = remap,
        .output = output->data,
        .input = call->args[0].tensor->data,
        .filler = filler,
        .dtype = output->dtype,
    };
    choose_tiles(&job, remap);
    int64_t tiles = job.tiles_down * job.tiles_across;
    for (int d = 0; d < remap->rank; d++)
        tiles *= remap->dims[d].size;
    return ops_parallel_for(call, tiles, copy_tiles, &job);
}

bool ops_remap_each_dim(ops_call *call, ops_stretches_fn *stretches_of, const void *filler)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    int order[OPS_MAX_RANK];
    ops_memory_order(output, order);
    ops_remap remap;
    ops_remap_begin(&remap);
    for (int i = 0; i < output->rank; i++)
        ops_remap_add(&remap, call->args[0].tensor->strides[order[i]],
                      stretches_of(call, order[i]));
    return ops_remap_run(call, &remap, filler);
}
