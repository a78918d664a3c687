#include <inttypes.h>
#include <math.h>

#include "ops/norm/loops.h"
#include "ops/norm/parameters.h"
#include "ops/reduce/lines.h"

enum { INPUT, NUM_GROUPS, WEIGHT, BIAS, EPS };

typedef struct {
    const ops_call *call;
    const char *in;
    int64_t channels, pixels; /* of one group */
} group_job;

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t groups = call->args[NUM_GROUPS].integer;
    if (!ops_check_channel_parameters(call, WEIGHT, BIAS))
        return false;
    if (groups < 1 || input->shape[1] % groups)
        return ops_fail(call, OPS_INVALID_ARGUMENT, NUM_GROUPS,
                        "num_groups is %" PRId64 ", but must be positive and divide the %" PRId64
                        " channels of input",
                        groups, input->shape[1]);
    return ops_add_like_input(call, input->dtype, ops_arithmetic_dtype(input->dtype), false, 0.4);
}

static void normalize_group(const group_job *job, int64_t group)
{
    enum { BATCH = 64 };
    const ops_value *args = job->call->args;
    const ops_tensor *output = &job->call->outputs[0].tensor;
    const ops_norm_loops *loops = ops_find_norm_loops(output->dtype);
    int64_t channel_bytes = job->pixels * (int64_t)ops_dtype_size(output->dtype);
    int64_t offset = group * job->channels * channel_bytes;
    int64_t channel = group % args[NUM_GROUPS].integer * job->channels;
    ops_moments moments = loops->moments(job->in + offset, job->channels * job->pixels);
    double scale = 1 / sqrt(moments.variance + args[EPS].real);

    union {
        float narrow[BATCH];
        double wide[BATCH];
    } scales, shifts;
    ops_affine affine = {&scales, &shifts, output->dtype};
    for (int64_t left = job->channels; left > 0; left -= BATCH, offset += BATCH * channel_bytes) {
        int64_t count = ops_min(left, BATCH);
        for (int64_t k = 0; k < count; k++, channel++)
            ops_set_affine(&affine, k, moments.mean,
                           scale * ops_parameter_at(&args[WEIGHT], channel, 1),
                           ops_parameter_at(&args[BIAS], channel, 0));
        loops->scale_rows((char *)output->data + offset, job->in + offset, count, job->pixels,
                          &scales, &shifts);
    }
}

static bool normalize_range(const void *job, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    for (int64_t group = begin; group < end; group++)
        normalize_group(job, group);
    return true;
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    int64_t groups = call->args[NUM_GROUPS].integer;
    group_job job = {call, ops_input_like_output(call), input->shape[1] / groups,
                     ops_shape_product(input, 2, input->rank)};
    return job.in && ops_parallel_for(call, input->shape[0] * groups, normalize_range, &job);
}

const ops_op ops_op_group_norm = {
    .name = "group_norm",
    .summary = "Gives each group of channels mean 0 and variance 1, then applies weight and bias.",
    .example = OPS_EXAMPLE({"inputs": {"input": [[[1.0, 2.0], [3.0, 8.0]]]}, "params": {"num_groups": 1}}),
                    .args = {{"input", OPS_ARG_TENSOR, .dtypes = OPS_FLOATS},
                             {"num_groups", OPS_ARG_INT},
                             OPS_NORM_PARAMETER("weight"),
                             OPS_NORM_PARAMETER("bias"),
                             {"eps", OPS_ARG_REAL, OPS_DEFAULT(real, 1e-5)}},
                    .outputs = {"output"}, .takes_strides = true, .infer = infer, .run = run,
};
