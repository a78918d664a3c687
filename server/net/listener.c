#include "server/net/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "server/net/connection.h"

enum {
    BATCH = 32,
    OVERSHOOT = 64, /* connections past the limit, while others are being dropped */
};
constexpr int64_t PAUSE = 10 * MILLISECOND;
constexpr int64_t HANDSHAKE_TIME = 20 * MILLISECOND;
/* How long open connections get, in a drain, for requests that are on their way. */
constexpr int64_t DRAIN_GRACE = 500 * MILLISECOND;

static bool bind_and_listen(int fd, const struct addrinfo *address)
{
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, UINT16_MAX) == 0;
}

static void note_address(server *self, int fd)
{
    server_address address = {.size = sizeof address.storage};
    getsockname(fd, (struct sockaddr *)&address.storage, &address.size);
    server_address_text text = server_describe_address(&address);
    bool is_ipv6 = strchr(text.host, ':');
    self->is_loopback = strncmp(text.host, "127.", 4) == 0 || strcmp(text.host, "::1") == 0;
    snprintf(self->url, sizeof self->url, "%s://%s%s%s:%s", self->tls_cert ? "https" : "http",
             is_ipv6 ? "[" : "", text.host, is_ipv6 ? "]" : "", text.port);
}

static bool watch(server_loop *loop, int operation, uint32_t events)
{
    struct epoll_event event = {events, {.ptr = &loop->listener}};
    return epoll_ctl(loop->epoll, operation, loop->listener.fd, &event) == 0;
}

bool server_listener_open(server_loop *loop)
{
    loop->listener.fd = server_open_socket(loop->server->options, "listen on", bind_and_listen);
    if (loop->listener.fd < 0)
        return false;
    note_address(loop->server, loop->listener.fd);
    return watch(loop, EPOLL_CTL_ADD, EPOLLIN) ||
           server_complain("cannot listen: %s", strerror(errno));
}

static server_loop *least_loaded(server *self)
{
    server_loop *best = self->loops;
    for (int i = 1; i < self->loop_count; i++)
        if (self->loops[i].connection_count < best->connection_count)
            best = &self->loops[i];
    return best;
}

typedef enum { ACCEPTED, NONE_WAITING, NO_ROOM } accept_result;

static accept_result accept_one(server_loop *loop)
{
    server *self = loop->server;
    if (self->open_connections >= self->options->max_connections + OVERSHOOT)
        return NO_ROOM;
    server_address peer = {.size = sizeof peer.storage};
    int fd = accept4(loop->listener.fd, (struct sockaddr *)&peer.storage, &peer.size,
                     SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == EAGAIN ? NONE_WAITING : errno == ECONNABORTED ? ACCEPTED : NO_ROOM;
    server_connection *connection = server_connection_new(least_loaded(self), fd, &peer);
    if (!connection)
        close(fd);
    else if (connection->loop == loop)
        server_connection_adopt(&connection->arrival);
    else
        server_loop_post(connection->loop, &connection->arrival);
    return ACCEPTED;
}

void server_listener_accept(server_loop *loop)
{
    accept_result result = ACCEPTED;
    for (int i = 0; i < BATCH && result == ACCEPTED; i++)
        result = accept_one(loop);
    if (result == NO_ROOM) {
        watch(loop, EPOLL_CTL_MOD, 0);
        loop->listener.resumes_at = loop->now + PAUSE;
    }
}

/* Closing a listener resets the connections that it has yet to hand over, whose clients may have
 * sent a request. So it first ignores new SYNs, and lets the handshakes under way end. */
static void ignore_new_handshakes(int fd)
{
    enum { TCP_FLAGS_OFFSET = 13 };
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, TCP_FLAGS_OFFSET),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };
    struct sock_fprog program = {COUNT_OF(code), code};
    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

static void close_if_emptied(server_loop *loop)
{
    accept_result result;
    while ((result = accept_one(loop)) == ACCEPTED)
        continue;
    if (result == NO_ROOM) {
        loop->listener.closes_at = loop->now + PAUSE;
        return;
    }
    watch(loop, EPOLL_CTL_DEL, 0);
    close(loop->listener.fd);
    loop->listener.fd = -1;
    loop->server->closes_idle_at = loop->now + DRAIN_GRACE;
    for (int i = 0; i < loop->server->loop_count; i++)
        server_loop_wake(&loop->server->loops[i]);
}

int64_t server_listener_tend(server_loop *loop)
{
    server_listener *listener = &loop->listener;
    if (listener->fd < 0)
        return NEVER;
    if (loop->now >= listener->resumes_at) {
        watch(loop, EPOLL_CTL_MOD, EPOLLIN);
        listener->resumes_at = NEVER;
    }
    if (listener->closes_at == NEVER && loop->server->is_draining) {
        ignore_new_handshakes(listener->fd);
        listener->closes_at = loop->now + HANDSHAKE_TIME;
    }
    if (loop->now >= listener->closes_at)
        close_if_emptied(loop);
    return MIN(listener->resumes_at, listener->closes_at);
}
