#define REAL_BITS 32
#define TABLE ops_float32_loops
#include "ops/elementwise/loop_forms.h"
