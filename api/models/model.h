/* The inside of a model. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "api/bind/bind.h"
#include "api/models/models.h"
#include "ops/graph/optimize.h"

enum { API_MAX_MODEL_DIMS = 64, API_MAX_MODEL_INPUTS = 256 };

/* The model's graph for one size of each free dimension. */
typedef struct api_model_plan {
    ops_memory counted; /* the model's memory, with `bytes` kept up to date */
    api_model *model;
    atomic_size_t bytes;
    atomic_int holders;
    ops_arena arena;
    int64_t sizes[API_MAX_MODEL_DIMS];
    ops_graph graph;
    ops_plan plain;

    pthread_mutex_t lock; /* held while optimising */
    atomic_bool is_optimized;
    ops_arena optimized_arena;
    ops_optimized optimized;

    struct api_model_plan *next; /* in the cache, which has the latest used first */
} api_model_plan;

struct api_model {
    atomic_int holders;
    ops_arena arena; /* the file, and all that was read from it */
    api_model_signature signature;
    api_graph_source source;                   /* but for `dims` */
    int64_t example_sizes[API_MAX_MODEL_DIMS]; /* small ones that it can be planned for */

    struct stat stamp;
    bool stamp_is_telling; /* any later write would have changed it */

    ops_packer packer;
    pthread_mutex_t lock; /* of `plans` */
    api_model_plan *plans;
};

/* Reads and checks a model file. The caller holds the result. */
api_model *api_read_model(const char *path, const char *name, ops_memory *memory,
                          api_problem *problem);

/* Whether the file at `path` is still the one that was read. */
bool api_model_is_current(const api_model *model, const char *path);

/* Sets the signature's inputs and dims from the file's JSON. */
bool api_read_model_inputs(api_model *model, api_problem *problem);

/* Sets its outputs, by planning for several sizes. Fails if none of them works. */
bool api_find_model_outputs(api_model *model, api_problem *problem);

/* The index of the free dimension of this name, or -1. */
int api_find_model_dim(const api_model_signature *signature, const char *name);

/* An input's dtype and shape, unchecked, given a size for each free dimension. */
ops_tensor api_model_input(const api_model_signature *signature, int index, const int64_t *sizes);

/* A plan for one size of each of the signature's dims, which the caller holds. */
api_model_plan *api_new_model_plan(api_model *model, const int64_t *sizes, api_problem *problem);
api_model_plan *api_cached_model_plan(api_model *model, const int64_t *sizes, api_problem *problem);
void api_release_model_plan(api_model_plan *plan); /* nullptr is fine */
void api_drop_model_plans(api_model *model);

/* nullptr if memory is too short for it just now. */
const ops_optimized *api_optimized_model_plan(api_model_plan *plan);
