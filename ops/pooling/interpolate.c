/* Where each output entry comes from. PyTorch works that out in the precision of the tensor, and at
 * least in float32, and its rounding decides which entry is nearest, so it is followed here. */
#include <math.h>

#include "ops/pooling/pool.h"
#include "ops/pooling/resample.h"
#include "ops/shape/shape.h"

enum { INPUT, SIZE, SCALE_FACTOR, MODE, ALIGN_CORNERS, RECOMPUTE_SCALE_FACTOR };
enum { NEAREST, NEAREST_EXACT, AREA, LINEAR, BILINEAR, TRILINEAR, BICUBIC };

/* Up to this height plus width of the result, PyTorch has another kernel for "nearest". */
enum { SMALL_IMAGE = 128 };

static int mode_of(const ops_call *call)
{
    return call->args[MODE].choice;
}

static bool aligns_corners(const ops_call *call)
{
    return call->args[ALIGN_CORNERS].flag;
}

static bool blends_bytes(const ops_call *call)
{
    return call->args[INPUT].tensor->dtype == OPS_UINT8 &&
           (mode_of(call) == BILINEAR || mode_of(call) == BICUBIC);
}

static double rounded(const ops_call *call, double value)
{
    return call->args[INPUT].tensor->dtype == OPS_FLOAT64 || blends_bytes(call) ? value
                                                                                : (float)value;
}

static int64_t clamped(double index, int64_t size)
{
    return index > 0 ? (index < (double)size ? ops_min((int64_t)index, size - 1) : size - 1) : 0;
}

static ops_blend nearest(const ops_call *call, const ops_resampled_dim *dim, int64_t index)
{
    double place = mode_of(call) == NEAREST_EXACT ? (double)index + 0.5 : (double)index;
    return (ops_blend){{clamped((float)(place * dim->scale), dim->from)}, {1}};
}

static double source_place(const ops_call *call, const ops_resampled_dim *dim, int64_t index)
{
    if (aligns_corners(call))
        return rounded(call, dim->scale * (double)index);
    return rounded(call, dim->scale * ((double)index + 0.5) - 0.5);
}

static ops_blend linear(const ops_call *call, const ops_resampled_dim *dim, int64_t index)
{
    if (dim->taps == 1)
        return (ops_blend){{index}, {1}};
    double place = source_place(call, dim, index);
    int64_t before = clamped(place, dim->from);
    double past = place > 0 ? fmin(place - (double)before, 1) : 0;
    return (ops_blend){{before, ops_min(before + 1, dim->from - 1)}, {1 - past, past}};
}

/* Keys's cubic convolution with a = -0.75, at a distance below 2. */
static double cubic_weight(double distance)
{
    const double a = -0.75, x = distance;
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

static ops_blend cubic(const ops_call *call, const ops_resampled_dim *dim, int64_t index)
{
    if (dim->taps == 1)
        return (ops_blend){{index}, {1}};
    double place = source_place(call, dim, index), before = floor(place);
    ops_blend blend;
    for (int tap = 0; tap < OPS_MOST_TAPS; tap++) {
        blend.index[tap] = clamped(before + tap - 1, dim->from);
        blend.weight[tap] = cubic_weight(fabs(place - before - (tap - 1)));
    }
    return blend;
}

static bool check_mode(ops_call *call)
{
    static const int ranks[] = {[LINEAR] = 3, [BILINEAR] = 4, [TRILINEAR] = 5, [BICUBIC] = 4};
    const ops_tensor *input = call->args[INPUT].tensor;
    int mode = mode_of(call);
    const char *name = call->op->args[MODE].choices[mode];
    if (input->rank < 3 || input->rank > 5 || ops_shape_product(input, 1, input->rank) == 0)
        return ops_fail(call, OPS_INVALID_SHAPE, INPUT,
                        "input has shape %s, but must be a batch, channels and 1 to 3 more dims, "
                        "and only the batch may be empty",
                        ops_shape_text(input).text);
    if (mode >= LINEAR && input->rank != ranks[mode])
        return ops_fail(call, OPS_INVALID_SHAPE, MODE, "input has %d dims, but %s mode needs %d",
                        input->rank, name, ranks[mode]);
    if (mode >= AREA && !ops_dtype_in(input->dtype, OPS_FLOATS) && !blends_bytes(call))
        return ops_fail(call, OPS_INVALID_DTYPE, INPUT, "input is %s, but %s mode takes floats",
                        ops_dtype_name(input->dtype), name);
    if (mode < LINEAR && aligns_corners(call))
        return ops_fail(call, OPS_INVALID_ARGUMENT, ALIGN_CORNERS,
                        "align_corners has no meaning in %s mode", name);
    return true;
}

static double factor_of(const ops_call *call, int dim)
{
    ops_reals factors = call->args[SCALE_FACTOR].reals;
    return factors.at[factors.count == 1 ? 0 : dim];
}

static bool read_sizes(ops_call *call, int dims, int64_t *sizes)
{
    if (call->args[SIZE].given == call->args[SCALE_FACTOR].given)
        return ops_fail(call, OPS_INVALID_ARGUMENT, SIZE, "give either size or scale_factor");
    if (call->args[SIZE].given && call->args[RECOMPUTE_SCALE_FACTOR].flag)
        return ops_fail(call, OPS_INVALID_ARGUMENT, RECOMPUTE_SCALE_FACTOR,
                        "recompute_scale_factor has no meaning beside size");
    int least = mode_of(call) != AREA;
    if (call->args[SIZE].given)
        return ops_read_sizes(call, SIZE, dims, least, sizes);
    int count = call->args[SCALE_FACTOR].reals.count;
    if (count != 1 && count != dims)
        return ops_fail(
            call, OPS_INVALID_ARGUMENT, SCALE_FACTOR,
            "scale_factor has %d entries, but must have one, or one for each of %d dims", count,
            dims);
    for (int dim = 0; dim < dims; dim++) {
        int64_t from = call->args[INPUT].tensor->shape[2 + dim];
        double size = (double)from * factor_of(call, dim);
        if (!(size >= least && size < 0x1p63))
            return ops_fail(call, OPS_INVALID_ARGUMENT, SCALE_FACTOR,
                            "scale_factor is %g, which makes %g of a size of %" PRId64
                            ", but a size must be from %d to 2^63 - 1",
                            factor_of(call, dim), size, from, least);
        sizes[dim] = (int64_t)size;
    }
    return true;
}

/* Input entries for each output entry. */
static double scale_of(const ops_call *call, int own_dim, const ops_resampled_dim *dim)
{
    if (aligns_corners(call))
        return dim->to > 1 ? (double)(dim->from - 1) / (double)(dim->to - 1) : 0;
    if (call->args[SCALE_FACTOR].given && !call->args[RECOMPUTE_SCALE_FACTOR].flag)
        return 1 / factor_of(call, own_dim);
    return (double)dim->from / (double)dim->to;
}

static ops_resampling describe(const ops_call *call, int dims, const int64_t *sizes)
{
    static const ops_resampled_dim unit = {1, 1, 1, 1};
    int mode = mode_of(call);
    ops_resampling resampling = {{unit, unit, unit},
                                 mode < LINEAR,
                                 mode < LINEAR     ? nearest
                                 : mode == BICUBIC ? cubic
                                                   : linear};
    bool is_small =
        mode < LINEAR && dims == 2 && ops_saturating_add(sizes[0], sizes[1]) <= SMALL_IMAGE;
    for (int own = 0; own < dims; own++) {
        ops_resampled_dim *dim = &resampling.dims[OPS_RESAMPLED_DIMS - dims + own];
        dim->from = call->args[INPUT].tensor->shape[2 + own];
        dim->to = sizes[own];
        bool is_kept = dim->from == dim->to && (mode != BICUBIC || blends_bytes(call));
        dim->taps = mode < LINEAR || is_kept ? 1 : mode == BICUBIC ? 4 : 2;
        dim->scale =
            is_small ? (float)scale_of(call, own, dim) : rounded(call, scale_of(call, own, dim));
        if (is_small && mode == NEAREST &&
            (dim->to == dim->from || dim->to - dim->from == dim->from))
            dim->scale = (double)dim->from / (double)dim->to;
    }
    return resampling;
}

static bool infer(ops_call *call)
{
    int dims = call->args[INPUT].tensor->rank - 2;
    int64_t sizes[OPS_RESAMPLED_DIMS];
    if (!check_mode(call) || !read_sizes(call, dims, sizes))
        return false;
    if (mode_of(call) == AREA)
        return ops_add_adaptive(call, OPS_POOL_AVERAGE, dims, sizes);
    ops_resampling resampling = describe(call, dims, sizes);
    return ops_add_resampled(call, &resampling);
}

static bool run(ops_call *call)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    if (mode_of(call) == AREA)
        return ops_run_adaptive(call, OPS_POOL_AVERAGE, output->rank - 2);
    ops_resampling resampling = describe(call, output->rank - 2, output->shape + 2);
    return ops_run_resampling(call, &resampling);
}

/* clang-format off */
const ops_op ops_op_interpolate = {
    .name = "interpolate",
    .summary = "Resizes the dims after the batch and channels, to a size or by a factor.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[[[1.0, 2.0], [3.0, 4.0]]]]},
         "params": {"size": 3, "mode": "bilinear"}}),
    .args = {
        [INPUT] = {OPS_ANY_TENSOR("input")},
        [SIZE] = {"size", OPS_ARG_INTS, .optional = true},
        [SCALE_FACTOR] = {"scale_factor", OPS_ARG_REALS, .optional = true},
        [MODE] = {"mode", OPS_ARG_CHOICE, OPS_DEFAULT(choice, NEAREST),
                  OPS_CHOICES("nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic")},
        [ALIGN_CORNERS] = {"align_corners", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
        [RECOMPUTE_SCALE_FACTOR] = {"recompute_scale_factor", OPS_ARG_FLAG,
                                    OPS_DEFAULT(flag, false)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
