#include "ops/linalg/winograd_loops.h"

typedef OPS_VECTOR(float) vector;

/* The same transform goes down the columns, then along the rows. */
OPS_INLINE void spread_line(vector *line, int step)
{
    vector a = line[0], b = line[step], c = line[2 * step], d = line[3 * step];
    line[0] = a - c;
    line[step] = b + c;
    line[2 * step] = c - b;
    line[3 * step] = b - d;
}

static void spread(float *points, int64_t stride, const float *const pixels[OPS_PATCH_POINTS],
                   int64_t channels)
{
    for (int64_t at = 0; at < channels; at += OPS_LANES(float)) {
        vector patch[OPS_PATCH_POINTS];
        for (int i = 0; i < OPS_PATCH_POINTS; i++)
            patch[i] = *(const vector *)(pixels[i] + at);
        for (int column = 0; column < OPS_PATCH_SIDE; column++)
            spread_line(patch + column, OPS_PATCH_SIDE);
        for (int row = 0; row < OPS_PATCH_SIDE; row++)
            spread_line(patch + row * OPS_PATCH_SIDE, 1);
        for (int i = 0; i < OPS_PATCH_POINTS; i++)
            *(vector *)(points + i * stride + at) = patch[i];
    }
}

OPS_INLINE void collect_line(vector *line, int step)
{
    vector a = line[0], b = line[step], c = line[2 * step], d = line[3 * step];
    line[0] = a + b + c;
    line[step] = b - c - d;
}

static bool collect(float *const pixels[OPS_TILE_POINTS], const float *points, int64_t stride,
                    const float *bias, int64_t channels)
{
    vector total = {};
    for (int64_t at = 0; at < channels; at += OPS_LANES(float)) {
        vector patch[OPS_PATCH_POINTS];
        for (int i = 0; i < OPS_PATCH_POINTS; i++)
            patch[i] = *(const vector *)(points + i * stride + at);
        for (int column = 0; column < OPS_PATCH_SIDE; column++)
            collect_line(patch + column, OPS_PATCH_SIDE);
        for (int row = 0; row < OPS_TILE_SIDE; row++) {
            vector *line = patch + row * OPS_PATCH_SIDE;
            collect_line(line, 1);
            total += line[0] + line[1];
            for (int column = 0; column < OPS_TILE_SIDE; column++)
                *(vector *)(pixels[row * OPS_TILE_SIDE + column] + at) =
                    line[column] + *(const vector *)(bias + at);
        }
    }
    bool finite = true;
    for (int lane = 0; lane < OPS_LANES(float); lane++)
        finite &= __builtin_isfinite(total[lane]);
    return finite;
}

const ops_winograd_loops OPS_LOOPS(ops_winograd) = {spread, collect};
