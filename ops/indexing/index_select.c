#include <inttypes.h>

#include "ops/indexing/columns.h"
#include "ops/indexing/shuffle_loops.h"
#include "ops/indexing/slices.h"

enum { INPUT, DIM, INDEX };

static bool find_dim(ops_call *call, int *dim)
{
    return ops_wrap_dim(call, DIM, call->args[DIM].integer, call->args[INPUT].tensor->rank, dim);
}

static bool infer(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *index = call->args[INDEX].tensor;
    int64_t count = ops_element_count(index);
    int dim;
    if (!find_dim(call, &dim))
        return false;
    if (index->rank > 1)
        return ops_fail(call, OPS_INVALID_SHAPE, INDEX,
                        "index has shape %s, but must have rank 0 or 1; for more, see gather",
                        ops_shape_text(index).text);
    if (input->rank == 0 && count != 1)
        return ops_fail(call, OPS_INVALID_SHAPE, INDEX,
                        "index has %" PRId64 " elements, but an input of rank 0 takes exactly 1",
                        count);

    ops_tensor result = *input;
    result.shape[dim] = count;
    if (!ops_add_output(call, input->dtype, result.rank, result.shape))
        return false;
    ops_set_slices_cost(call, &result, ops_shape_product(input, dim + 1, input->rank));
    ops_read_as(call, INDEX, index->dtype);
    return !ops_suits_columns(input, dim, count) ||
           ops_need_column_scratch(call, input, dim, count);
}

static bool check_data(ops_call *call)
{
    int dim;
    return find_dim(call, &dim) && ops_check_indices(call, INDEX, 0, INPUT, dim);
}

typedef struct {
    const ops_call *call;
    ops_shuffle shuffle;
} shuffle_job;

static bool shuffle_range(const void *context, int64_t begin, int64_t end, int)
{
    const shuffle_job *job = context;
    char *to = job->call->outputs[0].tensor.data, *from = job->call->args[INPUT].tensor->data;
    OPS_PICK_LOOPS(ops_shuffle_loops)
        ->rows(to + begin * job->shuffle.to_bytes, from + begin * job->shuffle.from_bytes,
               end - begin, &job->shuffle);
    return true;
}

static bool suits_shuffle(const ops_tensor *input, const ops_tensor *output, int dim)
{
    enum { MANY_ROWS = 32 };
    int64_t rows = ops_shape_product(input, 0, dim);
    return rows >= MANY_ROWS && ops_is_row_major(input) &&
           ops_byte_count(input) / (size_t)rows <= OPS_LONGEST_SHUFFLED &&
           ops_byte_count(output) / (size_t)rows <= OPS_LONGEST_SHUFFLED;
}

static bool run_shuffle(ops_call *call, int dim)
{
    const ops_tensor *input = call->args[INPUT].tensor, *index = call->args[INDEX].tensor;
    if (!check_data(call))
        return false;
    int64_t count = ops_element_count(index), indices[OPS_LONGEST_SHUFFLED];
    int64_t run = ops_slice_bytes(input, dim);
    ops_cast(indices, OPS_INT64, index->data, index->dtype, count);
    shuffle_job job = {call, {count * run, input->shape[dim] * run}};
    for (int64_t i = 0; i < count * run; i++)
        job.shuffle.sources[i] = (uint8_t)(indices[i / run] * run + i % run);
    return ops_parallel_for(call, ops_shape_product(input, 0, dim), shuffle_range, &job);
}

static bool run(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *output = &call->outputs[0].tensor;
    int dim;
    if (!find_dim(call, &dim))
        return false;
    if (suits_shuffle(input, output, dim))
        return run_shuffle(call, dim);
    if (ops_suits_columns(input, dim, output->shape[dim]))
        return check_data(call) && ops_pick_columns(call, input, dim, call->args[INDEX].tensor);
    ops_slices slices;
    ops_slices_begin(&slices, output, input, call->args[INDEX].tensor, dim);
    for (int d = 0; d < output->rank; d++)
        ops_slices_add(&slices, output->shape[d], d == dim ? 0 : input->strides[d], d == dim);
    return ops_copy_slices(call, &slices) || (call->error.status == OPS_OK && check_data(call));
}

/* clang-format off */
const ops_op ops_op_index_select = {
    .name = "index_select",
    .summary = "Picks whole slices of input along dim, in the order of index.",
    .example = OPS_EXAMPLE(
        {"inputs": {"input": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]], "index": [2, 0]},
         "params": {"dim": 0}}),
    .args = {
        [INPUT] = {"input", OPS_ARG_TENSOR, .dtypes = OPS_ALL_DTYPES, .picked = true},
        [DIM] = {"dim", OPS_ARG_INT},
        [INDEX] = {"index", OPS_ARG_TENSOR, .dtypes = OPS_INDICES},
    },
    .outputs = {"output"},
    .takes_strides = true,
    .infer = infer,
    .run = run,
    .check_data = check_data,
};
/* clang-format on */
