/* What reductions share. The results are cut into tiles, and an op says how to fill one tile by
 * folding the input one or more times. */
#pragma once

#include "ops/core/kernel.h"
#include "ops/elementwise/loops.h"
#include "ops/reduce/loops.h"

/* The input is the first argument of every reduction. */
typedef struct {
    uint32_t dims; /* a bit for each reduced dim */
    bool keepdim;
    bool in_order; /* positions must count through several reduced dims in row-major order */
} ops_reduction;

/* From the arguments `dim` (an int or a list; all dims if left out or empty) and `keepdim`. */
bool ops_read_reduction(ops_call *call, int dim, int keepdim, ops_reduction *reduction);

/* For reductions with no identity: fails if a reduced dim has size 0. */
bool ops_check_not_empty(ops_call *call, const ops_reduction *reduction);

/* Adds an output for each of `dtypes`, with scratch and a cost of `each` for an input element. */
bool ops_add_reduced_outputs(ops_call *call, const ops_reduction *reduction,
                             const ops_dtype *dtypes, int count, double each);

/* Results that are adjacent in the output. */
typedef struct {
    const struct ops_reducer *reducer;
    const ops_call *call;
    const char *data; /* the first result's first element */
    int64_t first, count;
    int64_t length; /* the elements that each result takes in */
} ops_tile;

/* A value for each result of a tile, in whichever dtype a fold totals. */
typedef union {
    double reals[OPS_TILE];
    int64_t integers[OPS_TILE];
} ops_totals;

typedef struct {
    const ops_fold *fold;
    const ops_totals *centers; /* if the fold needs them */
    ops_map_fn *prelude;       /* optional: applied to the elements first */
    const void *constants;     /* the prelude's */
} ops_pass;

typedef bool ops_tile_fn(const ops_tile *tile);

/* The bytes of scratch that ops_reduce needs. */
int64_t ops_reduction_scratch(int64_t elements, int64_t results);

bool ops_reduce(ops_call *call, const ops_reduction *reduction, ops_tile_fn *fn);

/* False once the deadline has passed. */
bool ops_fold_tile(const ops_tile *tile, const ops_pass *pass, ops_totals *totals);

/* Applies an elementwise loop with one constant to float64 totals. */
void ops_map_totals(const ops_tile *tile, ops_totals *totals, ops_loop loop, double constant);

/* Casts totals of `dtype` into the tile's part of an output. */
void ops_store_tile(const ops_tile *tile, int output, const ops_totals *totals, ops_dtype dtype);

/* Copies into an output the elements at these positions along the one reduced dim. */
void ops_store_picked(const ops_tile *tile, int output, const ops_totals *positions);

/* The mean of each result's elements, and the sum of their squared distances from it, as float64.
 * The elements are read as `element`, float32 or float64. */
bool ops_tile_moments(const ops_tile *tile, ops_dtype element, ops_totals *means,
                      ops_totals *squares);
