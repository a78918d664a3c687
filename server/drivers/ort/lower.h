/* Ops as ONNX nodes. */
#pragma once

#include "server/drivers/ort/builder.h"
#include "server/drivers/ort/devices.h"

/* The driver's `supports`. */
bool ort_supports(const driver_job *job, int node, driver_error *error);

/* `values` names the ONNX value of each slot so far, and gains the node's outputs. */
void ort_lower_node(onnx_builder *builder, const driver_job *job, int node, const char **values);
