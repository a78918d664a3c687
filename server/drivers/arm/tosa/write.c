/* A program as a .tosa file. Each enum of fields follows a table of the TOSA schema. */
#include "ops/core/map.h"
#include "server/drivers/arm/tosa/flatbuffer.h"
#include "server/drivers/arm/tosa/tosa.h"

enum { PROPAGATE_NAN = 1, SINGLE_ROUND = 1 };

static const int32_t dtype_codes[OPS_DTYPE_COUNT] = {
    [OPS_BOOL] = 1,    [OPS_INT8] = 3,    [OPS_INT16] = 4,    [OPS_INT32] = 5,
    [OPS_FLOAT32] = 7, [OPS_FLOAT16] = 8, [OPS_BFLOAT16] = 9,
};

static void write_ints(flatbuffer *file, flatbuffer_link from, ops_ints ints)
{
    int32_t narrow[OPS_MAX_RANK];
    for (int i = 0; i < ints.count; i++)
        narrow[i] = (int32_t)ints.at[i];
    flatbuffer_vector(file, from, narrow, ints.count, sizeof *narrow);
}

static void write_pool_attribute(flatbuffer *file, flatbuffer_link from, tosa_window window)
{
    enum { KERNEL, STRIDE, PAD, NAN_MODE, FIELDS };
    flatbuffer_link table =
        flatbuffer_table(file, from, (int32_t[FIELDS]){[NAN_MODE] = PROPAGATE_NAN}, FIELDS);
    write_ints(file, flatbuffer_nth(table, KERNEL), TOSA_DIMS(1, window.kernel));
    write_ints(file, flatbuffer_nth(table, STRIDE), TOSA_DIMS(1, window.stride));
    write_ints(file, flatbuffer_nth(table, PAD), TOSA_DIMS(0, 0, window.before, window.after));
}

static void write_rescale_attribute(flatbuffer *file, flatbuffer_link from, bool to_unsigned)
{
    enum { SCALE32, ROUNDING_MODE, PER_CHANNEL, INPUT_UNSIGNED, OUTPUT_UNSIGNED, FIELDS };
    const int32_t fields[FIELDS] = {[SCALE32] = true,
                                    [ROUNDING_MODE] = SINGLE_ROUND,
                                    [INPUT_UNSIGNED] = !to_unsigned,
                                    [OUTPUT_UNSIGNED] = to_unsigned};
    flatbuffer_table(file, from, fields, FIELDS);
}

static void write_attribute(flatbuffer *file, flatbuffer_link from, const tosa_value *value)
{
    switch (value->op) {
    case TOSA_MAX_POOL2D:
        write_pool_attribute(file, from, value->window);
        break;
    case TOSA_RESCALE:
        write_rescale_attribute(file, from, value->to_unsigned);
        break;
    case TOSA_TRANSPOSE:
        write_ints(file, flatbuffer_table(file, from, nullptr, 1), TOSA_DIMS(1, 0));
        break;
    case TOSA_MAXIMUM:
    case TOSA_MINIMUM:
        flatbuffer_table(file, from, &(int32_t){PROPAGATE_NAN}, 1);
        break;
    default:
        flatbuffer_table(file, from, nullptr, 0);
    }
}

static void write_name(flatbuffer *file, flatbuffer_link from, const tosa_value *value)
{
    flatbuffer_string(file, from, value->name);
}

static void write_names(flatbuffer *file, flatbuffer_link from, tosa_ports values)
{
    flatbuffer_link links = flatbuffer_links(file, from, values.count);
    for (int i = 0; i < values.count; i++)
        write_name(file, flatbuffer_nth(links, i), values.at[i]);
}

static void write_operator(flatbuffer *file, flatbuffer_link from, const tosa_value *value)
{
    enum { OP, ATTRIBUTE_TYPE, ATTRIBUTE, INPUTS, OUTPUTS, FIELDS };
    flatbuffer_link table = flatbuffer_table(
        file, from, (int32_t[FIELDS]){[OP] = value->op, [ATTRIBUTE_TYPE] = value->op}, FIELDS);
    write_attribute(file, flatbuffer_nth(table, ATTRIBUTE), value);

    tosa_ports operands = {(tosa_value **)value->operands};
    while (operands.at[operands.count])
        operands.count++;
    write_names(file, flatbuffer_nth(table, INPUTS), operands);
    write_name(file, flatbuffer_links(file, flatbuffer_nth(table, OUTPUTS), 1), value);
}

static void fill_series(uint8_t *data, const tosa_value *constant)
{
    const tosa_series *series = &constant->series;
    ops_dtype dtype = constant->tensor.dtype;
    int64_t count = ops_element_count(&constant->tensor);
    for (int64_t i = 0; i < count; i++) {
        double term = series->first + (double)(i * series->step);
        if (term < 0 && series->period)
            term = (double)(series->period - 1 - (-(int64_t)term - 1) % series->period);
        ops_cast(data + i * ops_dtype_size(dtype), dtype, &term, OPS_FLOAT64, 1);
    }
}

static void write_tensor(flatbuffer *file, flatbuffer_link from, const tosa_value *value)
{
    enum { NAME, SHAPE, TYPE, DATA, FIELDS };
    const ops_tensor *tensor = &value->tensor;
    bool has_data = value->op == TOSA_CONST;
    flatbuffer_link table =
        flatbuffer_table(file, from, (int32_t[FIELDS]){[TYPE] = dtype_codes[tensor->dtype]},
                         has_data ? FIELDS : DATA);
    write_name(file, flatbuffer_nth(table, NAME), value);
    write_ints(file, flatbuffer_nth(table, SHAPE), tosa_dims(value));
    if (!has_data)
        return;
    flatbuffer_link data = flatbuffer_vector(file, flatbuffer_nth(table, DATA), tensor->data,
                                             ops_byte_count(tensor), 1);
    if (file->bytes && !tensor->data)
        fill_series(file->bytes + data.at, value);
}

static void write_shape(flatbuffer *file, flatbuffer_link from, const tosa_value *value)
{
    enum { NAME, RANK, DATA, FIELDS };
    ops_ints dims = tosa_dims(value);
    flatbuffer_link table =
        flatbuffer_table(file, from, (int32_t[FIELDS]){[RANK] = dims.count}, FIELDS);
    write_name(file, flatbuffer_nth(table, NAME), value);
    flatbuffer_vector(file, flatbuffer_nth(table, DATA), dims.at, dims.count * sizeof *dims.at, 1);
}

typedef void value_writer(flatbuffer *file, flatbuffer_link from, const tosa_value *value);

/* Lists the values whose op is `op`, or else those whose op is not. */
static void write_values(flatbuffer *file, flatbuffer_link from, const tosa_program *program,
                         value_writer *writer, tosa_op op, bool equal)
{
    size_t count = 0;
    tosa_for_each (value, program)
        count += (value->op == op) == equal;
    flatbuffer_link links = flatbuffer_links(file, from, count);
    count = 0;
    tosa_for_each (value, program)
        if ((value->op == op) == equal)
            writer(file, flatbuffer_nth(links, count++), value);
}

static void write_block(flatbuffer *file, flatbuffer_link from, const tosa_program *program)
{
    enum { NAME, OPERATORS, TENSORS, INPUTS, OUTPUTS, SHAPES, FIELDS };
    flatbuffer_link table = flatbuffer_table(file, from, nullptr, FIELDS);
    flatbuffer_string(file, flatbuffer_nth(table, NAME), "main");
    write_values(file, flatbuffer_nth(table, OPERATORS), program, write_operator, TOSA_INPUT,
                 false);
    write_values(file, flatbuffer_nth(table, TENSORS), program, write_tensor, TOSA_CONST_SHAPE,
                 false);
    write_names(file, flatbuffer_nth(table, INPUTS), program->inputs);
    write_names(file, flatbuffer_nth(table, OUTPUTS), program->outputs);
    write_values(file, flatbuffer_nth(table, SHAPES), program, write_shape, TOSA_CONST_SHAPE, true);
}

static void write_region(flatbuffer *file, flatbuffer_link from, const tosa_program *program)
{
    enum { NAME, BLOCKS, FIELDS };
    flatbuffer_link table = flatbuffer_table(file, from, nullptr, FIELDS);
    flatbuffer_string(file, flatbuffer_nth(table, NAME), "main");
    write_block(file, flatbuffer_links(file, flatbuffer_nth(table, BLOCKS), 1), program);
}

static void write_graph(flatbuffer *file, const tosa_program *program)
{
    enum { VERSION, REGIONS, FIELDS };
    static const int32_t version[] = {1, 0, 0, false}; /* major, minor, patch, draft */
    flatbuffer_link table = flatbuffer_table(file, flatbuffer_begin(file, "TOSA"), nullptr, FIELDS);
    flatbuffer_table(file, flatbuffer_nth(table, VERSION), version, OPS_LENGTH(version));
    write_region(file, flatbuffer_links(file, flatbuffer_nth(table, REGIONS), 1), program);
}

size_t tosa_file_size(const tosa_program *program)
{
    flatbuffer file = {};
    write_graph(&file, program);
    return file.size;
}

tosa_bytes tosa_file(const tosa_program *program)
{
    flatbuffer file = {ops_arena_zeroed(program->arena, tosa_file_size(program), 1)};
    if (file.bytes)
        write_graph(&file, program);
    return (tosa_bytes){file.bytes, file.size};
}
