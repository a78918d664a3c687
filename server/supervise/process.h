/* A driver's process, with its pipes and its temporary folder. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "api/backends/channel.h"

typedef struct {
    pid_t pid; /* also of its process group */
    int to, from;
    char folder[PATH_MAX]; /* its TMPDIR, or "" */
} server_process;

/* Returns 0 or an errno. */
int server_spawn(server_process *process, char *const *argv);

/* Waits until the process has ended, and says how. Its id stays taken until it is reaped. */
api_pointer server_await_exit(const server_process *process);

/* Signals the process and all that it started. */
void server_signal(const server_process *process, int signal);

/* Frees what is left of a process that has ended. */
void server_reap(server_process *process);

/* As api_channel's `send`; `channel` is for messages. */
bool server_send(const server_process *process, const api_channel *channel, api_trip *trip,
                 api_problem *problem);
