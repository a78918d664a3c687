#include <semaphore.h>

#include "server/workers.h"
#include "tests/support/test.h"

static sem_t started, released, handed_back;

static void wait_for_release(server_job *)
{
    sem_post(&started);
    sem_wait(&released);
}

static void note_return(server_job *)
{
    sem_post(&handed_back);
}

TEST(jobs_queue_past_the_limit_and_only_queued_ones_can_be_cancelled)
{
    sem_init(&started, 0, 0), sem_init(&released, 0, 0), sem_init(&handed_back, 0, 0);
    server_workers workers;
    server_workers_init(&workers, "test", 2);
    server_job jobs[4];
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i] = (server_job){wait_for_release, note_return};
        ck_assert(server_workers_submit(&workers, &jobs[i]));
    }
    sem_wait(&started), sem_wait(&started);
    ck_assert_int_eq(server_workers_queued(&workers), 2);
    ck_assert(!server_workers_cancel(&workers, &jobs[1]));
    ck_assert(server_workers_cancel(&workers, &jobs[2]));

    for (int i = 0; i < COUNT_OF(jobs); i++)
        sem_post(&released);
    server_workers_stop(&workers);
    int count;
    sem_getvalue(&handed_back, &count);
    ck_assert_int_eq(count, 3);
}
