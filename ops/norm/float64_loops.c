#define REAL_BITS 64
#define TABLE ops_float64_norms
#include "ops/norm/real_loops.h"
