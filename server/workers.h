/* A queue of jobs and the threads that do them, which start on demand and end when unused. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "server/common.h"

typedef struct server_job {
    void (*run)(struct server_job *job);
    /* Called after `run`, with the pool's lock held. The pool is then done with the job. */
    void (*hand_back)(struct server_job *job);
    bool is_queued;
    TAILQ_ENTRY(server_job) link;
} server_job;

typedef struct {
    const char *name; /* of its threads */
    int limit;

    pthread_mutex_t lock;
    pthread_cond_t all_ended;
    TAILQ_HEAD(, server_job) queue;
    LIST_HEAD(, server_worker) idle; /* the latest first, whose caches are warm */
    int thread_count, queued_count;
    bool is_stopping;
} server_workers;

void server_workers_init(server_workers *workers, const char *name, int limit);

/* Waits for the jobs that remain. */
void server_workers_stop(server_workers *workers);

/* False if there is no thread and none can be started. */
bool server_workers_submit(server_workers *workers, server_job *job);

/* True if the job had not started; it then never does. */
bool server_workers_cancel(server_workers *workers, server_job *job);

int server_workers_queued(server_workers *workers);
