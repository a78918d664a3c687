/* The shortest decimal that reads back as a given float, for any float. */
#pragma once

#include "ops/opserve.h"

/* The value is (`head` + `last` / 10) * 10^`exponent`. Zeros at its end are not written. */
typedef struct {
    uint64_t head;
    unsigned last;
    int exponent;
} api_digits;

/* For the bits of a finite, positive float32 or float64. The `head` has 16 digits. */
api_digits api_shortest_digits(uint64_t bits, ops_dtype dtype);
