/* The driver for Arm's toolchain. A graph is lowered to TOSA once; the backends differ in their
 * rules and in the tools that the TOSA goes to. */
#include "server/drivers/arm/lower/lower.h"
#include "server/drivers/arm/tools/tools.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})
#define REFERENCE "TOSA reference model on the CPU"
#define VELA_AND_REFERENCE "compiled by Vela but not executed; values from the " REFERENCE

typedef enum { BY_REFERENCE, BY_VELA, BY_VGF } route;

typedef struct {
    const arm_target *target;
    route route;
    const char *system_config; /* Vela's name for the system around the NPU */
} pipeline;

/* The first variant and the first memory mode are the defaults. */
static driver_backend backends[] = {
    {"tosa-fp", REFERENCE, .own = &(pipeline){&arm_tosa_fp, BY_REFERENCE}},
    {"tosa-int", REFERENCE, .own = &(pipeline){&arm_tosa_int, BY_REFERENCE}},
    {"ethos-u55", VELA_AND_REFERENCE, .variants = WORDS("128", "32", "64", "256"),
     .memory_modes = WORDS("Shared_Sram", "Sram_Only"),
     .own = &(pipeline){&arm_ethos_u55, BY_VELA, "Ethos_U55_High_End_Embedded"}},
    {"ethos-u85", VELA_AND_REFERENCE, .variants = WORDS("128", "256", "512", "1024", "2048"),
     .memory_modes = WORDS("Sram_Only", "Shared_Sram", "Dedicated_Sram", "Dedicated_Sram_256KB",
                           "Dedicated_Sram_384KB", "Dedicated_Sram_512KB"),
     .own = &(pipeline){&arm_ethos_u85, BY_VELA, "Ethos_U85_SYS_DRAM_Mid"}},
    {"vgf", "ML emulation layer for Vulkan on lavapipe, on the CPU",
     .own = &(pipeline){&arm_vgf, BY_VGF}},
};

typedef struct {
    lowering *lowered;
    tosa_bytes runnable; /* the .tosa or the .vgf */
} compiled;

static int describe(const driver_backend **list)
{
    for (int i = 0; i < OPS_LENGTH(backends); i++) {
        driver_backend *backend = &backends[i];
        const pipeline *own = backend->own;
        backend->emulated = true;
        if (own->route == BY_VELA)
            vela_describe(backend);
        if (own->route == BY_VGF)
            vgf_describe(backend);
        else
            reference_describe(backend);
    }
    *list = backends;
    return OPS_LENGTH(backends);
}

static bool supports(const driver_job *job, int node, driver_error *error)
{
    const pipeline *own = job->backend->own;
    return lower_check_node(job->plan, node, own->target, error);
}

static bool lower(const driver_job *job, compiled *state, driver_error *error)
{
    const pipeline *own = job->backend->own;
    state->lowered = lower_graph(job->plan, own->target, job->arena, error);
    if (!state->lowered)
        return false;
    if (tosa_file_size(&state->lowered->tosa) > TOSA_MAX_BYTES)
        return driver_fail(error, DRIVER_CANNOT, "its constants do not fit a .tosa file's 2 GiB");
    state->runnable = tosa_file(&state->lowered->tosa);
    return state->runnable.at || driver_fail(error, DRIVER_FAILED, "%s", job->arena->error.detail);
}

static void set_artifact(driver_program *program, const char *format, tosa_bytes bytes)
{
    program->format = format;
    program->artifact = bytes.at;
    program->artifact_size = bytes.size;
}

static bool compile_with_tool(const driver_job *job, const tool_folder *folder,
                              driver_program *program)
{
    const driver_backend *backend = job->backend;
    const pipeline *own = backend->own;
    compiled *state = program->state;
    if (own->route == BY_VELA) {
        vela_options options = {backend->name, job->variant ? job->variant : backend->variants[0],
                                own->system_config,
                                job->memory_mode ? job->memory_mode : backend->memory_modes[0]};
        return vela_compile(folder, state->runnable, options, job->arena, program);
    }
    if (!vgf_convert(folder, state->runnable, job->arena, &state->runnable))
        return false;
    set_artifact(program, "vgf", state->runnable);
    return true;
}

static bool compile(const driver_job *job, driver_program *program, driver_error *error)
{
    const pipeline *own = job->backend->own;
    compiled *state = program->state = ops_arena_new(job->arena, compiled, 1);
    if (!state)
        return driver_fail(error, DRIVER_FAILED, "%s", job->arena->error.detail);
    if (!lower(job, state, error))
        return false;
    set_artifact(program, "tosa", state->runnable);
    if (own->route == BY_REFERENCE)
        return true;

    tool_folder folder;
    if (!tool_make_folder(&folder, error))
        return false;
    bool done = compile_with_tool(job, &folder, program);
    tool_remove_folder(&folder);
    return done;
}

static bool run(const driver_job *job, const driver_program *program, const driver_run *data,
                driver_error *error)
{
    const pipeline *own = job->backend->own;
    const compiled *state = program->state;
    const tosa_program *tosa = &state->lowered->tosa;
    tool_folder folder;
    if (!lower_bind(state->lowered, data, error) || !tool_make_folder(&folder, error))
        return false;
    bool done = tool_write_tensors(&folder, tosa->inputs) &&
                (own->route == BY_VGF ? vgf_run : reference_run)(&folder, tosa, state->runnable) &&
                tool_read_tensors(&folder, tosa->outputs);
    tool_remove_folder(&folder);
    if (done)
        lower_collect(state->lowered, data);
    return done;
}

int main(void)
{
    static const driver arm = {describe, supports, compile, run};
    return driver_main(&arm);
}
