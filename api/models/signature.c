/* What a model takes, as its file declares it, and what it gives, as planning shows. */
#include <inttypes.h>
#include <string.h>

#include "api/json/tensor.h"
#include "api/models/model.h"
#include "ops/core/tensor.h"

enum { DEFAULT_MIN = 0, DEFAULT_MAX = INT32_MAX };

int api_find_model_dim(const api_model_signature *signature, const char *name)
{
    for (int i = 0; i < signature->dim_count; i++)
        if (signature->dims[i].name == name || strcmp(signature->dims[i].name, name) == 0)
            return i;
    return -1;
}

ops_tensor api_model_input(const api_model_signature *signature, int index, const int64_t *sizes)
{
    const api_model_tensor *input = &signature->inputs[index];
    ops_tensor tensor = {.dtype = input->dtype, .rank = input->rank};
    for (int dim = 0; dim < input->rank; dim++)
        tensor.shape[dim] = input->dims[dim]
                                ? sizes[api_find_model_dim(signature, input->dims[dim])]
                                : input->shape[dim];
    return tensor;
}

/* ---- Inputs ---- */

typedef struct {
    api_model_signature *signature;
    api_model_dim *dims;
    api_problem *problem;
} reader;

static bool fail_form(const reader *state, const cJSON *node, const char *pointer, const char *rule)
{
    return api_fail(state->problem, API_INVALID_GRAPH, pointer, "%s is no %s",
                    api_json_describe(node).text, rule);
}

static bool read_size(reader *state, const cJSON *size, const char *pointer,
                      api_model_tensor *input)
{
    int dim = input->rank++;
    if (!cJSON_IsString(size))
        return (api_json_int64(size, &input->shape[dim]) && input->shape[dim] >= 0) ||
               fail_form(state, size, pointer, "size, nor the name of a free dimension");
    int index = api_find_model_dim(state->signature, size->valuestring);
    if (index < 0) {
        if (state->signature->dim_count == API_MAX_MODEL_DIMS)
            return api_fail(state->problem, API_TOO_LARGE, pointer,
                            "a model has at most %d free dimensions", API_MAX_MODEL_DIMS);
        index = state->signature->dim_count++;
        state->dims[index] = (api_model_dim){size->valuestring, DEFAULT_MIN, DEFAULT_MAX};
    }
    input->shape[dim] = -1;
    input->dims[dim] = state->dims[index].name;
    return true;
}

static bool read_input(reader *state, const cJSON *node, api_model_tensor *input)
{
    static const char *const keys[] = {"dtype", "shape", nullptr};
    api_pointer at = api_pointer_to("/inputs", node->string);
    input->name = node->string;
    if (!api_json_check_keys(node, keys, at.text, state->problem) ||
        !api_json_read_dtype(api_json_get(node, "dtype"), api_pointer_to(at.text, "dtype").text,
                             &input->dtype, state->problem))
        return false;
    at = api_pointer_to(at.text, "shape");
    const cJSON *shape = api_json_get(node, "shape"), *size;
    if (!cJSON_IsArray(shape) || cJSON_GetArraySize(shape) > OPS_MAX_RANK)
        return fail_form(state, shape, at.text, "shape, which is a list of at most 16 sizes");
    cJSON_ArrayForEach (size, shape)
        if (!read_size(state, size, at.text, input))
            return false;
    return true;
}

static bool read_bound(const cJSON *range, const char *key, int64_t *bound)
{
    return !api_json_get(range, key) || api_json_int64(api_json_get(range, key), bound);
}

static bool read_range(reader *state, const cJSON *range)
{
    static const char *const keys[] = {"min", "max", "example", nullptr};
    api_pointer at = api_pointer_to("/dims", range->string);
    int index = api_find_model_dim(state->signature, range->string);
    if (index < 0)
        return api_fail(state->problem, API_INVALID_GRAPH, at.text,
                        "no input has a dimension named \"%s\"", range->string);
    api_model_dim *dim = &state->dims[index];
    if (!api_json_check_keys(range, keys, at.text, state->problem))
        return false;
    if (!read_bound(range, "min", &dim->min) || !read_bound(range, "max", &dim->max) ||
        dim->min < 0 || dim->min > dim->max)
        return api_fail(state->problem, API_INVALID_GRAPH, at.text,
                        "min and max must be whole numbers with 0 <= min <= max");
    if (!read_bound(range, "example", &dim->example) ||
        (dim->example && (dim->example < dim->min || dim->example > dim->max)))
        return api_fail(state->problem, API_INVALID_GRAPH, at.text,
                        "example must be a whole number from min to max");
    return true;
}

bool api_read_model_inputs(api_model *model, api_problem *problem)
{
    api_model_signature *signature = &model->signature;
    const cJSON *inputs = api_json_get(model->source.json, "inputs");
    const cJSON *dims = api_json_get(model->source.json, "dims"), *node;
    reader state = {signature, ops_arena_new(&model->arena, api_model_dim, API_MAX_MODEL_DIMS),
                    problem};
    if (!cJSON_IsObject(inputs) || cJSON_GetArraySize(inputs) > API_MAX_MODEL_INPUTS)
        return fail_form(&state, inputs, "/inputs", "object of at most 256 inputs by name");
    if (dims && !cJSON_IsObject(dims))
        return fail_form(&state, dims, "/dims", "object of ranges by name");
    const cJSON *conditions = api_json_get(model->source.json, "requires");
    if (conditions && !cJSON_IsObject(conditions))
        return fail_form(&state, conditions, "/requires", "object of expressions");
    api_model_tensor *input =
        ops_arena_new(&model->arena, api_model_tensor, cJSON_GetArraySize(inputs));
    if (!input || !state.dims)
        return api_fail_with(problem, &model->arena.error, nullptr);

    signature->inputs = input;
    signature->dims = state.dims;
    cJSON_ArrayForEach (node, inputs)
        if (!read_input(&state, node, &input[signature->input_count++]))
            return false;
    cJSON_ArrayForEach (node, dims)
        if (!read_range(&state, node))
            return false;
    return true;
}

/* ---- Outputs ---- */

/* Sizes that differ between dimensions, then equal ones, then the ends of the ranges. */
static const struct {
    int64_t first, step;
} trials[] = {{3, 2}, {32, 32}, {224, 224}, {4, 0}, {64, 0}, {0, 0}, {1, 0}, {INT64_MAX, 0}};

/* After those come the examples with each one doubled in turn, and last as they are. */
static int count_trials(const api_model_signature *signature)
{
    return signature->dim_count ? OPS_LENGTH(trials) + signature->dim_count + 1 : 1;
}

static int64_t wanted_size(const api_model_signature *signature, int trial, int dim)
{
    if (trial < OPS_LENGTH(trials))
        return trials[trial].first + trials[trial].step * dim;
    int64_t example = ops_max(signature->dims[dim].example, 1);
    return ops_saturating_mul(example, trial - OPS_LENGTH(trials) == dim ? 2 : 1);
}

static void choose_sizes(const api_model_signature *signature, int trial, int64_t *sizes)
{
    for (int i = 0; i < signature->dim_count; i++) {
        int64_t wanted = wanted_size(signature, trial, i);
        sizes[i] = ops_min(ops_max(wanted, signature->dims[i].min), signature->dims[i].max);
    }
}

/* For each size of an output, a bit for each free dimension that has always equalled it. */
typedef uint64_t dim_matches[OPS_MAX_RANK];

static void start_output(api_model_tensor *output, dim_matches matches, const ops_result *result)
{
    *output = (api_model_tensor){result->name, result->tensor.dtype, result->tensor.rank};
    memcpy(output->shape, result->tensor.shape, sizeof output->shape);
    memset(matches, 0xFF, sizeof(dim_matches));
}

static void observe(api_model_tensor *output, dim_matches matches, const ops_result *result,
                    const api_model_plan *plan)
{
    if (result->deferred || result->tensor.rank != output->rank)
        output->rank = -1;
    for (int dim = 0; dim < output->rank; dim++) {
        int64_t size = result->bounded_dims >> dim & 1 ? -1 : result->tensor.shape[dim];
        if (size != output->shape[dim])
            output->shape[dim] = -1;
        for (int i = 0; i < plan->model->signature.dim_count; i++)
            matches[dim] &= ~((uint64_t)(size != plan->sizes[i]) << i);
    }
}

static void name_sizes(api_model_tensor *output, const dim_matches matches,
                       const api_model_signature *signature)
{
    for (int dim = 0; dim < output->rank; dim++)
        for (int i = signature->dim_count - 1; i >= 0; i--)
            if (output->shape[dim] < 0 && matches[dim] >> i & 1)
                output->dims[dim] = signature->dims[i].name;
}

typedef struct {
    api_model_tensor *outputs;
    dim_matches *matches;
} findings;

static bool take_in(findings *found, const api_model_plan *plan)
{
    api_model *model = plan->model;
    int count = plan->plain.result_count;
    if (!found->outputs) {
        found->outputs = ops_arena_new(&model->arena, api_model_tensor, count);
        found->matches = ops_arena_new(&model->arena, dim_matches, count);
        if (!found->outputs || !found->matches)
            return false;
        for (int i = 0; i < count; i++)
            start_output(&found->outputs[i], found->matches[i], &plan->plain.results[i]);
        memcpy(model->example_sizes, plan->sizes, sizeof plan->sizes);
        model->signature.outputs = found->outputs;
        model->signature.output_count = count;
        model->signature.node_count = plan->graph.node_count;
    }
    for (int i = 0; i < count; i++)
        observe(&found->outputs[i], found->matches[i], &plan->plain.results[i], plan);
    return true;
}

bool api_find_model_outputs(api_model *model, api_problem *problem)
{
    api_model_signature *signature = &model->signature;
    findings found = {};
    for (int trial = 0; trial < count_trials(signature); trial++) {
        int64_t sizes[API_MAX_MODEL_DIMS] = {};
        choose_sizes(signature, trial, sizes);
        api_problem later;
        api_model_plan *plan = api_new_model_plan(model, sizes, trial == 0 ? problem : &later);
        bool taken = !plan || take_in(&found, plan);
        api_release_model_plan(plan);
        if (!taken)
            return api_fail_with(problem, &model->arena.error, nullptr);
    }
    for (int i = 0; found.outputs && i < signature->output_count; i++)
        name_sizes(&found.outputs[i], found.matches[i], signature);
    return found.outputs;
}
