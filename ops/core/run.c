/* Running a call into the caller's buffers. */
#include <stdlib.h>

#include "ops/core/kernel.h"
#include "ops/core/stage.h"
#include "ops/graph/graph.h"

static bool settle_view(ops_call *call, ops_output *output)
{
    ops_tensor view = output->tensor;
    char *base = call->args[0].tensor->data;
    view.data = base ? base + output->view_offset * (int64_t)ops_dtype_size(view.dtype) : nullptr;
    if (call->free_layout) {
        output->tensor.data = view.data;
        return true;
    }
    ops_tensor copy = ops_tensor_of(view.dtype, view.rank, view.shape, output->tensor.data);
    return ops_copy(call, &copy, &view);
}

bool ops_execute(ops_call *call)
{
    call->error.status = OPS_OK;
    for (int i = 0; i < call->output_count; i++)
        if (call->outputs[i].is_view && !settle_view(call, &call->outputs[i]))
            return false;
    bool (*work)(ops_call *) = ops_has_work(call) ? call->op->run : call->op->check_data;
    return !work || ops_run_staged(call, work);
}

bool ops_check_buffer(const ops_tensor *result, const ops_tensor *buffer, ops_dynamism dynamism,
                      ops_error *error)
{
    if (result->dtype != buffer->dtype)
        return ops_error_set(error, OPS_OUT_MISMATCH, nullptr, "out is %s, but the result is %s",
                             ops_dtype_name(buffer->dtype), ops_dtype_name(result->dtype));
    const char *rule = nullptr;
    if (dynamism == OPS_STATIC && !ops_same_shape(result, buffer))
        rule = "a static buffer must have the same shape";
    if (dynamism == OPS_BOUND &&
        (result->rank != buffer->rank || ops_element_count(result) > ops_element_count(buffer)))
        rule = "a bound buffer must have the same rank and at least as many elements";
    return !rule || ops_error_set(error, OPS_OUT_MISMATCH, nullptr,
                                  "out has shape %s and the result %s, but %s",
                                  ops_shape_text(buffer).text, ops_shape_text(result).text, rule);
}

static bool check_fit(ops_call *call, const ops_tensor *result, ops_buffer *buffer)
{
    const ops_tensor *given = &buffer->tensor;
    if (!ops_check_shape(given->dtype, given->rank, given->shape, "out", &call->error))
        return false;
    if (!ops_is_row_major(given))
        return ops_fail(call, OPS_OUT_MISMATCH, OPS_NO_ARG, "out must be row-major");
    if (!buffer->capacity && given->data)
        buffer->capacity = ops_byte_count(given);

    /* A bound buffer keeps its room after a smaller result has changed its shape. */
    bool has_room = buffer->dynamism == OPS_BOUND && result->rank == given->rank &&
                    ops_byte_count(result) <= buffer->capacity;
    if (!ops_check_buffer(result, given, has_room ? OPS_UNBOUND : buffer->dynamism, &call->error))
        return false;
    return buffer->dynamism == OPS_UNBOUND || ops_byte_count(result) <= buffer->capacity ||
           ops_fail(call, OPS_OUT_MISMATCH, OPS_NO_ARG,
                    "out holds %zu bytes, but the result has %zu", buffer->capacity,
                    ops_byte_count(result));
}

static bool make_room(ops_call *call, const ops_tensor *result, ops_buffer *buffer)
{
    if (!check_fit(call, result, buffer))
        return false;
    size_t size = ops_byte_count(result);
    if (size <= buffer->capacity)
        return true;
    void *larger = ops_heap.take(&ops_heap, &size, &call->error);
    if (!larger)
        return false;
    free(buffer->tensor.data);
    buffer->tensor.data = larger;
    buffer->capacity = size;
    return true;
}

/* A result whose size depends on data is made in the arena, and moved once its size is known. */
static bool run_into(ops_call *call, ops_buffer *buffers, ops_arena *arena)
{
    for (int i = 0; i < call->output_count; i++) {
        ops_tensor *result = &call->outputs[i].tensor;
        if (!call->outputs[i].bounded_dims && !make_room(call, result, &buffers[i]))
            return false;
        result->data = call->outputs[i].bounded_dims
                           ? ops_arena_alloc(arena, ops_byte_count(result))
                           : buffers[i].tensor.data;
    }
    call->scratch = call->scratch_size ? ops_arena_alloc(arena, call->scratch_size) : nullptr;
    if (arena->error.status != OPS_OK) {
        call->error = arena->error;
        return false;
    }
    if (!ops_execute(call))
        return false;

    for (int i = 0; i < call->output_count; i++) {
        const ops_tensor *result = &call->outputs[i].tensor;
        ops_tensor *target = &buffers[i].tensor;
        bool elsewhere = result->data != target->data;
        if (elsewhere && !make_room(call, result, &buffers[i]))
            return false;
        *target = ops_tensor_of(result->dtype, result->rank, result->shape, target->data);
        if (elsewhere && !ops_copy(call, target, result))
            return false;
    }
    return true;
}

bool ops_run(ops_call *call, ops_buffer *buffers, int buffer_count)
{
    ops_output outputs[OPS_MAX_OUTPUTS];
    call->outputs = outputs;
    call->free_layout = false;
    ops_arena arena = {.memory = &ops_heap};
    bool done = ops_infer(call) &&
                (call->output_count == buffer_count ||
                 ops_fail(call, OPS_OUT_MISMATCH, OPS_NO_ARG, "%s gives %d outputs here, not %d",
                          call->op->name, call->output_count, buffer_count)) &&
                run_into(call, buffers, &arena);
    ops_arena_clear(&arena);
    call->outputs = call->scratch = nullptr;
    return done;
}
