#include <stdint.h>

typedef int64_t element;
typedef uint64_t wrapping;
typedef int64_t dividing;

#define TABLE ops_int64_loops
#include "ops/elementwise/loop_forms.h"
