#include "server/drivers/arm/tools/tools.h"

void reference_describe(driver_backend *backend)
{
    tool_require(backend, "tosa-tools");
}

static void write_list(FILE *file, const char *key, tosa_ports values, const char *suffix)
{
    fprintf(file, ", \"%s\": [", key);
    for (int i = 0; i < values.count; i++)
        fprintf(file, "%s\"%s%s\"", i ? ", " : "", values.at[i]->name, suffix);
    fputs("]", file);
}

static bool write_description(const tool_folder *folder, const tosa_program *program)
{
    FILE *file = tool_open(folder, "test.json", "w");
    if (!file)
        return false;
    fputs("{\"tosa_file\": \"graph.tosa\"", file);
    write_list(file, "ifm_name", program->inputs, "");
    write_list(file, "ifm_file", program->inputs, ".npy");
    write_list(file, "ofm_name", program->outputs, "");
    write_list(file, "ofm_file", program->outputs, ".npy");
    fputs("}", file);
    return tool_close(folder, file);
}

bool reference_run(const tool_folder *folder, const tosa_program *program, tosa_bytes file)
{
    driver_path model = driver_package_path("tosa_tools/bin/tosa_reference_model");
    const char *const arguments[] = {model.text, "--test_desc=./test.json", "--tosa_level=EIGHTK",
                                     nullptr};
    /* When it fails, it would start any gdb on the path to print a backtrace. */
    const char *const environment[] = {"PATH=/nonexistent", "OMP_NUM_THREADS=1", nullptr};
    return tool_write(folder, "graph.tosa", file) && write_description(folder, program) &&
           tool_run(folder, arguments, environment);
}
