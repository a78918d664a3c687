/* Sorting several short lines at once, each in a lane. An element's place is the number of those
 * that come before it, which takes many comparisons but no branch. */
#pragma once

#include "ops/indexing/key_loops.h"

enum { OPS_LINES_ABREAST = 16, OPS_LONGEST_ABREAST = 96 };

typedef struct {
    const char *starts[OPS_LINES_ABREAST];
    ops_dtype dtype;
    int64_t length, stride; /* in elements */
    uint64_t flip;          /* as for ops_key_fn */
} ops_short_lines;

/* The positions of a line's elements, lowest first. Equal ones keep their order. */
typedef uint8_t ops_order[OPS_LONGEST_ABREAST];

typedef struct {
    void (*find)(ops_order *orders, const ops_short_lines *lines);
} ops_order_table;

OPS_DECLARE_LOOPS(ops_order_table, ops_order_loops);
