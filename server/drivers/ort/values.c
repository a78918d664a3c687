#include "server/drivers/ort/values.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ops/core/dtype.h"
#include "ops/core/map.h"
#include "ops/core/tensor.h"

enum { BLOCK = 256 };

typedef struct {
    ops_dtype dtype;
    const char *why;
} narrowing;

static bool has_op(const ops_graph *graph, const char *name)
{
    for (int i = 0; i < graph->node_count; i++)
        if (strcmp(graph->nodes[i].op->name, name) == 0)
            return true;
    return false;
}

/* The narrowest dtype that values may pass through. */
static narrowing narrowest(const driver_job *job, ops_dtype dtype)
{
    const ort_target *target = job->backend->own;
    bool is_float = ops_dtype_in(dtype, OPS_FLOATS), is_wide = ops_dtype_size(dtype) >= 4;
    if (target->hardware == ORT_NPU && is_float)
        return (narrowing){OPS_FLOAT16,
                           "an NPU computes in it; send float16, or ask for quantize=int8"};
    if (target->is_vendors && dtype == OPS_FLOAT64)
        return (narrowing){OPS_FLOAT32, "vendors' providers compute in it"};
    if (!is_float && is_wide && has_op(job->plan->graph, "max_pool1d"))
        return (narrowing){OPS_FLOAT32, "ONNX has no MaxPool of wide integers"};
    if (!is_float && is_wide && target->is_vendors)
        return (narrowing){OPS_INT32, "vendors' providers compute in it"};
    if (dtype == OPS_UINT64 && has_op(job->plan->graph, "stablehlo_gather"))
        return (narrowing){OPS_INT64, "ONNX has no wider index"};
    return (narrowing){dtype};
}

static bool survives(const void *data, ops_dtype dtype, int64_t count, ops_dtype through)
{
    uint64_t narrow[BLOCK], back[BLOCK];
    double before[BLOCK], after[BLOCK];
    ops_cast(narrow, through, data, dtype, count);
    ops_cast(back, dtype, narrow, through, count);
    ops_cast(before, OPS_FLOAT64, data, dtype, count);
    ops_cast(after, OPS_FLOAT64, narrow, through, count);
    bool same = ops_dtype_in(dtype, OPS_FLOATS) ||
                memcmp(back, data, (size_t)count * ops_dtype_size(dtype)) == 0;
    for (int i = 0; i < count; i++)
        same &= before[i] == after[i] || isnan(before[i]);
    return same;
}

/* Providers start a maximum from the lowest finite value, skip NaN, and order zeros as they like.
 */
static bool pools_alike(const void *data, ops_dtype dtype, int64_t count)
{
    double values[BLOCK], lowest = dtype == OPS_FLOAT64 ? -DBL_MAX : -FLT_MAX;
    ops_cast(values, OPS_FLOAT64, data, dtype, count);
    bool alike = true;
    for (int i = 0; i < count; i++)
        alike &= values[i] > lowest &&
                 (values[i] == 0 ? !signbit(values[i]) : fabs(values[i]) >= FLT_MIN);
    return alike;
}

bool ort_check_values(const driver_job *job, const ops_tensor *tensor, driver_error *error)
{
    ops_dtype dtype = tensor->dtype;
    narrowing through = narrowest(job, dtype);
    bool is_pooled = ops_dtype_in(dtype, OPS_FLOATS) && has_op(job->plan->graph, "max_pool1d");
    int64_t total = through.dtype != dtype || is_pooled ? ops_element_count(tensor) : 0;
    for (int64_t at = 0; at < total; at += BLOCK) {
        const char *data = (const char *)tensor->data + (size_t)at * ops_dtype_size(dtype);
        int64_t count = ops_min(BLOCK, total - at);
        if (through.dtype != dtype && !survives(data, dtype, count, through.dtype))
            return driver_fail(error, DRIVER_CANNOT, "a value of %s would change in %s, and %s",
                               ops_dtype_name(dtype), ops_dtype_name(through.dtype), through.why);
        if (is_pooled && !pools_alike(data, dtype, count))
            return driver_fail(
                error, DRIVER_CANNOT,
                "the data has NaN, -0, -Infinity, the lowest float or a subnormal, which "
                "ONNX's MaxPool does not order as PyTorch does");
    }
    return true;
}
