/* Each index vector becomes one offset into operand, clamped so that its slice fits; the slices are
 * then copied as for any other gather. */
#include "ops/indexing/stablehlo_gather.h"

#include <string.h>

#include "ops/indexing/slices.h"
#include "ops/indexing/stablehlo_gather_loops.h"

static bool is_dropped(const ops_call *call, int dim)
{
    return ops_ints_find(call->args[HLO_COLLAPSED_SLICE_DIMS].ints, dim) >= 0 ||
           ops_ints_find(call->args[HLO_OPERAND_BATCHING_DIMS].ints, dim) >= 0;
}

int64_t ops_hlo_find_dims(const ops_call *call, ops_hlo_dims *dims)
{
    const ops_value *args = call->args;
    const ops_tensor *operand = args[HLO_OPERAND].tensor, *indices = args[HLO_START_INDICES].tensor;
    int operand_dim = operand->rank, indices_dim = indices->rank;
    int64_t vectors = 1;
    dims->rank = ops_hlo_batch_rank(call) + args[HLO_OFFSET_DIMS].ints.count;
    for (int dim = dims->rank - 1; dim >= 0; dim--) {
        if (ops_ints_find(args[HLO_OFFSET_DIMS].ints, dim) >= 0) {
            do
                operand_dim--;
            while (is_dropped(call, operand_dim));
            dims->shape[dim] = args[HLO_SLICE_SIZES].ints.at[operand_dim];
            dims->operand_strides[dim] = operand->strides[operand_dim];
            dims->offset_strides[dim] = 0;
            continue;
        }
        indices_dim -= indices_dim - 1 == args[HLO_INDEX_VECTOR_DIM].integer ? 2 : 1;
        int pair = ops_ints_find(args[HLO_START_INDICES_BATCHING_DIMS].ints, indices_dim);
        dims->shape[dim] = indices->shape[indices_dim];
        dims->operand_strides[dim] =
            pair < 0 ? 0 : operand->strides[args[HLO_OPERAND_BATCHING_DIMS].ints.at[pair]];
        dims->offset_strides[dim] = vectors;
        vectors = ops_saturating_mul(vectors, dims->shape[dim]);
    }
    return vectors;
}

/* One more than the greatest offset that an index vector can give. */
static int64_t offset_limit(const ops_call *call)
{
    const ops_tensor *operand = call->args[HLO_OPERAND].tensor;
    ops_ints map = call->args[HLO_START_INDEX_MAP].ints;
    int64_t limit = 1;
    for (int part = 0; part < map.count; part++)
        limit += (operand->shape[map.at[part]] - 1) * ops_max(operand->strides[map.at[part]], 1);
    return limit;
}

static ops_dtype offset_dtype(const ops_call *call)
{
    return offset_limit(call) <= INT32_MAX ? OPS_INT32 : OPS_INT64;
}

static bool infer(ops_call *call)
{
    if (!ops_check_stablehlo_gather(call))
        return false;
    ops_hlo_dims dims;
    int64_t vectors = ops_hlo_find_dims(call, &dims);
    const ops_output *output =
        ops_add_output(call, call->args[HLO_OPERAND].tensor->dtype, dims.rank, dims.shape);
    if (!output || ops_element_count(&output->tensor) == 0)
        return output;

    int empty_dim = ops_ints_find(call->args[HLO_SLICE_SIZES].ints, 0);
    if (empty_dim >= 0)
        return ops_fail(call, OPS_INVALID_ARGUMENT, HLO_SLICE_SIZES,
                        "slice_sizes[%d] is 0, so the slices are empty, but the result has shape "
                        "%s; give a collapsed or batching dim size 1",
                        empty_dim, ops_shape_text(&output->tensor).text);
    bool has_runs = dims.rank && dims.offset_strides[dims.rank - 1] == 0;
    ops_set_slices_cost(call, &output->tensor, has_runs ? dims.shape[dims.rank - 1] : 1);
    call->cost += vectors;

    ops_dtype index_dtype = call->args[HLO_START_INDICES].tensor->dtype;
    bool is_wide = ops_dtype_size(index_dtype) == 8;
    ops_read_as(call, HLO_START_INDICES,
                is_wide                     ? index_dtype
                : index_dtype == OPS_UINT32 ? OPS_INT64
                                            : OPS_INT32);
    return ops_need_scratch(call, vectors * (int64_t)ops_dtype_size(offset_dtype(call)), 0);
}

typedef struct {
    const ops_call *call;
    ops_dtype dtype;
    int64_t inner; /* the distance between the parts of an index vector */
} offsets_job;

static bool find_offsets(const void *context, int64_t begin, int64_t end, int)
{
    enum { BLOCK = 1024 };
    const offsets_job *job = context;
    const ops_value *args = job->call->args;
    const ops_tensor *operand = args[HLO_OPERAND].tensor;
    const ops_tensor *indices = args[HLO_START_INDICES].tensor;
    ops_ints map = args[HLO_START_INDEX_MAP].ints;
    const ops_starts_table *loops = OPS_PICK_LOOPS(ops_starts_loops);
    size_t size = ops_dtype_size(job->dtype);
    for (int64_t at = begin, count; at < end; at += count) {
        /* With the index vector innermost, vectors are evenly spaced all the way. */
        int64_t within = at % job->inner, step = job->inner == 1 ? map.count : 1;
        count = ops_min(ops_min(end - at, BLOCK), job->inner == 1 ? BLOCK : job->inner - within);
        void *offsets = memset((char *)job->call->scratch + at * size, 0, count * size);
        for (int part = 0; part < map.count; part++) {
            int64_t dim = map.at[part],
                    first = (at - within) * map.count + part * job->inner + within;
            ops_starts starts = {(char *)indices->data + first * ops_dtype_size(indices->dtype),
                                 indices->dtype, step,
                                 operand->shape[dim] - args[HLO_SLICE_SIZES].ints.at[dim],
                                 operand->strides[dim]};
            (job->dtype == OPS_INT32 ? loops->to_int32 : loops->to_int64)(offsets, count, &starts);
        }
    }
    return true;
}

static bool run(ops_call *call)
{
    const ops_tensor *operand = call->args[HLO_OPERAND].tensor;
    const ops_tensor *indices = call->args[HLO_START_INDICES].tensor;
    ops_hlo_dims dims;
    int64_t vectors = ops_hlo_find_dims(call, &dims);
    int vector_dim = (int)call->args[HLO_INDEX_VECTOR_DIM].integer;
    offsets_job job = {call, offset_dtype(call),
                       ops_shape_product(indices, vector_dim + 1, indices->rank)};
    if (!ops_parallel_part(call, vectors, vectors, find_offsets, &job))
        return false;

    ops_slices slices = {
        call->outputs[0].tensor.data, operand->data, operand->dtype, call->scratch, job.dtype,
        offset_limit(call),           .scale = 1};
    for (int dim = 0; dim < dims.rank; dim++)
        ops_slices_add(&slices, dims.shape[dim], dims.operand_strides[dim],
                       dims.offset_strides[dim]);
    return ops_copy_slices(call, &slices);
}

/* clang-format off */
const ops_op ops_op_stablehlo_gather = {
    .name = "stablehlo_gather",
    .summary = "StableHLO's gather: slices of operand at start_indices, clamped so that each fits.",
    .example = OPS_EXAMPLE(
        {"inputs": {"operand": [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]],
                    "start_indices": [[0, 1], [2, 5]]},
         "params": {"index_vector_dim": 1, "slice_sizes": [1, 2], "offset_dims": [1],
                    "collapsed_slice_dims": [0], "start_index_map": [0, 1]}}),
    .args = {
        [HLO_OPERAND] = {"operand", OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES, .picked = true},
        [HLO_START_INDICES] = {"start_indices", OPS_ARG_TENSOR, .dtypes = OPS_INTEGERS},
        [HLO_INDEX_VECTOR_DIM] = {"index_vector_dim", OPS_ARG_INT},
        [HLO_SLICE_SIZES] = {"slice_sizes", OPS_ARG_INTS},
        [HLO_OFFSET_DIMS] = {"offset_dims", OPS_ARG_INTS, OPS_DEFAULT_NO_INTS},
        [HLO_COLLAPSED_SLICE_DIMS] = {"collapsed_slice_dims", OPS_ARG_INTS, OPS_DEFAULT_NO_INTS},
        [HLO_START_INDEX_MAP] = {"start_index_map", OPS_ARG_INTS, OPS_DEFAULT_NO_INTS},
        [HLO_OPERAND_BATCHING_DIMS] = {"operand_batching_dims", OPS_ARG_INTS, OPS_DEFAULT_NO_INTS},
        [HLO_START_INDICES_BATCHING_DIMS] = {"start_indices_batching_dims", OPS_ARG_INTS,
                                             OPS_DEFAULT_NO_INTS},
        [HLO_INDICES_ARE_SORTED] = {"indices_are_sorted", OPS_ARG_FLAG, OPS_DEFAULT(flag, false)},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
};
/* clang-format on */
