#include "ops/onednn/module.h"

#include <dnnl.h>
#include <omp.h>
#include <string.h>

#include "ops/onednn/versions.h"

/* oneDNN keeps compiled kernels outside any memory budget. Its own default is 1024. */
enum { CACHED_KERNELS = 128 };

static dnnl_engine_t engine;

/* oneDNN takes its width from OpenMP's setting for this thread. Returns the earlier one. */
static int set_width(int threads)
{
    int earlier = omp_get_max_threads();
    omp_set_num_threads(threads);
    return earlier;
}

/* ---- Compiling ---- */

/* Most of oneDNN's fast code is for two spatial dims, so a trivial third is left out. */
static int first_dim(const ops_convolution *shape)
{
    const ops_convolution_dim *depth = &shape->dims[0];
    return depth->in == 1 && depth->kernel == 1 && depth->far_padding == 0;
}

static bool describe(convolution_form *form, const ops_convolution *shape)
{
    int first = first_dim(shape);
    int rank = 2 + OPS_SPATIAL_DIMS - first;
    dnnl_dims_t input = {shape->batch, shape->groups * shape->in_channels};
    dnnl_dims_t output = {shape->batch, shape->groups * shape->out_channels};
    int grouped = shape->groups > 1;
    dnnl_dims_t weight = {shape->groups};
    weight[grouped] = shape->out_channels;
    weight[grouped + 1] = shape->in_channels;
    for (int dim = 0; dim < rank - 2; dim++) {
        const ops_convolution_dim *window = &shape->dims[first + dim];
        input[2 + dim] = window->in;
        output[2 + dim] = window->out;
        weight[grouped + 2 + dim] = window->kernel;
        form->strides[dim] = window->stride;
        form->gaps[dim] = window->dilation - 1;
        form->padding[dim] = window->padding;
        form->far_padding[dim] = window->far_padding;
    }
    dnnl_format_tag_t channels_last = rank == 4 ? dnnl_nhwc : dnnl_ndhwc;
    form->input = new_desc(rank, input, channels_last);
    form->output = new_desc(rank, output, channels_last);
    form->weight = new_desc(rank + grouped, weight, dnnl_format_tag_any);
    form->bias = shape->has_bias ? new_desc(1, (dnnl_dims_t){output[1]}, dnnl_x) : nullptr;
    return form->input && form->output && form->weight && (form->bias || !shape->has_bias);
}

/* The others are plain loops or go through a matrix product, which the caller does better. */
static bool is_fast(const_dnnl_primitive_desc_t plan)
{
    const char *name = nullptr;
    dnnl_primitive_desc_query(plan, dnnl_query_impl_info_str, 0, (void *)&name);
    return name && !strstr(name, "ref") && !strstr(name, "gemm:");
}

static const_dnnl_primitive_desc_t plan_of(const_dnnl_primitive_t primitive)
{
    const_dnnl_primitive_desc_t plan = nullptr;
    dnnl_primitive_get_primitive_desc(primitive, &plan);
    return plan;
}

static size_t size_of(const_dnnl_primitive_desc_t plan, dnnl_query_t operand)
{
    return dnnl_memory_desc_get_size(dnnl_primitive_desc_query_md(plan, operand, 0));
}

static bool compile(ops_onednn_kernel *kernel, const ops_convolution *shape, int threads,
                    const ops_onednn_layout *layout)
{
    int width = set_width(threads);
    *kernel = (ops_onednn_kernel){.threads = threads};
    convolution_form form = {};
    dnnl_primitive_attr_t attributes = nullptr;
    dnnl_primitive_desc_t plan = nullptr;
    /* With scratch of oneDNN's own, only one thread could run the kernel at a time. */
    bool compiled =
        describe(&form, shape) && dnnl_primitive_attr_create(&attributes) == dnnl_success &&
        dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user) ==
            dnnl_success &&
        plan_convolution(&plan, engine, &form, layout ? (const_desc)layout : form.weight,
                         attributes) &&
        is_fast(plan) && dnnl_primitive_create(&kernel->primitive, plan) == dnnl_success;
    if (compiled) {
        kernel->layout = (const ops_onednn_layout *)dnnl_primitive_desc_query_md(
            plan_of(kernel->primitive), dnnl_query_weights_md, 0);
        kernel->packed_size = size_of(plan, dnnl_query_weights_md);
        kernel->scratch_size = size_of(plan, dnnl_query_scratchpad_md);
    }
    dnnl_primitive_desc_destroy(plan);
    dnnl_primitive_attr_destroy(attributes);
    free_desc(form.input);
    free_desc(form.weight);
    free_desc(form.bias);
    free_desc(form.output);
    set_width(width);
    return compiled;
}

static void destroy(ops_onednn_kernel *kernel)
{
    dnnl_primitive_destroy(kernel->primitive);
    kernel->primitive = nullptr;
}

static bool same_layout(const ops_onednn_layout *a, const ops_onednn_layout *b)
{
    return dnnl_memory_desc_equal((const_desc)a, (const_desc)b);
}

/* ---- Running ---- */

enum { MAX_OPERANDS = 5 };

typedef struct {
    int role;
    const void *data; /* nullptr for an operand that the primitive lacks */
} operand;

static bool execute(const_dnnl_primitive_t primitive, const operand operands[MAX_OPERANDS])
{
    dnnl_exec_arg_t args[MAX_OPERANDS] = {};
    int count = 0;
    dnnl_stream_t stream = nullptr;
    bool done = dnnl_stream_create(&stream, engine, dnnl_stream_default_flags) == dnnl_success;
    for (const operand *next = operands; done && next < operands + MAX_OPERANDS; next++) {
        if (!next->data)
            continue;
        const_desc layout =
            dnnl_primitive_desc_query_md(plan_of(primitive), dnnl_query_exec_arg_md, next->role);
        args[count].arg = next->role;
        done = dnnl_memory_create(&args[count++].memory, layout, engine, (void *)next->data) ==
               dnnl_success;
    }
    done = done && dnnl_primitive_execute(primitive, stream, count, args) == dnnl_success &&
           dnnl_stream_wait(stream) == dnnl_success;
    for (int i = 0; i < count; i++)
        dnnl_memory_destroy(args[i].memory);
    dnnl_stream_destroy(stream);
    return done;
}

static bool convolve(const ops_onednn_kernel *kernel, const ops_onednn_buffers *buffers)
{
    const operand operands[MAX_OPERANDS] = {
        {DNNL_ARG_SRC, buffers->input},
        {DNNL_ARG_WEIGHTS, buffers->packed},
        {DNNL_ARG_BIAS, buffers->bias},
        {DNNL_ARG_DST, buffers->output},
        {DNNL_ARG_SCRATCHPAD, kernel->scratch_size ? buffers->scratch : nullptr},
    };
    int width = set_width(kernel->threads);
    bool done = execute(kernel->primitive, operands);
    set_width(width);
    return done;
}

/* Describes `weight` without the dims that `describe` left out. */
static desc new_weight_desc(const ops_tensor *weight, int rank)
{
    bool grouped = weight->shape[0] > 1;
    bool has_depth = rank - grouped == 2 + OPS_SPATIAL_DIMS;
    dnnl_dims_t sizes, strides;
    int kept = 0;
    for (int dim = !grouped; dim < weight->rank; dim++) {
        if (dim == 3 && !has_depth)
            continue;
        sizes[kept] = weight->shape[dim];
        strides[kept++] = weight->strides[dim];
    }
    return new_strided_desc(rank, sizes, strides);
}

static bool pack(const ops_onednn_kernel *kernel, const ops_tensor *weight, void *packed)
{
    int width = set_width(1);
    const_desc to = (const_desc)kernel->layout;
    desc from = new_weight_desc(weight, rank_of(to));
    dnnl_primitive_desc_t plan = nullptr;
    dnnl_primitive_t reorder = nullptr;
    bool done = from &&
                dnnl_reorder_primitive_desc_create(&plan, from, engine, to, engine, nullptr) ==
                    dnnl_success &&
                dnnl_primitive_create(&reorder, plan) == dnnl_success &&
                execute(reorder, (operand[MAX_OPERANDS]){{DNNL_ARG_FROM, weight->data},
                                                         {DNNL_ARG_TO, packed}});
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(plan);
    free_desc(from);
    set_width(width);
    return done;
}

const ops_onednn *ops_onednn_start(void)
{
    static const ops_onednn module = {compile, convolve, destroy, pack, same_layout};
    /* An environment variable could otherwise let oneDNN compute in bfloat16. */
    dnnl_set_default_fpmath_mode(dnnl_fpmath_mode_strict);
    dnnl_set_primitive_cache_capacity(CACHED_KERNELS);
    return dnnl_engine_create(&engine, dnnl_cpu, 0) == dnnl_success ? &module : nullptr;
}
