/* The set of models that a folder holds. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/models/model.h"

#define SUFFIX ".safetensors"

/* Held models, in order of name. */
typedef struct {
    api_model **at;
    size_t count;
} model_list;

struct api_models {
    ops_memory *memory;
    pthread_mutex_t loading; /* one load at a time */
    pthread_mutex_t lock;    /* of `list` */
    model_list list;
    char folder[];
};

api_models *api_models_new(const char *folder, ops_memory *memory)
{
    size_t size = strlen(folder) + 1;
    api_models *models = malloc(sizeof *models + size);
    if (models) {
        *models = (api_models){memory, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
        memcpy(models->folder, folder, size);
    }
    return models;
}

static void release_list(model_list list)
{
    for (size_t i = 0; i < list.count; i++)
        api_release_model(list.at[i]);
    free(list.at);
}

void api_models_free(api_models *models)
{
    if (models)
        release_list(models->list);
    free(models);
}

static int compare_name(const void *name, const void *model)
{
    return strcmp(name, (*(api_model *const *)model)->signature.name);
}

static int compare_models(const void *a, const void *b)
{
    return compare_name((*(api_model *const *)a)->signature.name, b);
}

api_model *api_hold_model(api_models *models, const char *name)
{
    if (!models)
        return nullptr;
    pthread_mutex_lock(&models->lock);
    model_list list = models->list;
    api_model **found =
        list.count ? bsearch(name, list.at, list.count, sizeof *list.at, compare_name) : nullptr;
    api_model *model = found ? *found : nullptr;
    if (model)
        model->holders++;
    pthread_mutex_unlock(&models->lock);
    return model;
}

bool api_visit_models(api_models *models, api_model_visitor *visit, void *context)
{
    if (!models)
        return true;
    bool going = true;
    pthread_mutex_lock(&models->lock);
    for (size_t i = 0; going && i < models->list.count; i++)
        going = visit(context, &models->list.at[i]->signature);
    pthread_mutex_unlock(&models->lock);
    return going;
}

/* ---- Loading ---- */

/* Hidden files are left alone: that is where writers keep what is unfinished. */
static int is_model_file(const struct dirent *entry)
{
    size_t length = strlen(entry->d_name);
    return entry->d_name[0] != '.' && length > strlen(SUFFIX) &&
           strcmp(entry->d_name + length - strlen(SUFFIX), SUFFIX) == 0;
}

/* The model that is to go by this file's name, or nullptr. */
static api_model *load_file(api_models *models, const char *file, api_model_report *report,
                            void *context)
{
    char path[PATH_MAX + NAME_MAX + 2], name[NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", models->folder, file);
    snprintf(name, sizeof name, "%.*s", (int)(strlen(file) - strlen(SUFFIX)), file);
    api_model *earlier = api_hold_model(models, name);
    if (earlier && api_model_is_current(earlier, path))
        return earlier;

    api_problem problem;
    api_model *model = api_read_model(path, name, models->memory, &problem);
    if (model) {
        api_release_model(earlier);
        report(context, path, nullptr);
        return model;
    }
    char text[sizeof problem + 64];
    snprintf(text, sizeof text, "%s%s%s%s", problem.pointer, *problem.pointer ? ": " : "",
             problem.detail, earlier ? "; the model loaded earlier stays" : "");
    report(context, path, text);
    return earlier;
}

static void replace_list(api_models *models, model_list list)
{
    qsort(list.at, list.count, sizeof *list.at, compare_models);
    pthread_mutex_lock(&models->lock);
    model_list earlier = models->list;
    models->list = list;
    pthread_mutex_unlock(&models->lock);
    release_list(earlier);
}

bool api_models_load(api_models *models, api_model_report *report, void *context)
{
    pthread_mutex_lock(&models->loading);
    struct dirent **files = nullptr;
    int count = scandir(models->folder, &files, is_model_file, alphasort);
    model_list list = {count < 0 ? nullptr : calloc((size_t)count + 1, sizeof *list.at)};
    int failure = errno;
    for (int i = 0; i < count; i++) {
        api_model *model = list.at ? load_file(models, files[i]->d_name, report, context) : nullptr;
        if (model)
            list.at[list.count++] = model;
        free(files[i]);
    }
    free(files);
    if (list.at)
        replace_list(models, list);
    pthread_mutex_unlock(&models->loading);
    errno = failure;
    return list.at;
}
