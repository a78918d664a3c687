#include "ops/core/copy_loops.h"
#include "ops/pooling/max_pool1d.h"

typedef struct {
    int64_t row, rows;
    int64_t window, count; /* the windows of each row */
    int64_t start, width;  /* what those cover, which may reach into the padding */
} tile;

static const ops_max_loops *loops_for(const ops_pool1d *p)
{
    return &OPS_PICK_LOOPS(ops_max_pool_loops)->by_dtype[p->dtype];
}

static char *input_at(const ops_pool1d *p, int64_t row, int64_t position)
{
    char *data = p->call->args[0].tensor->data;
    return data + (row * p->window.length + position) * p->element_size;
}

static char *output_at(const ops_pool1d *p, int64_t row, int64_t window)
{
    char *data = p->call->outputs[0].tensor.data;
    return data + (row * p->window.count + window) * p->element_size;
}

static int64_t *index_at(const ops_pool1d *p, int64_t row, int64_t window)
{
    return (int64_t *)p->call->outputs[1].tensor.data + row * p->window.count + window;
}

static void scan_row(const ops_pool1d *p, int64_t row, int64_t first, int64_t end)
{
    for (int64_t window = first; window < end; window++) {
        ops_taps taps = ops_window_taps(&p->window, window);
        const void *values = taps.count > 0 ? input_at(p, row, taps.first) : (void *)&p->lowest;
        int64_t *index = p->wants_indices ? index_at(p, row, window) : nullptr;
        loops_for(p)->scan(output_at(p, row, window), index, values, ops_max(taps.count, 1),
                           p->window.dilation);
        if (index)
            *index = taps.first + *index * p->window.dilation;
    }
}

static bool scan_windows(const void *context, int64_t begin, int64_t end, int)
{
    const ops_pool1d *p = context;
    int64_t count = p->window.count;
    for (int64_t row = begin / count; row * count < end; row++)
        scan_row(p, row, ops_max(begin - row * count, 0), ops_min(end - row * count, count));
    return true;
}

/* Pitches and the step along a row are in elements. */
static void copy_rows(const ops_pool1d *p, int64_t rows, int64_t columns, void *to,
                      int64_t to_pitch, const void *from, int64_t from_pitch, int64_t from_step)
{
    int64_t size = p->element_size;
    if (columns > 0)
        ops_copy_rectangle(to, from, p->dtype,
                           &(ops_rectangle){rows, columns, to_pitch * size, size, from_pitch * size,
                                            from_step * size});
}

/* The tile's values where they lie, or else copied into `buffer` with their padding. */
static void *load_values(const ops_pool1d *p, tile t, char *buffer)
{
    int64_t length = p->window.length, size = p->element_size;
    if (t.start >= 0 && t.start + t.width <= length && (t.rows == 1 || t.width == length))
        return input_at(p, t.row, t.start);
    int64_t left = ops_min(ops_max(-t.start, 0), t.width);
    int64_t right = ops_min(t.width, length - t.start);
    copy_rows(p, t.rows, left, buffer, t.width, &p->lowest, 0, 0);
    copy_rows(p, t.rows, right - left, buffer + left * size, t.width,
              input_at(p, t.row, ops_max(t.start, 0)), length, 1);
    copy_rows(p, t.rows, t.width - right, buffer + right * size, t.width, &p->lowest, 0, 0);
    return buffer;
}

/* Padding on the left wins a tie, and then stands for the window's first real tap. */
static void store_indices(const ops_pool1d *p, tile t, const int32_t *positions, int64_t pitch)
{
    int64_t spacing = p->spacing;
    for (int64_t row = 0; row < t.rows; row++, positions += pitch) {
        int64_t *indices = index_at(p, t.row + row, t.window), start = t.start - row * t.width;
        for (int64_t i = 0; i < t.count; i++)
            indices[i] = start + positions[i * spacing];
        for (int64_t i = 0; i < t.count && t.start + i * p->window.stride < 0; i++)
            if (indices[i] < 0)
                indices[i] = ops_window_taps(&p->window, t.window + i).first;
    }
}

static void slide_tile(const ops_pool1d *p, const ops_sliding_max *slide, tile t)
{
    ops_candidates in = {load_values(p, t, slide->buffers.values), slide->buffers.positions};
    if (in.positions)
        OPS_PICK_LOOPS(ops_max_pool_loops)->count_up(in.positions, (int32_t)(t.rows * t.width));

    /* Windows that straddle two rows are computed too, and then left behind. */
    int64_t per_row = t.rows > 1 ? p->pitch / p->window.stride : t.count;
    ops_candidates winners =
        ops_candidates_at(slide->buffers, OPS_SLIDING_BUFFERS * p->capacity, p->element_size);
    char *out = output_at(p, t.row, t.window);
    if (per_row == t.count && p->spacing == 1)
        winners.values = out;
    ops_slide_max(slide, winners, in, (t.rows - 1) * per_row + t.count);
    if (winners.values != out)
        copy_rows(p, t.rows, t.count, out, t.count, winners.values, per_row * p->spacing,
                  p->spacing);
    if (winners.positions)
        store_indices(p, t, winners.positions, per_row * p->spacing);
}

static int64_t stretches_per_row(const ops_pool1d *p)
{
    return ops_divide_up(p->end - p->first, p->tile_windows);
}

static bool slide_tiles(const void *context, int64_t begin, int64_t end, int worker)
{
    const ops_pool1d *p = context;
    const ops_window *w = &p->window;
    char *values = ops_worker_scratch(p->call, 0, worker);
    void *positions = values + OPS_POOL1D_BUFFERS * p->capacity * p->element_size;
    ops_sliding_max slide = {
        .loops = loops_for(p),
        .element_size = p->element_size,
        .kernel = w->kernel,
        .stride = w->stride,
        .dilation = w->dilation,
        .buffers = {values, p->wants_indices ? positions : nullptr},
        .capacity = p->capacity,
    };
    int64_t stretches = stretches_per_row(p);
    for (int64_t at = begin; at < end; at++) {
        tile t = {.row = at / stretches * p->tile_rows,
                  .window = p->first + at % stretches * p->tile_windows};
        t.rows = ops_min(p->tile_rows, p->rows - t.row);
        t.count = ops_min(p->tile_windows, p->end - t.window);
        t.start = t.window * w->stride - w->padding;
        t.width = t.rows > 1 ? p->pitch : ops_window_span(w, t.count);
        slide_tile(p, &slide, t);
        if (t.window == p->first) {
            scan_row(p, t.row, 0, p->first);
            scan_row(p, t.row, p->end, w->count);
        }
    }
    return true;
}

bool ops_run_pool1d(const ops_pool1d *p)
{
    if (!p->slides)
        return ops_parallel_for(p->call, p->rows * p->window.count, scan_windows, p);
    int64_t tiles = ops_divide_up(p->rows, p->tile_rows) * stretches_per_row(p);
    return ops_parallel_for(p->call, tiles, slide_tiles, p);
}
