#include "ops/indexing/selection.h"

#include <stdio.h>

#include "ops/indexing/bounds.h"
#include "ops/indexing/mask.h"

constexpr double OFFSET_COST = 1.0; /* nanoseconds for each index */

static bool is_mask(const ops_selector *selector)
{
    return !ops_dtype_in(selector->index->dtype, OPS_INDICES);
}

static bool check_mask(ops_call *call, const ops_selector *mask)
{
    const ops_tensor *tensor = call->args[OPS_SELECTED].tensor;
    for (int dim = mask->dim; dim < mask->end_dim; dim++)
        if (mask->index->shape[dim - mask->dim] != tensor->shape[dim])
            return ops_fail(call, OPS_INVALID_SHAPE, OPS_SELECTORS,
                            "indices.%d is a mask of shape %s, but the dims of input that it "
                            "covers have shape %s",
                            mask->place, ops_shape_text(mask->index).text,
                            ops_ints_text(tensor->shape + mask->dim, mask->index->rank).text);
    return true;
}

static bool read_list(ops_call *call, ops_selection *selection)
{
    ops_tensors list = call->args[OPS_SELECTORS].tensors;
    int rank = call->args[OPS_SELECTED].tensor->rank;
    selection->selector_count = 0;
    selection->mask_elements = 0;
    selection->has_mask = false;
    for (int place = 0, dim = 0; place < list.count; place++) {
        ops_selector selector = {list.at[place], place, dim};
        dim += selector.index && is_mask(&selector) ? selector.index->rank : 1;
        if (dim > rank || place >= rank)
            return ops_fail(call, OPS_INVALID_SHAPE, OPS_SELECTORS,
                            "indices.%d is one too many: input has %d dims", place, rank);
        if (!selector.index)
            continue;
        selector.end_dim = dim;
        if (is_mask(&selector)) {
            if (!check_mask(call, &selector))
                return false;
            selection->has_mask = true;
            selection->mask_elements += ops_element_count(selector.index);
        }
        selection->selectors[selection->selector_count++] = selector;
    }
    return selection->selector_count ||
           ops_fail(call, OPS_MISSING_ARGUMENT, OPS_SELECTORS, "indices needs at least one tensor");
}

/* A selector as a tensor of integers; a mask must have been counted. */
static ops_tensor positions(const ops_selector *selector)
{
    return is_mask(selector) ? ops_tensor_of(OPS_INT64, 1, &selector->set_count, selector->set)
                             : *selector->index;
}

static bool broadcast_picks(ops_call *call, ops_tensor *picks, const ops_selector *selector)
{
    ops_tensor index = positions(selector);
    while (picks->rank < index.rank)
        ops_insert_dim(picks, 0, 1, 0);
    int64_t *shape = picks->shape + picks->rank - index.rank;
    for (int dim = 0; dim < index.rank; dim++)
        if (shape[dim] != 1 && index.shape[dim] != 1 && shape[dim] != index.shape[dim])
            return ops_fail(call, OPS_INVALID_SHAPE, OPS_SELECTORS,
                            "indices.%d selects with shape %s, which does not broadcast with %s, "
                            "that of the other indices",
                            selector->place, ops_shape_text(&index).text,
                            ops_shape_text(picks).text);
    for (int dim = 0; dim < index.rank; dim++)
        if (shape[dim] == 1)
            shape[dim] = index.shape[dim];
    return true;
}

/* Unless they are counted, masks give a bound where the other indices leave the size open. */
static bool find_picks(ops_call *call, ops_selection *selection, bool counted)
{
    ops_tensor *picks = &selection->picks;
    *picks = ops_tensor_of(OPS_INT64, selection->has_mask, &(int64_t){1}, nullptr);
    int64_t bound = 0;
    for (int i = 0; i < selection->selector_count; i++) {
        const ops_selector *selector = &selection->selectors[i];
        if (is_mask(selector) && !counted)
            bound = ops_max(bound, ops_element_count(selector->index));
        else if (!broadcast_picks(call, picks, selector))
            return false;
    }
    selection->is_bound = selection->has_mask && !counted && picks->shape[picks->rank - 1] == 1;
    if (selection->is_bound)
        picks->shape[picks->rank - 1] = bound;
    ops_set_row_major(picks);
    return true;
}

/* The picks take the place of the indexed dims if those are adjacent, and otherwise come first. */
static bool find_result(ops_call *call, ops_selection *selection)
{
    ops_tensor *result = &selection->result;
    *result = *call->args[OPS_SELECTED].tensor;
    selection->first_pick = selection->selectors[0].dim;
    for (int i = selection->selector_count - 1; i >= 0; i--) {
        const ops_selector *selector = &selection->selectors[i];
        if (i && selector[-1].end_dim != selector->dim)
            selection->first_pick = 0;
        for (int dim = selector->dim; dim < selector->end_dim; dim++)
            ops_remove_dim(result, selector->dim);
    }
    if (!ops_check_rank(call, OPS_SELECTORS, result->rank + selection->picks.rank))
        return false;
    for (int dim = 0; dim < selection->picks.rank; dim++)
        ops_insert_dim(result, selection->first_pick + dim, selection->picks.shape[dim], 0);
    return ops_check_shape(result->dtype, result->rank, result->shape, "the selection",
                           &call->error);
}

bool ops_select(ops_call *call, ops_selection *selection)
{
    return read_list(call, selection) && find_picks(call, selection, false) &&
           find_result(call, selection);
}

/* The scratch holds each mask's positions, and then the picks. */
bool ops_plan_selection(ops_call *call, const ops_selection *selection)
{
    int64_t picks =
        ops_element_count(&selection->result) ? ops_element_count(&selection->picks) : 0;
    call->cost += (int64_t)(OPS_MASK_COST * (double)selection->mask_elements +
                            OFFSET_COST * (double)picks * selection->selector_count);
    return ops_need_scratch(
        call, ops_saturating_mul(selection->mask_elements + picks, sizeof(int64_t)), 0);
}

bool ops_settle_selection(ops_call *call, ops_selection *selection)
{
    if (!read_list(call, selection))
        return false;
    int64_t used = 0;
    for (int i = 0; i < selection->selector_count; i++) {
        ops_selector *mask = &selection->selectors[i];
        if (!is_mask(mask) || ops_element_count(mask->index) == 0)
            continue;
        mask->set = (int64_t *)call->scratch + used;
        used += ops_element_count(mask->index);
        if (!ops_list_mask(call, mask->index, mask->set, &mask->set_count))
            return false;
    }
    return find_picks(call, selection, true) && find_result(call, selection);
}

bool ops_check_selection(ops_call *call, const ops_selection *selection)
{
    if (ops_element_count(&selection->picks) == 0)
        return true;
    for (int i = 0; i < selection->selector_count; i++) {
        const ops_selector *selector = &selection->selectors[i];
        char name[32];
        snprintf(name, sizeof name, "indices.%d", selector->place);
        if (!is_mask(selector) &&
            !ops_check_bounds(call, OPS_SELECTORS, selector->index, name, true, selector->dim))
            return false;
    }
    return true;
}

typedef struct {
    int64_t size, stride;
} indexed_dim;

/* `out` may be the second input. */
static bool add_offsets(void *out, const void *const *in, int64_t count, const void *params)
{
    indexed_dim dim = *(const indexed_dim *)params;
    const int64_t *index = in[0], *so_far = in[1];
    for (int64_t i = 0; i < count; i++) {
        int64_t at = index[i] + (index[i] >> 63 & dim.size);
        if (__builtin_expect((uint64_t)at >= (uint64_t)dim.size, 0))
            return false;
        ((int64_t *)out)[i] = so_far[i] + at * dim.stride;
    }
    return true;
}

bool ops_resolve_selection(ops_call *call, ops_selection *selection)
{
    if (ops_element_count(&selection->result) == 0)
        return ops_check_selection(call, selection);
    const ops_tensor *tensor = call->args[OPS_SELECTED].tensor;
    ops_tensor *picks = &selection->picks,
               zero = ops_tensor_of(OPS_INT64, 0, nullptr, &(int64_t){});
    picks->data = (int64_t *)call->scratch + selection->mask_elements;
    for (int i = 0; i < selection->selector_count; i++) {
        const ops_selector *selector = &selection->selectors[i];
        ops_tensor index = positions(selector);
        indexed_dim dim = {ops_shape_product(tensor, selector->dim, selector->end_dim),
                           ops_shape_product(tensor, selector->end_dim, tensor->rank)};
        ops_mapping mapping = {add_offsets,
                               &dim,
                               3,
                               {picks, &index, i ? picks : &zero},
                               {OPS_INT64, OPS_INT64, OPS_INT64}};
        if (!ops_map_part(call, (int64_t)(OFFSET_COST * (double)ops_element_count(picks)),
                          &mapping))
            return call->error.status == OPS_OK && ops_check_selection(call, selection);
    }
    return true;
}
