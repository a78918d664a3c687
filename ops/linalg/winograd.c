/* A 3x3 convolution by Winograd's F(2x2, 3x3): 16 multiplications for a 2x2 tile, in place of 36.
 *
 * The 4x4 patch under each tile, and each kernel, is transformed to 16 points. At each point the
 * sum over channels is a matrix product, and the 16 sums transform back to the tile. Larger tiles
 * would save more, but this is the only size whose transforms just add and halve, so that it rounds
 * no worse than a plain sum does. */
#include "ops/linalg/convolution.h"
#include "ops/linalg/matrix.h"
#include "ops/linalg/winograd_loops.h"

enum { HEIGHT = 1, WIDTH = 2, KERNEL_SIDE = 3, CHANNEL_STEP = 16 };
enum { FEWEST_CHANNELS = 32, MOST_CHANNELS = 2048, FEWEST_TILES = 12 };

/* Tiles and output channels are taken this many at a time. */
enum { BLOCK = 64, PANEL = 64 };

static const float zeros[MOST_CHANNELS];

typedef struct {
    const ops_convolution_job *job;
    const float *packed;
    char *scratch;
    int64_t across, down, tiles; /* in a row, in a column, and in the batch */
    int64_t block, panels;
    int64_t shares; /* of the panels, so that there is an item for each thread */
} plan;

static plan plan_for(const ops_convolution_job *job)
{
    plan p = {.job = job};
    p.across = ops_divide_up(job->shape.dims[WIDTH].out, OPS_TILE_SIDE);
    p.down = ops_divide_up(job->shape.dims[HEIGHT].out, OPS_TILE_SIDE);
    p.tiles = job->shape.batch * p.down * p.across;
    p.block = ops_divide_up(p.tiles, ops_divide_up(p.tiles, BLOCK));
    p.panels = ops_divide_up(job->shape.out_channels, PANEL);
    return p;
}

static bool suits_channels(int64_t count)
{
    return count >= FEWEST_CHANNELS && count <= MOST_CHANNELS && count % CHANNEL_STEP == 0;
}

bool ops_suits_winograd(const ops_convolution_job *job)
{
    const ops_convolution *shape = &job->shape;
    for (int at = HEIGHT; at <= WIDTH; at++) {
        const ops_convolution_dim *dim = &shape->dims[at];
        if (dim->kernel != KERNEL_SIDE || dim->stride != 1 || dim->dilation != 1 || dim->out < 3)
            return false;
    }
    return shape->dims[0].in == 1 && shape->dims[0].far_padding == 0 && shape->groups == 1 &&
           suits_channels(shape->in_channels) && suits_channels(shape->out_channels) &&
           plan_for(job).tiles >= FEWEST_TILES;
}

/* ---- Weights, as [panel, point, input channel, output channel of the panel] ---- */

size_t ops_winograd_packed_size(const ops_convolution *shape)
{
    return (size_t)(shape->out_channels * shape->in_channels) * OPS_PATCH_POINTS * sizeof(float);
}

static void spread_kernel_line(double *line, int step)
{
    double a = line[0], b = line[step], c = line[2 * step];
    line[step] = (a + b + c) / 2;
    line[2 * step] = (a - b + c) / 2;
    line[3 * step] = c;
}

static void spread_kernel(double points[OPS_PATCH_POINTS], const float *kernel)
{
    for (int row = 0; row < KERNEL_SIDE; row++) {
        for (int column = 0; column < KERNEL_SIDE; column++)
            points[row * OPS_PATCH_SIDE + column] = kernel[row * KERNEL_SIDE + column];
        spread_kernel_line(points + row * OPS_PATCH_SIDE, 1);
    }
    for (int column = 0; column < OPS_PATCH_SIDE; column++)
        spread_kernel_line(points + column, OPS_PATCH_SIDE);
}

void ops_pack_for_winograd(const ops_tensor *weight, float *packed)
{
    int64_t outs = weight->shape[1], ins = weight->shape[2];
    for (int64_t first = 0; first < outs; first += PANEL) {
        int64_t width = ops_min(PANEL, outs - first);
        float *panel = packed + first * ins * OPS_PATCH_POINTS;
        for (int64_t in = 0; in < ins; in++) {
            double points[PANEL][OPS_PATCH_POINTS];
            for (int64_t out = 0; out < width; out++)
                spread_kernel(points[out], (const float *)weight->data +
                                               ((first + out) * ins + in) * weight->strides[2]);
            for (int point = 0; point < OPS_PATCH_POINTS; point++)
                for (int64_t out = 0; out < width; out++)
                    panel[(point * ins + in) * width + out] = (float)points[out][point];
        }
    }
}

/* ---- Running ---- */

/* From one point's matrix to the next. The extra line keeps them out of one set of the cache. */
static int64_t point_stride(const plan *p, int64_t channels)
{
    return p->block * channels + CHANNEL_STEP;
}

int64_t ops_winograd_scratch(const ops_convolution_job *job)
{
    plan p = plan_for(job);
    int64_t point = point_stride(&p, job->shape.in_channels) + point_stride(&p, PANEL);
    return point * OPS_PATCH_POINTS * (int64_t)sizeof(float);
}

/* The pixels of a tile, or of the input's patch under it. Past the image they are `outside`. */
static void find_pixels(float **pixels, int side, const plan *p, int64_t tile, bool in_input,
                        int64_t channel, float *outside)
{
    const ops_tensor *images = in_input ? &p->job->input : &p->job->output;
    const ops_convolution_dim *dims = p->job->shape.dims;
    int64_t line = tile / p->across, image = line / p->down;
    int64_t top = (line - image * p->down) * OPS_TILE_SIDE - (in_input ? dims[HEIGHT].padding : 0);
    int64_t left = (tile - line * p->across) * OPS_TILE_SIDE - (in_input ? dims[WIDTH].padding : 0);
    float *start = (float *)images->data + image * images->strides[0] + channel;
    for (int64_t y = top; y < top + side; y++) {
        for (int64_t x = left; x < left + side; x++) {
            bool inside =
                y >= 0 && y < images->shape[2 + HEIGHT] && x >= 0 && x < images->shape[2 + WIDTH];
            *pixels++ =
                inside ? start + y * images->strides[2 + HEIGHT] + x * images->strides[2 + WIDTH]
                       : outside;
        }
    }
}

typedef struct {
    int64_t first, count; /* tiles */
    float *patches, *sums;
} block;

static void spread_block(const plan *p, const block *b)
{
    int64_t ins = p->job->shape.in_channels;
    for (int64_t i = 0; i < b->count; i++) {
        float *pixels[OPS_PATCH_POINTS];
        find_pixels(pixels, OPS_PATCH_SIDE, p, b->first + i, true, 0, (float *)zeros);
        OPS_PICK_LOOPS(ops_winograd)
            ->spread(b->patches + i * ins, point_stride(p, ins), (const float **)pixels, ins);
    }
}

static bool convolve_panel(const plan *p, const block *b, int64_t channel)
{
    const ops_convolution_job *job = p->job;
    int64_t ins = job->shape.in_channels, width = ops_min(PANEL, job->shape.out_channels - channel);
    const float *weights = p->packed + channel * ins * OPS_PATCH_POINTS;
    for (int point = 0; point < OPS_PATCH_POINTS; point++) {
        ops_product product = {OPS_FLOAT32, .alpha = OPS_ONE, .beta = OPS_ZERO};
        product.a = ops_dense_matrix(b->patches + point * point_stride(p, ins), b->count, ins);
        product.b = ops_dense_matrix(weights + point * ins * width, ins, width);
        product.c = ops_dense_matrix(b->sums + point * point_stride(p, PANEL), b->count, width);
        ops_multiply(&product);
    }
    const float *bias = job->bias ? (const float *)job->bias->data + channel : zeros;
    for (int64_t i = 0; i < b->count; i++) {
        float *pixels[OPS_TILE_POINTS], unused[PANEL];
        find_pixels(pixels, OPS_TILE_SIDE, p, b->first + i, false, channel, unused);
        if (!OPS_PICK_LOOPS(ops_winograd)
                 ->collect(pixels, b->sums + i * width, point_stride(p, PANEL), bias, width))
            return false;
    }
    return true;
}

static bool convolve_blocks(const void *context, int64_t begin, int64_t end, int worker)
{
    const plan *p = context;
    block b = {.patches = (float *)(p->scratch + worker * ops_winograd_scratch(p->job))};
    b.sums = b.patches + point_stride(p, p->job->shape.in_channels) * OPS_PATCH_POINTS;
    for (int64_t item = begin; item < end; item++) {
        b.first = item / p->shares * p->block;
        b.count = ops_min(p->block, p->tiles - b.first);
        spread_block(p, &b);
        for (int64_t panel = item % p->shares; panel < p->panels; panel += p->shares)
            if (!convolve_panel(p, &b, panel * PANEL))
                return false;
    }
    return true;
}

ops_attempt ops_convolve_by_winograd(ops_call *call, const ops_convolution_job *job,
                                     const float *packed, void *scratch)
{
    plan p = plan_for(job);
    int64_t blocks = ops_divide_up(p.tiles, p.block);
    p.packed = packed;
    p.scratch = scratch;
    p.shares = ops_min(ops_divide_up(call->threads, blocks), p.panels);
    if (ops_parallel_for(call, blocks * p.shares, convolve_blocks, &p))
        return OPS_DONE;
    /* The transforms subtract, which makes NaN of an infinity that a plain sum would keep. */
    return call->error.status == OPS_OK ? OPS_DECLINED : OPS_FAILED;
}
