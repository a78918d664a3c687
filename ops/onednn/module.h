/* What the kernel library uses of oneDNN. It lies in a module of its own, which is loaded on first
 * use: oneDNN is many times the size of everything else. All data is float32. */
#pragma once

#include "ops/opserve.h"

#define OPS_ONEDNN_MODULE "libopserve-onednn.so"

enum { OPS_SPATIAL_DIMS = 3 };

typedef struct {
    int64_t in, out, kernel, stride, dilation, padding, far_padding;
} ops_convolution_dim;

/* One with fewer spatial dims has leading ones of size 1. Channels are those of one group. */
typedef struct {
    int64_t batch, groups, in_channels, out_channels;
    ops_convolution_dim dims[OPS_SPATIAL_DIMS];
    bool has_bias;
} ops_convolution;

/* The order in which a kernel wants its weights. */
typedef struct ops_onednn_layout ops_onednn_layout;

/* A convolution between channels-last tensors, compiled for a number of threads. Several threads
 * may run one at once. */
typedef struct {
    struct dnnl_primitive *primitive;
    const ops_onednn_layout *layout;
    size_t packed_size, scratch_size;
    int threads;
} ops_onednn_kernel;

typedef struct {
    const void *input, *packed, *bias;
    void *output, *scratch;
} ops_onednn_buffers;

typedef struct {
    /* False if oneDNN has no fast code for it. With no `layout`, oneDNN chooses one. */
    bool (*compile)(ops_onednn_kernel *kernel, const ops_convolution *shape, int threads,
                    const ops_onednn_layout *layout);
    bool (*convolve)(const ops_onednn_kernel *kernel, const ops_onednn_buffers *buffers);
    void (*destroy)(ops_onednn_kernel *kernel);

    /* `weight` has the shape [groups, out_channels, in_channels, kernel sizes...]. */
    bool (*pack)(const ops_onednn_kernel *kernel, const ops_tensor *weight, void *packed);
    bool (*same_layout)(const ops_onednn_layout *a, const ops_onednn_layout *b);
} ops_onednn;

/* The module's one symbol. nullptr if oneDNN cannot start. */
typedef const ops_onednn *ops_onednn_start_fn(void);
[[gnu::visibility("default")]] ops_onednn_start_fn ops_onednn_start;
