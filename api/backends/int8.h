/* Per-tensor affine int8, with the arithmetic of PyTorch's MinMaxObserver and quantize_per_tensor.
 */
#pragma once

#include "ops/opserve.h"

/* Starts zeroed, so it always includes 0. */
typedef struct {
    float lowest, highest;
} api_range;

typedef struct {
    float scale;
    int zero_point;
} api_affine;

/* Widens the range to hold a row-major tensor of any dtype. False, with the row-major position of
 * the first, if a value is not a finite float32. */
bool api_widen_range(api_range *range, const ops_tensor *tensor, int64_t *position);

api_affine api_affine_for(api_range range);

void api_quantize(int8_t *to, const ops_tensor *from, api_affine affine);

/* Values that would overflow `to`'s float dtype become its largest. */
void api_dequantize(const ops_tensor *to, const int8_t *from, api_affine affine);
