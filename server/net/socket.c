#include "server/net/socket.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

server_address_text server_describe_address(const server_address *address)
{
    server_address_text text = {"", ""};
    getnameinfo((const struct sockaddr *)&address->storage, address->size, text.host,
                sizeof text.host, text.port, sizeof text.port, NI_NUMERICHOST | NI_NUMERICSERV);
    return text;
}

/* The first usable address of one family. */
static int open_first(const struct addrinfo *address, int family, server_socket_use *use)
{
    for (; address; address = address->ai_next) {
        int fd = address->ai_family == family ? socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
        if (fd < 0)
            continue;
        if (use(fd, address))
            return fd;
        int reason = errno;
        close(fd);
        errno = reason;
    }
    return -1;
}

int server_open_socket(const server_options *options, const char *verb, server_socket_use *use)
{
    char host[NI_MAXHOST], port[8];
    const char *bare = options->host + (options->host[0] == '[');
    snprintf(host, sizeof host, "%.*s", (int)strcspn(bare, "]"), bare);
    snprintf(port, sizeof port, "%d", options->port);

    struct addrinfo *addresses;
    int failure =
        getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    int fd = -1;
    if (!failure) {
        /* IPv4 first, so that "localhost" also serves clients that say 127.0.0.1. */
        errno = 0;
        if ((fd = open_first(addresses, AF_INET, use)) < 0 && errno != EADDRINUSE)
            fd = open_first(addresses, AF_INET6, use);
        freeaddrinfo(addresses);
    }
    if (fd < 0)
        server_complain("cannot %s %s port %s: %s", verb, host, port,
                        failure ? gai_strerror(failure) : strerror(errno));
    return fd;
}
