/* How the 13 dtypes are held in TOSA's seven, inside a program and on the way in and out. */
#include <inttypes.h>

#include "ops/core/error.h"
#include "ops/core/map.h"
#include "server/drivers/arm/lower/node.h"

enum { WIDE_INTEGERS = OPS_ONLY(OPS_UINT32) | OPS_ONLY(OPS_UINT64) | OPS_ONLY(OPS_INT64) };

ops_dtype lower_carrier(ops_dtype dtype)
{
    return ops_dtype_in(dtype, WIDE_INTEGERS) ? OPS_INT32
           : dtype == OPS_UINT16              ? OPS_INT16
           : dtype == OPS_UINT8               ? OPS_INT8
                                              : dtype;
}

ops_tensor lower_boundary(const ops_tensor *tensor)
{
    if (tensor->rank >= 1 && tensor->rank <= TOSA_MAX_RANK)
        return *tensor;
    return (ops_tensor){.rank = 1, .shape = {ops_element_count(tensor)}};
}

/* CAST reads every integer as signed, so the upper half of the range comes out too low. */
static tosa_value *widen_unsigned(tosa_program *tosa, tosa_value *x, ops_dtype from, ops_dtype to)
{
    x = tosa_cast(tosa, x, to);
    tosa_value *is_low = tosa_binary(tosa, TOSA_GREATER, tosa_scalar(tosa, x, 0), x);
    tosa_value *range = tosa_scalar(tosa, x, (double)ops_dtype_max(from) + 1);
    return tosa_select(tosa, is_low, tosa_binary(tosa, TOSA_ADD, x, range), x);
}

tosa_value *lower_convert(tosa_program *tosa, tosa_value *x, ops_dtype from, ops_dtype to)
{
    bool to_float = ops_dtype_in(to, OPS_FLOATS);
    if (lower_carrier(from) == lower_carrier(to))
        return x;
    if (from == OPS_BOOL && to_float) {
        const tosa_value like = {.tensor = {.dtype = to, .rank = x->tensor.rank}};
        tosa_value *one = tosa_scalar(tosa, &like, 1);
        return tosa_select(tosa, x, one, tosa_scalar(tosa, &like, 0));
    }
    if (from == OPS_UINT8 || from == OPS_UINT16)
        x = widen_unsigned(tosa, x, from, to_float ? OPS_FLOAT32 : OPS_INT32);
    /* As in PyTorch, the way to a 16-bit float is through float32. */
    if (to_float)
        x = tosa_cast(tosa, x, OPS_FLOAT32);
    return tosa_cast(tosa, x, lower_carrier(to));
}

/* The integer at `index`, with what passes int64 brought down to its maximum. */
static int64_t wide_integer(const void *data, ops_dtype dtype, int64_t index)
{
    if (dtype == OPS_UINT32)
        return ((const uint32_t *)data)[index];
    int64_t value = ((const int64_t *)data)[index];
    return dtype == OPS_UINT64 && value < 0 ? INT64_MAX : value;
}

static bool narrow(const lowering *lowered, const lower_source *source, const void *data,
                   int32_t *narrowed, driver_error *error)
{
    const ops_tensor *tensor = ops_plan_tensor(lowered->plan, source->slot);
    int64_t count = ops_element_count(tensor);
    for (int64_t i = 0; i < count; i++) {
        int64_t value = wide_integer(data, source->dtype, i);
        narrowed[i] = (int32_t)ops_max(INT32_MIN, ops_min(value, INT32_MAX));
        if (narrowed[i] == value || source->saturates)
            continue;
        uint64_t magnitude;
        ops_cast(&magnitude, OPS_UINT64, (const char *)data + i * ops_dtype_size(source->dtype),
                 source->dtype, 1);
        return driver_fail(error, DRIVER_CANNOT,
                           "%s's %s%s is %s%" PRIu64 ", and TOSA's widest integer is int32",
                           source->op, source->arg, ops_position_text(tensor, i).text,
                           value < 0 ? "-" : "", value < 0 ? -magnitude : magnitude);
    }
    return true;
}

static bool take_buffer(ops_tensor *tensor, ops_arena *arena, driver_error *error)
{
    /* One element of any dtype fits too. */
    tensor->data = ops_arena_alloc(arena, ops_byte_count(tensor) + sizeof(int64_t));
    return tensor->data || driver_fail(error, DRIVER_FAILED, "%s", arena->error.detail);
}

bool lower_carry(const lowering *lowered, const lower_source *source, void *data, ops_arena *arena,
                 driver_error *error)
{
    if (!source->value->is_needed)
        return true;
    ops_tensor *carried = &source->value->tensor;
    ops_dtype own = ops_plan_tensor(lowered->plan, source->slot)->dtype;
    carried->data = data;
    if (own != source->dtype) {
        if (!take_buffer(carried, arena, error))
            return false;
        ops_cast(carried->data, source->dtype, data, own, 1);
    }
    if (!ops_dtype_in(source->dtype, WIDE_INTEGERS))
        return true;
    const void *wide = carried->data;
    return take_buffer(carried, arena, error) &&
           narrow(lowered, source, wide, carried->data, error);
}

bool lower_bind(lowering *lowered, const driver_run *run, driver_error *error)
{
    for (const lower_source *source = lowered->sources; source; source = source->next)
        if (source->value->op == TOSA_INPUT &&
            !lower_carry(lowered, source, run->inputs[source->slot], run->arena, error))
            return false;
    for (int i = 0; i < lowered->plan->result_count; i++) {
        const ops_tensor *result = &run->results[i].tensor;
        ops_tensor *carried = &lowered->tosa.outputs.at[i]->tensor;
        carried->data = result->data;
        if (ops_dtype_in(result->dtype, WIDE_INTEGERS) && !take_buffer(carried, run->arena, error))
            return false;
    }
    return true;
}

void lower_collect(const lowering *lowered, const driver_run *run)
{
    for (int i = 0; i < lowered->plan->result_count; i++) {
        const ops_tensor *result = &run->results[i].tensor;
        if (ops_dtype_in(result->dtype, WIDE_INTEGERS))
            ops_cast(result->data, result->dtype, lowered->tosa.outputs.at[i]->tensor.data,
                     OPS_INT32, ops_element_count(result));
    }
}
