#include "ops/core/parallel.h"

#include <stdatomic.h>
#include <time.h>

#include "ops/core/error.h"
#include "ops/core/tensor.h"

enum { CHUNK_COST = 1000000 }; /* between looks at the clock */

static int total_threads = 1;
static atomic_int busy_threads;

void ops_set_threads(int count)
{
    total_threads = (int)ops_max(count, 1);
}

int ops_threads_for(int64_t cost)
{
    return (int)ops_min(total_threads, ops_max(cost / (OPS_PARALLEL_COST / 2), 1));
}

int ops_take_threads(int wanted)
{
    int busy = atomic_load(&busy_threads), taken;
    do
        taken = (int)ops_max(ops_min(wanted, total_threads - busy), 1);
    while (!atomic_compare_exchange_weak(&busy_threads, &busy, busy + taken));
    return taken;
}

void ops_return_threads(int count)
{
    atomic_fetch_sub(&busy_threads, count);
}

int64_t ops_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

bool ops_has_passed(int64_t deadline)
{
    return deadline && ops_now() >= deadline;
}

bool ops_check_deadline(int64_t deadline, ops_error *error)
{
    return !ops_has_passed(deadline) ||
           ops_error_set(error, OPS_DEADLINE, nullptr, "the work was stopped at its deadline");
}

typedef struct {
    ops_range_fn *fn;
    const void *job;
    int64_t count, chunk, deadline;
    int workers;
    atomic_bool stopped;
} team;

/* Shares are fixed, so that data stays in the same core's cache from one op to the next. */
static void do_share(team *work, int worker)
{
    int64_t share = ops_divide_up(work->count, work->workers);
    int64_t end = ops_min(share * (worker + 1), work->count);
    for (int64_t at = share * worker; at < end && !work->stopped; at += work->chunk) {
        if (ops_has_passed(work->deadline) ||
            !work->fn(work->job, at, ops_min(at + work->chunk, end), worker))
            work->stopped = true;
    }
}

bool ops_parallel_part(ops_call *call, int64_t cost, int64_t count, ops_range_fn *fn,
                       const void *job)
{
    if (count == 0)
        return true;
    if (cost < OPS_PARALLEL_COST)
        return fn(job, 0, count, 0);

    int wanted = (int)ops_min(ops_min(call->threads, ops_threads_for(cost)), count);
    team work = {fn, job, count, ops_divide_up(count, cost / CHUNK_COST + 1), call->deadline};
    work.workers = ops_take_threads(wanted);
    if (work.workers == 1) {
        do_share(&work, 0);
    } else {
#ifdef _OPENMP
#pragma omp parallel for num_threads(work.workers) schedule(static)
#endif
        for (int worker = 0; worker < work.workers; worker++)
            do_share(&work, worker);
    }
    ops_return_threads(work.workers);
    if (work.stopped)
        ops_check_deadline(call->deadline, &call->error);
    return !work.stopped;
}

bool ops_parallel_for(ops_call *call, int64_t count, ops_range_fn *fn, const void *job)
{
    return ops_parallel_part(call, call->cost, count, fn, job);
}
