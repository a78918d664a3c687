/* One driver, kept running by a thread of its own and lent to one request at a time. */
#pragma once

#include <pthread.h>

#include "server/supervise/process.h"

typedef enum { SERVER_DRIVER_STARTING, SERVER_DRIVER_UP, SERVER_DRIVER_DOWN } server_driver_state;

typedef struct {
    api_channel channel; /* first, so that a channel leads to its keeper */
    char name[48];
    char program[PATH_MAX];
    char *argv[4];
    struct api_backends *registry;
    int index;
    int64_t created_at;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t changed;
    server_process process;
    server_driver_state state;
    bool has_process, is_lent, is_stopping;
    int failed_starts;   /* ever */
    int failures;        /* since its last sound reply to a request */
    int64_t restart_at;  /* while it is down; 0 until the process is reaped */
    api_pointer trouble; /* why it last went down */
} server_keeper;

/* Reads a value of --driver. False, with the reason on standard error, if it is wrong. */
bool server_init_keeper(server_keeper *keeper, const char *spec, int index);

bool server_start_keeper(server_keeper *keeper, struct api_backends *registry);

/* Returns once the process and the thread have ended. May be called again. */
void server_stop_keeper(server_keeper *keeper);
