/* A model's plans, one for each set of input shapes, of which the latest used are kept. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/bind/args.h"
#include "api/models/model.h"
#include "ops/core/tensor.h"

enum { MOST_PLANS = 128, LEAST_CACHE_BYTES = 4 << 20 };

static ops_memory *model_memory(ops_memory *counted)
{
    return ((api_model_plan *)counted)->model->arena.memory;
}

static void *take_counted(ops_memory *counted, size_t *size, ops_error *error)
{
    void *block = model_memory(counted)->take(model_memory(counted), size, error);
    if (block)
        ((api_model_plan *)counted)->bytes += *size;
    return block;
}

static void give_counted(ops_memory *counted, void *block, size_t size)
{
    ((api_model_plan *)counted)->bytes -= size;
    model_memory(counted)->give(model_memory(counted), block, size);
}

static bool check_conditions(const api_scope *scope)
{
    const api_graph_source *source = scope->graph;
    const cJSON *condition;
    cJSON_ArrayForEach (condition, api_json_get(source->json, "requires")) {
        int64_t holds;
        if (!api_evaluate(scope, condition, &holds))
            return false;
        if (holds)
            continue;
        char sizes[400] = "";
        for (int i = 0; i < source->dim_count; i++)
            snprintf(sizes + strlen(sizes), sizeof sizes - strlen(sizes), "%s%s is %" PRId64,
                     i ? ", " : "", source->dims[i].name, source->dims[i].size);
        return api_fail(scope->problem, API_INVALID_SHAPE, nullptr,
                        "the model needs %.400s, but here %s", condition->string, sizes);
    }
    return true;
}

static bool read_graph(api_model_plan *plan, api_problem *problem)
{
    const api_model_signature *signature = &plan->model->signature;
    api_dim dims[API_MAX_MODEL_DIMS];
    for (int i = 0; i < signature->dim_count; i++)
        dims[i] = (api_dim){signature->dims[i].name, plan->sizes[i]};
    api_graph_source source = plan->model->source;
    source.dims = dims;
    source.dim_count = signature->dim_count;
    if (!check_conditions(&(api_scope){&plan->arena, problem, &source}) ||
        !api_read_graph(&source, &plan->graph, &plan->arena, problem))
        return false;

    for (int i = 0; i < signature->input_count; i++) {
        ops_slot *slot = &plan->graph.slots[i];
        ops_tensor *input = &slot->tensor;
        *input = api_model_input(signature, i, plan->sizes);
        ops_error error;
        if (!ops_check_shape(input->dtype, input->rank, input->shape, slot->name, &error))
            return api_fail_with(problem, &error, nullptr);
        ops_set_row_major(input);
    }
    return true;
}

static bool make_plan(api_model_plan *plan, api_problem *problem)
{
    ops_error error;
    if (!read_graph(plan, problem))
        return false;
    if (ops_plan_graph(&plan->plain, &plan->graph, &plan->arena, &error))
        return true;
    api_fail_with(problem, &error, nullptr);
    if (error.node < 0)
        return false;
    return api_fail(problem, problem->kind, nullptr, "in the model, node %d (%s): %s", error.node,
                    plan->graph.nodes[error.node].op->name, error.detail);
}

api_model_plan *api_new_model_plan(api_model *model, const int64_t *sizes, api_problem *problem)
{
    api_model_plan *plan = malloc(sizeof *plan);
    if (!plan) {
        api_fail(problem, API_BUSY, nullptr, "there is no memory for a plan");
        return nullptr;
    }
    *plan = (api_model_plan){
        .counted = {take_counted, give_counted},
        .model = model,
        .holders = 1,
        .arena = {&plan->counted},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .optimized_arena = {&plan->counted},
    };
    memcpy(plan->sizes, sizes, (size_t)model->signature.dim_count * sizeof *sizes);
    if (make_plan(plan, problem))
        return plan;
    api_release_model_plan(plan);
    return nullptr;
}

void api_release_model_plan(api_model_plan *plan)
{
    if (!plan || --plan->holders > 0)
        return;
    if (plan->is_optimized)
        ops_plan_release(&plan->optimized.plan);
    ops_arena_clear(&plan->optimized_arena);
    ops_arena_clear(&plan->arena);
    free(plan);
}

/* ---- The cache ---- */

static void release_list(api_model_plan *plan)
{
    while (plan) {
        api_model_plan *next = plan->next;
        api_release_model_plan(plan);
        plan = next;
    }
}

void api_drop_model_plans(api_model *model)
{
    release_list(model->plans);
    model->plans = nullptr;
}

/* Holds the plan for these sizes, and puts it first. If there is none, the cache takes `fresh`. */
static api_model_plan *use(api_model *model, const int64_t *sizes, api_model_plan *fresh)
{
    size_t size = (size_t)model->signature.dim_count * sizeof *sizes;
    pthread_mutex_lock(&model->lock);
    api_model_plan **link = &model->plans;
    while (*link && memcmp((*link)->sizes, sizes, size) != 0)
        link = &(*link)->next;
    api_model_plan *plan = *link ? *link : fresh;
    if (*link)
        *link = plan->next;
    if (plan) {
        plan->holders++;
        plan->next = model->plans;
        model->plans = plan;
    }
    pthread_mutex_unlock(&model->lock);
    return plan;
}

/* The two latest always stay: the one before holds the packed weights until the new one does. */
static void trim(api_model *model)
{
    size_t limit = (size_t)ops_max(LEAST_CACHE_BYTES, (int64_t)model->signature.weight_bytes / 2);
    size_t bytes = 0;
    pthread_mutex_lock(&model->lock);
    api_model_plan **link = &model->plans;
    for (int count = 0; *link && count < MOST_PLANS; count++, link = &(*link)->next) {
        bytes += (*link)->bytes;
        if (bytes > limit && count >= 2)
            break;
    }
    api_model_plan *oldest = *link;
    *link = nullptr;
    pthread_mutex_unlock(&model->lock);
    release_list(oldest);
}

api_model_plan *api_cached_model_plan(api_model *model, const int64_t *sizes, api_problem *problem)
{
    api_model_plan *plan = use(model, sizes, nullptr);
    api_model_plan *fresh = plan ? nullptr : api_new_model_plan(model, sizes, problem);
    if (fresh) {
        plan = use(model, sizes, fresh);
        if (plan != fresh)
            api_release_model_plan(fresh);
        trim(model);
    }
    return plan;
}

const ops_optimized *api_optimized_model_plan(api_model_plan *plan)
{
    if (plan->is_optimized)
        return &plan->optimized;
    pthread_mutex_lock(&plan->lock);
    if (!plan->is_optimized) {
        ops_error error;
        plan->optimized_arena.error.status = OPS_OK;
        plan->is_optimized = ops_optimize(&plan->optimized, &plan->plain, &plan->model->packer,
                                          &plan->optimized_arena, &error);
        if (!plan->is_optimized)
            ops_arena_clear(&plan->optimized_arena);
    }
    pthread_mutex_unlock(&plan->lock);
    trim(plan->model);
    return plan->is_optimized ? &plan->optimized : nullptr;
}
