/* The elementwise loops, for ops and for kernels that fuse one in:
 *
 *     ops_find_loop(OPS_LOOP_gelu, OPS_FLOAT32)(row, (const void *[]){row}, count, constants);
 *
 * A loop's `params` are OPS_LOOP_CONSTANTS values of its dtype, never nullptr. Its output may be
 * exactly one of its inputs. It is false only on an integer division by zero. */
#pragma once

#include "ops/core/isa.h"
#include "ops/core/map.h"

enum { OPS_LOOP_CONSTANTS = 3, OPS_LOOP_INPUTS = OPS_MAX_OPERANDS - 1 };

typedef enum {
#define LOOP(name, ...) OPS_LOOP_##name,
#include "ops/elementwise/loops.def"
#undef LOOP
    OPS_LOOP_COUNT
} ops_loop;

/* The dtype whose loops compute on `dtype`: itself, or the next wider one that has loops. */
ops_dtype ops_loop_dtype(ops_dtype dtype);

/* `dtype` is one that ops_loop_dtype gives, and loops.def has the loop for its kind. */
ops_map_fn *ops_find_loop(ops_loop loop, ops_dtype dtype);

/* The few loops that read and write float16 or bfloat16 themselves; nullptr for the rest. */
ops_map_fn *ops_find_half_loop(ops_loop loop, ops_dtype dtype);

/* For `opaque` in real.h. */
extern const float ops_opaque_zero;

typedef struct {
    ops_map_fn *at[OPS_LOOP_COUNT];
} ops_loop_table;

OPS_DECLARE_LOOPS(ops_loop_table, ops_uint8_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_int8_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_int16_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_int32_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_int64_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_uint64_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_float16_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_bfloat16_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_float32_loops);
OPS_DECLARE_LOOPS(ops_loop_table, ops_float64_loops);
