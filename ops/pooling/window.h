/* Where a pooling op's windows lie along one dim. */
#pragma once

#include "ops/core/kernel.h"

typedef struct {
    int64_t length; /* of the input */
    int64_t kernel, stride, padding, dilation;
    int64_t count; /* of windows */
} ops_window;

/* Which of the op's arguments hold the geometry; `dilation` may be OPS_NO_ARG. */
typedef struct {
    int kernel, stride, padding, dilation, ceil_mode;
} ops_window_args;

/* Reads and checks the windows along the last `dims` dims of the first argument. A list gives one
 * size for each dim, or one for all; a stride that is left out or empty is the kernel's size. */
bool ops_read_windows(ops_call *call, const ops_window_args *args, int dims, ops_window *windows);

/* The elements of one window that are not padding: `count` of them, `dilation` apart. */
typedef struct {
    int64_t first, count;
} ops_taps;

static inline ops_taps ops_window_taps(const ops_window *window, int64_t index)
{
    int64_t first = index * window->stride - window->padding, skipped = 0;
    if (window->dilation == 1) {
        int64_t start = ops_max(first, 0);
        return (ops_taps){start, ops_min(window->kernel + (first - start), window->length - start)};
    }
    if (first < 0) {
        skipped = ops_divide_up(-first, window->dilation);
        first = window->dilation - 1 - (-first - 1) % window->dilation;
    }
    int64_t inside =
        first < window->length ? (window->length - 1 - first) / window->dilation + 1 : 0;
    return (ops_taps){first, ops_min(window->kernel - skipped, inside)};
}
