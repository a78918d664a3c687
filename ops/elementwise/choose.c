#include "ops/elementwise/choose.h"

#include "ops/elementwise/choose_loops.h"

typedef struct {
    const ops_mapping *mapping;
    ops_planes planes;
    ops_choose_fn *loop;
} rows_job;

static bool choose_rectangle(const void *context, const int64_t *offsets, int64_t rows,
                             int64_t columns)
{
    const rows_job *job = context;
    char *operands[OPS_MAX_OPERANDS];
    for (int k = 0; k < OPS_MAX_OPERANDS; k++)
        operands[k] = (char *)job->mapping->tensors[k]->data + offsets[k];
    job->loop(operands, &job->planes, rows, columns);
    return true;
}

static bool choose_range(const void *context, int64_t begin, int64_t end, int)
{
    const rows_job *job = context;
    return ops_walk_planes(&job->planes, begin, end, choose_rectangle, job);
}

/* Whether every operand can be read where it lies, which saves spreading it out first. */
static bool suits_rows(const rows_job *job)
{
    enum { SHORTEST_ROW_BYTES = 32, SMALLEST_PLANE = 128 };
    const ops_axis *row = &job->planes.columns;
    if (row->size * row->strides[OPS_CHOSEN] < SHORTEST_ROW_BYTES ||
        (job->planes.outer.rank && row->size * job->planes.rows.size < SMALLEST_PLANE))
        return false;
    for (int k = 0; k < OPS_MAX_OPERANDS; k++) {
        ops_dtype dtype = job->mapping->tensors[k]->dtype;
        if (dtype != job->mapping->dtypes[k] ||
            (row->strides[k] && row->strides[k] != (int64_t)ops_dtype_size(dtype)))
            return false;
    }
    return true;
}

bool ops_choose(ops_call *call, const ops_tensor *condition, const ops_tensor *if_set,
                const ops_tensor *if_clear)
{
    const ops_tensor *output = &call->outputs[0].tensor;
    const ops_choose_table *loops = OPS_PICK_LOOPS(ops_choose_loops);
    ops_mapping mapping = {
        .fn = loops->dense[ops_dtype_width(output->dtype)],
        .operand_count = OPS_MAX_OPERANDS,
        .tensors = {output, condition, if_set, if_clear},
        .dtypes = {output->dtype, condition->dtype, output->dtype, output->dtype},
    };
    uint64_t values[OPS_MAX_OPERANDS];
    ops_tensor scalars[OPS_MAX_OPERANDS];
    for (int k = OPS_IF_SET; k <= OPS_IF_CLEAR; k++) {
        const ops_tensor *given = mapping.tensors[k];
        if (given->rank == 0 && given->dtype != output->dtype) {
            ops_cast(&values[k], output->dtype, given->data, given->dtype, 1);
            scalars[k] = ops_tensor_of(output->dtype, 0, nullptr, &values[k]);
            mapping.tensors[k] = &scalars[k];
        }
    }

    rows_job job;
    job.mapping = &mapping;
    job.loop = loops->rows[ops_dtype_width(output->dtype)];
    ops_walk_tensors(&job.planes.outer, mapping.tensors, OPS_MAX_OPERANDS);
    ops_set_planes_apart(&job.planes);
    return suits_rows(&job)
               ? ops_parallel_for(call, ops_planes_count(&job.planes), choose_range, &job)
               : ops_map(call, &mapping);
}
