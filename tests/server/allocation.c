/* Fails each allocation in turn. The linker sends the project's calls here (mk/server.mk). */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/server/client.h"

static atomic_int successes_left = -1; /* negative: nothing fails */

static bool fails_now(void)
{
    if (successes_left < 0 || successes_left-- != 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,performance-no-int-to-ptr) */
#define WRAP(type, name, failure, parameters, arguments)        \
    type __real_##name parameters;                              \
    type __wrap_##name parameters;                              \
    type __wrap_##name parameters                               \
    {                                                           \
        return fails_now() ? failure : __real_##name arguments; \
    }

WRAP(void *, malloc, nullptr, (size_t size), (size))
WRAP(void *, calloc, nullptr, (size_t count, size_t size), (count, size))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset))
WRAP(FILE *, open_memstream, nullptr, (char **text, size_t *size), (text, size))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
     (thread, attributes, run, argument))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,performance-no-int-to-ptr) */

/* Whether the failure that was set up came about. */
static bool stop_failing(void)
{
    return atomic_exchange(&successes_left, -1) < 0;
}

static test_reply ask_once(const server *running, const char *method, const char *path, size_t size)
{
    int fd = test_connect(running);
    test_reply reply = test_ask(fd, method, path, GATHER_BODY, size);
    close(fd);
    return reply;
}

TEST(a_start_that_lacks_memory_fails_cleanly)
{
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    const server_options *options = test_options("--port 0 --threads 2 --access-log");
    int failures = 0;
    for (;; failures++) {
        successes_left = failures;
        server *running = server_start(options);
        bool has_failed = stop_failing();
        ck_assert_int_eq(!running, has_failed);
        if (running) {
            server_stop(running);
            break;
        }
    }
    ck_assert_int_ge(failures, 7);
}

static const struct {
    const char *method, *path;
    size_t size;
} requests[] = {
    {"POST", "/ops/gather", 0},
    {"POST", "/ops/gather", 50 * KIB},
    {"POST", "/ops/gather", 3 * MIB},
    {"GET", "/metrics", 0},
    {"GET", "/ops", 0},
};

TEST_EACH(a_request_that_lacks_memory_is_refused_and_the_next_is_served, COUNT_OF(requests))
{
    int failures = 0;
    for (bool has_failed = true; has_failed; failures += has_failed) {
        server *running = test_server("--threads 1");
        successes_left = failures;
        test_reply reply =
            ask_once(running, requests[_i].method, requests[_i].path, requests[_i].size);
        has_failed = stop_failing();
        ck_assert_msg(reply.status == 200 || (has_failed && (reply.status == 503 || !reply.status)),
                      "after %d allocations: %d %.300s", failures, reply.status, reply.body);
        if (reply.status == 200 && strcmp(requests[_i].method, "POST") == 0)
            ck_assert_str_eq(reply.body, GATHER_ANSWER);

        ck_assert_str_eq(ask_once(running, "POST", "/ops/gather", MIB).body, GATHER_ANSWER);
        while (running->open_connections || running->requests_in_flight)
            usleep(1000);
        ck_assert_uint_eq(server_budget_use(&running->budget).requests, 0);
        server_stop(running);
    }
    ck_assert_int_ge(failures, 3);
}
