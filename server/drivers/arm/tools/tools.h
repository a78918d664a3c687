/* Arm's three tools. Each `describe` adds what it needs to a backend. */
#pragma once

#include "server/drivers/arm/tools/tool.h"

/* The TOSA reference model. Inputs and outputs are the folder's NumPy files. */
void reference_describe(driver_backend *backend);
bool reference_run(const tool_folder *folder, const tosa_program *program, tosa_bytes file);

/* Vela, the compiler for Ethos-U. */
typedef struct {
    const char *accelerator, *macs, *system_config, *memory_mode;
} vela_options;

void vela_describe(driver_backend *backend);
bool vela_compile(const tool_folder *folder, tosa_bytes file, vela_options options,
                  ops_arena *arena, driver_program *program);

/* The model converter, and the scenario runner on the Vulkan emulation layer. */
void vgf_describe(driver_backend *backend);
bool vgf_convert(const tool_folder *folder, tosa_bytes file, ops_arena *arena, tosa_bytes *vgf);
bool vgf_run(const tool_folder *folder, const tosa_program *program, tosa_bytes vgf);
