/* A faster plan for a graph that will run many times. */
#pragma once

#include "ops/graph/graph.h"
#include "ops/linalg/packer.h"

typedef struct {
    ops_graph graph;
    ops_plan plan;
    int *origins; /* for each node, the one of the plain graph that it reports errors as */
} ops_optimized;

/* Folds what does not depend on the inputs' data, fuses nodes, and prepares them. The result has
 * the plain plan's slots and results, and refers to it. Once this has succeeded, release it with
 * ops_plan_release before clearing the arena. */
bool ops_optimize(ops_optimized *optimized, const ops_plan *plain, ops_packer *packer,
                  ops_arena *arena, ops_error *error);

bool ops_run_optimized(const ops_optimized *optimized, const ops_graph_run *run, ops_error *error);
