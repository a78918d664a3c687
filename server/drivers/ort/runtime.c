#include "server/drivers/ort/runtime.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { GET_MODEL_EDITOR_API = 291, LOG_FATAL_ERRORS = 4 };

typedef void (*const *function_table)(void);

typedef struct {
    function_table (*get_api)(uint32_t version);
    const char *(*get_version)(void);
} api_base;

ort_runtime ort;

static bool bind_functions(const api_base *base, driver_error *error)
{
    ort.version = base->get_version();
    function_table api = base->get_api(ORT_API_VERSION);
    function_table editor = api ? ((function_table (*)(void))api[GET_MODEL_EDITOR_API])() : nullptr;
    if (!editor)
        return driver_fail(error, DRIVER_FAILED,
                           "ONNX Runtime %s will not do: it takes a full build of 1.%d or later",
                           ort.version, ORT_API_VERSION);
#define FUNCTION(table, place, result, name, ...) ort.name = (result (*)(__VA_ARGS__))table[place];
#include "server/drivers/ort/runtime.def"
#undef FUNCTION
    return true;
}

bool ort_load(const char *path, driver_error *error)
{
    setenv("ORT_DISABLE_TELEMETRY", "1", true);
    void *library = dlopen(path, RTLD_NOW);
    const api_base *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : nullptr;
    if (!get_base)
        return driver_fail(error, DRIVER_FAILED, "ONNX Runtime cannot be loaded: %s", dlerror());
    return bind_functions(get_base(), error) &&
           ort_check(ort.CreateEnv(LOG_FATAL_ERRORS, "opserve", &ort.env), error) &&
           ort_check(ort.CreateCpuMemoryInfo(0, 0, &ort.memory), error) &&
           ort_check(ort.GetAllocatorWithDefaultOptions(&ort.allocator), error);
}

bool ort_check(ort_status *status, driver_error *error)
{
    if (!status)
        return true;
    driver_fail(error, DRIVER_FAILED, "%s", ort.GetErrorMessage(status));
    ort.ReleaseStatus(status);
    return false;
}

int ort_element_type(ops_dtype dtype)
{
    static const int types[OPS_DTYPE_COUNT] = {
        [OPS_FLOAT32] = 1,   [OPS_UINT8] = 2,    [OPS_INT8] = 3,    [OPS_UINT16] = 4,
        [OPS_INT16] = 5,     [OPS_INT32] = 6,    [OPS_INT64] = 7,   [OPS_BOOL] = 9,
        [OPS_FLOAT16] = 10,  [OPS_FLOAT64] = 11, [OPS_UINT32] = 12, [OPS_UINT64] = 13,
        [OPS_BFLOAT16] = 16,
    };
    return types[dtype];
}
