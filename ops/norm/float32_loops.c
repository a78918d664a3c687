#define REAL_BITS 32
#define TABLE ops_float32_norms
#include "ops/norm/real_loops.h"
