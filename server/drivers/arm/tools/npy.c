/* Tensors as NumPy files, version 1.0, which is how Arm's tools take and give them. */
#include <inttypes.h>
#include <string.h>

#include "server/drivers/arm/tools/tool.h"

typedef struct {
    char magic[8];
    uint16_t header_size;
} npy_prefix;

#define NPY_MAGIC {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0}

static const char *const descriptions[OPS_DTYPE_COUNT] = {
    [OPS_BOOL] = "|b1",    [OPS_INT8] = "|i1",     [OPS_INT16] = "<i2",   [OPS_INT32] = "<i4",
    [OPS_FLOAT16] = "<f2", [OPS_BFLOAT16] = "<V2", [OPS_FLOAT32] = "<f4",
};

static FILE *open_value(const tool_folder *folder, const tosa_value *value, const char *mode)
{
    char name[sizeof value->name + sizeof ".npy"];
    snprintf(name, sizeof name, "%s.npy", value->name);
    return tool_open(folder, name, mode);
}

static bool write_value(const tool_folder *folder, const tosa_value *value)
{
    enum { DATA_OFFSET = 128 }; /* the reference model reads no longer header, and any shape fits */
    static const npy_prefix prefix = {NPY_MAGIC, DATA_OFFSET - sizeof prefix};
    const ops_tensor *tensor = &value->tensor;
    FILE *file = open_value(folder, value, "w");
    if (!file)
        return false;

    fwrite(&prefix, sizeof prefix, 1, file);
    int used = fprintf(file, "{'descr': '%s', 'fortran_order': False, 'shape': (",
                       descriptions[tensor->dtype]);
    for (int dim = 0; dim < tensor->rank; dim++)
        used += fprintf(file, "%s%" PRId64, dim ? ", " : "", tensor->shape[dim]);
    fprintf(file, "%-*s\n", prefix.header_size - used - 1, tensor->rank == 1 ? ",), }" : "), }");
    fwrite(tensor->data, 1, ops_byte_count(tensor), file);
    return tool_close(folder, file);
}

static bool read_value(const tool_folder *folder, const tosa_value *value)
{
    FILE *file = open_value(folder, value, "r");
    if (!file)
        return false;
    npy_prefix prefix;
    size_t size = ops_byte_count(&value->tensor);
    bool is_whole = fread(&prefix, sizeof prefix, 1, file) == 1 &&
                    memcmp(prefix.magic, (char[])NPY_MAGIC, sizeof prefix.magic) == 0 &&
                    fseek(file, prefix.header_size, SEEK_CUR) == 0 &&
                    fread(value->tensor.data, 1, size, file) == size && fgetc(file) == EOF;
    return tool_close(folder, file) &&
           (is_whole || driver_fail(folder->error, DRIVER_FAILED,
                                    "the tool's output is not a NumPy file of %zu bytes", size));
}

bool tool_write_tensors(const tool_folder *folder, tosa_ports values)
{
    for (int i = 0; i < values.count; i++)
        if (!write_value(folder, values.at[i]))
            return false;
    return true;
}

bool tool_read_tensors(const tool_folder *folder, tosa_ports values)
{
    for (int i = 0; i < values.count; i++)
        if (!read_value(folder, values.at[i]))
            return false;
    return true;
}
