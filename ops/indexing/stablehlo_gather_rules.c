/* Messages cite the constraints of gather by their labels in the StableHLO specification. */
#include <inttypes.h>

#include "ops/indexing/stablehlo_gather.h"

#define broken(call, arg, ...) ops_fail(call, OPS_INVALID_ARGUMENT, arg, __VA_ARGS__)

static ops_text list_text(const ops_call *call, int arg)
{
    return ops_ints_text(call->args[arg].ints.at, call->args[arg].ints.count);
}

typedef struct {
    int arg;
    const char *of; /* whose dims it lists */
    int rank;
    const char *in_range, *unique, *sorted; /* labels; nullptr if any order will do */
} dims_rule;

static bool check_dims(ops_call *call, dims_rule rule)
{
    ops_ints dims = call->args[rule.arg].ints;
    const char *name = ops_arg_name(call, rule.arg);
    for (int i = 0; i < dims.count; i++) {
        if (dims.at[i] < 0 || dims.at[i] >= rule.rank)
            return broken(call, rule.arg,
                          "%s[%d] is %" PRId64 ", which is no dim of %s, of rank %d (%s)", name, i,
                          dims.at[i], rule.of, rule.rank, rule.in_range);
        if (ops_ints_find(dims, dims.at[i]) < i)
            return broken(call, rule.arg, "%s is %s, but must not repeat a dim (%s)", name,
                          list_text(call, rule.arg).text, rule.unique);
        if (rule.sorted && i > 0 && dims.at[i] < dims.at[i - 1])
            return broken(call, rule.arg, "%s is %s, but must be sorted (%s)", name,
                          list_text(call, rule.arg).text, rule.sorted);
    }
    return true;
}

static bool check_not_batching(ops_call *call, int arg, const char *label)
{
    ops_ints dims = call->args[arg].ints;
    for (int i = 0; i < dims.count; i++)
        if (ops_ints_find(call->args[HLO_OPERAND_BATCHING_DIMS].ints, dims.at[i]) >= 0)
            return broken(call, arg,
                          "dim %" PRId64 " is in %s and in operand_batching_dims, but may be in "
                          "only one (%s)",
                          dims.at[i], ops_arg_name(call, arg), label);
    return true;
}

static bool check_counts(ops_call *call)
{
    const ops_value *args = call->args;
    const ops_tensor *operand = args[HLO_OPERAND].tensor, *indices = args[HLO_START_INDICES].tensor;
    int64_t vector_dim = args[HLO_INDEX_VECTOR_DIM].integer;
    int offsets = args[HLO_OFFSET_DIMS].ints.count;
    int collapsed = args[HLO_COLLAPSED_SLICE_DIMS].ints.count;
    int batching = args[HLO_OPERAND_BATCHING_DIMS].ints.count;
    if ((int64_t)offsets + collapsed + batching != operand->rank)
        return broken(call, HLO_OFFSET_DIMS,
                      "offset_dims, collapsed_slice_dims and operand_batching_dims have %d, %d and "
                      "%d entries, but together need the rank of operand, %d (C1)",
                      offsets, collapsed, batching, operand->rank);
    if (vector_dim < 0 || vector_dim > indices->rank)
        return broken(call, HLO_INDEX_VECTOR_DIM,
                      "index_vector_dim is %" PRId64
                      ", but must be from 0 to the rank of start_indices, %d (C2)",
                      vector_dim, indices->rank);
    int64_t length = vector_dim < indices->rank ? indices->shape[vector_dim] : 1;
    if (args[HLO_START_INDEX_MAP].ints.count != length)
        return broken(call, HLO_START_INDEX_MAP,
                      "start_index_map is %s, but each index vector has length %" PRId64 " (C3)",
                      list_text(call, HLO_START_INDEX_MAP).text, length);
    if (args[HLO_START_INDICES_BATCHING_DIMS].ints.count != batching)
        return broken(call, HLO_START_INDICES_BATCHING_DIMS,
                      "start_indices_batching_dims is %s and operand_batching_dims %s, but they "
                      "must have the same length (C16)",
                      list_text(call, HLO_START_INDICES_BATCHING_DIMS).text,
                      list_text(call, HLO_OPERAND_BATCHING_DIMS).text);
    if (args[HLO_SLICE_SIZES].ints.count != operand->rank)
        return broken(call, HLO_SLICE_SIZES, "slice_sizes is %s, but operand has rank %d (C20)",
                      list_text(call, HLO_SLICE_SIZES).text, operand->rank);
    return true;
}

static bool check_batching(ops_call *call)
{
    const ops_value *args = call->args;
    ops_ints dims = args[HLO_START_INDICES_BATCHING_DIMS].ints;
    if (ops_ints_find(dims, args[HLO_INDEX_VECTOR_DIM].integer) >= 0)
        return broken(call, HLO_START_INDICES_BATCHING_DIMS,
                      "start_indices_batching_dims is %s, but must not hold index_vector_dim (C15)",
                      list_text(call, HLO_START_INDICES_BATCHING_DIMS).text);
    for (int i = 0; i < dims.count; i++) {
        int64_t partner = args[HLO_OPERAND_BATCHING_DIMS].ints.at[i];
        int64_t size = args[HLO_START_INDICES].tensor->shape[dims.at[i]];
        int64_t partner_size = args[HLO_OPERAND].tensor->shape[partner];
        if (size != partner_size)
            return ops_fail(call, OPS_INVALID_SHAPE, HLO_START_INDICES,
                            "dim %" PRId64 " of start_indices has size %" PRId64 " and dim %" PRId64
                            " of operand %" PRId64 ", but batching dims must agree (C17)",
                            dims.at[i], size, partner, partner_size);
    }
    return true;
}

static bool check_slice_sizes(ops_call *call)
{
    const ops_tensor *operand = call->args[HLO_OPERAND].tensor;
    for (int dim = 0; dim < operand->rank; dim++) {
        int64_t size = call->args[HLO_SLICE_SIZES].ints.at[dim];
        if (size < 0 || size > operand->shape[dim])
            return broken(call, HLO_SLICE_SIZES,
                          "slice_sizes[%d] is %" PRId64 ", but must be from 0 to that size of "
                          "operand, %" PRId64 " (C21)",
                          dim, size, operand->shape[dim]);
        bool collapsed = ops_ints_find(call->args[HLO_COLLAPSED_SLICE_DIMS].ints, dim) >= 0;
        bool batching = ops_ints_find(call->args[HLO_OPERAND_BATCHING_DIMS].ints, dim) >= 0;
        if (size > 1 && (collapsed || batching))
            return broken(call, HLO_SLICE_SIZES,
                          "slice_sizes[%d] is %" PRId64 ", but must be at most 1 for a %s", dim,
                          size, collapsed ? "collapsed dim (C9)" : "batching dim (C12)");
    }
    return true;
}

bool ops_check_stablehlo_gather(ops_call *call)
{
    if (!check_counts(call))
        return false;
    int operand_rank = call->args[HLO_OPERAND].tensor->rank;
    int indices_rank = call->args[HLO_START_INDICES].tensor->rank;
    int result_rank = ops_hlo_batch_rank(call) + call->args[HLO_OFFSET_DIMS].ints.count;
    if (result_rank > OPS_MAX_RANK)
        return ops_fail(call, OPS_INVALID_SHAPE, OPS_NO_ARG,
                        "the result has rank %d, but the limit is %d", result_rank, OPS_MAX_RANK);

    const dims_rule rules[] = {
        {HLO_OFFSET_DIMS, "the result", result_rank, "C5", "C4", "C4"},
        {HLO_COLLAPSED_SLICE_DIMS, "operand", operand_rank, "C8", "C6", "C7"},
        {HLO_OPERAND_BATCHING_DIMS, "operand", operand_rank, "C11", "C6", "C10"},
        {HLO_START_INDICES_BATCHING_DIMS, "start_indices", indices_rank, "C14", "C13"},
        {HLO_START_INDEX_MAP, "operand", operand_rank, "C19", "C18"},
    };
    for (int i = 0; i < OPS_LENGTH(rules); i++)
        if (!check_dims(call, rules[i]))
            return false;
    return check_not_batching(call, HLO_COLLAPSED_SLICE_DIMS, "C6") &&
           check_not_batching(call, HLO_START_INDEX_MAP, "C18") && check_batching(call) &&
           check_slice_sizes(call);
}
