/* What the lowering of one op works with. */
#pragma once

#include "ops/core/dtype.h"
#include "server/drivers/arm/lower/lower.h"

typedef struct {
    lowering *graph;
    tosa_program *tosa;
    const ops_node *node;
    const ops_call *call;
    driver_error *error;
    tosa_value *outputs[OPS_MAX_NAMED_OUTPUTS]; /* for the op to set; any shape, row-major */
} lower_node;

/* Each sees no empty tensor. */
bool lower_gather(lower_node *node);
bool lower_index_select(lower_node *node);
bool lower_max_pool1d(lower_node *node);
bool lower_stablehlo_gather(lower_node *node);
bool lower_where(lower_node *node);

/* ---- Arguments, by the names in the op table ---- */

int lower_arg_index(const lower_node *node, const char *name);
const ops_value *lower_arg(const lower_node *node, const char *name);

/* A tensor argument, promoted to `dtype`. */
tosa_value *lower_operand(lower_node *node, const char *name, ops_dtype dtype);

/* An integer argument in the target's counting dtype. */
tosa_value *lower_positions(lower_node *node, const char *name, bool will_be_clamped);

/* Whether anything reads this output. */
bool lower_is_wanted(const lower_node *node, int output);

/* ---- Dtypes and shapes ---- */

/* The TOSA dtype that holds values of `dtype`. uint8 and uint16 keep their bits in the signed
 * dtype of that width; uint32 and the 64-bit integers are held in int32, if they fit. */
ops_dtype lower_carrier(ops_dtype dtype);

/* The shape under which a program takes or gives `tensor`: its own, or flat if TOSA or VGF has no
 * such rank. */
ops_tensor lower_boundary(const ops_tensor *tensor);

/* `x` carries values of `from`; the result carries them as `to`. */
tosa_value *lower_convert(tosa_program *tosa, tosa_value *x, ops_dtype from, ops_dtype to);

/* Sets the `tensor.data` of a source's value from the slot's `data`. */
bool lower_carry(const lowering *lowered, const lower_source *source, void *data, ops_arena *arena,
                 driver_error *error);
