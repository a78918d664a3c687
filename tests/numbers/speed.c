/* Nanoseconds of CPU time for each element of a JSON tensor, parsing included. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "api/endpoints.h"
#include "api/json/tensor.h"
#include "api/number/lists.h"
#include "ops/core/kernel.h"

enum { COUNT = 1 << 15, REPEATS = 25, ROOM = 64 * COUNT };

typedef struct {
    const char *name;
    ops_dtype dtype;
    double (*draw)(void);
    const char *format; /* for a double; nullptr for our own writer */
    const char *separator;
    int row_length; /* 0 for flat */
} workload;

static double normal(void)
{
    return (float)(sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48()));
}

static double tiny(void)
{
    return (float)(normal() * 1e-6);
}

static double rectified(void)
{
    return fmax(normal(), 0);
}

static double small_index(void)
{
    return floor(drand48() * 1024);
}

static double huge_integer(void)
{
    return floor(normal() * 1e18);
}

static double coin(void)
{
    return drand48() < 0.5;
}

static const workload workloads[] = {
    {"float32, shortest", OPS_FLOAT32, normal, nullptr, ","},
    {"float32, 17 digits", OPS_FLOAT32, normal, "%.17g", ", "},
    {"float32, 2 decimals", OPS_FLOAT32, normal, "%.2f", ","},
    {"float32, exponents", OPS_FLOAT32, tiny, nullptr, ","},
    {"float32, half zeros", OPS_FLOAT32, rectified, nullptr, ","},
    {"float32, rows of 64", OPS_FLOAT32, normal, "%.17g", ", ", 64},
    {"float32, rows of 2", OPS_FLOAT32, normal, nullptr, ",", 2},
    {"float32, indented", OPS_FLOAT32, normal, "%.17g", ",\n          ", 64},
    {"float16", OPS_FLOAT16, normal, nullptr, ","},
    {"bfloat16", OPS_BFLOAT16, normal, nullptr, ","},
    {"float64", OPS_FLOAT64, normal, nullptr, ","},
    {"int64, below 1024", OPS_INT64, small_index, nullptr, ","},
    {"int64, rows of 1", OPS_INT64, small_index, nullptr, ", ", 1},
    {"int64, 18 digits", OPS_INT64, huge_integer, nullptr, ","},
    {"bool", OPS_BOOL, coin, nullptr, ", "},
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static api_bytes make_request(const workload *work, char *text)
{
    char *at = text + sprintf(text, "{\"inputs\": {\"x\": [%s", work->row_length ? "[" : "");
    for (int i = 0; i < COUNT; i++) {
        bool starts_row = work->row_length && i % work->row_length == 0;
        if (i)
            at += sprintf(at, starts_row ? "]%s[" : "%s", work->separator);
        double value = work->draw();
        uint64_t element;
        ops_cast(&element, work->dtype, &value, OPS_FLOAT64, 1);
        at += work->format ? sprintf(at, work->format, value)
                           : sprintf(at, "%s", api_text_of_element(&element, work->dtype).text);
    }
    at += sprintf(at, "%s]}}", work->row_length ? "]" : "");
    return (api_bytes){text, (size_t)(at - text)};
}

static void measure(const workload *work)
{
    static char request[ROOM], reply[ROOM];
    api_json_source source = {.text = make_request(work, request), .lift_data = true};
    double reading = INFINITY, writing = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        ops_arena arena = {.memory = &ops_heap};
        api_problem problem;
        api_tensor_reader reader = {"x", nullptr, &arena, &problem, 0, true, work->dtype};
        ops_tensor tensor;
        double start = now();
        const cJSON *inputs = api_json_get(api_json_parse(&source, &arena, &problem), "inputs");
        if (!inputs || !api_json_read_tensor(&reader, api_json_get(inputs, "x"), &tensor)) {
            puts(problem.detail);
            exit(EXIT_FAILURE);
        }
        double read = now();
        api_write_list(reply, tensor.data, tensor.dtype, COUNT);
        reading = fmin(reading, read - start);
        writing = fmin(writing, now() - read);
        ops_arena_clear(&arena);
    }
    printf("%-22s %6.1f %6.1f\n", work->name, reading / COUNT, writing / COUNT);
}

/* One block that is used again and again, as the server's are. */
static void *take_block(ops_memory *, size_t *size, ops_error *)
{
    static alignas(OPS_ALIGNMENT) char block[1 << 20];
    *size = sizeof block;
    return block;
}

static void keep_block(ops_memory *, void *, size_t)
{
}

static void measure_small_request(void)
{
    enum { REQUESTS = 2000 };
    static char body[1024] = OPS_EXAMPLE({"inputs": {"input": {"dtype": "float32", "shape": [2, 5], "data": [0.41940832, -0.4819588, 0.9527381, 1.0361648, 0.5, -1.18, 0.7731, 2.0417, 0.0625, -0.33333334]}, "index": {"dtype": "int64", "shape": [2, 5], "data": [0, 4, 2, 1, 3, 3, 3, 0, 1, 2]}}, "params": {"dim": 1}});
    ops_memory memory = {take_block, keep_block};
    double best = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        double start = now();
        for (int request = 0; request < REQUESTS; request++) {
            ops_arena arena = {&memory};
            api_exchange exchange = {&(api_service){sizeof body},
                                     {"gather", .body = body, .body_size = strlen(body)},
                                     &arena};
            if (api_begin(&exchange, api_run_op))
                exit(EXIT_FAILURE);
            api_finish(&exchange);
            api_end(&exchange);
        }
        best = fmin(best, now() - start);
    }
    printf("a whole 2x5 gather %17.0f\n", best / REQUESTS);
}

int main(void)
{
    printf("%-22s %6s %6s\n", ops_isa_name(), "read", "write");
    for (int i = 0; i < OPS_LENGTH(workloads); i++)
        measure(&workloads[i]);
    measure_small_request();
    return EXIT_SUCCESS;
}
