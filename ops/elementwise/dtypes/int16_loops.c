#include <stdint.h>

typedef int16_t element;
typedef uint32_t wrapping;
typedef float dividing;

#define TABLE ops_int16_loops
#include "ops/elementwise/loop_forms.h"
