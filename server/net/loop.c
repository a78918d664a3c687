#include "server/net/loop.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "ops/core/parallel.h"
#include "server/http/request.h"
#include "server/net/connection.h"

/* libmicrohttpd zeroes a connection's pool for every request, so a larger one slows small requests
 * more than it speeds large ones. */
enum { POOL_SIZE = 32 * KIB };
/* MHD_USE_NO_THREAD_SAFETY, without which version 1.0 would put off adding a connection. Older
 * versions never do, and ignore the flag; it is a number so that one program runs with either. */
enum { USED_BY_ONE_THREAD = 1 << 19 };
constexpr int64_t TURN = 200 * MICROSECOND;

/* ---- Mail ---- */

void server_loop_wake(server_loop *loop)
{
    eventfd_write(loop->doorbell, 1);
}

void server_loop_post(server_loop *loop, server_mail *mail)
{
    server_mail *newest = loop->mail;
    do
        mail->next = newest;
    while (!atomic_compare_exchange_weak(&loop->mail, &newest, mail));
    if (!newest)
        server_loop_wake(loop);
}

static void open_mail(server_loop *loop)
{
    server_mail *oldest = nullptr, *next;
    for (server_mail *mail = atomic_exchange(&loop->mail, nullptr); mail; mail = next) {
        next = mail->next;
        mail->next = oldest;
        oldest = mail;
    }
    for (server_mail *mail = oldest; mail; mail = next) {
        next = mail->next;
        mail->open(mail);
    }
}

/* ---- Turns ---- */

static void await_events(server_loop *loop, int64_t until)
{
    struct epoll_event events[64];
    int64_t wait = until == NEVER ? -1 : howmany(MAX(0, until - loop->now), MILLISECOND);
    int count = epoll_wait(loop->epoll, events, COUNT_OF(events), (int)wait);
    loop->now = ops_now();
    for (int i = 0; i < count; i++) {
        void *source = events[i].data.ptr;
        if (source == &loop->doorbell)
            open_mail(loop);
        else if (source == &loop->listener)
            server_listener_accept(loop);
        else if (source != &loop->daemon)
            server_connection_notice(source, events[i].events);
    }
}

static bool has_drained(const server_loop *loop)
{
    return loop->server->closes_idle_at != NEVER && loop->connection_count == 0;
}

/* True if there is more to do at once. libmicrohttpd moves one piece of each body in a call, and
 * is never allowed to wait: given exactly 128 events, it waits for more before serving any. */
static bool serve(server_loop *loop)
{
    int64_t end_of_turn = loop->now + TURN;
    MHD_UNSIGNED_LONG_LONG unused;
    do {
        MHD_run(loop->daemon);
        if (MHD_get_timeout(loop->daemon, &unused) == MHD_NO)
            return false;
        loop->now = ops_now();
    } while (loop->now < end_of_turn && !loop->mail);
    return true;
}

static void *run(void *argument)
{
    server_loop *loop = argument;
    pthread_setname_np(pthread_self(), "loop");
    loop->now = ops_now();
    for (;;) {
        int64_t due = server_listener_tend(loop);
        server_connections_tend(loop);
        bool has_more = serve(loop);
        server_connections_relieve(loop);
        if (has_drained(loop))
            return nullptr;
        await_events(loop, has_more ? 0 : MIN(due, loop->sweeps_at));
    }
}

/* ---- Starting and stopping ---- */

static struct MHD_Daemon *start_daemon(server_loop *loop)
{
    server *self = loop->server;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, self->tls_cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, self->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_CONNECTION_LIMIT, INT32_MAX},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, POOL_SIZE},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)server_on_connection, loop},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)server_on_request_line},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)server_on_request_end},
        {self->tls_cert ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, tls},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_SUPPRESS_DATE_NO_CLOCK | USED_BY_ONE_THREAD |
                     (self->tls_cert ? MHD_USE_TLS : 0);
    return MHD_start_daemon(flags, 0, nullptr, nullptr, server_on_request, nullptr,
                            MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

static bool watch(server_loop *loop, int fd, uint32_t events, void *source)
{
    struct epoll_event event = {events, {.ptr = source}};
    return epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool open_loop(server_loop *loop, server *self)
{
    *loop = (server_loop){
        .server = self,
        .doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .longest_idle_since = NEVER,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .listener = {-1, NEVER, NEVER},
        .sweeps_at = NEVER,
    };
    TAILQ_INIT(&loop->idle);
    TAILQ_INIT(&loop->busy);
    if (!(loop->daemon = start_daemon(loop)) && self->tls_cert)
        return server_complain("--tls-cert %s and --tls-key %s are not a PEM certificate and its "
                               "unencrypted key",
                               self->options->tls_cert, self->options->tls_key);
    /* The doorbell is edge-triggered, so it need never be read. */
    if (loop->daemon && getentropy(&loop->id_prefix, sizeof loop->id_prefix) == 0 &&
        watch(loop, loop->doorbell, EPOLLIN | EPOLLET, &loop->doorbell) &&
        watch(loop, MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EPOLLIN,
              &loop->daemon))
        return true;
    return server_complain("cannot start: %s", strerror(errno));
}

bool server_loops_start(server *self)
{
    int count = self->options->threads;
    if (!(self->loops = calloc(count, sizeof *self->loops)))
        return server_complain("out of memory");
    while (self->loop_count < count)
        if (!open_loop(&self->loops[self->loop_count++], self))
            return false;
    if (!server_listener_open(self->loops))
        return false;
    /* The one that accepts starts last. */
    for (int i = count - 1; i >= 0; i--) {
        server_loop *loop = &self->loops[i];
        int failure = pthread_create(&loop->thread, nullptr, run, loop);
        if (failure)
            return server_complain("cannot start a thread: %s", strerror(failure));
        loop->is_running = true;
    }
    return true;
}

void server_loops_drain(server *self)
{
    self->is_draining = true;
    if (self->loop_count && !self->loops[0].is_running)
        self->closes_idle_at = 0;
    for (int i = 0; i < self->loop_count; i++)
        server_loop_wake(&self->loops[i]);
    for (int i = 0; i < self->loop_count; i++)
        if (self->loops[i].is_running)
            pthread_join(self->loops[i].thread, nullptr);
}

void server_loops_free(server *self)
{
    for (int i = 0; i < self->loop_count; i++) {
        server_loop *loop = &self->loops[i];
        open_mail(loop);
        if (loop->daemon)
            MHD_stop_daemon(loop->daemon);
        free(loop->spare_request);
        close(loop->listener.fd);
        close(loop->epoll);
        close(loop->doorbell);
    }
    free(self->loops);
}
