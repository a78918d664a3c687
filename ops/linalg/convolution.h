/* A checked convolution, and the ways to compute one. */
#pragma once

#include "ops/core/kernel.h"
#include "ops/onednn/module.h"

enum { OPS_IMAGE_RANK = 2 + OPS_SPATIAL_DIMS };

typedef struct {
    /* For a transposed one, that of the convolution whose gradient it is: in and out swap. */
    ops_convolution shape;
    bool transposed;
    ops_tensor input, output; /* [batch, channels, depth, height, width] */
    ops_tensor weight;        /* [groups, out_channels, in_channels, depth, height, width] */
    const ops_tensor *bias;   /* or nullptr */
} ops_convolution_job;

static inline int64_t ops_tap_count(const ops_convolution_job *job)
{
    return ops_shape_product(&job->weight, 3, job->weight.rank);
}

/* The places where the kernel is applied to one image. */
static inline int64_t ops_position_count(const ops_convolution_job *job)
{
    return ops_shape_product(job->transposed ? &job->input : &job->output, 2, OPS_IMAGE_RANK);
}

/* For one image. */
static inline double ops_multiply_adds(const ops_convolution_job *job)
{
    return (double)ops_element_count(&job->weight) * (double)ops_position_count(job);
}

/* Those of some positions along a dim at which one tap falls inside the image. */
typedef struct {
    int64_t skipped, count;
    int64_t start; /* where it falls at the first of them */
} ops_span;

/* For the tap that is `reach` into the kernel. */
static inline ops_span ops_span_inside(const ops_convolution_dim *dim, int64_t reach, int64_t first,
                                       int64_t count)
{
    int64_t start = first * dim->stride + reach - dim->padding;
    int64_t skipped = start < 0 ? ops_divide_up(-start, dim->stride) : 0;
    if (start + (count - 1) * dim->stride >= dim->in)
        count = start < dim->in ? ops_divide_up(dim->in - start, dim->stride) : 0;
    return skipped < count ? (ops_span){skipped, count - skipped, start + skipped * dim->stride}
                           : (ops_span){};
}

/* Makes dim `channels` the innermost of a row-major tensor. */
void ops_set_channels_last(ops_tensor *tensor, int channels);

/* An inferred call with work to do, as a job; false unless oneDNN may do it directly. A product by
 * one matrix is a convolution with a kernel of size 1, once its left factor is row-major. */
bool ops_convolution_as_job(const ops_call *call, ops_convolution_job *job);
bool ops_product_as_job(const ops_call *call, ops_convolution_job *job);

/* ---- By columns: a matrix product with copies of the input's patches. It takes every job. ---- */

int64_t ops_columns_scratch(const ops_convolution_job *job); /* for each worker */
double ops_columns_cost(const ops_convolution_job *job);
bool ops_convolve_by_columns(ops_call *call, const ops_convolution_job *job);

/* ---- Depthwise, plane by plane ---- */

bool ops_suits_depthwise(const ops_convolution_job *job);
int64_t ops_depthwise_scratch(const ops_convolution_job *job); /* for each worker */
bool ops_convolve_depthwise(ops_call *call, const ops_convolution_job *job);

/* ---- Directly, by a oneDNN kernel ---- */

typedef enum { OPS_DONE, OPS_FAILED, OPS_DECLINED } ops_attempt;

bool ops_suits_direct(const ops_convolution_job *job);

/* The shared scratch, of which packing the weights takes a part unless that was done beforehand. */
int64_t ops_direct_scratch(const ops_convolution_job *job, int threads, bool is_packed);

/* `prepared` is from ops_prepare_direct, or nullptr. */
ops_attempt ops_convolve_directly(ops_call *call, const ops_convolution_job *job, void *prepared);

/* Sets the call's `prepared` to kernels and packed weights, or leaves it nullptr if oneDNN
 * declines.
 */
struct ops_packer;
bool ops_prepare_direct(ops_call *call, const ops_convolution_job *job, struct ops_packer *packer);
void ops_release_direct(void *prepared);

/* ---- By Winograd's method, which a prepared direct convolution takes where it can ---- */

bool ops_suits_winograd(const ops_convolution_job *job); /* given that it suits direct */
size_t ops_winograd_packed_size(const ops_convolution *shape);
void ops_pack_for_winograd(const ops_tensor *weight, float *packed);
int64_t ops_winograd_scratch(const ops_convolution_job *job); /* for each worker */

/* The input and output are channels-last. */
ops_attempt ops_convolve_by_winograd(ops_call *call, const ops_convolution_job *job,
                                     const float *packed, void *scratch);
