#include "server/drivers/ort/lower.h"

#include <float.h>
#include <string.h>

#include "ops/indexing/stablehlo_gather.h"
#include "ops/pooling/window.h"

/* Positions in each op's arguments. */
enum { INPUT, DIM, INDEX };
enum { CONDITION, IF_SET, IF_CLEAR };
static const ops_window_args pool_args = {1, 2, 3, 4, 5};

typedef struct {
    onnx_builder *builder;
    const ort_target *target;
    const ops_node *node;
    const ops_call *call;
    const ops_tensor *output;
    const char **values;
} lowering;

static const char *value_of(const lowering *step, int arg)
{
    return step->values[step->node->args[arg].integer];
}

static const ops_tensor *tensor_of(const lowering *step, int arg)
{
    return step->call->args[arg].tensor;
}

static const char *value_as(const lowering *step, int arg, ops_dtype dtype)
{
    return onnx_cast(step->builder, value_of(step, arg), tensor_of(step, arg)->dtype, dtype);
}

/* PyTorch reads rank 0 as one element along one dim, where ONNX refuses it. */
static const char *with_a_dim(const lowering *step, int arg)
{
    const char *value = value_of(step, arg);
    return tensor_of(step, arg)->rank ? value
                                      : onnx_reshape(step->builder, value, &(int64_t){1}, 1);
}

static const char *shaped_as_output(const lowering *step, const char *value, int rank)
{
    return rank == step->output->rank
               ? value
               : onnx_reshape(step->builder, value, step->output->shape, step->output->rank);
}

static int axis_of(const lowering *step)
{
    int64_t dim = step->call->args[DIM].integer;
    return (int)(dim < 0 ? dim + ops_max(tensor_of(step, INPUT)->rank, 1) : dim);
}

static const char *lower_index_select(const lowering *step)
{
    const char *picked =
        ONNX(step->builder, "Gather", {with_a_dim(step, INPUT), with_a_dim(step, INDEX)},
             {{"axis", {axis_of(step)}}});
    return shaped_as_output(step, picked, (int)ops_max(tensor_of(step, INPUT)->rank, 1));
}

/* 0, stride, 2 * stride, ... along one dim of `result`. */
static const char *steps_along(onnx_builder *builder, const ops_tensor *result, int dim,
                               int64_t stride)
{
    int64_t *steps = onnx_allocate(builder, (size_t)result->shape[dim], sizeof *steps);
    for (int64_t i = 0; steps && i < result->shape[dim]; i++)
        steps[i] = i * stride;
    int64_t shape[OPS_MAX_RANK];
    for (int i = 0; i < result->rank; i++)
        shape[i] = i == dim ? result->shape[i] : 1;
    ops_tensor tensor = ops_tensor_of(OPS_INT64, result->rank, shape, steps);
    return onnx_constant(builder, &tensor);
}

/* Picks from the first argument, flattened, at `starts` plus `strides` for each dim of the result.
 */
static const char *gather_flat(const lowering *step, const char *starts, const int64_t *strides)
{
    onnx_builder *builder = step->builder;
    for (int i = 0; i < step->output->rank; i++)
        if (step->output->shape[i] > 1 && strides[i] != 0)
            starts =
                ONNX(builder, "Add", {starts, steps_along(builder, step->output, i, strides[i])});
    const char *flat = onnx_reshape(builder, value_of(step, INPUT), &(int64_t){-1}, 1);
    return ONNX(builder, "Gather", {flat, starts});
}

/* OpenVINO's provider leaves GatherElements to the CPU. */
static const char *lower_gather_flat(const lowering *step)
{
    ops_tensor input = *tensor_of(step, INPUT);
    ops_set_row_major(&input);
    int axis = axis_of(step);
    int64_t stride = input.rank ? input.strides[axis] : 0;
    input.strides[axis] = 0;
    const char *starts = value_as(step, INDEX, OPS_INT64);
    if (stride > 1)
        starts = ONNX(step->builder, "Mul", {starts, onnx_ints(step->builder, &stride, 1)});
    return gather_flat(step, starts, input.strides);
}

/* Not every provider lets the index be smaller than the input along the other dims. */
static const char *lower_gather(const lowering *step)
{
    if (step->target->is_openvino)
        return lower_gather_flat(step);
    onnx_builder *builder = step->builder;
    const ops_tensor *input = tensor_of(step, INPUT);
    int axis = axis_of(step);
    int64_t starts[OPS_MAX_RANK] = {}, ends[OPS_MAX_RANK];
    bool is_cut = false;
    for (int i = 0; i < input->rank; i++) {
        ends[i] = i == axis ? input->shape[i] : tensor_of(step, INDEX)->shape[i];
        is_cut |= ends[i] != input->shape[i];
    }
    const char *source = with_a_dim(step, INPUT);
    if (is_cut)
        source = ONNX(builder, "Slice",
                      {source, onnx_ints(builder, starts, input->rank),
                       onnx_ints(builder, ends, input->rank)});
    const char *picked =
        ONNX(builder, "GatherElements", {source, with_a_dim(step, INDEX)}, {{"axis", {axis}}});
    return shaped_as_output(step, picked, (int)ops_max(input->rank, 1));
}

/* The runtime's own Where lacks most dtypes and turns -0 into 0, so there the condition indexes a
 * stack of the two choices. */
static const char *lower_where(const lowering *step)
{
    onnx_builder *builder = step->builder;
    const char *condition = value_as(step, CONDITION, OPS_BOOL);
    const char *if_set = value_as(step, IF_SET, step->output->dtype);
    const char *if_clear = value_as(step, IF_CLEAR, step->output->dtype);
    if (step->target->is_vendors)
        return ONNX(builder, "Where", {condition, if_set, if_clear});

    ops_dtype dtype = step->output->dtype, held = dtype == OPS_BFLOAT16 ? OPS_FLOAT32 : dtype;
    const char *rows[] = {onnx_cast(builder, condition, OPS_BOOL, OPS_INT32),
                          onnx_cast(builder, if_clear, dtype, held),
                          onnx_cast(builder, if_set, dtype, held)};
    const char *shape = onnx_ints(builder, step->output->shape, step->output->rank);
    for (int i = 0; i < OPS_LENGTH(rows); i++)
        rows[i] =
            onnx_reshape(builder, ONNX(builder, "Expand", {rows[i], shape}), (int64_t[]){1, -1}, 2);
    const char *stack = ONNX(builder, "Concat", {rows[1], rows[2]}, {{"axis", {}}});
    const char *picked = ONNX(builder, "GatherElements", {stack, rows[0]});
    return onnx_cast(builder, ONNX(builder, "Reshape", {picked, shape}), held, dtype);
}

/* ---- max_pool1d ---- */

static ops_window window_of(const ops_call *inferred)
{
    ops_call call = *inferred;
    ops_window window;
    ops_read_windows(&call, &pool_args, 1, &window);
    return window;
}

/* Stands in for ceil_mode, which providers round in different ways. */
static int64_t padding_after(const ops_window *window)
{
    int64_t end =
        (window->count - 1) * window->stride + (window->kernel - 1) * window->dilation + 1;
    return ops_max(end - window->padding - window->length, 0);
}

static bool wants_indices(const ops_node *node)
{
    return node->output_count > 1 && node->outputs[1] != OPS_NO_SLOT;
}

static bool supports_max_pool1d(const ops_call *call, driver_error *error)
{
    enum { LONGEST = 1 << 30 }; /* keeps the sums in padding_after small */
    ops_window window = window_of(call);
    if (ops_max(window.stride, ops_saturating_mul(window.kernel, window.dilation)) > LONGEST)
        return driver_fail(error, DRIVER_NOT_LOWERED, "a stride or window past 2^30");
    if (padding_after(&window) >= window.kernel || ops_window_taps(&window, 0).count <= 0 ||
        window.dilation > window.length)
        return driver_fail(error, DRIVER_NOT_LOWERED,
                           "a dilated window that lies this far outside the input");
    return true;
}

/* ONNX pools only floats and bytes; ort_check_values makes sure that float32 holds the rest. */
static ops_dtype pooled_dtype(const lowering *step)
{
    ops_dtype dtype = step->output->dtype;
    bool is_byte = dtype == OPS_INT8 || dtype == OPS_UINT8;
    bool is_pooled =
        dtype == OPS_FLOAT16 || dtype == OPS_FLOAT64 || (is_byte && !wants_indices(step->node));
    return is_pooled ? dtype : OPS_FLOAT32;
}

static const char *lower_max_pool1d(const lowering *step)
{
    onnx_builder *builder = step->builder;
    ops_window window = window_of(step->call);
    ops_dtype dtype = pooled_dtype(step);
    const char *input = value_as(step, INPUT, dtype), *positions;
    if (step->output->rank != 3)
        input = onnx_reshape(builder, input, (int64_t[]){1, -1, window.length}, 3);
    const char *pooled = ONNX(builder, "MaxPool", {input},
                              {{"kernel_shape", {window.kernel}, 1},
                               {"strides", {window.stride}, 1},
                               {"dilations", {window.dilation}, 1},
                               {"pads", {window.padding, padding_after(&window)}, 2}},
                              wants_indices(step->node) ? &positions : nullptr);
    if (wants_indices(step->node)) { /* ONNX counts them from the start of the whole tensor */
        positions = ONNX(builder, "Mod", {positions, onnx_ints(builder, &window.length, 1)});
        step->values[step->node->outputs[1]] = shaped_as_output(step, positions, 3);
    }
    return shaped_as_output(step, onnx_cast(builder, pooled, dtype, step->output->dtype), 3);
}

/* ---- stablehlo_gather: one Gather from the flattened operand ---- */

/* The position in `operand`, which is row-major, at which each slice starts. */
static const char *slice_starts(const lowering *step, const ops_tensor *operand)
{
    onnx_builder *builder = step->builder;
    const ops_value *args = step->call->args;
    const ops_tensor *indices = tensor_of(step, HLO_START_INDICES);
    ops_ints map = args[HLO_START_INDEX_MAP].ints;
    int64_t limits[OPS_MAX_RANK], strides[OPS_MAX_RANK];
    for (int i = 0; i < map.count; i++) {
        limits[i] = operand->shape[map.at[i]] - args[HLO_SLICE_SIZES].ints.at[map.at[i]];
        strides[i] = operand->strides[map.at[i]];
    }
    int vector_dim = (int)args[HLO_INDEX_VECTOR_DIM].integer;
    int64_t grouped[] = {ops_shape_product(indices, 0, vector_dim), map.count, -1};
    int64_t column[] = {map.count, 1};

    const char *starts =
        onnx_reshape(builder, value_as(step, HLO_START_INDICES, OPS_INT64), grouped, 3);
    ops_tensor limit = ops_tensor_of(OPS_INT64, 2, column, limits);
    ops_tensor stride = ops_tensor_of(OPS_INT64, 2, column, strides);
    starts = ONNX(builder, "Max", {starts, onnx_ints(builder, &(int64_t){}, 1)});
    starts = ONNX(builder, "Min", {starts, onnx_constant(builder, &limit)});
    starts = ONNX(builder, "Mul", {starts, onnx_constant(builder, &stride)});
    return ONNX(builder, "ReduceSum", {starts, onnx_ints(builder, &(int64_t){1}, 1)});
}

static const char *lower_stablehlo_gather(const lowering *step)
{
    onnx_builder *builder = step->builder;
    ops_tensor operand = *tensor_of(step, HLO_OPERAND);
    ops_set_row_major(&operand);
    ops_call call = *step->call;
    call.args[HLO_OPERAND].tensor = &operand;
    ops_hlo_dims dims;
    ops_hlo_find_dims(&call, &dims);

    int64_t batch_shape[OPS_MAX_RANK];
    for (int i = 0; i < dims.rank; i++)
        batch_shape[i] = ops_ints_find(call.args[HLO_OFFSET_DIMS].ints, i) < 0 ? dims.shape[i] : 1;
    const char *starts =
        onnx_reshape(builder, slice_starts(step, &operand), batch_shape, dims.rank);
    return gather_flat(step, starts, dims.operand_strides);
}

/* ---- The table ---- */

typedef struct {
    const char *op;
    const char *(*lower)(const lowering *step); /* gives the first output */
    bool (*supports)(const ops_call *call, driver_error *error);
} rule;

static const rule *rule_for(const ops_op *op)
{
    static const rule rules[] = {
        {"gather", lower_gather},
        {"index_select", lower_index_select},
        {"where", lower_where},
        {"max_pool1d", lower_max_pool1d, supports_max_pool1d},
        {"stablehlo_gather", lower_stablehlo_gather},
    };
    for (int i = 0; i < OPS_LENGTH(rules); i++)
        if (strcmp(rules[i].op, op->name) == 0)
            return &rules[i];
    return nullptr;
}

/* Whether the lowering does arithmetic on positions in the first argument. */
static bool computes_positions(const rule *found, const ort_target *target, const ops_node *node)
{
    return found->lower == lower_stablehlo_gather ||
           (found->lower == lower_gather && target->is_openvino) ||
           (found->lower == lower_max_pool1d && wants_indices(node));
}

bool ort_supports(const driver_job *job, int node, driver_error *error)
{
    const ops_call *call = ops_plan_call(job->plan, node);
    const rule *found = rule_for(call->op);
    if (!found)
        return driver_fail(error, DRIVER_NOT_LOWERED, "%s", call->op->name);
    bool is_empty = ops_element_count(&call->outputs[0].tensor) == 0;
    for (int arg = 0; call->op->args[arg].name; arg++)
        is_empty |=
            ops_is_input(&call->op->args[arg]) && ops_element_count(call->args[arg].tensor) == 0;
    if (is_empty)
        return driver_fail(error, DRIVER_NOT_LOWERED, "empty tensors");
    const ort_target *target = job->backend->own;
    if (target->is_vendors && computes_positions(found, target, &job->plan->graph->nodes[node]) &&
        ops_element_count(call->args[INPUT].tensor) > 1 << FLT_MANT_DIG)
        return driver_fail(error, DRIVER_NOT_LOWERED,
                           "%s of more than 2^24 elements, whose positions a provider may round",
                           call->op->name);
    return !found->supports || found->supports(call, error);
}

void ort_lower_node(onnx_builder *builder, const driver_job *job, int node, const char **values)
{
    const ops_call *call = ops_plan_call(job->plan, node);
    lowering step = {builder, job->backend->own,        &job->plan->graph->nodes[node],
                     call,    &call->outputs[0].tensor, values};
    const char *output = rule_for(call->op)->lower(&step);
    if (step.node->output_count > 0 && step.node->outputs[0] != OPS_NO_SLOT)
        values[step.node->outputs[0]] = output;
}
