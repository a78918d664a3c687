/* The three gathers. Each works out, for every run of adjacent elements in its result, which run of
 * the input it is, and leaves the copying to one GATHER. So any rank fits, and values are never
 * transposed. */
#include "ops/indexing/stablehlo_gather.h"
#include "server/drivers/arm/lower/node.h"

/* The input is `batches` independent parts, each made of runs of `run` elements. */
static bool pick(lower_node *node, const char *input, int64_t batches, int64_t run,
                 tosa_value *positions)
{
    tosa_program *tosa = node->tosa;
    const ops_tensor *tensor = lower_arg(node, input)->tensor;
    int64_t runs_in = ops_element_count(tensor) / batches / run;
    int64_t runs_out = ops_element_count(&node->call->outputs[0].tensor) / batches / run;

    positions = tosa_reshape(tosa, positions, TOSA_DIMS(batches, runs_out));
    /* Indices that needed no work skip the trip through the counting dtype. */
    if (positions->op == TOSA_CAST && positions->operands[0]->tensor.dtype == OPS_INT32)
        positions = positions->operands[0];
    positions = tosa_cast(tosa, positions, OPS_INT32);

    tosa_value *values = lower_operand(node, input, tensor->dtype);
    ops_dtype dtype = values->tensor.dtype;
    values = tosa_cast(tosa, values, dtype == OPS_BOOL ? OPS_INT8 : dtype); /* GATHER has no bool */
    values = tosa_reshape(tosa, values, TOSA_DIMS(batches, runs_in, run));
    node->outputs[0] = tosa_cast(tosa, tosa_gather(tosa, values, positions), dtype);
    return true;
}

static tosa_value *scale(tosa_program *tosa, tosa_value *positions, int64_t factor)
{
    if (factor == 1)
        return positions;
    return tosa_binary(tosa, TOSA_MUL, positions, tosa_scalar(tosa, positions, (double)factor));
}

/* One dim of the positions, with the products of the sizes on either side. */
typedef struct {
    int64_t outer, size, inner;
    int64_t step; /* how far apart in the input its neighbours are */
    bool is_new;  /* the positions have size 1 there so far */
} position_dim;

/* Adds to each position its coordinate along the dim, times the step. */
static tosa_value *spread(tosa_program *tosa, tosa_value *positions, position_dim dim)
{
    if (dim.size == 1 || (dim.step == 0 && !dim.is_new))
        return positions;
    /* An NPU works along the last dim, so that one is not left at 1. */
    int rank = dim.inner == 1 ? 2 : 3;
    const int64_t own[] = {dim.outer, dim.is_new ? 1 : dim.size, dim.inner};
    const int64_t line[] = {1, dim.size, 1};
    positions = tosa_reshape(tosa, positions, (ops_ints){own, rank});
    return tosa_binary(tosa, TOSA_ADD, positions,
                       tosa_constant(tosa, positions->tensor.dtype, (ops_ints){line, rank},
                                     (tosa_series){.step = dim.step}));
}

static int64_t size_after(const ops_tensor *tensor, int dim)
{
    return ops_shape_product(tensor, dim + 1, tensor->rank);
}

static int wrapped_dim(const lower_node *node, const ops_tensor *input)
{
    int dim = (int)lower_arg(node, "dim")->integer;
    return input->rank == 0 ? 0 : dim < 0 ? dim + input->rank : dim;
}

bool lower_gather(lower_node *node)
{
    const ops_tensor *input = lower_arg(node, "input")->tensor;
    const ops_tensor *index = lower_arg(node, "index")->tensor;
    int dim = wrapped_dim(node, input);
    int shared = 0; /* the leading dims that are GATHER's batch */
    while (shared < dim && input->shape[shared] == index->shape[shared])
        shared++;

    tosa_value *positions = lower_positions(node, "index", false);
    positions = scale(node->tosa, positions, size_after(input, dim));
    for (int other = shared; other < index->rank; other++)
        if (other != dim)
            positions =
                spread(node->tosa, positions,
                       (position_dim){ops_shape_product(index, 0, other), index->shape[other],
                                      size_after(index, other), .step = size_after(input, other)});
    return pick(node, "input", ops_shape_product(input, 0, shared), 1, positions);
}

bool lower_index_select(lower_node *node)
{
    const ops_tensor *input = lower_arg(node, "input")->tensor;
    int dim = wrapped_dim(node, input);
    int64_t batches = ops_shape_product(input, 0, dim);
    int64_t count = ops_element_count(lower_arg(node, "index")->tensor);
    tosa_value *positions = spread(node->tosa, lower_positions(node, "index", false),
                                   (position_dim){1, batches, count, .is_new = true});
    return pick(node, "input", batches, size_after(input, dim), positions);
}

/* ---- stablehlo_gather ---- */

/* Where each slice starts in the operand, in runs, from its clamped index vector. */
static tosa_value *slice_starts(lower_node *node, int64_t run)
{
    tosa_program *tosa = node->tosa;
    const ops_tensor *operand = lower_arg(node, "operand")->tensor;
    const ops_tensor *indices = lower_arg(node, "start_indices")->tensor;
    ops_ints map = lower_arg(node, "start_index_map")->ints;
    ops_ints sizes = lower_arg(node, "slice_sizes")->ints;
    int vector_dim = (int)lower_arg(node, "index_vector_dim")->integer;
    int64_t outer = ops_shape_product(indices, 0, vector_dim);
    int64_t inner = size_after(indices, vector_dim);

    tosa_value *vectors = lower_positions(node, "start_indices", true);
    ops_dtype dtype = vectors->tensor.dtype;
    vectors = tosa_reshape(tosa, vectors, TOSA_DIMS(outer, map.count * inner));
    tosa_value *starts = nullptr;
    for (int i = 0; i < map.count; i++) {
        int dim = (int)map.at[i];
        int64_t last = operand->shape[dim] - sizes.at[dim];
        if (last == 0)
            continue;
        tosa_value *start = tosa_slice(tosa, vectors, 1, i * inner, inner);
        start = tosa_binary(tosa, TOSA_MAXIMUM, start, tosa_scalar(tosa, start, 0));
        start = tosa_binary(tosa, TOSA_MINIMUM, start, tosa_scalar(tosa, start, (double)last));
        start = scale(tosa, start, size_after(operand, dim) / run);
        starts = starts ? tosa_binary(tosa, TOSA_ADD, starts, start) : start;
    }
    return starts ? starts : tosa_constant(tosa, dtype, TOSA_DIMS(outer, inner), (tosa_series){});
}

/* The elements in the operand's trailing dims that every slice takes whole. */
static int64_t whole_tail(const ops_tensor *operand, ops_ints sizes)
{
    int dim = operand->rank;
    while (dim > 0 && sizes.at[dim - 1] == operand->shape[dim - 1])
        dim--;
    return ops_shape_product(operand, dim, operand->rank);
}

bool lower_stablehlo_gather(lower_node *node)
{
    const ops_tensor *result = &node->call->outputs[0].tensor;
    ops_tensor operand = *lower_arg(node, "operand")->tensor;
    ops_set_row_major(&operand);
    ops_call call = *node->call;
    call.args[HLO_OPERAND].tensor = &operand;
    ops_hlo_dims dims;
    int64_t inner = ops_hlo_find_dims(&call, &dims);

    /* The result's trailing dims make up the run as long as they follow the operand's whole tail.
     */
    int64_t run = 1, tail = whole_tail(&operand, lower_arg(node, "slice_sizes")->ints);
    int rank = dims.rank;
    for (; rank > 0; run *= dims.shape[--rank]) {
        bool follows = !dims.offset_strides[rank - 1] && dims.operand_strides[rank - 1] == run;
        if (dims.shape[rank - 1] > 1 && (!follows || run == tail))
            break;
    }

    tosa_value *positions = slice_starts(node, run);
    for (int dim = 0; dim < rank; dim++) {
        bool is_in_slice = !dims.offset_strides[dim];
        inner /= is_in_slice ? 1 : dims.shape[dim];
        positions = spread(node->tosa, positions,
                           (position_dim){ops_shape_product(result, 0, dim), dims.shape[dim], inner,
                                          dims.operand_strides[dim] / run, .is_new = is_in_slice});
    }
    return pick(node, "operand", 1, run, positions);
}
