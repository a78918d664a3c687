#include "server/net/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/http/request.h"

/* Longer than the 60 seconds after which load balancers close an idle connection themselves. */
constexpr int64_t KEEP_ALIVE = 75 * SECOND;
constexpr int64_t QUIET = 100 * MILLISECOND;
constexpr int64_t LINGER_PATIENCE = 2 * SECOND;
constexpr int64_t SWEEP_INTERVAL = 10 * MILLISECOND; /* at least */

static int64_t timeout_of(const server_connection *connection)
{
    return connection->loop->server->options->timeout;
}

static void set_deadline(server_connection *connection, int64_t from_now)
{
    connection->deadline = connection->loop->now + from_now;
    server_loop_sweep_by(connection->loop, connection->deadline);
}

static bool has_input(const server_connection *connection)
{
    int count = 0;
    return ioctl(connection->fd, FIONREAD, &count) == 0 && count > 0;
}

static void watch(server_connection *connection, uint32_t events)
{
    struct epoll_event event = {events, {.ptr = connection}};
    int operation = connection->is_watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (epoll_ctl(connection->loop->epoll, operation, connection->fd, &event) == 0)
        connection->is_watched = connection->is_armed = true;
}

static void unwatch(server_connection *connection)
{
    if (connection->is_watched)
        epoll_ctl(connection->loop->epoll, EPOLL_CTL_DEL, connection->fd, nullptr);
    connection->is_watched = connection->is_armed = false;
}

/* ---- The loop's lists ---- */

static void unlist(server_connection *connection)
{
    server_loop *loop = connection->loop;
    TAILQ_REMOVE(connection->is_busy ? &loop->busy : &loop->idle, connection, link);
    if (connection->is_busy)
        loop->server->busy_connections--;
}

static void enlist(server_connection *connection, bool is_busy)
{
    server_loop *loop = connection->loop;
    connection->is_busy = is_busy;
    connection->idle_since = loop->now;
    TAILQ_INSERT_TAIL(is_busy ? &loop->busy : &loop->idle, connection, link);
    if (is_busy)
        loop->server->busy_connections++;
}

void server_connection_set_busy(server_connection *connection, bool is_busy)
{
    if (connection->is_busy != is_busy) {
        unlist(connection);
        enlist(connection, is_busy);
    }
}

void server_connection_note_progress(server_connection *connection)
{
    connection->active_at = connection->loop->now;
    server_loop_sweep_by(connection->loop, connection->active_at + QUIET);
}

/* ---- Opening and closing ---- */

server_connection *server_connection_new(server_loop *loop, int fd, const server_address *peer)
{
    server_connection *connection = malloc(sizeof *connection);
    if (connection) {
        *connection = (server_connection){loop, fd, *peer, .arrival = {server_connection_adopt}};
        loop->connection_count++;
        loop->server->open_connections++;
    }
    return connection;
}

static void forget(server_connection *connection)
{
    unlist(connection);
    if (!connection->is_cut)
        connection->loop->server->open_connections--;
    connection->loop->connection_count--;
    free(connection);
}

void server_connection_adopt(server_mail *arrival)
{
    server_connection *connection = CONTAINER_OF(arrival, server_connection, arrival);
    server_loop *loop = connection->loop;
    enlist(connection, false);
    set_deadline(connection, timeout_of(connection));
    server_connection_note_progress(connection);

    loop->adopting = connection;
    MHD_add_connection(loop->daemon, connection->fd, (struct sockaddr *)&connection->peer.storage,
                       connection->peer.size);
    if (loop->adopting) /* it failed early, and has closed the socket */
        forget(connection);
    loop->adopting = nullptr;
}

/* Closing a socket with input unread resets it, and the client loses the refusal that it was
 * sent. So a copy stays open, and what arrives is discarded for a while. */
static bool linger(server_connection *connection)
{
    if (connection->is_cut || !(connection->has_unread_input || has_input(connection)))
        return false;
    if ((connection->fd = fcntl(connection->fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return false;
    connection->http = nullptr;
    watch(connection, EPOLLIN);
    if (!connection->is_watched) {
        close(connection->fd);
        return false;
    }
    set_deadline(connection, timeout_of(connection));
    server_connection_note_progress(connection);
    return true;
}

static void stop_lingering(server_connection *connection)
{
    unwatch(connection);
    close(connection->fd);
    forget(connection);
}

static void discard_input(server_connection *connection)
{
    char nowhere[64 * KIB]; /* MSG_TRUNC copies nothing */
    ssize_t count = recv(connection->fd, nowhere, sizeof nowhere, MSG_TRUNC);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        stop_lingering(connection);
    else
        connection->active_at = connection->loop->now;
}

void server_on_connection(void *owner, struct MHD_Connection *http, void **context,
                          enum MHD_ConnectionNotificationCode change)
{
    server_loop *loop = owner;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        loop->adopting->http = http;
        *context = loop->adopting;
        loop->adopting = nullptr;
        return;
    }
    server_connection *connection = *context;
    unwatch(connection);
    if (!linger(connection))
        forget(connection);
}

void server_connection_cut(server_connection *connection)
{
    if (connection->is_cut)
        return;
    /* A reset, or the kernel would go on feeding a slow reader. */
    if (connection->request && connection->request->stage == SERVER_REPLYING)
        setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    shutdown(connection->fd, SHUT_RDWR);
    connection->is_cut = true;
    connection->loop->server->open_connections--;
}

/* ---- Requests ---- */

void server_connection_begin(server_connection *connection)
{
    /* Under TLS, the byte that was seen may have belonged to the handshake. */
    if (!connection->has_first_byte || connection->loop->server->tls_cert)
        set_deadline(connection, timeout_of(connection));
    connection->has_first_byte = false;
    connection->has_unread_input = true;
    server_connection_note_progress(connection);
}

void server_connection_end(server_connection *connection)
{
    connection->request = nullptr;
    connection->is_armed = false; /* it is now to be watched for more */
    server_connection_set_busy(connection, false);
    set_deadline(connection, MAX(KEEP_ALIVE, timeout_of(connection)));
    server_connection_note_progress(connection);
}

/* libmicrohttpd reads from a resumed connection before it calls the handler, and if the client has
 * closed its sending side, drops the request. But it calls first for one with a timeout of its own.
 */
void server_connection_suspend(server_connection *connection)
{
    enum { ANY_SECONDS = 3600 }; /* counted from the resumption */
    MHD_set_connection_option(connection->http, MHD_CONNECTION_OPTION_TIMEOUT, ANY_SECONDS);
    connection->was_suspended = true;
    MHD_suspend_connection(connection->http);
}

void server_connection_note_call(server_connection *connection)
{
    if (connection->was_suspended)
        MHD_set_connection_option(connection->http, MHD_CONNECTION_OPTION_TIMEOUT, 0);
    connection->was_suspended = false;
}

/* ---- Watching ---- */

/* libmicrohttpd says nothing of a request until its first line ends, and it misses a hang-up that
 * arrives together with data. So the loop watches for both on connections that have gone quiet. */
void server_connection_notice(server_connection *connection, uint32_t events)
{
    if (!connection->http) {
        discard_input(connection);
        return;
    }
    connection->is_armed = false;
    connection->has_hung_up |= (events & EPOLLRDHUP) != 0;
    if (!connection->request && !connection->has_first_byte) {
        connection->has_first_byte = true;
        set_deadline(connection, timeout_of(connection));
    }
    server_loop_sweep_by(connection->loop, connection->loop->now + SWEEP_INTERVAL);
}

static int64_t watch_if_quiet(server_connection *connection)
{
    int64_t now = connection->loop->now;
    if (connection->is_armed)
        return NEVER;
    if (now < connection->active_at + QUIET)
        return connection->active_at + QUIET;
    if (connection->has_hung_up) {
        shutdown(connection->fd, SHUT_RD); /* raises the event again */
        return now + QUIET;
    }
    bool awaits_first_byte = !connection->request && !connection->has_first_byte;
    watch(connection, EPOLLONESHOT | EPOLLRDHUP | (awaits_first_byte ? EPOLLIN : 0));
    return NEVER;
}

/* Does what is due, and returns when to look again. */
static int64_t tend(server_connection *connection)
{
    server_loop *loop = connection->loop;
    if (connection->is_cut)
        return NEVER;
    if (connection->request) {
        int64_t due = server_request_tend(connection->request);
        int64_t quiet_at = watch_if_quiet(connection);
        return MIN(due, quiet_at);
    }
    int64_t due = connection->deadline;
    if (!connection->http)
        due = MIN(due, connection->active_at + LINGER_PATIENCE);
    else if (!connection->has_first_byte)
        due = MIN(due, loop->server->closes_idle_at);

    if (loop->now < due) {
        int64_t quiet_at = watch_if_quiet(connection);
        return MIN(due, quiet_at);
    }
    if (loop->now < connection->deadline && has_input(connection))
        return loop->now;
    server_connection_cut(connection);
    return NEVER;
}

static int64_t sweep(server_connection_list *list)
{
    int64_t earliest = NEVER;
    for (server_connection *connection = TAILQ_FIRST(list), *next; connection; connection = next) {
        next = TAILQ_NEXT(connection, link);
        int64_t due = tend(connection);
        earliest = MIN(earliest, due);
    }
    return earliest;
}

void server_connections_tend(server_loop *loop)
{
    if (loop->server->closes_idle_at != NEVER)
        server_loop_sweep_by(loop, loop->now + SWEEP_INTERVAL);
    if (loop->now < loop->sweeps_at)
        return;
    loop->sweeps_at = NEVER;
    server_loop_sweep_by(loop, sweep(&loop->idle));
    server_loop_sweep_by(loop, sweep(&loop->busy));
    loop->sweeps_at = MAX(loop->sweeps_at, loop->now + SWEEP_INTERVAL);
}

/* ---- The connection limit ---- */

/* Finds it, and tells the other loops since when it has been idle. */
static server_connection *publish_longest_idle(server_loop *loop)
{
    server_connection *connection = TAILQ_FIRST(&loop->idle);
    while (connection && connection->is_cut)
        connection = TAILQ_NEXT(connection, link);
    atomic_store_explicit(&loop->longest_idle_since, connection ? connection->idle_since : NEVER,
                          memory_order_relaxed);
    return connection;
}

static server_loop *loop_with_longest_idle(server *self)
{
    server_loop *found = self->loops;
    for (int i = 1; i < self->loop_count; i++)
        if (self->loops[i].longest_idle_since < found->longest_idle_since)
            found = &self->loops[i];
    return found;
}

/* How long a client gets to send its request before it may be dropped. With every other
 * connection busy it is the only candidate, and may be a probe, so short of a flood it gets more.
 */
static int64_t grace_of_newcomer(const server *self)
{
    enum { FEW = 16 };
    int limit = self->options->max_connections;
    bool is_alone = self->busy_connections >= limit && self->open_connections <= limit + FEW;
    return is_alone ? SECOND : 30 * MILLISECOND;
}

void server_connections_relieve(server_loop *loop)
{
    server *self = loop->server;
    for (;;) {
        server_connection *victim = publish_longest_idle(loop);
        if (self->open_connections <= self->options->max_connections)
            return;
        server_loop *owner = loop_with_longest_idle(self);
        if (owner != loop && owner->longest_idle_since != NEVER)
            server_loop_wake(owner);
        if (owner != loop || !victim)
            return;
        int64_t droppable_at = victim->idle_since + grace_of_newcomer(self);
        if (loop->now < droppable_at) {
            server_loop_sweep_by(loop, droppable_at);
            return;
        }
        server_connection_cut(victim);
    }
}
