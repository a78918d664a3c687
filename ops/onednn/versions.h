/* The parts of oneDNN's C API that changed between versions 2 and 3, in one form. */
#pragma once

#include <dnnl.h>
#include <stdlib.h>

#if DNNL_VERSION_MAJOR >= 3
typedef dnnl_memory_desc_t desc;
typedef const_dnnl_memory_desc_t const_desc;
#else
typedef dnnl_memory_desc_t *desc;
typedef const dnnl_memory_desc_t *const_desc;
#endif

typedef struct {
    desc input, weight, bias, output;
    dnnl_dims_t strides, gaps, padding, far_padding;
} convolution_form;

#if DNNL_VERSION_MAJOR >= 3

static inline desc new_desc(int rank, const dnnl_dim_t *sizes, dnnl_format_tag_t tag)
{
    desc made = nullptr;
    dnnl_memory_desc_create_with_tag(&made, rank, sizes, dnnl_f32, tag);
    return made;
}

static inline desc new_strided_desc(int rank, const dnnl_dim_t *sizes, const dnnl_dim_t *strides)
{
    desc made = nullptr;
    dnnl_memory_desc_create_with_strides(&made, rank, sizes, dnnl_f32, strides);
    return made;
}

static inline void free_desc(desc made)
{
    dnnl_memory_desc_destroy(made);
}

static inline int rank_of(const_desc layout)
{
    int rank = 0;
    dnnl_memory_desc_query(layout, dnnl_query_ndims_s32, &rank);
    return rank;
}

static inline bool plan_convolution(dnnl_primitive_desc_t *plan, dnnl_engine_t engine,
                                    const convolution_form *form, const_desc weight,
                                    const_dnnl_primitive_attr_t attributes)
{
    return dnnl_convolution_forward_primitive_desc_create(
               plan, engine, dnnl_forward_inference, dnnl_convolution_direct, form->input, weight,
               form->bias, form->output, form->strides, form->gaps, form->padding,
               form->far_padding, attributes) == dnnl_success;
}

#else

static inline desc copy_desc(const_desc original)
{
    desc copy = malloc(sizeof *copy);
    if (copy)
        *copy = *original;
    return copy;
}

static inline desc new_desc(int rank, const dnnl_dim_t *sizes, dnnl_format_tag_t tag)
{
    dnnl_memory_desc_t made;
    dnnl_status_t status = dnnl_memory_desc_init_by_tag(&made, rank, sizes, dnnl_f32, tag);
    return status == dnnl_success ? copy_desc(&made) : nullptr;
}

static inline desc new_strided_desc(int rank, const dnnl_dim_t *sizes, const dnnl_dim_t *strides)
{
    dnnl_memory_desc_t made;
    dnnl_status_t status = dnnl_memory_desc_init_by_strides(&made, rank, sizes, dnnl_f32, strides);
    return status == dnnl_success ? copy_desc(&made) : nullptr;
}

static inline void free_desc(desc made)
{
    free(made);
}

static inline int rank_of(const_desc layout)
{
    return layout->ndims;
}

static inline bool plan_convolution(dnnl_primitive_desc_t *plan, dnnl_engine_t engine,
                                    const convolution_form *form, const_desc weight,
                                    const_dnnl_primitive_attr_t attributes)
{
    dnnl_convolution_desc_t convolution;
    return dnnl_dilated_convolution_forward_desc_init(
               &convolution, dnnl_forward_inference, dnnl_convolution_direct, form->input, weight,
               form->bias, form->output, form->strides, form->gaps, form->padding,
               form->far_padding) == dnnl_success &&
           dnnl_primitive_desc_create(plan, &convolution, attributes, engine, nullptr) ==
               dnnl_success;
}

#endif
