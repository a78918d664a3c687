/* Resampling a row of pixels, and blending whole rows. */
#pragma once

#include "ops/core/dtype.h"
#include "ops/core/isa.h"

/* For each of `count` pixels of `channels` adjacent elements, its taps side by side. */
typedef struct {
    int64_t count, channels;
    int taps;
    const int64_t *offsets; /* in elements */
    const void *weights;    /* of the row's dtype */
    bool doubles;           /* pixel i is a copy of pixel i / 2 */
} ops_row_taps;

typedef void ops_resample_fn(void *to, const void *from, const ops_row_taps *row);

/* The same for OPS_ROWS_ABREAST adjacent rows of one channel and 4 taps, which share their loads.
 */
enum { OPS_ROWS_ABREAST = 4 };
typedef void ops_resample_rows_fn(void *to, const void *from, int64_t from_length,
                                  const ops_row_taps *row);

/* A weighted sum of 2 or 4 rows. */
typedef void ops_blend_fn(void *to, const void *const *rows, const double *weights, int taps,
                          int64_t length);

typedef struct {
    ops_resample_fn *copy[OPS_WIDTH_COUNT];  /* one tap */
    ops_resample_fn *weigh[OPS_DTYPE_COUNT]; /* float32 and float64 */
    ops_resample_rows_fn *weigh_rows[OPS_DTYPE_COUNT];
    ops_blend_fn *blend[OPS_DTYPE_COUNT];
    void (*round_to_bytes)(float *values,
                           int64_t count); /* halves go up, and the rest is clamped */
} ops_resample_table;

OPS_DECLARE_LOOPS(ops_resample_table, ops_resample_loops);
