#include <stdint.h>

typedef uint8_t element;
typedef uint32_t wrapping;
typedef float dividing;

#define TABLE ops_uint8_loops
#include "ops/elementwise/loop_forms.h"
