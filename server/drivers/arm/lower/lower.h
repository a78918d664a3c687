/* Graphs of ops as TOSA programs. */
#pragma once

#include "server/drivers/arm/target.h"

/* A slot whose data comes from outside the program: an input or a constant. */
typedef struct lower_source {
    int slot;
    const char *op, *arg; /* what reads it, for messages */
    ops_dtype dtype; /* what it is read as; only at rank 0 may this differ from the slot's own */
    bool saturates;  /* it is clamped, so a value past int32 may as well be int32's nearest */
    tosa_value *value;
    struct lower_source *next;
} lower_source;

typedef struct {
    tosa_program tosa;
    const ops_plan *plan;
    const arm_target *target;
    lower_source *sources; /* in the order of their slots */
    tosa_value **computed; /* by slot; nullptr while one node is being judged alone */
} lowering;

/* Whether the target takes one node. Reads no data. */
bool lower_check_node(const ops_plan *plan, int node, const arm_target *target,
                      driver_error *error);

/* Lowers a graph whose every node has passed, or gives nullptr. The program's inputs are in the
 * order of their slots, and its outputs in that of the results. */
lowering *lower_graph(const ops_plan *plan, const arm_target *target, ops_arena *arena,
                      driver_error *error);

/* Sets the `tensor.data` of the program's inputs and outputs for one run. */
bool lower_bind(lowering *lowered, const driver_run *run, driver_error *error);

/* After that run, brings the outputs into its results. */
void lower_collect(const lowering *lowered, const driver_run *run);
