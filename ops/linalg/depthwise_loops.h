#pragma once

#include "ops/core/kernel.h"

/* A weighted sum of shifted copies of one plane of float32. */
typedef struct {
    const float *weights;
    const int64_t *shifts; /* in elements */
    int64_t taps;
    float bias;
} ops_stencil;

/* The floats past the end of each buffer that the loop may use. */
enum { OPS_STENCIL_SLACK = 128 };

typedef struct {
    void (*apply)(float *to, const float *from, int64_t count, const ops_stencil *stencil);
} ops_stencil_table;

OPS_DECLARE_LOOPS(ops_stencil_table, ops_stencil_loops);
