#include "server/workers.h"

#include "ops/core/parallel.h"

constexpr int64_t IDLE_LIFETIME = 10 * SECOND;

typedef struct server_worker {
    pthread_cond_t wake;
    bool is_wanted;
    LIST_ENTRY(server_worker) link;
} server_worker;

static void dequeue(server_workers *workers, server_job *job)
{
    TAILQ_REMOVE(&workers->queue, job, link);
    workers->queued_count--;
    job->is_queued = false;
}

static void rouse(server_worker *worker)
{
    LIST_REMOVE(worker, link);
    worker->is_wanted = true;
}

/* False if the thread should end. */
static bool wait_for_work(server_workers *workers, server_worker *self)
{
    if (workers->is_stopping)
        return false;
    self->is_wanted = false;
    LIST_INSERT_HEAD(&workers->idle, self, link);
    struct timespec until = server_timespec(ops_now() + IDLE_LIFETIME);
    while (!self->is_wanted)
        if (pthread_cond_clockwait(&self->wake, &workers->lock, CLOCK_MONOTONIC, &until) != 0)
            break;
    if (!self->is_wanted)
        LIST_REMOVE(self, link);
    return self->is_wanted;
}

static void *work(void *pool)
{
    server_workers *workers = pool;
    server_worker self = {PTHREAD_COND_INITIALIZER};
    pthread_setname_np(pthread_self(), workers->name);
    pthread_mutex_lock(&workers->lock);
    do {
        for (server_job *job; (job = TAILQ_FIRST(&workers->queue));) {
            dequeue(workers, job);
            pthread_mutex_unlock(&workers->lock);
            job->run(job);
            pthread_mutex_lock(&workers->lock);
            job->hand_back(job);
        }
    } while (wait_for_work(workers, &self));
    if (--workers->thread_count == 0)
        pthread_cond_signal(&workers->all_ended);
    pthread_mutex_unlock(&workers->lock);
    return nullptr;
}

static void start_thread(server_workers *workers)
{
    pthread_t thread;
    if (pthread_create(&thread, nullptr, work, workers) == 0) {
        pthread_detach(thread);
        workers->thread_count++;
    }
}

void server_workers_init(server_workers *workers, const char *name, int limit)
{
    *workers = (server_workers){name, limit, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&workers->queue);
}

void server_workers_stop(server_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    for (server_worker *worker; (worker = LIST_FIRST(&workers->idle));) {
        rouse(worker);
        pthread_cond_signal(&worker->wake);
    }
    while (workers->thread_count)
        pthread_cond_wait(&workers->all_ended, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

bool server_workers_submit(server_workers *workers, server_job *job)
{
    pthread_mutex_lock(&workers->lock);
    server_worker *worker = LIST_FIRST(&workers->idle);
    if (worker) {
        rouse(worker);
        pthread_cond_signal(&worker->wake);
    } else if (workers->thread_count < workers->limit) {
        start_thread(workers);
    }
    bool accepted = job->is_queued = workers->thread_count > 0;
    if (accepted) {
        TAILQ_INSERT_TAIL(&workers->queue, job, link);
        workers->queued_count++;
    }
    pthread_mutex_unlock(&workers->lock);
    return accepted;
}

bool server_workers_cancel(server_workers *workers, server_job *job)
{
    pthread_mutex_lock(&workers->lock);
    bool was_queued = job->is_queued;
    if (was_queued)
        dequeue(workers, job);
    pthread_mutex_unlock(&workers->lock);
    return was_queued;
}

int server_workers_queued(server_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    int count = workers->queued_count;
    pthread_mutex_unlock(&workers->lock);
    return count;
}
