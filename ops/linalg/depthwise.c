/* Convolution of each channel by itself, a band of rows at a time. The band's input is copied with
 * its padding and split into a plane for each phase of the stride. Every tap is then the same shift
 * all along the band, as if that were one long row. */
#include "ops/linalg/convolution.h"

#include <string.h>

#include "ops/core/copy_loops.h"
#include "ops/linalg/depthwise_loops.h"

enum { DEPTH, HEIGHT, WIDTH };
enum { MOST_TAPS = 128, MOST_REACH = 32, MOST_STRIDE = 2, WIDEST = 2048, BAND_ELEMENTS = 2048 };
enum { FEWEST_POSITIONS = 150 }; /* in smaller planes, vectors are better filled across channels */

typedef struct {
    ops_call *call;
    const ops_convolution_job *job;
    int64_t rows, bands; /* of the output: in a band, and bands in a plane */
    int64_t pitch, phase_size;
    int64_t shifts[MOST_TAPS];
} plan;

static int64_t overhang(const ops_convolution_dim *dim)
{
    return (dim->kernel - 1) * dim->dilation / dim->stride;
}

bool ops_suits_depthwise(const ops_convolution_job *job)
{
    const ops_convolution *shape = &job->shape;
    if (job->weight.dtype != OPS_FLOAT32 || job->transposed || shape->in_channels != 1 ||
        shape->out_channels != 1)
        return false;
    for (int dim = HEIGHT; dim <= WIDTH; dim++)
        if (shape->dims[dim].stride > MOST_STRIDE || overhang(&shape->dims[dim]) > MOST_REACH)
            return false;
    return shape->dims[DEPTH].in == 1 && shape->dims[DEPTH].far_padding == 0 &&
           shape->dims[WIDTH].out <= WIDEST && ops_tap_count(job) <= MOST_TAPS &&
           ops_position_count(job) >= FEWEST_POSITIONS;
}

static void plan_bands(plan *p, const ops_convolution_job *job)
{
    const ops_convolution_dim *down = &job->shape.dims[HEIGHT], *across = &job->shape.dims[WIDTH];
    p->job = job;
    p->pitch = across->out + overhang(across);
    p->bands = ops_divide_up(down->out, ops_max(BAND_ELEMENTS / p->pitch, 2 * overhang(down) + 1));
    p->rows = ops_divide_up(down->out, p->bands);
    p->bands = ops_divide_up(down->out, p->rows);
    p->phase_size = (p->rows + overhang(down)) * p->pitch;
}

/* Of the phases, which the sums follow. */
static int64_t input_floats(const plan *p)
{
    const ops_convolution_dim *dims = p->job->shape.dims;
    return dims[HEIGHT].stride * dims[WIDTH].stride * p->phase_size + MOST_REACH +
           OPS_STENCIL_SLACK;
}

int64_t ops_depthwise_scratch(const ops_convolution_job *job)
{
    plan p;
    plan_bands(&p, job);
    return (input_floats(&p) + p.rows * p.pitch + OPS_STENCIL_SLACK) * (int64_t)sizeof(float);
}

static float *plane_at(const ops_tensor *images, int64_t plane)
{
    int64_t channels = images->shape[1];
    return (float *)images->data + plane / channels * images->strides[0] +
           plane % channels * images->strides[1];
}

static void split_phases(const plan *p, float *phases, int64_t plane, int64_t top)
{
    const ops_convolution_dim *down = &p->job->shape.dims[HEIGHT],
                              *across = &p->job->shape.dims[WIDTH];
    const int64_t *strides = p->job->input.strides + 2, size = sizeof(float);
    memset(phases, 0, (size_t)(input_floats(p) * size));
    for (int64_t y = 0; y < down->stride; y++) {
        ops_span rows = ops_span_inside(down, y, top, p->rows + overhang(down));
        for (int64_t x = 0; x < across->stride; x++, phases += p->phase_size) {
            ops_span columns = ops_span_inside(across, x, 0, p->pitch);
            ops_copy_rectangle(phases + rows.skipped * p->pitch + columns.skipped,
                               plane_at(&p->job->input, plane) + rows.start * strides[HEIGHT] +
                                   columns.start * strides[WIDTH],
                               OPS_FLOAT32,
                               &(ops_rectangle){rows.count, columns.count, p->pitch * size, size,
                                                down->stride * strides[HEIGHT] * size,
                                                across->stride * strides[WIDTH] * size});
        }
    }
}

static bool convolve_bands(const void *context, int64_t begin, int64_t end, int worker)
{
    const plan *p = context;
    const ops_convolution_job *job = p->job;
    const int64_t *strides = job->output.strides + 2, size = sizeof(float);
    /* The scratch may begin with a part meant for oneDNN, which is free now. */
    float *phases = (float *)((char *)p->call->scratch + worker * ops_depthwise_scratch(job));
    float *sums = phases + input_floats(p);
    ops_stencil stencil = {.shifts = p->shifts, .taps = ops_tap_count(job)};
    for (int64_t item = begin; item < end; item++) {
        int64_t plane = item / p->bands, top = item % p->bands * p->rows,
                channel = plane % job->shape.groups;
        int64_t rows = ops_min(p->rows, job->shape.dims[HEIGHT].out - top);
        stencil.weights = (const float *)job->weight.data + channel * stencil.taps;
        stencil.bias = job->bias ? ((const float *)job->bias->data)[channel] : 0;
        split_phases(p, phases, plane, top);
        OPS_PICK_LOOPS(ops_stencil_loops)->apply(sums, phases, rows * p->pitch, &stencil);
        ops_copy_rectangle(plane_at(&job->output, plane) + top * strides[HEIGHT], sums, OPS_FLOAT32,
                           &(ops_rectangle){rows, job->shape.dims[WIDTH].out,
                                            strides[HEIGHT] * size, strides[WIDTH] * size,
                                            p->pitch * size, size});
    }
    return true;
}

bool ops_convolve_depthwise(ops_call *call, const ops_convolution_job *job)
{
    const ops_convolution_dim *down = &job->shape.dims[HEIGHT], *across = &job->shape.dims[WIDTH];
    plan p = {call};
    plan_bands(&p, job);
    for (int64_t tap = 0; tap < ops_tap_count(job); tap++) {
        int64_t y = tap / across->kernel * down->dilation,
                x = tap % across->kernel * across->dilation;
        int64_t phase = y % down->stride * across->stride + x % across->stride;
        p.shifts[tap] = phase * p.phase_size + y / down->stride * p.pitch + x / across->stride;
    }
    return ops_parallel_for(call, job->shape.batch * job->shape.groups * p.bands, convolve_bands,
                            &p);
}
