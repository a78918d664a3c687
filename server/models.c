#include "server/models.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "api/models/models.h"
#include "server/common.h"

struct server_models {
    const char *folder;
    api_models *set;
    pthread_t thread;
    sem_t loads_wanted;
    sem_t gate; /* opens after the first load, and each who passes opens it again */
    atomic_bool are_loaded, is_closing;
};

static void report(void *, const char *path, const char *problem)
{
    if (problem)
        server_complain("cannot load %s: %s", path, problem);
    else
        server_complain("loaded %s", path);
}

static bool complain_of_folder(const char *folder)
{
    return server_complain("--models %s: %s", folder, strerror(errno));
}

static void *load_when_asked(void *argument)
{
    server_models *models = argument;
    pthread_setname_np(pthread_self(), "load-models");
    while (!models->is_closing) {
        if (!api_models_load(models->set, report, nullptr))
            complain_of_folder(models->folder);
        if (!atomic_exchange(&models->are_loaded, true))
            sem_post(&models->gate);
        while (sem_wait(&models->loads_wanted) != 0)
            continue;
    }
    return nullptr;
}

server_models *server_models_open(const char *folder, ops_memory *memory, api_service *service)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        complain_of_folder(folder);
        return nullptr;
    }
    closedir(listing);

    api_models *set = api_models_new(folder, memory);
    server_models *models = set ? calloc(1, sizeof *models) : nullptr;
    if (models) {
        models->folder = folder;
        models->set = service->models = set;
        sem_init(&models->loads_wanted, 0, 0);
        sem_init(&models->gate, 0, 0);
        if (pthread_create(&models->thread, nullptr, load_when_asked, models) == 0)
            return models;
    }
    server_complain("out of memory");
    api_models_free(set);
    free(models);
    return nullptr;
}

bool server_models_are_loaded(const server_models *models)
{
    return !models || models->are_loaded;
}

bool server_models_await(server_models *models, int64_t deadline)
{
    struct timespec until = server_timespec(deadline);
    if (sem_clockwait(&models->gate, CLOCK_MONOTONIC, &until) == 0)
        sem_post(&models->gate);
    return models->are_loaded;
}

void server_models_reload(server_models *models)
{
    if (models)
        sem_post(&models->loads_wanted);
}

void server_models_close(server_models *models)
{
    if (!models)
        return;
    models->is_closing = true;
    sem_post(&models->loads_wanted);
    pthread_join(models->thread, nullptr);
    api_models_free(models->set);
    free(models);
}
