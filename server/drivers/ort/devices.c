#include "server/drivers/ort/devices.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ops/core/tensor.h"

enum { MAX_BACKENDS = 32, MAX_OPTIONS = 16 };

static const char *const hardware_names[] = {
    [ORT_CPU] = "CPU", [ORT_GPU] = "GPU", [ORT_NPU] = "NPU"};

static struct {
    driver_backend backends[MAX_BACKENDS + 1]; /* the last takes whatever does not fit */
    ort_target targets[MAX_BACKENDS + 1];
    int count;
} found;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
}

static int count_named(const char *prefix)
{
    int count = 0;
    for (int i = 0; i < found.count; i++)
        count += strncasecmp(found.backends[i].name, prefix, strlen(prefix)) == 0;
    return count;
}

/* Names it ort-PROVIDER-HARDWARE, with a number if it is not the first such. */
static driver_backend *add_backend(const char *provider, const char *hardware)
{
    ort_target *target = &found.targets[found.count];
    const char *suffix = strstr(provider, "ExecutionProvider");
    int stem = (int)ops_min(suffix ? suffix - provider : (int64_t)strlen(provider), 24);
    int length = snprintf(target->name, sizeof target->name, "ort-%.*s%s%s", stem, provider,
                          *hardware ? "-" : "", hardware);
    int earlier = count_named(target->name);
    if (earlier)
        snprintf(target->name + length, sizeof target->name - (size_t)length, "-%d", earlier + 1);
    for (char *c = target->name; *c; c++)
        *c = isalnum((unsigned char)*c) ? (char)tolower(*c) : '-';
    target->is_vendors = strcmp(target->name, "ort-cpu") != 0;
    target->is_openvino = strncmp(target->name, "ort-openvino", strlen("ort-openvino")) == 0;

    driver_backend *backend = &found.backends[found.count];
    *backend = (driver_backend){.name = target->name,
                                .device = target->description,
                                .emulated = true,
                                .tools = {{"onnxruntime", ort.version}},
                                .own = target};
    found.count += found.count < MAX_BACKENDS;
    return backend;
}

static ort_target *target_of(const driver_backend *backend)
{
    return &found.targets[backend - found.backends];
}

static void add_missing(const char *provider, const driver_error *why)
{
    driver_backend *backend = add_backend(provider, "");
    target_of(backend)->missing = *why;
    backend->missing = target_of(backend)->missing.detail;
    backend->device = "none";
}

/* Leaves out the runtime's own CPU, and devices such as OpenVINO's AUTO that choose among others
 * without saying which. */
static void add_device(const ort_device *device)
{
    const char *provider = ort.EpDevice_EpName(device);
    const ort_hardware *hardware = ort.EpDevice_Device(device);
    int kind = ort.HardwareDevice_Type(hardware);
    if (strcmp(provider, "CPUExecutionProvider") == 0 || strchr(provider, '.') || kind > ORT_NPU)
        return;
    for (int i = 0; i < found.count; i++)
        if (found.targets[i].device == device)
            return;

    driver_backend *backend = add_backend(provider, hardware_names[kind]);
    ort_target *target = target_of(backend);
    target->device = device;
    target->hardware = kind;
    snprintf(target->description, sizeof target->description, "%s %s, through ONNX Runtime's %s",
             ort.HardwareDevice_Vendor(hardware), hardware_names[kind], provider);
    backend->emulated = kind == ORT_CPU;
    backend->tools[1] =
        (driver_tool){provider, ort.GetKeyValue(ort.EpDevice_EpMetadata(device), "version")};
}

static bool add_new_devices(driver_error *error)
{
    const ort_device *const *devices;
    size_t count;
    if (!ort_check(ort.GetEpDevices(ort.env, &devices, &count), error))
        return false;
    for (size_t i = 0; i < count; i++)
        add_device(devices[i]);
    return true;
}

static void add_plugin(const char *name, const char *path, const char *needs)
{
    int before = found.count;
    driver_error error;
    if (ort_check(ort.RegisterExecutionProviderLibrary(ort.env, name, path), &error) &&
        add_new_devices(&error))
        driver_fail(&error, DRIVER_CANNOT, "the plugin is loaded, but offers no device here%s",
                    needs);
    if (found.count == before)
        add_missing(name, &error);
}

static void add_installed_plugins(void)
{
    static const struct {
        const char *name, *path, *needs;
    } plugins[] = {
        {"openvino", "onnxruntime_ep_openvino/libonnxruntime_providers_openvino_plugin.so",
         "; it needs an Intel CPU, GPU or NPU"},
        {"qnn", "onnxruntime_qnn/libonnxruntime_providers_qnn.so", "; it needs a Qualcomm chip"},
    };
    for (int i = 0; i < OPS_LENGTH(plugins); i++) {
        driver_path path = driver_package_path(plugins[i].path);
        if (path.text[0])
            add_plugin(plugins[i].name, path.text, plugins[i].needs);
    }
}

static void add_listed_plugins(const char *list)
{
    for (int number = 1; *list; number++) {
        int length = (int)strcspn(list, ":");
        char name[24], path[PATH_MAX];
        snprintf(name, sizeof name, "plugin%d", number);
        snprintf(path, sizeof path, "%.*s", length, list);
        add_plugin(name, path, "");
        list += length + (list[length] == ':');
    }
}

/* The runtime does not say what hardware such a provider uses, so it is held to an NPU's rules
 * unless its options name the CPU. */
static void add_built_in(const char *provider)
{
    const char *options = setting("OPSERVE_ORT_OPTIONS");
    ort_target *target = target_of(add_backend(provider, "builtin"));
    target->provider = provider;
    target->hardware = options && strcasestr(options, "=cpu") ? ORT_CPU : ORT_NPU;
    snprintf(target->description, sizeof target->description,
             "ONNX Runtime's built-in %s provider, on hardware that it does not name", provider);
}

static bool load_runtime(const char *chosen, driver_error *error)
{
    driver_path installed = driver_package_path("onnxruntime/capi/libonnxruntime.so.*");
    if (!chosen && !installed.text[0])
        return driver_fail(error, DRIVER_CANNOT,
                           "ONNX Runtime is not installed: run `make npu-tools`, or set "
                           "OPSERVE_ORT_LIBRARY to a libonnxruntime.so");
    return ort_load(chosen ? chosen : installed.text, error);
}

int ort_describe(const driver_backend **backends)
{
    const char *library = setting("OPSERVE_ORT_LIBRARY");
    const char *plugins = setting("OPSERVE_ORT_PLUGINS"),
               *built_in = setting("OPSERVE_ORT_PROVIDER");
    *backends = found.backends;
    driver_error error;
    if (!load_runtime(library, &error)) {
        add_missing("cpu", &error);
        return found.count;
    }
    add_backend("cpu", "")->device = "this machine's CPU, through ONNX Runtime's own kernels";
    add_new_devices(&error);
    if (!library) /* they are pinned to go with the installed runtime */
        add_installed_plugins();
    if (plugins)
        add_listed_plugins(plugins);
    if (built_in)
        add_built_in(built_in);
    return found.count;
}

typedef struct {
    const char *keys[MAX_OPTIONS], *values[MAX_OPTIONS];
    size_t count;
} provider_options;

/* Splits KEY=VALUE;KEY=VALUE in place. */
static bool read_options(char *text, provider_options *options, driver_error *error)
{
    for (char *item; (item = strsep(&text, ";"));) {
        if (!*item)
            continue;
        if (options->count == MAX_OPTIONS || !strchr(item, '='))
            return driver_fail(error, DRIVER_FAILED,
                               "OPSERVE_ORT_OPTIONS must be KEY=VALUE;..., with fewer than %d keys",
                               MAX_OPTIONS);
        options->keys[options->count] = strsep(&item, "=");
        options->values[options->count++] = item;
    }
    return true;
}

static ort_status *append_provider(ort_options *session, const ort_target *target,
                                   const provider_options *options)
{
    if (target->provider)
        return ort.SessionOptionsAppendExecutionProvider(session, target->provider, options->keys,
                                                         options->values, options->count);
    return ort.SessionOptionsAppendExecutionProvider_V2(
        session, ort.env, &target->device, 1, options->keys, options->values, options->count);
}

bool ort_select_target(ort_options *session, const ort_target *target, driver_error *error)
{
    if (!target->is_vendors)
        return true;
    provider_options options = {};
    /* Left alone, OpenVINO computes float32 in 16 bits wherever the hardware has them. */
    if (target->is_openvino && target->hardware != ORT_NPU)
        options = (provider_options){{"load_config"},
                                     {"{\"CPU\": {\"EXECUTION_MODE_HINT\": \"ACCURACY\"},"
                                      " \"GPU\": {\"EXECUTION_MODE_HINT\": \"ACCURACY\"}}"},
                                     1};
    const char *chosen = setting("OPSERVE_ORT_OPTIONS");
    char *text = strdup(chosen ? chosen : "");
    bool ok = text ? read_options(text, &options, error)
                   : driver_fail(error, DRIVER_FAILED, "out of memory");
    ok = ok && ort_check(append_provider(session, target, &options), error) &&
         ort_check(ort.AddSessionConfigEntry(session, "session.disable_cpu_ep_fallback", "1"),
                   error);
    free(text);
    return ok;
}
