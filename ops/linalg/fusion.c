#include "ops/linalg/fusion.h"

extern const ops_op ops_op_addmm, ops_op_linear, ops_op_matmul, ops_op_mm;
extern const ops_op ops_op_conv1d, ops_op_conv2d, ops_op_conv3d, ops_op_convolution;

typedef struct ops_fusible {
    const ops_op *op;
    bool (*as_job)(const ops_call *call, ops_convolution_job *job);
    int weight;       /* an argument */
    int rows, addend; /* a product's other arguments, which the job needs row-major */
} fusible;

static const fusible fusibles[] = {
    {&ops_op_addmm, ops_product_as_job, 2, 1, 0},
    {&ops_op_linear, ops_product_as_job, 1, 0, 2},
    {&ops_op_matmul, ops_product_as_job, 1, 0, OPS_NO_ARG},
    {&ops_op_mm, ops_product_as_job, 1, 0, OPS_NO_ARG},
    {&ops_op_conv1d, ops_convolution_as_job, 1, OPS_NO_ARG, OPS_NO_ARG},
    {&ops_op_conv2d, ops_convolution_as_job, 1, OPS_NO_ARG, OPS_NO_ARG},
    {&ops_op_conv3d, ops_convolution_as_job, 1, OPS_NO_ARG, OPS_NO_ARG},
    {&ops_op_convolution, ops_convolution_as_job, 1, OPS_NO_ARG, OPS_NO_ARG},
};

static const ops_fusion *fusion_of(const ops_call *call)
{
    return (const ops_fusion *)call->op;
}

static bool infer(ops_call *call)
{
    const fusible *kind = fusion_of(call)->kind;
    if (!kind->op->infer(call))
        return false;
    if (kind->rows != OPS_NO_ARG)
        ops_read_as(call, kind->rows, OPS_FLOAT32);
    if (kind->addend != OPS_NO_ARG)
        ops_read_as(call, kind->addend, OPS_FLOAT32);
    ops_convolution_job job;
    kind->as_job(call, &job);
    /* Should oneDNN decline, the op runs in its own way. */
    int64_t own = ops_max(ops_columns_scratch(&job),
                          ops_suits_depthwise(&job) ? ops_depthwise_scratch(&job) : 0);
    return ops_need_scratch(call, ops_direct_scratch(&job, ops_threads_for(call->cost), true), own);
}

static bool prepare(ops_call *call)
{
    ops_convolution_job job;
    fusion_of(call)->kind->as_job(call, &job);
    return ops_prepare_direct(call, &job, fusion_of(call)->packer);
}

/* oneDNN could do these inside its kernel, but its activations lose NaNs and round otherwise. */
static bool add_and_activate(void *out, const void *const *in, int64_t count, const void *params)
{
    enum { IN_CACHE = 2048 };
    const ops_fusion *fusion = params;
    ops_map_fn *add = ops_find_loop(OPS_LOOP_add, OPS_FLOAT32);
    for (int64_t at = 0; at < count; at += IN_CACHE) {
        int64_t part = ops_min(IN_CACHE, count - at);
        float *sums = (float *)out + at;
        add(sums, (const void *[]){(const float *)in[0] + at, (const float *)in[1] + at}, part,
            fusion->constants);
        if (fusion->activation)
            fusion->activation(sums, (const void *[]){sums}, part, fusion->constants);
    }
    return true;
}

/* In place, while the output is still in the cache. */
static bool finish(ops_call *call)
{
    const ops_fusion *fusion = fusion_of(call);
    const ops_value *residual = &call->args[fusion->residual_arg];
    const ops_tensor *output = &call->outputs[0].tensor;
    ops_mapping mapping = {fusion->activation,
                           fusion->constants,
                           2,
                           {output, output},
                           {OPS_FLOAT32, OPS_FLOAT32, OPS_FLOAT32}};
    if (residual->given) {
        mapping.fn = add_and_activate;
        mapping.params = fusion;
        mapping.tensors[mapping.operand_count++] = residual->tensor;
    }
    return !mapping.fn || ops_map_part(call, fusion->finishing_cost, &mapping);
}

static bool run(ops_call *call)
{
    const fusible *kind = fusion_of(call)->kind;
    ops_convolution_job job;
    kind->as_job(call, &job);
    ops_attempt direct =
        call->prepared ? ops_convolve_directly(call, &job, call->prepared) : OPS_DECLINED;
    return (direct == OPS_DECLINED ? kind->op->run(call) : direct == OPS_DONE) && finish(call);
}

static bool is_float32_result(const ops_call *call)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    return output->dtype == OPS_FLOAT32 && ops_element_count(output) > 0;
}

bool ops_start_fusion(ops_fusion *fusion, const ops_call *call, ops_packer *packer)
{
    const fusible *kind = fusibles;
    while (kind < fusibles + OPS_LENGTH(fusibles) && kind->op != call->op)
        kind++;
    ops_convolution_job job;
    if (kind == fusibles + OPS_LENGTH(fusibles) || !is_float32_result(call) ||
        !kind->as_job(call, &job))
        return false;

    *fusion = (ops_fusion){*call->op, kind, packer, kind->weight};
    while (fusion->op.args[fusion->residual_arg].name)
        fusion->residual_arg++;
    fusion->op.args[fusion->residual_arg] =
        (ops_arg){"residual", OPS_ARG_TENSOR, .optional = true, .dtypes = OPS_ONLY(OPS_FLOAT32)};
    fusion->op.infer = infer;
    fusion->op.prepare = prepare;
    fusion->op.run = run;
    fusion->op.release = ops_release_direct;
    return true;
}

/* Whether the call is one loop over float32 inputs that all have its result's shape. */
static bool is_plain_loop(const ops_call *call, int input_count, ops_formula *formula)
{
    ops_call copy = *call;
    if (call->op->run != ops_run_elementwise ||
        ((const ops_elementwise *)call->op->family)->specialize || !is_float32_result(call) ||
        !ops_make_formula(&copy, formula) || formula->computed != OPS_FLOAT32 ||
        formula->input_count != input_count)
        return false;
    for (int i = 0; i < input_count; i++)
        if (formula->inputs[i]->dtype != OPS_FLOAT32 ||
            !ops_same_shape(formula->inputs[i], &call->outputs[0].tensor))
            return false;
    return true;
}

bool ops_fuse_residual(ops_fusion *fusion, const ops_call *call)
{
    ops_formula formula;
    if (!is_plain_loop(call, 2, &formula) || formula.loop != OPS_LOOP_add)
        return false;
    fusion->finishing_cost += call->cost;
    return true;
}

bool ops_fuse_activation(ops_fusion *fusion, const ops_call *call)
{
    ops_formula formula;
    if (!is_plain_loop(call, 1, &formula))
        return false;
    fusion->activation = ops_find_loop(formula.loop, OPS_FLOAT32);
    for (int i = 0; i < OPS_LOOP_CONSTANTS; i++)
        fusion->constants[i] = (float)ops_scalar_real(formula.constants[i]);
    fusion->finishing_cost += call->cost;
    return true;
}
