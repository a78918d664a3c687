/* The loop that reads a message and writes its reply. */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/drivers/common/verbs.h"

/* Moves a standard descriptor out of the reach of vendor code and of child processes. */
static FILE *take_over(int descriptor, int replacement, const char *mode)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    FILE *stream = moved < 0 ? nullptr : fdopen(moved, mode);
    if (!stream || replacement < 0 || dup2(replacement, descriptor) < 0)
        err(EXIT_FAILURE, "cannot take over descriptor %d", descriptor);
    return stream;
}

static bool read_request(FILE *in, size_t size, api_message *request, ops_arena *arena)
{
    char *bytes = ops_arena_alloc(arena, size);
    api_problem problem;
    if (!bytes || fread(bytes, 1, size, in) != size) {
        warnx("cannot read a message of %zu bytes", size);
        return false;
    }
    if (!api_read_message(request, "request", (api_bytes){bytes, size}, arena, &problem)) {
        warnx("cannot read a message: %s", problem.detail);
        return false;
    }
    return true;
}

static bool write_reply(FILE *out, const api_message *reply, ops_arena *arena)
{
    api_frame frame;
    if (!api_write_message(reply, "response", arena, &frame)) {
        warnx("cannot write a reply: %s", arena->error.detail);
        return false;
    }
    for (int i = 0; i < frame.count; i++)
        if (frame.pieces[i].size)
            fwrite(frame.pieces[i].data, 1, frame.pieces[i].size, out);
    return fflush(out) == 0;
}

static bool serve_message(driver_state *state, FILE *in, FILE *out, size_t size)
{
    ops_arena arena = {.memory = &ops_heap};
    api_json_use_arena(&arena);
    api_message request, reply;
    bool ok = read_request(in, size, &request, &arena);
    if (ok) {
        driver_answer(state, &request, &reply, &arena);
        ok = write_reply(out, &reply, &arena);
    }
    api_json_use_arena(nullptr);
    ops_arena_clear(&arena);
    return ok;
}

int driver_main(const driver *callbacks)
{
    if (isatty(STDIN_FILENO))
        errx(EXIT_FAILURE, "this is a driver: attach it with `opserve --driver`");
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    FILE *in = take_over(STDIN_FILENO, nothing, "r");
    FILE *out = take_over(STDOUT_FILENO, STDERR_FILENO, "w");
    close(nothing);

    driver_state state = {.callbacks = callbacks};
    state.backend_count = callbacks->describe(&state.backends);
    bool ok = true;
    for (uint64_t length; ok && fread(&length, sizeof length, 1, in) == 1;)
        ok = serve_message(&state, in, out, le64toh(length));

    while (state.entries) {
        driver_entry *entry = state.entries;
        state.entries = entry->next;
        driver_free_entry(&state, entry);
    }
    fclose(in);
    fclose(out);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
