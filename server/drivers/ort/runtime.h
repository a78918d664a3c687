/* The part of ONNX Runtime's C API that this driver calls.
 *
 * The runtime's wheel has no header, and needs none: the API is a table of functions in which an
 * entry keeps its place and signature for good. So the driver builds with nothing installed. */
#pragma once

#include "server/drivers/common/driver.h"

enum { ORT_API_VERSION = 23 }; /* the first with plugin execution providers */

enum { ORT_CPU, ORT_GPU, ORT_NPU }; /* kinds of hardware */
enum { ORT_INT = 1, ORT_INTS = 2 }; /* kinds of attribute */
enum { ORT_INVALID_GRAPH = 10 };    /* a status code */

typedef struct ort_allocator ort_allocator;
typedef struct ort_attribute ort_attribute;
typedef struct ort_device ort_device; /* a piece of hardware with a provider for it */
typedef struct ort_env ort_env;
typedef struct ort_graph ort_graph;
typedef struct ort_hardware ort_hardware;
typedef struct ort_memory ort_memory;
typedef struct ort_model ort_model;
typedef struct ort_node ort_node;
typedef struct ort_options ort_options;
typedef struct ort_pairs ort_pairs;
typedef struct ort_port ort_port; /* OrtValueInfo */
typedef struct ort_session ort_session;
typedef struct ort_shape ort_shape; /* OrtTensorTypeAndShapeInfo */
typedef struct ort_status ort_status;
typedef struct ort_type ort_type;
typedef struct ort_value ort_value;
typedef const char *const *ort_names;

typedef struct {
#define FUNCTION(table, place, result, name, ...) result (*name)(__VA_ARGS__);
#include "server/drivers/ort/runtime.def"
#undef FUNCTION
    const char *version;
    ort_env *env;
    ort_memory *memory;
    ort_allocator *allocator;
} ort_runtime;

extern ort_runtime ort;

/* Loads the library and fills `ort`. */
bool ort_load(const char *path, driver_error *error);

/* True for no status. Otherwise frees it, and fails with its message. */
bool ort_check(ort_status *status, driver_error *error);

/* ONNX's number for a dtype. */
int ort_element_type(ops_dtype dtype);
