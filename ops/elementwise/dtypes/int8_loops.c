#include <stdint.h>

typedef int8_t element;
typedef uint32_t wrapping;
typedef float dividing;

#define TABLE ops_int8_loops
#include "ops/elementwise/loop_forms.h"
