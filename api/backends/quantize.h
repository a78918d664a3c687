/* quantize=int8: a graph whose ops only pick values, rewritten to pick int8 codes. */
#pragma once

#include "api/backends/int8.h"
#include "api/call.h"

/* Float tensors that meet in an op share one scale. Slots are kept in such sets by union-find. */
typedef struct {
    int parent;
    bool is_member;
    int codes; /* for an input or constant: the slot that holds it as int8 */
    /* Of the set, in its root: */
    api_range range;
    api_affine affine;
    bool lacks_data;
} api_quantized_slot;

typedef struct {
    api_exchange *exchange;
    ops_graph graph;
    api_quantized_slot *slots; /* one for each slot that the graph had before */
    int slot_count;
} api_quantizer;

/* Makes `graph` the call's graph in int8, in the form that api_copy_graph gives. */
bool api_quantize_call(api_quantizer *quantizer, api_exchange *exchange);

/* Turns the graph's outputs back into the floats that the call's plan has. */
bool api_dequantize_outputs(api_quantizer *quantizer, ops_tensor *outputs);

/* Adds "quantization", if anything was quantized. */
void api_report_quantization(api_quantizer *quantizer, cJSON *report);
