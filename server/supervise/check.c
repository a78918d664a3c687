/* opserve --check-driver: requests with verify=true, made without a socket. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "api/backends/registry.h"
#include "api/call.h"
#include "api/endpoints.h"
#include "ops/core/dtype.h"
#include "ops/core/parallel.h"
#include "ops/core/tensor.h"
#include "server/supervise/cases.h"
#include "server/supervise/supervise.h"

enum { CASES_PER_DTYPE = 3, MAX_BODY = 1 << 20 };
#define CASE_LIMIT INT64_C(120000000000)

typedef struct {
    const api_service *service;
    const char *backend;
    const ops_op *op;
    int matched, refused, failed;
} tally;

static api_query_item query_item(const char *key, const char *value)
{
    return (api_query_item){{key, strlen(key)}, {value, strlen(value)}};
}

static void judge(tally *count, const api_exchange *exchange, const char *body)
{
    const char *fault = exchange->problem.detail;
    if (exchange->reply.status == 200) {
        const cJSON *verify = api_json_get(exchange->call->report, "verify");
        if (cJSON_IsTrue(api_json_get(verify, "match"))) {
            count->matched++;
            return;
        }
        fault = "its result differs from cpu's";
    } else if (exchange->reply.status == 422) {
        count->refused++;
        return;
    }
    if (count->failed++ == 0)
        printf("FAILED %s on %s: %s\n  request: %s\n", count->op->name, count->backend, fault,
               body);
}

static void try_request(tally *count, const char *body)
{
    ops_arena arena = {.memory = &ops_heap};
    size_t size = strlen(body);
    api_query_item query[] = {query_item("backend", count->backend), query_item("verify", "true")};
    api_exchange exchange = {
        .service = count->service,
        .request = {.name = count->op->name,
                    .query = query,
                    .query_count = OPS_LENGTH(query),
                    .body = ops_arena_zeroed(&arena, 1, size + API_BODY_PADDING),
                    .body_size = size},
        .arena = &arena,
        .deadline = ops_now() + CASE_LIMIT,
    };
    if (!exchange.request.body)
        errx(EXIT_FAILURE, "out of memory");
    memcpy(exchange.request.body, body, size + 1);
    if (!api_begin(&exchange, api_run_op))
        api_finish(&exchange);
    judge(count, &exchange, body);
    api_end(&exchange);
    ops_arena_clear(&arena);
}

static void try_generated(tally *count, ops_dtype dtype, unsigned seed)
{
    char *body = nullptr;
    size_t size;
    FILE *out = open_memstream(&body, &size);
    bool has_case = out && server_write_case(out, count->op, dtype, seed);
    if (!out || fclose(out) != 0)
        errx(EXIT_FAILURE, "out of memory");
    if (has_case)
        try_request(count, body);
    free(body);
}

static void check_op(tally *total, const ops_op *op)
{
    static const ops_dtype dtypes[] = {OPS_BOOL,    OPS_UINT8,  OPS_INT8,    OPS_INT16,
                                       OPS_INT32,   OPS_INT64,  OPS_FLOAT16, OPS_BFLOAT16,
                                       OPS_FLOAT32, OPS_FLOAT64};
    tally count = {total->service, total->backend, op};
    try_request(&count, op->example);
    for (int i = 0; i < OPS_LENGTH(dtypes); i++)
        for (unsigned seed = 0; seed < CASES_PER_DTYPE; seed++)
            try_generated(&count, dtypes[i], seed);
    if (count.matched || count.failed)
        printf("%-20s %-28s %3d matched %3d refused %3d failed\n", count.backend, op->name,
               count.matched, count.refused, count.failed);
    fflush(stdout);
    total->matched += count.matched;
    total->refused += count.refused;
    total->failed += count.failed;
}

static bool check_backends(const api_service *service)
{
    api_channel *channel = service->backends->drivers[0].channel;
    api_problem problem;
    if (!channel->take(channel, 0, &problem)) {
        printf("FAILED: %s\n", problem.detail);
        return false;
    }
    channel->give_back(channel, API_CHANNEL_UNUSED);

    tally total = {service};
    api_backend_cursor cursor = {service->backends};
    for (const api_backend *backend; (backend = api_next_backend(&cursor));) {
        total.backend = backend->name;
        if (backend->missing)
            printf("%-20s not checked: %s\n", backend->name, backend->missing);
        for (int i = 0; !backend->missing && i < ops_count(); i++)
            check_op(&total, ops_at(i));
    }
    printf("%d matched, %d refused, %d failed\n", total.matched, total.refused, total.failed);
    return total.matched > 0 && total.failed == 0;
}

int server_check_driver(const char *spec)
{
    api_service service = {.max_body = MAX_BODY};
    server_drivers *drivers = server_start_drivers(&spec, 1, nullptr, &service);
    bool ok = drivers && check_backends(&service);
    server_free_drivers(drivers);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
