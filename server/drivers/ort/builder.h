/* An ONNX graph in the making, through the runtime's model editor. */
#pragma once

#include "server/drivers/ort/runtime.h"

enum { ONNX_OPSET = 18, ONNX_MAX_INPUTS = 5, ONNX_MAX_ATTRIBUTES = 4 };

/* After a failure every step does nothing, so a lowering needs no checks of its own. */
typedef struct {
    ort_graph *graph;
    ops_arena *arena;
    driver_error *error;
    int name_count;
    bool failed;
} onnx_builder;

typedef struct {
    const char *name;
    int64_t values[2];
    int count; /* of a list; 0 for one integer */
} onnx_attribute;

/* Each array ends at its first entry without a name. */
typedef struct {
    const char *op;
    const char *inputs[ONNX_MAX_INPUTS + 1];
    onnx_attribute attributes[ONNX_MAX_ATTRIBUTES + 1];
    const char **second_output; /* where to put its name, if it is wanted */
} onnx_node;

/* Each of these gives the name of the new value. */
const char *onnx_add(onnx_builder *builder, const onnx_node *node);
const char *onnx_constant(onnx_builder *builder, const ops_tensor *tensor);
const char *onnx_ints(onnx_builder *builder, const int64_t *values, int count);
const char *onnx_cast(onnx_builder *builder, const char *value, ops_dtype from, ops_dtype to);
const char *onnx_reshape(onnx_builder *builder, const char *value, const int64_t *shape, int rank);

#define ONNX(builder, ...) onnx_add(builder, &(onnx_node){__VA_ARGS__})

/* Declares the graph's inputs or its outputs. */
void onnx_set_ports(onnx_builder *builder, bool are_inputs, ort_names names,
                    const ops_tensor *const *tensors, int count);

/* Records a status, and returns whether the builder is still sound. */
bool onnx_check(onnx_builder *builder, ort_status *status);

/* Zeroed memory, or nullptr after a failure. */
void *onnx_allocate(onnx_builder *builder, size_t count, size_t size);
