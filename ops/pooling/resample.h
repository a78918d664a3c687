/* Resampling the dims after the first two of the first argument, which may be channels-last. */
#pragma once

#include "ops/core/kernel.h"

enum { OPS_RESAMPLED_DIMS = 3, OPS_MOST_TAPS = 4 };

/* The input entries that one output entry is made from, along one dim. */
typedef struct {
    int64_t index[OPS_MOST_TAPS];
    double weight[OPS_MOST_TAPS];
} ops_blend;

typedef struct ops_resampling ops_resampling;

typedef struct {
    int64_t from, to; /* the sizes */
    int taps;         /* 1, 2 or 4; with 1 the weight is unused */
    double scale;     /* for `blend` to use */
} ops_resampled_dim;

struct ops_resampling {
    /* Depth, height and width; the first two have at most OPS_MOST_TAPS together. */
    ops_resampled_dim dims[OPS_RESAMPLED_DIMS];
    bool copies; /* every dim has one tap, so any dtype will do */
    ops_blend (*blend)(const ops_call *call, const ops_resampled_dim *dim, int64_t index);
};

/* For `infer`, and then `run`. */
bool ops_add_resampled(ops_call *call, const ops_resampling *resampling);
bool ops_run_resampling(ops_call *call, const ops_resampling *resampling);
