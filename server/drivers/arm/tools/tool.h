/* Finding and running the programs of the NPU toolchain. Their arguments are this driver's own
 * words, and tensors reach them as files under names of its making, so no request text does. */
#pragma once

#include <stdio.h>

#include "server/drivers/arm/tosa/tosa.h"
#include "server/drivers/common/driver.h"

/* Adds a PyPI package to the backend's tools, or else to what it says is missing. */
void tool_require(driver_backend *backend, const char *package);

/* A folder for the files of one job. */
typedef struct {
    driver_path path;
    driver_error *error; /* for whatever fails in it */
} tool_folder;

bool tool_make_folder(tool_folder *folder, driver_error *error);
void tool_remove_folder(const tool_folder *folder);

FILE *tool_open(const tool_folder *folder, const char *name, const char *mode);
/* False if anything done with the file has failed. */
bool tool_close(const tool_folder *folder, FILE *file);

bool tool_write(const tool_folder *folder, const char *name, tosa_bytes bytes);
bool tool_read(const tool_folder *folder, const char *name, ops_arena *arena, tosa_bytes *bytes);

/* Runs a program in the folder until it ends; a failure quotes what it printed.
 * `environment` is all that it gets. */
bool tool_run(const tool_folder *folder, const char *const *arguments,
              const char *const *environment);

/* Each value's `tensor.data`, to or from the file NAME.npy. */
bool tool_write_tensors(const tool_folder *folder, tosa_ports values);
bool tool_read_tensors(const tool_folder *folder, tosa_ports values);
