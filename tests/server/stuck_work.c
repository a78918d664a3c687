/* Work that never looks at its deadline. The linker sends api_finish here (mk/server.mk). */
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "tests/server/client.h"

static atomic_bool sticks_next;
static sem_t released;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
void __real_api_finish(api_exchange *exchange);
void __wrap_api_finish(api_exchange *exchange);

void __wrap_api_finish(api_exchange *exchange)
{
    if (atomic_exchange(&sticks_next, false))
        sem_wait(&released);
    __real_api_finish(exchange);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

TEST(stuck_and_queued_requests_get_504_while_the_worker_is_away)
{
    sem_init(&released, 0, 0);
    server *running = test_server("--threads 1 --timeout 0.5");
    int fd = test_connect(running);
    sticks_next = true;
    test_reply reply = test_ask(fd, "POST", "/ops/gather", GATHER_BODY, 300 * KIB);
    ck_assert_int_eq(reply.status, 504);
    ck_assert_ptr_nonnull(strstr(reply.body, "still running"));

    reply = test_ask(fd, "POST", "/v2/models/gather/infer", "{}", 300 * KIB);
    ck_assert_int_eq(reply.status, 504);
    ck_assert_ptr_nonnull(strstr(reply.body, "{\"error\":\"the request was still queued"));
    ck_assert_str_eq(test_ask(fd, "POST", "/ops/gather", GATHER_BODY, 0).body, GATHER_ANSWER);
    close(fd);

    sem_post(&released);
    while (running->requests_in_flight)
        usleep(1000);
    ck_assert_uint_eq(server_budget_use(&running->budget).requests, 0);
    server_stop(running);
}
