/* The runtime's devices, each as a backend. */
#pragma once

#include "server/drivers/ort/runtime.h"

/* A backend's `own`. With neither a device nor a provider, it is the runtime's own CPU kernels. */
typedef struct {
    const ort_device *device; /* a plugin's */
    const char *provider;     /* or the name of a provider that is built into the runtime */
    bool is_vendors, is_openvino;
    int hardware;
    char name[40];
    driver_error missing;
    char description[160];
} ort_target;

int ort_describe(const driver_backend **backends);

/* Makes a session use the target, and nothing else. */
bool ort_select_target(ort_options *options, const ort_target *target, driver_error *error);
