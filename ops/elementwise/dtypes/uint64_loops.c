#include <stdint.h>

typedef uint64_t element;
typedef uint64_t wrapping;
typedef uint64_t dividing;

#define TABLE ops_uint64_loops
#include "ops/elementwise/loop_forms.h"
