#include "ops/linalg/linalg_loops.h"

/* A tile of the result that stays in registers, and how much of b is packed for it at a time. */
enum { TILE_ROWS = 4, TILE_VECTORS = 2, PANEL_DEPTH = 128 };

#define NAMED(name) OPS_JOIN(name, TYPE)

#define TYPE float
#include "ops/linalg/linalg_loops.inc"
#define TYPE double
#include "ops/linalg/linalg_loops.inc"
/* Unsigned, so that overflow wraps. */
#define TYPE uint32_t
#include "ops/linalg/linalg_loops.inc"
#define TYPE uint64_t
#include "ops/linalg/linalg_loops.inc"

/* Large float32 products go to oneDNN, so the tiled loop is not needed for them. */
const ops_linalg_loops OPS_LOOPS(ops_linalg) = {
    {multiply_by_element_float, gather_float, scatter_add_float},
    {multiply_double, gather_double, scatter_add_double},
    {multiply_uint32_t, gather_uint32_t, scatter_add_uint32_t},
    {multiply_uint64_t, gather_uint64_t, scatter_add_uint64_t},
};
