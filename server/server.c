#include "server/server.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "ops/core/parallel.h"
#include "server/http/guard.h"
#include "server/models.h"
#include "server/net/loop.h"
#include "server/observe/access_log.h"
#include "server/observe/metrics.h"
#include "server/supervise/supervise.h"

/* Such a thread costs only its stack, and many let one stuck driver spare the others. */
enum { MAX_WAITING_THREADS = 256 };

/* Reads the file that `flag` names, if it was given. */
static bool read_text_file(const char *flag, const char *path, char **text)
{
    if (!path)
        return true;
    errno = 0;
    FILE *file = fopen(path, "re");
    size_t capacity = 0;
    bool is_read = file && getdelim(text, &capacity, '\0', file) > 0;
    if (!is_read)
        server_complain("%s %s: %s", flag, path, errno ? strerror(errno) : "the file is empty");
    if (file)
        fclose(file);
    return is_read;
}

static bool read_secrets(server *self)
{
    const server_options *options = self->options;
    if (!read_text_file("--api-key-file", options->api_key_file, &self->api_keys))
        return false;
    if (self->api_keys && !server_has_key(self->api_keys))
        return server_complain("--api-key-file %s: the file holds no key", options->api_key_file);
    return read_text_file("--tls-cert", options->tls_cert, &self->tls_cert) &&
           read_text_file("--tls-key", options->tls_key, &self->tls_key);
}

static bool start_observing(server *self)
{
    bool logs = self->options->access_log;
    if (!(self->metrics = server_metrics_new()) ||
        (logs && !(self->access_log = server_access_log_open(fileno(stdout)))))
        return server_complain("out of memory");
    return true;
}

static bool start_service(server *self)
{
    const server_options *options = self->options;
    self->service.max_body = options->max_body;
    self->drivers = server_start_drivers(options->drivers.at, options->drivers.count,
                                         options->backend, &self->service);
    if (!self->drivers || !options->models)
        return self->drivers;
    self->models =
        server_models_open(options->models, &self->budget.lasting.memory, &self->service);
    return self->models;
}

server *server_start(const server_options *options)
{
    server *self = calloc(1, sizeof *self);
    if (!self) {
        server_complain("out of memory");
        return nullptr;
    }
    self->options = options;
    self->closes_idle_at = NEVER;
    server_budget_init(&self->budget, options->memory);
    server_workers_init(&self->lanes[SERVER_BRIEF], "brief-work", options->threads);
    server_workers_init(&self->lanes[SERVER_LONG], "long-work", options->threads);
    server_workers_init(&self->lanes[SERVER_WAITING], "waiting", MAX_WAITING_THREADS);
    ops_set_threads(options->threads);
    if (read_secrets(self) && start_observing(self) && start_service(self) &&
        server_loops_start(self))
        return self;
    server_stop(self);
    return nullptr;
}

const char *server_why_not_ready(const server *self)
{
    if (self->is_draining)
        return "the server is stopping";
    if (!server_models_are_loaded(self->models))
        return "models are loading";
    return server_drivers_ready(self->drivers) ? nullptr : "a driver is not up";
}

void server_tidy(server *self)
{
    server_budget_trim(&self->budget, ops_now() - SECOND);
    malloc_trim(0); /* connections' buffers */
}

void server_stop(server *self)
{
    server_loops_drain(self);
    /* All that can still be running are requests that were answered 504. */
    if (self->drivers)
        server_stop_drivers(self->drivers);
    for (int lane = 0; lane < SERVER_LANE_COUNT; lane++)
        server_workers_stop(&self->lanes[lane]);
    server_loops_free(self);

    server_free_drivers(self->drivers);
    server_models_close(self->models);
    server_access_log_close(self->access_log);
    server_metrics_free(self->metrics);
    server_budget_destroy(&self->budget);
    free(self->api_keys);
    free(self->tls_cert);
    free(self->tls_key);
    free(self);
}
