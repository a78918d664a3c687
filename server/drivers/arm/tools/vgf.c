#include <glob.h>

#include "ops/core/error.h"
#include "server/drivers/arm/tools/tools.h"

#define LAYER "emulation_layer/deploy"
#define MANIFESTS LAYER "/share/vulkan/explicit_layer.d"

static const char *const formats[OPS_DTYPE_COUNT] = {
    [OPS_BOOL] = "R8_BOOL_ARM",   [OPS_INT8] = "R8_SINT",
    [OPS_INT16] = "R16_SINT",     [OPS_INT32] = "R32_SINT",
    [OPS_FLOAT16] = "R16_SFLOAT", [OPS_BFLOAT16] = "R16_SFLOAT_FPENCODING_BFLOAT16_ARM",
    [OPS_FLOAT32] = "R32_SFLOAT",
};

static driver_path lavapipe(void)
{
    driver_path manifest = {""};
    glob_t matches;
    if (glob("/usr/share/vulkan/icd.d/lvp_icd*.json", 0, nullptr, &matches) == 0)
        snprintf(manifest.text, sizeof manifest.text, "%s", matches.gl_pathv[0]);
    globfree(&matches);
    return manifest;
}

void vgf_describe(driver_backend *backend)
{
    tool_require(backend, "ai-ml-sdk-model-converter");
    tool_require(backend, "ai-ml-sdk-scenario-runner");
    tool_require(backend, "ai-ml-emulation-layer-for-vulkan");
    if (!backend->missing && !lavapipe().text[0])
        backend->missing = "lavapipe is not installed; run `apt-get install mesa-vulkan-drivers`";
}

bool vgf_convert(const tool_folder *folder, tosa_bytes file, ops_arena *arena, tosa_bytes *vgf)
{
    driver_path converter = driver_package_path("model_converter/binaries/bin/model-converter");
    /* Debian 12's lavapipe is older than the extension for replicated composites. */
    const char *const arguments[] = {converter.text, "--input",   "graph.tosa",
                                     "--output",     "graph.vgf", "--disable-replicated-composites",
                                     nullptr};
    return tool_write(folder, "graph.tosa", file) &&
           tool_run(folder, arguments, (const char *const[]){nullptr}) &&
           tool_read(folder, "graph.vgf", arena, vgf);
}

static void write_resources(FILE *file, tosa_ports values, const char *access, const char *role)
{
    for (int i = 0; i < values.count; i++) {
        const tosa_value *value = values.at[i];
        fprintf(file,
                ", {\"tensor\": {\"uid\": \"%s\", \"dims\": %s, \"format\": \"VK_FORMAT_%s\", "
                "\"shader_access\": \"%s\", \"%s\": \"%s.npy\"}}",
                value->name, ops_shape_text(&value->tensor).text, formats[value->tensor.dtype],
                access, role, value->name);
    }
}

static void write_bindings(FILE *file, tosa_ports values, int first)
{
    for (int i = 0; i < values.count; i++)
        fprintf(file, "%s{\"set\": 0, \"id\": %d, \"resource_ref\": \"%s\"}", first + i ? ", " : "",
                first + i, values.at[i]->name);
}

static bool write_scenario(const tool_folder *folder, const tosa_program *program)
{
    FILE *file = tool_open(folder, "scenario.json", "w");
    if (!file)
        return false;
    fputs("{\"resources\": [{\"graph\": {\"uid\": \"graph\", \"src\": \"graph.vgf\"}}", file);
    write_resources(file, program->inputs, "readonly", "src");
    write_resources(file, program->outputs, "writeonly", "dst");
    fputs("], \"commands\": [{\"dispatch_graph\": {\"graph_ref\": \"graph\", \"bindings\": [",
          file);
    write_bindings(file, program->inputs, 0);
    write_bindings(file, program->outputs, program->inputs.count);
    fputs("]}}]}", file);
    return tool_close(folder, file);
}

bool vgf_run(const tool_folder *folder, const tosa_program *program, tosa_bytes vgf)
{
    char libraries[PATH_MAX + 32], layers[2 * PATH_MAX + 32], device[PATH_MAX + 32];
    snprintf(libraries, sizeof libraries, "LD_LIBRARY_PATH=%s",
             driver_package_path(LAYER "/lib").text);
    /* The graph layer must come first, and older loaders go by the order of this path. */
    snprintf(layers, sizeof layers, "VK_LAYER_PATH=%s:%s",
             driver_package_path(MANIFESTS "/VkLayer_Graph.json").text,
             driver_package_path(MANIFESTS "/VkLayer_Tensor.json").text);
    snprintf(device, sizeof device, "VK_DRIVER_FILES=%s", lavapipe().text);
    const char *const environment[] = {
        libraries,
        layers,
        device,
        "VK_INSTANCE_LAYERS=VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation",
        "MESA_SHADER_CACHE_DISABLE=true",
        nullptr,
    };
    driver_path runner = driver_package_path("scenario_runner/binaries/bin/scenario-runner");
    const char *const arguments[] = {runner.text, "--scenario",  "scenario.json", "--output",
                                     ".",         "--log-level", "error",         nullptr};
    return tool_write(folder, "graph.vgf", vgf) && write_scenario(folder, program) &&
           tool_run(folder, arguments, environment);
}
