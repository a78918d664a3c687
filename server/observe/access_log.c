#include "server/observe/access_log.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ops/core/parallel.h"

enum {
    BUFFER_SIZE = 512 * KIB,
    MAX_TEXT = 256, /* of a member, before escaping */
    MAX_LINE = 8 * 6 * MAX_TEXT,
};

struct server_access_log {
    int fd;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *filling; /* one of `buffers`, while the other is written */
    size_t filled;
    _Atomic uint64_t dropped;
    _Atomic int64_t gives_up_at; /* NEVER until it is closed */
    char buffers[2][BUFFER_SIZE];
};

/* ---- Lines ---- */

/* Request text need not be UTF-8, so every byte beyond ASCII is escaped as itself. */
static char *put_text(char *at, const char *key, const char *text)
{
    if (!text)
        return at;
    at += sprintf(at, ",\"%s\":\"", key);
    for (int i = 0; text[i] && i < MAX_TEXT; i++) {
        if (text[i] >= ' ' && text[i] <= '~' && text[i] != '"' && text[i] != '\\')
            *at++ = text[i];
        else
            at += sprintf(at, "\\u%04x", (unsigned char)text[i]);
    }
    return stpcpy(at, "\"");
}

static char *put_time(char *at)
{
    struct timespec now;
    struct tm date;
    clock_gettime(CLOCK_REALTIME, &now);
    at += strftime(at, MAX_TEXT, "\"time\":\"%FT%T", gmtime_r(&now.tv_sec, &date));
    return at + sprintf(at, ".%03dZ\"", (int)(now.tv_nsec / MILLISECOND));
}

static size_t format_line(char line[MAX_LINE], const server_request *request)
{
    const api_exchange *exchange = &request->exchange;
    char *at = put_time(stpcpy(line, "{"));
    at = put_text(at, "id", request->id);
    at = put_text(at, "client", server_describe_address(&request->connection->peer).host);
    at = put_text(at, "method", request->method);
    at = put_text(at, "path", request->target);
    at = put_text(at, "op", exchange->op_label);
    at = put_text(at, "backend", exchange->backend_label);
    if (exchange->reply.status >= 400)
        at = put_text(at, "code", api_problem_types[exchange->problem.kind].code);
    at += sprintf(at,
                  ",\"status\":%d,\"bytes_in\":%" PRIu64 ",\"bytes_out\":%" PRIu64
                  ",\"duration_ms\":%.3f}\n",
                  request->status, request->received_size, request->reply_size,
                  (double)(ops_now() - request->started_at) / MILLISECOND);
    return (size_t)(at - line);
}

void server_access_log_add(server_access_log *log, const server_request *request)
{
    char line[MAX_LINE];
    size_t size = format_line(line, request);
    pthread_mutex_lock(&log->lock);
    if (size <= BUFFER_SIZE - log->filled) {
        memcpy(log->filling + log->filled, line, size);
        log->filled += size;
        pthread_cond_signal(&log->changed);
    } else {
        log->dropped++;
    }
    pthread_mutex_unlock(&log->lock);
}

/* ---- The writer ---- */

/* A pipe that is ready takes PIPE_BUF bytes without blocking, and mixes nothing into them. */
static void write_lines(server_access_log *log, const char *text, size_t size)
{
    while (size && ops_now() < log->gives_up_at) {
        if (poll(&(struct pollfd){log->fd, POLLOUT}, 1, 100) <= 0)
            continue;
        size_t most = MIN(size, PIPE_BUF);
        const char *last = memrchr(text, '\n', most);
        ssize_t written = write(log->fd, text, last ? (size_t)(last + 1 - text) : most);
        if (written < 0)
            break;
        text += written;
        size -= (size_t)written;
    }
    for (size_t i = 0; i < size; i++)
        log->dropped += text[i] == '\n';
}

static void *write_until_closed(void *argument)
{
    server_access_log *log = argument;
    pthread_setname_np(pthread_self(), "access-log");
    for (;;) {
        pthread_mutex_lock(&log->lock);
        while (!log->filled && log->gives_up_at == NEVER)
            pthread_cond_wait(&log->changed, &log->lock);
        const char *text = log->filling;
        size_t size = log->filled;
        log->filling = log->buffers[text == log->buffers[0]];
        log->filled = 0;
        pthread_mutex_unlock(&log->lock);
        if (!size)
            return nullptr;
        write_lines(log, text, size);
        /* Lets lines gather, rather than waking for each. */
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, nullptr);
    }
}

server_access_log *server_access_log_open(int fd)
{
    server_access_log *log = calloc(1, sizeof *log);
    if (!log)
        return nullptr;
    log->fd = fd;
    log->filling = log->buffers[0];
    log->gives_up_at = NEVER;
    pthread_mutex_init(&log->lock, nullptr);
    pthread_cond_init(&log->changed, nullptr);
    if (pthread_create(&log->thread, nullptr, write_until_closed, log) == 0)
        return log;
    free(log);
    return nullptr;
}

uint64_t server_access_log_dropped(server_access_log *log)
{
    return log->dropped;
}

void server_access_log_close(server_access_log *log)
{
    if (!log)
        return;
    pthread_mutex_lock(&log->lock);
    log->gives_up_at = ops_now() + SECOND;
    pthread_cond_signal(&log->changed);
    pthread_mutex_unlock(&log->lock);
    pthread_join(log->thread, nullptr);
    free(log);
}
