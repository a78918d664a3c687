/* A product or convolution with constant weights, as an op of an optimised graph. It packs its
 * weights beforehand, and can do the add and the activation that follow it in the same step. */
#pragma once

#include "ops/elementwise/elementwise.h"
#include "ops/linalg/packer.h"

typedef struct {
    ops_op op; /* the plain op's arguments, then `residual` */
    const struct ops_fusible *kind;
    ops_packer *packer;
    int weight_arg, residual_arg;
    ops_map_fn *activation; /* or nullptr */
    float constants[OPS_LOOP_CONSTANTS];
    int64_t finishing_cost;
} ops_fusion;

/* Each takes an inferred call, and is false if that is not of its kind. */

/* The argument `weight_arg` must then be a dense constant. */
bool ops_start_fusion(ops_fusion *fusion, const ops_call *call, ops_packer *packer);

/* A sum of two tensors of one shape. The caller passes the other one as `residual_arg`. */
bool ops_fuse_residual(ops_fusion *fusion, const ops_call *call);

/* Any elementwise op of one tensor. */
bool ops_fuse_activation(ops_fusion *fusion, const ops_call *call);
