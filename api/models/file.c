/* Reading a model file into memory of our own, so that nothing done to it later has any effect. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "api/json/envelope.h"
#include "api/models/model.h"
#include "api/safetensors/safetensors.h"
#include "ops/core/tensor.h"

#define GRAPH_KEY "opserve.graph"

enum { FORMAT_VERSION = 1, MAX_GRAPH_BYTES = 64 << 20 };

/* Some file systems keep times to the nearest two seconds. */
enum { STAMP_RESOLUTION = 2 };

static bool is_same_stamp(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool api_model_is_current(const api_model *model, const char *path)
{
    struct stat now;
    return model->stamp_is_telling && stat(path, &now) == 0 && is_same_stamp(&now, &model->stamp) &&
           now.st_ctime == model->stamp.st_ctime;
}

static bool fail_reading(api_problem *problem, const char *why)
{
    return api_fail(problem, API_INVALID_BODY, nullptr, "it cannot be read: %s", why);
}

static bool read_all(api_model *model, int file, api_bytes *bytes, api_problem *problem)
{
    if (fstat(file, &model->stamp) != 0)
        return fail_reading(problem, strerror(errno));
    if (!S_ISREG(model->stamp.st_mode))
        return fail_reading(problem, "it is not a plain file");
    model->stamp_is_telling = time(nullptr) > model->stamp.st_ctime + STAMP_RESOLUTION;

    size_t size = (size_t)model->stamp.st_size, done = 0;
    char *data = ops_arena_alloc(&model->arena, OPS_ALIGNMENT + size + API_BODY_PADDING);
    if (!data)
        return api_fail_with(problem, &model->arena.error, nullptr);
    /* Placed so that the first tensor, which follows the header, starts a cache line. */
    uint64_t header_size;
    if (pread(file, &header_size, sizeof header_size, 0) == sizeof header_size)
        data += -(sizeof header_size + header_size) % OPS_ALIGNMENT;
    memset(data + size, 0, API_BODY_PADDING);
    for (ssize_t count = 1; done < size && count != 0; done += (size_t)ops_max(count, 0)) {
        count = read(file, data + done, size - done);
        if (count < 0 && errno != EINTR)
            return fail_reading(problem, strerror(errno));
    }
    struct stat after;
    if (done < size || fstat(file, &after) != 0 || !is_same_stamp(&after, &model->stamp))
        return fail_reading(problem, "it changed meanwhile; write it elsewhere, then rename it");
    *bytes = (api_bytes){data, size};
    return true;
}

static bool read_bytes(api_model *model, const char *path, api_bytes *bytes, api_problem *problem)
{
    /* Opening a named pipe would otherwise wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fail_reading(problem, strerror(errno));
    bool done = read_all(model, file, bytes, problem);
    close(file);
    return done;
}

static bool read_json(api_model *model, const api_safetensors *file, api_problem *problem)
{
    api_json_source source = {api_find_metadata(file, GRAPH_KEY), GRAPH_KEY, MAX_GRAPH_BYTES};
    if (!source.text.data)
        return api_fail(problem, API_INVALID_GRAPH, nullptr,
                        "it has weights but no \"" GRAPH_KEY "\" in its metadata; make a model "
                        "file with opserve.export");
    const cJSON *json = model->source.json = api_json_parse(&source, &model->arena, problem);
    if (!json)
        return false;
    int64_t version;
    if (!api_json_int64(api_json_get(json, "version"), &version) || version != FORMAT_VERSION)
        return api_fail(problem, API_INVALID_GRAPH, "/version",
                        "its version is %s, but this server reads version %d",
                        api_json_describe(api_json_get(json, "version")).text, FORMAT_VERSION);
    static const char *const keys[] = {"version", "inputs",  "dims", "requires",
                                       "nodes",   "outputs", nullptr};
    return api_json_check_keys(json, keys, "", problem);
}

/* The inputs' shapes are filled in for each plan. */
static bool list_slots(api_model *model, const api_safetensors *file, api_problem *problem)
{
    api_model_signature *signature = &model->signature;
    model->source.slot_count = signature->input_count + file->tensor_count;
    ops_slot *slot = ops_arena_new(&model->arena, ops_slot, model->source.slot_count);
    if (!slot)
        return api_fail_with(problem, &model->arena.error, nullptr);
    model->source.slots = slot;
    for (int i = 0; i < signature->input_count; i++)
        *slot++ = (ops_slot){signature->inputs[i].name, OPS_SLOT_INPUT};
    for (int i = 0; i < file->tensor_count; i++) {
        *slot++ = (ops_slot){file->tensors[i].name, OPS_SLOT_CONSTANT, file->tensors[i].tensor};
        signature->weight_bytes += ops_byte_count(&file->tensors[i].tensor);
    }
    return true;
}

static bool read_model(api_model *model, const char *path, const char *name, api_problem *problem)
{
    model->signature.name = ops_arena_text(&model->arena, name, strlen(name));
    if (!model->signature.name)
        return api_fail_with(problem, &model->arena.error, nullptr);
    api_bytes bytes = {};
    api_safetensors file;
    return read_bytes(model, path, &bytes, problem) &&
           api_read_safetensors(&file, bytes, &model->arena, problem) &&
           read_json(model, &file, problem) && api_read_model_inputs(model, problem) &&
           list_slots(model, &file, problem) && api_find_model_outputs(model, problem);
}

api_model *api_read_model(const char *path, const char *name, ops_memory *memory,
                          api_problem *problem)
{
    api_model *model = malloc(sizeof *model);
    if (!model) {
        fail_reading(problem, strerror(ENOMEM));
        return nullptr;
    }
    *model = (api_model){.holders = 1,
                         .arena = {memory},
                         .packer = OPS_PACKER(memory),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    if (read_model(model, path, name, problem))
        return model;
    api_release_model(model);
    return nullptr;
}

void api_release_model(api_model *model)
{
    if (!model || --model->holders > 0)
        return;
    api_drop_model_plans(model);
    ops_arena_clear(&model->arena);
    free(model);
}

const api_model_signature *api_model_signature_of(const api_model *model)
{
    return &model->signature;
}
