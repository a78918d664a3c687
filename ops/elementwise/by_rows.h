/* Float arithmetic where one input holds a single value for each row, as in x - mean. The value
 * goes to the loop as a constant, where ops_map would first copy it out to the row's length.
 * Likewise where a whole row is repeated a few times, and is read where it lies. */
#pragma once

#include "ops/elementwise/loops.h"

typedef struct {
    const ops_mapping *mapping;
    ops_map_fn *fn;
    int varying, constant; /* which operand is which; `constant` is 0 if both vary */
    ops_walk rows;
    ops_axis row;
    ops_axis repeats; /* if both vary: the next axis out, which `rows` then lacks */
} ops_by_rows;

/* False if the mapping of `loop` is not of this kind. */
bool ops_plan_by_rows(ops_by_rows *plan, const ops_mapping *mapping, ops_loop loop);
bool ops_map_by_rows(ops_call *call, const ops_by_rows *plan);
