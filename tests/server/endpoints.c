#include <string.h>
#include <unistd.h>

#include "tests/server/client.h"

TEST(one_connection_serves_inline_and_worker_requests)
{
    server *running = test_server("--threads 2");
    int fd = test_connect(running);
    for (size_t size = 1; size <= 2 * MIB; size *= 8) {
        test_reply reply = test_ask(fd, "POST", "/ops/gather", GATHER_BODY, size);
        ck_assert_int_eq(reply.status, 200);
        ck_assert_str_eq(reply.body, GATHER_ANSWER);
        ck_assert_ptr_nonnull(strstr(reply.head, "Content-Type: application/json\r\n"));
    }
    close(fd);
    server_stop(running);
}

TEST(each_route_answers_with_its_status)
{
    static const struct {
        const char *method, *path, *body;
        int status;
        const char *words;
    } cases[] = {
        {"GET", "/healthz", "", 200, "true"},
        {"GET", "/readyz", "", 200, "true"},
        {"GET", "/v2/health/live", "", 200, "true"},
        {"GET", "/v2/health/ready", "", 200, "true"},
        {"GET", "/metrics", "", 200, "opserve_requests_total{route=\"/healthz\""},
        {"GET", "/", "", 200, "<html"},
        {"GET", "/ops", "", 200, "\"stablehlo_gather\""},
        {"GET", "/ops/where", "", 200, "\"condition\""},
        {"GET", "/openapi.json", "", 200, "\"openapi\""},
        {"GET", "/backends", "", 200, "\"cpu\""},
        {"GET", "/models", "", 200, "\"models\":[]"},
        {"GET", "/models/none", "", 404, "unknown_model"},
        {"POST", "/models/none", "{}", 404, "unknown_model"},
        {"GET", "/v2", "", 200, "\"extensions\""},
        {"GET", "/v2/models/gather/versions/1", "", 200, "\"index\""},
        {"POST", "/ops/gather/plan", GATHER_BODY, 200, "\"shape\":[2,2]"},
        {"POST", "/ops/gathr", GATHER_BODY, 404, "did you mean \\\"gather\\\""},
        {"POST", "/ops/gather", "", 400, "invalid_json"},
        {"POST", "/ops/gather?dim=1", GATHER_BODY, 422, "dim"},
        {"POST", "/graph", "{}", 422, "nodes"},
        {"PUT", "/ops/gather", GATHER_BODY, 405, "method_not_allowed"},
        {"GET", "/ops/gather/a/b/c/d/e/f/g/h/i", "", 404, "not_found"},
    };
    server *running = test_server("");
    int fd = test_connect(running);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_reply reply = test_ask(fd, cases[i].method, cases[i].path, cases[i].body, 0);
        ck_assert_msg(reply.status == cases[i].status && strstr(reply.body, cases[i].words),
                      "%s %s: %d %.300s", cases[i].method, cases[i].path, reply.status, reply.body);
    }
    close(fd);
    server_stop(running);
}

TEST(every_ops_example_runs)
{
    server *running = test_server("");
    int fd = test_connect(running);
    for (int i = 0; i < ops_count(); i++) {
        char path[128];
        snprintf(path, sizeof path, "/ops/%s", ops_at(i)->name);
        test_reply reply = test_ask(fd, "POST", path, ops_at(i)->example, 0);
        EXPECT(reply.status == 200, "%s: %d %.300s", path, reply.status, reply.body);
    }
    close(fd);
    server_stop(running);
}
