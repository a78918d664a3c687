#include "ops/reduce/lines.h"

enum { INPUT };

/* A block of columns is read several times, so it is kept about this small... */
enum { BLOCK_BYTES = 1 << 17, FEWEST_COLUMNS = 256 /* ...but wide enough to prefetch well */ };

static bool same_strides(const ops_tensor *a, const ops_tensor *b)
{
    for (int dim = 0; dim < a->rank; dim++)
        if (a->shape[dim] > 1 && a->strides[dim] != b->strides[dim])
            return false;
    return true;
}

bool ops_is_dense(const ops_tensor *tensor)
{
    ops_tensor dense = *tensor;
    ops_set_layout_like(&dense, tensor);
    return same_strides(tensor, &dense);
}

bool ops_add_like_input(ops_call *call, ops_dtype dtype, ops_dtype computed, bool any_layout,
                        double each)
{
    const ops_tensor *input = call->args[INPUT].tensor;
    ops_output *output = ops_add_output(call, dtype, input->rank, input->shape);
    if (!output)
        return false;
    output->computed_as = computed;
    if (dtype != input->dtype && dtype != computed)
        ops_read_as(call, INPUT, dtype); /* PyTorch rounds to `dtype` first */
    if (any_layout && call->free_layout && ops_is_dense(input))
        ops_set_layout_like(&output->tensor, input);
    each += ops_arithmetic_dtype(computed) != computed ? 0.25 : 0; /* for converting */
    ops_set_cost(call, ops_element_count(input), computed == OPS_FLOAT64 ? 2.5 * each : each);
    return true;
}

const void *ops_input_like_output(ops_call *call)
{
    const ops_tensor *input = call->args[INPUT].tensor, *output = &call->outputs[0].tensor;
    if (input->dtype == output->dtype && same_strides(input, output))
        return input->data;
    return ops_copy(call, output, input) ? output->data : nullptr;
}

ops_lines ops_lines_along(const ops_tensor *tensor, int dim)
{
    int64_t length = tensor->rank ? tensor->shape[dim] : 1;
    int64_t inner = length > 1 ? tensor->strides[dim] : 1;
    return (ops_lines){ops_element_count(tensor) / length / inner, length, inner};
}

typedef struct {
    const ops_line_loops *loops;
    const char *in;
    char *out;
    ops_lines lines;
    int64_t element_size, block_width, blocks_across;
} lines_job;

static bool do_rows(const void *data, int64_t begin, int64_t end, int)
{
    const lines_job *job = data;
    int64_t length = job->lines.length, offset = begin * length * job->element_size;
    job->loops->rows(job->out + offset,
                     &(ops_block){job->in + offset, end - begin, length, length});
    return true;
}

static bool do_columns(const void *data, int64_t begin, int64_t end, int)
{
    const lines_job *job = data;
    ops_lines lines = job->lines;
    for (int64_t index = begin; index < end; index++) {
        int64_t skip = index % job->blocks_across * job->block_width;
        int64_t offset =
            (index / job->blocks_across * lines.length * lines.inner + skip) * job->element_size;
        ops_block block = {job->in + offset, ops_min(job->block_width, lines.inner - skip),
                           lines.length, lines.inner};
        job->loops->columns(job->out + offset, &block);
    }
    return true;
}

bool ops_run_lines(ops_call *call, int dim, const ops_line_loops *loops)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    lines_job job = {loops, ops_input_like_output(call), output->data,
                     .element_size = (int64_t)ops_dtype_size(output->dtype)};
    int wrapped;
    if (!job.in || !ops_wrap_dim(call, dim, call->args[dim].integer, output->rank, &wrapped))
        return false;
    job.lines = ops_lines_along(output, wrapped);
    if (job.lines.inner == 1)
        return ops_parallel_for(call, job.lines.outer, do_rows, &job);

    int64_t fitting = BLOCK_BYTES / job.element_size / job.lines.length & -FEWEST_COLUMNS;
    job.block_width = ops_min(ops_max(fitting, FEWEST_COLUMNS), OPS_TILE);
    job.blocks_across = ops_divide_up(job.lines.inner, job.block_width);
    return ops_parallel_for(call, job.lines.outer * job.blocks_across, do_columns, &job);
}
