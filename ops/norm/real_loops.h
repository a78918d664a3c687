/* Defines the ops_norm_loops named TABLE, for `real`. */
#pragma once

#include "ops/core/loop_hints.h"
#include "ops/elementwise/exponential.h"
#include "ops/norm/loops.h"
#include "ops/reduce/row_fold.h"

#define DISTANCE(x, center) ((x) - (center))
#define SHIFTED_EXP(i, in, shift) real_exp_of_negative((in)[i] - (shift))

/* Skips NaN, which softmax meets again in the sum. */
OPS_DEFINE_ROW_FOLD(row_max, real, real, -INFINITY, OPS_ITSELF, OPS_LARGER)
OPS_DEFINE_ROW_FOLD(row_sum, real, double, 0, DISTANCE, OPS_PLUS)
OPS_DEFINE_ROW_FOLD(row_squares, real, double, 0, OPS_SQUARED_DISTANCE, OPS_PLUS)

/* Softmax takes the exponential of this many elements at once, however short its lines are. */
enum { BATCH = OPS_TILE, LONG_ROW = 128 };

[[gnu::noinline]] static void exponentiate(real *out, const real *in, int64_t count, real shift)
{
    OPS_FILL_ABREAST(real, out, count, SHIFTED_EXP, in, shift);
}

/* What each line is finally multiplied by or, for the logarithm, less. */
[[gnu::noinline]] static void finish_sums(real *factors, const double *sums, int64_t count,
                                          bool logs)
{
    if (logs)
        OPS_FOR_EACH (i, count)
            factors[i] = real_log((real)sums[i]);
    else
        OPS_FOR_EACH (i, count)
            factors[i] = 1 / (real)sums[i];
}

static void softmax_batch(real *out, const real *in, int64_t count, int64_t length, bool logs)
{
    double sums[BATCH];
    real spare[BATCH];
    for (int64_t k = 0; k < count; k++) {
        real largest = row_max(in + k * length, length, 0);
        OPS_FOR_EACH (i, length)
            out[k * length + i] = in[k * length + i] - largest;
    }
    memset(sums, 0, (size_t)count * sizeof *sums);
    /* A batch is several whole rows, or one row in several pieces. */
    for (int64_t done = 0; done < length; done += BATCH) {
        int64_t piece = ops_min(BATCH, length - done);
        real *powers = logs ? spare : out + done;
        exponentiate(powers, out + done, count * piece, 0);
        for (int64_t k = 0; k < count; k++)
            sums[k] += row_sum(powers + k * piece, piece, 0);
    }
    finish_sums(spare, sums, count, logs);
    for (int64_t k = 0; k < count; k++, out += length) {
        real factor = spare[k];
        OPS_FOR_EACH (i, length)
            out[i] = logs ? out[i] - factor : out[i] * factor;
    }
}

/* One pass fewer than a batch, for rows that fill enough vectors by themselves. */
static void softmax_long_rows(real *out, const real *in, int64_t count, int64_t length)
{
    real largest = row_max(in, length, 0);
    for (int64_t k = 0; k < count; k++, in += length, out += length) {
        exponentiate(out, in, length, largest);
        real factor = 1 / (real)row_sum(out, length, 0);
        if (k + 1 < count) /* while the division is under way */
            largest = row_max(in + length, length, 0);
        OPS_FOR_EACH (i, length)
            out[i] *= factor;
    }
}

static void softmax_by_rows(real *out, ops_block block, bool logs)
{
    if (!logs && block.length >= LONG_ROW) {
        softmax_long_rows(out, block.data, block.count, block.length);
        return;
    }

    int64_t length = block.length, batch = ops_max(1, BATCH / length);
    for (int64_t k = 0; k < block.count; k += batch)
        softmax_batch(out + k * length, (const real *)block.data + k * length,
                      ops_min(batch, block.count - k), length, logs);
}

static void softmax_by_columns(real *out, ops_block block, bool logs)
{
    const real *in = block.data;
    int64_t count = block.count, stride = block.stride, end = block.length * stride;
    double sums[OPS_TILE];
    real largest[OPS_TILE], spare[BATCH];
    OPS_FOR_EACH (i, count) {
        largest[i] = -INFINITY;
        sums[i] = 0;
    }
    for (int64_t at = 0; at < end; at += stride)
        OPS_FOR_EACH (i, count)
            largest[i] = OPS_LARGER(largest[i], in[at + i]);

    int64_t step = stride == count ? BATCH / count * stride : stride;
    for (int64_t first = 0; first < end; first += step) {
        int64_t span = ops_min(step, end - first);
        real *shifted = out + first, *powers = logs ? spare : shifted;
        for (int64_t at = 0; at < span; at += stride)
            OPS_FOR_EACH (i, count)
                shifted[at + i] = in[first + at + i] - largest[i];
        exponentiate(powers, shifted, span - stride + count, 0);
        for (int64_t at = 0; at < span; at += stride)
            OPS_FOR_EACH (i, count)
                sums[i] += powers[at + i];
    }
    finish_sums(spare, sums, count, logs);
    for (int64_t at = 0; at < end; at += stride)
        OPS_FOR_EACH (i, count)
            out[at + i] = logs ? out[at + i] - spare[i] : out[at + i] * spare[i];
}

#define DEFINE_SOFTMAX(name, way, logs)                         \
    static void name##_##way(void *out, const ops_block *block) \
    {                                                           \
        softmax_by_##way(out, *block, logs);                    \
    }
DEFINE_SOFTMAX(softmax, rows, false)
DEFINE_SOFTMAX(softmax, columns, false)
DEFINE_SOFTMAX(log_softmax, rows, true)
DEFINE_SOFTMAX(log_softmax, columns, true)

/* Summing from the first element makes a constant row's mean exact. */
OPS_INLINE double row_mean(const real *row, int64_t length)
{
    return row[0] + row_sum(row, length, row[0]) / (double)length;
}

static void moments(ops_moments *out, const void *input, int64_t count, int64_t length)
{
    const real *in = input;
    for (int64_t k = 0; k < count; k++)
        out[k].mean = row_mean(in + k * length, length);
    for (int64_t k = 0; k < count; k++)
        out[k].variance = row_squares(in + k * length, length, (real)out[k].mean) / (double)length;
}

OPS_INLINE void normalize_row(real *out, const real *in, int64_t length, real mean, real scale,
                              const ops_row_norm *norm)
{
    const real *weight = norm->weight, *bias = norm->bias;
    if (weight && bias)
        OPS_FOR_EACH (i, length)
            out[i] = (in[i] - mean) * scale * weight[i] + bias[i];
    else if (weight)
        OPS_FOR_EACH (i, length)
            out[i] = (in[i] - mean) * scale * weight[i];
    else if (bias)
        OPS_FOR_EACH (i, length)
            out[i] = (in[i] - mean) * scale + bias[i];
    else
        OPS_FOR_EACH (i, length)
            out[i] = (in[i] - mean) * scale;
}

/* Each step is taken for a few rows before the next, so that their latencies overlap. */
static void normalize_rows(void *output, const void *input, int64_t count, int64_t length,
                           const ops_row_norm *norm)
{
    enum { MOST_ROWS = 16 };
    real means[MOST_ROWS], scales[MOST_ROWS];
    int64_t batch = ops_min(MOST_ROWS, ops_divide_up(BATCH, length));
    for (int64_t first = 0; first < count; first += batch) {
        const real *in = (const real *)input + first * length;
        int64_t rows = ops_min(batch, count - first);
        for (int64_t k = 0; k < rows; k++)
            means[k] = norm->centered ? (real)row_mean(in + k * length, length) : 0;
        for (int64_t k = 0; k < rows; k++)
            scales[k] =
                (real)(row_squares(in + k * length, length, means[k]) / (double)length + norm->eps);
        for (int64_t k = 0; k < rows; k++)
            scales[k] = 1 / sqrt(scales[k]);
        for (int64_t k = 0; k < rows; k++)
            normalize_row((real *)output + (first + k) * length, in + k * length, length, means[k],
                          scales[k], norm);
    }
}

static void scale_rows(void *output, const void *input, int64_t count, int64_t length,
                       const void *scales, const void *shifts)
{
    const real *in = input;
    real *out = output;
    for (int64_t k = 0; k < count; k++, in += length, out += length) {
        real scale = ((const real *)scales)[k], shift = ((const real *)shifts)[k];
        OPS_FOR_EACH (i, length)
            out[i] = in[i] * scale + shift;
    }
}

static void scale_columns(void *output, const void *input, int64_t count, int64_t length,
                          const void *scales, const void *shifts)
{
    const real *in = input, *scale = scales, *shift = shifts;
    real *out = output;
    for (int64_t k = 0; k < count; k++, in += length, out += length)
        OPS_FOR_EACH (i, length)
            out[i] = in[i] * scale[i] + shift[i];
}

const ops_norm_loops OPS_LOOPS(TABLE) = {
    .softmax = {softmax_rows, softmax_columns},
    .log_softmax = {log_softmax_rows, log_softmax_columns},
    .moments = moments,
    .normalize_rows = normalize_rows,
    .scale_rows = scale_rows,
    .scale_columns = scale_columns,
};
