#include "ops/indexing/bounds.h"

#include <inttypes.h>

#include "ops/core/watch.h"

enum { STORED, POSITION }; /* the walk's operands */

bool ops_check_bounds(ops_call *call, int arg, const ops_tensor *index, const char *name,
                      bool may_be_negative, int dim)
{
    if (ops_element_count(index) == 0)
        return true;
    ops_walk walk;
    ops_walk_begin(&walk);
    for (int d = 0; d < index->rank; d++)
        if (index->strides[d])
            ops_walk_add(&walk, (ops_axis){index->shape[d],
                                           {index->strides[d],
                                            ops_shape_product(index, d + 1, index->rank)}});
    const ops_tensor *source = call->args[0].tensor;
    int64_t size = source->rank ? source->shape[dim] : 1, lowest = may_be_negative ? -size : 0;
    ops_watch watch = {call->deadline};
    ops_cursor cursor;
    ops_cursor_seek(&cursor, &walk, 0);
    for (int64_t left = ops_walk_count(&walk); left > 0; left--, ops_cursor_next(&cursor, &walk)) {
        int64_t at = cursor.offsets[STORED];
        int64_t value = index->dtype == OPS_INT32 ? ((const int32_t *)index->data)[at]
                                                  : ((const int64_t *)index->data)[at];
        if (value < lowest || value >= size)
            return ops_fail(call, OPS_INDEX_OUT_OF_RANGE, arg,
                            "%s%s is %" PRId64 ", but dim %d of %s has size %" PRId64 "%s", name,
                            ops_position_text(index, cursor.offsets[POSITION]).text, value, dim,
                            ops_arg_name(call, 0), size,
                            value < 0 && !may_be_negative ? " and an index cannot be negative"
                                                          : "");
        if (ops_is_late(&watch, 1))
            return ops_check_deadline(call->deadline, &call->error);
    }
    return true;
}
