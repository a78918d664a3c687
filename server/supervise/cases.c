#include "server/supervise/cases.h"

#include <stdlib.h>
#include <string.h>

#include "ops/core/dtype.h"
#include "ops/core/error.h"
#include "ops/core/tensor.h"

enum { MAX_RANK = 4, MAX_SIZE = 6 };

typedef struct {
    FILE *out;
    ops_dtype dtype;
    unsigned short state[3];
} generator;

static int64_t between(generator *source, int64_t lowest, int64_t highest)
{
    return lowest + nrand48(source->state) % (highest - lowest + 1);
}

static ops_tensor random_shape(generator *source, int rank)
{
    ops_tensor tensor = {.rank = rank};
    for (int i = 0; i < rank; i++)
        tensor.shape[i] = between(source, 1, MAX_SIZE);
    return tensor;
}

static void open_tensor(generator *source, const char *name, ops_dtype dtype,
                        const ops_tensor *shape)
{
    fprintf(source->out, "\"%s\": {\"dtype\": \"%s\", \"shape\": %s, \"data\": [", name,
            ops_dtype_name(dtype), ops_shape_text(shape).text);
}

static void write_integers(generator *source, const char *name, ops_dtype dtype,
                           const ops_tensor *shape, int64_t lowest, int64_t highest)
{
    open_tensor(source, name, dtype, shape);
    for (int64_t i = 0; i < ops_element_count(shape); i++)
        fprintf(source->out, "%s%lld", i ? "," : "", (long long)between(source, lowest, highest));
    fputs("]}", source->out);
}

/* They use all of the dtype's bits, so that a device that narrows them is found out. */
static void write_values(generator *source, const char *name, const ops_tensor *shape)
{
    ops_dtype dtype = source->dtype;
    if (!ops_dtype_in(dtype, OPS_FLOATS) && dtype != OPS_INT64 && dtype != OPS_INT32) {
        write_integers(source, name, dtype, shape, ops_dtype_min(dtype),
                       (int64_t)ops_dtype_max(dtype));
        return;
    }
    open_tensor(source, name, dtype, shape);
    for (int64_t i = 0; i < ops_element_count(shape); i++) {
        double unit = 2 * erand48(source->state) - 1;
        fputs(i ? "," : "", source->out);
        if (ops_dtype_in(dtype, OPS_FLOATS))
            fprintf(source->out, "%.17g", 100 * unit);
        else
            fprintf(source->out, "%lld", (long long)(unit * (double)(ops_dtype_max(dtype) - 1024)));
    }
    fputs("]}", source->out);
}

static ops_dtype index_dtype(generator *source)
{
    return between(source, 0, 1) ? OPS_INT64 : OPS_INT32;
}

static void write_lookup(generator *source, bool index_is_vector)
{
    ops_tensor input = random_shape(source, (int)between(source, 1, MAX_RANK)), index = input;
    int dim = (int)between(source, 0, input.rank - 1);
    for (int i = 0; i < index.rank; i++)
        index.shape[i] = between(source, 1, i == dim ? MAX_SIZE : input.shape[i]);
    index.rank = index_is_vector ? 1 : index.rank;
    write_values(source, "input", &input);
    fputs(", ", source->out);
    write_integers(source, "index", index_dtype(source), &index, 0, input.shape[dim] - 1);
    fprintf(source->out, "}, \"params\": {\"dim\": %d", dim);
}

static void write_gather(generator *source)
{
    write_lookup(source, false);
}

static void write_index_select(generator *source)
{
    write_lookup(source, true);
}

static ops_tensor broadcastable(generator *source, const ops_tensor *whole)
{
    ops_tensor part = {.rank = (int)between(source, 0, whole->rank)};
    for (int i = 0; i < part.rank; i++)
        part.shape[i] = between(source, 0, 3) ? whole->shape[whole->rank - part.rank + i] : 1;
    return part;
}

static void write_where(generator *source)
{
    ops_tensor input = random_shape(source, (int)between(source, 1, MAX_RANK));
    ops_tensor condition = broadcastable(source, &input), other = broadcastable(source, &input);
    write_integers(source, "condition", OPS_BOOL, &condition, 0, 1);
    fputs(", ", source->out);
    write_values(source, "input", &input);
    fputs(", ", source->out);
    write_values(source, "other", &other);
}

static void write_max_pool1d(generator *source)
{
    ops_tensor input = random_shape(source, (int)between(source, 2, 3));
    int kernel = (int)between(source, 1, 4), dilation = between(source, 0, 3) ? 1 : 2;
    int stride = (int)between(source, 1, 3), padding = (int)between(source, 0, kernel / 2);
    input.shape[input.rank - 1] = kernel * dilation + between(source, 0, 20);
    write_values(source, "input", &input);
    fprintf(source->out,
            "}, \"params\": {\"kernel_size\": %d, \"stride\": %d, \"padding\": %d, "
            "\"dilation\": %d, \"ceil_mode\": %s",
            kernel, stride, padding, dilation, between(source, 0, 1) ? "true" : "false");
}

/* Slices of a matrix, some starting outside it. */
static void write_stablehlo_gather(generator *source)
{
    ops_tensor operand = random_shape(source, 2), starts = random_shape(source, 2);
    int height = (int)between(source, 1, operand.shape[0]);
    int width = (int)between(source, 1, operand.shape[1]);
    starts.shape[1] = 2;
    write_values(source, "operand", &operand);
    fputs(", ", source->out);
    write_integers(source, "start_indices", index_dtype(source), &starts, -2, MAX_SIZE + 2);
    fprintf(source->out,
            "}, \"params\": {\"index_vector_dim\": 1, \"start_index_map\": [0, 1], "
            "\"offset_dims\": [1, 2], \"slice_sizes\": [%d, %d]",
            height, width);
}

bool server_write_case(FILE *out, const ops_op *op, ops_dtype dtype, unsigned seed)
{
    static const struct {
        const char *op;
        void (*write)(generator *source);
    } writers[] = {
        {"gather", write_gather},
        {"index_select", write_index_select},
        {"where", write_where},
        {"max_pool1d", write_max_pool1d},
        {"stablehlo_gather", write_stablehlo_gather},
    };
    for (int i = 0; i < OPS_LENGTH(writers); i++) {
        if (strcmp(writers[i].op, op->name) != 0)
            continue;
        generator source = {out, dtype, {(unsigned short)i, (unsigned short)seed, dtype}};
        fputs("{\"inputs\": {", out);
        writers[i].write(&source);
        fputs("}}", out);
        return true;
    }
    return false;
}
