#include "tests/fuzz/fuzz.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/json/envelope.h"
#include "api/safetensors/safetensors.h"
#include "ops/core/parallel.h"

enum { PATIENCE = 200000000 /* nanoseconds */, LENGTH_SIZE = 8 };

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *seed_folder;

int LLVMFuzzerInitialize(int *, char ***)
{
    seed_folder = getenv("FUZZ_SEEDS");
    for (int i = 0; seed_folder && i < ops_count(); i++) {
        ops_arena arena = {.memory = &ops_heap};
        fuzz_seed(ops_at(i), &arena);
        ops_arena_clear(&arena);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((api_bytes){(const char *)data, size});
    return 0;
}

void fuzz_fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    abort();
}

void fuzz_add_seed(unsigned flags, api_bytes rest, const char *format, ...)
{
    static int count;
    char path[4096];
    snprintf(path, sizeof path, "%s/seed-%d", seed_folder, count++);
    FILE *file = fopen(path, "wb");
    fuzz_expect(file, "cannot write %s", path);
    fputc((int)flags, file);
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    if (rest.size)
        fwrite(rest.data, 1, rest.size, file);
    fclose(file);
}

uint8_t fuzz_byte(api_bytes *input)
{
    if (!input->size)
        return 0;
    input->size--;
    return (uint8_t)*input->data++;
}

api_bytes fuzz_line(api_bytes *input)
{
    api_bytes line = {input->data, 0};
    while (input->size && fuzz_byte(input) != '\n')
        line.size++;
    return line;
}

void fuzz_target(api_bytes *input, test_request *request)
{
    static char text[512];
    api_bytes line = fuzz_line(input);
    *(char *)mempcpy(text, line.data, line.size < sizeof text ? line.size : sizeof text - 1) = '\0';
    char *query = text;
    request->name = strsep(&query, "?");
    request->query = query;
}

api_bytes fuzz_unframe(api_bytes file, ops_arena *arena)
{
    uint64_t length;
    memcpy(&length, file.data, sizeof length);
    const char *header = file.data + LENGTH_SIZE;
    char *input = ops_arena_alloc(arena, file.size), *at = mempcpy(input, header, length);
    *at++ = '\n';
    at = mempcpy(at, header + length, file.size - LENGTH_SIZE - length);
    return (api_bytes){input, (size_t)(at - input)};
}

api_bytes fuzz_frame(api_bytes input)
{
    static char *file;
    api_bytes header = fuzz_line(&input);
    size_t size = LENGTH_SIZE + header.size + input.size;
    free(file);
    file = malloc(size);
    fuzz_expect(file, "no memory");
    char *at = mempcpy(file, &(uint64_t){header.size}, LENGTH_SIZE);
    memcpy(mempcpy(at, header.data, header.size), input.data, input.size);
    return (api_bytes){file, size};
}

static void check_form(const test_reply *reply)
{
    enum { LONGEST_CHECKED = 1 << 16 };
    ops_arena arena = {.memory = &ops_heap};
    api_problem problem;
    api_json_source source = {reply->body, "the reply", SIZE_MAX};
    bool is_sound = true;
    if (strcmp(reply->content_type, API_SAFETENSORS_TYPE) == 0)
        is_sound = api_read_safetensors(&(api_safetensors){}, reply->body, &arena, &problem);
    else if (strstr(reply->content_type, "json") && reply->body.size < LONGEST_CHECKED)
        is_sound = api_json_parse(&source, &arena, &problem);
    fuzz_expect(is_sound, "%s\n%s", problem.detail, reply->body.data);
    ops_arena_clear(&arena);
}

test_reply fuzz_serve(test_request *request)
{
    request->memory_limit = FUZZ_MEMORY;
    request->deadline = ops_now() + PATIENCE;
    test_reply reply = test_serve(request);
    if (getenv("FUZZ_SHOW"))
        fprintf(stderr, "%s?%s %.*s\n%s\n", request->name, request->query ? request->query : "",
                (int)request->body.size, request->body.data, reply.body.data);
    bool is_allowed =
        reply.status < 500 || reply.status == 504 || (reply.status == 502 && request->backends);
    fuzz_expect(is_allowed && (reply.status == 200 || reply.problem.detail[0]), "%d: %s",
                reply.status, reply.body.data);
    check_form(&reply);
    return reply;
}
