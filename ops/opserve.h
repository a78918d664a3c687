/* libopserve: tensor kernels that give PyTorch's answers.
 *
 * Name an op, give its arguments in PyTorch's order, and run it into a buffer that you own:
 *
 *     ops_call call = {ops_find("gather"), {ops_input(&x), ops_int(1), ops_input(&index)}};
 *     if (!ops_run(&call, &out, 1))
 *         puts(call.error.detail);
 *
 * Nothing here aborts or prints. Separate calls may run on separate threads. */
#ifndef OPSERVE_H
#define OPSERVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define OPS_VERSION "0.1.0"

enum { OPS_MAX_RANK = 16, OPS_MAX_ARGS = 12, OPS_MAX_NAMED_OUTPUTS = 4, OPS_MAX_OUTPUTS = 256 };

/* ---- Errors ---- */

typedef enum {
    OPS_OK,
    OPS_MISSING_ARGUMENT,
    OPS_INVALID_ARGUMENT,
    OPS_INVALID_DTYPE,
    OPS_INVALID_SHAPE,
    OPS_INDEX_OUT_OF_RANGE,
    OPS_VALUE_OUT_OF_RANGE,
    OPS_OUT_MISMATCH, /* the result does not fit the caller's buffer */
    OPS_TOO_LARGE,    /* past a limit, however idle the machine */
    OPS_NO_MEMORY,    /* may succeed later */
    OPS_DEADLINE,
    OPS_UNAVAILABLE, /* a library that the op needs is missing or failed */
} ops_status;

typedef struct {
    ops_status status;
    const char *arg;  /* the argument at fault, or NULL */
    int node;         /* in a graph, the node at fault; otherwise -1 */
    char detail[400]; /* the value and the rule that it breaks */
} ops_error;

/* ---- Dtypes and tensors ---- */

typedef enum {
    OPS_BOOL, /* one byte, 0 or 1 */
    OPS_UINT8,
    OPS_INT8,
    OPS_UINT16,
    OPS_INT16,
    OPS_UINT32,
    OPS_INT32,
    OPS_UINT64,
    OPS_INT64,
    OPS_FLOAT16,
    OPS_BFLOAT16,
    OPS_FLOAT32,
    OPS_FLOAT64,
    OPS_DTYPE_COUNT,
} ops_dtype;

typedef uint32_t ops_dtype_set; /* bit `dtype` is set for each member */

const char *ops_dtype_name(ops_dtype dtype);

static inline size_t ops_dtype_size(ops_dtype dtype)
{
    static const uint8_t sizes[OPS_DTYPE_COUNT] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
    return sizes[dtype];
}

typedef struct {
    void *data; /* aligned to the element size; NULL is fine while only shapes are checked */
    ops_dtype dtype;
    bool is_scalar; /* a rank-0 bool, int64 or float64 that promotes as a Python number does */
    int rank;
    int64_t shape[OPS_MAX_RANK];
    int64_t strides[OPS_MAX_RANK]; /* in elements; never negative, 0 to repeat */
} ops_tensor;

/* A row-major tensor over `data`. */
ops_tensor ops_tensor_of(ops_dtype dtype, int rank, const int64_t *shape, void *data);
int64_t ops_element_count(const ops_tensor *tensor);

/* ---- Argument values ---- */

typedef struct {
    const int64_t *at;
    int count;
} ops_ints;

typedef struct {
    const double *at;
    int count;
} ops_reals;

typedef struct {
    const ops_tensor *const *at; /* NULL marks a gap */
    int count;
} ops_tensors;

/* A Python number: `dtype` is OPS_BOOL or OPS_INT64 with `integer`, or OPS_FLOAT64 with `real`. */
typedef struct {
    ops_dtype dtype;
    union {
        int64_t integer;
        double real;
    };
} ops_scalar;

typedef enum {
    OPS_ARG_TENSOR,
    OPS_ARG_OPERAND, /* a tensor, which may be a scalar (`is_scalar`) */
    OPS_ARG_TENSORS,
    OPS_ARG_INT,
    OPS_ARG_REAL,
    OPS_ARG_SCALAR,
    OPS_ARG_FLAG,
    OPS_ARG_CHOICE,
    OPS_ARG_DTYPE,
    OPS_ARG_INTS,
    OPS_ARG_REALS,
} ops_arg_kind;

/* The argument's kind says which member holds it. A zeroed value is one left out. */
typedef struct {
    bool given;
    union {
        const ops_tensor *tensor;
        ops_tensors tensors;
        int64_t integer;
        double real;
        ops_scalar scalar;
        bool flag;
        int choice; /* an index into the argument's `choices` */
        ops_dtype dtype;
        ops_ints ints;
        ops_reals reals;
    };
} ops_value;

#define OPS_VALUE(member, ...) ((ops_value){.given = true, .member = __VA_ARGS__})
#define ops_input(tensor_) OPS_VALUE(tensor, (tensor_))
#define ops_int(value) OPS_VALUE(integer, (value))
#define ops_real(value) OPS_VALUE(real, (value))
#define ops_flag(value) OPS_VALUE(flag, (value))
#define ops_int_list(...)                            \
    OPS_VALUE(ints, {(const int64_t[]){__VA_ARGS__}, \
                     sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})

/* ---- The op table ---- */

typedef struct {
    const char *name;
    ops_arg_kind kind;
    bool optional;              /* may be left out; it is then `fallback`, if that is given */
    ops_value fallback;         /* the default */
    ops_dtype_set dtypes;       /* tensor kinds: what is allowed */
    bool any_dtype_if_empty;    /* an empty tensor is exempt from `dtypes` */
    bool picked;                /* the first output's values are copies of this input's */
    const char *const *choices; /* the words of a choice, or that an int list may be; then NULL */
} ops_arg;

/* An int list that is its argument's `index`th word has this as its one element. */
#define OPS_WORD(index) (INT64_MIN + (index))

typedef struct ops_call ops_call;

typedef struct {
    const char *name;
    const char *summary;            /* one sentence */
    const char *example;            /* a JSON request that runs */
    ops_arg args[OPS_MAX_ARGS + 1]; /* in PyTorch's order, ending at the first without a name */
    const char *outputs[OPS_MAX_NAMED_OUTPUTS + 1]; /* a call makes a leading part of these */
    bool outputs_are_list;                          /* named `outputs[0]` + ".0", ".1", ... */
    bool takes_strides; /* otherwise strided inputs are copied to row-major for `run` */
    const void *family; /* what sets this op apart from others that share its functions */

    /* Checks the arguments and declares outputs, scratch and cost. Reads no tensor data. */
    bool (*infer)(ops_call *call);
    /* Fills the outputs. NULL if they are always views. */
    bool (*run)(ops_call *call);
    /* Optional: makes the checks of tensor data that `run` would, for work done elsewhere. */
    bool (*check_data)(ops_call *call);
    /* Optional: keeps in `prepared` what can be made once from shapes and constant inputs. */
    bool (*prepare)(ops_call *call);
    void (*release)(void *prepared);
} ops_op;

int ops_count(void);
const ops_op *ops_at(int index);
const ops_op *ops_find(const char *name); /* NULL if there is none */

/* ---- Running an op ---- */

typedef struct {
    ops_tensor tensor;
    ops_dtype computed_as; /* the dtype that `run` writes, converted afterwards if it differs */
    bool is_view;          /* of the first argument, starting `view_offset` elements in */
    int64_t view_offset;
    uint32_t bounded_dims; /* a bit for each size that is an upper bound until `run` settles it */
} ops_output;

struct ops_call {
    /* Set by the caller. */
    const ops_op *op;
    ops_value args[OPS_MAX_ARGS];
    int64_t deadline;    /* CLOCK_MONOTONIC nanoseconds, or 0 for none */
    bool free_layout;    /* outputs may stay views, or be dense in another order than row-major */
    ops_output *outputs; /* for ops_infer: room for OPS_MAX_OUTPUTS */
    void *scratch;       /* for ops_execute: `scratch_size` bytes, aligned to 64 */

    /* Set by ops_infer. */
    int output_count;
    int threads;  /* the most that `run` uses */
    int64_t cost; /* roughly, nanoseconds on one core */
    size_t scratch_size;
    size_t kernel_scratch_size;    /* the leading part of the scratch, which is the op's own */
    uint8_t read_as[OPS_MAX_ARGS]; /* 1 + the row-major dtype that `run` wants an input in, or 0 */
    void *prepared;

    ops_error error;
};

typedef enum {
    OPS_STATIC,  /* the result must have the buffer's shape */
    OPS_BOUND,   /* the same rank, and no more elements */
    OPS_UNBOUND, /* any shape: `tensor.data` is NULL or from malloc, and is replaced if too small */
} ops_dynamism;

typedef struct {
    ops_tensor tensor; /* row-major; takes the result's shape */
    ops_dynamism dynamism;
    size_t capacity; /* in bytes; 0 stands for the size of `tensor` */
} ops_buffer;

/* Checks and runs a call, one buffer for each output. Buffers must not overlap inputs. */
bool ops_run(ops_call *call, ops_buffer *buffers, int buffer_count);

/* The two halves of ops_run, for callers that own all memory: between them, set `scratch` and
 * each output's `tensor.data`. Without `free_layout` every output is written row-major, whatever
 * strides a view has. */
bool ops_infer(ops_call *call);
bool ops_execute(ops_call *call);

/* The threads that all calls share; 1 until set. Set it before any call is made. */
void ops_set_threads(int count);

/* The instruction set in use: the best that the CPU has, capped by OPSERVE_ISA. */
const char *ops_isa_name(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
