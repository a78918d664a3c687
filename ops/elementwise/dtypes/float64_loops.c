#define REAL_BITS 64
#define TABLE ops_float64_loops
#include "ops/elementwise/loop_forms.h"
