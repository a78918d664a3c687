#include "api/backends/compare.h"

#include <math.h>
#include <string.h>

#include "ops/core/dtype.h"
#include "ops/core/map.h"
#include "ops/core/tensor.h"

enum { BLOCK = 256 };

/* Exact where doubles would round both values to the same. */
static double distance_of_64_bits(const void *got, const void *expected, ops_dtype dtype)
{
    uint64_t bias = dtype == OPS_INT64 ? UINT64_C(1) << 63 : 0;
    uint64_t a = *(const uint64_t *)got ^ bias, b = *(const uint64_t *)expected ^ bias;
    return (double)(a > b ? a - b : b - a);
}

static void compare_block(api_comparison *comparison, const char *got, const char *expected,
                          ops_dtype dtype, int64_t count)
{
    double a[BLOCK], b[BLOCK];
    ops_cast(a, OPS_FLOAT64, got, dtype, count);
    ops_cast(b, OPS_FLOAT64, expected, dtype, count);
    size_t size = ops_dtype_size(dtype);
    bool is_exact = comparison->atol == 0 && comparison->rtol == 0;
    for (int i = 0; i < count; i++, got += size, expected += size) {
        if (memcmp(got, expected, size) == 0 || (isnan(a[i]) && isnan(b[i])))
            continue;
        double error = dtype == OPS_INT64 || dtype == OPS_UINT64
                           ? distance_of_64_bits(got, expected, dtype)
                           : fabs(a[i] - b[i]);
        error = isnan(error) ? INFINITY : error;
        comparison->max_abs_error = fmax(comparison->max_abs_error, error);
        comparison->mismatches +=
            is_exact || isinf(error) || error > comparison->atol + comparison->rtol * fabs(b[i]);
    }
}

void api_compare(api_comparison *comparison, const ops_tensor *got, const ops_tensor *expected)
{
    int64_t total = ops_element_count(expected);
    if (!ops_same_shape(got, expected)) {
        comparison->mismatches += ops_max(ops_max(total, ops_element_count(got)), 1);
        comparison->max_abs_error = INFINITY;
        return;
    }
    size_t size = ops_dtype_size(expected->dtype);
    for (int64_t at = 0; at < total; at += BLOCK) {
        const char *a = (const char *)got->data + (size_t)at * size;
        const char *b = (const char *)expected->data + (size_t)at * size;
        int64_t count = ops_min(BLOCK, total - at);
        if (memcmp(a, b, (size_t)count * size) != 0)
            compare_block(comparison, a, b, expected->dtype, count);
    }
}
