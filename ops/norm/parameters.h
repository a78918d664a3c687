/* The weights, biases and statistics that normalisations take beside their input. */
#pragma once

#include "ops/core/kernel.h"

#define OPS_NORM_PARAMETER(name) {name, OPS_ARG_TENSOR, .optional = true, .dtypes = OPS_FLOATS}

/* Checks those of arguments `first` to `last` that are given, and has them read as the input is
 * computed. They hold a value for each element of `shape`, which `source` names. */
bool ops_check_norm_parameters(ops_call *call, int first, int last, ops_ints shape,
                               const char *source);

/* The same for parameters with a value for each channel, which is dim 1 of the input. */
bool ops_check_channel_parameters(ops_call *call, int first, int last);

/* Element `index` of a parameter, or `fallback` if it is left out. */
static inline double ops_parameter_at(const ops_value *parameter, int64_t index, double fallback)
{
    if (!parameter->given)
        return fallback;
    const void *data = parameter->tensor->data;
    return parameter->tensor->dtype == OPS_FLOAT32 ? ((const float *)data)[index]
                                                   : ((const double *)data)[index];
}

/* A scale and a shift for each of some channels, as float32 or float64. */
typedef struct {
    void *scales, *shifts;
    ops_dtype dtype;
} ops_affine;

/* Sets entry `index` to give (x - mean) * scale + bias. */
static inline void ops_set_affine(const ops_affine *affine, int64_t index, double mean,
                                  double scale, double bias)
{
    if (affine->dtype == OPS_FLOAT32) {
        ((float *)affine->scales)[index] = (float)scale;
        ((float *)affine->shifts)[index] = (float)(bias - mean * (float)scale);
    } else {
        ((double *)affine->scales)[index] = scale;
        ((double *)affine->shifts)[index] = bias - mean * scale;
    }
}
