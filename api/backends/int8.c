#include "api/backends/int8.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ops/core/half.h"
#include "ops/core/map.h"
#include "ops/core/tensor.h"

/* Loops of a fixed length are vectorised at -O2. */
enum { BLOCK = 256 };

/* Reads up to a block as float32, with zeros after the last element. Returns how many it read. */
static size_t load_block(float block[BLOCK], const ops_tensor *tensor, int64_t at, int64_t total)
{
    size_t count = (size_t)ops_min(BLOCK, total - at);
    const char *from = (const char *)tensor->data + (size_t)at * ops_dtype_size(tensor->dtype);
    ops_cast(block, OPS_FLOAT32, from, tensor->dtype, (int64_t)count);
    memset(block + count, 0, (BLOCK - count) * sizeof *block);
    return count;
}

/* As integers, the highest float has the largest signed bits and the lowest the largest unsigned,
 * and a NaN outdoes them both. Unlike float comparisons, these vectorise. */
static api_range range_of(const float block[BLOCK])
{
    int32_t highest = 0;
    uint32_t lowest = ops_float_bits(-0.0F);
    for (int i = 0; i < BLOCK; i++) {
        uint32_t bits = ops_float_bits(block[i]);
        highest = (int32_t)bits > highest ? (int32_t)bits : highest;
        lowest = bits > lowest ? bits : lowest;
    }
    return (api_range){ops_float_from_bits(lowest), ops_float_from_bits((uint32_t)highest)};
}

bool api_widen_range(api_range *range, const ops_tensor *tensor, int64_t *position)
{
    float block[BLOCK];
    int64_t total = ops_element_count(tensor);
    for (int64_t at = 0; at < total; at += BLOCK) {
        load_block(block, tensor, at, total);
        api_range found = range_of(block);
        if (!isfinite(found.lowest) || !isfinite(found.highest)) {
            *position = at;
            for (int i = 0; isfinite(block[i]); i++)
                ++*position;
            return false;
        }
        range->lowest = fminf(range->lowest, found.lowest);
        range->highest = fmaxf(range->highest, found.highest);
    }
    return true;
}

static float clamp(float value, float lowest, float highest)
{
    value = value < lowest ? lowest : value;
    return value > highest ? highest : value;
}

/* To nearest even, for magnitudes below 2^22. */
static float round_small(float value)
{
    return value + 0x1.8p23F - 0x1.8p23F;
}

/* PyTorch's observer never goes below FLT_EPSILON, which would turn tiny data into zeros. */
api_affine api_affine_for(api_range range)
{
    float span = range.highest - range.lowest;
    float scale = isinf(span) ? range.highest / 255 - range.lowest / 255 : span / 255;
    scale = span == 0 ? FLT_EPSILON : fmaxf(scale, FLT_MIN);
    float zero_point = INT8_MIN - round_small(range.lowest / scale);
    return (api_affine){scale, (int)clamp(zero_point, INT8_MIN, INT8_MAX)};
}

void api_quantize(int8_t *to, const ops_tensor *from, api_affine affine)
{
    float block[BLOCK], inverse = 1 / affine.scale, zero_point = (float)affine.zero_point;
    int8_t codes[BLOCK];
    int64_t total = ops_element_count(from);
    for (int64_t at = 0; at < total; at += BLOCK) {
        size_t count = load_block(block, from, at, total);
        for (int i = 0; i < BLOCK; i++)
            codes[i] =
                (int8_t)clamp(round_small(block[i] * inverse) + zero_point, INT8_MIN, INT8_MAX);
        memcpy(to + at, codes, count);
    }
}

void api_dequantize(const ops_tensor *to, const int8_t *from, api_affine affine)
{
    float largest = to->dtype == OPS_FLOAT16    ? 0x1.FFCp15F
                    : to->dtype == OPS_BFLOAT16 ? 0x1.FEp127F
                                                : FLT_MAX;
    float block[BLOCK];
    int8_t codes[BLOCK] = {};
    int64_t total = ops_element_count(to);
    for (int64_t at = 0; at < total; at += BLOCK) {
        int64_t count = ops_min(BLOCK, total - at);
        memcpy(codes, from + at, (size_t)count);
        for (int i = 0; i < BLOCK; i++)
            block[i] =
                clamp((float)(codes[i] - affine.zero_point) * affine.scale, -largest, largest);
        ops_cast((char *)to->data + (size_t)at * ops_dtype_size(to->dtype), to->dtype, block,
                 OPS_FLOAT32, count);
    }
}
