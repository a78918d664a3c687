#include "ops/elementwise/by_rows.h"

#include <string.h>

#include "ops/core/parallel.h"

/* Shorter rows are not worth a call each, and longer ones are better shared out by ops_map. */
enum { SHORTEST_ROW = 16, LONGEST_ROW = 1 << 17 };

static const struct {
    ops_loop loop;
    int constant;
    ops_loop with_constant;
} variants[] = {
    {OPS_LOOP_add, 2, OPS_LOOP_add_constant},
    {OPS_LOOP_add, 1, OPS_LOOP_add_constant},
    {OPS_LOOP_sub, 2, OPS_LOOP_sub_constant},
    {OPS_LOOP_sub, 1, OPS_LOOP_sub_from_constant},
    {OPS_LOOP_mul, 2, OPS_LOOP_mul_constant},
    {OPS_LOOP_mul, 1, OPS_LOOP_mul_constant},
    {OPS_LOOP_div, 2, OPS_LOOP_div_by_constant},
    {OPS_LOOP_maximum, 2, OPS_LOOP_maximum_with_constant},
    {OPS_LOOP_minimum, 2, OPS_LOOP_minimum_with_constant},
};

/* Whether an input's row is repeated so few times that copying it out would not pay. */
static bool repeats_briefly(const ops_by_rows *plan, int64_t size)
{
    enum { FEWEST_BYTES = 192, MOST_REPEATED_BYTES = 8 << 10 };
    int64_t bytes = plan->row.size * size;
    if (plan->rows.rank < 2 || bytes < FEWEST_BYTES)
        return false;
    const ops_axis *repeats = &plan->rows.axes[plan->rows.rank - 1];
    for (int k = 1; k < 3; k++)
        if (plan->row.strides[k] != size ||
            plan->mapping->tensors[k]->dtype != plan->mapping->dtypes[k] ||
            plan->mapping->dtypes[k] != plan->mapping->dtypes[0])
            return false;
    return repeats->size * bytes <= MOST_REPEATED_BYTES;
}

bool ops_plan_by_rows(ops_by_rows *plan, const ops_mapping *mapping, ops_loop loop)
{
    ops_dtype dtype = mapping->dtypes[0];
    if (mapping->operand_count != 3 || (dtype != OPS_FLOAT32 && dtype != OPS_FLOAT64) ||
        mapping->tensors[0]->dtype != dtype ||
        ops_same_shape(mapping->tensors[1], mapping->tensors[2]))
        return false;
    ops_walk_tensors(&plan->rows, mapping->tensors, mapping->operand_count);
    ops_axis row = plan->row = ops_walk_pop(&plan->rows);
    int64_t size = (int64_t)ops_dtype_size(dtype);
    if (row.size < SHORTEST_ROW || row.size > LONGEST_ROW || row.strides[0] != size)
        return false;

    plan->mapping = mapping;
    plan->constant = 0;
    if (repeats_briefly(plan, size)) {
        plan->repeats = ops_walk_pop(&plan->rows);
        return true;
    }
    for (int i = 0; i < OPS_LENGTH(variants); i++) {
        int constant = variants[i].constant, varying = 3 - constant;
        if (variants[i].loop != loop || row.strides[constant] != 0 ||
            row.strides[varying] != size || mapping->tensors[varying]->dtype != dtype)
            continue;
        plan->fn = ops_find_loop(variants[i].with_constant, dtype);
        plan->varying = varying;
        plan->constant = constant;
        return true;
    }
    return false;
}

static bool map_rows(const void *job, int64_t begin, int64_t end, int)
{
    const ops_by_rows *plan = job;
    const ops_tensor *output = plan->mapping->tensors[0];
    const ops_tensor *varying = plan->mapping->tensors[plan->varying],
                     *constant = plan->mapping->tensors[plan->constant];
    union {
        float narrow[OPS_LOOP_CONSTANTS];
        double wide[OPS_LOOP_CONSTANTS];
    } constants = {};

    ops_cursor cursor;
    ops_cursor_seek(&cursor, &plan->rows, begin);
    for (int64_t row = begin; row < end; row++, ops_cursor_next(&cursor, &plan->rows)) {
        const void *in = (const char *)varying->data + cursor.offsets[plan->varying];
        const void *value = (const char *)constant->data + cursor.offsets[plan->constant];
        if (constant->dtype == OPS_FLOAT32 && output->dtype == OPS_FLOAT32)
            memcpy(&constants, value, sizeof(float));
        else if (constant->dtype == output->dtype)
            memcpy(&constants, value, sizeof(double));
        else
            ops_cast(&constants, output->dtype, value, constant->dtype, 1);
        plan->fn((char *)output->data + cursor.offsets[0], &in, plan->row.size, &constants);
    }
    return true;
}

/* Float loops cannot fail. */
static bool map_row_pairs(const void *job, int64_t begin, int64_t end, int)
{
    const ops_by_rows *plan = job;
    const ops_mapping *mapping = plan->mapping;
    const ops_axis *step = &plan->repeats;

    ops_cursor cursor;
    ops_cursor_seek(&cursor, &plan->rows, begin);
    for (int64_t group = begin; group < end; group++, ops_cursor_next(&cursor, &plan->rows)) {
        char *out = (char *)mapping->tensors[0]->data + cursor.offsets[0];
        const char *left = (const char *)mapping->tensors[1]->data + cursor.offsets[1];
        const char *right = (const char *)mapping->tensors[2]->data + cursor.offsets[2];
        for (int64_t i = 0; i < step->size; i++) {
            const void *in[] = {left + i * step->strides[1], right + i * step->strides[2]};
            mapping->fn(out + i * step->strides[0], in, plan->row.size, mapping->params);
        }
    }
    return true;
}

bool ops_map_by_rows(ops_call *call, const ops_by_rows *plan)
{
    return ops_parallel_for(call, ops_walk_count(&plan->rows),
                            plan->constant ? map_rows : map_row_pairs, plan);
}
