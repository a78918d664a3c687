/* Data that a target would change without a word is refused, not run. */
#pragma once

#include "server/drivers/ort/devices.h"

/* The lowered ops only pick values, so it is enough to check a graph's inputs and constants. */
bool ort_check_values(const driver_job *job, const ops_tensor *tensor, driver_error *error);
