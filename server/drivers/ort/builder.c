#include "server/drivers/ort/builder.h"

#include <stdio.h>
#include <string.h>

#include "ops/core/tensor.h"

enum { NAME_SIZE = 16 };

bool onnx_check(onnx_builder *builder, ort_status *status)
{
    builder->failed |= !ort_check(status, builder->error);
    return !builder->failed;
}

void *onnx_allocate(onnx_builder *builder, size_t count, size_t size)
{
    void *memory = builder->failed ? nullptr : ops_arena_zeroed(builder->arena, count, size);
    if (!memory && !builder->failed)
        builder->failed = !driver_fail(builder->error, DRIVER_FAILED, "out of memory");
    return memory;
}

static const char *new_name(onnx_builder *builder)
{
    char *name = onnx_allocate(builder, 1, NAME_SIZE);
    if (name)
        snprintf(name, NAME_SIZE, "v%d", builder->name_count++);
    return name ? name : "";
}

const char *onnx_add(onnx_builder *builder, const onnx_node *node)
{
    const char *outputs[] = {new_name(builder), node->second_output ? new_name(builder) : nullptr};
    if (node->second_output)
        *node->second_output = outputs[1];
    size_t input_count = 0, attribute_count = 0;
    while (node->inputs[input_count])
        input_count++;

    ort_attribute *attributes[ONNX_MAX_ATTRIBUTES] = {};
    for (const onnx_attribute *given = node->attributes; given->name && !builder->failed; given++)
        onnx_check(builder, ort.CreateOpAttr(
                                given->name, given->values, given->count ? given->count : 1,
                                given->count ? ORT_INTS : ORT_INT, &attributes[attribute_count++]));
    ort_node *made = nullptr;
    if (!builder->failed &&
        onnx_check(builder, ort.CreateNode(node->op, "", outputs[0], node->inputs, input_count,
                                           outputs, node->second_output ? 2 : 1, attributes,
                                           attribute_count, &made)) &&
        !onnx_check(builder, ort.AddNodeToGraph(builder->graph, made)))
        ort.ReleaseNode(made);
    /* The runtime clears the entries that it takes. */
    for (size_t i = 0; i < attribute_count; i++)
        ort.ReleaseOpAttr(attributes[i]);
    return outputs[0];
}

const char *onnx_constant(onnx_builder *builder, const ops_tensor *tensor)
{
    const char *name = new_name(builder);
    ort_value *value = nullptr;
    void *data;
    if (builder->failed ||
        !onnx_check(builder,
                    ort.CreateTensorAsOrtValue(ort.allocator, tensor->shape, (size_t)tensor->rank,
                                               ort_element_type(tensor->dtype), &value)))
        return name;
    if (onnx_check(builder, ort.GetTensorMutableData(value, &data)))
        memcpy(data, tensor->data, ops_byte_count(tensor));
    if (builder->failed ||
        !onnx_check(builder, ort.AddInitializerToGraph(builder->graph, name, value, false)))
        ort.ReleaseValue(value);
    return name;
}

const char *onnx_ints(onnx_builder *builder, const int64_t *values, int count)
{
    ops_tensor tensor = ops_tensor_of(OPS_INT64, 1, &(int64_t){count}, (void *)values);
    return onnx_constant(builder, &tensor);
}

const char *onnx_cast(onnx_builder *builder, const char *value, ops_dtype from, ops_dtype to)
{
    return from == to ? value : ONNX(builder, "Cast", {value}, {{"to", {ort_element_type(to)}}});
}

const char *onnx_reshape(onnx_builder *builder, const char *value, const int64_t *shape, int rank)
{
    return ONNX(builder, "Reshape", {value, onnx_ints(builder, shape, rank)});
}

static ort_port *make_port(onnx_builder *builder, const char *name, const ops_tensor *tensor)
{
    ort_shape *shape = nullptr;
    ort_type *type = nullptr;
    ort_port *port = nullptr;
    if (onnx_check(builder, ort.CreateTensorTypeAndShapeInfo(&shape)) &&
        onnx_check(builder, ort.SetTensorElementType(shape, ort_element_type(tensor->dtype))) &&
        onnx_check(builder, ort.SetDimensions(shape, tensor->shape, (size_t)tensor->rank)) &&
        onnx_check(builder, ort.CreateTensorTypeInfo(shape, &type)))
        onnx_check(builder, ort.CreateValueInfo(name, type, &port));
    ort.ReleaseTypeInfo(type);
    ort.ReleaseTensorTypeAndShapeInfo(shape);
    return port;
}

void onnx_set_ports(onnx_builder *builder, bool are_inputs, ort_names names,
                    const ops_tensor *const *tensors, int count)
{
    ort_port **ports = onnx_allocate(builder, (size_t)count, sizeof *ports);
    for (int i = 0; !builder->failed && i < count; i++)
        ports[i] = make_port(builder, names[i], tensors[i]);
    if (!builder->failed &&
        onnx_check(builder, (are_inputs ? ort.SetGraphInputs : ort.SetGraphOutputs)(
                                builder->graph, ports, (size_t)count)))
        return;
    for (int i = 0; ports && i < count; i++)
        ort.ReleaseValueInfo(ports[i]);
}
