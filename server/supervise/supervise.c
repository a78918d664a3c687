#include "server/supervise/supervise.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "server/common.h"
#include "server/supervise/keeper.h"

struct server_drivers {
    struct api_backends *registry;
    api_channel **channels;
    int count;
    server_keeper keepers[];
};

static bool start_all(server_drivers *drivers, const char *const *specs, int count,
                      const char *default_backends)
{
    for (; drivers->count < count; drivers->count++) {
        server_keeper *keeper = &drivers->keepers[drivers->count];
        if (!server_init_keeper(keeper, specs[drivers->count], drivers->count))
            return false;
        drivers->channels[drivers->count] = &keeper->channel;
    }
    drivers->registry = api_backends_new(drivers->channels, count, default_backends);
    if (!drivers->registry)
        return server_complain("out of memory");
    for (int i = 0; i < count; i++)
        if (!server_start_keeper(&drivers->keepers[i], drivers->registry))
            return false;

    /* A misspelt --backend should stop the start, and only the drivers can tell. */
    for (int i = 0; default_backends && strcmp(default_backends, "cpu") != 0 && i < count; i++)
        drivers->channels[i]->settle(drivers->channels[i]);
    api_problem problem;
    if (api_check_backends(drivers->registry, &problem) || problem.kind == API_NOT_READY)
        return true;
    if (count == 0) /* otherwise the last driver to come up has said so */
        server_complain("--backend: %s", problem.detail);
    return false;
}

server_drivers *server_start_drivers(const char *const *specs, int count,
                                     const char *default_backends, api_service *service)
{
    signal(SIGPIPE, SIG_IGN);
    server_drivers *drivers = calloc(1, sizeof *drivers + (size_t)count * sizeof(server_keeper));
    api_channel **channels = calloc((size_t)count + 1, sizeof *channels);
    if (!drivers || !channels) {
        server_complain("out of memory");
        free(drivers);
        free(channels);
        return nullptr;
    }
    drivers->channels = channels;
    if (!start_all(drivers, specs, count, default_backends)) {
        server_free_drivers(drivers);
        return nullptr;
    }
    if (count > 0)
        service->backends = drivers->registry;
    return drivers;
}

bool server_drivers_ready(const server_drivers *drivers)
{
    api_problem problem;
    return api_check_backends(drivers->registry, &problem);
}

void server_stop_drivers(server_drivers *drivers)
{
    for (int i = 0; i < drivers->count; i++)
        server_stop_keeper(&drivers->keepers[i]);
}

void server_free_drivers(server_drivers *drivers)
{
    if (!drivers)
        return;
    server_stop_drivers(drivers);
    api_backends_free(drivers->registry);
    free(drivers->channels);
    free(drivers);
}
