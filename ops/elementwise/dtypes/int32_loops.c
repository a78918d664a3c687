#include <stdint.h>

typedef int32_t element;
typedef uint32_t wrapping;
typedef double dividing;

#define TABLE ops_int32_loops
#include "ops/elementwise/loop_forms.h"
