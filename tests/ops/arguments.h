/* Writing a call in one line: CALL("cat", LIST(a, b), ops_int(1)). */
#pragma once

#include "tests/support/tensors.h"

#define CALL(name, ...) ((ops_call){ops_find(name), {__VA_ARGS__}})
#define LIST(...)                                            \
    OPS_VALUE(tensors, {(const ops_tensor *[]){__VA_ARGS__}, \
                        OPS_LENGTH(((const ops_tensor *[]){__VA_ARGS__}))})
#define WHOLE(value) OPS_VALUE(scalar, {OPS_INT64, .integer = (value)})
#define REAL(value) OPS_VALUE(scalar, {OPS_FLOAT64, .real = (value)})
