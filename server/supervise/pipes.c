/* One message to a process and one back, by a deadline. */
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "ops/core/parallel.h"
#include "ops/core/tensor.h"
#include "server/supervise/process.h"

enum { PIECES_AT_ONCE = 64 };

typedef struct {
    const server_process *process;
    const api_channel *channel;
    api_trip *trip;
    api_problem *problem;
} transfer;

static bool fail_ended(const transfer *job)
{
    return api_fail_driver(job->problem, job->channel, "ended without a reply");
}

static bool await(const transfer *job, struct pollfd *descriptors, nfds_t count)
{
    for (;;) {
        int64_t left = job->trip->deadline ? job->trip->deadline - ops_now() : INT64_MAX;
        if (left <= 0)
            return api_fail(job->problem, API_TIMEOUT, nullptr, "driver %s did not reply in time",
                            job->channel->name);
        int ready = poll(descriptors, count, (int)ops_min(ops_divide_up(left, 1000000), INT_MAX));
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return api_fail_driver(job->problem, job->channel, "cannot be waited for: %m");
    }
}

/* A driver that writes before it has read a whole message could block on its full pipe for ever. */
static bool await_room(const transfer *job)
{
    struct pollfd descriptors[] = {{job->process->to, POLLOUT}, {job->process->from, POLLIN}};
    return await(job, descriptors, 2) &&
           (!(descriptors[1].revents & POLLIN) ||
            api_fail_driver(job->problem, job->channel, "wrote before it had read the message"));
}

static bool write_frame(const transfer *job)
{
    const api_bytes *piece = job->trip->request.pieces, *end = piece + job->trip->request.count;
    for (size_t done = 0; piece < end;) { /* `done` bytes of `piece` are written */
        struct iovec vectors[PIECES_AT_ONCE];
        int count = (int)ops_min(end - piece, PIECES_AT_ONCE);
        for (int i = 0; i < count; i++)
            vectors[i] = (struct iovec){(void *)piece[i].data, piece[i].size};
        if (done)
            vectors[0] = (struct iovec){(void *)(piece->data + done), piece->size - done};

        ssize_t written = writev(job->process->to, vectors, count);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return fail_ended(job);
        if (written < 0 && !await_room(job))
            return false;
        for (done += (size_t)ops_max(written, 0); piece < end && done >= piece->size; piece++)
            done -= piece->size;
    }
    return true;
}

static bool await_reply(const transfer *job)
{
    return await(job, &(struct pollfd){job->process->from, POLLIN}, 1);
}

static bool read_exactly(const transfer *job, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(job->process->from, (char *)to + done, size - done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || (errno != EAGAIN && errno != EINTR))
            return fail_ended(job);
        else if (!await_reply(job))
            return false;
    }
    return true;
}

/* Keeps the stream in step when there is no memory for a reply. If this fails, the next message's
 * id shows it. */
static void skip(const transfer *job, size_t size)
{
    char unwanted[16384];
    for (size_t part; size > 0; size -= part) {
        part = size < sizeof unwanted ? size : sizeof unwanted;
        if (!read_exactly(job, unwanted, part))
            return;
    }
}

static bool fail_length(const transfer *job, uint64_t prefix)
{
    char text[sizeof prefix + 1] = "";
    memcpy(text, &prefix, sizeof prefix);
    for (size_t i = 0; i < sizeof prefix; i++)
        text[i] = isprint((unsigned char)text[i]) ? text[i] : '.';
    return api_fail_driver(job->problem, job->channel,
                           "wrote \"%s\" where a length of at most %zu was due; only messages may "
                           "go to its standard output",
                           text, job->trip->reply_limit);
}

bool server_send(const server_process *process, const api_channel *channel, api_trip *trip,
                 api_problem *problem)
{
    const transfer job = {process, channel, trip, problem};
    uint64_t prefix;
    if (!write_frame(&job) || !await_reply(&job) || !read_exactly(&job, &prefix, sizeof prefix))
        return false;
    if (le64toh(prefix) > trip->reply_limit)
        return fail_length(&job, prefix);

    size_t size = le64toh(prefix);
    char *bytes =
        trip->room && size <= trip->room_size ? trip->room : ops_arena_alloc(trip->arena, size);
    if (!bytes) {
        skip(&job, size);
        return api_fail_with(problem, &trip->arena->error, nullptr);
    }
    trip->reply = (api_bytes){bytes, size};
    return read_exactly(&job, bytes, size);
}
