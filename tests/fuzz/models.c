/* Model files: loaded, described, and run on zeros. */
#include "api/models/models.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/json/envelope.h"
#include "ops/core/tensor.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_ELEMENTS = 1024 };

static char folder[] = "/tmp/opserve-fuzz-XXXXXX", path[64];

void fuzz_seed(const ops_op *op, ops_arena *arena)
{
    fuzz_add_seed(0, fuzz_unframe(test_sample_model(op, arena), arena), "%s", "");
}

static void remove_folder(void)
{
    unlink(path);
    rmdir(folder);
}

static void write_model(api_bytes bytes)
{
    if (!*path) {
        fuzz_expect(mkdtemp(folder), "cannot make %s", folder);
        snprintf(path, sizeof path, "%s/m.safetensors", folder);
        atexit(remove_folder);
    }
    unlink(path);
    FILE *file = fopen(path, "wb");
    fuzz_expect(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && !fclose(file),
                "cannot write %s", path);
}

static void ignore_report(void *, const char *, const char *)
{
}

static api_bytes make_request(const api_model_signature *signature, int64_t free_size,
                              ops_arena *arena)
{
    static const int64_t zeros[MOST_ELEMENTS];
    api_json_use_arena(arena);
    cJSON *request = cJSON_CreateObject(), *inputs = api_json_add_object(request, "inputs");
    for (int i = 0; i < signature->input_count; i++) {
        const api_model_tensor *declared = &signature->inputs[i];
        ops_tensor tensor = {.rank = declared->rank};
        for (int dim = 0; dim < tensor.rank; dim++)
            tensor.shape[dim] = declared->shape[dim] < 0 ? free_size : declared->shape[dim];
        int64_t count = ops_min(ops_shape_product(&tensor, 0, tensor.rank), MOST_ELEMENTS);
        cJSON *input = api_json_add_object(inputs, declared->name);
        api_json_add_shape(input, "shape", &tensor, 0);
        api_json_add_ints(input, "data", zeros, (int)count);
    }
    api_json_use_arena(nullptr);
    return api_json_print(request, arena);
}

void fuzz_one(api_bytes input)
{
    unsigned flags = fuzz_byte(&input);
    write_model(fuzz_frame(input));
    test_memory memory = {TEST_MEMORY, FUZZ_MEMORY};
    api_models *models = api_models_new(folder, &memory.memory);
    fuzz_expect(models && api_models_load(models, ignore_report, nullptr), "cannot list %s",
                folder);

    api_model *model = api_hold_model(models, "m");
    if (model) {
        const api_model_signature *signature = api_model_signature_of(model);
        int64_t least = signature->dim_count ? signature->dims[0].min : 0;
        ops_arena arena = {.memory = &ops_heap};
        api_bytes body = make_request(signature, ops_saturating_add(least, flags % 8), &arena);
        api_endpoint *const endpoints[] = {api_describe_model, api_v2_model, api_plan_model,
                                           api_run_model};
        for (int i = 0; i < OPS_LENGTH(endpoints); i++)
            fuzz_serve(&(test_request){endpoints[i], "m", .body = body, .models = models});
        ops_arena_clear(&arena);
    }
    api_release_model(model);
    api_models_free(models);
    fuzz_expect(!memory.used, "%zu bytes were not given back", memory.used);
}
