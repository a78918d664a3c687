#include "server/drivers/arm/tosa/tosa.h"

#include <stdio.h>
#include <string.h>

#define OPERANDS(...) ((tosa_value *const[]){__VA_ARGS__, nullptr})

static tosa_value *add(tosa_program *program, tosa_op op, tosa_value *const *operands,
                       ops_dtype dtype, ops_ints dims)
{
    ops_tensor tensor = {.dtype = dtype, .rank = dims.count};
    memcpy(tensor.shape, dims.at, dims.count * sizeof *dims.at);

    tosa_value *value = ops_arena_alloc(program->arena, sizeof *value);
    if (!value) {
        program->failed = true;
        program->spare.tensor = tensor;
        return &program->spare;
    }
    *value = (tosa_value){.op = op, .tensor = tensor, .previous = program->last};
    for (int i = 0; operands && operands[i]; i++)
        value->operands[i] = operands[i];
    program->count++;

    *(program->last ? &program->last->next : &program->first) = value;
    program->last = value;
    return value;
}

static tosa_value *add_shape(tosa_program *program, ops_ints dims)
{
    return add(program, TOSA_CONST_SHAPE, nullptr, OPS_INT64, dims);
}

static tosa_value *add_number(tosa_program *program, ops_dtype dtype, double number)
{
    return tosa_constant(program, dtype, TOSA_DIMS(1), (tosa_series){number});
}

static bool has_dims(const tosa_value *value, ops_ints dims)
{
    return value->tensor.rank == dims.count &&
           memcmp(value->tensor.shape, dims.at, dims.count * sizeof *dims.at) == 0;
}

tosa_value *tosa_source(tosa_program *program, tosa_op op, ops_dtype dtype, ops_ints dims)
{
    return add(program, op, nullptr, dtype, dims);
}

tosa_value *tosa_constant(tosa_program *program, ops_dtype dtype, ops_ints dims, tosa_series series)
{
    tosa_value *constant = add(program, TOSA_CONST, nullptr, dtype, dims);
    constant->series = series;
    return constant;
}

tosa_value *tosa_scalar(tosa_program *program, const tosa_value *like, double number)
{
    int64_t ones[OPS_MAX_RANK];
    for (int dim = 0; dim < OPS_MAX_RANK; dim++)
        ones[dim] = 1;
    return tosa_constant(program, like->tensor.dtype, (ops_ints){ones, like->tensor.rank},
                         (tosa_series){number});
}

tosa_value *tosa_cast(tosa_program *program, tosa_value *x, ops_dtype dtype)
{
    return x->tensor.dtype == dtype ? x : add(program, TOSA_CAST, OPERANDS(x), dtype, tosa_dims(x));
}

tosa_value *tosa_reshape(tosa_program *program, tosa_value *x, ops_ints dims)
{
    if (x->op == TOSA_RESHAPE && !has_dims(x, dims))
        x = x->operands[0];
    if (has_dims(x, dims))
        return x;
    return add(program, TOSA_RESHAPE, OPERANDS(x, add_shape(program, dims)), x->tensor.dtype, dims);
}

tosa_value *tosa_transpose(tosa_program *program, tosa_value *matrix)
{
    int64_t rows = matrix->tensor.shape[0], columns = matrix->tensor.shape[1];
    if (rows == 1 || columns == 1)
        return tosa_reshape(program, matrix, TOSA_DIMS(columns, rows));
    return add(program, TOSA_TRANSPOSE, OPERANDS(matrix), matrix->tensor.dtype,
               TOSA_DIMS(columns, rows));
}

tosa_value *tosa_slice(tosa_program *program, tosa_value *x, int dim, int64_t start, int64_t size)
{
    if (size == x->tensor.shape[dim])
        return x;
    ops_tensor result = x->tensor;
    result.shape[dim] = size;
    int64_t starts[OPS_MAX_RANK] = {};
    starts[dim] = start;

    ops_ints dims = {result.shape, result.rank};
    tosa_value *from = add_shape(program, (ops_ints){starts, result.rank});
    return add(program, TOSA_SLICE, OPERANDS(x, from, add_shape(program, dims)), result.dtype,
               dims);
}

tosa_value *tosa_pad(tosa_program *program, tosa_value *matrix, int64_t before, int64_t after,
                     double fill)
{
    if (before == 0 && after == 0)
        return matrix;
    ops_dtype dtype = matrix->tensor.dtype;
    const int64_t *shape = matrix->tensor.shape;
    tosa_value *padding = add_shape(program, TOSA_DIMS(0, 0, before, after));
    return add(program, TOSA_PAD, OPERANDS(matrix, padding, add_number(program, dtype, fill)),
               dtype, TOSA_DIMS(shape[0], before + shape[1] + after));
}

/* Adds an operator whose first `count` operands broadcast. */
static tosa_value *add_elementwise(tosa_program *program, tosa_op op, tosa_value *const *operands,
                                   int count, ops_dtype dtype)
{
    ops_tensor result = operands[0]->tensor;
    for (int i = 1; i < count; i++)
        for (int dim = 0; dim < result.rank; dim++)
            result.shape[dim] = ops_max(result.shape[dim], operands[i]->tensor.shape[dim]);
    return add(program, op, operands, dtype, (ops_ints){result.shape, result.rank});
}

tosa_value *tosa_binary(tosa_program *program, tosa_op op, tosa_value *a, tosa_value *b)
{
    tosa_value *shift = op == TOSA_MUL ? add_number(program, OPS_INT8, 0) : nullptr;
    ops_dtype dtype = op == TOSA_EQUAL || op == TOSA_GREATER ? OPS_BOOL : a->tensor.dtype;
    return add_elementwise(program, op, OPERANDS(a, b, shift), 2, dtype);
}

tosa_value *tosa_select(tosa_program *program, tosa_value *condition, tosa_value *a, tosa_value *b)
{
    return add_elementwise(program, TOSA_SELECT, OPERANDS(condition, a, b), 3, a->tensor.dtype);
}

tosa_value *tosa_gather(tosa_program *program, tosa_value *values, tosa_value *indices)
{
    const int64_t *shape = values->tensor.shape;
    return add(program, TOSA_GATHER, OPERANDS(values, indices), values->tensor.dtype,
               TOSA_DIMS(shape[0], indices->tensor.shape[1], shape[2]));
}

tosa_value *tosa_max_pool(tosa_program *program, tosa_value *x, tosa_window window)
{
    int64_t padded = window.before + x->tensor.shape[2] + window.after;
    int64_t count = (padded - window.kernel) / window.stride + 1;
    tosa_value *pooled = add(program, TOSA_MAX_POOL2D, OPERANDS(x), x->tensor.dtype,
                             TOSA_DIMS(1, x->tensor.shape[1], count, x->tensor.shape[3]));
    pooled->window = window;
    return pooled;
}

tosa_value *tosa_recentre(tosa_program *program, tosa_value *x, bool to_unsigned)
{
    enum { SHIFT = 30 }; /* the scale is 2^SHIFT >> SHIFT */
    ops_dtype dtype = x->tensor.dtype;
    double half = dtype == OPS_INT8 ? INT8_MIN : INT16_MIN; /* these bits, read as unsigned */
    tosa_value *multiplier = add_number(program, OPS_INT32, 1 << SHIFT);
    tosa_value *shift = add_number(program, OPS_INT8, SHIFT);
    tosa_value *zero_in = add_number(program, dtype, to_unsigned ? 0 : half);
    tosa_value *zero_out = add_number(program, dtype, to_unsigned ? half : 0);
    tosa_value *result =
        add(program, TOSA_RESCALE, OPERANDS(x, multiplier, shift, zero_in, zero_out), dtype,
            tosa_dims(x));
    result->to_unsigned = to_unsigned;
    return result;
}

tosa_value *tosa_output(tosa_program *program, tosa_value *x)
{
    if (x->is_output || !x->operands[0])
        x = add(program, TOSA_IDENTITY, OPERANDS(x), x->tensor.dtype, tosa_dims(x));
    x->is_output = x->is_needed = true;
    return x;
}

void tosa_prune(tosa_program *program)
{
    for (tosa_value *value = program->last; value; value = value->previous) {
        if (value->is_needed) {
            for (tosa_value **operand = value->operands; *operand; operand++)
                (*operand)->is_needed = true;
            continue;
        }
        *(value->previous ? &value->previous->next : &program->first) = value->next;
        *(value->next ? &value->next->previous : &program->last) = value->previous;
    }
}

void tosa_name_values(tosa_program *program)
{
    int number = 0;
    tosa_for_each (value, program)
        snprintf(value->name, sizeof value->name, "v%d", number++);
}
