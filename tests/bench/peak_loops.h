/* Multiply-adds with no loads and no waiting: the floor under products and convolutions. */
#pragma once

#include "ops/core/isa.h"

typedef struct {
    /* Returns how many bytes' worth of lanes were multiplied and added. */
    double (*run)(int rounds);
} bench_peak;

OPS_DECLARE_LOOPS(bench_peak, bench_peak_loops);
