#include "ops/core/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ops/core/dtype.h"

bool ops_error_set(ops_error *error, ops_status status, const char *arg, const char *format, ...)
{
    error->status = status;
    error->arg = arg;
    error->node = -1;
    va_list values;
    va_start(values, format);
    vsnprintf(error->detail, sizeof error->detail, format, values);
    va_end(values);
    return false;
}

/* What does not fit is cut. */
[[gnu::format(printf, 2, 3)]] static void append(ops_text *text, const char *format, ...)
{
    size_t used = strlen(text->text);
    va_list values;
    va_start(values, format);
    vsnprintf(text->text + used, sizeof text->text - used, format, values);
    va_end(values);
}

static ops_text list_text(const int64_t *values, int count, const char *separator)
{
    ops_text text = {"["};
    for (int i = 0; i < count && i <= OPS_MAX_RANK; i++)
        append(&text, "%s%" PRId64, i ? separator : "", values[i]);
    append(&text, count > OPS_MAX_RANK + 1 ? ", ...]" : "]");
    return text;
}

ops_text ops_ints_text(const int64_t *values, int count)
{
    return list_text(values, count, ", ");
}

ops_text ops_shape_text(const ops_tensor *tensor)
{
    return ops_ints_text(tensor->shape, tensor->rank);
}

ops_text ops_dtypes_text(ops_dtype_set dtypes)
{
    ops_text text = {""};
    for (ops_dtype dtype = 0; dtype < OPS_DTYPE_COUNT; dtype++) {
        if (!ops_dtype_in(dtype, dtypes))
            continue;
        bool last = dtypes >> dtype == 1;
        append(&text, "%s%s", !text.text[0] ? "" : last ? " or " : ", ", ops_dtype_name(dtype));
    }
    return text;
}

ops_text ops_position_text(const ops_tensor *tensor, int64_t position)
{
    if (tensor->rank == 0)
        return (ops_text){""};
    int64_t index[OPS_MAX_RANK];
    for (int dim = tensor->rank - 1; dim >= 0; dim--) {
        index[dim] = position % tensor->shape[dim];
        position /= tensor->shape[dim];
    }
    return list_text(index, tensor->rank, ",");
}
