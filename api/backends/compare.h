/* How far results lie from those of a reference. */
#pragma once

#include "ops/opserve.h"

/* Starts with the tolerances, and zeros. With both 0, bits must be equal, except among NaNs. */
typedef struct {
    double atol, rtol;
    int64_t mismatches;
    double max_abs_error; /* infinite if a NaN stands against a number, or shapes differ */
} api_comparison;

/* Adds two row-major tensors of one dtype to the comparison. */
void api_compare(api_comparison *comparison, const ops_tensor *got, const ops_tensor *expected);
