/* A TOSA 1.0 program in memory, and the functions that add operators to it.
 *
 * Building costs time by the operator, never by the element, and accepts sizes that TOSA does not,
 * so a program can be built just to be judged. If memory runs out, `failed` is set and the
 * functions go on returning values that are safe to pass on: check once, at the end. */
#pragma once

#include "ops/core/arena.h"
#include "ops/core/tensor.h"

/* The limits of level 8K. */
enum { TOSA_MAX_RANK = 6, TOSA_MAX_KERNEL = 8192, TOSA_MAX_STRIDE = 8192 };
#define TOSA_MAX_BYTES INT32_MAX

/* Numbered as in the schema. */
typedef enum {
    TOSA_INPUT = 0, /* no operator: the program's caller gives the value */
    TOSA_MAX_POOL2D = 8,
    TOSA_ADD = 15,
    TOSA_LOGICAL_XOR = 25,
    TOSA_MAXIMUM = 26,
    TOSA_MINIMUM = 27,
    TOSA_MUL = 28,
    TOSA_SELECT = 45,
    TOSA_EQUAL = 46,
    TOSA_GREATER = 47,
    TOSA_PAD = 56,
    TOSA_RESHAPE = 57,
    TOSA_SLICE = 59,
    TOSA_TRANSPOSE = 61,
    TOSA_GATHER = 62,
    TOSA_CAST = 65,
    TOSA_RESCALE = 66,
    TOSA_CONST = 67,
    TOSA_IDENTITY = 68,
    TOSA_CONST_SHAPE = 75,
} tosa_op;

enum { TOSA_MAX_OPERANDS = 5, TOSA_MAX_ATTRIBUTES = 5 };

/* Windows along the width of a MAX_POOL2D. */
typedef struct {
    int64_t kernel, stride, before, after;
} tosa_window;

/* Element i is first + i * step; if that is negative and there is a period, modulo the period. */
typedef struct {
    double first;
    int64_t step, period;
} tosa_series;

/* An operator and its one result. */
typedef struct tosa_value {
    tosa_op op;
    struct tosa_value *operands[TOSA_MAX_OPERANDS + 1]; /* ending in nullptr */
    ops_tensor tensor; /* for a CONST_SHAPE, its `shape` is the value */
    union {
        tosa_window window; /* MAX_POOL2D */
        tosa_series series; /* a CONST without `tensor.data` */
        bool to_unsigned;   /* RESCALE */
    };
    char name[16];
    bool is_output, is_needed;
    struct tosa_value *previous, *next;
} tosa_value;

typedef struct {
    tosa_value **at;
    int count;
} tosa_ports;

/* Starts as `{.arena = ...}`. */
typedef struct {
    ops_arena *arena;
    tosa_value *first, *last;
    tosa_ports inputs, outputs; /* for the caller to list, before the program is written */
    int count;
    bool failed;
    tosa_value spare; /* stands for every value that there was no memory for */
} tosa_program;

#define tosa_for_each(value, program) \
    for (tosa_value *value = (program)->first; value; value = value->next)

#define TOSA_DIMS(...) (ops_int_list(__VA_ARGS__).ints)

static inline ops_ints tosa_dims(const tosa_value *value)
{
    return (ops_ints){value->tensor.shape, value->tensor.rank};
}

/* `op` is TOSA_INPUT, or TOSA_CONST with `tensor.data` to be set before the program is written. */
tosa_value *tosa_source(tosa_program *program, tosa_op op, ops_dtype dtype, ops_ints dims);
tosa_value *tosa_constant(tosa_program *program, ops_dtype dtype, ops_ints dims,
                          tosa_series series);
/* One number, with the dtype and rank of `like`. */
tosa_value *tosa_scalar(tosa_program *program, const tosa_value *like, double number);

/* These add nothing if the result would be `x` itself. */
tosa_value *tosa_cast(tosa_program *program, tosa_value *x, ops_dtype dtype);
tosa_value *tosa_reshape(tosa_program *program, tosa_value *x, ops_ints dims);
tosa_value *tosa_transpose(tosa_program *program, tosa_value *matrix);
tosa_value *tosa_slice(tosa_program *program, tosa_value *x, int dim, int64_t start, int64_t size);
tosa_value *tosa_pad(tosa_program *program, tosa_value *matrix, int64_t before, int64_t after,
                     double fill);

/* Operands have one rank, and broadcast. */
tosa_value *tosa_binary(tosa_program *program, tosa_op op, tosa_value *a, tosa_value *b);
tosa_value *tosa_select(tosa_program *program, tosa_value *condition, tosa_value *a, tosa_value *b);

/* [N, K, C] at [N, W] gives [N, W, C]. */
tosa_value *tosa_gather(tosa_program *program, tosa_value *values, tosa_value *indices);
/* `x` is [1, H, W, C], and the windows cover it exactly. */
tosa_value *tosa_max_pool(tosa_program *program, tosa_value *x, tosa_window window);
/* Moves int8 or int16 by half its range, from unsigned to signed or back, which keeps the order. */
tosa_value *tosa_recentre(tosa_program *program, tosa_value *x, bool to_unsigned);

/* Gives the value that is the output: `x`, or a copy if `x` cannot be one. */
tosa_value *tosa_output(tosa_program *program, tosa_value *x);

/* Drops every value that no output needs. */
void tosa_prune(tosa_program *program);

/* Needed only for a program that will be written. */
void tosa_name_values(tosa_program *program);

typedef struct {
    const void *at;
    size_t size;
} tosa_bytes;

/* The size of the program as a .tosa file. */
size_t tosa_file_size(const tosa_program *program);
/* That file, in the program's arena; `at` is nullptr if there is no memory for it. */
tosa_bytes tosa_file(const tosa_program *program);
