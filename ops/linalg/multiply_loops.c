#include "ops/linalg/multiply_loops.h"

#include <string.h>

#include "ops/core/copy_loops.h"
#include "ops/core/loop_hints.h"
#include "ops/linalg/fused.h"

/* A tile of the result takes three quarters of the vector registers. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define TILE_VECTORS 4
#define EACH_TILE_WIDTH(X, rows) X(rows, 1) X(rows, 2) X(rows, 3) X(rows, 4)
#else
#define TILE_VECTORS 2
#define EACH_TILE_WIDTH(X, rows) X(rows, 1) X(rows, 2)
#endif
#define EACH_TILE_SHAPE(X) \
    EACH_TILE_WIDTH(X, 1)  \
    EACH_TILE_WIDTH(X, 2)  \
    EACH_TILE_WIDTH(X, 3) EACH_TILE_WIDTH(X, 4) EACH_TILE_WIDTH(X, 5) EACH_TILE_WIDTH(X, 6)

enum {
    TILE_ROWS = 6,
    BAND_DEPTH = 256,        /* terms that are summed before they are added to the result */
    PACKED_BYTES = 64 << 10, /* of b, which stay in the second-level cache */
    STREAMED_ROWS = 2,
    STREAMED_COLUMNS = 1024,
    DOT_BYTES = 64, /* a dot product has a partial sum for each element of so many */
    DOTS_ABREAST = 4,
};

#define NAMED(name) OPS_JOIN(name, TYPE)

#define TYPE float
#include "ops/linalg/multiply_loops.inc"
#define TYPE double
#include "ops/linalg/multiply_loops.inc"
#define TYPE uint32_t
#include "ops/linalg/multiply_loops.inc"
#define TYPE uint64_t
#include "ops/linalg/multiply_loops.inc"

const ops_multiply_table OPS_LOOPS(ops_multiply_loops) = {{
    [OPS_FLOAT32] = {by_tiles_float, by_dots_float},
    [OPS_FLOAT64] = {by_tiles_double, by_dots_double},
    [OPS_INT32] = {by_tiles_uint32_t, by_dots_uint32_t},
    [OPS_INT64] = {by_tiles_uint64_t, by_dots_uint64_t},
}};
