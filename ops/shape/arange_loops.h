#pragma once

#include <stdint.h>

#include "ops/core/isa.h"

/* Each writes start + step * i for `count` values of i from `first` on. */
typedef struct {
    void (*reals)(double *to, double start, double step, int64_t first, int count);
    void (*wholes)(int64_t *to, int64_t start, int64_t step, int64_t first, int count);
} ops_count_table;

OPS_DECLARE_LOOPS(ops_count_table, ops_count_loops);
