/* A kit for drivers written in C: fill a `driver` and return driver_main(&it) from main.
 *
 * The kit speaks the protocol of docs/drivers.md, checks each graph, keeps compiled programs, and
 * points file descriptor 1 at standard error, so vendor code may print what it likes. One message
 * is handled at a time. If a callback hangs, the server kills the driver's process group.
 *
 * What a driver may count on:
 * - Every shape is known: ops_plan_call and ops_plan_tensor never give nullptr. Inputs, constants
 *   and results are row-major; the strides of other tensors are the CPU's, and mean nothing here.
 * - Constant slots have their data. Input slots have none until `run`. When the server only asks
 *   what is supported, it passes weights off as inputs.
 * - Indices were checked (ops_op.check_data), except those that the op itself clamps.
 * - A `picked` argument is never a Python scalar: the server sends a rank-0 tensor of the result's
 *   dtype. Other operands may be constants with `is_scalar`.
 * - quantize=int8 is the server's work. A driver just sees int8 tensors.
 * - Each of the graph's outputs is a distinct computed slot. A node's unused outputs are
 *   OPS_NO_SLOT or past its `output_count`.
 * - $TMPDIR is the driver's own, and is removed when the driver ends, however it ends. */
#pragma once

#include <limits.h>

#include "ops/graph/graph.h"

enum { DRIVER_MAX_TOOLS = 8, DRIVER_MAX_FIGURES = 8 };

typedef struct {
    const char *name, *version;
} driver_tool;

typedef struct {
    const char *name;   /* lower-case letters, digits and "-._" */
    const char *device; /* what computes the values, in words */
    bool emulated;      /* false only if that is accelerator hardware */
    const char
        *missing; /* nullptr if it can run; otherwise what to install. `supports` still works */
    /* Each nullptr, or words ending in nullptr. With "256", "NAME-256" names this backend too. */
    const char *const *variants, *const *memory_modes;
    driver_tool tools[DRIVER_MAX_TOOLS + 1]; /* ending at the first without a name */
    const void *own;                         /* for the driver */
} driver_backend;

/* A graph for a backend. From `compile` on, it lasts as long as its program. */
typedef struct {
    const driver_backend *backend;
    const char *variant, *memory_mode; /* one of the backend's, or nullptr for its default */
    const ops_plan *plan;
    ops_arena *arena; /* lasts as long as the job; not for use in `run` */
} driver_job;

typedef struct {
    const char *format; /* such as "tosa"; nullptr if there is no artifact to hand out */
    const void *artifact;
    size_t artifact_size;
    struct {
        bool given;
        int64_t cycles, sram_bytes;
        double seconds;
        struct {
            const char *name;
            int64_t value;
        } more[DRIVER_MAX_FIGURES + 1]; /* ending at the first without a name */
    } estimate;
    void *state; /* for the driver */
} driver_program;

typedef struct {
    void *const *inputs; /* the data of each input slot, indexed by slot */
    ops_result *results; /* as the plan's, each with a buffer to fill */
    ops_arena *arena;    /* lasts for this run */
} driver_run;

typedef enum {
    DRIVER_FAILED,      /* something broke: the request gets a 502 */
    DRIVER_CANNOT,      /* the device or its compiler cannot do it: the next backend is tried */
    DRIVER_NOT_LOWERED, /* the same, but the gap is this driver's, and the reply says so */
} driver_cause;

typedef struct {
    driver_cause cause;
    char detail[800];
} driver_error;

/* Fills `error` and returns false. */
[[gnu::cold, gnu::format(printf, 3, 4)]] bool driver_fail(driver_error *error, driver_cause cause,
                                                          const char *format, ...);

typedef struct {
    /* Called once. Gives the backends, which last for good, and how many there are. */
    int (*describe)(const driver_backend **backends);
    /* Whether the backend takes one node, by rules alone: quick, and with no tool. */
    bool (*supports)(const driver_job *job, int node, driver_error *error);
    /* Optional. Called once `supports` has passed every node, on a backend that can run. It may
     * still refuse, as `run` may; the server then offers the nodes one by one. */
    bool (*compile)(const driver_job *job, driver_program *program, driver_error *error);
    bool (*run)(const driver_job *job, const driver_program *program, const driver_run *run,
                driver_error *error);
    /* Optional: frees what a successful `compile` took from outside the job's arena. */
    void (*release)(driver_program *program);
} driver;

/* Serves until standard input ends. Returns the exit status. */
int driver_main(const driver *callbacks);

/* Returned by value: use `.text` within the same expression. */
typedef struct {
    char text[PATH_MAX];
} driver_path;

/* The first match of a glob pattern under the installed NPU tools, or "" if there is none. They are
 * in $OPSERVE_NPU_DIR, or else in "npu" beside the program. */
driver_path driver_tool_path(const char *pattern);

/* The same under the site-packages of the Python environment there. */
driver_path driver_package_path(const char *pattern);
